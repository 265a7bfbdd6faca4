//! What `/sys` and `/proc` say about the machine.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use perf_event_open_sys::bindings as abi;

use crate::cpu::{Core, CpuInfo};

const PMUS: &str = "sys/bus/event_source/devices";

/// A machine's PMUs and settings.
#[derive(Clone, Debug)]
pub struct Machine {
    root: PathBuf,
    /// Never empty: where `/sys` lists none, a stand-in lets the kernel give the verdict.
    pub(crate) cores: Vec<CorePmu>,
    has_pmu: bool,
    /// Read only on demand, as it takes milliseconds on a large machine.
    cpuinfo: Arc<OnceLock<String>>,
}

/// The PMU of one type of core.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CorePmu {
    /// Its name in `/sys`, such as `cpu` or `cpu_atom`.
    pub name: String,
    pub(crate) kind: u32,
    /// Empty for all.
    pub(crate) cpus: Vec<usize>,
}

/// A cache that holds data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cache {
    /// 1 is nearest to the core.
    pub level: u32,
    /// Its capacity.
    pub bytes: u64,
}

pub(crate) fn read_line(path: impl AsRef<Path>) -> Option<String> {
    fs::read_to_string(path).ok().map(|text| text.trim().to_owned())
}

/// The names in a directory, sorted.
pub(crate) fn names_in(directory: impl AsRef<Path>) -> Vec<String> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let mut names: Vec<String> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    names
}

/// The members of a list such as `0-3,8`.
pub(crate) fn expand_ranges(list: &str) -> Option<Vec<usize>> {
    let mut members = Vec::new();
    for range in list.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        members.extend(first.parse::<usize>().ok()?..=last.parse().ok()?);
    }
    Some(members)
}

impl Machine {
    /// This machine.
    pub fn detect() -> Self {
        Self::at(Path::new("/"))
    }

    /// The machine whose `sys` and `proc` are in `root`.
    pub fn at(root: &Path) -> Self {
        let core_pmu = |name: String| {
            let directory = root.join(PMUS).join(&name);
            let cpus = if name == "cpu" { Vec::new() } else { expand_ranges(&read_line(directory.join("cpus"))?)? };
            Some(CorePmu { kind: read_line(directory.join("type"))?.parse().ok()?, cpus, name })
        };
        let mut cores: Vec<CorePmu> = names_in(root.join(PMUS)).into_iter().filter_map(core_pmu).collect();
        cores.sort_by_key(|pmu| pmu.kind);
        let has_pmu = !cores.is_empty();
        if !has_pmu {
            cores.push(CorePmu { name: "cpu".to_owned(), kind: abi::PERF_TYPE_RAW, cpus: Vec::new() });
        }
        Self { root: root.to_owned(), cores, has_pmu, cpuinfo: Arc::default() }
    }

    /// One for each type of core, or none.
    pub fn core_pmus(&self) -> &[CorePmu] {
        if self.has_pmu { &self.cores } else { &[] }
    }

    pub(crate) fn has_pmu(&self) -> bool {
        self.has_pmu
    }

    pub(crate) fn is_hybrid(&self) -> bool {
        self.cores.len() > 1
    }

    pub(crate) fn pmus(&self) -> PathBuf {
        self.root.join(PMUS)
    }

    fn cpu_info(&self, processor: usize) -> CpuInfo<'_> {
        let text = self.cpuinfo.get_or_init(|| read_line(self.root.join("proc/cpuinfo")).unwrap_or_default());
        CpuInfo::of(text, processor)
    }

    /// The first CPU's name.
    pub fn cpu_name(&self) -> String {
        self.cpu_info(0).name()
    }

    pub(crate) fn core(&self, pmu: &CorePmu) -> Core {
        self.cpu_info(pmu.cpus.first().copied().unwrap_or(0)).core(&pmu.name)
    }

    /// The value of `kernel.perf_event_paranoid`.
    pub fn paranoia(&self) -> Option<i32> {
        read_line(self.root.join("proc/sys/kernel/perf_event_paranoid"))?.parse().ok()
    }

    /// The data and unified caches of the first CPU, nearest first.
    pub fn caches(&self) -> Vec<Cache> {
        let directory = self.root.join("sys/devices/system/cpu/cpu0/cache");
        let cache = |index: String| {
            let field = |name| read_line(directory.join(&index).join(name));
            field("type").filter(|kind| kind != "Instruction")?;
            let kibibytes: u64 = field("size")?.strip_suffix('K')?.parse().ok()?;
            Some(Cache { level: field("level")?.parse().ok()?, bytes: kibibytes * 1024 })
        };
        let mut caches: Vec<Cache> = names_in(&directory).into_iter().filter_map(cache).collect();
        caches.sort();
        caches
    }
}
