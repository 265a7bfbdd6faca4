//! `rtau doctor`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use console::{Style, style};
use rtau_perf::kernel::{Sources, Stream};
use rtau_perf::{Machine, Plan, Subject};

use crate::exit::Outcome;
use crate::preload::compilers::{MPI_WITHOUT_COMPILER, Mpi};
use crate::{sources, terminal};

/// Say what works on this machine, and how to fix what does not
#[derive(clap::Args)]
#[command(after_help = "Login and compute nodes differ, so also try it in a job: srun -n 1 rtau doctor")]
pub struct Args {}

/// What works, or else what is lost and how to get it.
type Finding = Result<String, String>;

pub fn run(_: &Args) -> Outcome {
    let host = Machine::detect();
    let clocks = fs::read_to_string("/sys/devices/system/clocksource/clocksource0/available_clocksource");
    let findings = [
        ("MPI", mpi()),
        ("Launcher", launcher()),
        ("Rust", rust(output_of("rustc", "--version").filter(|_| which::which("cargo").is_ok()).as_deref())),
        ("libclang", libclang()),
        ("Cache", cache()),
        ("Clock", clock(&clocks.unwrap_or_default())),
        ("Software counters", counter(&host, "page-faults", "page faults and the kernel's other events are counted")),
        ("Hardware counters", counter(&host, "instructions", "they count; `rtau events` lists them")),
        ("Kernel access", counter(&host, "page-faults:k", "events inside the kernel are counted too")),
        ("Kernel time", kernel_time()),
    ];
    let mut out = terminal::stdout();
    for (subject, finding) in findings {
        let mark = if finding.is_ok() { style("ok").green() } else { style("no").red() };
        let (Ok(text) | Err(text)) = finding;
        terminal::write_paragraph(&mut out, &format!("{mark}  {subject:18} "), &text, &Style::new())?;
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

fn output_of(program: &str, argument: &str) -> Option<String> {
    let output = Command::new(program).arg(argument).output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn mpi() -> Finding {
    let describe = |mpi: Mpi| format!("{} from {}", mpi.soname, mpi.compiler.unwrap_or_default().display());
    let named = MPI_WITHOUT_COMPILER.into_iter().filter(|variable| env::var_os(variable).is_some());
    let named = named.map(|variable| format!("the one that {variable} names (not tried)"));
    let found: Vec<_> = Mpi::all().into_iter().map(describe).chain(named).collect();
    if found.is_empty() {
        let text = "no mpicc here links an MPI program; load an MPI module, or set MPICC. \
                    Reports and serial programs need none";
        return Err(text.into());
    }
    Ok(found.join(", "))
}

fn launcher() -> Finding {
    let found = ["mpirun", "mpiexec", "srun"].into_iter().find_map(|name| which::which(name).ok());
    found.map(|path| path.display().to_string()).ok_or("no mpirun, mpiexec or srun on PATH; load an MPI module".into())
}

fn rust(version: Option<&str>) -> Finding {
    const NEEDED: &str = env!("CARGO_PKG_RUST_VERSION");
    const USE: &str = "`rtau cargo` needs it, as does `rtau run` for a library that is not built yet";
    let numbers = |text: &str| text.split('.').take(2).map(|part| part.parse::<u32>().ok()).collect::<Vec<_>>();
    match version.and_then(|line| line.split(' ').nth(1)) {
        Some(found) if numbers(found) >= numbers(NEEDED) => Ok(found.to_owned()),
        Some(found) => Err(format!("{found} is older than {NEEDED}; run `rustup update`. {USE}")),
        None => Err(format!("no cargo and rustc on PATH; install Rust {NEEDED} or later. {USE}")),
    }
}

fn libclang() -> Finding {
    let is_libclang = |file: &Path| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with("libclang") && name.contains(".so") && !name.contains("-cpp") && file.exists()
    };
    let places: Vec<PathBuf> = match env::var_os("LIBCLANG_PATH") {
        Some(chosen) => vec![chosen.into()],
        None => {
            let loader_path = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
            let usual = ["/usr/lib", "/usr/lib64", "/usr/local/lib"].map(PathBuf::from);
            let versioned = usual.iter().flat_map(|place| entries(place)).map(|entry| entry.join("lib"));
            let configured = output_of("llvm-config", "--libdir").map(PathBuf::from);
            configured.into_iter().chain(env::split_paths(&loader_path)).chain(versioned).chain(usual.clone()).collect()
        }
    };
    let mut files = places.iter().flat_map(|place| [place.clone()].into_iter().chain(entries(place)));
    let missing = "not found, and building an MPI layer needs it to read mpi.h; \
                   install libclang-dev or clang-devel, or set LIBCLANG_PATH to its directory";
    files.find(|file| is_libclang(file)).map(|file| file.display().to_string()).ok_or(missing.into())
}

fn entries(directory: &Path) -> Vec<PathBuf> {
    fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

fn cache() -> Finding {
    let cache = sources::cache().map_err(|error| error.to_string())?;
    let nearest = cache.ancestors().find(|directory| directory.exists()).unwrap_or(&cache);
    match tempfile::tempfile_in(nearest) {
        Ok(_) => Ok(cache.display().to_string()),
        Err(error) => Err(format!("cannot write in {}: {}; set XDG_CACHE_HOME", nearest.display(), error.kind())),
    }
}

/// The runtime reads the processor's counter if the kernel lists it among its clock sources.
fn clock(sources: &str) -> Finding {
    match sources.split_whitespace().find(|source| ["tsc", "arch_sys_counter"].contains(source)) {
        Some(counter) => Ok(format!("timers read the processor's counter ({counter})")),
        None => Err("the kernel does not trust the processor's counter, so timers read the monotonic clock, which is \
                     right but slower; `dmesg | grep clocksource` says why"
            .into()),
    }
}

/// Opens the event, as a profiled thread would.
fn counter(host: &Machine, event: &str, success: &str) -> Finding {
    let plan = Plan::new(host, &[event], Subject::Thread);
    match plan.refused().first() {
        Some((_, refusal)) => Err(refusal.to_string()),
        None => plan.open().map(|_| success.to_owned()).map_err(|refusal| refusal.to_string()),
    }
}

/// Opens no tracepoint, since closing one takes long.
fn kernel_time() -> Finding {
    let sources = Sources::find().map_err(|cause| format!("RTAU_KERNEL records nothing: {cause}"))?;
    let Some(left_out) = sources.left_out() else {
        return Ok("RTAU_KERNEL records time off the CPU, page faults, system calls and interrupts".into());
    };
    Stream::of_thread(&sources, 0, None).map_err(|error| format!("RTAU_KERNEL records nothing: {error}"))?;
    Err(format!("RTAU_KERNEL records time off the CPU and page faults, but {left_out}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_compare_as_numbers() {
        assert_eq!(rust(Some("rustc 1.100.0-nightly (abc)")), Ok("1.100.0-nightly".into()));
        assert!(rust(Some("rustc 1.9.0 (abc)")).unwrap_err().starts_with("1.9.0 is older than"));
    }

    #[test]
    fn only_the_processors_counter_is_the_fast_clock() {
        assert_eq!(clock("kvm-clock tsc \n"), Ok("timers read the processor's counter (tsc)".into()));
        assert!(clock("tsc-early hpet\n").is_err());
    }
}
