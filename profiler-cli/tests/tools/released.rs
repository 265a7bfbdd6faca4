//! What a release stored opens with the numbers that the release itself gave.

use std::fs;

use serde_json::Value;

use crate::runs::fixture;
use crate::support::{command, finish};

fn rtau(line: &str) -> String {
    finish(&mut command(&fixture("741bc7a"), line)).ok()
}

fn expected(name: &str) -> String {
    fs::read_to_string(fixture("741bc7a/expected").join(name)).unwrap()
}

/// Keys may have been added since.
fn assert_holds(now: &Value, then: &Value, path: &str) {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().for_each(|(key, then)| assert_holds(&now[key], then, &format!("{path}.{key}")));
        }
        (Value::Array(now), Value::Array(then)) => {
            assert_eq!(now.len(), then.len(), "{path}");
            now.iter().zip(then).for_each(|(now, then)| assert_holds(now, then, &format!("{path}[]")));
        }
        _ => assert_eq!(now, then, "{path}"),
    }
}

/// Local calls such as `MPI_Comm_rank` have since become work, which moves these.
const WITH_LOCAL_CALLS: [&str; 9] = [
    "/verdict/efficiency/mpi_share",
    "/verdict/efficiency/load_balance",
    "/verdict/efficiency/communication_efficiency",
    "/verdict/efficiency/parallel_efficiency",
    "/verdict/waits/mpi_us",
    "/verdict/waits/other_us",
    "/verdict/waits/calls",
    "/verdict/findings/0/saving_us",
    "/verdict/findings/0/headline",
];

fn assert_reports(arguments: &str, name: &str) {
    let parse = |text: String| {
        let mut report = serde_json::from_str::<Value>(&text).unwrap();
        WITH_LOCAL_CALLS.iter().for_each(|key| _ = report.pointer_mut(key).map(Value::take));
        report
    };
    assert_holds(&parse(rtau(&format!("report {arguments} --json"))), &parse(expected(name)), arguments);
}

#[test]
fn every_row_of_profiles_and_of_the_database_is_the_same() {
    for input in ["traced", "merged", "kernel", "sampled", "runs.db:merged", "runs.db:kernel"] {
        let now = rtau(&format!("export {input} --format csv"));
        let but_for_the_kind = now.lines().map(|line| line.rsplit_once(',').unwrap().0);
        let then = expected(&format!("{}.csv", input.trim_start_matches("runs.db:")));
        assert_eq!(Vec::from_iter(but_for_the_kind), Vec::from_iter(then.lines()), "{input}");
    }
}

#[test]
fn reports_have_the_same_keys_and_values() {
    for input in ["traced", "merged", "kernel", "sampled"] {
        assert_reports(&format!("{input} --all"), &format!("{input}.json"));
    }
    assert_reports("sampled --samples", "samples.json");
}

#[test]
fn a_trace_gives_the_same_timeline() {
    let folder = tempfile::tempdir().unwrap();
    let drawn = folder.path().join("traced.pftrace");
    rtau(&format!("trace traced -o {}", drawn.display()));
    assert!(fs::read(drawn).unwrap() == fs::read(fixture("741bc7a/expected/traced.pftrace")).unwrap());
}
