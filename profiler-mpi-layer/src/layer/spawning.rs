//! Puts the workers of `MPI_Comm_spawn` under `rtau run`, if this process is. Their launcher knows nothing of it.
#![allow(unsafe_code)]

use super::arguments::Array;
use super::library::{MPI_Comm, MPI_Info, PMPI_Info_get};
use super::query;
use rtau::__private::mpi::host;
use std::env;
use std::ffi::{CStr, CString, OsStr, OsString, c_char, c_int};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::ptr::null_mut;

type Word = *mut c_char;

/// What to pass on in place of the program's commands and their arguments.
pub struct Commands {
    pub programs: Vec<Word>,
    pub arguments: Vec<*mut Word>,
    /// What those point into.
    _lines: Vec<(Vec<CString>, Vec<Word>)>,
}

impl Commands {
    /// `None` if the call stays as it is.
    ///
    /// # Safety
    /// The arguments must be those of `MPI_Comm_spawn_multiple`.
    pub unsafe fn of(
        count: c_int,
        (programs, arguments, infos): (*const Word, *const *mut Word, *const MPI_Info),
        root: c_int,
        comm: MPI_Comm,
    ) -> Option<Self> {
        host().note("Spawned workers", "their profiles are in the directories spawned-*");
        let rtau = env::var_os("RTAU_RUN_COMMAND")?;
        // Only the root's arguments mean anything.
        (comm != query::comm_null() && query::rank(comm) == root && !programs.is_null() && !infos.is_null())
            .then_some(())?;
        let line = |index| {
            // SAFETY: each array has `count` entries, and each list of arguments is null or ends in null.
            unsafe {
                let text = |word: Word| word.as_ref().map(|word| OsStr::from_bytes(CStr::from_ptr(word).to_bytes()));
                let program = find(text(*programs.add(index))?.as_ref(), Array::new(infos, count).get(index)?)?;
                let list = arguments.as_ref().map(|_| *arguments.add(index)).filter(|list| !list.is_null());
                let arguments = (0..).map_while(|position| text(*list?.add(position))).map(OsStr::to_owned);
                let command = [rtau.clone(), "run".into(), "--".into(), program.into()];
                let words = ["env".into()].into_iter().chain(settings()).chain(command).chain(arguments);
                let words: Vec<_> = words.map(|word| CString::new(word.into_vec()).ok()).collect::<Option<_>>()?;
                let pointers = words.iter().map(|word| word.as_ptr().cast_mut()).chain([null_mut()]).collect();
                Some((words, pointers))
            }
        };
        let Some(mut lines) = (0..usize::try_from(count).ok()?).map(line).collect::<Option<Vec<(_, Vec<_>)>>>() else {
            host().note("Spawned workers", "some are not measured, because their program was not found from this rank");
            return None;
        };
        let (programs, arguments) = lines.iter_mut().map(|(_, words)| (words[0], words[1..].as_mut_ptr())).unzip();
        Some(Self { programs, arguments, _lines: lines })
    }
}

/// As `NAME=value`. The launcher gives the workers its own environment, which lacks the flags of `rtau run`.
fn settings() -> impl Iterator<Item = OsString> {
    let is_setting = |name: &str| {
        ["PROFILEDIR", "TRACEDIR"].contains(&name)
            || name.starts_with("TAU_")
            || name.starts_with("RTAU_") && !name.starts_with("RTAU_RUN_")
    };
    let settings = env::vars_os().filter(move |(name, _)| name.to_str().is_some_and(is_setting));
    settings.map(|(name, value)| [name, value].join(OsStr::new("="))).chain(["RTAU_RUN_SPAWNED=1".into()])
}

/// The program as `exec` would find it. One that is missing must make MPI's own call fail.
fn find(program: &Path, info: MPI_Info) -> Option<PathBuf> {
    let directory = PathBuf::from(hint(info, c"wdir").unwrap_or(".".into()));
    let can_run = |path: &PathBuf| {
        directory.join(path).metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    if program.components().count() > 1 {
        return Some(program.to_owned()).filter(can_run);
    }
    let lists = [hint(info, c"path"), env::var_os("PATH"), Some(".".into())];
    lists.iter().flatten().flat_map(env::split_paths).map(|folder| folder.join(program)).find(can_run)
}

fn hint(info: MPI_Info, key: &CStr) -> Option<OsString> {
    let (mut value, mut is_set) = ([0_u8; 4096], 0);
    // SAFETY: the handle is the caller's, the key ends in a NUL, and the value has room for its own.
    unsafe {
        if info != query::info_null() {
            PMPI_Info_get(info, key.as_ptr(), value.len() as c_int - 1, value.as_mut_ptr().cast(), &mut is_set);
        }
    }
    let value = CStr::from_bytes_until_nul(&value).ok().filter(|_| is_set != 0)?;
    Some(OsStr::from_bytes(value.to_bytes()).to_owned())
}
