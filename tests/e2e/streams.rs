//! Formatted and buffered file calls, with `--io` and without.

use std::collections::BTreeMap;
use std::fs;

use crate::support::run::{Run, Sandbox};

const WRITTEN: &str = "Bytes Written";

#[test]
fn stream_calls_are_timed_with_their_bytes_and_behave_as_ever() {
    let sandbox = Sandbox::new();
    for flags in ["-fno-builtin", "-fno-builtin -O2 -D_FORTIFY_SOURCE=2 -D_FILE_OFFSET_BITS=64"] {
        sandbox.compile(&format!("cc {flags} \"$P/streams.c\""));
        let run = |options: &str, output| {
            let outcome = sandbox.shell(&format!("rm -f profile.*; rtau run {options} ./a.out {output}")).run();
            assert_eq!((outcome.status.code(), &*outcome.stderr), (Some(0), "2.5 No such file or directory\n"));
            sandbox.profile(0, 0)
        };
        let profile = run("--io", ">log");
        let log = fs::read_to_string(sandbox.path().join("log")).unwrap();
        assert_eq!(log, "1 2 3 4 5 6 7 8 9 1 2 3 4 5 6 7 8 9 0.5\nok\n.");
        assert_eq!([profile.total(WRITTEN), profile.total("Bytes Read")], [(11, 111), (5, 52)], "{flags}");
        let mut expected = BTreeMap::from([("fopen()", 4), ("fclose()", 3), ("fprintf()", 5), ("fputs()", 2)]);
        expected.extend([("fgets()", 2), ("fscanf()", 2), ("fgetc()", 2), ("getline()", 2)]);
        expected.extend([("printf()", 1), ("puts()", 1)]);
        // With optimisation, the header turns `putchar` into `putc`.
        expected.extend(if flags.contains("-O2") {
            vec![("fputc()", 3)]
        } else {
            vec![("fputc()", 2), ("putchar()", 1)]
        });
        assert_eq!(profile.flat_calls(), expected, "{flags}");

        assert_eq!(run("--io", "| cat").total(WRITTEN), (8, 67));
        assert_eq!(run("--sample", ">log").total(WRITTEN), (5, 111));
        assert_eq!(run("--sample", "| cat").total(WRITTEN), (4, 67));
    }
}

#[test]
fn the_profilers_own_descriptors_are_not_taken_for_the_programs() {
    let sandbox = Sandbox::new();
    let source = r#"#include <stdio.h>\n#include <unistd.h>\nint main(void) { sleep(2); puts("abc"); }"#;
    sandbox.compile(&format!("printf '{source}' | cc -x c -"));
    sandbox.shell("RTAU_SNAPSHOT_INTERVAL=1 rtau run ./a.out >log").run_cleanly();
    assert_eq!(sandbox.profile(0, 0).total(WRITTEN), (1, 4));
}

#[test]
fn the_output_of_cpp_and_fortran_is_counted_once() {
    let sandbox = Sandbox::new();
    for (compiler, source) in [("c++", "streams.cpp"), ("gfortran", "streams.f90")] {
        if sandbox.has(compiler, &format!("{compiler} \"$P/{source}\"")) {
            for option in ["--io", "--sample"] {
                sandbox.shell(&format!("rm -f profile.*; rtau run {option} ./a.out >log")).run_cleanly();
                assert_eq!(sandbox.profile(0, 0).total(WRITTEN).1, 100_004, "{source} {option}");
            }
        }
    }
}
