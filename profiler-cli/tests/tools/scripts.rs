//! Traces with exact times, and the profiles that go with them, from a few words for each thread.
//!
//! `@5` sets the time to 5 ms. `(f` enters `f`, and `)` exits. `>1` sends to rank 1 and `<1` receives from it, with
//! `#N` after either for another sequence number than the next. `*` takes part in a blocking collective of all ranks,
//! and `*start` and `*done` in a non-blocking one. `!1` completes a non-blocking send to rank 1. `x=2` is a sample.

use std::collections::BTreeMap;
use std::fs;

use rtau_writer::trace::{self, Collective, Definitions, Encoder, End, Entry, Kind, Message, Stage, WORLD, What};
use rtau_writer::{ThreadId, Timer, Totals, keys};

use crate::support::{Folder, flat};

const EPOCH: u64 = 1_800_000_000_000_000_000;

#[derive(Clone, Copy)]
pub struct Style {
    pub end: End,
    /// Without sequence numbers and collectives' records.
    pub is_taus: bool,
    pub run_id: Option<&'static str>,
}

pub const OWN: Style = Style { end: End::Complete, is_taus: false, run_id: None };
pub const TAUS: Style = Style { is_taus: true, ..OWN };

/// A run with a script for each rank.
pub fn traced(style: Style, scripts: &[impl AsRef<str>]) -> Folder {
    let folder = Folder::new();
    for (rank, script) in (0..).zip(scripts) {
        let times = add_rank(&folder, style, (rank, scripts.len() as u32), &[script.as_ref()]);
        let mut profile =
            flat(rank, 0, &times.iter().map(|(name, time)| (&**name, time / 1_000_000)).collect::<Vec<_>>());
        profile.metadata.extend(style.run_id.map(|id| (keys::RUN_ID.to_owned(), id.to_owned())));
        folder.add(".", [profile]);
    }
    folder
}

/// Writes a trace for each script, and gives the timers' exclusive nanoseconds.
pub fn add_rank(folder: &Folder, style: Style, (rank, size): (u32, u32), scripts: &[&str]) -> BTreeMap<String, u64> {
    let (mut definitions, mut times) = (Definitions::own(), BTreeMap::new());
    definitions.by_id.retain(|_, definition| !style.is_taus || definition.kind != Kind::Collective);
    definitions.notes.insert(trace::keys::RANKS.into(), size.to_string());
    definitions.notes.insert(trace::keys::THREADS.into(), scripts.len().to_string());
    definitions.notes.extend(style.run_id.map(|id| (trace::keys::RUN.to_owned(), id.to_owned())));
    let (mut numbers, mut counts) = (BTreeMap::new(), BTreeMap::<_, u64>::new());
    for (thread, script) in (0..).zip(scripts) {
        let id = ThreadId { rank, context: 0, thread };
        let (mut encoder, mut time, mut stack) = (Encoder::new(id), EPOCH, Vec::<(i32, &str)>::new());
        encoder.begin(time);
        for word in script.split_whitespace() {
            // Ranks number their names differently.
            let mut number = |name| {
                let next = numbers.len() + rank as usize % 3;
                *numbers.entry(name).or_insert(next)
            };
            let mut count = |key| {
                let count = counts.entry(key).or_default();
                std::mem::replace(count, *count + 1)
            };
            let what = match word.split_at(1) {
                ("@", milliseconds) => {
                    let now = EPOCH + (milliseconds.parse::<f64>().unwrap() * 1e6).round() as u64;
                    if let Some((_, name)) = stack.last() {
                        *times.entry(name.to_string()).or_default() += now.saturating_sub(time);
                    }
                    time = now;
                    continue;
                }
                ("(", name) => {
                    let id = trace::timer_id(number(name));
                    let group = if name.starts_with("MPI_") { "MPI" } else { "TAU_USER" }.into();
                    if !definitions.by_id.contains_key(&id) {
                        let timer = Timer { name: name.into(), location: None, group, totals: Totals::default() };
                        definitions.add_timer(id, &timer);
                    }
                    stack.push((id, name));
                    What::Enter(id)
                }
                (")", _) => What::Exit(stack.pop().unwrap().0),
                (side @ (">" | "<" | "!"), rest) => {
                    let (peer, sequence) = rest.split_once('#').map_or((rest, None), |it| (it.0, it.1.parse().ok()));
                    let sequence = Some(sequence.unwrap_or_else(|| count(word))).filter(|_| !style.is_taus);
                    let message =
                        Message { peer: peer.parse().unwrap(), tag: 7, bytes: 64, communicator: WORLD, sequence };
                    match side {
                        ">" => What::Send(message),
                        "<" => What::Receive(message),
                        _ => What::SendCompletion(message),
                    }
                }
                ("*", _) if style.is_taus => continue,
                ("*", stage) => {
                    let (stage, communicator) = match stage {
                        "start" => (Stage::Start, 2),
                        "done" => (Stage::Completion, 2),
                        _ => (Stage::Whole, WORLD),
                    };
                    What::Collective(Collective { communicator, sequence: count(word), size, root: None, stage })
                }
                _ => {
                    let (name, value) = word.split_once('=').unwrap();
                    let id = trace::event_id(number(name));
                    definitions.add_event(id, name);
                    What::Event(id, value.parse().unwrap())
                }
            };
            encoder.push(Entry { time, what });
        }
        encoder.finish(time, style.end, &stack.iter().map(|open| open.0).collect::<Vec<_>>());
        fs::write(folder.path(&trace::records_file(id)), encoder.bytes()).unwrap();
    }
    fs::write(folder.path(&trace::definitions_file(rank)), definitions.to_text()).unwrap();
    times
}
