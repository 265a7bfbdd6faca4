//! The time in MPI by what it was spent waiting for, and the ranks that were late.

use std::io;

use rtau_analysis::ROOT;
use rtau_analysis::trace::waits::{LateRank, Split, Waits};
use rtau_analysis::words::{duration, percent};

use super::Args;
use crate::labels::OUTSIDE_TIMERS;
use crate::sheet::Sheet;
use crate::table::Table;

/// Less than this share of the run is not worth a table or a sentence.
const NEGLIGIBLE: f64 = 0.01;
/// A smaller share of the waiting would be shown as 0%.
const LEAST_ROW: f64 = 0.0005;

pub fn write(waits: &Waits, run_us: f64, args: &Args, out: &mut dyn Sheet) -> io::Result<()> {
    let source = if waits.whole { "from the trace" } else { "in the traced part of the run" };
    out.title("Time in MPI", &format!("{source}, mean over the ranks"))?;
    let parts = |it: Split| {
        [it.mpi_us, it.late_sender_us, it.late_receiver_us, it.collective_us, it.transfer_us, it.other_us].map(duration)
    };
    let mut table = Table::new(["total", "late sender", "late receiver", "at collective", "transfer", "other", "call"]);
    table.row(parts(waits.split), "(all)");
    let mut calls: Vec<_> = waits.calls.iter().filter(|call| args.passes_filter(&call.name)).collect();
    let left_out = args.limit(&mut calls, 4);
    calls.into_iter().for_each(|call| table.row(parts(call.split), &call.name));
    out.table(&table)?;
    out.left_out(left_out, "more call")?;

    let least = NEGLIGIBLE * if waits.whole { run_us } else { waits.split.mpi_us };
    if waits.split.other_us > least.max(0.1 * waits.split.mpi_us) {
        out.remark("The trace does not explain the time under \"other\": it shows no partner for those calls.")?;
    }
    let waiting = waits.split.waiting_us();
    if waiting <= least {
        return Ok(());
    }
    writeln!(out)?;
    out.title("Waited for", "the mean waiting, by the rank that was late")?;
    let mut table = Table::new(["share", "waiting", "rank", "what took longer there"]);
    let mut row = |time: f64, rank, why: &str| table.row([percent(time / waiting), duration(time), rank], why);
    let mut ranks: Vec<_> = waits.late.iter().filter(|late| late.caused_us >= LEAST_ROW * waiting).collect();
    let left_out = args.limit(&mut ranks, 4);
    ranks.into_iter().for_each(|late| row(late.caused_us, late.rank.to_string(), &cause(late)));
    if waits.passed_on_us >= LEAST_ROW * waiting {
        row(waits.passed_on_us, String::new(), "(the late rank was itself in MPI)");
    }
    out.table(&table)?;
    out.left_out(left_out, "more rank")
}

fn cause(late: &LateRank) -> String {
    let Some(timer) = late.timers.first() else { return "(nothing: it started later)".to_owned() };
    let name = if timer.name == ROOT { OUTSIDE_TIMERS } else { &timer.name };
    format!("{name} [{}]", percent(timer.caused_us / late.caused_us))
}
