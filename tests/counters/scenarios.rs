//! Programs whose events are known exactly. The first argument picks one, and `--nobody` gives up root first.
#![allow(unsafe_code)]

use std::sync::{Barrier, mpsc};
use std::{fs, ptr, thread};

use rtau::profiled;

/// The tests set a breakpoint here.
const WATCHED: usize = 0x1000_0000;

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    // SAFETY: none of these calls takes a pointer.
    unsafe {
        if arguments.iter().any(|argument| argument == "--nobody") && libc::geteuid() == 0 {
            assert_eq!(libc::setuid(65534), 0);
        }
    }
    map(WATCHED, 1);
    // Code that runs for the first time faults too, so it runs before the first timer.
    touch_fresh_pages(1);
    store(1);
    match arguments[1].as_str() {
        "nested" => (0..3).for_each(|_| outer()),
        "threads" => threads(),
        "only-a-worker" => thread::spawn(|| work(5, 5)).join().unwrap(),
        "many-threads" => many_threads(),
        "threads-in-turn" => threads_in_turn(),
        "fork" => fork(),
        "close-descriptors" => close_descriptors(),
        "loops" => loops(arguments[2].parse().unwrap()),
        other => panic!("there is no scenario {other}"),
    }
}

/// 0 lets the kernel choose the address.
fn map(address: usize, bytes: usize) -> *mut u8 {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | if address == 0 { 0 } else { libc::MAP_FIXED_NOREPLACE };
    // SAFETY: a new mapping, which replaces none.
    let start = unsafe { libc::mmap(address as _, bytes, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
    assert_ne!(start, libc::MAP_FAILED);
    start.cast()
}

fn touch_fresh_pages(pages: usize) {
    // SAFETY: the writes stay inside a new mapping, which nothing else uses.
    unsafe {
        let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
        let start = map(0, pages * page);
        libc::madvise(start.cast(), pages * page, libc::MADV_NOHUGEPAGE);
        (0..pages).for_each(|index| start.add(index * page).write_volatile(1));
        libc::munmap(start.cast(), pages * page);
    }
}

fn store(times: u64) {
    // SAFETY: `main` has mapped the address, and the word is only ever accessed atomically.
    let word = unsafe { std::sync::atomic::AtomicU64::from_ptr(ptr::with_exposed_provenance_mut(WATCHED)) };
    (0..times).for_each(|value| word.store(value, std::sync::atomic::Ordering::Relaxed));
}

/// The profiler's own code and stack are in memory after this, and so cause no later fault.
fn warm_up() {
    rtau::scope!("warm-up");
    for _ in 0..3 {
        rtau::scope!("first");
        rtau::scope!("second");
        rtau::scope!("third");
        std::hint::black_box([0_u8; 32 * 1024]);
    }
}

#[profiled(name = "work")]
fn work(pages: usize, stores: u64) {
    touch_fresh_pages(pages);
    store(stores);
}

fn outer() {
    warm_up();
    rtau::scope!("outer");
    touch_fresh_pages(10);
    work(100, 7);
    store(2);
    rtau::scope!("inner");
    work(1000, 70);
}

/// One thread ends, and the other is inside a timer when the process does.
fn threads() {
    warm_up();
    work(1, 1);
    thread::spawn(|| (warm_up(), work(20, 30))).join().unwrap();
    let (done, is_done) = mpsc::channel();
    let endless = thread::Builder::new().name("endless".into()).spawn(move || {
        rtau::scope!("never stopped");
        store(400);
        done.send(()).unwrap();
        loop {
            thread::park();
        }
    });
    endless.unwrap();
    is_done.recv().unwrap();
}

fn many_threads() {
    const THREADS: usize = 60;
    work(1, 1);
    let all_are_in = Barrier::new(THREADS);
    thread::scope(|scope| {
        for _ in 0..THREADS {
            scope.spawn(|| {
                work(1, 3);
                if all_are_in.wait().is_leader() {
                    fs::File::open("/").expect("the program still has descriptors");
                }
                all_are_in.wait();
            });
        }
    });
}

fn threads_in_turn() {
    let descriptors = || fs::read_dir("/proc/self/fd").unwrap().count();
    work(1, 1);
    let before = descriptors();
    (0..50).for_each(|_| thread::spawn(|| work(1, 2)).join().unwrap());
    assert_eq!(descriptors(), before);
}

#[profiled(name = "fork")]
fn fork() {
    work(1, 5);
    let mut status = -1;
    // SAFETY: the program has one thread, and the child uses no lock that the profiler's could hold.
    unsafe {
        match libc::fork() {
            0 => return work(1, 1000),
            child => libc::waitpid(child, &mut status, 0),
        };
    }
    assert_eq!(status, 0);
    work(1, 5);
}

fn close_descriptors() {
    work(1, 1);
    // SAFETY: the program itself has no descriptor above 2.
    (3..20_000).for_each(|descriptor| _ = unsafe { libc::close(descriptor) });
    work(1, 1);
}

/// Runs exactly two instructions in each round.
#[inline(never)]
fn spin(rounds: u64) {
    // SAFETY: the loop changes only its own register and the flags.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("2: dec {0}", "jnz 2b", inout(reg) rounds => _, options(nomem, nostack));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("2: subs {0}, {0}, #1", "b.ne 2b", inout(reg) rounds => _, options(nomem, nostack));
    }
}

#[profiled(name = "loops")]
fn loops(rounds: u64) {
    spin(rounds);
    leaf(rounds);
    leaf(rounds);
    rtau::scope!("empty");
}

#[profiled(name = "leaf")]
fn leaf(rounds: u64) {
    spin(rounds);
}
