//! Time in `MPI_File_*` calls.

use crate::diagnosis::claim::{Blamed, Claim, Subject, Words};
use crate::diagnosis::evidence::{CallSite, Evidence};
use crate::diagnosis::phrases;
use crate::names::Role;
use crate::words::{code, duration, percent};
use crate::{Spread, TimerId};

/// The share of the run that must be lost.
const THRESHOLD: f64 = 0.2;
/// The share of the run at which a difference between ranks is worth naming.
const UNEVEN: f64 = 0.05;

pub(super) struct FileIo {
    loss: f64,
    /// Never empty.
    calls: Vec<CallSite>,
    /// A call in which a few ranks read or write for all, while the others wait for them.
    uneven: Option<(TimerId, Spread)>,
}

pub(super) fn find(Evidence { summary, load, calls, .. }: &Evidence) -> Option<FileIo> {
    let loss = calls.file_time;
    let own = calls.files.iter().filter(|(id, _)| summary.names.class(*id).role == Role::OwnFile);
    let longest = own.map(|(id, row)| (*id, row.inclusive)).max_by(|a, b| a.1.max.total_cmp(&b.1.max));
    let uneven =
        longest.filter(|(_, time)| time.max >= 1.5 * time.mean && load.matters(loss.min(time.max - time.mean), UNEVEN));
    let calls = || CallSite::largest(summary, load.mpi_scope, &calls.files);
    (uneven.is_some() || load.matters(loss, THRESHOLD)).then(|| FileIo { loss, calls: calls(), uneven })
}

impl Claim for FileIo {
    fn subject(&self) -> Subject {
        Subject::Run
    }

    fn saving_us(&self) -> Option<f64> {
        Some(self.loss)
    }

    fn ranks(&self) -> Vec<u32> {
        self.uneven.iter().map(|(_, time)| time.max_rank).collect()
    }

    fn timer(&self) -> Option<Blamed> {
        Some(Blamed::Timer(self.uneven.map_or(self.calls[0].call, |(call, _)| call)))
    }

    fn words(&self, Evidence { summary, load, .. }: &Evidence) -> Words {
        let (headline, detail) = match self.uneven {
            Some((call, time)) => (
                format!(
                    "File I/O is uneven: rank {} spends {} in {}, and the mean is {}.",
                    time.max_rank,
                    duration(time.max),
                    code(&summary.names.timer(call).name),
                    duration(time.mean)
                ),
                "The other ranks probably wait for it. Collective file calls share the work.".to_owned(),
            ),
            None => (
                format!(
                    "File I/O through MPI takes {}, {} of the run.",
                    duration(self.loss),
                    percent(self.loss / load.run)
                ),
                format!("On average a rank spends {}.", phrases::times_in(&summary.names, &self.calls)),
            ),
        };
        Words { headline, details: vec![detail], gist: None }
    }
}
