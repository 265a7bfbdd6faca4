//! Makes a rank's files this process's own, and moves an earlier run's aside.

use super::place::{Place, RankSource, World};
use super::trace_place::TracePlace;
use super::writer_log::{Turn, starts_the_run, turn_to_write};
use super::{helpers, launcher};
use crate::settings::warnings;

/// A process's places, and whether it has started its run there.
pub(super) struct Claim {
    pub(super) place: Place,
    pub(super) trace: Option<TracePlace>,
    /// Whether the earlier run has been moved aside.
    is_claimed: bool,
}

impl Claim {
    pub(super) fn new(place: Place, trace: Option<TracePlace>) -> Self {
        Self { place, trace, is_claimed: false }
    }

    /// Tells other processes that these files are taken, and starts the run, so that an earlier one cannot pass for it
    /// if it is killed. A helper takes nothing before it writes, but the one that was launched stands for the run.
    pub(crate) fn take_place(&mut self) {
        self.place.name_run();
        self.trace.iter_mut().for_each(|trace| trace.place.name_run());
        if !self.place.is_owner {
            return;
        }
        let turn = (!helpers::is_helper()).then(|| {
            self.place.mark_as_taken();
            self.trace.iter().for_each(|trace| trace.take(&self.place));
            turn_to_write(&self.place)
        });
        // A spawned job learns its directory in `MPI_Init`.
        let is_placed = self.place.rank_source == RankSource::Mpi || !launcher::is_spawned();
        if is_placed && (turn.is_some() || starts_the_run()) {
            self.claim(turn.flatten().is_some_and(|turn| turn.follows_helper));
        }
    }

    /// Takes the rank from MPI. True if the directory has yet to be prepared and taken.
    pub(super) fn join_world(&mut self, world: World) -> bool {
        let before = self.place.clone();
        self.place.join(world);
        self.trace.iter_mut().for_each(|trace| trace.join(world));
        if (&before.directory, before.rank, &before.run_id)
            != (&self.place.directory, self.place.rank, &self.place.run_id)
        {
            before.rank_files(before.files()).withdraw();
        }
        self.is_claimed = false;
        if self.place.lacks_job_id() {
            let sentence = "this launcher gives no job id, so %j in PROFILEDIR stands for \"job\"";
            warnings::warn_for_job(world.rank, "Job id", sentence);
        }
        helpers::set_helper(false)
            || (&before.directory, before.is_owner) != (&self.place.directory, self.place.is_owner)
    }

    fn claim(&mut self, follows_helper: bool) {
        if std::mem::replace(&mut self.is_claimed, true) && !follows_helper {
            return;
        }
        let follows_mpi_program = self.place.follows_mpi_program
            || self.place.rank_source == RankSource::Launcher
                && self.place.rank_files(self.place.files()).holds_mpi_program();
        self.place.follows_mpi_program = follows_mpi_program;
        self.trace.iter_mut().for_each(|trace| trace.place.follows_mpi_program = follows_mpi_program);
        self.places().for_each(|place| place.claim(follows_helper));
        if let Some(directory) = self.place.kernel_directory().filter(|_| self.place.rank == 0) {
            self.place.rank_files(self.place.files_in(&directory)).sweep_nodes();
        }
    }

    /// Takes this process's files along if a later run has started in their directory.
    pub(super) fn follow_run(&self) {
        self.places().filter(|_| self.is_claimed).for_each(|place| place.rank_files(place.files()).follow());
    }

    /// That of the profiles, and that of the trace if it is elsewhere.
    fn places(&self) -> impl Iterator<Item = &Place> {
        let of_trace = self.trace.iter().map(|trace| &trace.place);
        of_trace.filter(|place| place.is_owner && place.directory != self.place.directory).chain([&self.place])
    }

    pub(super) fn take_turn(&mut self) -> Option<Turn> {
        let turn = self.place.is_owner.then(|| turn_to_write(&self.place))??;
        self.claim(turn.follows_helper);
        self.follow_run();
        Some(turn)
    }
}
