//! What needs a PMU, real or emulated.

use rtau_perf::{Machine, Plan, Subject, Trigger, allows_user_reads, usable_slots};

use crate::support::*;

fn assert_within_a_percent(value: u64, expected: u64) {
    assert!(value.abs_diff(expected) <= expected / 100, "{value} is not {expected}");
}

fn instructions_of_a_known_loop() {
    let Some(plan) = plan(&["instructions", "PAPI_TOT_CYC"], Subject::Thread) else { return };
    let [short, long] = [1_000_000, 11_000_000].map(|rounds| count(&plan, || spin(rounds))[0]);
    if is_emulated() {
        // The emulator charges a few instructions to user space at each interrupt.
        assert!((long - short).abs_diff(20_000_000) < 100, "{short} and {long}");
    }
    assert_within_a_percent(long - short, 20_000_000);
}

#[test]
fn a_known_loop_has_its_instructions_for_any_user() {
    let _turn = turn();
    instructions_of_a_known_loop();
    as_ordinary_user(instructions_of_a_known_loop);
}

#[test]
fn reads_in_user_space_lie_between_those_of_the_kernel() {
    let Some(plan) = plan(&["instructions", "cycles"], Subject::Thread) else { return };
    let counters = plan.open().unwrap();
    // A read before the pages are mapped must not put them off by one wrap of the register.
    counters.read(&mut vec![0; plan.width()]).unwrap();
    let reader = counters.reader();
    if !reader.reads_in_user_space() {
        assert!(!is_emulated());
        return crate::skipping::skip("the kernel does not allow reads in user space");
    }
    let [mut before, mut own, mut after] = [(); 3].map(|()| vec![0; plan.width()]);
    for _ in 0..1000 {
        counters.read(&mut before).unwrap();
        reader.read(&mut own).unwrap();
        counters.read(&mut after).unwrap();
        let first_checked = if is_emulated() { 0 } else { 2 };
        let is_between = |at: usize| before[at] <= own[at] && own[at] <= after[at];
        assert!((first_checked..plan.width()).all(is_between), "{before:?} {own:?} {after:?}");
    }
}

#[test]
fn an_ordinary_user_is_spared_the_system_call_wherever_root_is() {
    let is_allowed = allows_user_reads(&Machine::detect());
    if plan(&["instructions"], Subject::Thread).is_none() {
        return assert!(!is_allowed);
    }
    as_ordinary_user(|| {
        let Some(plan) = plan(&["instructions"], Subject::Thread) else { return };
        assert_eq!(allows_user_reads(&Machine::detect()), is_allowed);
        assert_eq!(plan.open().unwrap().reader().reads_in_user_space(), is_allowed);
    });
}

#[test]
fn six_events_on_six_slots_still_count_beside_a_sampler() {
    if !is_emulated() {
        return crate::skipping::skip("this needs the emulated PMU of `make test-pmu`");
    }
    let (_turn, machine) = (turn(), Machine::detect());
    let names = ["r10008", "r20008", "r30008", "r40008", "r50008", "r60008"];
    let full = Plan::new(&machine, &names, Subject::Thread);
    let plan = Plan::beside_sampling(&machine, &names, Subject::Thread, Some("instructions"));
    assert_eq!((full.hardware_groups(), plan.hardware_groups()), (1, 2));
    // The period is never reached, and the signal is ignored by default.
    let sampler = Trigger::new(&machine, "instructions").unwrap().open(1 << 30, libc::SIGURG).unwrap();
    sampler.start();
    count(&plan, || spin(100_000_000)).into_iter().for_each(|value| assert_within_a_percent(value, 200_000_000));
    let starved = full.open().unwrap();
    assert_eq!(measure(&full, |readings| starved.read(readings), || spin(10_000_000))[0].value, None);
}

#[test]
fn the_probe_finds_the_slots() {
    if plan(&["instructions"], Subject::Thread).is_some() {
        let slots = usable_slots(&Machine::detect(), 0).unwrap();
        assert!(if is_emulated() { slots == 6 } else { (1..=32).contains(&slots) }, "{slots}");
    }
}

#[test]
fn software_events_stay_exact_beside_hardware_ones() {
    let _turn = turn();
    let Some(plan) = plan(&["page-faults", "instructions"], Subject::Thread) else { return };
    count(&plan, || touch_fresh_pages(1));
    assert_eq!(count(&plan, || touch_fresh_pages(100))[0], 100);
}

#[test]
fn twelve_events_share_six_slots_within_a_percent() {
    if !is_emulated() {
        return crate::skipping::skip("this needs the emulated PMU of `make test-pmu`");
    }
    let _turn = turn();
    // Arm's driver ignores the bits above 16, so these are twelve distinct events that all count instructions.
    let names: Vec<String> = (1..=12).map(|high| format!("r{high:x}0008")).collect();
    let plan = plan(&names, Subject::Thread).unwrap();
    assert_eq!(plan.hardware_groups(), 2);
    let reader = plan.open().unwrap().reader();
    let estimates = measure(&plan, |readings| reader.read(readings), || spin(100_000_000));
    assert_eq!(estimates.len(), 12);
    for estimate in estimates {
        assert_within_a_percent(estimate.value.unwrap(), 200_000_000);
        assert!((0.4..0.6).contains(&estimate.share), "{estimate:?}");
    }
}
