//! Point-to-point messages between two ranks.

use crate::raw::*;

/// Rank 0 sends 1, 2, .. 128 bytes, one in each mode, into large wildcard receives. Then they swap 256 and 512 bytes.
pub fn send_modes(rank: i32) {
    let mut requests = [raw!(RSMPI_REQUEST_NULL); 8];
    if rank == 1 {
        for request in &mut requests {
            ok!(MPI_Irecv(buffer(), 4000, BYTE, RSMPI_ANY_SOURCE, RSMPI_ANY_TAG, WORLD, request));
        }
    }
    ok!(MPI_Barrier(WORLD));
    if rank == 0 {
        ok! {
            MPI_Buffer_attach(buffer(), 4096);
            MPI_Send(buffer(), 1, BYTE, 1, 0, WORLD);
            MPI_Bsend(buffer(), 2, BYTE, 1, 0, WORLD);
            MPI_Ssend(buffer(), 1, INT, 1, 0, WORLD);
            MPI_Rsend(buffer(), 2, INT, 1, 0, WORLD);
            MPI_Isend(buffer(), 4, INT, 1, 0, WORLD, &mut requests[0]);
            MPI_Ibsend(buffer(), 8, INT, 1, 0, WORLD, &mut requests[1]);
            MPI_Issend(buffer(), 16, INT, 1, 0, WORLD, &mut requests[2]);
            MPI_Irsend(buffer(), 32, INT, 1, 0, WORLD, &mut requests[3]);
        }
    }
    let (other, mut status) = (1 - rank, zeroed());
    ok! {
        MPI_Waitall(8, requests.as_mut_ptr(), RSMPI_STATUSES_IGNORE);
        MPI_Sendrecv(buffer(), 64, INT, other, 1, buffer(), 1000, INT, other, 1, WORLD, RSMPI_STATUS_IGNORE);
        MPI_Sendrecv_replace(buffer(), 128, INT, other, 2, RSMPI_ANY_SOURCE, 2, WORLD, &mut status);
    }
    assert_eq!((status.MPI_SOURCE, status.MPI_TAG, byte_count(&status)), (other, 2, 512));
}

/// Each of the nine ways to complete requests gets messages of 1 to 300 bytes, with statuses and without.
pub fn completions(rank: i32) {
    const MESSAGES: usize = 300;
    for (form, wants_statuses) in (0..9).flat_map(|form| [(form, true), (form, false)]) {
        let mut requests = [raw!(RSMPI_REQUEST_NULL); MESSAGES];
        let mut statuses = [zeroed(); MESSAGES];
        let (one, many) = match wants_statuses {
            true => (statuses.as_mut_ptr(), statuses.as_mut_ptr()),
            false => raw!((RSMPI_STATUS_IGNORE, RSMPI_STATUSES_IGNORE)),
        };
        for (bytes, request) in (1..).zip(&mut requests).filter(|_| rank == 1) {
            ok!(MPI_Irecv(buffer(), 4096, BYTE, 0, bytes, WORLD, request));
        }
        if rank == 1 && form >= 4 {
            // Nothing has been sent yet, so this finds nothing and must lose nothing.
            advance(form, &mut requests, one, many);
        }
        ok!(MPI_Barrier(WORLD));
        for (bytes, request) in (1..).zip(&mut requests).filter(|_| rank == 0) {
            ok!(MPI_Isend(buffer(), bytes, BYTE, 1, bytes, WORLD, request));
        }
        while requests.iter().any(|&request| request != raw!(RSMPI_REQUEST_NULL)) {
            advance(form, &mut requests, one, many);
        }
        if rank == 1 && wants_statuses {
            assert_eq!((statuses[0].MPI_SOURCE, statuses[0].MPI_TAG), (0, byte_count(&statuses[0])));
        }
    }
}

/// Forms from 4 on do not block.
fn advance(form: u32, requests: &mut [MPI_Request], one: *mut MPI_Status, many: *mut MPI_Status) {
    let next = requests.iter().position(|&request| request != raw!(RSMPI_REQUEST_NULL)).unwrap();
    let (count, all) = (requests.len() as i32, requests.as_mut_ptr());
    let (next, mut flag, mut index, mut indices) = (all.wrapping_add(next), 0, 0, vec![0; count as usize]);
    match form {
        0 => ok!(MPI_Wait(next, one)),
        1 => ok!(MPI_Waitany(count, all, &mut index, one)),
        2 => ok!(MPI_Waitsome(count, all, &mut index, indices.as_mut_ptr(), many)),
        3 => ok!(MPI_Waitall(count, all, many)),
        4 => ok!(MPI_Test(next, &mut flag, one)),
        5 => ok!(MPI_Testany(count, all, &mut index, &mut flag, one)),
        6 => ok!(MPI_Testsome(count, all, &mut index, indices.as_mut_ptr(), many)),
        7 => ok!(MPI_Testall(count, all, &mut flag, many)),
        _ => {
            ok!(MPI_Request_get_status(*next, &mut flag, one));
            // Having seen it complete, a program may wait for the request or just free it.
            match (flag, requests.iter().filter(|&&request| request == raw!(RSMPI_REQUEST_NULL)).count() % 2) {
                (0, _) => {}
                (_, 0) => ok!(MPI_Wait(next, one)),
                _ => ok!(MPI_Request_free(next)),
            }
        }
    }
}

/// Requests for 4 and 4,000 bytes are started ten times together and the first once more. A third is never started.
pub fn persistent(rank: i32) {
    let mut requests = [raw!(RSMPI_REQUEST_NULL); 3];
    for (count, request) in [1, 1000, 50].into_iter().zip(&mut requests) {
        match rank {
            0 => ok!(MPI_Send_init(buffer(), count, INT, 1, count, WORLD, request)),
            _ => ok!(MPI_Recv_init(buffer(), 1024, INT, RSMPI_ANY_SOURCE, count, WORLD, request)),
        }
    }
    for _ in 0..10 {
        ok! {
            MPI_Startall(2, requests.as_mut_ptr());
            MPI_Waitall(3, requests.as_mut_ptr(), RSMPI_STATUSES_IGNORE);
        }
    }
    ok! {
        MPI_Start(&mut requests[0]);
        MPI_Wait(&mut requests[0], RSMPI_STATUS_IGNORE);
        MPI_Wait(&mut requests[0], RSMPI_STATUS_IGNORE);
    }
    for request in &mut requests {
        ok!(MPI_Request_free(request));
    }
}

/// A persistent request for 4 bytes is made and used while measurement is paused, and used twice more after that.
pub fn paused(rank: i32) {
    let mut request = zeroed();
    ok!(MPI_Pcontrol(0));
    match rank {
        0 => ok!(MPI_Send_init(buffer(), 1, INT, 1, 0, WORLD, &mut request)),
        _ => ok!(MPI_Recv_init(buffer(), 1, INT, 0, 0, WORLD, &mut request)),
    }
    for _ in 0..3 {
        ok!(MPI_Start(&mut request); MPI_Wait(&mut request, RSMPI_STATUS_IGNORE); MPI_Pcontrol(1));
    }
    ok!(MPI_Request_free(&mut request));
}

/// Messages of 1, 2 and 4 bytes are probed before they are received. Each counts once.
pub fn matched(rank: i32) {
    let reversed = split(0, -rank);
    if rank == 0 {
        return [1, 2, 4].into_iter().for_each(|bytes| ok!(MPI_Send(buffer(), bytes, BYTE, 0, bytes, reversed)));
    }
    let (mut message, mut request, mut flag, mut status) = (zeroed(), zeroed(), 0, zeroed());
    ok! {
        MPI_Probe(1, 1, reversed, &mut status);
        MPI_Iprobe(1, 1, reversed, &mut flag, &mut status);
        MPI_Recv(buffer(), 100, BYTE, 1, 1, reversed, RSMPI_STATUS_IGNORE);
        MPI_Mprobe(RSMPI_ANY_SOURCE, 2, reversed, &mut message, RSMPI_STATUS_IGNORE);
        MPI_Mrecv(buffer(), 100, BYTE, &mut message, RSMPI_STATUS_IGNORE);
    }
    flag = 0;
    while flag == 0 {
        ok!(MPI_Improbe(RSMPI_ANY_SOURCE, RSMPI_ANY_TAG, reversed, &mut flag, &mut message, &mut status));
    }
    ok! {
        MPI_Imrecv(buffer(), 100, BYTE, &mut message, &mut request);
        MPI_Wait(&mut request, RSMPI_STATUS_IGNORE);
    }
    assert_eq!((status.MPI_SOURCE, byte_count(&status)), (1, 4));
}

/// Calls that move no message, and then one message from rank 0 that is empty.
pub fn no_message(rank: i32) {
    let (nobody, ignore) = raw!((RSMPI_PROC_NULL, RSMPI_STATUS_IGNORE));
    let (mut requests, mut message, mut index, mut status) = ([zeroed(); 5], zeroed(), 0, zeroed());
    ok! {
        MPI_Send(buffer(), 1, INT, nobody, 0, WORLD);
        MPI_Recv(buffer(), 1, INT, nobody, 0, WORLD, ignore);
        MPI_Sendrecv(buffer(), 1, INT, nobody, 0, buffer(), 1, INT, nobody, 0, WORLD, ignore);
        MPI_Mprobe(nobody, 0, WORLD, &mut message, ignore);
        MPI_Mrecv(buffer(), 1, INT, &mut message, ignore);
        MPI_Mprobe(nobody, 0, WORLD, &mut message, ignore);
        MPI_Imrecv(buffer(), 1, INT, &mut message, &mut requests[0]);
        MPI_Isend(buffer(), 1, INT, nobody, 0, WORLD, &mut requests[1]);
        MPI_Irecv(buffer(), 1, INT, nobody, 0, WORLD, &mut requests[2]);
        MPI_Irecv(buffer(), 1, INT, nobody, 0, WORLD, &mut requests[3]);
        MPI_Irecv(buffer(), 1, INT, 1 - rank, 99, WORLD, &mut requests[4]);
        MPI_Cancel(&mut requests[4]);
        MPI_Waitall(5, requests.as_mut_ptr(), RSMPI_STATUSES_IGNORE);
        MPI_Waitany(5, requests.as_mut_ptr(), &mut index, ignore);
        MPI_Waitall(0, null_mut(), RSMPI_STATUSES_IGNORE);
        MPI_Irecv(buffer(), 1, INT, RSMPI_ANY_SOURCE, 99, WORLD, &mut requests[0]);
        MPI_Cancel(&mut requests[0]);
        MPI_Wait(&mut requests[0], &mut status);
        MPI_Test_cancelled(&status, &mut index);
    }
    assert_eq!(index, 1);
    match rank {
        0 => ok!(MPI_Send(null_mut(), 0, INT, 1, 0, WORLD)),
        _ => ok!(MPI_Recv(null_mut(), 0, INT, 0, 0, WORLD, ignore)),
    }
}

/// One message of 4,100 MiB. Its blocks all lie on the same mebibyte, so it needs no memory.
pub fn huge(rank: i32) {
    let (mut block, mut datatype) = (vec![0u8; 1 << 20], zeroed());
    ok! {
        MPI_Type_create_hvector(4100, 1 << 20, 0, BYTE, &mut datatype);
        MPI_Type_commit(&mut datatype);
    }
    match rank {
        0 => ok!(MPI_Send(block.as_ptr().cast(), 1, datatype, 1, 0, WORLD)),
        _ => ok!(MPI_Recv(block.as_mut_ptr().cast(), 1, datatype, 0, 0, WORLD, RSMPI_STATUS_IGNORE)),
    }
    ok!(MPI_Type_free(&mut datatype));
}

/// Four threads at once each send 500 messages to their own rank and 5 to the other, of 1, 2, 4 or 8 bytes by thread.
/// Messages to the own rank keep the threads racing for the same handles however few cores there are.
pub fn threads(rank: i32) {
    let start = &std::sync::Barrier::new(4);
    let work = move |bytes: i32| {
        let (from, into, mut requests) = (buffer(), buffer(), [zeroed(); 2]);
        start.wait();
        for round in 0..505 {
            let peer = if round < 500 { rank } else { 1 - rank };
            ok! {
                MPI_Irecv(into, 100, BYTE, peer, bytes, WORLD, &mut requests[0]);
                MPI_Isend(from, bytes, BYTE, peer, bytes, WORLD, &mut requests[1]);
            }
            if round % 2 == 0 {
                ok!(MPI_Wait(&mut requests[0], RSMPI_STATUS_IGNORE));
            }
            ok!(MPI_Waitall(2, requests.as_mut_ptr(), RSMPI_STATUSES_IGNORE));
        }
    };
    std::thread::scope(|scope| [1, 2, 4, 8].map(|bytes| scope.spawn(move || work(bytes)).thread().id()));
}
