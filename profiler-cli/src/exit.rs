//! How a command's result becomes a message and an exit status.
//!
//! 0 is success, 1 a failure, and 2 a wrong command line. A command returns any other status itself.

use std::io;
use std::process::ExitCode;

use crate::terminal;

/// What every command returns.
pub type Outcome = anyhow::Result<ExitCode>;

pub fn status(outcome: Outcome) -> ExitCode {
    match outcome {
        Ok(status) => status,
        // The reader, such as `head`, has all that it wants.
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            terminal::complain("error", &format!("{error:#}"));
            ExitCode::FAILURE
        }
    }
}

/// Ends as clap does, for a conflict between arguments that it cannot see.
pub fn refuse(conflict: &str) -> ! {
    clap::Error::raw(clap::error::ErrorKind::ArgumentConflict, format!("{conflict}\n")).exit()
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>()).any(|io| io.kind() == io::ErrorKind::BrokenPipe)
}
