//! What `rtau report` makes of a trace beside the profiles.

use std::fs;

use rtau_writer::trace::End;
use serde_json::{Value, json};

use crate::runs::fixture;
use crate::scripts::{OWN, Style, TAUS, add_rank, traced};
use crate::support::Folder;

fn verdict(folder: &Folder) -> Value {
    folder.rtau("report --json").json()["verdict"].take()
}

/// Milliseconds summed over the ranks.
fn total(verdict: &Value, mean_us: &Value) -> f64 {
    (mean_us.as_f64().unwrap() * verdict["ranks"].as_f64().unwrap() * 1e3).round() / 1e6
}

/// Late sender, late receiver, collective, transfer and other.
fn split(verdict: &Value) -> [f64; 5] {
    let parts = ["late_sender_us", "late_receiver_us", "collective_us", "transfer_us", "other_us"];
    parts.map(|part| total(verdict, &verdict["waits"][part]))
}

/// Each late rank with the waiting that it caused, and its first timer.
fn late(verdict: &Value) -> Vec<String> {
    let describe = |late: &Value| {
        let timer = late["timers"][0]["name"].as_str().unwrap_or("-");
        format!("{} {} {timer}", late["rank"].as_f64().unwrap(), total(verdict, &late["caused_us"]))
    };
    verdict["waits"]["late"].as_array().unwrap().iter().map(describe).collect()
}

fn kinds(verdict: &Value) -> Vec<&str> {
    verdict["findings"].as_array().unwrap().iter().map(|finding| finding["kind"].as_str().unwrap()).collect()
}

#[track_caller]
fn notes(verdict: &Value, words: &str) {
    assert!(verdict["caveats"].to_string().contains(words), "{}", verdict["caveats"]);
}

/// Four ranks work in `physics`, spend 30 ms in `sweep`, and meet for 1 ms. `physics(step, rank)` gives milliseconds.
fn solver(style: Style, steps: u64, physics: impl Fn(u64, u64) -> u64) -> Folder {
    let script = |rank| {
        let (mut script, mut start) = ("(main ".to_owned(), 0);
        for step in 0..steps {
            let done = start + physics(step, rank);
            start += (0..4).map(|rank| physics(step, rank)).max().unwrap() + 31;
            script += &format!("(physics @{done} ) (sweep @{} ) (MPI_Allreduce * @{start} ) ", done + 30);
        }
        script + ")"
    };
    traced(style, &[0, 1, 2, 3].map(script))
}

#[test]
fn the_late_function_is_the_one_that_took_longer_and_not_the_last_or_the_largest() {
    for style in [OWN, TAUS] {
        let folder = solver(style, 100, |_, rank| if rank == 2 { 15 } else { 5 });
        let verdict = verdict(&folder);
        assert_eq!((split(&verdict), late(&verdict)), ([0.0, 0.0, 3000.0, 400.0, 0.0], vec!["2 3000 physics".into()]));
        assert_eq!(kinds(&verdict), ["imbalance"]);
        let text = folder.rtau("report");
        text.says(
            "The trace agrees: rank 2 is late and causes 100% of the waiting for ranks at work, mostly in `physics`.",
        );
        text.says("850 ms 0 0 750 ms 100 ms 0 MPI_Allreduce");
        text.says("100% 750 ms 2 physics [100%]");
        folder.rtau("html").ok();
        assert!(folder.read("report.html").contains("The trace agrees: rank 2 is late"));
    }
}

#[test]
fn taus_own_trace_is_split_into_parts_that_add_up_to_its_profiles() {
    let folder = Folder::new();
    std::os::unix::fs::symlink(fixture("ring-traced"), folder.path("ring")).unwrap();
    for trace in ["", "--trace ring/merged"] {
        let verdict = &folder.rtau(&format!("report ring --json {trace}")).json()["verdict"];
        // From the records' times. The profiles have 10,020 µs in these calls, without the local ones.
        assert_eq!((split(verdict), kinds(verdict)), ([0.758, 0.0, 0.166, 9.096, 0.0], vec!["waiting"]));
    }
}

#[test]
fn a_balanced_run_gets_no_finding() {
    let verdict_of = |physics: fn(u64, u64) -> u64| verdict(&solver(OWN, 40, physics));
    let exact = verdict_of(|_, _| 5);
    assert_eq!((split(&exact), late(&exact), kinds(&exact)), ([0.0, 0.0, 0.0, 160.0, 0.0], vec![], vec![]));
    let jitter = verdict_of(|step, rank| 5 + (step + rank) % 4 * 2);
    assert_eq!((split(&jitter)[2], kinds(&jitter)), (480.0, vec![]));
    // Always last, but not by enough to matter.
    assert_eq!(kinds(&verdict_of(|_, rank| 5 + rank / 3)), [""; 0]);
}

#[test]
fn imbalance_that_moves_is_told_from_slow_messages() {
    let folder = solver(OWN, 40, |step, rank| if step % 4 == rank { 65 } else { 5 });
    assert_eq!(kinds(&verdict(&folder)), ["waiting"]);
    folder.rtau("report").says(
        "The trace shows that 98% of the time in MPI is waiting for a late rank, and 2.2% is transfer. \
         No rank stands out as the late one, but most of the delay arises in `physics`.",
    );
    let slow_network = traced(OWN, &["(f @10 ) (MPI_Send >1 @50 )", "(f @10 ) (MPI_Recv @50 <0 )"]);
    slow_network.rtau("report").says("0% of the time in MPI is waiting for a late rank, and 100% is transfer.");
}

#[test]
fn a_late_rank_with_an_even_total_is_found_only_in_the_trace() {
    let folder = traced(
        OWN,
        &["(setup @40 ) (MPI_Send >1 @41 ) (MPI_Finalize @81 )", "(MPI_Recv @41 <0 ) (solve @81 ) (MPI_Finalize )"],
    );
    let verdict = verdict(&folder);
    assert_eq!(kinds(&verdict), ["waiting", "late"]);
    assert_eq!([&verdict["findings"][1]["ranks"], &verdict["findings"][1]["timer"]], [&json!([0.0]), &json!("setup")]);
    assert!(verdict["headline"].as_str().unwrap().contains("Rank 0 is late"));
    let alone = &folder.rtau("report --json --no-trace").json()["verdict"];
    assert_eq!((kinds(alone), &alone["waits"]), (vec!["waiting"], &Value::Null));
}

#[test]
fn a_wait_that_is_passed_on_is_not_blamed_on_the_rank_in_the_middle() {
    let scripts = [
        "(slow @50 ) (MPI_Send >1 @51 )",
        "(f @10 ) (MPI_Recv @52 <0 ) (g @54 ) (MPI_Send >2 @55 )",
        "(f @10 ) (MPI_Recv @56 <1 )",
    ];
    let verdict = verdict(&traced(OWN, &scripts));
    assert_eq!(split(&verdict), [84.0, 0.0, 0.0, 6.0, 0.0]);
    assert_eq!(late(&verdict), ["0 40 slow", "1 2 g"]);
    assert_eq!(total(&verdict, &verdict["waits"]["passed_on_us"]), 42.0);
}

#[test]
fn each_kind_of_call_is_split_by_its_own_partners() {
    let cases: [(&[&str], [u8; 5]); 12] = [
        // A wait for two messages lasts until the later send.
        (
            &["(MPI_Irecv @1 ) (MPI_Waitall @23 <1 <2 )", "(f @5 ) (MPI_Isend >0 @6 )", "(f @20 ) (MPI_Isend >0 @21 )"],
            [19, 0, 0, 6, 0],
        ),
        (&["(MPI_Ssend >1 @32 )", "(f @30 ) (MPI_Recv @33 <0 )"], [0, 30, 0, 5, 0]),
        // The send was buffered.
        (&["(MPI_Send >1 @1 )", "(f @30 ) (MPI_Recv @33 <0 )"], [0, 0, 0, 4, 0]),
        (&["(MPI_Sendrecv >1 @12 <1 )", "(f @10 ) (MPI_Sendrecv >0 @12 <0 )"], [10, 0, 0, 4, 0]),
        // The late rank is the receiver too, and its receive is recorded first.
        (&["(MPI_Sendrecv >1 @12 <1 )", "(f @10 ) (MPI_Sendrecv >0 @11 <0 )"], [10, 0, 0, 3, 0]),
        // Only what follows the send is the receiver's fault.
        (&["(MPI_Sendrecv >1 @16 <2 )", "(f @15 ) (MPI_Recv @16 <0 )", "(f @10 ) (MPI_Isend >0 )"], [10, 5, 0, 2, 0]),
        (&["(MPI_Sendrecv >7 @12 <1 )", "(f @10 ) (MPI_Isend >0 )"], [10, 0, 0, 0, 2]),
        (&["(MPI_Mprobe @21 ) (MPI_Mrecv @23 <1 )", "(f @20 ) (MPI_Isend >0 @21 )"], [20, 0, 0, 4, 0]),
        // Rank 1 waits for the root, and leaves before rank 2 comes.
        (&["(f @10 ) (MPI_Bcast * @11 )", "(MPI_Bcast * @12 )", "(f @40 ) (MPI_Bcast * @41 )"], [0, 0, 10, 4, 0]),
        (
            &[
                "(MPI_Ibarrier *start @1 ) (MPI_Wait @22 *done )",
                "(f @20 ) (MPI_Ibarrier *start @21 ) (MPI_Wait @22 *done )",
            ],
            [0, 0, 19, 5, 0],
        ),
        // Neither a wait that does not say what it completes nor a file has a partner in the trace.
        (&["(MPI_Isend >1 @1 ) (MPI_Wait @9 ) (MPI_File_write @15 )", "(f @8 ) (MPI_Recv @9 <0 )"], [0, 0, 0, 2, 14]),
        (&["(MPI_Recv @9 <1 ) (MPI_Barrier * @12 )", "(f @9 ) (MPI_Isend @10 )"], [0, 0, 0, 1, 12]),
    ];
    for (scripts, expected) in cases {
        assert_eq!(split(&verdict(&traced(OWN, scripts))), expected.map(f64::from), "{scripts:?}");
    }
}

#[test]
fn a_wait_for_a_send_lasts_until_its_receiver_comes() {
    let cases: [(&[&str], [u8; 5]); 8] = [
        // Either end may finish first.
        (&["(MPI_Isend >1 @1 ) (MPI_Wait @32 !1 )", "(f @30 ) (MPI_Recv @33 <0 )"], [0, 29, 0, 6, 0]),
        (&["(MPI_Isend >1 @1 ) (MPI_Wait @34 !1 )", "(f @30 ) (MPI_Recv @33 <0 )"], [0, 29, 0, 8, 0]),
        // The send was buffered, or was received before the wait.
        (&["(MPI_Isend >1 @1 ) (MPI_Wait @2 !1 )", "(f @30 ) (MPI_Recv @33 <0 )"], [0, 0, 0, 5, 0]),
        (&["(MPI_Isend >1 @1 ) (f @9 ) (MPI_Wait @10 !1 )", "(f @3 ) (MPI_Test @4 <0 )"], [0, 0, 0, 3, 0]),
        // The late sender comes first.
        (
            &["(MPI_Isend >1 ) (MPI_Waitall @16 <2 !1 )", "(f @15 ) (MPI_Recv @16 <0 )", "(f @10 ) (MPI_Isend >0 )"],
            [10, 5, 0, 2, 0],
        ),
        // Each wait has the receiver of its own send.
        (
            &[
                "(MPI_Isend >1 >1 ) (MPI_Wait @21 !1#1 ) (MPI_Wait @22 !1#0 )",
                "(f @5 ) (MPI_Recv @6 <0 ) (f @20 ) (MPI_Recv @21 <0 )",
            ],
            [0, 20, 0, 4, 0],
        ),
        // The receiver polled, or is not in the trace.
        (&["(MPI_Isend >1 ) (MPI_Wait @9 !1 )", "(f @8 ) (MPI_Test @9 <0 )"], [0, 0, 0, 1, 9]),
        (&["(MPI_Isend >1 >7 ) (MPI_Wait @9 !1 ) (MPI_Wait @12 !7 )", "(f @8 )"], [0, 0, 0, 0, 12]),
    ];
    for (scripts, expected) in cases {
        assert_eq!(split(&verdict(&traced(OWN, scripts))), expected.map(f64::from), "{scripts:?}");
    }
    // A posted receive takes its message in an earlier call than the one that completes it.
    let posted = ["(MPI_Send >1 @31 )", "(f @30 ) (MPI_Wait @32 ) (MPI_Wait @33 <0 )"];
    assert_eq!(split(&verdict(&traced(OWN, &posted)))[1], 30.0);
    let scripts = ["(MPI_Isend >1 ) (MPI_Wait @201 !1 )", "(slow @200 ) (MPI_Recv @201 <0 )"];
    traced(OWN, &scripts).rtau("report").says("The trace agrees: rank 1 is late");
}

#[test]
fn a_long_wait_is_blamed_in_full_however_many_calls_the_late_rank_makes() {
    let steps: String = (1..=200).map(|step| format!("(f @{} ) (MPI_Wait @{} ) ", 4 * step - 1, 4 * step)).collect();
    let verdict = verdict(&traced(OWN, &["(MPI_Barrier * @801 )".to_owned(), steps + "(MPI_Barrier * @801 )"]));
    assert_eq!(late(&verdict), ["1 600 f"]);
}

#[test]
fn taus_collectives_are_not_split_if_they_may_be_of_some_ranks_only() {
    let pairs = ["(MPI_Barrier @5 )", "(f @4 ) (MPI_Barrier @5 )", "(MPI_Barrier @21 )", "(f @20 ) (MPI_Barrier @21 )"];
    let after_split = ["(MPI_Comm_split ) (MPI_Bcast @14 )", "(MPI_Comm_split ) (f @4 ) (MPI_Bcast @18 )"];
    for scripts in [&pairs[..], &after_split] {
        let verdict = verdict(&traced(TAUS, scripts));
        assert_eq!(split(&verdict), [0.0, 0.0, 0.0, 0.0, 28.0]);
        notes(&verdict, "does not say which ranks took part");
    }
}

#[test]
fn messages_that_may_be_paired_wrongly_make_no_finding() {
    let verdict = verdict(&traced(TAUS, &["(f @40 ) (MPI_Send >1 >1 @41 )", "(MPI_Recv @41 <0 ) (g @81 )"]));
    assert!(!kinds(&verdict).contains(&"late"));
    notes(&verdict, "may be paired wrongly");
}

#[test]
fn a_capped_trace_speaks_only_for_its_part() {
    let text = solver(Style { end: End::Cap, ..OWN }, 3, |_, rank| 5 + 20 * (rank / 3)).rtau("report");
    text.says("The size cap was reached");
    text.says("The traced part of the run agrees: rank 3 is late");
}

#[test]
fn a_trace_of_another_run_or_a_damaged_one_leaves_the_report_to_the_profiles() {
    let (profiled, other) = (["(f @9 ) (MPI_Barrier * @10 )", "(MPI_Barrier * @10 )"], "(MPI_Barrier * @30 )");
    for (profiles, trace, scripts) in [(Some("a"), Some("b"), profiled), (None, None, [other; 2])] {
        let folder = traced(Style { run_id: profiles, ..OWN }, &profiled);
        for (rank, script) in (0..).zip(scripts) {
            add_rank(&folder, Style { run_id: trace, ..OWN }, (rank, 2), &[script]);
        }
        assert_eq!(verdict(&folder)["waits"], Value::Null);
        notes(&verdict(&folder), "the trace is of another run");
        folder.rtau("report --trace .").fails(1, "the trace is of another run");
    }
    let folder = traced(OWN, &profiled);
    fs::write(folder.path("tautrace.1.0.0.trc"), [1; 48]).unwrap();
    notes(&verdict(&folder), "The trace is not used: ./tautrace.1.0.0.trc: at byte 0");
}

#[test]
fn a_trace_that_is_large_or_elsewhere_is_read_only_if_asked_for() {
    let folder = solver(OWN, 1, |_, rank| rank);
    let elsewhere = solver(OWN, 1, |_, rank| rank);
    let sparse = fs::File::options().write(true).open(folder.path("tautrace.0.0.0.trc")).unwrap();
    sparse.set_len(2_000_000_000).unwrap();
    notes(&verdict(&folder), "a trace of 2.00 GB is read only if");
    let asked = folder.rtau(&format!("report --json --trace {}", elsewhere.path(".").display())).json();
    assert_eq!(split(&asked["verdict"]), [0.0, 0.0, 6.0, 4.0, 0.0]);
}

#[test]
fn a_wait_that_the_trace_cannot_classify_is_called_unexplained() {
    let early = "(MPI_Barrier * @2 )";
    let late = "(f @1 ) (MPI_Barrier * @2 ) (slow @200 )";
    for (waiting, working, why) in [
        ("(MPI_Isend >1 ) (MPI_Wait @201 )", "(MPI_Recv @201 <0 )", "it does not show whom `MPI_Wait` waited for."),
        ("(MPI_Finalize @201 )", "(MPI_Finalize @201 )", "it leaves out `MPI_Finalize`."),
    ] {
        let folder = traced(OWN, &[format!("{early} {waiting}"), format!("{late} {working}")]);
        let text = folder.rtau("report");
        text.says(&format!("The trace does not explain the waiting: {why}"));
        assert!(!text.stdout.contains("Waited for") && !text.stdout.contains("singles out"), "{}", text.stdout);
        assert_eq!(text.stdout.contains("the time under \"other\""), waiting.contains("MPI_Wait"));
    }
}
