//! Makes a rank's files this process's own, and moves an earlier run's aside.

use super::Output;
use crate::mpi::World;
use crate::process::earlier_runs::RankFiles;
use crate::process::place::{Place, RankSource};
use crate::process::{launcher, run, saver, signals, warnings};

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

    /// Tells other processes that these files are taken, and starts the run, so that an earlier one cannot pass for it
    /// if it is killed. A bystander takes nothing before it writes, but the one that was launched stands for the run.
    pub(crate) fn take_place(&mut self) {
        self.place.name_run();
        self.trace.iter_mut().for_each(|trace| trace.place.name_run());
        crate::kernel::node::start(&self.place);
        if !self.place.is_owner {
            return;
        }
        let turn = (!run::is_bystander()).then(|| {
            self.place.mark_as_taken();
            self.trace.iter().for_each(|trace| trace.take(&self.place));
            run::turn_to_write(&self.place)
        });
        // A spawned job learns its directory in `MPI_Init`.
        let is_placed = self.place.rank_source == RankSource::Mpi || !launcher::is_spawned();
        if is_placed && (turn.is_some() || run::is_launched()) {
            self.claim(turn.flatten().is_some_and(|turn| turn.follows_bystander));
        }
    }

    pub(crate) fn join_world(&mut self, world: World) {
        let before = self.place.clone();
        self.place.join(world);
        self.trace.iter_mut().for_each(|trace| trace.join(world));
        saver::set_place(world.rank, Some(world.size));
        signals::set_has_peers(world.size > 1);
        self.resting.clear();
        if (&before.directory, before.rank, &before.run_id)
            != (&self.place.directory, self.place.rank, &self.place.run_id)
        {
            RankFiles::new(&before, before.files()).withdraw();
        }
        self.is_claimed = false;
        let was_bystander = run::stop_standing_by();
        if was_bystander || (&before.directory, before.is_owner) != (&self.place.directory, self.place.is_owner) {
            self.prepare();
        } else {
            self.take_turn();
        }
        if self.place.lacks_job_id() {
            let sentence = "this launcher gives no job id, so %j in PROFILEDIR stands for \"job\"";
            warnings::warn_for_job(world.rank, "Job id", sentence);
        }
    }

    fn claim(&mut self, follows_bystander: bool) {
        if std::mem::replace(&mut self.is_claimed, true) && !follows_bystander {
            return;
        }
        let follows_mpi_program = self.place.follows_mpi_program
            || self.place.rank_source == RankSource::Launcher
                && RankFiles::new(&self.place, self.place.files()).holds_mpi_program();
        self.place.follows_mpi_program = follows_mpi_program;
        self.trace.iter_mut().for_each(|trace| trace.place.follows_mpi_program = follows_mpi_program);
        self.places().for_each(|place| RankFiles::new(place, place.files()).claim(follows_bystander));
        if let Some(directory) = self.place.kernel_directory().filter(|_| self.place.rank == 0) {
            RankFiles::new(&self.place, self.place.files_in(&directory)).sweep_nodes();
        }
    }

    /// Takes this process's files along if a later run has started in their directory.
    pub(super) fn follow_run(&self) {
        self.places().for_each(|place| RankFiles::new(place, place.files()).follow());
    }

    /// That of the profiles, and that of the trace if it is elsewhere.
    fn places(&self) -> impl Iterator<Item = &Place> {
        let of_trace = self.trace.iter().map(|trace| &trace.place);
        of_trace.filter(|place| place.is_owner && place.directory != self.place.directory).chain([&self.place])
    }

    pub(super) fn take_turn(&mut self) -> Option<run::Turn> {
        let turn = self.place.is_owner.then(|| run::turn_to_write(&self.place))??;
        self.claim(turn.follows_bystander);
        self.follow_run();
        Some(turn)
    }
}
