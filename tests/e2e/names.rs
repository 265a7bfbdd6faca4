//! The names and the lines that code gets, wherever its symbols and its debugging information are.

use std::os::unix::fs::MetadataExt;

use rtau::__private::preload::Mapping;

use crate::support::preload::PROGRAMS;
use crate::support::profile::Profile;
use crate::support::run::{Run, Sandbox};

const LIBRARY: &str = r#"-shared -fPIC "$P/names/library.c""#;
const CALLER: &str = r#"cc "$P/names/caller.c" -L. -lwork -Wl,-rpath,"$PWD" -o app"#;

fn profile_of(sandbox: &Sandbox, command: &str) -> Profile {
    sandbox.shell(&format!("rm -f profile.*; rtau run {command}")).run_cleanly();
    sandbox.profile(0, 0)
}

fn names(profile: &Profile) -> Vec<&str> {
    profile.flat_calls().into_keys().collect()
}

/// Builds `app`, and `libwork.so` with the function `flux`.
fn with_library(flags: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.compile(&format!("cc -g -finstrument-functions {flags} -DNAME=flux {LIBRARY} -o libwork.so"));
    sandbox.compile(&format!("{CALLER} -finstrument-functions"));
    sandbox
}

#[track_caller]
fn assert_flux_has_its_line(profile: &Profile) {
    assert_eq!(names(profile), ["entry", "flux", "main"]);
    assert_eq!(profile.flat["flux"].full_name, format!("flux [{{{PROGRAMS}/names/library.c}} {{6,1}}-{{6,1}}]"));
}

/// The sampled function with the most time.
fn hottest(profile: &Profile) -> &str {
    let samples = profile
        .of_stacks
        .iter()
        .filter_map(|row| Some((row.full_name.strip_prefix("[SAMPLE] ")?.split(" [{").next()?, row.exclusive)));
    samples.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap().0
}

#[test]
fn a_library_keeps_its_names_if_it_is_rebuilt_renamed_or_deleted_during_the_run() {
    for change in ["mv other.so libwork.so", "mv libwork.so old.so; mv other.so libwork.so", "rm libwork.so app"] {
        let sandbox = with_library("");
        sandbox.compile(&format!("cc -g -finstrument-functions -DNAME=never_ran {LIBRARY} -o other.so"));
        assert_flux_has_its_line(&profile_of(&sandbox, &format!("./app 1 '{change}'")));
    }
}

const STRIP: &str = "objcopy --only-keep-debug --compress-debug-sections libwork.so work.debug
                     strip libwork.so; objcopy --add-gnu-debuglink=work.debug libwork.so";

#[test]
fn a_debug_link_is_followed_but_only_to_the_same_build() {
    for flags in ["-Wl,--build-id", "-Wl,--build-id=none"] {
        let sandbox = with_library(flags);
        for step in [STRIP, "mkdir .debug; mv work.debug .debug"] {
            sandbox.compile(step);
            assert_flux_has_its_line(&profile_of(&sandbox, "./app 1"));
        }
        let other = format!("cc -g -finstrument-functions {flags} -DNAME=never_ran {LIBRARY} -o .debug/work.debug");
        for step in [&other, "truncate -s 1000 .debug/work.debug", "mkfifo work.debug"] {
            sandbox.compile(step);
            let profile = profile_of(&sandbox, "./app 1");
            let names: Vec<_> = names(&profile).iter().map(|name| name.split("0x").next().unwrap()).collect();
            assert_eq!(names, ["entry", "libwork.so+", "main"]);
        }
    }
}

#[test]
fn inlined_functions_are_named_in_each_layout_of_debugging_information() {
    let dwz = "cp libwork.so copy.so; dwz -m shared.debug -M shared.debug libwork.so copy.so";
    let layouts = [
        ("cc", "", "true"),
        ("cc", "-flto", "true"),
        ("cc", "-gsplit-dwarf", "true"),
        ("cc", "-gsplit-dwarf -gdwarf-4", "dwp -e libwork.so; rm *.dwo"),
        ("cc", "", dwz),
        ("clang", "", "true"),
        ("clang", "-gsplit-dwarf", "llvm-dwp -e libwork.so -o libwork.so.dwp; rm *.dwo"),
    ];
    for (compiler, flags, step) in layouts {
        let sandbox = Sandbox::new();
        let build = format!(
            r#"{compiler} -O1 -g {flags} -DNAME=flux -fPIC -c "$P/names/library.c"
               {compiler} -O1 -g {flags} -shared library.o -o libwork.so; {step}; {CALLER}"#
        );
        if sandbox.has(&format!("the tools for `{compiler} {flags}; {step}`"), &build) {
            assert_eq!(hottest(&profile_of(&sandbox, "--sample ./app 200000000")), "spin", "{build}");
        }
    }
}

#[test]
fn the_vdso_has_names() {
    let sandbox = Sandbox::new();
    sandbox.compile(r#"cc -O1 "$P/names/clock.c""#);
    assert_eq!(hottest(&profile_of(&sandbox, "--sample ./a.out")), "clock_gettime");
}

#[test]
fn no_name_of_cpp20_stays_mangled() {
    let sandbox = Sandbox::new();
    if sandbox.has("Clang", r#"clang++ -std=c++20 -g -finstrument-functions "$P/names/modern.cpp""#) {
        let lambda = "auto generic()::(lambda(auto:1)#1)::operator()<int>(int) const";
        assert_eq!(names(&profile_of(&sandbox, "./a.out")), [lambda, "generic()", "main", "mesh::Cell::refine"]);
    }
}

#[test]
fn fortran_procedures_have_the_names_of_the_source_as_far_as_those_are_known() {
    let sandbox = Sandbox::new();
    let build = |flags| format!(r#"gfortran {flags} -finstrument-functions "$P/names/procedures.f90""#);
    if sandbox.has("gfortran", &build("-g")) {
        let expected = ["grid::details::helper", "grid::refine", "grid::relax", "inner", "main", "model", "solve"];
        assert_eq!(names(&profile_of(&sandbox, "./a.out")), expected);
        sandbox.compile(&build(""));
        let expected = ["MAIN", "grid::details::helper", "grid::refine", "grid::relax", "inner.0", "main", "solve_"];
        assert_eq!(names(&profile_of(&sandbox, "./a.out")), expected);
    }
}

#[test]
fn a_return_address_tells_which_import_was_called() {
    let protected = if cfg!(target_arch = "x86_64") { "-fcf-protection -Wl,-z,ibtplt" } else { "-Wl,-z,pac-plt" };
    let without_plt = cfg!(target_arch = "x86_64").then_some("-fno-plt");
    for flags in ["", "-Wl,-z,now", protected].into_iter().chain(without_plt) {
        let sandbox = Sandbox::new();
        sandbox.compile(&format!(r#"cc -shared -fPIC {flags} "$P/names/imports.c""#));
        let path = sandbox.path().join("a.out");
        let mapping = Mapping { addresses: 0..0, offset: 0, inode: path.metadata().unwrap().ino(), path };
        let called_before = |label| {
            let address = sandbox.shell(&format!("nm a.out | sed -n 's/ T {label}//p'")).run_cleanly().stdout;
            mapping.symbols(true).unwrap().import_called_before(u64::from_str_radix(address.trim(), 16).unwrap())
        };
        assert_eq!(["after_import", "after_local"].map(called_before), [Some("sync"), None], "{flags}");
    }
}
