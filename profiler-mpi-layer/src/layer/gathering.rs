//! A private communicator on which no wait outlasts a limit.
//!
//! Ranks cannot be sure to reach the same decision in bounded time: one may give up just as the others see it arrive.
//! So every operation here is a non-blocking one with a deadline, and a caller must be able to go on alone after any.
//! MPI cannot cancel a collective, so one that is given up stays pending, and its buffers are leaked.
#![allow(unsafe_code)]

use super::abi::constants;
use super::library::*;
use super::status::Status;
use super::{SUCCESS, query};
use std::cell::Cell;
use std::ffi::c_int;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{fmt, thread};

const TAG: c_int = 0;

/// Why the ranks cannot go on together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// Some rank is late, is dead, or does not take part.
    TimedOut,
    /// All ranks came, but not for the same purpose.
    Differs,
    /// MPI's error code.
    Mpi(c_int),
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TimedOut => f.write_str("a rank did not answer in time"),
            Self::Differs => f.write_str("the ranks' settings differ"),
            Self::Mpi(code) => write!(f, "MPI gave the error code {code}"),
        }
    }
}

pub fn check(code: c_int) -> Result<(), Failure> {
    if code == SUCCESS { Ok(()) } else { Err(Failure::Mpi(code)) }
}

/// A copy of `MPI_COMM_WORLD`. Use it only inside the program's own MPI calls, and drop it before MPI is finalised.
pub struct Gathering {
    comm: MPI_Comm,
    limit: Duration,
    /// After a failed operation, a message could be taken for the answer to another.
    failure: Cell<Option<Failure>>,
}

impl Gathering {
    /// Waits for every rank to call this. `limit` bounds this wait and each later one.
    ///
    /// It is a collective on `MPI_COMM_WORLD`. On a rank that does not take part it could be matched with one of the
    /// program's, of which in `MPI_Finalize` only those in callbacks are left. It also copies the world's attributes,
    /// but no other call that makes a communicator can be given up.
    pub fn open(limit: Duration) -> Result<Self, Failure> {
        static IS_PENDING: AtomicBool = AtomicBool::new(false);
        // A second copy could be matched with another rank's first.
        if IS_PENDING.swap(true, Relaxed) {
            return Err(Failure::TimedOut);
        }
        let copy = without_fatal_errors(query::world(), || {
            // SAFETY: the world is alive, and `complete` keeps the output in place.
            complete(limit, vec![query::comm_null()], |copy, request| unsafe {
                PMPI_Comm_idup(query::world(), copy, request)
            })
        })?;
        IS_PENDING.store(false, Relaxed);
        // SAFETY: MPI has just made the communicator.
        unsafe { PMPI_Comm_set_errhandler(copy[0], query::errors_return()) };
        Ok(Self { comm: copy[0], limit, failure: Cell::new(None) })
    }

    /// Waits until all ranks are here with the same `purpose`, which stands for the task and the settings it needs.
    pub fn agree(&self, purpose: u64) -> Result<(), Failure> {
        let words = self.attempt(|| {
            // SAFETY: two words are read and the next two written, and `complete` keeps them in place.
            complete(self.limit, vec![purpose, !purpose, 0, 0], |words, request| unsafe {
                PMPI_Iallreduce(
                    words.cast(),
                    words.add(2).cast(),
                    2,
                    MPI_Datatype(constants().uint64_t),
                    MPI_Op(constants().bor),
                    self.comm,
                    request,
                )
            })
        })?;
        if words[..2] == words[2..] { Ok(()) } else { Err(Failure::Differs) }
    }

    /// Sends less than 2 GiB to a world rank.
    pub fn send(&self, to: u32, bytes: Vec<u8>) -> Result<(), Failure> {
        self.attempt(|| {
            let count = c_int::try_from(bytes.len()).map_err(|_| Failure::Mpi(constants().err_count))?;
            // SAFETY: there are `count` bytes, and `complete` keeps them in place.
            let sent = complete(self.limit, bytes, |bytes, request| unsafe {
                PMPI_Isend(bytes.cast(), count, query::byte(), to.cast_signed(), TAG, self.comm, request)
            });
            sent.map(drop)
        })
    }

    /// The next message from a world rank or from any, with its sender.
    pub fn receive(&self, from: Option<u32>) -> Result<(u32, Vec<u8>), Failure> {
        self.attempt(|| {
            let (from, mut count) = (from.map_or(query::any_source(), u32::cast_signed), 0);
            // SAFETY: the outputs are ours, and the status is read once it is filled in.
            let from = unsafe {
                let mut status = MPI_Status::default();
                poll(self.limit, |is_there| PMPI_Iprobe(from, TAG, self.comm, is_there, &mut status))?;
                check(PMPI_Get_count(&status, query::byte(), &mut count))?;
                Status::new(&status).source()
            };
            // SAFETY: there is room for `count` bytes, and `complete` keeps it in place.
            let received = complete(self.limit, vec![0_u8; count.max(0) as usize], |bytes, request| unsafe {
                PMPI_Irecv(bytes.cast(), count, query::byte(), from, TAG, self.comm, request)
            });
            received.map(|bytes| (from.cast_unsigned(), bytes))
        })
    }

    fn attempt<T>(&self, operation: impl FnOnce() -> Result<T, Failure>) -> Result<T, Failure> {
        self.failure.get().map_or_else(operation, Err).inspect_err(|&failure| self.failure.set(Some(failure)))
    }
}

impl Drop for Gathering {
    fn drop(&mut self) {
        if self.failure.get().is_none() {
            // SAFETY: the communicator is ours, and nothing is pending on it.
            unsafe { PMPI_Comm_free(&mut self.comm) };
        }
    }
}

/// Empty messages on `MPI_COMM_WORLD` itself, for ranks that have no private communicator yet.
pub mod wake_ups {
    use super::*;

    /// Any would be correct. A message of the program's with this tag only ends a wait that was in vain.
    const TAG: c_int = 29_311;

    pub fn send(to: u32, limit: Duration) -> Result<(), Failure> {
        // SAFETY: the world is alive, and no byte is read.
        let sent = complete(limit, vec![0_u8], |none, request| unsafe {
            PMPI_Isend(none.cast(), 0, query::byte(), to.cast_signed(), TAG, query::world(), request)
        });
        sent.map(drop)
    }

    /// A probe matches nothing, so a message of the program's stays for the program.
    pub fn wait_for_any(limit: Duration) -> Result<(), Failure> {
        // SAFETY: the world is alive, and the output is ours.
        poll(limit, |is_there| unsafe {
            PMPI_Iprobe(query::any_source(), TAG, query::world(), is_there, &mut MPI_Status::default())
        })
    }

    /// After the limit the receive stays posted, ahead of any of the program's.
    pub fn take(from: u32, limit: Duration) -> Result<(), Failure> {
        // SAFETY: the world is alive, and no byte is written.
        let taken = complete(limit, vec![0_u8], |none, request| unsafe {
            PMPI_Irecv(none.cast(), 0, query::byte(), from.cast_signed(), TAG, query::world(), request)
        });
        taken.map(drop)
    }
}

/// Runs `work` on a communicator of this rank alone. Unlike `MPI_COMM_SELF` it returns its errors, and it has no
/// attributes, whose callbacks are how libraries learn of `MPI_Finalize` and would run for every copy.
pub fn alone<R>(work: impl FnOnce(MPI_Comm) -> Option<R>) -> Option<R> {
    let (own, mut comm) = (query::comm_self(), query::comm_null());
    // SAFETY: `MPI_COMM_SELF` is alive, and the output is ours. The new communicator inherits the handler.
    check(without_fatal_errors(own, || unsafe { PMPI_Comm_split(own, 0, 0, &mut comm) })).ok()?;
    let result = work(comm);
    // SAFETY: the communicator is ours.
    unsafe { PMPI_Comm_free(&mut comm) };
    result
}

/// A program that has used up MPI's communicators must not die of our asking for one more.
fn without_fatal_errors<R>(comm: MPI_Comm, work: impl FnOnce() -> R) -> R {
    // SAFETY: the communicator is alive, and the handle of its handler is ours to free.
    unsafe {
        let mut handler = query::errors_return();
        let is_known = PMPI_Comm_get_errhandler(comm, &mut handler) == SUCCESS;
        if is_known {
            PMPI_Comm_set_errhandler(comm, query::errors_return());
        }
        let result = work();
        if is_known {
            PMPI_Comm_set_errhandler(comm, handler);
            PMPI_Errhandler_free(&mut handler);
        }
        result
    }
}

/// Starts an operation on `buffer` and waits for it. If it does not end, the buffer stays with MPI for good.
fn complete<T>(
    limit: Duration,
    buffer: Vec<T>,
    start: impl FnOnce(*mut T, *mut MPI_Request) -> c_int,
) -> Result<Vec<T>, Failure> {
    let (mut buffer, mut request) = (std::mem::ManuallyDrop::new(buffer), query::request_null());
    check(start(buffer.as_mut_ptr(), &mut request))?;
    // SAFETY: MPI has just made the request, and the outputs are ours.
    poll(limit, |is_done| unsafe { PMPI_Test(&mut request, is_done, &mut MPI_Status::default()) })?;
    Ok(std::mem::ManuallyDrop::into_inner(buffer))
}

/// Asks until `test` sets its flag. A long wait sleeps, to leave the cores to the ranks that are waited for.
fn poll(limit: Duration, mut test: impl FnMut(&mut c_int) -> c_int) -> Result<(), Failure> {
    const SHORT: Duration = Duration::from_millis(2);
    let (start, mut flag) = (Instant::now(), 0);
    loop {
        // Read first, so that a process that was stopped meanwhile has one more look.
        let waited = start.elapsed();
        check(test(&mut flag))?;
        match waited {
            _ if flag != 0 => return Ok(()),
            _ if waited > limit => return Err(Failure::TimedOut),
            _ if waited < SHORT => thread::yield_now(),
            _ => thread::sleep((waited / 32).min(SHORT)),
        }
    }
}
