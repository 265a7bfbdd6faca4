//! Whether ranks had to share CPUs, which looks like waiting and like imbalance.

use std::collections::{BTreeMap, BTreeSet};

use crate::Summary;
use crate::words::{self, code};

/// Linux supports no more.
const MAX_CPUS: u32 = 8192;

pub(super) fn note(summary: &Summary) -> Option<String> {
    let mut hosts = BTreeMap::<_, (usize, BTreeSet<_>)>::new();
    for place in &summary.places {
        let (ranks, cpu_lists) = hosts.entry(place.host.as_deref()?).or_default();
        *ranks += 1;
        cpu_lists.insert(place.cpus.as_deref()?);
    }
    let mut crowded = hosts.iter().filter_map(|(host, (ranks, lists))| {
        let cpus = count_cpus(lists)?;
        (*ranks > cpus).then_some((host, *ranks, cpus))
    });
    let (host, ranks, cpus) = crowded.next()?;
    let more = match crowded.count() {
        0 => String::new(),
        hosts => format!(", and it is alike on {}", words::counted(hosts, "more node")),
    };
    let (ranks, cpus, host) = (words::counted(ranks, "rank"), words::counted(cpus, "CPU"), code(host));
    Some(format!("{ranks} share {cpus} on {host}{more}. Taking turns looks like waiting, and like imbalance."))
}

/// The size of the union of lists such as `0-3,8`.
fn count_cpus(lists: &BTreeSet<&str>) -> Option<usize> {
    let mut cpus = BTreeSet::new();
    for part in lists.iter().flat_map(|list| list.split(',')) {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        let cpu = |text: &str| text.trim().parse().ok().filter(|&cpu: &u32| cpu < MAX_CPUS);
        cpus.extend(cpu(first)?..=cpu(last)?);
    }
    Some(cpus.len()).filter(|&cpus| cpus > 0)
}
