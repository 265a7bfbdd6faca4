//! A profiler for parallel programs that writes TAU's profile files.
//!
//! Put [`#[profiled]`](profiled) on functions and run the program. When it ends, each thread has a file
//! `profile.<rank>.0.<thread>` in the directory `PROFILEDIR`, or in the current one. `rtau report` and ParaProf read
//! them. There is no set-up or shutdown call.
//!
//! ```
//! use rtau::profiled;
//!
//! #[profiled]
//! fn relax(grid: &mut [f64]) -> f64 {
//!     grid.iter_mut().map(|cell| { *cell /= 2.0; *cell }).sum()
//! }
//!
//! #[profiled]
//! fn main() {
//!     let mut grid = vec![1.0; 1000];
//!     rtau::metadata("cells", grid.len());
//!
//!     rtau::scope!("time loop");
//!     for _ in 0..10 {
//!         let residual = relax(&mut grid);
//!         rtau::event!("residual", residual);
//!     }
//! }
//! ```
//!
//! To measure MPI calls too, add the `rtau-mpi` crate and the line `use rtau_mpi as _;`.
//!
//! `TAU_PROFILE=0` turns profiling off for a run. Without the default feature `enable`, all annotations compile to
//! the bare code.

#[allow(unsafe_code)]
mod allocator;
mod context;
mod macros;
mod pause;

#[cfg(feature = "enable")]
mod counters;
#[cfg(feature = "enable")]
#[allow(unsafe_code)]
mod future;
#[cfg(feature = "enable")]
mod hooks;
#[cfg(feature = "enable")]
mod kernel;
#[cfg(feature = "enable")]
mod mpi;
#[cfg(feature = "enable")]
mod polls;
#[cfg(feature = "enable")]
mod preload;
#[cfg(feature = "enable")]
mod process;
#[cfg(feature = "enable")]
mod record;
#[cfg(feature = "enable")]
mod run_time_names;
#[cfg(feature = "enable")]
mod sampling;
#[cfg(feature = "enable")]
mod site;
#[cfg(feature = "enable")]
mod symbols;
#[cfg(feature = "enable")]
mod sys;
#[cfg(feature = "enable")]
mod ways;

pub use allocator::Allocator;
pub use context::Context;
#[cfg(feature = "enable")]
pub use hooks::Guard;
pub use pause::{pause, pause_group, resume, resume_group};
#[cfg(feature = "enable")]
pub use rtau_macros::profiled;
#[cfg(not(feature = "enable"))]
pub use rtau_macros::profiled_disabled as profiled;

/// Stands in for the guard of a timer when the `enable` feature is off.
#[cfg(not(feature = "enable"))]
#[must_use = "the timer stops when the guard is dropped"]
pub struct Guard(std::marker::PhantomData<*const ()>);

impl Guard {
    /// Stops the timer now, as dropping the guard would.
    #[inline]
    pub fn stop(self) {}
}

/// Starts a timer that need not end with a block, as that of [`scope!`] does.
///
/// Timers nest: stopping one also stops those that the thread started after it.
///
/// ```
/// let loading = rtau::start("load input");
/// let input = vec![0u8; 1024];
/// loading.stop();
/// ```
#[inline]
#[cfg_attr(not(feature = "enable"), expect(unused_variables))]
pub fn start(name: impl AsRef<str>) -> Guard {
    #[cfg(feature = "enable")]
    return hooks::enter_named(name.as_ref(), __private::DEFAULT_GROUP);
    #[cfg(not(feature = "enable"))]
    Guard(std::marker::PhantomData)
}

/// Records a key and a value in every profile of this process. A later value for the key replaces the earlier one.
///
/// ```
/// rtau::metadata("mesh", "wing.msh");
/// rtau::metadata("cells", 1 << 20);
/// ```
#[inline]
#[cfg_attr(not(feature = "enable"), expect(unused_variables))]
pub fn metadata(key: impl AsRef<str>, value: impl std::fmt::Display) {
    #[cfg(feature = "enable")]
    process::metadata::set(key.as_ref(), &value);
}

/// Writes this process's profiles as they stand, and returns when that is done. Measuring goes on.
///
/// Open timers count up to now. A later save replaces the files. Do not call this from a signal handler or an allocator;
/// the setting `RTAU_DUMP_SIGNAL` saves on a signal.
///
/// ```
/// rtau::scope!("time loop");
/// rtau::dump();
/// ```
#[inline]
pub fn dump() {
    #[cfg(feature = "enable")]
    process::save(process::ending::Ending::Dump);
}

/// A lock whose holder panicked is as good as any: the profiler carries on with what there is.
#[cfg(feature = "enable")]
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// What generated code and rtau's other crates call. It can change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::__if_enabled as if_enabled;
    pub use crate::macros::{Sample, to_parameter};
    #[cfg(feature = "enable")]
    pub use crate::{
        future::{Output, Timed},
        hooks::{enter, enter_named, enter_parameter, sample, sample_named},
        polls::Polls,
        process::snapshot_current_thread,
        site::{EventSite, Location, Site},
    };

    #[cfg(feature = "enable")]
    pub mod mpi {
        pub use crate::mpi::{Ending, Message, World};
        pub use crate::preload::Call;
        pub use crate::preload::guest::{
            align_clocks, around_init, control, enter, note, save, save_and_exit, started, traces, tracks_messages,
        };
        pub use crate::process::trace::clocks::{Link, Packet};
        pub use crate::record::trace::{Traffic, TrafficKind};
        pub use crate::{preload::guest::merge, process::merging::MergeLink};
        pub use rtau_writer::merged::write_in_place;
    }

    #[cfg(feature = "enable")]
    pub mod preload {
        pub use crate::preload::*;
    }

    pub const DEFAULT_GROUP: &str = "TAU_USER";
}
