use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{env, process, ptr, thread};

use rtau_perf::{Estimate, Machine, Plan, Refusal, Subject};

/// A fork makes every thread's pages fault again, so tests that count faults or fork take turns.
pub fn turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A plan that counts all of `names`, or `None` with the reason printed where the machine cannot.
pub fn plan(names: &[impl AsRef<str>], subject: Subject) -> Option<Plan> {
    let plan = Plan::new(&Machine::detect(), names, subject);
    if plan.refused().is_empty() {
        return Some(plan);
    }
    let is_the_machine = |refusal: &Refusal| {
        matches!(refusal, Refusal::NoPmu | Refusal::Filtered | Refusal::Paranoid { .. } | Refusal::NoBreakpointSlot)
    };
    assert!(plan.refused().iter().all(|(_, refusal)| is_the_machine(refusal)), "{:?}", plan.complaints());
    assert!(!is_emulated() || !is_root(), "{:?}", plan.complaints());
    crate::skipping::skip(&plan.complaints().join("; "));
    None
}

/// Whether this is the guest of `make test-pmu`, where counts are exact and no test may be skipped.
pub fn is_emulated() -> bool {
    env::var_os("RTAU_TEST_EMULATED_PMU").is_some()
}

pub fn is_root() -> bool {
    // SAFETY: the call has no preconditions.
    unsafe { libc::geteuid() == 0 }
}

/// Each metric over `work`, read with `read`.
pub fn measure(plan: &Plan, read: impl Fn(&mut [u64]) -> std::io::Result<()>, work: impl FnOnce()) -> Vec<Estimate> {
    let (mut before, mut after) = (vec![1; plan.width()], vec![1; plan.width()]);
    read(&mut after).unwrap();
    read(&mut before).unwrap();
    work();
    read(&mut after).unwrap();
    let difference: Vec<u64> = after.iter().zip(&before).map(|(after, before)| after.wrapping_sub(*before)).collect();
    plan.metrics().iter().map(|metric| metric.estimate(&difference)).collect()
}

/// The value of each metric over `work`, on the calling thread.
pub fn count(plan: &Plan, work: impl FnOnce()) -> Vec<u64> {
    let reader = plan.open().unwrap().reader();
    measure(plan, |readings| reader.read(readings), work).iter().map(|estimate| estimate.value.unwrap()).collect()
}

/// Runs `test` on a thread without privileges. The raw system call, unlike libc's, changes only that thread.
pub fn as_ordinary_user(test: impl FnOnce() + Send) {
    const NOBODY: libc::c_long = 65534;
    thread::scope(|scope| {
        scope.spawn(|| {
            // SAFETY: the call takes no pointer.
            if is_root() && unsafe { libc::syscall(libc::SYS_setresuid, NOBODY, NOBODY, NOBODY) } != 0 {
                return crate::skipping::skip("this root cannot become another user");
            }
            test();
        });
    });
}

/// For a test that changes its whole process: starts the test again, and is true only in that new process.
pub fn is_in_own_process() -> bool {
    const MARK: &str = "RTAU_TEST_OWN_PROCESS";
    if env::var_os(MARK).is_some() {
        return true;
    }
    let _turn = turn();
    let mut again = process::Command::new(env::current_exe().unwrap());
    let output = again.args(["--exact", "--nocapture", thread::current().name().unwrap()]).env(MARK, "1").output();
    let output = output.unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && text.contains("1 passed"), "{text}");
    text.lines()
        .filter_map(|line| line.strip_prefix("SKIPPED ")?.split_once(": "))
        .for_each(|(_, why)| crate::skipping::skip(why));
    false
}

/// Causes exactly `pages` page faults.
pub fn touch_fresh_pages(pages: usize) {
    // SAFETY: the writes stay inside a new private mapping, which nothing else uses.
    unsafe {
        let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
        let (protection, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        let start = libc::mmap(ptr::null_mut(), pages * page, protection, flags, -1, 0);
        assert_ne!(start, libc::MAP_FAILED);
        libc::madvise(start, pages * page, libc::MADV_NOHUGEPAGE);
        (0..pages).for_each(|index| start.cast::<u8>().add(index * page).write_volatile(1));
        libc::munmap(start, pages * page);
    }
}

/// Runs exactly two instructions in each round.
#[inline(never)]
pub fn spin(rounds: u64) {
    // SAFETY: the loop changes only its own register and the flags.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("2: dec {0}", "jnz 2b", inout(reg) rounds => _, options(nomem, nostack));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("2: subs {0}, {0}, #1", "b.ne 2b", inout(reg) rounds => _, options(nomem, nostack));
    }
}
