//! `rtau doctor`.

use std::io::Write;
use std::process::{Command, ExitCode};
use std::{env, fs};

use console::{Style, style};
use rtau_perf::kernel::{Sources, Stream};
use rtau_perf::{Machine, Plan, Subject};

use crate::exit::Outcome;
use crate::{preload, sources, terminal};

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
        ("Library", library()),
        ("Launcher", launcher()),
        ("Rust", rust(output_of("rustc", "--version").filter(|_| which::which("cargo").is_ok()).as_deref())),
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

fn library() -> Finding {
    match preload::built_runtime().map_err(|error| error.to_string())? {
        Some(path) => Ok(format!("{}, for every MPI", path.display())),
        None => Err("the first `rtau run` will build it, which needs Rust and a crate registry; \
                     run `rtau run true` on a login node"
            .into()),
    }
}

fn launcher() -> Finding {
    let found = ["mpirun", "mpiexec", "srun"].into_iter().find_map(|name| which::which(name).ok());
    found.map(|path| path.display().to_string()).ok_or("no mpirun, mpiexec or srun on PATH; load an MPI module".into())
}

fn rust(version: Option<&str>) -> Finding {
    const NEEDED: &str = env!("CARGO_PKG_RUST_VERSION");
    const USE: &str = "Only `rtau cargo` needs it, once the library is there";
    let numbers = |text: &str| text.split('.').take(2).map(|part| part.parse::<u32>().ok()).collect::<Vec<_>>();
    match version.and_then(|line| line.split(' ').nth(1)) {
        Some(found) if numbers(found) >= numbers(NEEDED) => Ok(found.to_owned()),
        Some(found) => Err(format!("{found} is older than {NEEDED}; run `rustup update`. {USE}")),
        None => Err(format!("no cargo and rustc on PATH; install Rust {NEEDED} or later. {USE}")),
    }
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
