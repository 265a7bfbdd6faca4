//! The settings that say when to save, and the names of signals.

use std::ffi::OsStr;
use std::time::Duration;

use super::values::Setting;
use crate::sys::signal::Signal;

const ENDING: [(&str, Signal); 17] = [
    ("PIPE", libc::SIGPIPE),
    ("XFSZ", libc::SIGXFSZ),
    ("VTALRM", libc::SIGVTALRM),
    ("PROF", libc::SIGPROF),
    ("IO", libc::SIGIO),
    ("PWR", libc::SIGPWR),
    ("STKFLT", libc::SIGSTKFLT),
    ("TRAP", libc::SIGTRAP),
    ("SYS", libc::SIGSYS),
    ("TERM", libc::SIGTERM),
    ("INT", libc::SIGINT),
    ("XCPU", libc::SIGXCPU),
    ("ABRT", libc::SIGABRT),
    ("SEGV", libc::SIGSEGV),
    ("BUS", libc::SIGBUS),
    ("FPE", libc::SIGFPE),
    ("ILL", libc::SIGILL),
];

const FOR_DUMPS: [(&str, Signal); 7] = [
    ("USR1", libc::SIGUSR1),
    ("USR2", libc::SIGUSR2),
    ("HUP", libc::SIGHUP),
    ("QUIT", libc::SIGQUIT),
    ("ALRM", libc::SIGALRM),
    ("URG", libc::SIGURG),
    ("CONT", libc::SIGCONT),
];

pub(crate) fn name(signal: Signal) -> String {
    let known = ENDING.iter().chain(&FOR_DUMPS).find(|(_, number)| *number == signal);
    known.map_or_else(|| signal.to_string(), |(name, _)| format!("SIG{name}"))
}

/// The signal that asks for a save, if any.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct DumpSignal(pub(crate) Option<Signal>);

impl Setting for DumpSignal {
    const ACCEPTED: &'static str =
        "USR1, USR2, HUP, QUIT, ALRM, URG, CONT, the number of one of these or of a real-time signal, or none";

    fn parse(text: &OsStr) -> Option<Self> {
        let text = text.to_string_lossy().trim().to_uppercase();
        if matches!(text.as_str(), "NONE" | "OFF" | "0") {
            return Some(Self(None));
        }
        let (name, number) = (text.strip_prefix("SIG").unwrap_or(&text), text.parse().ok());
        let named = FOR_DUMPS.iter().find(|known| known.0 == name || Some(known.1) == number).map(|known| known.1);
        let real_time = number.filter(|number| (libc::SIGRTMIN()..=libc::SIGRTMAX().min(64)).contains(number));
        named.or(real_time).map(|signal| Self(Some(signal)))
    }

    fn show(&self) -> String {
        self.0.map_or_else(|| "none".to_owned(), name)
    }
}

/// When periodic saves are made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Periodic {
    /// Less and less often, and as the job's size allows.
    Auto,
    Every(Interval),
}

impl Setting for Periodic {
    const ACCEPTED: &'static str = "auto, seconds from 0.01 to 1000000, or 0 for never";

    fn parse(text: &OsStr) -> Option<Self> {
        let is_auto = text.to_string_lossy().trim().eq_ignore_ascii_case("auto");
        if is_auto { Some(Self::Auto) } else { Interval::parse(text).map(Self::Every) }
    }

    fn show(&self) -> String {
        if let Self::Every(interval) = self { interval.show() } else { "auto".to_owned() }
    }
}

/// A length of time, or none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Interval(pub(crate) Option<Duration>);

impl Setting for Interval {
    const ACCEPTED: &'static str = "seconds from 0.01 to 1000000, or 0 for never";

    fn parse(text: &OsStr) -> Option<Self> {
        let text = text.to_string_lossy().trim().to_lowercase();
        let seconds = if text == "off" { 0.0 } else { text.strip_suffix('s').unwrap_or(&text).trim().parse().ok()? };
        match seconds {
            0.0 => Some(Self(None)),
            0.01..=1e6 => Some(Self(Some(Duration::from_secs_f64(seconds)))),
            _ => None,
        }
    }

    fn show(&self) -> String {
        self.0.unwrap_or_default().as_secs_f64().to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dump_signal_is_named_as_for_kill_but_cannot_be_one_that_ends_the_run() {
        let parse = |text: &str| DumpSignal::parse(text.as_ref()).map(|signal| signal.show());
        for text in ["USR2", " sigusr2\r", &libc::SIGUSR2.to_string()] {
            assert_eq!(parse(text).as_deref(), Some("SIGUSR2"));
        }
        assert_eq!([parse("40"), parse("None")], [Some("40".into()), Some("none".into())]);
        assert!(["TERM", "KILL", "9", "11", "32", "65", "-1", "SIG"].iter().all(|text| parse(text).is_none()));
    }

    #[test]
    fn an_interval_is_a_bounded_number_of_seconds() {
        let parse = |text: &str| Interval::parse(text.as_ref()).map(|interval| interval.0.map(|time| time.as_millis()));
        assert_eq!([parse("30"), parse(" 0.5 S"), parse("0")], [Some(Some(30_000)), Some(Some(500)), Some(None)]);
        assert!(["-1", "0.001", "1e300", "nan", "inf", "5ms", "1,5"].iter().all(|text| parse(text).is_none()));
    }
}
