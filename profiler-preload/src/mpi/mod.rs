//! Sends the program's MPI calls to the layer that was built for its MPI.
//!
//! This library defines every MPI function as a jump ([`crate::stubs`]), which suits every MPI.
//! The first call shows which MPI the process has loaded. Without a layer for it, the jumps go straight to
//! that MPI.
//!
//! Another tool that wraps a function, such as Darshan, comes after the layer, and sees the name that the program called:
//!
//! ```text
//! MPI_X ─► stub ─► the layer's wrapper ─► the tool's MPI_X ─► PMPI_X ─► stub ─► wrapper, which counts nothing ─► MPI
//! ```

mod fortran;
mod names;

use std::cell::Cell;
use std::ffi::{CStr, CString, OsString, c_int, c_void};
use std::io::Read;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Release};

use rtau::__private::preload::{self, Host, Run};

use crate::loader::{self, Address, Library};
use crate::runtime;
use crate::stubs::{Call, Slot};

/// Set once an MPI is loaded. It holds `None` if its calls are not measured here.
static LAYER: OnceLock<Option<Library>> = OnceLock::new();

/// Every MPI has it. No stand-in for MPI in a serial build does, and no tool wraps it.
const MARK_OF_MPI: &CStr = c"PMPI_Get_version";

thread_local! {
    /// Where the wrapper that is being entered passes its call on to, if another tool wraps that function too.
    static NEXT: Cell<*mut c_void> = const { Cell::new(std::ptr::null_mut()) };
}

extern "C" fn take_next() -> *mut c_void {
    NEXT.take()
}

/// Loads the layer if the program is linked with an MPI, and says whether that worked.
pub fn prepare() -> bool {
    loader::find_next(MARK_OF_MPI).is_some() && layer().is_some()
}

pub fn was_seen() -> bool {
    LAYER.get().is_some()
}

fn layer() -> Option<Library> {
    if let Some(known) = LAYER.get() {
        return *known;
    }
    let mpi = loader::object_at(loader::find_anywhere_else(MARK_OF_MPI)?.addr().get())?.path;
    *LAYER.get_or_init(|| {
        let has_own_layer = runtime::program_has_its_own()
            && loader::find_first(c"MPI_Init").is_some_and(|init| !loader::is_ours(init));
        if has_own_layer || runtime::is_shut_out() || !Run::is_wanted() {
            return None;
        }
        let explain = |cause: &String| {
            let sentence = format!("the calls to {} are not measured: {cause}", mpi.display());
            runtime::say_for_job(&sentence);
            runtime::host().note("MPI", &*sentence);
            preload::withhold_profile();
        };
        load_layer(&mpi).inspect_err(explain).ok()
    })
}

fn load_layer(mpi: &Path) -> Result<Library, String> {
    type Connect = unsafe extern "C" fn(&'static Host, Address, extern "C" fn() -> *mut c_void);
    let real = Library::if_loaded(mpi).ok_or("it was unloaded")?;
    let path = installed_layer(mpi).map_or_else(|| ask_for_layer(mpi), Ok)?;
    let layer = Library::load(&path)?;
    let connect = layer.find(c"rtau_connect").ok_or_else(|| format!("{} is not rtau's", path.display()))?;
    // SAFETY: this is its signature in `rtau-preload-mpi`, and the handle is that of the MPI that it was built for.
    unsafe { std::mem::transmute::<Address, Connect>(connect)(runtime::host(), real.0, take_next) };
    Ok(layer)
}

/// Saves starting a process in the usual case. The name is the one that `rtau libraries` gives.
fn installed_layer(mpi: &Path) -> Option<PathBuf> {
    let library = loader::this_library()?.path.canonicalize().ok()?;
    Some(library.with_file_name(format!("librtau-for-{}", mpi.file_name()?.display()))).filter(|path| path.exists())
}

/// The command finds or builds the layer, and prints its absolute path or else the cause.
fn ask_for_layer(mpi: &Path) -> Result<PathBuf, String> {
    let rtau = std::env::var_os("RTAU_RUN_COMMAND").unwrap_or("rtau".into());
    let mut command = Command::new(&rtau);
    command.args(["libraries", "--for"]).arg(mpi).env_remove("LD_PRELOAD").stdin(Stdio::null()).stdout(Stdio::piped());
    let mut child = command.spawn().map_err(|error| format!("cannot run {}: {error}", rtau.display()))?;
    let mut answer = Vec::new();
    child.stdout.take().map(|mut output| output.read_to_end(&mut answer));
    // The status is not needed, and a program that handles `SIGCHLD` may have taken it.
    let _ = child.wait();
    let answer = PathBuf::from(OsString::from_vec(answer.trim_ascii_end().to_vec()));
    if answer.is_absolute() { Ok(answer) } else { Err(answer.display().to_string()) }
}

/// Where a call to `MPI_X` or `PMPI_X` goes. The layer's `MPI_X` takes both, and counts only the outermost call.
fn resolve(slot: &'static Slot, _: Call) -> *mut c_void {
    let [next, wrapper] = &slot.known;
    if wrapper.load(Acquire).is_null() {
        crate::weak::clear_missing_functions();
        // The slot stays empty, since an MPI may yet be loaded.
        let Some(hidden) = loader::find_anywhere_else(slot.name) else { return stand_in_for(slot.name).cast_mut() };
        let measured = if slot.name.to_bytes().starts_with(b"P") { &slot.name[1..] } else { slot.name };
        // The layer may have been built with a later release of the MPI, which has more functions.
        let ours = layer().and_then(|layer| layer.find(measured));
        let Some(ours) = ours.filter(|_| is_wrapped_by_a_tool(measured)) else {
            let target = ours.unwrap_or(hidden).as_ptr();
            slot.target.store(target, Release);
            return target;
        };
        next.store(hidden.as_ptr(), Release);
        wrapper.store(ours.as_ptr(), Release);
    }
    NEXT.set(next.load(Acquire));
    wrapper.load(Acquire)
}

/// Whether anything but the MPI library is the next to define `MPI_X` or `PMPI_X`.
fn is_wrapped_by_a_tool(name: &CStr) -> bool {
    let Some(mpi) = loader::find_anywhere_else(MARK_OF_MPI) else { return false };
    let twin = CString::new([b"P", name.to_bytes()].concat()).unwrap_or_default();
    [name, &twin]
        .into_iter()
        .any(|name| loader::find_next(name).is_some_and(|next| Some(next) != loader::find_for(mpi.addr().get(), name)))
}

/// What answers a call that no library takes. A program gets here if it was linked with this library but no MPI.
fn stand_in_for(name: &CStr) -> *const c_void {
    unsafe extern "C" fn answer_no(flag: *mut c_int) -> c_int {
        // SAFETY: the caller passes a writable flag.
        unsafe { flag.write(0) };
        0
    }
    /// Any code but 0 is an error.
    extern "C" fn fail() -> c_int {
        1
    }
    if [&b"MPI_Initialized"[..], b"MPI_Finalized"].iter().any(|question| name.to_bytes().ends_with(question)) {
        return answer_no as *const c_void;
    }
    preload::say(format_args!("the program called {}, which none of its libraries has", name.to_string_lossy()));
    fail as *const c_void
}
