//! `rtau run`.

mod tau_exec;

use std::env;
use std::ffi::{OsStr, OsString};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::num::NonZeroU32;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Result, ensure};
use rtau_writer::conf::{Conf, RUN_START};
use rtau_writer::launcher::Rank;
use rtau_writer::runs::{Origin, RankFiles, RunDirectory};
use rtau_writer::secrets;

use crate::exit::{Outcome, refuse};
use crate::preload::{self, Obstacle, obstacle};
use crate::{inherited, input, terminal};

const EXAMPLES: &str = "\
Examples:
  mpirun -n 64 rtau run -- ./app input.dat     Name the slow function, and time every MPI call
  mpirun -n 4 rtau run -- python3 model.py     The same for mpi4py
  rtau run --no-sample -- ./app                Time only MPI calls and timers
  rtau run --io -- ./convert mesh.h5           Time file calls
  rtau run -T mpi -ebs -io ./app               The options of tau_exec work too
  cc -g -finstrument-functions app.c -o app    Then `rtau run -- ./app` times every function
  export PKG_CONFIG_PATH=$(rtau run --pkg-config-path)";

/// Profile a C, C++, Fortran, Python or Rust program as it is
///
/// It samples call stacks. It times MPI calls, OpenMP's regions, functions that were compiled with -finstrument-functions,
/// and the regions of rtau.h, TAU.h, Kokkos and NVTX. The program, and its MPI, must be linked dynamically. It may be
/// started through scripts.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, args_override_self = true)]
pub struct Args {
    /// Also time file calls, and count the bytes read and written (sets RTAU_IO)
    #[arg(long)]
    io: bool,
    /// Sample call stacks even if a setting says otherwise (sets TAU_SAMPLING)
    #[arg(long, overrides_with = "no_sample")]
    sample: bool,
    /// Take no samples and no call stacks
    #[arg(long)]
    no_sample: bool,
    /// The microseconds or the events from one sample to the next (sets TAU_EBS_PERIOD)
    #[arg(long, value_name = "COUNT")]
    period: Option<NonZeroU32>,
    /// The clock or the event to sample by (sets TAU_EBS_SOURCE)
    #[arg(long, value_name = "EVENT")]
    source: Option<String>,
    /// Also time the regions of PETSc and ADIOS2, which then print a line of their own (sets RTAU_PERFSTUBS)
    #[arg(long)]
    perfstubs: bool,
    /// Say which settings are in force, and where files are written (sets TAU_VERBOSE)
    #[arg(long)]
    verbose: bool,
    /// Also show the kernel's time under each timer: waiting, preemption, faults, system calls (sets RTAU_KERNEL)
    #[arg(long)]
    kernel: bool,
    /// Also write a trace, from which a timeline can be drawn (sets TAU_TRACE)
    #[arg(long)]
    trace: bool,
    /// Run nothing, but print the directory of rtau.pc, for compiling with rtau.h
    #[arg(long, exclusive = true)]
    pkg_config_path: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

impl Args {
    /// The runtime's settings that the flags stand for.
    fn settings(&self) -> impl Iterator<Item = (&'static str, String)> {
        let asks_for_more = env::var("RTAU_KERNEL").is_ok_and(|value| value.trim().eq_ignore_ascii_case("node"))
            || Conf::find(|_| true).value("RTAU_KERNEL").is_some_and(|value| value.eq_ignore_ascii_case("node"));
        let flags = [
            (self.io, "RTAU_IO", "1"),
            (self.kernel, "RTAU_KERNEL", if asks_for_more { "node" } else { "1" }),
            (self.sample || self.no_sample, "TAU_SAMPLING", if self.sample { "1" } else { "0" }),
            (self.trace, "TAU_TRACE", "1"),
            (self.perfstubs, "RTAU_PERFSTUBS", "1"),
            (self.verbose, "TAU_VERBOSE", "1"),
        ];
        let switches = flags.map(|(is_given, setting, value)| (setting, is_given.then(|| value.to_owned())));
        let values =
            [("TAU_EBS_PERIOD", self.period.map(|it| it.to_string())), ("TAU_EBS_SOURCE", self.source.clone())];
        switches.into_iter().chain(values).filter_map(|(setting, value)| Some((setting, value?)))
    }
}

/// The command's own arguments, with any of `tau_exec` turned into flags of `rtau run`.
pub fn arguments() -> Vec<OsString> {
    let mut arguments: Vec<_> = env::args_os().collect();
    if arguments.get(1).is_some_and(|command| command == "run") {
        let (rest, warnings) = tau_exec::translate(arguments.split_off(2)).unwrap_or_else(|cause| refuse(&cause));
        if launch().is_none_or(|launch| launch.rank == 0) {
            warnings.iter().for_each(|warning| terminal::complain("warning", warning));
        }
        arguments.extend(rest);
    }
    arguments
}

fn launch() -> Option<Rank> {
    Rank::find(|name| env::var(name).ok())
}

/// Becomes the program, which so keeps its streams, its signals and its exit status.
pub fn run(args: &Args) -> Outcome {
    let [program, arguments @ ..] = &args.command[..] else {
        writeln!(io::stdout(), "{}", preload::pkg_config_directory()?.display())?;
        return Ok(ExitCode::SUCCESS);
    };
    let id = format!("{:012x}", RandomState::new().hash_one(SystemTime::now()) >> 16);
    let mut command = inherited::command(program);
    preload(&mut command, &preload::runtime()?)?;
    // One rank speaks for all. Under a launcher that is not known here, each does.
    let (is_first, size) = launch().map_or((true, Some(1)), |launch| (launch.rank == 0, launch.size));
    // A spawned worker is part of the run that is there.
    let is_first = is_first && env::var_os("RTAU_RUN_SPAWNED").is_none();
    if is_first && let Some(obstacle) = obstacle(program, &command) {
        if let Obstacle::Blind(reason) = obstacle {
            terminal::complain("warning", &format!("{} runs, but {reason}", program.display()));
        }
        start_run_without_profile(&id, size, &args.command);
    }
    command.envs(env::current_dir().map(|here| (RUN_START, here)));
    let default = absolute(Conf::find(|_| true).value("PROFILEDIR").map(OsString::from));
    let directory = chosen("PROFILEDIR").map_or(default.clone(), |chosen| absolute(Some(chosen)));
    command.args(arguments).envs(args.settings()).env("PROFILEDIR", directory);
    let flags: Vec<&str> = args.settings().map(|(setting, _)| setting).collect();
    command.env("RTAU_RUN_FLAGS", flags.join(",")).env("RTAU_RUN_DIRECTORY", default).env("RTAU_RUN_ID", &id);
    command.envs(chosen("TRACEDIR").map(|directory| ("TRACEDIR", absolute(Some(directory)))));
    command.env("RTAU_RUN_PID", std::process::id().to_string()).env("RTAU_RUN_COMMAND", env::current_exe()?);

    let error = command.exec();
    terminal::complain("error", &format!("cannot run {}: {error}", program.display()));
    if is_first {
        start_run_without_profile(&id, size, &args.command);
    }
    // As a shell does.
    Ok(ExitCode::from(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }))
}

/// Does what the library would have done, so that the earlier run does not pass for this one.
fn start_run_without_profile(id: &str, size: Option<u32>, command: &[OsString]) {
    let root = input::default_directory();
    if root.is_dir() {
        let started = SystemTime::now().duration_since(UNIX_EPOCH).ok().map(|time| time.as_micros() as u64);
        let origin = Origin { is_rtau: true, run: Some(id.to_owned()), size: Some(1), has_mpi: false, started };
        let words: Vec<_> = command.iter().map(|word| word.to_string_lossy()).collect();
        let record = RunDirectory::open(&root, Origin { size, ..origin.clone() });
        // As a job of one rank, since no other will move its own files.
        let files = RankFiles { directory: RunDirectory::open(&root, origin), rank: 0, folders: vec!["".into()] };
        files.claim(false, |_| _ = record.write_record(&secrets::mask_command(&words), None));
    }
}

fn preload(command: &mut Command, library: &Path) -> Result<()> {
    let has = |byte| library.as_os_str().as_bytes().contains(&byte);
    ensure!(!has(b':'), "{} cannot be preloaded, because its path has a colon", library.display());
    match (library.parent(), library.file_name()) {
        // LD_PRELOAD is split at spaces too, but the search path is not.
        (Some(directory), Some(name)) if has(b' ') => {
            prepend(command, "LD_LIBRARY_PATH", directory.as_os_str());
            prepend(command, "LD_PRELOAD", name);
        }
        _ => prepend(command, "LD_PRELOAD", library.as_os_str()),
    }
    // Kokkos and NVTX load their tool by name. One that the user has chosen stays.
    let is_unset = |variable: &&str| env::var_os(variable).is_none();
    for variables in [&["KOKKOS_TOOLS_LIBS", "KOKKOS_PROFILE_LIBRARY"][..], &["NVTX_INJECTION64_PATH"]] {
        command.envs(variables.iter().all(is_unset).then_some((variables[0], library)));
    }
    command.env("RTAU_RUN_LIBRARY", library);
    // AddressSanitizer otherwise ends a program in which another library comes first.
    prepend(command, "ASAN_OPTIONS", "verify_asan_link_order=0".as_ref());
    Ok(())
}

fn prepend(command: &mut Command, variable: &str, item: &OsStr) {
    let rest = env::var_os(variable).filter(|rest| !rest.is_empty());
    command.env(variable, rest.map_or(item.to_owned(), |rest| [item, &rest].join(OsStr::new(":"))));
}

fn chosen(variable: &str) -> Option<OsString> {
    env::var_os(variable).filter(|chosen| !chosen.as_bytes().trim_ascii().is_empty())
}

/// So that a script that changes its directory does not scatter files.
fn absolute(directory: Option<OsString>) -> OsString {
    let here = env::current_dir().unwrap_or_default().into_os_string().into_vec();
    let here = OsString::from_vec(here.split(|&byte| byte == b'%').collect::<Vec<_>>().join(&b"%%"[..]));
    match directory {
        Some(chosen) => Path::new(&here).join(chosen).into(),
        None => here,
    }
}
