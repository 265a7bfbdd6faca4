//! Programs whose traces are hard to match up.

use crate::raw::*;
use std::time::Duration;

/// On four ranks, each of seven communicators or pairs of them gets a barrier, and each rank sends a message on it. All
/// have one tag, and are received in the opposite order.
pub fn communicators(rank: i32) {
    let (mut copies, mut requests, mut group, mut between) = ([zeroed(); 5], [zeroed(); 8], zeroed(), zeroed());
    let half = split(rank / 2, rank);
    ok! {
        MPI_Comm_dup(WORLD, &mut copies[0]);
        MPI_Comm_idup(WORLD, &mut copies[1], &mut requests[0]);
        MPI_Wait(&mut requests[0], RSMPI_STATUS_IGNORE);
        MPI_Comm_group(WORLD, &mut group);
        MPI_Comm_create_group(WORLD, group, 0, &mut copies[2]);
        MPI_Comm_create_group(WORLD, group, 0, &mut copies[3]);
        MPI_Intercomm_create(half, 0, WORLD, if rank < 2 { 2 } else { 0 }, 7, &mut between);
        MPI_Intercomm_merge(between, rank / 2, &mut copies[4]);
    }
    let all: Vec<_> =
        copies.map(|comm| (comm, rank ^ 1)).into_iter().chain([(half, 1 - rank % 2), (between, rank % 2)]).collect();
    for ((bytes, &(comm, peer)), request) in (1..).zip(&all).zip(&mut requests) {
        ok!(MPI_Barrier(comm); MPI_Isend(buffer(), bytes, BYTE, peer, 0, comm, request));
    }
    for &(comm, peer) in all.iter().rev() {
        ok!(MPI_Recv(buffer(), 100, BYTE, peer, 0, comm, RSMPI_STATUS_IGNORE));
    }
    ok!(MPI_Waitall(7, requests.as_mut_ptr(), RSMPI_STATUSES_IGNORE));
}

/// Rank 0 sends 1 to 4 bytes with one large tag. Rank 1 cancels a receive, and completes the others backwards.
pub fn overtaking(rank: i32) {
    // The least upper bound that MPI allows.
    const TAG: i32 = 32_767;
    let mut requests = [zeroed(); 4];
    if rank == 1 {
        requests.iter_mut().for_each(|request| ok!(MPI_Irecv(buffer(), 9, BYTE, 0, TAG, WORLD, request)));
        ok!(MPI_Cancel(&mut requests[1]));
    }
    ok!(MPI_Barrier(WORLD));
    if rank == 0 {
        return (1..=4).for_each(|bytes| ok!(MPI_Send(buffer(), bytes, BYTE, 1, TAG, WORLD)));
    }
    ok!(MPI_Recv(buffer(), 9, BYTE, 0, TAG, WORLD, RSMPI_STATUS_IGNORE));
    requests.iter_mut().rev().for_each(|request| ok!(MPI_Wait(request, RSMPI_STATUS_IGNORE)));
}

/// Rank 1 has too little room for the first two of three messages and the first of two broadcasts. The second message
/// is half of an exchange, whose other half has 2 bytes and is followed by one of 3.
pub fn truncated(rank: i32) {
    let (ignore, any_source, any_tag) = raw!((RSMPI_STATUS_IGNORE, RSMPI_ANY_SOURCE, RSMPI_ANY_TAG));
    ok!(MPI_Comm_set_errhandler(WORLD, RSMPI_ERRORS_RETURN));
    if rank == 0 {
        ok! {
            MPI_Send(buffer(), 50, BYTE, 1, 5, WORLD);
            MPI_Sendrecv(buffer(), 60, BYTE, 1, 5, buffer(), 9, BYTE, 1, 5, WORLD, ignore);
            MPI_Sendrecv(buffer(), 7, BYTE, 1, 5, buffer(), 9, BYTE, 1, 5, WORLD, ignore);
            MPI_Bcast(buffer(), 50, BYTE, 0, WORLD);
        }
    } else {
        assert_ne!(raw!(MPI_Recv(buffer(), 9, BYTE, 0, 5, WORLD, ignore)), 0);
        assert_ne!(raw!(MPI_Sendrecv_replace(buffer(), 2, BYTE, 0, 5, any_source, any_tag, WORLD, ignore)), 0);
        ok!(MPI_Sendrecv(buffer(), 3, BYTE, 0, 5, buffer(), 9, BYTE, 0, 5, WORLD, ignore));
        assert_ne!(raw!(MPI_Bcast(buffer(), 9, BYTE, 0, WORLD)), 0);
    }
    ok!(MPI_Bcast(buffer(), 9, BYTE, 1, WORLD));
}

/// For a fifth of a second, every rank swaps messages with both its neighbours. Anything stray would be received too.
pub fn paced(rank: i32) {
    let (mut size, mut status, mut copy) = (0, zeroed(), zeroed());
    ok!(MPI_Comm_size(WORLD, &mut size); MPI_Comm_dup(WORLD, &mut copy); MPI_Barrier(copy));
    for round in 0..20 {
        let to = (rank + if round % 2 == 0 { 1 } else { size - 1 }) % size;
        ok!(MPI_Sendrecv_replace(buffer(), 3, BYTE, to, 5, RSMPI_ANY_SOURCE, RSMPI_ANY_TAG, WORLD, &mut status));
        assert_eq!((status.MPI_TAG, byte_count(&status)), (5, 3));
        (0..20).for_each(|_| rtau::start("work").stop());
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Fills a small buffer many times before `MPI_Init`.
pub fn early() {
    (0..1000).for_each(|_| rtau::start("early").stop());
    ok!(MPI_Init(null_mut(), null_mut()); MPI_Finalize());
}
