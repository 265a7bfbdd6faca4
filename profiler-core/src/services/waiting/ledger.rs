//! Follows one thread from one MPI call to the next.

use std::collections::{HashMap, HashSet};

use rtau_writer::calls::Kind;
use rtau_writer::row_data::Datum;
use rtau_writer::sort;
use rtau_writer::waiting::Share;

use super::held::{Held, Place};
use super::sites::Site;
use super::steps::{Clocks, Steps};
use crate::record::meter::Counter;
use crate::record::table::address;
use crate::sys::memory::{Link, OptionalLink, leak, leak_slice};

/// In microseconds. Shorter steps are not booked, and only a longer gap between two polls is asked whether it was a sleep.
const SHORTEST_STEP: u64 = 20;
/// In nanoseconds. A shorter gap between two polls holds no work to speak of.
const SPIN: u64 = 400;
/// Calls belong to one step, as those of a halo exchange do, until the work between them is one part in so many of its own.
const CLUSTER: u64 = 16;
/// What a file keeps, the heaviest first.
const WRITTEN_STEPS: usize = 512;
const WRITTEN_SHARES: usize = 1024;

/// An MPI call that has just returned.
#[derive(Clone, Copy, Default)]
pub struct Ended {
    /// The clock as it started.
    pub start: u64,
    /// The clock as it returned.
    pub end: u64,
    /// What it sent and received.
    pub bytes: u64,
    /// Any of [`Self::FOUND_NOTHING`] and [`Self::FROM_ANY`].
    pub flags: u64,
}

impl Ended {
    /// It was a test or a probe that failed.
    pub const FOUND_NOTHING: u64 = 1;
    /// It would have taken any rank's message.
    pub const FROM_ANY: u64 = 2;
}

/// How a save finds rows, by their indices.
pub struct Rows<'a> {
    /// For a site's node: its key, the row of its call, and that of its caller.
    pub site: &'a dyn Fn(u32) -> Option<(u64, usize, usize)>,
    /// The row of the program's innermost function there.
    pub place: &'a dyn Fn(Place) -> Option<usize>,
    /// For ticks.
    pub nanoseconds: &'a dyn Fn(u64) -> u64,
}

/// Only its thread writes it, but for the samples. Times are in ticks.
pub struct Ledger {
    /// By node number.
    sites: Link<&'static [OptionalLink<Site>]>,
    /// When the latest call that can wait returned, and the time in all of those, with polling.
    latest_end: Counter,
    in_calls: Counter,
    waiting: Counter,
    in_posts: Counter,
    /// What has been posted since that call.
    posted_bytes: Counter,
    /// Not 0 if that call was a poll that failed.
    is_polling: Counter,
    /// The work at which the open step ends.
    step_limit: Counter,
    shortest_step: Counter,
    ticks_per_ms: Counter,
    /// Of the time in files, the part that is in `in_calls`, and the rest.
    in_shared_files: Counter,
    in_own_files: Counter,
    /// The clock and the thread's CPU time at the latest poll that asked for that.
    cpu_mark: [Counter; 2],
    held: Held,
    steps: Steps,
}

impl Default for Ledger {
    fn default() -> Self {
        let [latest_end, in_calls, waiting, in_posts, posted_bytes, is_polling] = Default::default();
        let [shortest_step, ticks_per_ms, in_shared_files, in_own_files] = Default::default();
        Self {
            sites: Link::new(&(&[] as &[_])),
            latest_end,
            in_calls,
            waiting,
            in_posts,
            posted_bytes,
            is_polling,
            step_limit: u64::MAX.into(),
            shortest_step,
            ticks_per_ms,
            in_shared_files,
            in_own_files,
            cpu_mark: Default::default(),
            held: Held::new(),
            steps: Steps::new(),
        }
    }
}

impl Ledger {
    #[inline(always)]
    fn site(&self, node: u32) -> Option<&'static Site> {
        self.sites.get().get(node as usize)?.get()
    }

    /// That of a node's calls, once one has ended. Any thread may ask.
    pub fn kind(&self, node: u32) -> Option<Kind> {
        Some(self.site(node)?.kind)
    }

    /// To be called before a node's first call is ended. `start` is when that started.
    pub fn add_site(&self, node: u32, kind: Kind, start: u64, ticks_per_ms: u64) {
        let known = self.sites.get();
        if known.is_empty() {
            self.latest_end.set(start);
        }
        if known.len() <= node as usize {
            let larger = leak_slice((0..2 * node as usize + 2).map(|_| OptionalLink::none()));
            larger.iter().zip(*known).for_each(|(new, old)| new.set(old.get()));
            self.sites.set(leak(larger));
        }
        self.sites.get()[node as usize].set(Some(leak(Site::new(node, kind))));
        self.ticks_per_ms.set(ticks_per_ms.max(1));
        self.shortest_step.set(ticks_per_ms * SHORTEST_STEP / 1000);
    }

    /// `cpu_time` gives the thread's, in nanoseconds. False if the node needs a site first.
    #[inline(always)]
    pub fn end_call(&self, node: u32, call: Ended, cpu_time: fn() -> u64) -> bool {
        let Some(site) = self.site(node) else { return false };
        let (Ended { start, end, bytes, flags }, time) = (call, call.end.saturating_sub(call.start));
        let is_usual = || {
            let is_brief = end.wrapping_sub(self.latest_end.get()) < self.shortest_step.get();
            is_brief
                & (flags | self.is_polling.get() == 0)
                & (start.wrapping_sub(self.in_calls.get()) <= self.step_limit.get())
        };
        match site.kind {
            Kind::Post => {
                site.add(time, bytes, &self.ticks_per_ms);
                self.in_posts.add(time);
                self.posted_bytes.add(bytes);
            }
            Kind::Rendezvous if is_usual() && !self.steps.is_open() => _ = self.add_wait(site, time, bytes, end),
            Kind::Wait if is_usual() => _ = self.add_wait(site, time, bytes, end),
            Kind::Local => {}
            _ => self.end_unusual_call(site, start, end, (bytes, flags), cpu_time),
        }
        true
    }

    /// Returns the part that seems to be waiting.
    #[inline(always)]
    fn add_wait(&self, site: &Site, time: u64, bytes: u64, end: u64) -> u64 {
        let waiting = site.add(time, bytes + self.posted_bytes.get(), &self.ticks_per_ms);
        self.posted_bytes.set(0);
        self.advance(time, waiting, end);
        waiting
    }

    #[inline(always)]
    fn advance(&self, time: u64, waiting: u64, end: u64) {
        self.in_calls.add(time);
        self.waiting.add(waiting);
        self.latest_end.set(end);
        self.held.clear();
    }

    #[inline(never)]
    fn end_unusual_call(
        &self,
        site: &'static Site,
        start: u64,
        end: u64,
        (bytes, flags): (u64, u64),
        cpu_time: fn() -> u64,
    ) {
        let time = end.saturating_sub(start);
        if site.kind == Kind::OwnFile {
            site.add(time, bytes, &self.ticks_per_ms);
            self.in_own_files.add(time);
            return;
        } else if site.kind == Kind::StartUp {
            self.close_step();
            return self.advance(0, 0, end);
        }
        let (gap, has_failed) = (start.saturating_sub(self.latest_end.get()), flags & Ended::FOUND_NOTHING != 0);
        let was_idle = self.was_idle(gap, start, has_failed, cpu_time);
        self.is_polling.set(has_failed.into());
        if was_idle {
            site.between_polls.add(gap);
            self.advance(gap, gap, start);
        } else {
            self.follow_work(site, gap, end);
        }
        if flags & Ended::FROM_ANY != 0 {
            site.from_any.add(time + if was_idle { gap } else { 0 });
        }
        if was_idle && has_failed {
            site.polls.add(1);
            site.in_polls.add(time);
            return self.advance(time, time, end);
        }
        let waiting = self.add_wait(site, time, bytes, end);
        match site.kind {
            Kind::SharedFile => _ = self.in_shared_files.add(time - waiting),
            // All ranks start afresh from there.
            Kind::Rendezvous => self.close_step(),
            _ => {}
        }
        // What follows a long wait is no part of the exchange: it may be this rank's turn.
        if self.steps.is_open() && 4 * waiting >= self.steps.work_until(self.clocks()) {
            self.step_limit.set(self.step_limit.get().min(self.clocks().work + self.shortest_step.get()));
        }
    }

    /// Whether the thread has only spun or slept since a poll that failed. One that computes meanwhile is not waiting.
    fn was_idle(&self, gap: u64, now: u64, has_failed: bool, cpu_time: fn() -> u64) -> bool {
        let (was_polling, ticks_per_ms) = (self.is_polling.get() != 0, self.ticks_per_ms.get());
        if gap < self.shortest_step.get() || !(was_polling || has_failed) {
            return was_polling && gap < SPIN * ticks_per_ms / 1_000_000;
        }
        let ([marked_at, marked_time], time) = (&self.cpu_mark, cpu_time());
        let on_cpu = (time.saturating_sub(marked_time.get()) as f64 * 1e-6 * ticks_per_ms as f64) as u64;
        let (elapsed, is_marked) = (now.saturating_sub(marked_at.get()), marked_at.get() != 0);
        marked_at.set(now);
        marked_time.set(time);
        // Going to sleep and waking up take CPU time too.
        was_polling && is_marked && elapsed.saturating_sub(on_cpu) + self.shortest_step.get() / 2 >= gap - gap / 8
    }

    /// Takes in the work before a call that ends at `end`.
    fn follow_work(&self, site: &'static Site, work: u64, end: u64) {
        let before = self.clocks();
        if before.work + work > self.step_limit.get() {
            self.close_step();
        }
        if !self.steps.is_open() && end.saturating_sub(self.latest_end.get()) >= self.shortest_step.get() {
            self.steps.open(site, before);
            self.step_limit.set(before.work + work + work / CLUSTER);
        }
        self.steps.add_samples(&self.held);
    }

    /// As the latest call that can wait returned.
    fn clocks(&self) -> Clocks {
        let calls = self.in_calls.get();
        Clocks { work: self.latest_end.get().saturating_sub(calls), calls, waiting: self.waiting.get() }
    }

    /// To be called before the last save too.
    pub fn close_step(&self) {
        self.steps.close(self.clocks(), self.ticks_per_ms.get());
        self.step_limit.set(u64::MAX);
    }

    /// Takes a sample of the thread's work. It is async-signal-safe, and any thread may call it.
    pub fn hold(&self, place: Place, nanoseconds: u64) {
        self.held.add(place, nanoseconds / 100_000);
    }

    /// The waiting, the transfer and the file time of all calls that have ended.
    pub(crate) fn totals(&self) -> [u64; 3] {
        let (waiting, shared) = (self.waiting.get(), self.in_shared_files.get());
        let transfer = (self.in_calls.get() + self.in_posts.get()).saturating_sub(waiting + shared);
        [waiting, transfer, shared + self.in_own_files.get()]
    }

    /// What a profile is to say, each datum with its row.
    pub fn data(&self, rows: &Rows) -> Vec<(usize, Datum)> {
        let (mut data, mut keys, mut placed) = (Vec::new(), HashMap::new(), HashSet::new());
        let sites = self.sites.get().iter().filter_map(OptionalLink::get);
        for site in sites.filter(|site| !matches!(site.kind, Kind::Local | Kind::StartUp)) {
            let Some((key, call, caller)) = (rows.site)(site.node) else { continue };
            keys.insert(site.node, (key, call));
            data.extend(placed.insert(key).then_some((caller, Datum::Site(key))));
            data.extend(site.sizes(key, rows.nanoseconds).into_iter().map(|sizes| (call, Datum::Sizes(sizes))));
            data.extend(site.polls(key, rows.nanoseconds).map(|polls| (call, Datum::Polls(polls))));
        }

        let mut kinds: Vec<_> = self.steps.kinds.iter().collect();
        sort::largest_first(&mut kinds, |kind| kind.length() as f64);
        let mut written = HashMap::new();
        for (kind, &(key, call)) in
            kinds.into_iter().take(WRITTEN_STEPS).filter_map(|it| Some((it, keys.get(&it.node)?)))
        {
            let steps = kind.record(key, rows.nanoseconds);
            written.insert(address(kind), steps);
            data.push((call, Datum::Steps(steps)));
        }
        let mut weights = HashMap::<(usize, usize), u64>::new();
        for share in self.steps.shares.iter().filter(|share| written.contains_key(&address(share.kind))) {
            let Some(row) = (rows.place)(share.place) else { continue };
            *weights.entry((row, address(share.kind))).or_default() += share.weight.get();
        }
        let mut weights: Vec<_> = weights.into_iter().collect();
        sort::largest_first(&mut weights, |&(_, weight)| weight as f64);
        data.extend(weights.into_iter().take(WRITTEN_SHARES).map(|((row, kind), weight)| {
            let steps = written[&kind];
            (row, Datum::Share(Share { site: steps.site, class: steps.class, is_late: steps.is_late, weight }))
        }));
        data
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use rtau_writer::waiting::{Polls, Sizes};

    use super::*;

    thread_local!(static CPU_TIME: Cell<u64> = const { Cell::new(0) });

    /// A tick is a nanosecond. Node 1 is a barrier, and the others can wait.
    #[derive(Default)]
    struct Script(Ledger, Cell<u64>);

    impl Script {
        /// Times are in microseconds.
        fn call(&self, node: u32, (asleep, work, time): (u64, u64, u64), bytes: u64, flags: u64) {
            let start = self.1.get() + 1000 * (asleep + work);
            self.1.set(start + 1000 * time);
            CPU_TIME.set(CPU_TIME.get() + 1000 * (work + time));
            if self.0.kind(node).is_none() {
                self.0.add_site(node, if node == 1 { Kind::Rendezvous } else { Kind::Wait }, 0, 1_000_000);
            }
            assert!(self.0.end_call(node, Ended { start, end: self.1.get(), bytes, flags }, || CPU_TIME.get()));
        }

        fn data(&self) -> Vec<String> {
            self.0.close_step();
            let place = |place| if let Place::Node(row) = place { Some(row as usize) } else { None };
            let rows =
                Rows { site: &|node| Some((node.into(), 0, 0)), place: &place, nanoseconds: &|ticks| ticks / 1000 };
            let mut data: Vec<_> =
                self.0.data(&rows).into_iter().map(|(row, datum)| format!("{datum} @{row}")).collect();
            data.sort();
            data
        }
    }

    #[test]
    fn only_calls_near_the_shortest_of_their_size_are_quick() {
        let script = Script::default();
        [(9, 8), (4, 8), (5, 100), (9, 8), (7, 256)]
            .into_iter()
            .for_each(|(time, bytes)| script.call(2, (0, 0, time), bytes, 0));
        let small =
            Sizes { site: 2, class: 0, calls: 4, time: 27, bytes: 124, shortest: 4, quick_calls: 2, quick_time: 9 };
        assert_eq!(
            script.data(),
            ["site 2 @0".to_owned(), format!("sizes {small} @0"), "sizes 2 1 1 7 256 7 1 7 @0".into()]
        );
    }

    #[test]
    fn a_step_spans_an_exchange_and_ends_at_a_barrier() {
        let script = Script::default();
        for (work, wait) in [(1000, 1), (200, 801), (1000, 1)] {
            script.0.hold(Place::Node(work as u32), 10_000_000);
            script.call(2, (0, work, 1), 0, 0);
            script.call(3, (0, 4, wait), 0, 0);
            script.call(1, (0, 6, 1), 0, 0);
        }
        let steps: Vec<_> =
            script.data().into_iter().filter(|it| it.starts_with("steps") || it.starts_with("share")).collect();
        // Each is 1.013 ms long, which is 2 to the power of 79.8 / 4 nanoseconds, and 79 times 8 is 632.
        assert_eq!(
            steps,
            [
                "share 2 633 0 100 @200",
                "share 2 639 1 200 @1000",
                "steps 2 633 0 1 210 803 800 1 @0",
                "steps 2 639 1 2 2020 6 0 2 @0"
            ]
        );
    }

    #[test]
    fn sleeping_and_spinning_between_polls_are_waiting_but_computing_is_not() {
        let script = Script::default();
        [(0, 500), (300, 5), (0, 0), (0, 300), (0, 10)]
            .into_iter()
            .for_each(|(asleep, work)| script.call(2, (asleep, work, 1), 0, Ended::FOUND_NOTHING));
        script.call(2, (300, 0, 1), 0, 0);
        script.call(2, (300, 0, 1), 0, 0);
        let polls = Polls { site: 2, calls: 2, time: 2, between: 605, from_any: 0 };
        assert_eq!(script.data()[0], format!("polls {polls} @0"));
    }

    #[test]
    fn a_long_stretch_keeps_its_proportions_in_bounded_memory() {
        let script = Script::default();
        (0..4000).for_each(|index| script.0.hold(Place::Node(u32::from(index >= 3000)), 10_000_000));
        script.call(1, (0, 40_000_000, 1), 0, 0);
        let data = script.data();
        let weight = |row: &str| {
            data.iter()
                .find(|it| it.starts_with("share") && it.ends_with(row))
                .unwrap()
                .split(' ')
                .nth(4)
                .unwrap()
                .parse::<u64>()
                .unwrap()
        };
        assert_eq!(weight("@0") + weight("@1"), 400_000);
        assert!((250_000..350_000).contains(&weight("@0")), "{data:?}");
    }
}
