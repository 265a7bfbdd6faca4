//! Calls that fail, under an error handler that returns.

use crate::raw::*;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

static ERRORS: AtomicU32 = AtomicU32::new(0);

extern "C" fn count_error(_: *mut MPI_Comm, _: *mut i32) {
    ERRORS.fetch_add(1, Relaxed);
}

fn count_errors(comm: MPI_Comm) {
    let mut handler = zeroed();
    // The handler's type is variadic, which Rust cannot define.
    let function = raw!(std::mem::transmute::<*const (), MPI_Comm_errhandler_function>(count_error as *const ()));
    ok! {
        MPI_Comm_create_errhandler(function, &mut handler);
        MPI_Comm_set_errhandler(WORLD, handler);
        MPI_Comm_set_errhandler(RSMPI_COMM_SELF, handler);
        MPI_Comm_set_errhandler(comm, handler);
    }
}

/// Prints the class of the error, and how often the handler has run.
fn report(call: &str, code: i32) {
    let mut class = 0;
    ok!(MPI_Error_class(code, &mut class));
    println!("{call}: class {class}, {} so far", ERRORS.load(Relaxed));
}

/// Rank 0 sends 64, 2, 128, 4 and 256 bytes. Rank 1 has room only for the small ones, and makes other mistakes.
pub fn errors(rank: i32) {
    let comm = split(0, rank);
    if rank == 0 {
        return [64, 2, 128, 4, 256].into_iter().for_each(|bytes| ok!(MPI_Send(buffer(), bytes, BYTE, 1, bytes, comm)));
    }
    let (mut requests, mut copy) = ([zeroed(); 3], zeroed());
    let (no_comm, no_type, ignore) = raw!((RSMPI_COMM_NULL, RSMPI_DATATYPE_NULL, RSMPI_STATUS_IGNORE));
    count_errors(comm);
    report("no such rank", raw!(MPI_Send(buffer(), 1, INT, 5, 0, comm)));
    report("negative rank", raw!(MPI_Recv(buffer(), 1, INT, -77, 0, comm, ignore)));
    report("no communicator", raw!(MPI_Send(buffer(), 1, INT, 0, 0, no_comm)));
    report("no datatype", raw!(MPI_Send(buffer(), 1, no_type, 0, 0, comm)));
    report("negative count", raw!(MPI_Isend(buffer(), -1, INT, 0, 0, comm, &mut requests[0])));
    report("no request", raw!(MPI_Wait(null_mut(), ignore)));
    // MPICH's library for the standard ABI, whose status has this size, crashes on that by itself.
    let no_requests = match size_of::<MPI_Status>() {
        32 => raw!(MPI_Test(null_mut(), &mut 0, ignore)),
        _ => raw!(MPI_Waitall(2, null_mut(), RSMPI_STATUSES_IGNORE)),
    };
    report("no requests", no_requests);
    report("no root", raw!(MPI_Bcast(buffer(), 1, INT, 9, comm)));
    report("nothing to copy", raw!(MPI_Comm_dup(no_comm, &mut copy)));

    // All have arrived once the last has, so which receives are complete below does not depend on timing.
    ok!(MPI_Probe(0, 256, comm, ignore));
    report("truncated", raw!(MPI_Recv(buffer(), 8, BYTE, 0, 64, comm, ignore)));
    for (tag, request) in [2, 128, 4].into_iter().zip(&mut requests) {
        ok!(MPI_Irecv(buffer(), 8, BYTE, 0, tag, comm, request));
    }
    // With ignored statuses, Open MPI 5.0 loses this error.
    report("one truncated", raw!(MPI_Waitall(3, requests.as_mut_ptr(), [zeroed(); 3].as_mut_ptr())));
    ok! {
        MPI_Wait(&mut requests[2], ignore);
        MPI_Irecv(buffer(), 8, BYTE, 0, 256, comm, &mut requests[0]);
    }
    report("truncated in wait", raw!(MPI_Wait(&mut requests[0], ignore)));
}

const COMPLETIONS: [&str; 9] =
    ["Wait", "Test", "Waitany", "Testany", "Waitall", "Testall", "Waitsome", "Testsome", "Request_get_status"];

/// Rank 1 completes a truncated receive with every call: persistent or not, and with statuses or without.
pub fn failed_completions(rank: i32) {
    let comm = split(0, rank);
    count_errors(comm);
    let cases = COMPLETIONS.iter().flat_map(|call| [0, 1, 2, 3].map(|bits| (call, bits & 1 != 0, bits & 2 != 0)));
    for (tag, (call, is_persistent, is_ignored)) in (1..).zip(cases) {
        if rank == 0 {
            ok!(MPI_Send(buffer(), 64, BYTE, 1, tag, comm); MPI_Send(buffer(), 4, BYTE, 1, 0, comm));
            continue;
        }
        // Both messages have arrived once the second has, so the outcome does not depend on timing.
        ok!(MPI_Probe(0, 0, comm, RSMPI_STATUS_IGNORE));
        let mut requests = [zeroed(); 2];
        if is_persistent {
            ok!(MPI_Recv_init(buffer(), 8, BYTE, 0, tag, comm, &mut requests[0]); MPI_Start(&mut requests[0]));
        } else {
            ok!(MPI_Irecv(buffer(), 8, BYTE, 0, tag, comm, &mut requests[0]));
        }
        ok!(MPI_Irecv(buffer(), 8, BYTE, 0, 0, comm, &mut requests[1]));

        let mut class = 0;
        ok!(MPI_Error_class(complete(call, &mut requests, is_ignored), &mut class));
        let freed = requests.map(|request| request == raw!(RSMPI_REQUEST_NULL));
        let errors = ERRORS.swap(0, Relaxed);
        println!(
            "{call}, persistent {is_persistent}, ignored {is_ignored}: class {class}, {errors} handled, {freed:?}"
        );
        ok!(MPI_Wait(&mut requests[1], RSMPI_STATUS_IGNORE));
    }
}

fn complete(call: &str, requests: &mut [MPI_Request; 2], is_ignored: bool) -> i32 {
    let (mut own, mut flag, mut indices) = ([zeroed(); 2], 0, [0; 2]);
    let (status, statuses) = if is_ignored {
        raw!((RSMPI_STATUS_IGNORE, RSMPI_STATUSES_IGNORE))
    } else {
        (own.as_mut_ptr(), own.as_mut_ptr())
    };
    let (requests, indices) = (requests.as_mut_ptr(), indices.as_mut_ptr());
    raw!(match call {
        "Wait" => MPI_Wait(requests, status),
        "Test" => MPI_Test(requests, &mut flag, status),
        "Waitany" => MPI_Waitany(2, requests, indices, status),
        "Testany" => MPI_Testany(2, requests, indices, &mut flag, status),
        "Waitall" => MPI_Waitall(2, requests, statuses),
        "Testall" => MPI_Testall(2, requests, &mut flag, statuses),
        "Waitsome" => MPI_Waitsome(2, requests, &mut flag, indices, statuses),
        "Testsome" => MPI_Testsome(2, requests, &mut flag, indices, statuses),
        _ => MPI_Request_get_status(*requests, &mut flag, status),
    })
}
