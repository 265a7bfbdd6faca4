//! Ranks that lose their CPU to other tasks.

use rtau_writer::sort;

use crate::diagnosis::claim::{Claim, Subject, Words};
use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::phrases::capitalised_ranks;
use crate::grouping::{grouped, summed};
use crate::kernel::Loss;
use crate::words::{self, code, duration, percent};

pub(super) struct Noise<'a> {
    /// Of every rank, the largest first.
    losses: Vec<Loss<'a>>,
    /// Which of them is the largest that counts as noise.
    worst: usize,
    /// Those that lose at least half as much.
    ranks: Vec<u32>,
    saving: f64,
    rivals: Vec<(&'a str, f64)>,
    shared_cpus: Vec<SharedCpu<'a>>,
}

/// A host, one of its CPUs, and the ranks that ran on it.
type SharedCpu<'a> = ((&'a str, &'a str), Vec<u32>);

pub(super) fn find<'a>(evidence: &'a Evidence) -> Option<Noise<'a>> {
    let mut losses = evidence.losses();
    let noisy: Vec<_> = losses.iter().filter(|one| evidence.is_noisy(one)).collect();
    let most = noisy.iter().map(|one| one.lost).reduce(f64::max)?;
    let hit: Vec<_> = noisy.iter().copied().filter(|one| one.lost >= most / 2.0).collect();
    let saving = hit.iter().map(|one| one.lost_outside_mpi).fold(0.0, f64::max).min(evidence.load.run);
    let (ranks, rivals, shared_cpus) = (hit.iter().map(|one| one.rank).collect(), rivals(&hit), shared_cpus(&noisy));
    sort::largest_first(&mut losses, |it| it.lost);
    let worst = losses.iter().position(|one| evidence.is_noisy(one))?;
    Some(Noise { losses, worst, ranks, saving, rivals, shared_cpus })
}

/// Each task with its share of what these ranks lost, the largest first.
fn rivals<'a>(ranks: &[&Loss<'a>]) -> Vec<(&'a str, f64)> {
    let all: f64 = ranks.iter().map(|one| one.lost).sum();
    let parts =
        ranks.iter().flat_map(|one| one.rivals.iter().map(move |(name, share)| (*name, share * one.lost / all)));
    let mut shares = summed(parts);
    sort::largest_first(&mut shares, |&(_, weight)| weight);
    shares
}

fn shared_cpus<'a>(noisy: &[&Loss<'a>]) -> Vec<SharedCpu<'a>> {
    let mut by_cpu = grouped(noisy.iter().filter_map(|one| Some(((one.host?, one.cpu?), one.rank))));
    by_cpu.retain(|(_, ranks)| ranks.len() > 1);
    by_cpu
}

impl Claim for Noise<'_> {
    fn subject(&self) -> Subject {
        Subject::Run
    }

    fn saving_us(&self) -> Option<f64> {
        Some(self.saving)
    }

    fn ranks(&self) -> Vec<u32> {
        self.ranks.clone()
    }

    fn words(&self, Evidence { load, .. }: &Evidence) -> Words {
        let (Self { losses, rivals, .. }, worst) = (self, &self.losses[self.worst]);
        let subject =
            if losses.len() == 1 { "The program".to_owned() } else { capitalised_ranks(self.ranks.iter().copied()) };
        let verb = if self.ranks.len() == 1 { "loses" } else { "lose up to" };
        let cause = rivals
            .first()
            .filter(|(_, share)| *share > 0.5)
            .map(|(name, _)| format!(", most of which began with {} taking the CPU", code(name)));
        let (lost, share) = (duration(worst.lost), percent(worst.lost / load.run.max(worst.lost)));
        let headline =
            format!("{subject} {verb} {lost} ({share} of the run) to preemption{}.", cause.unwrap_or_default());

        let mut details = Vec::new();
        if losses.len() > 1 {
            let losses = losses.iter().map(|one| format!("rank {} for {}", one.rank, duration(one.lost)));
            details.push(format!("Ready to run, but off the CPU: {}.", words::list(losses, 4)));
        }
        if worst.lost_outside_mpi < 0.9 * worst.lost {
            details.push(format!(
                "Of rank {}'s loss, {} fell in MPI calls, where it may only have given way while it waited.",
                worst.rank,
                duration(worst.lost - worst.lost_outside_mpi)
            ));
        }
        if let [((host, cpu), ranks), others @ ..] = &self.shared_cpus[..] {
            let more = match others.len() {
                0 => String::new(),
                cpus => format!(", and it is alike on {}", words::counted(cpus, "more CPU")),
            };
            let (who, host) = (capitalised_ranks(ranks.iter().copied()), code(host));
            details.push(format!("{who} share CPU {cpu} on {host}{more}. Bind each rank to a core of its own."));
        }
        details.push(if rivals.is_empty() {
            "Which task took the CPU is recorded only with root or CAP_PERFMON, and tracefs. It can be one of the \
         profiler's own threads."
                .to_owned()
        } else {
            let shares = rivals.iter().map(|(name, share)| format!("{} ({})", code(name), percent(*share)));
            format!("The CPU went first to {}. Other tasks may have had it after them.", words::list(shares, 3))
        });
        Words { headline, details, gist: None }
    }
}
