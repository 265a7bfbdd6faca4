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
const CUT_SHORT: &str = "the file is cut short";

/// A store over the unpacked bytes, whose errors name the file that the user knows.
pub(super) struct Gzipped {
    path: PathBuf,
    store: Box<dyn Store>,
    is_cut: bool,
    _unpacked: File,
}

impl Gzipped {
    pub fn open(path: &Path, open: fn(&Path) -> Result<Box<dyn Store>, Error>) -> Result<Self, Error> {
        let failure = |error: io::Error| Error::new(path, format!("cannot unpack it (into TMPDIR): {error}"));
        let mut unpacked = tempfile::tempfile().map_err(failure)?;
        let is_cut = match unpack(path, &mut unpacked) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => true,
            result => result.map(|()| false).map_err(failure)?,
        };
        let store = open(format!("/proc/self/fd/{}", unpacked.as_raw_fd()).as_ref());
        let named = |error| if is_cut { Error::new(path, CUT_SHORT) } else { Error { path: path.into(), ..error } };
        Ok(Self { store: store.map_err(named)?, path: path.into(), is_cut, _unpacked: unpacked })
    }

    fn named(&self, error: Error) -> Error {
        Error { path: self.path.clone(), ..error }
    }
}

fn unpack(path: &Path, unpacked: &mut File) -> io::Result<()> {
    let mut decoder = MultiGzDecoder::new(BufReader::new(File::open(path)?));
    while io::copy(&mut decoder.by_ref().take(STEP), unpacked)? > 0 {
        if unpacked.stream_position()? > 2 * STEP + MAX_RATIO * decoder.get_mut().stream_position()? {
            return Err(io::Error::other(format!("it grows more than {MAX_RATIO} times, the limit; gunzip it first")));
        }
    }
    Ok(())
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
        let cut = self.is_cut.then(|| Error::new(&self.path, CUT_SHORT));
        cut.into_iter().chain(self.store.damage().into_iter().map(|error| self.named(error))).collect()
    }
}
