//! Every name that can be asked for, and the nearest ones to a misspelt name.

use perf_event_open_sys::bindings as abi;

use super::{SETS, THREAD_CPU_TIME, WALL_TIME_NAMES, generic, libpfm, presets, sysfs};
use crate::machine::Machine;
use crate::refusal::Refusal;

/// A name that can be asked for. Only a [`Plan`](crate::Plan) shows whether it opens.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// Its usual spelling.
    pub name: String,
    /// `set`, `time`, `software`, `hardware`, `cache`, `preset`, `sysfs` or `native`.
    pub kind: &'static str,
    /// What it counts.
    pub meaning: String,
}

fn entry(kind: &'static str, name: impl Into<String>, meaning: impl Into<String>) -> Entry {
    Entry { name: name.into(), kind, meaning: meaning.into() }
}

/// Every name but libpfm4's.
pub fn catalogue(machine: &Machine) -> Vec<Entry> {
    let set =
        |(name, question, members): (_, _, &[&str])| entry("set", name, format!("{question}: {}", members.join(", ")));
    let mut entries = Vec::from(SETS.map(set));
    entries.push(entry("time", THREAD_CPU_TIME, "The thread's time on a CPU, in user space and in the kernel"));
    entries.extend(generic::all().map(|event| match event.kind {
        abi::PERF_TYPE_SOFTWARE => entry("software", event.name, event.meaning),
        abi::PERF_TYPE_HARDWARE => entry("hardware", event.name, event.meaning),
        _ => entry("cache", event.name, event.meaning),
    }));
    entries.extend(presets::PRESETS.iter().map(|preset| entry("preset", preset.name, preset.meaning)));
    entries.extend(sysfs::all(machine).into_iter().map(|(name, terms)| entry("sysfs", name, terms)));
    entries
}

/// This CPU's native names, or `None` without libpfm4.
pub fn native_catalogue() -> Option<Vec<Entry>> {
    libpfm::is_installed().then(|| libpfm::all().into_iter().map(|(name, text)| entry("native", name, text)).collect())
}

pub(super) fn unknown(machine: &Machine, name: &str) -> Refusal {
    const SUGGESTIONS: usize = 3;
    const LONGEST_NAME: usize = 128;
    const LEAST_LIKENESS: f64 = 0.6;
    const CLOSE_TO_BEST: f64 = 0.1;
    let plain = |name: &str| name.to_ascii_lowercase().replace('_', "-").replace("papi-", "");
    let wanted = plain(&name[..name.floor_char_boundary(LONGEST_NAME)]);
    let native = native_catalogue();
    let has_libpfm = native.is_some();
    let known = catalogue(machine).into_iter().chain(native.into_iter().flatten()).map(|entry| entry.name);
    let likeness = |known: String| (strsim::normalized_damerau_levenshtein(&wanted, &plain(&known)), known);
    let mut ranked: Vec<(f64, String)> = known.chain([WALL_TIME_NAMES[0].to_owned()]).map(likeness).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let threshold = LEAST_LIKENESS.max(ranked[0].0 - CLOSE_TO_BEST);
    let nearest = ranked.into_iter().take(SUGGESTIONS).filter(|(likeness, _)| *likeness >= threshold);
    Refusal::Unknown { nearest: nearest.map(|(_, name)| name).collect(), has_libpfm }
}
