//! Real faults, as opposed to signals that are sent.

use std::hint::black_box;
use std::os::fd::AsRawFd;
use std::ptr::null_mut;
use std::sync::Barrier;

/// Takes the way of every panic under `panic = "abort"`.
pub extern "C" fn panic_without_unwinding() {
    struct AbortOnDrop;
    impl Drop for AbortOnDrop {
        fn drop(&mut self) {
            std::process::abort();
        }
    }
    let _abort = AbortOnDrop;
    panic!("as planned");
}

pub fn write_to_nowhere() {
    // SAFETY: none; this is meant to fault.
    unsafe { black_box(std::ptr::dangling_mut::<u64>()).write_volatile(1) };
}

pub fn in_many_threads() {
    let together = Barrier::new(8);
    let crash = || {
        together.wait();
        write_to_nowhere();
    };
    std::thread::scope(|scope| (0..8).for_each(|_| _ = scope.spawn(crash)));
}

pub fn read_past_a_file() {
    std::fs::write("empty", "").unwrap();
    let file = std::fs::File::open("empty").unwrap();
    // SAFETY: none; the mapping has no file behind it, so the read is meant to fault.
    unsafe {
        libc::mmap(null_mut(), 4096, libc::PROT_READ, libc::MAP_SHARED, file.as_raw_fd(), 0)
            .cast::<u8>()
            .read_volatile()
    };
}

pub fn overflow_the_stack() {
    rtau::scope!("recurse");
    if black_box([true; 512])[0] {
        overflow_the_stack();
    }
}

/// glibc notices this, and aborts, while it holds the lock of the heap.
pub fn free_twice() {
    // SAFETY: none; this is meant to abort.
    unsafe {
        let (block, _neighbour) = (black_box(libc::malloc(4096)), black_box(libc::malloc(4096)));
        libc::free(black_box(block));
        libc::free(black_box(block));
    }
}

/// A fault that no instruction repeats. Crash reporters pass one on like this.
pub fn report_a_fault(signal: i32) {
    // SAFETY: zeros are a valid `siginfo_t`, and this only signals the thread itself.
    unsafe {
        let mut info: libc::siginfo_t = std::mem::zeroed();
        (info.si_signo, info.si_code) = (signal, 1);
        libc::syscall(libc::SYS_rt_tgsigqueueinfo, libc::getpid(), libc::gettid(), signal, &raw const info);
    }
}
