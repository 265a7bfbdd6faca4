//! Puts every MPI call of a program in its [rtau] profile, with message sizes and the communication matrix.
//!
//! Name the crate once, anywhere in the program. Without that line the linker leaves it out.
//!
//! ```
//! use rtau_mpi as _;
//! ```
//!
//! The crate has no API. It defines the `MPI_*` functions of the installed `mpi.h`, each of which records the call and
//! passes it on, so it sees rsmpi, raw `mpi-sys` calls and linked C libraries alike. When `rtau` is built
//! without its `enable` feature, it defines nothing.

rtau::__private::if_enabled! {
    mod layer;
    pub use layer::next::NEXT_OF_THIS_CALL;
}

// rustfmt does not look for modules inside a macro.
#[cfg(false)]
mod layer;
