//! What a page shows beside the timers, and how findings lead there.

use std::fs;

use rtau_writer::{Location, Profile, keys};
use tempfile::TempDir;

use crate::browser::Browser;
use crate::page::{TIMER_NAMES, TIMERS};
use crate::runs::{Page, in_group, thread, with_calls, with_key, written};

pub fn any_thread_is_set_beside_a_typical_one(browser: &mut Browser) {
    browser.click("#findings button", "Rank 2 beside a typical one");
    assert!(browser.is_in_sight("#lookup"));
    let caption = "Rank 2, thread 0 on node2, beside rank 0, thread 0 on node0, which has the median load.";
    assert!(browser.text("#lookup-caption").starts_with(caption));
    let rows = browser.rows("#lookup-table");
    assert_eq!(rows[..2], ["Work | 7.60 s | 3.60 s | +4.00 s", "In MPI | 1.50 s | 5.50 s | −4.00 s"]);
    assert_eq!(rows[2], "relax | 6.00 s | 2.00 s | +4.00 s | 6.00 s / 2.00 s | 1 / 1");
    browser.fill("#thread", "1");
    assert_eq!(browser.rows("#lookup-table")[0], "Work | 30.0 s | 30.0 s | 0");
    browser.fill("#rank", "9");
    assert_eq!(browser.text("#lookup-caption"), "There is no rank 9. They go from 0 to 3.");

    let worker = |rank, number, time| thread(rank, number, &[(0, "kernel", time)]);
    let main = |rank| thread(rank, 0, &[(0, "main", 900)]);
    let page = Page::of_threads([
        main(0),
        worker(0, 1, 500),
        worker(0, 2, 500),
        main(1),
        worker(1, 1, 100),
        worker(1, 2, 800),
    ]);
    browser.open(&page.file, 1280);
    browser.click("#worker-timers", "1 more");
    browser.click(TIMERS, "kernel");
    assert_eq!(browser.rows("#by-thread")[..2], ["Rank 1, thread 2 | 800 ms", "Rank 0, thread 1 | 500 ms"]);
    assert_eq!(browser.rows("#threads")[2], "2 | 72% | 650 ms | - | - | - | - | -");
}

/// `profile` with another name and a place for one timer.
fn placed(mut profile: Profile, timer: &str, name: &str, file: &str, line: u32) -> Profile {
    let timer = profile.timers.iter_mut().find(|known| known.name == timer).unwrap();
    (timer.name, timer.location) =
        (name.into(), Some(Location { file: file.into(), start: (line, 1), end: (line, 1) }));
    profile
}

pub fn a_finding_leads_to_the_blamed_one_of_two_timers_with_one_name(browser: &mut Browser) {
    let rank = |rank, time| {
        let profile = thread(rank, 0, &[(0, "even", 9000), (0, "uneven", time), (0, "MPI_Barrier()", 7000 - time)]);
        placed(placed(profile, "even", "step", "src/fluid.c", 10), "uneven", "step", "src/solid.c", 20)
    };
    let page = Page::of_threads([rank(0, 1000), rank(1, 7000)]);
    browser.open(&page.file, 1280);
    browser.click(TIMERS, "step [fluid.c:10]");
    browser.click("#findings button", "step [solid.c:20]");
    assert_eq!(browser.text("#spread-name"), "step · solid.c:20");
    assert!(browser.is_in_sight("#spread"));
}

/// Rank 0 spends long before `main`, which keeps nobody waiting.
pub fn the_chart_agrees_with_the_load_balance(browser: &mut Browser) {
    let rank = |rank, before_main: u64, work| {
        let outline = [(0, "main", work), (1, "MPI_Init()", 500), (1, "MPI_Recv()", 1000 - work)];
        let mut profile = thread(rank, 0, &outline);
        let root = &mut profile.timers[0].totals;
        (root.subrs, root.values[0].exclusive) = (1, before_main * 1_000_000);
        root.values[0].inclusive += before_main * 1_000_000;
        profile
    };
    let page = Page::of_threads([rank(0, 9000, 900), rank(1, 0, 1000)]);
    browser.open(&page.file, 1280);
    assert!(browser.text("#ranks-caption").ends_with("whose mean is 95% of its max: the load balance."));
    browser.point("#ranks-chart svg", "", (0.3, 0.5));
    let lines = ["MPI_Recv()100 ms", "main900 ms", "(outside every timer)0", "Outside MPI900 ms"];
    assert_eq!(browser.texts("#tooltip div"), lines);
}

/// `relax` has 600 ms in its line 3, and calls `memcpy` for 200 ms in line 5.
fn sampled(file: &str) -> Profile {
    let outline = [
        (0, "[CONTEXT] .TAU application", 0),
        (1, "[UNWIND] main", 0),
        (2, "[SAMPLE] relax", 600),
        (2, "[UNWIND] relax", 0),
        (3, "[SAMPLE] memcpy", 200),
    ];
    let mut profile = in_group(thread(0, 0, &outline), rtau_writer::groups::LIBRARY, &["[SAMPLE] memcpy"]);
    profile = with_calls(with_calls(profile, "[SAMPLE] relax", 60), "[SAMPLE] memcpy", 20);
    profile.timers[0].totals.values[0].exclusive = 800_000_000;
    for (frame, line) in [("[UNWIND] main", 9), ("[SAMPLE] relax", 3), ("[UNWIND] relax", 5)] {
        profile = placed(profile, frame, frame, file, line);
    }
    with_key(profile, keys::SAMPLED_TIME, keys::ALL_TIME)
}

pub fn a_sampled_function_is_found_with_its_hot_lines(browser: &mut Browser) {
    let page = Page::of_threads([sampled("/home/ann/relax.c")]);
    browser.open(&page.file, 1280);
    browser.fill("#search", "relax");
    assert_eq!(browser.rows("#timer-table")[0], "relax | 100.0% | 800 ms | 800 ms | –");
    assert_eq!(browser.rows("#hot-lines"), ["relax.c:3 | 75.0% | 60", "relax.c:5 in memcpy | 25.0% | 20"]);
    browser.fill("#search", "memcpy");
    assert_eq!(browser.texts(TIMER_NAMES), ["memcpy [library]"]);
    browser.assert_well_behaved();
}

#[test]
fn source_text_is_included_on_request_unless_it_has_changed() {
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("relax.c");
    fs::write(&file, (1..=20).map(|line| format!("\tcode {line}\r\n")).collect::<String>()).unwrap();
    let run = |start: &str| written([with_key(sampled(file.to_str().unwrap()), keys::START_TIME, start)]);
    let (later, earlier) = (run("9000000000000000"), run("1000000"));
    let source = |profiles: &TempDir, flags| {
        Page::with("html", &[profiles.path()], flags).data()["lines"][0][0]["source"].take()
    };
    let lines: Vec<_> = (1..=6).map(|line| format!("    code {line}")).collect();
    assert_eq!(source(&later, &["--source", "-o"]), serde_json::json!([1.0, lines]));
    assert!(source(&later, &["-o"]).is_null() && source(&earlier, &["--source", "-o"]).is_null());
    let page = Page::of(later.path());
    assert!(!fs::read_to_string(&page.file).unwrap().contains(folder.path().to_str().unwrap()));
}

pub fn a_hung_job_shows_its_stacks_and_its_course(browser: &mut Browser) {
    let rank = |rank, call, bins: &str| {
        let profile = with_key(thread(rank, 0, &[(0, "step", 1000), (1, call, 1000)]), keys::ENDING, "SIGTERM");
        let profile = with_key(profile, keys::OPEN_STACK, &format!("step => {call}"));
        with_key(profile, rtau_writer::waiting::BINS_KEY, &format!("1073741824 7;1000 0 0 0 1000;{bins}"))
    };
    let ranks = [
        rank(0, "MPI_Barrier()", "0 1000 0 0 1000"),
        rank(1, "MPI_Barrier()", "0 1000 0 0 1000"),
        rank(2, "MPI_Recv()", "600 400 0 0 2000"),
    ];
    let page = Page::of_threads(ranks);
    browser.open(&page.file, 1280);
    browser.click("#findings button", "Stacks");
    assert!(browser.is_in_sight("#stacks"));
    assert_eq!(
        browser.texts("#stacks h3, #stacks td"),
        ["Rank 2", "MPI_Recv", "step", "Ranks 0 and 1", "MPI_Barrier", "step"]
    );

    browser.press("#course svg", &["End"]);
    assert_eq!(
        browser.texts("#tooltip > *"),
        ["From 1.07 s to 2.15 s", "Waiting80.0%", "Work20.0%", "Most memory of any rank2.05 MB"]
    );
    browser.press("#lookup-course svg", &["End"]);
    assert_eq!(browser.texts("#tooltip div"), ["MPI40.0%", "Work60.0%", "Memory2.05 MB"]);
    browser.assert_well_behaved();
}
