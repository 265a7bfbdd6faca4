//! Allows for what TAU itself writes in an `.edf` file.

use super::{Definitions, Kind};

/// The last line of the files that TAU writes, unless it was built for GPUs.
const LAST_LINE: &str = "\"MESSAGE_RECV\" par";
const LAST_LINE_WITH_GPU: &str = "\"ONESIDED_MESSAGE_ID_TriggerValueT2\" TriggerValue";

/// Whether the file ends as a whole one of TAU's does. TAU counts a definition that it does not write.
#[inline]
pub(super) fn is_whole(text: &str) -> bool {
    [LAST_LINE, LAST_LINE_WITH_GPU].iter().any(|line| text.trim_end().ends_with(line))
}

/// Takes the events that are not the program's samples for [`Kind::Other`].
#[inline]
pub(super) fn set_own_events_apart(definitions: &mut Definitions) {
    let has_metadata = definitions.by_id.values().any(|definition| definition.name.starts_with("TAU Version | "));
    for definition in definitions.by_id.values_mut().filter(|definition| definition.kind == Kind::Event) {
        let name = &definition.name;
        // These take one record and not three, which would put the decoder out of step for every later sample.
        let is_single = name.starts_with("TauTraceClockOffset") || name.starts_with("ONESIDED_MESSAGE");
        // Each key of the metadata is an event named `key | value`, whose sample means nothing.
        if is_single || (has_metadata && name.contains(" |")) {
            definition.kind = Kind::Other;
        }
    }
}
