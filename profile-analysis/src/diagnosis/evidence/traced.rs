//! Finds the trace of the run that the profiles are of.

use std::path::{Path, PathBuf};

use crate::trace::waits::Waits;
use crate::trace::{self, Trace};
use crate::{Caveat, CaveatKind, Error, Summary, keys, words};

/// A larger trace would hold up a report that nobody asked it of.
const MAX_UNASKED_BYTES: u64 = 1 << 30;
/// A trace gives its start in whole seconds, and its first record may come a moment after the profile's start.
const START_TOLERANCE_SECONDS: u64 = 2;

/// Which trace a diagnosis uses.
#[derive(Clone, Debug, Default)]
pub enum TraceChoice {
    /// The one beside the profiles, if there is one of the same run. A problem with it becomes a caveat.
    #[default]
    Beside,
    /// This one, however large. A problem with it is an error.
    At(PathBuf),
    /// None.
    Ignored,
}

/// The waits, and what there is to say about the trace.
pub fn waits(
    choice: &TraceChoice,
    profiles: &Path,
    keep_going: bool,
    summary: &Summary,
) -> Result<(Option<Waits>, Vec<Caveat>), Error> {
    let is_parallel = summary.ranks.len() > 1 && summary.ranks.iter().any(|rank| rank.mpi + rank.worker_mpi > 0.0);
    let folder = if profiles.is_file() { profiles.parent().map(|parent| Path::new(".").join(parent)) } else { None };
    let folder = folder.as_deref().unwrap_or(profiles);
    let outcome = match choice {
        TraceChoice::At(path) => Ok(read(path, u64::MAX, keep_going, summary)?),
        TraceChoice::Beside if is_parallel && trace::is_in(folder) => {
            read(folder, MAX_UNASKED_BYTES, keep_going, summary)
        }
        _ => return Ok((None, Vec::new())),
    };
    Ok(match outcome {
        Ok(mut waits) => {
            let caveats = std::mem::take(&mut waits.caveats);
            (Some(waits), caveats)
        }
        Err(error) => (None, vec![Caveat { kind: CaveatKind::Note, text: format!("The trace is not used: {error}.") }]),
    })
}

fn read(path: &Path, max_bytes: u64, keep_going: bool, summary: &Summary) -> Result<Waits, Error> {
    let trace = Trace::open(path, keep_going)?;
    let refuse = |cause: &str| Err(Error::new(path, cause));
    let other_run = "the trace is of another run than the profiles";
    let run_id = summary.metadata.get(keys::RUN_ID);
    let have_same_id = trace.run_id().zip(run_id.as_deref()).map(|(traced, profiled)| traced == profiled);
    let started = summary.metadata.number::<u64>(keys::START_TIME);
    let gap = trace.started().zip(started).map(|(seconds, microseconds)| seconds.abs_diff(microseconds / 1_000_000));
    if trace.caveats().iter().any(|caveat| caveat.kind == CaveatKind::MixedRuns) {
        return refuse("the trace files are from several runs");
    } else if have_same_id == Some(false) || (have_same_id.is_none() && gap > Some(START_TOLERANCE_SECONDS)) {
        return refuse(other_run);
    } else if trace.bytes() > max_bytes {
        let size = words::bytes(trace.bytes() as f64);
        return refuse(&format!("a trace of {size} is read only if `rtau report --trace DIR` asks for it"));
    }
    let waits = Waits::of(&trace)?;
    // Without ids, a run that followed another at once differs from it only in its times.
    if have_same_id.is_none() && !has_the_times_of(&waits, trace.rank_count(), summary) {
        return refuse(other_run);
    }
    Ok(waits)
}

fn has_the_times_of(waits: &Waits, ranks: usize, summary: &Summary) -> bool {
    let traced = waits.split.mpi_us * ranks as f64;
    let least: f64 = summary.ranks.iter().map(|rank| rank.mpi + rank.worker_mpi).sum();
    let workers = |rank: &crate::RankTimes| f64::from(rank.threads.saturating_sub(1));
    let most: f64 = summary.ranks.iter().map(|rank| rank.mpi + rank.worker_mpi * workers(rank)).sum();
    let tolerance = 0.01 * most + 10.0 * ranks as f64;
    traced <= most + tolerance && (!waits.whole || traced >= least - tolerance)
}
