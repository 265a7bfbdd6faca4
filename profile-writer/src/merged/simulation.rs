//! Runs [`write_together`](super::write_together) for any number of ranks on one thread, for tests and benchmarks.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::task::{Context, Poll, Waker};

use super::collective::take_part;
use crate::model::Profile;
use crate::transport::{Received, Transport};

/// Sees what the ranks do, and can make it fail. Only one rank runs at a time.
pub trait Observer {
    /// What travels with a message.
    type Stamp;

    /// Lets a rank run until it has to wait. A rank whose `turn` is never called again has died.
    fn turn(&self, _rank: u32, turn: impl FnOnce()) {
        turn();
    }

    /// `None` makes the send fail.
    fn sent(&self, from: u32, message: &[u8]) -> Option<Self::Stamp>;

    /// A rank takes a message.
    fn received(&self, _to: u32, _message: &[u8], _stamp: Self::Stamp) {}

    /// A rank is about to write.
    fn writes(&self, _rank: u32, _bytes: usize) -> io::Result<()> {
        Ok(())
    }

    /// Runs the simulation's own bookkeeping during a rank's turn.
    fn uncharged<R>(&self, work: impl FnOnce() -> R) -> R {
        work()
    }
}

/// By sender and receiver.
type Mail<Stamp> = HashMap<(u32, u32), VecDeque<(Vec<u8>, Stamp)>>;

struct Network<'a, O: Observer> {
    size: u32,
    observer: &'a O,
    mail: RefCell<Mail<O::Stamp>>,
    runnable: RefCell<VecDeque<u32>>,
    /// Set once no rank can go on, which is when real ones would reach their limit.
    has_timed_out: Cell<bool>,
}

struct Rank<'a, O: Observer>(u32, &'a Network<'a, O>);

impl<O: Observer> Transport for Rank<'_, O> {
    fn place(&self) -> (u32, u32) {
        (self.0, self.1.size)
    }

    fn send(&self, to: u32, mut message: Vec<u8>) -> io::Result<()> {
        // Spare room would not travel.
        message.shrink_to_fit();
        let Self(from, Network { observer, mail, runnable, .. }) = self;
        let stamp = observer.sent(*from, &message).ok_or(io::ErrorKind::TimedOut)?;
        observer.uncharged(|| {
            mail.borrow_mut().entry((*from, to)).or_default().push_back((message, stamp));
            runnable.borrow_mut().push_front(to);
        });
        Ok(())
    }

    fn poll_receive(&self, from: Option<u32>) -> Poll<Received> {
        let Self(to, Network { observer, mail, has_timed_out, .. }) = self;
        let Some(from) = from else { return Poll::Ready(Err(io::ErrorKind::Unsupported.into())) };
        match observer.uncharged(|| mail.borrow_mut().get_mut(&(from, *to))?.pop_front()) {
            Some((message, stamp)) => {
                observer.received(*to, &message, stamp);
                Poll::Ready(Ok((from, message)))
            }
            None if has_timed_out.get() => Poll::Ready(Err(io::ErrorKind::TimedOut.into())),
            None => Poll::Pending,
        }
    }

    fn write_at(&self, path: &Path, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.1.observer.writes(self.0, bytes.len())?;
        File::options().write(true).open(path)?.write_all_at(bytes, offset)
    }
}

/// Gives each rank's outcome, or `None` for one that never finished.
pub fn run<I: Iterator<Item = Profile>>(
    size: u32,
    directory: &Path,
    profiles_of: impl Fn(u32) -> I,
    observer: &impl Observer,
) -> Vec<Option<io::Result<()>>> {
    let (mail, runnable, has_timed_out) = Default::default();
    let network = Network { size, observer, mail, runnable, has_timed_out };
    let run = crate::runs::RunDirectory::open(directory, Default::default());
    let ranks: Vec<_> = (0..size).map(|rank| Rank(rank, &network)).collect();
    let mut work: Vec<_> = ranks.iter().map(|rank| Box::pin(take_part(rank, &run, profiles_of(rank.0)))).collect();
    let mut outcomes: Vec<_> = ranks.iter().map(|_| None).collect();
    for has_timed_out in [false, true] {
        network.has_timed_out.set(has_timed_out);
        network.runnable.borrow_mut().extend((0..size).rev());
        let next = || network.runnable.borrow_mut().pop_front();
        while let Some(rank) = next() {
            let (work, outcome) = (&mut work[rank as usize], &mut outcomes[rank as usize]);
            if outcome.is_none() {
                observer.turn(rank, || {
                    if let Poll::Ready(result) = work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                        *outcome = Some(result);
                    }
                });
            }
        }
    }
    outcomes
}
