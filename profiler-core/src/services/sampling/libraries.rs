//! Which code is not the program's own. Of such code a stack shows only the routine that the program called.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Owner {
    Program,
    /// A language's runtime, or a well-known library.
    Library,
    /// Python's standard library, or a well-known package.
    Package,
    Interpreter,
    Mpi,
    OpenMp,
    Profiler,
}

/// As the starts of file names, up to a dot, a dash or a version.
const LIBRARIES: &str = "ld libc libm libmvec libpthread libdl librt libgcc_s libstdc++ libc++ libc++abi libgfortran \
    libquadmath libifcore libifcoremt libimf libsvml libintlc libirc libflang libtbb libffi \
    libasan libtsan libjemalloc libtcmalloc libblas libcblas liblapack libopenblas libopenblasp libscipy_openblas libblis \
    libflexiblas libmkl libscalapack libsci libarmpl libfftw libgsl libhdf libnetcdf libz libzstd liblzma libbz \
    libcuda libcudart libamdhip [vdso]";
const MPI: &str = "libmpi libmpich libmpifort libmpichfort libmpicxx libmpichcxx libdarshan";
const OPENMP: &str = "libgomp libomp libiomp";
/// Rust's standard library, and the crates that run a program's threads and tasks.
const CRATES: &str = "std core alloc mpi rayon rayon_core tokio mio parking_lot parking_lot_core crossbeam_channel \
    crossbeam_deque crossbeam_epoch crossbeam_utils futures_executor";
const PACKAGES: [&str; 3] = ["numpy", "scipy", "mpi4py"];

pub(super) fn owner_of_object(path: &Path) -> Owner {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_in = |list: &str| {
        let is_end = |rest: &str| !rest.starts_with(|next: char| next.is_ascii_alphabetic() || next == '+');
        let is_shared = name.contains(".so") || name.starts_with('[');
        is_shared && list.split_ascii_whitespace().any(|start| name.strip_prefix(start).is_some_and(is_end))
    };
    match () {
        () if is_in("librtau") => Owner::Profiler,
        () if is_in(MPI) || path.iter().any(|part| part == "mpi4py") => Owner::Mpi,
        () if is_in(OPENMP) => Owner::OpenMp,
        () if is_in(LIBRARIES) => Owner::Library,
        () => Owner::Program,
    }
}

/// The path of an installed package's file, from the package's name on.
fn within_package(file: &str) -> Option<&str> {
    ["/site-packages/", "/dist-packages/"].iter().find_map(|folder| Some(file.rsplit_once(folder)?.1))
}

/// Python calls the code of every module `<module>`. That of an installed one becomes `<module numpy.linalg>`.
pub(super) fn script_function(function: &str, file: &str) -> String {
    let module = within_package(file).filter(|_| function == "<module>").and_then(|path| path.strip_suffix(".py"));
    module.map_or_else(
        || function.to_owned(),
        |path| format!("<module {}>", path.trim_end_matches("/__init__").replace('/', ".")),
    )
}

pub(super) fn owner_of_script(file: &str) -> Owner {
    // NumPy calls its own functions through these.
    if file.starts_with("<__array_function__") || file.ends_with("core/overrides.py") {
        return Owner::Interpreter;
    }
    let is_library = match within_package(file) {
        Some(within) => PACKAGES.contains(&within.split('/').next().unwrap_or_default()),
        None => file.starts_with("<frozen ") || file.contains("/lib/python3"),
    };
    if is_library { Owner::Package } else { Owner::Program }
}

/// For a function in one of the program's own objects.
pub(super) fn owner_of_function(name: &str, file: Option<&str>) -> Owner {
    const STANDARD: [&str; 7] =
        ["/Kokkos_", "/rustc/", "/rustlib/src/", "/include/c++/", "/usr/include/", "/lib/gcc/", "/lib/clang/"];
    let name = name.trim_start_matches('<');
    let is_in = |crates: &[&str]| crates.iter().any(|start| name.starts_with(start));
    if is_in(&["rtau::", "rtau_interpose::", "rtau_mpi::", "rtau_mpi_layer::", "rtau_perf::", "rtau_writer::"]) {
        Owner::Profiler
    } else if is_in(&["MPI_", "PMPI_"]) {
        Owner::Mpi
    } else if is_in(&["GOMP_", "gomp_", "__kmp"]) {
        Owner::OpenMp
    } else if name.split_once("::").is_some_and(|(first, _)| CRATES.split_ascii_whitespace().any(|it| it == first))
        || file.is_some_and(|file| STANDARD.iter().any(|place| file.contains(place)))
    {
        Owner::Library
    } else {
        Owner::Program
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_library_is_known_by_its_whole_name() {
        let names =
            ["libm.so.6", "libmesh.so", "libfftw3f.so.3", "libc++.so.1", "libcfd.so", "ld", "libmpi_mpifh.so.40"];
        let [program, library] = [Owner::Program, Owner::Library];
        assert_eq!(
            names.map(|name| owner_of_object(name.as_ref())),
            [library, program, library, library, program, program, Owner::Mpi]
        );
    }
}
