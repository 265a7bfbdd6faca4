//! What a program pays once: starting the runtime and writing, and memory for threads and paths.

use std::process::Command;
use std::sync::Barrier;
use std::time::Instant;

const START_UP_TARGET_MS: f64 = 2.0;

/// Runs `threads` threads at once that each make `paths` paths out of `timers` timers, and prints the memory in use.
fn child(timers: usize, paths: usize, threads: usize) {
    let names: Vec<String> = (0..timers).map(|number| format!("app::solver::stage_{number}")).collect();
    let all_have_run = Barrier::new(threads);
    let work = || {
        for path in 0..paths {
            let (callee, caller) = (path % timers, path / timers);
            let _caller = (caller > 0).then(|| rtau::start(&names[caller - 1]));
            rtau::scope!(&names[callee]);
        }
        if all_have_run.wait().is_leader() {
            let status = std::fs::read_to_string("/proc/self/status").expect("Linux");
            print!("{}", status.split("RssAnon:").nth(1).and_then(|rest| rest.split_whitespace().next()).unwrap_or(""));
        }
        all_have_run.wait();
    };
    std::thread::scope(|scope| {
        (1..threads).for_each(|_| drop(scope.spawn(work)));
        work();
    });
}

/// The milliseconds and the kilobytes of one process.
fn run(shape: [usize; 3], profile: &str) -> [f64; 2] {
    let mut process = Command::new(std::env::current_exe().expect("the path of this program"));
    process.args(shape.map(|number| number.to_string())).env("TAU_PROFILE", profile);
    let start = Instant::now();
    let output = process.output().expect("this program runs");
    [start.elapsed().as_secs_f64() * 1e3, String::from_utf8_lossy(&output.stdout).parse().expect("kilobytes")]
}

fn main() {
    let shape: Vec<usize> = std::env::args().skip(1).map(|number| number.parse().expect("a number")).collect();
    if let [timers, paths, threads] = shape[..] {
        return child(timers, paths, threads);
    }
    println!("Added to a whole process, start and writing included (medians of paired runs):");
    println!("{:>8} {:>8} {:>8} {:>10} {:>10}  target", "timers", "paths", "threads", "ms", "kB");
    let shapes = [
        ([100, 100, 1], 101),
        ([1000, 10_000, 1], 11),
        ([10_000, 100_000, 1], 3),
        ([100, 100, 64], 11),
        ([100, 100, 640], 3),
        ([1, 1, 640], 3),
    ];
    for (index, (shape, pairs)) in shapes.into_iter().enumerate() {
        let pairs: Vec<_> = (0..pairs).map(|_| (run(shape, "on"), run(shape, "off"))).collect();
        let [milliseconds, kilobytes] = [0, 1].map(|column| {
            let mut added: Vec<f64> = pairs.iter().map(|(on, off)| on[column] - off[column]).collect();
            added.sort_by(f64::total_cmp);
            added[added.len() / 2]
        });
        let verdict = if milliseconds <= START_UP_TARGET_MS { "met" } else { "MISSED" };
        let target = if index == 0 { format!("{START_UP_TARGET_MS} ms, {verdict}") } else { String::new() };
        let [timers, paths, threads] = shape;
        println!("{timers:>8} {paths:>8} {threads:>8} {milliseconds:>10.2} {kilobytes:>10.0}  {target}");
    }
}
