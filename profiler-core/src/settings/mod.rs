//! The settings, which one table defines, and what the profiler says about them and about itself.

mod size;
mod strays;
pub(crate) mod triggers;
mod values;
pub(crate) mod warnings;

use std::ffi::OsString;
use std::num::NonZeroU32;
use std::path::{self, PathBuf};
use std::{env, fmt};

use rtau_writer::conf::Conf;

pub(crate) use self::size::Limit;
use self::triggers::{DumpSignal, Interval, Periodic};
pub(crate) use self::values::{ClockChoice, Extent, Format, Setting};
use self::values::{Microseconds, word};
use crate::sys::os;

/// A value that was replaced by the default.
struct BadValue {
    setting: &'static str,
    value: String,
    accepted: &'static str,
    default: String,
}

impl fmt::Display for BadValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { setting, value, accepted, default } = self;
        write!(f, "{setting}={value:?} is not understood (expected {accepted}); using the default, {default}")
    }
}

macro_rules! settings {
    ($(#[doc = $meaning:literal] $name:literal $field:ident: $type:ty = $default:expr,)*) => {
        pub(crate) struct Settings {
            $(pub(crate) $field: $type,)*
        }

        impl Settings {
            const NAMES: &[&str] = &[$($name),*];
            #[cfg(test)]
            const MEANINGS: &[&str] = &[$($meaning),*];

            fn parse(lookup: &impl Fn(&str) -> Option<OsString>, bad_values: &mut Vec<BadValue>) -> Self {
                Self { $($field: read_one($name, $default, lookup, bad_values),)* }
            }

            /// Each setting's name and the value in force.
            pub(crate) fn in_force(&self) -> Vec<(String, String)> {
                vec![$(($name.to_owned(), self.$field.show()),)*]
            }
        }
    };
}

// The table in `docs/settings.md` is made of this one.
settings! {
    /// Where profiles go. `%j` is the run id, `%p` the process id and `%%` a `%`
    "PROFILEDIR" directory: OsString = ".".into(),
    /// Off records and writes nothing
    "TAU_PROFILE" profile: bool = true,
    /// `merged` writes one file for the job
    "TAU_PROFILE_FORMAT" format: Format = Format::Profile,
    /// The seconds that a rank waits at each step of merging
    "RTAU_MERGE_TIMEOUT" merge_timeout: NonZeroU32 = const { NonZeroU32::new(60).unwrap() },
    /// Write call paths beside the flat rows (TAU: off)
    "TAU_CALLPATH" callpath: bool = true,
    /// The most frames in a path (TAU: 2). Deeper time goes to the last frame; TAU keeps a path's end
    "TAU_CALLPATH_DEPTH" callpath_depth: u32 = crate::record::tree::Bounds::DEFAULT.depth,
    /// Counters to measure beside `TIME`
    "TAU_METRICS" metrics: Option<OsString> = None,
    /// Count point-to-point messages (TAU: off)
    "TAU_TRACK_MESSAGE" track_messages: bool = true,
    /// Count them by peer too (TAU: off). Setting it implies `TAU_TRACK_MESSAGE`
    "TAU_COMM_MATRIX" comm_matrix: bool = true,
    /// A file that says which timers to measure
    "TAU_SELECT_FILE" select_file: Option<OsString> = None,
    /// Time only a sample of the calls of hot, tiny functions (TAU: on, and stops counting them)
    "TAU_THROTTLE" throttle: bool = false,
    /// How many calls make a path hot
    "TAU_THROTTLE_NUMCALLS" throttle_calls: u32 = 100_000,
    /// The microseconds a call under which a path is tiny. Unset, 100 times a timer's cost
    "TAU_THROTTLE_PERCALL" throttle_microseconds: Option<Microseconds> = None,
    /// Sample call stacks. `rtau run` turns it on
    "TAU_SAMPLING" sampling: bool = os::has_variable(c"RTAU_RUN_PID"),
    /// Off keeps only a sample's innermost frame, with no call sites or blocked threads (TAU: off)
    "TAU_EBS_UNWIND" unwinds: bool = true,
    /// What to sample by: CPU time (TAU: wall time), `task-clock` or an event
    "TAU_EBS_SOURCE" sample_source: OsString = rtau_writer::keys::SAMPLE_TIMER.into(),
    /// The microseconds (10000) or events (10000019; 101 for faults and breakpoints) between samples
    "TAU_EBS_PERIOD" sample_period: Option<NonZeroU32> = None,
    /// Show the kernel's time under each timer. `node` also records every process of the node
    "RTAU_KERNEL" kernel: Extent = Extent::Off,
    /// Where `RTAU_KERNEL=node` writes, if not in `PROFILEDIR`
    "RTAU_KERNEL_DIR" kernel_directory: Option<OsString> = None,
    /// Write a trace too (TAU then writes no profile)
    "TAU_TRACE" trace: bool = false,
    /// Where the trace goes, if not in `PROFILEDIR` (TAU: `.`)
    "TRACEDIR" trace_directory: Option<OsString> = None,
    /// The enters and exits in a thread's trace buffer, of 16 bytes each
    "TAU_MAX_RECORDS" trace_records: NonZeroU32 = const { NonZeroU32::new(1 << 16).unwrap() },
    /// The most bytes in a thread's trace, with `K`, `M`, `G` or `T` for powers of 1,024
    "RTAU_TRACE_LIMIT" trace_limit: Limit = Limit(1 << 30),
    /// Bring the trace to rank 0's clock
    "TAU_SYNCHRONIZE_CLOCKS" synchronize_clocks: bool = true,
    /// The seconds to wait in `MPI_Init` for all ranks to say that they trace
    "RTAU_TRACE_WAIT" trace_wait: Interval = Interval(Some(std::time::Duration::from_secs(10))),
    /// Write phase rows in place of call paths, if the program has phases
    "RTAU_PHASES" phases: bool = true,
    /// Say which settings are in force, and where files are written
    "TAU_VERBOSE" verbose: bool = false,
    /// Time file calls under `rtau run`
    "RTAU_IO" io: bool = false,
    /// Time the regions of PerfStubs under `rtau run`
    "RTAU_PERFSTUBS" perfstubs: bool = false,
    /// Save when a signal ends the program (TAU: off). Off also drops rtau's threads and `auto` saves
    "TAU_TRACK_SIGNALS" track_signals: bool = true,
    /// The seconds between periodic saves, from 0.01 on, or 0 for none
    "RTAU_SNAPSHOT_INTERVAL" periodic: Periodic = Periodic::Auto,
    /// Save on `USR1`, `USR2`, `HUP`, `QUIT`, `ALRM`, `URG`, `CONT` or a real-time signal's number
    "RTAU_DUMP_SIGNAL" dump_signal: DumpSignal = DumpSignal(None),
    /// `monotonic` uses `CLOCK_MONOTONIC` even where the kernel trusts the processor's counter
    "RTAU_CLOCK" clock: ClockChoice = ClockChoice::Auto,
}

fn read_one<T: Setting>(
    setting: &'static str,
    default: T,
    lookup: &impl Fn(&str) -> Option<OsString>,
    bad_values: &mut Vec<BadValue>,
) -> T {
    let Some(text) = lookup(setting).filter(|text| !word(text).is_empty()) else { return default };
    T::parse(&text).unwrap_or_else(|| {
        bad_values.push(BadValue { setting, value: text.show(), accepted: T::ACCEPTED, default: default.show() });
        default
    })
}

/// Where the settings came from, and what was wrong there.
pub(crate) struct Origin {
    conf: Conf,
    bad_values: Vec<BadValue>,
    /// The settings for which the file overrides a different value in the environment.
    conflicts: Vec<String>,
}

impl Origin {
    /// Warns of all that was not understood, and returns the `tau.conf` that was read.
    pub(crate) fn warn(self, rank: u32) -> Option<PathBuf> {
        let Self { conf, bad_values, conflicts } = self;
        // It needs no note, since the profile has the values that were in force.
        if rank == 0 && !conflicts.is_empty() {
            warnings::say(format_args!("the settings file overrides the environment: {}", conflicts.join("; ")));
        }
        for bad_value in bad_values {
            warnings::warn_for_job(rank, bad_value.setting, conf.locate(bad_value.setting, &bad_value));
        }
        if let Some(errors) = conf.errors.iter().map(ToString::to_string).reduce(|all, one| format!("{all}; {one}")) {
            let sentence = format!("ignored in the settings file (tau.conf or TAU_CONF): {errors}");
            warnings::warn_for_job(rank, "tau.conf", sentence);
        }
        if let Some(sentence) = strays::complaint(env::vars_os(), Settings::NAMES) {
            warnings::warn_for_job(rank, "Unknown settings", sentence);
        }
        conf.path
    }
}

impl Settings {
    /// From the flags of `rtau run`, then `tau.conf`, then the environment.
    pub(crate) fn read() -> (Self, Origin) {
        let conf = Conf::find(|name| Self::NAMES.contains(&name));
        let flags = env::var("RTAU_RUN_FLAGS").unwrap_or_default();
        let in_file = |name: &str| conf.value(name).filter(|_| !flags.split(',').any(|flag| flag == name));
        let (settings, bad_values) = Self::new(|name| in_file(name).map(Into::into).or_else(|| env::var_os(name)));
        let conflicts = Self::NAMES.iter().filter_map(|&name| {
            let (chosen, variable) = (in_file(name)?, env::var_os(name)?);
            let is_default_of_run =
                name == "PROFILEDIR" && env::var_os("RTAU_RUN_DIRECTORY").as_ref() == Some(&variable);
            let is_conflict =
                !is_default_of_run && !word(&variable).is_empty() && Self::differ(name, chosen.into(), &variable);
            is_conflict.then(|| conf.locate(name, format!("{name}={chosen}, not {}", variable.display())))
        });
        let conflicts = conflicts.collect();
        (settings, Origin { conf, bad_values, conflicts })
    }

    /// `1` and `on` do not differ, nor do two ways to name one directory.
    fn differ(setting: &str, one: OsString, other: &OsString) -> bool {
        let in_force = |value: &OsString| Self::new(|name| (name == setting).then(|| value.clone())).0.in_force();
        in_force(&one) != in_force(other) && path::absolute(&one).ok() != path::absolute(other).ok()
    }

    fn new(lookup: impl Fn(&str) -> Option<OsString>) -> (Self, Vec<BadValue>) {
        let mut bad_values = Vec::new();
        let mut settings = Self::parse(&lookup, &mut bad_values);
        // As in TAU, asking for the matrix turns message tracking on. The matrix's default does not.
        settings.track_messages |= lookup("TAU_COMM_MATRIX").and_then(|text| bool::parse(&text)) == Some(true);
        settings.comm_matrix &= settings.track_messages;
        // Turning signals off is how a program is kept to one thread.
        if settings.periodic == Periodic::Auto && !settings.track_signals {
            settings.periodic = Periodic::Every(Interval(None));
        }
        settings.callpath_depth = settings.callpath_depth.max(2);
        (settings, bad_values)
    }

    /// The most frames that a call-path row may have. 1 leaves only flat rows.
    pub(crate) fn path_depth(&self) -> u32 {
        if self.callpath { self.callpath_depth } else { 1 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(variables: &[(&str, &str)]) -> (Settings, Vec<String>) {
        let lookup = |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.into());
        let (settings, bad_values) = Settings::new(lookup);
        (settings, bad_values.iter().map(ToString::to_string).collect())
    }

    #[test]
    fn the_manual_has_the_table_of_settings() {
        let row = |((name, default), meaning): ((String, String), &&str)| {
            format!("| `{name}` | {} |{meaning} |\n", if default.is_empty() { default } else { format!("`{default}`") })
        };
        let rows: String = read(&[]).0.in_force().into_iter().zip(Settings::MEANINGS).map(row).collect();
        crate::generated::check("settings.md", &format!("| Setting | Default | Meaning |\n|---|---|---|\n{rows}"));
    }

    #[test]
    fn case_spaces_and_empty_values_do_not_matter() {
        let (settings, warnings) =
            read(&[("TAU_CALLPATH", " OFF\r"), ("TAU_VERBOSE", "Yes"), ("TAU_PROFILE", ""), ("PROFILEDIR", "")]);
        assert_eq!((settings.callpath, settings.verbose, settings.profile), (false, true, true));
        assert_eq!(settings.directory, ".");
        assert!(warnings.is_empty());
    }

    #[test]
    fn a_bad_value_names_the_accepted_ones_and_the_default() {
        let (settings, warnings) = read(&[("TAU_CALLPATH_DEPTH", "-1")]);
        assert_eq!(settings.path_depth(), 256);
        let expected = "TAU_CALLPATH_DEPTH=\"-1\" is not understood (expected a whole number from 0 to 4294967295); \
                        using the default, 256";
        assert_eq!(warnings, [expected]);
    }

    #[test]
    fn depths_below_two_act_as_two() {
        assert_eq!(read(&[("TAU_CALLPATH_DEPTH", "0")]).0.path_depth(), 2);
    }

    #[test]
    fn only_an_explicit_matrix_overrides_message_tracking() {
        let flags = |variables| {
            let settings = read(variables).0;
            (settings.track_messages, settings.comm_matrix)
        };
        assert_eq!(flags(&[("TAU_TRACK_MESSAGE", "0")]), (false, false));
        assert_eq!(flags(&[("TAU_TRACK_MESSAGE", "0"), ("TAU_COMM_MATRIX", "1")]), (true, true));
        assert_eq!(flags(&[("TAU_COMM_MATRIX", "0")]), (true, false));
    }
}
