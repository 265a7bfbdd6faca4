//! A thread's open MPI call, and the peer and tag that it may be blocked on.

use crate::record::events::UNKNOWN_PEER;
use crate::record::meter::Counter;
use crate::record::recorder::{NO_TOKEN, Token};

/// In place of a token, for a call without a timer. The layer must still follow its requests and handles.
pub(crate) const EXCLUDED: Token = Token::MAX;
/// The same, and its messages do not count either.
pub(crate) const PAUSED: Token = Token::MAX - 1;

/// What the MPI layer says of the open call. It writes this in place, maybe from another copy of the runtime.
#[derive(Default)]
#[repr(C)]
pub(crate) struct Awaited {
    /// A world rank and a tag. [`UNKNOWN_PEER`] and a negative tag are wildcards.
    peer_and_tag: Counter,
    flags: Counter,
}

impl Awaited {
    #[inline(always)]
    pub(crate) fn set(&self, peer: u32, tag: i32) {
        self.peer_and_tag.set(u64::from(peer) << 32 | u64::from(tag.cast_unsigned()));
    }

    #[inline(always)]
    pub(crate) fn raise(&self, flag: u64) {
        self.flags.set(self.flags.get() | flag);
    }
}

/// There is at most one: MPI libraries call their own public functions, but only the outermost call is the program's.
#[derive(Default)]
#[repr(C)]
pub(crate) struct MpiCall {
    /// The MPI layer knows it to be first.
    awaited: Awaited,
    token: Counter,
    /// The stack pointer in its wrapper.
    position: Counter,
    /// The clock as it started.
    pub(crate) start: Counter,
    pub(crate) bytes: Counter,
}

impl MpiCall {
    #[inline(always)]
    pub(crate) fn is_open(&self) -> bool {
        self.token.get() != NO_TOKEN
    }

    #[inline(always)]
    pub(crate) fn is_paused(&self) -> bool {
        self.token.get() == PAUSED
    }

    #[inline(always)]
    pub(crate) fn open(&self, token: Token, position: usize, start: u64) {
        self.start.set(start);
        self.bytes.set(0);
        self.awaited.flags.set(0);
        self.position.set(position as u64);
        self.awaited.set(UNKNOWN_PEER, -1);
        self.token.set(token);
    }

    #[inline(always)]
    pub(crate) fn flags(&self) -> u64 {
        self.awaited.flags.get()
    }

    pub(crate) fn position(&self) -> Option<usize> {
        self.is_open().then(|| self.position.get() as usize)
    }

    /// Gives the token that it was opened with.
    #[inline(always)]
    pub(crate) fn close(&self) -> Token {
        let token = self.token.get();
        self.token.set(NO_TOKEN);
        token
    }

    /// The peer and the tag of an open timer, as far as it has named them. Any thread may ask.
    pub(crate) fn awaited_by(&self, timer: Token) -> (Option<u32>, Option<i32>) {
        let (before, both, after) = (self.token.get(), self.awaited.peer_and_tag.get(), self.token.get());
        let (peer, tag, is_that_call) = ((both >> 32) as u32, both as i32, (before, after) == (timer, timer));
        ((is_that_call && peer != UNKNOWN_PEER).then_some(peer), (is_that_call && tag >= 0).then_some(tag))
    }
}
