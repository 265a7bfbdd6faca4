//! Limiting what is measured: pausing, throttling, select files and `tau.conf`.

use std::fs;

use crate::support::run::{Run, Sandbox};

const STEP: &str = "serial_scenarios::control::step";
const TINY: &str = "serial_scenarios::control::tiny";

#[test]
fn nothing_is_counted_in_a_pause_and_its_time_has_a_row_of_its_own() {
    let sandbox = Sandbox::new();
    sandbox.serial("pauses").run_cleanly();
    let profile = sandbox.profile(0, 0);
    let calls = [STEP, "write", "set up", "(paused)"].map(|timer| profile.flat[timer].calls);
    assert_eq!((calls, profile.events["steps"].count), ([3, 2, 1, 1], 3));
    assert!(profile.paths["run => (paused)"].exclusive >= 20_000.0);
    assert!(profile.metadata.contains_key("rtau Note: Paused groups"));
    assert_eq!(sandbox.profile(0, 1).path_calls(), [("(paused)", 1)]);
}

fn hot_and_tiny(settings: &[(&str, &str)]) -> (Vec<String>, Vec<String>) {
    let sandbox = Sandbox::new();
    let outcome = sandbox.serial("hot-and-tiny").envs(settings.iter().copied()).run();
    let file = sandbox.files().into_iter().find(|file| !file.contains("MULTI__") || file.contains("__TIME")).unwrap();
    let profile = crate::support::profile::Profile::read(&sandbox.path().join(file));
    assert_eq!(profile.flat[TINY].calls, 300_000);
    assert!(profile.metadata["rtau Timer Cost"].parse::<f64>().unwrap() > 0.0);
    let estimated = profile.flat.into_iter().filter(|(_, row)| row.group.contains("RTAU_ESTIMATED"));
    (estimated.map(|(name, _)| name).collect(), outcome.warnings().into_iter().map(String::from).collect())
}

#[test]
fn the_throttle_keeps_counts_exact_and_marks_what_it_estimates() {
    let (estimated, warnings) = hot_and_tiny(&[("TAU_THROTTLE", "1"), ("TAU_THROTTLE_PERCALL", "1000")]);
    assert_eq!(estimated, ["serial_scenarios::control::hot_and_tiny", TINY]);
    assert!(warnings.is_empty());
}

#[test]
fn the_throttle_is_off_by_default_and_obeys_its_limits() {
    let on = ("TAU_THROTTLE", "1");
    for settings in [&[][..], &[on, ("TAU_THROTTLE_NUMCALLS", "300000")], &[on, ("TAU_THROTTLE_PERCALL", "0")]] {
        assert_eq!(hot_and_tiny(settings), (vec![], vec![]), "{settings:?}");
    }
}

#[test]
fn the_throttle_gives_way_to_other_metrics() {
    let (estimated, warnings) = hot_and_tiny(&[("TAU_THROTTLE", "1"), ("TAU_METRICS", "TIME,CPU_TIME")]);
    assert!(estimated.is_empty());
    assert_eq!(warnings, ["TAU_THROTTLE has no effect, because more than time is recorded"]);
}

#[test]
fn tau_conf_overrides_the_environment_and_a_select_file_drops_timers() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path().join("tau.conf"), "TAU_SELECT_FILE = select.tau\r\nTAU_CALLPATH=on\r\n").unwrap();
    let select = "BEGIN_EXCLUDE_LIST\n\"#::tiny\"\n\"#::step\"\nEND_EXCLUDE_LIST\n";
    fs::write(sandbox.path().join("select.tau"), select).unwrap();
    let outcome =
        sandbox.serial("hot-and-tiny").envs([("TAU_CALLPATH", "off"), ("TAU_SELECT_FILE", "./select.tau")]).run();
    assert_eq!(
        outcome.warnings(),
        ["the settings file overrides the environment: tau.conf:2: TAU_CALLPATH=on, not off"]
    );
    let main = "serial_scenarios::control::hot_and_tiny";
    assert_eq!(sandbox.profile(0, 0).path_calls(), [(main, 1), (&format!("{main} => write"), 1)]);
    assert!(sandbox.profile(0, 0).metadata["rtau Note: Excluded timers"].ends_with("the overhead figure does not"));
}

#[test]
fn a_file_list_drops_the_functions_of_a_source_file() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path().join("s"), "BEGIN_FILE_EXCLUDE_LIST\ncontrol.*\nEND_FILE_EXCLUDE_LIST").unwrap();
    sandbox.serial("hot-and-tiny").env("TAU_SELECT_FILE", "s").run_cleanly();
    assert_eq!(sandbox.profile(0, 0).path_calls(), [("write", 1)]);
}

#[test]
fn mistakes_in_files_are_named_by_line_and_lose_no_measurement() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path().join("my.conf"), "\nTAU_VERBOSE=maybe\nTAU_CALPATH=0\nTAU_SELECT_FILE=s").unwrap();
    fs::write(sandbox.path().join("s"), "BEGIN_EXCLUDE_LIST\n\"#\"\n").unwrap();
    let outcome = sandbox.serial("hot-and-tiny").env("TAU_CONF", "my.conf").run();
    let [bad_value, bad_name, bad_list] = outcome.warnings()[..] else { panic!("{outcome:?}") };
    assert!(bad_value.starts_with("my.conf:2: TAU_VERBOSE=\"maybe\" is not understood"));
    assert_eq!(
        bad_name,
        "ignored in the settings file (tau.conf or TAU_CONF): my.conf:3: rtau has no setting \"TAU_CALPATH\""
    );
    assert_eq!(bad_list, "s:1: this list has no END_EXCLUDE_LIST; every timer is measured");
    assert_eq!(sandbox.profile(0, 0).flat[TINY].calls, 300_000);
}
