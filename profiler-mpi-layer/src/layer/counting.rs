//! The bytes of a message or a read, which a call counts itself or leaves to its request.

use super::status::Status;
use rtau::__private::EventSite;
use rtau::__private::mpi::{Call, Message};

pub static BYTES_READ: EventSite = EventSite::new("MPI-IO Bytes Read");

#[inline(always)]
pub fn count_sent(call: &Call, message: Option<Message>) {
    if let Some(message) = message {
        call.sent(message.peer, message.bytes);
    }
}

/// The size of the message that `status` describes, if there is one.
#[inline(always)]
pub fn received_bytes(status: Status) -> Option<u64> {
    // The source is negative in an empty status.
    if status.source() < 0 { None } else { status.bytes() }
}

pub fn count_read(call: &Call, status: Status) {
    if let Some(bytes) = status.bytes() {
        call.event(&BYTES_READ, bytes);
    }
}
