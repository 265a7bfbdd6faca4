//! Collectives, file access and one-sided calls have the sizes that `docs/mpi.md` gives.

use crate::support::mpi::{Total, is_open_mpi, profiles};
use crate::support::profile::Profile;
use crate::support::run::{Run, Sandbox};

/// An event, its number of samples, and its total on each of three ranks in integers. 0 means no event.
type Expected = (&'static str, u64, [u64; 3]);

#[track_caller]
fn assert_events(profiles: &[Profile; 3], expected: &[Expected]) {
    for (rank, profile) in profiles.iter().enumerate() {
        let present = expected.iter().filter(|(.., integers)| integers[rank] > 0);
        let expected = present.map(|&(name, samples, integers)| (name, (samples, 4 * integers[rank])));
        assert_eq!(profile.totals("Message size for "), expected.collect(), "rank {rank}");
        assert_eq!(profile.totals("Message size for ").len(), profile.events.len(), "rank {rank} has other events");
    }
}

#[test]
fn blocking_collectives_count_under_taus_names_and_add_no_call() {
    let profiles = profiles("blocking");
    let expected = [
        ("broadcast", 1, [1; 3]),
        ("reduce", 1, [2; 3]),
        ("all-reduce", 1, [3; 3]),
        ("scan", 1, [4; 3]),
        ("exscan", 1, [5; 3]),
        ("gather", 1, [0, 6, 0]),
        ("scatter", 1, [6; 3]),
        ("gatherv", 1, [0, 6, 0]),
        ("scatterv", 1, [0, 6, 0]),
        ("all-gather", 2, [7 + 6; 3]),
        ("all-to-all", 3, [20 + 2 * 9, 20 + 2 * 12, 20 + 2 * 15]),
        ("reduce-scatter", 1, [1, 2, 3]),
        ("reduce-scatter-block", 1, [8; 3]),
    ];
    assert_events(&profiles, &expected);
    // The sixteen collectives, and the scenario's question for its rank.
    assert_eq!(profiles[0].flat["scenario"].subrs, 17);
    assert!(profiles[0].flat.values().all(|row| row.group != "MPI" || row.subrs == 0));
}

#[test]
fn immediate_collectives_count_the_same_under_their_own_names() {
    let expected = [
        ("ibroadcast", 1, [1; 3]),
        ("ireduce", 1, [2; 3]),
        ("iall-reduce", 1, [3; 3]),
        ("iscan", 1, [4; 3]),
        ("iexscan", 1, [5; 3]),
        ("igather", 1, [0, 6, 0]),
        ("iscatter", 1, [6; 3]),
        ("igatherv", 1, [0, 6, 0]),
        ("iscatterv", 1, [0, 6, 0]),
        ("iall-gather", 1, [7; 3]),
        ("iall-gatherv", 1, [6; 3]),
        ("iall-to-all", 1, [20; 3]),
        ("iall-to-allv", 1, [9, 12, 15]),
        ("iall-to-allw", 1, [9, 12, 15]),
        ("ireduce-scatter", 1, [1, 2, 3]),
        ("ireduce-scatter-block", 1, [8; 3]),
    ];
    assert_events(&profiles("immediate"), &expected);
}

#[test]
fn in_place_collectives_never_read_the_ignored_arguments() {
    let expected = [
        ("all-reduce", 1, [1; 3]),
        ("gather", 1, [0, 6, 0]),
        ("scatter", 1, [6; 3]),
        ("all-gather", 2, [7 + 6; 3]),
        ("all-to-all", 3, [20 + 12 + 12; 3]),
    ];
    assert_events(&profiles("in-place"), &expected);
}

#[test]
fn on_an_intercommunicator_the_roots_idle_peers_count_nothing() {
    let expected = [
        ("broadcast", 1, [1, 0, 1]),
        ("gather", 1, [2, 0, 0]),
        ("scatter", 1, [3, 0, 3]),
        ("gatherv", 1, [5, 0, 0]),
        ("all-gather", 1, [5, 5, 3]),
    ];
    assert_events(&profiles("between-groups"), &expected);
}

#[test]
fn neighbour_collectives_count_only_the_neighbours_that_exist() {
    let expected = [
        ("neighbor-all-gather", 1, [3, 6, 3]),
        ("neighbor-all-gatherv", 1, [2, 4, 2]),
        ("neighbor-all-to-all", 1, [10, 20, 10]),
        ("neighbor-all-to-allv", 1, [4, 2, 2]),
        ("neighbor-all-to-allw", 1, [4, 8, 4]),
    ];
    assert_events(&profiles("neighbours"), &expected);
}

#[test]
fn file_access_counts_what_was_written_and_really_read() {
    let sandbox = Sandbox::new();
    // Open MPI has two implementations, and only ROMIO gives a wrong status for an empty read.
    let read = |implementation| {
        sandbox.mpi(2, "files").env("OMPI_MCA_io", implementation).run_cleanly();
        [0, 1].map(|rank| sandbox.profile(rank, 0))
    };
    let has_romio = is_open_mpi() && sandbox.has("Open MPI's ROMIO", "ompi_info | grep 'io: romio'");
    for profile in ["ompio"].into_iter().chain(has_romio.then_some("^ompio")).flat_map(read) {
        assert_eq!(profile.totals(""), [("MPI-IO Bytes Read", (6, 15)), ("MPI-IO Bytes Written", (3, 28))].into());
        // The library's own MPI calls, on the way to the file, are not the program's.
        assert_eq!((profile.flat["MPI_File_open()"].subrs, profile.flat["scenario"].subrs), (0, 20));
    }
}

#[test]
fn one_sided_calls_count_at_the_origin() {
    let expected: [(_, Total); 3] = [("put", (1, 4)), ("get", (1, 8)), ("accumulate", (3, 52))];
    for profile in profiles::<2>("windows") {
        assert_eq!(profile.totals("Message size for "), expected.into());
        assert_eq!((profile.flat["MPI_Put()"].calls, profile.flat["MPI_Win_fence()"].calls), (2, 2));
    }
}
