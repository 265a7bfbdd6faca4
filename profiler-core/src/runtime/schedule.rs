//! When a rank makes its periodic saves, which are all that is left of a job that gets SIGKILL.
//!
//! Saves come in rounds. The ranks take their turns at different times within a round, so that the file system sees an
//! even flow. No rank tells another: each works the same rounds out from the job's size.

use std::time::Duration;

use crate::settings::triggers::{Interval, Periodic};

/// The first round, and the least time between two.
const MINUTE: Duration = Duration::from_secs(60);
const LONGEST_GAP: Duration = Duration::from_secs(3600);
/// For the whole job. It leaves room below 50, since turns are not perfectly even.
const FILES_PER_SECOND: f64 = 40.0;
/// The run lasts at least this many times as long as its saves.
const RUN_PER_SAVE: u32 = 1000;

/// What a rank knows of its job.
#[derive(Clone, Copy)]
pub(super) struct Job {
    pub(super) rank: u32,
    /// How many files one save of all ranks writes.
    pub(super) files: u64,
}

/// All times count from the start of measuring.
pub(super) struct Schedule {
    periodic: Periodic,
    /// When the current round begins.
    round: Duration,
    spent: Duration,
}

impl Schedule {
    pub(super) fn new(periodic: Periodic) -> Self {
        let round = match periodic {
            Periodic::Auto => MINUTE,
            Periodic::Every(Interval(Some(_))) => Duration::ZERO,
            Periodic::Every(Interval(None)) => Duration::MAX,
        };
        Self { periodic, round, spent: Duration::ZERO }
    }

    /// When this rank saves next. `job` is asked only once the round has begun, as ranks and threads come late.
    pub(super) fn due(&self, now: Duration, job: impl FnOnce() -> Job) -> Duration {
        if now < self.round {
            return self.round;
        }
        let job = job();
        // Steps of the golden ratio spread any number of ranks evenly.
        self.round + self.length_of_round(job).mul_f64(1.0 - (f64::from(job.rank) * 0.618_033_988_749_895).fract())
    }

    pub(super) fn note_save(&mut self, start: Duration, end: Duration, job: Job) {
        let (cost, length) = (end - start, self.length_of_round(job));
        let turn = self.due(start, || job) - self.round;
        self.spent += cost;
        self.round = match self.periodic {
            Periodic::Auto => {
                let gap = (self.round / 2).clamp(MINUTE, LONGEST_GAP).max(length);
                // A process that was suspended does not make up for the rounds that it missed.
                (self.round + gap).max((end + MINUTE / 2).saturating_sub(turn)).max((self.spent + cost) * RUN_PER_SAVE)
            }
            // Saves that take longer than the interval still leave the file system a pause.
            Periodic::Every(_) => (self.round + length).max((end + length / 2).saturating_sub(turn)),
        };
    }

    fn length_of_round(&self, job: Job) -> Duration {
        match self.periodic {
            Periodic::Auto => Duration::from_secs_f64(job.files as f64 / FILES_PER_SECOND),
            Periodic::Every(Interval(interval)) => interval.unwrap_or_default(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DAY: Duration = Duration::from_secs(86_400);

    /// The seconds at which a rank saves within a day.
    fn saves(periodic: Periodic, job: Job, cost: Duration) -> impl Iterator<Item = f64> {
        let mut schedule = Schedule::new(periodic);
        std::iter::from_fn(move || {
            let start = Some(schedule.due(DAY, || job)).filter(|&start| start < DAY)?;
            schedule.note_save(start, start + cost, job);
            Some(start.as_secs_f64())
        })
    }

    #[test]
    fn a_small_job_saves_after_a_minute_and_then_less_and_less_often() {
        let times: Vec<_> = saves(Periodic::Auto, Job { rank: 0, files: 4 }, Duration::ZERO).map(f64::floor).collect();
        assert_eq!(times[..6], [60.0, 120.0, 180.0, 270.0, 405.0, 607.0]);
        assert_eq!(times[times.len() - 1] - times[times.len() - 2], 3600.0);
    }

    #[test]
    fn slow_saves_stay_within_a_thousandth_of_the_run() {
        let times: Vec<_> =
            saves(Periodic::Auto, Job { rank: 0, files: 4 }, Duration::from_secs(2)).map(f64::floor).collect();
        assert_eq!(times[..3], [60.0, 4000.0, 6000.0]);
        assert!((2..).zip(&times[1..]).all(|(count, time)| 2.0 * f64::from(count) <= time / 1000.0), "{times:?}");
    }

    #[test]
    fn a_large_job_writes_under_fifty_files_in_any_second() {
        for ranks in [64, 1000, 30_000] {
            let mut files = vec![0; DAY.as_secs() as usize];
            for job in (0..ranks).map(|rank| Job { rank, files: ranks.into() }) {
                saves(Periodic::Auto, job, Duration::from_millis(1)).for_each(|time| files[time as usize] += 1);
            }
            assert!((35..50).contains(files.iter().max().unwrap()), "{ranks} ranks: {:?}", files.iter().max());
        }
    }

    #[test]
    fn a_chosen_interval_is_kept_and_spreads_the_ranks_over_it() {
        let every = Periodic::Every(Interval(Some(Duration::from_secs(10))));
        let of_rank = |rank, cost| saves(every, Job { rank, files: 1 }, Duration::from_secs(cost));
        assert_eq!(Vec::from_iter(of_rank(0, 1).take(3)), [10.0, 20.0, 30.0]);
        assert_eq!(Vec::from_iter(of_rank(0, 20).take(3)), [10.0, 35.0, 60.0]);
        let mut ranks_per_second = [0; 10];
        (1..=1000).for_each(|rank| ranks_per_second[of_rank(rank, 0).next().unwrap() as usize] += 1);
        assert!(ranks_per_second.iter().all(|ranks| (98..=102).contains(ranks)), "{ranks_per_second:?}");
        assert_eq!(saves(Periodic::Every(Interval(None)), Job { rank: 0, files: 1 }, Duration::ZERO).count(), 0);
    }
}
