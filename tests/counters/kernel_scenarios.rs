//! Programs whose work in the kernel is known exactly. The first argument picks one.
//!
//! `--nobody` gives up root first. `--tracefs` mounts tracefs first, in a mount namespace of this process's own.
//! `--no-allowance` hides `perf_event_mlock_kb` in such a namespace, so that `ulimit -l` alone sizes the rings.
//! `--for-all` lets every user read it. That holds for the whole machine, so it is only for the emulated guest.
#![allow(unsafe_code)]

use std::ffi::CStr;
use std::io::{Read, Write};
use std::process::Command;
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{fs, ptr, thread};

use rtau::{profiled, scope};

/// The exit status that says that nothing can be mounted.
const UNPRIVILEGED: i32 = 77;

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    let has = |flag: &str| arguments.iter().any(|argument| argument == flag);
    if has("--tracefs") && !mount_privately(c"nodev", c"/sys/kernel/tracing", c"tracefs", 0)
        || has("--no-allowance")
            && !mount_privately(c"/dev/null", c"/proc/sys/kernel/perf_event_mlock_kb", c"none", libc::MS_BIND)
    {
        std::process::exit(UNPRIVILEGED);
    }
    if has("--for-all") {
        let script = "cd /sys/kernel/tracing; chmod a+rx . events; cd events; chmod -R a+rX raw_syscalls irq sched";
        assert!(Command::new("sh").args(["-ec", script]).status().unwrap().success());
    }
    // SAFETY: none of these calls takes a pointer. The last one makes /proc/self readable again.
    unsafe {
        if has("--nobody") && libc::geteuid() == 0 {
            assert_eq!((libc::setuid(65534), libc::prctl(libc::PR_SET_DUMPABLE, 1)), (0, 0));
        }
    }
    // Code that runs for the first time faults too, so it runs before the first timer.
    touch_fresh_pages(1);
    ask_for_parent(1);
    match arguments[1].as_str() {
        "nothing" => _ = rtau::start("nothing"),
        "exact" => (0..3).for_each(|_| exact()),
        "save-in-finalize" => save_in_finalize(),
        "file-mode" => file_mode(),
        "major-fault" => major_fault(),
        "switches" => switches(),
        "slow-read" => slow_read(),
        "flood" => flood(arguments[2].parse().unwrap(), arguments[3].parse().unwrap()),
        "blocked-worker" => blocked_worker(),
        "until-input-ends" => _ = (work(20, 0), println!(), std::io::stdin().read(&mut [0])),
        "paused" => paused(),
        "threads-in-turn" => threads_in_turn(),
        "timer-in-fork-handler" => timer_in_fork_handler(),
        "close-descriptors" => close_descriptors(),
        "with-a-child" => with_a_child(&arguments[0]),
        "child" => _ = (ask_for_parent(700), touch_fresh_pages(200)),
        "stranger" => stranger(),
        "half-in-kernel" => half_in_kernel(),
        other => panic!("there is no scenario {other}"),
    }
}

fn mount_privately(source: &CStr, place: &CStr, kind: &CStr, flags: libc::c_ulong) -> bool {
    let (private, none) = (libc::MS_REC | libc::MS_PRIVATE, ptr::null());
    // SAFETY: the names end in a NUL, and the other pointers may be null.
    unsafe {
        libc::unshare(libc::CLONE_NEWNS) == 0
            && libc::mount(none, c"/".as_ptr(), none, private, none.cast()) == 0
            && libc::mount(source.as_ptr(), place.as_ptr(), kind.as_ptr(), flags, none.cast()) == 0
    }
}

/// Threads that start later inherit this.
fn stay_on_this_cpu() {
    // SAFETY: the set is a plain bit mask of the stated size.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::CPU_SET(libc::sched_getcpu() as usize, &mut set);
        assert_eq!(libc::sched_setaffinity(0, size_of_val(&set), &set), 0);
    }
}

fn touch_fresh_pages(pages: usize) {
    // SAFETY: the writes stay inside a new mapping, which nothing else uses.
    unsafe {
        let (page, access) = (libc::sysconf(libc::_SC_PAGESIZE) as usize, libc::PROT_READ | libc::PROT_WRITE);
        let start = libc::mmap(ptr::null_mut(), pages * page, access, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1, 0);
        libc::madvise(start, pages * page, libc::MADV_NOHUGEPAGE);
        (0..pages).for_each(|index| start.cast::<u8>().add(index * page).write_volatile(1));
        libc::munmap(start, pages * page);
    }
}

fn ask_for_parent(times: u64) {
    (0..times).for_each(|_| _ = std::os::unix::process::parent_id());
}

/// The profiler's own code and stack are in memory after this, and so cause no later fault.
fn warm_up() {
    scope!("warm-up");
    for _ in 0..3 {
        scope!("first");
        work(1, 1);
        scope!("second");
        scope!("third");
        std::hint::black_box([0_u8; 32 * 1024]);
    }
}

#[profiled(name = "work")]
fn work(pages: usize, calls: u64) {
    touch_fresh_pages(pages);
    ask_for_parent(calls);
}

fn exact() {
    warm_up();
    scope!("outer");
    touch_fresh_pages(10);
    work(100, 7);
    ask_for_parent(2);
    scope!("inner");
    work(1000, 70);
}

/// Prints how many there were by the kernel's own count, which is 0 on a file system in memory.
fn major_fault() {
    use std::os::fd::AsRawFd;
    let mut file = fs::File::options().read(true).write(true).create_new(true).open("data").unwrap();
    file.write_all(&[1; 4096]).and_then(|()| file.sync_all()).unwrap();
    warm_up();
    // SAFETY: the read is inside a new mapping of the file.
    unsafe {
        libc::posix_fadvise(file.as_raw_fd(), 0, 0, libc::POSIX_FADV_DONTNEED);
        let start = libc::mmap(ptr::null_mut(), 4096, libc::PROT_READ, libc::MAP_SHARED, file.as_raw_fd(), 0);
        let before = usage().ru_majflt;
        let timer = rtau::start("load");
        start.cast::<u8>().read_volatile();
        drop(timer);
        println!("{}", usage().ru_majflt - before);
    }
}

fn usage() -> libc::rusage {
    // SAFETY: zeros are a valid `rusage`, and the call fills it in.
    unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_THREAD, &mut usage);
        usage
    }
}

/// Asks three times as `--io` does, and three times as a program does.
fn file_mode() {
    use std::os::fd::AsRawFd;
    let file = fs::File::open(".").unwrap();
    scope!("ask");
    for _ in 0..3 {
        let mode = rtau::__private::preload::unrecorded_file_mode(file.as_raw_fd());
        // SAFETY: zeros are a valid `stat`, and the call fills it in.
        unsafe {
            let mut status: libc::stat = std::mem::zeroed();
            libc::syscall(libc::SYS_fstat, libc::c_long::from(file.as_raw_fd()), &raw mut status);
            assert_eq!((mode, mode & libc::S_IFMT), (status.st_mode, libc::S_IFDIR));
        }
    }
}

/// Prints the microseconds that the save took.
fn save_in_finalize() {
    scope!("MPI_Finalize()");
    let start = Instant::now();
    rtau::dump();
    println!("{}", start.elapsed().as_micros());
}

/// Starts a thread that runs for a moment at each message. If it may be real-time, no other task gets in before it.
fn start_rival() -> (mpsc::Sender<()>, bool) {
    let ((wake, woken), (ready, is_ready)) = (mpsc::channel(), mpsc::channel());
    let rival = move || {
        let priority = libc::sched_param { sched_priority: 1 };
        // SAFETY: the pointer is to a whole `sched_param`.
        ready.send(unsafe { libc::sched_setscheduler(0, libc::SCHED_FIFO, &priority) } == 0).unwrap();
        woken.iter().count()
    };
    thread::Builder::new().name("rival".into()).spawn(rival).unwrap();
    (wake, is_ready.recv().unwrap())
}

/// Prints whether the rival is real-time, and then the voluntary and the involuntary switches, counted inside the
/// timer and then outside it.
fn switches() {
    stay_on_this_cpu();
    let (rival, is_real_time) = start_rival();
    println!("{}", u8::from(is_real_time));
    thread::spawn(|| (0..u64::MAX).for_each(|round| _ = std::hint::black_box(round)));
    warm_up();
    let outside = usage();
    let timer = rtau::start("contested");
    let inside = usage();
    for _ in 0..20 {
        thread::sleep(Duration::from_millis(2));
        rival.send(()).unwrap();
    }
    let start = Instant::now();
    while usage().ru_nivcsw < inside.ru_nivcsw + 10 || start.elapsed() < Duration::from_millis(100) {
        (0..100_000).for_each(|round| _ = std::hint::black_box(round));
    }
    let inside = (inside, usage());
    drop(timer);
    for (before, after) in [inside, (outside, usage())] {
        println!("{} {}", after.ru_nvcsw - before.ru_nvcsw, after.ru_nivcsw - before.ru_nivcsw);
    }
}

fn wait_until_asleep(thread: i32) {
    let state = || fs::read_to_string(format!("/proc/self/task/{thread}/stat")).unwrap();
    while !state().contains(") S ") {
        thread::sleep(Duration::from_millis(1));
    }
}

fn slow_read() {
    warm_up();
    let (mut reader, mut writer) = std::io::pipe().unwrap();
    let (is_reading, must_wait) = mpsc::channel();
    thread::spawn(move || {
        must_wait.recv().unwrap();
        wait_until_asleep(std::process::id() as i32);
        thread::sleep(Duration::from_millis(50));
        writer.write_all(b"!").unwrap();
    });
    scope!("receive");
    is_reading.send(()).unwrap();
    reader.read_exact(&mut [0]).unwrap();
}

/// Runs on one CPU, as a bound rank does.
fn flood(calls: u64, rounds_of_faults: u64) {
    stay_on_this_cpu();
    warm_up();
    scope!("flood");
    ask_for_parent(calls);
    (0..rounds_of_faults).for_each(|_| touch_fresh_pages(1000));
}

/// The main thread has no timer, and the worker is still asleep in one when the process ends.
fn blocked_worker() {
    let (done, is_done) = mpsc::channel();
    thread::spawn(move || {
        warm_up();
        scope!("never stopped");
        touch_fresh_pages(400);
        // SAFETY: the call has no preconditions.
        done.send(unsafe { libc::gettid() }).unwrap();
        thread::sleep(Duration::from_secs(1000));
    });
    wait_until_asleep(is_done.recv().unwrap());
    touch_fresh_pages(300);
    thread::sleep(Duration::from_millis(50));
}

fn paused() {
    scope!("outer");
    rtau::pause();
    work(100, 100);
    thread::sleep(Duration::from_millis(50));
    rtau::resume();
}

fn threads_in_turn() {
    let descriptors = || fs::read_dir("/proc/self/fd").unwrap().count();
    warm_up();
    let before = descriptors();
    (0..10).for_each(|_| _ = thread::spawn(|| (warm_up(), work(5, 5))).join().unwrap());
    while descriptors() > before {
        thread::sleep(Duration::from_millis(1));
    }
}

fn close_descriptors() {
    work(1, 1);
    // SAFETY: the program itself has no descriptor above 2.
    (3..20_000).for_each(|descriptor| _ = unsafe { libc::close(descriptor) });
    work(1, 1);
}

/// The handler is older than the profiler's, and so runs first in the child.
fn timer_in_fork_handler() {
    extern "C" fn in_child() {
        work(1, 1);
    }
    let mut status = -1;
    // SAFETY: the handler is a safe function, after which the child only exits. `status` is writable.
    unsafe {
        libc::pthread_atfork(None, None, Some(in_child));
        work(1, 1);
        match libc::fork() {
            0 => libc::_exit(0),
            child => libc::waitpid(child, &mut status, 0),
        };
    }
    assert_eq!(status, 0);
    scope!("after");
    touch_fresh_pages(300);
}

/// Prints the id of this process, and that of a child that has no timers.
fn with_a_child(program: &str) {
    work(10, 500);
    let mut child = Command::new(program).arg("child").spawn().unwrap();
    println!("{} {}", std::process::id(), child.id());
    assert!(child.wait().unwrap().success());
    let _ = std::io::stdin().read(&mut [0]);
}

/// Has no timers, and works once its input ends.
fn stranger() {
    fs::write("/proc/self/comm", "stranger").unwrap();
    println!();
    let _ = std::io::stdin().read(&mut [0]);
    ask_for_parent(900);
    touch_fresh_pages(200);
}

fn half_in_kernel() {
    let for_60_ms_of_cpu_time = |round: &mut dyn FnMut()| {
        let used = || {
            let libc::rusage { ru_utime: user, ru_stime: system, .. } = usage();
            (user.tv_sec + system.tv_sec) * 1_000_000 + user.tv_usec + system.tv_usec
        };
        let end = used() + 60_000;
        while used() < end {
            round();
        }
    };
    let (mut zeros, mut buffer) = (fs::File::open("/dev/zero").unwrap(), vec![1; 1 << 20]);
    let timer = rtau::start("zeros");
    for_60_ms_of_cpu_time(&mut || zeros.read_exact(&mut buffer).unwrap());
    drop(timer);
    scope!("spin");
    for_60_ms_of_cpu_time(&mut || (0..100_000).for_each(|round| _ = std::hint::black_box(round)));
}
