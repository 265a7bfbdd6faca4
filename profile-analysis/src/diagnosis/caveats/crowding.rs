//! Whether ranks had to share CPUs, where no finding says what that cost.

use crate::Summary;
use crate::diagnosis::evidence::crowding::nodes;
use crate::words::{self, code};

pub(super) fn note(summary: &Summary) -> Option<String> {
    let mut crowded = nodes(summary).into_iter().filter(|node| node.ranks > node.cpus);
    let node = crowded.next()?;
    let more = match crowded.count() {
        0 => String::new(),
        hosts => format!(", and it is alike on {}", words::counted(hosts, "more node")),
    };
    let (ranks, cpus, host) = (words::counted(node.ranks, "rank"), words::counted(node.cpus, "CPU"), code(node.host));
    Some(format!("{ranks} share {cpus} on {host}{more}. Lacking a CPU looks like waiting, and like imbalance."))
}
