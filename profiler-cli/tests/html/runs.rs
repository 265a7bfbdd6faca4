//! Profiles with exact numbers, and the pages made from them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rtau_writer::{Event, Metric, Profile, ROOT, ThreadId, Timer, Totals, Unit, Value, keys, write_profile};
use tempfile::TempDir;

pub fn rtau_html() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rtau"));
    command.arg("html").env_remove("PROFILEDIR");
    command
}

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../profile-analysis/tests/fixtures").join(name)
}

pub struct Page {
    pub file: PathBuf,
    _folder: TempDir,
}

impl Page {
    pub fn of(profiles: &Path) -> Self {
        Self::with("html", &[profiles], &["-o"])
    }

    /// The last of `flags` takes the page's file.
    pub fn with(command: &str, runs: &[&Path], flags: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        let file = folder.path().join("page.html");
        let output =
            Command::new(env!("CARGO_BIN_EXE_rtau")).arg(command).args(runs).args(flags).arg(&file).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Self { file, _folder: folder }
    }

    pub fn of_threads(threads: impl IntoIterator<Item = Profile>) -> Self {
        Self::of(written(threads).path())
    }

    pub fn bytes(&self) -> u64 {
        fs::metadata(&self.file).unwrap().len()
    }

    /// The embedded data, in which every number is a float, so that it equals `json!(1.0)` however it was spelt.
    pub fn data(&self) -> serde_json::Value {
        let text = fs::read_to_string(&self.file).unwrap();
        let (_, rest) = text.split_once(r#"type="application/json">"#).unwrap();
        floats(serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap())
    }
}

pub fn floats(value: serde_json::Value) -> serde_json::Value {
    use serde_json::Value::{Array, Number, Object};
    match value {
        Number(number) => number.as_f64().into(),
        Array(items) => items.into_iter().map(floats).collect(),
        Object(fields) => fields.into_iter().map(|(key, value)| (key, floats(value))).collect(),
        other => other,
    }
}

pub fn written(threads: impl IntoIterator<Item = Profile>) -> TempDir {
    let folder = TempDir::new().unwrap();
    threads.into_iter().for_each(|profile| write_profile(folder.path(), &profile).unwrap());
    folder
}

/// A thread from `(depth, name, exclusive milliseconds)` in the order of an outline. Names are distinct, and depth 0
/// is just below the root.
pub fn thread(rank: u32, thread: u32, outline: &[(usize, &str, u64)]) -> Profile {
    let nanoseconds = |rows: &[(usize, &str, u64)]| rows.iter().map(|row| row.2 * 1_000_000).sum();
    let timer = |name: &str, exclusive, inclusive| Timer {
        name: name.to_owned(),
        location: None,
        group: if name.starts_with("MPI_") { "MPI" } else { "TAU_USER" }.to_owned(),
        totals: Totals { calls: 1, subrs: 0, values: vec![Value { exclusive, inclusive }] },
    };
    let mut profile = Profile {
        id: ThreadId { rank, context: 0, thread },
        metadata: vec![("Hostname".into(), format!("node{rank}")), ("Executable".into(), "/bin/solver".into())],
        metrics: vec![Metric { name: "TIME".into(), unit: Unit::Nanoseconds }],
        timers: vec![timer(ROOT, 0, nanoseconds(outline))],
        ..Profile::default()
    };
    let mut callers = Vec::new();
    for (place, &(depth, name, _)) in outline.iter().enumerate() {
        let callees = outline[place + 1..].iter().take_while(|row| row.0 > depth).count();
        let row = timer(name, nanoseconds(&outline[place..=place]), nanoseconds(&outline[place..=place + callees]));
        callers.truncate(depth);
        let parent = callers.last().copied();
        profile.paths.push(rtau_writer::Path { parent, timer: place + 1, totals: row.totals.clone() });
        profile.timers.push(row);
        callers.push(place);
    }
    profile
}

/// `profile` with one more group on each of these timers.
pub fn in_group(mut profile: Profile, group: &str, names: &[&str]) -> Profile {
    let timers = profile.timers.iter_mut().filter(|timer| names.contains(&timer.name.as_str()));
    timers.for_each(|timer| rtau_writer::groups::add(&mut timer.group, group));
    profile
}

/// `profile` with these calls of a timer.
pub fn with_calls(mut profile: Profile, name: &str, calls: u64) -> Profile {
    let index = profile.timers.iter().position(|timer| timer.name == name).unwrap();
    profile.timers[index].totals.calls = calls;
    profile.paths[index - 1].totals.calls = calls;
    profile
}

pub fn with_key(mut profile: Profile, key: &str, value: &str) -> Profile {
    profile.metadata.push((key.into(), value.into()));
    profile
}

/// `solve` takes 100 ms, in which each of two workers spends 80 ms in `kernel` and 5 ms in no timer of its own.
pub fn handover() -> Vec<Profile> {
    let worker = |number| {
        let worker = thread(0, number, &[(0, "main", 0), (1, "solve", 5), (2, "kernel", 80)]);
        with_key(with_calls(with_calls(worker, "main", 0), "solve", 0), keys::THREAD_NAME, &format!("pool {number}"))
    };
    vec![thread(0, 0, &[(0, "main", 20), (1, "solve", 90), (2, "split", 10)]), worker(1), worker(2)]
}

/// The phase `step` of 10 ms holds `solve` of 20 ms, which calls `MPI_Barrier()` and then `kernel`.
pub fn phased(rank: u32, kernel: u64, barrier: u64) -> Profile {
    let outline = [(0, "step", 10), (1, "solve", 20), (2, "kernel", kernel), (2, "MPI_Barrier()", barrier)];
    let mut profile = in_group(thread(rank, 0, &outline), "TAU_PHASE", &[ROOT, "step"]);
    let share = |path: rtau_writer::Path| {
        let of = rtau_writer::Breakdown::Phase(usize::from(path.parent.is_some()));
        rtau_writer::Share { timer: path.timer, of, totals: path.totals }
    };
    profile.shares = profile.paths.drain(..).map(share).collect();
    profile
}

pub fn sent(receiver: u32, messages: u64, bytes_each: f64) -> Event {
    let sum = messages as f64 * bytes_each;
    let name = format!("{}{receiver}", keys::SENT_TO_NODE_PREFIX);
    Event { name, count: messages, min: bytes_each, max: bytes_each, sum, sum_of_squares: sum * bytes_each }
}

/// Four ranks of 10 s, of which rank 2 is slow in `relax`. Each has a worker that spends 30 s in `smooth`.
pub fn solver() -> Vec<Profile> {
    let rank_threads = |rank| {
        let relax = [2000, 1600, 6000, 2400][rank as usize];
        let outline = [
            (0, "main", 100),
            (1, "MPI_Init()", 900),
            (1, "step", 500),
            (2, "relax", relax),
            (2, "MPI_Allreduce()", 7500 - relax),
            (1, "write_output", 1000),
        ];
        let mut main = thread(rank, 0, &outline);
        main.events.push(sent((rank + 1) % 4, 10, 1000.0 * f64::from(rank + 1)));
        [main, thread(rank, 1, &[(0, "smooth", 30_000)])]
    };
    (0..4).flat_map(rank_threads).collect()
}

/// As in a `Kprofile` directory. The last number of the process that recorded is 1.
pub fn processes(milliseconds: u64) -> [Profile; 3] {
    let process = |(pid, mark)| thread(pid, mark, &[(0, "sys_read()", milliseconds)]);
    [(7, 0), (119, 1), (121, 0)].map(|id| with_key(process(id), rtau_writer::kernel::PROCESS, "dd"))
}
