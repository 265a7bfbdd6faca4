//! What writing costs as a job grows. `docs/performance.md` says how to read the figures.
#![allow(unsafe_code)]

mod launched;
mod real;
mod simulated;

use std::path::PathBuf;

use rtau_mpi as _;

fn directory() -> PathBuf {
    std::env::var_os("PROFILEDIR").unwrap_or(".".into()).into()
}

/// 100 timers, and as many paths.
fn record() {
    (0..100).for_each(|number| drop(rtau::start(format!("app::solver::stage_{number}"))));
}

fn main() {
    match std::env::args().nth(1).as_deref() {
        Some("rank") => real::run(),
        Some("launched") => launched::child(),
        _ => {
            let scratch = directory().join("scale");
            for part in [launched::run, simulated::run] {
                std::fs::create_dir_all(&scratch).expect("PROFILEDIR can be written");
                part(&scratch);
                std::fs::remove_dir_all(&scratch).expect("the scratch directory is ours");
            }
        }
    }
}
