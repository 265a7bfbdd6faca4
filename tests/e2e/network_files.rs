//! What NFS and Lustre do differently: errors that come only at `close`, and no `flock`.

use std::fs;
use std::process::Command;

use rtau_writer::trace::End;

use crate::support::mpi::scenarios;
use crate::support::profile::Profile;
use crate::support::run::{Run, Sandbox, workspace_binary};
use crate::traces::Traced;

const ERROR: &str = "Disk quota exceeded (os error 122)";

/// A sandbox, with the library that imitates those file systems kept outside it.
struct Mount {
    sandbox: Sandbox,
    library: Sandbox,
}

impl Mount {
    fn new() -> Self {
        let library = Sandbox::new();
        library.compile("cc -Wall -Werror -shared -fPIC $P/over_quota.c -o over_quota.so");
        Self { sandbox: Sandbox::new(), library }
    }

    /// `files` is a shell pattern for the paths that are over quota.
    fn over_quota(&self, files: &str, mut command: Command) -> Command {
        command.env("LD_PRELOAD", self.library.path().join("over_quota.so")).env("OVER_QUOTA", files);
        command
    }
}

#[test]
fn profiles_that_fail_at_close_go_to_the_starting_directory_and_then_to_the_temporary_one() {
    for (files, parent) in [("*/start/wanted/*", Some("start")), ("*/start/*", Some("local")), ("*profile*", None)] {
        let mount = Mount::new();
        let [start, local] = ["start", "local"].map(|name| mount.sandbox.path().join(name));
        [&start, &local].into_iter().try_for_each(fs::create_dir).unwrap();
        let mut command = mount.over_quota(files, mount.sandbox.serial("nested"));
        let outcome = command.current_dir(&start).env("PROFILEDIR", "wanted").env("TMPDIR", &local).run();
        let [warning] = outcome.warnings()[..] else { panic!("{outcome:?}") };
        let cause = format!("cannot write profiles to {}/wanted: {ERROR};", start.display());
        assert!(outcome.status.success() && warning.starts_with(&cause), "{outcome:?}");
        let Some(parent) = parent else {
            assert_eq!((warning.matches(ERROR).count(), mount.sandbox.files()), (3, vec![]));
            continue;
        };
        let [file] = &mount.sandbox.files()[..] else { panic!("{:?}", mount.sandbox.files()) };
        let directory =
            format!("{parent}/rtau-{}", Profile::read(&mount.sandbox.path().join(file)).metadata["rtau Run ID"]);
        assert_eq!(*file, format!("{directory}/profile.0.0.0"));
        assert!(
            warning.contains(&format!("they go to {}/{directory} on", mount.sandbox.path().display())),
            "{warning}"
        );
    }
}

#[test]
fn an_mpi_trace_that_fails_at_close_ends_whole_at_the_flush_before() {
    let mount = Mount::new();
    let mut command = mount.over_quota("*.trc", mount.sandbox.command(scenarios()));
    let outcome = command.arg("early").traced().env("QUOTA", "20000").env("OMPI_MCA_ess_singleton_isolated", "1").run();
    assert!(
        matches!(outcome.warnings()[..], [only] if only.contains("stops early") && only.contains(ERROR)),
        "{outcome:?}"
    );
    let trace = mount.sandbox.trace(0, 0);
    // A flush holds 96 calls or so, of 56 bytes each, and three of them fit.
    assert!(trace.end == End::Cap && (250..350).contains(&trace.calls()["early"]), "{:?}", trace.calls());
    assert_eq!(mount.sandbox.profile(0, 0).flat["early"].calls, 1000);
}

#[test]
fn a_merged_file_that_fails_at_close_gives_way_to_ordinary_files() {
    let mount = Mount::new();
    let merged = || {
        let mut command = mount.over_quota("*tauprofile.xml*", mount.sandbox.serial("nested"));
        command.env("TAU_PROFILE_FORMAT", "merged");
        command
    };
    merged().env("QUOTA", "1000000").run_cleanly();
    let text = fs::read_to_string(mount.sandbox.path().join("tauprofile.xml")).unwrap();
    // In the head, in the threads' rows, and in the statistics.
    for quota in [0, text.find("</thread>").unwrap(), text.len() - 200] {
        let outcome = merged().env("QUOTA", quota.to_string()).run();
        assert!(matches!(outcome.warnings()[..], [only] if only.contains(ERROR)), "{outcome:?}");
        assert_eq!(mount.sandbox.files(), ["profile.0.0.0"]);
    }
}

#[test]
fn a_command_whose_output_fails_at_close_fails_and_leaves_no_part() {
    let mount = Mount::new();
    mount.sandbox.serial("nested").env("TAU_PROFILE_FORMAT", "merged").run_cleanly();
    fs::create_dir(mount.sandbox.path().join("out")).unwrap();
    for (script, left) in
        [("rtau html -o out/page.html", 0), ("rtau split -o out", 0), ("exec rtau report >out/verdict", 1)]
    {
        let outcome = mount.over_quota("*/out/*", mount.sandbox.shell(script)).run();
        assert!(outcome.status.code() == Some(1) && outcome.stderr.contains(ERROR), "{script}: {outcome:?}");
        assert_eq!(mount.sandbox.files().iter().filter(|file| file.starts_with("out/")).count(), left, "{script}");
    }
}

#[test]
fn without_flock_one_rank_builds_the_library_and_all_start() {
    let mount = Mount::new();
    // Away from its build directory, the command finds no library.
    fs::copy(workspace_binary("rtau"), mount.sandbox.path().join("rtau")).unwrap();
    let script = r#"
        cat >cargo <<END
#!/bin/sh
echo built >>$PWD/builds; sleep 1; mkdir -p "\$4/release"; cp "$LIBRARY" "\$4/release"
END
        chmod +x cargo
        for rank in 0 1 2; do CARGO=$PWD/cargo PMI_RANK=$rank PMI_SIZE=3 ./rtau run -- /bin/echo started & done
        wait; cat builds"#;
    let mut command = mount.over_quota("", mount.sandbox.shell(script));
    let outcome = command.env("LIBRARY", workspace_binary("librtau_preload.so")).run();
    assert_eq!(outcome.stdout, "started\nstarted\nstarted\nbuilt\n", "{outcome:?}");
}
