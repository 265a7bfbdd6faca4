//! Programs that name their regions for TAU, Kokkos, NVTX or PerfStubs. The last three are the real libraries.

use std::fs;

use crate::support::profile::Profile;
use crate::support::readers::tool;
use crate::support::run::{Run, Sandbox};

const FLAGS: &str = "$(PKG_CONFIG_PATH=$(rtau run --pkg-config-path) pkg-config --cflags --libs rtau)";

fn built(compiler: &str, source: &str) -> Option<Sandbox> {
    let sandbox = Sandbox::new();
    sandbox.has(&format!("{compiler} and pkg-config"), &format!("{compiler} --version; pkg-config --version")).then(
        || {
            sandbox.compile(&format!("{compiler} -Wall -Werror \"$P/tau/{source}\" {FLAGS} -o app"));
            sandbox
        },
    )
}

#[test]
fn taus_c_macros_count_with_and_without_rtau_run() {
    let Some(sandbox) = built("cc", "api.c") else { return };
    for command in ["./app", "rtau run -T serial,pthread -ompt --no-sample ./app"] {
        sandbox.shell(command).run_cleanly();
        let profile = sandbox.profile(0, 0);
        let expected = [
            ("global", 1),
            ("main", 1),
            ("send void (long)", 3),
            ("send void (long) [ <size> = <64> ]", 1),
            ("send void (long) [ <size> = <8> ]", 2),
            ("step[0]", 1),
            ("step[1]", 1),
            ("write", 1),
        ];
        assert_eq!(profile.flat_calls(), expected.into());
        assert_eq!([&profile.flat["send void (long)"].group, &profile.flat["write"].group], ["TAU_USER1", "io"]);
        let contexts = [("main", (1, 1)), ("main => send void (long)", (3, 80))];
        assert_eq!((profile.total("size"), profile.totals("size : .TAU application => ")), ((4, 81), contexts.into()));
        assert_eq!(profile.metadata["mesh"], "wing");
        assert!(!profile.metadata.keys().any(|key| key.starts_with("rtau Note")), "{:?}", profile.metadata);
        assert_eq!(Profile::read(&sandbox.path().join("early.0.0.0")).flat_calls().len(), 4);
    }
    let warning = "TAU_PROFILE_SET_NODE(1) has no effect: this process is rank 0";
    assert!(sandbox.shell("./app argument").run().warnings()[0].starts_with(warning));
}

#[test]
fn an_instrumented_function_has_the_row_that_tau_writes() {
    let Some(sandbox) = built("cc", "instrumented.c") else { return };
    sandbox.shell("./app").run_cleanly();
    let text = fs::read_to_string(sandbox.path().join("profile.0.0.0")).unwrap();
    assert!(text.contains("\n\"int main(void) C [{a.c} {3,1}-{9,1}]\" 1 0 "), "{text}");
}

#[test]
fn taus_cpp_timers_end_with_their_blocks() {
    let Some(sandbox) = built("c++", "api.cpp") else { return };
    sandbox.shell("./app").run_cleanly();
    let profile = sandbox.profile(0, 0);
    let expected = [("(paused)", 1), ("fail() Grid<int>", 2), ("solve", 1), ("step [1]", 1), ("step [2]", 1)];
    assert_eq!((profile.flat_calls(), profile.total("throws")), (expected.into(), (2, 2)));
    assert_eq!(profile.flat["solve"].group, "TAU_DEFAULT|TAU_PHASE");
}

#[test]
fn taus_fortran_subroutines_count_and_a_librarys_own_of_such_a_name_stays() {
    let Some(sandbox) = built("gfortran", "api.f90") else { return };
    sandbox.shell("./app").run_cleanly();
    let profile = sandbox.profile(0, 0);
    assert_eq!(profile.path_calls(), [("inner", 1), ("outer", 2), ("outer => inner", 2)]);
    assert_eq!((profile.total("residual"), &*profile.metadata["mesh"]), ((3, 6), "inner"));

    fs::write(sandbox.path().join("own.f90"), "subroutine tau_start()\nprint '(a)', 'own'\nend").unwrap();
    fs::write(sandbox.path().join("main.f90"), "call tau_start()\nend").unwrap();
    sandbox.compile("gfortran -shared -fPIC own.f90 -o own.so; gfortran main.f90 ./own.so -o physics");
    assert_eq!(sandbox.shell("rtau run ./physics").run_cleanly().stdout, "own\n");
}

#[test]
fn what_rtau_lacks_of_tau_fails_the_build_with_a_message() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path().join("a.c"), "#include <TAU.h>\nint main(void) { TAU_TRACK_MEMORY(); }").unwrap();
    fs::write(sandbox.path().join("a.f90"), "call tau_track_memory()\nend").unwrap();
    for (command, message) in
        [("cc a.c", "rtau lacks TAU_TRACK_MEMORY"), ("gfortran a.f90", "rtau lacks TAU's tau_track_memory")]
    {
        if sandbox.has("gfortran and pkg-config", "gfortran --version; pkg-config --version") {
            let outcome = sandbox.shell(&format!("{command} {FLAGS}")).run();
            assert!(!outcome.status.success() && outcome.stderr.contains(message), "{outcome:?}");
        }
    }
}

#[test]
fn kokkos_kernels_have_readable_names_and_the_users_own_tool_stays() {
    let sandbox = Sandbox::new();
    if !sandbox.has("Debian's Kokkos", "test -e /usr/include/trilinos/Kokkos_Core.hpp") {
        return;
    }
    sandbox.compile("c++ -w -I/usr/include/trilinos \"$P/kokkos.cpp\" -ltrilinos_kokkoscore -o app");
    assert_eq!(sandbox.shell("rtau run --no-sample ./app").run_cleanly().stdout, "");
    let profile = sandbox.profile(0, 0);
    let expected = [
        ("solve", 1),
        ("solve => 3D fill (Kokkos parallel_for)", 2),
        ("solve => Host to Host (Kokkos deep_copy)", 1),
        ("solve => f (Kokkos parallel_for)", 1),
        ("solve => physics::Sum<2> (Kokkos parallel_reduce)", 3),
    ];
    assert_eq!(profile.path_calls(), expected);
    assert_eq!(profile.total("Bytes from Host to Host (Kokkos deep_copy)"), (1, 40));
    assert_eq!(profile.events["Microseconds in set-up"].count, 1);

    fs::write(sandbox.path().join("tool.c"), "void kokkosp_pop_profile_region(void) { puts(\"theirs\"); }").unwrap();
    sandbox.compile("cc -include stdio.h -shared -fPIC tool.c -o tool.so");
    let choice = "KOKKOS_PROFILE_LIBRARY=./tool.so";
    for command in [format!("{choice} rtau run ./app"), format!("rtau run sh -c '{choice} ./app'")] {
        assert_eq!(sandbox.shell(&command).run().stdout, "theirs\n");
    }
}

#[test]
fn a_kernels_functor_is_the_kernel_and_another_lambda_has_its_own_name() {
    let sandbox = Sandbox::new();
    if sandbox.has("Debian's Kokkos", "test -e /usr/include/trilinos/Kokkos_Core.hpp") {
        sandbox.compile("g++ -w -O2 -g -I/usr/include/trilinos \"$P/lambdas.cpp\" -ltrilinos_kokkoscore -o app");
        let report = sandbox.shell("rtau run ./app && rtau report --json --top 2").run_cleanly().stdout;
        let report: serde_json::Value = serde_json::from_str(&report).unwrap();
        let mut names = [0, 1].map(|row| report["timers"][0]["rows"][row]["name"].as_str().unwrap());
        names.sort_unstable();
        assert_eq!(names, ["fill (Kokkos parallel_for)", "main::(line 10)::operator()"]);
    }
}

/// A Python that has the packages of `tests/annotations.txt`.
fn python() -> Option<String> {
    Some(tool("ANNOTATIONS_PYTHON", "a Python that has NVTX and ADIOS2, as `make test` does")?.display().to_string())
}

#[test]
fn nvtx_ranges_nest_in_c_and_in_python() {
    let (sandbox, Some(python)) = (Sandbox::new(), python()) else { return };
    let headers = format!("$(echo $(dirname {python})/../lib/*/site-packages/nvidia/nvtx/include)");
    sandbox.compile(&format!("cc -I{headers} \"$P/nvtx.c\" -ldl -o app"));
    assert_eq!(sandbox.shell("rtau run --no-sample ./app").run_cleanly().stdout, "0 1 1 0 -1\n");
    let profile = sandbox.profile(0, 0);
    let steps =
        ["solve", "solve => step 0", "solve => step 0 => io: write", "solve => step 1", "solve => step 1 => io: write"];
    let crossing = [("first", 1), ("first => io: write", 1), ("io: write", 0), ("io: write => within", 1)];
    assert_eq!(profile.path_calls(), [&crossing[..], &steps.map(|path| (path, 1))].concat());
    assert_eq!((profile.total("checkpoint"), profile.events["Microseconds in prefetch"].count), ((2, 2), 1));

    let script =
        "import nvtx\nwith nvtx.annotate(\"outer\"):\n  for _ in range(3): nvtx.annotate(\"f\", domain=\"d\")(int)()";
    sandbox.shell(&format!("rtau run --no-sample {python} -c '{script}'")).run_cleanly();
    assert_eq!(sandbox.profile(0, 0).path_calls(), [("outer", 1), ("outer => d: f", 3)]);
}

#[test]
fn perfstubs_finds_rtau_only_behind_its_flag() {
    let (sandbox, Some(python)) = (Sandbox::new(), python()) else { return };
    let script =
        "import adios2\nwith adios2.Stream(\"a.bp\", \"w\") as file:\n  for _ in file.steps(3): file.write(\"x\", 1.0)";
    let run = |flag: &str| sandbox.shell(&format!("rtau run {flag} {python} -c '{script}'")).run_cleanly().stdout;
    assert_eq!(run(""), "");
    assert_eq!(run("--perfstubs"), "Found ps_tool_initialize(), registering tool\n");
    assert_eq!(sandbox.profile(0, 0).flat["BP5Writer::EndStep"].calls, 3);
}
