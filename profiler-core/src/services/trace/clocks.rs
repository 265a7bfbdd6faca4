//! Measures each node's clock against rank 0's, in `MPI_Init` and again in `MPI_Finalize`.
//!
//! Every rank reports to rank 0. The first of a node to do so answers some pings, and all ranks of that node get the
//! same result, so that the short messages between them stay in order. Every wait is bounded.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::time::Duration;

use rtau_writer::trace::keys;
use rtau_writer::transport::Transport;

use super::Tracer;
use super::roll_call::RollCall;
use super::times::{Correction, Offset};
use crate::settings::warnings;
use crate::sys::clock::Clock;
use crate::sys::sync::hash_of;

/// One message between ranks: its kind, and up to three numbers.
type Packet = [u64; 4];

fn put(job: &dyn Transport, to: u32, packet: Packet) -> Option<()> {
    job.send(to, packet.map(u64::to_le_bytes).concat()).ok()
}

fn take(job: &dyn Transport, from: Option<u32>) -> Option<(u32, Packet)> {
    let (sender, bytes) = job.receive_now(from).ok()?;
    Some((sender, <[[u8; 8]; 4]>::try_from(bytes.as_chunks().0).ok()?.map(u64::from_le_bytes)))
}

const HELLO: u64 = 0;
const PING: u64 = 1;
const MEASURED: u64 = 2;
const SHARED: u64 = 3;

/// Once all ranks are known to take part. They reach their end much further apart than their start.
const MORE_PATIENCE: u32 = 6;

/// What the start leaves for the end.
#[derive(Default)]
pub(super) struct Exchange {
    failed_roll_call: Option<RollCall>,
    /// On rank 0, how many ranks have other clocks. On those, 1.
    to_measure: u32,
}

#[derive(Clone, Copy)]
struct Measurement {
    offset: Offset,
    error: u64,
    is_shared: bool,
}

/// `meeting_place` is a directory that all ranks are likely to see, if there is any.
pub(crate) fn align_at_start(
    tracer: &Tracer,
    clock: &Clock,
    job: &dyn Transport,
    meeting_place: Option<(&Path, Option<&str>)>,
    patience: Duration,
) -> Option<()> {
    let (rank, size) = job.place();
    let give_up = |cause: &str| {
        let sentence = format!("the trace has each node's own time of day, because {cause}");
        warnings::warn_for_job(rank, "Trace clock", sentence);
        None
    };
    let Some((directory, run_id)) = meeting_place else { return give_up("the ranks share no directory") };
    let roll_call = RollCall::new(directory, run_id);
    if !roll_call.answer(job, patience, patience * MORE_PATIENCE) {
        tracer.exchange.lock().failed_roll_call = Some(roll_call);
        return give_up(&format!(
            "not all ranks were seen to trace within RTAU_TRACE_WAIT, in {}; TAU_SYNCHRONIZE_CLOCKS=0 saves the wait",
            directory.display()
        ));
    }
    let is_open = job.connect(patience * MORE_PATIENCE, hash_of("clocks")).is_ok();
    if is_open && rank == 0 {
        roll_call.clear();
    }
    let result = is_open.then(|| measure(clock, tracer, job, rank, size - 1, false)).flatten();
    let Some((Measurement { offset, error, is_shared }, to_measure)) = result else {
        return give_up("a rank did not answer in time");
    };
    tracer.exchange.lock().to_measure = to_measure;
    let mut timebase = tracer.timebase.lock();
    (timebase.correction, timebase.error) = (Correction { start: offset, end: None }, error);
    timebase.quality = if is_shared { keys::CLOCK_SHARED } else { keys::CLOCK_START };
    Some(())
}

/// `None` if there was nothing to measure.
pub(crate) fn align_at_end(tracer: &Tracer, clock: &Clock, job: &dyn Transport, rank: u32) -> Option<()> {
    let Exchange { failed_roll_call, to_measure } = std::mem::take(&mut *tracer.exchange.lock());
    failed_roll_call.inspect(RollCall::clear);
    if to_measure == 0 {
        return None;
    }
    match measure(clock, tracer, job, rank, to_measure, true) {
        Some((Measurement { is_shared: true, .. }, _)) => {}
        Some((Measurement { offset, error, .. }, _)) => {
            let mut timebase = tracer.timebase.lock();
            (timebase.correction.end, timebase.error) = (Some(offset), timebase.error.max(error));
            timebase.quality = keys::CLOCK_BOTH_ENDS;
        }
        None => {
            let sentence = "the clocks' drift may be uncorrected, because a rank did not reach MPI_Finalize in time";
            warnings::warn_for_job(rank, "Trace clock", sentence);
        }
    }
    Some(())
}

/// Gives this rank's result, and its [`Exchange::to_measure`]. Rank 0 waits for `others` ranks.
fn measure(
    clock: &Clock,
    tracer: &Tracer,
    job: &dyn Transport,
    rank: u32,
    others: u32,
    is_end: bool,
) -> Option<(Measurement, u32)> {
    let node = node(clock);
    if rank != 0 {
        let result = report(job, clock, [HELLO, node, is_end.into(), 0])?;
        return Some((result, u32::from(!result.is_shared)));
    }
    let own = Measurement { offset: tracer.timebase.lock().correction.start, error: 0, is_shared: true };
    let (mut nodes, mut served, mut remote) = (HashMap::from([(node, own)]), 0, 0);
    while served < others {
        let (peer, [kind, node, at_end, _]) = take(job, None)?;
        if (kind, at_end) != (HELLO, is_end.into()) {
            continue;
        }
        let common_time = || clock.node_time().wrapping_add_signed(own.offset.nanoseconds);
        let result = nodes.get(&node).copied().or_else(|| ping(job, peer, common_time))?;
        nodes.insert(node, result);
        let kind = if result.is_shared { SHARED } else { MEASURED };
        put(job, peer, [kind, result.offset.at, result.offset.nanoseconds.cast_unsigned(), result.error])?;
        (served, remote) = (served + 1, remote + u32::from(!result.is_shared));
    }
    Some((own, remote))
}

fn report(job: &dyn Transport, clock: &Clock, hello: Packet) -> Option<Measurement> {
    put(job, 0, hello)?;
    loop {
        let (_, [kind, at, nanoseconds, error]) = take(job, Some(0))?;
        if kind != PING {
            let offset = Offset { at, nanoseconds: nanoseconds.cast_signed() };
            return Some(Measurement { offset, error, is_shared: kind == SHARED });
        }
        put(job, 0, [PING, clock.node_time(), 0, 0])?;
    }
}

/// The peer reads its clock between our send and our receive, so the quickest ping says most.
fn ping(job: &dyn Transport, peer: u32, common_time: impl Fn() -> u64) -> Option<Measurement> {
    const PINGS: u32 = 32;
    const LONGEST_NANOSECONDS: u64 = 200_000_000;
    let once = |_| {
        let sent = common_time();
        put(job, peer, [PING, 0, 0, 0])?;
        let at = take(job, Some(peer))?.1[1];
        let received = common_time();
        let offset = Offset { at, nanoseconds: sent.midpoint(received).wrapping_sub(at).cast_signed() };
        Some(Measurement { offset, error: received.abs_diff(sent).div_ceil(2), is_shared: false })
    };
    let start = common_time();
    let pings = (0..PINGS).take_while(|&count| count < 4 || common_time() - start < LONGEST_NANOSECONDS);
    pings.map(once).collect::<Option<Vec<_>>>()?.into_iter().min_by_key(|measurement| measurement.error)
}

/// The same for all processes that read the same clock.
fn node(clock: &Clock) -> u64 {
    // Virtual machines that were cloned while they ran have one boot id.
    let names = ["random/boot_id", "hostname"].map(|name| fs::read(format!("/proc/sys/kernel/{name}")).ok());
    let alone = names[0].is_none().then(std::process::id);
    hash_of((names, alone, fs::read_link("/proc/self/ns/time").ok(), clock.is_raw))
}
