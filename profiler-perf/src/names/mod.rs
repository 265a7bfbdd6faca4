//! From the names that users write to events.

mod breakpoint;
mod catalogue;
mod generic;
#[allow(unsafe_code)]
mod libpfm;
mod list;
mod presets;
mod sysfs;
#[cfg(test)]
mod tests;

use perf_event_open_sys::bindings as abi;

pub use catalogue::{Entry, catalogue, native_catalogue};
pub(crate) use generic::generic_on;
pub use list::{split_events, split_tau_metrics};

use crate::event::{Event, Mode, Subject};
use crate::machine::Machine;
use crate::refusal::Refusal;
use crate::text::{cut, in_base, lowercase, same, strip_prefix};

/// The metric for a thread's CPU time. TAU calls it `CPU_TIME`, which Hatchet cannot tell from `TIME`.
pub const THREAD_CPU_TIME: &str = "THREAD_CPU_TIME";
const CPU_TIME_NAMES: [&str; 3] = [THREAD_CPU_TIME, "CPU_TIME", "P_VIRTUAL_TIME"];
/// TAU's names for elapsed time, which is always measured.
const WALL_TIME_NAMES: [&str; 5] = ["TIME", "GET_TIME_OF_DAY", "CLOCK_GET_TIME", "LINUX_TIMERS", "P_WALL_CLOCK_TIME"];
/// Far more than a PMU can rotate through. It bounds the trials, whose number grows with the square.
const MAX_METRICS: usize = 128;

/// The name of each set, the question that it answers, and its members.
const SETS: [(&str, &str, &[&str]); 5] = [
    ("ipc", "How much work is done in a cycle", &["cycles", "instructions"]),
    (
        "cache",
        "How often data misses each cache",
        &["cycles", "instructions", "PAPI_L1_DCA", "PAPI_L1_DCM", "PAPI_L2_TCM", "PAPI_L3_TCM"],
    ),
    ("branch", "How often branches are mispredicted", &["cycles", "instructions", "branches", "branch-misses"]),
    ("flops", "How fast floating-point work is done", &["cycles", "instructions", "PAPI_FP_OPS"]),
    (
        "memory",
        "How memory is used",
        &["cycles", "instructions", "PAPI_LD_INS", "PAPI_SR_INS", "PAPI_TLB_DM", "page-faults"],
    ),
];

/// Events and their weights. All are on one PMU.
pub(crate) type Sum = Vec<(i64, Event)>;

/// What a name stands for.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Recipe {
    pub(crate) name: String,
    /// One for each core type that has the events, or a single one. The thread's CPU clock has none.
    pub(crate) sums: Vec<Sum>,
    pub(crate) kernel_refused: bool,
    pub(crate) stand_in: Option<String>,
}

impl Recipe {
    #[inline(never)]
    pub(crate) fn new(name: &str, sums: Vec<Sum>) -> Self {
        Self { name: name.to_owned(), sums, kernel_refused: false, stand_in: None }
    }

    fn of(name: &str, events: &[Event]) -> Self {
        let mut recipe = Self::new(name, Vec::new());
        for &event in events {
            recipe.sums.push(vec![(1, event)]);
        }
        recipe
    }

    fn on_each_core(name: &str, machine: &Machine, event: &dyn Fn(usize) -> Event) -> Self {
        Self::of(name, &(0..machine.cores.len()).map(event).collect::<Vec<_>>())
    }

    pub(crate) fn is_cpu_clock(&self) -> bool {
        self.sums.is_empty()
    }

    /// Whether any of its events passes the test.
    #[inline(never)]
    pub(crate) fn has(&self, test: &dyn Fn(Event) -> bool) -> bool {
        self.sums.iter().any(|sum| sum.iter().any(|&(_, event)| test(event)))
    }
}

fn is_among(name: &str, names: &[&str]) -> bool {
    names.iter().any(|known| same(known, name))
}

/// Expands sets and drops repeats.
pub(crate) fn resolve_all(
    machine: &Machine,
    names: &[&str],
    subject: Subject,
) -> Vec<(String, Result<Recipe, Refusal>)> {
    let mut resolved: Vec<(String, Result<Recipe, Refusal>)> = Vec::new();
    for asked in names.iter().filter(|name| !is_among(name, &WALL_TIME_NAMES)) {
        let (base, _) = split_mode(asked);
        for member in SETS.iter().find(|set| same(set.0, base)).map_or(&[base][..], |set| set.2) {
            let name = format!("{member}{}", &asked[base.len()..]);
            if resolved.len() == MAX_METRICS {
                let why =
                    format!("at most {MAX_METRICS} metrics can be asked for, so it and any after it are left out");
                resolved.push((name, Err(Refusal::Malformed(why))));
                return resolved;
            }
            let recipe = resolve(machine, &name, subject);
            let name = recipe.as_ref().map_or(name, |recipe| recipe.name.clone());
            if !resolved.iter().any(|(seen, _)| same(seen, &name)) {
                resolved.push((name, recipe));
            }
        }
    }
    resolved
}

#[inline(never)]
fn mode(modifier: &str) -> Option<Mode> {
    let modes = [("u", Mode::User), ("k", Mode::Kernel), ("uk", Mode::Both), ("ku", Mode::Both)];
    modes.iter().find(|(letters, _)| same(letters, modifier)).map(|&(_, mode)| mode)
}

/// Takes perf's modifier off `cycles:u` or `cpu/event=1/u`.
fn split_mode(name: &str) -> (&str, Option<Mode>) {
    let Some(at) = name.bytes().rposition(|byte| matches!(byte, b':' | b'/')) else { return (name, None) };
    let base = &name[..at + usize::from(name.as_bytes()[at] == b'/')];
    mode(&name[at + 1..]).map_or((name, None), |mode| (base, Some(mode)))
}

fn resolve(machine: &Machine, name: &str, subject: Subject) -> Result<Recipe, Refusal> {
    let (base, mode) = split_mode(name);
    let mut recipe = match subject {
        _ if !is_among(base, &CPU_TIME_NAMES) => resolve_base(machine, base)?,
        Subject::Thread => return Ok(Recipe::new(THREAD_CPU_TIME, Vec::new())),
        Subject::Commands => return resolve_base(machine, "task-clock"),
    };
    if let Some(mode) = mode {
        recipe.name = format!("{}{}", recipe.name, lowercase(&name[base.len()..]));
        for sum in &mut recipe.sums {
            sum.iter_mut().for_each(|(_, event)| event.mode = mode);
        }
    }
    Ok(recipe)
}

fn resolve_base(machine: &Machine, name: &str) -> Result<Recipe, Refusal> {
    if let Some(rest) = strip_prefix(name, breakpoint::PREFIX) {
        return Ok(Recipe::of(&lowercase(name), &[breakpoint::parse(rest)?]));
    }
    if cut(name, "/").is_some() {
        return sysfs::parse(machine, name);
    }
    if let Some(recipe) = presets::find(machine, name) {
        return recipe;
    }
    let native = strip_prefix(name, "PAPI_NATIVE_").or_else(|| strip_prefix(name, "PAPI_NATIVE:")).unwrap_or(name);
    if let Some(recipe) = generic::find(machine, native).or_else(|| raw(machine, native)) {
        return Ok(recipe);
    }
    if let Some(recipe) = sysfs::find(machine, native) {
        return recipe;
    }
    let event = libpfm::encode(native).ok_or_else(|| catalogue::unknown(machine, native))??;
    Ok(Recipe::of(&native.to_ascii_uppercase(), &[placed(machine, event)]))
}

fn raw(machine: &Machine, name: &str) -> Option<Recipe> {
    let digits = strip_prefix(name, "r")?;
    let code = in_base(strip_prefix(digits, "0x").unwrap_or(digits), 16)?;
    let event = |core: usize| Event::new(machine.cores[core].kind, code).on_core(core);
    Some(Recipe::on_each_core(&lowercase(name), machine, &event))
}

/// Finds the core PMU, if any, whose slot an event from libpfm4 takes.
fn placed(machine: &Machine, event: Event) -> Event {
    let is_generic = [abi::PERF_TYPE_HARDWARE, abi::PERF_TYPE_HW_CACHE, abi::PERF_TYPE_RAW].contains(&event.kind);
    Event { core: machine.cores.iter().position(|pmu| pmu.kind == event.kind).or(is_generic.then_some(0)), ..event }
}
