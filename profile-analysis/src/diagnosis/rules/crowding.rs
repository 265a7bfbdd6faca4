//! Threads that are ready to run, and have to wait for a CPU.

use crate::diagnosis::claim::{Claim, Subject, Words};
use crate::diagnosis::evidence::Evidence;
use crate::diagnosis::evidence::crowding::{Cause, Crowding};
use crate::diagnosis::phrases;
use crate::keys;
use crate::words::{RankSet, code, counted, duration, percent};

/// How each launcher gives a rank N cores.
const FLAGS: [(&str, &str); 4] = [
    ("Open MPI", "mpirun --map-by slot:PE=N"),
    ("Hydra", "mpiexec -bind-to core:N"),
    ("Intel MPI", "I_MPI_PIN_DOMAIN=N"),
    ("Slurm", "srun --cpus-per-task=N"),
];

/// The kernel's own records, where there are any, also say which task took the CPU.
pub(super) fn find<'a>(evidence: &'a Evidence) -> Option<&'a Crowding<'a>> {
    let is_told_better = evidence.losses().iter().any(|loss| evidence.is_noisy(loss));
    evidence.crowding.as_ref().filter(|crowding| !is_told_better || matches!(crowding.cause, Cause::Binding(_)))
}

impl Claim for &Crowding<'_> {
    fn subject(&self) -> Subject {
        Subject::Machine
    }

    fn saving_us(&self) -> Option<f64> {
        Some(self.saving)
    }

    fn ranks(&self) -> Vec<u32> {
        self.ranks.clone()
    }

    fn words(&self, Evidence { summary, load, .. }: &Evidence) -> Words {
        let Crowding { worst, node, cpus, .. } = self;
        let (host, threads, of_rank) = (code(node.host), worst.team.count, phrases::of_rank(summary, worst.rank));
        let online = summary.metadata.number::<usize>(keys::NODE_CPUS);
        let has_room = online.is_none_or(|online| node.threads <= online);
        let launcher = summary.metadata.get(keys::LAUNCHER);
        let flag = FLAGS.iter().find(|(name, _)| Some(*name) == launcher.as_deref());
        let flag = flag
            .map(|(_, flag)| code(&flag.replace("=N", &format!("={threads}")).replace(":N", &format!(":{threads}"))));
        let noun = if node.threads > node.ranks { "thread" } else { "rank" };
        let (headline, advice) = match self.cause {
            Cause::Binding(count) if has_room => (
                format!("Binding: the {threads} threads{of_rank} share {} ({cpus}).", counted(count, "CPU")),
                match flag {
                    Some(flag) => format!("Give each rank {threads} cores, with {flag}. Check OMP_PLACES and OMP_PROC_BIND too."),
                    None => format!("Allow the process {threads} CPUs: check taskset, the launcher's binding, OMP_PLACES and OMP_PROC_BIND."),
                },
            ),
            Cause::Binding(_) | Cause::Oversubscribed => (
                format!("Oversubscribed: {} share {} on {host}.", counted(node.threads, noun), counted(node.cpus, "CPU")),
                match online.filter(|_| has_room) {
                    Some(online) => format!("The node has {online} CPUs, so check the binding, and what the job has asked for."),
                    None => format!("Start at most {} on each node.", counted(online.unwrap_or(node.cpus), noun)),
                },
            ),
            Cause::OtherTasks => (
                format!("Busy node: something else competes for the job's CPUs on {host}."),
                "Look for other processes there, for ranks bound to one CPU, or for a CPU quota, and run again on an idle node.".to_owned(),
            ),
        };
        let who = match threads {
            1 if summary.ranks.len() > 1 => format!("Rank {}", worst.rank),
            1 => "The program".to_owned(),
            _ => format!("A thread{of_rank}"),
        };
        let alike = (self.ranks.len() > 1).then(|| {
            format!(
                " It is alike on {}.",
                RankSet::from_iter(self.ranks.iter().copied().filter(|&rank| rank != worst.rank))
            )
        });
        let (loss, share) = (duration(self.loss), percent(self.loss / load.run));
        let details = vec![
            format!(
                "{who} was ready to run but had no CPU for {loss}, {share} of the run.{}",
                alike.unwrap_or_default()
            ),
            "That looks like work, like waiting and like imbalance, so other times are inflated.".to_owned(),
            advice,
        ];
        Words { headline, details, gist: None }
    }
}
