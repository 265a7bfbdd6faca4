//! Jobs that make writing a merged profile hard. The second argument says how.

use std::ffi::{c_int, c_void};
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use crate::raw::*;

fn wait_for(file: &str) {
    while !Path::new(file).exists() {
        std::thread::sleep(Duration::from_millis(20));
    }
}

static CALLBACKS: AtomicU32 = AtomicU32::new(0);

/// As a library does to learn of `MPI_Finalize`.
fn hook_finalize() {
    type Address = *mut c_void;
    extern "C" fn copy(_: MPI_Comm, _: c_int, _: Address, _: Address, _: Address, keep: *mut c_int) -> c_int {
        raw!(keep.write(0));
        CALLBACKS.fetch_add(1, Relaxed);
        0
    }
    extern "C" fn delete(_: MPI_Comm, _: c_int, _: Address, _: Address) -> c_int {
        CALLBACKS.fetch_add(1, Relaxed);
        0
    }
    let mut key = 0;
    ok! {
        PMPI_Comm_create_keyval(Some(copy), Some(delete), &mut key, null_mut());
        PMPI_Comm_set_attr(RSMPI_COMM_SELF, key, null_mut());
    }
}

pub fn run() {
    let (how, mut rank) = (std::env::args().nth(2).unwrap(), 0);
    ok!(libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 }));
    ok!(MPI_Init(null_mut(), null_mut()); MPI_Comm_rank(WORLD, &mut rank));
    hook_finalize();
    // Each rank has a name and a thread count of its own.
    for _ in 0..=rank {
        std::thread::spawn(move || drop(rtau::start(format!("größe <{rank}>")))).join().unwrap();
    }
    if rank > 0 {
        ok!(MPI_Send(buffer(), rank, BYTE, 0, 0, WORLD));
    } else {
        let mut size = 0;
        ok!(MPI_Comm_size(WORLD, &mut size));
        (1..size).for_each(|from| ok!(MPI_Recv(buffer(), 9, BYTE, from, 0, WORLD, RSMPI_STATUS_IGNORE)));
    }
    ok!(MPI_Barrier(WORLD));
    match (how.as_str(), rank) {
        ("saved", _) => rtau::dump(),
        ("late", 1) => wait_for("profile.0.0.0"),
        ("dead", 1) => ok!(libc::raise(libc::SIGKILL)),
        ("full", 0) => {
            // There is room for this rank's own files, and not for those of all ranks.
            rtau::dump();
            let room = std::fs::metadata("profile.0.0.0").unwrap().len() + 2000;
            ok!(libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: room, rlim_max: room }));
            ok!(MPI_File_set_errhandler(RSMPI_FILE_NULL, RSMPI_ERRORS_ARE_FATAL));
        }
        _ => {}
    }
    ok!(MPI_Finalize());
    assert_eq!(CALLBACKS.load(Relaxed), 1);
    rtau::scope!("afterwards");
    match (how.as_str(), rank) {
        ("saved", _) => std::thread::sleep(Duration::from_millis(150)),
        ("crash", 1) => std::process::abort(),
        ("fail", 1) => std::process::exit(3),
        _ => {}
    }
}
