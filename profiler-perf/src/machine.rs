//! What `/sys` and `/proc` say about the machine.

use std::fs;
use std::sync::OnceLock;

use perf_event_open_sys::bindings as abi;

use crate::cpu::{Core, CpuInfo};
use crate::text::{cut, number, split};

/// A machine's PMUs and settings.
#[derive(Clone, Debug)]
pub struct Machine {
    /// Where `/sys` and `/proc` are. Empty but in tests.
    root: String,
    /// Never empty: where `/sys` lists none, a stand-in lets the kernel give the verdict.
    pub(crate) cores: Vec<CorePmu>,
    has_pmu: bool,
    /// Read only on demand, as it takes milliseconds on a large machine.
    cpuinfo: OnceLock<String>,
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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cache {
    /// 1 is nearest to the core.
    pub level: u32,
    /// Its capacity.
    pub bytes: u64,
}

/// A file's text, trimmed.
pub(crate) fn read(directory: &str, name: &str) -> Option<String> {
    Some(fs::read_to_string(format!("{directory}/{name}")).ok()?.trim_ascii().to_owned())
}

pub(crate) fn read_number(directory: &str, name: &str) -> Option<u64> {
    number(&read(directory, name)?)
}

/// The names in a directory, sorted.
pub(crate) fn names_in(directory: &str) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    let Ok(mut entries) = fs::read_dir(directory) else { return names };
    while let Some(Ok(entry)) = entries.next() {
        if let Ok(name) = entry.file_name().into_string() {
            names.insert(names.partition_point(|other| *other < name), name);
        }
    }
    names
}

/// The members of a list such as `0-3,8`, if it has any.
pub(crate) fn expand_ranges(list: &str) -> Option<Vec<usize>> {
    let mut members = Vec::new();
    for &range in &split(list, ",") {
        let (first, last) = cut(range, "-").unwrap_or((range, range));
        for member in number(first)?..=number(last)? {
            members.push(member as usize);
        }
    }
    (!members.is_empty()).then_some(members)
}

impl CorePmu {
    fn read(pmus: &str, name: &str) -> Option<Self> {
        let directory = format!("{pmus}/{name}");
        let cpus = if name == "cpu" { Vec::new() } else { expand_ranges(&read(&directory, "cpus")?)? };
        Some(Self { kind: read_number(&directory, "type")? as u32, cpus, name: name.to_owned() })
    }
}

impl Machine {
    /// This machine.
    pub fn detect() -> Self {
        Self::at("")
    }

    /// The machine whose `sys` and `proc` are in `root`.
    pub(crate) fn at(root: &str) -> Self {
        let mut machine = Self { root: root.to_owned(), cores: Vec::new(), has_pmu: false, cpuinfo: OnceLock::new() };
        let (pmus, cores) = (machine.pmus(), &mut machine.cores);
        for name in &names_in(&pmus) {
            if let Some(pmu) = CorePmu::read(&pmus, name) {
                cores.insert(cores.partition_point(|other| other.kind <= pmu.kind), pmu);
            }
        }
        machine.has_pmu = !cores.is_empty();
        if !machine.has_pmu {
            cores.push(CorePmu { name: "cpu".to_owned(), kind: abi::PERF_TYPE_RAW, cpus: Vec::new() });
        }
        machine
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

    #[inline(never)]
    pub(crate) fn pmus(&self) -> String {
        format!("{}/sys/bus/event_source/devices", self.root)
    }

    fn cpu_info(&self, processor: usize) -> CpuInfo<'_> {
        CpuInfo::of(self.cpuinfo.get_or_init(|| read(&self.root, "proc/cpuinfo").unwrap_or_default()), processor)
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
        read(&self.root, "proc/sys/kernel/perf_event_paranoid")?.parse().ok()
    }

    /// The data and unified caches of the first CPU, nearest first.
    #[inline] // So that only its few callers compile it, and not every measured program.
    pub fn caches(&self) -> Vec<Cache> {
        let directory = format!("{}/sys/devices/system/cpu/cpu0/cache", self.root);
        let cache = |index: String| {
            let field = |name| read(&format!("{directory}/{index}"), name);
            field("type").filter(|kind| kind != "Instruction")?;
            Some(Cache {
                level: field("level")?.parse().ok()?,
                bytes: number(field("size")?.strip_suffix('K')?)? * 1024,
            })
        };
        let mut caches: Vec<Cache> = names_in(&directory).into_iter().filter_map(cache).collect();
        caches.sort_by_key(|cache| (cache.level, cache.bytes));
        caches
    }
}
