//! Finds out whether every rank of the job traces, without MPI.
//!
//! MPI cannot ask: a rank that does not trace would take the question for a message or a collective of the program's.
//! So each rank leaves a file in a directory, and rank 0 counts them. The verdict is a symbolic link, which only one
//! rank can create. A rank that has waited long enough tries to make it "no", and so all ranks get the same answer.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::sys::thread::{now, sleep};

pub(super) struct RollCall(PathBuf);

const VERDICT: &str = "verdict";
const YES: &str = "yes";

impl RollCall {
    pub(super) fn new(directory: &Path, run_id: Option<&str>) -> Self {
        Self(directory.join(format!(".rtau-roll-call-{}", run_id.unwrap_or("job").replace('/', "_"))))
    }

    /// Whether all `size` ranks have come here.
    pub(super) fn answer(&self, rank: u32, size: u32, patience: Duration) -> bool {
        let (start, verdict) = (now(), self.0.join(VERDICT));
        let is_present = fs::create_dir_all(&self.0).and_then(|()| File::create(self.0.join(rank.to_string()))).is_ok();
        let all_are_present = || fs::read_dir(&self.0).is_ok_and(|entries| entries.count() >= size as usize);
        loop {
            let waited = now() - start;
            let proposal = match () {
                () if !is_present => Some("no"),
                () if rank == 0 && all_are_present() => Some(YES),
                () => (waited >= patience).then_some("no"),
            };
            let is_mine = proposal.is_some_and(|word| std::os::unix::fs::symlink(word, &verdict).is_ok());
            match fs::read_link(&verdict) {
                _ if is_mine => return proposal == Some(YES),
                Ok(word) => return word.as_os_str() == YES,
                Err(_) if proposal.is_some() => return false,
                Err(_) => sleep((waited / 8).clamp(Duration::from_micros(200), Duration::from_millis(100))),
            }
        }
    }

    /// For when no rank can still be waiting for a "yes".
    pub(super) fn clear(&self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_get_one_answer_even_if_one_comes_after_another_has_given_up() {
        const LONG: Duration = Duration::from_secs(600);
        let directory = std::env::temp_dir().join(format!("rtau-roll-call-test-{}", std::process::id()));
        let (prompt, late) = (RollCall::new(&directory, Some("a")), RollCall::new(&directory, Some("b")));
        std::thread::scope(|scope| {
            let other = scope.spawn(|| prompt.answer(1, 2, LONG));
            assert!(prompt.answer(0, 2, LONG) && other.join().unwrap());
        });
        assert!(!late.answer(1, 2, Duration::ZERO) && !late.answer(0, 2, LONG));
        [prompt, late].iter().for_each(RollCall::clear);
        fs::remove_dir(directory).unwrap();
    }
}
