//! What `rtau run` adds to a program that has no runtime of its own. It needs `rtau` and its library beside it.
#![allow(unsafe_code, reason = "it calls MPI and a C library as a C program would")]

mod foreign;

use std::ffi::CString;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{env, fs};

use foreign::{function, mpi_call};
use rtau_bench_harness as harness;

const INSTRUMENTED: &str = "void empty(void) { __asm__ volatile(\"\"); }";

/// With those of `main` and of the harness, there are over 20 frames.
const DEPTH: u32 = 16;

#[inline(never)]
fn nested(depth: u32, work: &dyn Fn()) {
    if depth == 0 {
        work()
    } else {
        nested(std::hint::black_box(depth - 1), work)
    }
    std::hint::black_box(depth);
}

/// Through the name that a program sees, and through the runtime's own function.
fn empty_region() -> harness::Timing {
    type Parallel = extern "C" fn(extern "C" fn(usize), usize, u32, u32);
    extern "C" fn body(_: usize) {}
    // SAFETY: the library has no initialiser that matters here.
    unsafe { libc::dlopen(c"libgomp.so.1".as_ptr(), libc::RTLD_NOW | libc::RTLD_GLOBAL) };
    // SAFETY: that is the function's type. An empty name stands for the program, and what is preloaded into it.
    let [bare, seen] = [c"libgomp.so.1", c""].map(|library| unsafe { function::<Parallel>(library, c"GOMP_parallel") });
    harness::added(1, || seen(body, 0, 1, 0), || bare(body, 0, 1, 0))
}

/// Through the functions that Kokkos and `TAU.h` call.
fn regions() {
    type Name = *const std::ffi::c_char;
    let name = c"Tpetra::CrsMatrix::apply".as_ptr();
    // SAFETY: these are the functions' types. An empty name stands for the program, and what is preloaded into it.
    unsafe {
        let begin = function::<extern "C" fn(Name, u32, &mut u64)>(c"", c"kokkosp_begin_parallel_for");
        let end = function::<extern "C" fn(u64)>(c"", c"kokkosp_end_parallel_for");
        harness::whole(1, || (begin(name, 0, &mut 0), end(0)).1).print("A Kokkos kernel", Some(3.0));
        let start = function::<extern "C" fn(Name, i32, i32)>(c"", c"rtau_tau_start_named");
        let stop = function::<extern "C" fn(Name)>(c"", c"rtau_tau_stop_named");
        harness::whole(1, || (start(name, 0, 0), stop(name)).1).print("TAU_START and TAU_STOP", Some(3.0));
    }
    let (push, pop) = nvtx();
    harness::whole(1, || _ = (push(name), pop())).print("An NVTX range", Some(3.0));
}

/// Asks for `nvtxRangePushA` and `nvtxRangePop`, as NVTX's headers do.
fn nvtx() -> (extern "C" fn(*const std::ffi::c_char) -> i32, extern "C" fn() -> i32) {
    static FUNCTIONS: [AtomicUsize; 16] = [const { AtomicUsize::new(0) }; 16];
    extern "C" fn table_of(module: i32, table: &mut *const &AtomicUsize, length: &mut u32) -> i32 {
        (*table, *length) = (Vec::from_iter(&FUNCTIONS).leak().as_ptr(), 16);
        i32::from(module == 1)
    }
    extern "C" fn export_table(_: u32) -> *const [usize; 2] {
        Box::leak(Box::new([16, (table_of as *const ()).expose_provenance()]))
    }
    // SAFETY: these are the types of the function, and of what it puts into the table.
    unsafe {
        function::<extern "C" fn(extern "C" fn(u32) -> *const [usize; 2])>(c"", c"InitializeInjectionNvtx2")(
            export_table,
        );
        let [push, pop] =
            [9, 11].map(|number| std::ptr::with_exposed_provenance::<()>(FUNCTIONS[number].load(Relaxed)));
        (std::mem::transmute_copy(&push), std::mem::transmute_copy(&pop))
    }
}

fn main() {
    let this = env::current_exe().expect("the path of this program");
    let library = this.with_file_name("bench-instrumented.so");
    if env::var_os("RTAU_RUN_PID").is_some() {
        let library = CString::new(library.as_os_str().as_encoded_bytes()).expect("a path");
        // SAFETY: that is the function's type in `INSTRUMENTED`.
        let empty: extern "C" fn() = unsafe { function(&library, c"empty") };
        if env::var_os("TAU_SAMPLING").is_some_and(|value| value == "1") {
            return nested(DEPTH, &|| {
                empty_region().print("Added to an empty OpenMP region on one thread", Some(10.0));
                mpi_call().print("Added to each MPI call with its stack, 20 frames deep", Some(3.0))
            });
        }
        regions();
        harness::whole(1, || empty()).print("A call compiled with -finstrument-functions", Some(2.0));
        return mpi_call().print("Added to each MPI call by rtau run --no-sample", Some(2.5));
    }
    let source = library.with_extension("c");
    fs::write(&source, INSTRUMENTED).expect("a writable target directory");
    succeed(
        Command::new("cc").args(["-O2", "-finstrument-functions", "-shared", "-fPIC", "-o"]).args([library, source]),
    );
    let directory = this.with_extension("profiles");
    let _ = fs::remove_dir_all(&directory);
    let mut run = Command::new(this.with_file_name("rtau"));
    let flag = env::args().nth(1).unwrap_or("--no-sample".to_owned());
    succeed(run.args(["run", &flag]).arg(&this).env("PROFILEDIR", &directory));
    let profile = fs::read_to_string(directory.join("profile.0.0.0")).expect("a profile");
    let own = if flag == "--sample" { "[CALLSITE] MPI_Send()" } else { "\"empty\"" };
    assert!(flag != "--sample" || profile.contains("(OpenMP region"), "no region was recorded");
    for row in [own, "\"MPI_Send()\"", "\"Message size sent to node 0\""]
        .into_iter()
        .chain((flag != "--sample").then_some("(Kokkos parallel_for)"))
    {
        assert!(profile.contains(row), "{row} was not recorded, so the figures above mean nothing");
    }
}

fn succeed(command: &mut Command) {
    assert!(command.status().is_ok_and(|status| status.success()), "{command:?} failed");
}
