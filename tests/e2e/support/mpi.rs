//! Launches MPI jobs. For another MPI than the default, `scripts/test-mpi` sets `MPICC`, `MPIRUN` and `MPI_PROGRAMS`.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use rtau_mpi_layer::abi::Family;

use super::profile::Profile;
use super::run::{Run, Sandbox, workspace_binary};

/// A Rust program of the workspace, as it was linked with this MPI.
pub fn program(name: &str) -> &'static str {
    let path = env::var_os("MPI_PROGRAMS").map_or_else(|| workspace_binary(name), |all| Path::new(&all).join(name));
    path.display().to_string().leak()
}

pub fn scenarios() -> &'static str {
    program("mpi-scenarios")
}

pub fn mpicc() -> String {
    env::var("MPICC").unwrap_or("mpicc".into())
}

/// The value of one of the macros of `mpi.h`.
fn defined(name: &str) -> Option<&'static str> {
    static MACROS: LazyLock<String> = LazyLock::new(|| {
        Sandbox::new()
            .command(mpicc())
            .args(["-dM", "-E", "-include", "mpi.h", "-x", "c", "/dev/null"])
            .run_cleanly()
            .stdout
    });
    MACROS.lines().find_map(|line| line.strip_prefix("#define ")?.strip_prefix(name)?.strip_prefix(' '))
}

pub fn is_open_mpi() -> bool {
    defined("OPEN_MPI").is_some()
}

/// Of the standard.
pub fn version() -> u32 {
    defined("MPI_VERSION").unwrap().parse().unwrap()
}

pub fn family() -> Family {
    match (defined("MPI_ABI_VERSION").filter(|&version| version == "1"), is_open_mpi()) {
        (Some(_), _) => Family::Standard,
        (None, true) => Family::OpenMpi,
        (None, false) => Family::Mpich,
    }
}

pub const SENT: &str = "Message size sent to all nodes";
pub const RECEIVED: &str = "Message size received from all nodes";

/// Lets Open MPI 4 and 5 run as root and on fewer cores than ranks. Other launchers ignore these.
const OPEN_MPI_SETTINGS: [(&str, &str); 8] = [
    ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
    ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
    ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
    ("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"),
    ("OMPI_MCA_hwloc_base_binding_policy", "none"),
    ("OMPI_MCA_mpi_yield_when_idle", "1"),
    // A spawned job is reached by TCP, and the machine may have no other interface.
    ("OMPI_MCA_btl_tcp_if_include", "lo"),
    // Looking for network hardware is most of the start-up time.
    ("OMPI_MCA_pml", "ob1"),
];

impl Sandbox {
    pub fn mpirun(&self, ranks: u32, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.command(env::var_os("MPIRUN").unwrap_or("mpirun".into()));
        // Launchers that start together race to create a shared session directory.
        command.envs(OPEN_MPI_SETTINGS).env("OMPI_MCA_orte_tmpdir_base", self.path());
        command.args(["-n", &ranks.to_string()]).arg(program);
        command
    }

    /// A scenario of `programs/mpi`, with its arguments.
    pub fn mpi(&self, ranks: u32, scenario: &str) -> Command {
        let mut command = self.mpirun(ranks, scenarios());
        command.args(scenario.split(' '));
        command
    }
}

/// Runs a scenario, and gives the profile of each rank's main thread.
#[track_caller]
pub fn profiles<const RANKS: usize>(scenario: &str) -> [Profile; RANKS] {
    let sandbox = Sandbox::new();
    sandbox.mpi(RANKS as u32, scenario).run_cleanly();
    std::array::from_fn(|rank| sandbox.profile(rank as u32, 0))
}

/// The number of samples and their sum.
pub type Total = (u64, u64);

impl Profile {
    /// `(0, 0)` for an event that is not there.
    pub fn total(&self, event: &str) -> Total {
        self.events.get(event).map_or((0, 0), |event| (event.count, (event.count as f64 * event.mean).round() as u64))
    }

    /// The events whose names start with `prefix`, by the rest of the name.
    pub fn totals(&self, prefix: &str) -> BTreeMap<&str, Total> {
        self.events.keys().filter_map(|name| Some((name.strip_prefix(prefix)?, self.total(name)))).collect()
    }

    /// This rank's row of the communication matrix.
    pub fn matrix(&self) -> BTreeMap<u32, Total> {
        let cells = self.totals("Message size sent to node ").into_iter();
        cells.map(|(peer, total)| (peer.parse().unwrap(), total)).collect()
    }
}
