//! Finds out whether every rank of the job traces.
//!
//! MPI cannot ask: a rank that does not trace would take the question for a message or a collective of the program's.
//! Nor can a rank watch for another's file, because NFS remembers for a minute that a file was missing. But the server
//! decides who creates a file first, so the ranks use only that:
//!
//! 1. They meet in pairs. The first of a pair creates a file and stays behind. The second fails to, and goes on to meet
//!    the second of the next pair. One rank gets through all rounds, and only if all have come.
//! 2. The verdict is a symbolic link, which only one rank can create. That last rank tries to put its own number
//!    there, and a rank that has waited long enough tries "no".
//! 3. A number means that all ranks are waiting inside `MPI_Init`, so it is safe to wake them with a message.
//!
//! ```text
//! rank 0 ─ creates 4-0, waits
//! rank 1 ─ finds 4-0 ─ creates 2-0, waits
//! rank 3 ─ creates 4-1, waits
//! rank 2 ─ finds 4-1 ─ finds 2-0 ─ verdict "2" ─ wakes 3 and 0; 3 wakes 1
//! ```
//!
//! A waiting rank only looks whether a message has come, and takes it once the verdict says that it is rtau's.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rtau_writer::transport::Transport;

pub(super) struct RollCall(PathBuf);

impl RollCall {
    pub(super) fn new(directory: &Path, run_id: Option<&str>) -> Self {
        Self(directory.join(format!(".rtau-roll-call-{}", run_id.unwrap_or("job").replace('/', "_"))))
    }

    /// Whether all ranks have come here within `patience`. `limit` bounds each wait once they have.
    pub(super) fn answer(&self, job: &dyn Transport, patience: Duration, limit: Duration) -> bool {
        let (rank, size) = job.place();
        let is_last = self.arrive(rank, size).is_ok_and(|is_last| {
            if !is_last {
                let _ = job.await_wake_up(patience);
            }
            is_last
        });
        let Some(last) = self.decide(is_last.then_some(rank)).filter(|&last| last < size) else { return false };
        // A binary tree, in which ranks are counted from the last one.
        let (size, last) = (u64::from(size), u64::from(last));
        let (position, rank_at) = ((u64::from(rank) + size - last) % size, |at: u64| ((at + last) % size) as u32);
        if position > 0 {
            let _ = job.take_wake_up(rank_at((position - 1) / 2), limit);
        }
        for child in (2 * position + 1..size).take(2) {
            let _ = job.wake_up(rank_at(child), limit);
        }
        true
    }

    /// True for the rank that comes after all others.
    fn arrive(&self, rank: u32, size: u32) -> io::Result<bool> {
        fs::create_dir_all(&self.0)?;
        let (mut index, mut entrants) = (rank, size);
        while entrants > 1 {
            let has_partner = index ^ 1 < entrants;
            if has_partner {
                match File::create_new(self.0.join(format!("{entrants}-{}", index / 2))) {
                    Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                    outcome => return outcome.map(|_| false),
                }
            }
            (index, entrants) = (index / 2, entrants.div_ceil(2));
        }
        Ok(true)
    }

    /// Proposes the last rank, or none, and gives what was proposed first.
    fn decide(&self, last: Option<u32>) -> Option<u32> {
        let verdict = self.0.join("verdict");
        match std::os::unix::fs::symlink(last.map_or("no".into(), |rank| rank.to_string()), &verdict) {
            Ok(()) => last,
            Err(_) => fs::read_link(&verdict).ok()?.to_str()?.parse().ok(),
        }
    }

    /// For when no rank can still be waiting to be woken. The files go at once, or a late rank could find all others
    /// present and their "no" gone.
    pub(super) fn clear(&self) {
        let mut aside = self.0.clone().into_os_string();
        aside.push(format!("-{}.old", std::process::id()));
        let _ = fs::rename(&self.0, &aside).and_then(|()| fs::remove_dir_all(&aside));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_rank_to_arrive_gets_through() {
        let directory = tempfile::tempdir().unwrap();
        for size in [2, 3, 5, 8, 13] {
            // A prime stride visits every rank once.
            for (first, stride) in (0..size).flat_map(|first| [(first, 1), (first, 17), (first, 23)]) {
                let roll_call = RollCall::new(directory.path(), None);
                let arrive = |turn| roll_call.arrive((first + turn * stride) % size, size).unwrap();
                assert_eq!(Vec::from_iter((0..size).filter(|&turn| arrive(turn))), [size - 1]);
                roll_call.clear();
            }
        }
        assert_eq!(fs::read_dir(&directory).unwrap().count(), 0);
    }

    #[test]
    fn ranks_get_one_answer_even_if_one_gives_up_as_the_last_comes() {
        let directory = tempfile::tempdir().unwrap();
        for (run, first, second) in [("prompt", Some(1), None), ("late", None, Some(1))] {
            let roll_call = RollCall::new(directory.path(), Some(run));
            roll_call.arrive(0, 2).unwrap();
            assert_eq!([roll_call.decide(first), roll_call.decide(second)], [first; 2]);
        }
    }
}
