//! A small chart of the run over time.

use std::io;

use console::style;
use rtau_analysis::waiting::course::{self, Bin};
use rtau_analysis::words::{bytes, duration};
use serde::Serialize;

use super::Section;
use super::run::Run;
use crate::sheet::Sheet;
use crate::terminal;

const LEVELS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const LABEL_WIDTH: usize = 11;

#[derive(Serialize)]
pub struct OverTime {
    bin_us: f64,
    bins: Vec<Bin>,
    #[serde(skip)]
    has_several_ranks: bool,
    #[serde(skip)]
    has_workers: bool,
}

impl OverTime {
    pub fn new(run: &Run) -> Option<Self> {
        let (course, has_several_ranks) = (&run.summary.course, run.has_several_ranks());
        let bins = Some(course::bins(&run.summary)).filter(|bins| !bins.is_empty() && run.metric().is_wall_clock())?;
        // A program that only works has a flat line.
        let is_telling = run.args.json || bins.iter().any(|bin| bin.waiting + bin.transfer + bin.file > 0.05);
        is_telling.then_some(Self {
            bin_us: course.bin_us(),
            bins,
            has_several_ranks,
            has_workers: run.summary.has_workers(),
        })
    }
}

impl Section for OverTime {
    fn write_text(&self, out: &mut dyn Sheet) -> io::Result<()> {
        let room = terminal::width().map_or(usize::MAX, |width| width.saturating_sub(LABEL_WIDTH).max(8));
        let columns = self.bins.chunks(self.bins.len().div_ceil(room));
        let most = self.bins.iter().map(|bin| bin.resident_bytes).fold(1.0, f64::max);
        let (mean, any) = if self.has_several_ranks { (" of the mean rank", " on any") } else { ("", "") };
        out.title("Over time", &format!("shares{mean}, and memory up to {}{any}", bytes(most)))?;
        type Share<'a> = &'a dyn Fn(&Bin) -> f64;
        let rows: [(&str, Share); 5] = [
            // The bins do not tell work from waiting for other threads.
            (if self.has_workers { "not MPI" } else { "work" }, &|bin| bin.work),
            ("waiting", &|bin| bin.waiting),
            ("transfer", &|bin| bin.transfer),
            ("files", &|bin| bin.file),
            ("memory", &|bin| bin.resident_bytes / most),
        ];
        for (label, share) in rows {
            let level = |bins: &[Bin]| (8.0 * bins.iter().map(share).sum::<f64>() / bins.len() as f64).round() as usize;
            let line: String = columns.clone().map(|bins| LEVELS[level(bins).min(8)]).collect();
            if !line.trim_end().is_empty() {
                writeln!(out, "  {label:<0$}{1}", LABEL_WIDTH - 2, line.trim_end())?;
            }
        }
        let (end, width) = (duration(self.bin_us * self.bins.len() as f64), columns.len() - 1);
        writeln!(out, "{}", style(format!("{:LABEL_WIDTH$}0{end:>width$}", "")).dim())
    }

    fn json(&self) -> (&'static str, Box<dyn erased_serde::Serialize + '_>) {
        ("over_time", Box::new(self))
    }
}
