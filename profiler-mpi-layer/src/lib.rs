//! The wrappers of MPI's functions. One build serves every MPI, and is linked with none.
//!
//! `rtau-mpi` and the preloaded library each define MPI's functions with `define_functions!`. Nothing here is for
//! other callers.
#![doc(hidden)]

rtau::__private::if_enabled! {
    mod layer;
    pub use layer::{abi, dispatch, fortran};
    pub use rtau::__private::Site;
    pub use rtau_interpose as interpose;

    include!(concat!(env!("OUT_DIR"), "/definitions.rs"));
}

// rustfmt does not look for modules inside a macro.
#[cfg(false)]
mod layer;
