//! A node's totals as KTAU's `Kprofile` directories.

use std::io;
use std::path::Path;
use std::sync::Once;

use rtau_writer::{Metric, Profile, ROOT, ThreadId, Timer, Totals, Unit, Value, kernel, keys};

use super::rows::{level, loss, timer_of};
use super::tasks::{MAX_PROCESSES, Sums, Tasks};
use crate::process::earlier_runs::RankFiles;
use crate::process::metadata::Metadata;
use crate::process::place::Place;
use crate::process::{saver, warnings};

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

pub(crate) struct NodeFiles {
    /// Each with its id and its name.
    processes: Vec<(u32, String, Sums)>,
    all: Sums,
    covers_all: bool,
    metadata: Metadata,
}

impl NodeFiles {
    pub(super) fn of(tasks: &Tasks, covers_all: bool, lost_records: u64) -> Self {
        let mut metadata = [vec![level()], loss(lost_records)].concat();
        if tasks.has_too_many() {
            let sentence = format!("those after the first {MAX_PROCESSES} have no file, and count only in kernelwide");
            metadata.push(warnings::as_metadata("Processes", sentence));
        }
        let processes = tasks.by_process().map(|(id, name, sums)| (id, name.to_owned(), sums)).collect();
        Self { processes, all: tasks.of_all(), covers_all, metadata }
    }

    /// Writes into `RTAU_KERNEL_DIR`, or else into `beside`, where the rank's own files went.
    pub(crate) fn write(mut self, place: &Place, beside: &Path, of_rank: Metadata) {
        static SAID: Once = Once::new();
        self.metadata.splice(..0, of_rank.into_iter().filter(|(key, _)| SHARED_KEYS.contains(&key.as_str())));
        let wanted = place.kernel_directory().unwrap_or_else(|| beside.to_owned());
        let Err(error) = self.write_into(&wanted, place) else { return };
        let is_saved = wanted != beside && self.write_into(beside, place).is_ok();
        SAID.call_once(|| {
            let instead = if is_saved { format!("; they go to {} instead", beside.display()) } else { String::new() };
            warnings::say(format_args!(
                "cannot write the node's profiles to {}: {error}{instead}; set RTAU_KERNEL_DIR to a writable directory",
                wanted.display()
            ));
        });
    }

    fn write_into(&self, directory: &Path, place: &Place) -> io::Result<()> {
        let [per_process, wide] = kernel::node_directories(Path::new(""), place.rank).map(|folder| [folder]);
        let files = place.files_in(directory);
        let whom = if self.covers_all { "(all processes)" } else { "(one rank, and the processes that it started)" };
        rtau_writer::write_profile_of_run(&files, &wide, &self.profile(ThreadId::default(), whom, &self.all))?;
        // As in KTAU, the last number marks the process that was profiled.
        let id_of = |process| ThreadId { rank: process, context: 0, thread: (process == std::process::id()).into() };
        let has =
            |id: ThreadId| id == id_of(id.rank) && self.processes.binary_search_by_key(&id.rank, |it| it.0).is_ok();
        RankFiles::new(place, files.clone()).clear_node(&per_process[0], |id| !has(id));
        for (process, name, sums) in &self.processes {
            rtau_writer::write_profile_of_run(&files, &per_process, &self.profile(id_of(*process), name, sums))?;
            saver::note_progress();
        }
        Ok(())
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
