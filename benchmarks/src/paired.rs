//! How much longer a whole program takes when it is profiled.
//!
//! usage: bench-paired LABEL BARE_COMMAND PROFILED_COMMAND

use std::process::{Command, Stdio};
use std::time::Instant;

const PAIRS: usize = 50;
/// Of 50 sorted values, the 18th from each end bound the true median with 96.7% confidence, whatever the noise is like.
const FROM_THE_END: usize = 17;
const TARGET: f64 = 1.01;

fn seconds(command: &str) -> f64 {
    let start = Instant::now();
    let status = Command::new("sh").args(["-c", command]).stdout(Stdio::null()).status();
    assert!(status.is_ok_and(|status| status.success()), "`{command}` failed");
    start.elapsed().as_secs_f64()
}

/// The median between its bounds.
fn median(mut ratios: Vec<f64>) -> [f64; 3] {
    ratios.sort_by(f64::total_cmp);
    [ratios[FROM_THE_END], ratios[PAIRS / 2 - 1].midpoint(ratios[PAIRS / 2]), ratios[PAIRS - 1 - FROM_THE_END]]
}

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [label, bare, profiled] = &arguments[..] else { panic!("expected a label and two commands") };
    let (_, length) = (seconds(profiled), seconds(bare));
    let (mut ratios, mut controls) = (Vec::new(), Vec::new());
    for round in 0..PAIRS {
        // The order alternates, so that a drift of the machine favours neither.
        let order = if round % 2 == 0 { [0, 1, 2] } else { [2, 1, 0] };
        let mut times = [0.0; 3];
        order.into_iter().for_each(|at| times[at] = seconds([profiled, bare, bare][at]));
        ratios.push(times[0] / times[1]);
        controls.push(times[2] / times[1]);
    }
    let ([low, ratio, high], [control_low, control, control_high]) = (median(ratios), median(controls));
    let verdict = match (low > TARGET, high <= TARGET) {
        (true, _) => "MISSED",
        (_, true) => "met",
        _ => "too noisy to tell",
    };
    println!(
        "{label}, {length:.1} s: {ratio:.3}x the bare run (95% interval {low:.3} to {high:.3}; {TARGET}x, {verdict})"
    );
    println!("  control, the bare run against itself: {control:.3}x ({control_low:.3} to {control_high:.3})");
}
