//! A gzipped file. Threads are read in any order, so it is unpacked into a temporary file that has no name.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use rtau_writer::merged::Sheet;

use super::{RawThread, Store};
use crate::{Error, Metric, ThreadId};

pub(super) const MAGIC: &[u8] = &[0x1f, 0x8b];

/// Profiles of identical ranks shrink about 200 times, and a file that is made to fill a disk 1,000 times.
const MAX_RATIO: u64 = 500;
const STEP: u64 = 16 << 20;

/// A store over the unpacked bytes, whose errors name the file that the user knows.
pub(super) struct Gzipped {
    path: PathBuf,
    store: Box<dyn Store>,
    _unpacked: File,
}

impl Gzipped {
    pub fn open(path: &Path, open: fn(&Path) -> Result<Box<dyn Store>, Error>) -> Result<Self, Error> {
        let unpacked = unpack(path).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => Error::new(path, "the file is cut short"),
            _ => Error::new(path, format!("cannot unpack it (into TMPDIR): {error}")),
        })?;
        let store = open(format!("/proc/self/fd/{}", unpacked.as_raw_fd()).as_ref());
        Ok(Self {
            store: store.map_err(|error| Error { path: path.into(), ..error })?,
            path: path.into(),
            _unpacked: unpacked,
        })
    }

    fn named(&self, error: Error) -> Error {
        Error { path: self.path.clone(), ..error }
    }
}

fn unpack(path: &Path) -> io::Result<File> {
    let (mut decoder, mut unpacked) = (MultiGzDecoder::new(BufReader::new(File::open(path)?)), tempfile::tempfile()?);
    while io::copy(&mut decoder.by_ref().take(STEP), &mut unpacked)? > 0 {
        if unpacked.stream_position()? > 2 * STEP + MAX_RATIO * decoder.get_mut().stream_position()? {
            return Err(io::Error::other(format!("it grows more than {MAX_RATIO} times, the limit; gunzip it first")));
        }
    }
    Ok(unpacked)
}

impl Store for Gzipped {
    fn metrics(&self) -> Vec<Metric> {
        self.store.metrics()
    }

    fn threads(&self) -> Vec<ThreadId> {
        self.store.threads()
    }

    fn load(&self, id: ThreadId) -> Result<RawThread, Error> {
        self.store.load(id).map_err(|error| self.named(error))
    }

    fn sheet(&self, id: ThreadId) -> Result<Option<Sheet>, Error> {
        self.store.sheet(id).map_err(|error| self.named(error))
    }

    fn damage(&self) -> Vec<Error> {
        self.store.damage().into_iter().map(|error| self.named(error)).collect()
    }
}
