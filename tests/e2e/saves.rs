//! Saves of a program that is running, and saves that fail.

use crate::support::profile::{Profile, ROOT};
use crate::support::run::{Run, Sandbox};

#[test]
fn snapshots_of_busy_threads_add_up_and_never_show_more_than_happened() {
    let sandbox = Sandbox::new();
    let outcome = sandbox.steps("stress").run_cleanly();
    assert_eq!(outcome.stdout.lines().count(), 150);
    for (snapshot, line) in outcome.stdout.lines().enumerate() {
        let numbers: Vec<u64> = line.split(' ').map(|number| number.parse().unwrap()).collect();
        for thread in 1..=8 {
            // Reading checks that the file is whole and adds up.
            let profile = Profile::read(&sandbox.path().join(format!("kept/{snapshot}/profile.0.0.{thread}")));
            let worker: usize = profile.metadata["Thread Name"].parse().unwrap();
            let (least, most) = (numbers[1 + 2 * worker], numbers[2 + 2 * worker]);
            let leaves = profile.flat.iter().filter(|(name, _)| name.starts_with("leaf")).map(|(_, row)| row.calls);
            let recursions = profile.flat["recurse"].calls.div_ceil(3);
            for count in [profile.flat["round"].calls, recursions, leaves.sum(), profile.events["one"].count] {
                assert!((least..=most).contains(&count), "{count} is not in {least}..={most}: {profile:#?}");
            }
            assert_eq!(profile.events["one"].mean, 1.0);
            assert!(profile.flat[ROOT].inclusive <= numbers[0] as f64, "{line}: {profile:#?}");
            let stack = profile.open_stack();
            assert!(
                ["", "round", "round > recurse"].contains(&&*stack) || stack.starts_with("round > leaf"),
                "{stack}"
            );
        }
    }
}

#[test]
fn periodic_saves_skip_a_thread_that_has_ended_but_not_one_that_is_blocked() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.steps("timers ended-and-blocked-threads await-saves=6 kill=9");
    let outcome = command.envs([("RTAU_SNAPSHOT_INTERVAL", "0.05"), ("TAU_VERBOSE", "1")]).run();
    assert!(outcome.warnings().last().unwrap().contains("the profiles of 2 thread(s)"), "{outcome:?}");
    let [main, ended, blocked] = [0, 1, 2].map(|thread| sandbox.profile(0, thread));
    let saved = |profile: &Profile| profile.metadata["Ending Timestamp"].parse::<u64>().unwrap();
    assert!(saved(&ended) < saved(&main) && saved(&main) <= saved(&blocked));
    assert_eq!((ended.value("rtau Thread Count"), ended.path_calls()), (Some("3"), vec![("work", 1)]));

    let open_for: f64 = blocked.metadata["rtau Open For"].parse().unwrap();
    assert!(open_for <= blocked.flat["blocked"].inclusive + 1000.0 && blocked.flat["blocked"].inclusive > 100_000.0);
}

#[test]
fn the_last_save_writes_every_thread() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.steps("timers ended-and-blocked-threads await-saves=3 kill=15 wait");
    command.env("RTAU_SNAPSHOT_INTERVAL", "0.01").run();
    assert!((0..3).all(|thread| sandbox.profile(0, thread).ending() == "SIGTERM"));
}

#[test]
fn a_directory_that_fails_gets_one_message_and_a_second_try() {
    let cases = [
        ("timers occupy-name exit=3", "Not a directory"),
        ("timers remove-directory block-directory dump dump exit=3", "Not a directory"),
        ("block-directory timers dump exit=3", "exists"),
    ];
    for (steps, cause) in cases {
        let sandbox = Sandbox::new();
        let outcome = sandbox.steps(steps).env("PROFILEDIR", "out").run();
        let [warning] = outcome.warnings()[..] else { panic!("{outcome:?}") };
        assert!(outcome.status.code() == Some(3) && warning.contains(cause), "{outcome:?}");
        let refuge = warning.split_once("they go to ").unwrap().1.split_once(" on ").unwrap().0;
        assert!(refuge.starts_with(sandbox.path().to_str().unwrap()));
        assert_eq!(Profile::read(format!("{refuge}/profile.0.0.0").as_ref()).ending(), "exit");
    }
}

#[test]
fn a_directory_that_works_again_gets_the_only_profile() {
    for steps in ["timers occupy-name dump free-name", "timers remove-directory"] {
        let sandbox = Sandbox::new();
        assert!(sandbox.steps(steps).env("PROFILEDIR", "out").run().status.success());
        assert_eq!(sandbox.files(), ["out/profile.0.0.0"]);
    }
}

#[test]
fn a_save_that_fails_everywhere_changes_neither_the_result_nor_the_earlier_file() {
    let sandbox = Sandbox::new();
    let outcome = sandbox.steps("timers dump limit-file-size dump exit=3").run();
    let [warning] = outcome.warnings()[..] else { panic!("{outcome:?}") };
    assert!(outcome.status.code() == Some(3) && warning.contains("; nor to "), "{outcome:?}");
    assert_eq!((sandbox.files().len(), sandbox.profile(0, 0).ending()), (1, "dump"));
}
