//! Standing in for the functions of other libraries: stubs, and questions to the dynamic loader.
//!
//! It serves rtau's preloaded library and its MPI layer, and no other caller.
#![doc(hidden)]
#![allow(unsafe_code, reason = "the loader's interface is this crate's whole job")]

pub mod errno;
pub mod imports;
pub mod loader;
pub mod stubs;
pub mod weak;
