//! `TAU_PROFILE_FORMAT=merged`, and the ordinary files that it falls back to.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::mpi::{is_open_mpi, scenarios};
use crate::support::preload::{C_RING, mpicc};
use crate::support::readers;
use crate::support::run::{Outcome, Run, Sandbox, workspace_binary};

const MERGED: [(&str, &str); 1] = [("TAU_PROFILE_FORMAT", "merged")];
const FILE: &str = "tauprofile.xml";
const LEFT_OUT: &str = "rtau Note: Merged profile";
const FELL_BACK: &str = "rtau Note: TAU_PROFILE_FORMAT";

fn job(sandbox: &Sandbox, ranks: u32, how: &str) -> Command {
    let mut command = sandbox.mpi(ranks, &format!("merging {how}"));
    command.envs(MERGED);
    command
}

fn rtau(sandbox: &Sandbox, arguments: &[&str]) -> String {
    sandbox.command(workspace_binary("rtau")).args(arguments).run_cleanly().stdout
}

/// The text profiles of a directory that has a merged file.
fn split(directory: &Path) -> Sandbox {
    let text = Sandbox::new();
    rtau(&text, &["split", directory.to_str().unwrap(), "-o", "."]);
    text
}

/// Whatever a run left, hidden files included, but not the launcher's.
fn profile_files(sandbox: &Sandbox) -> Vec<String> {
    sandbox.files().into_iter().filter(|file| file.contains("profile.")).collect()
}

#[track_caller]
fn assert_fell_back(sandbox: &Sandbox, outcome: &Outcome, ranks: u32, cause: &str) {
    assert!(
        outcome.status.success() && matches!(outcome.warnings()[..], [only] if only.contains(cause)),
        "{outcome:#?}"
    );
    let files: Vec<_> = (0..ranks).flat_map(|rank| [0, 1].map(|thread| format!("profile.{rank}.0.{thread}"))).collect();
    assert_eq!(profile_files(sandbox), files);
    for profile in (0..ranks).map(|rank| sandbox.profile(rank, 0)) {
        assert_eq!((profile.ending(), profile.flat["afterwards"].calls), ("exit", 1));
    }
    assert!(sandbox.profile(0, 0).metadata[FELL_BACK].contains(cause));
}

#[test]
fn one_file_takes_the_place_of_earlier_runs_and_saves() {
    let sandbox = Sandbox::new();
    for file in ["profile.0.0.0", "profile.7.0.0", FILE, ".tauprofile.xml.1.tmp"] {
        fs::write(sandbox.path().join(file), "earlier").unwrap();
    }
    let draft = fs::File::open(sandbox.path().join(".tauprofile.xml.1.tmp")).unwrap();
    draft.set_modified(std::time::UNIX_EPOCH).unwrap();
    job(&sandbox, 3, "saved").env("RTAU_SNAPSHOT_INTERVAL", "0.05").run_cleanly();
    assert_eq!(profile_files(&sandbox), [FILE]);
    let text = split(sandbox.path());
    assert_eq!(text.files().len(), 6);
    for rank in 0..3 {
        let (main, worker) = (text.profile(rank, 0), text.profile(rank, 1));
        assert_eq!(worker.path_calls(), [(&*format!("größe <{rank}>"), u64::from(rank) + 1)]);
        assert_eq!(main.matrix(), BTreeMap::from_iter((rank > 0).then_some((0, (1, rank.into())))));
        // None of the profiler's own calls is counted.
        let own = if rank == 0 { &["MPI_Comm_size()", "MPI_Recv()"][..] } else { &["MPI_Send()"] };
        let own = [own, &["MPI_Comm_create_keyval()", "MPI_Comm_set_attr()"]].concat();
        let calls = main.flat_calls().into_keys().filter(|name| !own.contains(name));
        assert!(calls.eq(["MPI_Barrier()", "MPI_Comm_rank()", "MPI_Finalize()", "MPI_Init()"]), "{main:#?}");
        assert!(main.ending() == "MPI_Finalize" && main.metadata.contains_key(LEFT_OUT));
    }
    // This also shows that the report knows the job to be over.
    let report = sandbox.command(workspace_binary("rtau")).args(["report", "--watch"]).run();
    assert!(report.status.success() && report.stdout.contains("any later work is left out"), "{report:#?}");

    sandbox.serial("nested").run_cleanly();
    assert_eq!(profile_files(&sandbox), ["profile.0.0.0"]);
}

#[test]
fn no_directory_of_a_metric_is_left_empty() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path().join("MULTI__earlier")).unwrap();
    job(&sandbox, 2, "saved").env("TAU_METRICS", "TIME,CPU_TIME").run_cleanly();
    let names = fs::read_dir(sandbox.path()).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    assert_eq!(Vec::from_iter(names.filter(|name| name.starts_with("MULTI__") || name == FILE)), [FILE]);
}

#[test]
fn a_late_rank_makes_all_write_their_own_files() {
    let sandbox = Sandbox::new();
    let outcome = job(&sandbox, 3, "late").env("RTAU_MERGE_TIMEOUT", "1").run();
    assert_fell_back(&sandbox, &outcome, 3, "not every rank came to MPI_Finalize");
}

#[test]
fn so_does_a_rank_with_other_settings() {
    for (setting, limit, cause) in
        [("TAU_PROFILE_FORMAT=profile", "1", "with this setting"), ("TAU_METRICS=TIME", "150", "differs between")]
    {
        let sandbox = Sandbox::new();
        let mut job = job(&sandbox, 1, "plain");
        job.args([":", "-n", "1", "env", setting, scenarios(), "merging", "plain"]).env("RTAU_MERGE_TIMEOUT", limit);
        assert_fell_back(&sandbox, &job.run(), 2, cause);
    }
}

#[test]
fn so_does_a_disk_without_room_for_the_merged_file() {
    let sandbox = Sandbox::new();
    let outcome = job(&sandbox, 2, "full").run();
    assert_fell_back(&sandbox, &outcome, 2, "rank 0 could not write: File too large");
}

#[test]
fn a_dead_rank_leaves_the_others_what_the_launcher_allows() {
    let sandbox = Sandbox::new();
    assert!(!job(&sandbox, 2, "dead").env("RTAU_MERGE_TIMEOUT", "1000").run().status.success());
    // MPICH's launcher kills the others without warning.
    assert_eq!(profile_files(&sandbox), ["profile.0.0.0", "profile.0.0.1"][..if is_open_mpi() { 2 } else { 0 }]);
}

#[test]
fn a_failure_after_finalize_is_read_together_with_the_merged_file() {
    for (how, ending) in [("crash", "SIGABRT"), ("fail", "exit")] {
        let sandbox = Sandbox::new();
        assert!(!job(&sandbox, 2, how).run().status.success());
        assert!(sandbox.path().join(FILE).exists());
        let both = split(sandbox.path());
        assert_eq!((both.files().len(), both.profile(1, 0).ending()), (4, ending));
    }
}

#[test]
fn c_and_fortran_programs_are_merged_under_rtau_run() {
    // So long a name would crash Open MPI's MPI-IO.
    let (sandbox, long) = (Sandbox::new(), "d".repeat(250));
    sandbox.compile(&format!("{} -finstrument-functions '{C_RING}' -o ring", mpicc()));
    let script = ["--io", "sh", "-ec", "./ring; cat ring >copy$$"];
    sandbox.mpirun_preloaded(2, &script).envs(MERGED).env("PROFILEDIR", &long).run_cleanly();
    assert_eq!(profile_files(&sandbox), [format!("{long}/{FILE}")]);
    let profile = split(&sandbox.path().join(long)).profile(1, 0);
    assert_eq!((profile.paths["main => lap"].calls, profile.matrix()[&0]), (100, (100, 102_400)));

    let compiler = mpicc().replace("mpicc", "mpif90");
    if sandbox.has("a Fortran compiler for MPI", &format!("{compiler} --version")) {
        sandbox.compile(&format!("{compiler} -DF08 \"$P/bindings.F90\" -o bindings"));
        sandbox.mpirun_preloaded(2, &["--io", "./bindings"]).envs(MERGED).env("PROFILEDIR", "f").run_cleanly();
        let profile = split(&sandbox.path().join("f").join(FILE)).profile(0, 0);
        assert_eq!(profile.flat["MPI_Allreduce()"].calls, 1);
        assert!(!profile.paths.keys().any(|path| path.starts_with("MPI_Finalize() => ")), "{profile:#?}");
    }
}

#[test]
fn a_later_program_of_the_same_rank_leaves_the_file_alone() {
    let sandbox = Sandbox::new();
    let script = format!("'{0}' greet; '{0}' helper", scenarios());
    assert!(sandbox.mpirun(2, "sh").args(["-ec", &script]).envs(MERGED).run().status.success());
    assert_eq!(profile_files(&sandbox), [FILE]);
    assert_eq!(sandbox.all_files().iter().filter(|name| name.contains("/dump.")).count(), 2);
    assert_eq!(split(sandbox.path()).profile(1, 0).flat["MPI_Barrier()"].calls, 1);
}

#[test]
fn without_mpi_one_process_merges_at_its_exit_and_others_say_why_not() {
    let sandbox = Sandbox::new();
    sandbox.serial("nested").envs(MERGED).run_cleanly();
    assert_eq!(sandbox.files(), [FILE]);
    let profile = split(sandbox.path()).profile(0, 0);
    assert!(profile.ending() == "exit" && !profile.metadata.contains_key(LEFT_OUT));

    for failure in ["panic", "exit"] {
        sandbox.serial(failure).envs(MERGED).run();
        assert_eq!((sandbox.files(), sandbox.profile(0, 0).ending()), (vec!["profile.0.0.0".into()], failure));
    }

    let outcome = sandbox.serial("nested").envs(MERGED).envs([("PMI_RANK", "0"), ("PMI_SIZE", "2")]).run();
    assert!(matches!(outcome.warnings()[..], [only] if only.contains("that takes MPI_Init")), "{outcome:#?}");
    assert_eq!(sandbox.files(), ["profile.0.0.0"]);
}

#[test]
fn in_the_default_format_rank_0_of_a_large_job_does_not_list_the_earlier_ones_files() {
    let sandbox = Sandbox::new();
    let run = |rank: &str, size: &str| {
        sandbox.serial("nested").envs([("PMI_RANK", rank), ("PMI_SIZE", size)]).run_cleanly();
        sandbox.files()
    };
    run("0", "100000");
    let plant = |file| fs::write(sandbox.path().join(file), "earlier").unwrap();
    // Only a listing finds the first. The others are rank 7's share.
    ["profile.123456.0.0", "profile.100007.0.0", "profile.100007.0.1", "profile.200007.0.0"]
        .into_iter()
        .for_each(plant);
    run("7", "100000");
    plant("tautrace.123456.0.0.trc");
    assert_eq!(run("0", "100000"), ["profile.0.0.0", "profile.123456.0.0", "profile.7.0.0", "tautrace.123456.0.0.trc"]);
    assert_eq!(run("0", "99999"), ["profile.0.0.0"]);
}

/// Each thread's timers and events, with the columns in one order.
fn paraprof_rows(path: &Path) -> Option<Vec<BTreeMap<String, String>>> {
    let (text, mut columns, mut rows) = (readers::paraprof_output("--text", path)?, Vec::new(), Vec::new());
    for line in text.lines().filter(|line| !line.is_empty()) {
        let cells = line.split('\t').map(str::to_owned);
        if line.starts_with("Node\t") {
            columns = cells.collect();
        } else {
            rows.push(columns.iter().cloned().zip(cells).collect());
        }
    }
    rows.sort();
    Some(rows)
}

/// The numbers of the total, both means, both deviations, the minimum and the maximum, by file and row.
fn paraprof_statistics(path: &Path) -> Option<BTreeMap<(String, String), Vec<f64>>> {
    let (summary, mut rows) = (readers::paraprof_home(&["--dumpsummary"], path)?, BTreeMap::new());
    for file in profile_files(&summary) {
        for line in fs::read_to_string(summary.path().join(&file)).unwrap().lines().filter(|it| it.starts_with('"')) {
            let (name, numbers) = line.rsplit_once(" GROUP=").map_or(line, |(row, _)| row).rsplit_once("\" ").unwrap();
            let numbers = numbers.split(' ').map(|number| number.parse().unwrap());
            rows.insert((file.clone(), name.to_owned()), numbers.collect());
        }
    }
    Some(rows)
}

/// `None` without ParaProf.
fn assert_same_in_paraprof(merged: &Path, directory: &Path) -> Option<()> {
    let rows = paraprof_rows(merged)?;
    assert!(rows.len() > 20);
    assert_eq!(rows, paraprof_rows(directory)?);
    let (read, computed) = (paraprof_statistics(merged)?, paraprof_statistics(directory)?);
    assert!(read.len() > 7 * 10);
    assert_eq!(Vec::from_iter(read.keys()), Vec::from_iter(computed.keys()));
    for (key @ (file, name), numbers) in &read {
        let totals = &computed[&(format!("{}profile.Total", file.split_once("profile.").unwrap().0), name.clone())];
        // ParaProf takes deviations from sums of squares, which leaves them half the digits.
        let precision = if file.contains("Deviation") { 1e-7 } else { 1e-14 };
        let is_close =
            |((a, b), total): ((&f64, &f64), &f64)| a.total_cmp(b).is_eq() || (a - b).abs() <= precision * total;
        assert!(
            numbers.iter().zip(&computed[key]).zip(totals).all(is_close),
            "{key:?}: {numbers:?}, {:?}",
            computed[key]
        );
    }
    Some(())
}

#[test]
fn paraprof_shows_the_same_numbers_for_the_merged_file_as_for_the_directory() {
    let sandbox = Sandbox::new();
    job(&sandbox, 3, "plain").env("TAU_METRICS", "TIME,CPU_TIME").run();
    let text = split(&sandbox.path().join(FILE));
    assert!(text.files().len() >= 6);
    if assert_same_in_paraprof(&sandbox.path().join(FILE), text.path()).is_none() {
        return;
    }
    // The other way round, on TAU's own files and one with names that XML dislikes.
    let (mixed, samples) = (Sandbox::new(), concat!(env!("CARGO_MANIFEST_DIR"), "/../profile-analysis/tests/fixtures"));
    mixed.serial("awkward-names").envs([("PMI_RANK", "4"), ("PMI_SIZE", "5")]).run_cleanly();
    for file in (0..4).map(|rank| format!("profile.{rank}.0.0")) {
        fs::copy(format!("{samples}/ring-callpath-matrix/{file}"), mixed.path().join(file)).unwrap();
    }
    rtau(&sandbox, &["merge", mixed.path().to_str().unwrap(), "-o", "mixed.xml"]);
    assert_same_in_paraprof(&sandbox.path().join("mixed.xml"), mixed.path());
}
