//! The profiles of a node's processes, which `RTAU_KERNEL=node` writes.

use rtau_writer::{groups, kernel, sort};
use serde::Serialize;

use crate::{Error, Rows, Source, ThreadId};

/// The kernel's time for one process, or for a whole node.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Process {
    /// 0 for the idle task, and for a whole node.
    pub pid: u32,
    /// The kernel's name for it.
    pub name: String,
    /// Whether it is the rank that recorded the node.
    pub is_profiled: bool,
    /// On the CPU, outside what was recorded of the kernel.
    pub own_us: f64,
    /// On the CPU, in the kernel.
    pub kernel_us: f64,
    /// Off the CPU, summed over its threads.
    pub off_cpu_us: f64,
    /// What took the most of `kernel_us`.
    pub busiest: Option<String>,
    /// The longest first.
    pub activities: Vec<Activity>,
}

/// One of a process's kernel rows.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Activity {
    /// Such as `sys_read()`.
    pub name: String,
    /// How often it began.
    pub calls: f64,
    /// Without what interrupted it.
    pub exclusive_us: f64,
    /// With that.
    pub inclusive_us: f64,
}

/// The one with the most time on a CPU comes first.
pub fn read(source: &mut Source, wanted: &dyn Fn(ThreadId) -> bool) -> Result<Vec<Process>, Error> {
    let mut processes = Vec::new();
    source.read_where(Rows::AsWritten, wanted, |thread, names| {
        let rows = thread.timers.iter().map(|row| (names.timer(row.id), row.values[0].exclusive));
        let rows_of_own = rows.clone().filter(|(timer, _)| !timer.is_kernel());
        let (off_cpu, on_cpu): (Vec<_>, Vec<_>) = (rows.filter(|(timer, _)| timer.is_kernel()))
            .partition(|(timer, _)| groups::has(&timer.group, kernel::SCHEDULE));
        let activities = thread.timers.iter().filter(|row| names.timer(row.id).is_kernel()).map(|row| Activity {
            name: names.timer(row.id).name.clone(),
            calls: row.calls,
            exclusive_us: row.values[0].exclusive,
            inclusive_us: row.values[0].inclusive,
        });
        let mut activities: Vec<_> = activities.collect();
        sort::largest_first(&mut activities, |it| it.exclusive_us);
        processes.push(Process {
            activities,
            pid: thread.id.rank,
            name: thread.metadata.get(kernel::PROCESS).unwrap_or_default(),
            is_profiled: thread.id.thread == 1,
            own_us: rows_of_own.fold(0.0, |sum, row| sum + row.1),
            kernel_us: on_cpu.iter().fold(0.0, |sum, row| sum + row.1),
            off_cpu_us: off_cpu.iter().fold(0.0, |sum, row| sum + row.1),
            busiest: on_cpu.iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(timer, _)| timer.name.clone()),
        });
        Ok::<_, Error>(())
    })?;
    sort::largest_first(&mut processes, |it| it.own_us + it.kernel_us);
    Ok(processes)
}
