//! Makes a rank's files this process's own, and clears an earlier run's away.

use super::Output;
use crate::counters;
use crate::mpi::World;
use crate::process::place::RankSource;
use crate::process::trace::home::Home;
use crate::process::{leftovers, run, signals, warnings};

impl Output {
    pub(super) fn prepare(&mut self) {
        if !self.place.is_owner {
            return;
        }
        if let Err(error) = self.place.prepare_directory() {
            self.take_refuge(&error, |_, _| Ok(()));
        }
        self.take_place();
    }

    /// Tells other processes that these files are taken. A bystander takes nothing before it writes.
    pub(crate) fn take_place(&mut self) {
        crate::kernel::node::start(&self.place);
        if self.place.is_owner && !run::is_bystander() {
            self.place.mark_as_taken();
            self.trace.iter().for_each(|trace| trace.take(&self.place));
            if run::turn_to_write(&self.place).is_some_and(|turn| turn.follows_bystander) {
                self.claim();
            }
        }
    }

    pub(crate) fn join_world(&mut self, world: World) {
        let before = self.place.clone();
        self.place.join(world);
        self.trace.iter_mut().for_each(|trace| trace.join(world));
        signals::set_has_peers(world.size > 1);
        self.resting.clear();
        let was_bystander = run::stop_standing_by();
        if was_bystander || (&before.directory, before.is_owner) != (&self.place.directory, self.place.is_owner) {
            self.prepare();
        } else if self.place.is_owner {
            run::turn_to_write(&self.place);
        }
        if self.place.lacks_job_id() {
            let sentence = "this launcher gives no job id, so %j in PROFILEDIR stands for \"job\"";
            warnings::warn_for_job(world.rank, "Job id", sentence);
        }
        // Now rather than at the end, so that a rank that is killed leaves a gap and not an earlier run's numbers.
        self.is_claimed = false;
        self.claim();
    }

    fn claim(&mut self) {
        if !self.place.is_owner || std::mem::replace(&mut self.is_claimed, true) {
            return;
        }
        let in_use = counters::directories(&self.place.directory);
        if self.place.rank_source == RankSource::Launcher && leftovers::rank_has_written(&self.place, &in_use) {
            self.place.is_owner = false;
        } else {
            let is_covered = leftovers::remove(&self.place, &in_use);
            Home::remove_leftovers(self.trace.as_ref(), &self.place, is_covered);
        }
    }

    pub(super) fn take_turn(&mut self) -> Option<run::Turn> {
        let turn = self.place.is_owner.then(|| run::turn_to_write(&self.place))??;
        self.claim();
        Some(turn)
    }
}
