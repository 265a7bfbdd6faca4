//! Lends the runtime MPI's messages and MPI-IO, for the merged profile and for the trace's clocks.
#![allow(unsafe_code)]

use super::abi::constants;
use super::gathering::{Failure, Gathering, alone, check, wake_ups};
use super::library::*;
use super::query;
use rtau::__private::mpi::transport::{Received, Transport, may_be_on_nfs, write_in_place};
use std::cell::OnceCell;
use std::ffi::CString;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::task::Poll;
use std::time::Duration;

/// It makes a communicator only when it is told to connect. Drop it before MPI is finalised.
#[derive(Default)]
pub struct Ranks(OnceCell<Gathering>);

impl Ranks {
    fn gathering(&self) -> io::Result<&Gathering> {
        self.0.get().ok_or(io::ErrorKind::NotConnected.into())
    }
}

fn explain(failure: Failure) -> io::Error {
    io::Error::other(match failure {
        Failure::Differs => "PROFILEDIR or TAU_METRICS differs between the ranks".to_owned(),
        Failure::TimedOut => "a rank did not answer within RTAU_MERGE_TIMEOUT".to_owned(),
        Failure::Mpi(_) => failure.to_string(),
    })
}

impl Transport for Ranks {
    fn place(&self) -> (u32, u32) {
        (query::rank(query::world()).cast_unsigned(), query::size(query::world()).cast_unsigned())
    }

    fn connect(&self, limit: Duration, purpose: u64) -> io::Result<()> {
        let gathering = Gathering::open(limit).map_err(|failure| match failure {
            Failure::TimedOut => io::Error::other(format!(
                "not every rank came to MPI_Finalize with this setting within RTAU_MERGE_TIMEOUT, {} s",
                limit.as_secs()
            )),
            other => explain(other),
        })?;
        self.0.get_or_init(|| gathering).agree(purpose).map_err(explain)
    }

    fn send(&self, to: u32, message: Vec<u8>) -> io::Result<()> {
        self.gathering()?.send(to, message).map_err(explain)
    }

    fn poll_receive(&self, from: Option<u32>) -> Poll<Received> {
        Poll::Ready(self.gathering().and_then(|gathering| gathering.receive(from).map_err(explain)))
    }

    /// System calls take over where MPI-IO fails. They also give the true cause, which MPI's codes do not.
    fn write_at(&self, path: &Path, offset: u64, bytes: &[u8]) -> io::Result<()> {
        // On NFS, ROMIO aborts the job if it gets no lock, or takes none if it was built without its NFS driver.
        let written = if may_be_on_nfs(path) { None } else { alone(|comm| write_with_mpi(comm, path, offset, bytes)) };
        written.map_or_else(|| write_in_place(path, offset, bytes), Ok)
    }

    fn wake_up(&self, to: u32, limit: Duration) -> io::Result<()> {
        wake_ups::send(to, limit).map_err(explain)
    }

    fn await_wake_up(&self, limit: Duration) -> io::Result<()> {
        wake_ups::wait_for_any(limit).map_err(explain)
    }

    fn take_wake_up(&self, from: u32, limit: Duration) -> io::Result<()> {
        wake_ups::take(from, limit).map_err(explain)
    }
}

/// The file is opened by this rank alone, because MPI has no way to bound a collective open.
fn write_with_mpi(comm: MPI_Comm, path: &Path, offset: u64, bytes: &[u8]) -> Option<()> {
    // Open MPI 4 overruns a buffer of 256 bytes with the name and a suffix, and ROMIO splits a name at a colon.
    const LONGEST_NAME: usize = 200;
    let name = Some(path.as_os_str().as_bytes()).filter(|name| name.len() <= LONGEST_NAME && !name.contains(&b':'));
    let (name, offset, count) = (CString::new(name?).ok()?, i64::try_from(offset).ok()?, bytes.len().try_into().ok()?);
    // SAFETY: `comm` is alive, the name ends in a NUL, there are `count` bytes, the outputs are ours, and the file is
    // closed once.
    unsafe {
        let (mut file, mut handler) = (query::file_null(), query::errors_return());
        // The program may have made errors in files fatal.
        check(PMPI_File_get_errhandler(query::file_null(), &mut handler)).ok()?;
        PMPI_File_set_errhandler(query::file_null(), query::errors_return());
        let opened = PMPI_File_open(comm, name.as_ptr(), constants().mode_wronly, query::info_null(), &mut file);
        if handler != query::errors_return() {
            PMPI_File_set_errhandler(query::file_null(), handler);
        }
        check(opened).ok()?;
        let (mut status, mut written) = (MPI_Status::default(), 0);
        let outcome = check(PMPI_File_write_at(file, offset, bytes.as_ptr().cast(), count, query::byte(), &mut status))
            .and_then(|()| check(PMPI_Get_count(&status, query::byte(), &mut written)))
            .and_then(|()| check(PMPI_File_sync(file)));
        // Open MPI reports a full disk only by the count.
        outcome.and(check(PMPI_File_close(&mut file))).ok().filter(|()| written == count)
    }
}
