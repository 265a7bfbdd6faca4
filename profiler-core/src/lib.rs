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

#[cfg(feature = "enable")]
mod abi;
mod api;
#[cfg(all(test, feature = "enable"))]
#[path = "../../tests/generated.rs"]
mod generated;
#[cfg(feature = "enable")]
mod output;
#[cfg(feature = "enable")]
mod record;
#[cfg(feature = "enable")]
mod runtime;
#[cfg(feature = "enable")]
mod services;
#[cfg(feature = "enable")]
mod settings;
#[cfg(feature = "enable")]
mod sys;

pub use api::allocator::Allocator;
pub use api::context::Context;
pub use api::pause::{pause, pause_group, resume, resume_group};
#[cfg(feature = "enable")]
pub use rtau_macros::profiled;
#[cfg(not(feature = "enable"))]
pub use rtau_macros::profiled_disabled as profiled;
#[cfg(feature = "enable")]
pub use runtime::enter::Guard;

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
    return runtime::named::enter_named(name.as_ref(), __private::DEFAULT_GROUP);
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
    runtime::metadata::set(key.as_ref(), &value);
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
    let _ = runtime::save::save(runtime::ending::Ending::Dump);
}

/// What generated code and rtau's other crates call. It can change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::__if_enabled as if_enabled;
    pub use crate::api::macros::{EventValue, to_parameter};
    #[cfg(feature = "enable")]
    pub use crate::{
        api::future::{Output, Timed},
        api::polls::Polls,
        record::site::{EventSite, Location, Site},
        runtime::enter::enter,
        runtime::named::{add_named_value, add_value, enter_named, enter_parameter},
    };

    #[cfg(feature = "enable")]
    pub mod mpi {
        pub use crate::abi::mpi::{Ending, Message};
        pub use crate::abi::{Call, exit_at_once, host};
        pub use crate::output::place::World;
        pub use crate::record::trace::{Traffic, TrafficKind};
        pub use rtau_writer::transport;
    }

    #[cfg(feature = "enable")]
    pub mod preload {
        pub use crate::abi::*;
    }

    /// For rtau's simulator of parallel programs.
    #[cfg(feature = "enable")]
    pub mod waiting {
        pub use crate::services::waiting::{Ended, Ledger, Place, Rows};
    }

    /// The calling thread's rows, for rtau's own tests.
    #[cfg(feature = "enable")]
    pub fn snapshot_current_thread() -> rtau_writer::Profile {
        use crate::runtime::{enter::record, state::Runtime};
        let snapshot = |thread| Some(Runtime::get()?.profile_of(thread, 0, Vec::new(), &mut Default::default()));
        record(snapshot).flatten().unwrap_or_default()
    }

    pub const DEFAULT_GROUP: &str = "TAU_USER";
}
