//! TAU's XML: `tauprofile.xml` for a whole job, or `snapshot.N.C.T` for one thread.
//!
//! The files are indexed once. A thread's rows are then read from their place when it is their turn.

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rtau_writer::merged::{Row, Sheet, from_exact};
use rtau_writer::sort;

use super::numbers::{Columns, excerpt};
use super::xml_index::{Definition, Definitions, FileIndex, ThreadIndex, error_at};
use super::{MAX_THREAD_BYTES, RawNumbers, RawThread, Store, sheets};
use crate::counters::never_counted;
use crate::{Error, Metadata, Metric, ThreadId, Value};

pub(super) struct XmlFiles {
    /// Each with the definitions that all of its threads share.
    files: Vec<(PathBuf, Definitions)>,
    /// Each with its index in `files`.
    threads: BTreeMap<ThreadId, (usize, ThreadIndex)>,
    metrics: Vec<Metric>,
    damage: Vec<Error>,
}

impl XmlFiles {
    /// `paths` is not empty.
    pub fn open(paths: Vec<PathBuf>) -> Result<Self, Error> {
        let mut store = Self { files: Vec::new(), threads: BTreeMap::new(), metrics: Vec::new(), damage: Vec::new() };
        for path in paths {
            let mut index = FileIndex::default();
            store.damage.extend(index.read(&path).err());
            for thread in index.threads.into_values().filter(|thread| thread.profile.is_some()) {
                if let Some((_, twin)) = store.threads.insert(thread.id, (store.files.len(), thread)) {
                    return Err(Error::new(&path, format!("thread {} occurs twice, as if from two runs", twin.id)));
                }
            }
            store.files.push((path, index.shared));
        }
        if let Some((file, first)) = store.threads.values().next() {
            let shared = &store.files[*file].1;
            // One of our threads lacks the metrics that it could not count.
            let of_others = shared.metrics.keys().filter(|_| shared.is_ours);
            let ids = first.profile.iter().flat_map(|profile| &profile.metrics).chain(of_others);
            let names = ids.filter_map(|id| first.definitions.metrics.get(id).or(shared.metrics.get(id)));
            store.metrics = names.map(|name| Metric { name: name.clone() }).collect();
            sort::by_key(&mut store.metrics, Metric::order);
            store.metrics.dedup();
        }
        if store.metrics.is_empty() {
            let no_profile = || Error::new(&store.files[0].0, "holds no <profile> with a defined metric");
            return Err(store.damage.first().cloned().unwrap_or_else(no_profile));
        }
        Ok(store)
    }
}

impl Store for XmlFiles {
    fn metrics(&self) -> Vec<Metric> {
        self.metrics.clone()
    }

    fn threads(&self) -> Vec<ThreadId> {
        self.threads.keys().copied().collect()
    }

    fn damage(&self) -> Vec<Error> {
        self.damage.clone()
    }

    fn load(&self, id: ThreadId) -> Result<RawThread, Error> {
        let part = self.part(id)?;
        let mut thread = RawThread { metadata: Metadata::from_xml(&part.metadata()?), ..RawThread::default() };
        thread.metadata.check_version().map_err(|cause| Error::new(part.path, cause))?;
        let Some(profile) = &part.index.profile else { return Ok(thread) };
        let metrics = self
            .positions(&profile.metrics, &part, &thread.metadata)
            .map_err(|cause| error_at(part.path, profile.timers.start, cause))?;
        part.for_each_row(&profile.timers, |id, mut columns| {
            let Definition { name, group, .. } = part.timer(id)?;
            let (calls, subrs) = (columns.count("number of calls")?, columns.count("number of child calls")?);
            for &metric in &metrics {
                thread.push_row(
                    name,
                    group,
                    RawNumbers { metric, calls, subrs, value: columns.exclusive_and_inclusive()? },
                );
            }
            // TAU lists here the timers that only other threads started, which its text files leave out.
            let first = thread.rows.len() - metrics.len();
            let is_empty = calls == 0.0 && thread.rows[first..].iter().all(|row| row.numbers.value == Value::default());
            if is_empty && !part.shared.is_ours {
                thread.rows.truncate(first);
            }
            columns.end()
        })?;
        part.for_each_row(&profile.events, |id, mut columns| {
            thread.push_event(&part.event(id)?.name, columns.statistics()?);
            Ok(())
        })?;
        Ok(thread)
    }

    fn sheet(&self, id: ThreadId) -> Result<Option<Sheet>, Error> {
        // What the reader would refuse is not converted.
        self.load(id)?;
        let part = self.part(id)?;
        let Some(profile) = part.index.profile.as_ref().filter(|_| part.index.snapshots == 1) else {
            let cause = format!("thread {id} has {} snapshots, and a profile holds only one", part.index.snapshots);
            return Err(Error::new(part.path, cause));
        };
        let metrics: Vec<String> = profile.metrics.iter().filter_map(|&id| part.metric(id).cloned()).collect();
        let mut sheet = Sheet { id, ..Sheet::default() };
        part.for_each_row(profile.exact_timers.as_ref().unwrap_or(&profile.timers), |id, mut columns| {
            let row = text_row(part.timer(id)?, &columns)?;
            let mut is_empty = true;
            for _ in 0..2 + 2 * metrics.len() {
                is_empty &= columns.value("numbers")? == 0.0;
            }
            sheet.timers.extend((part.shared.is_ours || !is_empty).then_some(row));
            columns.end()
        })?;
        part.for_each_row(profile.exact_events.as_ref().unwrap_or(&profile.events), |id, mut columns| {
            sheet.events.push(text_row(part.event(id)?, &columns)?);
            columns.statistics().map(drop)
        })?;
        for span in &part.index.exact_metadata {
            let exact = from_exact(&part.read(span)?).filter(|exact| !exact.contains(&b'\n'));
            sheet.metadata.push(exact.ok_or_else(|| error_at(part.path, span.start, "this metadata is garbled"))?);
        }
        if sheet.metadata.is_empty() {
            sheet.metadata.push(sheets::on_one_line(&part.metadata()?));
        }
        if let Some(metric) = metrics.iter().find(|name| name.contains(['\n', '\r'])) {
            return Err(Error::new(part.path, format!("a text profile cannot hold the metric {metric:?}")));
        }
        sheet.metrics = metrics;
        sheets::settle_metadata(&mut sheet);
        Ok(Some(sheet))
    }
}

impl XmlFiles {
    fn part(&self, id: ThreadId) -> Result<Part<'_>, Error> {
        let (file, index) = &self.threads[&id];
        let (path, shared) = &self.files[*file];
        Ok(Part { path, file: File::open(path).map_err(|error| Error::new(path, error))?, shared, index })
    }

    /// Where each of a profile's metrics stands among the store's.
    fn positions(&self, ids: &[u32], part: &Part, metadata: &Metadata) -> Result<Vec<usize>, String> {
        let position = |name: &String| self.metrics.iter().position(|metric| metric.name == *name);
        let is_complete = |found: &Vec<usize>| {
            let absent = if found.len() < self.metrics.len() { never_counted(metadata) } else { Vec::new() };
            let mut all: Vec<_> = absent.iter().filter_map(position).chain(found.iter().copied()).collect();
            all.sort_unstable();
            all.into_iter().eq(0..self.metrics.len())
        };
        ids.iter()
            .map(|&id| position(part.metric(id)?))
            .collect::<Option<Vec<_>>>()
            .filter(is_complete)
            .ok_or_else(|| "this thread's metrics are not those of the first thread, each once".to_owned())
    }
}

/// One thread's part of a file.
struct Part<'a> {
    path: &'a Path,
    file: File,
    shared: &'a Definitions,
    index: &'a ThreadIndex,
}

impl Part<'_> {
    fn metric(&self, id: u32) -> Option<&String> {
        self.index.definitions.metrics.get(&id).or(self.shared.metrics.get(&id))
    }

    fn timer(&self, id: u32) -> Result<&Definition, String> {
        let timer = self.index.definitions.timers.get(&id).or(self.shared.timers.get(&id));
        Ok(timer.ok_or_else(|| format!("no <event> defines the id {id}"))?)
    }

    fn event(&self, id: u32) -> Result<&Definition, String> {
        let event = self.index.definitions.events.get(&id).or(self.shared.events.get(&id));
        Ok(event.ok_or_else(|| format!("no <userevent> defines the id {id}"))?)
    }

    fn metadata(&self) -> Result<Vec<u8>, Error> {
        Ok(self.index.metadata.iter().map(|span| self.read(span)).collect::<Result<Vec<_>, _>>()?.concat())
    }

    fn read(&self, span: &Range<u64>) -> Result<Vec<u8>, Error> {
        if span.end - span.start > MAX_THREAD_BYTES {
            return Err(error_at(self.path, span.start, "this element is larger than 1 GiB, the limit for one thread"));
        }
        let mut bytes = vec![0; (span.end - span.start) as usize];
        self.file.read_exact_at(&mut bytes, span.start).map(|()| bytes).map_err(|error| Error::new(self.path, error))
    }

    fn for_each_row(
        &self,
        span: &Range<u64>,
        mut row: impl FnMut(u32, Columns) -> Result<(), String>,
    ) -> Result<(), Error> {
        let mut offset = span.start;
        for line in self.read(span)?.split(|&byte| byte == b'\n') {
            if !line.trim_ascii().is_empty() {
                split_id(line)
                    .and_then(|(id, rest)| row(id, rest))
                    .map_err(|cause| error_at(self.path, offset, cause))?;
            }
            offset += line.len() as u64 + 1;
        }
        Ok(())
    }
}

fn text_row(definition: &Definition, columns: &Columns) -> Result<Row, String> {
    let name = definition.exact_name.clone().unwrap_or_else(|| definition.name.clone().into());
    let group = definition.exact_group.clone().unwrap_or_else(|| definition.group.clone().into());
    if name.contains(&b'\n') || group.contains(&b'\n') || group.contains(&b'"') {
        return Err(format!("a text profile cannot hold the name or the groups of {}", excerpt(&name)));
    }
    Ok(Row { name, group, numbers: sheets::spaced(sheets::words(columns.0)) })
}

fn split_id(line: &[u8]) -> Result<(u32, Columns<'_>), String> {
    let line = line.trim_ascii_start();
    let (word, rest) = line.split_at(line.iter().position(u8::is_ascii_whitespace).unwrap_or(line.len()));
    let id = str::from_utf8(word).ok().and_then(|word| word.parse().ok());
    Ok((id.ok_or_else(|| format!("expected an id at the start of the row, found {}", excerpt(word)))?, Columns(rest)))
}
