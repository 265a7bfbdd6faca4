//! A program that mixes threads, forks, signals, cancellation, exceptions, `dlopen` and its own allocator at random
//! must print and end the same under every mode as it does bare. `TORTURE_SEEDS=0..2000` runs more seeds.

use std::fs;

use crate::support::profile::Profile;
use crate::support::run::{Run, Sandbox};

/// Settings, and flags of `rtau run`.
const MODES: [(&str, &str); 13] = [
    ("", "--no-sample"),
    ("TAU_EBS_PERIOD=500", "--sample"),
    ("", "--io --no-sample"),
    ("", "--kernel"),
    ("TAU_MAX_RECORDS=256", "--trace"),
    ("TAU_THROTTLE=1 TAU_THROTTLE_NUMCALLS=20", ""),
    ("TAU_METRICS=page-faults", ""),
    ("RTAU_CLOCK=monotonic", ""),
    ("RTAU_SNAPSHOT_INTERVAL=0.01", "--io"),
    ("TAU_PROFILE_FORMAT=merged", ""),
    ("TAU_EBS_SOURCE=page-faults TAU_EBS_PERIOD=1", "--sample"),
    ("PROFILEDIR=out/%p", "--io --sample"),
    ("PROFILEDIR=out/%p TAU_METRICS=page-faults", "--io --sample --kernel --trace"),
];

#[test]
fn the_program_cannot_tell_that_it_is_measured() {
    let sandbox = Sandbox::new();
    // Clang runs no exit hooks during an exception.
    let has_clang = sandbox.has("clang++, for half of its exceptions", "command -v clang++");
    // Unoptimised, the deepest paths of the runtime do not fit in the smallest stack.
    let extra_stack = if cfg!(debug_assertions) { 16 << 10 } else { 0 };
    sandbox.compile(&format!(
        r#"F="-O1 -g -fno-builtin -finstrument-functions"; T="$P/torture"
        for name in first second; do cc $F -shared -fPIC -DNAME=$name "$T/plugin.c" -o lib$name.so; done
        cc $F -DEXTRA_STACK={extra_stack} -c "$T/main.c" "$T/allocator.c"
        c++ $F main.o allocator.o "$T/throwing.cpp" -pthread -ldl -lrt -o app0
        {} $F main.o allocator.o "$T/throwing.cpp" -pthread -ldl -lrt -o app1"#,
        if has_clang { "clang++" } else { "c++" }
    ));
    let seeds = std::env::var("TORTURE_SEEDS").unwrap_or(format!("0..{}", 3 * MODES.len()));
    let (first, end) = seeds.split_once("..").unwrap();
    for seed in first.parse::<usize>().unwrap()..end.parse().unwrap() {
        let (settings, flags) = MODES[seed % MODES.len()];
        let run = |command: &str| sandbox.shell(&format!("ulimit -c 0; exec {command} ./app{} {seed}", seed % 2)).run();
        let (bare, measured) = (run(""), run(&format!("env PROFILEDIR=out {settings} rtau run {flags}")));
        assert_eq!(bare.stdout.lines().count(), 4, "seed {seed}: {bare:#?}");
        assert_eq!((measured.status, &measured.stdout), (bare.status, &bare.stdout), "seed {seed}: {measured:#?}");
        assert!(
            !measured.stderr.contains("gave up") && !measured.stderr.contains("panicked"),
            "seed {seed}: {measured:#?}"
        );

        if sandbox.path().join("out/tauprofile.xml").exists() {
            sandbox.shell("rtau split out/tauprofile.xml -o out/split").run_cleanly();
        }
        let mut acts = 0;
        for file in sandbox.profile_files().iter().filter(|file| !file.contains("MULTI__page-faults")) {
            let profile = Profile::parse(&fs::read_to_string(sandbox.path().join(file)).unwrap());
            let life = profile.flat[".TAU application"].inclusive;
            assert!(life < 6e7, "seed {seed}: {file} lasts {life} µs");
            for (path, row) in profile.paths.iter().filter(|(path, _)| path.ends_with("=> act")) {
                assert!(
                    ["main => work => act", "work => act"].contains(&path.as_str()),
                    "seed {seed}: {path} in {file}"
                );
                acts += row.calls;
            }
        }
        assert_eq!(acts, 48, "seed {seed}: {measured:#?}");
        fs::remove_dir_all(sandbox.path().join("out")).unwrap();
    }
}
