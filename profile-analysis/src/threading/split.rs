//! Where one thread's time went.

use foldhash::HashMap;
use rtau_writer::row_data::Datum;
use serde::Serialize;

use crate::{Activity, Class, Names, Thread, TimerId, waiting};

/// Microseconds, without `MPI_Init`, `MPI_Finalize` and pauses. Each moment is in one part.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Split {
    /// The program's own, with its tasks, its sleeps and its files.
    pub work_us: f64,
    /// In MPI calls, and between polls that fail.
    pub mpi_us: f64,
    /// At barriers, and in other waits for threads or tasks.
    pub waiting_us: f64,
    /// For locks and critical sections.
    pub lock_us: f64,
    /// In the runtime that starts the threads and hands out their work.
    pub runtime_us: f64,
    /// Between regions, or in a pool or an event loop with nothing to do.
    pub idle_us: f64,
}

impl Split {
    /// That of a whole thread.
    pub fn of(thread: &Thread, names: &Names) -> Self {
        let (waits, mut split) = (Waits::of(thread, names), Self::default());
        thread.timers.iter().for_each(|row| split.add(&waits.split(row.id, names, row.values[0].exclusive), 1.0));
        let between_polls = waiting::polled(thread).0.min(split.work_us);
        Self { work_us: split.work_us - between_polls, mpi_us: split.mpi_us + between_polls, ..split }
    }

    pub(super) fn add(&mut self, other: &Self, factor: f64) {
        self.work_us += factor * other.work_us;
        self.mpi_us += factor * other.mpi_us;
        self.waiting_us += factor * other.waiting_us;
        self.lock_us += factor * other.lock_us;
        self.runtime_us += factor * other.runtime_us;
        self.idle_us += factor * other.idle_us;
    }

    /// All parts together.
    pub fn sum(&self) -> f64 {
        self.work_us + self.mpi_us + self.waiting_us + self.lock_us + self.runtime_us + self.idle_us
    }

    fn part(&mut self, class: Class) -> &mut f64 {
        match class.activity {
            _ if class.is_mpi() => &mut self.mpi_us,
            Activity::Waiting => &mut self.waiting_us,
            Activity::Lock => &mut self.lock_us,
            Activity::Overhead => &mut self.runtime_us,
            Activity::Idle => &mut self.idle_us,
            _ => &mut self.work_us,
        }
    }
}

/// For a thread without sampled functions: the shares of each timer's exclusive time in which it was seen blocked.
pub(super) struct Waits(HashMap<TimerId, Split>);

impl Waits {
    pub fn of(thread: &Thread, names: &Names) -> Self {
        let data =
            thread.row_data.iter().filter(|_| thread.sample_us == 0.0).filter_map(|(timer, datum)| match *datum {
                Datum::Waited { threads, lock } => Some((*timer, [threads, lock].map(|time| time as f64 / 1000.0))),
                _ => None,
            });
        let data: HashMap<_, _> = data.collect();
        let shares = thread.timers.iter().filter(|row| names.class(row.id).is_useful()).filter_map(|row| {
            let (&[threads, lock], own) = (data.get(&row.id)?, row.values[0].exclusive);
            let [threads, lock] = [threads, lock].map(|time| time / own.max(threads + lock).max(f64::MIN_POSITIVE));
            let work = Split { work_us: (1.0 - threads - lock).max(0.0), ..Split::default() };
            // A worker that is blocked outside every timer is in its pool's code.
            let is_in_pool = names.class(row.id).is_root() && !thread.is_main();
            Some((
                row.id,
                if is_in_pool {
                    Split { idle_us: threads + lock, ..work }
                } else {
                    Split { waiting_us: threads, lock_us: lock, ..work }
                },
            ))
        });
        Self(shares.collect())
    }

    /// `time` is exclusive time of a flat row, or of a path's last function.
    pub fn split(&self, timer: TimerId, names: &Names, time: f64) -> Split {
        let (mut split, class) = (Split::default(), names.class(timer));
        match self.0.get(&timer) {
            Some(shares) => split.add(shares, time),
            None if class.is_in_run() => *split.part(class) = time,
            None => {}
        }
        split
    }
}
