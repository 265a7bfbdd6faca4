//! A snapshot of a thread that enters and exits timers.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use loom::sync::atomic::AtomicU64;
use rtau_writer::{ROOT, Totals};

use crate::race::{Race, for_each_view};
use crate::record::meter::{Gauge, Reading};
use crate::record::recorder::{Recorder, Start, Token};
use crate::record::site::TIMERS;
use crate::record::tree::Bounds;

/// Reading it orders nothing, as with a processor's counter. It is also the one count, if there is one.
struct Clock(AtomicU64);

impl Gauge for Clock {
    fn read<R>(&self, consume: impl FnOnce(Reading<'_>) -> R) -> R {
        let now = self.0.load(Relaxed);
        consume(Reading { counts: &[now], ..Reading::of_clock(now) })
    }
}

struct Thread {
    recorder: Recorder,
    clock: Clock,
    /// Only the owner uses it.
    open: Mutex<Vec<Token>>,
}

impl Thread {
    /// Letters enter, `)` exits, `.` is a tick of the clock, and `<` and `>` start and end the thread.
    fn play(&self, script: &str) {
        let Self { recorder, clock, open } = self;
        let mut open = open.lock().unwrap();
        for step in script.bytes() {
            match step {
                b'<' => recorder.begin(clock),
                b'>' => recorder.end(clock),
                b'.' => clock.0.store(clock.0.load(Relaxed) + 1, Relaxed),
                b')' => _ = recorder.exit(open.pop().unwrap(), clock),
                letter => {
                    let site = TIMERS[usize::from(letter - b'a') + 1].site;
                    let predicted = recorder.enter_predicted(site, clock);
                    open.push(predicted.unwrap_or_else(|| recorder.enter(site, Start::Call, clock)));
                }
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Script {
    before: &'static str,
    during: &'static str,
    max_paths: usize,
    count_width: usize,
}

const PLAIN: Script = Script { before: "", during: "", max_paths: 100, count_width: 0 };

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Row {
    calls: u64,
    subrs: u64,
    exclusive: Vec<u64>,
    inclusive: Vec<u64>,
}

impl From<&Totals> for Row {
    fn from(Totals { calls, subrs, values }: &Totals) -> Self {
        let (exclusive, inclusive) = values.iter().map(|value| (value.exclusive, value.inclusive)).unzip();
        Self { calls: *calls, subrs: *subrs, exclusive, inclusive }
    }
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Snapshot {
    /// The clock just after it was taken.
    passed: u64,
    flat: BTreeMap<String, Row>,
    /// By the letters of their frames.
    paths: BTreeMap<String, Row>,
}

impl Race for Script {
    type Shared = Thread;
    type View = Snapshot;

    fn prepare(self) -> Thread {
        let recorder = Recorder::new(Bounds { paths: self.max_paths, ..Bounds::DEFAULT }, self.count_width);
        let thread = Thread { recorder, clock: Clock(AtomicU64::new(0)), open: Mutex::default() };
        thread.play(self.before);
        thread
    }

    fn change(self, thread: &Thread) {
        thread.play(self.during);
    }

    fn read(self, thread: &Thread) -> Snapshot {
        let rows = thread.recorder.snapshot(&thread.clock, <[u64]>::to_vec, u32::MAX);
        let mut names: Vec<String> = Vec::new();
        for path in &rows.paths {
            names.push(format!("{}{}", path.parent.map_or("", |parent| &names[parent]), rows.timers[path.timer].name));
        }
        Snapshot {
            passed: thread.clock.0.load(Relaxed),
            flat: rows.timers.iter().map(|timer| (timer.name.clone(), Row::from(&timer.totals))).collect(),
            paths: names.into_iter().zip(rows.paths.iter().map(|path| Row::from(&path.totals))).collect(),
        }
    }
}

fn check(script: Script) {
    for_each_view(script, |[first, seen, last]| {
        check_times(seen);
        check_calls(seen, [&first.flat, &seen.flat, &last.flat]);
        check_calls(seen, [&first.paths, &seen.paths, &last.paths]);
        for name in seen.paths.keys().filter(|name| name.len() > 1) {
            let parent = seen.paths.get(&name[..name.len() - 1]);
            assert!(parent.is_some_and(|parent| parent.calls > 0), "{name} lacks its parent: {seen:?}");
        }
    });
}

fn check_times(seen: &Snapshot) {
    let root = &seen.flat[ROOT];
    for (metric, &total) in root.inclusive.iter().enumerate() {
        let sum = |rows: &BTreeMap<_, Row>| rows.values().map(|row| row.exclusive[metric]).sum::<u64>();
        let longest = seen.flat.values().map(|row| row.inclusive[metric]).max().unwrap();
        assert!(longest.max(sum(&seen.flat)) <= seen.passed, "more time than passed: {seen:?}");
        assert_eq!(root.exclusive[metric] + sum(&seen.paths), total, "the tree does not add up: {seen:?}");
    }
}

fn check_calls(seen: &Snapshot, [first, rows, last]: [&BTreeMap<String, Row>; 3]) {
    for (name, row) in rows {
        let Some(last) = last.get(name) else { panic!("{name} was never called: {seen:?}") };
        assert!(row.calls <= last.calls && row.subrs <= last.subrs, "a call of or in {name} counts twice: {seen:?}");
        let has_time = row.inclusive.iter().any(|&time| time > 0);
        assert!(row.calls > 0 || !has_time, "{name} has time without a call: {seen:?}");
    }
    for (name, first) in first {
        let is_kept = |row: &Row| row.calls >= first.calls && row.exclusive[0] >= first.exclusive[0];
        assert!(rows.get(name).is_some_and(is_kept), "{name} has lost what it had before: {seen:?}");
    }
}

#[test]
fn predicted_calls() {
    check(Script { before: "<a.)a)", during: "a.).a.", ..PLAIN });
}

#[test]
fn a_first_call() {
    check(Script { before: "<.", during: "a.).", ..PLAIN });
}

#[test]
fn new_nodes_below_each_other() {
    check(Script { before: "<a.", during: "bc.", ..PLAIN });
}

#[test]
fn recursion() {
    check(Script { before: "<ab.", during: "a.b.", ..PLAIN });
}

#[test]
fn a_count_beside_the_time() {
    check(Script { before: "<a.)", during: "a.", count_width: 1, ..PLAIN });
}

#[test]
fn a_call_past_the_bounds() {
    check(Script { before: "<ab.)", during: "b.)", max_paths: 1, ..PLAIN });
}

#[test]
fn a_thread_starts() {
    check(Script { before: "", during: "<.>.<.", ..PLAIN });
}

#[test]
fn a_thread_ends_with_open_timers() {
    check(Script { before: "<ab.", during: ".>.", ..PLAIN });
}
