//! What the macros of `include/rtau/TAU.h` call.
//!
//! A timer has a mask of groups, and runs if any of them is enabled. A label's variant holds that mask.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{c_int, c_ulong};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::sync::{Mutex, Once};

use rtau::__private::preload::{self, lock};

use super::labels::{Label, Labels, Text, record};
use super::open::{self, Owner};

pub const ALL_GROUPS: u32 = u32::MAX;
pub const USER: u32 = 0x8000_0000;
/// The group of MPI's calls.
const MESSAGE: u32 = 1;

const PHASE: u64 = 1 << 32;

static TIMERS: Labels = Labels::new();
static ENABLED: AtomicU32 = AtomicU32::new(ALL_GROUPS);

pub fn timer(name: &[u8], mask: u32, group: &str, is_phase: bool) -> &'static Label {
    let describe =
        |name: &str| (name.to_owned(), if is_phase { format!("{group}|TAU_PHASE") } else { group.to_owned() });
    TIMERS.get(name, u64::from(mask) | if is_phase { PHASE } else { 0 }, describe)
}

/// An `iteration` above 0 goes into the name.
#[unsafe(no_mangle)]
extern "C" fn rtau_tau_timer(
    name: Text,
    kind: Text,
    mask: c_ulong,
    group: Text,
    iteration: c_int,
    is_phase: c_int,
) -> Option<&'static Label> {
    let number = if iteration > 0 { format!("[{iteration}]") } else { String::new() };
    let name = format!("{}{number} {}", name.to_str()?, kind.to_str().unwrap_or_default());
    // The group is the text of the macro's argument, which may be a call such as `TAU_GET_PROFILE_GROUP("io")`.
    let group = group.to_str().unwrap_or_default();
    Some(timer(name.trim_end().as_bytes(), mask as u32, group.split('"').nth(1).unwrap_or(&group), is_phase != 0))
}

#[inline(always)]
fn start_as(id: u64, timer: &Label) {
    open::start(Owner::Tau, id, Some(timer).filter(|timer| timer.variant as u32 & ENABLED.load(Relaxed) != 0));
}

#[unsafe(no_mangle)]
pub extern "C" fn rtau_tau_start(timer: Option<&Label>) {
    timer.inspect(|timer| start_as(timer.id, timer));
}

#[unsafe(no_mangle)]
pub extern "C" fn rtau_tau_stop(timer: Option<&Label>) {
    if let Some(timer) = timer.filter(|timer| !open::stop(Owner::Tau, Some(timer.id))) {
        open::complain_of_stop("TAU_STOP", &timer.name);
    }
}

#[unsafe(no_mangle)]
extern "C" fn rtau_tau_stop_innermost() {
    open::stop(Owner::Tau, None);
}

/// A dynamic timer has a row for each start on its thread: `name[0]`, `name[1]` and so on.
pub fn start_named(name: &[u8], is_phase: bool, is_dynamic: bool) {
    thread_local! {
        static STARTS: RefCell<BTreeMap<u64, u64>> = const { RefCell::new(BTreeMap::new()) };
    }
    let plain = timer(name, USER, "TAU_USER", is_phase);
    let count =
        |starts: &RefCell<BTreeMap<_, _>>| *starts.borrow_mut().entry(plain.id).and_modify(|it| *it += 1).or_default();
    let number = is_dynamic.then(|| STARTS.try_with(count).ok()).flatten();
    let numbered =
        number.map(|number| timer(format!("{}[{number}]", plain.name).as_bytes(), USER, "TAU_USER", is_phase));
    start_as(plain.id, numbered.unwrap_or(plain));
}

pub fn stop_named(name: &[u8]) {
    rtau_tau_stop(Some(timer(name, USER, "TAU_USER", false)));
}

#[unsafe(no_mangle)]
extern "C" fn rtau_tau_start_named(name: Text, is_phase: c_int, is_dynamic: c_int) {
    name.bytes().inspect(|name| start_named(name, is_phase != 0, is_dynamic != 0));
}

#[unsafe(no_mangle)]
extern "C" fn rtau_tau_stop_named(name: Text) {
    name.bytes().inspect(|name| stop_named(name));
}

#[unsafe(no_mangle)]
extern "C" fn rtau_tau_parameter(name: Text, value: i64) {
    name.to_str().inspect(|name| open::add_parameter(name, value));
}

pub fn event(name: &[u8]) -> &'static Label {
    static EVENTS: Labels = Labels::new();
    EVENTS.plain(name, "")
}

/// The context events whose values are for now not broken down by call path.
static WITHOUT_CONTEXT: Mutex<Vec<u64>> = Mutex::new(Vec::new());

#[unsafe(no_mangle)]
extern "C" fn rtau_tau_event(name: Text) -> Option<&'static Label> {
    name.bytes().map(event)
}

#[unsafe(no_mangle)]
pub extern "C" fn rtau_tau_add_value(event: Option<&Label>, value: f64, has_context: c_int) {
    let Some(event) = event else { return };
    event.add_value(value);
    if has_context != 0 && !lock(&WITHOUT_CONTEXT).contains(&event.id) {
        record(|host| host.add_value_in_context(&*event.name, value));
    }
}

#[unsafe(no_mangle)]
extern "C" fn rtau_tau_set_context_of(event: Option<&Label>, has_context: c_int) {
    let (mut without, id) = (lock(&WITHOUT_CONTEXT), event.map(|event| event.id));
    without.retain(|&other| Some(other) != id);
    without.extend(id.filter(|_| has_context == 0));
}

/// As in TAU, each new name gets the next bit, which it shares with a predefined group.
pub fn group(name: &[u8]) -> u32 {
    static NAMES: Mutex<Vec<Box<[u8]>>> = Mutex::new(Vec::new());
    let mut names = lock(&NAMES);
    let position = names.iter().position(|known| **known == *name).unwrap_or_else(|| {
        names.push(name.into());
        names.len() - 1
    });
    2 << (position % 31)
}

#[unsafe(no_mangle)]
extern "C" fn rtau_tau_group(name: Text) -> c_ulong {
    group(name.bytes().unwrap_or_default()).into()
}

/// Gives the groups that are enabled afterwards.
#[unsafe(no_mangle)]
pub extern "C" fn rtau_tau_enable_groups(mask: c_ulong, is_enabled: c_int) -> c_ulong {
    let (mask, is_enabled) = (mask as u32, is_enabled != 0);
    let before = if is_enabled { ENABLED.fetch_or(mask, Relaxed) } else { ENABLED.fetch_and(!mask, Relaxed) };
    let after = ENABLED.load(Relaxed);
    if (before ^ after) & MESSAGE != 0 {
        record(|host| host.set_group_paused("MPI", !is_enabled));
    }
    after.into()
}

#[unsafe(no_mangle)]
pub extern "C" fn rtau_tau_enable(is_enabled: c_int) {
    record(|host| host.control(c_int::from(is_enabled != 0)));
}

/// Without a prefix, each dump gets one of its own.
pub fn dump(prefix: Option<&str>) {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    let prefix = prefix.map_or_else(|| format!("dump__{:06}__", COUNT.fetch_add(1, Relaxed)), str::to_owned);
    record(|host| host.dump_as(&*prefix));
}

#[unsafe(no_mangle)]
extern "C" fn rtau_tau_dump(prefix: Text) {
    dump(prefix.to_str().as_deref());
}

/// Says once, and in the profile, that a call cannot have its effect.
fn cannot(once: &Once, sentence: &str) {
    once.call_once(|| {
        record(|host| {
            preload::say(sentence);
            host.note("TAU's API", sentence);
        });
    });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn rtau_tau_init(count: c_int, arguments: *const Text) {
    static SAID: Once = Once::new();
    record(|host| host.uncharged(|| ()));
    // SAFETY: these are the arguments of `main`.
    let mut arguments =
        (0..count as isize).take_while(|_| !arguments.is_null()).map(|at| unsafe { *arguments.offset(at) });
    if arguments.any(|argument| argument.bytes() == Some(b"--profile")) {
        cannot(&SAID, "the argument --profile chooses no groups here, and stays in argv; use TAU_SELECT_FILE");
    }
}

/// Programs call it with 0 if they have no MPI or have yet to start it, and otherwise with their rank.
#[unsafe(no_mangle)]
pub extern "C" fn rtau_tau_set_node(node: c_int) {
    static SAID: Once = Once::new();
    let rank = record(|host| host.uncharged(|| ()).map(|()| host.rank())).flatten();
    if let Some(rank) = rank.filter(|&rank| node > 0 && node.cast_unsigned() != rank) {
        let advice = "without MPI, put %p in PROFILEDIR to give each process a directory";
        cannot(&SAID, &format!("TAU_PROFILE_SET_NODE({node}) has no effect: this process is rank {rank}; {advice}"));
    }
}

#[unsafe(no_mangle)]
extern "C" fn rtau_tau_node() -> c_int {
    record(|host| host.rank().cast_signed()).unwrap_or(0)
}

#[unsafe(no_mangle)]
pub extern "C" fn rtau_tau_set_context(context: c_int) {
    static SAID: Once = Once::new();
    if context != 0 {
        cannot(&SAID, &format!("TAU_PROFILE_SET_CONTEXT({context}) has no effect: every profile is of context 0"));
    }
}
