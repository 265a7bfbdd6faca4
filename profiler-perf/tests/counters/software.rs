//! What every machine can count.

use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;
use std::{mem, thread};

use rtau_perf::kernel::{Sources, Step, Stream};
use rtau_perf::{Estimate, Plan, Subject};

use crate::support::*;

fn watch(word: &AtomicU64) -> String {
    format!("mem:{:p}/8:w", word.as_ptr())
}

fn store(word: &AtomicU64, times: u64) {
    (0..times).for_each(|value| word.store(value, Relaxed));
}

fn faults_and_stores_are_exact() {
    let word = AtomicU64::new(0);
    let Some(plan) = plan(&["page-faults", &watch(&word), "task-clock"], Subject::Thread) else { return };
    let work = |pages, stores| {
        touch_fresh_pages(pages);
        store(&word, stores);
    };
    count(&plan, || work(1, 1));
    assert_eq!(count(&plan, || work(300, 200))[..2], [300, 200]);
}

#[test]
fn faults_and_stores_are_exact_for_this_user() {
    let _turn = turn();
    faults_and_stores_are_exact();
}

#[test]
fn faults_and_stores_are_exact_for_an_ordinary_user() {
    let _turn = turn();
    as_ordinary_user(faults_and_stores_are_exact);
}

#[test]
fn each_thread_counts_its_own_and_another_can_read_it() {
    let word = AtomicU64::new(0);
    let Some(plan) = plan(&[watch(&word)], Subject::Thread) else { return };
    let read_elsewhere = |stores| {
        let counters = plan.open().unwrap();
        let read =
            |readings: &mut [u64]| thread::scope(|scope| scope.spawn(|| counters.read(readings)).join().unwrap());
        measure(&plan, read, || store(&word, stores))[0].value
    };
    let counts =
        thread::scope(|scope| [10, 200].map(|n| scope.spawn(move || read_elsewhere(n))).map(|t| t.join().unwrap()));
    assert_eq!(counts, [Some(10), Some(200)]);
}

#[test]
fn cpu_time_leaves_out_sleep() {
    let plan = plan(&["cpu_time"], Subject::Thread).unwrap();
    assert!(plan.metrics()[0].is_time);
    let nanoseconds = count(&plan, || thread::sleep(Duration::from_millis(200)))[0];
    assert!((1..100_000_000).contains(&nanoseconds), "{nanoseconds}");
}

fn allowed_cpus() -> Vec<usize> {
    // SAFETY: a zeroed set is valid, and the kernel writes no more than its size.
    unsafe {
        let mut set: libc::cpu_set_t = mem::zeroed();
        libc::sched_getaffinity(0, size_of_val(&set), &mut set);
        (0..libc::CPU_SETSIZE as usize).filter(|&cpu| libc::CPU_ISSET(cpu, &set)).collect()
    }
}

fn move_to(cpu: usize) {
    // SAFETY: a zeroed set is valid, and the kernel reads no more than its size.
    unsafe {
        let mut set: libc::cpu_set_t = mem::zeroed();
        libc::CPU_SET(cpu, &mut set);
        assert_eq!(libc::sched_setaffinity(0, size_of_val(&set), &set), 0);
    }
}

#[test]
fn a_count_that_ran_part_of_the_time_is_scaled_and_one_that_never_ran_is_not_counted() {
    let [counted, other, ..] = allowed_cpus()[..] else { return crate::skipping::skip("this needs two CPUs") };
    let word = AtomicU64::new(0);
    let Some(plan) = plan(&[watch(&word)], Subject::Thread) else { return };
    move_to(other);
    let counters = plan.open_on_cpu(counted as u32).unwrap();
    let store_on = |cpus: &[usize]| {
        let work = || {
            for &cpu in cpus {
                move_to(cpu);
                store(&word, 500);
                spin(1_000_000);
            }
        };
        measure(&plan, |readings| counters.read(readings), work)[0]
    };
    assert_eq!(store_on(&[other]), Estimate { value: None, share: 0.0 });
    let Estimate { value, share } = store_on(&[counted, other]);
    assert!(0.0 < share && share < 1.0, "{share}");
    assert!(value.unwrap().abs_diff((500.0 / share) as u64) <= 1, "{value:?} at {share}");
}

fn faults_of(plan: &Plan, script: &str) -> u64 {
    let counters = plan.open().unwrap();
    let work = || {
        touch_fresh_pages(5000);
        assert!(Command::new("sh").args(["-c", script]).status().unwrap().success());
    };
    measure(plan, |readings| counters.read(readings), work)[0].value.unwrap()
}

#[test]
fn commands_are_counted_with_their_children_and_without_their_starter() {
    let _turn = turn();
    let Some(plan) = plan(&["page-faults"], Subject::Commands) else { return };
    let alone = faults_of(&plan, ":");
    assert!((1..5000).contains(&alone), "{alone}");
    assert!(faults_of(&plan, "for i in 1 2 3 4 5 6; do /bin/sh -c :; done") > 4 * alone);
}

#[test]
fn a_forked_child_cannot_read_its_parents_counters() {
    let _turn = turn();
    let Some(plan) = plan(&[if is_emulated() { "instructions" } else { "faults" }], Subject::Thread) else { return };
    let (reader, mut readings) = (plan.open().unwrap().reader(), vec![0; plan.width()]);
    // The bare system call runs no fork handlers, like `_Fork`.
    for is_bare in [false, true] {
        let mut status = -1;
        // SAFETY: the child only reads, which allocates nothing, and exits.
        unsafe {
            match if is_bare { libc::syscall(libc::SYS_clone, libc::SIGCHLD, 0, 0, 0, 0) as _ } else { libc::fork() } {
                0 => libc::_exit(reader.read(&mut readings).is_ok().into()),
                child => libc::waitpid(child, &mut status, 0),
            };
        }
        assert_eq!(status, 0);
    }
    reader.read(&mut readings).unwrap();
}

#[test]
fn a_reading_is_no_cancellation_point() {
    const CANCEL_DISABLE: i32 = 1;
    unsafe extern "C" {
        fn pthread_setcancelstate(state: i32, before: *mut i32) -> i32;
    }
    if !is_in_own_process() {
        return;
    }
    let Some(plan) = plan(&["faults"], Subject::Thread) else { return };
    let (reader, mut readings) = (plan.open().unwrap().reader(), vec![0; plan.width()]);
    // SAFETY: the request waits for a cancellation point, and there is none before cancelling is turned off.
    let outcome = unsafe {
        assert_eq!(libc::pthread_cancel(libc::pthread_self()), 0);
        (reader.read(&mut readings), pthread_setcancelstate(CANCEL_DISABLE, &mut 0)).0
    };
    outcome.unwrap();
}

#[test]
fn a_full_ring_ends_with_a_loss_before_the_kernel_tells_of_one() {
    let _turn = turn();
    as_ordinary_user(|| {
        let Ok(sources) = Sources::find() else { return crate::skipping::skip("this needs perf_event_open") };
        let stream = Stream::of_thread(&sources, 0, None).unwrap();
        let mut head = u64::MAX;
        while mem::replace(&mut head, stream.head()) != head {
            touch_fresh_pages(100);
        }
        let mut last = None;
        assert!(stream.drain(head, |record| last = Some(record.step)));
        assert_eq!(last, Some(Step::Lost(0)));
    });
}
