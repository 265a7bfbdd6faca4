//! What every web page needs. The markup and the scripts are in the package's `page/` folder, whose
//! `scripts/data.d.ts` gives the shapes of the data.

mod document;
mod privacy;
mod room;
mod sheet;

use std::path::Path;

use anyhow::Result;
use rtau_analysis::words;
use serde_json::{Value, json};

pub use self::document::assemble;
pub use self::privacy::Privacy;
pub use self::room::{Room, allowance};
pub use self::sheet::Blocks;
use crate::output;
use crate::shorten::shorten;
use crate::terminal::plain;

/// The most rows in a table of a sheet.
pub const ROWS: usize = 100;
pub const SHORT_NAME_COLUMNS: usize = 72;
const NAME_COLUMNS_IN_SENTENCES: usize = 80;
const HEADING_BYTES: usize = 1_000;

/// The data that all kinds of page have.
pub fn data(kind: &str, title: &str, subtitle: &str, sheets: Vec<Blocks>) -> Value {
    let [title, subtitle] = [title, subtitle].map(|text| Room::default().fit(&plain(text), HEADING_BYTES));
    json!({
        "kind": kind, "title": title, "subtitle": subtitle,
        "generator": concat!("rtau ", env!("CARGO_PKG_VERSION")),
        "sheets": Value::from_iter(sheets.into_iter().map(Blocks::into_json)),
    })
}

/// Writes the page, and gives what to say after its name.
pub fn write(path: &Path, data: &Value) -> Result<String> {
    let page = assemble(data)?;
    output::write_to(path, |out| Ok(out.write_all(&page)?))?;
    Ok(format!(" ({}).", words::bytes(page.len() as f64)))
}

/// Shortens the names in a sentence, which stand between backticks.
pub fn sentence(text: &str) -> String {
    let widths = [usize::MAX, NAME_COLUMNS_IN_SENTENCES].into_iter().cycle();
    plain(text).split('`').zip(widths).map(|(part, width)| shorten(part, width)).collect::<Vec<_>>().join("`")
}
