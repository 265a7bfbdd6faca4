//! Reading on several cores.

use std::num::NonZero;
use std::sync::mpsc;
use std::thread;

use crate::ThreadId;

/// Loads on several cores and consumes on this one. Loaders take turns and run only a little ahead, so the order
/// of the threads, and with it every id and every sum, is the same on each run, and memory stays bounded.
pub(super) fn load_in_order<T: Send, E>(
    load: &(dyn Fn(ThreadId) -> T + Sync),
    threads: &[ThreadId],
    consume: &mut dyn FnMut(ThreadId, T) -> Result<(), E>,
) -> Result<(), E> {
    let mut outcome = Ok(());
    load_while(load, threads, &mut |id, loaded| {
        outcome = consume(id, loaded);
        outcome.is_ok()
    });
    outcome
}

/// Threads and channels are slow to compile, so this does not depend on the type of the error.
fn load_while<T: Send>(
    load: &(dyn Fn(ThreadId) -> T + Sync),
    threads: &[ThreadId],
    consume: &mut dyn FnMut(ThreadId, T) -> bool,
) {
    // More would only wait for the consumer, and a login node is shared.
    const MAX_LOADERS: usize = 8;
    const LOOK_AHEAD: usize = 8;
    let loaders = thread::available_parallelism().map_or(1, NonZero::get).min(MAX_LOADERS).min(threads.len());
    thread::scope(|scope| {
        let spawn = |first| {
            let (sender, receiver) = mpsc::sync_channel(LOOK_AHEAD);
            let mut share = threads.iter().skip(first).step_by(loaders);
            scope.spawn(move || share.try_for_each(|&id| sender.send(load(id)).ok()));
            receiver
        };
        let receivers: Vec<_> = (0..loaders).map(spawn).collect();
        // A channel closes early only if its loader panicked, which the scope passes on.
        let loaded = receivers.iter().cycle().map_while(|receiver| receiver.recv().ok());
        threads.iter().zip(loaded).all(|(&id, loaded)| consume(id, loaded));
    });
}
