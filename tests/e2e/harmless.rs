//! Programs in tight corners keep their behaviour, and get a true profile.

use std::fs;
use std::os::unix::process::ExitStatusExt;

use crate::support::mpi::is_open_mpi;
use crate::support::preload::mpicc;
use crate::support::profile::Profile;
use crate::support::run::{Run, Sandbox};
use crate::support::skip;

/// `./app` is instrumented, and `./bare` is not.
fn straits() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.compile(
        r#"cc -g -pthread "$P/straits.c" -o bare; cc -g -pthread -finstrument-functions "$P/straits.c" -o app"#,
    );
    sandbox
}

const WHOLE: [(&str, u64); 3] = [("main", 1), ("main => after", 1), ("main => before", 1)];

#[test]
fn a_program_that_has_used_up_its_memory_keeps_its_status_and_its_profile() {
    let sandbox = straits();
    sandbox.shell("ulimit -v 600000; rtau run ./app memory").run_cleanly();
    assert_eq!(sandbox.profile(0, 0).path_calls(), WHOLE);
}

#[test]
fn every_descriptor_is_the_programs_and_a_profile_needs_none_of_them() {
    let sandbox = straits();
    let outcome = sandbox.shell("ulimit -Sn 200; TAU_METRICS=TIME,page-faults rtau run ./app descriptors").run();
    assert_eq!(outcome.stdout, sandbox.shell("ulimit -Sn 200; ./app descriptors").run_cleanly().stdout);
    sandbox.shell("ulimit -n 200; rtau run --trace ./app descriptors").run_cleanly();
    assert_eq!(sandbox.profile(0, 0).path_calls(), WHOLE);
    assert!(sandbox.path().join("tautrace.0.0.0.trc").exists());
}

#[test]
fn messages_stay_out_of_the_programs_files_and_of_its_childrens_output() {
    let sandbox = straits();
    sandbox.shell("rtau run ./bare reuse-stderr").run_cleanly();
    assert_eq!(fs::read_to_string(sandbox.path().join("data")).unwrap(), "mine");
    let outcome = sandbox.shell("TAU_CALLPATH=perhaps rtau run --io --sample ./bare read-child").run();
    assert_eq!((outcome.status.code(), outcome.warnings().len()), (Some(0), 1), "{outcome:#?}");
}

#[test]
fn a_helper_that_gets_the_profile_gives_its_messages() {
    let outcome = straits().shell("TAU_CALLPATH=perhaps rtau run --io sh -c './bare nothing; true'").run();
    assert!(matches!(outcome.warnings()[..], [line] if line.starts_with("TAU_CALLPATH=")), "{outcome:#?}");
}

#[test]
fn our_writes_raise_no_signal() {
    let sandbox = straits();
    let (_, closed) = std::io::pipe().unwrap();
    let mut command = sandbox.shell("ulimit -f 0; TMPDIR=. TAU_CALLPATH=perhaps exec rtau run --trace ./app nothing");
    assert_eq!(command.stderr(closed).status().unwrap().code(), Some(0));
}

#[test]
fn a_thread_with_the_smallest_stack_can_meet_a_function_and_end_the_process() {
    let sandbox = straits();
    assert_eq!(sandbox.shell("rtau run --sample --trace ./app small-stack").run().status.code(), Some(3));
    assert_eq!(sandbox.profile(0, 1).path_calls(), [("after", 1)]);
}

#[test]
fn an_overflow_on_a_thread_without_timers_is_saved() {
    let sandbox = straits();
    for flags in ["", "--sample"] {
        let outcome = sandbox.shell(&format!("ulimit -c 0; exec rtau run {flags} ./app overflow")).run();
        assert_eq!(outcome.status.signal(), Some(libc::SIGSEGV), "{outcome:#?}");
        assert_eq!(sandbox.profile(0, 0).metadata["rtau Ending"], "stack overflow");
    }
}

#[test]
fn a_traced_thread_gives_its_memory_back_and_loses_no_entry() {
    let sandbox = straits();
    let megabytes: u32 = sandbox.shell("rtau run --trace ./app threads").run_cleanly().stdout.trim().parse().unwrap();
    // The rings had 64 MB of entries.
    assert!(megabytes < 32, "{megabytes}");
    let sizes =
        [1, 100].map(|thread| fs::metadata(sandbox.path().join(format!("tautrace.0.0.{thread}.trc"))).unwrap().len());
    assert!(sizes.iter().all(|&size| size > 40_000 * 24), "{sizes:?}");
}

#[test]
fn thread_sanitizer_finds_nothing() {
    let sandbox = Sandbox::new();
    let compile = r#"cc -g -pthread -finstrument-functions -fsanitize=thread "$P/straits.c" -o app && ./app nothing"#;
    if sandbox.has("a ThreadSanitizer that runs here", compile) {
        for flags in ["", "--sample --io --trace"] {
            assert_eq!(sandbox.shell(&format!("rtau run {flags} ./app quiet-threads")).run_cleanly().stderr, "");
            assert_eq!(sandbox.profile(0, 0).flat["before"].calls, 1);
        }
    }
}

#[test]
fn exec_leaves_a_profile_and_the_next_program_makes_a_run_of_its_own() {
    let sandbox = straits();
    for next in ["true", "sh /dev/null"] {
        sandbox.shell(&format!("rtau run ./app exec {next}")).run_cleanly();
        let profile = sandbox.profile(0, 0);
        assert_eq!((&profile.path_calls()[..], &*profile.metadata["rtau Ending"]), (&WHOLE[..], "exec"));
    }

    let runs =
        sandbox.shell("PROFILEDIR=two rtau run ./app exec ./app nothing; rtau runs two --json").run_cleanly().stdout;
    assert_eq!((runs.matches("\"exec\"").count(), runs.matches("\"exit 0\"").count()), (1, 1), "{runs}");
}

#[test]
fn a_daemon_and_its_parent_each_leave_a_profile() {
    let sandbox = straits();
    // The output ends when the daemon does.
    sandbox.shell("rtau run ./app daemon").run_cleanly();
    assert_eq!(sandbox.profile(0, 0).path_calls(), [("main", 0), ("main => after", 1)]);
    let earlier = sandbox.all_files().into_iter().find(|file| file.ends_with("/dump.0.0.0")).unwrap();
    let parent = Profile::read(&sandbox.path().join(earlier));
    assert_eq!(
        (&*parent.metadata["rtau Ending"], parent.path_calls()),
        ("daemon", vec![("main", 1), ("main => before", 1)])
    );
}

#[test]
fn forked_children_have_profiles_of_their_own_or_are_named_as_missing() {
    let sandbox = straits();
    sandbox.shell("rtau run ./app children").run_cleanly();
    assert!(sandbox.profile(0, 0).metadata["rtau Note: Forked children"].starts_with("2 child process(es)"));

    sandbox.shell("rm profile.*; PROFILEDIR=%p rtau run ./app children").run_cleanly();
    let profiles: Vec<_> =
        sandbox.profile_files().iter().map(|file| Profile::read(&sandbox.path().join(file))).collect();
    let mut seen: Vec<_> = profiles.iter().map(|it| (&*it.metadata["rtau Ending"], it.path_calls())).collect();
    seen.sort();
    let child = vec![("main", 0), ("main => after", 1)];
    assert_eq!(seen, [("SIGTERM", child.clone()), ("exit", child), ("exit", vec![("main", 1), ("main => before", 1)])]);
}

#[test]
fn a_program_is_no_launcher_by_its_name_alone() {
    let sandbox = Sandbox::new();
    sandbox.compile("echo 'int main(void) {}' >empty.c; cc empty.c -o flux; cp flux time.x");
    for name in ["flux", "time.x"] {
        sandbox.shell(&format!("rtau run --sample ./{name}")).run_cleanly();
        assert!(sandbox.profile(0, 0).metadata["Executable"].ends_with(name));
    }
}

#[test]
fn calls_after_a_jump_an_exception_or_a_switch_of_fibers_lie_under_their_real_caller() {
    let sandbox = Sandbox::new();
    let has_clang = sandbox.has("clang++, for half of its cases", "command -v clang++");
    let builds = [("c++", ""), ("c++", "--trace --sample"), ("clang++", ""), ("clang++", "--sample")];
    for (compiler, flags) in builds.into_iter().filter(|(compiler, _)| has_clang || *compiler == "c++") {
        sandbox.compile(&format!(r#"{compiler} -O2 -g -finstrument-functions "$P/jumps.cpp" -o app"#));
        sandbox.shell(&format!("rtau run {flags} ./app")).run_cleanly();
        let profile = Profile::parse(&fs::read_to_string(sandbox.path().join("profile.0.0.0")).unwrap());
        let paths = profile.path_calls().into_iter().filter(|(path, _)| !path.contains('['));
        let paths: Vec<_> =
            paths.filter_map(|(path, calls)| Some((path.strip_prefix("main => by_")?, calls))).collect();
        let expected = [
            ("exception", 300),
            ("exception => inlined", 300),
            ("exception => inlined => throws", 300),
            ("exception => later", 300),
            ("fiber", 300),
            ("fiber => later", 300),
            ("fiber => resume", 300),
            ("fiber => resume => task", 2),
            ("fiber => resume => task => in_fiber", 298),
            ("fiber => resume => task => yield", 300),
            ("handler", 300),
            ("handler => handler", 300),
            ("handler => handler => jumps", 300),
            ("handler => later", 300),
            ("longjmp", 300),
            ("longjmp => inlined", 300),
            ("longjmp => inlined => jumps", 300),
            ("longjmp => later", 300),
        ];
        assert_eq!(paths, expected, "{compiler} {flags}");
    }
}

fn with_mpi_program() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.compile(&format!(r#"{} -O1 "$P/mpi_control.cpp" -lstdc++ -o app"#, mpicc()));
    sandbox
}

#[test]
fn mpi_calls_are_measured_after_an_error_handler_has_thrown_or_jumped() {
    let sandbox = with_mpi_program();
    for way in ["throw", "jump"] {
        sandbox.mpirun_preloaded(2, &["./app", way]).run_cleanly();
        let profile = sandbox.profile(1, 0);
        assert_eq!([profile.paths["MPI_Send()"].calls, profile.paths["MPI_Barrier()"].calls], [1, 3], "{way}");
    }
}

#[test]
fn other_mpi_tools_see_every_call_and_their_own_calls_are_not_the_programs() {
    let sandbox = with_mpi_program();
    let compile = format!(r#"{} -shared -fPIC "$P/other_tool.c""#, mpicc());
    sandbox.compile(&format!(
        r#"{compile} -DTOOL='"plain"' -o plain.so; {compile} -DTOOL='"aliased"' -DALIASED -o aliased.so"#
    ));
    for (tools, expected) in [
        ("./plain.so", "plain saw 3 barriers\n"),
        ("./aliased.so", "aliased saw 3 barriers\n"),
        ("./plain.so:./aliased.so", "plain saw 3 barriers\naliased saw 3 barriers\n"),
    ] {
        let script = format!("LD_PRELOAD=$LD_PRELOAD:{tools} exec ./app nothing");
        assert_eq!(sandbox.mpirun_preloaded(1, &["sh", "-c", &script]).run_cleanly().stdout, expected);
        let calls = [("MPI_Barrier()", 3), ("MPI_Finalize()", 1), ("MPI_Init()", 1)];
        assert_eq!(sandbox.profile(0, 0).path_calls(), calls, "{tools}");
    }
    let mut linked = sandbox.mpirun(1, "env");
    let outcome = linked.args(["LD_PRELOAD=./plain.so", crate::support::mpi::scenarios(), "barriers"]).run_cleanly();
    assert_eq!((&*outcome.stdout, sandbox.profile(0, 0).flat["MPI_Barrier()"].calls), ("plain saw 3 barriers\n", 3));
}

#[test]
fn workers_that_mpi_spawns_are_measured_with_the_flags_of_the_run() {
    if !is_open_mpi() {
        return skip("spawning fails in Debian's MPICH, with or without the profiler");
    }
    for way in ["spawn", "spawn-multiple"] {
        let sandbox = with_mpi_program();
        sandbox.mpirun_preloaded(1, &["--io", "./app", way]).run_cleanly();
        let files = sandbox.profile_files();
        assert_eq!(
            Vec::from_iter(files.iter().map(|file| file.starts_with("spawned-"))),
            [false, true, true],
            "{files:?}"
        );
        for profile in files.iter().map(|file| Profile::read(&sandbox.path().join(file))) {
            assert_eq!((profile.flat["MPI_Barrier()"].calls, &*profile.metadata["RTAU_IO"]), (3, "on"));
        }
    }
}
