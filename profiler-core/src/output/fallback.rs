//! A private directory for profiles that cannot go where they should.

use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::launcher::short_id;
use super::place::Place;
use crate::settings::warnings;
use crate::sys::os;

pub(super) struct Fallback {
    /// The starting directory, which the nodes share as a rule, and then the temporary one, which they do not and which
    /// may be wiped when the job ends. Read at the start, since another thread may change them during a save.
    parents: Vec<PathBuf>,
    /// Set once files have gone there.
    pub(super) directory: Option<PathBuf>,
    has_failed: bool,
}

impl Fallback {
    pub(super) fn new() -> Self {
        let temporary = std::path::absolute(std::env::temp_dir()).unwrap_or_else(|_| "/tmp".into());
        let mut parents: Vec<_> = std::env::current_dir().into_iter().chain([temporary]).collect();
        parents.dedup();
        Self { parents, directory: None, has_failed: false }
    }

    /// Tries `write` in each fallback directory in turn. Of the ranks that share one, the first to use it says so.
    pub(super) fn try_instead(
        &mut self,
        place: &Place,
        error: &io::Error,
        mut write: impl FnMut(&Path) -> io::Result<()>,
    ) {
        let mut failures = format!("cannot write profiles to {}: {error}", place.directory.display());
        let say = |what: &str| warnings::say(format_args!("{what}; set PROFILEDIR to a writable directory"));
        for parent in &self.parents {
            match self.write_under(parent, place, &mut write) {
                Ok(Private { directory, is_new }) => {
                    if is_new {
                        say(&format!("{failures}; they go to {} on {} instead", directory.display(), host()));
                    }
                    // The user must not find an older save where they were told to look before.
                    if let Some(former) = self.directory.replace(directory.clone()).filter(|it| *it != directory) {
                        place.rank_files(place.files_in(&former)).remove_own_profiles();
                    }
                    return;
                }
                Err(error) => failures += &format!("; nor to {}: {error}", parent.join(name(place)).display()),
            }
        }
        if !std::mem::replace(&mut self.has_failed, true) {
            say(&failures);
        }
    }

    fn write_under(
        &self,
        parent: &Path,
        place: &Place,
        write: impl FnOnce(&Path) -> io::Result<()>,
    ) -> io::Result<Private> {
        let private = match self.directory.clone().filter(|it| it.parent() == Some(parent) && it.exists()) {
            Some(directory) => Private { directory, is_new: false },
            None => Private::open(parent, &name(place), place.started)?,
        };
        // Removing fails, as it should, if any rank has files there.
        write(&private.directory).inspect_err(|_| _ = fs::remove_dir(&private.directory)).map(|()| private)
    }
}

fn name(place: &Place) -> String {
    format!("rtau-{}", place.run_id.clone().unwrap_or_else(|| std::os::unix::process::parent_id().to_string()))
}

fn host() -> String {
    std::fs::read_to_string("/proc/sys/kernel/hostname").map_or("this node".into(), |name| name.trim().to_owned())
}

struct Private {
    directory: PathBuf,
    /// False if another rank has made it, and so has told the user.
    is_new: bool,
}

impl Private {
    /// The ranks of one run share one. Anybody can put things under its name, so one that is there
    /// already must be a real directory that only this user can enter, and no earlier run's.
    fn open(parent: &Path, name: &str, started: SystemTime) -> io::Result<Self> {
        const LAUNCH_TIME: Duration = Duration::from_secs(60);
        let create = |directory: PathBuf| {
            DirBuilder::new().mode(0o700).create(&directory).map(|()| Self { directory, is_new: true })
        };
        let shared = parent.join(name);
        match create(shared.clone()) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            outcome => return outcome,
        }
        let found = fs::symlink_metadata(&shared)?;
        let is_private = found.is_dir() && found.uid() == os::user_id() && found.mode() & 0o077 == 0;
        if is_private && found.modified()? + LAUNCH_TIME >= started {
            return Ok(Self { directory: shared, is_new: false });
        }
        create(parent.join(format!("{name}-{}", short_id((std::process::id(), SystemTime::now())))))
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[test]
    fn ranks_share_a_private_directory_and_only_the_first_speaks() {
        let temporary = tempfile::tempdir().unwrap();
        let [first, second] = [(); 2].map(|()| Private::open(temporary.path(), "run", SystemTime::now()).unwrap());
        assert_eq!((&first.directory, first.is_new, second.is_new), (&second.directory, true, false));
        assert_eq!(first.directory.metadata().unwrap().mode() & 0o777, 0o700);
    }

    #[test]
    fn a_link_an_open_directory_or_an_earlier_runs_is_not_used() {
        let temporary = tempfile::tempdir().unwrap();
        let path = |run: &str| temporary.path().join(run);
        let later = SystemTime::now() + Duration::from_secs(3600);
        Private::open(temporary.path(), "earlier", SystemTime::now()).unwrap();
        symlink(path("earlier"), path("link")).unwrap();
        fs::create_dir(path("open")).unwrap();
        fs::set_permissions(path("open"), fs::Permissions::from_mode(0o777)).unwrap();
        for (run, started) in [("link", SystemTime::now()), ("open", SystemTime::now()), ("earlier", later)] {
            let private = Private::open(temporary.path(), run, started).unwrap();
            assert!(private.is_new && private.directory != path(run), "{run}");
        }
    }
}
