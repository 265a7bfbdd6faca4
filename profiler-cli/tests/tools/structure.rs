//! The report on work that was handed to other threads, on phases and on parameters.

use rtau_writer::{Breakdown, ROOT, Share, Totals, Value};
use serde_json::json;

use crate::runs::{handover, in_group, phased, thread};
use crate::support::{Folder, flat};

#[test]
fn workers_stand_under_their_launcher_in_a_column_of_their_own() {
    let folder = Folder::new();
    folder.add("run", handover());
    let expected = "\
Call tree  inclusive wall time on the main thread
  share  inclusive  exclusive  calls  workers  call path
   100%     120 ms          0      1           (whole thread)
   100%     120 ms    20.0 ms      1           └ main
    83%     100 ms    90.0 ms      1             └ solve
                                       170 ms      ├ (on worker threads)
                                   2   160 ms      │ └ kernel
   8.3%    10.0 ms    10.0 ms      1               └ split
  `workers` is summed over a rank's worker threads, and is no part of the other columns.

Call tree  inclusive time summed over the worker threads (pool 1 and pool 2)
  Their work is shown above, under the functions that launched it.
";
    assert_eq!(folder.rtau("report run --tree").ok(), expected);
    folder
        .rtau("report run --tree --filter kernel")
        .says("└ solve 170 ms └ (on worker threads) 2 160 ms └ kernel `workers`");

    let json = folder.rtau("report run --tree --json").json();
    let workers = &json["tree"][0]["rows"][2]["workers"];
    assert_eq!(
        [&workers["inclusive"], &workers["exclusive"], &workers["rows"][0]["name"]],
        [&json!(17e4), &json!(1e4), &json!("kernel")]
    );
    let marks = json["tree"][1]["rows"].as_array().unwrap().iter().map(|row| row["handed_over"].as_bool().unwrap());
    assert_eq!(Vec::from_iter(marks), [false, true, true, false]);
    assert_eq!(json["tree"][1]["thread_names"], json!(["pool 1", "pool 2"]));
}

#[test]
fn a_workers_own_calls_keep_a_tree_of_their_own() {
    let folder = Folder::new();
    folder.add("run", handover().into_iter().chain([flat(0, 3, &[("log", 30)])]));
    folder
        .rtau("report run --tree")
        .says("(whole thread) 15% 30.0 ms 30.0 ms 1 └ log Work that was handed over is shown above");
}

#[test]
fn a_launcher_is_not_shown_as_a_function_that_workers_ran() {
    let folder = Folder::new();
    folder.add("run", handover());
    let timer = folder.rtau("report run --timer solve");
    timer.says("Work that it handed over inclusive time summed over the worker threads (pool 1 and pool 2)");
    timer.says("Callees each when run for this timer inclusive exclusive calls callee 160 ms 160 ms 2 kernel");
    folder.rtau("report run --timer kernel").says("160 ms 160 ms 2 solve [handed over]");
    let one = folder.rtau("report run --thread 2");
    one.says("wall time on thread 2 (pool 2)");
    one.says("kernel 5.9% 5.00 ms 85.0 ms 0 solve [handed over] 0% 0 85.0 ms 1 (outside every timer) [handed over]:");
}

#[test]
fn a_timer_is_found_as_it_is_printed_and_as_the_program_named_it() {
    let folder = Folder::new();
    folder.add("run", handover().into_iter().chain([flat(0, 3, &[("read I/O twice", 30)])]));
    let timer = |name| folder.rtau_with("report run --json --timer", name).json()["timer"][0]["timer"]["name"].take();
    assert_eq!(["(whole thread)", "(outside every timer)"].map(timer), [ROOT; 2]);
    assert_eq!(["solve [handed over]", "read I/O twice"].map(timer), ["solve", "read_I/O_twice"]);
    let filtered = folder.rtau_with("report run --json --filter", "(outside every timer)").json();
    assert_eq!(filtered["timers"][0]["rows"][0]["name"], ROOT);
}

#[test]
fn a_phase_is_not_taken_for_a_caller() {
    let folder = Folder::new();
    folder.add("run", [phased(0, 100, 500), phased(1, 600, 0)]);
    let report = folder.rtau("report run");
    report.says("Rank 1 is slow: it spends the extra time in `kernel`.");
    report.says("an extra 500 ms in `MPI_Barrier()` (in the phase `step`).");
    folder
        .rtau("report run --timer kernel --rank 1")
        .says("Phases this timer within each inclusive exclusive calls phase 600 ms 600 ms 1 step");
    let tree = folder.rtau("report run --tree --rank 1");
    tree.says("1 step 98% 620 ms 20.0 ms 1 ├ solve 95% 600 ms 600 ms 1 └ kernel A phase lists its timers however deep");
}

#[test]
fn call_paths_beside_phase_rows_come_through_every_format_whatever_their_size() {
    let folder = Folder::new();
    for (run, padding) in [("small", 0), ("large", 2000)] {
        let names: Vec<_> = (0..padding).map(|number| format!("one of very many functions {number}")).collect();
        let mut outline = vec![(0, "step", 10), (1, "solve", 20), (2, "kernel", 600)];
        outline.extend(names.iter().map(|name| (1, name.as_str(), 0)));
        let mut profile = in_group(thread(0, 0, &outline), "TAU_PHASE", &[ROOT, "step"]);
        let of = |path: &rtau_writer::Path| Breakdown::Phase(usize::from(path.parent.is_some()));
        let shares =
            profile.paths.iter().map(|path| Share { timer: path.timer, of: of(path), totals: path.totals.clone() });
        profile.shares = shares.collect();
        folder.add(run, [profile]);

        let written = folder.read(&format!("{run}/profile.0.0.0"));
        assert!(written.lines().nth(1).unwrap().len() < 64_000 && !written.contains("solve => kernel"));
        folder.rtau(&format!("merge {run} -o {run}.xml")).ok();
        folder.rtau(&format!("split {run}.xml -o {run}-again")).ok();
        assert!(folder.read(&format!("{run}-again/profile.0.0.0")) == written);
        folder.rtau(&format!("export {run} --format sqlite -o {run}.db")).ok();
        for input in [run.to_owned(), format!("{run}.xml"), format!("{run}.db")] {
            let stacks = ".TAU application;step 10000\n.TAU application;step;solve 20000\n\
                          .TAU application;step;solve;kernel 600000\n";
            assert_eq!(folder.rtau(&format!("export {input} --format folded")).ok(), stacks);
            let timer = folder.rtau(&format!("report {input} --timer kernel"));
            timer.says("caller 600 ms 600 ms 1 solve Callees");
            timer.says("phase 600 ms 600 ms 1 step");
            folder.rtau(&format!("report {input} --phases")).says("1 ├ solve 95% 600 ms 600 ms 1 └ kernel");
            assert!(!folder.rtau(&format!("report {input} --metadata")).ok().contains("Row Data"));
        }
    }
}

#[test]
fn parameter_rows_follow_their_timer_and_count_in_no_total() {
    let mut profile = flat(0, 0, &[("send(int)", 80), ("wait", 20)]);
    let totals = Totals { calls: 1, subrs: 0, values: vec![Value { exclusive: 60_000_000, inclusive: 60_000_000 }] };
    profile.shares.push(Share { timer: 1, of: Breakdown::Parameters(vec![("bytes".into(), 8)]), totals });
    let folder = Folder::new();
    folder.add("run", [profile]);
    let report = folder.rtau("report run");
    report.says("The program spends 80% of the run in `send(int)`.");
    report.says("(outside every timer) - 60.0 ms 60.0 ms 1 send(int) [ <bytes> = <8> ]");
    folder.rtau("report run --timer send").says("1 send(int) 60% 60.0 ms 60.0 ms 1 send(int) [ <bytes> = <8> ]");
}
