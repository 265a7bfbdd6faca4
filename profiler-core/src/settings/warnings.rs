//! Messages on stderr, and the notes that repeat them in the profile.

use std::fmt::Display;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use rtau_writer::keys;

use crate::sys::memory::OptionalLink;
use crate::sys::stderr;
use crate::sys::sync::lock;

/// Keys and values for a profile.
pub(crate) type Metadata = Vec<(String, String)>;

static NOTES: Mutex<Vec<(&'static str, String)>> = Mutex::new(Vec::new());

pub(crate) fn say(message: impl Display) {
    // Paths and values come from the user, and must not steer the terminal.
    stderr::write(["rtau: ", &message.to_string().replace(char::is_control, "?"), "\n"]);
}

/// Keeps a sentence for the metadata of every file. A later one on the same topic replaces it.
pub(crate) fn note(topic: &'static str, sentence: impl Display) {
    let mut notes = lock(&NOTES);
    notes.retain(|(known, _)| *known != topic);
    notes.push((topic, sentence.to_string()));
}

/// Notes what every rank would notice alike. Only rank 0 says it.
pub(crate) fn warn_for_job(rank: u32, topic: &'static str, sentence: impl Display) {
    if rank == 0 {
        say(&sentence);
    }
    note(topic, sentence);
}

pub(crate) fn has_note(topic: &str) -> bool {
    lock(&NOTES).iter().any(|(known, _)| *known == topic)
}

pub(crate) fn as_metadata(topic: &str, sentence: String) -> (String, String) {
    (format!("{}{topic}", keys::NOTE_PREFIX), sentence)
}

pub(crate) fn notes() -> Vec<(String, String)> {
    let raised = RAISED.iter().map_while(OptionalLink::get).map(|once| as_metadata(once.topic, once.sentence.into()));
    lock(&NOTES).iter().map(|(topic, sentence)| as_metadata(topic, sentence.clone())).chain(raised).collect()
}

/// Room for every [`Once`] there is.
static RAISED: [OptionalLink<Once>; 16] = [const { OptionalLink::none() }; 16];

/// A warning about the program that a process gives once. It allocates nothing, so it can come from an allocator.
pub(crate) struct Once {
    topic: &'static str,
    sentence: &'static str,
    was_raised: AtomicBool,
}

impl Once {
    pub(crate) const fn new(topic: &'static str, sentence: &'static str) -> Self {
        Self { topic, sentence, was_raised: AtomicBool::new(false) }
    }

    pub(crate) fn raise(&'static self) {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        if !self.was_raised.swap(true, Relaxed) {
            stderr::write(["rtau: ", self.sentence, "\n"]);
            if let Some(place) = RAISED.get(COUNT.fetch_add(1, Relaxed)) {
                place.set(Some(self));
            }
        }
    }
}
