//! The page as a reader uses it. One browser serves all of these, because starting it takes longest.

use serde_json::json;

use crate::browser::Browser;
use crate::runs::{Page, fixture, handover, processes, solver, thread};
use crate::{comparisons, evidence, navigation};

pub const TIMER_NAMES: &str = "#timer-table tbody button";
pub const TIMERS: &str = "#timer-table tbody tr";
pub const HEADINGS: &str = "#timer-table th button";
pub const FRAMES: &str = "#frames button";

#[test]
fn small_pages_work_in_chromium() {
    Browser::chromium().into_iter().for_each(try_small_pages);
}

#[test]
fn small_pages_work_in_firefox() {
    Browser::firefox().into_iter().for_each(try_small_pages);
}

fn try_small_pages(mut browser: Browser) {
    let page = Page::of_threads(solver());
    let behaviours = [
        the_verdict_leads_to_its_timer,
        the_table_sorts_and_searches,
        a_timer_is_chosen_in_the_table_the_legend_or_the_flame_graph,
        the_flame_graph_zooms_and_highlights,
        bars_and_cells_explain_themselves,
        every_caption_says_when_threads_are_summed,
        metadata_is_searched_and_shows_the_busiest_rank,
        a_narrow_window_gets_narrow_charts,
        navigation::the_address_holds_every_choice,
        navigation::bars_and_cells_are_read_by_keyboard_and_touch,
        evidence::any_thread_is_set_beside_a_typical_one,
    ];
    for behaviour in behaviours {
        browser.open(&page.file, 1280);
        behaviour(&mut browser);
        browser.assert_well_behaved();
    }
    navigation::every_narrow_frame_is_found_and_reached(&mut browser);
    evidence::a_finding_leads_to_the_blamed_one_of_two_timers_with_one_name(&mut browser);
    evidence::the_chart_agrees_with_the_load_balance(&mut browser);
    evidence::a_sampled_function_is_found_with_its_hot_lines(&mut browser);
    evidence::a_hung_job_shows_its_stacks_and_its_course(&mut browser);
    comparisons::a_diff_colours_the_frames_that_changed(&mut browser);
    comparisons::a_scaling_study_has_curves(&mut browser);
    a_launcher_tells_its_wall_time_from_its_workers_time(&mut browser);
    hostile_text_stays_text(&mut browser);
    a_nodes_processes_are_not_called_ranks(&mut browser);
    taus_samples_and_an_empty_run_open(&mut browser);
    navigation::a_long_name_leaves_its_numbers_in_a_narrow_dark_window(&mut browser);
}

fn the_verdict_leads_to_its_timer(browser: &mut Browser) {
    assert!(browser.text("#headline").starts_with("Rank 2 is slow"));
    assert_eq!(browser.texts("#headline code")[0], "relax");
    assert_eq!(browser.texts("#figures .value"), ["10.0 s", "49%"]);
    assert_eq!(browser.texts("#efficiencies .value"), ["51%", "61%", "84%"]);
    assert_eq!(browser.text("#spread-name"), "relax");
    browser.click(TIMERS, "main");
    browser.click("#findings button", "relax");
    assert_eq!(browser.text("#spread-name"), "relax");
}

fn the_table_sorts_and_searches(browser: &mut Browser) {
    let by_exclusive =
        ["MPI_Allreduce()", "relax", "write_output", "MPI_Init()", "step", "main", "(outside every timer)"];
    assert_eq!(browser.texts(TIMER_NAMES), by_exclusive);
    let relax = ["relax", "33.0%", "3.00 s", "1.60 s", "6.00 s", "rank 2", "3.00 s", "3.00 s", "1"];
    assert_eq!(browser.texts("#timer-table tr:nth-child(2) td"), relax);

    browser.click(HEADINGS, "Max − mean");
    assert_eq!(browser.texts(TIMER_NAMES)[..2], ["relax", "MPI_Allreduce()"]);
    browser.click(HEADINGS, "Inclusive");
    browser.click(HEADINGS, "Inclusive");
    assert_eq!(browser.texts(TIMER_NAMES)[..3], ["MPI_Init()", "write_output", "relax"]);
    browser.click(HEADINGS, "Timer");
    assert_eq!(browser.texts(TIMER_NAMES)[..3], ["(outside every timer)", "main", "MPI_Allreduce()"]);

    browser.fill("#search", "mpi_");
    assert_eq!(browser.texts(TIMER_NAMES), ["MPI_Allreduce()", "MPI_Init()"]);
    browser.fill("#search", " ( INIT ");
    assert_eq!(browser.texts(TIMER_NAMES), ["MPI_Init()"]);
    assert_eq!(browser.text("#timer-count"), "1 of 7 timers.");
}

fn a_timer_is_chosen_in_the_table_the_legend_or_the_flame_graph(browser: &mut Browser) {
    browser.click(TIMERS, "MPI_Allreduce()");
    let caption =
        "Wall time on each rank's main thread, exclusive: min 1.50 s on rank 2, mean 4.50 s, max 5.90 s on rank 1.";
    assert_eq!(browser.text("#spread-caption"), caption);
    assert_eq!(browser.text("#spread .callout"), "▼ max: rank 1");
    assert_eq!(browser.rows("#callers"), ["step | 4.50 s | 1"]);

    browser.click("#ranks-legend button", "step");
    assert_eq!(browser.rows("#callees"), ["MPI_Allreduce() | 4.50 s | 1", "relax | 3.00 s | 1"]);
    assert_eq!(browser.text("[aria-current=true] button"), "step");
    assert!(browser.text("#spread-caption").ends_with("exclusive: 500 ms."));
    browser.click("#spread-choice button", "Inclusive");
    assert!(browser.text("#spread-caption").ends_with("inclusive: 8.00 s."));

    browser.click(FRAMES, "write_output");
    assert_eq!(browser.text("#spread-name"), "write_output");
}

fn the_flame_graph_zooms_and_highlights(browser: &mut Browser) {
    let widths = "Object.fromEntries([...frames_.children].map(frame =>
        [frame.ariaLabel, Math.round(100 * frame.offsetWidth / frames_.offsetWidth)]))"
        .replace("frames_", "document.querySelector('#frames')");
    let whole = json!({
        "(whole thread)": 100, "main": 100, "step": 80, "write_output": 10, "MPI_Init()": 9,
        "MPI_Allreduce()": 45, "relax": 30,
    });
    assert_eq!(browser.evaluate(&widths), whole);

    browser.click(FRAMES, "step");
    browser.click("#flame-choice button", "Busiest rank (2)");
    let zoomed = json!({"(whole thread)": 100, "main": 100, "step": 100, "MPI_Allreduce()": 19, "relax": 75});
    assert_eq!(browser.evaluate(&widths), zoomed);

    browser.click("#flame-choice button", "Mean");
    browser.click("#flame-reset", "Reset");
    assert_eq!(browser.evaluate(&widths), whole);
    browser.fill("#search", "mpi");
    assert_eq!(browser.texts("#frames :not(.unmatched)"), ["MPI_Init()", "MPI_Allreduce()"]);
}

fn bars_and_cells_explain_themselves(browser: &mut Browser) {
    assert_eq!(browser.text("#ranks .callout"), "▼ busiest: 2");
    browser.point("#ranks-chart svg", "", (0.65, 0.5));
    assert_eq!(browser.text("#tooltip strong"), "Rank 2");
    let lines =
        ["MPI_Allreduce()1.50 s", "main100 ms", "step500 ms", "write_output1.00 s", "relax6.00 s", "Outside MPI7.60 s"];
    assert_eq!(browser.texts("#tooltip div"), lines);
    browser.click("#startup", "");
    browser.point("#ranks-chart svg", "", (0.65, 0.5));
    assert_eq!(browser.texts("#tooltip div")[0], "Start-up and shutdown900 ms");

    browser.point("#matrix-chart rect.grid", "", (0.1, 0.9));
    assert_eq!(browser.texts("#tooltip > *"), ["Rank 3 to rank 0", "Bytes40.0 kB", "Messages10"]);
    assert_eq!(browser.rows("#heaviest-pairs")[0], "3 → 0 | 40.0 kB | 10");
}

fn every_caption_says_when_threads_are_summed(browser: &mut Browser) {
    let captions = "#ranks-caption, #timers-caption, #spread-caption, #flame-caption";
    let starting =
        |browser: &mut Browser, start| browser.texts(captions).iter().filter(|text| text.starts_with(start)).count();
    assert_eq!(starting(browser, "Wall time on each rank's main thread"), 4);
    browser.choose_view(1);
    assert_eq!(starting(browser, "Time summed over each rank's threads"), 4);
    assert_eq!(browser.texts(TIMER_NAMES)[0], "smooth");
}

fn a_launcher_tells_its_wall_time_from_its_workers_time(browser: &mut Browser) {
    let page = Page::of_threads(handover());
    browser.open(&page.file, 1280);
    browser.choose_view(1);
    browser.point(FRAMES, "solve", (0.5, 0.5));
    assert_eq!(
        browser.texts("#tooltip div")[2..],
        ["Wall time on the main thread100 ms", "Handed to workers, summed170 ms"]
    );
    browser.assert_well_behaved();
}

fn metadata_is_searched_and_shows_the_busiest_rank(browser: &mut Browser) {
    assert_eq!(browser.text("h1"), "solver");
    browser.fill("#search", "host");
    assert_eq!(browser.texts("#metadata-table tr > *"), ["Hostname", "node0"]);
    browser.click("#metadata-choice button", "Busiest rank (2)");
    assert_eq!(browser.texts("#metadata-table tr > *"), ["Hostname", "node2"]);
}

fn a_narrow_window_gets_narrow_charts(browser: &mut Browser) {
    browser.resize(360);
    let fitting = "[...document.querySelectorAll('svg')].map(svg => svg.clientWidth == svg.parentNode.clientWidth)";
    assert_eq!(browser.evaluate(fitting), json!([true, true, true]));
}

fn hostile_text_stays_text(browser: &mut Browser) {
    let texts = [
        "</script><script>window.harm=1</script>",
        "<img src=x onerror=window.harm=1>",
        "<!--<script>",
        "\"'`<b>x</b>`&amp;\\",
        "{{data}}{{script}}{{style}}",
        "__proto__",
    ];
    let ranks = (0..2).map(|rank| {
        let slow = 1000 + 8000 * u64::from(rank);
        let mut outline = texts.map(|text| (0, text, 1000)).to_vec();
        outline[1].2 = slow;
        outline.push((0, "MPI_Barrier()", 9000 - slow));
        let mut profile = thread(rank, 0, &outline);
        profile.metadata = texts.map(|text| (text.to_owned(), text.to_owned())).to_vec();
        profile.metadata.push(("Executable".into(), texts[1].into()));
        profile.metadata.push((format!("{}x", rtau_writer::keys::NOTE_PREFIX), texts[0].into()));
        profile
    });
    browser.open(&Page::of_threads(ranks).file, 1280);
    assert_eq!(browser.text("h1"), texts[1]);
    assert_eq!(browser.texts("#headline code")[0], texts[1]);
    assert!(browser.text("#notes").contains(texts[0]));
    for text in texts {
        for place in [TIMER_NAMES, "#lookup button", "#metadata-table th", "#metadata-table td"] {
            assert!(browser.texts(place).iter().any(|shown| shown == text), "{text} is not in {place}");
        }
        browser.click(TIMERS, text);
        assert_eq!(browser.text("#spread-name"), text);
    }
    browser.point(FRAMES, texts[1], (0.5, 0.5));
    assert_eq!(browser.text("#tooltip strong"), texts[1]);
    assert_eq!(
        browser.evaluate("['harm' in window, document.querySelectorAll('img, b, script').length]"),
        json!([false, 2])
    );
    browser.assert_well_behaved();
}

fn a_nodes_processes_are_not_called_ranks(browser: &mut Browser) {
    browser.open(&Page::of_threads(processes(10)).file, 1280);
    assert_eq!(browser.text("#ranks-heading"), "Processes");
    assert_eq!(browser.text("#ranks-caption"), "Time summed over each process's threads, by timer.");
    let text = browser.texts("header, nav, main > :not(#verdict, #matrix)").concat();
    assert!(!text.to_lowercase().contains("rank"), "{text}");
    browser.assert_well_behaved();
}

fn taus_samples_and_an_empty_run_open(browser: &mut Browser) {
    let samples = [
        ("ring-flat", 1, "This profile has no call paths."),
        ("ring-callpath-matrix", 1, "Choose a frame to zoom."),
        ("ring-merged", 1, ""),
        ("ring-multi-metric", 2, ""),
        ("threads-recursion-throttle", 2, ""),
    ];
    for (sample, views, flame_caption) in samples {
        browser.open(&Page::of(&fixture(sample)).file, 1280);
        assert_eq!(browser.evaluate("document.querySelector('select').length"), views, "{sample}");
        assert!(browser.text("#flame-caption").contains(flame_caption), "{sample}");
        browser.choose_view(views - 1);
        assert!(browser.texts(TIMER_NAMES).contains(&"(outside every timer)".to_owned()), "{sample}");
        browser.assert_well_behaved();
    }
    browser.open(&Page::of_threads([thread(0, 0, &[])]).file, 1280);
    assert_eq!(browser.texts("#timer-table td"), ["(outside every timer)", "–", "0", "0", "1"]);
}
