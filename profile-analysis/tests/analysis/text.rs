//! The forms of a text profile, and its damage.

use rtau_analysis::{Origin, Paradigm, Scope, Source};

use crate::support::{Run, rows, text};

const CLEAN: &str = r#"2 templated_functions_MULTI_TIME
# Name Calls Subrs Excl Incl ProfileCalls # <metadata><attribute><name>Metric Name</name><value>TIME</value></attribute></metadata>
".TAU application" 1 2 10 30.5 0 GROUP="TAU_UTILITY" 
"f" 2 0 20.5 20.5 0 GROUP="TAU_USER" 
0 aggregates
1 userevents
# eventname numevents max min mean sumsqr
"e" 2 3 1 2 10
"#;

fn one_file(content: impl AsRef<[u8]>) -> Run {
    Run::new().file("profile.0.0.0", content)
}

#[test]
fn every_form_of_a_file_reads_like_the_clean_one() {
    let metadata = &CLEAN[CLEAN.find(" # <metadata>").unwrap()..CLEAN.find("\n\".TAU").unwrap()];
    let forms = [
        CLEAN.to_owned(),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\n\n  "),
        CLEAN.trim_end().to_owned(),
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace("_MULTI_TIME", ""),
        CLEAN.replace("_MULTI_TIME", "_hw_counters"),
        CLEAN.replace(" # <", " <"),
        CLEAN.replace(metadata, ""),
        CLEAN.replace(metadata, " # <metadata></metadata>"),
        CLEAN.replace("Incl Prof", "Incl SumExclSqr Prof").replace(" 0 GROUP", " 7 0 GROUP"),
        CLEAN.replace(" GROUP=\"TAU_USER\"", "").replace("TAU_UTILITY", ""),
        CLEAN.replace("2 0 20.5 20.5", " 2\t0  2.05E+01 205e-1"),
        CLEAN.replace("\"f\"", "\" f  \""),
    ];
    for form in forms {
        let expected = ["0.0.0 .TAU application: 1 2 10 30.5", "0.0.0 f: 2 0 20.5 20.5", "0.0.0 e: 2 from 1 to 3"];
        assert_eq!(rows(one_file(&form).path()), expected, "{form}");
    }
}

#[test]
fn damage_is_named_with_its_line_and_cause() {
    let before = |mark: &str| CLEAN[..CLEAN.find(mark).unwrap()].to_owned();
    for (content, message) in [
        (String::new(), "1: the file is empty"),
        ("hello\n".into(), "1: not a TAU profile in UTF-8: expected `<rows> templated_functions`, found `hello`"),
        (CLEAN.replace('\n', "\r"), "1: lines end in a bare carriage return; convert them to LF or CRLF"),
        (before("</attribute>"), "2: the metadata does not end on this line with `</metadata>`"),
        (before("\"f\""), "3: the file is cut short: it ends after 1 of 2 timer rows"),
        (before(" 20.5 0 G"), "4: the row ends before its inclusive value"),
        (before("0 aggregates"), "4: the file is cut short: it ends before `0 aggregates`"),
        (before("\"e\""), "7: the file is cut short: it ends after 0 of 1 event rows"),
        (CLEAN.replace("2 temp", "999999999999 temp"), "5: expected timer row 3 of 999999999999, found `0 aggregates`"),
        (CLEAN.replace("\"f\"", "\"f"), "4: the name has no closing quote"),
        (CLEAN.replace("0 20.5", "0 20,5"), "4: expected a number for the exclusive value, found `20,5`"),
        (CLEAN.replace("0 20.5", "0 nan"), "4: the exclusive value cannot be NaN"),
        (CLEAN.replace("\"f\" 2", "\"f\" -2"), "4: the number of calls cannot be -2"),
        (CLEAN.replace("20.5 0", "20.5 0 9"), "4: unexpected `9` after the row's numbers"),
        (CLEAN.replace("\"f\"", "\"f\0\0g\""), "4: a block of it is zeroed, as a crash or a full disk can leave it"),
    ] {
        assert_eq!(one_file(&content).error(), format!("profile.0.0.0:{message}"));
    }
}

#[test]
fn a_name_ends_at_the_last_quote_before_the_numbers() {
    let row = r#""say "hi" 1 2 GROUP="x"" 3 0 4 4 0 GROUP="A | B" "#;
    let run = one_file(text(&[row], &[]) + "1 userevents\n# eventname\n\"a \"b\" 1\" 1 inf -1 0 0\n");
    assert_eq!(rows(run.path()), [r#"0.0.0 say "hi" 1 2 GROUP="x": 3 0 4 4"#, r#"0.0.0 a "b" 1: 1 from -1 to inf"#]);
    let names = run.summary().names;
    assert_eq!(names.timer(names.timer_ids().next().unwrap()).group, "A|B");
}

#[test]
fn rows_of_one_timer_are_summed_whatever_their_spacing_or_throttling() {
    let run = one_file(text(
        &[r#""MPI_Test() [THROTTLED]" 5 0 1 1 0 GROUP="TAU_DISABLE""#, r#""MPI_Test()  " 2 0 3 3 0"#],
        &[],
    ));
    assert_eq!(rows(run.path()), ["0.0.0 MPI_Test(): 7 0 4 4"]);
    assert_eq!(run.summary().ranks[0].mpi, 4.0);
}

#[test]
fn locations_are_taken_off_in_all_three_forms() {
    let rows = ["f [{a b.c} {3,1}-{9,2}]", "g [{g.c} {4,1}]", "h [{h.c} {5}] [ <n> = <1> ]", "i [{not one}]"];
    let names = one_file(text(&rows.map(|name| format!("\"{name}\" 1 0 1 1 0")), &[])).summary().names;
    let timers = names.timer_ids().map(|id| names.timer(id));
    let found: Vec<_> = timers.map(|timer| (timer.name.as_str(), timer.location.clone())).collect();
    let at = |file: &str, line| Some((file.to_owned(), line));
    assert_eq!(
        found,
        [("f", at("a b.c", 3)), ("g", at("g.c", 4)), ("h [ <n> = <1> ]", at("h.c", 5)), ("i [{not one}]", None)]
    );
}

#[test]
fn parameter_rows_are_kept_but_never_added_to_a_rank() {
    let rows =
        [r#""MPI_Send()" 2 0 9 9 0 GROUP="MPI""#, r#""MPI_Send() [ <size> = <8> ]" 1 0 4 4 0 GROUP="TAU_PARAM | MPI""#];
    let summary = one_file(text(&rows, &[])).summary();
    assert_eq!((summary.ranks[0].wall, summary.ranks[0].mpi), (9.0, 9.0));
    let kinds: Vec<_> = summary.timers(Scope::Main, 0).map(|(id, _)| summary.names.class(id)).collect();
    let [call, detail] = kinds[..] else { panic!("{kinds:?}") };
    assert_eq!(
        (call.paradigm, call.origin, call.is_mpi(), detail.is_repeat()),
        (Paradigm::Mpi, Origin::Timer, true, true)
    );
}

#[test]
fn metadata_is_decoded_from_entities_and_cdata_and_a_bare_ampersand_stays() {
    let written = [("a", "1 &lt; 2&#xa;&#35;"), ("ab", "<![CDATA[x</value> & y]]>"), ("c", "this & that")];
    let metadata = one_file(text(&[] as &[&str], &written)).summary().metadata;
    assert_eq!(["a", "ab", "c"].map(|key| metadata.get(key).unwrap()), ["1 < 2\n#", "x</value> & y", "this & that"]);
    assert_eq!(metadata.get("b"), None);
}

#[test]
fn metrics_are_joined_by_name_with_wall_time_first() {
    let counter = text(&[r#""g" 1 0 7 7 0"#, r#""f" 2 0 5 6 0"#], &[]).replace("MULTI_TIME", "MULTI_CYCLES");
    let run = Run::new()
        .file("MULTI__CYCLES/profile.0.0.0", counter)
        .file("MULTI__TIME/profile.0.0.0", text(&[r#""f" 2 0 1 2 0"#, r#""g" 1 0 3 3 0"#], &[]));
    assert_eq!(rows(run.path()), ["0.0.0 f: 2 0 1 2 5 6", "0.0.0 g: 1 0 3 3 7 7"]);

    let run = run.file("MULTI__TIME/profile.1.0.0", text(&[r#""f" 2 0 1 2 0"#], &[]));
    assert_eq!(run.error(), "MULTI__CYCLES/profile.1.0.0: No such file or directory (os error 2)");
}

#[test]
fn a_file_of_another_metric_is_refused() {
    let run = one_file(CLEAN).file("profile.1.0.0", CLEAN.replace("TIME", "CYCLES"));
    assert_eq!(run.error(), "profile.1.0.0:1: holds the metric CYCLES, but the files beside it TIME");
}

#[test]
fn dumps_are_read_only_where_there_is_no_profile_and_other_files_never() {
    let run = Run::new().file("dump.4.0.0", CLEAN).file("profile.0.0.0.tmp", "").file("profile.json", "");
    let threads =
        |path: &std::path::Path| Source::open(path).unwrap().threads().iter().map(|id| id.rank).collect::<Vec<_>>();
    assert_eq!(threads(run.path()), [4]);
    let run = run.file("profile.10.0.0", CLEAN).file("profile.9.0.0", CLEAN);
    assert_eq!(threads(run.path()), [9, 10]);
    assert_eq!(threads(&run.path().join("profile.10.0.0")), [10]);
}

#[test]
fn an_empty_directory_says_what_was_expected() {
    let expected = ".: no profiles here: expected profile.N.C.T files, MULTI__* directories or tauprofile.xml";
    assert_eq!(Run::new().error(), expected);
}

#[test]
fn text_after_the_last_row_is_passed_over_with_a_warning() {
    let run = one_file(format!("{CLEAN}ver\" 1 0 5 5 0\n0 aggregates\n"));
    assert_eq!(rows(run.path()), rows(one_file(CLEAN).path()));
    let warning =
        "The end of a file is passed over: profile.0.0.0:9: expected the end of the file, found `ver\" 1 0 5 5 0`.";
    assert_eq!(run.caveats(), [warning]);
}

#[test]
fn time_is_preferred_to_any_other_clock() {
    let file = |clock: &str| text(&["\"f\" 1 0 1 1 0"], &[]).replace("TIME", clock);
    let run = Run::new()
        .file("MULTI__P/profile.0.0.0", file("P_WALL_CLOCK_TIME"))
        .file("MULTI__TIME/profile.0.0.0", file("TIME"));
    assert_eq!(run.summary().metrics[0].name, "TIME");
}

#[test]
fn a_thread_that_ended_before_its_rank_started_is_of_another_run() {
    let run = Run::new()
        .thread(0, 0, &[("solve", 1000)], &[("Starting Timestamp", "61000000"), ("Ending Timestamp", "62000000")])
        .thread(0, 1, &[("solve", 1000)], &[("Ending Timestamp", "62000000")])
        .thread(0, 2, &[("old", 60_000)], &[("Ending Timestamp", "60000000")]);
    let warning =
        "Rank 0, thread 2 is left out: its file is from an earlier run, which ended 1.00 s before this one started.";
    assert_eq!((run.caveats(), run.summary().ranks[0].threads), (vec![warning.to_owned()], 2));
}

#[test]
fn what_mpi_finalize_calls_is_part_of_the_shutdown() {
    let rank = [
        ("MPI_Init()", 50),
        ("solve", 1000),
        ("MPI_File_open()", 2),
        ("MPI_Finalize()", 50),
        ("MPI_Finalize()/MPI_File_open()", 9000),
    ];
    let run = Run::of(&[&rank]);
    let mut source = Source::open(run.path()).unwrap();
    let times =
        rtau_analysis::Summary::read_where(&mut source, rtau_analysis::Rows::Folded, &|_| true).unwrap().ranks[0];
    assert_eq!((times.startup, times.finalize, times.mpi, times.below_startup), (9.1e6, 9.05e6, 2e3, 0.0));
}
