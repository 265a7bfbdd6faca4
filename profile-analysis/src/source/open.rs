//! Finds out which format a path holds.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::{fs, io};

use rtau_writer::runs::EARLIER_RUNS;
use rtau_writer::sort;

use super::Store;
use super::directory::{TextFiles, list, split_file_name};
use super::gzip::{self, Gzipped};
use super::overlay::Overlay;
use super::packed::{self, Packed};
use super::xml::XmlFiles;
use crate::{Caveat, CaveatKind, Error};

pub(super) fn store(path: &Path, caveats: &mut Vec<Caveat>) -> Result<Box<dyn Store>, Error> {
    if let Some((file, trial)) = super::database::locate(path) {
        return Ok(Box::new(super::database::Trial::open(&file, trial, caveats)?));
    }
    let is_directory = fs::metadata(path).map_err(|error| Error::new(path, error))?.is_dir();
    if is_directory { directory(path, caveats) } else { file(path) }
}

fn file(path: &Path) -> Result<Box<dyn Store>, Error> {
    match path.file_name().and_then(|name| split_file_name(name.to_str()?)) {
        _ if starts_with(path, gzip::MAGIC) => Ok(Box::new(Gzipped::open(path, whole_run)?)),
        Some(("snapshot", _)) | None => whole_run(path),
        Some((prefix, id)) => Ok(Box::new(TextFiles::open_one(path.parent().unwrap_or(path), prefix, id)?)),
    }
}

fn whole_run(path: &Path) -> Result<Box<dyn Store>, Error> {
    Ok(if starts_with(path, packed::MAGIC) {
        Box::new(Packed::open(path)?)
    } else {
        Box::new(XmlFiles::open(vec![path.to_owned()])?)
    })
}

fn starts_with(path: &Path, magic: &[u8]) -> bool {
    let mut start = vec![0; magic.len()];
    path.is_file() && fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == magic
}

fn directory(path: &Path, caveats: &mut Vec<Caveat>) -> Result<Box<dyn Store>, Error> {
    let is_merged = |name: &str| name.ends_with(rtau_writer::merged::FILE_NAME);
    let found = entries(path, |name| is_merged(name) || name.starts_with(rtau_writer::METRIC_DIRECTORY_PREFIX));
    let (merged, mut metric_folders): (Vec<_>, Vec<_>) = found
        .map_err(|error| Error::new(path, error))?
        .into_iter()
        .partition(|path| is_merged(&path.to_string_lossy()));
    // An empty one holds nothing that could be missed. One that cannot be listed stays, to be reported.
    let is_empty = |folder: &Path| folder.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    metric_folders.retain(|folder| folder.is_dir() && !is_empty(folder));
    let mut not_read = |what: &str| {
        let text = format!("The directory also holds {what}, probably from another run. That was not read.");
        caveats.push(Caveat { kind: CaveatKind::Note, text });
    };

    let text_files = |prefix| match TextFiles::open(&[path.to_owned()], prefix)? {
        Some(files) => Ok::<_, Error>(Some((files, !metric_folders.is_empty()))),
        None => Ok(TextFiles::open(&metric_folders, prefix)?.map(|files| (files, false))),
    };
    // Dumps are of a program that is still running, so anything final is better.
    // In an earlier run's folder they are its profiles.
    let is_earlier_run =
        path.canonicalize().is_ok_and(|path| path.parent().is_some_and(|runs| runs.ends_with(EARLIER_RUNS)));
    let found = match text_files("profile")? {
        None if merged.is_empty() || is_earlier_run => text_files("dump")?,
        found => found,
    };
    if let Some((files, hides_metric_folders)) = found {
        if hides_metric_folders {
            not_read("MULTI__ directories");
        }
        return match Overlay::of(&path.join(rtau_writer::merged::FILE_NAME), files) {
            Ok(both) => Ok(Box::new(both)),
            Err(files) => {
                if !merged.is_empty() {
                    not_read("a tauprofile.xml");
                }
                Ok(Box::new(files))
            }
        };
    }
    if merged.len() > 1 {
        return Err(Error::new(
            path,
            format!("holds {} merged profiles; name one, such as {}", merged.len(), merged[0].display()),
        ));
    }
    let snapshots = list(path, "snapshot")?.into_iter().map(|id| path.join(format!("snapshot.{id}")));
    let xml = if merged.is_empty() { snapshots.collect() } else { merged };
    if !xml.is_empty() {
        return Ok(Box::new(XmlFiles::open(xml)?));
    }
    let archives = entries(path, |name| name.ends_with(".ppk") || name.ends_with(".xml.gz"));
    let cause = match &archives.map_err(|error| Error::new(path, error))?[..] {
        [only] => return file(only),
        [] => "no profiles here: expected profile.N.C.T files, MULTI__* directories or tauprofile.xml".to_owned(),
        all => format!("holds {} archives; name one, such as {}", all.len(), all[0].display()),
    };
    Err(Error::new(path, cause))
}

fn entries(directory: &Path, is_wanted: impl Fn(&str) -> bool) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        if is_wanted(&entry.file_name().to_string_lossy()) {
            paths.push(entry.path());
        }
    }
    sort::by(&mut paths, Ord::cmp);
    Ok(paths)
}
