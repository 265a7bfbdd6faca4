//! Generates a wrapper and two stubs for every function of `functions.txt`.

mod definitions;
mod functions;
mod rules;
mod wrapper;

use std::{env, error::Error, fs, path::PathBuf};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build");
    let directory = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    let functions = functions::all();
    fs::write(directory.join("wrappers.rs"), wrapper::source(&functions))?;
    fs::write(directory.join("definitions.rs"), definitions::source(&functions))?;
    Ok(())
}
