//! Takes the runtime's own `record/` and `sys/memory.rs`, and puts loom's atomics under them. Lines keep their numbers.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

const RUNTIME: &str = "../../profiler-core/src";

const REPLACEMENTS: [(&str, &str); 4] = [
    ("std::sync::atomic", "loom::sync::atomic"),
    // Loom's atomics cannot be made in a constant.
    ("const fn ", "fn "),
    // Loom replays executions, so a table's slots must not depend on where the allocator put an entry.
    ("std::ptr::from_ref(value).addr()", "crate::addresses::repeatable(value)"),
    ("#[cfg(test)]", "#[cfg(false)]"),
];

fn main() -> io::Result<()> {
    let (runtime, out) = (Path::new(RUNTIME), PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets it")));
    let mut files = vec![PathBuf::from("sys/layout.rs"), PathBuf::from("sys/memory.rs")];
    for entry in fs::read_dir(runtime.join("record"))? {
        files.push(Path::new("record").join(entry?.file_name()));
    }
    for folder in ["record", "sys"] {
        println!("cargo::rerun-if-changed={RUNTIME}/{folder}");
        fs::create_dir_all(out.join(folder))?;
    }

    let mut unused = REPLACEMENTS.to_vec();
    for file in files {
        let source = fs::read_to_string(runtime.join(&file))?;
        unused.retain(|(old, _)| !source.contains(old));
        fs::write(out.join(file), REPLACEMENTS.iter().fold(source, |source, (old, new)| source.replace(old, new)))?;
    }
    assert!(unused.is_empty(), "the runtime no longer has the text for these replacements: {unused:?}");
    println!("cargo::rerun-if-changed=src/placeholders.rs");
    fs::copy("src/placeholders.rs", out.join("record/placeholders.rs"))?;
    let modules = "pub(crate) mod record; pub(crate) mod sys { pub(crate) mod layout; pub(crate) mod memory; }";
    fs::write(out.join("runtime.rs"), modules)
}
