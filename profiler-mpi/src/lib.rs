//! Puts every MPI call of a program in its [rtau] profile, with message sizes and the communication matrix.
//!
//! Name the crate once, anywhere in the program. Without that line the linker leaves it out.
//!
//! ```text
//! use rtau_mpi as _;
//! ```
//!
//! The crate has no API. It defines MPI's functions, each of which records the call and passes it on to whichever MPI
//! the program is linked with. So it sees rsmpi, raw `mpi-sys` calls, and linked C and Fortran libraries alike. When
//! `rtau` is built without its `enable` feature, it defines nothing.
#![allow(unsafe_code, reason = "standing in for C functions is this crate's whole job")]

rtau::__private::if_enabled! {
    rtau_mpi_layer::define_functions!(|| true);

    unsafe extern "C" {
        fn PMPI_Get_version();
    }

    /// The linker would drop an MPI library if this crate defined all that the program takes from it.
    #[used]
    static NEEDS_MPI: unsafe extern "C" fn() = PMPI_Get_version;

    /// Open MPI ends a rank this way after a fatal error, with the call that failed still open.
    #[unsafe(no_mangle)]
    extern "C" fn _exit(status: std::ffi::c_int) -> ! {
        rtau::__private::mpi::host().before_sudden_exit(status);
        rtau::__private::mpi::exit_at_once(status)
    }
}
