//! Several runs in one directory: none is lost, none is mixed with another, and none passes for the latest.

use std::fs;
use std::process::Command;
use std::time::Duration;

use serde_json::Value;

use crate::support::preload::mpicc;
use crate::support::readers;
use crate::support::run::{Run, Sandbox};

fn with_serial() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.compile("cc -finstrument-functions \"$P/gated.c\" -o serial");
    sandbox
}

fn with_parallel() -> Sandbox {
    let sandbox = with_serial();
    sandbox.compile(&format!("{} -DWITH_MPI -finstrument-functions \"$P/gated.c\" -o parallel", mpicc()));
    sandbox
}

fn listed(sandbox: &Sandbox) -> Vec<Value> {
    serde_json::from_str(&sandbox.shell("rtau runs --json").run_cleanly().stdout).unwrap()
}

/// For each run, the latest first, each rank's calls of `step`.
fn steps(sandbox: &Sandbox) -> Vec<Vec<u64>> {
    let of_run = |run: &Value| {
        let csv = sandbox.shell(&format!("rtau export {} --format csv", run["name"].as_str().unwrap())).run().stdout;
        let rows = csv.lines().filter(|row| row.contains(",TIME,step,") && row.ends_with(",timer"));
        rows.map(|row| row.rsplit(',').nth(4).unwrap().parse().unwrap()).collect()
    };
    listed(sandbox).iter().map(of_run).collect()
}

/// Runs `meanwhile` while `job` waits at its gate.
fn during(sandbox: &Sandbox, job: &mut Command, meanwhile: impl FnOnce()) {
    std::thread::scope(|scope| {
        let job = scope.spawn(|| job.run_cleanly());
        while !sandbox.path().join("gate.started").exists() && !job.is_finished() {
            std::thread::sleep(Duration::from_millis(5));
        }
        meanwhile();
        fs::write(sandbox.path().join("gate"), "").unwrap();
    });
}

#[test]
fn an_mpi_job_with_its_trace_and_its_merged_file_outlives_a_later_run() {
    let sandbox = with_parallel();
    sandbox.mpirun_preloaded(3, &["--trace", "./parallel", "7"]).run_cleanly();
    sandbox.shell("rtau merge; rtau run ./serial 2").run_cleanly();
    assert_eq!(steps(&sandbox), [vec![2], vec![7; 3]]);
    let runs = listed(&sandbox);
    let facts = ["command", "ranks", "ending"].map(|key| runs[1][key].to_string());
    assert_eq!(facts, ["\"./parallel 7\"", "3", "\"exit 0\""]);
    let folder = sandbox.path().join(runs[1]["path"].as_str().unwrap());
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 3 * 3 + 2);
    assert!(sandbox.shell("rtau trace @-1").run_cleanly().stdout.contains("3 threads"));
    assert!(sandbox.shell("rtau trace").run().stderr.contains("no trace here"));

    let calls = |rows: readers::Table, key: &str| -> Vec<String> {
        let is_step = |name: &str| name.rsplit("=> ").next().unwrap().starts_with("step");
        rows.iter()
            .filter(|row| is_step(&row[key]))
            .map(|row| row.get("NumCalls").unwrap_or_else(|| &row["Calls"]).replace(".0", ""))
            .collect()
    };
    if let Some(rows) = readers::hatchet(sandbox.path()) {
        assert_eq!(calls(rows, "path"), ["2"]);
    }
    if let Some((latest, earlier)) = readers::paraprof(sandbox.path()).zip(readers::paraprof(&folder)) {
        assert_eq!(
            (calls(latest, "Function"), calls(earlier, "Function")),
            (vec!["2".to_owned(); 2], vec!["7".to_owned(); 6])
        );
    }
}

#[test]
fn two_mpi_jobs_that_overlap_both_survive_with_their_traces() {
    for format in ["profile", "merged"] {
        let sandbox = with_parallel();
        let mut first = sandbox.mpirun_preloaded(3, &["--trace", "./parallel", "50000", "0", "gate"]);
        first.envs([("TAU_MAX_RECORDS", "1000"), ("RTAU_SNAPSHOT_INTERVAL", "0.05"), ("TAU_PROFILE_FORMAT", format)]);
        during(&sandbox, &mut first, || _ = sandbox.mpirun_preloaded(2, &["--trace", "./parallel", "9"]).run_cleanly());
        assert_eq!(steps(&sandbox), [vec![9; 2], vec![50_000; 3]], "{format}");
        assert_eq!(sandbox.profile_files(), ["profile.0.0.0", "profile.1.0.0"]);
        let drawn = sandbox.shell("rtau trace @-1; rtau trace").run_cleanly().stdout;
        // The flushes of the first come on top of its steps.
        assert!(drawn.contains("3 threads, 150,") && drawn.contains("2 threads, 28 calls"), "{drawn}");
    }
}

#[test]
fn many_programs_at_once_each_keep_their_profile() {
    let sandbox = with_serial();
    sandbox.shell("for steps in $(seq 24); do rtau run ./serial $steps & done; wait").run_cleanly();
    let mut found = steps(&sandbox).concat();
    found.sort_unstable();
    assert_eq!(found, Vec::from_iter(1..=24));
}

#[test]
fn each_program_of_a_script_keeps_its_profile_and_the_mpi_program_stays_in_front() {
    let sandbox = with_parallel();
    sandbox.shell("rtau run sh -c './serial 1; ./serial 2; ./serial 3'").run_cleanly();
    assert_eq!(steps(&sandbox), [[3], [2], [1]]);
    sandbox.shell("rtau runs --keep 1").run_cleanly();
    sandbox.mpirun_preloaded(2, &["sh", "-c", "./serial 4; ./serial 5; ./parallel 6; ./serial 7"]).run_cleanly();
    assert_eq!(steps(&sandbox), [vec![6, 6], vec![7, 7], vec![5, 5], vec![4, 4], vec![3]]);
}

#[test]
fn a_run_that_left_nothing_is_reported_as_such() {
    let sandbox = with_serial();
    let killed = "rtau run ./serial 2 0 gate & until test -e gate.started; do sleep 0.01; done; kill -9 $!; wait";
    for (script, command) in
        [(killed, "`./serial 2 0 gate`"), ("rtau run sh -c :", "`sh -c :`"), ("rtau run ./missing", "`./missing`")]
    {
        sandbox.shell(&format!("rtau run ./serial 1; {script}")).run();
        assert_eq!(sandbox.profile_files(), [""; 0]);
        for reader in ["report", "html", "pprof", "merge", "diff"] {
            let outcome = sandbox.shell(&format!("rtau {reader}")).run();
            assert_eq!(outcome.status.code(), Some(1));
            assert!(outcome.stderr.contains(command) && outcome.stderr.contains("has left no profile"), "{outcome:?}");
        }
        assert_eq!(steps(&sandbox)[..2], [vec![], vec![1]]);
    }
    assert_eq!(steps(&sandbox).iter().map(Vec::len).collect::<Vec<_>>(), [0, 1, 0, 1, 0, 1]);
}

#[test]
fn files_that_rtau_did_not_write_are_kept_even_by_pruning() {
    let sandbox = with_serial();
    let names = [
        "events.0.edf",
        "profile.0.0.0",
        "profile.7.0.0",
        "tauprofile.xml",
        "tautrace.0.0.0.trc",
        "tautrace.9.0.0.trc",
    ];
    names.iter().for_each(|name| fs::write(sandbox.path().join(name), name).unwrap());
    let output =
        sandbox.shell("for n in 1 2 3 4; do rtau run --trace ./serial $n; done; rtau runs --keep 2").run_cleanly();
    assert!(output.stdout.starts_with("Deleted 2 runs"), "{output:?}");
    let kept = sandbox.all_files().into_iter().filter(|name| name.contains("/before-"));
    assert_eq!(
        Vec::from_iter(kept.map(|name| fs::read_to_string(sandbox.path().join(name)).unwrap())).len(),
        names.len()
    );
    assert_eq!(steps(&sandbox), [vec![4], vec![3], vec![]]);
    assert_eq!(sandbox.shell("rtau runs --delete @0").run().status.code(), Some(1));
    sandbox.shell("rtau runs --delete @-1 --delete @-2").run_cleanly();
    assert!(!sandbox.path().join(".rtau-runs").exists());
}

#[test]
fn runs_under_a_launcher_without_ids_are_kept_apart() {
    let sandbox = with_serial();
    let job = |steps: u32, ranks: u32| {
        format!(
            "for rank in $(seq 0 {}); do PMI_RANK=$rank PMI_SIZE={ranks} rtau run ./serial {steps}; done",
            ranks - 1
        )
    };
    sandbox.shell(&[job(1, 3), job(2, 2), job(3, 3), job(4, 3)].join(";")).run_cleanly();
    let mut found = steps(&sandbox);
    found.retain(|run| !run.is_empty());
    assert_eq!(found, [vec![4; 3], vec![3; 3], vec![2; 2], vec![1; 3]]);
}

#[test]
fn the_gate_compares_the_last_two_runs_and_refuses_an_mpi_job_that_failed_at_once() {
    let sandbox = with_parallel();
    sandbox.compile(&format!("{} -DWITH_MPI \"$P/gated.c\" -o parallel; cc \"$P/gated.c\" -o serial", mpicc()));
    for program in ["./serial", "./parallel"] {
        for status in ["0", "2"] {
            sandbox.mpirun_preloaded(1, &[program, "1", status]).run();
            assert_eq!(sandbox.profile(0, 0).metadata["rtau Exit Status"], status);
        }
        let outcome = sandbox.shell("rtau diff --fail-above 5%").run();
        assert!(outcome.status.code() == Some(1) && outcome.stderr.contains("an exit with status 2"), "{outcome:?}");
    }
}

#[test]
fn a_flag_beats_tau_conf_and_readers_follow_that_file() {
    let sandbox = with_serial();
    sandbox
        .shell("rtau run ./serial 1; printf 'PROFILEDIR=runs\\nTAU_TRACE=0\\n' >tau.conf; rtau run ./serial 2")
        .run_cleanly();
    let outcome = sandbox.shell("PROFILEDIR=mine rtau run --trace ./serial 3").run();
    let conflict = "the settings file overrides the environment: tau.conf:1: PROFILEDIR=runs, not ";
    assert!(
        matches!(outcome.warnings()[..], [only] if only.starts_with(conflict) && only.ends_with("/mine")),
        "{outcome:?}"
    );
    assert!(sandbox.path().join("runs/tautrace.0.0.0.trc").exists());
    assert_eq!(steps(&sandbox), [[3], [2]]);
    assert_eq!(sandbox.profile(0, 0).flat["step"].calls, 1);
}

#[test]
fn a_trace_elsewhere_is_named_and_deleted_with_its_run() {
    let sandbox = with_serial();
    let run = |script: &str| sandbox.shell(script).env("TRACEDIR", "traces").run();
    run("rtau run --trace ./serial 10; rtau run --trace ./serial 20; rtau run ./serial 30");
    assert!(run("rtau trace @-2").stdout.contains(" 12 calls") && run("rtau trace @-1").stdout.contains(" 22 calls"));
    assert_eq!(["rtau trace", "rtau trace @0"].map(|script| run(script).status.code()), [Some(1); 2]);
    run("rtau runs --keep 2");
    assert!(!sandbox.all_files().iter().any(|name| name.starts_with("traces/.rtau-runs")));
    run("rtau runs --keep 1");
    assert!(!sandbox.all_files().iter().any(|name| name.starts_with("traces/")));
}

#[test]
fn a_trace_in_a_directory_of_its_run_is_named_and_deleted_with_it() {
    let sandbox = with_serial();
    let run = |script: &str| sandbox.shell(script).env("TRACEDIR", "traces/%j").run();
    run("rtau run --trace ./serial 10; rtau run --trace ./serial 20");
    assert!(run("rtau trace @-1").stdout.contains(" 12 calls") && run("rtau trace").stdout.contains(" 22 calls"));
    assert_eq!(run("rtau runs --keep 1 >/dev/null; ls traces").stdout.lines().count(), 1);
    assert!(run("rtau trace @0").stdout.contains(" 22 calls"));
}

#[test]
fn pruning_leaves_what_people_have_put_beside_a_runs_files() {
    let sandbox = with_serial();
    let script = "rtau run --trace ./serial 1; rtau run --trace ./serial 2; rtau run ./serial 3
        for folder in traces traces/.rtau-runs/* .rtau-runs/*; do
            for name in notes.txt tautrace.7.0.0.trc events.7.edf dump.7.0.0; do echo mine >$folder/$name; done
        done; rtau runs --keep 1";
    sandbox.shell(script).env("TRACEDIR", "traces").run_cleanly();
    let left = sandbox.shell("find traces .rtau-runs -type f | xargs cat").run().stdout;
    assert_eq!(left, "mine\n".repeat(4 * 4));
    assert_eq!(listed(&sandbox).len(), 1);
}

#[test]
fn a_program_that_the_loader_refuses_is_the_latest_run() {
    let sandbox = with_serial();
    sandbox.compile(
        "echo 'int f(void) { return 0; }' >f.c; echo 'int f(void); int main(void) { return f(); }' >app.c
         for v in 1 2; do mkdir v$v; echo \"V$v { f; };\" >map
         cc -shared -fPIC f.c -Wl,--version-script=map -o v$v/libf.so; done; cc app.c -Lv2 -lf -Wl,-z,now -o app
         mkdir v3; echo 'V2 { g; };' >map; cc -shared -fPIC -Df=g f.c -Wl,--version-script=map -o v3/libf.so",
    );
    for libraries in ["", "LD_LIBRARY_PATH=v1", "LD_LIBRARY_PATH=v3"] {
        let outcome = sandbox.shell(&format!("rtau run ./serial 1; {libraries} rtau run ./app || rtau report")).run();
        assert!(outcome.stderr.contains("the latest run (`./app`, started"), "{outcome:?}");
    }
    assert_eq!(listed(&sandbox).len(), 6);
}

#[test]
fn a_program_that_finds_our_library_only_as_the_preloaded_one_is_one_run() {
    let sandbox = Sandbox::new();
    sandbox.compile(
        "echo 'int main(void) { return 0; }' >app.c; cc -shared -x c /dev/null -Wl,-soname,librtau.so -o stub.so
         cc -finstrument-functions app.c -Wl,--no-as-needed ./stub.so -o app",
    );
    sandbox.shell("rtau run ./app").run_cleanly();
    assert_eq!(sandbox.all_files().iter().filter(|name| name.starts_with(".rtau-runs")).count(), 0);
    sandbox.shell("rtau run ./app").env("PMI_RANK", "0").env("PMI_SIZE", "2").run_cleanly();
    assert_eq!(sandbox.all_files().iter().filter(|name| name.ends_with("/.rtau-run")).count(), 1);
}

#[test]
fn tau_conf_still_holds_after_a_script_has_changed_its_directory() {
    for (file, variable) in [("tau.conf", ""), ("my.conf", "TAU_CONF=my.conf")] {
        let sandbox = with_serial();
        let conf = format!("mkdir sub; printf 'PROFILEDIR=out\\nTAU_TRACE=1\\nTRACEDIR=traces' >{file}");
        sandbox
            .shell(&format!(
                "{conf}; mkdir bin; mv serial bin; {variable} rtau run sh -c 'cd sub; exec ../bin/serial 1'"
            ))
            .run_cleanly();
        let files = sandbox.all_files();
        assert!(
            ["out/profile.0.0.0", "traces/tautrace.0.0.0.trc"].iter().all(|it| files.contains(&it.to_string())),
            "{files:?}"
        );
    }
}

#[test]
fn the_exit_status_is_recorded_if_a_librarys_constructor_has_started_the_runtime() {
    let sandbox = Sandbox::new();
    sandbox.compile(&format!(
        "echo 'int MPI_Initialized(int *); __attribute__((constructor)) void early(void) {{ int is; MPI_Initialized(&is); }}' >early.c
         {0} -shared -fPIC early.c -o libearly.so
         {0} -DWITH_MPI \"$P/gated.c\" -Wl,--no-as-needed \"$PWD/libearly.so\" -o app",
        mpicc()
    ));
    sandbox.mpirun_preloaded(1, &["./app", "1", "2"]).run();
    assert_eq!(sandbox.profile(0, 0).metadata["rtau Exit Status"], "2");
}

#[test]
fn an_earlier_run_with_several_metrics_is_read_by_paraprof_and_passed_over_by_hatchet() {
    let sandbox = with_serial();
    sandbox.shell("TAU_METRICS=TIME,CPU_TIME rtau run ./serial 7; rtau run ./serial 2").run();
    assert_eq!(steps(&sandbox), [[2], [7]]);
    if let Some(rows) = readers::hatchet(sandbox.path()) {
        assert_eq!(Vec::from_iter(rows.iter().map(|row| row["Calls"].parse::<f64>().unwrap())), [1.0, 1.0, 2.0]);
    }
    if let Some(rows) = readers::paraprof(&sandbox.path().join(listed(&sandbox)[1]["path"].as_str().unwrap())) {
        let step = rows.iter().find(|row| row["Function"] == "step").unwrap();
        assert!(
            step["NumCalls"].starts_with('7') && step.keys().filter(|key| key.starts_with("Inclusive")).count() == 2
        );
    }
}
