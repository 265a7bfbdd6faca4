//! The MPI library of this process, and the calls that the layer makes itself. No stub and no other tool sees them.
#![allow(unsafe_code, non_snake_case, clippy::too_many_arguments, reason = "these are MPI's functions")]

use super::abi::{self, Family, constants};
pub use super::handles::*;
use rtau::__private::mpi::host;
use rtau::__private::preload::say_for_job;
use rtau_interpose::hidden;
use rtau_interpose::loader::{Address, Library};
use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::PathBuf;
use std::sync::OnceLock;

struct Connected {
    library: Library,
    path: PathBuf,
    family: Option<Family>,
}

static CONNECTED: OnceLock<Connected> = OnceLock::new();

/// To be called before any wrapper runs.
pub fn connect(library: Library, path: PathBuf) {
    CONNECTED.get_or_init(|| {
        // SAFETY: this runs once, and no wrapper has.
        let family = Family::of(library).filter(|&family| unsafe { abi::choose(family, library) });
        Connected { library, path, family }
    });
}

pub fn find(name: &CStr) -> Option<Address> {
    CONNECTED.get()?.library.find(name)
}

/// The first line of what the library says of itself.
fn version() -> &'static str {
    static VERSION: OnceLock<String> = OnceLock::new();
    VERSION.get_or_init(|| {
        // The largest `MPI_MAX_LIBRARY_VERSION_STRING` of the three families, twice over for any other.
        let mut text = vec![0_u8; 2 * 8192];
        // SAFETY: there is room, and the length is ours.
        unsafe { PMPI_Get_library_version(text.as_mut_ptr().cast(), &mut 0) };
        let text = CStr::from_bytes_until_nul(&text).unwrap_or_default().to_string_lossy();
        text.lines().next().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ")
    })
}

/// Whether it has Open MPI's faults and not MPICH's. Either can have the standard interface.
pub fn is_open_mpi() -> bool {
    static IS_OPEN_MPI: OnceLock<bool> = OnceLock::new();
    *IS_OPEN_MPI.get_or_init(|| match CONNECTED.get().and_then(|connected| connected.family) {
        Some(Family::Standard) => version().starts_with("Open MPI"),
        family => family == Some(Family::OpenMpi),
    })
}

/// Whether `MPI_Waitall` leaves requests pending after a failed one only if it has statuses to say so in.
pub fn stops_at_failure() -> bool {
    static STOPS: OnceLock<bool> = OnceLock::new();
    *STOPS.get_or_init(|| {
        let mpich = version().strip_prefix("MPICH Version: ").and_then(|rest| rest.split('.').next()?.parse().ok());
        version().starts_with("Intel(R) MPI") || mpich >= Some(5_u32)
    })
}

/// To be called once `MPI_Init` has succeeded. Gives up reading arguments if the family was a wrong guess.
pub fn check_family() {
    let (mut ranks, mut bytes) = (0, 0);
    if abi::is_known() {
        // SAFETY: the handles are predefined, and the outputs are ours.
        unsafe {
            PMPI_Comm_size(MPI_Comm(constants().comm_world), &mut ranks);
            PMPI_Type_size_x(MPI_Datatype(constants().double), &mut bytes);
        }
    }
    if ranks < 1 || bytes != 8 {
        abi::distrust();
    }
}

/// Puts the library's name in the profile, and says so if its calls are only timed.
pub fn describe() {
    let Some(Connected { path, family, .. }) = CONNECTED.get() else { return };
    let family = family.filter(|_| abi::is_known());
    let file = path.to_string_lossy();
    host().metadata("MPI Library", if version().is_empty() { &*file } else { version() });
    host().metadata("MPI ABI", family.map_or("unknown", Family::name));
    if family.is_none() {
        let sentence = format!(
            "{} has the binary interface of neither Open MPI, MPICH nor MPI 5, so its calls are timed without sizes or \
             peers, and ranks are numbered as the launcher says",
            path.display()
        );
        say_for_job(&sentence);
        host().note("MPI", &*sentence);
    }
}

macro_rules! functions {
    ($(fn $name:ident($($argument:ident: $kind:ty),*);)*) => {$(
        /// Gives an error code if the library lacks it.
        #[inline]
        pub unsafe fn $name($($argument: $kind),*) -> c_int {
            // SAFETY: this is its signature, and the caller keeps its contract.
            unsafe {
                hidden!(stringify!($name), unsafe extern "C-unwind" fn($($kind),*) -> c_int, find)
                    .map_or(-1, |function| function($($argument),*))
            }
        }
    )*};
}

type Out<T = c_int> = *mut T;
type Buffer = *mut c_void;

functions! {
    fn PMPI_Cart_shift(comm: MPI_Comm, dimension: c_int, step: c_int, before: Out, after: Out);
    fn PMPI_Cartdim_get(comm: MPI_Comm, dimensions: Out);
    fn PMPI_Comm_free(comm: Out<MPI_Comm>);
    fn PMPI_Comm_get_errhandler(comm: MPI_Comm, handler: Out<MPI_Errhandler>);
    fn PMPI_Comm_get_parent(parent: Out<MPI_Comm>);
    fn PMPI_Comm_group(comm: MPI_Comm, group: Out<MPI_Group>);
    fn PMPI_Comm_idup(comm: MPI_Comm, copy: Out<MPI_Comm>, request: Out<MPI_Request>);
    fn PMPI_Comm_rank(comm: MPI_Comm, rank: Out);
    fn PMPI_Comm_remote_group(comm: MPI_Comm, group: Out<MPI_Group>);
    fn PMPI_Comm_remote_size(comm: MPI_Comm, size: Out);
    fn PMPI_Comm_set_errhandler(comm: MPI_Comm, handler: MPI_Errhandler);
    fn PMPI_Comm_size(comm: MPI_Comm, size: Out);
    fn PMPI_Comm_split(comm: MPI_Comm, colour: c_int, key: c_int, part: Out<MPI_Comm>);
    fn PMPI_Comm_test_inter(comm: MPI_Comm, flag: Out);
    fn PMPI_Dist_graph_neighbors_count(comm: MPI_Comm, sources: Out, destinations: Out, is_weighted: Out);
    fn PMPI_Errhandler_free(handler: Out<MPI_Errhandler>);
    fn PMPI_Error_class(code: c_int, class: Out);
    fn PMPI_File_close(file: Out<MPI_File>);
    fn PMPI_File_get_errhandler(file: MPI_File, handler: Out<MPI_Errhandler>);
    fn PMPI_File_open(comm: MPI_Comm, name: *const c_char, mode: c_int, info: MPI_Info, file: Out<MPI_File>);
    fn PMPI_File_set_errhandler(file: MPI_File, handler: MPI_Errhandler);
    fn PMPI_File_sync(file: MPI_File);
    fn PMPI_File_write_at(
        file: MPI_File, offset: i64, buffer: *const c_void, count: c_int, datatype: MPI_Datatype, status: Out<MPI_Status>
    );
    fn PMPI_Get_count(status: *const MPI_Status, datatype: MPI_Datatype, count: Out);
    fn PMPI_Get_elements_x(status: *const MPI_Status, datatype: MPI_Datatype, count: Out<i64>);
    fn PMPI_Get_library_version(text: Out<c_char>, length: Out);
    fn PMPI_Graph_neighbors_count(comm: MPI_Comm, rank: c_int, neighbours: Out);
    fn PMPI_Grequest_complete(request: MPI_Request);
    fn PMPI_Grequest_start(query: Word, free: Word, cancel: Word, state: Word, request: Out<MPI_Request>);
    fn PMPI_Group_free(group: Out<MPI_Group>);
    fn PMPI_Group_from_session_pset(session: MPI_Session, name: *const c_char, group: Out<MPI_Group>);
    fn PMPI_Group_size(group: MPI_Group, size: Out);
    fn PMPI_Group_translate_ranks(from: MPI_Group, count: c_int, ranks: *const c_int, to: MPI_Group, translated: Out);
    fn PMPI_Iallreduce(
        given: Buffer, result: Buffer, count: c_int, datatype: MPI_Datatype, op: MPI_Op, comm: MPI_Comm,
        request: Out<MPI_Request>
    );
    fn PMPI_Info_get(info: MPI_Info, key: *const c_char, room: c_int, value: Out<c_char>, is_set: Out);
    fn PMPI_Iprobe(source: c_int, tag: c_int, comm: MPI_Comm, flag: Out, status: Out<MPI_Status>);
    fn PMPI_Irecv(
        buffer: Buffer, count: c_int, datatype: MPI_Datatype, source: c_int, tag: c_int, comm: MPI_Comm,
        request: Out<MPI_Request>
    );
    fn PMPI_Isend(
        buffer: Buffer, count: c_int, datatype: MPI_Datatype, dest: c_int, tag: c_int, comm: MPI_Comm,
        request: Out<MPI_Request>
    );
    fn PMPI_Query_thread(level: Out);
    fn PMPI_Test(request: Out<MPI_Request>, flag: Out, status: Out<MPI_Status>);
    fn PMPI_Test_cancelled(status: *const MPI_Status, flag: Out);
    fn PMPI_Topo_test(comm: MPI_Comm, kind: Out);
    fn PMPI_Type_size_x(datatype: MPI_Datatype, size: Out<i64>);
    fn PMPI_Wait(request: Out<MPI_Request>, status: Out<MPI_Status>);
    fn PMPI_Waitall(count: c_int, requests: Out<MPI_Request>, statuses: Out<MPI_Status>);
}
