//! Getting about in a page: by its address, by keyboard and touch, and in little room.

use serde_json::json;

use crate::browser::{Browser, Pointer};
use crate::page::{FRAMES, HEADINGS, TIMER_NAMES, TIMERS};
use crate::runs::{Page, thread};

pub fn the_address_holds_every_choice(browser: &mut Browser) {
    let state = |browser: &mut Browser| {
        let view = browser.evaluate("document.querySelector('select').value").as_str().unwrap().to_owned();
        [view, browser.text("#spread-name"), browser.text("#flame-zoomed strong"), browser.text("th[aria-sort]")]
    };
    browser.click(HEADINGS, "Inclusive");
    browser.click(FRAMES, "step");
    browser.click(TIMERS, "write_output");
    browser.choose_view(1);
    assert_eq!(state(browser), ["1", "write_output", "step", "Inclusive"]);
    browser.back();
    assert_eq!(state(browser), ["0", "write_output", "step", "Inclusive"]);
    browser.back();
    assert_eq!(state(browser), ["0", "step", "step", "Inclusive"]);

    browser.choose_view(1);
    browser.click("#startup", "");
    browser.fill("#search", "smoo");
    browser.reopen();
    assert_eq!(state(browser), ["1", "step", "step", "Inclusive"]);
    assert_eq!(browser.texts(TIMER_NAMES), ["smooth"]);
    assert_eq!(
        browser.evaluate("[document.querySelector('#search').value, document.querySelector('#startup').checked]"),
        json!(["smoo", true])
    );
    assert!(browser.text("#ranks-legend").contains("Start-up and shutdown"));
}

pub fn bars_and_cells_are_read_by_keyboard_and_touch(browser: &mut Browser) {
    browser.press("#spread-chart svg", &["ArrowRight", "ArrowRight"]);
    assert_eq!(browser.texts("#tooltip > *"), ["Rank 2", "Exclusive6.00 s"]);
    browser.press("#matrix-chart svg", &["ArrowDown", "ArrowRight", "ArrowRight"]);
    assert_eq!(browser.texts("#tooltip > *"), ["Rank 1 to rank 2", "Bytes20.0 kB", "Messages10"]);
    browser.press("#ranks-chart svg", &["End", "Enter"]);
    assert!(browser.text("#lookup-caption").starts_with("Rank 3, thread 0 on node3") && browser.is_in_sight("#lookup"));

    browser.act(Pointer::Touch, "#spread-chart svg", "", (0.4, 0.5));
    assert_eq!(browser.texts("#tooltip > *"), ["Rank 1", "Exclusive1.60 s"]);
    browser.act(Pointer::Touch, "#matrix-chart rect.grid", "", (0.1, 0.9));
    assert_eq!(browser.texts("#tooltip > *"), ["Rank 3 to rank 0", "Bytes40.0 kB", "Messages10"]);
}

pub fn every_narrow_frame_is_found_and_reached(browser: &mut Browser) {
    let names: Vec<_> = (1000..2500).map(|step| format!("s{step}")).collect();
    let steps = names.iter().map(|name| (1, name.as_str(), 1));
    let outline: Vec<_> = [(0, "idle", 7000), (0, "loop", 1500)].into_iter().chain(steps).collect();
    let page = Page::of_threads([thread(0, 0, &outline)]);
    browser.open(&page.file, 1280);
    assert_eq!(browser.texts("#frames > *"), ["(whole thread)", "idle", "loop", "1,500 more"]);
    browser.click(FRAMES, "1,500 more");
    browser.click(FRAMES, "1,476 more");
    assert_eq!(browser.texts(FRAMES)[2..4], ["s1024", "s1025"]);

    browser.click("#flame-reset", "");
    browser.fill("#search", "s2345");
    assert_eq!(browser.texts("#frames .holder"), ["(whole thread)", "loop", "1,500 more"]);
    browser.click("#flame-found button", "loop › s2345");
    assert_eq!(browser.texts("#frames > *"), ["(whole thread)", "loop", "s2345"]);
}

pub fn a_long_name_leaves_its_numbers_in_a_narrow_dark_window(browser: &mut Browser) {
    let long = format!("solve_{}", "x".repeat(1594));
    let rank = |rank, work| thread(rank, 0, &[(0, &long, work), (0, "MPI_Barrier()", 9000 - work)]);
    let page = Page::of_threads([rank(0, 1000), rank(1, 8000)]);
    let is_dark = browser.0.darken();
    browser.open(&page.file, 390);
    let hidden = "[...document.querySelectorAll('td, #spread-name')].filter(cell => {
        const box = cell.getBoundingClientRect();
        return box.right > innerWidth || box.height > 80;
    }).map(cell => cell.textContent)";
    assert_eq!(browser.evaluate(hidden), json!([]));
    assert_eq!(browser.text("#spread-name"), long);

    browser.fill("#search", "barrier");
    let least_contrast = r"Math.min(...[...document.querySelectorAll('#frames button')].map(frame => {
        const channel = value => ((value / 255 + 0.055) / 1.055) ** 2.4;
        const light = colour => colour.match(/\d+/g).slice(0, 3).reduce((sum, it, at) => sum + [0.2126, 0.7152, 0.0722][at] * channel(it), 0.05);
        const {color, backgroundColor} = getComputedStyle(frame);
        return Math.max(light(color) / light(backgroundColor), light(backgroundColor) / light(color));
    }))";
    assert!(browser.evaluate(least_contrast).as_f64().unwrap() >= 4.5, "dark: {is_dark}");
    browser.assert_well_behaved();
}
