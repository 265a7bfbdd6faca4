//! The thread that looks at all others about every 10 ms. It lives as long as the saver.
//!
//! It sees what no hook can: that a thread is blocked, or waits for a CPU. When samples are taken, it takes those of
//! blocked threads and looks for new libraries. Otherwise it never calls the program's allocator.

use std::ffi::c_void;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use rtau_writer::calls::Kind;

use super::control;
use super::course::Course;
use super::state::Runtime;
use super::thread::Thread;
use super::watched::Watched;
use crate::record::own_work::Signals;
use crate::record::table::mix;
use crate::services::sampling::{self, Walker};
use crate::services::waiting::Place;
use crate::settings::warnings;
use crate::sys::progress::LIMIT;
use crate::sys::sanitizers::Overlooked;
use crate::sys::task::{self, Awaited, State, Task};
use crate::sys::thread::{self, now};
use crate::sys::{alarm, os};

const PERIOD: Duration = Duration::from_millis(10);
/// A thread's CPUs are read at its first looks, and then at one in so many.
const LOOKS_PER_BINDING: u32 = 32;
/// While no thread has blocked anew for so many rounds, they come this many times less often.
const QUIET_ROUNDS: u32 = 200;
const SLOWER: u32 = 4;
/// The least time between two rounds, for each thread.
const TIME_PER_THREAD: Duration = Duration::from_micros(500);

const RUNNING: u32 = 1;
const ENDING: u32 = 2;
static STATE: AtomicU32 = AtomicU32::new(0);
static KERNEL_ID: AtomicU32 = AtomicU32::new(0);

pub(super) fn start() {
    KERNEL_ID.store(0, SeqCst);
    STATE.store(RUNNING, SeqCst);
    let _ = thread::spawn_with_signals_blocked(body).inspect_err(|_| STATE.store(0, SeqCst));
}

pub(super) fn count() -> u32 {
    (STATE.load(SeqCst) != 0).into()
}

pub(super) fn stop() {
    let deadline = now() + LIMIT;
    if STATE.compare_exchange(RUNNING, ENDING, SeqCst, SeqCst).is_ok() {
        thread::wake_all(&STATE);
        while (STATE.load(SeqCst) != 0 || os::has_thread(KERNEL_ID.load(SeqCst))) && now() < deadline {
            thread::sleep(Duration::from_micros(100));
        }
    }
}

extern "C" fn body(_: *mut c_void) -> *mut c_void {
    thread::set_name(c"rtau-watcher");
    KERNEL_ID.store(os::thread_id(), SeqCst);
    super::thread::without_recording(Signals::Delivered, |_| {
        let _overlooked = Overlooked::begin();
        // Its files must not take the numbers that the program counts on.
        let runtime = Runtime::get().filter(|_| os::leave_descriptors());
        let sees_waits = runtime.is_some() && Task::open(os::thread_id()).state().is_some();
        let walker = sampling::watching_period().filter(|_| sees_waits).and_then(|_| Walker::new());
        if sampling::watching_period().is_some() && walker.is_none() {
            let sentence = "threads are not sampled while they sleep or wait, since this system hides where they are";
            warnings::note("Blocked threads", sentence);
        }
        let runtime = runtime?;
        runtime.sees_waits.store(sees_waits, SeqCst);
        let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| watch(runtime, walker)));
        // The descriptors mean nothing on any other thread.
        runtime.threads.iter().for_each(|thread| _ = thread.watched.try_lock().map(|mut watched| watched.take()));
        Some(())
    });
    STATE.store(0, SeqCst);
    std::ptr::null_mut()
}

fn watch(runtime: &Runtime, mut walker: Option<Walker>) {
    let period = sampling::watching_period().unwrap_or(PERIOD);
    let (first, mut before, mut next_refresh, mut cpu_time) = (now(), now(), now(), 0);
    let (mut quiet_rounds, mut threads, mut course) = (0, 1, Course::new(runtime));
    sampling::note_round(0, walker.is_some());
    while STATE.load(SeqCst) == RUNNING {
        let mean = (period * if quiet_rounds > QUIET_ROUNDS { SLOWER } else { 1 }).max(TIME_PER_THREAD * threads);
        // From half of it to one and a half, so as not to fall into step with a loop.
        let random = (mix(before.subsec_nanos() as usize, cpu_time as usize) >> 54) as u32;
        thread::wait(&STATE, RUNNING, mean * (512 + random) / 1024);
        // No thread was blocked for the time in which the whole process was stopped.
        let weight = (now() - std::mem::replace(&mut before, now())).min(4 * mean);
        if walker.is_some() && now() >= next_refresh && sampling::has_met_unknown_code() {
            let started = alarm::thread_cpu_time();
            sampling::look_at_libraries();
            // Generated code is never explained, and this must stay cheap.
            let times_its_cost = if now() - first < Duration::from_secs(10) { 20 } else { 500 };
            next_refresh = now() + Duration::from_nanos(alarm::thread_cpu_time() - started) * times_its_cost;
        }
        (quiet_rounds, threads) = (quiet_rounds + 1, 0);
        for thread in runtime.threads.iter() {
            let Ok(mut watched) = thread.watched.try_lock() else { continue };
            let id = thread.ended_generation().is_none().then(|| thread.kernel_id.get() as u32);
            watched.take_if(|watched| Some(watched.task.id) != id);
            let Some(id) = id else { continue };
            threads += 1;
            let watched = watched.get_or_insert_with(|| Watched::new(id));
            let state = watched.task.state();
            if look(thread, watched, state, walker.as_mut(), weight) {
                quiet_rounds = 0;
            }
            if thread.number == 0 {
                course.look(runtime, thread, matches!(state, Some(State::Blocked(_, Awaited::File))));
            }
        }
        let earlier = std::mem::replace(&mut cpu_time, alarm::thread_cpu_time());
        sampling::note_round(cpu_time - earlier, walker.is_some());
    }
}

/// True if the thread has blocked anew.
fn look(
    thread: &Thread,
    watched: &mut Watched,
    state: Option<State>,
    walker: Option<&mut Walker>,
    weight: Duration,
) -> bool {
    let (charge, nanoseconds) = (control::charge(thread), weight.as_nanos() as u64);
    let node = charge.filter(|charge| !charge.is_call).map(|charge| charge.node);
    let blocked = if let Some(State::Blocked(registers, awaited)) = state { Some((registers, awaited)) } else { None };
    let is_due = watched.looks.is_multiple_of(LOOKS_PER_BINDING) || watched.looks < 4;
    if is_due && (thread.open_call() != Some(Kind::StartUp) || !thread.scheduling.knows_cpus()) {
        task::cpus_of(watched.task.id).inspect(|cpus| thread.scheduling.note_cpus(cpus));
    }
    // `MPI_Init` moves its thread from CPU to CPU to learn the node's layout, so the count starts again after it.
    watched.looks = if thread.open_call() == Some(Kind::StartUp) { 0 } else { watched.looks.wrapping_add(1) };

    let is_at_work = node.is_some() || matches!(thread.open_call(), Some(Kind::Local));
    let times @ [_, delay] = watched.take_times();
    thread.scheduling.add_times(times, blocked.is_none().then_some(is_at_work));
    watched.fine_clock.follow(&thread.sampler, delay > nanoseconds / 10);

    // A running thread that is sampled holds its own samples.
    if let Some(charge) = charge.filter(|charge| walker.is_none() || charge.is_call && blocked.is_some()) {
        thread.hold_sample(Place::Node(charge.node), nanoseconds);
    }
    let Some((node, blocked @ (_, awaited))) = node.zip(blocked) else { return false };
    if !control::lacks_memory() {
        thread.scheduling.add_wait(node, awaited, nanoseconds);
    }
    if let Some(bin) = walker.and_then(|it| it.sample(&thread.sampler, &mut watched.latest, blocked, node, weight)) {
        thread.hold_sample(Place::Blocked(bin), nanoseconds);
    }
    let cpu_time = alarm::cpu_time_of(watched.task.id);
    std::mem::replace(&mut watched.blocked_at, cpu_time) != cpu_time
}
