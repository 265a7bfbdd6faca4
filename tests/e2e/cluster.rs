//! Jobs under Slurm and on several hosts. `scripts/test-cluster` makes the cluster, and runs these on its login node.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use crate::support::mpi::{RECEIVED, SENT};
use crate::support::preload::C_RING;
use crate::support::profile::Profile;
use crate::support::run::{Run, SERIAL, Sandbox, workspace_binary};
use crate::support::trace::{Arrow, Trace, arrows, collective_sizes};
use crate::traces::Traced;

const TWO_NODES: [&str; 4] = ["host1", "host1", "host2", "host2"];
const THREE_HOSTS: [&str; 4] = ["host1", "host1", "host2", "host3"];
/// Each host has its own time of day.
const SKEWED: [&str; 2] = ["env", "LD_PRELOAD=./time_of_day.so"];

/// Ranks spin while they wait, so one test at a time starts them. The others wait for Slurm meanwhile.
fn take_cores() -> MutexGuard<'static, ()> {
    static CORES: Mutex<()> = Mutex::new(());
    CORES.lock().unwrap_or_else(PoisonError::into_inner)
}

const SCENARIOS: &str = env!("CARGO_BIN_EXE_mpi-scenarios");

/// The scenarios as they were built with MPICH.
fn with_mpich() -> Option<String> {
    let program = env::var("MPICH_SCENARIOS").ok().filter(|path| Path::new(path).exists());
    program.or_else(|| {
        crate::support::skip("it needs MPICH");
        None
    })
}

#[track_caller]
fn wait_until(what: &str, is_done: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < Duration::from_secs(200), "waited in vain until {what}");
        thread::sleep(Duration::from_millis(500));
    }
}

fn names_in(directory: &Path) -> BTreeSet<String> {
    fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

fn profile_in(directory: &Path, rank: usize) -> Profile {
    Profile::read(&directory.join(format!("profile.{rank}.0.0")))
}

impl Sandbox {
    fn slurm(&self, words: &[&str]) -> String {
        self.command(words[0]).args(&words[1..]).run_cleanly().stdout.trim().to_owned()
    }

    /// Gives the job's id. In `script`, `$RANKS` starts a scenario on four ranks.
    fn sbatch(&self, options: &[&str], script: &str) -> String {
        let mut command = self.command("sbatch");
        command.args(["--parsable", "--nodes=2", "--ntasks-per-node=2"]).args(options).args(["--wrap", script]);
        command.env("RANKS", format!("timeout 200 srun --mpi=pmix {SCENARIOS}")).env("PROFILEDIR", "runs/%j");
        command.run_cleanly().stdout.trim().to_owned()
    }

    /// Starts a job whose ranks hang.
    fn hanging(&self, options: &[&str], script: &str) -> String {
        let job = self.sbatch(options, script);
        wait_until("the ranks hang", || (0..4).all(|rank| self.path().join(format!("ready.{rank}")).exists()));
        job
    }

    /// The states in which the job, or the tasks of an array, ended.
    fn await_end(&self, job: &str) -> String {
        let states = |which| self.slurm(&["squeue", "--noheader", "--format=%T", which, "--jobs", job]);
        wait_until("the job ends", || states("--states=PENDING,CONFIGURING,RUNNING,COMPLETING").is_empty());
        states("--states=all")
    }
}

/// Checks the profiles of the scenario `paced`, and gives rank 0's.
#[track_caller]
fn assert_counts(directory: &Path, hosts: &[&str]) -> Profile {
    let (first, size) = (profile_in(directory, 0), hosts.len() as u32);
    assert_eq!(names_in(directory).iter().filter(|name| name.starts_with("profile.")).count(), hosts.len());
    for (rank, host) in (0..).zip(hosts) {
        let profile = profile_in(directory, rank as usize);
        assert_eq!(
            ["MPI_Sendrecv_replace()", "MPI_Barrier()", "work"].map(|name| profile.flat[name].calls),
            [20, 1, 400]
        );
        assert_eq!([profile.total(SENT), profile.total(RECEIVED)], [(20, 60); 2]);
        assert_eq!(profile.matrix(), BTreeMap::from([1, size - 1].map(|step| ((rank + step) % size, (10, 30)))));
        let expected = [host, &*size.to_string(), &first.metadata["rtau Run ID"]].map(str::to_owned);
        assert_eq!(["Hostname", "rtau Job Size", "rtau Run ID"].map(|key| profile.metadata[key].clone()), expected);
    }
    first
}

#[track_caller]
fn assert_stopped(directory: &Path, job: &str) {
    for (rank, host) in TWO_NODES.into_iter().enumerate() {
        let profile = profile_in(directory, rank);
        assert_eq!((profile.ending(), &*profile.open_stack()), ("SIGTERM", "scenario > hang"));
        assert_eq!(["Hostname", "rtau Slurm Job ID"].map(|key| profile.value(key)), [Some(host), Some(job)]);
        assert_eq!(profile.flat["MPI_Barrier()"].calls, 1);
    }
}

fn traces_in(directory: &Path) -> Vec<Trace> {
    (0..4).map(|rank| Trace::read(directory, rank, 0)).collect()
}

/// Runs `paced` once with a trace and once into a merged file. Gives rank 0's profile of each.
#[track_caller]
fn assert_all_outputs(launch: impl Fn(&Sandbox) -> Command, program: &str, hosts: [&str; 4]) -> [Profile; 2] {
    let sandbox = Sandbox::new();
    sandbox.compile("cc -Wall -Werror -shared -fPIC $P/time_of_day.c -o time_of_day.so");
    let run = |settings: &[&str]| launch(&sandbox).args(SKEWED).args(settings).args([program, "paced"]).run_cleanly();
    let _cores = take_cores();

    // A host remembers for longer than this wait that a file was missing.
    run(&["TAU_TRACE=1", "TAU_MAX_RECORDS=256", "RTAU_TRACE_WAIT=60"]);
    let (traced, traces) = (assert_counts(sandbox.path(), &hosts), traces_in(sandbox.path()));
    let clocks = hosts.map(|host| if host == hosts[0] { "shared" } else { "start-and-end" });
    assert_eq!(Vec::from_iter(traces.iter().map(|trace| trace.note("clock"))), clocks);
    assert_eq!((arrows(&traces).len(), collective_sizes(&traces)), (80, vec![4]));
    let error = |rank: u32| traces[rank as usize].note("clock-error").parse::<i64>().unwrap();
    for arrow @ Arrow { from, message, nanoseconds } in &arrows(&traces) {
        // Every arrow has one in the other direction, so an offset of either sign shows here.
        assert!(*nanoseconds > -1000 - error(*from) - error(message.peer), "{arrow:?}");
    }
    assert!((0..4).all(|rank| error(rank) < 1_000_000_000));
    assert!(!names_in(sandbox.path()).iter().any(|name| name.contains("roll-call")));

    run(&["TAU_PROFILE_FORMAT=merged"]);
    assert_eq!(sandbox.files(), ["tauprofile.xml", "time_of_day.so"]);
    let rtau = |arguments: [&str; 4]| sandbox.command(workspace_binary("rtau")).args(arguments).run_cleanly();
    rtau(["split", "@-1", "-o", "earlier"]);
    rtau(["split", "tauprofile.xml", "-o", "text"]);
    assert_eq!(assert_counts(&sandbox.path().join("earlier"), &hosts).metadata, traced.metadata);
    let merged = assert_counts(&sandbox.path().join("text"), &hosts);
    assert_ne!(traced.metadata["rtau Run ID"], merged.metadata["rtau Run ID"]);
    [traced, merged]
}

fn srun(sandbox: &Sandbox, plugin: &str) -> Command {
    let mut command = sandbox.command("srun");
    command.args(["--nodes=2", "--ntasks-per-node=2", "--mpi", plugin]);
    command
}

fn open_mpi(sandbox: &Sandbox) -> Command {
    let mut command = sandbox.command("mpirun");
    command.args(["--host", "host1:2,host2:1,host3:1", "-n", "4"]);
    command
}

#[track_caller]
fn assert_first_step(profile: &Profile) {
    assert_eq!(profile.metadata["rtau Run ID"], format!("{}.0", profile.metadata["rtau Slurm Job ID"]));
}

#[test]
#[ignore = "needs `make test-cluster`"]
fn srun_with_pmix() {
    assert_all_outputs(|sandbox| srun(sandbox, "pmix"), SCENARIOS, TWO_NODES).iter().for_each(assert_first_step);
}

#[test]
#[ignore = "needs `make test-cluster`"]
fn srun_with_pmi2() {
    let Some(program) = with_mpich() else { return };
    assert_all_outputs(|sandbox| srun(sandbox, "pmi2"), &program, TWO_NODES).iter().for_each(assert_first_step);
}

#[test]
#[ignore = "needs `make test-cluster`"]
fn three_hosts_under_orte() {
    assert_all_outputs(open_mpi, SCENARIOS, THREE_HOSTS);
}

#[test]
#[ignore = "needs `make test-cluster`"]
fn three_hosts_under_hydra() {
    let Some(program) = with_mpich() else { return };
    let hydra = |sandbox: &Sandbox| {
        let mut command = sandbox.command("mpirun.mpich");
        command.args(["-launcher", "rsh", "-hosts", "host1:2,host2:1,host3:1", "-n", "4"]);
        command
    };
    assert_all_outputs(hydra, &program, THREE_HOSTS);
}

/// This also shows that the hosts' clocks do differ.
#[test]
#[ignore = "needs `make test-cluster`"]
fn a_rank_that_does_not_trace_runs_as_it_would_and_the_others_keep_their_time_of_day() {
    let (sandbox, _cores) = (Sandbox::new(), take_cores());
    sandbox.compile("cc -Wall -Werror -shared -fPIC $P/time_of_day.c -o time_of_day.so");
    let script = r#"TAU_TRACE=$((OMPI_COMM_WORLD_RANK != 1)) RTAU_TRACE_WAIT=1 exec "$@""#;
    let outcome = open_mpi(&sandbox).args(["sh", "-c", script, "sh"]).args(SKEWED).args([SCENARIOS, "paced"]).run();
    assert!(matches!(outcome.warnings()[..], [only] if only.contains("not all ranks were seen")), "{outcome:?}");
    assert_counts(sandbox.path(), &THREE_HOSTS);
    let [first, _, last] = [0, 2, 3].map(|rank| sandbox.trace(rank, 0));
    assert_eq!([first.note("clock"), last.note("clock")], ["unmeasured"; 2]);
    // These two exchange messages until they end, so they end together.
    let apart = last.entries.last().unwrap().time - first.entries.last().unwrap().time;
    assert!((10..18).contains(&(apart / 1_000_000_000)), "{apart} ns");
}

#[test]
#[ignore = "needs `make test-cluster`"]
fn srun_profiles_and_traces_an_unmodified_program() {
    let (sandbox, _cores) = (Sandbox::new(), take_cores());
    sandbox.compile(&format!("mpicc -finstrument-functions '{C_RING}' -o ring"));
    let mut command = sandbox.shell("srun --nodes=2 --ntasks-per-node=2 --mpi=pmix rtau run -- ./ring");
    command.traced().env("RTAU_TRACE_WAIT", "60").run_cleanly();
    for rank in 0..4 {
        let profile = sandbox.profile(rank, 0);
        assert_eq!((profile.flat["lap"].calls, profile.matrix()), (100, [((rank + 1) % 4, (100, 102_400))].into()));
        assert_first_step(&profile);
    }
    assert_eq!(arrows(&traces_in(sandbox.path())).len(), 400);
}

#[test]
#[ignore = "needs `make test-cluster`"]
fn with_a_bad_directory_all_nodes_write_below_the_starting_one() {
    let (sandbox, _cores) = (Sandbox::new(), take_cores());
    let outcome = srun(&sandbox, "pmix").args([SCENARIOS, "paced"]).env("PROFILEDIR", "/dev/null/profiles").run();
    let [name] = &Vec::from_iter(names_in(sandbox.path()))[..] else { panic!("{:?}", sandbox.files()) };
    assert_eq!(
        *name,
        format!("rtau-{}", assert_counts(&sandbox.path().join(name), &TWO_NODES).metadata["rtau Run ID"])
    );
    assert!(matches!(outcome.warnings()[..], [only] if only.contains(name)), "{outcome:?}");
}

#[test]
#[ignore = "needs `make test-cluster`"]
fn scancel_saves_every_rank() {
    let (sandbox, _cores) = (Sandbox::new(), take_cores());
    let job = sandbox.hanging(&[], "$RANKS hang");
    sandbox.slurm(&["scancel", &job]);
    assert_eq!(sandbox.await_end(&job), "CANCELLED");
    assert_stopped(&sandbox.path().join(format!("runs/{job}.0")), &job);
}

#[test]
#[ignore = "needs `make test-cluster`"]
fn a_time_limit_saves_every_rank() {
    let sandbox = Sandbox::new();
    let job = sandbox.hanging(&["--time=1"], "$RANKS hang");
    assert_eq!(sandbox.await_end(&job), "TIMEOUT");
    assert_stopped(&sandbox.path().join(format!("runs/{job}.0")), &job);
}

#[test]
#[ignore = "needs `make test-cluster`"]
fn a_requeued_job_keeps_both_attempts() {
    let sandbox = Sandbox::new();
    let script = r#"if [ -z "$SLURM_RESTART_COUNT" ]; then $RANKS hang; else $RANKS paced; fi"#;
    let job = sandbox.hanging(&["--requeue"], script);
    sandbox.slurm(&["scontrol", "requeue", &job]);
    assert_eq!(sandbox.await_end(&job), "COMPLETED");
    let (runs, ids) = (sandbox.path().join("runs"), [format!("{job}.0"), format!("{job}.0-r1")]);
    assert_eq!(names_in(&runs), ids.clone().into());
    assert_stopped(&runs.join(&ids[0]), &job);
    assert_eq!(assert_counts(&runs.join(&ids[1]), &TWO_NODES).metadata["rtau Slurm Restart Count"], "1");
}

#[test]
#[ignore = "needs `make test-cluster`"]
fn each_task_of_an_array_is_a_run() {
    let (sandbox, _cores) = (Sandbox::new(), take_cores());
    let array = sandbox.sbatch(&["--array=3,5"], "$RANKS paced && echo $SLURM_JOB_ID >task.$SLURM_ARRAY_TASK_ID");
    assert_eq!(sandbox.await_end(&array), "COMPLETED\nCOMPLETED");
    for task in [3, 5] {
        let job = fs::read_to_string(sandbox.path().join(format!("task.{task}"))).unwrap();
        let profile = assert_counts(&sandbox.path().join(format!("runs/{}.0", job.trim())), &TWO_NODES);
        assert_first_step(&profile);
        assert_eq!(profile.metadata["rtau Slurm Array Task"], format!("{array}_{task}"));
    }
}

#[test]
#[ignore = "needs `make test-cluster`"]
fn every_command_in_an_interactive_step_is_a_run_of_its_own_size() {
    let mut commands = vec![
        ("serial", 1, format!("{SERIAL} nested")),
        ("step", 2, format!("timeout 100 srun --overlap --mpi=none {SERIAL} nested </dev/null")),
        ("orte", 2, format!("timeout 100 mpirun -n 2 {SCENARIOS} greet </dev/null")),
    ];
    let hydra =
        |program| ("hydra", 2, format!("timeout 100 mpirun.mpich -launcher fork -n 2 {program} greet </dev/null"));
    commands.extend(with_mpich().map(hydra));
    let lines: String = commands.iter().map(|(name, _, line)| format!("PROFILEDIR={name}/%j {line}\n")).collect();
    let _cores = take_cores();
    for plugin in ["pmix", "pmi2"] {
        let sandbox = Sandbox::new();
        // Only the first task has the terminal.
        fs::write(sandbox.path().join("typed"), format!("[ $SLURM_PROCID = 0 ] || exit 0\n{lines}{lines}")).unwrap();
        let shell = format!("srun --mpi={plugin} --nodes=1 --ntasks=2 --pty bash --norc -i typed");
        let outcome = sandbox.command("script").args(["--quiet", "--return", "--command", &shell, "/dev/null"]).run();
        for (name, size, _) in &commands {
            let directory = sandbox.path().join(name);
            assert!(
                directory.exists() && names_in(&directory).len() == 2,
                "{name}: {:?}, {outcome:?}",
                sandbox.files()
            );
            for id in names_in(&directory) {
                for profile in (0..*size).map(|rank| profile_in(&directory.join(&id), rank)) {
                    let found = ["rtau Run ID", "rtau Job Size"].map(|key| profile.value(key));
                    assert_eq!(found, [Some(&*id), Some(&*size.to_string())], "{name} under {plugin}");
                    assert!(profile.value("rtau Slurm Job ID").is_some());
                }
            }
        }
    }
}
