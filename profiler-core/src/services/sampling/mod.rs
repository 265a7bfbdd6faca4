//! `TAU_SAMPLING`: a signal notes where each thread is, and which timer it has open. Enter and exit take no part.

mod histogram;
mod mappings;
mod naming;
mod rows;
mod source;

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Mutex, Once, OnceLock};

use rtau_writer::{Profile, keys};

use self::histogram::{Histogram, Spot, Weight};
use self::naming::Namer;
use self::rows::SampleRows;
use self::source::{Alarm, Source};
use crate::record::NodeRows;
use crate::record::meter::Counter;
use crate::settings::{Settings, warnings};
use crate::sys::alarm::{self, Cause, OnSignal};
use crate::sys::sync::lock;
use crate::sys::{code, image, os};

/// For each thread, how many pairs of an address and a call path are told apart.
const BINS: usize = 1 << 17;
/// The longest tick that Linux can be built with, in nanoseconds.
const LONGEST_TICK: u64 = 10_000_000;

struct Sampling {
    source: Source,
    namer: Mutex<Namer>,
    /// The process's CPU time as sampling began, plus all that a signal has accounted for since.
    explained: AtomicU64,
}

static SAMPLING: OnceLock<Sampling> = OnceLock::new();
/// The kernel's id of the thread that is naming samples, which is no work of the program's.
static NAMING_THREAD: AtomicU32 = AtomicU32::new(0);

/// Returns the period in nanoseconds at which the kernel is to take samples of itself, if it can and should.
pub(crate) fn start(settings: &Settings, rank: u32, kernel_can_sample: bool, on_signal: OnSignal) -> Option<u64> {
    if !alarm::install_handler(on_signal) {
        let sentence = "no samples are taken, because the program has a handler for SIGURG, the signal that takes them";
        warnings::warn_for_job(rank, "Samples", sentence);
        return None;
    }
    let period = settings.sample_period.map(|period| period.get().into());
    let source = Source::choose(settings.sample_source.to_string_lossy().trim(), period, rank, kernel_can_sample);
    let in_kernel = (kernel_can_sample && source.is_time() && !source.is_timer()).then(|| source.kernel_period());
    let explained = AtomicU64::new(os::cpu_time().as_nanos() as u64);
    let _ = SAMPLING.set(Sampling { source, namer: Mutex::new(Namer::new()), explained });
    in_kernel
}

/// The event that the settings ask to sample by, unless that is time.
pub(crate) fn event(settings: &Settings) -> Option<&str> {
    settings.sample_source.to_str().map(str::trim).filter(|name| settings.sampling && !source::is_timer(name))
}

pub(crate) fn is_on() -> bool {
    SAMPLING.get().is_some()
}

/// To be called before and after a library may be unloaded, so that its samples keep their names.
pub(crate) fn follow_loader() {
    if let Some(sampling) = SAMPLING.get() {
        // Before the lock, since a library's destructor can come here with the loader's.
        let segments = code::loaded_segments();
        lock(&sampling.namer).mappings.follow_loader(segments);
    }
}

/// Notes the libraries that are there now, in case they go unseen.
pub(crate) fn look_at_libraries() {
    if let Some(sampling) = SAMPLING.get() {
        lock(&sampling.namer).mappings.refresh();
    }
}

/// The samples of a thread number. Threads that use the number in turn each have their own alarm.
#[derive(Default)]
pub(crate) struct Sampler {
    /// The kernel's id of the thread that is being sampled, or 0.
    owner: AtomicU32,
    /// Only the owner locks it, and outside the handler only while `owner` is 0.
    alarm: Mutex<Option<Alarm>>,
    histogram: OnceLock<Option<Histogram>>,
    /// The owner's CPU time at its latest sample.
    cpu_time: Counter,
    /// CPU time that ended threads used after their last samples. Without it, short threads would get none.
    left_over: Counter,
    is_left_out: AtomicBool,
}

impl Sampler {
    /// Drops the samples that fall into `work`, on the owner's thread.
    pub(crate) fn without_samples<R>(&self, work: impl FnOnce() -> R) -> R {
        self.is_left_out.store(true, Relaxed);
        let result = work();
        self.is_left_out.store(false, Relaxed);
        result
    }

    /// Called on a thread as it takes the number.
    pub(crate) fn attach(&self, kernel_id: u32) {
        static SAID: Once = Once::new();
        let Some(Sampling { source, .. }) = SAMPLING.get().filter(|_| alarm::handler_is_ours()) else { return };
        let has_memory = self.histogram.get_or_init(|| Histogram::new(BINS)).is_some();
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

    /// All that was used since the latest sample. That can be far more than the period, as timers go by the tick.
    fn take_cpu_time(&self) -> u64 {
        let now = alarm::thread_cpu_time();
        let used = now.saturating_sub(self.cpu_time.get()) + self.left_over.get();
        self.cpu_time.set(now);
        self.left_over.set(0);
        used
    }
}

/// Whether `sampler` is that of the thread with this kernel id.
pub(crate) fn is_owner(sampler: &Sampler, kernel_id: u32) -> bool {
    sampler.owner.load(Relaxed) == kernel_id
}

/// Runs in the signal handler, on the sampler's thread. `node` is the one to charge, unless measuring is paused.
pub(crate) fn take_sample(sampler: &Sampler, cause: Cause, address: u64, node: Option<u32>) {
    let Some(Sampling { source, explained, .. }) = SAMPLING.get() else { return };
    let (Ok(alarm), Some(Some(histogram))) = (sampler.alarm.try_lock(), sampler.histogram.get()) else { return };

    let (period, used) = (source.kernel_period(), sampler.take_cpu_time());
    explained.fetch_add(used, Relaxed);
    if let Some(node) =
        node.filter(|_| !sampler.is_left_out.load(Relaxed) && !is_owner(sampler, NAMING_THREAD.load(Relaxed)))
    {
        // perf's clock skips the samples that fall in the kernel, whose time must not go to the next one.
        let nanoseconds = if source.is_time() && !source.is_timer() { period } else { used };
        histogram.add(Spot { address, epoch: mappings::epoch(), node }, nanoseconds);
    }
    match (&*alarm, cause) {
        (Some(Alarm::Timer(timer)), _) => timer.ring_after(period - sampler.cpu_time.get() % period),
        (Some(Alarm::Overflow(overflow)), Cause::Descriptor(descriptor)) => overflow.resume(descriptor),
        _ => {}
    }
}

/// Adds a thread's samples to its profile, whose metrics must be settled. `nodes` is indexed by node number.
///
/// `in_kernel` has a node, an address and a count for each place in the kernel. `all` are the process's samplers.
pub(crate) fn add_rows<'a>(
    sampler: &Sampler,
    all: impl Iterator<Item = &'a Sampler>,
    in_kernel: &[(u32, Option<u64>, u64)],
    nodes: &[NodeRows],
    has_paths: bool,
    profile: &mut Profile,
) {
    let Some(sampling @ Sampling { source, .. }) = SAMPLING.get() else { return };
    let mut bins = sampler.histogram.get().and_then(Option::as_ref).map(Histogram::read).unwrap_or_default();
    bins.sort_by_key(|(spot, _)| *spot);

    let mut namer = lock(&sampling.namer);
    NAMING_THREAD.store(os::thread_id(), Relaxed);
    let started = alarm::thread_cpu_time();
    // Thread 0's file speaks for the process.
    let all: Vec<&Sampler> = all.collect();
    let gap = sampling.unsampled_time(all.len()).filter(|_| profile.id.thread == 0);
    if !bins.is_empty() {
        namer.mappings.refresh();
    }
    let mut rows = SampleRows::new(profile, (!source.is_time()).then(|| (source.name(), source.period)), has_paths);
    for (spot, weight) in bins {
        // A node that is younger than the snapshot has no row to stand under.
        if let Some(&under) = nodes.get(spot.node as usize) {
            rows.add(under, namer.line(spot), weight);
        }
    }
    for &(node, address, samples) in in_kernel {
        let weight = Weight { samples, nanoseconds: samples * source.kernel_period() };
        rows.add(nodes[node as usize], namer.kernel_line(address), weight);
    }
    if !all.iter().any(|sampler| is_owner(sampler, os::thread_id())) {
        sampling.explained.fetch_add(alarm::thread_cpu_time() - started, Relaxed);
    }
    NAMING_THREAD.store(0, Relaxed);

    for (key, value) in &mut profile.metadata {
        match key.as_str() {
            keys::SAMPLE_SOURCE => *value = source.name().to_owned(),
            keys::SAMPLE_PERIOD => *value = source.period.to_string(),
            _ => {}
        }
    }
    profile.metadata.push((keys::SAMPLES.to_owned(), source.meaning()));
    let notes = [("Samples missing", gap), ("Sample names", doubt_about_names(&namer))];
    profile.metadata.extend(notes.into_iter().filter_map(|(topic, note)| Some(warnings::as_metadata(topic, note?))));
}

impl Sampling {
    /// Says so if samples stand for much less than the process did.
    fn unsampled_time(&self, threads: usize) -> Option<String> {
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

/// The preloaded library sees every `dlclose`. Without it, one library can have taken another's place unseen.
fn doubt_about_names(namer: &Namer) -> Option<String> {
    let may_have_missed = || !image::preloaded_library_is_loaded() && code::any_library_was_unloaded();
    let sentence = "libraries were unloaded, so samples in those that were loaded during the run may have the names of \
                    others; `rtau run --sample` keeps track of them";
    (namer.met_late_library && (namer.mappings.has_forgotten || may_have_missed())).then(|| sentence.to_owned())
}
