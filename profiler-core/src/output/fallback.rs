//! A private directory under the temporary one, for profiles that cannot go where they should.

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
    /// Read at the start, since another thread may be changing the environment during a save.
    temporary: PathBuf,
    /// Set once files have gone there.
    pub(super) directory: Option<PathBuf>,
    has_failed: bool,
}

impl Fallback {
    pub(super) fn new() -> Self {
        let temporary = std::path::absolute(std::env::temp_dir()).unwrap_or_else(|_| "/tmp".into());
        Self { temporary, directory: None, has_failed: false }
    }

    /// Tries `write` in the temporary directory. That is local to a node as a rule, so one rank of each says so.
    pub(super) fn try_instead(
        &mut self,
        place: &Place,
        error: &io::Error,
        write: impl FnOnce(&Path) -> io::Result<()>,
    ) {
        let run = place.run_id.clone().unwrap_or_else(|| std::os::unix::process::parent_id().to_string());
        let private = match self.directory.clone() {
            Some(directory) if directory.exists() => Ok(Private { directory, is_new: false }),
            _ => Private::open(&self.temporary, &run, place.started),
        };
        let outcome = private.and_then(|private| {
            self.directory = Some(private.directory.clone());
            write(&private.directory).map(|()| private)
        });
        let second_try = match outcome {
            Ok(Private { is_new: false, .. }) => return,
            Ok(Private { directory, .. }) => format!("they go to {} on {} instead", directory.display(), host()),
            Err(_) if std::mem::replace(&mut self.has_failed, true) => return,
            Err(error) => format!("nor to {}: {error}", self.temporary.display()),
        };
        warnings::say(format_args!(
            "cannot write profiles to {}: {error}; {second_try}; set PROFILEDIR to a writable directory",
            place.directory.display()
        ));
    }
}

fn host() -> String {
    std::fs::read_to_string("/proc/sys/kernel/hostname").map_or("this node".into(), |name| name.trim().to_owned())
}

struct Private {
    directory: PathBuf,
    /// False if another rank on this node has made it, and so has told the user.
    is_new: bool,
}

impl Private {
    /// The ranks of one run on one node share one. Anybody can put things under its name, so one that is there
    /// already must be a real directory that only this user can enter, and no earlier run's.
    fn open(temporary: &Path, run: &str, started: SystemTime) -> io::Result<Self> {
        const LAUNCH_TIME: Duration = Duration::from_secs(60);
        let create = |directory: PathBuf| {
            DirBuilder::new().mode(0o700).create(&directory).map(|()| Self { directory, is_new: true })
        };
        let shared = temporary.join(format!("rtau-{run}"));
        match create(shared.clone()) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            outcome => return outcome,
        }
        let found = fs::symlink_metadata(&shared)?;
        let is_private = found.is_dir() && found.uid() == os::user_id() && found.mode() & 0o077 == 0;
        if is_private && found.modified()? + LAUNCH_TIME >= started {
            return Ok(Self { directory: shared, is_new: false });
        }
        create(temporary.join(format!("rtau-{run}-{}", short_id((std::process::id(), SystemTime::now())))))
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
        let path = |run: &str| temporary.path().join(format!("rtau-{run}"));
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
