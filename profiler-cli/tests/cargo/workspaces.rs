use crate::project::{Project, package, timers_in};

const MAIN: &str = r#"#![forbid(unsafe_code)]
#![deny(warnings)]
include!(concat!(env!("OUT_DIR"), "/made.rs"));
fn main() {
    println!("{} {}", include_str!("../../note.txt"), old::twice(MADE));
    if std::env::args().len() > 1 { panic!("asked to") }
}
"#;

const OLD: &str = "#![no_std]
#[path = \"../extra/sum.rs\"]
mod async;
/// ```
/// assert_eq!(old::twice(2), 4);
/// ```
pub fn twice(x: u32) -> u32 { async::add(x, async::same(x)) }
#[test]
fn doubles() { assert_eq!(twice(1), 2) }
";

const BUILD: &str = r#"fn main() {
    let made = format!("const MADE: u32 = {};", old::twice(10));
    std::fs::write(std::env::var("OUT_DIR").unwrap() + "/made.rs", made).unwrap();
}"#;

fn workspace() -> Project {
    let uses_old = "dependencies.old.path = '../old'\nbuild-dependencies.old.path = '../old'\n";
    Project::new(&[
        ("Cargo.toml", "[workspace]\nresolver = '2'\nmembers = ['app', 'old']"),
        ("note.txt", "note"),
        ("app/Cargo.toml", &(uses_old.to_owned() + &package("app", 2024, ""))),
        ("app/build.rs", BUILD),
        ("app/src/main.rs", MAIN),
        ("old/Cargo.toml", &package("old", 2015, "")),
        ("old/src/lib.rs", OLD),
        ("old/extra/sum.rs", "pub const fn same(x: u32) -> u32 { x }\npub fn add(a: u32, b: u32) -> u32 { a + b }\n"),
    ])
}

fn program(main: &str, manifest: &str) -> Project {
    Project::new(&[("Cargo.toml", &package("app", 2021, &format!("[workspace]\n{manifest}"))), ("src/main.rs", main)])
}

#[test]
fn a_workspace_is_timed_at_its_true_places_and_left_as_it_was() {
    let project = workspace();
    assert_eq!(project.cargo("run").stdout, "note 40\n");
    let expected = [
        "1 app::main [{app/src/main.rs} {4,1}-{7,1}]",
        "1 old::async::add [{old/src/../extra/sum.rs} {2,1}-{2,43}]",
        "1 old::twice [{old/src/lib.rs} {7,1}-{7,61}]",
    ];
    assert_eq!(project.timers(), expected);
    assert_eq!(project.list("app"), ["Cargo.toml", "build.rs", "src"]);
    assert_eq!(project.list("target"), ["out", "rtau"]);
    assert!(project.path("target/rtau/debug/app").exists());
    assert!(!std::fs::read_to_string(project.path("Cargo.lock")).unwrap().contains("rtau"));

    let panic = project.try_cargo("run -- now");
    assert!(panic.code == Some(101) && panic.stderr.contains("panicked at app/src/main.rs:6:37"), "{panic:?}");
}

#[test]
fn only_what_changed_is_rebuilt() {
    let project = workspace();
    project.write("select", "BEGIN_EXCLUDE_LIST\nold::#\nEND_EXCLUDE_LIST\n");
    project.cargo("build");
    assert_eq!(project.cargo("build").compiled(), [""; 0]);
    project.write("note.txt", "edited");
    let rerun = project.cargo("run");
    assert_eq!((rerun.compiled(), rerun.stdout.as_str()), (vec!["app"], "edited 40\n"));
    project.write("app/src/main.rs", &format!("\n{MAIN}"));
    assert_eq!(project.cargo("build").compiled(), ["app"]);
    project.cargo("--select select run");
    assert_eq!(project.timers(), ["1 app::main [{app/src/main.rs} {5,1}-{8,1}]"]);
}

#[test]
fn each_test_binary_has_its_own_profiles_and_doctests_pass() {
    let project = workspace();
    assert_eq!(project.cargo("test -p old").stdout.matches("ok. 1 passed").count(), 2);
    let [binary] = &project.list("target/out")[..] else { panic!("one test binary ran") };
    let directory = format!("target/out/{binary}");
    let timers: Vec<_> =
        project.list(&directory).iter().flat_map(|file| timers_in(&project.path(&directory).join(file))).collect();
    assert!(timers.contains(&"1 old::doubles [{old/src/lib.rs} {9,1}-{9,40}]".to_owned()), "{timers:?}");
    assert_eq!(project.list("old"), ["Cargo.toml", "extra", "src"]);
}

#[test]
fn a_program_that_a_test_starts_is_silent_and_has_its_own_profile() {
    let test = "#[test]\nfn runs() {
    assert_eq!(std::process::Command::new(env!(\"CARGO_BIN_EXE_app\")).output().unwrap().stderr, []);\n}";
    let project = program("\nfn main() {}", "");
    project.write("tests/t.rs", test);
    project.cargo("test --test t");
    project.cargo("test --test t");
    let directory = format!("target/out/{}", project.list("target/out")[0]);
    let children: Vec<_> = project.list(&directory).into_iter().filter(|name| name.starts_with("child-")).collect();
    let [child] = &children[..] else { panic!("only the latest run's is kept: {children:?}") };
    let timers = timers_in(&project.path(&format!("{directory}/{child}/profile.0.0.0")));
    assert_eq!(timers, ["1 app::main [{src/main.rs} {2,1}-{2,12}]"]);
}

#[test]
fn an_error_shows_the_users_own_text() {
    let failure = program("fn main() { let _: u8 = \"x\"; }\n", "").try_cargo("build");
    assert_eq!(failure.code, Some(101));
    assert!(failure.stderr.contains("--> src/main.rs:1:25") && failure.stderr.contains("| fn main() {"), "{failure:?}");
}

#[test]
fn a_file_that_cannot_be_annotated_is_named_and_left_out() {
    let main = "macro_rules! cfg_odd { (fn $f:ident() {}) => {} }\nmod odd;\nfn main() {}\n";
    let project = program(main, "");
    project.write("src/odd.rs", "cfg_odd! { fn f() {} }");
    let outcome = project.try_cargo("run");
    assert!(outcome.stderr.contains("rtau: warning: src/odd.rs is not timed"), "{outcome:?}");
    assert_eq!(project.timers(), ["1 app::main [{src/main.rs} {3,1}-{3,12}]"]);
}

#[test]
fn annotations_by_hand_share_the_one_runtime_and_are_not_doubled() {
    let main = "#[rtau::profiled(name = \"by hand\")]\nfn a() { rtau::scope!(\"part\"); }
#[rtau::profiled]\nmod b {\npub fn c() {}\n}\n#[rtau::profiled(skip)]\nfn d() {}\nfn main() { a(); b::c(); d() }";
    let core = concat!(env!("CARGO_MANIFEST_DIR"), "/../profiler-core");
    let project = program(main, &format!("[dependencies]\nrtau = {{ path = '{core}', default-features = false }}"));
    project.cargo("run");
    let expected =
        ["1 app::b::c [{src/main.rs} {5,1}-{5,13}]", "1 app::main [{src/main.rs} {9,1}-{9,30}]", "1 by hand", "1 part"];
    assert_eq!(project.timers(), expected);
}

#[test]
fn an_allocator_that_calls_timed_functions_works_under_lto_and_abort() {
    let main = "use std::alloc::*;
fn count() {}
struct Counting;
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 { count(); System.alloc(layout) }
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) { count(); System.dealloc(block, layout) }
}
#[global_allocator]
static ALLOCATOR: Counting = Counting;
fn main() { println!(\"{:?}\", vec![1]) }";
    let project = program(main, "[profile.dev]\nlto = 'thin'\npanic = 'abort'");
    assert_eq!(project.cargo("run").stdout, "[1]\n");
    assert_eq!(project.timers()[1], "1 app::main [{src/main.rs} {10,1}-{10,39}]");
}

#[test]
fn mpi_calls_are_measured_with_nothing_added() {
    let main = "use mpi::traits::*;\nfn main() { let mpi = mpi::initialize().unwrap(); mpi.world().barrier(); }";
    let project = program(main, "[dependencies]\nmpi = { version = '0.8', default-features = false }");
    project.cargo("run");
    let timers = project.timers();
    for expected in ["1 MPI_Barrier()", "1 app::main [{src/main.rs} {2,1}-{2,74}]"] {
        assert!(timers.contains(&expected.to_owned()), "{timers:?}");
    }
}

#[test]
fn a_bad_select_file_stops_the_build_at_its_line() {
    let project = Project::new(&[("select", "\nBEGIN_EXCLUDE_LIST\nf\n")]);
    let failure = project.try_cargo("--select select build");
    assert_eq!(failure.stderr, "rtau: error: bad select file: select:2: this list has no END_EXCLUDE_LIST\n");
}

#[test]
fn macro_fragments_mean_what_they_do_in_an_ordinary_build() {
    let definition = include_str!("../../../profiler-core/tests/attribute/fragments/program.rs");
    let main = format!("{definition}program!(mod made {{ fn }});\nfn main() {{ print!(\"{{}}\", made::values()) }}\n");
    let project = Project::new(&[("Cargo.toml", &package("app", 2024, "[workspace]")), ("src/main.rs", &main)]);
    assert_eq!(project.cargo("run").stdout, plain::values());
    assert_eq!(project.timers().len(), 16, "{:#?}", project.timers());
}

include!("../../../profiler-core/tests/attribute/fragments/program.rs");
program!(mod plain { fn });

#[test]
fn criterion_keeps_instrumented_baselines_apart() {
    let project = program("fn main() {}", "[[bench]]\nname = 'home'\nharness = false");
    project.write("benches/home.rs", r#"fn main() { print!("{}", std::env::var("CRITERION_HOME").unwrap()) }"#);
    assert_eq!(project.cargo("bench --bench home").stdout, project.path("target/rtau/criterion").to_str().unwrap());
}
