//! How the launches of Hydra, the launcher of MPICH and Intel MPI, can be told apart.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;

use crate::sys::os;

/// MPICH's puts no job id in the environment, but all its proxies are told one address to report to.
pub(super) fn control_port() -> Option<String> {
    const MAX_ANCESTORS: usize = 32;
    let parent = |pid: &u32| {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().parse().ok()
    };
    std::iter::successors(Some(std::os::unix::process::parent_id()), parent).take(MAX_ANCESTORS).find_map(|pid| {
        let command = fs::read_to_string(format!("/proc/{pid}/cmdline")).ok()?;
        let after = |flag: &str| command.split('\0').skip_while(|word| *word != flag).nth(1);
        Some(format!("{} {}", after("--control-port")?, after("--pgid")?))
    })
}

/// Hydra's name for this `MPI_COMM_WORLD`. Nothing else tells two spawned jobs apart, since one proxy starts both.
///
/// This borrows MPI's connection to the proxy, which is idle only between `MPI_Init` and the program's next call.
pub(super) fn world_name() -> Option<String> {
    // Slurm sets `PMI_FD` too, and may expect another protocol there.
    std::env::var_os("MPI_LOCALRANKID")?;
    let proxy = UnixStream::from(os::duplicate(std::env::var("PMI_FD").ok()?.parse().ok()?)?);
    proxy.peer_addr().ok()?;
    ask_for_name(&proxy)
}

/// A request of PMI-1, which Hydra answers whichever version MPI speaks.
fn ask_for_name(mut proxy: &UnixStream) -> Option<String> {
    proxy.write_all(b"cmd=get_my_kvsname\n").ok()?;
    let mut answer = String::new();
    BufReader::new(proxy).read_line(&mut answer).ok()?;
    answer.split_whitespace().find_map(|word| word.strip_prefix("kvsname=")).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_is_taken_from_the_proxys_answer() {
        let (ours, mut proxy) = UnixStream::pair().unwrap();
        proxy.write_all(b"cmd=my_kvsname rc=0 kvsname=kvs_311_2_8_node1\n").unwrap();
        assert_eq!(ask_for_name(&ours).unwrap(), "kvs_311_2_8_node1");
        assert_eq!(BufReader::new(proxy).lines().next().unwrap().unwrap(), "cmd=get_my_kvsname");
        assert_eq!(ask_for_name(&ours), None);
    }
}
