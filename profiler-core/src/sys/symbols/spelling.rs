//! Turns the linker's name for a function into that of its language.

/// A symbol as its language spells it. The copies that a compiler makes of a function all get the function's name.
pub fn readable(symbol: &str) -> String {
    let symbol = without_clone_suffixes(symbol);
    // The body of a parallel region runs on other threads than the function around it, so it stays apart.
    if let Some(function) = outlined_from(symbol).filter(|function| !function.is_empty()) {
        return readable(function) + &symbol[function.len()..];
    }
    // C++ also mangles types, with no prefix: a C function `f` would become `float`.
    let name = if symbol.starts_with("_Z") || symbol.starts_with("_R") {
        demangled(symbol).or_else(|| outline(symbol))
    } else {
        fortran(symbol)
    };
    name.unwrap_or_else(|| symbol.to_owned())
}

/// For the body of a parallel region or a task, the function that it was taken out of. Clang can leave that empty.
pub fn outlined_from(symbol: &str) -> Option<&str> {
    const MARKS: [&str; 5] = ["._omp_fn.", ".omp_outlined", ".omp_task_entry", ".DIR.OMP.", ".extracted"];
    MARKS.iter().filter_map(|mark| symbol.find(mark)).min().map(|end| &symbol[..end])
}

/// All that GCC calls an inlined lambda or a local functor.
pub(super) const CALL_OPERATOR: &str = "operator()";

/// Whether the DWARF may have a better name than [`readable`] can make of this symbol.
pub(super) fn needs_source_name(symbol: &str) -> bool {
    let symbol = without_clone_suffixes(symbol);
    if outlined_from(symbol).is_some() {
        false
    } else if symbol.starts_with("_Z") {
        demangled(symbol).is_none()
    } else if symbol == CALL_OPERATOR {
        true
    } else {
        let is_nested = symbol.rsplit_once('.').is_some_and(|(_, number)| is_number(number));
        is_fortran_program(symbol) || (symbol.ends_with('_') || is_nested) && fortran(symbol).is_none()
    }
}

pub(super) fn is_fortran_program(symbol: &str) -> bool {
    matches!(symbol, "MAIN__" | "MAIN_" | "_QQmain")
}

pub(super) fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// `foo` for `foo.isra.0.cold` and for `foo [clone .cold]`.
pub(super) fn without_clone_suffixes(mut symbol: &str) -> &str {
    const KINDS: [&str; 9] =
        ["constprop", "isra", "part", "cold", "lto_priv", "localalias", "llvm", "__uniq", "specialized"];
    loop {
        let (function, suffix) = match symbol.strip_suffix(']').and_then(|rest| rest.rsplit_once(" [clone ")) {
            Some((function, suffix)) => (Some(function), suffix),
            None => (None, symbol),
        };
        let unnumbered = suffix.rsplit_once('.').filter(|(_, number)| is_number(number)).map_or(suffix, |it| it.0);
        match unnumbered.rsplit_once('.') {
            Some((rest, kind)) if KINDS.contains(&kind) => symbol = function.unwrap_or(rest),
            _ => return symbol,
        }
    }
}

fn demangled(symbol: &str) -> Option<String> {
    let attempt =
        |symbol: &str| Some(addr2line::demangle_auto(symbol.into(), None)).filter(|it| it != symbol).map(Into::into);
    attempt(symbol).or_else(|| {
        // The demangler does not know C++20's `[]<class T>(T)`, but reads it as `[](auto)` without the declarations.
        let mut parts = symbol.split("Ul");
        let first = parts.next()?.to_owned();
        attempt(&parts.fold(first, |text, part| text + "Ul" + part.trim_start_matches("TpTy").trim_start_matches("Ty")))
    })
}

/// The last resort for C++: the identifiers before the first thing that is harder to read, as in `mesh::refine<...>`.
fn outline(symbol: &str) -> Option<String> {
    let mut rest = symbol.strip_prefix("_Z")?.trim_start_matches(['Z', 'N', 'K', 'V', 'R', 'O', 'L']);
    let mut names = Vec::new();
    if let Some(after) = rest.strip_prefix("St") {
        names.push("std");
        rest = after;
    }
    while let Some(digits) = rest.find(|it: char| !it.is_ascii_digit()).filter(|&digits| digits > 0) {
        let (name, after) = rest[digits..].split_at_checked(rest[..digits].parse().ok()?)?;
        names.push(name);
        rest = after;
    }
    let tail = if rest.starts_with('I') { "<...>" } else { "(...)" };
    // Two functions must not become one row.
    let tag = crate::sys::sync::hash_of(symbol) as u16;
    (!names.is_empty()).then(|| format!("{}{tail}#{tag:04x}", names.join("::")))
}

/// `module::procedure`. The underscore of an external procedure stays, since a C function can end in one too.
fn fortran(symbol: &str) -> Option<String> {
    if is_fortran_program(symbol) {
        return Some("MAIN".to_owned());
    }
    // gfortran: `__module_MOD_procedure`, or `__module.submodule_MOD_procedure`.
    if let Some((module, procedure)) = symbol.strip_prefix("__").and_then(|name| name.split_once("_MOD_")) {
        return Some(format!("{}::{procedure}", module.replace('.', "::")));
    }
    // Flang: names are in lower case, each after a letter for a module, a submodule, a host or the procedure.
    if let Some(path) = symbol.strip_prefix("_Q").filter(|path| path.starts_with(['M', 'F', 'P']) && path.contains('P'))
    {
        let names: Vec<_> = path.split(['M', 'S', 'F', 'P']).filter(|name| !name.is_empty()).collect();
        return (!names.is_empty() && names.iter().all(|name| is_fortran_name(name))).then(|| names.join("::"));
    }
    // Intel: `module_mp_procedure_`.
    let (module, procedure) = symbol.strip_suffix('_')?.split_once("_mp_")?;
    let names: Vec<_> = module.split('.').chain([procedure]).collect();
    names.iter().all(|name| is_fortran_name(name)).then(|| names.join("::"))
}

fn is_fortran_name(name: &str) -> bool {
    name.starts_with(|it: char| it.is_ascii_lowercase())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_reads(cases: &[(&str, &str)]) {
        for (symbol, name) in cases {
            assert_eq!(readable(symbol), *name);
        }
    }

    #[test]
    fn clones_have_the_name_of_their_function_but_parallel_regions_their_own() {
        assert_reads(&[
            ("foo.constprop.0.isra.0", "foo"),
            ("foo.part.3.cold", "foo"),
            ("foo(int) [clone .isra.0] [clone .cold]", "foo(int)"),
            ("foo._omp_fn.1", "foo._omp_fn.1"),
            ("foo.constprop.0._omp_fn.2.cold", "foo._omp_fn.2"),
            ("_ZN4mesh4cold17h0123456789abcdefE.llvm.42", "mesh::cold"),
            ("part", "part"),
            ("f", "f"),
        ]);
    }

    #[test]
    fn fortran_procedures_are_named_with_their_modules() {
        assert_reads(&[
            ("__grid_MOD_relax.isra.0", "grid::relax"),
            ("__grid.impl_MOD_relax._omp_fn.0", "grid::impl::relax._omp_fn.0"),
            ("grid_mp_relax_", "grid::relax"),
            ("_QMgridSimplFrelaxPinner", "grid::impl::relax::inner"),
            ("_QPsolve", "solve"),
            ("MAIN__", "MAIN"),
            ("dgemm_", "dgemm_"),
            ("gmp_mp_add", "gmp_mp_add"),
        ]);
    }

    #[test]
    fn what_cannot_be_demangled_keeps_its_leading_names_and_stays_distinct() {
        let [int, long] = ['i', 'l'].map(|it| readable(&format!("_ZN4mesh6refineITkSt8integral{it}EEvT_")));
        assert_eq!([&int, &long].map(|name| name.split('#').next().unwrap()), ["mesh::refine<...>"; 2]);
        assert_ne!(int, long);
    }
}
