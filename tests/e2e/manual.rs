//! The manual's links lead somewhere, and its tutorial works.

use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::support::mpi::mpicc;
use crate::support::run::{Run, Sandbox};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The text within each element that `is_start` accepts.
fn texts(page: &Path, is_start: impl Fn(&Tag) -> bool) -> Vec<String> {
    let (text, mut texts, mut is_inside) = (fs::read_to_string(page).unwrap(), Vec::new(), false);
    for event in Parser::new(&text) {
        match event {
            Event::Start(tag) if is_start(&tag) => {
                texts.push(String::new());
                is_inside = true;
            }
            Event::End(TagEnd::Heading(_) | TagEnd::CodeBlock) => is_inside = false,
            Event::Text(text) | Event::Code(text) if is_inside => texts.last_mut().unwrap().push_str(&text),
            _ => {}
        }
    }
    texts
}

/// As GitHub makes them.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |title: String| {
        title.to_lowercase().replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")
    };
    texts(page, |tag| matches!(tag, Tag::Heading { .. })).into_iter().map(anchor).collect()
}

#[test]
fn every_link_leads_somewhere_and_every_file_is_linked() {
    let files_in = |folder| fs::read_dir(root().join(folder)).unwrap().map(|entry| entry.unwrap().path());
    let mut unlinked: Vec<PathBuf> =
        files_in("docs").chain(files_in("docs/images")).filter(|it| it.is_file()).collect();
    let mut broken = Vec::new();
    for page in files_in("").chain(files_in("docs")).filter(|file| file.extension().is_some_and(|it| it == "md")) {
        for event in Parser::new_ext(&fs::read_to_string(&page).unwrap(), Options::ENABLE_TABLES) {
            let Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) = event else { continue };
            let (file, anchor) = dest_url.split_once('#').unwrap_or((&dest_url, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let exists = target.exists() && (anchor.is_empty() || anchors(&target).iter().any(|it| it == anchor));
            broken
                .extend((!exists && !file.starts_with("https://")).then(|| format!("{}: {dest_url}", page.display())));
            unlinked.retain(|file| *file != target);
        }
    }
    assert_eq!((broken, unlinked), (vec![], vec![]));
}

#[test]
fn the_tutorials_commands_run_and_name_its_function() {
    let is_shell = |tag: &Tag| matches!(tag, Tag::CodeBlock(CodeBlockKind::Fenced(language)) if &**language == "sh");
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(root().join("examples"), sandbox.path().join("examples")).unwrap();
    let prelude = format!(
        "set -e; mpicc() {{ command {} \"$@\"; }}; mpirun() {{ timeout 300 \"${{MPIRUN:-mpirun}}\" \"$@\"; }}",
        mpicc()
    );
    let run = |commands: String| {
        let mut shell = sandbox.shell(&format!("{prelude}\n{commands}"));
        let allowances =
            ["OMPI_ALLOW_RUN_AS_ROOT", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "OMPI_MCA_rmaps_base_oversubscribe"];
        let outcome = shell.envs(allowances.map(|name| (name, "1"))).run();
        assert!(outcome.status.success(), "{commands}: {outcome:?}");
        outcome.stdout
    };
    let printed: String = texts(&root().join("docs/tutorial.md"), is_shell).into_iter().map(run).collect();
    for text in ["The energy is", "pair_energy", "MPI_Allreduce in main [triangle.c:26]", "3 base runs and 3 new"] {
        assert!(printed.contains(text), "{text}: {printed}");
    }
    assert!(sandbox.path().join("triangle.html").exists());
}
