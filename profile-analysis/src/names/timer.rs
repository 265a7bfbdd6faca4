//! What a timer's name and groups say about it.

use rtau_writer::groups;
use rtau_writer::names::{NOT_RUNNING, OPENMP_MARK, SAMPLE_MARK};

use super::class::{Activity, Class, Origin, Paradigm, WAITS};

/// What is known of a timer apart from its numbers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TimerName {
    /// The name with its source location, trimmed, with single spaces. No two timers share it.
    pub full: String,
    /// The name without the source location.
    pub name: String,
    /// The source file and the first line, which is 0 if it is not known.
    pub location: Option<(String, u32)>,
    /// The groups of its flat row, separated by `|`.
    pub group: String,
    /// What its time means.
    pub class: Class,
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
        self.class.paradigm == Paradigm::Kernel
    }

    /// Whether this is the part of another timer that had certain parameter values.
    pub fn is_parameter(&self) -> bool {
        self.class.origin == Origin::Parameter
    }

    /// Whether this is the row of the samples of threads that were not running, or only spinning.
    pub(crate) fn is_blocked(&self) -> bool {
        let is_wait = |name| WAITS.iter().any(|&(wait, activity)| wait == name && activity != Activity::Overhead);
        self.name.strip_prefix(SAMPLE_MARK).is_some_and(|name| name == NOT_RUNNING || is_wait(name))
    }

    /// For a region or a task of OpenMP's, the function that it stands in, and what follows that in its name.
    pub(crate) fn construct(&self) -> Option<(&str, &str)> {
        self.name.rsplit_once(OPENMP_MARK).filter(|_| groups::is_outlined(&self.group))
    }

    /// Without a region's line, which an edit of the source would change.
    pub fn lasting_name(&self) -> String {
        let parts = self.construct().and_then(|(function, rest)| Some((function, rest.split_once([',', ' '])?.0)));
        parts.map_or_else(|| self.name.clone(), |(function, kind)| format!("{function}{OPENMP_MARK}{kind})"))
    }

    /// `file:line`, or the file alone.
    pub fn place(&self, shorten: impl Fn(&str) -> String) -> Option<String> {
        let (file, line) = self.location.as_ref()?;
        Some(if *line == 0 { shorten(file) } else { format!("{}:{line}", shorten(file)) })
    }

    /// The same without directories.
    pub fn short_place(&self) -> Option<String> {
        self.place(|file| file.rsplit('/').next().unwrap_or(file).to_owned())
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
        let class = Class::of(&name, "");
        Self { full: full.to_owned(), name, location, group: String::new(), class, throttled: false }
    }

    /// TAU replaces a throttled timer's groups, so those of any other row are the better ones.
    pub(super) fn set_group(&mut self, groups: &str) {
        if self.group.is_empty() || self.group == "TAU_DISABLE" {
            self.group = groups.split('|').map(str::trim).collect::<Vec<_>>().join("|");
            self.class = Class::of(&self.name, &self.group);
        }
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
