//! The report on MPI runs with `RTAU_KERNEL`. The records themselves are tested in `tests/counters/kernel.rs`.

use serde_json::Value;

use crate::support::run::{Run, Sandbox, workspace_binary};
use crate::support::{readers, skip};

const BUILD: &str = "-O1 -finstrument-functions $P/noisy.c -o noisy";

fn rtau(sandbox: &Sandbox, arguments: &[&str]) -> String {
    let outcome = sandbox.command(workspace_binary("rtau")).args(arguments).run();
    assert!(outcome.status.success(), "{outcome:#?}");
    outcome.stdout
}

/// Two ranks of `noisy.c` and the report on them, or `None` if the machine allows no records.
fn report_on(scenario: &str) -> Option<(Sandbox, Value)> {
    let sandbox = Sandbox::new();
    sandbox.compile(&format!("{} {BUILD}", crate::support::preload::mpicc()));
    let outcome = sandbox.mpirun_preloaded(2, &["--kernel", "--", "./noisy", scenario]).run();
    assert!(outcome.status.success() && outcome.warnings().len() <= 1, "{outcome:#?}");
    if outcome.stderr.contains("perf_event_open") {
        skip("it needs perf_event_open");
        return None;
    }
    let report = serde_json::from_str(&rtau(&sandbox, &["report", "--json"])).unwrap();
    Some((sandbox, report))
}

fn finding<'a>(report: &'a Value, kind: &str) -> &'a Value {
    let findings = report["verdict"]["findings"].as_array().unwrap();
    findings.iter().find(|finding| finding["kind"] == kind).unwrap_or_else(|| panic!("{:#}", report["verdict"]))
}

#[test]
fn a_rival_process_on_one_ranks_core_is_found() {
    let Some((sandbox, report)) = report_on("rival") else { return };
    assert_eq!(finding(&report, "noise")["ranks"], serde_json::json!([1]));
    // Rank 0 only sleeps.
    let timers = report["kernel"]["tables"][0]["timers"].as_array().unwrap();
    let rest = timers.iter().find(|row| row["name"] == "rest").unwrap();
    assert!(rest["waiting_us"].as_f64() > rest["own_us"].as_f64(), "{rest}");
    assert!(rtau(&sandbox, &["report", "--tree"]).contains("schedule_preempt()"));
    assert!(rtau(&sandbox, &["html", "-o", "-"]).contains("\"headings\":[\"own work\","));

    rtau(&sandbox, &["export", "--format", "sqlite", "-o", "runs.db"]);
    let stored: Value = serde_json::from_str(&rtau(&sandbox, &["report", "--json", "runs.db"])).unwrap();
    assert_eq!(stored["kernel"], report["kernel"]);
}

#[test]
fn ranks_on_one_core_are_found_and_their_time_off_it_in_mpi_stays_mpi() {
    let Some((sandbox, report)) = report_on("shared") else { return };
    let noise = finding(&report, "noise");
    assert!(noise["details"].to_string().contains("share CPU"), "{noise:#}");
    let sum = |wanted: &[&str]| -> f64 {
        (0..2).map(|rank| wanted.iter().map(|name| sandbox.profile(rank, 0).flat[*name].inclusive).sum::<f64>()).sum()
    };
    let expected = sum(&["MPI_Barrier()"]) / (sum(&["main"]) - sum(&["MPI_Init()", "MPI_Finalize()"]));
    let share = report["verdict"]["efficiency"]["mpi_share"].as_f64().unwrap();
    assert!((share - expected).abs() < 1e-3, "{share} is not {expected}");
}

/// `RTAU_KERNEL=node` wrote these files in the emulated guest, while `dd` copied 300 blocks.
#[test]
fn a_nodes_directories_load_in_the_report_and_in_paraprof() {
    let directory = |kind| format!("{}/e2e/fixtures/Kprofile.0.0.{kind}", env!("CARGO_MANIFEST_DIR"));
    let (sandbox, per_process) = (Sandbox::new(), directory("perprocess"));
    let report = |arguments: &[&str]| -> Value {
        serde_json::from_str(&rtau(&sandbox, &[&["report", "--json", "--all"], arguments].concat())).unwrap()
    };
    let all = report(&[&per_process]);
    let line = |it: &Value| format!("{} {} {} {}", it["pid"], it["name"], it["is_profiled"], it["busiest"]);
    let lines: Vec<_> = all["processes"].as_array().unwrap().iter().map(line).collect();
    let expected = [
        r#"119 "kernel-scenario" true "sys_openat()""#,
        r#"121 "dd" false "sys_read()""#,
        r#"0 "(idle, or in another PID namespace)" false "irq_11()""#,
    ];
    assert_eq!((lines, &all["caveats"]), (expected.map(String::from).to_vec(), &serde_json::json!([])));

    let calls = |report: Value, name: &str| {
        let rows = report["processes"][0]["activities"].as_array().unwrap();
        rows.iter().find(|row| row["name"] == name).unwrap()["calls"].as_f64()
    };
    assert_eq!(calls(report(&[&per_process, "--rank", "121"]), "sys_read()"), Some(300.0));
    assert_eq!(calls(report(&[&per_process, "--rank", "119"]), "sys_getppid()"), Some(500.0));
    assert_eq!(calls(report(&[&directory("kernelwide")]), "sys_getppid()"), Some(1201.0));
    assert!(rtau(&sandbox, &["report", &per_process]).contains("kernel-scenario [profiled]"));
    if let Some(rows) = readers::paraprof(per_process.as_ref()) {
        let reads = rows.iter().find(|row| row["Node"] == "121" && row["Function"].starts_with("sys_read"));
        assert_eq!(reads.unwrap()["NumCalls"], "300.0");
    }
}
