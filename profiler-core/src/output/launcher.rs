//! What `mpirun`, `srun` and their like tell a process before `MPI_Init`, or without it.

use std::sync::OnceLock;

use rtau_writer::launcher::{Rank, SLURM_NAMESPACE};

use super::{hydra, scheduler};
use crate::sys::sync::hash_of;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Launch {
    pub(crate) rank: u32,
    pub(crate) size: Option<u32>,
    /// The same on all ranks, and safe in a file name.
    pub(crate) job: Option<String>,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

/// It is read once, at the start, since a save must not read the environment while the program changes it.
pub(crate) fn name() -> Option<&'static str> {
    static NAME: OnceLock<Option<&str>> = OnceLock::new();
    *NAME.get_or_init(|| Rank::find_even_inherited(variable)?.launcher(variable))
}

impl Launch {
    pub(crate) fn detect() -> Option<Self> {
        scheduler::job_ids();
        name();
        Some(Self::of(Rank::find(variable)?, variable, hydra::control_port))
    }

    /// What is known once `MPI_Init` has returned with a world of `size` ranks.
    pub(super) fn in_world(detected: Option<Self>, size: u32, is_spawned: bool) -> Option<Self> {
        let inherited = || Some(Self::of(Rank::find_even_inherited(variable)?, variable, hydra::control_port));
        let launch = detected.or_else(|| (size > 1).then(inherited)?)?;
        let of_world = is_spawned.then(hydra::world_name).flatten().map(short_id);
        Some(Self { job: of_world.or(launch.job), ..launch })
    }

    fn of(rank: Rank, variable: impl Fn(&str) -> Option<String>, hydra_port: impl Fn() -> Option<String>) -> Self {
        Self { rank: rank.rank, size: rank.size, job: job_id(rank, variable, hydra_port) }
    }
}

/// The id of the innermost launcher, since a process also inherits the variables of those around it.
fn job_id(
    rank: Rank,
    variable: impl Fn(&str) -> Option<String>,
    hydra_port: impl Fn() -> Option<String>,
) -> Option<String> {
    let namespace = variable("PMIX_NAMESPACE").filter(|name| !name.starts_with(SLURM_NAMESPACE));
    if rank.source == "OMPI_COMM_WORLD_RANK" && namespace.is_some() {
        // Open MPI 4's namespace has only 16 varying bits, but its key is random. The scheduler's variables are no
        // help, because they do not reach the nodes that it starts by ssh.
        return Some(short_id((namespace, variable("OMPI_MCA_orte_precondition_transports"))));
    }
    let of_hydra = || variable("I_MPI_HYDRA_UUID").or_else(&hydra_port);
    let may_be_hydra = ["PMI_RANK", "MV2_COMM_WORLD_RANK"].contains(&rank.source);
    let of_others = || ["FLUX_JOB_ID", "PALS_APID", "ALPS_APP_ID"].into_iter().find_map(&variable).or(namespace);
    if let Some(id) = may_be_hydra.then(of_hydra).flatten().or_else(of_others) {
        // A port comes round again, and so does an id of Flux in another allocation.
        return Some(short_id((id, scheduler::job_ids_in(&variable))));
    }
    let (job, step) = rank.slurm_step?;
    // A requeued job has the numbers that it had before.
    let restarts = variable("SLURM_RESTART_COUNT").and_then(|count| count.parse::<u32>().ok()).filter(|&it| it > 0);
    Some(format!("{job}.{step}{}", restarts.map(|count| format!("-r{count}")).unwrap_or_default()))
}

/// Whether `MPI_Comm_spawn` started this process, as far as can be told before `MPI_Init`.
pub(super) fn is_spawned() -> bool {
    std::env::var_os("OMPI_PARENT_PORT").is_some() || std::env::var_os("PMI_SPAWNED").is_some_and(|flag| flag != "0")
}

pub(crate) fn short_id(value: impl std::hash::Hash) -> String {
    format!("{:012x}", hash_of(value) >> 16)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn launch(variables: &[(&str, &str)]) -> Option<Launch> {
        let variable = |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_string());
        Some(Launch::of(Rank::find(variable)?, variable, || variable("port")))
    }

    fn job(outer: &[(&str, &str)], inner: &[(&str, &str)]) -> String {
        launch(&[inner, outer].concat()).unwrap().job.unwrap()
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
    fn a_step_has_slurms_id_under_every_plugin() {
        assert_eq!(job(&STEP, &[("PMIX_RANK", "5"), ("PMIX_NAMESPACE", "slurm.pmix.77.2")]), "77.2");
        assert_eq!(job(&STEP, &[("PMI_RANK", "5"), ("PMI_JOBID", "77.2")]), "77.2");
    }

    #[test]
    fn a_step_inside_another_does_not_take_that_ones_rank() {
        for outer in
            [[("PMIX_RANK", "0"), ("PMIX_NAMESPACE", "slurm.pmix.77.0")], [("PMI_RANK", "0"), ("PMI_JOBID", "77.0")]]
        {
            assert_eq!(launch(&[&STEP[..], &outer].concat()), launch(&STEP));
        }
    }

    #[test]
    fn launches_inside_one_step_differ_and_so_do_jobs_that_get_one_port() {
        let step = [&STEP[..], &[("PMIX_RANK", "0"), ("PMIX_NAMESPACE", "slurm.pmix.77.2")]].concat();
        for (rank, id) in [
            ("PMI_RANK", "port"),
            ("PMI_RANK", "I_MPI_HYDRA_UUID"),
            ("FLUX_TASK_RANK", "FLUX_JOB_ID"),
            ("OMPI_COMM_WORLD_RANK", "PMIX_NAMESPACE"),
        ] {
            assert_ne!(job(&step, &[(rank, "1"), (id, "a")]), job(&step, &[(rank, "1"), (id, "b")]), "{id}");
        }
        let hydra = [("PMI_RANK", "1"), ("port", "a"), ("LSB_JOBID", "5")];
        for name in ["SLURM_JOB_ID", "SLURM_RESTART_COUNT", "PBS_JOBID", "LSB_JOBID", "LSB_JOBINDEX"] {
            assert_ne!(job(&hydra, &[(name, "1")]), job(&hydra, &[(name, "2")]), "{name}");
        }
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
        assert_eq!(job(&open_mpi, &[("PBS_JOBID", "3.server"), ("SLURM_RESTART_COUNT", "1")]), job(&open_mpi, &[]));
    }
}
