//! Text profiles: one file for each thread, in one directory for each metric.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rtau_writer::merged::Sheet;
use rtau_writer::sort;

use super::text::{self, Heading};
use super::{MAX_THREAD_BYTES, RawThread, Store, sheets};
use crate::{Error, Metadata, Metric, ThreadId};

pub(super) struct TextFiles {
    /// What stands before the three numbers in a file's name.
    prefix: String,
    folders: Vec<MetricFolder>,
    threads: Vec<ThreadId>,
}

struct MetricFolder {
    path: PathBuf,
    metric: Metric,
    /// As line 1 of each file has it.
    heading: String,
}

impl TextFiles {
    /// The files `<prefix>.N.C.T` of the folders, or `None` if there are none.
    pub fn open(folders: &[PathBuf], prefix: &str) -> Result<Option<Self>, Error> {
        let mut files = Self { prefix: prefix.to_owned(), folders: Vec::new(), threads: Vec::new() };
        for folder in folders {
            files.add_folder(folder, list(folder, prefix)?)?;
        }
        sort::by_key(&mut files.folders, |folder| folder.metric.order());
        files.threads.sort_unstable();
        files.threads.dedup();
        Ok((!files.threads.is_empty()).then_some(files))
    }

    pub fn open_one(folder: &Path, prefix: &str, id: ThreadId) -> Result<Self, Error> {
        let mut files = Self { prefix: prefix.to_owned(), folders: Vec::new(), threads: Vec::new() };
        files.add_folder(folder, vec![id])?;
        Ok(files)
    }

    /// The first file with a sound heading names the metric. Damage to the others is found when they are read.
    fn add_folder(&mut self, folder: &Path, threads: Vec<ThreadId>) -> Result<(), Error> {
        let mut headings = threads.iter().map(|&id| {
            let (path, mut text) = (self.file(folder, id), Vec::new());
            append_file(&path, &mut text)?;
            Heading::parse(&path, &text)
        });
        let Some(first) = headings.next() else { return Ok(()) };
        let heading = first.or_else(|error| headings.find_map(Result::ok).ok_or(error))?;
        let metric = Metric { name: heading.metric_name() };
        self.folders.push(MetricFolder { path: folder.to_owned(), metric, heading: heading.metric });
        self.threads.extend(threads);
        Ok(())
    }

    fn file(&self, folder: &Path, id: ThreadId) -> PathBuf {
        folder.join(format!("{}.{id}", self.prefix))
    }
}

impl Store for TextFiles {
    fn metrics(&self) -> Vec<Metric> {
        self.folders.iter().map(|folder| folder.metric.clone()).collect()
    }

    fn threads(&self) -> Vec<ThreadId> {
        self.threads.clone()
    }

    fn load(&self, id: ThreadId) -> Result<RawThread, Error> {
        let mut thread = RawThread::default();
        let mut without_file = Vec::new();
        for (metric, folder) in self.folders.iter().enumerate() {
            if without_file.contains(&folder.metric.name) {
                continue;
            }
            let heading = folder.parse(&self.file(&folder.path, id), &mut thread, metric)?;
            if metric == 0 {
                thread.metadata = heading.metadata;
                if self.folders.len() > 1 {
                    without_file = crate::counters::never_counted(&thread.metadata);
                }
            }
        }
        Ok(thread)
    }

    fn sheet(&self, id: ThreadId) -> Result<Option<Sheet>, Error> {
        let mut sheet = Sheet { id, ..Sheet::default() };
        for folder in &self.folders {
            if !crate::counters::never_counted(&Metadata::of_sheet(&sheet)).contains(&folder.metric.name) {
                let (path, mut file) = (self.file(&folder.path, id), RawThread::default());
                let heading = folder.parse(&path, &mut file, 0)?;
                file.stray_text.take().map_or(Ok(()), Err)?;
                sheets::add_text_file(&mut sheet, &path, &heading, &file)?;
            }
        }
        sheets::settle_metadata(&mut sheet);
        Ok(Some(sheet))
    }
}

impl MetricFolder {
    /// Adds one of this folder's files to a thread.
    fn parse(&self, path: &Path, thread: &mut RawThread, metric: usize) -> Result<Heading, Error> {
        let start = thread.text.len();
        append_file(path, &mut thread.text)?;
        let heading = text::parse(path, thread, start, metric)?;
        if heading.metric != self.heading {
            let cause = format!("holds the metric {}, but the files beside it {}", heading.metric, self.heading);
            return Err(Error::at_line(path, 1, cause));
        }
        Ok(heading)
    }
}

/// Takes `<prefix>.N.C.T` apart.
pub fn split_file_name(name: &str) -> Option<(&str, ThreadId)> {
    let (dot, _) = name.rmatch_indices('.').nth(2)?;
    Some((&name[..dot], ThreadId::from_file_name(&format!("profile{}", &name[dot..]))?))
}

/// The threads that have a file `<prefix>.N.C.T` in the folder, in order.
pub(super) fn list(folder: &Path, prefix: &str) -> Result<Vec<ThreadId>, Error> {
    let mut threads = Vec::new();
    for entry in fs::read_dir(folder).map_err(|error| Error::new(folder, error))? {
        let name = entry.map_err(|error| Error::new(folder, error))?.file_name();
        threads.extend(name.to_str().and_then(split_file_name).filter(|found| found.0 == prefix).map(|found| found.1));
    }
    threads.sort_unstable();
    Ok(threads)
}

fn append_file(path: &Path, text: &mut Vec<u8>) -> Result<(), Error> {
    let mut append = || {
        let file = File::open(path)?;
        let length = file.metadata()?.len();
        if length > MAX_THREAD_BYTES {
            return Err(io::Error::other("the file is larger than 1 GiB, the limit for one thread"));
        }
        let start = text.len();
        text.resize(start + length as usize, 0);
        (&file).read_exact(&mut text[start..])
    };
    append().map_err(|error| Error::new(path, error))
}
