//! How `rtau run` comes by its library. A script stands in for Cargo, and hands out that of this build.

use std::fs;

use crate::support::preload::{C_RING, mpicc};
use crate::support::run::{Run, Sandbox, workspace_binary};

const CARGO: &str = r#"#!/bin/sh
echo "$1 $6" >>"${0%/*}/builds"
if [ "$1" = build ]; then
    sleep 1
    [ -z "$FAILS" ] || { echo 'no registry' >&2; exit 101; }
    mkdir -p "$4/release"
    cp "$BUILT/lib$(echo "$6" | tr - _).so" "$4/release"
fi
"#;

/// An `rtau` with no library beside it, as `cargo install` leaves it, and the settings for the script above.
fn installed() -> (Sandbox, String) {
    let (sandbox, rtau) = (Sandbox::new(), workspace_binary("rtau"));
    fs::write(sandbox.path().join("cargo"), CARGO).unwrap();
    let rtau_path = rtau.display();
    sandbox.compile(&format!("chmod +x cargo; mkdir bin; ln '{rtau_path}' bin || cp '{rtau_path}' bin"));
    let built = rtau.parent().unwrap().display();
    (sandbox, format!("export CARGO=\"$PWD/cargo\" BUILT='{built}'"))
}

fn builds(sandbox: &Sandbox) -> String {
    fs::read_to_string(sandbox.path().join("builds")).unwrap()
}

#[test]
fn of_64_ranks_that_start_together_one_builds() {
    let (sandbox, settings) = installed();
    let script = format!("{settings}; for rank in $(seq 64); do bin/rtau run sh -c 'echo ran' & done; wait");
    let outcome = sandbox.shell(&script).run();
    assert_eq!(outcome.stdout, "ran\n".repeat(64));
    assert_eq!(outcome.warnings().iter().filter(|line| line.starts_with("building the runtime, once")).count(), 1);
    assert_eq!(builds(&sandbox), "build rtau-preload\n");
}

#[test]
fn a_failed_build_is_explained_and_tried_again_by_the_next_run() {
    let (sandbox, settings) = installed();
    let outcome = sandbox.shell(&format!("{settings}; FAILS=1 bin/rtau run echo ran")).run();
    assert_eq!((outcome.status.code(), outcome.stdout.as_str()), (Some(1), ""));
    let log = outcome.warnings()[1].strip_prefix("error: the build failed (see ").unwrap().split_once(')').unwrap().0;
    assert_eq!(fs::read_to_string(log).unwrap(), "no registry\n");
    // A path with a space cannot be named in LD_PRELOAD.
    let script = format!("{settings}; bin/rtau run true; XDG_CACHE_HOME=\"$PWD/a b\" bin/rtau run --io cat cargo");
    assert_eq!(sandbox.shell(&script).run().stdout, CARGO);
    assert_eq!(sandbox.profile(0, 0).metadata["Command Line"], "cat cargo");
}

#[test]
fn a_program_with_mpi_needs_no_further_build() {
    let (sandbox, settings) = installed();
    sandbox.compile(&format!("{} '{C_RING}' -o ring", mpicc()));
    for _ in 0..2 {
        let mut job = sandbox.mpirun(2, "sh");
        job.args(["-ec", &format!("{settings}; bin/rtau run sh -c ./ring")]).env("XDG_CACHE_HOME", sandbox.path());
        assert!(job.run().status.success());
        assert_eq!(sandbox.profile(1, 0).flat["MPI_Send()"].calls, 100);
        assert_eq!(builds(&sandbox), "build rtau-preload\n");
    }
}
