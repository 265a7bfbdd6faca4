//! Programs that are saved while they run.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Instant;
use std::{fs, thread};

/// Keeps each snapshot in `kept/<number>`, and prints for each the bounds of what had happened: the microseconds since
/// the start, then each thread's finished rounds before the snapshot and its started rounds after it.
pub fn stress() {
    const THREADS: usize = 8;
    const SNAPSHOTS: usize = 150;
    let start = Instant::now();
    rtau::scope!("stress");
    let (is_over, rounds) = (AtomicBool::new(false), [const { AtomicU64::new(0) }; THREADS]);
    let work = |rounds: &AtomicU64| {
        while !is_over.load(SeqCst) {
            one_round(rounds.load(SeqCst));
            if rounds.fetch_add(1, SeqCst).is_multiple_of(64) {
                thread::yield_now();
            }
        }
    };
    thread::scope(|scope| {
        for (index, rounds) in rounds.iter().enumerate() {
            thread::Builder::new().name(index.to_string()).spawn_scoped(scope, move || work(rounds)).unwrap();
        }
        let counts = || rounds.each_ref().map(|rounds| rounds.load(SeqCst));
        crate::wait_until(|| !counts().contains(&0));
        for snapshot in 0..SNAPSHOTS {
            let before = counts();
            rtau::dump();
            let bounds = before.iter().zip(counts()).map(|(before, after)| format!(" {before} {}", after + 1));
            println!("{}{}", start.elapsed().as_micros(), bounds.collect::<String>());
            fs::create_dir_all(format!("kept/{snapshot}")).unwrap();
            for name in (1..=THREADS).map(|thread| format!("profile.0.0.{thread}")) {
                fs::hard_link(&name, format!("kept/{snapshot}/{name}")).unwrap();
            }
        }
        is_over.store(true, SeqCst);
    });
}

fn one_round(round: u64) {
    fn recurse(depth: u64) {
        rtau::scope!("recurse");
        if depth > 0 {
            recurse(depth - 1);
        }
    }
    rtau::scope!("round");
    rtau::event!("one", 1);
    recurse(2);
    // New paths keep appearing for a while, so that tables grow under the snapshots.
    rtau::start(format!("leaf {}", round / 200 % 40)).stop();
}

pub fn ended_and_blocked_threads() {
    let spawn = |name: &str, work: fn()| thread::Builder::new().name(name.to_owned()).spawn(work).unwrap();
    spawn("ended", || rtau::start("work").stop()).join().unwrap();
    spawn("blocked", || {
        rtau::scope!("blocked");
        crate::wait_for_ever()
    });
    crate::wait_until(|| fs::exists("profile.0.0.2").unwrap());
}

/// Waits until thread 0's file has changed so many times.
pub fn await_saves(count: i32) {
    let read = || fs::read("profile.0.0.0").ok();
    for _ in 0..count {
        let before = read();
        crate::wait_until(|| read().is_some_and(|now| Some(now) != before));
    }
}

/// Puts somebody else's file where thread 0's goes, and leaves no way to move it aside.
pub fn occupy_name() {
    fs::write("out/profile.0.0.0", "notes").unwrap();
    fs::write("out/.rtau-runs", "").unwrap();
}

pub fn misuse_guards() {
    struct Late;
    impl Drop for Late {
        fn drop(&mut self) {
            rtau::scope!("destructor");
        }
    }
    thread_local!(static LATE: Late = const { Late });
    let worker = thread::spawn(|| {
        LATE.with(|_| ());
        std::mem::forget(rtau::start("forgotten"));
    });
    worker.join().unwrap();
    for _ in 0..3 {
        let (first, second) = (rtau::start("first"), rtau::start("second"));
        first.stop();
        // This one has been stopped with the first, so it is a stop without a start.
        second.stop();
        rtau::start("later").stop();
    }
}
