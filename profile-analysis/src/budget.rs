//! Where a thread's time, or any other metric, went.

use crate::{Class, Names, Thread};

/// Sums of exclusive values. Each row that is no repeat is in exactly one of the parts.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Budget {
    /// The thread's whole measured life.
    pub whole: f64,
    /// The program's work and its own file calls.
    pub useful: f64,
    /// Waiting for other ranks, and transfers to them.
    pub coordination: f64,
    /// Waiting for other threads, idling, and their runtime.
    pub threading: f64,
    /// `MPI_Init` and `MPI_Finalize`.
    pub startup: f64,
    /// While all measurement was paused.
    pub paused: f64,
}

impl Budget {
    /// That of one thread.
    pub fn of(thread: &Thread, names: &Names, metric: usize) -> Self {
        let (mut budget, mut root) = (Self::default(), None);
        for row in &thread.timers {
            let (class, value) = (names.class(row.id), row.values[metric]);
            if let Some(part) = budget.part(class) {
                *part += value.exclusive;
                budget.whole += value.exclusive;
            }
            root = root.or(class.is_root().then_some(value.inclusive));
        }
        // Older TAU releases write no root.
        Self { whole: root.unwrap_or(budget.whole), ..budget }
    }

    /// Without start-up, shutdown and pauses.
    pub fn run(&self) -> f64 {
        (self.whole - self.startup - self.paused).max(0.0)
    }

    fn part(&mut self, class: Class) -> Option<&mut f64> {
        match class {
            _ if class.is_repeat() => None,
            _ if class.is_useful() => Some(&mut self.useful),
            _ if class.is_threading() => Some(&mut self.threading),
            _ if class.is_startup() => Some(&mut self.startup),
            _ if class.is_paused() => Some(&mut self.paused),
            _ => Some(&mut self.coordination),
        }
    }
}
