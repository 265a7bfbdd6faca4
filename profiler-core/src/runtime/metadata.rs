//! What a profile says about the run, and what the program adds to that.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::sync::Mutex;
use std::time::{SystemTime, UNIX_EPOCH};

use rtau_writer::{keys, names, secrets};

use super::state::Runtime;
use super::thread;
use crate::output::command_line::{command_line, shorten};
use crate::output::place::Place;
use crate::output::{helpers, launcher};
use crate::record::own_work::Signals;
use crate::record::run_time_names::RunTimeName;
use crate::settings::warnings::{self, Metadata};
use crate::sys::sync::lock;
use crate::sys::task;

const MAX_USER_KEYS: usize = 10_000;

static FROM_USER: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());

pub(crate) fn set(key: &str, value: &dyn Display) {
    if super::mode::is_off() {
        return;
    }
    // The value's `Display` is the program's code, so it runs outside the profiler's work.
    let value = value.to_string();
    thread::without_recording(Signals::Deferred, |_| {
        let (mut known, key) = (lock(&FROM_USER), names::cut(key));
        if known.len() < MAX_USER_KEYS || known.contains_key(key) {
            known.insert(key.to_owned(), shorten(secrets::mask_value(key, &value)));
        } else {
            warnings::note("Metadata", format_args!("keys after the first {MAX_USER_KEYS} were left out"));
        }
    });
}

/// What all threads' files share. The keys that identify the run come first, where `Origin` looks for them.
pub(crate) fn of_process(runtime: &Runtime, place: &Place, ending: &str, thread_count: usize) -> Metadata {
    let kernel = |name: &str| Some(fs::read_to_string(format!("/proc/sys/kernel/{name}")).ok()?.trim().to_owned());
    let microseconds = |time: SystemTime| Some(time.duration_since(UNIX_EPOCH).ok()?.as_micros().to_string());
    let clock = if runtime.clock.is_raw { "raw counter" } else { "CLOCK_MONOTONIC" };
    let known = [
        (keys::FORMAT_VERSION, Some(keys::CURRENT_FORMAT_VERSION.to_string())),
        (keys::RUN_ID, place.run_id.clone()),
        (keys::RANK_SOURCE, Some(place.rank_source.name().to_owned())),
        (keys::JOB_SIZE, place.size.map(|size| size.to_string())),
        (keys::THREAD_COUNT, Some(thread_count.to_string())),
        (keys::ENDING, Some(ending.to_owned())),
        ("rtau Version", Some(env!("CARGO_PKG_VERSION").to_owned())),
        ("rtau Clock", Some(clock.to_owned())),
        (keys::TIMER_COST, runtime.timer_cost_in_nanoseconds().map(|cost| cost.to_string())),
        ("TAU_CONF", runtime.conf_path.as_ref().map(|path| path.display().to_string())),
        (keys::START_TIME, microseconds(place.started)),
        (keys::END_TIME, microseconds(SystemTime::now())),
        ("UTC Time", Some(humantime::format_rfc3339_seconds(place.started.max(UNIX_EPOCH)).to_string())),
        (keys::HOST, kernel("hostname")),
        ("OS Name", kernel("ostype")),
        ("OS Release", kernel("osrelease")),
        ("OS Machine", Some(std::env::consts::ARCH.to_owned())),
        ("CPU Type", field_of("/proc/cpuinfo", "model name")),
        (keys::CPUS, field_of("/proc/self/status", "Cpus_allowed_list")),
        (keys::NODE_CPUS, task::node_cpus().map(|count| count.to_string())),
        (keys::LAUNCHER, launcher::name().map(str::to_owned)),
        ("pid", Some(std::process::id().to_string())),
        ("Executable", std::env::current_exe().ok().map(|path| path.display().to_string())),
        (keys::COMMAND_LINE, Some(command_line())),
        ("CWD", std::env::current_dir().ok().map(|path| path.display().to_string())),
    ];
    let mut metadata: Metadata = known.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect();
    metadata.extend(crate::output::scheduler::job_ids().iter().cloned());
    metadata.extend(super::ending::details());
    metadata.extend(runtime.settings.in_force());
    metadata.extend(warnings::notes());
    metadata.extend(super::children::note());
    metadata.extend(helpers::note(place.is_per_process()));
    metadata.extend(RunTimeName::overflow_note().map(|sentence| warnings::as_metadata("Run-time names", sentence)));
    metadata
}

pub(super) fn peak_memory() -> Option<(String, String)> {
    let kilobytes = field_of("/proc/self/status", "VmHWM")?.strip_suffix("kB")?.trim().to_owned();
    Some((keys::PEAK_MEMORY.to_owned(), kilobytes))
}

/// Adds the program's own keys. One that readers would take for the profiler's gets a prefix.
pub(crate) fn add_users_keys(metadata: &mut Metadata) {
    let profilers = metadata.len();
    for (key, value) in lock(&FROM_USER).iter() {
        let name = key.trim();
        let is_taken = [keys::METRIC, keys::PEAK_MEMORY].contains(&name)
            || name.starts_with("rtau ")
            || metadata[..profilers].iter().any(|(key, _)| key == name);
        metadata.push((if is_taken || name.is_empty() { format!("user: {key}") } else { key.clone() }, value.clone()));
    }
}

/// The value of a `name: value` line near the top of a file.
fn field_of(path: &str, name: &str) -> Option<String> {
    const MAX_LINES: usize = 80;
    BufReader::new(File::open(path).ok()?).lines().take(MAX_LINES).map_while(Result::ok).find_map(|line| {
        let (key, value) = line.split_once(':')?;
        (key.trim() == name).then(|| value.trim().to_owned())
    })
}
