//! A program whose global allocator runs timers while it holds its lock, from before `main` on.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::hint::black_box;
use std::sync::Mutex;
use std::time::Duration;

/// Allocating one of these sizes makes the allocator do something under its lock.
const MISUSE: usize = 100_001;
const CRASH: usize = 100_002;
const STOP: usize = 100_003;

thread_local! {
    /// Stands for the lock of a thread's own arena, held by a call that a signal has interrupted.
    static IS_IN_HANDLER: Cell<bool> = const { Cell::new(false) };
}

struct Locking(Mutex<()>);

// SAFETY: all memory is the system allocator's.
unsafe impl GlobalAlloc for Locking {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if IS_IN_HANDLER.replace(false) {
            std::process::abort();
        }
        let _lock = self.0.lock();
        rtau::scope!("alloc");
        match layout.size() {
            MISUSE => drop([rtau::start("first"), rtau::start("second")]),
            CRASH => std::process::abort(),
            // SAFETY: this only signals the thread itself.
            STOP => _ = unsafe { libc::raise(libc::SIGTERM) },
            _ => {}
        }
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let _lock = self.0.lock();
        rtau::scope!("dealloc");
        // SAFETY: the caller's promises are passed on.
        unsafe { System.dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Locking = Locking(Mutex::new(()));

#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn before_main() {
        allocate(1);
    }
    before_main
};

fn allocate(size: usize) {
    black_box(Vec::<u8>::with_capacity(size));
}

fn overflow_the_stack() {
    if black_box([true; 512])[0] {
        overflow_the_stack();
    }
    black_box(());
}

fn ten_blocks() {
    rtau::scope!("ten blocks");
    (0..10).for_each(|_| allocate(8));
}

fn exit_from_a_handler() {
    extern "C" fn leave(_: i32) {
        IS_IN_HANDLER.set(true);
        // SAFETY: `exit` is not async-signal-safe, but this signal interrupts only `raise`.
        unsafe { libc::exit(5) }
    }
    // SAFETY: the handler has the signature that `signal` asks for.
    unsafe {
        libc::signal(libc::SIGALRM, leave as *const () as usize);
        libc::raise(libc::SIGALRM);
    }
}

fn main() {
    // SAFETY: the limit is a valid local.
    unsafe { libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 }) };
    let scenario = std::env::args().nth(1).expect("name a scenario");
    ten_blocks();
    match scenario.as_str() {
        "threads" => std::thread::spawn(ten_blocks).join().unwrap(),
        "many" => (0..200).for_each(|_| ten_blocks()),
        "misuse" => allocate(MISUSE),
        "crash" => allocate(CRASH),
        "stop" => {
            allocate(STOP);
            std::thread::sleep(Duration::from_secs(100));
        }
        "alarm" => exit_from_a_handler(),
        "overflow" => overflow_the_stack(),
        other => panic!("there is no scenario {other}"),
    }
}
