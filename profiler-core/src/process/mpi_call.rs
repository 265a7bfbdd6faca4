//! A thread's open MPI call, and the peer and tag that it may be blocked on.

use crate::record::meter::Counter;
use crate::record::recorder::{NO_TOKEN, Token};

/// In place of a token, for a call without a timer. The layer must still follow its requests and handles.
pub(crate) const EXCLUDED: Token = Token::MAX;
/// The same, and its messages do not count either.
pub(crate) const PAUSED: Token = Token::MAX - 1;

const ANY: u32 = u32::MAX;

/// A world rank and a tag, either of which may be a wildcard.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(crate) struct Awaited(u64);

impl Awaited {
    #[inline(always)]
    pub(crate) fn new(peer: Option<u32>, tag: Option<i32>) -> Self {
        Self(u64::from(peer.unwrap_or(ANY)) << 32 | u64::from(tag.map_or(ANY, i32::cast_unsigned)))
    }
}

/// There is at most one: MPI libraries call their own public functions, but only the outermost call is the program's.
#[derive(Default)]
pub(crate) struct MpiCall {
    token: Counter,
    awaited: Counter,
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
    pub(crate) fn open(&self, token: Token) {
        self.wait_for(Awaited::new(None, None));
        self.token.set(token);
    }

    /// Gives the token that it was opened with.
    #[inline(always)]
    pub(crate) fn close(&self) -> Token {
        let token = self.token.get();
        self.token.set(NO_TOKEN);
        token
    }

    #[inline(always)]
    pub(crate) fn wait_for(&self, Awaited(peer_and_tag): Awaited) {
        self.awaited.set(peer_and_tag);
    }

    /// The peer and the tag of an open timer, as far as it has named them. Any thread may ask.
    pub(super) fn awaited_by(&self, timer: Token) -> (Option<u32>, Option<i32>) {
        let (before, both, after) = (self.token.get(), self.awaited.get(), self.token.get());
        let named = |half: u64| Some(half as u32).filter(|&half| half != ANY && (before, after) == (timer, timer));
        (named(both >> 32), named(both).map(u32::cast_signed))
    }
}
