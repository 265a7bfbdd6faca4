//! The rank that `mpirun`, `srun` and their like give a process, which names its files.

/// The variables for the rank and the size. Slurm comes last, because the others also run inside its steps.
const LAUNCHERS: [(&str, Option<&str>); 8] = [
    ("OMPI_COMM_WORLD_RANK", Some("OMPI_COMM_WORLD_SIZE")),
    ("MV2_COMM_WORLD_RANK", Some("MV2_COMM_WORLD_SIZE")),
    ("PMI_RANK", Some("PMI_SIZE")),
    ("FLUX_TASK_RANK", Some("FLUX_JOB_SIZE")),
    ("PALS_RANKID", None),
    ("ALPS_APP_PE", None),
    ("PMIX_RANK", None),
    ("SLURM_PROCID", Some("SLURM_STEP_NUM_TASKS")),
];

/// With the ranks, these tell one launcher from another that runs inside it and sets the same rank.
const MARKS: [&str; 5] = ["MPI_LOCALRANKID", "PMIX_NAMESPACE", "FLUX_JOB_ID", "PALS_APID", "ALPS_APP_ID"];

/// How `PMIX_NAMESPACE` starts under `srun --mpi=pmix`. The job and the step follow.
pub const SLURM_NAMESPACE: &str = "slurm.pmix.";

/// A process's place in a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rank {
    /// Counted from 0.
    pub rank: u32,
    /// The number of ranks, if the launcher tells it.
    pub size: Option<u32>,
    /// The variable that gave the rank.
    pub source: &'static str,
    /// Slurm's job and step, inside one.
    pub slurm_step: Option<(u32, u32)>,
}

impl Rank {
    /// The name of the launcher that gave this rank.
    pub fn launcher(&self, variable: impl Fn(&str) -> Option<String>) -> Option<&'static str> {
        match self.source {
            "OMPI_COMM_WORLD_RANK" => Some("Open MPI"),
            "PMI_RANK" if variable("I_MPI_HYDRA_UUID").is_some() => Some("Intel MPI"),
            "PMI_RANK" if variable("MPI_LOCALRANKID").is_some() => Some("Hydra"),
            "PMI_RANK" | "PMIX_RANK" | "SLURM_PROCID" => self.slurm_step.map(|_| "Slurm"),
            _ => None,
        }
    }

    /// Looks among the environment's variables. `None` if no launcher started the process.
    ///
    /// The shell of `srun --pty bash` is rank 0 of a step, but a command that is typed there only inherits that.
    pub fn find(variable: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let is_inherited = interactive_shell(&variable).is_some_and(|environment| {
            let of_shell =
                |name: &str| environment.split('\0').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
            let mut names = LAUNCHERS.into_iter().map(|(rank, _)| rank).chain(MARKS);
            names.all(|name| variable(name).as_deref() == of_shell(name))
        });
        Self::find_even_inherited(variable).filter(|_| !is_inherited)
    }

    /// For a process that is known to be a rank, such as one under a debugger in `srun --pty`.
    pub fn find_even_inherited(variable: impl Fn(&str) -> Option<String>) -> Option<Self> {
        // Slurm numbers its batch and interactive shells, which are no launches, down from 2^32.
        const FIRST_SPECIAL_STEP: u32 = 0xffff_fff0;
        let number = |name: &str| variable(name)?.trim().parse::<u32>().ok();
        let slurm_step = number("SLURM_JOB_ID").zip(number("SLURM_STEP_ID").filter(|&step| step < FIRST_SPECIAL_STEP));
        // A step that is started from another inherits what that one's `--mpi` plugin set, which names its step.
        let is_outer = |name: Option<&str>| {
            let step = name.and_then(|name| name.split_once('.'));
            let step = step.and_then(|(job, step)| job.parse().ok().zip(step.parse().ok()));
            step.zip(slurm_step).is_some_and(|(named, own)| named != own)
        };
        let mut launchers = LAUNCHERS.into_iter().filter(|(rank, _)| match *rank {
            "SLURM_PROCID" => slurm_step.is_some(),
            "PMIX_RANK" => !is_outer(variable("PMIX_NAMESPACE").unwrap_or_default().strip_prefix(SLURM_NAMESPACE)),
            "PMI_RANK" => variable("MPI_LOCALRANKID").is_some() || !is_outer(variable("PMI_JOBID").as_deref()),
            _ => true,
        });
        launchers.find_map(|(source, size)| {
            Some(Self { rank: number(source)?, size: size.and_then(number), source, slurm_step })
        })
    }
}

/// The first environment of the Slurm task above this process, if that task is an interactive shell.
///
/// `SLURM_PTY_PORT` does not tell, since steps that are started from such a shell inherit it. But only the task of
/// `--pty` leads a session, and only a shell with job control gives its commands process groups of their own.
fn interactive_shell(variable: impl Fn(&str) -> Option<String>) -> Option<String> {
    let task = variable("SLURM_PTY_PORT").and(variable("SLURM_TASK_PID"))?;
    let read = |process: &str, file: &str| {
        std::fs::read(format!("/proc/{process}/{file}")).ok().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    };
    // The fields after the name are the state, the parent, the process group and the session.
    let field = |process, index| Some(read(process, "stat")?.rsplit_once(") ")?.1.split(' ').nth(index)?.to_owned());
    (field(&task, 3)? == task && field("self", 2)? != task).then(|| read(&task, "environ"))?
}

/// The number of this rank among those on its node, if its launcher tells that.
pub fn local_rank(rank: u32, variable: impl Fn(&str) -> Option<String>) -> Option<u32> {
    const LOCAL: [(&str, &str); 6] = [
        ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK"),
        ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_LOCAL_RANK"),
        ("PMI_RANK", "MPI_LOCALRANKID"),
        ("FLUX_TASK_RANK", "FLUX_TASK_LOCAL_ID"),
        ("PALS_RANKID", "PALS_LOCAL_RANKID"),
        ("SLURM_PROCID", "SLURM_LOCALID"),
    ];
    let number = |name: &str| variable(name)?.trim().parse::<u32>().ok();
    // Under another launcher, Slurm's variables can be those of that launcher's daemon.
    LOCAL.into_iter().filter(|(global, _)| number(global) == Some(rank)).find_map(|(_, local)| number(local))
}
