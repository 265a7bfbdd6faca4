//! `RTAU_KERNEL` and the `KTAU_` metrics.

#[path = "kernel_node.rs"]
mod node;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use crate::is_emulated;
use crate::support::profile::{Profile, ROOT};
use crate::support::run::{Outcome, Run, Sandbox};
use crate::support::{readers, skip};

const SCENARIOS: &str = env!("CARGO_BIN_EXE_kernel-scenarios");
const ORDINARY: &str = "--nobody";
const PRIVILEGED: &str = "--tracefs";
const LOST: &str = "rtau Kernel Records Lost";
const WORK: [&str; 4] = ["outer", "outer => work", "outer => inner", "outer => inner => work"];

fn command(sandbox: &Sandbox, limits: &str, arguments: &str) -> Command {
    fs::set_permissions(sandbox.path(), fs::Permissions::from_mode(0o777)).unwrap();
    let mut shell = sandbox.command("sh");
    shell.args(["-ec", &format!("{limits}\nexec \"$0\" {arguments}"), SCENARIOS]).env("RTAU_KERNEL", "1");
    shell
}

/// `None`, after saying why, if this machine does not allow what the arguments ask for.
fn run_with(settings: &[(&str, &str)], arguments: &str) -> Option<(Sandbox, Outcome)> {
    let sandbox = Sandbox::new();
    let outcome = command(&sandbox, "", arguments).envs(settings.iter().copied()).run();
    let says = |words| outcome.warnings().iter().any(|line| line.contains(words));
    let lacks_privilege = outcome.status.code() == Some(77) || arguments.contains(PRIVILEGED) && says("they need");
    if lacks_privilege || says("perf_event_open") {
        assert!(!is_emulated(), "{outcome:#?}");
        skip(if lacks_privilege { "it needs root, for a private mount" } else { "it needs perf_event_open" });
        return None;
    }
    assert!(outcome.status.success(), "{outcome:#?}");
    Some((sandbox, outcome))
}

fn run(arguments: &str) -> Option<(Sandbox, Outcome)> {
    run_with(&[], arguments)
}

fn for_each_user(scenario: &str) -> impl Iterator<Item = (Sandbox, Outcome)> {
    [ORDINARY, PRIVILEGED].into_iter().filter_map(move |user| run(&format!("{scenario} {user}")))
}

fn numbers(outcome: &Outcome) -> Vec<u64> {
    outcome.stdout.split_whitespace().map(|number| number.parse().unwrap()).collect()
}

/// The calls and the inclusive time of a kernel row below a path, directly or within other kernel rows.
fn below(profile: &Profile, path: &str, symbol: &str) -> (u64, f64) {
    let is_wanted = |name: &str| {
        let frames = name.strip_prefix(path).and_then(|rest| rest.strip_prefix(" => ")).unwrap_or_default();
        frames.ends_with(&format!("{symbol}()")) && frames.split(" => ").all(|frame| frame.ends_with("()"))
    };
    let rows = profile.paths.iter().filter(|(name, _)| is_wanted(name));
    rows.fold((0, 0.0), |(calls, time), (_, row)| (calls + row.calls, time + row.inclusive))
}

fn assert_flat_rows_add_up(profile: &Profile) {
    let sum: f64 = profile.flat.values().map(|row| row.exclusive).sum();
    // The root's two times are rounded up to microseconds.
    assert!((sum - profile.flat[ROOT].inclusive).abs() < 1.001, "{sum} in {profile:#?}");
}

#[test]
fn faults_are_exact_on_each_path_and_the_tree_adds_up() {
    for (sandbox, _) in for_each_user("exact") {
        let profile = sandbox.profile(0, 0);
        assert_eq!(WORK.map(|path| below(&profile, path, "page_fault_minor").0), [30, 300, 0, 3000]);
        let faults = &profile.flat["page_fault_minor()"];
        assert_eq!(faults.group, "TAU_KERNEL_MERGE|KTAU_EXCEPTION");
        assert!(faults.exclusive > 0.05 * faults.calls as f64, "{faults:?}");
        assert_flat_rows_add_up(&profile);
    }
}

#[test]
fn system_calls_are_exact_and_the_profilers_own_are_left_out() {
    // Counters are read with a system call at each edge.
    for (metrics, file) in [("", "profile.0.0.0"), ("TIME,page-faults", "MULTI__TIME/profile.0.0.0")] {
        let Some((sandbox, outcome)) = run_with(&[("TAU_METRICS", metrics)], "exact --tracefs") else { return };
        assert_eq!(outcome.warnings(), [""; 0]);
        let profile = Profile::read(&sandbox.path().join(file));
        assert_eq!(WORK.map(|path| below(&profile, path, "sys_getppid").0), [6, 21, 0, 210]);
        let calls = profile.paths.keys().filter(|path| path.starts_with("outer"));
        let mut calls: Vec<_> = calls.filter_map(|path| path.rsplit(" => ").next()?.strip_prefix("sys_")).collect();
        calls.sort_unstable();
        calls.dedup();
        assert_eq!(calls, ["getppid()", "madvise()", "mmap()", "munmap()"]);
        assert!(!profile.flat.contains_key("sys_read()") && !profile.flat.contains_key("sys_openat()"));
    }
}

#[test]
fn a_save_in_mpi_finalize_is_its_time_and_not_the_roots() {
    for (sandbox, outcome) in for_each_user("save-in-finalize") {
        let (profile, save) = (sandbox.profile(0, 0), numbers(&outcome)[0] as f64);
        // The two clocks' rates can differ a little.
        assert!(profile.flat["MPI_Finalize()"].inclusive >= 0.99 * save, "{save} in {profile:#?}");
        assert!(!profile.flat.contains_key("sys_openat()"));
        assert_flat_rows_add_up(&profile);
    }
}

#[test]
fn the_system_calls_of_the_exit_handler_are_left_out() {
    let Some((sandbox, _)) = run("nothing --tracefs") else { return };
    let rows = sandbox.profile(0, 0).flat;
    assert!(!rows.contains_key("sys_rt_sigprocmask()") && !rows.contains_key("sys_gettid()"), "{rows:#?}");
}

#[test]
fn asking_whether_a_descriptor_is_a_file_is_left_out_but_the_programs_own_question_is_not() {
    let Some((sandbox, _)) = run("file-mode --tracefs") else { return };
    assert_eq!(below(&sandbox.profile(0, 0), "ask", "sys_fstat").0, 3);
}

#[test]
fn a_timer_in_a_fork_handler_does_not_touch_the_ring_that_the_child_lacks() {
    let Some((sandbox, _)) = run("timer-in-fork-handler --nobody") else { return };
    // A fork makes the parent's own pages fault again.
    assert!(below(&sandbox.profile(0, 0), "after", "page_fault_minor").0 >= 300);
}

#[test]
fn a_user_who_may_read_tracefs_but_not_the_tracepoints_data_still_gets_rows() {
    const PARANOIA: &str = "/proc/sys/kernel/perf_event_paranoid";
    if !is_emulated() {
        return skip("it changes settings of the kernel, and so runs only in the guest of `make test-pmu`");
    }
    // The guest has one CPU, so no other test runs meanwhile.
    let before = fs::read(PARANOIA).unwrap();
    let runs = [("1", "basic"), ("-1", "traced")].map(|(paranoia, level)| {
        fs::write(PARANOIA, paranoia).unwrap();
        let sandbox = Sandbox::new();
        (command(&sandbox, "", "exact --tracefs --for-all --nobody").run(), sandbox, level)
    });
    fs::write(PARANOIA, before).unwrap();
    for (outcome, sandbox, level) in runs {
        let profile = sandbox.profile(0, 0);
        assert_eq!(WORK.map(|path| below(&profile, path, "page_fault_minor").0), [30, 300, 0, 3000], "{outcome:#?}");
        assert_eq!(profile.metadata["rtau Kernel Level"], level);
        assert_eq!(outcome.stderr.contains("they need root or CAP_PERFMON"), level == "basic", "{outcome:#?}");
    }
}

#[test]
fn an_ordinary_user_is_told_in_one_line_what_is_left_out() {
    let Some((sandbox, outcome)) = run("nothing --nobody") else { return };
    let metadata = sandbox.profile(0, 0).metadata;
    assert_eq!(outcome.warnings(), [&metadata["rtau Note: Kernel"]]);
    assert!(outcome.warnings()[0].starts_with("system calls") && outcome.warnings()[0].contains("they need"));
    assert_eq!(metadata["rtau Kernel Level"], "basic");
}

#[test]
fn switches_agree_with_getrusage_and_the_rival_is_named_with_privileges() {
    for (sandbox, outcome) in for_each_user("switches") {
        let profile = sandbox.profile(0, 0);
        let [is_real_time, least_waits, least_preemptions, most_waits, most_preemptions] = numbers(&outcome)[..] else {
            panic!()
        };
        let [waits, preemptions] = ["schedule_wait", "schedule_preempt"].map(|row| below(&profile, "contested", row).0);
        assert!((least_waits..=most_waits).contains(&waits), "{waits} in {outcome:#?}");
        assert!((least_preemptions..=most_preemptions).contains(&preemptions), "{preemptions} in {outcome:#?}");
        let is_traced = profile.metadata["rtau Kernel Level"] == "traced";
        assert_eq!(profile.metadata.keys().any(|key| key.starts_with("rtau Preempted By: ")), is_traced);
        if is_traced && is_real_time == 0 {
            skip("the rival's name needs SCHED_FIFO, without which other tasks can always come first");
        } else {
            assert_eq!(profile.metadata.contains_key("rtau Preempted By: rival"), is_traced, "{profile:#?}");
        }
        assert_eq!(profile.flat.values().any(|row| row.group.ends_with("KTAU_IRQ")), is_traced);
    }
}

#[test]
fn major_faults_agree_with_getrusage() {
    for (sandbox, outcome) in for_each_user("major-fault") {
        if numbers(&outcome) == [0] {
            return skip("the temporary directory is in memory, so there is no major fault");
        }
        assert_eq!([below(&sandbox.profile(0, 0), "load", "page_fault_major").0], numbers(&outcome)[..]);
    }
}

#[test]
fn a_sleep_is_nested_in_its_system_call() {
    let Some((sandbox, _)) = run("slow-read --tracefs") else { return };
    let profile = sandbox.profile(0, 0);
    let sleep = &profile.paths["receive => sys_read() => schedule_wait()"];
    assert!(sleep.calls == 1 && sleep.exclusive >= 50_000.0, "{sleep:?}");
    if let Some(rows) = readers::hatchet(sandbox.path()) {
        assert!(rows.iter().any(|row| row["path"].contains("receive => sys_read")), "{rows:?}");
    }
    if let Some(rows) = readers::paraprof(sandbox.path()) {
        assert!(rows.iter().any(|row| row["Function"].starts_with("schedule_wait")));
    }
}

#[test]
fn flat_and_cut_profiles_still_add_up() {
    for setting in [("TAU_CALLPATH", "0"), ("TAU_CALLPATH_DEPTH", "2"), ("TAU_CALLPATH_DEPTH", "3")] {
        let Some((sandbox, _)) = run_with(&[setting], "slow-read --tracefs") else { return };
        let profile = sandbox.profile(0, 0);
        assert!(profile.flat["sys_read()"].inclusive >= 50_000.0 + profile.flat["sys_read()"].exclusive);
        assert_flat_rows_add_up(&profile);
    }
}

#[test]
fn a_million_system_calls_in_one_function_lose_none() {
    let calls = if is_emulated() { 50_000 } else { 1_000_000 };
    let Some((sandbox, outcome)) = run(&format!("flood {calls} 0 --tracefs")) else { return };
    assert_eq!((below(&sandbox.profile(0, 0), "flood", "sys_getppid").0, outcome.warnings()), (calls, vec![]));
}

#[test]
fn with_a_tiny_buffer_every_fault_is_either_counted_or_reported_as_lost() {
    let (Some(_), sandbox) = (run("nothing --no-allowance --nobody"), Sandbox::new()) else { return };
    let outcome = command(&sandbox, "ulimit -l 64", "flood 0 10 --no-allowance --nobody").run();
    let profile = sandbox.profile(0, 0);
    let lost = profile.metadata.get(LOST).map_or(0, |lost| lost.parse().unwrap());
    let counted = below(&profile, "flood", "page_fault_minor").0;
    assert!(counted <= 10_000 && counted + lost >= 10_000, "{counted} and {lost}");
    assert_eq!(outcome.warnings().iter().any(|line| line.contains("records were lost")), lost > 0);
}

#[test]
fn sixty_four_processes_fit_the_smallest_usual_limit_of_locked_memory() {
    if is_emulated() || run("nothing --nobody").is_none() {
        return;
    }
    let sandbox = Sandbox::new();
    let start = |rank: u32| {
        let mut command = command(&sandbox, "ulimit -l 64", "until-input-ends --nobody");
        command.env("PROFILEDIR", rank.to_string()).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        std::io::Read::read_exact(child.stdout.as_mut().unwrap(), &mut [0]).unwrap();
        child
    };
    for (rank, mut child) in (0..64).map(start).collect::<Vec<_>>().into_iter().enumerate() {
        assert!(child.wait().unwrap().success());
        let profile = Profile::read(&sandbox.path().join(format!("{rank}/profile.0.0.0")));
        assert!(below(&profile, "work", "page_fault_minor").0 >= 20, "{profile:#?}");
    }
}

#[test]
fn a_snapshot_from_outside_has_the_records_and_the_sleep_of_a_blocked_thread() {
    for (sandbox, _) in for_each_user("blocked-worker") {
        let (main, worker) = (sandbox.profile(0, 0), sandbox.profile(0, 1));
        assert!(below(&worker, "never stopped", "page_fault_minor").0 >= 400);
        assert!(below(&worker, "never stopped", "schedule_wait").1 >= 50_000.0, "{worker:#?}");
        assert!(main.flat["page_fault_minor()"].calls >= 300 && main.flat["schedule_wait()"].exclusive > 0.0);
    }
}

#[test]
fn paused_time_stays_whole() {
    for (sandbox, _) in for_each_user("paused") {
        let profile = sandbox.profile(0, 0);
        assert!(profile.flat["(paused)"].exclusive >= 50_000.0);
        assert_eq!(profile.flat["(paused)"].exclusive, profile.flat["(paused)"].inclusive);
    }
}

#[test]
fn threads_in_turn_add_up_and_leave_no_descriptor() {
    let Some((sandbox, _)) = run("threads-in-turn --tracefs") else { return };
    assert_eq!(below(&sandbox.profile(0, 1), "work", "sys_getppid").0, 50);
}

#[test]
fn a_program_that_closes_the_descriptors_gets_no_partial_rows() {
    let Some((sandbox, outcome)) = run("close-descriptors --nobody") else { return };
    assert!(outcome.warnings().iter().any(|line| line.contains("closed their descriptors")), "{outcome:#?}");
    assert_eq!(sandbox.profile(0, 0).flat.keys().collect::<Vec<_>>(), [ROOT, "work"]);
}

#[test]
fn the_same_quantities_can_be_metrics_instead_of_rows() {
    let metrics =
        [("RTAU_KERNEL", "0"), ("TAU_METRICS", "TIME,KTAU_schedule,ktau_num_page_fault,KTAU_NUM_sys_getppid")];
    let read =
        |sandbox: &Sandbox, metric| Profile::read(&sandbox.path().join(format!("MULTI__{metric}/profile.0.0.0")));
    let counts = |profile: Profile| WORK.map(|path| profile.paths[path].exclusive);
    if let Some((sandbox, outcome)) = run_with(&metrics, "exact --nobody") {
        assert!(matches!(outcome.warnings()[..], [line] if line.starts_with("KTAU_NUM_sys_getppid is not counted")));
        assert_eq!(counts(read(&sandbox, "KTAU_NUM_page_fault")), [30.0, 300.0, 0.0, 3000.0]);
        assert!(!read(&sandbox, "TIME").flat.contains_key("page_fault_minor()"));
    }
    if let Some((sandbox, _)) = run_with(&metrics, "exact --tracefs") {
        assert_eq!(counts(read(&sandbox, "KTAU_NUM_sys_getppid")), [6.0, 21.0, 0.0, 210.0]);
    }
    if let Some((sandbox, _)) = run_with(&metrics, "slow-read --nobody") {
        let [asleep, all] = ["KTAU_schedule", "TIME"].map(|metric| read(&sandbox, metric).flat["receive"].exclusive);
        assert!((50_000.0..all).contains(&asleep), "{asleep} of {all}");
    }
}

#[test]
fn samples_name_the_kernels_functions_and_add_up_to_the_cpu_time_once() {
    let settings = [("TAU_SAMPLING", "1"), ("TAU_EBS_PERIOD", "1000")];
    if let Some((_, outcome)) = run_with(&settings, "nothing --nobody") {
        assert_eq!(outcome.warnings().len(), 1);
    }
    let Some((sandbox, outcome)) = run_with(&settings, "half-in-kernel --tracefs") else { return };
    if outcome.stderr.contains("/proc/kallsyms") {
        assert!(!is_emulated());
        return skip("it needs the addresses in /proc/kallsyms");
    }
    // One function has a row for each line, which `Profile` would take for duplicates.
    let text = fs::read_to_string(sandbox.path().join("profile.0.0.0")).unwrap();
    let (sampled, measured): (Vec<_>, Vec<_>) =
        text.lines().partition(|line| line.starts_with('"') && line.contains("[SAMPLE] "));
    let samples = |timer: &str, is_in_kernel| -> f64 {
        let below = sampled.iter().filter(|line| line.contains(&format!("[CONTEXT] {timer}")));
        let exclusive = |line: &&str| line.rsplit(' ').nth(4).unwrap().parse::<f64>().unwrap();
        below.filter(|line| line.contains("[{kernel} {0}]") == is_in_kernel).map(exclusive).sum()
    };
    assert!(samples("zeros", true) > 2.0 * samples("zeros", false), "{text}");
    assert!(samples("spin", false) > 2.0 * samples("spin", true), "{text}");
    let zeros = measured.iter().find(|line| line.starts_with("\"zeros")).unwrap();
    let inclusive: f64 = zeros.rsplit(' ').nth(3).unwrap().parse().unwrap();
    assert!(samples("zeros", true) + samples("zeros", false) < 1.1 * inclusive + 2000.0, "{text}");
    // The handler that took the samples made system calls, but the program made only these.
    let calls = measured.iter().filter(|line| line.contains("=> spin"));
    let calls: Vec<_> = calls.filter_map(|line| line.split_once(" => sys_")?.1.split('(').next()).collect();
    assert!(!calls.is_empty() && calls.iter().all(|call| *call == "getrusage"), "{calls:?}");
}
