//! What is measured beside time. A service knows no other: where two meet, the runtime passes values between them.

pub(crate) mod counters;
pub(crate) mod kernel;
pub(crate) mod messages;
pub(crate) mod sampling;
pub(crate) mod scheduling;
pub(crate) mod trace;
pub(crate) mod waiting;
