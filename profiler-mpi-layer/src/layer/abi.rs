//! The three binary interfaces of MPI libraries, and which of them this process has.
//!
//! | Family | Libraries | A handle |
//! |---|---|---|
//! | Open MPI | Open MPI, HPC-X, Spectrum MPI | The address of a variable |
//! | MPICH | MPICH, Intel MPI, MVAPICH, Cray MPICH | 32 bits |
//! | Standard | Any `libmpi_abi.so` of MPI 5 | A word |
#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::ffi::{CStr, c_int};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rtau_interpose::loader::{self, Address, Library};

use self::Value::{Number, Variable};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    OpenMpi,
    Mpich,
    Standard,
}

impl Family {
    /// A soname does not tell: Open MPI 3 and 5 share one, and Cray's changes with each release.
    pub(super) fn of(library: Library) -> Option<Self> {
        type GetVersion = unsafe extern "C" fn(&mut c_int, &mut c_int) -> c_int;
        // The ordinary libraries of MPICH 5 and Intel MPI have this function too, and answer -1.
        let major_version = library.find(c"PMPI_Abi_get_version").map(|function| {
            let (mut major, mut minor) = (0, 0);
            // SAFETY: this is its signature, and it may be called before `MPI_Init`.
            unsafe { std::mem::transmute::<Address, GetVersion>(function)(&mut major, &mut minor) };
            major
        });
        match major_version {
            Some(1) => Some(Self::Standard),
            Some(2..) => None,
            _ if library.find(c"ompi_mpi_comm_world").is_some() => Some(Self::OpenMpi),
            _ => library.find(c"MPIR_Dup_fn").map(|_| Self::Mpich),
        }
    }

    pub fn name(self) -> &'static str {
        ["Open MPI", "MPICH", "standard"][self as usize]
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Value {
    Number(i64),
    /// The address of this variable of the library's.
    Variable(&'static CStr),
}

impl Value {
    fn in_library(self, library: Library) -> Option<u64> {
        match self {
            Number(number) => Some(number.cast_unsigned()),
            // The linker copies the variable into a program that uses it, and the library then uses that copy.
            Variable(name) => Some(loader::find_first(name).or_else(|| library.find(name))?.addr().get() as u64),
        }
    }
}

macro_rules! constants {
    ($($field:ident: $kind:ty = $in_c:literal, $open_mpi:expr, $mpich:expr, $standard:expr;)*) => {
        /// The values in this process.
        pub struct Constants {
            $(pub $field: $kind,)*
        }

        /// Each as an expression in C, with its value in each [`Family`].
        pub const TABLE: &[(&str, [Value; 3])] = &[$(($in_c, [$open_mpi, $mpich, $standard])),*];

        impl Constants {
            const UNKNOWN: Self = Self { $($field: 0,)* };

            fn of(family: Family, library: Library) -> Option<Self> {
                let mut values = TABLE.iter().map(|(_, values)| values[family as usize].in_library(library));
                Some(Self { $($field: values.next()?? as $kind,)* })
            }
        }
    };
}

constants! {
    handle_size: usize = "sizeof(MPI_Comm)", Number(8), Number(4), Number(8);
    handle_mask: u64 = "-1UL >> (64 - 8 * sizeof(MPI_Request))", Number(-1), Number(0xffff_ffff), Number(-1);
    status_size: usize = "sizeof(MPI_Status)", Number(24), Number(20), Number(32);
    status_source: usize = "offsetof(MPI_Status, MPI_SOURCE)", Number(0), Number(8), Number(0);
    status_tag: usize = "offsetof(MPI_Status, MPI_TAG)", Number(4), Number(12), Number(4);
    status_error: usize = "offsetof(MPI_Status, MPI_ERROR)", Number(8), Number(16), Number(8);
    // Open MPI's header names these two fields, and reading them saves two calls into the library.
    status_cancelled: usize = "IN_OPEN_MPI(offsetof(MPI_Status, _cancelled))", Number(12), Number(0), Number(0);
    status_bytes: usize = "IN_OPEN_MPI(offsetof(MPI_Status, _ucount))", Number(16), Number(0), Number(0);
    status_ignore: usize = "MPI_STATUS_IGNORE", Number(0), Number(1), Number(0);
    statuses_ignore: usize = "MPI_STATUSES_IGNORE", Number(0), Number(1), Number(0);
    in_place: usize = "MPI_IN_PLACE", Number(1), Number(-1), Number(1);

    any_source: c_int = "MPI_ANY_SOURCE", Number(-1), Number(-2), Number(-1);
    any_tag: c_int = "MPI_ANY_TAG", Number(-1), Number(-1), Number(-2);
    proc_null: c_int = "MPI_PROC_NULL", Number(-2), Number(-1), Number(-3);
    root: c_int = "MPI_ROOT", Number(-4), Number(-3), Number(-4);
    thread_multiple: c_int = "MPI_THREAD_MULTIPLE", Number(3), Number(3), Number(4096);
    cart: c_int = "MPI_CART", Number(1), Number(2), Number(211);
    graph: c_int = "MPI_GRAPH", Number(2), Number(1), Number(212);
    dist_graph: c_int = "MPI_DIST_GRAPH", Number(3), Number(3), Number(213);
    mode_wronly: c_int = "MPI_MODE_WRONLY", Number(4), Number(4), Number(256);
    err_count: c_int = "MPI_ERR_COUNT", Number(2), Number(2), Number(2);
    err_truncate: c_int = "MPI_ERR_TRUNCATE", Number(15), Number(14), Number(15);
    err_other: c_int = "MPI_ERR_OTHER", Number(16), Number(15), Number(16);
    err_in_status: c_int = "MPI_ERR_IN_STATUS", Number(18), Number(17), Number(19);
    err_pending: c_int = "MPI_ERR_PENDING", Number(19), Number(18), Number(18);

    comm_world: u64 = "MPI_COMM_WORLD", Variable(c"ompi_mpi_comm_world"), Number(0x4400_0000), Number(0x101);
    comm_self: u64 = "MPI_COMM_SELF", Variable(c"ompi_mpi_comm_self"), Number(0x4400_0001), Number(0x102);
    comm_null: u64 = "MPI_COMM_NULL", Variable(c"ompi_mpi_comm_null"), Number(0x0400_0000), Number(0x100);
    datatype_null: u64 = "MPI_DATATYPE_NULL", Variable(c"ompi_mpi_datatype_null"), Number(0x0c00_0000), Number(0x200);
    request_null: u64 = "MPI_REQUEST_NULL", Variable(c"ompi_request_null"), Number(0x2c00_0000), Number(0x180);
    message_no_proc: u64 = "MPI_MESSAGE_NO_PROC", Variable(c"ompi_message_no_proc"), Number(0x6c00_0000), Number(0x129);
    group_null: u64 = "MPI_GROUP_NULL", Variable(c"ompi_mpi_group_null"), Number(0x0800_0000), Number(0x108);
    info_null: u64 = "MPI_INFO_NULL", Variable(c"ompi_mpi_info_null"), Number(0x1c00_0000), Number(0x130);
    file_null: u64 = "MPI_FILE_NULL", Variable(c"ompi_mpi_file_null"), Number(0), Number(0x118);
    errors_return: u64 = "MPI_ERRORS_RETURN", Variable(c"ompi_mpi_errors_return"), Number(0x5400_0001), Number(0x143);
    uint8_t: u64 = "MPI_UINT8_T", Variable(c"ompi_mpi_uint8_t"), Number(0x4c00_013b), Number(0x241);
    uint64_t: u64 = "MPI_UINT64_T", Variable(c"ompi_mpi_uint64_t"), Number(0x4c00_083e), Number(0x259);
    double: u64 = "MPI_DOUBLE", Variable(c"ompi_mpi_double"), Number(0x4c00_080b), Number(0x214);
    bor: u64 = "MPI_BOR", Variable(c"ompi_mpi_op_bor"), Number(0x5800_0008), Number(0x29);
}

struct Chosen(UnsafeCell<Constants>);

// SAFETY: only `choose` writes it, before any other thread may read.
unsafe impl Sync for Chosen {}

static CHOSEN: Chosen = Chosen(UnsafeCell::new(Constants::UNKNOWN));
static IS_KNOWN: AtomicBool = AtomicBool::new(false);

/// False if the library lacks one of the family's variables.
///
/// # Safety
/// To be called once, before any wrapper runs.
pub(super) unsafe fn choose(family: Family, library: Library) -> bool {
    let Some(constants) = Constants::of(family, library) else { return false };
    // SAFETY: only wrappers read it.
    unsafe { CHOSEN.0.get().write(constants) };
    IS_KNOWN.store(true, Relaxed);
    true
}

/// From now on, calls are only timed.
pub(super) fn distrust() {
    IS_KNOWN.store(false, Relaxed);
}

/// Whether the arguments of calls can be read.
#[inline(always)]
pub(super) fn is_known() -> bool {
    IS_KNOWN.load(Relaxed)
}

#[inline(always)]
pub(super) fn constants() -> &'static Constants {
    // SAFETY: `choose` has returned.
    unsafe { &*CHOSEN.0.get() }
}
