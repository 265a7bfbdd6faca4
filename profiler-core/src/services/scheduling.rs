//! What became of a thread while it did not run: it waited for a CPU, or was blocked on other threads.
//!
//! The watching thread writes all of this, from a look at the thread about every 10 ms. It needs no stacks.

use rtau_writer::row_data::Datum;
use rtau_writer::{Profile, cpus, keys};

use crate::record::NodeRows;
use crate::record::meter::Counter;
use crate::record::table::{Entry, Table, mix};
use crate::sys::memory::{OptionalLink, leak, leak_slice};
use crate::sys::task::{Awaited, CpuSet};

/// Those of a thread number.
pub(crate) struct Scheduling {
    on_cpu: Time,
    without_cpu: Time,
    cpus: OptionalLink<&'static [Counter]>,
    waits: Table<Waits>,
}

/// In nanoseconds.
#[derive(Default)]
struct Time {
    all: Counter,
    /// The part that fell into work, and not into a wait that spins or yields.
    in_work: Counter,
    /// The part that has yet to be called one or the other.
    undecided: Counter,
}

/// The nanoseconds of one node.
struct Waits {
    node: u32,
    threads: Counter,
    lock: Counter,
}

impl Entry for Waits {
    fn hash(&self) -> u64 {
        mix(0, self.node as usize)
    }
}

/// Futexes that were awaited with a value that no mutex has.
static NO_MUTEXES: [Counter; 64] = [const { Counter::new() }; _];

/// The mutexes of the C library and of Rust both sleep on a 2. A condition variable counts, and passes 2 only once.
fn is_mutex(address: u64, value: u32) -> bool {
    const CONTENDED: u32 = 2;
    let known = &NO_MUTEXES[(mix(0, address as usize) >> 58) as usize];
    if value != CONTENDED {
        known.set(address);
    }
    known.get() != address
}

impl Scheduling {
    pub(crate) fn new() -> Self {
        Self { on_cpu: Time::default(), without_cpu: Time::default(), cpus: OptionalLink::none(), waits: Table::new() }
    }

    /// Adds the times with a CPU and without one since the last look. A blocked thread, for which `is_at_work` is
    /// `None`, has had them elsewhere.
    pub(crate) fn add_times(&self, nanoseconds: [u64; 2], is_at_work: Option<bool>) {
        for (time, nanoseconds) in [&self.on_cpu, &self.without_cpu].into_iter().zip(nanoseconds) {
            time.all.add(nanoseconds);
            let undecided = time.undecided.add(nanoseconds);
            if let Some(is_at_work) = is_at_work {
                time.in_work.add(if is_at_work { undecided } else { 0 });
                time.undecided.set(0);
            }
        }
    }

    pub(crate) fn add_wait(&self, node: u32, awaited: Awaited, nanoseconds: u64) {
        let is_lock = match awaited {
            Awaited::Futex { address, value } => is_mutex(address, value),
            Awaited::Events => false,
            Awaited::File | Awaited::Other => return,
        };
        let known = self.waits.find(mix(0, node as usize), |waits| waits.node == node);
        let waits = known.unwrap_or_else(|| self.waits.insert(Waits { node, threads: 0.into(), lock: 0.into() }));
        (if is_lock { &waits.lock } else { &waits.threads }).add(nanoseconds);
    }

    pub(crate) fn knows_cpus(&self) -> bool {
        self.cpus.get().is_some()
    }

    pub(crate) fn note_cpus(&self, cpus: &CpuSet) {
        let known = self.cpus.get().unwrap_or_else(|| leak(leak_slice(cpus.iter().map(|_| Counter::new()))));
        known.iter().zip(cpus).for_each(|(word, &bits)| word.set(bits));
        self.cpus.set(Some(known));
    }

    /// `nodes` is indexed by node number.
    pub(crate) fn add_to(&self, nodes: &[NodeRows], profile: &mut Profile) {
        let Some(words) = self.cpus.get() else { return };
        let is_allowed = |cpu: &u32| words[*cpu as usize / 64].get() >> (cpu % 64) & 1 == 1;
        let allowed: Vec<u32> = (0..64 * words.len() as u32).filter(is_allowed).collect();
        profile.metadata.push((keys::THREAD_CPUS.to_owned(), cpus::spell(&allowed)));
        let times = [
            (keys::CPU_TIME_IN_WORK, &self.on_cpu.in_work),
            (keys::RUN_DELAY, &self.without_cpu.all),
            (keys::RUN_DELAY_IN_WORK, &self.without_cpu.in_work),
        ];
        profile.metadata.extend(times.map(|(key, time)| (key.to_owned(), (time.get() / 1000).to_string())));

        let mut of_timers = vec![(0, 0); profile.timers.len()];
        for (node, waits) in self.waits.iter().filter_map(|waits| Some((nodes.get(waits.node as usize)?, waits))) {
            let (threads, lock) = &mut of_timers[node.timer];
            (*threads, *lock) = (*threads + waits.threads.get(), *lock + waits.lock.get());
        }
        let waiting = of_timers.into_iter().enumerate().filter(|(_, (threads, lock))| threads + lock > 0);
        profile.row_data.extend(waiting.map(|(timer, (threads, lock))| (timer, Datum::Waited { threads, lock })));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sleeper_has_its_delay_where_it_is_next_seen_runnable() {
        let scheduling = Scheduling::new();
        for (delay, is_at_work) in [(5, None), (1, Some(false)), (20, None), (300, Some(true)), (4000, None)] {
            scheduling.add_times([0, delay], is_at_work);
        }
        assert_eq!((scheduling.without_cpu.in_work.get(), scheduling.without_cpu.all.get()), (320, 4326));
    }

    #[test]
    fn a_futex_that_counts_is_no_mutex() {
        assert_eq!(
            [(8, 2), (16, 1), (16, 2), (8, 2)].map(|(at, value)| is_mutex(at, value)),
            [true, false, false, true]
        );
    }
}
