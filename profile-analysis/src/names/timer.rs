//! What a timer's name and groups say about it.

use rtau_writer::groups;
use rtau_writer::names::{CONTEXT_MARK, SAMPLE_MARK};

use super::role::Role;
use crate::ROOT;

/// What a timer's time means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimerKind {
    /// [`ROOT`]. Its exclusive time was spent outside every other timer.
    Root,
    /// The program's own work.
    Code,
    /// An MPI call other than the first and the last.
    Mpi,
    /// `MPI_Init`, `MPI_Init_thread` or `MPI_Finalize`.
    MpiStartup,
    /// The time in which all measurement was paused. It is neither work nor MPI.
    Paused,
    /// A parameter, sample or call-site row. It repeats part of another timer's row, so no sum may include it.
    Detail,
}

impl TimerKind {
    /// Whether this is start-up, shutdown or a pause, which figures of the run leave out.
    pub fn is_apart(self) -> bool {
        matches!(self, Self::MpiStartup | Self::Paused)
    }
}

/// What is known of a timer apart from its numbers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TimerName {
    /// The name with its source location, trimmed, with single spaces. No two timers share it.
    pub full: String,
    /// The name without the source location.
    pub name: String,
    /// The source file and the first line.
    pub location: Option<(String, u32)>,
    /// The groups of its flat row, separated by `|`.
    pub group: String,
    /// What its time means.
    pub kind: TimerKind,
    pub(crate) role: Role,
    /// Whether it was switched off during the run, so that later calls are missing.
    pub throttled: bool,
}

impl TimerName {
    /// Whether the timers below it are broken down by it, in rows `phase => timer`.
    pub fn is_phase(&self) -> bool {
        groups::has(&self.group, groups::PHASE)
    }

    /// Whether this is something that the kernel did, and not one of the program's timers.
    pub(crate) fn is_kernel(&self) -> bool {
        groups::has(&self.group, rtau_writer::kernel::GROUP)
    }

    /// Whether this is the part of another timer that had certain parameter values.
    pub fn is_parameter(&self) -> bool {
        groups::has(&self.group, groups::PARAMETER)
    }

    /// Whether this is a sample, or a row that groups samples.
    pub fn is_sample(&self) -> bool {
        is_sample(&self.name)
    }

    /// From a trace's definition.
    pub(crate) fn in_group(name: &str, group: &str) -> Self {
        let mut timer = Self::new(&single_spaced(name));
        timer.set_group(group);
        timer
    }

    pub(super) fn new(full: &str) -> Self {
        let (name, location) = match split_location(full) {
            Some((name, file, line)) => (name, Some((file.to_owned(), line))),
            None => (full.to_owned(), None),
        };
        let (kind, role) = classify(&name, "");
        Self { full: full.to_owned(), name, location, group: String::new(), kind, role, throttled: false }
    }

    /// TAU replaces a throttled timer's groups, so those of any other row are the better ones.
    pub(super) fn set_group(&mut self, groups: &str) {
        if self.group.is_empty() || self.group == "TAU_DISABLE" {
            self.group = groups.split('|').map(str::trim).collect::<Vec<_>>().join("|");
            (self.kind, self.role) = classify(&self.name, &self.group);
        }
    }
}

fn is_sample(name: &str) -> bool {
    [SAMPLE_MARK, CONTEXT_MARK, "[UNWIND] ", "[SUMMARY] "].iter().any(|mark| name.starts_with(mark))
}

fn classify(name: &str, groups: &str) -> (TimerKind, Role) {
    match kind_of(name, groups) {
        kind @ (TimerKind::Mpi | TimerKind::MpiStartup) => (kind, Role::of_mpi_call(name)),
        kind => (kind, Role::Work),
    }
}

fn kind_of(name: &str, groups: &str) -> TimerKind {
    let in_group = |wanted| groups::has(groups, wanted);
    let group_is_unknown = groups.is_empty() || in_group("TAU_DISABLE");
    if name == ROOT {
        TimerKind::Root
    } else if in_group(groups::PARAMETER) || is_sample(name) || name.starts_with("[CALLSITE] ") {
        TimerKind::Detail
    } else if in_group(groups::PAUSED) {
        TimerKind::Paused
    } else if rtau_writer::names::is_mpi_startup(name) {
        TimerKind::MpiStartup
    } else if in_group(groups::MPI) || (group_is_unknown && (name.starts_with("MPI_") || name == "MPI Collective Sync"))
    {
        TimerKind::Mpi
    } else {
        TimerKind::Code
    }
}

/// Takes `name [{file} {line,col}-{line,col}]` apart. A parameter may follow the location; it stays in the name.
pub(super) fn split_location(full: &str) -> Option<(String, &str, u32)> {
    let (name, rest) = full.rsplit_once(" [{")?;
    let (location, parameters) = rest.split_once("}]")?;
    let (file, position) = location.rsplit_once("} {")?;
    let line = position.split([',', '}']).next()?.trim().parse().ok()?;
    Some((format!("{name}{parameters}"), file, line))
}

pub(super) fn single_spaced(text: &str) -> String {
    text.split_ascii_whitespace().collect::<Vec<_>>().join(" ")
}
