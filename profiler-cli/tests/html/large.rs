//! Runs that are far larger than a page.

use std::fmt::Write;
use std::fs;

use rtau_writer::{Metric, Profile, Unit};
use tempfile::TempDir;

use crate::browser::Browser;
use crate::page::{TIMER_NAMES, TIMERS};
use crate::runs::{Page, sent, thread};

const MAX_BYTES: u64 = 10_000_000;

#[test]
fn large_runs_make_small_pages_that_keep_their_outliers() {
    let (ranks, timers) = (many_ranks(), much_of_everything());
    assert!(ranks.bytes() < MAX_BYTES && timers.bytes() < MAX_BYTES, "{} and {}", ranks.bytes(), timers.bytes());

    let Some(mut browser) = Browser::chromium() else { return };
    browser.open(&ranks.file, 1280);
    one_rank_in_65_536_stays_visible(&mut browser);
    browser.open(&timers.file, 1280);
    the_page_says_what_it_left_out(&mut browser);
}

/// Rank 40,961 works 9 s and sends much, rank 12,345 works 1 s, and all others work 4 s. Merged XML spares the disk.
fn many_ranks() -> Page {
    let mut xml = String::from(
        r#"<profile_xml><definitions thread="*"><metric id="0"><name>TIME</name></metric>
<event id="0"><name>work</name><group>TAU_USER</group></event>
<event id="1"><name>MPI_Barrier()</name><group>MPI</group></event>
<userevent id="0"><name>Message size sent to node 7</name></userevent></definitions></profile_xml>"#,
    );
    for rank in 0..65_536 {
        let (work, bytes) = match rank {
            40_961 => (9_000_000, 5000),
            12_345 => (1_000_000, 10),
            _ => (4_000_000, 10),
        };
        let wait = 10_000_000 - work;
        let _ = write!(
            xml,
            r#"<profile_xml><thread id="{rank}" node="{rank}" context="0" thread="0"></thread>
<profile thread="{rank}"><interval_data metrics="0">0 1 0 {work} {work}
1 1 0 {wait} {wait}</interval_data><atomic_data>0 1 {bytes} {bytes} {bytes} 0</atomic_data></profile></profile_xml>"#
        );
    }
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("tauprofile.xml"), xml).unwrap();
    Page::of(folder.path())
}

fn one_rank_in_65_536_stays_visible(browser: &mut Browser) {
    assert_eq!(browser.text("#ranks .callout"), "▼ busiest: 40961");
    assert!(
        browser.text("#spread-caption").contains("min 1.00 s on rank 12345, mean 4.00 s, max 9.00 s on rank 40961")
    );
    // The heights that are drawn, in seconds: the grid's outer lines are 0 and 10 s.
    let heights = "(chart => {
        const lines = [...chart.querySelectorAll('.grid')].map(line => line.getBBox().y);
        const second = (lines[0] - lines.at(-1)) / 10;
        return ['[fill]', '.band'].map(part => Math.round(chart.querySelector(part).getBBox().height / second));
    })(document.querySelector('#ranks-chart'))";
    assert_eq!(browser.evaluate(heights), serde_json::json!([9, 8]));
    browser.point("#ranks .band", "", (160.5 / 256.0, 0.5));
    assert_eq!(browser.text("#tooltip strong"), "Rank 40961, the busiest of ranks 40960–41215");
    browser.click("#bar-choice button", "Mean");
    assert_eq!(browser.evaluate(heights), serde_json::json!([4, 8]));

    assert_eq!(browser.rows("#heaviest-pairs")[0], "40961 → 7 | 5.00 kB | 1");
    browser.fill("#rank", "12345");
    assert_eq!(
        browser.rows("#lookup-table")[..2],
        ["Work | 1.00 s | 4.00 s | −3.00 s", "In MPI | 9.00 s | 6.00 s | +3.00 s"]
    );
    browser.resize(360);
    browser.assert_well_behaved();
}

/// Every part of the page at its limit, with names that swell when they are escaped. Rank 0 has 9,000 timers of its
/// own, of which the two metrics favour opposite ends.
fn much_of_everything() -> Page {
    let names: Vec<_> = (0..9000).map(|timer| format!("t{timer}{}", "<".repeat(120))).collect();
    let ranks = (0..256).map(|rank| {
        let timers = if rank == 0 { 0..9000 } else { 0..50 };
        let mut outline: Vec<_> = timers.map(|timer| (0, names[timer].as_str(), 9000 - timer as u64)).collect();
        if rank == 200 {
            outline.push((0, "outlier", 10_000));
        }
        let mut profile = thread(rank, 0, &outline);
        add_counter(&mut profile);
        profile.events = (0..128).map(|cell| sent(2 * cell, 1234, 5678.0)).collect();
        if rank == 0 {
            profile.metadata = (0..2499).map(|key| (format!("key {key}"), "<".repeat(500))).collect();
        }
        profile
    });
    Page::of_threads(ranks)
}

fn add_counter(profile: &mut Profile) {
    profile.metrics.push(Metric { name: "cycles".into(), unit: Unit::Count });
    let value = |count| rtau_writer::Value { exclusive: count, inclusive: count };
    profile.timers[0].totals.values.push(value(1 << 40));
    for ((timer, path), count) in profile.timers[1..].iter_mut().zip(&mut profile.paths).zip(1_000_000..) {
        timer.totals.values.push(value(count));
        path.totals.values.push(value(count));
    }
}

fn the_page_says_what_it_left_out(browser: &mut Browser) {
    assert!(browser.text("#timers-caption").ends_with("Left out to keep the page small: 7,002 smaller timers."));
    assert!(browser.text("#flame-caption").ends_with("Left out to keep the page small: 5,002 narrower call paths."));
    assert_eq!(browser.texts("#frames .rest").len(), 1);
    assert!(browser.text("#lookup-caption").ends_with("The page has room for the largest 300 timers of each."));
    let notes = browser.text("#notes");
    assert!(notes.contains("Rank 0: the last 500 metadata keys did not fit"), "{notes}");
    assert!(notes.contains("The longest names and values are cut"), "{notes}");

    assert!(browser.texts("#ranks-legend button").contains(&"outlier".to_owned()));
    assert_eq!(browser.text("#timer-count"), "200 of 2,000 timers.");
    browser.click("#more-timers", "");
    assert_eq!(browser.texts(TIMER_NAMES).len(), 400);
    browser.fill("#search", "t1500<");
    browser.click(TIMERS, "");
    assert!(
        browser
            .text("#spread-caption")
            .ends_with("max 7.50 s on rank 0. Its chart is left out to keep the page small.")
    );
    browser.assert_well_behaved();
}
