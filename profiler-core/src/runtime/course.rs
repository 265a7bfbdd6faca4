//! Follows the main thread's totals into the bins of the run over time. It runs on the watching thread.

use std::time::{SystemTime, UNIX_EPOCH};

use rtau_writer::calls::Kind;
use rtau_writer::groups;

use super::control;
use super::state::Runtime;
use super::thread::Thread;
use crate::sys::task::Resident;

pub(super) fn since_1970(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |time| time.as_nanos() as u64)
}

pub(super) struct Course {
    resident: Resident,
    /// Nanoseconds since the start: at the latest look, of the run proper, and seen in the C library's file calls.
    elapsed: u64,
    run: u64,
    in_files: u64,
}

impl Course {
    pub(super) fn new(runtime: &Runtime) -> Self {
        // A watcher that has stepped out goes on where it was.
        let (elapsed, [run, ..]) = runtime.bins.try_lock().map(|bins| bins.latest()).unwrap_or_default();
        Self {
            resident: Resident::open(),
            elapsed: elapsed.saturating_sub(since_1970(runtime.first_place.started)),
            run,
            in_files: 0,
        }
    }

    /// `is_in_file` says whether the thread is blocked in a system call that reads or writes.
    pub(super) fn look(&mut self, runtime: &Runtime, main: &Thread, is_in_file: bool) {
        let (rate, now, call) = (runtime.clock.rate(), runtime.clock.ticks(), main.open_call());
        let elapsed = runtime.clock.elapsed().as_nanos() as u64;
        let passed = elapsed.saturating_sub(std::mem::replace(&mut self.elapsed, elapsed));
        if call != Some(Kind::StartUp) && !control::all_is_paused() {
            self.run += passed;
            let is_timed = groups::has(main.recorder.innermost().timer.site.group, groups::IO);
            self.in_files += if call.is_none() && (is_in_file || is_timed) { passed } else { 0 };
        }
        let [mut waiting, transfer, mut file] = main.ledger.totals();
        let open = now.saturating_sub(main.mpi_call.start.get());
        match call.filter(|_| main.mpi_call.is_open()) {
            Some(Kind::OwnFile) => file += open,
            Some(kind) if kind.can_wait() => waiting += open,
            _ => {}
        }
        let [waiting, transfer, file] = [waiting, transfer, file].map(|ticks| rate.nanoseconds(ticks));
        if let Ok(mut bins) = runtime.bins.try_lock() {
            let time = since_1970(runtime.first_place.started) + elapsed;
            bins.add(time, [self.run, waiting, transfer, file + self.in_files], || {
                self.resident.kilobytes().unwrap_or(0)
            });
        }
    }
}
