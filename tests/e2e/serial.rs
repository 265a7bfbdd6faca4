//! What a program without MPI records.

use crate::support::profile::{Event, ROOT};
use crate::support::run::{Run, Sandbox};

fn run(scenario: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.serial(scenario).run_cleanly();
    sandbox
}

#[test]
fn timers_events_and_metadata_reach_the_file() {
    let profile = run("nested").profile(0, 0);
    let paths = [("solve", 1), ("solve => step", 3), ("solve => step => level 0", 2), ("solve => step => level 1", 1)];
    assert_eq!(profile.path_calls(), paths);
    assert_eq!((profile.flat["step"].subrs, &*profile.flat["step"].group), (3, "LOOP"));
    assert_eq!(profile.paths["solve => step"].group, "TAU_CALLPATH|LOOP");
    assert_eq!(profile.events["residual"], Event { count: 3, max: 3.0, min: 0.0, mean: 1.5, sum_of_squares: 11.25 });
    assert_eq!((profile.events["parity 0"].count, profile.events["parity 1"].count), (2, 1));
    assert_eq!(profile.metadata["rtau Note: Events"], "1 NaN or infinite values were left out");
    assert_eq!(profile.metadata["mesh"], "a&lt;b&gt; &amp; &#35;1&#10;c");
    assert_eq!(profile.metadata["user: Starting Timestamp"], "never");
    assert_eq!((&*profile.metadata["rtau Format Version"], &*profile.metadata["rtau Job Size"]), ("2", "1"));
}

#[test]
fn both_clocks_lie_between_the_sleeps_and_the_programs_own_stopwatch() {
    for clock in ["auto", "monotonic"] {
        let sandbox = Sandbox::new();
        let stopwatch = sandbox.serial("nested").env("RTAU_CLOCK", clock).run_cleanly().stdout;
        let measured = sandbox.profile(0, 0).flat["solve"].inclusive;
        assert!((30_000.0..=stopwatch.trim().parse().unwrap()).contains(&measured), "{measured} and {stopwatch}");
    }
}

#[test]
fn exit_and_panic_keep_their_status_and_leave_the_open_timers() {
    for (scenario, status) in [("exit", 3), ("panic", 101)] {
        let sandbox = Sandbox::new();
        assert_eq!(sandbox.serial(scenario).run().status.code(), Some(status));
        assert_eq!(sandbox.profile(0, 0).path_calls(), [("outer", 1), ("outer => inner", 1)]);
    }
}

#[test]
fn call_paths_can_be_cut_or_left_out() {
    let sandbox = Sandbox::new();
    sandbox.serial("nested").env("TAU_CALLPATH_DEPTH", "3").run_cleanly();
    assert_eq!(sandbox.profile(0, 0).path_calls(), [("solve", 1), ("solve => step", 3)]);
    sandbox.serial("nested").env("TAU_CALLPATH", "off").run_cleanly();
    let profile = sandbox.profile(0, 0);
    assert_eq!((profile.paths.len(), profile.flat["level 0"].calls), (0, 2));
}

#[test]
fn a_bad_setting_gets_one_warning_and_the_default() {
    let sandbox = Sandbox::new();
    let outcome = sandbox.serial("nested").env("TAU_CALLPATH", "y").run();
    let warning = "TAU_CALLPATH=\"y\" is not understood (expected 1, on, yes, true, 0, off, no or false); \
                   using the default, on";
    assert_eq!(outcome.warnings(), [warning]);
    assert_eq!(sandbox.profile(0, 0).paths.len(), 4);
}

#[test]
fn a_misspelt_setting_gets_one_warning_with_the_nearest() {
    let outcome = Sandbox::new().serial("nested").env("RTAU_KERNAL", "1").run();
    assert_eq!(outcome.warnings(), ["RTAU_KERNAL is not a setting and has no effect (the nearest is RTAU_KERNEL)"]);
}

#[test]
fn deep_recursion_gives_exact_flat_rows_in_a_small_file() {
    let sandbox = run("deep-recursion");
    let profile = sandbox.profile(0, 1);
    let counts = ["direct", "ping", "pang", "pong"].map(|name| (profile.flat[name].calls, profile.flat[name].subrs));
    assert_eq!(counts, [(100_000, 99_999), (33_334, 33_334), (33_334, 33_334), (33_334, 33_333)]);
    assert_eq!(profile.flat["direct"].inclusive, profile.flat["direct"].exclusive);
    assert!(sandbox.path().join("profile.0.0.1").metadata().unwrap().len() < 10_000);
}

#[test]
fn long_paths_fold_and_the_profile_says_so() {
    let profile = run("long-paths").profile(0, 0);
    assert_eq!((profile.flat.len(), profile.flat["leaf"].calls, profile.flat["0999"].calls), (1102, 1100, 1));
    assert_eq!(profile.paths.keys().map(|path| path.matches("=>").count() + 2).max(), Some(256));
    assert!(profile.metadata["rtau Note: Call paths"].ends_with("flat rows are exact"));
}

#[test]
fn run_time_names_past_their_bound_share_a_row() {
    let profile = run("many-names").profile(0, 0);
    assert_eq!((profile.flat["(other run-time names)"].calls, profile.flat["literal"].calls), (500, 1));
    assert_eq!((profile.flat[ROOT].subrs, profile.paths.len()), (100_501, 100_000));
    assert!(profile.metadata.contains_key("rtau Note: Run-time names"));
}

#[test]
fn threads_in_turn_share_a_number_for_each_name() {
    let sandbox = run("threads-in-turn");
    assert_eq!(sandbox.files().len(), 3);
    for (thread, name) in [(1, "a rather long name: one"), (2, "a rather long name: two")] {
        let profile = sandbox.profile(0, thread);
        assert_eq!(profile.metadata["Thread Name"], name);
        assert_eq!((profile.flat[ROOT].calls, profile.flat["work"].calls), (5000, 5000));
    }
}

#[test]
fn threads_at_once_each_get_a_file() {
    let sandbox = run("threads-at-once");
    assert_eq!(sandbox.files().len(), 301);
    assert!((1..=300).all(|thread| sandbox.profile(0, thread).path_calls() == [("work", 1)]));
}

#[test]
fn a_thread_that_is_still_running_is_included() {
    let profile = run("threads-still-running").profile(0, 1);
    assert_eq!(profile.paths.keys().collect::<Vec<_>>(), ["endless", "endless => work"]);
    assert!(profile.flat["work"].calls >= 1);
}

#[test]
fn thread_0_is_the_main_thread_even_if_only_a_worker_records() {
    let sandbox = run("only-a-worker");
    assert_eq!(sandbox.profile(0, 0).flat.keys().collect::<Vec<_>>(), [ROOT]);
    assert_eq!(sandbox.profile(0, 1).path_calls(), [("work", 1)]);
}
