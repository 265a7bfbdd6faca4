//! Where and how the program ran.

use std::collections::BTreeMap;
use std::io;

use console::{Alignment, measure_text_width, pad_str, style};

use super::Section;
use super::run::Run;
use crate::sheet::Sheet;
use crate::terminal::plain;

const MAX_KEY_WIDTH: usize = 32;

pub struct Keys {
    pairs: Vec<(String, String)>,
    left_out: usize,
    whose: String,
}

impl Keys {
    pub fn new(run: &Run) -> Self {
        let unique: BTreeMap<_, _> = run.summary.metadata.readable_pairs().into_iter().collect();
        let mut pairs: Vec<_> = unique.into_iter().filter(|(key, _)| run.args.passes_filter(key)).collect();
        let left_out = run.args.limit(&mut pairs, usize::MAX);
        let first = run.summary.first_thread;
        Self { pairs, left_out, whose: format!("of {} {}, thread {}", run.member.one(), first.rank, first.thread) }
    }
}

impl Section for Keys {
    fn write_text(&self, out: &mut dyn Sheet) -> io::Result<()> {
        out.title("Metadata", &self.whose)?;
        let width = self.pairs.iter().map(|(key, _)| measure_text_width(key)).max().unwrap_or(0).min(MAX_KEY_WIDTH);
        for (key, value) in &self.pairs {
            writeln!(out, "  {}  {}", style(pad_str(&plain(key), width, Alignment::Left, None)).dim(), plain(value))?;
        }
        out.left_out(self.left_out, "more key")
    }

    fn json(&self) -> (&'static str, Box<dyn erased_serde::Serialize + '_>) {
        ("metadata", Box::new(self.pairs.iter().cloned().collect::<BTreeMap<_, _>>()))
    }
}
