//! The cost of an enter and an exit. Settings hold for a whole process, so each case runs in one of its own.

mod bound;
mod kernel;

use std::hint::black_box;
use std::process::Command;
use std::sync::Barrier;

use rtau::profiled;
use rtau_bench_harness::{self as harness, Timing};
use rtau_perf::{Machine, Plan, Subject};

struct Case {
    label: &'static str,
    target: Option<f64>,
    settings: &'static [(&'static str, &'static str)],
    measure: fn() -> Timing,
}

const CASES: &[Case] = &[
    Case { label: "Enter and exit, full call paths", target: Some(1.1), settings: &[], measure: one_callee },
    Case { label: "  64 different callees in turn", target: Some(1.25), settings: &[], measure: callees_in_turn },
    Case { label: "  at depth 50", target: Some(1.25), settings: &[], measure: || at_depth(50) },
    Case { label: "  on two threads at once", target: Some(1.25), settings: &[], measure: on_two_threads },
    Case { label: "  callees in an order that is never predicted", target: None, settings: &[], measure: unpredicted },
    Case {
        label: "  on the monotonic clock",
        target: None,
        settings: &[("RTAU_CLOCK", "monotonic")],
        measure: one_callee,
    },
    Case {
        label: "  with 1 software counter, against two reads",
        target: Some(1.15),
        settings: &[("TAU_METRICS", "TIME,page-faults")],
        measure: against_bare_reads,
    },
    Case {
        label: "  with 3 software counters, against two reads",
        target: Some(1.15),
        settings: &[("TAU_METRICS", "TIME,page-faults,task-clock,major-faults")],
        measure: against_bare_reads,
    },
    Case {
        label: "  with 2 hardware counters, against two reads",
        target: Some(1.15),
        settings: &[("TAU_METRICS", "TIME,cycles,instructions")],
        measure: against_bare_reads,
    },
    Case {
        label: "  with RTAU_KERNEL=1, while the kernel does nothing",
        target: Some(1.6),
        settings: &[("RTAU_KERNEL", "1")],
        measure: one_callee,
    },
    Case {
        label: "  with TAU_THROTTLE=1, on a path that is not throttled",
        target: None,
        settings: &[("TAU_THROTTLE", "1"), ("TAU_THROTTLE_PERCALL", "0.001")],
        measure: one_callee,
    },
    Case {
        label: "  with TAU_TRACE=1, flushes included",
        target: Some(2.5),
        settings: &[("TAU_TRACE", "1")],
        // The default buffer is flushed after every 24,576 calls.
        measure: || harness::amortised(4 * 24_576, empty),
    },
    Case {
        label: "  for comparison, two calls that only switch meters",
        target: None,
        settings: &[],
        measure: || harness::whole(1, between_bare_edges),
    },
    Case {
        label: "Added when turned off at run time",
        target: Some(0.1),
        settings: &[("TAU_PROFILE", "0")],
        measure: || harness::added(1, empty, bare),
    },
    Case {
        label: "Added to a throttled call",
        target: Some(0.25),
        settings: &[("TAU_THROTTLE", "1")],
        measure: || harness::added(1, empty, bare),
    },
];

fn main() {
    if let Some(index) = std::env::args().nth(1) {
        if index == kernel::ARGUMENT {
            return kernel::measure();
        }
        let case = &CASES[index.parse::<usize>().expect("a case's number")];
        if let Some((_, refusal)) = counters().refused().first() {
            return println!("{:<58} skipped: {}", case.label, refusal.summary());
        }
        if let Some(Err(cause)) = std::env::var_os("RTAU_KERNEL").map(|_| rtau_perf::kernel::Sources::find()) {
            return println!("{:<58} skipped: {cause}", case.label);
        }
        rtau::scope!("benchmark");
        return (case.measure)().print(case.label, case.target);
    }
    harness::print_heading();
    for (index, case) in CASES.iter().enumerate() {
        let mut process = Command::new(std::env::current_exe().expect("the path of this program"));
        let status = process.arg(index.to_string()).envs(case.settings.iter().copied()).status();
        assert!(status.is_ok_and(|status| status.success()), "{} failed", case.label);
    }
    kernel::launch();
}

#[inline(never)]
fn bare() {
    black_box(());
}

#[profiled]
#[inline(never)]
fn empty() {
    black_box(());
}

#[inline(never)]
fn between_bare_edges() {
    bound::edge();
    black_box(());
    bound::edge();
}

fn one_callee() -> Timing {
    harness::whole(1, empty)
}

fn counters() -> Plan {
    let list = std::env::var("TAU_METRICS").unwrap_or_default();
    Plan::new(&Machine::detect(), &rtau_perf::split_tau_metrics(&list), Subject::Thread)
}

/// The floor reads a second set of the same counters, in the quickest way that the kernel allows.
fn against_bare_reads() -> Timing {
    let plan = counters();
    let (reader, mut readings) = (plan.open().expect("the counters open").reader(), vec![0; plan.width()]);
    harness::against(empty, || (0..2).for_each(|_| reader.read(black_box(&mut readings)).expect("a read")))
}

/// Each expansion is a function with a timer of its own.
macro_rules! callees {
    ($($name:ident)*) => {{
        $(#[profiled] #[inline(never)] fn $name() { black_box(()); })*
        || { $($name();)* }
    }};
}

fn callees_in_turn() -> Timing {
    let round = callees! {
        a0 a1 a2 a3 a4 a5 a6 a7 b0 b1 b2 b3 b4 b5 b6 b7 c0 c1 c2 c3 c4 c5 c6 c7 d0 d1 d2 d3 d4 d5 d6 d7
        e0 e1 e2 e3 e4 e5 e6 e7 f0 f1 f2 f3 f4 f5 f6 f7 g0 g1 g2 g3 g4 g5 g6 g7 h0 h1 h2 h3 h4 h5 h6 h7
    };
    harness::whole(64, round)
}

/// In `a a b b`, no call is followed by the same one twice running.
fn unpredicted() -> Timing {
    let (a, b) = (callees!(a), callees!(b));
    harness::whole(4, || _ = (a(), a(), b(), b()))
}

fn at_depth(depth: u32) -> Timing {
    rtau::scope!(format!("level {depth}"));
    if depth > 1 { at_depth(depth - 1) } else { one_callee() }
}

fn on_two_threads() -> Timing {
    let start = Barrier::new(2);
    let measure = || {
        start.wait();
        one_callee()
    };
    let (ours, theirs) = std::thread::scope(|scope| {
        let other = scope.spawn(measure);
        (measure(), other.join().expect("the other thread"))
    });
    if ours.subject / ours.floor > theirs.subject / theirs.floor { ours } else { theirs }
}
