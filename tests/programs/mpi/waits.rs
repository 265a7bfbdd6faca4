//! Annotated ranks that wait for each other. Sleep stands in for work.

use std::thread::sleep;
use std::time::Duration;

use crate::raw::*;

#[rtau::profiled]
fn react(milliseconds: u64) {
    sleep(Duration::from_millis(milliseconds));
}

#[rtau::profiled]
fn radiate() {
    sleep(Duration::from_millis(60));
}

/// Each of four ranks in turn is 160 ms late.
pub fn moving(rank: i32) {
    for step in 0..12 {
        react(if step % 4 == rank { 200 } else { 40 });
        radiate();
        ok!(MPI_Barrier(WORLD));
    }
}
