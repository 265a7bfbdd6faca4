//! Titles, sentences and tables, written once for the terminal and the page alike.

use std::io::{self, Write};

use console::{Style, style};
use rtau_analysis::words;

use crate::table::Table;
use crate::terminal;

/// Where a report goes. Plain writes are the terminal's layout, such as blank lines, and a page drops them.
pub trait Sheet: Write {
    /// A title, and in fainter print what the numbers below it are.
    fn title(&mut self, title: &str, remark: &str) -> io::Result<()>;
    /// Sentences, with `lead` before the first line. Names stand between backticks.
    fn paragraph(&mut self, lead: &str, text: &str, look: &Style) -> io::Result<()>;
    fn table(&mut self, table: &Table) -> io::Result<()>;
    /// What helps to read a table.
    fn remark(&mut self, text: &str) -> io::Result<()>;
    /// Whether the reader can run the command again with other options, and has lines of a limited width.
    fn is_terminal(&self) -> bool;

    /// A remark about options.
    fn hint(&mut self, text: &str) -> io::Result<()> {
        if self.is_terminal() { self.remark(text) } else { Ok(()) }
    }

    /// Says how many rows a table does not show.
    fn left_out(&mut self, rows: usize, noun: &str) -> io::Result<()> {
        let remedy = if self.is_terminal() { "; --all lists every one" } else { "" };
        if rows == 0 { Ok(()) } else { self.remark(&format!("{} not shown{remedy}.", words::counted(rows, noun))) }
    }
}

/// Lines of text.
pub struct Lines<W>(pub W);

impl<W: Write> Write for Lines<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl<W: Write> Sheet for Lines<W> {
    fn title(&mut self, title: &str, remark: &str) -> io::Result<()> {
        let (title, remark) = (terminal::plain(title), terminal::plain(remark));
        let line = console::measure_text_width(&format!("{title}  {remark}"));
        if !remark.is_empty() && terminal::width().is_none_or(|width| line <= width) {
            return writeln!(self, "{}  {}", style(title).bold(), style(remark).dim());
        }
        self.paragraph("", &title, &Style::new().bold())?;
        if remark.is_empty() { Ok(()) } else { self.remark(&remark) }
    }

    fn paragraph(&mut self, lead: &str, text: &str, look: &Style) -> io::Result<()> {
        terminal::write_paragraph(self, lead, text, look)
    }

    fn table(&mut self, table: &Table) -> io::Result<()> {
        table.write(self)
    }

    fn remark(&mut self, text: &str) -> io::Result<()> {
        self.paragraph("  ", text, &Style::new().dim())
    }

    fn is_terminal(&self) -> bool {
        true
    }
}
