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
    ($($name:literal $field:ident: $type:ty = $default:expr,)*) => {
        pub(crate) struct Settings {
            $(pub(crate) $field: $type,)*
        }

        impl Settings {
            const NAMES: &[&str] = &[$($name),*];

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

// `docs/settings.md` explains each.
settings! {
    "PROFILEDIR" directory: OsString = ".".into(),
    "TAU_PROFILE" profile: bool = true,
    "TAU_PROFILE_FORMAT" format: Format = Format::Profile,
    "RTAU_MERGE_TIMEOUT" merge_timeout: NonZeroU32 = const { NonZeroU32::new(60).unwrap() },
    "TAU_CALLPATH" callpath: bool = true,
    "TAU_CALLPATH_DEPTH" callpath_depth: u32 = crate::record::tree::Bounds::DEFAULT.depth,
    "TAU_METRICS" metrics: Option<OsString> = None,
    "TAU_TRACK_MESSAGE" track_messages: bool = true,
    "TAU_COMM_MATRIX" comm_matrix: bool = true,
    "TAU_SELECT_FILE" select_file: Option<OsString> = None,
    "TAU_THROTTLE" throttle: bool = false,
    "TAU_THROTTLE_NUMCALLS" throttle_calls: u32 = 100_000,
    "TAU_THROTTLE_PERCALL" throttle_microseconds: Option<Microseconds> = None,
    "TAU_SAMPLING" sampling: bool = os::has_variable(c"RTAU_RUN_PID"),
    "TAU_EBS_UNWIND" unwinds: bool = true,
    "TAU_EBS_SOURCE" sample_source: OsString = rtau_writer::keys::SAMPLE_TIMER.into(),
    "TAU_EBS_PERIOD" sample_period: Option<NonZeroU32> = None,
    "RTAU_KERNEL" kernel: Extent = Extent::Off,
    "RTAU_KERNEL_DIR" kernel_directory: Option<OsString> = None,
    "TAU_TRACE" trace: bool = false,
    "TRACEDIR" trace_directory: Option<OsString> = None,
    "TAU_MAX_RECORDS" trace_records: NonZeroU32 = const { NonZeroU32::new(1 << 16).unwrap() },
    "RTAU_TRACE_LIMIT" trace_limit: Limit = Limit(1 << 30),
    "TAU_SYNCHRONIZE_CLOCKS" synchronize_clocks: bool = true,
    "RTAU_TRACE_WAIT" trace_wait: Interval = Interval(Some(std::time::Duration::from_secs(10))),
    "RTAU_PHASES" phases: bool = true,
    "TAU_VERBOSE" verbose: bool = false,
    "RTAU_IO" io: bool = false,
    "RTAU_PERFSTUBS" perfstubs: bool = false,
    "TAU_TRACK_SIGNALS" track_signals: bool = true,
    "RTAU_SNAPSHOT_INTERVAL" periodic: Periodic = Periodic::Auto,
    "RTAU_DUMP_SIGNAL" dump_signal: DumpSignal = DumpSignal(None),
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
