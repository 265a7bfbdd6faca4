//! What `rtau trace` and `rtau report` make of a real trace.

use serde_json::{Value, json};

use crate::support::run::{Run, Sandbox, workspace_binary};

#[test]
fn the_trace_of_the_unbalanced_solver_bears_out_its_profiles() {
    let sandbox = Sandbox::new();
    // Few, long steps: the slow rank's extra work in each is many of the scheduler's time slices.
    let mut jacobi = sandbox.mpirun(3, crate::support::mpi::program("jacobi"));
    jacobi.args(["--size", "1200", "--steps", "4", "--threads", "1", "--slow-rank", "2"]);
    jacobi.env("TAU_TRACE", "1").run_cleanly();
    let rtau = |line: &str| sandbox.command(workspace_binary("rtau")).args(line.split(' ')).run_cleanly().stdout;
    let verdict = |line| serde_json::from_str::<Value>(&rtau(line)).unwrap()["verdict"].take();
    let (alone, traced) = (verdict("report --json --no-trace"), verdict("report --json"));

    let findings = alone["findings"].as_array().unwrap();
    let imbalance = findings.iter().find(|finding| finding["kind"] == "imbalance").unwrap();
    let (waits, late) = (&traced["waits"], &traced["waits"]["late"][0]);
    let expected = [&json!([2]), &json!("jacobi::compute_source")];
    assert_eq!([&imbalance["ranks"], &imbalance["timer"]], expected, "{alone}");
    assert_eq!([&json!([late["rank"]]), &late["timers"][0]["name"]], expected, "{traced}");
    assert!(waits["whole"] == true && traced["findings"].to_string().contains("The trace agrees: rank 2"), "{traced}");

    // Both come from the same clock readings.
    let timers = |rank| sandbox.profile(rank, 0).flat.into_iter();
    let is_counted = |name: &str| name.starts_with("MPI_") && !name.contains("Init") && !name.contains("Finalize");
    let profiled: f64 = (0..3).flat_map(timers).filter(|row| is_counted(&row.0)).map(|row| row.1.inclusive).sum();
    let in_trace = 3.0 * waits["mpi_us"].as_f64().unwrap();
    assert!((in_trace / profiled - 1.0).abs() < 0.01, "{in_trace} and {profiled}");

    // In each step, two pairs of neighbours swap rows.
    assert!(rtau("trace").ends_with(" and 16 message arrows.\n"));
}
