//! Carries the runtime's exchange of clock readings.

use super::super::gathering::Gathering;
use rtau::__private::mpi::{ClockLink, Packet};
use std::sync::Mutex;
use std::time::Duration;

pub static LINK: ClockLink = ClockLink { open, send, receive };

static GATHERING: Mutex<Option<Gathering>> = Mutex::new(None);

fn with<R>(work: impl FnOnce(&mut Option<Gathering>) -> Option<R>) -> Option<R> {
    work(&mut *GATHERING.lock().ok()?)
}

extern "C" fn open(milliseconds: u64) -> bool {
    let opened = Gathering::open(Duration::from_millis(milliseconds));
    with(|gathering| opened.map(|opened| *gathering = Some(opened)).ok()).is_some()
}

extern "C" fn send(to: u32, packet: &Packet) -> bool {
    with(|gathering| gathering.as_ref()?.send(to, packet.map(u64::to_le_bytes).concat()).ok()).is_some()
}

extern "C" fn receive(from: u32, packet: &mut Packet) -> u32 {
    let sender = with(|gathering| {
        let gathering = gathering.as_ref()?;
        let sender = if from == ClockLink::ANY { gathering.next_sender().ok()? } else { from };
        let bytes = gathering.receive(sender).ok()?;
        *packet = <[[u8; 8]; 4]>::try_from(bytes.as_chunks().0).ok()?.map(u64::from_le_bytes);
        Some(sender)
    });
    sender.unwrap_or(ClockLink::ANY)
}

pub fn close() {
    with(Option::take);
}
