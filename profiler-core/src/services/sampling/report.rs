//! Adds what a thread's sampler holds to its profile.

use std::collections::HashMap;
use std::sync::atomic::Ordering::Relaxed;

use rtau_writer::names::{PATH_SEPARATOR, SMALLER_CALLS};
use rtau_writer::{Profile, groups, keys};

use super::histogram::{Histogram, Spot, Weight};
use super::libraries::Owner;
use super::naming::{Line, Namer};
use super::pruning::{Leaf, Pruner};
use super::rows::{MAX_BYTES, StackRows, Tip};
use super::sampler::{SAMPLING, Sampler, Sampling};
use super::stacks::CUT;
use super::waits::Sample;
use crate::record::NodeRows;
use crate::settings::warnings;
use crate::sys::peek::{Memory, Own};
use crate::sys::sync::{hash_of, lock};
use crate::sys::{alarm, code, image, os};

/// What the rest of a snapshot has to say.
pub(crate) struct Snapshot<'a> {
    /// Indexed by node number.
    pub(crate) nodes: &'a [NodeRows],
    /// A node, an address and a count for each place in the kernel.
    pub(crate) in_kernel: &'a [(u32, Option<u64>, u64)],
    pub(crate) has_paths: bool,
    /// The innermost open node, if the profile is to say where the thread is.
    pub(crate) open_node: Option<u32>,
    /// The process's samplers.
    pub(crate) all: Vec<&'a Sampler>,
}

/// The flat rows that stacks have come to.
#[derive(Default)]
pub(crate) struct Located {
    /// By the bin, and whether that is one of a blocked thread.
    pub(crate) bins: HashMap<(u32, bool), usize>,
    /// By the node of a call, each with a hash of the names in its stack.
    pub(crate) calls: HashMap<u32, (usize, u64)>,
}

/// The profile's metrics must be settled.
pub(crate) fn add_rows(sampler: &Sampler, snapshot: &Snapshot, profile: &mut Profile) -> Located {
    let mut located = Located::default();
    let Some(sampling @ Sampling { source, .. }) = SAMPLING.get() else { return located };
    let mut namer = lock(&sampling.namer);
    sampling.naming_thread.store(os::thread_id(), Relaxed);
    let (started, gap) = (alarm::thread_cpu_time(), sampling.unsampled_time(snapshot.all.len()));
    let notes = add_stacks(sampling, sampler, snapshot, &mut namer, profile, &mut located);
    if !snapshot.all.iter().any(|sampler| sampler.is_of(os::thread_id())) {
        sampling.explained.fetch_add(alarm::thread_cpu_time() - started, Relaxed);
    }
    sampling.naming_thread.store(0, Relaxed);

    for (key, value) in &mut profile.metadata {
        match key.as_str() {
            keys::SAMPLE_SOURCE => *value = source.name().to_owned(),
            keys::SAMPLE_PERIOD => *value = source.period.to_string(),
            _ => {}
        }
    }
    profile.metadata.push((keys::SAMPLES.to_owned(), source.meaning()));
    profile.metadata.push((keys::SAMPLING_COST.to_owned(), (sampler.cost.get() / 1000).to_string()));
    if sampling.has_stacks && source.is_time() {
        let is_all = source.is_timer() && gap.is_none() && sampling.is_watched();
        profile.metadata.push((keys::SAMPLED_TIME.to_owned(), if is_all { keys::ALL_TIME } else { "some" }.to_owned()));
    }
    // Thread 0's file speaks for the process.
    let more =
        [("Samples missing", gap.filter(|_| profile.id.thread == 0)), ("Sample names", doubt_about_names(&namer))];
    let notes = notes.into_iter().chain(more);
    profile.metadata.extend(notes.filter_map(|(topic, note)| Some(warnings::as_metadata(topic, note?))));
    located
}

fn add_stacks(
    Sampling { source, .. }: &Sampling,
    sampler: &Sampler,
    snapshot @ Snapshot { nodes, .. }: &Snapshot,
    namer: &mut Namer,
    profile: &mut Profile,
    located: &mut Located,
) -> [(&'static str, Option<String>); 2] {
    let (call_sites, mut stacks) = (sampler.call_sites.all(), Vec::new());
    let call_site = |node: &NodeRows| *call_sites.get((node.stack as usize).checked_sub(1)?)?;
    for (histogram, tip) in [(&sampler.running, Tip::Running as fn(Weight) -> Tip), (&sampler.blocked, Tip::Blocked)] {
        stacks.extend(
            histogram
                .get()
                .into_iter()
                .flatten()
                .flat_map(Histogram::read)
                .map(|(spot, it, bin)| (spot, tip(it), None, bin)),
        );
    }
    for (number, node, site) in (0..).zip(*nodes).filter_map(|(number, node)| Some((number, node, call_site(node)?))) {
        let spot = Spot { node: node.parent, epoch: site.epoch, frames: site.frames.to_vec(), wait: None };
        stacks.push((
            spot,
            Tip::Calls(node.timer, Weight { samples: node.calls, nanoseconds: node.time }),
            Some(site),
            number,
        ));
    }
    // A node that is younger than the snapshot has no row to stand under.
    stacks.retain(|(spot, ..)| (spot.node as usize) < nodes.len());
    rtau_writer::sort::by(&mut stacks, |a, b| (b.1.weight().nanoseconds, &a.0).cmp(&(a.1.weight().nanoseconds, &b.0)));
    let latest = snapshot.open_node.and_then(|open| match nodes.get(open as usize).and_then(call_site) {
        Some(site) => Some(Spot { node: open, epoch: site.epoch, frames: site.frames.to_vec(), wait: None }),
        None => sampler.latest().filter(|spot| spot.node == open || sampler.is_held()),
    });
    if !stacks.is_empty() || latest.is_some() {
        namer.mappings.refresh();
    }

    let mut names = namer.names();
    let call = |tip: &Tip| if let Tip::Calls(timer, _) = *tip { profile.timers[timer].name.as_str() } else { "" };
    let named: Vec<_> = stacks.iter().map(|(spot, tip, ..)| names.stack(&spot.frames, spot.epoch, call(tip))).collect();
    let open = snapshot.open_node.and_then(|open| nodes.get(open as usize)).filter(|node| node.stack != 0);
    let latest =
        latest.map(|spot| names.stack(&spot.frames, spot.epoch, open.map_or("", |it| &profile.timers[it.timer].name)));
    let mut all_lines = named.iter().chain(&latest).flatten().flat_map(|code| &code.lines);
    let pruner = Pruner {
        program_has_lines: all_lines.any(|line| line.owner == Owner::Program && line.has_number()),
        executable: std::fs::read_link("/proc/thread-self/exe").ok(),
    };
    if let Some(lines @ [_, ..]) = latest.map(|stack| pruner.prune(&stack, Leaf::Call, false)).as_deref() {
        profile.metadata.push((keys::CALL_STACK.to_owned(), describe(lines)));
    }
    // Callers come first.
    let mut is_outlined = Vec::with_capacity(nodes.len());
    for node in *nodes {
        let is_below = is_outlined.get(node.parent as usize) == Some(&true);
        is_outlined.push(is_below || groups::is_outlined(&profile.timers[node.timer].group));
    }
    let (mut whole, mut cut) = (0, 0);
    let mut rows =
        StackRows::new(profile, (!source.is_time()).then(|| (source.name(), source.period)), snapshot.has_paths);
    let mut counted = vec![false; call_sites.len()];
    for ((spot, tip, site, index), stack) in stacks.iter().zip(named) {
        let leaf = if site.is_some() { Leaf::Call } else { Leaf::Sample };
        let lines = pruner.prune(&stack, leaf, is_outlined[spot.node as usize]);
        let is_in_kernel =
            matches!(tip, Tip::Blocked(_)) || spot.frames.first().is_some_and(|&pc| Own::new().follows_system_call(pc));
        // A thread that is alone waits for nobody that the profile has.
        let may_wait = leaf == Leaf::Sample && spot.frames.len() > 1 && snapshot.all.len() > 1;
        let wait = may_wait.then(|| Sample { stack: &stack, lines: &lines, awaited: spot.wait, is_in_kernel }.wait());
        // The directories of one program's sources can differ between its builds, and do not matter here.
        let names = site
            .map(|_| hash_of(Vec::from_iter(lines.iter().map(|it| (&it.function, it.source.as_ref().map(|it| it.1))))));
        let row = rows.add(nodes[spot.node as usize], lines, tip, wait.flatten());
        match names {
            Some(names) => located.calls.extend(row.map(|row| (*index, (row, names)))),
            None => located.bins.extend(row.map(|row| ((*index, matches!(tip, Tip::Blocked(_))), row))),
        }
        match site {
            None if spot.frames.last() == Some(&CUT) => cut += tip.weight().samples,
            None => whole += if spot.frames.len() > 1 { tip.weight().samples } else { 0 },
            Some(site) if std::mem::replace(&mut counted[site.site.stack as usize - 1], true) => {}
            Some(site) => _ = row.filter(|_| site.bytes.get() > 0).map(|row| rows.add_bytes(row, site.bytes.get())),
        }
    }
    for &(node, address, samples) in snapshot.in_kernel {
        let weight = Weight { samples, nanoseconds: samples * source.kernel_period() };
        rows.add(nodes[node as usize], vec![names.kernel_line(address)], &Tip::Running(weight), None);
    }
    let is_full = rows.is_full;
    profile
        .metadata
        .extend((whole + cut > 0).then(|| (keys::WHOLE_STACKS.to_owned(), format!("{whole} of {}", whole + cut))));
    let many_stacks = "calls from more stacks than a thread tells apart are shown without one";
    [
        (
            "Stacks",
            is_full.then(|| {
                format!(
                    "the lightest stand under {SMALLER_CALLS} without their callers, to keep a file near {} MiB",
                    MAX_BYTES >> 20
                )
            }),
        ),
        ("Call sites", sampler.call_sites.is_full().then(|| many_stacks.to_owned())),
    ]
}

/// A deeper stack loses its middle.
fn describe(lines: &[Line]) -> String {
    const OUTER: usize = 16;
    const INNER: usize = 48;
    let text = |line: &Line| {
        let place = line.source.as_ref().filter(|_| line.has_number()).map(|(file, line)| format!(" ({file}:{line})"));
        let function =
            crate::sys::symbols::outlined_from(&line.function).filter(|it| !it.is_empty()).unwrap_or(&line.function);
        (function[..function.floor_char_boundary(256)].to_owned() + &place.unwrap_or_default()).replace("=>", "->")
    };
    let mut frames: Vec<_> = lines.iter().map(text).collect();
    if frames.len() > OUTER + INNER {
        frames.splice(OUTER..frames.len() - INNER, ["...".to_owned()]);
    }
    frames.join(PATH_SEPARATOR)
}

/// The preloaded library sees every `dlclose`. Without it, one library can have taken another's place unseen.
fn doubt_about_names(namer: &Namer) -> Option<String> {
    let may_have_missed = || !image::preloaded_library_is_loaded() && code::any_library_was_unloaded();
    let sentence = "libraries were unloaded, so samples in those that were loaded during the run may have the names of \
                    others; `rtau run` keeps track of them";
    (namer.met_late_library && (namer.mappings.has_forgotten || may_have_missed())).then(|| sentence.to_owned())
}
