//! The one way in which rtau's ranks talk to each other: for the merged file, and to compare their clocks.

use std::fs::File;
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;
use std::task::Poll;
use std::time::Duration;

use rustix::fs::OFlags;

use crate::closing;

/// A message with its sender.
pub type Received = io::Result<(u32, Vec<u8>)>;

/// What a rank needs of the job. No call waits for another rank longer than the limit.
pub trait Transport {
    /// This rank, and the number of ranks.
    fn place(&self) -> (u32, u32);
    /// Comes first, and succeeds if all ranks call it with the same `purpose`.
    fn connect(&self, _limit: Duration, _purpose: u64) -> io::Result<()> {
        Ok(())
    }
    /// Messages from one rank to another keep their order.
    fn send(&self, to: u32, message: Vec<u8>) -> io::Result<()>;
    /// The next message from a rank, or from any. Only a simulated rank leaves it pending; a real one waits.
    fn poll_receive(&self, from: Option<u32>) -> Poll<Received>;
    /// Writes all of the bytes into a file that exists, whatever other ranks do.
    fn write_at(&self, path: &Path, offset: u64, bytes: &[u8]) -> io::Result<()>;

    /// Sends an empty message among the program's own, so `to` must be sure to [take](Self::take_wake_up) it. This and
    /// the next two need no connection.
    fn wake_up(&self, _to: u32, _limit: Duration) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
    /// Waits until a message has come that may be a wake-up or the program's, and leaves it where it is.
    fn await_wake_up(&self, _limit: Duration) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
    /// Takes the wake-up that `from` is sure to send, even if it comes after the limit.
    fn take_wake_up(&self, _from: u32, _limit: Duration) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

impl dyn Transport + '_ {
    /// For a real rank.
    pub fn receive_now(&self, from: Option<u32>) -> Received {
        let Poll::Ready(received) = self.poll_receive(from) else { return Err(io::ErrorKind::WouldBlock.into()) };
        received
    }

    pub(crate) async fn receive(&self, from: u32) -> io::Result<Vec<u8>> {
        std::future::poll_fn(|_| self.poll_receive(Some(from))).await.map(|(_, message)| message)
    }
}

/// The transport of a process that is the whole job.
pub struct Alone;

impl Transport for Alone {
    fn place(&self) -> (u32, u32) {
        (0, 1)
    }

    fn send(&self, _: u32, _: Vec<u8>) -> io::Result<()> {
        Err(io::ErrorKind::NotConnected.into())
    }

    fn poll_receive(&self, _: Option<u32>) -> Poll<Received> {
        Poll::Ready(Err(io::ErrorKind::NotConnected.into()))
    }

    fn write_at(&self, path: &Path, offset: u64, bytes: &[u8]) -> io::Result<()> {
        write_in_place(path, offset, bytes)
    }
}

/// [`Transport::write_at`] by plain system calls.
pub fn write_in_place(path: &Path, offset: u64, bytes: &[u8]) -> io::Result<()> {
    let file = open_shared(path)?;
    file.write_all_at(bytes, offset).and_then(|()| closing::close(file))
}

/// Opens a file of which other nodes write other parts.
///
/// An NFS client extends a write to whole pages, with its own stale copy of the neighbours' bytes. `O_DSYNC` stops
/// that as a lock would (`nfs_can_extend_write` in Linux), and also works where there are no locks.
pub(crate) fn open_shared(path: &Path) -> io::Result<File> {
    File::options().write(true).custom_flags(OFlags::DSYNC.bits().cast_signed()).open(path)
}

/// Whether the file is on NFS, or may be.
pub fn may_be_on_nfs(path: &Path) -> bool {
    rustix::fs::statfs(path).map_or(true, |system| system.f_type == rustix::fs::NFS_SUPER_MAGIC)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shared_file_is_written_synchronously() {
        let flags = rustix::fs::fcntl_getfl(open_shared("/dev/null".as_ref()).unwrap()).unwrap();
        assert!(flags.contains(OFlags::DSYNC));
    }
}
