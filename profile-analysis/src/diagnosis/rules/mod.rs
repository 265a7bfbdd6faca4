//! One file for each kind of finding. Its `find` turns evidence into a [`Claim`]; `file_io.rs` is a short example.

mod awaiting;
mod counters;
mod crowding;
mod dispatcher;
mod file_io;
mod imbalance;
mod kernel_bound;
mod late;
mod lock;
mod memory;
mod messages;
mod moving;
mod noise;
mod open_stacks;
mod polling;
mod serial;
mod small_regions;
mod turns;
mod uneven_threads;
mod waiting;

use self::messages::{bandwidth, latency};
use super::claim::Claim;
use super::evidence::Evidence;

pub(super) struct Found<'a> {
    pub kind: FindingKind,
    pub claim: Box<dyn Claim + 'a>,
}

macro_rules! rules {
    ($($kind:ident: $rule:ident, $meaning:literal;)*) => {
        /// What a [`Finding`](crate::Finding) is about.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
        #[serde(rename_all = "snake_case")]
        pub enum FindingKind {
            $(#[doc = $meaning] $kind,)*
        }

        pub(super) fn apply<'a>(evidence: &'a Evidence) -> Vec<Found<'a>> {
            let all = [$($rule::find(evidence).map(|claim| Found { kind: FindingKind::$kind, claim: Box::new(claim) })),*];
            all.into_iter().flatten().collect()
        }
    };
}

rules! {
    OpenStacks: open_stacks, "The run did not end normally, or has not ended.";
    Crowding: crowding, "Threads that are ready to run have to wait for a CPU.";
    Imbalance: imbalance, "Some ranks work longer than the others.";
    Late: late, "A trace shows that some ranks keep the others waiting, which their totals do not.";
    MovingImbalance: moving, "Ranks wait for late work that their totals do not show.";
    Turns: turns, "Ranks run something one after another.";
    Dispatcher: dispatcher, "A rank only hands out work.";
    Latency: latency, "Many small messages take much of the run.";
    Bandwidth: bandwidth, "Large messages do.";
    Waiting: waiting, "Even the busiest rank spends much time in MPI, for no cause that the profiles show.";
    Polling: polling, "All ranks spend much time on tests or probes that fail.";
    FileIo: file_io, "Much time goes to `MPI_File_*` calls.";
    UnevenThreads: uneven_threads, "Some threads of a region or a pool work longer than the others.";
    Serial: serial, "The main thread works alone while the others idle.";
    Lock: lock, "Threads wait for a lock or a critical section.";
    SmallRegions: small_regions, "Parallel regions cost about as much to start and end as their work does.";
    MemoryGrowth: memory, "A rank's memory is still growing when the run ends.";
    Awaiting: awaiting, "The calls of an `async fn` take far longer than their polls.";
    Counters: counters, "Counters give a likely cause for the time of a busy timer.";
    Noise: noise, "Ranks lose their CPU to other tasks.";
    KernelBound: kernel_bound, "Page faults or system calls take much of a busy timer's time.";
}
