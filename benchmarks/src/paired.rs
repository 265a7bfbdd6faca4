//! How much longer a whole program takes when it is profiled.
//!
//! usage: bench-paired LABEL BARE_COMMAND PROFILED_COMMAND [TARGET [PAIRS]]

use std::process::{Command, Stdio};
use std::time::Instant;

fn seconds(command: &str) -> f64 {
    let start = Instant::now();
    let status = Command::new("sh").args(["-c", command]).stdout(Stdio::null()).status();
    assert!(status.is_ok_and(|status| status.success()), "`{command}` failed");
    start.elapsed().as_secs_f64()
}

/// The median between bounds that hold with at least 95% confidence, whatever the noise is like.
fn median(mut ratios: Vec<f64>) -> [f64; 3] {
    ratios.sort_by(f64::total_cmp);
    let count = ratios.len();
    // The number of values below the true median is binomial.
    let (mut from_the_end, mut chance) = (0, 0.5_f64.powi(count as i32));
    let mut beyond = chance;
    loop {
        chance *= (count - from_the_end) as f64 / (from_the_end + 1) as f64;
        beyond += chance;
        if beyond > 0.025 {
            break;
        }
        from_the_end += 1;
    }
    [ratios[from_the_end], ratios[(count - 1) / 2].midpoint(ratios[count / 2]), ratios[count - 1 - from_the_end]]
}

fn main() {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [label, bare, profiled, rest @ ..] = &arguments[..] else { panic!("expected a label and two commands") };
    let target: f64 = rest.first().map_or(1.01, |text| text.parse().expect("a ratio"));
    let pairs: usize = rest.get(1).map_or(50, |text| text.parse().expect("a count"));
    assert!(pairs >= 6, "fewer pairs give no interval");
    let (_, length) = (seconds(profiled), seconds(bare));
    let (mut ratios, mut controls) = (Vec::new(), Vec::new());
    for round in 0..pairs {
        // The order alternates, so that a drift of the machine favours neither.
        let order = if round % 2 == 0 { [0, 1, 2] } else { [2, 1, 0] };
        let mut times = [0.0; 3];
        order.into_iter().for_each(|at| times[at] = seconds([profiled, bare, bare][at]));
        ratios.push(times[0] / times[1]);
        controls.push(times[2] / times[1]);
    }
    let ([low, ratio, high], [control_low, control, control_high]) = (median(ratios), median(controls));
    let verdict = match (low > target, high <= target) {
        (true, _) => "MISSED",
        (_, true) => "met",
        _ => "too noisy to tell",
    };
    println!(
        "{label}, {length:.1} s: {ratio:.3}x the bare run (95% interval {low:.3} to {high:.3}; {target}x, {verdict})"
    );
    println!("  control, the bare run against itself: {control:.3}x ({control_low:.3} to {control_high:.3})");
}
