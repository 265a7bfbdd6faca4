//! Reads the verdict on a planted fault.

use serde_json::Value;

use super::preload::PROGRAMS;
use super::run::{Run, Sandbox};

/// `file:line` of the line that ends with this word in a comment.
pub fn place(file: &str, word: &str) -> String {
    let text = std::fs::read_to_string(format!("{PROGRAMS}/{file}")).unwrap();
    let is_marked = |line: &str| {
        [format!("/* {word} */"), format!("! {word}"), format!("# {word}")].iter().any(|it| line.ends_with(it))
    };
    format!("{}:{}", file.rsplit('/').next().unwrap(), text.lines().position(is_marked).unwrap() + 1)
}

pub fn report(sandbox: &Sandbox, flags: &str) -> Value {
    serde_json::from_str(&sandbox.shell(&format!("rtau report --json {flags}")).run().stdout).unwrap()
}

/// Without the one that other tests cause by running at the same time.
pub fn findings(verdict: &Value) -> impl Iterator<Item = &Value> {
    verdict["findings"].as_array().unwrap().iter().filter(|finding| finding["kind"] != "crowding")
}

/// The first finding is of this kind, has these words, and could save that many milliseconds within 15%, and
/// within what a busy machine has cost the run.
#[track_caller]
pub fn assert_finds(verdict: &Value, kind: &str, words: &[&str], milliseconds: Option<f64>) {
    let finding = findings(verdict).next().unwrap_or_else(|| panic!("no {kind}: {verdict:#}"));
    let text = format!("{} {}", finding["headline"], finding["details"]);
    assert!(finding["kind"] == kind && words.iter().all(|it| text.contains(it)), "{kind} {words:?}: {verdict:#}");
    let saving = |finding: &Value| finding["saving_us"].as_f64().unwrap() / 1000.0;
    let crowding: f64 =
        verdict["findings"].as_array().unwrap().iter().filter(|it| it["kind"] == "crowding").map(saving).sum();
    let error = |expected: f64| ((saving(finding) - expected).abs() - crowding) / expected;
    assert!(milliseconds.is_none_or(|expected| error(expected) < 0.15), "{milliseconds:?}: {verdict:#}");
}

#[track_caller]
pub fn assert_finds_nothing(verdict: &Value) {
    assert_eq!(findings(verdict).count(), 0, "{verdict:#}");
}
