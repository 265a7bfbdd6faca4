//! Calls that came with MPI 4. They are looked up by name, so that this compiles with an older library.

use crate::raw::*;
use std::ffi::c_void;

/// Calls the function `$name`, whose parameters have the types of the arguments.
macro_rules! by_name {
    ($name:expr, $($argument:expr => $kind:ty),*) => {
        ok!(exported::<unsafe extern "C" fn($($kind),*) -> i32>($name)($($argument),*))
    };
}

/// Rank 0 sends 4 bytes with a large count, and twice 4 partitions of 8 bytes. A persistent all-reduce of 12 bytes runs
/// three times. Then the ranks swap 128 bytes.
pub fn calls(rank: i32) {
    if !is_exported(c"MPI_Isendrecv") {
        return;
    }
    type Buffer = *mut c_void;
    type Request = *mut MPI_Request;
    let (mut request, other, info, ignore) = (zeroed(), 1 - rank, raw!(RSMPI_INFO_NULL), raw!(RSMPI_STATUS_IGNORE));
    match rank {
        // Open MPI 5 has all of these but the large counts.
        0 if !is_exported(c"MPI_Send_c") => ok!(MPI_Send(buffer(), 1, INT, 1, 0, WORLD)),
        0 => by_name!(c"MPI_Send_c", buffer() => Buffer, 1 => MPI_Count, INT => _, 1 => i32, 0 => i32, WORLD => _),
        _ => ok!(MPI_Recv(buffer(), 9, INT, 0, 0, WORLD, ignore)),
    }

    let name = if rank == 0 { c"MPI_Psend_init" } else { c"MPI_Precv_init" };
    by_name!(name, buffer() => Buffer, 4 => i32, 2 => MPI_Count, INT => _, other => i32, 0 => i32, WORLD => _,
        info => _, &mut request => Request);
    for _ in 0..2 {
        ok!(MPI_Start(&mut request));
        if rank == 0 {
            by_name!(c"MPI_Pready_range", 0 => i32, 3 => i32, request => _);
        }
        ok!(MPI_Wait(&mut request, ignore));
    }
    ok!(MPI_Request_free(&mut request));

    by_name!(c"MPI_Allreduce_init", buffer() => Buffer, buffer() => Buffer, 3 => i32, INT => _, RSMPI_SUM => _,
        WORLD => _, info => _, &mut request => Request);
    for _ in 0..3 {
        ok!(MPI_Start(&mut request); MPI_Wait(&mut request, ignore));
    }
    ok!(MPI_Request_free(&mut request));

    by_name!(c"MPI_Isendrecv", buffer() => Buffer, 32 => i32, INT => _, other => i32, 5 => i32,
        buffer() => Buffer, 100 => i32, INT => _, other => i32, 5 => i32, WORLD => _, &mut request => Request);
    ok!(MPI_Wait(&mut request, ignore));
}

/// With one tag, rank 0 starts partitioned sends of 1 and 2 bytes and sends 4 more. Rank 1 starts its receives backwards.
pub fn partitions(rank: i32) {
    if !is_exported(c"MPI_Psend_init") {
        return;
    }
    let (mut requests, name) = ([zeroed(); 3], if rank == 0 { c"MPI_Psend_init" } else { c"MPI_Precv_init" });
    for (bytes, request) in (1..=2).zip(&mut requests) {
        by_name!(name, buffer() => *mut c_void, 1 => i32, bytes => MPI_Count, BYTE => _, 1 - rank => i32, 0 => i32,
            WORLD => _, RSMPI_INFO_NULL => _, request => *mut MPI_Request);
    }
    if rank == 0 {
        for request in &mut requests[..2] {
            ok!(MPI_Start(request));
            by_name!(c"MPI_Pready", 0 => i32, *request => _);
        }
        ok!(MPI_Isend(buffer(), 4, BYTE, 1, 0, WORLD, &mut requests[2]));
    } else {
        ok!(MPI_Irecv(buffer(), 9, BYTE, 0, 0, WORLD, &mut requests[2]));
        ok!(MPI_Start(&mut requests[1]); MPI_Start(&mut requests[0]));
    }
    ok!(MPI_Waitall(3, requests.as_mut_ptr(), RSMPI_STATUSES_IGNORE));
    requests[..2].iter_mut().for_each(|request| ok!(MPI_Request_free(request)));
}

/// With a session and no `MPI_Init`, rank 0 sends 4 bytes to rank 1.
pub fn session() {
    if !is_exported(c"MPI_Session_init") {
        return;
    }
    // A session's handle has the same representation as any other.
    type Session = MPI_Group;
    let (mut session, mut group, mut comm, mut rank): (Session, _, _, _) = (zeroed(), zeroed(), zeroed(), 0);
    let (info, fatal) = raw!((RSMPI_INFO_NULL, RSMPI_ERRORS_ARE_FATAL));
    by_name!(c"MPI_Session_init", info => _, fatal => _, &mut session => *mut Session);
    by_name!(c"MPI_Group_from_session_pset", session => _, c"mpi://WORLD".as_ptr() => _, &mut group => *mut MPI_Group);
    by_name!(c"MPI_Comm_create_from_group", group => _, c"all".as_ptr() => _, info => _, fatal => _,
        &mut comm => *mut MPI_Comm);
    ok!(MPI_Comm_rank(comm, &mut rank));
    match rank {
        0 => ok!(MPI_Send(buffer(), 1, INT, 1, 0, comm)),
        _ => ok!(MPI_Recv(buffer(), 1, INT, 0, 0, comm, RSMPI_STATUS_IGNORE)),
    }
    ok!(MPI_Group_free(&mut group); MPI_Comm_free(&mut comm));
    by_name!(c"MPI_Session_finalize", &mut session => *mut Session);
}
