//! `rtau run` on programs without MPI, and `rtau.h`.

use std::collections::BTreeMap;
use std::fs;

use crate::support::profile::Profile;
use crate::support::run::{Run, SERIAL, Sandbox};

#[test]
fn the_program_keeps_its_arguments_streams_and_status() {
    let script = r#"echo in | rtau run sh -c 'cat; printf "[%s]" "$@"; echo err >&2; exit 42' sh --io 'a b' '' --"#;
    let outcome = Sandbox::new().shell(script).run();
    assert_eq!((outcome.status.code(), outcome.stdout.as_str()), (Some(42), "in\n[--io][a b][][--]"));
    assert!(outcome.stderr.starts_with("err\n"));
}

#[test]
fn ignored_signals_and_closed_streams_reach_the_program() {
    let sandbox = Sandbox::new();
    // The mask's high bits are left out, since `posix_spawn` changes those of glibc's own signals.
    let look = r#"sh -c 'sed -En "s/^SigIgn:.{10}//p" /proc/self/status >&2
                         for n in 0 1; do test -e /proc/$$/fd/$n; echo $? >&2; done'"#;
    let starters = ["rtau run", "rtau stat -e task-clock --"];
    let count = if sandbox.has("perf_event_open", "rtau stat -e task-clock -- true") { 2 } else { 1 };
    for (before, after) in [("trap '' PIPE INT;", "<&- >&-"), ("", "")] {
        let seen = |starter| sandbox.shell(&format!("{before} {starter} {look} {after}")).run().stderr;
        let bare = seen("");
        assert!(bare.ends_with(if after.is_empty() { "\n0\n0\n" } else { "\n1\n1\n" }), "{bare}");
        for starter in &starters[..count] {
            assert_eq!(seen(starter).lines().take(3).collect::<Vec<_>>(), bare.lines().collect::<Vec<_>>());
        }
    }
}

#[test]
fn the_program_sees_its_own_handlers_and_is_saved_however_it_ends() {
    let sandbox = Sandbox::new();
    sandbox.compile("cc -w -finstrument-functions \"$P/endings.c\" -o app");
    let cases = [
        ("dispositions", "143\n", "SIGTERM", None),
        ("fault", "handled\n139\n", "SIGSEGV", None),
        ("fault-exit", "11\n", "SIGSEGV", None),
        ("_exit", "3\n", "exit", Some("3")),
        ("_Exit", "4\n", "exit", Some("4")),
        ("quick_exit", "5\n", "exit", Some("5")),
        ("alarm", "14\n", "exit", Some("14")),
    ];
    for (how, output, ending, status) in cases {
        for starter in ["", "rtau run"] {
            let script = format!("ulimit -c 0; rm -f profile.*; {starter} ./app {how} || echo $?");
            assert_eq!(sandbox.shell(&script).run_cleanly().stdout, output, "{script}");
        }
        let profile = sandbox.profile(0, 0);
        assert_eq!((profile.ending(), &*profile.open_stack()), (ending, "main > work"), "{how}");
        assert_eq!(profile.metadata.get("rtau Exit Status").map(String::as_str), status, "{how}");
    }
    // With no thread to save for it, the program's thread saves, even in a handler.
    for how in ["_exit", "alarm"] {
        sandbox.shell(&format!("rm -f profile.*; TAU_TRACK_SIGNALS=0 rtau run ./app {how}")).run();
        assert_eq!(sandbox.profile_files().len(), 1, "{how}");
    }
}

#[test]
fn a_program_that_cannot_be_started_gives_a_shells_status() {
    let sandbox = Sandbox::new();
    let outcome = sandbox.shell("rtau run ./missing").run();
    assert_eq!(outcome.warnings(), ["error: cannot run ./missing: No such file or directory (os error 2)"]);
    assert_eq!(outcome.status.code(), Some(127));
    assert_eq!(sandbox.shell("touch text; rtau run ./text").run().status.code(), Some(126));
}

#[test]
fn a_static_program_runs_with_a_message_and_no_profile_even_behind_a_script() {
    let sandbox = Sandbox::new();
    if !sandbox.has("a static C library", "echo 'int main(void) { return 3; }' | cc -static -x c - -o app") {
        return;
    }
    for (script, message) in [("./app", "linked statically"), ("sh -c 'mkdir x; ./app; exit $?'", "statically linked")]
    {
        let outcome = sandbox.shell(&format!("rtau run {script}")).run();
        assert!(matches!(outcome.warnings()[..], [only] if only.contains(message)), "{outcome:#?}");
        assert_eq!((outcome.status.code(), sandbox.profile_files()), (Some(3), vec![]));
    }
}

#[test]
fn functions_get_readable_names_and_lines_however_they_are_linked_and_left() {
    let sandbox = Sandbox::new();
    if !sandbox.has("a C++ compiler", "c++ --version") {
        return;
    }
    sandbox.compile("cc -g -finstrument-functions -shared -fPIC -DINNER=f \"$P/plugin.c\" -o plugin.so");
    for flags in ["-O2 -fPIE -pie", "-fno-pie -no-pie"] {
        sandbox.compile(&format!("c++ -g -pthread -finstrument-functions {flags} \"$P/functions.cpp\" ./plugin.so"));
        let outcome = sandbox.shell("rtau run ./a.out").run();
        assert!(outcome.status.success(), "{outcome:#?}");
        let profile = sandbox.profile(0, 0);
        let expected = [
            ("main", 1),
            ("main => catch_jump()", 1),
            ("main => catch_jump() => jump()", 1),
            ("main => double mesh::twice<double>(double)", 1),
            ("main => mesh::depth(int)", 4),
            ("main => mesh::refuse()", 1),
            ("main => work", 1),
            // To a C++ demangler, this name means `float`.
            ("main => work => f", 1),
        ];
        assert_eq!(profile.path_calls(), expected, "{flags}");
        assert!(profile.flat["mesh::depth(int)"].full_name.ends_with("/functions.cpp} {10,1}-{10,1}]"));
        assert!(profile.flat["f"].full_name.ends_with("/plugin.c} {3,1}-{3,1}]"));
        let expected = [("worker(void*)", 1), ("worker(void*) => int mesh::twice<int>(int)", 1)];
        assert_eq!(sandbox.profile(0, 1).path_calls(), expected);
    }
}

#[test]
fn a_function_never_gets_the_name_of_an_unloaded_or_a_nearby_one() {
    let sandbox = Sandbox::new();
    sandbox.compile(
        r#"cc "$P/loader.c" -o loader -ldl
           for name in aa bb cc; do cc -finstrument-functions -shared -fPIC -DINNER=$name "$P/plugin.c" -o $name.so; done
           strip cc.so"#,
    );
    sandbox.shell("rtau run ./loader ./aa.so ./bb.so ./cc.so").run_cleanly();
    let profile = sandbox.profile(0, 0);
    let calls: Vec<_> = profile.flat_calls().into_iter().collect();
    let is_expected =
        matches!(calls[..], [("aa", 1), ("bb", 1), (name, 1), ("work", 3)] if name.starts_with("cc.so+0x"));
    assert!(is_expected, "{calls:?}");
}

#[track_caller]
fn assert_has_file_calls(profile: &Profile) {
    let once = ["close()", "fclose()", "fflush()", "fopen()", "fread()", "fwrite()", "lseek()", "pread()", "pwrite()"];
    let mut expected = BTreeMap::from(once.map(|name| (name, 1)));
    expected.extend([("open()", 2), ("read()", 1), ("write()", 1)]);
    assert_eq!(profile.flat_calls(), expected);
    assert_eq!([profile.total("Bytes Written"), profile.total("Bytes Read")], [(3, 1300), (2, 1400)]);
}

#[test]
fn file_calls_are_timed_with_their_bytes_but_only_if_asked() {
    let sandbox = Sandbox::new();
    for flags in ["", "-O2 -D_FORTIFY_SOURCE=2 -D_FILE_OFFSET_BITS=64"] {
        sandbox.compile(&format!("cc -pthread {flags} \"$P/files.c\" -ldl -o files"));
        for command in ["./files", "timeout 100 sh -c 'read line <./files; ./files; echo >>log'"] {
            sandbox.shell(&format!("rm -f profile.*; rtau run --io --no-sample {command}")).run_cleanly();
            assert_eq!(sandbox.profile_files(), ["profile.0.0.0"]);
            assert_has_file_calls(&sandbox.profile(0, 0));
        }
    }
    let outcome = sandbox.shell("rtau run --no-sample ./files").run();
    assert!(matches!(outcome.warnings()[..], [only] if only.starts_with("the profile has only the program's totals")));
    assert_eq!(sandbox.profile(0, 0).path_calls(), []);
}

#[test]
fn of_programs_with_only_file_calls_the_busiest_has_the_profile_unless_each_has_a_directory() {
    let sandbox = Sandbox::new();
    sandbox.compile("cc -pthread \"$P/files.c\" -ldl -o files; truncate -s 200M large");
    sandbox.shell("rtau run --io sh -c './files; sha256sum large; ./files'").run_cleanly();
    assert_eq!(sandbox.profile(0, 0).metadata["Command Line"], "sha256sum large");
    assert!(sandbox.profile(0, 0).metadata.contains_key("rtau Note: One process"));

    sandbox.shell("rm profile.*; PROFILEDIR=%p rtau run --io --no-sample sh -c './files; ./files'").run_cleanly();
    let files = sandbox.profile_files();
    assert_eq!(files.len(), 2);
    files.iter().for_each(|file| assert_has_file_calls(&Profile::read(&sandbox.path().join(file))));
}

#[test]
fn an_annotated_program_behind_a_script_is_nobodys_child() {
    let sandbox = Sandbox::new();
    let script = format!("rtau run --io sh -c 'cat /etc/passwd; \"{SERIAL}\" nested; cat /etc/passwd'");
    sandbox.shell(&script).run_cleanly();
    assert_eq!(sandbox.profile(0, 0).metadata["Executable"], SERIAL);
}

#[test]
fn a_program_with_a_sanitizer_is_profiled() {
    let sandbox = Sandbox::new();
    let build = r#"cc -fsanitize=address -finstrument-functions -DINNER=inner -Dwork=main "$P/plugin.c"; ./a.out"#;
    if sandbox.has("a working AddressSanitizer", build) {
        sandbox.shell("rtau run ./a.out").run_cleanly();
        assert_eq!(sandbox.profile(0, 0).path_calls(), [("main", 1), ("main => inner", 1)]);
    }
}

#[test]
fn with_profiling_off_nothing_is_said_or_written() {
    let sandbox = Sandbox::new();
    sandbox.compile("cc -pthread -finstrument-functions \"$P/files.c\" -ldl -o files");
    sandbox.shell("TAU_PROFILE=0 rtau run --io ./files").run_cleanly();
    assert_eq!(sandbox.profile_files(), [""; 0]);
}

const PKG_CONFIG: &str = "export PKG_CONFIG_PATH=$(rtau run --pkg-config-path)";

#[track_caller]
fn assert_header_was_used(sandbox: &Sandbox) {
    let profile = sandbox.profile(0, 0);
    assert_eq!(profile.path_calls(), [("solve", 1), ("solve => step", 3)]);
    assert_eq!((profile.total("residual"), profile.metadata["mesh"].as_str()), ((3, 6), "wing"));
    fs::remove_file(sandbox.path().join("profile.0.0.0")).unwrap();
}

#[test]
fn the_header_works_with_and_without_rtau_run() {
    let sandbox = Sandbox::new();
    if !sandbox.has("pkg-config", "pkg-config --version") {
        return;
    }
    sandbox
        .compile(&format!("{PKG_CONFIG}; cc -Wall -Wextra -Werror \"$P/header.c\" $(pkg-config --cflags --libs rtau)"));
    for command in ["./a.out", "rtau run ./a.out"] {
        sandbox.shell(command).run_cleanly();
        assert_header_was_used(&sandbox);
    }
    let expected = "rtau_stop(\"step\") did nothing: no such timer was running on its thread";
    // rtau's message is no file call of the program's.
    for command in ["./a.out step", "rtau run --io ./a.out step 2>log; cat log >&2"] {
        assert_eq!(sandbox.shell(command).run().warnings(), [expected]);
        assert_header_was_used(&sandbox);
    }
}

#[test]
fn the_header_works_from_fortran() {
    let sandbox = Sandbox::new();
    if sandbox.has("gfortran and pkg-config", "gfortran --version; pkg-config --version") {
        let sources = "$(pkg-config --variable=includedir rtau)/rtau.f90 \"$P/header.f90\"";
        sandbox.compile(&format!("{PKG_CONFIG}; gfortran -Wall -Werror {sources} $(pkg-config --libs rtau); ./a.out"));
        assert_header_was_used(&sandbox);
    }
}

#[test]
fn every_fatal_signal_saves_a_program_without_timers_and_keeps_its_status() {
    let sandbox = Sandbox::new();
    sandbox.compile("cc \"$P/gated.c\" -o app");
    let named =
        ["HUP", "TRAP", "USR1", "USR2", "PIPE", "ALRM", "TERM", "XCPU", "XFSZ", "VTALRM", "PROF", "IO", "PWR", "SYS"];
    let cases = named.map(|name| (name, format!("SIG{name}"))).into_iter().chain([("40", "signal 40".to_owned())]);
    for (signal, ending) in cases {
        let status = |starter| {
            let script = format!(
                "ulimit -c 0; rm -f gate.started; {starter} ./app 1 0 gate & until test -e gate.started; do sleep 0.01; done
                 kill -{signal} $!; wait $!"
            );
            sandbox.shell(&script).run().status.code()
        };
        assert_eq!((status("rtau run"), sandbox.profile(0, 0).ending()), (status(""), &*ending));
    }
}

#[test]
fn a_program_that_needs_to_be_alone_in_its_process_still_is() {
    let sandbox = Sandbox::new();
    if sandbox.has("user namespaces", "unshare --user --pid --fork true") {
        for flags in ["--user", "--user --pid --fork"] {
            assert!(sandbox.shell(&format!("rtau run unshare {flags} true")).run().status.success(), "{flags}");
        }
    }
}

#[test]
fn a_select_file_for_tau_matches_by_signature_and_names_the_lines_that_match_nothing() {
    let sandbox = Sandbox::new();
    sandbox.compile("cc -finstrument-functions \"$P/gated.c\" -o app");
    fs::write(sandbox.path().join("s.tau"), "BEGIN_EXCLUDE_LIST\nvoid step(int) C\nstop\nEND_EXCLUDE_LIST").unwrap();
    let outcome = sandbox.shell("TAU_SELECT_FILE=s.tau rtau run ./app 3").run();
    assert_eq!(outcome.warnings(), ["s.tau:3: \"stop\" matches no timer that this process started"]);
    assert_eq!(sandbox.profile(0, 0).flat_calls(), [("main", 1)].into());
}
