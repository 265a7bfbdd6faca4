//! A table of figures whose last column is a name, which is shortened to fit the terminal.

use std::io::{self, Write};

use comfy_table::{CellAlignment, presets};
use console::{measure_text_width, style};
use rtau_analysis::TimerId;

use crate::shorten::shorten;
use crate::terminal;

const GAP: u16 = 2;
/// A narrower terminal wraps the lines instead.
const MIN_NAME_WIDTH: usize = 16;

pub struct Table {
    pub headings: Vec<String>,
    pub rows: Vec<Row>,
    /// The column of the first of the rows' `parts`.
    pub first_part: usize,
}

#[derive(Default)]
pub struct Row {
    pub figures: Vec<String>,
    /// It stands before the name and is never shortened.
    pub branch: String,
    pub name: String,
    /// What a page links the name to.
    pub timer: Option<TimerId>,
    /// The values of neighbouring figures that add up, which a page draws as one bar.
    pub parts: Vec<f64>,
}

impl Table {
    /// The last heading is that of the names.
    pub fn new(headings: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { headings: headings.into_iter().map(Into::into).collect(), rows: Vec::new(), first_part: 0 }
    }

    pub fn with_parts_from(self, first_part: usize) -> Self {
        Self { first_part, ..self }
    }

    pub fn row(&mut self, figures: impl IntoIterator<Item = String>, name: &str) {
        self.row_with(figures, name, Row::default());
    }

    pub fn tree_row(&mut self, figures: impl IntoIterator<Item = String>, branch: &str, name: &str) {
        self.row_with(figures, name, Row { branch: branch.to_owned(), ..Row::default() });
    }

    pub fn timer_row(&mut self, figures: impl IntoIterator<Item = String>, name: &str, timer: TimerId) {
        self.row_with(figures, name, Row { timer: Some(timer), ..Row::default() });
    }

    /// The other fields are those of `rest`.
    pub fn row_with(&mut self, figures: impl IntoIterator<Item = String>, name: &str, rest: Row) {
        let figures = figures.into_iter().map(|figure| terminal::plain(&figure)).collect();
        self.rows.push(Row { figures, name: terminal::plain(name), ..rest });
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let Some((name_heading, headings)) = self.headings.split_last() else { return Ok(()) };
        // Names stay out of the grid, which would pad each to the longest.
        let mut grid = comfy_table::Table::new();
        grid.load_preset(presets::NOTHING).set_header(headings.iter().map(|heading| terminal::plain(heading)));
        grid.add_rows(self.rows.iter().map(|row| &row.figures));
        for column in grid.column_iter_mut() {
            column.set_padding((GAP, 0)).set_cell_alignment(CellAlignment::Right);
        }
        let mut lines = grid.lines();
        let heading = lines.next().unwrap_or_default();
        let room = terminal::width().map(|width| width.saturating_sub(measure_text_width(&heading) + usize::from(GAP)));
        writeln!(out, "{}", style(format!("{heading}  {}", terminal::plain(name_heading))).dim())?;
        for (figures, Row { branch, name, .. }) in lines.zip(&self.rows) {
            let room = room.map_or(usize::MAX, |room| room.saturating_sub(measure_text_width(branch)));
            writeln!(out, "{figures}  {}{}", style(branch).dim(), shorten(name, room.max(MIN_NAME_WIDTH)))?;
        }
        Ok(())
    }
}
