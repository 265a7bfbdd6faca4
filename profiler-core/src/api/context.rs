//! Carries a call path from one thread to others.

#[cfg(feature = "enable")]
use crate::{
    record::tree::Node,
    runtime::control,
    runtime::enter::{Guard, record},
};

/// A call path, to be handed to other threads along with their work.
///
/// A thread's timers normally start at its own root. Within [`run`](Self::run) they go below the path at which the
/// context was taken, so a report shows workers under the function that launched them.
///
/// ```
/// #[rtau::profiled]
/// fn solve(rows: &mut [Vec<f64>]) {
///     let context = rtau::Context::current();
///     std::thread::scope(|scope| {
///         for row in rows {
///             scope.spawn(move || context.run(|| relax(row)));
///         }
///     });
/// }
///
/// #[rtau::profiled]
/// fn relax(row: &mut [f64]) { /* recorded as `solve => relax` */ }
/// ```
#[derive(Clone, Copy)]
pub struct Context {
    #[cfg(feature = "enable")]
    path: Option<&'static Node>,
    #[cfg(not(feature = "enable"))]
    _path: (),
}

impl Context {
    /// The calling thread's open timers.
    #[inline]
    #[must_use]
    pub fn current() -> Self {
        Self {
            #[cfg(feature = "enable")]
            path: record(|thread| control::outside_pause_row(thread, || thread.recorder.current_path())),
            #[cfg(not(feature = "enable"))]
            _path: (),
        }
    }

    /// Runs `work` below this path, on whichever thread calls it. The path's timers get time but no further calls.
    #[inline]
    pub fn run<R>(self, work: impl FnOnce() -> R) -> R {
        #[cfg(feature = "enable")]
        let _guard = self.path.and_then(enter_path);
        work()
    }
}

#[cfg(feature = "enable")]
fn enter_path(path: &'static Node) -> Option<Guard> {
    record(|thread| control::outside_pause_row(thread, || thread.recorder.enter_path(path, &thread.gauge)))
        .map(Guard::new)
}
