//! Traces of MPI jobs: messages and collectives that match across ranks, on one clock.

use std::env;
use std::path::Path;

use rtau_writer::trace::{Message, Stage, WORLD};

use crate::support::mpi::scenarios;
use crate::support::preload::{C_RING, mpicc};
use crate::support::readers::tool;
use crate::support::run::{Run, Sandbox};
use crate::support::trace::{Arrow, Trace, arrows, collective_sizes};
use crate::traces::Traced;

/// For a machine so loaded that ranks leave `MPI_Init` far apart.
const PATIENT: (&str, &str) = ("RTAU_TRACE_WAIT", "100");

fn read(sandbox: &Sandbox, ranks: u32) -> Vec<Trace> {
    (0..ranks).map(|rank| sandbox.trace(rank, 0)).collect()
}

#[track_caller]
fn run(ranks: u32, scenario: &str) -> Vec<Trace> {
    let sandbox = Sandbox::new();
    sandbox.mpi(ranks, scenario).traced().envs([PATIENT]).run_cleanly();
    assert!(sandbox.files().iter().all(|name| !name.starts_with('.')), "{:?}", sandbox.files());
    read(&sandbox, ranks)
}

fn sizes(traces: &[Trace]) -> Vec<u64> {
    arrows(traces).iter().filter(|arrow| arrow.from == 0).map(|arrow| arrow.message.bytes).collect()
}

#[test]
fn every_way_to_send_and_receive_gives_matching_ends() {
    let (modes, persistent) = (run(2, "send-modes"), run(2, "persistent"));
    assert_eq!(sizes(&modes), [1, 2, 4, 8, 16, 32, 64, 128, 256, 512]);
    assert_eq!(sizes(&persistent).len(), 21);
    let [sends, _, completions] = modes[0].messages();
    // Sends that are complete at once may share a request. A synchronous one has its own.
    assert!(
        completions.contains(&sends[6]) && completions.iter().all(|it| sends[4..8].contains(it)),
        "{completions:?}"
    );
    let [sends, _, completions] = persistent[0].messages();
    assert_eq!(completions, sends);
    assert_eq!(sizes(&run(2, "matched")), [1, 2, 4]);
    let overtaken = run(2, "overtaking");
    assert_eq!(sizes(&overtaken), [1, 2, 3, 4]);
    assert!(arrows(&overtaken).iter().all(|arrow| (arrow.message.communicator, arrow.message.tag) == (WORLD, 32_767)));
    let numbers: Vec<_> = arrows(&run(2, "paused")).iter().map(|arrow| arrow.message.sequence).collect();
    assert_eq!(numbers, [Some(1), Some(2)]);
}

#[test]
fn a_truncated_message_or_collective_does_not_shift_the_later_ones() {
    let traces = run(2, "truncated");
    let numbered = |messages: Vec<Message>| Vec::from_iter(messages.iter().map(|it| (it.sequence.unwrap(), it.bytes)));
    assert_eq!(traces[0].messages().map(numbered), [vec![(0, 50), (1, 60), (2, 7)], vec![(0, 2), (1, 3)], vec![]]);
    assert_eq!(traces[1].messages().map(numbered), [vec![(1, 3)], vec![(2, 7)], vec![]]);
    assert_eq!(collective_sizes(&traces), [2, 2]);
}

#[test]
fn partitioned_requests_match_each_other_in_the_order_in_which_they_were_made() {
    if crate::support::mpi::version() < 4 {
        return crate::support::skip("this MPI lacks the calls of MPI 4");
    }
    assert_eq!(sizes(&run(2, "partitions")), [1, 2, 4]);
}

#[test]
fn ranks_agree_on_communicators_however_they_were_made() {
    let traces = run(4, "traced-communicators");
    assert_eq!(arrows(&traces).len(), 4 * 7);
    assert_eq!(collective_sizes(&traces), [2, 2, 4, 4, 4, 4, 4, 4]);
}

#[test]
fn a_non_blocking_collective_has_a_start_and_a_completion() {
    let traces = run(3, "immediate");
    let started = traces[0].calls()["MPI_Wait()"] as usize;
    assert_eq!(collective_sizes(&traces), vec![3; started]);
    let parts = traces[0].collectives();
    assert!(parts.iter().all(|part| part.stage != Stage::Whole) && parts.iter().any(|part| part.root.is_some()));
}

#[test]
fn what_was_flushed_before_mpi_init_stays() {
    assert!(run(2, "early").iter().all(|trace| trace.calls()["early"] == 1000 && trace.note("clock") == "shared"));
}

#[test]
fn an_offset_and_a_drift_between_nodes_are_corrected() {
    let sandbox = Sandbox::new();
    sandbox.compile("cc -Wall -Werror -shared -fPIC $P/other_node.c -o other_node.so");
    let run = |synchronize| {
        let mut command = sandbox.mpirun(4, "env");
        command.args(["LD_PRELOAD=./other_node.so", scenarios(), "paced"]).traced().envs([PATIENT]);
        command.env("TAU_SYNCHRONIZE_CLOCKS", synchronize).run_cleanly();
        read(&sandbox, 4)
    };
    let clocks = |traces: &[Trace]| traces.iter().map(|trace| trace.note("clock").to_owned()).collect::<Vec<_>>();
    let unmeasured = run("0");
    assert_eq!(clocks(&unmeasured), ["unmeasured"; 4]);
    assert!(arrows(&unmeasured).iter().any(|arrow| arrow.nanoseconds < -1_000_000_000));

    let corrected = run("1");
    assert_eq!(clocks(&corrected), ["shared", "shared", "start-and-end", "start-and-end"]);
    let error: i64 = corrected[2].note("clock-error").parse().unwrap();
    for arrow @ Arrow { from, message, nanoseconds } in &arrows(&corrected) {
        // A microsecond is for reading two clocks at one moment.
        let allowance = 1000 + if from / 2 == message.peer / 2 { 0 } else { error };
        assert!(*nanoseconds > -allowance, "{arrow:?}, with an error of {error}");
    }
}

#[test]
fn a_job_in_which_only_some_ranks_trace_runs_as_it_would() {
    for (tracing, settings) in [(0, ["TAU_TRACE=1", "TAU_PROFILE=0"]), (1, ["TAU_TRACE=0", "TAU_TRACE=1"])] {
        let sandbox = Sandbox::new();
        let mut command = sandbox.mpirun(1, "env");
        command.args([settings[0], scenarios(), "paced", ":", "-n", "1", "env", settings[1], scenarios(), "paced"]);
        let outcome = command.env("RTAU_TRACE_WAIT", "0.05").run();
        assert!(outcome.status.success(), "{outcome:?}");
        assert_eq!(sandbox.trace_files(), [format!("events.{tracing}.edf"), format!("tautrace.{tracing}.0.0.trc")]);
        assert_eq!(sandbox.trace(tracing, 0).note("clock"), "unmeasured");
        assert!(sandbox.profile(tracing, 0).metadata.values().any(|note| note.contains("not all ranks were seen")));
        assert!(sandbox.files().iter().all(|name| !name.starts_with('.')));
    }
}

#[test]
fn run_traces_an_unmodified_program() {
    // The preloaded layer is built for the default MPI only.
    if env::var_os("MPICC").is_some() {
        return crate::support::skip("it needs the default MPI");
    }
    let sandbox = Sandbox::new();
    sandbox.compile(&format!("{} -finstrument-functions '{C_RING}' -o ring", mpicc()));
    sandbox.mpirun_preloaded(2, &["--trace", "--", "sh", "-c", "./ring; true"]).envs([PATIENT]).run_cleanly();
    let traces = read(&sandbox, 2);
    assert_eq!((sizes(&traces), collective_sizes(&traces)), (vec![1024; 100], vec![2]));
    assert!(traces.iter().all(|trace| trace.calls()["lap"] == 100 && trace.note("clock") == "shared"));
}

#[test]
fn taus_tools_turn_the_ring_into_arrows() {
    let Some(merge) = tool("TAU_MERGE", "TAU's tau_merge program") else { return };
    let Some(tau) = tool("TAU_ROOT", "a TAU source tree to run tau2slog2") else { return };
    let sandbox = Sandbox::new();
    sandbox.mpirun(3, crate::support::mpi::program("ring")).traced().envs([PATIENT]).run_cleanly();
    sandbox.command(merge).args((0..3).map(|rank| format!("tautrace.{rank}.0.0.trc"))).arg("tau.trc").run_cleanly();
    let jar = |path: &str| tau.join("tools/src").join(Path::new(path).with_extension("jar"));
    let jars = ["jtau_tf/bin/TAU_tf", "contrib/slog2sdk/lib/traceTOslog2", "tau2slog2/bin/tau2slog2"].map(jar);
    let mut convert = sandbox.command("java");
    convert.arg("-cp").arg(env::join_paths(jars).unwrap()).args(["edu.uoregon.tau.Tau2Slog2", "tau.trc", "tau.edf"]);
    let outcome = convert.run_cleanly();
    assert!(outcome.stderr.is_empty() && !outcome.stdout.contains("Warning"), "{outcome:?}");
    let mut print = sandbox.command("java");
    let drawn = print.arg("-jar").arg(jar("contrib/slog2sdk/lib/slog2printserial")).arg("tau.slog2").run_cleanly();
    assert_eq!(drawn.stdout.matches("msg_tag=0, msg_size=1024").count(), 300);
}
