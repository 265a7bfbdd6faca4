//! The check runs under no sanitizer.

pub(crate) struct Overlooked;

impl Overlooked {
    pub(crate) fn begin() -> Self {
        Self
    }
}
