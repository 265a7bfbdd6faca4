//! Which files are this process's: its directory, its rank, and whether it may write at all.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use rtau_writer::runs::{Origin, RankFiles, RunDirectory};
use rtau_writer::{ThreadId, keys};

use super::command_line::command_line;
use super::helpers;
use super::launcher::{Launch, short_id};
use super::layout::Layout;
use crate::sys::os;

/// This process's place in `MPI_COMM_WORLD`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct World {
    /// Counted from 0.
    pub rank: u32,
    /// The number of ranks.
    pub size: u32,
    /// Whether `MPI_Comm_spawn` started it.
    pub spawned: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum RankSource {
    Mpi,
    Launcher,
    /// The process runs alone, as rank 0.
    None,
}

impl RankSource {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Mpi => keys::RANK_FROM_MPI,
            Self::Launcher => "launcher",
            Self::None => "none",
        }
    }
}

#[derive(Clone)]
pub(crate) struct Place {
    /// Absolute, so that a later `chdir` does not move the profiles.
    pub(crate) directory: PathBuf,
    pub(crate) rank: u32,
    pub(crate) size: Option<u32>,
    pub(crate) rank_source: RankSource,
    pub(crate) run_id: Option<String>,
    /// False for a helper process, whose files would replace those of the process that it serves.
    pub(crate) is_owner: bool,
    /// Whether an MPI program of the same launch has this rank's files. It stays where readers look first.
    pub(crate) follows_mpi_program: bool,
    /// When measuring began. It marks the files as this process's.
    pub(crate) started: SystemTime,
    pub(crate) layout: Layout,
    /// The id of the run that this process makes if it runs alone.
    own_id: String,
    /// `PROFILEDIR`, made absolute but not yet expanded.
    pattern: (PathBuf, OsString),
    /// `RTAU_KERNEL_DIR`, which is expanded alike.
    kernel_pattern: Option<OsString>,
    launch: Option<Launch>,
}

const MARKER: &str = "rtau-owner";
/// Set by `rtau cargo`, under which every program of a workspace records, though nobody chose a directory for each.
const UNDER_CARGO: &std::ffi::CStr = c"RTAU_CARGO_RUN";

impl Place {
    pub(crate) fn find(pattern: &OsStr, kernel_pattern: Option<OsString>) -> Self {
        let launch = Launch::detect();
        let markers = inherited_markers();
        // A rank's children inherit its variables, but are not that rank.
        let slot = slot_label(launch.as_ref());
        let own_launch = launch.as_ref().filter(|_| !markers.iter().any(|marker| marker.contains(&slot)));
        let mut place = Self {
            directory: PathBuf::new(),
            rank: own_launch.map_or(0, |launch| launch.rank),
            size: own_launch.map_or(Some(1), |launch| launch.size),
            rank_source: if own_launch.is_some() { RankSource::Launcher } else { RankSource::None },
            run_id: own_launch.and_then(|launch| launch.job.clone()),
            follows_mpi_program: false,
            layout: Layout::default(),
            started: SystemTime::now(),
            own_id: (helpers::run_id().filter(|_| helpers::is_launched()))
                .unwrap_or_else(|| short_id((std::process::id(), SystemTime::now()))),
            is_owner: true,
            pattern: (std::env::current_dir().unwrap_or_default(), pattern.to_owned()),
            kernel_pattern,
            launch: launch.clone(),
        };
        place.name_run();
        place.directory = place.expand_pattern();
        if let (None, Some(directory)) = (own_launch, directory_label(&place.directory)) {
            place.is_owner = !markers.iter().any(|marker| marker.contains(&directory));
        }
        if !place.is_owner && os::has_variable(UNDER_CARGO) {
            place.is_owner = true;
            place.step_aside();
        }
        place
    }

    /// That of a child of `fork`, which is a run of its own.
    pub(crate) fn of_child(&self) -> Self {
        let own_id = short_id((std::process::id(), SystemTime::now()));
        let mut place = Self { rank: 0, size: Some(1), rank_source: RankSource::None, own_id, ..self.clone() };
        place.is_owner |= place.is_per_process();
        place.name_run();
        place.directory = place.expand_pattern();
        place
    }

    /// A program that runs alone is a run of its own, even under a launcher, whose shell may start many. Mere helpers
    /// count as the `rtau run` that they are under.
    pub(crate) fn name_run(&mut self) {
        if self.size == Some(1) {
            self.run_id =
                Some(helpers::run_id().filter(|_| helpers::is_helper()).unwrap_or_else(|| self.own_id.clone()));
        }
    }

    /// Where this process's files go now.
    pub(crate) fn files(&self) -> RunDirectory {
        self.files_in(&self.directory)
    }

    /// The same in another directory.
    pub(crate) fn files_in(&self, directory: &Path) -> RunDirectory {
        let started = self.started.duration_since(UNIX_EPOCH).ok().map(|time| time.as_micros() as u64);
        let has_mpi = self.rank_source == RankSource::Mpi;
        let origin = Origin { is_rtau: true, run: self.run_id.clone(), size: self.size, has_mpi, started };
        let files = RunDirectory::open(directory, origin);
        if self.follows_mpi_program { files.beside_latest(self.rank) } else { files }
    }

    /// This rank's part of `directory`.
    pub(super) fn rank_files(&self, directory: RunDirectory) -> RankFiles {
        RankFiles { directory, rank: self.rank, folders: self.layout.folders() }
    }

    /// Copies this rank's text profiles to `<prefix>.N.C.T` beside them.
    pub(crate) fn copy_profiles(&self, threads: u32, prefix: &str) -> io::Result<()> {
        let (files, prefix) = (self.files(), prefix.replace('/', "_"));
        for folder in self.layout.folders().into_iter().filter(|_| self.is_owner && prefix != "profile") {
            for id in (0..threads).map(|thread| ThreadId { rank: self.rank, context: 0, thread }) {
                let profile = files.path(folder.join(id.file_name()));
                if profile.exists() {
                    fs::copy(&profile, profile.with_file_name(format!("{prefix}.{id}")))?;
                }
            }
        }
        Ok(())
    }

    /// Starts the run here, and moves the earlier one aside.
    pub(super) fn claim(&self, follows_helper: bool) {
        self.rank_files(self.files()).claim(follows_helper, |directory| {
            if !self.follows_mpi_program {
                let _ = directory.write_record(&command_line(), helpers::run_id().as_deref());
            }
        });
    }

    /// Moves to a directory of this process's own, below the one that an ancestor has.
    fn step_aside(&mut self) {
        self.pattern.1 = Path::new(&self.pattern.1).join("child-%p").into();
        self.directory = self.expand_pattern();
    }

    /// The same process's place in another directory.
    pub(crate) fn with_pattern(&self, pattern: &OsStr) -> Self {
        let mut place = Self { pattern: (self.pattern.0.clone(), pattern.to_owned()), ..self.clone() };
        place.directory = place.expand_pattern();
        if let (RankSource::None, Some(directory)) = (self.rank_source, directory_label(&place.directory)) {
            match inherited_markers().iter().any(|marker| marker.contains(&directory)) {
                true if os::has_variable(UNDER_CARGO) => place.step_aside(),
                is_taken => place.is_owner &= !is_taken,
            }
        }
        place
    }

    /// Whether the directory's name has `%p`.
    pub(crate) fn is_per_process(&self) -> bool {
        self.pattern.1.to_string_lossy().replace("%%", "").contains("%p")
    }

    /// Takes the rank from MPI, which knows better than any variable.
    pub(crate) fn join(&mut self, world: World) {
        // A helper that calls `MPI_Init` on its own gets a world of one, and remains a helper.
        self.is_owner |= world.size > 1 || world.spawned;
        self.launch = Launch::in_world(self.launch.take(), world.size, world.spawned);
        if world.size > 1 {
            self.run_id = self.launch.as_ref().and_then(|launch| launch.job.clone());
        }
        (self.rank, self.size, self.rank_source) = (world.rank, Some(world.size), RankSource::Mpi);
        self.follows_mpi_program = false;
        self.name_run();
        self.directory = self.expand_pattern();
        if world.spawned {
            // A spawned job counts its ranks from 0 again.
            self.directory.push(format!("spawned-{}", self.job_id()));
        }
    }

    /// Whether `%j` is asked for, but has no value that tells this job from others.
    pub(crate) fn lacks_job_id(&self) -> bool {
        self.run_id.is_none() && self.pattern.1.to_string_lossy().replace("%%", "").contains("%j")
    }

    /// Creates the directory and checks that it can be written.
    pub(crate) fn prepare_directory(&self) -> io::Result<()> {
        fs::create_dir_all(&self.directory)?;
        os::check_writable(&self.directory)
    }

    /// Lets descendants see that the directory and the rank are taken. Unlike a variable, a descriptor reaches them
    /// through a cleared environment, and can be set up while other threads run.
    pub(crate) fn mark_as_taken(&self) {
        let directory = directory_label(&self.directory).unwrap_or_default();
        os::leave_marker_for_descendants(&format!("{} {directory} {}", own_marker(), slot_label(self.launch.as_ref())));
    }

    /// Where the node's profiles go, if not beside the rank's.
    pub(crate) fn kernel_directory(&self) -> Option<PathBuf> {
        Some(self.pattern.0.join(expand(self.kernel_pattern.as_ref()?, std::process::id(), self.job_id())))
    }

    fn job_id(&self) -> &str {
        let of_launcher = self.launch.as_ref().and_then(|launch| launch.job.as_deref());
        of_launcher.or(self.run_id.as_ref().map(|_| self.own_id.as_str())).unwrap_or("job")
    }

    fn expand_pattern(&self) -> PathBuf {
        let (base, pattern) = &self.pattern;
        base.join(expand(pattern, std::process::id(), self.job_id())).components().collect()
    }
}

fn slot_label(launch: Option<&Launch>) -> String {
    launch.map_or_else(String::new, |launch| format!("[rank {} of {}]", launch.rank, short_id(&launch.job)))
}

pub(crate) fn directory_label(directory: &Path) -> Option<String> {
    fs::metadata(directory).ok().map(|metadata| format!("[directory {}:{}]", metadata.dev(), metadata.ino()))
}

fn own_marker() -> String {
    format!("{MARKER} [process {}]", std::process::id())
}

/// Not those that this process left before an `exec`.
fn inherited_markers() -> Vec<String> {
    let is_anothers = |name: &str| name.starts_with(MARKER) && !name.starts_with(&own_marker());
    let descriptors = fs::read_dir("/proc/self/fd").into_iter().flatten().flatten();
    let targets = descriptors.filter_map(|entry| fs::read_link(entry.path()).ok()?.into_os_string().into_string().ok());
    targets.filter(|target| target.strip_prefix("/memfd:").is_some_and(is_anothers)).collect()
}

fn expand(pattern: &OsStr, pid: u32, job: &str) -> OsString {
    let mut expanded = Vec::new();
    let mut rest = pattern.as_bytes();
    while let [first, tail @ ..] = rest {
        let (text, after) = match (first, tail) {
            (b'%', [b'p', after @ ..]) => (pid.to_string().into_bytes(), after),
            (b'%', [b'j', after @ ..]) => (job.into(), after),
            (b'%', [b'%', after @ ..]) => (vec![b'%'], after),
            _ => (vec![*first], tail),
        };
        expanded.extend(text);
        rest = after;
    }
    OsString::from_vec(expanded)
}

#[cfg(test)]
mod tests {
    #[test]
    fn percent_signs_expand_once_and_unknown_ones_stay() {
        assert_eq!(super::expand("a/%j-%p/%%p/100%/%x%".as_ref(), 42, "7.0"), "a/7.0-42/%p/100%/%x%");
    }
}
