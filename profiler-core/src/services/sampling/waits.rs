//! Tells from a stack whether its thread was waiting for other threads, and for what.

use std::rc::Rc;

use rtau_writer::names::{IN_OPENMP, WAITING_FOR_GIL, WAITING_FOR_LOCK, WAITING_FOR_THREADS};

use super::libraries::Owner;
use super::naming::{Code, Line};

/// When a routine's name says that its thread waits.
#[derive(Clone, Copy, PartialEq)]
enum When {
    Always,
    /// It is also what takes a free lock, so only its time in the kernel counts.
    InKernel,
}

/// Parts of the names of routines. The outermost routine that has one decides, since a barrier is built of locks.
const ROUTINES: [(&str, When, &str); 3] = [
    (
        "pthread_cond_wait pthread_cond_timedwait pthread_cond_clockwait \
         pthread_barrier_wait pthread_join pthread_timedjoin sem_wait sem_timedwait sem_clockwait sched_yield \
         condition_variable::wait Condvar::wait Barrier::wait thread::park yield_now sleep::Sleep::sleep \
         exec_blas_async_wait gomp_barrier_wait gomp_team_barrier_wait",
        When::Always,
        WAITING_FOR_THREADS,
    ),
    (
        "pthread_spin_lock lock_contended read_contended write_contended lock_slow lock_shared_slow lock_exclusive_slow \
         gomp_mutex_lock_slow",
        When::Always,
        WAITING_FOR_LOCK,
    ),
    ("pthread_mutex_ pthread_rwlock_ mtx_lock __lll_lock_ Mutex::wake", When::InKernel, WAITING_FOR_LOCK),
];

/// A sample, with its stack outermost first.
pub(super) struct Sample<'a> {
    pub(super) stack: &'a [Rc<Code>],
    /// What is left of that after pruning.
    pub(super) lines: &'a [Line],
    /// What its system call waited for.
    pub(super) awaited: Option<&'static str>,
    pub(super) is_in_kernel: bool,
}

impl Sample<'_> {
    /// The frame to end it with, unless it is work.
    pub(super) fn wait(&self) -> Option<&'static str> {
        // Pruning leaves nothing of a sample between a region's start and its body.
        if self.lines.is_empty() {
            return Some(IN_OPENMP);
        }
        let is_own = |code: &Rc<Code>| code.lines.iter().any(|line| line.owner == Owner::Program);
        let own = self.stack.iter().rposition(is_own);
        let foreign = &self.stack[own.map_or(0, |last| last + 1)..];
        // That has the name which the program called, even in a library without symbols.
        let entry = self.lines.last().filter(|line| line.owner != Owner::Program).map(|line| &*line.function);
        let mut names = entry.into_iter().chain(foreign.iter().map(|code| &*code.lines[0].function));
        let takes_gil = |pair: &[Rc<Code>]| {
            pair[0].lines[0].owner == Owner::Interpreter && pair[1].lines[0].function.contains("pthread_cond_timedwait")
        };
        if foreign.windows(2).any(takes_gil) {
            return Some(WAITING_FOR_GIL);
        }
        // No lock parks its thread, so a lock's frame above that is a stale one, from the search for a frame pointer.
        if foreign.iter().any(|code| {
            code.lines[0].function.contains("Thread>::park") || code.lines[0].function.contains("Thread::park")
        }) {
            return Some(WAITING_FOR_THREADS);
        }
        let is_in_openmp = foreign.iter().any(|code| code.lines[0].owner == Owner::OpenMp);
        // A program can spend its time in `omp_get_wtime` by its own choice.
        let is_at_openmps_work = is_in_openmp && !entry.is_some_and(|name| name.starts_with("omp_"));
        let is_innermost = foreign.last().is_some_and(|code| code.lines[0].owner == Owner::OpenMp);
        names.find_map(|name| self.wait_in(name)).or(self.awaited).or(match own {
            _ if !(is_at_openmps_work && is_innermost) => None,
            Some(_) => Some(IN_OPENMP),
            None => Some(WAITING_FOR_THREADS),
        })
    }

    fn wait_in(&self, routine: &str) -> Option<&'static str> {
        let fits = |(parts, when, _): &&(&str, When, _)| {
            (*when == When::Always || self.is_in_kernel)
                && parts.split_ascii_whitespace().any(|it| routine.contains(it))
        };
        ROUTINES.iter().find(fits).map(|row| row.2)
    }
}
