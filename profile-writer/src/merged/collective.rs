//! The ranks of a job write one file together.
//!
//! They form a binomial tree, in which every subtree is a run of ranks. Three round trips go through it:
//!
//! | Up | Down |
//! |---|---|
//! | The subtree's names and statistics | The file's ids for just those names |
//! | The subtree's bytes | Where they go |
//! | Whether they were written | Whether the file is in place |
//!
//! The code is `async` only so that one thread can run any number of simulated ranks.

use std::fs;
use std::io::{self, BufWriter, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::task::{Context, Poll, Waker};

use super::block::Block;
use super::catalogue::{Catalogue, Ids};
use super::wire::{Packer, Unpacker};
use super::{FILE_NAME, Sheet, xml};
use crate::closing;
use crate::model::Profile;
use crate::runs::RunDirectory;
use crate::sort;
use crate::transport::{Transport, open_shared};

/// One rank in so many opens the file, and writes for those after it.
const RANKS_PER_WRITER: u32 = 128;
/// Rows travel in pieces of this size, and a writer holds less than two.
const PIECE: usize = 4 << 20;

/// Every rank calls this with its own threads. `Ok` means that the whole file is in place.
///
/// After an error the file is absent as a rule. It is there, whole, if only the news of it failed to arrive.
pub fn write_together(
    transport: &dyn Transport,
    run: &RunDirectory,
    profiles: &mut dyn Iterator<Item = Profile>,
) -> io::Result<()> {
    match std::pin::pin!(take_part(transport, run, profiles)).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(outcome) => outcome,
        Poll::Pending => Err(io::ErrorKind::WouldBlock.into()),
    }
}

pub(super) async fn take_part(
    transport: &dyn Transport,
    run: &RunDirectory,
    profiles: impl Iterator<Item = Profile>,
) -> io::Result<()> {
    let directory = run.root();
    let tree = Tree::new(transport);
    let (mut catalogue, mut blocks, mut metadata) = (Catalogue::default(), Vec::new(), Vec::new());
    for profile in profiles {
        blocks.push((profile.id, Block::new(Sheet::of(&profile), &mut catalogue)));
        if tree.rank == 0 {
            metadata = profile.metadata;
        }
    }
    sort::by_key(&mut blocks, |(id, _)| *id);

    let (ids, whole_catalogue) = tree.unify(catalogue).await?;
    let mut bytes = Vec::new();
    for (_, block) in blocks {
        block.write(&ids, &mut bytes)?;
    }
    drop(ids);

    let sizes = tree.add_up(bytes.len() as u64).await?;
    let (draft, place) = match whole_catalogue.map(|catalogue| Draft::begin(directory, catalogue, &metadata)) {
        Some(Ok((draft, place))) => (Some(draft), Ok(place)),
        Some(Err(error)) => (None, Err(error)),
        None => (None, tree.hear().await),
    };
    let (name, offset) = tree.share_out(place, &sizes)?;

    let written = write_rows(transport, &directory.join(name), offset, bytes).await?;
    let written = tree.collect(written).await?;
    let outcome = match draft {
        Some(draft) => written.and_then(|()| draft.commit(run, offset + sizes.iter().sum::<u64>())),
        None => tree.hear().await.map(drop),
    };
    // A child that misses the news writes its ordinary files, which loses nothing.
    for child in tree.children() {
        let _ = transport.send(child, pack_news(outcome.as_ref().map(|()| ("", 0))));
    }
    outcome
}

struct Tree<'a> {
    transport: &'a dyn Transport,
    rank: u32,
    size: u32,
}

/// A file's name in the directory, and an offset in it.
type Place = (String, u64);

impl<'a> Tree<'a> {
    fn new(transport: &'a dyn Transport) -> Self {
        let (rank, size) = transport.place();
        Self { transport, rank, size }
    }

    fn parent(&self) -> Option<u32> {
        self.rank.checked_sub(1).map(|before| self.rank & before)
    }

    /// In ascending order.
    fn children(&self) -> impl Iterator<Item = u32> {
        (0..self.rank.trailing_zeros()).map(|bit| self.rank + (1 << bit)).take_while(|&child| child < self.size)
    }

    /// Gives the file's ids for this rank's names, and on rank 0 the job's catalogue.
    async fn unify(&self, mut catalogue: Catalogue) -> io::Result<(Ids, Option<Catalogue>)> {
        let mut of_children = Vec::new();
        for child in self.children() {
            of_children.push((child, catalogue.absorb(&self.transport.receive(child).await?)?));
        }
        let mut unified = (Ids::default(), None);
        if let Some(parent) = self.parent() {
            self.transport.send(parent, std::mem::take(&mut catalogue).pack())?;
            unified.0 = Ids::unpack(&self.transport.receive(parent).await?)?;
        } else {
            unified.0.catch_up(&catalogue);
            unified.1 = Some(catalogue);
        }
        // The largest subtree has the longest way to go.
        for (child, ids) in of_children.iter().rev() {
            self.transport.send(*child, ids.pack_through(&unified.0))?;
        }
        Ok(unified)
    }

    /// Gives this rank's size, and then that of each child's subtree.
    async fn add_up(&self, own: u64) -> io::Result<Vec<u64>> {
        let mut sizes = vec![own];
        for child in self.children() {
            sizes.push(Unpacker(&self.transport.receive(child).await?).number()?);
        }
        self.tell_parent(sizes.iter().sum::<u64>().to_le_bytes().into()).map(|()| sizes)
    }

    /// Tells each child where its subtree goes, or why it goes nowhere.
    fn share_out(&self, place: io::Result<Place>, sizes: &[u64]) -> io::Result<Place> {
        let mut before = 0;
        for (child, size) in self.children().zip(sizes) {
            before += size;
            self.transport.send(child, pack_news(place.as_ref().map(|(name, offset)| (&**name, offset + before))))?;
        }
        place
    }

    /// Gives the subtree's first error in writing, and passes it up.
    async fn collect(&self, mut written: io::Result<()>) -> io::Result<io::Result<()>> {
        for child in self.children() {
            written = written.and(unpack_news(&self.transport.receive(child).await?).map(drop));
        }
        self.tell_parent(pack_news(written.as_ref().map(|()| ("", 0)))).map(|()| written)
    }

    fn tell_parent(&self, message: Vec<u8>) -> io::Result<()> {
        self.parent().map_or(Ok(()), |parent| self.transport.send(parent, message))
    }

    async fn hear(&self) -> io::Result<Place> {
        unpack_news(&self.transport.receive(self.parent().unwrap_or_default()).await?)
    }
}

/// An error travels as news, so that nobody has to wait for a limit to learn of it.
fn pack_news(news: Result<(&str, u64), &io::Error>) -> Vec<u8> {
    let mut packer = Packer::default();
    packer.number(news.is_ok().into());
    match news {
        Ok((name, offset)) => {
            packer.bytes(name.as_bytes());
            packer.number(offset);
        }
        Err(error) => packer.bytes(error.to_string().as_bytes()),
    }
    packer.0
}

fn unpack_news(message: &[u8]) -> io::Result<Place> {
    let mut unpacker = Unpacker(message);
    let (is_good, text) = (unpacker.number()? == 1, unpacker.text()?.to_owned());
    if is_good { Ok((text, unpacker.number()?)) } else { Err(io::Error::other(text)) }
}

/// The outer error is the transport's, and the inner one the file's.
async fn write_rows(
    transport: &dyn Transport,
    path: &Path,
    mut offset: u64,
    mut pending: Vec<u8>,
) -> io::Result<io::Result<()>> {
    let (rank, size) = transport.place();
    if rank % RANKS_PER_WRITER != 0 {
        // A short piece is the last.
        for start in (0..=pending.len()).step_by(PIECE) {
            transport.send(rank - rank % RANKS_PER_WRITER, pending[start..pending.len().min(start + PIECE)].into())?;
        }
        return Ok(Ok(()));
    }
    let mut written = Ok(());
    let mut flush = |pending: &mut Vec<u8>| {
        for piece in pending.chunks(2 * PIECE) {
            if written.is_ok() {
                written = transport.write_at(path, offset, piece);
            }
            offset += piece.len() as u64;
        }
        pending.clear();
    };
    for member in rank + 1..size.min(rank.saturating_add(RANKS_PER_WRITER)) {
        loop {
            if pending.len() >= PIECE {
                flush(&mut pending);
            }
            let piece = transport.receive(member).await?;
            pending.extend_from_slice(&piece);
            if piece.len() < PIECE {
                break;
            }
        }
    }
    flush(&mut pending);
    Ok(written.map_err(|error| io::Error::other(format!("rank {rank} could not write: {error}"))))
}

/// Whether this is the name of a merged file that is being written, or whose job was killed meanwhile.
pub fn is_temporary(name: &str) -> bool {
    let pid = || name.strip_prefix('.')?.strip_prefix(FILE_NAME)?.strip_prefix('.')?.strip_suffix(".tmp");
    pid().is_some_and(|pid| pid.parse::<u32>().is_ok())
}

/// The file under its temporary name. Dropping this removes it.
struct Draft {
    path: PathBuf,
    catalogue: Catalogue,
}

impl Draft {
    /// Also gives the place of the first thread.
    fn begin(directory: &Path, catalogue: Catalogue, metadata: &[(String, String)]) -> io::Result<(Self, Place)> {
        let (path, file) = crate::drafts::create_draft(&directory.join(FILE_NAME))?;
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let (draft, mut out) = (Self { path, catalogue }, BufWriter::new(file));
        xml::write_head(&draft.catalogue, metadata, &mut out)?;
        // This flushes.
        let start = out.seek(SeekFrom::End(0))?;
        closing::close_buffered(out).map(|()| (draft, (name, start)))
    }

    /// `end` is where the last thread should end.
    fn commit(self, run: &RunDirectory, end: u64) -> io::Result<()> {
        let mut out = BufWriter::with_capacity(PIECE / 16, open_shared(&self.path)?);
        if out.seek(SeekFrom::End(0))? != end {
            return Err(io::Error::other("rank 0 does not see what the other ranks wrote"));
        }
        xml::write_tail(&self.catalogue, &mut out)?;
        // The ranks drop their own files on the strength of this one, so a late error must come out now.
        closing::close_buffered(out)?;
        run.publish(&self.path, Path::new(FILE_NAME))
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
