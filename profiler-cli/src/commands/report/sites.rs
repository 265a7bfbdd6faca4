//! The MPI call sites, with their waiting and transfer.

use std::io;

use rtau_analysis::waiting::sites::{self, Part, Site};
use rtau_analysis::words::{self, duration};

use super::Section;
use super::run::Run;
use crate::sheet::Sheet;
use crate::table::{self, Table};

pub const NONE: &str =
    "these profiles have no MPI call sites with wall time; TAU and earlier releases of rtau record none";

pub struct Sites<'a> {
    run: &'a Run<'a>,
    rows: Vec<Site<'a>>,
    left_out: usize,
}

impl<'a> Sites<'a> {
    pub fn new(run: &'a Run) -> Option<Self> {
        let mut rows = Some(sites::of(&run.summary)).filter(|rows| !rows.is_empty() && run.metric().is_wall_clock())?;
        rows.retain(|site| run.args.passes_filter(site.call) || run.args.passes_filter(site.caller));
        let left_out = run.args.limit(&mut rows, if run.args.view.sites { 30 } else { 5 });
        Some(Self { run, rows, left_out })
    }
}

fn figures(part: &Part) -> [String; 5] {
    let size = if part.bytes > 0.0 { words::bytes(part.bytes / part.calls) } else { "-".to_owned() };
    [duration(part.time()), duration(part.waiting_us), duration(part.transfer_us), words::count(part.calls), size]
}

impl Section for Sites<'_> {
    fn write_text(&self, out: &mut dyn Sheet) -> io::Result<()> {
        let mean = if self.run.has_several_ranks() { "mean over the ranks; " } else { "" };
        out.title("MPI call sites", &format!("{mean}the split is an estimate"))?;
        let mut table = Table::new(["time", "waiting", "transfer", "calls", "size", "call"]).with_parts_from(1);
        for site in &self.rows {
            let place = site.place.as_ref().map(|place| format!(" [{place}]")).unwrap_or_default();
            let caller = if site.lacks_caller() { String::new() } else { format!(" in {}{place}", site.caller) };
            let parts = vec![site.all.waiting_us, site.all.transfer_us];
            let rest = table::Row { timer: Some(site.rows.0), parts, ..Default::default() };
            table.row_with(figures(&site.all), &format!("{}{caller}", site.call.trim_end_matches("()")), rest);
            let sizes = site.sizes.iter().filter(|_| self.run.args.view.sites && site.sizes.len() > 1);
            let notable = sizes.filter(|part| self.run.args.all || part.time() >= 0.05 * site.all.time());
            notable.for_each(|part| table.tree_row(figures(part), "└ ", "of this size"));
        }
        out.table(&table)?;
        if self.rows.iter().any(|site| site.polling_us > 0.0) {
            out.remark("A call's time includes the idling since a test or a probe that failed just before it.")?;
        }
        out.left_out(self.left_out, "more site")
    }

    fn json(&self) -> (&'static str, Box<dyn erased_serde::Serialize + '_>) {
        ("call_sites", Box::new(&self.rows))
    }
}
