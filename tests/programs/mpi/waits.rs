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
    sleep(Duration::from_millis(30));
}

/// Each of four ranks in turn is 80 ms late.
pub fn moving(rank: i32) {
    for step in 0..24 {
        react(if step % 4 == rank { 100 } else { 20 });
        radiate();
        ok!(MPI_Barrier(WORLD));
    }
}
