//! Collectives on three ranks. Arguments that MPI ignores are null, or nonsense.

use crate::raw::*;
use std::ptr::null;

const ROOT: i32 = 1;
const NONSENSE: i32 = 12345;
/// Rank r's share is r + 1 integers.
const SHARES: [i32; 3] = [1, 2, 3];
const OFFSETS: [i32; 3] = [0, 100, 200];

/// Makes each call once, through `$run!(blocking_name, immediate_name, arguments)`.
macro_rules! every_collective {
    ($run:ident, $rank:expr) => {{
        let (shares, offsets, own) = (SHARES.as_ptr(), OFFSETS.as_ptr(), $rank + 1);
        let (owns, types) = ([own; 3], [INT; 3]);
        let (owns, types) = (owns.as_ptr(), types.as_ptr());
        let (count, counts, datatype) =
            if $rank == ROOT { (6, shares, INT) } else { (NONSENSE, null(), raw!(RSMPI_DATATYPE_NULL)) };
        $run!(MPI_Bcast, MPI_Ibcast, buffer(), 1, INT, ROOT);
        $run!(MPI_Reduce, MPI_Ireduce, buffer(), buffer(), 2, INT, RSMPI_SUM, ROOT);
        $run!(MPI_Allreduce, MPI_Iallreduce, buffer(), buffer(), 3, INT, RSMPI_SUM);
        $run!(MPI_Scan, MPI_Iscan, buffer(), buffer(), 4, INT, RSMPI_SUM);
        $run!(MPI_Exscan, MPI_Iexscan, buffer(), buffer(), 5, INT, RSMPI_SUM);
        $run!(MPI_Gather, MPI_Igather, buffer(), 6, INT, buffer(), count, datatype, ROOT);
        $run!(MPI_Scatter, MPI_Iscatter, buffer(), count, datatype, buffer(), 6, INT, ROOT);
        $run!(MPI_Gatherv, MPI_Igatherv, buffer(), own, INT, buffer(), counts, offsets, datatype, ROOT);
        $run!(MPI_Scatterv, MPI_Iscatterv, buffer(), counts, offsets, datatype, buffer(), own, INT, ROOT);
        $run!(MPI_Allgather, MPI_Iallgather, buffer(), 7, INT, buffer(), 7, INT);
        $run!(MPI_Allgatherv, MPI_Iallgatherv, buffer(), own, INT, buffer(), shares, offsets, INT);
        $run!(MPI_Alltoall, MPI_Ialltoall, buffer(), 10, INT, buffer(), 10, INT);
        $run!(MPI_Alltoallv, MPI_Ialltoallv, buffer(), owns, offsets, INT, buffer(), shares, offsets, INT);
        $run!(MPI_Alltoallw, MPI_Ialltoallw, buffer(), owns, offsets, types, buffer(), shares, offsets, types);
        $run!(MPI_Reduce_scatter, MPI_Ireduce_scatter, buffer(), buffer(), shares, INT, RSMPI_SUM);
        $run!(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, buffer(), buffer(), 8, INT, RSMPI_SUM);
    }};
}

pub fn blocking(rank: i32) {
    macro_rules! run {
        ($call:ident, $immediate:ident, $($argument:expr),*) => { ok!($call($($argument,)* WORLD)) };
    }
    every_collective!(run, rank);
}

pub fn immediate(rank: i32) {
    macro_rules! run {
        ($blocking:ident, $call:ident, $($argument:expr),*) => {
            let mut request = zeroed();
            ok!($call($($argument,)* WORLD, &mut request); MPI_Wait(&mut request, RSMPI_STATUS_IGNORE))
        };
    }
    every_collective!(run, rank);
}

pub fn in_place(rank: i32) {
    let (here, no_type) = (in_place_buffer(), raw!(RSMPI_DATATYPE_NULL));
    let (mut sum, twos, types) = (rank + 1, [2; 3], [INT; 3]);
    let (other, count, datatype) = if rank == ROOT { (here, NONSENSE, no_type) } else { (buffer(), 6, INT) };
    ok! {
        MPI_Allreduce(here, (&raw mut sum).cast(), 1, INT, RSMPI_SUM, WORLD);
        MPI_Gather(other, count, datatype, buffer(), 6, INT, ROOT, WORLD);
        MPI_Scatter(buffer(), 6, INT, other, count, datatype, ROOT, WORLD);
        MPI_Allgather(here, NONSENSE, no_type, buffer(), 7, INT, WORLD);
        MPI_Allgatherv(here, NONSENSE, no_type, buffer(), SHARES.as_ptr(), OFFSETS.as_ptr(), INT, WORLD);
        MPI_Alltoall(here, NONSENSE, no_type, buffer(), 10, INT, WORLD);
        MPI_Alltoallv(here, null(), null(), no_type, buffer(), twos.as_ptr(), OFFSETS.as_ptr(), INT, WORLD);
        MPI_Alltoallw(here, null(), null(), null(), buffer(), twos.as_ptr(), OFFSETS.as_ptr(), types.as_ptr(), WORLD);
    }
    assert_eq!(sum, 6);
}

/// Ranks 0 and 1 are one group, with the root, and rank 2 is the other.
pub fn between_groups(rank: i32) {
    let mut comm = zeroed();
    ok!(MPI_Intercomm_create(split(rank / 2, rank), 0, WORLD, if rank < 2 { 2 } else { 0 }, 7, &mut comm));
    let root = [MPI_ROOT, raw!(RSMPI_PROC_NULL), 0][rank as usize];
    // Only as many counts as the other group has ranks may be read.
    let counts = if rank < 2 { [5, NONSENSE] } else { [1, 2] };
    let own = [1, 2, 5][rank as usize];
    ok! {
        MPI_Bcast(buffer(), 1, INT, root, comm);
        MPI_Gather(buffer(), 2, INT, buffer(), 2, INT, root, comm);
        MPI_Scatter(buffer(), 3, INT, buffer(), 3, INT, root, comm);
        MPI_Gatherv(buffer(), own, INT, buffer(), counts.as_ptr(), OFFSETS.as_ptr(), INT, root, comm);
        MPI_Allgatherv(buffer(), own, INT, buffer(), counts.as_ptr(), OFFSETS.as_ptr(), INT, comm);
    }
}

/// The ranks stand in a line, and then in a graph where the other two send to rank 0.
pub fn neighbours(rank: i32) {
    let (mut line, mut star, twos) = (zeroed(), zeroed(), [2; 2]);
    let (twos, offsets) = (twos.as_ptr(), OFFSETS.as_ptr());
    let (sources, destinations) = if rank == 0 { (2, 0) } else { (0, 1) };
    let (addresses, types) = ([0, 100], [INT; 2]);
    let (addresses, types) = (addresses.as_ptr(), types.as_ptr());
    ok! {
        MPI_Cart_create(WORLD, 1, &3, &0, 0, &mut line);
        MPI_Neighbor_allgather(buffer(), 3, INT, buffer(), 3, INT, line);
        MPI_Neighbor_allgatherv(buffer(), 2, INT, buffer(), twos, offsets, INT, line);
        MPI_Neighbor_alltoall(buffer(), 5, INT, buffer(), 5, INT, line);
        // On the star, whose degrees in and out differ, MPICH 4.0 would read past its copy of the counts.
        MPI_Neighbor_alltoallw(buffer(), twos, addresses, types, buffer(), twos, addresses, types, line);
        MPI_Dist_graph_create_adjacent(
            WORLD, sources, [1, 2].as_ptr(), twos, destinations, &0, twos, RSMPI_INFO_NULL, 0, &mut star
        );
        MPI_Neighbor_alltoallv(buffer(), twos, offsets, INT, buffer(), twos, offsets, INT, star);
    }
}
