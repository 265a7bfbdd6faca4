//! The MPI programs of the end-to-end tests: `mpi-scenarios <scenario> [multiple]`.
//!
//! Each checks its own results. Where message sizes are distinct powers of two, their sum shows which were counted.
#![allow(unsafe_code)]

#[macro_use]
mod raw;

mod collectives;
mod endings;
mod errors;
mod handles;
mod jobs;
mod merging;
mod messages;
mod mpi4;
mod storage;
mod traced;
mod waits;

use mpi::{Threading, traits::Communicator};
use rtau_mpi as _;

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let scenario: fn(i32) = match arguments[0].as_str() {
        "outside-mpi" => return jobs::outside_mpi(),
        "helper" => return jobs::helper(),
        "merging" => return merging::run(),
        "call-main" => return jobs::call_main(&arguments[1]),
        "session" => return mpi4::session(),
        "early" => return traced::early(),
        "traced-communicators" => traced::communicators,
        "overtaking" => traced::overtaking,
        "truncated" => traced::truncated,
        "partitions" => mpi4::partitions,
        "paced" => traced::paced,
        "moving" => waits::moving,
        "barriers" => jobs::barriers,
        "spawn" => jobs::spawn,
        "spawn-twice" => jobs::spawn_twice,
        "greet" => jobs::greet,
        "pcontrol" => jobs::pcontrol,
        "abort" => jobs::abort,
        "panic" => jobs::panic,
        "hang" => endings::hang,
        "fail" => endings::fail,
        "child" => jobs::child,
        "by-name" => jobs::by_name,
        "send-modes" => messages::send_modes,
        "completions" => messages::completions,
        "persistent" => messages::persistent,
        "paused" => messages::paused,
        "matched" => messages::matched,
        "no-message" => messages::no_message,
        "huge" => messages::huge,
        "threads" => messages::threads,
        "communicators" => handles::communicators,
        "datatypes" => handles::datatypes,
        "callbacks" => handles::callbacks,
        "errors" => errors::errors,
        "failed-completions" => errors::failed_completions,
        "blocking" => collectives::blocking,
        "immediate" => collectives::immediate,
        "in-place" => collectives::in_place,
        "between-groups" => collectives::between_groups,
        "neighbours" => collectives::neighbours,
        "files" => storage::files,
        "windows" => storage::windows,
        "mpi4" => mpi4::calls,
        unknown => panic!("no scenario {unknown}"),
    };
    let threading =
        if arguments.last().is_some_and(|last| last == "multiple") { Threading::Multiple } else { Threading::Single };
    let (universe, granted) = mpi::initialize_with_threading(threading).unwrap();
    assert!(granted >= threading);
    rtau::scope!("scenario");
    scenario(universe.world().rank());
}
