//! The future that a profiled `async fn` runs in.

use std::marker::{PhantomData, PhantomPinned};
use std::pin::Pin;
use std::task::{Context, Poll};

use super::polls::Polls;
use crate::record::site::Site;

/// Charges each poll of `F`, whose output is `T`, to one timer.
#[must_use = "futures do nothing unless you `.await` or poll them"]
pub struct Timed<T, F> {
    /// Boxed, because the compiler lays out nested futures recursively. With one more inline type in each, a chain
    /// of 30 exceeds its recursion limit. `None` only while `self` is dropped.
    future: Option<Pin<Box<F>>>,
    polls: Polls,
    /// Whether the last poll left the future waiting.
    suspended: bool,
    output: PhantomData<(Output<T>, PhantomPinned)>,
}

// The automatic impls would say the same, but in several steps that count towards the recursion limit.
// SAFETY: `F` is owned through a box, and `the_other_fields_are_thread_safe` checks the rest.
unsafe impl<T, F: Send> Send for Timed<T, F> {}
// SAFETY: as above.
unsafe impl<T, F: Sync> Sync for Timed<T, F> {}

const fn the_other_fields_are_thread_safe<Fields: Send + Sync>() {}
const _: () = the_other_fields_are_thread_safe::<(Polls, Output<*mut u8>)>();

impl<T, F: Future<Output = T>> Timed<T, F> {
    /// Records nothing until the first poll.
    #[inline]
    pub fn new(site: &'static Site, _: Output<T>, future: F) -> Self {
        Self { future: Some(Box::pin(future)), polls: Polls::new(site), suspended: false, output: PhantomData }
    }
}

impl<T, F: Future<Output = T>> Future for Timed<T, F> {
    type Output = T;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<T> {
        // SAFETY: no field relies on being pinned. `Timed` is `!Unpin` only because the bare `async fn` is.
        let this = unsafe { self.get_unchecked_mut() };
        let Some(future) = &mut this.future else { return Poll::Pending };
        this.suspended = false;
        let result = this.polls.poll(|| future.as_mut().poll(context));
        this.suspended = result.is_pending();
        if result.is_ready() {
            this.polls.complete();
        }
        result
    }
}

impl<T, F> Drop for Timed<T, F> {
    /// A cancelled future may hold `scope!` guards, which can stop only while their timers run.
    #[inline]
    fn drop(&mut self) {
        if self.suspended {
            self.polls.poll(|| self.future = None);
        }
    }
}

/// Carries a function's return type into its `async` block during type inference, without spelling it.
///
/// It is invariant, or inference would see two related types and not one.
pub struct Output<T>(PhantomData<fn(T) -> T>);

impl<T> Clone for Output<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Output<T> {}

impl<T> Output<T> {
    /// `T` is left to inference.
    pub const UNKNOWN: Self = Self(PhantomData);

    /// Always `None`.
    #[inline]
    pub fn value(self) -> Option<T> {
        None
    }

    /// Always `None`.
    #[inline]
    pub fn future<F>(self) -> Option<Timed<T, F>> {
        None
    }

    /// Returns `value`.
    #[inline]
    pub fn pass(self, value: T) -> T {
        value
    }
}
