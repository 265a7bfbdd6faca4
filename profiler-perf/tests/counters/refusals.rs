//! Each cause of a refusal, provoked for real.

use std::fs::File;
use std::io::Seek;
use std::os::fd::AsRawFd;
use std::sync::atomic::AtomicU64;

use rtau_perf::{Machine, Plan, Refusal, Subject};

use crate::support::*;

fn attempt(names: &[impl AsRef<str>]) -> Plan {
    Plan::new(&Machine::detect(), names, Subject::Thread)
}

fn names(plan: &Plan) -> Vec<&str> {
    plan.metrics().iter().map(|metric| metric.name.as_str()).collect()
}

#[test]
fn without_a_pmu_one_line_says_so_and_the_rest_is_counted() {
    if !Machine::detect().core_pmus().is_empty() || plan(&["faults"], Subject::Thread).is_none() {
        return crate::skipping::skip("this needs software events and no PMU");
    }
    let plan = attempt(&["ipc", "faults", "PAPI_L3_TCM", "r1c0"]);
    assert_eq!(names(&plan), ["page-faults"]);
    assert_eq!(
        plan.complaints(),
        [format!("cannot count cycles, instructions, PAPI_L3_TCM, r1c0: {}", Refusal::NoPmu)]
    );
}

#[test]
fn what_would_always_read_zero_is_refused() {
    assert!(attempt(&["cs:u"]).complaints()[0].contains("would always read 0"));
    if Machine::detect().paranoia() != Some(2) || plan(&["faults"], Subject::Thread).is_none() {
        return crate::skipping::skip("this needs perf_event_paranoid=2");
    }
    as_ordinary_user(|| {
        let plan = attempt(&["context-switches", "cpu-migrations", "page-faults", "task-clock"]);
        assert_eq!(names(&plan), ["page-faults", "task-clock"]);
        assert_eq!(plan.metrics().iter().map(|metric| metric.kernel_refused).collect::<Vec<_>>(), [true, false]);
        let reason = Refusal::Paranoid { level: 2, needed: 1 };
        assert_eq!(plan.complaints(), [format!("cannot count context-switches, cpu-migrations: {reason}")]);
    });
}

#[test]
fn breakpoints_beyond_the_debug_registers_are_refused() {
    // Another test's forked child would hold the registers of the trial openings for a moment.
    if !is_in_own_process() {
        return;
    }
    let words = [const { AtomicU64::new(0) }; 20];
    let watches: Vec<String> = words.iter().map(|word| format!("mem:{:p}/8:w", word.as_ptr())).collect();
    if plan(&watches[..1], Subject::Thread).is_none() {
        return;
    }
    let plan = attempt(&watches);
    assert_eq!(names(&plan), watches[..plan.metrics().len()]);
    assert!(plan.refused().len() >= 4 && plan.refused().iter().all(|(_, why)| *why == Refusal::NoBreakpointSlot));
    plan.open().unwrap();
}

#[test]
fn counters_take_none_of_the_programs_descriptors_or_else_a_quarter_and_give_theirs_back() {
    if !is_in_own_process() {
        return;
    }
    let Some(plan) = plan(&["page-faults"], Subject::Thread) else { return };
    for (hard, theirs, lost) in [(100, 36, 0), (64, 16, 16)] {
        // SAFETY: the limit is a valid structure.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &libc::rlimit { rlim_cur: 64, rlim_max: hard }) }, 0);
        let programs = std::iter::from_fn(|| File::open("/").ok()).collect::<Vec<_>>().len() - lost;
        let open: Vec<_> = std::iter::from_fn(|| plan.open().ok()).take(theirs).collect();
        assert_eq!(plan.open().err(), (hard == 64).then_some(Refusal::Descriptors(64)));
        let files: Vec<_> = std::iter::from_fn(|| File::open("/").ok()).collect();
        assert_eq!((open.len(), files.len(), files[0].as_raw_fd()), (theirs, programs, 3));
    }
    plan.open().unwrap();
}

#[test]
fn a_program_that_closes_all_descriptors_keeps_its_next_files_to_itself() {
    if !is_in_own_process() {
        return;
    }
    let Some(plan) = plan(&["page-faults"], Subject::Thread) else { return };
    // SAFETY: the limit is a valid structure.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &libc::rlimit { rlim_cur: 700, rlim_max: 700 }) }, 0);
    let (counters, mut readings) = (plan.open().unwrap(), vec![0; plan.width()]);
    let reader = counters.reader();
    // SAFETY: this process is the test's own, and the counters expect to lose their descriptor.
    (3..1024).for_each(|descriptor| _ = unsafe { libc::close(descriptor) });
    let open = || File::open("/proc/self/exe");
    let mut files: Vec<_> = (0..20).map(|_| open().unwrap()).collect();
    assert!(reader.read(&mut readings).is_err());
    // With this many, one has the counters' number.
    files.extend((0..600).map_while(|_| open().ok()));
    assert!(counters.read(&mut readings).is_err());
    drop((counters, reader));
    assert!(files.iter_mut().all(|file| file.stream_position().unwrap() == 0));
}

#[test]
fn a_container_filter_is_named_and_cpu_time_goes_on() {
    let step = |code: u32, k, jf| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut steps = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, libc::SYS_perf_event_open as u32, 1),
        step(libc::BPF_RET | libc::BPF_K, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32, 0),
        step(libc::BPF_RET | libc::BPF_K, libc::SECCOMP_RET_ALLOW, 0),
    ];
    if !is_in_own_process() {
        return;
    }
    let filter = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    // SAFETY: the filter outlives the call, and only makes one system call of this thread fail.
    let installed = unsafe {
        libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0
            && libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &filter) == 0
    };
    if !installed {
        return crate::skipping::skip("this kernel has no seccomp filters");
    }
    let plan = attempt(&["cycles", "page-faults", "CPU_TIME"]);
    assert_eq!(names(&plan), ["THREAD_CPU_TIME"]);
    assert_eq!(plan.complaints(), [format!("cannot count cycles, page-faults: {}", Refusal::Filtered)]);
}
