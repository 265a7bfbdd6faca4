//! Names the library, so that a preloaded copy also serves a program that was linked with `-lrtau`.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-link-arg-cdylib=-Wl,-soname,librtau.so");
    // Exit handlers and threads run its code until the process ends.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
    // See `src/allocation.rs`.
    for function in ["opendir", "fdopendir", "dirfd", "readdir64", "closedir", "__cxa_thread_atexit_impl"] {
        println!("cargo::rustc-link-arg-cdylib=-Wl,--wrap={function}");
    }
}
