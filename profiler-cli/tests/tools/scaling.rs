use serde_json::{Value, json};

use crate::support::{Folder, flat, with_async_worker};

fn column(curve: &Value, field: &str) -> Value {
    curve["points"].as_array().unwrap().iter().map(|point| point[field].clone()).collect()
}

fn timer<'a>(scaling: &'a Value, name: &str) -> &'a Value {
    scaling["timers"].as_array().unwrap().iter().find(|timer| timer["name"] == name).unwrap()
}

/// `relax<T>` scales, `pack` does up to 4 ranks, and rank 0 does `write` alone while the others wait.
fn study() -> Folder {
    let folder = Folder::new();
    for ranks in [1, 2, 4, 8] {
        let rank = |rank| {
            let last = if rank == 0 { "write" } else { "MPI_Barrier()" };
            let timers =
                [("MPI_Init()", 300 * ranks), ("relax<T>", 6400 / ranks), ("pack", 800 / ranks.min(4)), (last, 800)];
            flat(rank, 0, &timers)
        };
        folder.add(&format!("np{ranks}"), (0..ranks as u32).map(rank));
    }
    folder
}

#[test]
fn strong_scaling_names_the_timers_that_stop() {
    let folder = study();
    let scaling = folder.rtau("scaling np8 np1 np4 np2 --json").json();
    assert_eq!(column(&scaling["total"], "value"), json!([8e6, 4.4e6, 2.6e6, 1.8e6]));
    assert_eq!(column(timer(&scaling, "relax<T>"), "speedup"), json!([1.0, 2.0, 4.0, 8.0]));
    assert_eq!(column(timer(&scaling, "pack"), "efficiency"), json!([1.0, 1.0, 1.0, 0.5]));
    assert_eq!(column(timer(&scaling, "write"), "speedup"), json!([1.0, 1.0, 1.0, 1.0]));
    assert_eq!(column(timer(&scaling, "MPI_Barrier()"), "speedup"), json!([null, null, null, null]));
    folder.rtau("scaling np1 np2 np4 np8").says(
        "Strong scaling from 1 to 8 ranks: speed-up 4.44, efficiency 56%. \
         - Load balance falls the most of all factors, from 100% to 61%. \
         - `write` does not scale: 800 ms at 8 ranks, 700 ms more than ideal. \
         - `pack` stops scaling after 4 ranks: 200 ms at 8 ranks, 100 ms more than ideal. \
         - `MPI_Barrier()` takes nothing at 1 rank, but 800 ms at 8 ranks. The whole run",
    );
}

#[test]
fn speed_up_is_over_the_smallest_run() {
    let scaling = study().rtau("scaling np2 np8 --json").json();
    assert_eq!(column(timer(&scaling, "relax<T>"), "speedup"), json!([1.0, 4.0]));
    assert_eq!(column(timer(&scaling, "relax<T>"), "efficiency"), json!([1.0, 1.0]));
}

#[test]
fn weak_scaling_expects_constant_time_and_averages_repeats() {
    let folder = Folder::new();
    for (name, ranks, time) in [("a", 2, 900), ("b", 2, 1100), ("c", 8, 1250)] {
        folder.add(name, (0..ranks).map(|rank| flat(rank, 0, &[("solve", time)])));
    }
    let total = &folder.rtau("scaling --weak a b c --json").json()["total"];
    assert_eq!(column(total, "runs"), json!([2.0, 1.0]));
    assert_eq!(column(total, "efficiency"), json!([1.0, 0.8]));
    assert_eq!(column(total, "speedup"), json!([1.0, 3.2]));
    folder.rtau("scaling --weak a b c").says("No timer that matters stops scaling.");
    folder.rtau("scaling a b c").says("More ranks gain nothing. If the problem grows with them, add --weak.");
    folder.rtau("scaling a b").fails(1, "every run given has 2 ranks");
}

#[test]
fn time_without_calls_scales_like_any_other() {
    let folder = Folder::new();
    folder.add("one", with_async_worker(0, 800));
    folder.add("two", (0..2).flat_map(|rank| with_async_worker(rank, 500)));
    let scaling = folder.rtau("scaling one two --json").json();
    assert_eq!(timer(&scaling, "fetch")["threads"], "workers");
    assert_eq!(column(timer(&scaling, "fetch"), "speedup"), json!([1.0, 1.6]));
}

#[test]
fn the_plot_has_a_mark_for_each_value_and_names_as_text() {
    let folder = study();
    folder.rtau("scaling np1 np2 np4 np8 --plot plot.svg").ok();
    let svg = folder.read("plot.svg");
    assert!(svg.contains("relax&lt;T&gt;") && !svg.contains("MPI_Init"), "{svg}");
    // The run and three timers in both panels, and in the lower one `MPI_Barrier()` from 2 ranks on.
    assert_eq!(svg.matches("<circle").count(), 2 * 4 * 4 + 3);
}

#[test]
fn runs_that_measured_nothing_still_give_a_table_and_a_plot() {
    let folder = Folder::new();
    folder.add_serial("one", &[("f", 0)]);
    folder.add("two", (0..2).map(|rank| flat(rank, 0, &[("f", 0)])));
    folder.rtau("scaling one two --plot plot.svg").says("speed-up -, efficiency -.");
    assert!(!folder.read("plot.svg").contains("NaN"));
}

#[test]
fn runs_with_other_thread_counts_are_points_of_their_own() {
    let folder = Folder::new();
    folder.add_serial("1x1", &[("kernel", 2000)]);
    folder.add("1x4", (0..4).map(|thread| flat(0, thread, &[("kernel", 500)])));
    folder.add("4x1", (0..4).flat_map(|rank| [flat(rank, 0, &[("kernel", 500)]), flat(rank, 1, &[("log", 1)])]));
    let scaling = folder.rtau("scaling 4x1 1x4 1x1 --json").json();
    let columns = ["ranks", "threads", "efficiency"].map(|field| column(&scaling["total"], field));
    assert_eq!(columns, [json!([1.0, 1.0, 4.0]), json!([1.0, 4.0, 1.0]), json!([1.0, 1.0, 1.0])]);
    let mixed = folder.rtau("scaling 4x1 1x4 1x1");
    mixed.says("from 1 to 4 threads (as 4×1 ranks×threads): speed-up 4.00");
    mixed.says("1×1 1×4 4×1 speed-up");
    let text = folder.rtau("scaling 1x1 1x4");
    text.says(
        "Strong scaling from 1 to 4 threads: speed-up 4.00, efficiency 100%. No timer that matters stops scaling.",
    );
}
