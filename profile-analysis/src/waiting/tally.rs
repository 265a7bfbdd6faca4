//! Each site's numbers, summed over the ranks. Times are in microseconds.

use foldhash::HashMap;
use rtau_writer::row_data::Datum;
use rtau_writer::waiting::Polls;

use crate::{Thread, TimerId};

/// By the sites' keys.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tallies(pub(super) HashMap<u64, SiteTally>);

#[derive(Clone, Debug, Default)]
pub(super) struct SiteTally {
    pub call: Option<TimerId>,
    /// The row of its line, or the timer that it is called in.
    pub caller: Option<TimerId>,
    /// By the class of the size, and by that of each rank's shortest call.
    pub sizes: HashMap<(u64, u32), Calls>,
    /// The most time that one thread spends in the calls of one size.
    pub most_time: f64,
    pub polls: f64,
    pub in_polls: f64,
    pub between_polls: f64,
    pub from_any: f64,
    /// By the class of their length, and whether they were late.
    pub steps: HashMap<(u64, bool), Steps>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Calls {
    pub calls: f64,
    pub time: f64,
    pub bytes: f64,
    pub shortest: f64,
    pub quick_calls: f64,
    pub quick_time: f64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Steps {
    pub count: f64,
    pub work: f64,
    pub in_calls: f64,
    pub waiting: f64,
    pub samples: f64,
    /// The weight of each row's samples.
    pub shares: HashMap<TimerId, f64>,
    /// The rank that has the most of them, with its count.
    pub most: (u32, f64),
}

fn microseconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1000.0
}

/// A thread's time between polls that failed, and its time in calls that take any rank's message.
pub(crate) fn polled(thread: &Thread) -> (f64, f64) {
    let add = |(idle, any), (_, datum): &(TimerId, Datum)| match *datum {
        Datum::Polls(Polls { between, from_any, .. }) => (idle + microseconds(between), any + microseconds(from_any)),
        _ => (idle, any),
    };
    thread.row_data.iter().fold((0.0, 0.0), add)
}

impl Tallies {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, thread: &Thread) {
        for &(row, ref datum) in &thread.row_data {
            match *datum {
                Datum::Site(key) => self.0.entry(key).or_default().caller = Some(row),
                Datum::Sizes(it) if it.calls > 0 => {
                    let half_octaves = (2.0 * (it.shortest.max(1) as f64).log2()) as u32;
                    let site = self.of_call(it.site, row);
                    site.most_time = site.most_time.max(microseconds(it.time));
                    let sum = site.sizes.entry((it.class, half_octaves)).or_default();
                    sum.shortest =
                        if sum.calls > 0.0 { sum.shortest } else { f64::INFINITY }.min(microseconds(it.shortest));
                    sum.calls += it.calls as f64;
                    sum.time += microseconds(it.time);
                    sum.bytes += it.bytes as f64;
                    sum.quick_calls += it.quick_calls.min(it.calls) as f64;
                    sum.quick_time += microseconds(it.quick_time);
                }
                Datum::Polls(it) => {
                    let site = self.of_call(it.site, row);
                    site.polls += it.calls as f64;
                    site.in_polls += microseconds(it.time);
                    site.between_polls += microseconds(it.between);
                    site.from_any += microseconds(it.from_any);
                }
                Datum::Steps(it) if it.count > 0 => {
                    let sum = self.of_call(it.site, row).steps.entry((it.class, it.is_late != 0)).or_default();
                    sum.count += it.count as f64;
                    sum.work += microseconds(it.work);
                    sum.in_calls += microseconds(it.in_calls);
                    sum.waiting += microseconds(it.waiting);
                    sum.samples += it.samples as f64;
                    if it.count as f64 > sum.most.1 {
                        sum.most = (thread.id.rank, it.count as f64);
                    }
                }
                Datum::Share(it) if it.weight > 0 => {
                    let steps =
                        self.0.entry(it.site).or_default().steps.entry((it.class, it.is_late != 0)).or_default();
                    *steps.shares.entry(row).or_default() += it.weight as f64;
                }
                _ => {}
            }
        }
    }

    fn of_call(&mut self, key: u64, call: TimerId) -> &mut SiteTally {
        let site = self.0.entry(key).or_default();
        site.call = Some(call);
        site
    }

    /// Each with its call and its caller, in an order that does not vary.
    pub(super) fn sites(&self) -> Vec<(TimerId, TimerId, &SiteTally)> {
        let mut sites: Vec<_> = self.0.iter().collect();
        rtau_writer::sort::by_key(&mut sites, |(key, _)| **key);
        sites.into_iter().filter_map(|(_, site)| Some((site.call?, site.caller?, site))).collect()
    }
}
