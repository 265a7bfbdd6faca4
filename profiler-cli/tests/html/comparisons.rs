//! The pages of `rtau diff` and `rtau scaling`.

use serde_json::json;

use crate::browser::Browser;
use crate::page::FRAMES;
use crate::runs::{Page, thread, written};

pub fn a_diff_colours_the_frames_that_changed(browser: &mut Browser) {
    let base = written([thread(0, 0, &[(0, "main", 1000), (1, "relax", 2000), (1, "pack", 3000), (1, "old", 1000)])]);
    let new = written([thread(0, 0, &[(0, "main", 1000), (1, "relax", 6000), (1, "pack", 2000)])]);
    let page = Page::with("diff", &[base.path(), new.path()], &["--html"]);
    browser.open(&page.file, 1280);
    assert_eq!(browser.text("#answer h2"), "Wall time rose from 7.00 s to 9.00 s (+28.6%).");
    assert_eq!(browser.rows("#changes")[0], "relax | 2.00 s | 6.00 s | +4.00 s | +200% | same");
    let tints = r"[...document.querySelectorAll('#frames button')].map(frame => {
        const [red, , blue] = getComputedStyle(frame).backgroundColor.match(/\d+/g);
        return `${frame.ariaLabel} ${red - blue > 20 ? 'red' : blue - red > 20 ? 'blue' : 'grey'}`;
    })";
    assert_eq!(browser.evaluate(tints), json!(["(whole thread) grey", "main grey", "relax red", "pack blue"]));
    browser.click("#flame-choice button", "base");
    browser.point(FRAMES, "old", (0.5, 0.5));
    assert_eq!(
        browser.texts("#tooltip div"),
        ["Inclusive1.00 s → 0", "Change−1.00 s", "Change without callees−1.00 s"]
    );
    browser.assert_well_behaved();
}

pub fn a_scaling_study_has_curves(browser: &mut Browser) {
    let run = |ranks| {
        written((0..ranks).map(|rank| thread(rank, 0, &[(0, "relax", 8000 / u64::from(ranks)), (0, "write", 2000)])))
    };
    let runs = [1, 2, 4].map(run);
    let page = Page::with("scaling", &runs.each_ref().map(|run| run.path()), &["--html"]);
    browser.open(&page.file, 1280);
    assert_eq!(browser.text("#answer h2"), "Strong scaling from 1 to 4 ranks: speed-up 2.50, efficiency 62%.");
    browser.press("#curves svg", &["End"]);
    assert_eq!(browser.texts("#tooltip > *"), ["Ranks: 4", "whole run2.50", "write1", "relax4", "ideal4"]);
    browser.assert_well_behaved();
}
