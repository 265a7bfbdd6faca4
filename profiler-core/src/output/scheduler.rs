//! The ids by which a batch system knows the job that this process is in.

use std::sync::OnceLock;

/// Metadata keys with their values.
type JobIds = Vec<(String, String)>;

/// Read once, at the start, since another thread may be changing the environment during a save.
pub(crate) fn job_ids() -> &'static JobIds {
    static IDS: OnceLock<JobIds> = OnceLock::new();
    IDS.get_or_init(|| job_ids_in(|name| std::env::var(name).ok()))
}

/// Each is spelled as its scheduler's commands take it. One scheduler can run inside another, so all are kept.
pub(super) fn job_ids_in(variable: impl Fn(&str) -> Option<String>) -> JobIds {
    let slurm_task = variable("SLURM_ARRAY_JOB_ID").zip(variable("SLURM_ARRAY_TASK_ID"));
    // LSF gives the index 0 to a job that is in no array.
    let lsf_index = variable("LSB_JOBINDEX").filter(|index| index != "0").map(|index| format!("[{index}]"));
    let ids = [
        ("rtau Slurm Job ID", variable("SLURM_JOB_ID")),
        ("rtau Slurm Array Task", slurm_task.map(|(job, task)| format!("{job}_{task}"))),
        ("rtau Slurm Restart Count", variable("SLURM_RESTART_COUNT")),
        ("rtau PBS Job ID", variable("PBS_JOBID")),
        ("rtau LSF Job ID", variable("LSB_JOBID").map(|job| job + &lsf_index.unwrap_or_default())),
        ("rtau Flux Job ID", variable("FLUX_JOB_ID")),
        ("rtau Flux Enclosing ID", variable("FLUX_ENCLOSING_ID")),
    ];
    ids.into_iter().filter_map(|(key, id)| Some((key.to_owned(), id?))).collect()
}
