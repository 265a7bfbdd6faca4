//! `rtau trace`.

use std::fs;
use std::process::Command;

use rtau_writer::trace::{End, Record};

use crate::pftrace::{self, Picture};
use crate::runs::fixture;
use crate::scripts::{OWN, Style, TAUS, add_rank, traced};
use crate::support::{Folder, finish};

const PAIR: [&str; 2] = [
    "(main x=0.5 (work @10 ) (MPI_Send >1 @11 ) x=-2 (work @30.000123 ) (MPI_Send >1 @31 ) @40 )",
    "(main @2 (MPI_Recv @12 <0 ) (MPI_Recv @32 <0 ) @35 )",
];
const RECORDS: &str = "tautrace.1.0.0.trc";

/// The picture, and the warnings.
#[track_caller]
fn draw(folder: &Folder, options: &str) -> (Picture, String) {
    let output = folder.rtau(&format!("trace -o out.pftrace {options}"));
    assert_eq!(output.status, 0, "{}", output.stderr);
    (pftrace::read(&fs::read(folder.path("out.pftrace")).unwrap()), output.stderr)
}

fn edit(folder: &Folder, name: &str, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(folder.path(name)).unwrap();
    change(&mut bytes);
    fs::write(folder.path(name), bytes).unwrap();
}

#[test]
fn calls_messages_and_events_keep_their_nanoseconds() {
    let folder = traced(OWN, &PAIR);
    assert_eq!(folder.rtau("trace").ok(), "Wrote trace.pftrace: 2 threads, 8 calls and 2 message arrows.\n");
    let (picture, warnings) = draw(&folder, "");
    assert_eq!(warnings, "");
    let sender = ["main 0-40", "work 0-10", "MPI_Send 10-11", "work 11-30.000123", "MPI_Send 30.000123-31"];
    assert_eq!(picture.tracks["rank 0/thread 0"], sender);
    assert_eq!(picture.tracks["rank 0/x"], ["0.5 @0", "-2 @11"]);
    assert_eq!(picture.tracks["rank 1/thread 0"], ["main 0-35", "MPI_Recv 2-12", "MPI_Recv 12-32"]);
    let arrows = ["rank 0/thread 0 @10 -> rank 1/thread 0 @12", "rank 0/thread 0 @30.000123 -> rank 1/thread 0 @32"];
    assert_eq!(picture.arrows, arrows);
    assert_eq!(picture.ends[2], "rank 1/thread 0 @12 receive from=0 tag=7 bytes=64");
}

#[test]
fn taus_own_trace_gives_one_picture_whether_it_is_merged_or_not() {
    let folder = Folder::new();
    std::os::unix::fs::symlink(fixture("ring-traced"), folder.path("ring")).unwrap();
    let (picture, warnings) = draw(&folder, "ring");
    assert_eq!((picture.tracks.len(), picture.arrows.len(), &*warnings), (9, 6, ""));
    assert_eq!(picture.arrows[0], "rank 0/thread 0 @473.852 -> rank 1/thread 0 @473.953");
    assert_eq!(picture.ends[0], "rank 0/thread 0 @473.852 send to=1 tag=0 bytes=1024");
    assert_eq!(picture.tracks["rank 1/thread 0"][1], "MPI_Init() 27.625-467.143");
    assert_eq!(picture.tracks["rank 1/Message size sent to all nodes"], ["1024 @474.029", "1024 @476.683"]);
    for merged in ["ring/merged", "ring/merged/tau.trc"] {
        assert_eq!(draw(&folder, merged), draw(&folder, "ring"));
    }
    let part = "--ranks 1-2 --from 474ms --to 476.7ms";
    assert_eq!(draw(&folder, &format!("ring/merged {part}")), draw(&folder, &format!("ring {part}")));

    fs::copy(folder.path("ring/merged/tau.edf"), folder.path("tau.edf")).unwrap();
    fs::write(folder.path("tau.trc"), &fs::read(folder.path("ring/merged/tau.trc")).unwrap()[..1000]).unwrap();
    let warnings = draw(&folder, "").1;
    assert!(warnings.contains("ranks 0-2 is cut") && warnings.contains("up to byte 984"), "{warnings}");
}

#[test]
fn a_window_clips_what_is_open_at_its_edges() {
    let folder = traced(OWN, &PAIR);
    let (picture, warnings) = draw(&folder, "--from 10.5ms --to 0.0315");
    let sender = ["main [10.5-31.5]", "MPI_Send [10.5-11", "work 11-30.000123", "MPI_Send 30.000123-31"];
    assert_eq!(picture.tracks["rank 0/thread 0"], sender);
    assert_eq!(picture.tracks["rank 0/x"], ["0.5 @10.5", "-2 @11"]);
    assert_eq!((picture.arrows.len(), picture.ends.len(), &*warnings), (0, 2, ""));
    // No record at all lies in this one.
    let (picture, _) = draw(&folder, "--from 20ms --to 21000us");
    assert_eq!(picture.tracks["rank 1/thread 0"], ["main [20-21]", "MPI_Recv [20-21]"]);
}

#[test]
fn messages_from_before_the_window_do_not_shift_taus_pairs() {
    let folder = traced(TAUS, &["(main @1 >1 @5 >1 @9 )", "(main @6 <0 @7 <0 @9 )"]);
    assert_eq!(draw(&folder, "--from 2ms").0.arrows, ["rank 0/thread 0 @5 -> rank 1/thread 0 @7"]);
}

#[test]
fn chosen_ranks_keep_their_threads_and_their_times() {
    let folder = Folder::new();
    add_rank(&folder, OWN, (0, 1), &["(main @1 >70000 >5 @9 )"]);
    add_rank(&folder, OWN, (5, 1), &["(main @2 <0 @9 )"]);
    add_rank(&folder, OWN, (70_000, 1), &["(main @9 )", "@2 (work @3 <0 x=1 )"]);
    let warnings = draw(&folder, "--ranks 9,0,4-6,8-10").1;
    assert!(
        warnings.contains("includes ranks 4, 6 and 8-10, but the trace has only ranks 0, 5 and 70000."),
        "{warnings}"
    );
    assert!(!draw(&folder, "--ranks 0,5").1.contains("choice"));
    let (picture, _) = draw(&folder, "--ranks 0,6-70000");
    let tracks = ["rank 00000/thread 0", "rank 70000/thread 0", "rank 70000/thread 1", "rank 70000/x (thread 1)"];
    assert_eq!(Vec::from_iter(picture.tracks.keys()), tracks);
    assert_eq!(picture.arrows, ["rank 00000/thread 0 @1 -> rank 70000/thread 1 @3"]);
}

#[test]
fn a_missing_end_or_a_wrong_clock_makes_no_wrong_arrow() {
    let folder = traced(OWN, &["(main @1 >1#0 @5 >1#2 @9 )", "(main @2 <0#1 @4 <0#2 @9 )"]);
    let (picture, warnings) = draw(&folder, "");
    assert_eq!((&*picture.arrows.concat(), picture.ends.len()), ("rank 0/thread 0 @5 -> rank 1/thread 0 @5", 4));
    assert_eq!(
        warnings,
        "rtau: warning: The trace has only one end of 2 messages.\n\
         rtau: warning: The ranks' clocks disagree: the receive of 1 message is up to 1.00 ms before the send.\n"
    );
}

#[test]
fn a_killed_or_capped_trace_says_so_and_its_open_timers_are_clipped() {
    for (end, how) in [(End::Flush, "That was its last flush"), (End::Cap, "The size cap was reached")] {
        let (picture, warnings) = draw(&traced(Style { end, ..OWN }, &["(main (a @1 ) (b @3"]), "");
        assert_eq!(picture.tracks["rank 0/thread 0"], ["main 0-3]", "a 0-1", "b 1-3]"]);
        assert!(warnings.contains(&format!("The trace of rank 0 is cut at 3.00 ms. {how}")), "{warnings}");
    }
}

#[test]
fn a_file_that_is_cut_anywhere_reads_up_to_its_last_whole_record() {
    let folder = traced(OWN, &PAIR);
    // The first receive is the tenth record, after those that describe it.
    edit(&folder, RECORDS, |bytes| bytes.truncate(11 * Record::BYTES - 1));
    let (picture, warnings) = draw(&folder, "");
    assert_eq!(picture.tracks["rank 1/thread 0"], ["main 0-12]", "MPI_Recv 2-12]"]);
    let expected =
        "rank 1 is cut at 12.0 ms. ./tautrace.1.0.0.trc lacks its closing records, and was read up to byte 240.";
    assert!(picture.arrows.len() == 1 && warnings.contains(expected), "{warnings}");
    for length in (0..240).rev().step_by(17).chain([0]) {
        edit(&folder, RECORDS, |bytes| bytes.truncate(length));
        let (picture, warnings) = draw(&folder, "");
        assert!(picture.tracks["rank 0/thread 0"].len() == 5 && warnings.contains("rank 1 is cut"), "{warnings}");
    }
}

#[test]
fn damage_is_named_with_its_offset_and_cause() {
    // The fifth record enters `MPI_Recv`.
    for (at, bytes, cause) in [
        (96, &[9, 0, 0, 0][..], "at byte 96: the id 9 has no definition"),
        (96, &[0; 24], "at byte 96: the record is all zeros"),
        (104, &[5], "at byte 96: a timer's record is neither an enter nor an exit"),
        (112, &[0xff; 8], "at byte 96: 18446744073709551615 microseconds is no possible time"),
        (0, &[b'x'; 32], "at byte 0: not a TAU trace"),
    ] {
        let folder = traced(OWN, &PAIR);
        edit(&folder, RECORDS, |file| file[at..at + bytes.len()].copy_from_slice(bytes));
        fs::write(folder.path("out.pftrace"), "earlier").unwrap();
        folder.rtau("trace -o out.pftrace").fails(1, &format!("{RECORDS}: {cause}"));
        assert_eq!(folder.read("out.pftrace"), "earlier");
        let (picture, warnings) = draw(&folder, "--keep-going");
        assert!(picture.tracks["rank 0/thread 0"].len() == 5 && warnings.contains(cause), "{warnings}");
    }
}

#[test]
fn records_out_of_order_are_mended_and_named() {
    let folder = traced(OWN, &["(main @5 (a @4 ) @9 )"]);
    let (picture, warnings) = draw(&folder, "");
    assert_eq!(picture.tracks["rank 0/thread 0"], ["main 0-9", "a 5-5"]);
    assert!(warnings.contains("tautrace.0.0.0.trc: at byte 120: the time goes back"), "{warnings}");

    let folder = traced(OWN, &["(main @1 (a @2 (b @3 ) ) @9 )"]);
    // The exits of `b` and `a` change places.
    edit(&folder, "tautrace.0.0.0.trc", |bytes| bytes[144..192].rotate_left(Record::BYTES));
    let (picture, warnings) = draw(&folder, "");
    assert_eq!(picture.tracks["rank 0/thread 0"], ["main 0-9", "a 1-3", "b 2-3]"]);
    assert!(warnings.contains("at byte 168: a timer stops that is not open"), "{warnings}");
}

#[test]
fn missing_and_foreign_files_are_named() {
    let folder = traced(Style { run_id: Some("a"), ..OWN }, &PAIR);
    edit(&folder, "events.1.edf", |text| text.extend(b"nonsense\n"));
    folder.rtau("trace").fails(1, "events.1.edf:25: expected an id");
    fs::remove_file(folder.path("events.1.edf")).unwrap();
    folder.rtau("trace").fails(1, "events.1.edf: No such file");
    fs::remove_file(folder.path(RECORDS)).unwrap();
    assert_eq!(draw(&folder, "").1, "rtau: warning: There is no trace of rank 1.\n");
    add_rank(&folder, Style { run_id: Some("b"), ..OWN }, (1, 2), &PAIR[1..]);
    assert!(draw(&folder, "").1.contains("The trace files are from 2 runs (rank 0; rank 1)."));
    add_rank(&folder, OWN, (1, 2), &[PAIR[1], "(f @1 )"]);
    fs::remove_file(folder.path("tautrace.1.0.1.trc")).unwrap();
    assert_eq!(draw(&folder, "").1, "rtau: warning: Some threads of rank 1 have no trace file.\n");
}

#[test]
fn a_wrong_choice_is_refused() {
    Folder::new().rtau("trace").fails(1, "no trace here");
    let folder = traced(OWN, &PAIR);
    folder.rtau("trace --ranks 2-9").fails(1, "none of the chosen ranks is here, only ranks 0 and 1");
    folder.rtau("trace --from 1min").fails(1, "the window starts after the trace's end, 40.0 ms");
    for options in ["--ranks 3-1", "--from nan", "--to 5days", "--from 2 --to 1", "-o tau.trc"] {
        assert_eq!(folder.rtau(&format!("trace {options}")).status, 2, "{options}");
    }
    assert!(!folder.path("trace.pftrace").exists());
}

#[test]
fn a_thousand_ranks_need_only_a_few_descriptors() {
    const RANKS: u32 = 1000;
    let script = |rank| format!("(main @1 >{} @2 <{} )", (rank + 1) % RANKS, (rank + RANKS - 1) % RANKS);
    let folder = Folder::new();
    (0..RANKS).for_each(|rank| drop(add_rank(&folder, OWN, (rank, RANKS), &[&script(rank)])));
    let mut shell = Command::new("sh");
    shell
        .args(["-c", r#"ulimit -n 32 && exec "$0" trace ."#, env!("CARGO_BIN_EXE_rtau")])
        .current_dir(folder.path("."));
    finish(&mut shell).says("1,000 threads, 1,000 calls and 1,000 message arrows");
}

#[test]
fn a_file_of_many_buffers_loses_no_record() {
    let calls: String = (1..=12_000).map(|time| format!("(f @{time} ) ")).collect();
    let (picture, _) = draw(&traced(OWN, &[calls]), "");
    let expected: Vec<_> = (0..12_000).map(|time| format!("f {time}-{}", time + 1)).collect();
    assert!(picture.tracks["rank 0/thread 0"] == expected);
}
