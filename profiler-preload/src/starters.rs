//! Programs that only start others. They never write a profile.

use crate::{imports, loader};

const NAMES: &str = "sh ash bash busybox csh dash fish ksh ksh93 mksh tcsh zsh \
                     env nice nohup numactl setsid stdbuf taskset time timeout xargs \
                     aprun flux hydra_pmi_proxy mpiexec mpirun orted orterun prte prted prterun srun ssh";

/// A user's program may well be called `flux` or `time`, so it must also be able to start another.
pub fn is_this_program() -> bool {
    let program = std::env::current_exe().unwrap_or_default();
    let name = program.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    // As Debian calls them.
    let name = [".hydra", ".mpich", ".openmpi"]
        .iter()
        .fold(name.trim_start_matches("bsd-"), |name, end| name.trim_end_matches(end));
    NAMES.split(' ').any(|starter| starter == name) && loader::find_next(c"PMPI_Init").is_none() && can_exec()
}

fn can_exec() -> bool {
    let ours = loader::this_library().map(|library| library.path).unwrap_or_default();
    let mut can_exec = false;
    imports::for_each(&|_| false, &mut |import| {
        let is_exec = [&b"execv"[..], b"execl"].iter().any(|start| import.name.to_bytes().starts_with(start));
        let object = || import.object.to_string_lossy();
        // Every Fortran program has that for EXECUTE_COMMAND_LINE.
        can_exec |= is_exec && *object() != *ours.as_os_str() && !object().contains("libgfortran");
    });
    can_exec
}
