//! The sources of the runtime, carried in this binary so that it can build them with the user's compiler.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};

include!(concat!(env!("OUT_DIR"), "/sources.rs"));

/// This user's directory for all that is made from these very sources. It may not exist yet.
pub fn cache() -> Result<PathBuf> {
    let all = (std::env::var_os("XDG_CACHE_HOME").filter(|path| !path.is_empty()).map(PathBuf::from))
        .filter(|directory| directory.is_absolute())
        .or_else(|| env::home_dir().map(|home| home.join(".cache")))
        .context("there is no home directory; set XDG_CACHE_HOME to a directory that you can write to")?;
    Ok(all.join("rtau").join(KEY))
}

/// The root of a Cargo workspace with the runtime's crates, in folders named as in the repository.
///
/// Build it with a target directory elsewhere, and without `--locked`: Cargo drops the unused part of the lock file.
pub fn unpack() -> Result<PathBuf> {
    let cache = cache()?;
    unpack_into(&cache).with_context(|| {
        format!("cannot unpack the runtime's sources in {} (XDG_CACHE_HOME chooses another place)", cache.display())
    })
}

/// The workspace appears by one rename, so that any number of processes, on any number of hosts, see all of it or none.
fn unpack_into(cache: &Path) -> Result<PathBuf> {
    let root = cache.join("src");
    let is_whole = || FILES.iter().all(|(name, _)| root.join(name).exists());
    if is_whole() {
        return Ok(root);
    }
    fs::create_dir_all(cache)?;
    let staging = tempfile::tempdir_in(cache)?;
    let staged = staging.path().join("src");
    for (name, contents) in FILES {
        create_parent(&staged.join(name))?;
        rtau_writer::closing::write(&staged.join(name), contents)?;
    }
    if fs::rename(&staged, &root).is_err() {
        // Another process was first, or a purge of old files has left a part behind.
        for (name, _) in FILES.iter().filter(|(name, _)| !root.join(name).exists()) {
            create_parent(&root.join(name))?;
            fs::rename(staged.join(name), root.join(name))?;
        }
    }
    Ok(root)
}

fn create_parent(file: &Path) -> std::io::Result<()> {
    file.parent().map_or(Ok(()), fs::create_dir_all)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_whole(root: &Path) {
        for (name, contents) in FILES {
            assert_eq!(fs::read(root.join(name)).unwrap(), *contents, "{name}");
        }
    }

    #[test]
    fn everyone_who_unpacks_at_once_sees_every_file() {
        let cache = tempfile::tempdir().unwrap();
        std::thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| assert_whole(&unpack_into(cache.path()).unwrap()));
            }
        });
        assert_eq!(fs::read_dir(cache.path()).unwrap().count(), 1);
    }

    #[test]
    fn purged_files_come_back() {
        let cache = tempfile::tempdir().unwrap();
        let root = unpack_into(cache.path()).unwrap();
        fs::remove_dir_all(root.join("profiler-core/src")).unwrap();
        assert_whole(&unpack_into(cache.path()).unwrap());
    }

    #[test]
    fn an_archive_would_carry_the_same_files() {
        let links = Path::new(env!("CARGO_MANIFEST_DIR")).join("runtime");
        let is_linked = |name: &&str| links.join(name).exists() || links.join(format!("{name}.carried")).exists();
        let missing: Vec<_> = FILES.iter().map(|(name, _)| *name).filter(|name| !is_linked(name)).collect();
        assert!(missing.is_empty(), "profiler-cli/runtime needs links that lead to {missing:?}");
    }
}
