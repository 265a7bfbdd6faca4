//! Writes the macro that defines MPI's names in the crate that uses it.

use crate::functions::Function;

/// Open MPI's Fortran bindings for other calls ask the first two of the C library, and the third is how the library is
/// found. So their `PMPI_*` names have no stub.
const WITHOUT_TWIN: [&str; 3] = ["Cartdim_get", "Comm_size", "Get_version"];

/// These mean something else in Fortran, so the bindings do not call the C function.
const OWN_IN_FORTRAN: &str = "Attr_get Attr_put Comm_create_errhandler Comm_create_keyval Comm_get_attr Comm_set_attr
    Errhandler_create File_create_errhandler Keyval_create Type_create_keyval Type_get_attr Type_match_size Type_set_attr
    Win_create_errhandler Win_create_keyval Win_get_attr Win_set_attr";

pub fn source(functions: &[Function]) -> String {
    let twins = functions.iter().filter(|function| !WITHOUT_TWIN.contains(&&function.name["MPI_".len()..]));
    let names = functions.iter().map(|function| function.name.clone()).chain(twins.map(|it| format!("P{}", it.name)));
    let stubs = names.map(|name| format!("const _: &Slot = $crate::interpose::stub!(resolve; {name:?});"));
    let procedures = WITHOUT_TWIN.into_iter().chain(OWN_IN_FORTRAN.split_whitespace()).flat_map(|name| {
        let symbol = name.to_lowercase();
        ["_", "_f08_"].map(|end| format!("$crate::procedure!(IS_WANTED, \"MPI_{name}()\", \"mpi_{symbol}{end}\");"))
    });
    let definitions = stubs.chain(procedures).collect::<Vec<_>>().join("\n");
    format!(
        "/// Defines MPI's functions. They are measured if `$is_wanted` says so, once an MPI is loaded.
        #[macro_export]
        macro_rules! define_functions {{ ($is_wanted:expr) => {{ const _: () = {{
            use $crate::interpose::stubs::{{Call, Slot}};
            const IS_WANTED: $crate::dispatch::IsWanted = $is_wanted;
            fn resolve(slot: &'static Slot, _: Call) -> *mut std::ffi::c_void {{
                $crate::dispatch::resolve(slot, IS_WANTED)
            }}
            {definitions}
        }}; }} }}"
    )
}
