//! An event's five numbers, which must all be of the same samples.

use std::collections::BTreeMap;

use crate::race::{Race, for_each_view};
use crate::record::recorder::Recorder;
use crate::record::site::EventSite;
use crate::record::tree::Bounds;

static EVENT: EventSite = EventSite { name: "event" };

#[derive(Clone, Copy)]
struct Samples;

impl Race for Samples {
    type Shared = Recorder;
    type View = Option<[u64; 5]>;

    fn prepare(self) -> Recorder {
        Recorder::new(Bounds::DEFAULT, 0)
    }

    fn change(self, recorder: &Recorder) {
        for value in [5.0, 2.0, 9.0] {
            recorder.events.named(&EVENT).add(value);
        }
    }

    fn read(self, recorder: &Recorder) -> Self::View {
        let event = recorder.events.snapshot(&mut BTreeMap::new()).pop()?;
        Some([event.count, event.min as u64, event.max as u64, event.sum as u64, event.sum_of_squares as u64])
    }
}

#[test]
fn statistics_are_whole() {
    const WHOLE: [[u64; 5]; 3] = [[1, 5, 5, 5, 25], [2, 2, 5, 7, 29], [3, 2, 9, 16, 110]];
    for_each_view(Samples, |[_, seen, _]| assert!(seen.is_none_or(|seen| WHOLE.contains(&seen)), "torn: {seen:?}"));
}
