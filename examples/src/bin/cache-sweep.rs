//! Finds the caches by walking buffers of growing size: `TAU_METRICS=cache,CPU_TIME cache-sweep && rtau cache-plot`.
//!
//! Each load gives the address of the next, in random order, so neither prefetching nor overlap hides a miss.

use std::hint::black_box;
use std::process::ExitCode;

use rtau::profiled;

const USAGE: &str = "usage: cache-sweep [--max-kib LARGEST_BUFFER] [--accesses PER_WALK]";
const WALKS: usize = 3;

/// One cache line, which holds the index of the next.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Line(usize);

fn main() -> ExitCode {
    let caches = rtau_perf::Machine::detect().caches();
    let beyond_the_caches = caches.last().map_or(0, |last| last.bytes as usize / 1024 * 4).clamp(64 << 10, 1 << 20);
    let (max_kib, accesses) = match arguments(beyond_the_caches) {
        Ok(arguments) => arguments,
        Err(error) => {
            eprintln!("{error}\n{USAGE}");
            return ExitCode::from(2);
        }
    };
    caches.iter().for_each(|cache| rtau::metadata(format!("Bytes of cache L{}", cache.level), cache.bytes));
    rtau::metadata("Accesses per walk", accesses);

    let sizes = (2..).flat_map(|power| [1 << power, 3 << (power - 1)]).take_while(|&kib| kib <= max_kib);
    for bytes in sizes.map(|kib: usize| kib * 1024) {
        let lines = random_cycle(bytes / size_of::<Line>());
        let mut position = warm_up(&lines, accesses);
        for _ in 0..WALKS {
            rtau::scope!(format!("walk {bytes} bytes"));
            position = walk(&lines, position, accesses);
        }
    }
    println!("Walked buffers of 4 KiB to {max_kib} KiB. `rtau cache-plot` plots the profile.");
    ExitCode::SUCCESS
}

fn arguments(default_kib: usize) -> Result<(usize, u32), Box<dyn std::error::Error>> {
    let mut arguments = pico_args::Arguments::from_env();
    let max_kib = arguments.opt_value_from_str("--max-kib")?.unwrap_or(default_kib);
    let accesses = arguments.opt_value_from_str("--accesses")?.unwrap_or(1_000_000);
    match arguments.finish().first() {
        Some(extra) => Err(format!("unexpected argument {}", extra.display()).into()),
        None if !(4..=16 << 20).contains(&max_kib) => Err("the largest buffer must be 4 KiB to 16 GiB".into()),
        None if accesses == 0 => Err("a walk needs at least one access".into()),
        None => Ok((max_kib, accesses)),
    }
}

/// Sattolo's shuffle, which leaves one cycle through all the lines.
#[profiled]
fn random_cycle(length: usize) -> Vec<Line> {
    let mut lines: Vec<Line> = (0..length).map(Line).collect();
    let mut random = fastrand::Rng::with_seed(1);
    (1..length).rev().for_each(|last| lines.swap(last, random.usize(..last)));
    lines
}

#[profiled]
fn warm_up(lines: &[Line], accesses: u32) -> usize {
    walk(lines, 0, accesses)
}

fn walk(lines: &[Line], start: usize, accesses: u32) -> usize {
    black_box((0..accesses).fold(start, |position, _| lines[position].0))
}
