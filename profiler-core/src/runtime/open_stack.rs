//! Where a thread is: its open timers, whom it waits for, and since when.

use std::ptr;
use std::time::Duration;

use rtau_writer::keys;
use rtau_writer::names::PATH_SEPARATOR;

use crate::record::meter::Counter;
use crate::record::recorder::{NO_TOKEN, Recorder, Token};
use crate::record::site::Timer;
use crate::services::messages::MpiCall;
use crate::settings::warnings::Metadata;
use crate::sys::thread::now;

/// A deeper stack loses its middle.
const OUTER_FRAMES: usize = 16;
const INNER_FRAMES: usize = 48;
const MAX_NAME_BYTES: usize = 256;

/// When the saver thread first saw the innermost open call. Enter and exit keep no start time.
#[derive(Default)]
pub(crate) struct CallAge {
    call: Counter,
    since_ms: Counter,
}

impl CallAge {
    pub(super) fn observe(&self, recorder: &Recorder) {
        let call = innermost(recorder);
        if call != self.call.get() {
            self.since_ms.set(now().as_millis() as u64 + 1);
            self.call.set(call);
        }
    }

    fn at_least(&self, call: Token) -> Option<Duration> {
        (call != NO_TOKEN && call == self.call.get())
            .then(|| now().saturating_sub(Duration::from_millis(self.since_ms.get())))
    }
}

fn innermost(recorder: &Recorder) -> Token {
    recorder.open_timers().next().map_or(NO_TOKEN, |(_, token)| token)
}

/// Empty if no timer is open.
pub(super) fn describe(recorder: &Recorder, mpi_call: &MpiCall, age: &CallAge) -> Metadata {
    const TRIES: usize = 8;
    let read = || recorder.open_timers().map(|(node, token)| (node.timer, token)).collect::<Vec<_>>();
    // A caller starts before its callee, and frames are reused, so a stack that changed meanwhile is read again.
    let is_steady =
        |frames: &Vec<(&Timer, Token)>| frames.first().map_or(NO_TOKEN, |frame| frame.1) == innermost(recorder);
    // Of a thread that never holds still, the callers that stay open are sure.
    let common_callers = || {
        let (earlier, later) = (read(), read());
        let same = earlier.iter().rev().zip(later.iter().rev()).take_while(|(a, b)| ptr::eq(a.0, b.0) && a.1 == b.1);
        later[later.len() - same.count()..].to_vec()
    };
    let frames = std::iter::repeat_with(read).take(TRIES).find(is_steady).unwrap_or_else(common_callers);
    let Some(&(_, call)) = frames.first() else { return Vec::new() };

    let mut timers: Vec<_> = frames.iter().rev().map(|frame| frame.0).collect();
    timers.dedup_by(|a, b| ptr::eq(*a, *b));
    let (peer, tag) = mpi_call.awaited_by(call);
    let entries = [
        (keys::OPEN_STACK, Some(join(&timers, |timer| timer.name()))),
        (keys::AWAITED_RANK, peer.map(|peer| peer.to_string())),
        (keys::AWAITED_TAG, tag.map(|tag| tag.to_string())),
        (keys::OPEN_FOR, age.at_least(call).map(|time| time.as_micros().to_string())),
    ];
    entries.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect()
}

fn join<T>(frames: &[T], name: impl Fn(&T) -> String) -> String {
    let name = |frame| {
        let name = name(frame);
        name[..name.floor_char_boundary(MAX_NAME_BYTES)].replace("=>", "->")
    };
    let (outer, rest) = frames.split_at(frames.len().min(OUTER_FRAMES));
    let (middle, inner) = rest.split_at(rest.len().saturating_sub(INNER_FRAMES));
    let gap = (!middle.is_empty()).then(|| "...".to_owned());
    outer.iter().map(&name).chain(gap).chain(inner.iter().map(&name)).collect::<Vec<_>>().join(PATH_SEPARATOR)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_deep_stack_keeps_both_ends() {
        let joined = join(&(0..1000).collect::<Vec<_>>(), ToString::to_string);
        let frames: Vec<_> = joined.split(PATH_SEPARATOR).collect();
        assert_eq!((frames.len(), &frames[15..18], frames[64]), (65, &["15", "...", "952"][..], "999"));
    }

    #[test]
    fn a_name_cannot_pass_for_two_frames() {
        assert_eq!(join(&["a => b", "c"], ToString::to_string), "a -> b => c");
    }
}
