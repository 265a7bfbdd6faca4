//! How a setting's text becomes a value.

use std::ffi::{OsStr, OsString};
use std::num::NonZeroU32;

/// A type that a setting can have.
pub(crate) trait Setting: Sized {
    /// Completes "expected …".
    const ACCEPTED: &'static str;
    fn parse(text: &OsStr) -> Option<Self>;
    fn show(&self) -> String;
}

/// Stray spaces and letter case do not matter in a word or a number.
pub(crate) fn word(text: &OsStr) -> String {
    text.to_string_lossy().trim().to_lowercase()
}

impl Setting for bool {
    const ACCEPTED: &'static str = "1, on, yes, true, 0, off, no or false";

    fn parse(text: &OsStr) -> Option<Self> {
        match word(text).as_str() {
            "1" | "on" | "yes" | "true" => Some(true),
            "0" | "off" | "no" | "false" => Some(false),
            _ => None,
        }
    }

    fn show(&self) -> String {
        if *self { "on" } else { "off" }.to_owned()
    }
}

impl Setting for u32 {
    const ACCEPTED: &'static str = "a whole number from 0 to 4294967295";

    fn parse(text: &OsStr) -> Option<Self> {
        word(text).parse().ok()
    }

    fn show(&self) -> String {
        self.to_string()
    }
}

impl Setting for NonZeroU32 {
    const ACCEPTED: &'static str = "a whole number from 1 to 4294967295";

    fn parse(text: &OsStr) -> Option<Self> {
        Self::new(u32::parse(text)?)
    }

    fn show(&self) -> String {
        self.to_string()
    }
}

impl Setting for OsString {
    const ACCEPTED: &'static str = "any text";

    fn parse(text: &OsStr) -> Option<Self> {
        Some(text.to_owned())
    }

    fn show(&self) -> String {
        self.to_string_lossy().into_owned()
    }
}

impl<T: Setting> Setting for Option<T> {
    const ACCEPTED: &'static str = T::ACCEPTED;

    fn parse(text: &OsStr) -> Option<Self> {
        T::parse(text).map(Some)
    }

    fn show(&self) -> String {
        self.as_ref().map_or_else(|| "unset".to_owned(), T::show)
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Microseconds(pub(crate) f64);

impl Setting for Microseconds {
    const ACCEPTED: &'static str = "a number of microseconds, such as 10 or 0.5";

    fn parse(text: &OsStr) -> Option<Self> {
        word(text).parse().ok().filter(|number| (0.0..1e12).contains(number)).map(Self)
    }

    fn show(&self) -> String {
        self.0.to_string()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ClockChoice {
    /// The raw counter where the kernel trusts it.
    Auto,
    Monotonic,
}

impl Setting for ClockChoice {
    const ACCEPTED: &'static str = "auto or monotonic";

    fn parse(text: &OsStr) -> Option<Self> {
        [Self::Auto, Self::Monotonic].into_iter().find(|choice| choice.show() == word(text))
    }

    fn show(&self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// The value of `TAU_PROFILE_FORMAT`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    /// A file for each thread.
    Profile,
    Merged,
}

impl Setting for Format {
    const ACCEPTED: &'static str = "profile or merged";

    fn parse(text: &OsStr) -> Option<Self> {
        let is_named = |format: &Self| format.show().eq_ignore_ascii_case(text.to_string_lossy().trim());
        [Self::Profile, Self::Merged].into_iter().find(is_named)
    }

    fn show(&self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// The value of `RTAU_KERNEL`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extent {
    Off,
    Threads,
    /// The threads, and all other processes too.
    Node,
}

impl Setting for Extent {
    const ACCEPTED: &'static str = "1, on, yes, true, node, 0, off, no or false";

    fn parse(text: &OsStr) -> Option<Self> {
        match bool::parse(text) {
            Some(is_on) => Some(if is_on { Self::Threads } else { Self::Off }),
            None => text.to_str()?.trim().eq_ignore_ascii_case("node").then_some(Self::Node),
        }
    }

    fn show(&self) -> String {
        if *self == Self::Node { "node".to_owned() } else { (*self == Self::Threads).show() }
    }
}
