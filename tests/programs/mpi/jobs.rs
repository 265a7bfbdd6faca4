//! Ways for a job to start and end.

use crate::raw::*;
use std::{ffi::CString, process::Command};

pub fn greet(_: i32) {
    ok!(MPI_Barrier(WORLD));
}

/// Makes the calls that are allowed before `MPI_Init` and after `MPI_Finalize`.
pub fn outside_mpi() {
    let (mut flag, mut major, mut minor) = (7, 0, 0);
    ok!(MPI_Initialized(&mut flag); MPI_Get_version(&mut major, &mut minor));
    assert_eq!((flag, major), (0, MPI_VERSION as i32));
    ok!(MPI_Init(null_mut(), null_mut()); MPI_Finalize(); MPI_Finalized(&mut flag));
    assert_eq!(flag, 1);
}

/// Rank 1 aborts while the others wait for it.
pub fn abort(rank: i32) {
    ok!(MPI_Barrier(WORLD));
    if rank == 1 {
        ok!(MPI_Abort(WORLD, 42));
    }
    ok!(MPI_Barrier(WORLD));
}

/// Rank 1 panics, and finalises MPI as it unwinds.
pub fn panic(rank: i32) {
    rtau::scope!("step");
    ok!(MPI_Barrier(WORLD));
    assert!(rank != 1, "the mesh is inside out");
}

/// Each rank starts a profiled program, which inherits its variables and outlives its profile's first writing.
pub fn child(_: i32) {
    let run_helper =
        || assert!(Command::new(std::env::current_exe().unwrap()).arg("helper").status().unwrap().success());
    run_helper();
    ok!(MPI_Barrier(WORLD));
    // Exiting at once leaves no later save that could repair the file.
    ok!(MPI_Finalize());
    run_helper();
    raw!(libc::_exit(0))
}

pub fn helper() {
    rtau::scope!("helper");
}

/// Calls MPI as a C library that was loaded at run time would.
pub fn by_name(_: i32) {
    let mut size = 0;
    ok!(exported::<unsafe extern "C" fn(MPI_Datatype, *mut i32) -> i32>(c"MPI_Type_size")(INT, &mut size));
    assert_eq!(size, 4);
}

pub fn barriers(_: i32) {
    // SAFETY: the world is alive.
    (0..3).for_each(|_| _ = unsafe { MPI_Barrier(WORLD) });
}

/// The launched rank spawns one more process of this scenario, and sends it 4 bytes.
pub fn spawn(_: i32) {
    let mut other = zeroed();
    ok!(MPI_Comm_get_parent(&mut other));
    if other == raw!(RSMPI_COMM_NULL) {
        let program = CString::new(std::env::current_exe().unwrap().into_os_string().into_encoded_bytes()).unwrap();
        let mut arguments = [c"spawn".as_ptr().cast_mut(), null_mut()];
        ok! {
            MPI_Comm_spawn(program.as_ptr(), arguments.as_mut_ptr(), 1, RSMPI_INFO_NULL, 0, WORLD, &mut other, &mut 0);
            MPI_Send(buffer(), 1, INT, 0, 0, other);
        }
    } else {
        ok!(MPI_Recv(buffer(), 1, INT, 0, 0, other, RSMPI_STATUS_IGNORE));
    }
    ok!(MPI_Comm_disconnect(&mut other));
}

pub fn spawn_twice(rank: i32) {
    (0..2).for_each(|_| spawn(rank));
}

/// Of three messages to itself, a rank sends the second in a pause, though its receive is posted before.
pub fn pcontrol(rank: i32) {
    for (bytes, level) in [(1, 1), (2, 0), (4, 1)] {
        let mut request = zeroed();
        ok!(MPI_Irecv(buffer(), 8, BYTE, rank, 0, WORLD, &mut request); MPI_Pcontrol(level));
        ok!(MPI_Send(buffer(), bytes, BYTE, rank, 0, WORLD); MPI_Wait(&mut request, RSMPI_STATUS_IGNORE));
        ok!(MPI_Pcontrol(1));
    }
}

/// Runs a whole program that was built as a library.
pub fn call_main(library: &str) {
    let path = std::ffi::CString::new(library).unwrap();
    let main = raw!(libc::dlsym(libc::dlopen(path.as_ptr(), libc::RTLD_NOW), c"main".as_ptr()));
    assert!(!main.is_null());
    let main =
        raw!(std::mem::transmute::<*mut libc::c_void, extern "C" fn(i32, *const *const libc::c_char) -> i32>(main));
    assert_eq!(main(1, [path.as_ptr(), std::ptr::null()].as_ptr()), 0);
}
