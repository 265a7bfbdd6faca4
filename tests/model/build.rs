//! Leaves out the unit tests of the runtime's files, which do not run under loom.

fn main() {
    println!("cargo::rustc-check-cfg=cfg(loom)");
    println!("cargo::rustc-cfg=loom");
}
