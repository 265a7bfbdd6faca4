//! Finds the files into which debugging information has been moved. Each is checked to be of the same build.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use object::Object;

use super::elf::{self, Elf};

const SYSTEM: &str = "/usr/lib/debug";

pub(super) struct DebugFile {
    pub(super) elf: &'static Elf,
    pub(super) path: PathBuf,
}

/// By the build id, or by `.gnu_debuglink`. `None` for a file that has its own DWARF.
pub(super) fn separate(stripped: &Elf, path: &Path) -> Option<DebugFile> {
    if stripped.section_by_name(".debug_info").is_some() {
        return None;
    }
    let (id, link) = (elf::build_id(stripped), stripped.gnu_debuglink().ok().flatten());
    let linked = link.zip(path.parent()).map(|((name, _), directory)| {
        let mirror = Path::new(SYSTEM).join(directory.strip_prefix("/").unwrap_or(directory));
        [directory, &directory.join(".debug"), &mirror].map(|place| place.join(OsStr::from_bytes(name)))
    });
    // A link may give the stripped file's own name, and that file has the right id too.
    let others = linked.into_iter().flatten().filter(|other| other != path);
    id.and_then(path_of_id).into_iter().chain(others).find_map(|path| {
        let elf = elf::open(&path)?;
        let is_right = match id {
            Some(_) => elf::build_id(&elf) == id,
            None => link.is_some_and(|(_, checksum)| has_checksum(&elf, checksum)),
        };
        is_right.then(|| DebugFile { elf: Box::leak(Box::new(elf)), path })
    })
}

/// The file in which `dwz` has put what several files share, by `.gnu_debugaltlink`.
pub(super) fn supplement(elf: &Elf, path: &Path) -> Option<Elf> {
    let (name, id) = elf.gnu_debugaltlink().ok()??;
    // The path of a build id is often a link, and a relative name starts from where that leads.
    let target = path.read_link().map_or_else(|_| path.to_owned(), |target| path.with_file_name(target));
    let named = target.parent()?.join(OsStr::from_bytes(name));
    let mut files = [Some(named), path_of_id(id)].into_iter().filter_map(|path| elf::open(&path?));
    files.find(|file| elf::build_id(file) == Some(id))
}

fn path_of_id(id: &[u8]) -> Option<PathBuf> {
    let id: String = id.iter().map(|byte| format!("{byte:02x}")).collect();
    let (directory, name) = id.split_at_checked(2)?;
    Some(format!("{SYSTEM}/.build-id/{directory}/{name}.debug").into())
}

#[cfg(feature = "__all-symbols")]
fn has_checksum(elf: &Elf, checksum: u32) -> bool {
    crate::sys::code::read_ahead(elf.data());
    crc32fast::hash(elf.data()) == checksum
}

#[cfg(not(feature = "__all-symbols"))]
fn has_checksum(_: &Elf, _: u32) -> bool {
    false
}
