//! Plain `rtau run` on OpenMP, with GCC's runtime and with LLVM's.

use serde_json::Value;

use crate::support::preload::mpicc;
use crate::support::readers;
use crate::support::run::{Run, Sandbox};
use crate::support::verdict::{assert_finds, assert_finds_nothing, place, report};

const FILE: &str = "planted/threads.c";

/// Threads that spin would take the CPUs from the tests beside them.
fn run(sandbox: &Sandbox, command: &str) -> Value {
    sandbox.shell(&format!("OMP_WAIT_POLICY=passive {command}")).run_cleanly();
    report(sandbox, "")["verdict"].take()
}

fn built_by(compiler: &str) -> Option<Sandbox> {
    let sandbox = Sandbox::new();
    let build = format!(r#"{compiler} -O2 -g -fopenmp "$P/{FILE}" -o app"#);
    sandbox.has(&format!("{compiler} with OpenMP"), &build).then_some(sandbox)
}

fn line(word: &str) -> String {
    place(FILE, word).rsplit(':').next().unwrap().to_owned()
}

/// The calls of the timers whose names have `part`, over all threads.
fn calls(sandbox: &Sandbox, part: &str) -> u64 {
    let of_thread = |thread| {
        let rows = sandbox.profile(0, thread as u32).flat.into_iter();
        rows.filter(|(name, _)| name.contains(part)).map(|(_, row)| row.calls).sum::<u64>()
    };
    (0..sandbox.profile_files().len()).map(of_thread).sum()
}

fn planted_faults_are_named(compiler: &str) {
    let Some(sandbox) = built_by(compiler) else { return };
    let verdict = |word: &str| run(&sandbox, &format!("rtau run ./app {word}"));
    let at = |function: &str, word| format!("`{function}` ({})", place(FILE, word));
    let (sweep, row) = (at("sweep", "sweep"), at("row", "row"));
    assert_finds(&verdict("skewed"), "uneven_threads", &[&sweep, "thread 3 works", &row], Some(600.0));
    assert_finds(&verdict("rotate"), "uneven_threads", &[&at("rotate", "rotate"), "another each time"], Some(600.0));
    assert_finds(&verdict("serial"), "serial", &[&at("prepare", "prepare")], Some(750.0));
    assert_finds(&verdict("tail"), "serial", &[&at("prepare", "prepare")], Some(750.0));
    assert_finds(&verdict("critical"), "lock", &["`OpenMP critical`", &place(FILE, "critical")], Some(1200.0));
    assert_finds(&verdict("lock"), "lock", &["`OpenMP lock`", &place(FILE, "lock")], Some(1200.0));
    assert_finds_nothing(&verdict("even"));
    let tasks = verdict("tasks");
    assert_finds_nothing(&tasks);
    assert!(tasks["efficiency"]["parallel_efficiency"].as_f64().unwrap() > 0.8, "{tasks:#}");
    assert_eq!((calls(&sandbox, &format!("task, line {})", line("task"))), calls(&sandbox, "(OpenMP task")), (8, 16));
    assert_finds(&run(&sandbox, "rtau run --no-sample ./app skewed"), "uneven_threads", &[&sweep], Some(600.0));
}

#[test]
fn planted_faults_are_named_with_gcc() {
    planted_faults_are_named("gcc");
}

#[test]
fn planted_faults_are_named_with_clang() {
    planted_faults_are_named("clang");
}

#[test]
fn every_construct_keeps_its_result_and_each_region_counts_once_on_each_thread() {
    let on_llvm = r#"LD_PRELOAD=$(clang -print-file-name=libomp.so.5)"#;
    for compiler in ["gcc", "clang", "gcc -fno-plt -finstrument-functions"] {
        let Some(sandbox) = built_by(compiler) else { continue };
        for flags in ["", "--no-sample", "--trace"] {
            let outcome = sandbox.shell(&format!("rtau run {flags} ./app constructs")).run_cleanly();
            assert_eq!(outcome.stdout, "4950 1013 1 2 28 55 4970 2.0\n", "{compiler}");
            // Five regions of four threads, one of two, and two of two within that.
            assert_eq!(calls(&sandbox, "(OpenMP region"), 26, "{compiler} {flags}");
            assert_eq!(calls(&sandbox, "OpenMP ordered"), 10, "{compiler} {flags}");
            sandbox.shell("rtau report").run_cleanly();
        }
    }
    let Some(sandbox) =
        built_by("gcc").filter(|it| it.has("LLVM's runtime", &format!("{on_llvm}; test -e $LD_PRELOAD")))
    else {
        return;
    };
    sandbox.shell(&format!("{on_llvm} rtau run ./app even")).run_cleanly();
    assert_eq!((calls(&sandbox, "(OpenMP region"), calls(&sandbox, "OpenMP barrier")), (8, 8));
}

#[test]
fn workers_stand_under_the_code_that_started_them_and_the_factors_multiply() {
    let Some(sandbox) = built_by("gcc") else { return };
    let verdict = run(&sandbox, "rtau run ./app serial");
    let region = format!("sweep (OpenMP region, line {})", line("sweep"));
    let folded = sandbox.shell("rtau export --format folded").run_cleanly().stdout;
    let of_rows = folded.lines().filter(|line| line.contains(";row"));
    assert!(
        of_rows.clone().count() > 0 && of_rows.clone().all(|it| it.contains(&format!("main;sweep;{region};row"))),
        "{folded}"
    );

    let (threads, efficiency) = (report(&sandbox, "--threads")["threads"].take(), &verdict["efficiency"]);
    let work: f64 = threads.as_array().unwrap().iter().map(|thread| thread["work_us"].as_f64().unwrap()).sum();
    let [serial, balance, overhead] =
        ["serial", "balance", "overhead"].map(|it| efficiency["threads"][it].as_f64().unwrap());
    let expected = work / 4.0 / efficiency["run_us"].as_f64().unwrap();
    assert!((serial * balance * overhead - expected).abs() < 1e-4, "{expected}: {efficiency}");
    let by_thread = report(&sandbox, &format!("--timer '{region}'"))["timer"][1]["by_thread"].take();
    assert_eq!(Vec::from_iter(by_thread.as_array().unwrap().iter().map(|it| it["calls"].as_f64())), [Some(2.0); 4]);

    if let Some(table) = readers::paraprof(sandbox.path()) {
        assert!(format!("{table:?}").contains("OpenMP idle"));
    }
    if let Some(table) = readers::hatchet(sandbox.path()) {
        assert!(table.iter().any(|row| row["name"].starts_with(&region)));
    }
}

#[test]
fn regions_that_are_too_small_are_named() {
    let Some(sandbox) = built_by("gcc") else { return };
    let verdict = run(&sandbox, "rtau run ./app crumbs");
    // Waking a thread takes a CPU, so on a busy machine that is the cause.
    if verdict["findings"][0]["kind"] == "crowding" {
        return crate::support::skip("the machine is too busy");
    }
    assert_finds(&verdict, "small_regions", &[&place(FILE, "crumbs")], None);
}

#[test]
fn threads_on_one_core_get_their_launchers_flag() {
    let Some(sandbox) = built_by("gcc").filter(|it| it.has("two CPUs", "test $(nproc) -ge 2")) else { return };
    let one_cpu = "taskset -c $(sed -n 's/^Cpus_allowed_list:\\s*\\([0-9]*\\).*/\\1/p' /proc/self/status)";
    let verdict =
        run(&sandbox, &format!("OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=1 {one_cpu} rtau run ./app spin"));
    let finding = &verdict["findings"][0];
    assert!(finding["headline"].as_str().unwrap().starts_with("Binding: the 2 threads share 1 CPU"), "{verdict:#}");
    assert!(finding["details"].to_string().contains("`mpirun --map-by slot:PE=2`"), "{verdict:#}");
}

#[test]
fn fortran_with_mpi_has_both_levels() {
    let (sandbox, file) = (Sandbox::new(), "planted/hybrid.f90");
    let fortran = mpicc().replace("mpicc", "mpif90");
    if sandbox
        .has("Fortran with OpenMP", &format!(r#"{fortran} -O2 -g -fopenmp -fdefault-integer-8 "$P/{file}" -o app"#))
    {
        sandbox.mpirun_preloaded(2, &["./app"]).env("OMP_WAIT_POLICY", "passive").run_cleanly();
        let verdict = &report(&sandbox, "")["verdict"];
        let region = format!("`fields::update` ({})", place(file, "update"));
        assert_finds(verdict, "uneven_threads", &[&region, "thread 2 of rank 1"], Some(800.0));
        assert!(verdict["headline"].as_str().unwrap().contains("Rank 1 is slow"), "{verdict:#}");
    }
}

/// As wheels do, each library has its own copy of the runtime, and the second one's is for all to see.
#[test]
fn each_library_that_python_loads_keeps_its_own_runtime() {
    let sandbox = Sandbox::new();
    let build = r#"
        for copy in A B; do
            sed "s/libgomp[.]so[.]1/libgom$copy.so.1/" $(gcc -print-file-name=libgomp.so.1) >libgom$copy.so.1
            gcc -O2 -g -fopenmp -fPIC -c "$P/team_library.c" -o $copy.o
            gcc -shared $copy.o ./libgom$copy.so.1 -Wl,-rpath,$PWD -o lib$copy.so
        done"#;
    let script = "import ctypes as c; a = c.CDLL('./libA.so'); b = c.CDLL('./libB.so', c.RTLD_GLOBAL); \
                  print(a.total(), b.total(), a.total())";
    if sandbox.has("Python, and GCC with OpenMP", &format!("{build}; python3 -c 'import ctypes'")) {
        let outcome = sandbox
            .shell(&format!(r#"rtau run $(python3 -c 'import sys; print(sys.executable)') -c "{script}""#))
            .run_cleanly();
        assert_eq!((&*outcome.stdout, calls(&sandbox, "total (OpenMP region")), ("9900 9900 9900\n", 9));
    }
}

#[test]
fn another_ompt_tool_stays_and_a_program_without_openmp_finds_none() {
    let Some(sandbox) = built_by("clang") else { return };
    let tool = r#"echo 'int puts(const char *); void *ompt_start_tool(void) { puts("tool"); return 0; }' | cc -shared -fPIC -x c - -o tool.so"#;
    let outcome = sandbox.shell(&format!("{tool}; OMP_TOOL_LIBRARIES=./tool.so rtau run ./app even")).run_cleanly();
    assert_eq!((&*outcome.stdout, calls(&sandbox, "OpenMP")), ("tool\n", 0));

    let probe = r#"printf '#include <dlfcn.h>\nvoid GOMP_barrier(void) __attribute__((weak));
        int main(void) { return GOMP_barrier || dlsym(0, "GOMP_parallel"); }' | cc -x c - -o probe"#;
    assert!(sandbox.shell(&format!("{probe}; rtau run ./probe")).run().status.success());
}

#[test]
fn scaling_and_diff_know_threads() {
    let Some(sandbox) = built_by("gcc") else { return };
    let runs = "PROFILEDIR=one OMP_THREAD_LIMIT=1 rtau run ./app even; PROFILEDIR=four rtau run ./app even; \
                PROFILEDIR=skewed rtau run ./app skewed";
    sandbox.shell(&format!("export OMP_WAIT_POLICY=passive; {runs}")).run_cleanly();
    let json = |command: &str| serde_json::from_str::<Value>(&sandbox.shell(command).run().stdout).unwrap();
    let last = json("rtau scaling --json one four")["total"]["points"][1].take();
    assert!(last["threads"] == 4 && last["efficiency"].as_f64().unwrap() > 0.85, "{last}");
    let factors = json("rtau diff --json skewed four")["efficiencies"].take();
    let (base, new) = (factors[1]["base"].as_f64().unwrap(), factors[1]["new"].as_f64().unwrap());
    assert!(factors[1]["name"] == "threads.balance" && base < 0.65 && new > 0.85, "{factors}");
}
