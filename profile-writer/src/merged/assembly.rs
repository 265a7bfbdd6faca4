//! Makes a merged file in one process, from one thread after another.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};

use super::block::Block;
use super::catalogue::{Catalogue, Ids};
use super::{Sheet, xml};

/// A merged file in the making. It keeps only the distinct names in memory.
pub struct Assembly {
    catalogue: Catalogue,
    ids: Ids,
    /// The names stand first in the file but are known last, so the threads wait here.
    threads: BufWriter<File>,
}

impl Assembly {
    /// `scratch` is an empty file that can be written and read.
    #[inline]
    pub fn new(scratch: File) -> Self {
        Self { catalogue: Catalogue::default(), ids: Ids::default(), threads: BufWriter::new(scratch) }
    }

    /// Adds a thread.
    #[inline]
    pub fn add(&mut self, sheet: Sheet) -> io::Result<()> {
        let block = Block::new(sheet, &mut self.catalogue);
        self.ids.catch_up(&self.catalogue);
        block.write(&self.ids, &mut self.threads)
    }

    /// Writes the file. `metadata` is that of any thread, and tells the run.
    pub fn finish(self, metadata: &[(String, String)], out: &mut impl Write) -> io::Result<()> {
        let mut threads = self.threads.into_inner().map_err(io::IntoInnerError::into_error)?;
        threads.rewind()?;
        xml::write_head(&self.catalogue, metadata, out)?;
        io::copy(&mut threads, out)?;
        xml::write_tail(&self.catalogue, out)
    }
}
