//! A node's totals as KTAU's `Kprofile` directories.

use rtau_writer::{Metric, Profile, ROOT, ThreadId, Timer, Totals, Unit, Value, kernel, keys};

use super::rows::{level, loss, timer_of};
use super::tasks::{MAX_PROCESSES, Sums, Tasks};
use crate::settings::warnings::{self, Metadata};

/// The rank's keys that hold for its whole node.
const SHARED_KEYS: [&str; 12] = [
    keys::FORMAT_VERSION,
    keys::RUN_ID,
    keys::ENDING,
    "rtau Version",
    "Starting Timestamp",
    "Ending Timestamp",
    "UTC Time",
    "Hostname",
    "OS Release",
    "CPU Type",
    "rtau Note: Kernel",
    "rtau Note: Node",
];

pub(crate) struct NodeProfiles {
    /// Each with its id and its name.
    processes: Vec<(u32, String, Sums)>,
    all: Sums,
    covers_all: bool,
    metadata: Metadata,
}

impl NodeProfiles {
    pub(super) fn of(tasks: &Tasks, covers_all: bool, lost_records: u64) -> Self {
        let mut metadata = [vec![level()], loss(lost_records)].concat();
        if tasks.has_too_many() {
            let sentence = format!("those after the first {MAX_PROCESSES} have no file, and count only in kernelwide");
            metadata.push(warnings::as_metadata("Processes", sentence));
        }
        let processes = tasks.by_process().map(|(id, name, sums)| (id, name.to_owned(), sums)).collect();
        Self { processes, all: tasks.of_all(), covers_all, metadata }
    }

    /// The profile of the whole node, and that of each process. `of_rank` is the rank's own metadata.
    pub(crate) fn profiles(&mut self, of_rank: Metadata) -> (Profile, impl Iterator<Item = Profile> + Clone) {
        self.metadata.splice(..0, of_rank.into_iter().filter(|(key, _)| SHARED_KEYS.contains(&key.as_str())));
        let (this, whom) =
            (&*self, if self.covers_all { "(all processes)" } else { "(one rank, and the processes that it started)" });
        // As in KTAU, the last number marks the process that was profiled.
        let id_of = |process| ThreadId { rank: process, context: 0, thread: (process == std::process::id()).into() };
        let each = this.processes.iter().map(move |(process, name, sums)| this.profile(id_of(*process), name, sums));
        (this.profile(ThreadId::default(), whom, &this.all), each)
    }

    fn profile(&self, id: ThreadId, name: &str, sums: &Sums) -> Profile {
        let totals =
            |calls, exclusive, inclusive| Totals { calls, subrs: 0, values: vec![Value { exclusive, inclusive }] };
        let rows = sums.activities.iter().map(|(&activity, sum)| Timer {
            totals: totals(sum.calls, sum.exclusive, sum.inclusive),
            ..timer_of(activity, 1)
        });
        let mut timers: Vec<_> = rows.collect();
        timers.sort_by(|a, b| a.name.cmp(&b.name));
        let in_rows: u64 = sums.activities.values().map(|sum| sum.exclusive).sum();
        let totals = totals(1, sums.own_work, sums.own_work + in_rows);
        timers.insert(0, Timer { name: ROOT.to_owned(), location: None, group: "TAU_DEFAULT".to_owned(), totals });
        let metadata = [(kernel::PROCESS.to_owned(), name.to_owned())].into_iter().chain(self.metadata.clone());
        let metrics = vec![Metric { name: "TIME".to_owned(), unit: Unit::Nanoseconds }];
        Profile { id, metadata: metadata.collect(), metrics, timers, ..Profile::default() }
    }
}
