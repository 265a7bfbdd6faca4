//! What `mpirun`, `srun` and their like tell a process before `MPI_Init`, or without it.

use std::fs;

use rtau_writer::launcher::Rank;

use crate::sys::sync::hash_of;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Launch {
    pub(crate) rank: u32,
    pub(crate) size: Option<u32>,
    /// The same on all ranks, and safe in a file name.
    pub(crate) job: Option<String>,
}

/// Variables that alone tell one launch from another.
const JOB_IDS: [&str; 5] = ["PMIX_NAMESPACE", "I_MPI_HYDRA_UUID", "FLUX_JOB_ID", "PALS_APID", "ALPS_APP_ID"];

impl Launch {
    pub(crate) fn detect() -> Option<Self> {
        Self::from(|name| std::env::var(name).ok(), hydra_control_port)
    }

    fn from(variable: impl Fn(&str) -> Option<String>, hydra_port: impl Fn() -> Option<String>) -> Option<Self> {
        let Rank { rank, size, source, slurm_step } = Rank::find(&variable)?;

        let id = JOB_IDS.into_iter().find_map(&variable).or_else(|| (source == "PMI_RANK").then(&hydra_port)?);
        // Open MPI 4's namespace has only 16 varying bits, and a port comes round again, so more is mixed in.
        let salt = ["OMPI_MCA_orte_precondition_transports", "SLURM_JOB_ID", "PBS_JOBID"].map(&variable);
        let salt = salt.into_iter().flatten().next();
        let job = id.map(|id| short_id((id, salt))).or_else(|| slurm_step.map(|(job, step)| format!("{job}.{step}")));
        // A requeued job has the numbers that it had before.
        let restarts =
            variable("SLURM_RESTART_COUNT").and_then(|count| count.parse::<u32>().ok()).filter(|&count| count > 0);
        Some(Self { rank, size, job: job.map(|job| restarts.map_or(job.clone(), |count| format!("{job}-r{count}"))) })
    }
}

/// Whether `MPI_Comm_spawn` started this process, as far as can be told before `MPI_Init`.
pub(super) fn is_spawned() -> bool {
    std::env::var_os("OMPI_PARENT_PORT").is_some() || std::env::var_os("PMI_SPAWNED").is_some_and(|flag| flag != "0")
}

pub(crate) fn short_id(value: impl std::hash::Hash) -> String {
    format!("{:012x}", hash_of(value) >> 16)
}

/// MPICH's launcher puts no job id in the environment, but all its proxies are told one address to report to.
fn hydra_control_port() -> Option<String> {
    const MAX_ANCESTORS: usize = 32;
    let parent = |pid: &u32| {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().parse().ok()
    };
    std::iter::successors(Some(std::os::unix::process::parent_id()), parent).take(MAX_ANCESTORS).find_map(|pid| {
        let command = fs::read_to_string(format!("/proc/{pid}/cmdline")).ok()?;
        let after = |flag: &str| command.split('\0').skip_while(|word| *word != flag).nth(1);
        Some(format!("{} {}", after("--control-port")?, after("--pgid")?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn launch(variables: &[(&str, &str)]) -> Option<Launch> {
        let variable = |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_string());
        Launch::from(variable, || None)
    }

    const STEP: [(&str, &str); 4] =
        [("SLURM_JOB_ID", "77"), ("SLURM_STEP_ID", "2"), ("SLURM_PROCID", "5"), ("SLURM_STEP_NUM_TASKS", "8")];

    #[test]
    fn a_slurm_step_gives_rank_size_and_id() {
        assert_eq!(launch(&STEP), Some(Launch { rank: 5, size: Some(8), job: Some("77.2".into()) }));
    }

    #[test]
    fn a_requeued_job_has_another_id() {
        assert_eq!(launch(&[&STEP[..], &[("SLURM_RESTART_COUNT", "1")]].concat()).unwrap().job.unwrap(), "77.2-r1");
    }

    #[test]
    fn slurm_batch_and_interactive_shells_are_no_launch() {
        assert_eq!(launch(&[("SLURM_JOB_ID", "77"), ("SLURM_PROCID", "0"), ("SLURM_NTASKS", "64")]), None);
        assert_eq!(launch(&[("SLURM_JOB_ID", "77"), ("SLURM_PROCID", "0"), ("SLURM_STEP_ID", "4294967290")]), None);
    }

    #[test]
    fn mpirun_inside_slurm_has_one_id_on_the_first_node_and_on_the_others() {
        let open_mpi = [("OMPI_COMM_WORLD_RANK", "3"), ("OMPI_COMM_WORLD_SIZE", "4"), ("PMIX_NAMESPACE", "9")];
        let remote = launch(&[&STEP[..], &open_mpi].concat()).unwrap();
        assert_eq!((remote.rank, remote.size), (3, Some(4)));
        assert_eq!(remote.job, launch(&[&STEP[..1], &open_mpi].concat()).unwrap().job);
    }
}
