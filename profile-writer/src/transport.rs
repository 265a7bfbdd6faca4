//! The one way in which rtau's ranks talk to each other: for the merged file, and to compare their clocks.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::task::Poll;
use std::time::Duration;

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
        write_in_place(path, offset, bytes).map(drop)
    }
}

/// [`Transport::write_at`] by plain system calls. The file is returned for those who want to flush it.
pub fn write_in_place(path: &Path, offset: u64, bytes: &[u8]) -> io::Result<File> {
    let file = File::options().write(true).open(path)?;
    file.write_all_at(bytes, offset).map(|()| file)
}
