//! Puts the markup, the style, the scripts and the data into one file.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

const MARKUP: &str = include_str!("../../page/page.html");
const STYLE: &str = concat!(
    include_str!("../../page/charts.css"),
    include_str!("../../page/page.css"),
    include_str!("../../page/tables.css")
);

macro_rules! scripts {
    ($($name:literal),*) => { [$(include_str!(concat!("../../page/scripts/", $name, ".js"))),*] };
}

/// Modules in one file cannot import each other, so these become one, without their `import` lines. An import must
/// therefore fit on a line, and no two modules may declare one name.
const SCRIPTS: &[&str] = &scripts![
    "dom", "state", "format", "colours", "tooltip", "chart", "grid", "sheets", "views", "verdict", "roster", "ranks",
    "course", "lookup", "table", "timer", "flame", "calls", "change", "curves", "matrix", "metadata", "main"
];

pub fn assemble(data: &impl Serialize) -> io::Result<Vec<u8>> {
    let lines = SCRIPTS.iter().flat_map(|script| script.lines()).filter(|line| !line.starts_with("import "));
    let shell = MARKUP.replace("{{style}}", STYLE).replace("{{script}}", &lines.collect::<Vec<_>>().join("\n"));
    // The data goes in last, so that nothing in it is taken for a placeholder.
    let (before, after) = shell.split_once("{{data}}").expect("the markup has a place for the data");
    let mut page = Vec::from(before);
    data.serialize(&mut Serializer::with_formatter(&mut page, InScript))?;
    page.extend(after.as_bytes());
    Ok(page)
}

/// The most bytes that a character of a string takes in the page.
pub fn embedded_bytes(c: char) -> usize {
    match c {
        '<' | '\0'..='\u{1f}' => 6,
        '"' | '\\' => 2,
        _ => c.len_utf8(),
    }
}

/// JSON that cannot end its `<script>` element, with six significant digits to a number.
struct InScript;

impl Formatter for InScript {
    fn write_string_fragment<W: Write + ?Sized>(&mut self, out: &mut W, fragment: &str) -> io::Result<()> {
        out.write_all(fragment.replace('<', "\\u003c").as_bytes())
    }

    fn write_f64<W: Write + ?Sized>(&mut self, out: &mut W, value: f64) -> io::Result<()> {
        let text = format!("{value:.5e}");
        let (digits, power) = text.split_once('e').unwrap_or_default();
        write!(out, "{}e{power}", digits.trim_end_matches('0').trim_end_matches('.'))
    }
}
