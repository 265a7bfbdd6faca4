//! perf's generic hardware, cache and software events, which the kernel maps to each CPU's own.

use perf_event_open_sys::bindings as abi;

use super::{Recipe, is_among};
use crate::event::Event;
use crate::machine::Machine;
use crate::text::same;

/// The spellings, the usual one first; the code; the meaning.
type Row = (&'static [&'static str], u32, &'static str);

const HARDWARE: [Row; 10] = [
    (&["cycles", "cpu-cycles"], abi::PERF_COUNT_HW_CPU_CYCLES, "Core clock cycles"),
    (&["instructions"], abi::PERF_COUNT_HW_INSTRUCTIONS, "Instructions completed"),
    (&["branches", "branch-instructions"], abi::PERF_COUNT_HW_BRANCH_INSTRUCTIONS, "Branches completed"),
    (&["branch-misses"], abi::PERF_COUNT_HW_BRANCH_MISSES, "Mispredicted branches"),
    (&["cache-references"], abi::PERF_COUNT_HW_CACHE_REFERENCES, "Cache accesses: L3 on Intel, L2 on AMD, L1 on Arm"),
    (&["cache-misses"], abi::PERF_COUNT_HW_CACHE_MISSES, "Cache misses: L3 on Intel, L2 on AMD, L1 on Arm"),
    (&["ref-cycles"], abi::PERF_COUNT_HW_REF_CPU_CYCLES, "Cycles of a clock that ignores frequency scaling"),
    (&["bus-cycles"], abi::PERF_COUNT_HW_BUS_CYCLES, "Bus clock cycles"),
    (
        &["stalled-cycles-frontend", "idle-cycles-frontend"],
        abi::PERF_COUNT_HW_STALLED_CYCLES_FRONTEND,
        "Cycles spent waiting for instructions",
    ),
    (
        &["stalled-cycles-backend", "idle-cycles-backend"],
        abi::PERF_COUNT_HW_STALLED_CYCLES_BACKEND,
        "Cycles spent waiting for data or execution units",
    ),
];

const SOFTWARE: [Row; 10] = [
    (&["task-clock"], abi::PERF_COUNT_SW_TASK_CLOCK, "Nanoseconds on a CPU"),
    (&["cpu-clock"], abi::PERF_COUNT_SW_CPU_CLOCK, "Nanoseconds on a CPU, by that CPU's timer"),
    (&["page-faults", "faults"], abi::PERF_COUNT_SW_PAGE_FAULTS, "Page faults"),
    (&["minor-faults"], abi::PERF_COUNT_SW_PAGE_FAULTS_MIN, "Page faults served from memory"),
    (&["major-faults"], abi::PERF_COUNT_SW_PAGE_FAULTS_MAJ, "Page faults that waited for storage"),
    (&["context-switches", "cs"], abi::PERF_COUNT_SW_CONTEXT_SWITCHES, "Times that the thread left its CPU"),
    (&["cpu-migrations", "migrations"], abi::PERF_COUNT_SW_CPU_MIGRATIONS, "Moves to another CPU"),
    (&["cgroup-switches"], abi::PERF_COUNT_SW_CGROUP_SWITCHES, "Switches to a task of another cgroup"),
    (&["alignment-faults"], abi::PERF_COUNT_SW_ALIGNMENT_FAULTS, "Unaligned accesses that the kernel fixed"),
    (&["emulation-faults"], abi::PERF_COUNT_SW_EMULATION_FAULTS, "Instructions that the kernel emulated"),
];

/// The name, the code, the meaning, and the indexes of the operations that it has.
const CACHES: [(&str, u32, &str, &[usize]); 7] = [
    ("L1-dcache", abi::PERF_COUNT_HW_CACHE_L1D, "the L1 data cache", &[0, 1, 2]),
    ("L1-icache", abi::PERF_COUNT_HW_CACHE_L1I, "the L1 instruction cache", &[0, 2]),
    ("LLC", abi::PERF_COUNT_HW_CACHE_LL, "the last-level cache", &[0, 1, 2]),
    ("dTLB", abi::PERF_COUNT_HW_CACHE_DTLB, "the data TLB", &[0, 1, 2]),
    ("iTLB", abi::PERF_COUNT_HW_CACHE_ITLB, "the instruction TLB", &[0]),
    ("branch", abi::PERF_COUNT_HW_CACHE_BPU, "the branch predictor", &[0]),
    ("node", abi::PERF_COUNT_HW_CACHE_NODE, "the local NUMA node's memory", &[0, 1, 2]),
];
/// In the order of their codes.
const OPERATIONS: [[&str; 3]; 3] =
    [["load", "loads", "Loads"], ["store", "stores", "Stores"], ["prefetch", "prefetches", "Prefetches"]];

pub(super) struct Generic {
    pub(super) name: String,
    aliases: &'static [&'static str],
    pub(super) kind: u32,
    code: u64,
    pub(super) meaning: String,
}

pub(super) fn all() -> Vec<Generic> {
    let mut events = Vec::new();
    let mut add = |name, aliases, kind, code, meaning| events.push(Generic { name, aliases, kind, code, meaning });
    for &(kind, rows) in &[(abi::PERF_TYPE_SOFTWARE, &SOFTWARE), (abi::PERF_TYPE_HARDWARE, &HARDWARE)] {
        for &(aliases, code, meaning) in rows {
            add(aliases[0].to_owned(), aliases, kind, code.into(), meaning.to_owned());
        }
    }
    for &(cache, code, place, operations) in &CACHES {
        for &operation in operations {
            let [one, many, title] = OPERATIONS[operation];
            let (kind, code) = (abi::PERF_TYPE_HW_CACHE, u64::from(code) | (operation as u64) << 8);
            add(format!("{cache}-{many}"), &[], kind, code, format!("{title} that reach {place}"));
            add(format!("{cache}-{one}-misses"), &[], kind, code | 1 << 16, format!("{title} that miss {place}"));
        }
    }
    events
}

pub(super) fn find(machine: &Machine, name: &str) -> Option<Recipe> {
    let events = all();
    let &Generic { ref name, kind, code, .. } =
        events.iter().find(|event| same(&event.name, name) || is_among(name, event.aliases))?;
    Some(match kind {
        abi::PERF_TYPE_SOFTWARE => Recipe::of(name, &[Event::new(kind, code)]),
        _ => Recipe::on_each_core(name, machine, &|core| generic_on(machine, core, kind, code)),
    })
}

/// On a hybrid CPU the upper half of the code says which PMU is meant.
pub(crate) fn generic_on(machine: &Machine, core: usize, kind: u32, code: u64) -> Event {
    let pmu = if machine.is_hybrid() { u64::from(machine.cores[core].kind) << abi::PERF_PMU_TYPE_SHIFT } else { 0 };
    Event::new(kind, code | pmu).on_core(core)
}
