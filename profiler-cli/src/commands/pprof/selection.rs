//! The threads that pprof's arguments stand for.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use rtau_analysis::{Caveat, Rows, Source, Thread};

use super::Args;
use crate::input;
use crate::terminal::plain;

/// The threads that the command line asks for.
pub struct Selection {
    pub source: Source,
    /// What pprof would call the files.
    pub label: String,
    pub is_single_file: bool,
    /// In the order given. Empty for all.
    ranks: Vec<u32>,
}

impl Selection {
    pub fn open(args: &Args) -> Result<Self> {
        let (place, ranks) = match args.words.split_first() {
            Some((first, ranks)) if args.prefix.is_none() && first.parse::<u32>().is_err() => {
                (Some(first.into()), ranks)
            }
            _ => (input::directory_in("PROFILEDIR"), &args.words[..]),
        };
        let rank = |word: &String| word.parse().ok().with_context(|| format!("`{word}` is not a rank"));
        let ranks: Vec<u32> = ranks.iter().map(rank).collect::<Result<_>>()?;
        let (source, label) = match (&args.prefix, place) {
            (Some(prefix), _) => (open_prefix(prefix)?, prefix.display().to_string()),
            (None, Some(place)) => (Source::open(&input::locate(&place)?)?, format!("{}/profile", place.display())),
            (None, None) => (Source::open(&input::locate(".".as_ref())?)?, "profile".to_owned()),
        };
        if let Some(rank) =
            ranks.iter().find(|&rank| source.threads().binary_search_by_key(rank, |id| id.rank).is_err())
        {
            bail!("{}: there is no profile of {} {rank}", source.path().display(), source.member().one());
        }
        let is_single_file = source.threads().len() == 1 && source.path().ends_with(source.threads()[0].file_name());
        Ok(Self { source: args.reading.apply_to(source), label: plain(&label), is_single_file, ranks })
    }

    pub fn read(&mut self, mut visit: impl FnMut(&Thread) -> Result<()>) -> Result<Vec<Caveat>> {
        if self.ranks.is_empty() {
            let mut caveats = self.source.read(|thread, _| visit(thread))?;
            caveats.retain(|caveat| !self.is_single_file || caveat.kind != rtau_analysis::CaveatKind::Absent);
            return Ok(caveats);
        }
        let mut caveats = Vec::new();
        for &rank in &self.ranks {
            let of_rank =
                self.source.read_with_caveats(Rows::AsWritten, |id| id.rank == rank, |thread, _| visit(thread))?;
            let unseen: Vec<_> = of_rank.into_iter().filter(|caveat| !caveats.contains(caveat)).collect();
            caveats.extend(unseen);
        }
        Ok(caveats)
    }
}

/// pprof's `<prefix>.N.C.T`, and otherwise whatever the other commands would read there.
fn open_prefix(prefix: &Path) -> Result<Source> {
    let folder = prefix.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(".".as_ref());
    let name = prefix.file_name().unwrap_or_default().to_string_lossy();
    if let Some(source) = Source::open_prefix(folder, &name)? {
        return Ok(source);
    }
    if name == "profile" && !prefix.exists() {
        return Ok(Source::open(&input::locate(folder)?)?);
    }
    ensure!(prefix.exists() || name.contains(':'), "there are no files {}.N.C.T", prefix.display());
    Ok(Source::open(prefix)?)
}
