//! What the watching thread remembers of another from one look to the next.

use crate::services::sampling::{FineClock, Latest};
use crate::sys::task::Task;

/// Its descriptors are in the watching thread's own table, so no other thread may use or drop it.
pub(super) struct Watched {
    pub(super) task: Task,
    pub(super) looks: u32,
    /// The thread's CPU time when it was last seen blocked.
    pub(super) blocked_at: Option<u64>,
    pub(super) latest: Latest,
    pub(super) fine_clock: FineClock,
    times: [u64; 2],
}

impl Watched {
    pub(super) fn new(id: u32) -> Self {
        let task = Task::open(id);
        let times = task.cpu_time_and_delay().unwrap_or_default();
        Self { task, looks: 0, blocked_at: None, latest: Latest::default(), fine_clock: FineClock::default(), times }
    }

    /// The nanoseconds that the thread has had a CPU, and has waited for one, since this was last asked.
    pub(super) fn take_times(&mut self) -> [u64; 2] {
        let before = self.times;
        self.times = self.task.cpu_time_and_delay().unwrap_or(before);
        [0, 1].map(|which| self.times[which].saturating_sub(before[which]))
    }
}
