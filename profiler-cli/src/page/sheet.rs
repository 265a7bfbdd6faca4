//! A sheet as a section of a page.

use std::io::{self, Write};

use console::Style;
use serde_json::{Value, json};

use super::{Privacy, ROWS, Room, sentence};
use crate::sheet::Sheet;
use crate::shorten::shorten;
use crate::table::{Row, Table};

/// What the rows of a sheet may take together.
const ROW_BYTES: usize = 60_000;
const TEXT_BYTES: usize = 1_500;
const NAME_BYTES: usize = 300;
const NAME_COLUMNS: usize = 120;

pub struct Blocks {
    id: &'static str,
    label: &'static str,
    privacy: Privacy,
    blocks: Vec<Value>,
    row_bytes: usize,
}

impl Blocks {
    /// `id` is the section's in the markup, and `label` that of its link.
    pub fn new(id: &'static str, label: &'static str, privacy: Privacy) -> Self {
        Self { id, label, privacy, blocks: Vec::new(), row_bytes: 0 }
    }

    pub(super) fn into_json(self) -> Value {
        json!({"id": self.id, "label": self.label, "blocks": self.blocks})
    }

    fn text(&self, text: &str) -> String {
        Room::default().fit(&sentence(&self.privacy.text(text)), TEXT_BYTES)
    }

    fn row(&self, Row { figures, branch, name, timer, parts }: &Row) -> Value {
        let name = self.privacy.text(name);
        // The end of such a name says where it is, and shortening is for the function before that.
        let (function, place) = name.split_at(name.rfind(" [").unwrap_or(name.len()));
        let name = Room::default().fit(&(shorten(function, NAME_COLUMNS) + place), NAME_BYTES);
        let figures = Value::from_iter(figures.iter().map(|figure| self.text(figure)));
        json!([name, figures, branch.chars().count() / 2, timer.map(|id| id.index()), parts])
    }
}

impl Write for Blocks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Sheet for Blocks {
    fn title(&mut self, title: &str, remark: &str) -> io::Result<()> {
        self.blocks.push(json!({"title": self.text(title), "remark": self.text(remark)}));
        Ok(())
    }

    fn paragraph(&mut self, _: &str, text: &str, _: &Style) -> io::Result<()> {
        self.blocks.push(json!({"text": self.text(text), "is_remark": false}));
        Ok(())
    }

    fn table(&mut self, table: &Table) -> io::Result<()> {
        let mut rows = Vec::new();
        for row in table.rows.iter().take(2 * ROWS) {
            let row = self.row(row);
            self.row_bytes += row.to_string().chars().map(|c| if c == '<' { 6 } else { c.len_utf8() }).sum::<usize>();
            if self.row_bytes > ROW_BYTES {
                break;
            }
            rows.push(row);
        }
        let left_out = table.rows.len() - rows.len();
        self.blocks.push(json!({"headings": table.headings, "first_part": table.first_part, "rows": rows}));
        self.left_out(left_out, "more row")
    }

    fn remark(&mut self, text: &str) -> io::Result<()> {
        self.blocks.push(json!({"text": self.text(text), "is_remark": true}));
        Ok(())
    }

    fn is_terminal(&self) -> bool {
        false
    }
}
