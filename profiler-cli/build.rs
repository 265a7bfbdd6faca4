//! Gathers the runtime's crates into a workspace of their own, which `src/sources.rs` carries in the binary.
//!
//! An archive holds only what lies below its package, and no second `Cargo.toml`. So `runtime/` has a link to each part
//! of those crates, with `.carried` after the names that Cargo knows, and `cargo package` copies what they point to.

use std::error::Error;
use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs};

use toml::Table;
use walkdir::WalkDir;

const CRATES: [&str; 8] = [
    "profile-writer",
    "profiler-core",
    "profiler-interpose",
    "profiler-macros",
    "profiler-mpi",
    "profiler-mpi-layer",
    "profiler-perf",
    "profiler-preload",
];
const FOR_DEVELOPERS: [&str; 3] = ["tests", "benches", "examples"];

fn main() -> Result<(), Box<dyn Error>> {
    let package = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?);
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let is_archive = package.join("Cargo.toml.orig").exists();
    let (root, suffix) = if is_archive { (package.join("runtime"), ".carried") } else { (package.join(".."), "") };
    let crates: Vec<_> = CRATES.into_iter().filter(|name| root.join(name).exists()).collect();

    let mut table = String::new();
    let mut key = DefaultHasher::new();
    let tops = ["Cargo.toml", "Cargo.lock"].map(|name| format!("{name}{suffix}"));
    for top in tops.iter().map(String::as_str).chain(crates.iter().copied()) {
        println!("cargo::rerun-if-changed={}", root.join(top).display());
        let walk = WalkDir::new(root.join(top)).follow_links(true).sort_by_file_name().into_iter();
        for entry in walk.filter_entry(is_needed) {
            let entry = entry?;
            if !entry.file_type().is_file() {
                continue;
            }
            let name = entry.path().strip_prefix(&root)?.to_string_lossy();
            let name = name.trim_end_matches(".carried");
            let mut contents = fs::read(entry.path())?;
            if Path::new(name).ends_with("Cargo.toml") {
                contents = trim_manifest(str::from_utf8(&contents)?.parse()?, &crates).into_bytes();
            }
            (name, &contents).hash(&mut key);
            writeln!(table, "({name:?}, b\"{}\"),", contents.escape_ascii())?;
        }
    }
    let key = format!("{}-{:016x}", env::var("CARGO_PKG_VERSION")?, key.finish());
    fs::write(
        out.join("sources.rs"),
        format!("const KEY: &str = {key:?};\nconst FILES: &[(&str, &[u8])] = &[{table}];"),
    )?;
    Ok(())
}

fn is_needed(entry: &walkdir::DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    !(name.starts_with('.') || entry.depth() == 1 && FOR_DEVELOPERS.contains(&&*name))
}

/// Without what only tests need, which a user would otherwise have to fetch, and the profiles, which are the command's.
fn trim_manifest(mut manifest: Table, crates: &[&str]) -> String {
    manifest.retain(|key, _| !["dev-dependencies", "test", "bench", "example", "profile"].contains(&key));
    if let Some(workspace) = manifest.get_mut("workspace") {
        workspace["members"] = crates.to_vec().into();
    }
    manifest.to_string()
}
