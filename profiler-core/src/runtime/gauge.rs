//! What a thread reads at an edge on the general way.

use crate::record::meter::{Counter, Gauge, Reading};
use crate::services::counters::{self, Probe, tallies};
use crate::services::kernel::{self, Watch};
use crate::services::trace::ThreadTrace;
use crate::sys::clock::{Clock, Rate};

const _: () = assert!(kernel::metrics::MAX_QUANTITIES == tallies::KERNEL_TALLIES);

/// The clock, and a thread's further counts (see [`Reading::counts`]).
pub(crate) struct ThreadGauge {
    clock: &'static Clock,
    count_width: usize,
    tally_width: usize,
    pub(crate) tallies: tallies::Totals,
    pub(crate) probe: Probe,
    pub(crate) watch: Watch,
    is_watched: bool,
    pub(crate) trace: Option<&'static ThreadTrace>,
}

impl ThreadGauge {
    pub(crate) fn new(clock: &'static Clock, trace: Option<&'static ThreadTrace>) -> Self {
        let tallies = tallies::Totals::default();
        let tally_width = counters::tallies_in_use().iter().map(|tally| tally.index() + 1).max().unwrap_or(0);
        Self {
            clock,
            trace,
            count_width: tally_width + Probe::width(),
            tally_width,
            tallies,
            probe: Probe::default(),
            watch: Watch::new(),
            is_watched: kernel::is_on(),
        }
    }

    pub(crate) fn kernel_tallies(&self) -> &[Counter] {
        &self.tallies[tallies::Tally::Kernel(0).index()..]
    }

    /// Through a pointer, so that this long path is compiled once and not for every caller.
    ///
    /// The system calls that read the counters fall between the two readings of the clock, and so are left out.
    #[inline(never)]
    fn read_with_counts(&self, consume: &mut dyn FnMut(Reading<'_>)) {
        let (tallies, trace) = (self.tallies_to_read(), self.trace.map(|trace| &trace.buffer));
        if !self.is_watched {
            let before = self.clock.ticks();
            return self.probe.read(|counts| {
                consume(Reading { before, after: self.clock.ticks(), tallies, counts, open_node: None, trace })
            });
        }
        let open_node = self.watch.open_node();
        self.watch.edge(
            self.kernel_tallies(),
            || self.clock.ticks(),
            |finish| {
                self.probe.read(|counts| {
                    let (before, after) = finish();
                    consume(Reading { before, after, tallies, counts, open_node, trace })
                })
            },
        )
    }

    fn tallies_to_read(&self) -> &[Counter] {
        &self.tallies[..self.tally_width]
    }

    #[inline]
    pub(crate) fn has_raw_clock(&self) -> bool {
        self.clock.is_raw
    }

    #[inline]
    pub(crate) fn ticks(&self) -> u64 {
        self.clock.ticks()
    }

    pub(crate) fn rate(&self) -> Rate {
        self.clock.rate()
    }

    /// How many counts a reading has besides the clock.
    pub(crate) fn count_width(&self) -> usize {
        self.count_width
    }

    /// Called on a thread as it takes this gauge over, before its first reading.
    pub(crate) fn attach(&self, kernel_id: u32) {
        self.probe.open(kernel_id);
        self.probe.attach();
    }

    /// Called on that thread after its last reading.
    pub(crate) fn detach(&self) {
        self.probe.detach();
        self.watch.detach();
    }

    /// The same readings, for a snapshot that any thread may take.
    pub(crate) fn for_snapshot(&self) -> impl Gauge {
        CrossThread(self)
    }

    /// A meter's ticks and counts as numbers that rows can sum. [`Probe::finish`] makes metrics of the sums.
    pub(crate) fn to_metrics(&self, rate: Rate, totals: &[u64]) -> Vec<u64> {
        let mut columns = vec![rate.nanoseconds(totals[0])];
        let (tallies, counts) = totals[1..].split_at(self.tally_width);
        Probe::add_columns(counts, tallies, self.watch.is_whole(), &mut columns);
        columns
    }
}

impl Gauge for ThreadGauge {
    #[inline(always)]
    fn read<R>(&self, consume: impl FnOnce(Reading<'_>) -> R) -> R {
        if !self.is_watched && self.count_width == 0 {
            let trace = self.trace.map(|trace| &trace.buffer);
            return consume(Reading { trace, ..Reading::of_clock(self.clock.ticks()) });
        }
        let (mut consume, mut result) = (Some(consume), None);
        self.read_with_counts(&mut |reading| result = consume.take().map(|consume| consume(reading)));
        result.unwrap_or_else(|| unreachable!("an edge always reads"))
    }
}

struct CrossThread<'a>(&'a ThreadGauge);

impl Gauge for CrossThread<'_> {
    fn read<R>(&self, consume: impl FnOnce(Reading<'_>) -> R) -> R {
        let counts = self.0.probe.read_from_other_thread();
        consume(Reading {
            tallies: self.0.tallies_to_read(),
            counts: &counts,
            // For the main thread's root, which another thread may start.
            trace: self.0.trace.map(|trace| &trace.buffer),
            ..Reading::of_clock(self.0.clock.ticks())
        })
    }
}
