//! Adds stacks to a profile, in TAU's rows:
//!
//! ```text
//! timer => [CONTEXT] timer => [UNWIND] main [{a.c} {80}] => [SAMPLE] relax [{a.c} {41}]
//! timer => [UNWIND] main [{a.c} {82}] => [CALLSITE] MPI_Send() [@] [main] [{a.c} {82}]
//! ```
//!
//! ParaProf makes the `[SUMMARY]` rows itself, and makes none if a file has one.

use std::collections::HashMap;

use rtau_writer::names::{
    self, CALL_SITE_MARK, CALLED_AT, CONTEXT_MARK, SAMPLE_MARK, SMALLER_CALLS, UNRESOLVED, UNWIND_MARK,
};
use rtau_writer::row_data::Datum;
use rtau_writer::{Location, Path, Profile, Timer, Totals, Value, groups};

use super::histogram::Weight;
use super::libraries::Owner;
use super::naming::Line;
use crate::record::NodeRows;
use crate::record::tree::Bounds;
use crate::sys::symbols::outlined_from;

/// What the names of a thread's paths may come to. Beyond three quarters of it, a stack keeps only its innermost function
/// and what that calls, and beyond all of it nothing. The heaviest stacks come first.
pub(super) const MAX_BYTES: usize = 4 << 20;

/// The name, the source and the groups of a frame's flat row.
type Frame = (String, Option<(String, u32)>, String);

/// What was measured at the end of a stack.
pub(super) enum Tip {
    Running(Weight),
    Blocked(Weight),
    /// Calls of this timer, and their nanoseconds.
    Calls(usize, Weight),
}

impl Tip {
    pub(super) fn weight(&self) -> Weight {
        let (Self::Running(weight) | Self::Blocked(weight) | Self::Calls(_, weight)) = *self;
        weight
    }
}

pub(super) struct StackRows<'a> {
    profile: &'a mut Profile,
    /// The metric that counts what the samples are taken by, and the events that one stands for.
    counted: Option<(&'a str, u64)>,
    has_paths: bool,
    timers: HashMap<(String, Option<(String, u32)>), usize>,
    paths: HashMap<(Option<usize>, usize), usize>,
    bytes: usize,
    pub(super) is_full: bool,
}

impl<'a> StackRows<'a> {
    pub(super) fn new(profile: &'a mut Profile, counted: Option<(&'a str, u64)>, has_paths: bool) -> Self {
        Self { profile, counted, has_paths, timers: HashMap::new(), paths: HashMap::new(), bytes: 0, is_full: false }
    }

    /// `lines` are outermost first, and `wait` is a frame to end them with. Returns the flat row of the tip, or for
    /// a sample that of the program's innermost line.
    pub(super) fn add(&mut self, under: NodeRows, lines: Vec<Line>, tip: &Tip, wait: Option<&str>) -> Option<usize> {
        let (mut lines, mut frames) = (self.within_timers(under, lines), Vec::new());
        let last = wait.or(matches!(tip, Tip::Blocked(_)).then_some(names::NOT_RUNNING));
        lines.extend(last.map(|name| Line::named(name, Owner::Library)));
        let mut whole = self.frames(&lines, tip)?;
        if !matches!(tip, Tip::Calls(..)) {
            let Timer { name, location, .. } = self.profile.timers[under.timer].clone();
            let key = (format!("{CONTEXT_MARK}{name}"), Some((String::new(), under.timer as u32)));
            frames.push(self.timer(key, location, groups::SAMPLE_CONTEXT.to_owned()));
        }
        if !self.fits(under, &frames, &whole, MAX_BYTES / 4 * 3) {
            self.is_full = true;
            let innermost = lines.iter().rposition(|line| line.owner == Owner::Program).unwrap_or(0);
            lines.splice(..innermost, [Line::named(SMALLER_CALLS, Owner::Program)]);
            whole = self.frames(&lines, tip)?;
            if !self.fits(under, &frames, &whole, MAX_BYTES) {
                lines.drain(1..lines.len() - usize::from(last.is_some()));
                whole = self.frames(&lines, tip)?;
            }
        }
        for (name, source, group) in whole {
            let location = source.clone().map(|(file, line)| Location { file, start: (line, 0), end: (line, 0) });
            frames.push(self.timer((name, source), location, group));
        }
        self.count(under, &frames, tip);
        let is_own = |&row: &usize| !groups::has(&self.profile.timers[row].group, groups::LIBRARY);
        let first_line = usize::from(!matches!(tip, Tip::Calls(..)));
        frames[first_line..].iter().copied().rfind(is_own).or(Some(under.timer))
    }

    fn frames(&self, mut lines: &[Line], tip: &Tip) -> Option<Vec<Frame>> {
        let last = match *tip {
            Tip::Calls(timer, _) => {
                let Line { function, source, .. } = lines.iter().rfind(|line| line.owner == Owner::Program)?;
                let name = format!("{CALL_SITE_MARK}{}{CALLED_AT}[{function}]", self.profile.timers[timer].name);
                (name, source.clone(), groups::CALL_SITE.to_owned())
            }
            Tip::Running(_) | Tip::Blocked(_) => frame(SAMPLE_MARK, groups::SAMPLE, lines.split_off_last()?),
        };
        Some(lines.iter().map(|line| frame(UNWIND_MARK, groups::UNWIND, line)).chain([last]).collect())
    }

    /// Whether the path has its row already, or there is room for one.
    fn fits(&self, under: NodeRows, context: &[usize], frames: &[Frame], limit: usize) -> bool {
        let timers = frames.iter().map(|(name, source, _)| self.timers.get(&(name.clone(), source.clone())).copied());
        let mut timers = context.iter().copied().map(Some).chain(timers);
        let row = timers.try_fold(under.path, |parent, timer| Some(Some(*self.paths.get(&(parent, timer?))?)));
        let bytes = frames.iter().map(|(name, source, _)| names::frame_bytes(name, source.as_ref().map(|it| &*it.0)));
        let bytes = self.bytes_of_path(under.path) + 2 * names::MAX_NAME_BYTES + bytes.sum::<usize>();
        !self.has_paths || row.is_some() || self.bytes < limit && bytes < Bounds::DEFAULT.path_bytes as usize
    }

    pub(super) fn add_bytes(&mut self, call_site: usize, bytes: u64) {
        let is_its = |(timer, datum): &&mut (usize, Datum)| *timer == call_site && matches!(datum, Datum::Bytes(_));
        match self.profile.row_data.iter_mut().find(is_its) {
            Some((_, Datum::Bytes(sum))) => *sum += bytes,
            _ => self.profile.row_data.push((call_site, Datum::Bytes(bytes))),
        }
    }

    /// Drops the frames outside the innermost function that has a timer open, since the timers' path says the same.
    fn within_timers(&self, under: NodeRows, mut lines: Vec<Line>) -> Vec<Line> {
        let open = std::iter::successors(under.path, |&row| self.profile.paths[row].parent);
        let open: Vec<_> = open.map(|row| &self.profile.timers[self.profile.paths[row].timer]).collect();
        if let Some(timer) = open.iter().find(|timer| groups::is_outlined(&timer.group)) {
            // The compiler's functions for its body are the region itself.
            let is_body = |line: &&Line| outlined_from(&line.function).is_some();
            let is_nameless =
                lines.first().is_some_and(|it| it.owner == Owner::Program && it.function.starts_with(UNRESOLVED));
            if let count @ 1.. = lines.iter().take_while(is_body).count().max(is_nameless.into()) {
                lines.drain(..count - 1);
                lines[0].function.clone_from(&timer.name);
            }
        }
        let is_functor = |line: &Line| line.owner == Owner::Program && line.function.contains("operator()");
        if let Some(timer) = open.first().filter(|timer| groups::has(&timer.group, groups::FUNCTOR)) {
            // One before Kokkos's own frames is a caller of the kernel.
            let start = lines.iter().position(|line| line.owner != Owner::Program).unwrap_or(0);
            let body = lines[start..].iter().position(is_functor).map(|body| start + body);
            // Without one, the sample is in Kokkos's own code, and the program's innermost line started the kernel.
            let caller =
                || lines.iter().rposition(is_functor).or(lines.iter().rposition(|it| it.owner == Owner::Program));
            if let Some(body) = body.or_else(caller) {
                lines[body].function.clone_from(&timer.name);
            }
        }
        let timer_of = |line: &Line| {
            let spans = |it: &Location| {
                let (file, number) = line.source.as_ref()?;
                Some(file.ends_with(&it.file) && it.start.0 < it.end.0 && (it.start.0..=it.end.0).contains(number))
            };
            open.iter()
                .find(|timer| timer.name == line.function || timer.location.as_ref().and_then(spans) == Some(true))
        };
        if let Some((index, timer)) =
            lines.iter().enumerate().rev().find_map(|(index, line)| Some((index, timer_of(line)?)))
        {
            lines.drain(..index);
            lines[0].function.clone_from(&timer.name);
        }
        lines
    }

    fn bytes_of_path(&self, path: Option<usize>) -> usize {
        let rows = std::iter::successors(path, |&row| self.profile.paths[row].parent);
        rows.map(|row| self.bytes_of(self.profile.paths[row].timer)).sum()
    }

    fn bytes_of(&self, timer: usize) -> usize {
        let Timer { name, location, .. } = &self.profile.timers[timer];
        name.len() + location.as_ref().map_or(0, |location| location.file.len()) + 16
    }

    fn timer(&mut self, key: (String, Option<(String, u32)>), location: Option<Location>, group: String) -> usize {
        let timers = &mut self.profile.timers;
        *self.timers.entry(key).or_insert_with_key(|(name, _)| {
            timers.push(Timer { name: name.clone(), location, group, totals: Totals::default() });
            timers.len() - 1
        })
    }

    fn count(&mut self, under: NodeRows, frames: &[usize], tip: &Tip) {
        let (weight, is_sample) = (tip.weight(), !matches!(tip, Tip::Calls(..)));
        let amounts = self.profile.metrics.iter().map(|metric| match (metric.name.as_str(), self.counted) {
            ("TIME", _) => weight.nanoseconds,
            _ if !matches!(tip, Tip::Running(_)) => 0,
            (rtau_perf::THREAD_CPU_TIME, _) => weight.nanoseconds,
            (name, Some((counted, period))) if counted.eq_ignore_ascii_case(name) => weight.samples * period,
            _ => 0,
        });
        let (amounts, mut parent, mut bytes) =
            (amounts.collect::<Vec<_>>(), under.path, self.bytes_of_path(under.path));
        for (index, &timer) in frames.iter().enumerate() {
            let is_last = index + 1 == frames.len();
            let add = |totals: &mut Totals, calls| {
                totals.calls += calls;
                totals.values.resize(amounts.len(), Value::default());
                for (value, amount) in totals.values.iter_mut().zip(&amounts) {
                    value.inclusive += amount;
                    value.exclusive += if is_last { *amount } else { 0 };
                }
            };
            if !frames[..index].contains(&timer) {
                add(&mut self.profile.timers[timer].totals, if is_sample || is_last { weight.samples } else { 0 });
            }
            if self.has_paths {
                bytes += self.bytes_of(timer);
                let paths = &mut self.profile.paths;
                let row = *self.paths.entry((parent, timer)).or_insert_with(|| {
                    paths.push(Path { parent, timer, totals: Totals::default() });
                    self.bytes += bytes;
                    paths.len() - 1
                });
                add(&mut paths[row].totals, weight.samples);
                parent = Some(row);
            }
        }
    }
}

fn frame(mark: &str, group: &str, Line { function, source, owner }: &Line) -> Frame {
    let groups = if *owner == Owner::Program { group.to_owned() } else { format!("{group}|{}", groups::LIBRARY) };
    (format!("{mark}{function}"), source.clone(), groups)
}
