//! Makes a parallel program from a seed. Its fault's true cost is the time that the same program saves without it.

use fastrand::Rng;
use rtau::__private::waiting::Ended;

use crate::machine::{MS, Machine, Time, US, node};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    None,
    /// Some ranks always have more of one function.
    Steady,
    /// Which ranks those are changes from step to step.
    Moving,
    /// The same in only some steps.
    Rare,
    /// One rank has more of one function, and another of a second one, in another phase.
    Cancelling,
    SmallMessages,
    LargeMessages,
    /// A token goes from rank to rank, or they go by a barrier for each.
    Turns,
    Dispatcher,
}

/// How the ranks meet after the function that can be uneven.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Meeting {
    Collective,
    Write,
    Polled,
    /// Neighbours only, in a ring: by one call, or by one for each direction.
    Halo,
    Shifts,
}

#[derive(Clone, Copy, Debug)]
pub struct Program {
    seed: u64,
    pub fault: Fault,
    pub meeting: Meeting,
    pub ranks: usize,
    steps: usize,
    /// The time of each function in a step.
    times: [f64; 3],
    /// The faulty work, as a multiple of a step's other work.
    size: f64,
    noise: f64,
    /// Whether a second phase follows, with a collective of its own.
    has_phases: bool,
    /// All ranks write output in every tenth step.
    has_output: bool,
    latency: Time,
}

fn between(random: &mut Rng, low: f64, high: f64) -> f64 {
    low * (high / low).powf(random.f64())
}

impl Program {
    pub fn new(seed: u64, most_ranks: usize) -> Self {
        use Fault::*;
        let random = &mut Rng::with_seed(seed);
        let faults = [
            None,
            None,
            None,
            Steady,
            Moving,
            Moving,
            Rare,
            Cancelling,
            SmallMessages,
            LargeMessages,
            Turns,
            Dispatcher,
        ];
        let fault = random.choice(faults).unwrap();
        let meetings =
            [Meeting::Collective, Meeting::Collective, Meeting::Write, Meeting::Polled, Meeting::Halo, Meeting::Shifts];
        let meeting = random.choice(meetings).unwrap();
        let ranks = between(random, if fault == Dispatcher { 3.0 } else { 2.0 }, most_ranks as f64 + 1.0) as usize;
        // Runs of one to eight seconds.
        let (steps, run) = (between(random, 30.0, 300.0), between(random, 1e9, 4e9));
        let weights = [(); 3].map(|()| between(random, 1.0, 5.0));
        Self {
            seed,
            fault,
            meeting,
            ranks,
            steps: steps as usize,
            times: weights.map(|weight| run / steps * weight / weights.iter().sum::<f64>()),
            size: between(random, 0.4, 1.5),
            noise: 0.015 * random.f64(),
            has_phases: random.bool() || fault == Cancelling,
            has_output: random.bool(),
            latency: between(random, 0.5, 5.0) as Time * US + US / 2,
        }
    }

    /// With `is_cured`, uneven work is shared out evenly, turns are taken at once, and the messages are not sent.
    pub fn run(&self, is_cured: bool) -> Machine {
        let mut machine = Machine::new(self.ranks, self.seed, self.latency, 5.0, self.noise);
        let random = &mut Rng::with_seed(self.seed + 1);
        if self.fault == Fault::Dispatcher {
            self.dispatch(&mut machine);
            return machine;
        }
        let count = (self.ranks / random.usize(4..=64)).max(1);
        let mut first = random.usize(..self.ranks);
        for step in 0..self.steps {
            if matches!(self.fault, Fault::Moving | Fault::Rare) {
                first = random.usize(..self.ranks);
            }
            self.step(&mut machine, step, (first, count), is_cured);
        }
        machine.collective(node("Barrier"), 0);
        machine
    }

    /// `slow` are the first slow rank and their number.
    fn step(&self, machine: &mut Machine, step: usize, slow: (usize, usize), is_cured: bool) {
        let (ranks, extra) = (self.ranks, self.size * self.times.iter().sum::<f64>());
        let uneven = |rank: usize, shift: usize| match is_cured {
            true => extra * slow.1 as f64 / ranks as f64,
            false => extra * f64::from(u8::from((rank + 2 * ranks - slow.0 - shift) % ranks < slow.1)),
        };
        for rank in 0..ranks {
            machine.work(rank, node("flux"), self.times[0]);
            let more = match self.fault {
                Fault::Steady | Fault::Moving | Fault::Cancelling => uneven(rank, 0),
                Fault::Rare if step % 4 == 1 => 4.0 * uneven(rank, 0),
                _ => 0.0,
            };
            machine.work(rank, node("chemistry"), self.times[1] + more);
            if !self.has_phases {
                machine.work(rank, node("radiation"), self.times[2]);
            }
            if self.has_output && step % 10 == 9 {
                machine.work(rank, node("output"), 2.0 * self.times[0]);
            }
        }
        self.meet(machine, extra);
        match self.fault {
            Fault::SmallMessages if !is_cured => self.send_small_messages(machine, extra),
            Fault::LargeMessages if !is_cured => {
                machine.exchange(node("Waitall"), &[1], (extra * machine.bandwidth) as u64)
            }
            Fault::Turns => self.take_turns(machine, extra / (ranks - 1) as f64, is_cured),
            _ => {}
        }
        if self.has_phases {
            for rank in 0..ranks {
                let more = if self.fault == Fault::Cancelling { 0.6 * uneven(rank, ranks / 2) } else { 0.0 };
                machine.work(rank, node("radiation"), self.times[2] + more);
            }
            machine.collective(node("Barrier"), 0);
        }
    }

    fn meet(&self, machine: &mut Machine, extra: f64) {
        match self.meeting {
            Meeting::Collective => machine.collective(node("Allreduce"), 8),
            Meeting::Write => machine.collective(node("File_write_all"), 100_000),
            Meeting::Polled => machine.polled_collective((extra as Time / 50).max(60 * US)),
            Meeting::Halo => machine.exchange(node("Waitall"), &[1, self.ranks - 1], 40_000),
            Meeting::Shifts => {
                [1, self.ranks - 1].into_iter().for_each(|to| machine.exchange(node("Sendrecv"), &[to], 20_000))
            }
        }
    }

    /// A slower network stands in for more calls, which would take long to simulate.
    fn send_small_messages(&self, machine: &mut Machine, time: f64) {
        const CALLS: u64 = 100;
        machine.latency = (time as Time / CALLS / u64::from(self.ranks.ilog2())).max(1);
        (0..CALLS).for_each(|_| machine.collective(node("Allgather"), 8));
        machine.latency = self.latency;
    }

    fn take_turns(&self, machine: &mut Machine, time: f64, is_cured: bool) {
        let by_barriers = self.ranks <= 32 && self.seed.is_multiple_of(2);
        for rank in 0..self.ranks {
            if rank > 0 && !is_cured {
                if by_barriers { machine.collective(node("Barrier"), 0) } else { machine.message(rank - 1, rank, 0) }
            }
            machine.work(rank, node("output"), time);
        }
        machine.collective(node("Barrier"), 0);
    }

    /// Rank 0 answers whichever worker asks next.
    fn dispatch(&self, machine: &mut Machine) {
        let (each, rounds) = (self.times.iter().sum::<f64>().max(MS as f64), self.steps.min(60));
        let mut idle: std::collections::BinaryHeap<_> =
            (1..self.ranks).map(|rank| std::cmp::Reverse((0, rank))).collect();
        for _ in 0..rounds * (self.ranks - 1) {
            let std::cmp::Reverse((_, worker)) = idle.pop().unwrap();
            machine.message(worker, 0, Ended::FROM_ANY);
            machine.message(0, worker, 0);
            machine.work(worker, node("chemistry"), each);
            idle.push(std::cmp::Reverse((machine.now(worker), worker)));
        }
        (1..self.ranks).for_each(|rank| machine.message(rank, 0, Ended::FROM_ANY));
    }
}
