//! Splits the time in MPI by what the calls waited for, and finds who was late.
//!
//! | Part | The time in a call |
//! |---|---|
//! | Late sender | Until the send began, in a receive, a blocking probe or a wait. With several messages, until the last began. This part comes first, so `MPI_Sendrecv` has a late receiver only after it |
//! | Late receiver | Until the receiver entered its receive or wait, in a blocking send, or the wait that completes another, that had not returned by then. If it had, until the receiver last entered any blocking call meanwhile |
//! | At collective | Until the last rank entered, in a collective or the wait that completes one. If the call returned earlier, as `MPI_Bcast` may, until the last rank that had entered by then |
//! | Transfer | After that, and all of a call that only starts a transfer |
//! | Other | All but a known late sender, if a partner is not in the trace: tests that find nothing, a send whose receiver polled, files, one-sided calls, and the peers of a cut trace |
//!
//! Transfer is what remains, so it includes time without a CPU. The trace shows when partners came, and not which one
//! a call needed: a wait for several requests is charged to the receiver of a send that was buffered, and a
//! neighbourhood collective to a rank that is no neighbour, if that was the last to come before the call returned.
//!
//! A wait is charged to the rank that came last, but only for the time in which that rank was outside blocking calls.
//! The rest was passed on from some other rank, and has a row of its own. A chain such as the ring is mostly that.
//!
//! The function is found by comparing the two threads since the waiting one last ended a wait. The wait is shared out
//! among the timers that took longer on the late thread, so the largest or the latest function is not blamed if both
//! ran it equally long. A thread remembers 16 timers for each of 32 stretches between blocking calls, and joins the
//! older stretches. Shares of waits that span more calls than that are estimates; the five parts are exact.
//!
//! TAU's own traces hold less than rtau's:
//!
//! - Messages match in order for each sender, receiver and tag. If an end is missing, a warning says that others may
//!   be paired wrongly, and the trace makes no finding. One-sided transfers get no arrows.
//! - A wait does not say which send it completes, so one for sends alone counts as other.
//! - Collectives have no communicator. They are taken to be of all ranks if the program makes no smaller communicator
//!   and the calls fit together. Otherwise their time counts as other.
//! - TAU's events for its clock offsets, its metadata and GPU transfers are left out.
//! - Times are whole microseconds, and events whole numbers. TAU writes profiles beside a trace only with
//!   `TAU_PROFILE=1`.

mod collectives;
mod history;
mod replay;
mod tally;

use replay::Replay;
use rtau_writer::sort;
use rtau_writer::trace::Kind;
use serde::Serialize;
use tally::{Parts, Tally};

use super::{Symbol, Trace};
use crate::grouping::{grouped, summed};
use crate::names::Role;
use crate::{Caveat, CaveatKind, Error, ROOT};

/// What a trace says about the time in MPI. Every time is a sum over all threads, divided by the number of ranks.
/// Field names are those of `rtau report --json`, and so are fixed.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Waits {
    /// Whether the trace covers all of every rank's run.
    pub whole: bool,
    /// All calls but `MPI_Init` and `MPI_Finalize`.
    #[serde(flatten)]
    pub split: Split,
    /// Each MPI function, the longest first.
    pub calls: Vec<CallSplit>,
    /// The ranks that others waited for, the most awaited first.
    pub late: Vec<LateRank>,
    /// The waiting during which the late rank was itself in a blocking call. No rank in `late` has it.
    pub passed_on_us: f64,
    /// Whether messages may have been paired wrongly.
    #[serde(skip)]
    pub is_doubtful: bool,
    /// What limits the trust in these numbers.
    #[serde(skip)]
    pub caveats: Vec<Caveat>,
}

/// Time in MPI, and its five parts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Split {
    /// The sum of the others.
    pub mpi_us: f64,
    /// Before the send that a call waited for had begun.
    pub late_sender_us: f64,
    /// In a blocking send or the wait for another, before the receiver came.
    pub late_receiver_us: f64,
    /// In a collective, before the last rank that it waited for came.
    pub collective_us: f64,
    /// After all partners had come.
    pub transfer_us: f64,
    /// In calls whose partners the trace does not show.
    pub other_us: f64,
}

impl Split {
    fn new(parts: Parts, scale: f64) -> Self {
        let [late_sender_us, late_receiver_us, collective_us, transfer_us, other_us] = parts.map(|part| part / scale);
        let mpi_us = parts.iter().sum::<f64>() / scale;
        Self { mpi_us, late_sender_us, late_receiver_us, collective_us, transfer_us, other_us }
    }

    /// The time spent waiting for late ranks.
    pub fn waiting_us(&self) -> f64 {
        self.late_sender_us + self.late_receiver_us + self.collective_us
    }
}

/// The time in one MPI function.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CallSplit {
    /// The function.
    pub name: String,
    /// Its time.
    #[serde(flatten)]
    pub split: Split,
}

/// A rank that worked while others waited for it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LateRank {
    /// Which.
    pub rank: u32,
    /// The others' waiting.
    pub caused_us: f64,
    /// That waiting by the timers that took longer here than on the waiting rank, the largest first.
    pub timers: Vec<LateTimer>,
}

/// A timer that made its rank late.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LateTimer {
    /// Without its source location. [`ROOT`] stands for the time outside every timer.
    pub name: String,
    /// The others' waiting.
    pub caused_us: f64,
}

impl Waits {
    /// Reads all of the trace.
    pub fn of(trace: &Trace) -> Result<Self, Error> {
        let meanings = || trace.symbols.all().iter();
        // TAU's records do not say which communicator a collective is on.
        let lacks_communicators = meanings().all(|meaning| meaning.kind != Kind::Collective)
            && meanings().any(|meaning| matches!(meaning.name.class.role, Role::Rendezvous | Role::Collective));
        if lacks_communicators
            && !meanings().any(|meaning| meaning.name.class.role == Role::Subgroup)
            && let (waits, true) = Self::replay(trace, true)?
        {
            return Ok(waits);
        }
        let (mut waits, _) = Self::replay(trace, false)?;
        let text = "TAU's trace does not say which ranks took part in a collective, and here it cannot be taken \
                    that all did. Their time is not split.";
        waits.caveats.extend(lacks_communicators.then(|| Caveat { kind: CaveatKind::Note, text: text.to_owned() }));
        Ok(waits)
    }

    /// Also gives whether the collective calls fitted together.
    fn replay(trace: &Trace, assumes_world: bool) -> Result<(Self, bool), Error> {
        let mut replay = Replay::new(trace, assumes_world);
        let add = |event| {
            replay.add(event);
            Ok::<_, Error>(())
        };
        let reading = trace.read(|_| true, u64::MAX, add)?;
        replay.finish();
        let Replay { tally, matcher, collectives, skew, .. } = replay;

        let scale = 1000.0 * trace.rank_count().max(1) as f64;
        let split = Split::new(std::array::from_fn(|at| tally.by_call.values().map(|parts| parts[at]).sum()), scale);
        let call =
            |(&timer, &parts)| CallSplit { name: trace.name(timer).name.clone(), split: Split::new(parts, scale) };
        let mut calls: Vec<_> = tally.by_call.iter().map(call).collect();
        sort::largest_first(&mut calls, |it| it.split.mpi_us);
        let waits = Self {
            whole: reading.is_whole,
            split,
            calls,
            late: late_ranks(trace, &tally, scale),
            passed_on_us: (split.waiting_us() - tally.caused.iter().sum::<f64>() / scale).max(0.0),
            // A cut leaves single ends too, but only after the last pair.
            is_doubtful: matcher.may_be_shifted() && reading.is_whole,
            caveats: reading.caveats.into_iter().chain(matcher.caveat()).chain(skew.caveat()).collect(),
        };
        Ok((waits, !(collectives.has_misfit || collectives.has_incomplete && reading.is_whole)))
    }
}

fn late_ranks(trace: &Trace, tally: &Tally, scale: f64) -> Vec<LateRank> {
    let caused = trace.threads.iter().zip(&tally.caused).filter(|&(_, &time)| time > 0.0);
    let ranks = summed(caused.map(|(id, &time)| (id.rank, time)));
    let name = |timer: Option<Symbol>| timer.map_or(ROOT, |timer| &trace.name(timer).name);
    // In a fixed order, so that the sums are the same on each run.
    let by_lane = summed(tally.caused_in.iter().map(|(&key, &time)| (key, time)));
    let by_rank =
        grouped(by_lane.into_iter().map(|((lane, timer), time)| (trace.threads[lane].rank, (name(timer), time))));
    let late = ranks.into_iter().map(|(rank, time)| {
        let timers = by_rank.binary_search_by_key(&rank, |(rank, _)| *rank).map_or(&[][..], |at| &by_rank[at].1);
        let timers = summed(timers.iter().copied());
        let timers =
            timers.into_iter().map(|(name, time)| LateTimer { name: name.to_owned(), caused_us: time / scale });
        let mut timers: Vec<_> = timers.collect();
        sort::largest_first(&mut timers, |it| it.caused_us);
        LateRank { rank, caused_us: time / scale, timers }
    });
    let mut late: Vec<_> = late.collect();
    sort::largest_first(&mut late, |it| it.caused_us);
    late
}
