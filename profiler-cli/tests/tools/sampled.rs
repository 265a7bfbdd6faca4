//! What is said of functions that are known only from samples.

use rtau_writer::{Profile, keys};

use crate::runs::{in_group, thread, with_calls, with_key};
use crate::support::Folder;

/// A rank whose samples, of 10 ms each, all fell in `relax`.
fn sampled(rank: u32, samples: u64) -> Profile {
    let outline = [(0, "[CONTEXT] .TAU application", 0), (1, "[SAMPLE] relax", 10 * samples)];
    let mut profile = with_calls(thread(rank, 0, &outline), "[SAMPLE] relax", samples);
    profile.timers[0].totals.values[0].exclusive = 10_000_000 * samples;
    with_key(profile, keys::SAMPLED_TIME, keys::ALL_TIME)
}

fn headline(ranks: u32, samples: u64) -> String {
    let folder = Folder::new();
    folder.add("run", (0..ranks).map(|rank| sampled(rank, samples)));
    folder.rtau("report run --json").json()["verdict"]["headline"].as_str().unwrap().to_owned()
}

#[test]
fn a_headline_names_a_function_from_nine_samples_on() {
    assert_eq!(headline(1, 8), "The run has too few samples to name its busiest function. A longer one would tell.");
    assert_eq!(headline(1, 9), "The program spends an estimated 100% of the run in `relax`.");
    let even = "The ranks take equally long. No MPI call was measured, so waiting cannot be told from work.";
    assert_eq!(headline(2, 4), even);
    assert_eq!(headline(3, 3), format!("{even} The mean rank spends 100% of the run in `relax`."));
}

#[test]
fn many_samples_without_a_busy_function_are_a_flat_profile() {
    let names: Vec<_> = (0..12).map(|number| format!("[SAMPLE] f{number}")).collect();
    let outline = [(0, "[CONTEXT] .TAU application", 0)].into_iter().chain(names.iter().map(|name| (1, &**name, 80)));
    let mut profile = names.iter().fold(thread(0, 0, &Vec::from_iter(outline)), |it, name| with_calls(it, name, 8));
    profile.timers[0].totals.values[0].exclusive = 960_000_000;
    let folder = Folder::new();
    folder.add("run", [with_key(profile, keys::SAMPLED_TIME, keys::ALL_TIME)]);
    folder.rtau("report run").says("No function stands out: each has under 10% of the samples.");
}

#[test]
fn a_timer_keeps_its_samples_however_its_name_is_written() {
    for name in ["Disk I/O", "I/O [phase 1]", "solve C", "C", "a => b", " ", "step (2)", &"long ".repeat(500)] {
        let context = format!("[CONTEXT] {name}");
        let outline = [(0, name, 1000), (1, &context, 0), (2, "[SAMPLE] relax", 1000)];
        let profile = with_calls(thread(0, 0, &outline), "[SAMPLE] relax", 100);
        let folder = Folder::new();
        folder.add("run", [with_key(profile, keys::SAMPLED_TIME, keys::ALL_TIME)]);
        let json = folder.rtau("report run --json").json();
        let row = &json["timers"][0]["rows"][0];
        assert_eq!((&row["name"], &row["exclusive"]["mean"]), (&"relax".into(), &1e6.into()), "{name}");
    }
}

#[test]
fn a_call_with_a_timer_comes_before_a_routine_of_its_name_and_a_routine_before_a_part_of_a_name() {
    let routines = ["[SAMPLE] MPI_Bcast", "[SAMPLE] read"];
    let outline = [
        (0, "MPI_Bcast()", 100),
        (0, "[CONTEXT] .TAU application", 0),
        (1, "[UNWIND] read_input", 0),
        (2, routines[0], 10),
        (2, routines[1], 10),
    ];
    let mut profile = in_group(thread(0, 0, &outline), rtau_writer::groups::LIBRARY, &routines);
    profile.timers[0].totals.values[0].exclusive = 20_000_000;
    let folder = Folder::new();
    folder.add("run", [with_key(profile, keys::SAMPLED_TIME, keys::ALL_TIME)]);
    let found = |name| folder.rtau_with("report run --json --timer", name).json()["timer"][0]["timer"]["name"].take();
    assert_eq!(["MPI_Bcast", "read", "read_"].map(found), ["MPI_Bcast()", "read", "read_input"]);
}

#[test]
fn the_time_before_an_only_top_level_timer_is_no_part_of_the_run_even_with_a_sample() {
    let outline =
        [(0, "main", 900), (1, "MPI_Init()", 200), (0, "[CONTEXT] .TAU application", 0), (1, "[SAMPLE] load", 10)];
    let mut profile = thread(0, 0, &outline);
    let root = &mut profile.timers[0].totals;
    (root.subrs, root.values[0].exclusive, root.values[0].inclusive) = (1, 50_000_000, 1_150_000_000);
    let folder = Folder::new();
    folder.add("run", [with_key(profile, keys::SAMPLED_TIME, keys::ALL_TIME)]);
    let verdict = folder.rtau("report run --json").json()["verdict"].take();
    assert_eq!([&verdict["outside_us"], &verdict["efficiency"]["run_us"]], [5e4, 9e5]);
}

#[test]
fn a_run_under_100_ms_has_a_note() {
    let folder = Folder::new();
    folder.add("short", [sampled(0, 9)]);
    folder.add("long", [sampled(0, 10)]);
    folder.rtau("report short").says("At 90.0 ms, the run is so short that much of this is chance.");
    assert_eq!(folder.rtau("report long --json").json()["caveats"], serde_json::json!([]));
}

#[test]
fn a_diff_explains_its_mark_and_the_report_takes_the_marked_name() {
    let folder = Folder::new();
    folder.add("base", [sampled(0, 100)]);
    folder.add("new", [sampled(0, 300)]);
    let diff = folder.rtau("diff base new");
    diff.says("+200% relax [estimated]");
    diff.says("[estimated]: the values rest on samples");
    for name in ["relax [estimated]", "relax ~", "relax [grid.c:3]"] {
        let json = folder.rtau_with("report new --json --timer", name).json();
        assert_eq!(json["timer"][0]["timer"]["name"], "relax", "{name}");
    }
}
