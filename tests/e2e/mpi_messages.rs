//! Point-to-point messages have the right sizes and peers.

use crate::support::mpi::{RECEIVED, SENT, is_open_mpi, profiles};
use crate::support::run::{Run, Sandbox};
use crate::support::skip;

const IN_WAIT: &str = "Message size received in wait";

#[test]
fn every_send_mode_counts_and_a_short_receive_counts_what_arrived() {
    let [first, second] = profiles("send-modes");
    assert_eq!((first.total(SENT), first.total(RECEIVED)), ((10, 1023), (2, 768)));
    assert_eq!((second.total(SENT), second.total(RECEIVED)), ((2, 768), (10, 1023)));
    assert_eq!((first.total(IN_WAIT), second.total(IN_WAIT)), ((0, 0), (8, 255)));
    assert_eq!((first.matrix(), second.matrix()), ([(1, (10, 1023))].into(), [(0, (2, 768))].into()));
    assert_eq!((first.events[SENT].min, first.events[SENT].max), (1.0, 512.0));
    assert_eq!((first.paths["scenario => MPI_Issend()"].calls, &*first.flat["MPI_Issend()"].group), (1, "MPI"));
}

#[test]
fn every_form_of_wait_and_test_counts_each_message_once() {
    let all = (18 * 300, 18 * (1..=300).sum::<u64>());
    for scenario in ["completions", "completions multiple"] {
        let [sender, receiver] = profiles(scenario);
        assert_eq!((sender.total(SENT), sender.total(RECEIVED)), (all, (0, 0)), "{scenario}");
        assert_eq!((receiver.total(SENT), receiver.total(RECEIVED)), ((0, 0), all), "{scenario}");
    }
}

#[test]
fn persistent_requests_count_each_time_they_are_started() {
    for scenario in ["persistent", "persistent multiple"] {
        let [sender, receiver] = profiles(scenario);
        assert_eq!((sender.matrix(), receiver.total(RECEIVED)), ([(1, (21, 40_044))].into(), (21, 40_044)));
    }
}

#[test]
fn a_request_that_was_made_during_a_pause_counts_after_it() {
    let [sender, receiver] = profiles("paused");
    assert_eq!((sender.total(SENT), receiver.total(RECEIVED)), ((2, 8), (2, 8)));
    assert_eq!(sender.flat["MPI_Start()"].calls, 2);
}

#[test]
fn a_probed_message_counts_when_it_is_received() {
    let [sender, receiver] = profiles("matched");
    assert_eq!((sender.matrix(), receiver.total(RECEIVED)), ([(1, (3, 7))].into(), (3, 7)));
}

#[test]
fn null_processes_and_cancelled_receives_are_no_messages_but_an_empty_one_is() {
    let [sender, receiver] = profiles("no-message");
    assert_eq!(sender.totals("Message size "), [("sent to all nodes", (1, 0)), ("sent to node 1", (1, 0))].into());
    assert_eq!(receiver.totals("Message size "), [("received from all nodes", (1, 0))].into());
}

#[test]
fn a_message_can_exceed_32_bits() {
    let [sender, receiver] = profiles("huge");
    assert_eq!((sender.total(SENT), receiver.total(RECEIVED)), ((1, 4100 << 20), (1, 4100 << 20)));
}

#[test]
fn concurrent_threads_lose_no_message_and_their_sends_reach_the_matrix() {
    let sandbox = Sandbox::new();
    sandbox.mpi(2, "threads multiple").run_cleanly();
    for rank in 0..2 {
        assert_eq!(sandbox.profile(rank, 0).matrix(), [(rank, (2000, 500 * 15)), (1 - rank, (20, 5 * 15))].into());
        let workers = (1..=4).map(|thread| sandbox.profile(rank, thread));
        let mut totals: Vec<_> = workers.map(|worker| (worker.total(SENT), worker.total(RECEIVED))).collect();
        totals.sort_unstable();
        assert_eq!(totals, [1, 2, 4, 8].map(|bytes| ((505, 505 * bytes), (505, 505 * bytes))));
    }
}

#[test]
fn peers_are_world_ranks_in_split_inter_and_reused_communicators() {
    for (rank, profile) in (0..).zip(profiles::<4>("communicators")) {
        let cells = [(3, 1), (1, 2), (2, 4), (0, 8)].map(|(ahead, bytes)| ((rank + ahead) % 4, (2, 2 * bytes)));
        assert_eq!((profile.matrix(), profile.total(RECEIVED)), (cells.into(), (8, 30)));
    }
}

#[test]
fn derived_types_count_their_data_even_when_handles_are_reused() {
    let [profile] = profiles("datatypes");
    let all = (40, 2 * 4 * (1..=20).sum::<u64>());
    assert_eq!((profile.total(SENT), profile.total(RECEIVED)), (all, all));
}

#[test]
fn a_call_from_a_callback_is_not_timed_but_its_free_is_noticed() {
    for (rank, profile) in (0..).zip(profiles::<2>("callbacks")) {
        assert_eq!(profile.matrix(), [(1 - rank, (1, 1)), (rank, (2, 4))].into());
        assert_eq!(profile.flat["MPI_Comm_free()"].calls, 1);
    }
}

#[test]
fn errors_are_those_of_the_unprofiled_program_and_count_no_bytes() {
    let sandbox = Sandbox::new();
    let unprofiled = sandbox.mpi(2, "errors").env("TAU_PROFILE", "0").run_cleanly().stdout;
    assert_eq!(unprofiled.lines().count(), 12);
    assert_eq!(sandbox.mpi(2, "errors").run_cleanly().stdout, unprofiled);
    if unprofiled.starts_with("no such rank: class 0, 1 so far") {
        return skip("this MPI returns success after a program's own error handler, so failed calls count");
    }
    assert!(!unprofiled.contains("class 0"), "{unprofiled}");
    let profile = sandbox.profile(1, 0);
    assert_eq!(
        profile.totals("Message size "),
        [("received from all nodes", (2, 6)), ("received in wait", (2, 6))].into()
    );
    assert_eq!(profile.flat["MPI_Send()"].calls, 3);
}

#[test]
fn every_completion_call_fails_as_in_the_unprofiled_program() {
    let sandbox = Sandbox::new();
    let unprofiled = sandbox.mpi(2, "failed-completions").env("TAU_PROFILE", "0").run_cleanly().stdout;
    assert_eq!(unprofiled.lines().count(), 36);
    assert!(unprofiled.lines().take(4).all(|wait| wait.contains(", 1 handled")), "{unprofiled}");
    let profiled = sandbox.mpi(2, "failed-completions").run_cleanly().stdout;
    // Open MPI 5 loses these errors, which a profiled program gets.
    let is_lost =
        |line: &str| is_open_mpi() && line.starts_with("Waitall") && line.contains("true: class 0, 0 handled");
    let differences = unprofiled.lines().zip(profiled.lines()).filter(|(bare, ours)| bare != ours && !is_lost(bare));
    assert_eq!((profiled.lines().count(), Vec::from_iter(differences)), (36, Vec::new()));
}

#[test]
fn message_tracking_and_the_matrix_can_be_turned_off() {
    let sandbox = Sandbox::new();
    sandbox.mpi(2, "send-modes").env("TAU_COMM_MATRIX", "0").run_cleanly();
    assert_eq!((sandbox.profile(0, 0).total(SENT), sandbox.profile(0, 0).matrix()), ((10, 1023), [].into()));
    sandbox.mpi(2, "send-modes").env("TAU_TRACK_MESSAGE", "0").run_cleanly();
    for profile in [0, 1].map(|rank| sandbox.profile(rank, 0)) {
        assert_eq!((profile.events.len(), profile.flat["MPI_Sendrecv()"].calls), (0, 1));
    }
}

#[test]
fn large_count_partitioned_and_persistent_collective_calls_count() {
    let [sender, receiver] = profiles("mpi4");
    let is_version_4 = crate::support::mpi::version() >= 4;
    if !is_version_4 && !sender.flat.contains_key("MPI_Isendrecv()") {
        return skip("this MPI lacks the calls of MPI 4");
    }
    assert_eq!(sender.matrix(), [(1, (4, 4 + 64 + 128))].into());
    assert_eq!(sender.flat.contains_key("MPI_Send_c()"), is_version_4);
    assert_eq!(sender.total("Message size for iall-reduce"), (3, 36));
    assert_eq!(receiver.total(RECEIVED), if is_open_mpi() { (4, 4 + 64 + 128) } else { (3, 4 + 64) });
    assert_eq!(receiver.metadata.contains_key("rtau Note: MPI_Isendrecv"), !is_open_mpi());
}
