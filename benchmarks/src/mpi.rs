//! What the layer adds to an MPI call, with bytes and matrix.
//!
//! One rank posts a receive, sends itself 8 bytes and waits, which is far steadier than a ping-pong between two.
#![allow(unsafe_code)]

mod bound;
#[expect(dead_code, reason = "this benchmark times its own calls")]
mod foreign;

use std::mem::MaybeUninit;

use mpi::ffi::{self, MPI_Irecv, MPI_Send, MPI_Wait};
use mpi::traits::{AsRaw, Communicator};
use rtau_bench_harness::added;
use rtau_mpi as _;

macro_rules! round {
    ($comm:expr, $irecv:ident, $send:ident, $wait:ident $(, $edge:path)?) => {
        || {
            let (sent, mut received, mut request) = (1.0f64, 0.0f64, MaybeUninit::uninit());
            // SAFETY: MPI is initialised, and both buffers outlive the wait.
            unsafe {
                $($edge();)?
                $irecv((&raw mut received).cast(), 1, ffi::RSMPI_DOUBLE, 0, 0, $comm, request.as_mut_ptr());
                $($edge(); $edge();)?
                $send((&raw const sent).cast(), 1, ffi::RSMPI_DOUBLE, 0, 0, $comm);
                $($edge(); $edge();)?
                $wait(request.as_mut_ptr(), ffi::RSMPI_STATUS_IGNORE);
                $($edge();)?
            }
        }
    };
}

fn main() {
    let universe = mpi::initialize().expect("MPI starts once");
    let duplicate = universe.world().duplicate();
    let (world, copy) = (universe.world().as_raw(), duplicate.as_raw());
    let (irecv, send, wait) = foreign::unmeasured();
    rtau::scope!("benchmark");
    let in_world = added(3, round!(world, MPI_Irecv, MPI_Send, MPI_Wait), round!(world, irecv, send, wait));
    let in_copy = added(3, round!(copy, MPI_Irecv, MPI_Send, MPI_Wait), round!(copy, irecv, send, wait));
    let bound = added(3, round!(world, irecv, send, wait, bound::edge), round!(world, irecv, send, wait));
    let events = rtau::__private::snapshot_current_thread().events;
    assert!(events.iter().any(|event| event.name.contains("sent to all")), "messages are not being tracked");
    in_world.print("Added to an MPI call, with bytes and matrix", Some(1.75));
    in_copy.print("  in another communicator than MPI_COMM_WORLD", None);
    bound.print("  for comparison, two calls that only switch meters", None);
}
