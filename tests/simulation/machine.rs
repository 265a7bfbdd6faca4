//! Runs a parallel program on a fake clock, through the runtime's own ledger, and writes its profiles.

use std::cell::Cell;
use std::path::Path;

use fastrand::Rng;
use rtau::__private::waiting::{Ended, Ledger, Place, Rows};
use rtau_writer::calls::Kind;
use rtau_writer::{Metric, Profile, ROOT, ThreadId, Timer, Totals, Unit, Value, write_profile};

/// Nanoseconds.
pub type Time = u64;
pub const US: Time = 1000;
pub const MS: Time = 1000 * US;

/// The timers, whose indices are their nodes and their rows. A call has one for each of its sites.
pub const TIMERS: [&str; 14] = [
    ROOT,
    "flux",
    "chemistry",
    "radiation",
    "output",
    "MPI_Allreduce()",
    "MPI_Allgather()",
    "MPI_Barrier()",
    "MPI_Sendrecv()",
    "MPI_Waitall()",
    "MPI_Send()",
    "MPI_Recv()",
    "MPI_Test()",
    "MPI_File_write_all()",
];

pub fn node(name: &str) -> usize {
    TIMERS.iter().position(|timer| timer.trim_start_matches("MPI_").trim_end_matches("()") == name).unwrap()
}

thread_local!(static CPU_TIME: Cell<Time> = const { Cell::new(0) });

#[derive(Default)]
struct Rank {
    now: Time,
    asleep: Time,
    next_look: Time,
    ledger: Ledger,
    timers: [(u64, Time); TIMERS.len()],
}

pub struct Machine {
    ranks: Vec<Rank>,
    random: Rng,
    /// Apart from the noise, so that a program and its cure get the same of that.
    looks: Rng,
    pub latency: Time,
    /// Bytes in a nanosecond.
    pub bandwidth: f64,
    /// The standard deviation of any piece of work, as a share of it.
    pub noise: f64,
}

impl Machine {
    pub fn new(ranks: usize, seed: u64, latency: Time, bandwidth: f64, noise: f64) -> Self {
        let (random, mut looks) = (Rng::with_seed(seed), Rng::with_seed(!seed));
        let ranks =
            (0..ranks).map(|_| Rank { now: MS, next_look: MS + looks.u64(..10 * MS), ..Rank::default() }).collect();
        Self { ranks, random, looks, latency, bandwidth, noise }
    }

    pub fn size(&self) -> usize {
        self.ranks.len()
    }

    pub fn now(&self, rank: usize) -> Time {
        self.ranks[rank].now
    }

    pub fn run_time(&self) -> Time {
        self.ranks.iter().map(|rank| rank.now - MS).max().unwrap()
    }

    /// About normal, with a deviation of 1.
    fn deviate(&mut self) -> f64 {
        2.0 * ((0..3).map(|_| self.random.f64()).sum::<f64>() - 1.5)
    }

    pub fn work(&mut self, rank: usize, function: usize, time: f64) {
        let time = (time * (1.0 + self.noise * self.deviate())) as Time;
        let rank = &mut self.ranks[rank];
        rank.timers[function] = (rank.timers[function].0 + 1, rank.timers[function].1 + time);
        // The watcher's looks, of which those into calls count for nothing.
        while rank.next_look < rank.now + time {
            let gap = self.looks.u64(5 * MS..15 * MS);
            if rank.next_look >= rank.now {
                rank.ledger.hold(Place::Node(function as u32), gap);
            }
            rank.next_look += gap;
        }
        rank.now += time;
    }

    /// It varies by up to a third, and one in a hundred takes three times as long.
    pub fn transfer(&mut self, hops: u32, bytes: u64) -> Time {
        let factor = (1.0 + self.random.f64() / 3.0) * if self.random.u8(..100) == 0 { 3.0 } else { 1.0 };
        (factor * (f64::from(hops) * self.latency as f64 + bytes as f64 / self.bandwidth)) as Time
    }

    /// A call that returns at `end`, or at once.
    pub fn call(&mut self, rank: usize, call: usize, end: Time, bytes: u64, flags: u64) {
        let rank = &mut self.ranks[rank];
        let (start, end) = (rank.now, end.max(rank.now + self.latency / 10));
        if rank.ledger.kind(call as u32).is_none() {
            rank.ledger.add_site(call as u32, Kind::of(TIMERS[call]), MS, MS);
        }
        CPU_TIME.set(start - rank.asleep);
        rank.ledger.end_call(call as u32, Ended { start, end, bytes, flags }, || CPU_TIME.get());
        rank.timers[call] = (rank.timers[call].0 + 1, rank.timers[call].1 + end - start);
        rank.now = end;
    }

    fn end_of_collective(&mut self, bytes: u64) -> Time {
        self.run_time() + MS + self.transfer(self.size().ilog2(), bytes)
    }

    pub fn collective(&mut self, call: usize, bytes: u64) {
        let end = self.end_of_collective(bytes);
        (0..self.size()).for_each(|rank| self.call(rank, call, end, bytes, 0));
    }

    /// A collective that is not blocking, which each rank tests for between sleeps.
    pub fn polled_collective(&mut self, sleep: Time) {
        let (end, test) = (self.end_of_collective(8), node("Test"));
        for rank in 0..self.size() {
            while self.now(rank) < end {
                self.call(rank, test, 0, 0, Ended::FOUND_NOTHING);
                let it = &mut self.ranks[rank];
                (it.now, it.asleep, it.timers[0].1) = (it.now + sleep, it.asleep + sleep, it.timers[0].1 + sleep);
            }
            self.call(rank, test, 0, 0, 0);
        }
    }

    /// Each rank waits for those at these distances round a ring.
    pub fn exchange(&mut self, call: usize, distances: &[usize], bytes: u64) {
        let arrivals: Vec<Time> = self.ranks.iter().map(|rank| rank.now).collect();
        for rank in 0..self.size() {
            let last = distances
                .iter()
                .map(|distance| arrivals[(rank + distance) % self.size()])
                .fold(arrivals[rank], Time::max);
            let end = last + self.transfer(1, bytes);
            self.call(rank, call, end, bytes, 0);
        }
    }

    /// A small message, which its sender does not wait for.
    pub fn message(&mut self, from: usize, to: usize, flags: u64) {
        let arrival = self.now(from) + self.transfer(1, 8);
        self.call(from, node("Send"), 0, 8, 0);
        self.call(to, node("Recv"), arrival, 8, flags);
    }

    pub fn write(&self, directory: &Path) {
        for (number, rank) in (0..).zip(&self.ranks) {
            let timer = |(name, &(calls, time)): (&&str, &(u64, Time))| Timer {
                name: name.to_string(),
                location: None,
                group: if name.starts_with("MPI_") { "MPI" } else { "TAU_USER" }.to_owned(),
                totals: Totals { calls, subrs: 0, values: vec![Value { exclusive: time, inclusive: time }] },
            };
            let mut timers: Vec<Timer> = TIMERS.iter().zip(&rank.timers).map(timer).collect();
            (timers[0].totals.calls, timers[0].totals.values[0].inclusive) = (1, rank.now - MS);
            rank.ledger.close_step();
            let place = |place| if let Place::Node(node) = place { Some(node as usize) } else { None };
            let rows = Rows {
                site: &|node| Some((node.into(), node as usize, 0)),
                place: &place,
                nanoseconds: &|ticks| ticks,
            };
            let profile = Profile {
                id: ThreadId { rank: number, ..ThreadId::default() },
                metrics: vec![Metric { name: "TIME".to_owned(), unit: Unit::Nanoseconds }],
                timers,
                row_data: rank.ledger.data(&rows),
                ..Profile::default()
            };
            write_profile(directory, &profile).unwrap();
        }
    }
}
