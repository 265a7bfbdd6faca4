//! `rtau cargo`: Cargo, with every function of the workspace timed.
//!
//! The command builds the runtime, writes a [`Plan`] and starts Cargo with a target directory of its own. Cargo then
//! starts this binary again under two other names: in place of `rustc` ([`compiler`]) and of each test ([`runner`]).
//!
//! | Passed over | Why |
//! |---|---|
//! | Dependencies from outside the workspace | Their time goes to the function that calls them. |
//! | `const fn`, naked functions | They cannot be timed. |
//! | Trivial accessors: methods of at most 24 tokens that use `self`, with no loop, macro or call (`len`, `as_ref` and the like aside) | The timer would cost more than they do. `#[profiled]` still times one. |
//! | Build scripts, procedural macros, and libraries as those use them | They run during the build. |
//! | `GlobalAlloc` methods, the panic handler | The runtime needs them. |
//! | Code from `OUT_DIR`, from derives, from `#[macro_export]` macros, or in the input of other macros; in `macro_rules!`, a function straight after a `$body` fragment | An attribute may not be valid there. |
//! | A source file that the crate also embeds with `include_str!` | The program would see another text. |
//!
//! The choice of a select file is made before the compiler has resolved any path, which has these effects:
//!
//! - A line that names a trait's method, or a generic type's, is matched by type, trait and method, without paths or
//!   generic arguments. So `From<u8>` also matches `From<u16>` for that type.
//! - A wildcard sees a type or a trait from another module by its bare name. Write `"#Display>::fmt"`, not
//!   `"#core::fmt::#"`.
//! - A function that a macro names is known as written there, such as `heat::$name`.
//! - `--select` does not remove annotations that you wrote. `TAU_SELECT_FILE` filters those too, when the program
//!   runs.

mod arguments;
mod compiler;
mod functions;
mod mirror;
mod modules;
mod names;
mod panic;
mod plan;
mod runner;
mod runtime;
mod tokens;

use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use cargo_config2::Config;
use rtau_writer::select::Selection;

use self::arguments::{Action, Arguments};
use self::plan::Plan;
use crate::exit::Outcome;

const EXAMPLES: &str = "\
Examples:
  rtau cargo run --release -- input.dat && rtau report
  rtau cargo build --release && mpirun -n 64 target/rtau/release/app
  rtau cargo --select select.tau test -p solver";

const AS_COMPILER: &str = "rtau-rustc";
const AS_RUNNER: &str = "rtau-test-runner";

/// Build, run or test a Rust workspace with a timer in every function, and no change to its files
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Time only what this TAU select file keeps [default: $TAU_SELECT_FILE]
    #[arg(long, value_name = "FILE")]
    select: Option<PathBuf>,
    /// build, run, test or bench, and its arguments as for cargo
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    cargo: Vec<OsString>,
}

/// Does the job that Cargo started this process for, if it did.
pub fn stand_in() -> Option<Outcome> {
    let mut args = env::args_os();
    let job = match Path::new(&args.next()?).file_name()?.to_str()? {
        AS_COMPILER => compiler::run,
        AS_RUNNER => runner::run,
        _ => return None,
    };
    Some(Plan::load().and_then(|plan| job(&plan, &args.collect::<Vec<_>>())))
}

pub fn run(args: &Args) -> Outcome {
    let arguments = Arguments::parse(&args.cargo)?;
    if arguments.wants_help() {
        return become_command(Command::new("cargo").args(&args.cargo));
    }
    let select = args.select.clone().or_else(|| variable("TAU_SELECT_FILE").map(PathBuf::from));
    let select = select.map(|file| Selection::read(&file).context("bad select file").and(Ok(path::absolute(file)?)));
    let select = select.transpose()?;

    let workspace = Workspace::find(&arguments)?;
    select.iter().try_for_each(|file| warn_of_unused_lines(file, &workspace))?;
    let config = Config::load()?;
    let target = match config.build_target_for_cli(arguments.values(&["--target"]))?.as_slice() {
        [] => config.host_triple()?.to_owned(),
        [target] if target == "host-tuple" => config.host_triple()?.to_owned(),
        [target] => target.clone(),
        _ => bail!("`rtau cargo` builds for one target at a time; choose it with --target"),
    };
    let with_mpi = uses_mpi(&arguments, &target)?;
    let build_runtime = |panic| runtime::build(&config, &target, panic, with_mpi, arguments.is_offline());
    let aborts = panic::aborts(&workspace.workspace_root, &arguments, &target)?;
    let (runtime, aborting_runtime) = match (aborts, arguments.builds_tests()) {
        (false, _) => (build_runtime("unwind")?, None),
        (true, false) => (build_runtime("abort")?, None),
        // Tests unwind, but the programs that are built beside them do not.
        (true, true) => (build_runtime("unwind")?, Some(build_runtime("abort")?)),
    };

    let home = arguments.values(&["--target-dir"]).pop().map_or(Ok(workspace.target_directory), path::absolute)?;
    let home = home.join("rtau");
    let is_foreign = |program: &Path| !program.ends_with(AS_COMPILER) && !program.ends_with(AS_RUNNER);
    let runner = config.runner(&*target)?.filter(|runner| is_foreign(&runner.path));
    let plan = Plan {
        members: workspace.packages.iter().filter_map(|member| Some(member.manifest_path.parent()?.into())).collect(),
        // What is built against one MPI must not be linked with another.
        build_directory: home.join(runtime.mpi.as_ref().map_or("build".into(), |mpi| format!("build-{}", mpi.key))),
        test_profiles: home.join("profiles"),
        wrapper: config.build.rustc_wrapper.clone().filter(|wrapper| is_foreign(wrapper)),
        runner: runner.map_or(Vec::new(), |runner| [vec![runner.path.into()], runner.args].concat()),
        select,
        runtime,
        aborting_runtime,
    };
    let programs = home.join(arguments.profile_directory());
    let mut cargo = prepare(&plan, &arguments, &config, &target, &home)
        .with_context(|| format!("cannot set up the build in {}", home.display()))?;
    link(&plan.build_directory.join(&target).join(arguments.profile_directory()), &programs)?;

    match arguments.action {
        Action::Run => return become_command(&mut cargo),
        Action::Build => {}
        Action::Test => {
            cargo.env(format!("CARGO_TARGET_{}_RUNNER", in_variable(&target)), AS_RUNNER);
            // Each test starts in its own package's directory.
            for name in ["PROFILEDIR", "TAU_SELECT_FILE"] {
                cargo.envs(variable(name).map(path::absolute).transpose()?.map(|value| (name, value)));
            }
        }
    }
    let status = cargo.status().context(NO_CARGO)?;
    if status.success() && !arguments.has(&["-q", "--quiet"]) {
        if arguments.action == Action::Build {
            eprintln!("rtau: the instrumented build is in {}", programs.display());
        } else if !arguments.has(&["--no-run"]) {
            let profiles = variable("PROFILEDIR").map_or(plan.test_profiles, PathBuf::from);
            eprintln!("rtau: the profiles of each test binary are in a directory below {}", profiles.display());
        }
    }
    Ok(exit_code(status))
}

/// Tries the select file on the whole workspace, since Cargo compiles only some of it.
fn warn_of_unused_lines(select: &Path, workspace: &Workspace) -> Result<()> {
    let filter = names::Filter::read(Some(select))?;
    for Target { name, src_path } in workspace.packages.iter().flat_map(|member| &member.targets) {
        modules::annotate(src_path, &name.replace('-', "_"), "", &filter)?;
    }
    let unmatched = filter.selection.unmatched_lines("function that `rtau cargo` would time");
    filter
        .selection
        .ignored_lines()
        .iter()
        .chain(&unmatched)
        .for_each(|line| crate::terminal::complain("warning", line));
    Ok(())
}

fn prepare(plan: &Plan, arguments: &Arguments, config: &Config, target: &str, home: &Path) -> Result<Command> {
    let stand_ins = home.join("stand-ins");
    fs::create_dir_all(&stand_ins)?;
    for name in [AS_COMPILER, AS_RUNNER] {
        link(&env::current_exe()?, &stand_ins.join(name))?;
    }
    let mut rustdoc_flags = config.rustdocflags(target)?.unwrap_or_default();
    rustdoc_flags.flags.extend(plan.runtime.search_flags());
    // Cargo cuts a runner's path at its spaces, so it has to find ours by name.
    let mut search_path = env::var_os("PATH").unwrap_or_default();
    search_path.extend([OsStr::new(":"), stand_ins.as_os_str()]);

    let mut cargo = Command::new("cargo");
    // With --target, what runs during the build is compiled apart, and can stay as it is.
    cargo.arg(&arguments.command).args(["--target", target, "--target-dir"]).arg(&plan.build_directory);
    cargo.args(arguments.without(&["--target", "--target-dir"]));
    cargo.env(plan::VARIABLE, plan.save(&home.join("plans"))?).env("PATH", search_path);
    cargo.env("RUSTC_WRAPPER", stand_ins.join(AS_COMPILER)).env("CARGO_ENCODED_RUSTDOCFLAGS", rustdoc_flags.encode()?);
    // Gives the children of a test or a program their own directories, where they would complain on stderr.
    cargo.env("RTAU_CARGO_RUN", "1");
    // Criterion would otherwise find the ordinary target directory, and replace its baselines with instrumented times.
    cargo.env("CRITERION_HOME", home.join("criterion"));
    if config.build.build_dir.is_some() {
        cargo.env("CARGO_BUILD_BUILD_DIR", &plan.build_directory);
    }
    Ok(cargo)
}

#[derive(serde::Deserialize)]
struct Workspace {
    packages: Vec<Member>,
    workspace_root: PathBuf,
    target_directory: PathBuf,
}

#[derive(serde::Deserialize)]
struct Member {
    manifest_path: PathBuf,
    targets: Vec<Target>,
}

#[derive(serde::Deserialize)]
struct Target {
    name: String,
    src_path: PathBuf,
}

impl Workspace {
    fn find(arguments: &Arguments) -> Result<Self> {
        let mut cargo = Command::new("cargo");
        cargo.args(["metadata", "--no-deps", "--format-version=1"]).args(arguments.for_workspace());
        Ok(serde_json::from_str(&output_of(&mut cargo).context("cannot read the workspace")?)?)
    }
}

/// Asks about the chosen packages and features only, so that an optional `mpi` needs no MPI while it is off.
fn uses_mpi(arguments: &Arguments, target: &str) -> Result<bool> {
    let mut cargo = Command::new("cargo");
    cargo.args(["tree", "--prefix=none", "--edges=normal,dev", "--color=never", "--target", target]);
    cargo.args(arguments.for_workspace()).args(arguments.for_packages());
    let tree = output_of(&mut cargo).context("cannot resolve the workspace's dependencies")?;
    Ok(tree.lines().any(|line| line.starts_with("mpi-sys ")))
}

const NO_CARGO: &str = "cannot start cargo; `rtau cargo` needs a Rust toolchain on PATH";

/// The command's own complaints go to the user.
fn output_of(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output().context(NO_CARGO)?;
    ensure!(output.status.success(), "{} failed", command.get_program().display());
    Ok(String::from_utf8(output.stdout)?)
}

fn become_command(command: &mut Command) -> Outcome {
    let error = command.exec();
    Err(error).with_context(|| format!("cannot start {}", command.get_program().display()))
}

fn exit_code(status: ExitStatus) -> ExitCode {
    status.code().map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8))
}

fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

/// A target's name as Cargo spells it in the environment.
fn in_variable(target: &str) -> String {
    target.to_uppercase().replace(['-', '.'], "_")
}

/// Replaces a symbolic link in one step, since another build may be using it.
fn link(destination: &Path, name: &Path) -> Result<()> {
    let make = |temporary: &Path| std::os::unix::fs::symlink(destination, temporary);
    let made = tempfile::Builder::new().make_in(name.parent().unwrap_or(name), make);
    made.and_then(|made| Ok(made.persist(name)?)).with_context(|| format!("cannot make the link {}", name.display()))
}

/// A short name for anything that can be hashed, the same in every run of this binary.
fn key_of(value: impl std::hash::Hash) -> String {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    format!("{:016x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(value))
}
