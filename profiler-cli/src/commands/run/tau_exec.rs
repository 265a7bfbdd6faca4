//! The options of TAU's `tau_exec`, so that a job script changes by one word.

use std::ffi::OsString;

/// What `rtau run` does with one of them.
#[derive(Clone, Copy)]
enum Treatment {
    /// It stands for this flag, which gets its value if it has one.
    Becomes(&'static str),
    /// rtau does that anyway.
    Needless,
    /// The program runs as it would under TAU, but is not measured in that way.
    Lacks(&'static str),
    /// It would change what runs.
    Refused(&'static str),
}

use Treatment::{Becomes, Lacks, Needless, Refused};

/// A name that ends in `*` stands for all that start so.
const OPTIONS: &[(&str, Treatment)] = &[
    ("-ebs -ebs_unwind", Becomes("--sample")),
    ("-ebs_period", Becomes("--period")),
    ("-ebs_source", Becomes("--source")),
    ("-io", Becomes("--io")),
    ("-syscall", Becomes("--kernel")),
    ("-v -vv -d -verbose", Becomes("--verbose")),
    ("-h -help", Becomes("--help")),
    ("-ompt -gomp -XrunTAU*", Needless),
    ("-ebs_resolution", Lacks("samples have their lines, and the report sums them by function")),
    ("-memory -memory_debug", Lacks("`rtau report` shows memory over time; Valgrind finds leaks and overruns")),
    (
        "-cuda -cupti* -nccl -um -uvm -sass -csv -env -opencl -openacc -rocm* -l0* -L0 -oneapi -level_zero -levelzero",
        Lacks("GPUs are not measured, but the host's time in NVTX ranges and Kokkos kernels is"),
    ),
    ("-numa -power -monitoring -zerosum", Lacks("TAU_METRICS takes the counters that `rtau events` lists")),
    ("-armci -shmem -ugni -gni -chapel", Lacks("only MPI's calls are timed; samples show the time in other libraries")),
    ("-ittnotify -gptl -apex", Lacks("the regions of TAU.h, Kokkos, NVTX and (with --perfstubs) PerfStubs are timed")),
    ("-sqlite3", Lacks("`rtau export --format sqlite` adds a run to a database")),
    ("-adios2* -skel -sos", Lacks("--trace writes a trace, and `rtau export` other formats")),
    ("-pin -ptts*", Lacks("samples name functions and lines with no further tool")),
    ("-disable-kokkos", Lacks("rtau adds no fences; set KOKKOS_TOOLS_LIBS to nothing to leave Kokkos out")),
    ("-pthread-stopper", Lacks("threads that only wait are left out of the verdict")),
    (
        "-tau-python* -spark-python -c -m",
        Refused("put the interpreter and its arguments after the options: rtau run python3 ..."),
    ),
    ("-loadlib", Refused("name the library in LD_PRELOAD")),
    ("-disable_ld_preload", Refused("start a program that is linked with rtau without `rtau run`")),
    ("-gdb", Refused("use: gdb --args rtau run PROGRAM")),
    ("-qsub", Refused("put `rtau run` before the program in the job's script")),
    ("-s", Refused("`rtau run env` shows what a program gets")),
];

fn treatment(option: &str) -> Treatment {
    let fits = |known: &str| known.strip_suffix('*').map_or(known == option, |start| option.starts_with(start));
    let found = OPTIONS.iter().find(|(names, _)| names.split(' ').any(fits));
    found.map_or(Refused("tau_exec has no such option either; `rtau help run` lists the flags"), |(_, treatment)| {
        *treatment
    })
}

/// Rewrites the arguments after `rtau run`, and gives a warning for each option that has no effect.
pub fn translate(arguments: Vec<OsString>) -> Result<(Vec<OsString>, Vec<String>), String> {
    let (mut rest, mut flags, mut warnings) = (arguments.into_iter().peekable(), Vec::new(), Vec::new());
    let is_option = |word: &OsString| word.as_encoded_bytes().starts_with(b"-") && word.len() > 1 && word != "--";
    while let Some(word) = rest.next_if(is_option) {
        let text = word.to_string_lossy();
        let (option, value) = text.split_at(text.find('=').unwrap_or(text.len()));
        if option == "-T" {
            // Its tags choose among TAU's builds.
            rest.next();
        } else if option.starts_with("--") {
            let value = ["--period", "--source"].contains(&&*text).then(|| rest.next()).flatten();
            flags.extend([word.clone()].into_iter().chain(value));
        } else {
            match treatment(option) {
                Becomes(flag) => flags.push(format!("{flag}{value}").into()),
                Needless => {}
                Lacks(nearest) => warnings.push(format!("tau_exec's {option} has no effect here: {nearest}")),
                Refused(nearest) => return Err(format!("rtau run does not take {option}: {nearest}")),
            }
        }
    }
    Ok((flags.into_iter().chain(rest).collect(), warnings))
}

#[cfg(test)]
mod tests {
    fn translate(line: &str) -> Result<(String, Vec<String>), String> {
        let (words, warnings) = super::translate(line.split(' ').map(Into::into).collect())?;
        Ok((words.join(" ".as_ref()).into_string().unwrap(), warnings))
    }

    #[test]
    fn options_end_at_the_program() {
        let line = "-T mpi,pdt -ebs -ebs_period=500 --source cycles -ompt -io ./app -io -T";
        assert_eq!(translate(line), Ok(("--sample --period=500 --source cycles --io ./app -io -T".into(), Vec::new())));
        assert_eq!(translate("-v -- -s").unwrap().0, "--verbose -- -s");
    }

    #[test]
    fn what_only_measures_gets_a_warning_and_what_changes_the_job_is_refused() {
        let (line, warnings) = translate("-cupti_pc -sass=kernel app").unwrap();
        assert_eq!((line.as_str(), warnings.len()), ("app", 2));
        assert!(warnings[1].starts_with("tau_exec's -sass has no effect here: GPUs"));
        assert_eq!(
            translate("-loadlib=a.so app"),
            Err("rtau run does not take -loadlib: name the library in LD_PRELOAD".into())
        );
    }
}
