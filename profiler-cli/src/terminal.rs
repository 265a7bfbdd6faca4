//! Writing for people: width, colour, wrapping, and users' text kept from acting as control codes.
//!
//! [`console::style`] colours only a terminal, and obeys `NO_COLOR` and `CLICOLOR_FORCE`.

use std::io::{self, BufWriter, StdoutLock, Write};

use console::{Term, style};
use rtau_analysis::Caveat;
pub use rtau_analysis::words::plain;

/// Becomes a space in [`write_paragraph`], but never the end of a line.
pub const UNBREAKABLE_SPACE: &str = "\u{a0}";

/// Buffered standard output. Flush it at the end, or a failed write goes unnoticed.
pub fn stdout() -> BufWriter<StdoutLock<'static>> {
    BufWriter::new(io::stdout().lock())
}

/// The columns that output has to fit: `COLUMNS`, or the terminal's. A file or a pipe has no limit.
pub fn width() -> Option<usize> {
    let chosen = std::env::var("COLUMNS").ok().and_then(|columns| columns.trim().parse().ok());
    chosen.filter(|&columns| columns > 0).or_else(|| Term::stdout().size_checked().map(|(_, columns)| columns.into()))
}

/// The most columns that a name takes in a sentence.
pub fn name_width() -> usize {
    if width().is_some() { 48 } else { usize::MAX }
}

/// Microseconds since 1970 as a date and a time in the user's zone.
pub fn local_time(microseconds: u64) -> String {
    let time = jiff::Timestamp::from_microsecond(microseconds.cast_signed()).unwrap_or_default();
    time.to_zoned(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S").to_string()
}

/// Writes one JSON document and a line end.
pub fn write_json(out: &mut impl Write, document: &impl serde::Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, document)?;
    writeln!(out)
}

/// Says on stderr what the numbers on stdout leave out.
pub fn warn_of(caveats: &[Caveat]) {
    caveats.iter().for_each(|caveat| complain("warning", &caveat.text));
}

/// Writes `rtau: <level>: <message>` to stderr.
pub fn complain(level: &str, message: &str) {
    let message = message.lines().map(plain).collect::<Vec<_>>().join("\n  ");
    // There is nowhere left to report a failure of this.
    let _ = writeln!(io::stderr(), "rtau: {}: {message}", style(level).for_stderr().red().bold());
}

/// Writes sentences, wrapped, with `lead` before the first line and as many spaces before the others.
pub fn write_paragraph(out: &mut impl Write, lead: &str, text: &str, look: &console::Style) -> io::Result<()> {
    const READABLE_WIDTH: usize = 100;
    let indent = " ".repeat(console::measure_text_width(lead));
    let room = width().unwrap_or(READABLE_WIDTH).min(READABLE_WIDTH).saturating_sub(indent.len()).max(20);
    let options = textwrap::Options::new(room).break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation);
    for (number, line) in textwrap::wrap(&plain(text), options).iter().enumerate() {
        writeln!(
            out,
            "{}{}",
            if number == 0 { lead } else { &indent },
            look.apply_to(line.replace(UNBREAKABLE_SPACE, " "))
        )?;
    }
    Ok(())
}
