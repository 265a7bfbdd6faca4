//! The command line as it is recorded, and the bound on any recorded value.

use rtau_writer::secrets;

const MAX_VALUE_BYTES: usize = 64 * 1024;

pub(crate) fn command_line() -> String {
    let arguments: Vec<_> = std::env::args_os().map(|argument| argument.to_string_lossy().into_owned()).collect();
    shorten(secrets::mask_command(&arguments))
}

pub(crate) fn shorten(mut value: String) -> String {
    if value.len() > MAX_VALUE_BYTES {
        value.truncate(value.floor_char_boundary(MAX_VALUE_BYTES));
        value.push_str(" [cut]");
    }
    value
}
