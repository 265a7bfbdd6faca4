//! Adds samples to a profile as TAU does: `timer => [CONTEXT] timer => [SAMPLE] function [{file} {line}]`.
//!
//! ParaProf makes the `[SUMMARY]` rows itself, and makes none if a file has one.

use std::collections::HashMap;

use rtau_writer::names::{CONTEXT_MARK, SAMPLE_MARK};
use rtau_writer::{Location, Path, Profile, Timer, Totals, Value, groups};

use super::histogram::Weight;
use super::naming::Line;
use crate::record::NodeRows;

pub(super) struct SampleRows<'a> {
    profile: &'a mut Profile,
    /// The metric that counts what the samples are taken by, and the events that one stands for.
    counted: Option<(&'a str, u64)>,
    has_paths: bool,
    contexts: HashMap<usize, usize>,
    lines: HashMap<Line, usize>,
    paths: HashMap<(Option<usize>, usize), usize>,
}

impl<'a> SampleRows<'a> {
    pub(super) fn new(profile: &'a mut Profile, counted: Option<(&'a str, u64)>, has_paths: bool) -> Self {
        Self { profile, counted, has_paths, contexts: HashMap::new(), lines: HashMap::new(), paths: HashMap::new() }
    }

    pub(super) fn add(&mut self, under: NodeRows, line: Line, weight: Weight) {
        let timers = &mut self.profile.timers;
        let context = *self.contexts.entry(under.timer).or_insert_with(|| {
            let Timer { name, location, .. } = timers[under.timer].clone();
            push(timers, format!("{CONTEXT_MARK}{name}"), location, groups::SAMPLE_CONTEXT)
        });
        let sample = *self.lines.entry(line).or_insert_with_key(|Line { function, source }| {
            let location = source.clone().map(|(file, line)| Location { file, start: (line, 0), end: (line, 0) });
            push(timers, format!("{SAMPLE_MARK}{function}"), location, groups::SAMPLE)
        });
        let amounts = self.amounts(weight);
        let mut parent = under.path;
        for timer in [context, sample] {
            let add = |totals: &mut Totals| {
                totals.calls += weight.samples;
                totals.values.resize(amounts.len(), Value::default());
                for (value, amount) in totals.values.iter_mut().zip(&amounts) {
                    value.inclusive += amount;
                    value.exclusive += if timer == sample { *amount } else { 0 };
                }
            };
            add(&mut self.profile.timers[timer].totals);
            if self.has_paths {
                let paths = &mut self.profile.paths;
                let row = *self.paths.entry((parent, timer)).or_insert_with(|| {
                    paths.push(Path { parent, timer, totals: Totals::default() });
                    paths.len() - 1
                });
                add(&mut paths[row].totals);
                parent = Some(row);
            }
        }
    }

    fn amounts(&self, weight: Weight) -> Vec<u64> {
        let amounts = self.profile.metrics.iter().map(|metric| match self.counted {
            _ if ["TIME", rtau_perf::THREAD_CPU_TIME].contains(&metric.name.as_str()) => weight.nanoseconds,
            Some((name, period)) if name.eq_ignore_ascii_case(&metric.name) => weight.samples * period,
            _ => 0,
        });
        amounts.collect()
    }
}

fn push(timers: &mut Vec<Timer>, name: String, location: Option<Location>, group: &str) -> usize {
    timers.push(Timer { name, location, group: group.to_owned(), totals: Totals::default() });
    timers.len() - 1
}
