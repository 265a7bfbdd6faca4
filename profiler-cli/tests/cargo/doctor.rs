use std::process::Command;

#[test]
fn a_bare_machine_is_told_what_to_install() {
    let mut doctor = Command::new(env!("CARGO_BIN_EXE_rtau"));
    doctor.arg("doctor").env_clear().envs(["PATH", "XDG_CACHE_HOME"].map(|name| (name, "/dev/null")));
    let output = doctor.output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap().split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(output.status.success());
    for expected in [
        "no Launcher no mpirun, mpiexec or srun on PATH; load an MPI module",
        "no Rust no cargo and rustc on PATH; install Rust",
        "no Cache cannot write in /dev/null",
        "Kernel time RTAU_KERNEL records",
    ] {
        assert!(text.contains(expected), "{expected:?} is not in {text:?}");
    }
}
