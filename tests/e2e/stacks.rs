//! Plain `rtau run` names the function and the line of a planted fault, and blames nothing in its control.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::mpi::is_open_mpi;
use crate::support::preload::{PROGRAMS, mpicc};
use crate::support::profile::Profile;
use crate::support::readers;
use crate::support::run::{Run, Sandbox};
use crate::support::verdict::{findings, place, report};

fn verdict(sandbox: &Sandbox, command: &[&str]) -> Value {
    sandbox.mpirun_preloaded(2, command).run_cleanly();
    report(sandbox, "")["verdict"].take()
}

#[track_caller]
fn assert_blames(verdict: &Value, spot: &str, waits_at: &str) {
    let finding = findings(verdict).find(|it| it["kind"] == "imbalance" && it["ranks"] == serde_json::json!([1]));
    let details = finding.map(|finding| finding["details"].to_string()).unwrap_or_default();
    assert!(details.contains(&format!("The extra time is in {spot}")), "{spot}: {verdict:#}");
    assert!(details.contains(&format!(" at {waits_at})")), "{waits_at}: {verdict:#}");
}

/// On a busy machine a rank can be late, but for no function's fault.
#[track_caller]
fn assert_blames_none_of(verdict: &Value, functions: &[&str]) {
    let blamed = findings(verdict).filter_map(|finding| finding["timer"].as_str());
    assert_eq!(blamed.filter(|timer| functions.iter().any(|it| timer.contains(it))).count(), 0, "{verdict:#}");
}

fn with_faults() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.compile(&format!(r#"{} -O2 -g -pthread "$P/planted/faults.c" -o app"#, mpicc()));
    sandbox
}

#[test]
fn faults_in_c_are_named_with_the_routine_beside_them() {
    let (sandbox, file) = (with_faults(), "planted/faults.c");
    for (function, rest) in [
        ("relax", ":"),
        ("masked", ":"),
        ("pack", ", in `memcpy`"),
        ("stall", ", not running in `usleep`"),
        ("output", ", on input or output in `fprintf`"),
    ] {
        let spot = format!("`{function}` ({}){rest}", place(file, function));
        assert_blames(&verdict(&sandbox, &["./app", function]), &spot, &place(file, "waits"));
    }
    let bytes = std::fs::metadata(sandbox.path().join("output")).unwrap().len();
    assert!(sandbox.profile(1, 0).total("Bytes Written").1 > bytes, "{bytes}");
    let queued = verdict(&sandbox, &["./app", "enter_queue"]).to_string();
    let spot = format!(
        "spends it in `enter_queue` ({}), waiting for a lock in `pthread_mutex_lock`",
        place(file, "enter_queue")
    );
    assert!(queued.contains("on worker threads, in `hold`") && queued.contains(&spot), "{queued}");
    // Unoptimised, the hooks take longer than `fprintf`, so either can be blamed, below the same function.
    let timed = verdict(&sandbox, &["--io", "./app", "output"]);
    let has_hooks = timed.to_string().contains("The extra time is in `(rtau)`");
    assert!(!has_hooks || timed.to_string().contains("in the calls from `output`"), "{timed:#}");
    let spot = if has_hooks { "`(rtau)`".to_owned() } else { format!("`output` ({}), ", place(file, "output")) };
    assert_blames(&timed, &spot, &place(file, "waits"));
    assert_blames(&verdict(&sandbox, &["./app", "handled"]), "`(with signals blocked)`", &place(file, "waits"));
    assert_blames_none_of(&verdict(&sandbox, &["./app", "none"]), &["relax", "pack"]);
}

#[test]
fn the_code_next_to_a_short_sleep_gets_no_more_than_its_share() {
    let sandbox = with_faults();
    sandbox.mpirun_preloaded(2, &["./app", "pulse"]).run_cleanly();
    let profile = sandbox.profile(1, 0);
    let running = |function: &str| -> f64 {
        let is_in = |name: &str| name.contains(function) && name.contains("=>") && !name.ends_with("(not running)");
        profile.of_stacks.iter().filter(|row| is_in(&row.full_name)).map(|row| row.exclusive).sum()
    };
    let share = running("] tidy ") / running("] pulse ");
    // A quarter, within four standard errors of the 150 samples that it gets on a busy node.
    assert!((0.11..0.39).contains(&share), "{share}");
}

#[test]
fn a_loop_with_short_sleeps_on_a_busy_cpu_does_not_fall_into_step_with_the_samples() {
    let sandbox = Sandbox::new();
    sandbox.compile(r#"cc -O2 -g -pthread "$P/planted/in_step.c" -o app"#);
    if !sandbox.has("perf_event_open", "rtau stat -e task-clock true") {
        return;
    }
    sandbox.shell("TAU_EBS_PERIOD=4000 rtau run ./app").run_cleanly();
    let profile = sandbox.profile(0, 0);
    let running = |function: &str| -> f64 {
        let is_in = |name: &str| name.contains(function) && name.contains("=>") && !name.ends_with("(not running)");
        profile.of_stacks.iter().filter(|row| is_in(&row.full_name)).map(|row| row.exclusive).sum()
    };
    let share = running("] last ") / (running("] first ") + running("] last "));
    // A quarter, within four standard errors of 750 samples.
    assert!((0.185..0.315).contains(&share), "{share}");
}

#[test]
fn a_thread_that_the_ticks_miss_has_not_blocked_the_signal() {
    let sandbox = Sandbox::new();
    sandbox.compile(r#"cc -O2 -g -pthread "$P/planted/in_step.c" -o app"#);
    let report = sandbox.shell("rtau run ./app between && rtau report --samples --thread 0 --all").run_cleanly().stdout;
    assert!(report.contains("main [in_step.c") && !report.contains("signals blocked"), "{report}");
}

#[test]
fn an_old_return_address_is_not_taken_for_the_caller_of_assembly() {
    let sandbox = Sandbox::new();
    let build = r#"gcc -O2 -g -shared -fPIC -DLIBRARY "$P/planted/assembly.c" -o libkernel.so
                   gcc -O2 -g -Wl,-z,now "$P/planted/assembly.c" ./libkernel.so -o app"#;
    if sandbox.has("GCC for x86-64", build) {
        sandbox.shell("rtau run ./app").run_cleanly();
        let profile = sandbox.profile(0, 0);
        let has = |function| profile.of_stacks.iter().any(|row| row.full_name.contains(function));
        assert_eq!([has("] multiply "), has("] earlier ")], [true, false]);
    }
}

#[test]
fn faults_in_cpp_and_fortran_are_named() {
    let sandbox = Sandbox::new();
    let fortran = mpicc().replace("mpicc", "mpif90");
    for (file, compiler, function, word) in [
        ("planted/faults.cpp", format!("{} -DOMPI_SKIP_MPICXX", mpicc()), "mesh::Grid<long>::reorder(int)", "reorder"),
        ("planted/faults.f90", fortran, "transport::advect", "advect"),
    ] {
        if sandbox.has(&format!("a compiler for {file}"), &format!(r#"{compiler} -O2 -g "$P/{file}" -lstdc++ -o app"#))
        {
            let spot = format!("`{function}` ({})", place(file, word));
            assert_blames(&verdict(&sandbox, &["./app", "fault"]), &spot, &place(file, "waits"));
            assert_blames_none_of(&verdict(&sandbox, &["./app"]), &[word]);
        }
    }
}

#[test]
fn a_fault_in_python_is_named() {
    let (sandbox, file) = (Sandbox::new(), "planted/faults.py");
    if sandbox.has("mpi4py for this MPI", if is_open_mpi() { "/usr/bin/python3 -c 'import mpi4py'" } else { "false" }) {
        let script = format!("{PROGRAMS}/{file}");
        let spot = format!("`relabel` ({})", place(file, "relabel"));
        assert_blames(&verdict(&sandbox, &["/usr/bin/python3", &script, "fault"]), &spot, &place(file, "waits"));
        assert_blames_none_of(&verdict(&sandbox, &["/usr/bin/python3", &script]), &["relabel"]);
    }
}

/// Each row's frames as `name file:line`, without marks and timers.
fn stacks(profile: &Profile, tip: &str) -> Vec<(Vec<String>, u64, f64)> {
    let frame = |frame: &str| {
        let (name, place) = frame.split_once("] ")?.1.rsplit_once(" [{")?;
        let (file, line) = place.strip_suffix("}]")?.split_once("} {")?;
        Some(format!("{name} {}:{line}", file.rsplit('/').next()?))
    };
    let is_wanted = |name: &str| name.rsplit_once(" => ").is_some_and(|(_, last)| last.starts_with(tip));
    let rows = profile.of_stacks.iter().filter(|row| is_wanted(&row.full_name));
    rows.map(|row| (row.full_name.split(" => ").filter_map(frame).collect(), row.calls, row.exclusive)).collect()
}

#[test]
fn the_module_that_python_runs_is_the_program_even_in_the_standard_library() {
    let sandbox = Sandbox::new();
    if sandbox.has("Python", "python3 -V") {
        let command = "yes 'x = 1' | head -n 200000 >a.py; rtau run python3 -m tabnanny a.py && rtau report --tree";
        let tree = sandbox.shell(command).run_cleanly().stdout;
        assert!(tree.contains("process_tokens ~"), "{tree}");
    }
}

#[test]
fn what_python_frees_after_the_script_is_the_interpreters() {
    let sandbox = Sandbox::new();
    if sandbox.has("Python", "python3 -V") {
        let command = "rtau run python3 -c 'kept = [[n] for n in range(3000000)]' && rtau report --all";
        let report = sandbox.shell(command).run_cleanly().stdout;
        assert!(report.contains("  (libpython3") || report.contains("  (python3"), "{report}");
    }
}

/// `PYTHONS` names further interpreters, separated by spaces.
#[test]
fn python_frames_have_their_names_and_lines_while_they_run_or_sleep() {
    let sandbox = Sandbox::new();
    let others = std::env::var("PYTHONS").unwrap_or_default();
    for python in others.split_whitespace().chain(sandbox.has("Python", "python3 -V").then_some("python3")) {
        sandbox.shell(&format!(r#"rtau run {python} "$P/script.py""#)).run_cleanly();
        let heaviest = |thread, tip| {
            let mut rows = stacks(&sandbox.profile(0, thread), tip);
            rows.sort_by_key(|row| row.1);
            rows.pop().unwrap().0
        };
        let frames =
            |names: &[&str]| Vec::from_iter(names.iter().map(|name| format!("{name} {}", place("script.py", name))));
        assert_eq!(heaviest(0, "[SAMPLE] größe"), frames(&["<module>", "steps", "größe"]), "{python}");
        assert_eq!(heaviest(1, "[SAMPLE] (not running)")[..1], frames(&["nap"]), "{python}");
    }
}

#[test]
fn each_mpi_call_is_counted_under_its_own_stack() {
    let sandbox = Sandbox::new();
    for flags in ["-O2", "-O0", "-O2 -fno-omit-frame-pointer -fno-plt"] {
        sandbox.compile(&format!(r#"{} {flags} -g "$P/call_sites.c" -o app"#, mpicc()));
        sandbox.mpirun_preloaded(1, &["./app"]).run_cleanly();
        let (profile, mut calls) = (sandbox.profile(0, 0), BTreeMap::new());
        for (frames, count, _) in stacks(&profile, "[CALLSITE] MPI_B") {
            let names: Vec<_> = frames.iter().map(|frame| frame.split(' ').next().unwrap()).collect();
            *calls.entry(names.join(" ")).or_insert(0) += count;
        }
        let expected = [
            ("main deep scratch MPI_Barrier()", 32),
            ("main jumps MPI_Barrier()", 100),
            ("main pressure halo MPI_Bcast()", 100),
            ("main shallow scratch MPI_Barrier()", 32),
            ("main velocity halo MPI_Bcast()", 25),
        ];
        assert_eq!(calls, expected.map(|(path, count)| (path.to_owned(), count)).into(), "{flags}");
        let time: f64 = stacks(&profile, "[CALLSITE] MPI_Bcast").iter().map(|row| row.2).sum();
        assert!((time - profile.flat["MPI_Bcast()"].inclusive).abs() < 0.01, "{time}");

        let sites = |call| {
            let sites = report(&sandbox, &format!("--timer {call}"))["timer"][0]["call_sites"].take();
            let site =
                |it: &Value| (format!("call_sites.c:{}", it["line"]), it["calls"].as_f64(), it["bytes"].as_f64());
            sites.as_array().unwrap().iter().map(site).collect::<Vec<_>>()
        };
        assert_eq!(sites("MPI_Bcast"), [(place("call_sites.c", "halo"), Some(125.0), Some(1200.0))], "{flags}");
        assert!(sites("MPI_Barrier").contains(&(place("call_sites.c", "jumps"), Some(100.0), None)), "{flags}");
    }
}

#[test]
fn every_view_counts_each_moment_once_and_other_readers_load_the_rows() {
    let sandbox = with_faults();
    sandbox.mpirun_preloaded(2, &["./app", "pack"]).run_cleanly();
    let life = (0..2).map(|rank| sandbox.profile(rank, 0).flat[".TAU application"].inclusive).sum::<f64>() / 2.0;
    for (flags, key) in [("--all", "timers"), ("--tree --all", "tree")] {
        let report = report(&sandbox, flags);
        let sum: f64 = report[key][0]["rows"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| row["exclusive"]["mean"].as_f64().unwrap())
            .sum();
        // The root's two times are rounded up to microseconds.
        assert!((sum - life).abs() < 1.001, "{key}: {sum} of {life}");
    }
    let folded = sandbox.shell("rtau export --format folded").run_cleanly().stdout;
    let sum: f64 = folded.lines().map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum();
    assert!((sum / 2.0 - life).abs() < 50.0 && folded.contains(";main;pack;memcpy "), "{life}: {folded}");

    if let Some(table) = readers::paraprof(sandbox.path()) {
        let names = format!("{table:?}");
        let rows = ["[UNWIND] pack", "[SAMPLE] memcpy", "[CALLSITE] MPI_Barrier()"];
        assert!(rows.iter().all(|row| names.contains(row)), "{names}");
    }
    if let Some(table) = readers::hatchet(sandbox.path()) {
        let barriers = table.iter().filter(|row| row["name"] == "MPI_Barrier()").map(|row| &row["Calls"]);
        assert_eq!(Vec::from_iter(barriers), ["8.0", "8.0"]);
    }
}

#[test]
fn a_job_that_crashes_or_hangs_shows_where_each_rank_is() {
    let (sandbox, file) = (with_faults(), "planted/faults.c");
    sandbox.mpirun_preloaded(2, &["./app", "crash"]).run();
    let expected = format!("Rank 1 crashed with SIGSEGV, in `memcpy` under `main` ({}).", place(file, "crash"));
    assert_eq!(report(&sandbox, "")["verdict"]["headline"], expected);

    let mut job = sandbox.mpirun_preloaded(2, &["./app", "hang"]);
    let mut job = job.envs([("RTAU_SNAPSHOT_INTERVAL", "0.3"), ("PROFILEDIR", "hung")]).spawn().unwrap();
    let expected = [
        format!("in `pause` under `main` ({})", place(file, "hang")),
        format!("in `MPI_Barrier` under `main` ({})", place(file, "waits")),
    ];
    let shows_both = |_: &u32| {
        std::thread::sleep(std::time::Duration::from_millis(300));
        let json = sandbox.shell("rtau report --json hung").run().stdout;
        expected.iter().all(|place| json.contains(place))
    };
    let found = (0..200).find(shows_both);
    sandbox.shell(&format!("kill {}", job.id())).run();
    job.wait().unwrap();
    assert!(found.is_some(), "{}", sandbox.shell("rtau report hung").run().stdout);
}

#[test]
fn a_thread_that_starts_before_main_is_sampled() {
    let sandbox = Sandbox::new();
    sandbox.compile(
        r#"cc -O2 -g -shared -fPIC -pthread "$P/early_thread.c" -o libearly.so
        echo 'void finish(void); int main(void) { finish(); }' | cc -x c - -x none ./libearly.so -o app"#,
    );
    sandbox.shell("rtau run ./app").run_cleanly();
    let time: f64 = stacks(&sandbox.profile(0, 1), "[SAMPLE] serve").iter().map(|row| row.2).sum();
    assert!(time > 200_000.0, "{time}");
}
