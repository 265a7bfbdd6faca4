//! What `-o` does to the file that is there, and what a page gives away.

use std::fs;
use std::os::unix::fs::symlink;

use crate::runs::with_key;
use crate::support::{Folder, flat};

#[test]
fn no_command_replaces_a_database_or_a_profile() {
    let folder = Folder::new();
    folder.add_serial("run", &[("f", 1)]);
    folder.add("two", [flat(0, 0, &[("f", 1)]), flat(1, 0, &[("f", 1)])]);
    folder.rtau("export run --format sqlite -o runs.db").ok();
    folder.rtau("merge run -o merged.xml").ok();
    symlink("runs.db", folder.path("link")).unwrap();
    for file in ["runs.db", "link", "merged.xml", "run/profile.0.0.0"] {
        let before = fs::read(folder.path(file)).unwrap();
        for command in ["html run", "select run", "export run --format csv", "scaling run two", "merge run"] {
            assert_ne!(folder.rtau(&format!("{command} -o {file}")).status, 0, "{command} -o {file}");
            assert_eq!(fs::read(folder.path(file)).unwrap(), before, "{command} -o {file}");
        }
    }
}

#[test]
fn no_document_takes_the_names_under_which_runs_are_kept() {
    let folder = Folder::new();
    folder.add_serial("run", &[("f", 1)]);
    for name in [".rtau-run", ".rtau-runs"] {
        folder.rtau(&format!("html run -o run/{name}")).fails(1, "is where rtau keeps its runs");
    }
}

#[test]
fn the_target_of_a_link_is_replaced_whole_or_not_at_all() {
    let folder = Folder::new();
    folder.add("run", [flat(0, 0, &[("f", 1)]), flat(1, 0, &[("f", 1)])]);
    symlink("real.csv", folder.path("latest.csv")).unwrap();
    folder.rtau("export run --format csv -o latest.csv").ok();
    let whole = folder.read("real.csv");
    assert_eq!(whole.lines().count(), 7);
    fs::write(folder.path("run/profile.1.0.0"), "damaged").unwrap();
    folder.rtau("export run --format csv -o latest.csv").fails(1, "profile.1.0.0");
    assert!(folder.read("real.csv") == whole && folder.path("latest.csv").is_symlink());
}

#[test]
fn a_page_has_no_arguments_directories_or_user_name_unless_asked_and_never_a_secret() {
    let folder = Folder::new();
    let keys = [
        ("Command Line", "./app wing.msh --token=hunter2"),
        ("CWD", "/scratch/projectx"),
        ("Executable", "/home/annlee/bin/app"),
        ("username", "annlee"),
        ("TAU Config", "-prefix=/opt/projectx"),
        ("CPU Cores", "48"),
    ];
    let mut profile = flat(0, 0, &[("f", 1), ("UNRESOLVED /home/annlee/lib.so", 9)]);
    profile.timers[1].location =
        Some(rtau_writer::Location { file: "/home/annlee/f.c".into(), start: (1, 1), end: (2, 1) });
    folder.add("projectx", [keys.iter().fold(profile, |profile, (key, value)| with_key(profile, key, value))]);
    let found = |options: &str| {
        let page = folder.rtau(&format!("html projectx -o - {options}")).ok();
        ["wing.msh", "projectx", "annlee", "hunter2", "CPU Cores", "f.c:1"].map(|word| page.contains(word))
    };
    assert_eq!(found(""), [false, false, false, false, true, true]);
    assert_eq!(found("--personal"), [true, true, true, false, true, true]);
    for command in ["report projectx --all", "report projectx --metadata", "export projectx --format json"] {
        let outcome = folder.rtau(command);
        let said = format!("{}{}", outcome.stdout, outcome.stderr);
        assert!(said.contains("--token=***") && !said.contains("hunter"), "{command}: {said}");
    }
}
