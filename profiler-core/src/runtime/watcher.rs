//! The thread that samples blocked threads, and looks for new libraries. It lives as long as the saver.

use std::ffi::c_void;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use super::control;
use super::state::Runtime;
use crate::record::own_work::Signals;
use crate::record::table::mix;
use crate::services::sampling::{self, Watcher};
use crate::settings::warnings;
use crate::sys::progress::LIMIT;
use crate::sys::thread::{self, now};
use crate::sys::{alarm, os};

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
    if sampling::watching_period().is_some() {
        KERNEL_ID.store(0, SeqCst);
        STATE.store(RUNNING, SeqCst);
        let _ = thread::spawn_with_signals_blocked(body).inspect_err(|_| STATE.store(0, SeqCst));
    }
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
        let (runtime, period) = (Runtime::get()?, sampling::watching_period()?);
        // Its files must not take the numbers that the program counts on.
        match os::leave_descriptors().then(Watcher::new).flatten() {
            Some(watcher) => {
                _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| watch(runtime, watcher, period)))
            }
            None => warnings::note(
                "Blocked threads",
                "threads are not sampled while they sleep or wait, since this system hides where they are",
            ),
        }
        Some(())
    });
    STATE.store(0, SeqCst);
    std::ptr::null_mut()
}

fn watch(runtime: &Runtime, mut watcher: Watcher, period: Duration) {
    let (first, mut before, mut next_refresh, mut cpu_time) = (now(), now(), now(), 0);
    let (mut quiet_rounds, mut threads) = (0, 1);
    sampling::note_round(0);
    while STATE.load(SeqCst) == RUNNING {
        let mean = (period * if quiet_rounds > QUIET_ROUNDS { SLOWER } else { 1 }).max(TIME_PER_THREAD * threads);
        // From half of it to one and a half, so as not to fall into step with a loop.
        let random = (mix(before.subsec_nanos() as usize, cpu_time as usize) >> 54) as u32;
        thread::wait(&STATE, RUNNING, mean * (512 + random) / 1024);
        // No thread was blocked for the time in which the whole process was stopped.
        let weight = (now() - std::mem::replace(&mut before, now())).min(4 * mean);
        if now() >= next_refresh && sampling::has_met_unknown_code() {
            let started = alarm::thread_cpu_time();
            sampling::look_at_libraries();
            // Generated code is never explained, and this must stay cheap.
            let times_its_cost = if now() - first < Duration::from_secs(10) { 20 } else { 500 };
            next_refresh = now() + Duration::from_nanos(alarm::thread_cpu_time() - started) * times_its_cost;
        }
        quiet_rounds += 1;
        for thread in runtime.threads.iter() {
            let node = || control::charge(thread).filter(|charge| !charge.is_call).map(|charge| charge.node);
            if watcher.look(&thread.sampler, node, weight) {
                quiet_rounds = 0;
            }
        }
        threads = watcher.end_round() as u32;
        let earlier = std::mem::replace(&mut cpu_time, alarm::thread_cpu_time());
        sampling::note_round(cpu_time - earlier);
    }
}
