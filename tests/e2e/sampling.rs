//! `TAU_SAMPLING` and `rtau run --sample`. The programs burn CPU time, not wall time, so load does not move the figures.

use std::process::Command;

use rtau_perf::{Machine, Trigger};

use crate::support::preload::mpicc;
use crate::support::profile::Profile;
use crate::support::run::{Outcome, Run, Sandbox};
use crate::support::{readers, skip};

const ANNOTATED: &str = env!("CARGO_BIN_EXE_sampled");

/// Not `Profile::read`: sample rows repeat their timers' time, and one function has a row for each line.
struct Sampled {
    text: String,
}

impl Sampled {
    fn read(sandbox: &Sandbox, file: &str) -> Self {
        Self { text: std::fs::read_to_string(sandbox.path().join(file)).unwrap() }
    }

    fn main(sandbox: &Sandbox) -> Self {
        Self::read(sandbox, "profile.0.0.0")
    }

    /// The name, calls, exclusive value, inclusive value and groups of each row.
    fn rows(&self) -> impl Iterator<Item = (&str, [f64; 3], &str)> {
        self.text.lines().filter_map(|line| {
            let (rest, groups) = line.strip_suffix("\" ")?.rsplit_once(" 0 GROUP=\"")?;
            let (name, numbers) = rest[1..].rsplit_once("\" ")?;
            let numbers: Vec<f64> = numbers.split(' ').map(|number| number.parse().unwrap()).collect();
            Some((name, [numbers[0], numbers[2], numbers[3]], groups))
        })
    }

    /// The samples and the value of the rows whose frames begin with these texts, which leave out the root.
    fn sum(&self, frames: &[&str]) -> (f64, f64) {
        let is_wanted = |name: &str| {
            let own: Vec<_> = name.split(" => ").skip(usize::from(frames.len() > 1)).collect();
            let Some((last, callers)) = own.split_last() else { return false };
            let own: Vec<_> = callers.iter().filter(|frame| !frame.starts_with("[UNWIND]")).chain([last]).collect();
            own.len() == frames.len() && own.iter().zip(frames).all(|(own, wanted)| own.starts_with(wanted))
        };
        let rows = self.rows().filter(|row| is_wanted(row.0));
        rows.fold((0.0, 0.0), |sum, (_, [calls, exclusive, _], _)| (sum.0 + calls, sum.1 + exclusive))
    }

    #[track_caller]
    fn assert_milliseconds(&self, function: &str, expected: f64) {
        let found = self.sum(&[&format!("[SAMPLE] {function}")]).1 / 1000.0;
        assert!((found - expected).abs() < 30.0 + 0.2 * expected, "{function}: {found} ms\n{}", self.text);
    }

    fn metadata(&self, key: &str) -> Option<&str> {
        Some(self.text.split_once(&format!("<name>{key}</name><value>"))?.1.split_once('<')?.0)
    }
}

fn unmodified(flags: &str, script: &str) -> (Sandbox, Outcome) {
    let sandbox = Sandbox::new();
    sandbox.compile(&format!("cc {flags} -pthread \"$P/sampled.c\" -o app -ldl"));
    let outcome = sandbox.shell(script).run();
    assert!(outcome.status.success(), "{outcome:#?}");
    (sandbox, outcome)
}

fn by_page_faults(sandbox: &Sandbox, period: &str) -> Option<Command> {
    if let Err(why) = Trigger::new(&Machine::detect(), "page-faults").and_then(|it| it.open(1, libc::SIGURG)) {
        skip(&why.to_string());
        return None;
    }
    let mut command = sandbox.command(ANNOTATED);
    command.envs([("TAU_SAMPLING", "1"), ("TAU_EBS_SOURCE", "page-faults"), ("TAU_EBS_PERIOD", period)]);
    Some(command)
}

#[test]
fn each_page_fault_is_found_at_its_inlined_line_under_the_open_timer() {
    let sandbox = Sandbox::new();
    let Some(mut command) = by_page_faults(&sandbox, "1") else { return };
    let stdout = command.run_cleanly().stdout;
    let profile = Sampled::main(&sandbox);
    let (name, [calls, ..], groups) = profile.rows().find(|row| row.0.starts_with("[SAMPLE] inlined")).unwrap();
    assert!(name.ends_with(&format!("sampled.rs}} {{{}}}]", stdout.lines().next().unwrap())), "{name}");
    assert_eq!((calls, groups), (1300.0, "TAU_SAMPLE"));

    let (main, many, few) = ("sampled::main", "sampled::many", "sampled::few");
    let under =
        |path: &[&str]| profile.sum(&[path, &[&format!("[CONTEXT] {}", path[path.len() - 1]), name]].concat()).0;
    assert_eq!([under(&[main, many]), under(&[main, many, few]), under(&[main, few])], [700.0, 300.0, 300.0]);
    for (_, [_, exclusive, _], groups) in profile.rows().filter(|row| row.0.starts_with("[CONTEXT]")) {
        assert_eq!((exclusive, groups), (0.0, "TAU_SAMPLE_CONTEXT"));
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_breakpoint_finds_each_line_that_writes_a_variable() {
    let sandbox = Sandbox::new();
    if by_page_faults(&sandbox, "1").is_none() {
        return;
    }
    let source = "volatile int watched;\n\
                  void often(void) { for (int i = 0; i < 90; i++) watched = i; }\n\
                  int main(void) { often(); for (int i = 0; i < 30; i++) watched = i; }";
    std::fs::write(sandbox.path().join("writes.c"), source).unwrap();
    let script = "cc -g -no-pie writes.c; address=$(nm a.out | sed -n 's/ B watched//p')
                  TAU_EBS_SOURCE=mem:0x$address:w TAU_EBS_PERIOD=3 rtau run --sample ./a.out; rtau report --json";
    let report: serde_json::Value = serde_json::from_str(&sandbox.shell(script).run_cleanly().stdout).unwrap();
    let lines = report["samples"][0]["functions"].as_array().unwrap().iter().map(|function| &function["lines"][0]);
    let lines: Vec<_> =
        lines.map(|line| (line["line"].as_u64().unwrap(), line["estimate"].as_f64().unwrap())).collect();
    assert_eq!(lines, [(2, 90.0), (3, 30.0)]);
}

#[test]
fn a_sample_stands_for_a_period_of_its_counter() {
    let sandbox = Sandbox::new();
    let Some(mut command) = by_page_faults(&sandbox, "10") else { return };
    command.env("TAU_METRICS", "TIME,page-faults").run_cleanly();
    let (samples, faults) = Sampled::read(&sandbox, "MULTI__page-faults/profile.0.0.0").sum(&["[SAMPLE] inlined"]);
    assert_eq!((samples, faults), (130.0, 1300.0));
}

#[test]
fn the_measured_rows_add_up_as_if_there_were_no_samples() {
    let sandbox = Sandbox::new();
    let Some(mut command) = by_page_faults(&sandbox, "1") else { return };
    command.run_cleanly();
    let text = Sampled::main(&sandbox).text;
    let measured: Vec<_> = text.lines().skip(1).filter(|line| !line.contains("TAU_SAMPLE\"")).collect();
    let measured: Vec<_> = measured.into_iter().filter(|line| !line.contains("TAU_SAMPLE_CONTEXT")).collect();
    let path = sandbox.path().join("measured");
    std::fs::write(&path, format!("{} rows\n{}", measured.len() - 2, measured.join("\n"))).unwrap();
    assert_eq!(Profile::read(&path).flat_calls().into_values().collect::<Vec<_>>(), [2, 1, 1]);
}

#[test]
fn flat_and_phase_profiles_keep_their_samples() {
    let sandbox = Sandbox::new();
    let Some(mut command) = by_page_faults(&sandbox, "1") else { return };
    command.env("TAU_CALLPATH", "0").run_cleanly();
    let profile = Sampled::main(&sandbox);
    assert_eq!(profile.sum(&["[SAMPLE] inlined"]).0, 1300.0);
    assert!(profile.rows().all(|row| !row.0.contains("=>")));

    command.env_remove("TAU_CALLPATH").arg("phase").run_cleanly();
    let profile = Sampled::main(&sandbox);
    assert_eq!(profile.rows().find(|row| row.0.starts_with("late => [SAMPLE] inlined")).unwrap().1[0], 50.0);
}

#[test]
fn samples_weigh_the_cpu_time_that_passed_even_with_a_period_below_the_tick() {
    for period in [100, 10_000] {
        let (sandbox, outcome) = unmodified("-g", &format!("TAU_EBS_PERIOD={period} rtau run --sample ./app two"));
        assert_eq!(outcome.stderr, "");
        let profile = Sampled::main(&sandbox);
        profile.assert_milliseconds("longer [{", 300.0);
        profile.assert_milliseconds("shorter [{", 100.0);
        assert!(profile.metadata("rtau Samples").unwrap().contains("estimates"));
        assert_eq!(profile.metadata("rtau Note: Samples missing"), None);
    }
}

#[test]
fn without_perf_event_open_a_counter_gives_way_to_cpu_time() {
    let script = "TAU_EBS_SOURCE=page-faults TAU_EBS_PERIOD=1 ./app without-perf rtau run --sample ./app two";
    let (sandbox, outcome) = unmodified("-g", script);
    assert!(outcome.warnings()[0].starts_with("sampling by CPU time, and not by page-faults"), "{outcome:#?}");
    let profile = Sampled::main(&sandbox);
    profile.assert_milliseconds("longer", 300.0);
    assert_eq!(["TAU_EBS_SOURCE", "TAU_EBS_PERIOD"].map(|key| profile.metadata(key).unwrap()), ["itimer", "10000"]);
}

#[test]
fn threads_without_timers_are_sampled_however_short_they_are() {
    let (sandbox, _) = unmodified("-g", "rtau run --sample ./app threads");
    assert_eq!(sandbox.profile_files(), ["profile.0.0.0", "profile.0.0.1"]);
    let profile = Sampled::read(&sandbox, "profile.0.0.1");
    profile.assert_milliseconds("longer", 200.0);
    profile.assert_milliseconds("shorter", 300.0);
}

#[test]
fn time_that_could_not_be_sampled_is_owned_up_to() {
    let (sandbox, _) = unmodified("-g", "rtau run --sample ./app blocked");
    assert!(Sampled::main(&sandbox).metadata("rtau Note: Samples missing").unwrap().contains("has no samples"));
}

#[test]
fn libraries_that_took_turns_at_an_address_keep_their_own_samples() {
    let build = "for name in first other; do cc -g -shared -fPIC -DPLUGIN=$name \"$P/sampled.c\" -o $name.so; done";
    let (sandbox, _) = unmodified("-g", &format!("{build}; rtau run --sample ./app plugins"));
    let profile = Sampled::main(&sandbox);
    profile.assert_milliseconds("first [{", 200.0);
    profile.assert_milliseconds("other [{", 200.0);
}

#[test]
fn closing_a_library_reads_no_file() {
    let sandbox = Sandbox::new();
    if sandbox.has("I/O accounting and map_files in /proc", "cat /proc/thread-self/io; readlink /proc/$$/map_files/*") {
        sandbox.compile(r#"cc "$P/reopen.c" -o app -ldl; cc -shared -fPIC -DINNER=inner "$P/plugin.c" -o plugin.so"#);
        let reads = |starter| sandbox.shell(&format!("{starter} ./app ./plugin.so")).run_cleanly().stdout;
        assert_eq!(reads("rtau run --sample"), reads(""));
    }
}

#[test]
fn without_lines_or_symbols_a_sample_gets_the_name_of_its_binary_and_never_a_neighbours() {
    let (sandbox, _) = unmodified("-no-pie", "rtau run --sample ./app two");
    let app = sandbox.path().canonicalize().unwrap().join("app");
    Sampled::main(&sandbox).assert_milliseconds(&format!("longer [{{{}}} {{0}}]", app.display()), 300.0);

    let (sandbox, _) = unmodified("-s -Wl,--export-dynamic-symbol=longer", "rtau run --sample ./app two");
    Sampled::main(&sandbox).assert_milliseconds("UNRESOLVED app", 100.0);
}

#[test]
fn no_system_call_is_interrupted() {
    for source in ["itimer", "task-clock"] {
        let script = format!("TAU_EBS_SOURCE={source} TAU_EBS_PERIOD=100 rtau run --sample ./app sleep");
        let (sandbox, outcome) = unmodified("-g", &script);
        assert_eq!(outcome.stdout, "0\n");
        assert!(Sampled::main(&sandbox).sum(&["[SAMPLE]"]).0 > 10.0);
    }
}

#[test]
fn the_programs_own_signals_stay_its_own() {
    let (sandbox, outcome) = unmodified("-g", "rtau run --sample ./app sigprof");
    assert_eq!(outcome.stdout, "1\n");
    Sampled::main(&sandbox).assert_milliseconds("longer", 200.0);

    assert_eq!(sandbox.shell("rtau run ./app pending").run_cleanly().stdout, "7\n");
    assert_eq!(sandbox.shell("rtau run --sample ./app sigurg").run_cleanly().stdout, "1\n");
    assert!(Sampled::main(&sandbox).metadata("rtau Note: Samples missing").unwrap().contains("took over SIGURG"));
}

#[test]
fn samples_ask_for_no_dump_though_they_share_its_signal() {
    let sandbox = Sandbox::new();
    let settings = [("TAU_SAMPLING", "1"), ("RTAU_DUMP_SIGNAL", "URG"), ("TAU_VERBOSE", "1")];
    sandbox.steps(&format!("timers kill={} await-file kill={}", libc::SIGURG, libc::SIGKILL)).envs(settings).run();
    assert_eq!(Sampled::main(&sandbox).metadata("rtau Ending"), Some("dump"));

    let Some(mut command) = by_page_faults(&sandbox, "1") else { return };
    assert_eq!(command.envs(settings).run().stderr.matches("wrote the profiles").count(), 1);
    assert_eq!(Sampled::main(&sandbox).sum(&["[SAMPLE] inlined"]).0, 1300.0);
}

#[test]
fn a_sample_has_no_share_in_the_kernels_metrics() {
    let sandbox = Sandbox::new();
    let Some(mut command) = by_page_faults(&sandbox, "1") else { return };
    // The first write to the kernel's ring is also a fault that Linux may give up if a signal waits.
    command.env("TAU_METRICS", "TIME,KTAU_schedule").run_cleanly();
    let sum = |metric| Sampled::read(&sandbox, &format!("MULTI__{metric}/profile.0.0.0")).sum(&["[SAMPLE] inlined"]);
    assert!(sum("TIME").1 > 0.0);
    assert_eq!(sum("KTAU_schedule"), (1300.0, 0.0));
}

#[test]
fn a_program_that_is_stopped_or_crashes_leaves_its_samples() {
    for signal in [libc::SIGTERM, libc::SIGABRT] {
        let (sandbox, outcome) =
            unmodified("-g", &format!("ulimit -c 0; rtau run --sample ./app raise {signal} || echo $?"));
        assert_eq!(outcome.stdout, format!("{}\n", 128 + signal));
        Sampled::main(&sandbox).assert_milliseconds("longer", 200.0);
    }
}

#[test]
fn every_rank_is_sampled_and_mpis_own_threads_get_no_profile() {
    let sandbox = Sandbox::new();
    let source = "#include <mpi.h>\nvoid *longer(void *);\n\
                  int main(void) { MPI_Init(0, 0); longer((void *)200); return MPI_Finalize(); }";
    std::fs::write(sandbox.path().join("main.c"), source).unwrap();
    sandbox.compile(&format!("{} -g -DPLUGIN=longer main.c \"$P/sampled.c\" -o app", mpicc()));
    sandbox.mpirun_preloaded(2, &["--sample", "./app"]).run_cleanly();
    assert_eq!(sandbox.profile_files(), ["profile.0.0.0", "profile.1.0.0"]);
    for file in sandbox.profile_files() {
        Sampled::read(&sandbox, &file).assert_milliseconds("longer", 200.0);
    }
}

#[test]
fn a_forked_child_runs_unsampled_even_behind_a_script() {
    let (sandbox, outcome) = unmodified("-g", "rtau run --sample sh -c './app fork; true'");
    assert_eq!((outcome.stdout.as_str(), outcome.stderr.as_str()), ("7\n", ""));
    let profile = Sampled::main(&sandbox);
    profile.assert_milliseconds("longer", 100.0);
    assert_eq!(profile.sum(&["[SAMPLE] shorter"]).0, 0.0);
}

#[test]
fn paraprof_sums_a_functions_lines_into_a_summary() {
    let source = "static volatile char a[3][100 << 16]; int main(void) { for (int i = 0; i < 100 << 16; i += 1 << 16) {\n\
                  a[0][i] = 1;\na[1][i] = 1;\na[2][i] = 1; } }";
    let sandbox = Sandbox::new();
    if by_page_faults(&sandbox, "1").is_none() {
        return;
    }
    std::fs::write(sandbox.path().join("lines.c"), source).unwrap();
    let script = "cc -g lines.c; TAU_EBS_SOURCE=page-faults TAU_EBS_PERIOD=1 rtau run --sample ./a.out";
    sandbox.shell(script).run_cleanly();
    let samples = Sampled::main(&sandbox).sum(&["[SAMPLE] main "]).0;
    let Some(rows) = readers::paraprof(sandbox.path()) else { return };
    let summary = ".TAU application => [CONTEXT] .TAU application => [SUMMARY] main [{";
    let (lines, sums): (Vec<_>, Vec<_>) = rows
        .iter()
        .filter(|row| row["Function"].starts_with(summary))
        .partition(|row| row["Function"].contains("=> [SAMPLE] main"));
    assert_eq!((lines.len(), sums[0]["NumCalls"].parse()), (3, Ok(samples)), "{rows:#?}");
}
