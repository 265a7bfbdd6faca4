//! Whether ranks had to share CPUs, which looks like waiting and like imbalance.

use foldhash::HashSet;

use crate::Summary;
use crate::grouping::grouped;
use crate::words::{self, code};

/// Linux supports no more.
const MAX_CPUS: u32 = 8192;

pub(super) fn note(summary: &Summary) -> Option<String> {
    let places = summary.places.iter().map(|place| place.host.as_deref().zip(place.cpus.as_deref()));
    let hosts = grouped(places.collect::<Option<Vec<_>>>()?.into_iter());
    let mut crowded = hosts.iter().filter_map(|(host, cpu_lists)| {
        let (ranks, cpus) = (cpu_lists.len(), count_cpus(&cpu_lists.iter().copied().collect())?);
        (ranks > cpus).then_some((host, ranks, cpus))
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
fn count_cpus(lists: &HashSet<&str>) -> Option<usize> {
    let mut cpus = HashSet::default();
    for part in lists.iter().flat_map(|list| list.split(',')) {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        let cpu = |text: &str| text.trim().parse().ok().filter(|&cpu: &u32| cpu < MAX_CPUS);
        cpus.extend(cpu(first)?..=cpu(last)?);
    }
    Some(cpus.len()).filter(|&cpus| cpus > 0)
}
