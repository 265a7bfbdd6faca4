//! What is said of functions that are known only from samples.

use rtau_writer::{Profile, keys};

use crate::runs::{thread, with_calls, with_key};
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
    assert_eq!(headline(1, 8), "The run has too few samples to name its busiest function.");
    assert_eq!(headline(1, 9), "The program spends an estimated 100% of the run in `relax`.");
    let even = "The ranks take equally long. No MPI call was measured, so waiting cannot be told from work.";
    assert_eq!(headline(2, 4), even);
    assert_eq!(headline(3, 3), format!("{even} The mean rank spends 100% of the run in `relax`."));
}

#[test]
fn a_run_under_100_ms_has_a_note() {
    let folder = Folder::new();
    folder.add("short", [sampled(0, 9)]);
    folder.add("long", [sampled(0, 10)]);
    folder.rtau("report short").says("At 90.0 ms, the run is so short that its functions' times are mostly chance.");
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
