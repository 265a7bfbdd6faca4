//! Breakpoints as perf spells them: `mem:ADDRESS[/LENGTH][:ACCESS]`.

use perf_event_open_sys::bindings as abi;

use crate::event::Event;
use crate::refusal::Refusal;
use crate::text::{cut, lowercase, number};

pub(super) const PREFIX: &str = "mem:";

pub(super) fn access(letters: &str) -> Option<u32> {
    match lowercase(letters).as_str() {
        "r" => Some(abi::HW_BREAKPOINT_R),
        "w" => Some(abi::HW_BREAKPOINT_W),
        "rw" | "wr" => Some(abi::HW_BREAKPOINT_RW),
        "x" => Some(abi::HW_BREAKPOINT_X),
        _ => None,
    }
}

/// Parses what follows the prefix.
pub(super) fn parse(text: &str) -> Result<Event, Refusal> {
    let event = || {
        let (place, letters) = cut(text, ":").unwrap_or((text, "rw"));
        let access = access(letters)?;
        let usual_length = if access == abi::HW_BREAKPOINT_X && cfg!(target_arch = "x86_64") { "8" } else { "4" };
        let (address, length) = cut(place, "/").unwrap_or((place, usual_length));
        let config = [0, number(address)?, number(length).filter(|length| (1..=8).contains(length))?];
        Some(Event { kind: abi::PERF_TYPE_BREAKPOINT, config, breakpoint_access: access, ..Event::default() })
    };
    let form = "a breakpoint is mem:ADDRESS[/LENGTH][:ACCESS], with a length of 1 to 8 and an access of r, w, rw or x";
    event().ok_or_else(|| Refusal::Malformed(form.into()))
}
