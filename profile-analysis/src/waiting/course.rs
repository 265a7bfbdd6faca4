//! The run over time: the ranks' bins on one grid, and what changes in them.

use rtau_writer::waiting::BINS_KEY;
use serde::Serialize;

use crate::grouping::grouped;
use crate::{Summary, Thread};

/// The most bins that a job has. Its ranks do not all start together.
const MAX_BINS: u64 = 72;
/// Memory is said to grow if it gains so many bytes, and such a share of itself, in the second half of the run.
const GROWTH: (f64, f64) = (16e6, 0.1);
/// The share of the run by which waiting has to rise.
const RISE: f64 = 0.15;

/// One stretch of time. The shares are of the mean rank's main thread, and leave out start-up and pauses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Bin {
    /// Outside MPI and files.
    pub work: f64,
    /// For other ranks.
    pub waiting: f64,
    /// The rest of MPI's communication.
    pub transfer: f64,
    /// In MPI's file calls, in timed ones of the C library, or blocked in reading or writing.
    pub file: f64,
    /// The most that any rank had at its end.
    pub resident_bytes: f64,
}

/// A rank whose memory is still growing when the run ends.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Growth {
    pub rank: u32,
    /// Microseconds from its start, and bytes.
    pub from: (f64, f64),
    pub to: (f64, f64),
}

/// Waiting that is not there from the start.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rise {
    /// From the start of the job.
    pub at_us: f64,
    pub is_gradual: bool,
    /// Shares of the time: before that, and at the end.
    pub before: f64,
    pub after: f64,
}

/// All ranks' bins so far.
#[derive(Clone, Debug, Default)]
pub struct Course {
    /// In nanoseconds.
    width: u64,
    /// The number of the first bin, counted from 1970.
    first: u64,
    sums: Vec<Bin>,
    ranks: f64,
    pub(crate) growths: Vec<Growth>,
}

/// From the start of the job. Empty if the profiles have none.
///
/// A rank that is always early takes its waiting for transfer. So the bins keep only as much of that as the sites have.
pub fn bins(summary: &Summary) -> Vec<Bin> {
    let mut bins = summary.course.bins();
    let of_sites: f64 = super::sites::of(summary).iter().map(|site| site.all.transfer_us).sum();
    let kept = (of_sites / (bins.iter().map(|bin| bin.transfer).sum::<f64>() * summary.course.bin_us())).min(1.0);
    for bin in &mut bins {
        (bin.waiting, bin.transfer) = (bin.waiting + (1.0 - kept) * bin.transfer, kept * bin.transfer);
    }
    bins
}

impl Bin {
    fn run(&self) -> f64 {
        self.work + self.waiting + self.transfer + self.file
    }

    fn add(&mut self, other: &Self, factor: f64) {
        self.work += factor * other.work;
        self.waiting += factor * other.waiting;
        self.transfer += factor * other.transfer;
        self.file += factor * other.file;
        self.resident_bytes = self.resident_bytes.max(other.resident_bytes);
    }
}

impl Course {
    fn parse(text: &str) -> Option<Self> {
        let mut parts = text.split(';');
        let (width, first) = parts.next()?.split_once(' ')?;
        let bin = |part: &str| {
            let mut numbers = part.split(' ').map(|number| number.parse::<u64>().ok().map(|it| it as f64));
            let [work, waiting, transfer, file] = [(); 4].map(|()| Some(numbers.next()?? / 1000.0));
            Some(Bin {
                work: work?,
                waiting: waiting?,
                transfer: transfer?,
                file: file?,
                resident_bytes: 1024.0 * numbers.next()??,
            })
        };
        let sums: Vec<Bin> = parts.take(MAX_BINS as usize).map(bin).collect::<Option<_>>()?;
        let (width, first) = (width.parse::<u64>().ok()?, first.parse::<u64>().ok()?);
        let is_sound =
            width.is_power_of_two() && width < 1 << 50 && first.checked_mul(width)? < 1 << 63 && !sums.is_empty();
        is_sound.then_some(Self { width, first, sums, ranks: 1.0, growths: Vec::new() })
    }

    pub(crate) fn add(&mut self, main: &Thread) {
        let Some(mut new) = main.metadata.get(BINS_KEY).and_then(|text| Self::parse(&text)) else { return };
        // A trace's buffers fill as the run goes on.
        let is_traced = || main.metadata.get("TAU_TRACE").is_some_and(|value| value == "on");
        self.growths.extend(new.growth(main.id.rank).filter(|_| !is_traced()));
        if self.sums.is_empty() {
            (self.width, self.first) = (new.width, new.first);
        }
        loop {
            if new.width < self.width {
                new.double();
            } else if self.width < new.width {
                self.double();
            } else {
                // The clock of its node is wrong.
                if new.first > self.end() || new.end() < self.first {
                    new.first = self.first;
                }
                if self.end().max(new.end()) - self.first.min(new.first) <= MAX_BINS {
                    break;
                }
                self.double();
            }
        }
        let first = self.first.min(new.first);
        self.sums.splice(..0, vec![Bin::default(); (self.first - first) as usize]);
        self.first = first;
        self.sums.resize((self.end().max(new.end()) - first) as usize, Bin::default());
        self.sums[(new.first - first) as usize..].iter_mut().zip(&new.sums).for_each(|(sum, bin)| sum.add(bin, 1.0));
        self.ranks += 1.0;
    }

    /// One rank's bins, on the grid of the job's. Its own split of MPI's time is not to be trusted.
    pub fn of_rank(&self, main: &Thread) -> Option<Vec<Bin>> {
        let mut own = Self::parse(&main.metadata.get(BINS_KEY)?).filter(|own| own.width <= self.width)?;
        while own.width < self.width {
            own.double();
        }
        let late = own.first.checked_sub(self.first).filter(|_| own.end() <= self.end()).unwrap_or(0);
        own.sums.splice(..0, vec![Bin::default(); late as usize]);
        own.sums.resize(self.sums.len(), Bin::default());
        Some(own.sums)
    }

    fn end(&self) -> u64 {
        self.first + self.sums.len() as u64
    }

    fn double(&mut self) {
        let pairs = grouped((self.first..).zip(&self.sums).map(|(number, bin)| (number / 2, bin)));
        let merge = |(_, bins): (u64, Vec<&Bin>)| {
            let mut sum = Bin::default();
            bins.into_iter().for_each(|bin| sum.add(bin, 0.5));
            sum
        };
        (self.sums, self.first, self.width) = (pairs.into_iter().map(merge).collect(), self.first / 2, 2 * self.width);
    }

    /// The width of a bin.
    pub fn bin_us(&self) -> f64 {
        self.width as f64 / 1000.0
    }

    fn bins(&self) -> Vec<Bin> {
        let mean = |sum: &Bin| {
            let mut mean = Bin::default();
            mean.add(sum, 1.0 / self.ranks);
            mean
        };
        self.sums.iter().map(mean).collect()
    }

    /// Those that lie mostly within the run, each with the microseconds from the start to its middle.
    fn of_run(&self) -> Vec<(f64, Bin)> {
        let bins =
            self.bins().into_iter().enumerate().map(|(number, bin)| ((number as f64 + 0.5) * self.bin_us(), bin));
        bins.filter(|(_, bin)| bin.run() > 0.5).collect()
    }

    /// Memory that has grown in each of the last three sixths of the run.
    fn growth(&self, rank: u32) -> Option<Growth> {
        let bins: Vec<_> = self.of_run().into_iter().map(|(time, bin)| (time, bin.resident_bytes)).collect();
        let (last, sixth) = (bins.len().checked_sub(1)?, Some(bins.len() / 6).filter(|&sixth| sixth >= 2)?);
        let (half, gain) = (last - 3 * sixth, |from: usize, to: usize| bins[to].1 - bins[from].1);
        let is_steady = |end: &usize| gain(end - sixth, *end) >= gain(half, last) / 10.0;
        let start = (sixth..=last).rev().take_while(is_steady).last()? - sixth;
        let start = (start..half).rfind(|&at| gain(start, at) <= gain(start, last) / 50.0).unwrap_or(start);
        let is_growing = start <= half && gain(half, last) >= GROWTH.0.max(GROWTH.1 * bins[half].1);
        is_growing.then_some(Growth { rank, from: bins[start], to: bins[last] })
    }

    /// Fits a step and a ramp to the share of time in MPI, from each moment on, and takes the best. The split of that
    /// time will not do: it changes when a rank first sees a short call.
    pub(crate) fn rise(&self) -> Option<Rise> {
        let bins: Vec<_> =
            self.of_run().into_iter().map(|(time, bin)| (time, (bin.waiting + bin.transfer) / bin.run())).collect();
        let count = Some(bins.len()).filter(|&count| count >= 12)?;
        let mean = |values: &mut dyn Iterator<Item = f64>| values.sum::<f64>() / count as f64;
        let level = mean(&mut bins.iter().map(|&(_, share)| share));
        let highest = bins.windows(4).map(|few| few.iter().map(|it| it.1).sum::<f64>() / 4.0).fold(0.0, f64::max);
        let fit = |(start, is_gradual): (usize, bool)| {
            let ramp = |at: usize| (at + 1).saturating_sub(start) as f64 / (count - start) as f64;
            let shape = |at: usize| if is_gradual { ramp(at) } else { f64::from(u8::from(at >= start)) };
            let middle = mean(&mut (0..count).map(shape));
            let variance = mean(&mut (0..count).map(|at| (shape(at) - middle).powi(2)));
            let height = mean(&mut (0..count).map(|at| (shape(at) - middle) * bins[at].1)) / variance;
            let before = level - height * middle;
            let at_us = if start == 0 { 0.0 } else { bins[start].0 - self.bin_us() / 2.0 };
            // Bins that are shorter than a step go up and down with it, which evens out over a few of them.
            let misfits: Vec<f64> = (0..count).map(|at| bins[at].1 - before - height * shape(at)).collect();
            let noise = mean(&mut misfits.windows(4).map(|few| few.iter().sum::<f64>().powi(2) / 4.0));
            let rise = Rise { at_us, is_gradual, before: before.max(0.0), after: (before + height).min(highest) };
            (height * height * variance, noise, rise)
        };
        let shapes = (0..count - count / 8).flat_map(|start| [(start, true), (start, false)]);
        let (explained, noise, rise) = shapes.map(fit).max_by(|a, b| a.0.total_cmp(&b.0))?;
        let (Rise { before, after, .. }, is_plain) = (rise, explained * count as f64 >= 12.0 * noise);
        // For the same work, there is twice the waiting.
        let has_doubled = after * (1.0 - before) >= 2.0 * before * (1.0 - after);
        // Most programs set themselves up before they communicate.
        let is_set_up = !rise.is_gradual && rise.at_us < bins[count / 5].0;
        (is_plain && !is_set_up && after >= before + RISE && has_doubled).then_some(rise)
    }
}
