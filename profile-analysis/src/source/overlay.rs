//! A merged file and text profiles of the same run, as a rank leaves them that crashes after `MPI_Finalize`.

use std::path::Path;

use rtau_writer::endings;
use rtau_writer::merged::Sheet;

use super::directory::TextFiles;
use super::xml::XmlFiles;
use super::xml_index::run_id;
use super::{RawThread, Store};
use crate::{Error, Metadata, Metric, ThreadId, keys};

/// A thread that is in both is read from the one that was written later.
pub(super) struct Overlay {
    merged: XmlFiles,
    in_merged: Vec<ThreadId>,
    text: TextFiles,
    in_text: Vec<ThreadId>,
}

impl Overlay {
    /// Gives the text profiles back if the two do not belong together.
    pub fn of(merged: &Path, text: TextFiles) -> Result<Self, TextFiles> {
        let in_text = text.threads();
        let is_of_run =
            |id: String| text.load(in_text[0]).is_ok_and(|first| first.metadata.get(keys::RUN_ID) == Some(id));
        let merged = run_id(merged).is_some_and(is_of_run).then(|| XmlFiles::open(vec![merged.to_owned()]).ok());
        match merged.flatten().filter(|merged| merged.metrics() == text.metrics()) {
            Some(merged) => Ok(Self { in_merged: merged.threads(), merged, text, in_text }),
            None => Err(text),
        }
    }

    fn later<T>(
        &self,
        id: ThreadId,
        read: impl Fn(&dyn Store) -> Result<T, Error>,
        get: impl Fn(&T, &str) -> Option<String>,
    ) -> Result<T, Error> {
        if self.in_text.binary_search(&id).is_err() {
            return read(&self.merged);
        }
        let text = read(&self.text)?;
        if self.in_merged.binary_search(&id).is_err() || get(&text, keys::ENDING).as_deref() == Some(endings::EXIT) {
            return Ok(text);
        }
        let merged = read(&self.merged)?;
        let end = |thread| get(thread, keys::END_TIME).and_then(|time| time.parse::<u64>().ok());
        Ok(if end(&merged) > end(&text) { merged } else { text })
    }
}

impl Store for Overlay {
    fn metrics(&self) -> Vec<Metric> {
        self.merged.metrics()
    }

    fn threads(&self) -> Vec<ThreadId> {
        let mut threads = [&self.in_merged[..], &self.in_text].concat();
        threads.sort_unstable();
        threads.dedup();
        threads
    }

    fn load(&self, id: ThreadId) -> Result<RawThread, Error> {
        self.later(id, |store| store.load(id), |thread, key| thread.metadata.get(key))
    }

    fn sheet(&self, id: ThreadId) -> Result<Option<Sheet>, Error> {
        self.later(id, |store| store.sheet(id), |sheet, key| Metadata::of_sheet(sheet.as_ref()?).get(key))
    }

    fn damage(&self) -> Vec<Error> {
        self.merged.damage()
    }
}
