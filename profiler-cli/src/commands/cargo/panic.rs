//! Finds out whether Cargo will compile with `panic=abort`, which needs a runtime of its own.
//!
//! The manifest, Cargo's configuration, its arguments and the environment all have a say. So Cargo is asked, about an
//! empty package that has the workspace's profiles.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use toml::{Table, Value};

use super::NO_CARGO;
use super::arguments::Arguments;

const PACKAGE: &str = "[package]\nname = 'empty'\nedition = '2021'\n[lib]\npath = 'empty.rs'\n[workspace]\n";

/// Tests and benchmarks unwind whatever this says. If Cargo fails here, the build itself will say why.
pub fn aborts(workspace_root: &Path, arguments: &Arguments, target: &str) -> Result<bool> {
    let package = tempfile::tempdir()?;
    let manifest = package.path().join("Cargo.toml");
    let profiles = profiles_of(&fs::read_to_string(workspace_root.join("Cargo.toml"))?);
    // Under the names `test` and `bench`, `cargo rustc` would build a test.
    let chosen = format!("[profile.rtau-chosen]\ninherits = {:?}\n", arguments.profile());
    fs::write(&manifest, [PACKAGE, &profiles, &chosen].concat())?;
    fs::write(package.path().join("empty.rs"), "")?;

    let mut cargo = Command::new("cargo");
    cargo.args(["rustc", "--offline", "--profile=rtau-chosen", "--target", target, "--manifest-path"]).arg(manifest);
    cargo.args(arguments.for_configuration()).args(["--", "--print=cfg"]).env("RUSTC_WRAPPER", "");
    cargo.env("CARGO_TARGET_DIR", package.path()).env("CARGO_BUILD_BUILD_DIR", package.path());
    let settings = cargo.output().context(NO_CARGO)?.stdout;
    Ok(String::from_utf8_lossy(&settings).lines().any(|setting| setting == r#"panic="abort""#))
}

/// Only the keys that matter here, since others can name packages or need a nightly feature.
fn profiles_of(manifest: &str) -> String {
    let (manifest, mut text) = (manifest.parse::<Table>().unwrap_or_default(), String::new());
    for (name, profile) in manifest.get("profile").and_then(Value::as_table).into_iter().flatten() {
        text += &format!("[profile.{name:?}]\n");
        for key in ["inherits", "panic"] {
            text.extend(profile.get(key).and_then(Value::as_str).map(|value| format!("{key} = {value:?}\n")));
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use std::ffi::OsString;

    use super::*;

    #[test]
    fn only_the_chosen_profile_counts() {
        let root = tempfile::tempdir().unwrap();
        let manifest = "# Do not abort.\n[profile.release]\npanic = 'abort'\npackage.absent.opt-level = 1\n\
                        [profile.small]\ninherits = 'release'";
        fs::write(root.path().join("Cargo.toml"), manifest).unwrap();
        let aborts = |line: &str| {
            let arguments = Arguments::parse(&line.split(' ').map(OsString::from).collect::<Vec<_>>()).unwrap();
            aborts(root.path(), &arguments, "host-tuple").unwrap()
        };
        assert_eq!(["build", "test", "run --profile absent"].map(aborts), [false; 3]);
        assert_eq!(
            ["run -r", "bench", "b --profile small", "b --config profile.dev.panic='abort'"].map(aborts),
            [true; 4]
        );
    }
}
