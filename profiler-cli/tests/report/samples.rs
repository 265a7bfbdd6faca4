//! Sampled profiles, in the rows that TAU's `TauSampling.cpp` writes.

use serde_json::json;
use tempfile::TempDir;

use crate::{Run, report, sample};

const ROWS: &str = r#"".TAU application" 1 1 100000 1000000 0 GROUP="TAU_DEFAULT"
"solve [{a.c} {3,0}]" 1 0 900000 900000 0 GROUP="TAU_USER"
"[CONTEXT] solve [{a.c} {3,0}] " 90 0 0 900000 0 GROUP="TAU_SAMPLE_CONTEXT"
"solve [{a.c} {3,0}]  => [CONTEXT] solve [{a.c} {3,0}] " 90 0 0 900000 0 GROUP="TAU_SAMPLE_CONTEXT|TAU_CALLPATH"
"[SAMPLE] relax [{/src/a.c} {7}] " 60 0 600000 600000 0 GROUP="TAU_SAMPLE"
"solve [{a.c} {3,0}]  => [CONTEXT] solve [{a.c} {3,0}]  => [SAMPLE] relax [{/src/a.c} {7}]" 60 0 600000 600000 0 GROUP="TAU_SAMPLE|TAU_CALLPATH"
"[SAMPLE] relax [{/src/a.c} {9}] " 30 0 300000 300000 0 GROUP="TAU_SAMPLE"
"[UNWIND] a.c.4 [@] relax [{/src/a.c} {4}] " 30 0 0 300000 0 GROUP="TAU_UNWIND"
"solve [{a.c} {3,0}]  => [CONTEXT] solve [{a.c} {3,0}]  => [UNWIND] a.c.4 [@] relax [{/src/a.c} {4}]" 30 0 0 300000 0 GROUP="TAU_UNWIND|TAU_SAMPLE|TAU_CALLPATH"
"solve [{a.c} {3,0}]  => [CONTEXT] solve [{a.c} {3,0}]  => [UNWIND] a.c.4 [@] relax [{/src/a.c} {4}] => [SAMPLE] relax [{/src/a.c} {9}]" 30 0 300000 300000 0 GROUP="TAU_SAMPLE|TAU_CALLPATH"
"[CONTEXT] .TAU application " 10 0 0 100000 0 GROUP="TAU_SAMPLE_CONTEXT"
".TAU application  => [CONTEXT] .TAU application " 10 0 0 100000 0 GROUP="TAU_SAMPLE_CONTEXT|TAU_CALLPATH"
"[SAMPLE] UNRESOLVED /lib/libm.so.6 " 10 0 100000 100000 0 GROUP="TAU_SAMPLE"
".TAU application  => [CONTEXT] .TAU application  => [SAMPLE] UNRESOLVED /lib/libm.so.6" 10 0 100000 100000 0 GROUP="TAU_SAMPLE|TAU_CALLPATH"
"#;

fn sampled_by(source: &str) -> TempDir {
    let attribute = |key, value| format!("<attribute><name>{key}</name><value>{value}</value></attribute>");
    let metadata = attribute("TAU_EBS_SOURCE", source) + &attribute("TAU_EBS_PERIOD", "10000");
    let heading = format!("# Name Calls Subrs Excl Incl ProfileCalls # <metadata>{metadata}</metadata>");
    let text = format!("{} templated_functions_MULTI_TIME\n{heading}\n{ROWS}0 aggregates\n", ROWS.lines().count());
    let directory = TempDir::new().unwrap();
    std::fs::write(directory.path().join("profile.0.0.0"), text).unwrap();
    directory
}

#[test]
fn functions_and_lines_stand_under_their_timer() {
    let text = report(sampled_by("itimer").path(), "--samples").text();
    let rows: Vec<_> = text.lines().skip(2).take(6).map(|row| row.split_whitespace().collect::<Vec<_>>()).collect();
    let expected = [
        "90% ~900 ms 90 solve",
        "90% ~900 ms 90 relax",
        "60% ~600 ms 60 a.c:7",
        "30% ~300 ms 30 a.c:9",
        "10% ~100 ms 10 (outside every timer)",
        "10% ~100 ms 10 UNRESOLVED /lib/libm.so.6",
    ];
    assert_eq!(rows.iter().map(|row| row.join(" ")).collect::<Vec<_>>(), expected, "{text}");
}

#[test]
fn samples_are_in_no_table_or_total_of_measured_time() {
    let directory = sampled_by("itimer");
    let json = report(directory.path(), "").json();
    assert_eq!((&json["timers"][0]["total"], &json["samples"][0]["estimate"]), (&json!(1e6), &json!(1e6)));
    assert_eq!(json["timers"][0]["rows"].as_array().unwrap().len(), 2);
    assert!(json["verdict"]["headline"].as_str().unwrap().ends_with("Of the samples, 90% fell in `relax`."), "{json}");
    for view in ["", "--tree"] {
        let text = report(directory.path(), view).text();
        assert!(!text.contains("[SAMPLE]") && !text.contains("[CONTEXT]"), "{text}");
    }
}

#[test]
fn samples_by_a_counter_are_estimates_of_that_counter() {
    let json = report(sampled_by("PAPI_L1_DCM").path(), "--samples").json();
    let lines = json!([{"line": 7, "samples": 60.0, "estimate": 6e5}, {"line": 9, "samples": 30.0, "estimate": 3e5}]);
    assert_eq!(json["samples"][0]["event"], "PAPI_L1_DCM");
    assert_eq!(json["samples"][0]["timers"][0]["functions"][0]["lines"], lines);
}

#[test]
fn a_profile_without_samples_says_how_to_get_them() {
    assert!(report(&sample("ring-flat"), "--samples").failure(1).contains("TAU_SAMPLING=1"));
}
