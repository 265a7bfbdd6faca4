//! What the process and each of its threads keep for sampling, and the taking of one sample.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Mutex, Once, OnceLock};

use super::call_sites::{CallSites, Caller};
use super::histogram::{HELD, Histogram, Spot};
use super::naming::Namer;
use super::pace::{Pace, Step};
use super::source::{Alarm, Source};
use super::stacks::{CUT, End, Frames, Walk};
use super::{mappings, python};
use crate::record::meter::Counter;
use crate::record::site::Site;
use crate::settings::warnings;
use crate::sys::alarm::{self, Cause};
use crate::sys::peek::{Memory, Own};
use crate::sys::registers::Registers;
use crate::sys::sync::lock;
use crate::sys::thread::now;
use crate::sys::{os, signal, stack};

/// For each thread, how many frames of different stacks are told apart.
const BINS: usize = 1 << 17;
/// The longest tick that Linux can be built with, in nanoseconds.
const LONGEST_TICK: u64 = 10_000_000;

pub(super) struct Sampling {
    pub(super) source: Source,
    pub(super) has_stacks: bool,
    pub(super) namer: Mutex<Namer>,
    /// The process's CPU time as sampling began, plus all that has been accounted for since.
    pub(super) explained: AtomicU64,
    /// The kernel's id of the thread that is naming samples, which is no work of the program's.
    pub(super) naming_thread: AtomicU32,
    /// The id of the process whose blocked threads are sampled, or 0.
    pub(super) watched_process: AtomicU32,
}

pub(super) static SAMPLING: OnceLock<Sampling> = OnceLock::new();

impl Sampling {
    pub(super) fn is_watched(&self) -> bool {
        self.watched_process.load(Relaxed) == std::process::id()
    }

    /// Says so if samples stand for much less than the process did.
    pub(super) fn unsampled_time(&self, threads: usize) -> Option<String> {
        if !alarm::handler_is_ours() {
            return Some("sampling ended when the program took over SIGURG, the signal that takes samples".to_owned());
        }
        let all = os::cpu_time().as_nanos() as u64;
        let missing = all.saturating_sub(self.explained.load(Relaxed));
        let usual = (self.source.kernel_period() + LONGEST_TICK) * threads as u64;
        (self.source.is_timer() && missing > usual + all / 10).then(|| {
            format!(
                "about {}0% of the process's CPU time has no samples; it was spent on threads that rtau does not know, or \
                 with SIGURG blocked",
                (10 * missing + all / 2) / all
            )
        })
    }
}

/// Notes the libraries that are there now, in case they go unseen.
pub(crate) fn look_at_libraries() {
    if let Some(sampling) = SAMPLING.get() {
        lock(&sampling.namer).mappings.refresh();
    }
}

/// What a sample is charged to.
#[derive(Clone, Copy)]
pub(crate) struct Charge {
    pub(crate) node: u32,
    /// Whether that is a call whose stack is known already.
    pub(crate) is_call: bool,
}

/// The samples of a thread number. Threads that use the number in turn each have their own alarm.
#[derive(Default)]
pub(crate) struct Sampler {
    pub(crate) call_sites: CallSites,
    /// The kernel's id of the thread that is being sampled, or 0.
    pub(super) owner: AtomicU32,
    /// Only the owner locks it, and outside the handler only while `owner` is 0.
    alarm: Mutex<Option<Alarm>>,
    /// The owner fills the first, and the watching thread the second.
    pub(super) running: OnceLock<Option<Histogram>>,
    pub(super) blocked: OnceLock<Option<Histogram>>,
    pub(super) pace: Pace,
    /// Whether a [`FineClock`](super::FineClock) takes the samples in user space.
    pub(super) has_fine_clock: AtomicBool,
    python: python::Identity,
    /// 0, or twice 1 more than the bin of the latest sample, plus 1 if that is a blocked one.
    latest: Counter,
    /// The owner's CPU time at its latest sample.
    cpu_time: Counter,
    /// CPU time that ended threads used after their last samples. Without it, short threads would get none.
    left_over: Counter,
    /// The nanoseconds that the owner has spent on samples and stacks.
    pub(super) cost: Counter,
    pub(super) is_left_out: AtomicBool,
    is_held: AtomicBool,
    is_silent: AtomicBool,
}

impl Sampler {
    /// Drops the samples that fall into `work`, on the owner's thread.
    pub(crate) fn without_samples<R>(&self, work: impl FnOnce() -> R) -> R {
        let was_left_out = self.is_left_out.swap(true, Relaxed);
        let result = work();
        self.is_left_out.store(was_left_out, Relaxed);
        result
    }

    pub(crate) fn is_of(&self, kernel_id: u32) -> bool {
        self.owner.load(Relaxed) == kernel_id
    }

    /// Called on a thread as it takes the number.
    pub(crate) fn attach(&self, kernel_id: u32) {
        static SAID: Once = Once::new();
        let Some(Sampling { source, .. }) = SAMPLING.get().filter(|_| alarm::handler_is_ours()) else { return };
        let has_memory = self.running.get_or_init(|| Histogram::new(BINS)).is_some();
        match if has_memory { source.open() } else { Err("no memory".to_owned()) } {
            Ok(opened) => {
                alarm::set_blocked(true);
                self.cpu_time.set(alarm::thread_cpu_time());
                match lock(&self.alarm).insert(opened) {
                    Alarm::Timer(timer) => {
                        timer.ring_after(source.kernel_period().saturating_sub(self.left_over.get()))
                    }
                    Alarm::Overflow(overflow) => overflow.start(),
                }
                self.pace.restart();
                self.has_fine_clock.store(false, Relaxed);
                self.python.take_over();
                self.latest.set(0);
                self.owner.store(kernel_id, Relaxed);
                // Thread pools often start with every signal blocked.
                alarm::set_blocked(false);
            }
            Err(why) => SAID.call_once(|| {
                let sentence = format!("some threads are not sampled: {why}");
                warnings::say(&sentence);
                warnings::note("Threads without samples", sentence);
            }),
        }
    }

    /// Called on that thread as it ends.
    pub(crate) fn detach(&self) {
        let Some(Sampling { source, .. }) = SAMPLING.get().filter(|_| self.owner.swap(0, Relaxed) != 0) else { return };
        lock(&self.alarm).take();
        // Much more than a period means that the thread had blocked the signal, and is no other thread's to carry.
        let left_over = self.take_cpu_time();
        if source.is_timer() && left_over < source.kernel_period() + 8 * LONGEST_TICK {
            self.left_over.set(left_over);
        }
    }

    /// To be called on the owner's thread.
    pub(crate) fn resume_if_unblocked(&self) {
        if self.is_silent.load(Relaxed) && signal::blocked().all(|signal| signal != alarm::SIGNAL) {
            signal::with_all_blocked(|| self.set_silent(false));
        }
    }

    /// Runs with signals blocked. While the signal is truly blocked, the timer's would join one that is kept pending.
    pub(crate) fn set_silent(&self, is_silent: bool) {
        self.is_silent.store(is_silent, Relaxed);
        if let (Some(sampling), Ok(Some(Alarm::Timer(timer)))) = (SAMPLING.get(), self.alarm.try_lock().as_deref()) {
            if is_silent { timer.stop() } else { timer.ring_after(sampling.source.kernel_period()) }
        }
    }

    /// All that was used since the latest sample. That can be far more than the period, as timers go by the tick.
    fn take_cpu_time(&self) -> u64 {
        let now = alarm::thread_cpu_time();
        let used = now.saturating_sub(self.cpu_time.get()) + self.left_over.get();
        self.cpu_time.set(now);
        self.left_over.set(0);
        used
    }

    /// Runs in the signal handler, on the sampler's thread. There is no charge while measuring is paused.
    /// Returns the bin and the nanoseconds of a sample that stands for time, and has its stack if it needs one.
    pub(crate) fn take_sample(
        &self,
        cause: Cause,
        registers: &dyn Fn() -> Registers,
        charge: Option<Charge>,
    ) -> Option<(u32, u64)> {
        let sampling @ Sampling { source, explained, has_stacks, naming_thread, .. } = SAMPLING.get()?;
        let (alarm, histogram) = (self.alarm.try_lock().ok()?, self.running.get()?.as_ref()?);

        let (started, period) = (now(), source.kernel_period());
        let is_of_fine_clock = source.is_timer() && matches!(cause, Cause::Descriptor(_));
        let used = if is_of_fine_clock { 0 } else { self.take_cpu_time() };
        explained.fetch_add(used, Relaxed);
        let Step { weight, was_held, until_next } = match source.is_timer() {
            true if is_of_fine_clock => Step { weight: Some(source.fine_period()), ..Step::default() },
            true => self.pace.advance(period, used, self.cpu_time.get()),
            // perf's clock skips the samples that fall in the kernel, whose time must not go to the next one.
            false => Step { weight: Some(if source.is_time() { period } else { used }), ..Step::default() },
        };
        let is_left_to_fine_clock = || {
            !is_of_fine_clock && self.has_fine_clock.load(Relaxed) && !Own::new().follows_system_call(registers().pc)
        };
        let weight = weight.filter(|_| !is_left_to_fine_clock());
        let charge = charge.filter(|_| !self.is_left_out.load(Relaxed) && !self.is_of(naming_thread.load(Relaxed)));
        let sample = charge.zip(weight).and_then(|(Charge { node, is_call }, nanoseconds)| {
            let bin = stack::on_spare_stack(|| match *has_stacks && !is_call {
                true if was_held => histogram.bin_of(node, 0, &[HELD]),
                true => self.own_bin(histogram, node, registers(), false),
                false => histogram.bin_of(node, mappings::epoch(), &[registers().pc]),
            })?;
            histogram.add(bin, nanoseconds);
            self.note_latest(bin, false);
            Some((bin as u32, nanoseconds))
        });
        match (&*alarm, cause) {
            (Some(Alarm::Timer(timer)), Cause::Timer) => timer.ring_after(until_next),
            (Some(Alarm::Overflow(overflow)), Cause::Descriptor(descriptor)) => overflow.resume(descriptor),
            _ => {}
        }
        // A thread that was preempted meanwhile has not paid for that.
        self.cost.add(((now() - started).as_nanos() as u64).min(period / 10));
        sample.filter(|_| sampling.watched_process.load(Relaxed) != 0)
    }

    fn own_bin(&self, histogram: &Histogram, node: u32, registers: Registers, skips_handler: bool) -> usize {
        let mut frames = Frames::new();
        self.walk(Walk { skips_handler, ..Walk::new(&mut Own::new(), &mut |_, _| ()) }, registers, &mut frames);
        histogram.bin_of(node, mappings::epoch(), &frames)
    }

    /// The native frames, up to the innermost one that runs Python code, and then Python's.
    pub(super) fn walk(&self, mut walk: Walk, registers: Registers, frames: &mut Frames) {
        let script =
            python::get().and_then(|python| Some((python, python.innermost_frame(&self.python, walk.memory)?)));
        walk.last_function = script.map_or(0, |(python, _)| python.interpreter.evaluator);
        let end = walk.run(registers, frames);
        let is_whole = match script {
            Some((python, frame)) => python.walk(frame, walk.memory, &mut |frame| frames.push(frame)).is_some(),
            None => end != End::Cut,
        };
        frames.extend((!is_whole).then_some(CUT));
        if let [only] = frames[..] {
            // A single frame would pass for a sample that was not walked.
            frames.push(only);
        }
    }

    pub(super) fn note_latest(&self, bin: usize, is_blocked: bool) {
        self.latest.set(2 * (bin as u64 + 1) + u64::from(is_blocked));
    }

    pub(super) fn latest(&self) -> Option<Spot> {
        let latest = self.latest.get();
        let histogram = if latest % 2 == 1 { &self.blocked } else { &self.running };
        Some(histogram.get()?.as_ref()?.spot((latest as usize / 2).checked_sub(1)?))
    }

    /// Runs a save for which the owner waits, with the owner's present stack as its latest. It is async-signal-safe.
    #[inline(never)]
    pub(crate) fn holding_stack<R>(&self, save: impl FnOnce() -> R) -> R {
        let registers = Registers::here();
        self.without_samples(|| {
            if let Some(Some(histogram)) = self.running.get().filter(|_| SAMPLING.get().is_some_and(|it| it.has_stacks))
            {
                let bin =
                    signal::with_all_blocked(|| stack::on_spare_stack(|| self.own_bin(histogram, 0, registers, true)));
                bin.inspect(|&bin| self.note_latest(bin, false));
                self.is_held.store(bin.is_some(), Relaxed);
            }
            let result = save();
            self.is_held.store(false, Relaxed);
            result
        })
    }

    pub(super) fn is_held(&self) -> bool {
        self.is_held.load(Relaxed)
    }

    /// The site to enter for a call that was not [predicted](CallSites::predicted). `uncharged` runs the profiler's work.
    #[inline(never)]
    pub(crate) fn site_of(&self, caller: Caller, uncharged: &dyn Fn(&mut dyn FnMut())) -> &'static Site {
        let mut site = os::keeping_errno_uncancelled(|| self.call_sites.known(caller, &self.python));
        if site.is_none() && !self.call_sites.is_full() {
            let registers = Registers::here();
            uncharged(&mut || {
                let started = alarm::thread_cpu_time();
                site = stack::on_own_stack(|| self.call_sites.add(caller, registers, &self.python, look_at_libraries));
                self.cost.add(alarm::thread_cpu_time() - started);
            });
        }
        site.unwrap_or(caller.site)
    }
}
