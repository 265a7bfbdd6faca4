//! Takes the snapshots of a process's threads and dresses them as profiles.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::SeqCst;

use rtau_writer::waiting::BINS_KEY;
use rtau_writer::{Event, Profile, ThreadId, groups, keys};

use super::state::Runtime;
use super::thread::Thread;
use super::{ending, metadata, teams};
use crate::output::place::Place;
use crate::record::NodeRows;
use crate::record::phases::phase_rows;
use crate::record::site::Timer;
use crate::record::tree::Bounds;
use crate::services::kernel::{Bookings, KernelSamples};
use crate::services::sampling::{self, Located};
use crate::services::waiting;
use crate::settings::warnings::{self, Metadata};
use crate::sys::clock::Rate;
use crate::sys::sync::{hash_of, lock};

/// A profile whose samples have no names yet.
struct Draft {
    profile: Profile,
    nodes: Vec<NodeRows>,
    in_kernel: KernelSamples,
    depth: u32,
    by_phase: bool,
}

impl Runtime {
    /// One at a time, to bound the memory. Thread 0 comes last, with the messages of all threads, because ParaProf's
    /// matrix reads no other file.
    pub(super) fn profiles(&self, place: &Place, ending: &str) -> impl Iterator<Item = Profile> + use<'_> {
        let threads = self.threads.all();
        let shared = metadata::of_process(self, place, ending, threads.len());
        let (rank, mut matrix) = (place.rank, BTreeMap::new());
        // Naming and writing take time, which the open timers of the threads that come later must not get.
        let early = |thread: &&Thread| {
            thread.ended_generation().is_none().then(|| self.draft_of(thread, rank, shared.clone(), &mut matrix))
        };
        let drafts: Vec<_> = threads.iter().map(early).collect();
        threads.into_iter().zip(drafts).rev().map(move |(thread, draft)| {
            let draft = draft.unwrap_or_else(|| self.draft_of(thread, rank, shared.clone(), &mut matrix));
            let mut profile = self.finish(thread, draft);
            if thread.number == 0 {
                profile.events.extend(std::mem::take(&mut matrix).into_values());
            }
            profile
        })
    }

    pub(crate) fn profile_of(
        &self,
        thread: &Thread,
        rank: u32,
        metadata: Metadata,
        matrix: &mut BTreeMap<u32, Event>,
    ) -> Profile {
        self.finish(thread, self.draft_of(thread, rank, metadata, matrix))
    }

    fn draft_of(&self, thread: &Thread, rank: u32, mut metadata: Metadata, matrix: &mut BTreeMap<u32, Event>) -> Draft {
        let Thread { recorder, gauge, .. } = thread;
        let rate = self.clock.rate();
        let to_metrics = |totals: &[u64]| gauge.to_metrics(rate, totals);
        let by_phase = self.settings.phases && Timer::all().any(|timer| groups::has(timer.site.group, groups::PHASE));
        let depth = if by_phase { u32::MAX } else { self.settings.path_depth() };
        let kernel_time = Bookings::of(&gauge.watch, gauge.kernel_tallies());
        let idling = thread.teams.idling(recorder);
        let correction =
            || idling.as_ref().filter(|it| thread.teams.is_still(it)).map(|it| it.correction(gauge.ticks()));
        let mut rows = recorder.corrected_snapshot(&gauge.for_snapshot(), &correction, to_metrics, depth);
        recorder.completions.add_to(&mut rows, |ticks| rate.nanoseconds(ticks));
        let kernel_samples = kernel_time.add_to(&mut rows, depth, &mut metadata);

        metadata.push((keys::THREAD_NAME.to_owned(), thread.name().to_owned()));
        metadata.push(("tid".to_owned(), thread.kernel_id.get().to_string()));
        metadata.extend(match idling {
            Some(_) => vec![(keys::OPEN_STACK.to_owned(), teams::IDLE.timer().name())],
            None => super::open_stack::describe(recorder, &thread.mpi_call, &thread.call_age),
        });
        metadata.extend(self.sees_waits.load(SeqCst).then(|| (keys::WAITS_WATCHED.to_owned(), "yes".to_owned())));
        metadata.extend((thread.number == 0).then(metadata::peak_memory).flatten());
        let bins = (thread.number == 0).then(|| lock(&self.bins).text()).flatten();
        metadata.extend(bins.map(|bins| (BINS_KEY.to_owned(), bins)));
        if rows.spilled_calls > 0 && self.settings.callpath {
            metadata.push(warnings::as_metadata("Call paths", folded_paths_note(rows.spilled_calls)));
        }
        if let count @ 1.. = recorder.events.not_finite.get() {
            metadata.push(warnings::as_metadata("Events", format!("{count} NaN or infinite values were left out")));
        }
        if let Some(nanoseconds @ 1..) = gauge.trace.map(|trace| trace.flush_time.get()) {
            metadata.push((keys::FLUSH_TIME.to_owned(), nanoseconds.div_ceil(1000).to_string()));
        }
        if rows.untimed_calls > 0 {
            metadata.push((keys::UNTIMED_CALLS.to_owned(), rows.untimed_calls.to_string()));
        }
        if rows.timers.iter().any(|timer| groups::has(&timer.group, groups::ESTIMATED)) {
            let sentence =
                format!("the times of rows in the group {} are estimates; calls are exact", groups::ESTIMATED);
            metadata.push(warnings::as_metadata("Throttling", sentence));
        }
        metadata::add_users_keys(&mut metadata);
        let mut profile = Profile {
            id: ThreadId { rank, context: 0, thread: thread.number },
            metadata,
            metrics: Vec::new(),
            timers: rows.timers,
            paths: rows.paths,
            shares: rows.shares,
            row_data: rows.data,
            events: recorder.events.snapshot(matrix),
        };
        gauge.probe.finish(&mut profile);
        thread.scheduling.add_to(&rows.of_nodes, &mut profile);
        Draft { profile, nodes: rows.of_nodes, in_kernel: kernel_samples, depth, by_phase }
    }

    fn finish(&self, thread: &Thread, Draft { mut profile, nodes, in_kernel, depth, by_phase }: Draft) -> Profile {
        let snapshot = sampling::Snapshot {
            nodes: &nodes,
            in_kernel: &in_kernel,
            has_paths: depth > 1,
            open_node: (thread.ended_generation().is_none() && !ending::is_normal())
                .then(|| thread.recorder.innermost_node()),
            all: self.threads.iter().map(|thread| &thread.sampler).collect(),
        };
        let located = sampling::add_rows(&thread.sampler, &snapshot, &mut profile);
        add_ledger(thread, &nodes, &located, self.clock.rate(), &mut profile);
        if by_phase {
            profile.shares.extend(phase_rows(&profile.timers, &profile.paths));
            profile.paths.retain(|_| self.settings.callpath);
            groups::add(&mut profile.timers[0].group, groups::PHASE);
        } else {
            profile.timers.iter_mut().for_each(|timer| groups::remove(&mut timer.group, groups::PHASE));
        }
        profile
    }
}

fn add_ledger(thread: &Thread, nodes: &[NodeRows], located: &Located, rate: Rate, profile: &mut Profile) {
    let site = |number: u32| {
        let (node, stack) = (nodes.get(number as usize)?, located.calls.get(&number));
        let path =
            std::iter::successors(Some(node), |node| Some(&nodes[node.parent as usize]).filter(|_| node.parent != 0));
        let names: Vec<_> = path.map(|node| &profile.timers[node.timer].name).collect();
        let key = hash_of((names, stack.map(|&(_, hash)| hash))) >> 32;
        Some((key, node.timer, stack.map_or(nodes[node.parent as usize].timer, |&(row, _)| row)))
    };
    let place = |place| match place {
        waiting::Place::Node(number) => Some(nodes.get(number as usize)?.timer),
        waiting::Place::Running(bin) => located.bins.get(&(bin, false)).copied(),
        waiting::Place::Blocked(bin) => located.bins.get(&(bin, true)).copied(),
    };
    let data =
        thread.ledger.data(&waiting::Rows { site: &site, place: &place, nanoseconds: &|it| rate.nanoseconds(it) });
    profile.row_data.extend(data);
}

fn folded_paths_note(calls: u64) -> String {
    let Bounds { paths, depth, path_bytes, total_bytes } = Bounds::DEFAULT;
    format!(
        "{calls} calls passed a bound ({paths} paths or {} MiB of path names a thread; {depth} frames or {path_bytes} \
         bytes a path) and were folded into their callers' path rows; flat rows are exact",
        total_bytes >> 20
    )
}
