//! ParaProf's packed profiles (`.ppk`), versions 1 and 2, once they are unzipped.
//!
//! Java's `DataOutput` wrote them, so numbers are big-endian. A list starts with its length.
//!
//! ```text
//! "PPK" in UTF-16, version, oldest compatible version, bytes to skip
//! version 2 only:  the run's metadata; each thread's id and metadata
//! metrics; groups; timers, each with the numbers of its groups; events
//! each thread's id, timers (number, calls, child calls, exclusive and inclusive for each metric) and events
//! ```

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use byteorder::{BE, ReadBytesExt};
use rtau_writer::merged::{Row, Sheet};
use rtau_writer::sort;

use super::numbers::{LARGEST, excerpt};
use super::{MAX_THREAD_BYTES, RawNumbers, RawThread, Store};
use crate::{Error, Metadata, Metric, Spelling, Statistics, ThreadId, Value, keys};

pub(super) const MAGIC: &[u8] = b"\0P\0P\0K";

const NEWEST_VERSION: u32 = 2;
const MAX_METRICS: usize = 1000;
const EVENT_BYTES: u64 = 4 + 4 + 4 * 8;
/// ParaProf makes such rows of the others, for its own views.
const DERIVED: &str = "TAU_CALLPATH_DERIVED";

type Pairs = Vec<(String, String)>;

#[derive(Default)]
pub(super) struct Packed {
    path: PathBuf,
    /// What all threads have in common.
    metadata: Pairs,
    metrics: Vec<Metric>,
    /// Where each of the file's metrics stands among those.
    positions: Vec<usize>,
    groups: Vec<String>,
    /// Each with the numbers of its groups.
    timers: Vec<(String, Vec<u32>)>,
    events: Vec<String>,
    /// Where each thread's rows start, and its own metadata.
    rows: BTreeMap<ThreadId, u64>,
    own_metadata: BTreeMap<ThreadId, u64>,
}

struct Input(BufReader<File>);

fn invalid(cause: String) -> io::Error {
    io::Error::other(cause)
}

impl Input {
    /// Runs `read` from an offset. An error says how far it came.
    fn at<T>(path: &Path, offset: u64, read: impl FnOnce(&mut Self) -> io::Result<T>) -> Result<T, Error> {
        let mut input = Self(BufReader::new(File::open(path).map_err(|error| Error::new(path, error))?));
        input.0.seek(SeekFrom::Start(offset)).and_then(|_| read(&mut input)).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => Error::new(path, "the packed profile is cut short"),
            _ => Error::new(
                path,
                format!("near byte {} of the profile: {error}", input.0.stream_position().unwrap_or(offset)),
            ),
        })
    }

    fn count(&mut self) -> io::Result<u32> {
        let number = self.0.read_i32::<BE>()?;
        u32::try_from(number).map_err(|_| invalid(format!("a count or an id cannot be {number}")))
    }

    fn value(&mut self, least: f64) -> io::Result<f64> {
        let number = self.0.read_f64::<BE>()?;
        (least..=LARGEST)
            .contains(&number)
            .then_some(number)
            .ok_or_else(|| invalid(format!("a measurement cannot be {number:e}")))
    }

    fn text(&mut self) -> io::Result<String> {
        let mut bytes = vec![0; self.0.read_u16::<BE>()?.into()];
        self.0.read_exact(&mut bytes)?;
        cesu8::from_java_cesu8(&bytes)
            .map(Into::into)
            .map_err(|_| invalid(format!("the text {} is garbled", excerpt(&bytes))))
    }

    /// It grows with what is really there, whatever the length says.
    fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> io::Result<T>) -> io::Result<Vec<T>> {
        (0..self.count()?).map(|_| item(self)).collect()
    }

    fn pairs(&mut self) -> io::Result<Pairs> {
        self.list(|input| Ok((input.text()?, input.text()?)))
    }

    fn skip(&mut self, bytes_each: u64) -> io::Result<()> {
        let bytes = u64::from(self.count()?) * bytes_each;
        self.0.seek_relative(bytes.cast_signed())
    }

    /// Where the part of each thread starts, which `pass` reads past.
    fn index(&mut self, pass: impl Fn(&mut Self) -> io::Result<()>) -> io::Result<BTreeMap<ThreadId, u64>> {
        let mut offsets = BTreeMap::new();
        for _ in 0..self.count()? {
            let id = ThreadId { rank: self.count()?, context: self.count()?, thread: self.count()? };
            if offsets.insert(id, self.0.stream_position()?).is_some() {
                return Err(invalid(format!("thread {id} occurs twice")));
            }
            pass(self)?;
        }
        Ok(offsets)
    }

    fn one_of<'a, T>(&mut self, all: &'a [T], what: &str) -> io::Result<&'a T> {
        let number = self.count()?;
        all.get(number as usize).ok_or_else(|| invalid(format!("no {what} has the number {number}")))
    }
}

impl Packed {
    pub fn open(path: &Path) -> Result<Self, Error> {
        Input::at(path, MAGIC.len() as u64, |input| {
            let mut store = Self { path: path.to_owned(), ..Self::default() };
            let (version, compatible) = (input.count()?, input.count()?);
            if compatible > NEWEST_VERSION {
                return Err(invalid(format!("it has version {version}, and rtau reads up to {NEWEST_VERSION}")));
            } else if version >= 2 {
                // What a reader of version 1 would skip.
                input.count()?;
                input.skip(1)?;
                store.metadata = input.pairs()?;
                store.own_metadata = input.index(|input| input.pairs().map(drop))?;
            } else {
                input.skip(1)?;
            }
            store.set_metrics(input.list(Input::text)?)?;
            store.groups = input.list(Input::text)?;
            store.timers = input.list(|input| Ok((input.text()?, input.list(Input::count)?)))?;
            store.events = input.list(Input::text)?;
            let timer_bytes = 4 + 16 * (1 + store.metrics.len() as u64);
            store.rows = input.index(|input| input.skip(timer_bytes).and_then(|()| input.skip(EVENT_BYTES)))?;
            if store.rows.is_empty() { Err(invalid("it holds no thread".into())) } else { Ok(store) }
        })
    }

    fn set_metrics(&mut self, names: Vec<String>) -> io::Result<()> {
        self.metrics = names.iter().map(|name| Metric { name: name.clone() }).collect();
        sort::by_key(&mut self.metrics, Metric::order);
        self.metrics.dedup();
        if self.metrics.len() != names.len() || !(1..=MAX_METRICS).contains(&names.len()) {
            return Err(invalid(format!("it must have from 1 to {MAX_METRICS} metrics, each once")));
        }
        self.positions = names.iter().filter_map(|name| self.metrics.iter().position(|it| it.name == *name)).collect();
        Ok(())
    }

    fn spelling(&self, (name, groups): &(String, Vec<u32>)) -> io::Result<Spelling> {
        const MAX_GROUPS: usize = 100;
        let named = groups.iter().map(|&number| self.groups.get(number as usize).map(String::as_str));
        let named = named.collect::<Option<Vec<_>>>().filter(|named| named.len() <= MAX_GROUPS);
        let group = named.ok_or_else(|| invalid(format!("the groups of {} are garbled", excerpt(name.as_bytes()))))?;
        Ok(Spelling { name: name.clone(), group: group.join("|") })
    }

    fn read_rows(&self, input: &mut Input, thread: &mut RawThread) -> io::Result<()> {
        let check_size = |thread: &RawThread| match thread.text.len() as u64 > MAX_THREAD_BYTES {
            true => Err(invalid("the rows are larger than 1 GiB, the limit for one thread".into())),
            false => Ok(()),
        };
        for _ in 0..input.count()? {
            let Spelling { name, group } = self.spelling(input.one_of(&self.timers, "timer")?)?;
            let (calls, subrs) = (input.value(0.0)?, input.value(0.0)?);
            for &metric in &self.positions {
                let value = Value { exclusive: input.value(-LARGEST)?, inclusive: input.value(-LARGEST)? };
                if !rtau_writer::groups::has(&group, DERIVED) {
                    thread.push_row(&name, &group, RawNumbers { metric, calls, subrs, value });
                    check_size(thread)?;
                }
            }
        }
        for _ in 0..input.count()? {
            let (name, count) = (input.one_of(&self.events, "event")?, input.count()?.into());
            let [min, max, mean, sum_of_squares] = [(); 4].map(|()| input.0.read_f64::<BE>());
            thread.push_event(
                name,
                Statistics { count, min: min?, max: max?, mean: mean?, sum_of_squares: sum_of_squares? },
            );
            check_size(thread)?;
        }
        Ok(())
    }
}

impl Store for Packed {
    fn metrics(&self) -> Vec<Metric> {
        self.metrics.clone()
    }

    fn threads(&self) -> Vec<ThreadId> {
        self.rows.keys().copied().collect()
    }

    fn load(&self, id: ThreadId) -> Result<RawThread, Error> {
        let own = self.own_metadata.get(&id).map(|&offset| Input::at(&self.path, offset, Input::pairs)).transpose()?;
        let pairs: BTreeMap<_, _> = self.metadata.iter().cloned().chain(own.into_iter().flatten()).collect();
        let metadata = Metadata::from_pairs(pairs.into_iter().filter(|(key, _)| key != keys::METRIC));
        metadata.check_version().map_err(|cause| Error::new(&self.path, cause))?;
        let mut thread = RawThread { metadata, ..RawThread::default() };
        Input::at(&self.path, self.rows[&id], |input| self.read_rows(input, &mut thread)).map(|()| thread)
    }

    fn sheet(&self, id: ThreadId) -> Result<Option<Sheet>, Error> {
        let thread = self.load(id)?;
        let row = |name: &std::ops::Range<usize>, group: &[u8], numbers: &[f64]| {
            let name = thread.text[name.clone()].to_vec();
            if name.contains(&b'\n') || group.contains(&b'\n') || group.contains(&b'"') {
                return Err(Error::new(&self.path, format!("a text profile cannot hold the row {}", excerpt(&name))));
            }
            let numbers = numbers.iter().fold(String::new(), |mut text, number| {
                let _ = write!(text, " {number}");
                text
            });
            Ok(Row { name, group: group.to_vec(), numbers })
        };
        let timers = thread.rows.chunks(self.metrics.len()).map(|rows| {
            let values = rows.iter().flat_map(|row| [row.numbers.value.exclusive, row.numbers.value.inclusive]);
            let numbers: Vec<_> = [rows[0].numbers.calls, rows[0].numbers.subrs].into_iter().chain(values).collect();
            row(&rows[0].name, &thread.text[rows[0].group.clone()], &numbers)
        });
        let events = thread
            .events
            .iter()
            .map(|(name, it)| row(name, b"", &[it.count, it.max, it.min, it.mean, it.sum_of_squares]));
        Ok(Some(Sheet {
            id,
            metrics: self
                .positions
                .iter()
                .map(|&position| self.metrics[position].name.replace(['\n', '\r'], " "))
                .collect(),
            metadata: vec![Sheet::attributes(&thread.metadata.pairs()).into()],
            sound_metadata: None,
            timers: timers.collect::<Result<_, _>>()?,
            events: events.collect::<Result<_, _>>()?,
        }))
    }
}
