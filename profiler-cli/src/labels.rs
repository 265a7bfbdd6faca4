//! What tables call a row, where that is not its timer's name, and the way back.

use rtau_analysis::ROOT;

/// The root, by its inclusive value.
pub const WHOLE_THREAD: &str = "(whole thread)";
/// The root, by its exclusive value.
pub const OUTSIDE_TIMERS: &str = "(outside every timer)";

pub const SAMPLED: &str = " ~";
pub const ESTIMATED: &str = " [estimated]";
pub const HANDED_OVER: &str = " [handed over]";

/// The name behind a label that was copied from a table.
pub fn timer_name(label: &str) -> &str {
    let marks = [HANDED_OVER, ESTIMATED, SAMPLED];
    match marks.iter().fold(label.trim(), |label, mark| label.strip_suffix(mark).unwrap_or(label)) {
        WHOLE_THREAD | OUTSIDE_TIMERS => ROOT,
        name => name,
    }
}
