//! Every name that can be asked for, and the nearest ones to a misspelt name.

use perf_event_open_sys::bindings as abi;

use super::{SETS, THREAD_CPU_TIME, WALL_TIME_NAMES, generic, libpfm, presets, sysfs};
use crate::machine::Machine;
use crate::refusal::Refusal;
use crate::text::{append, lowercase, split, strip_prefix};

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

/// Every name but libpfm4's.
pub fn catalogue(machine: &Machine) -> Vec<Entry> {
    let mut entries = Vec::new();
    for (name, question, members) in &SETS {
        let mut list = String::new();
        members.iter().for_each(|member| append(&mut list, ", ", member));
        add(&mut entries, "set", name, &format!("{question}: {list}"));
    }
    add(&mut entries, "time", THREAD_CPU_TIME, "The thread's time on a CPU, in user space and in the kernel");
    for event in &generic::all() {
        let kind = match event.kind {
            abi::PERF_TYPE_SOFTWARE => "software",
            abi::PERF_TYPE_HARDWARE => "hardware",
            _ => "cache",
        };
        add(&mut entries, kind, &event.name, &event.meaning);
    }
    for preset in presets::PRESETS {
        add(&mut entries, "preset", preset.name, preset.meaning);
    }
    sysfs::list(machine, &mut |name, terms| add(&mut entries, "sysfs", name, terms));
    entries
}

/// This CPU's native names, or `None` without libpfm4.
pub fn native_catalogue() -> Option<Vec<Entry>> {
    let mut entries = Vec::new();
    libpfm::list(&mut |name, meaning| add(&mut entries, "native", name, meaning));
    libpfm::is_installed().then_some(entries)
}

#[inline(never)]
fn add(entries: &mut Vec<Entry>, kind: &'static str, name: &str, meaning: &str) {
    entries.push(Entry { name: name.to_owned(), kind, meaning: meaning.to_owned() });
}

pub(super) fn unknown(machine: &Machine, name: &str) -> Refusal {
    const SUGGESTIONS: usize = 3;
    const LONGEST_NAME: usize = 128;
    const LEAST_LIKENESS: f64 = 0.6;
    const CLOSE_TO_BEST: f64 = 0.1;
    let wanted = plain(&name[..name.floor_char_boundary(LONGEST_NAME)]);
    let mut known = catalogue(machine);
    libpfm::list(&mut |name, _| add(&mut known, "native", name, ""));
    add(&mut known, "time", WALL_TIME_NAMES[0], "");
    let mut ranked: Vec<(f64, &str)> = Vec::new();
    for Entry { name, .. } in &known {
        let likeness = strsim::normalized_damerau_levenshtein(&wanted, &plain(name));
        ranked.insert(ranked.partition_point(|other| other.0 >= likeness), (likeness, name));
    }
    let mut nearest = Vec::new();
    for &(likeness, name) in &ranked[..SUGGESTIONS] {
        if likeness >= LEAST_LIKENESS.max(ranked[0].0 - CLOSE_TO_BEST) {
            nearest.push(name.to_owned());
        }
    }
    Refusal::Unknown { nearest, has_libpfm: libpfm::is_installed() }
}

/// Without what differs between PAPI's way to spell a name and perf's.
fn plain(name: &str) -> String {
    let mut plain = String::new();
    for word in &split(strip_prefix(name, "PAPI_").unwrap_or(name), "_") {
        append(&mut plain, "-", &lowercase(word));
    }
    plain
}
