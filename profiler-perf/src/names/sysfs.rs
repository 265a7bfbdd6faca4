//! Events that a PMU describes in `/sys`: `pmu/alias/` and `pmu/term=value,…/`.

use super::Recipe;
use crate::event::Event;
use crate::machine::{Machine, expand_ranges, names_in, read, read_number};
use crate::refusal::Refusal;
use crate::text::{cut, join, lowercase, number, same, split, strip_prefix};

const WORDS: [&str; 3] = ["config", "config1", "config2"];

struct Pmu<'a> {
    machine: &'a Machine,
    name: &'a str,
}

impl Pmu<'_> {
    #[inline(never)]
    fn path(&self, name: &str) -> String {
        format!("{}/{}/{name}", self.machine.pmus(), self.name)
    }

    /// The text of a file whose name is given in any letter case. One such as `energy-pkg.unit` only describes another.
    fn file(&self, folder: &str, name: &str) -> Option<String> {
        let folder = self.path(folder);
        read(&folder, names_in(&folder).iter().find(|file| same(file, name) && cut(file, ".").is_none())?)
    }

    fn is_per_thread(&self) -> bool {
        read(&self.path(""), "cpumask").is_none()
    }

    fn event(&self, terms: &[&str]) -> Result<Event, Refusal> {
        if !self.is_per_thread() {
            return Err(Refusal::NotPerThread);
        }
        let Some(kind) = read_number(&self.path(""), "type") else { return Err(Refusal::Os(libc::ENODEV)) };
        let core = self.machine.core_pmus().iter().position(|pmu| pmu.name == self.name);
        let mut event = Event { kind: kind as u32, core, ..Event::default() };
        for term in terms {
            for term in &split(self.file("events", term).as_deref().unwrap_or(term), ",") {
                self.apply(term, &mut event.config).map_err(Refusal::Malformed)?;
            }
        }
        Ok(event)
    }

    fn apply(&self, term: &str, config: &mut [u64; 3]) -> Result<(), String> {
        let (key, value) = cut(term, "=").unwrap_or((term, "1"));
        // `?` stands for a value that the user adds.
        if same(key, "name") || value == "?" {
            return Ok(());
        }
        let Some((word, bits)) = self.field(key) else {
            let mut terms = names_in(&self.path("format"));
            terms.push(WORDS[0].to_owned());
            return Err(format!("{} has no event or term {key:?}; its terms are {}", self.name, join(&terms, ", ")));
        };
        let Some(mut rest) = number(value) else { return Err(format!("{value:?} is not a number")) };
        for &bit in &bits {
            config[word] = config[word] & !(1 << bit) | (rest & 1) << bit;
            rest >>= 1;
        }
        if rest == 0 { Ok(()) } else { Err(format!("{value} does not fit in the {} bits of {key}", bits.len())) }
    }

    /// The word and the bits, lowest first, that a term sets.
    fn field(&self, key: &str) -> Option<(usize, Vec<usize>)> {
        let format = self.file("format", key);
        let (word, bits) = format.as_ref().map_or(Some((key, "0-63")), |format| cut(format, ":"))?;
        let word = WORDS.iter().position(|name| same(name, word))?;
        Some((word, expand_ranges(bits).filter(|bits| bits.iter().all(|&bit| bit < 64))?))
    }
}

pub(super) fn parse(machine: &Machine, name: &str) -> Result<Recipe, Refusal> {
    let (pmu, terms) = name.strip_suffix("/").and_then(|name| cut(name, "/")).unwrap_or_default();
    let (terms, known) = (split(terms, ","), names_in(&machine.pmus()));
    if terms.is_empty() {
        return Err(Refusal::Malformed("write PMU/EVENT/ or PMU/TERM=VALUE,TERM=VALUE/, with both slashes".into()));
    }
    let Some(pmu) = known.iter().find(|known| same(known, pmu)) else {
        if same(pmu, "cpu") && !machine.has_pmu() {
            return Err(Refusal::NoPmu);
        }
        return Err(Refusal::Malformed(format!("this machine has no PMU {pmu:?}; it has {}", join(&known, ", "))));
    };
    let label = terms.iter().find_map(|term| strip_prefix(term, "name=")).filter(|name| !name.is_empty());
    Ok(Recipe::of(label.unwrap_or(&lowercase(name)), &[Pmu { machine, name: pmu }.event(&terms)?]))
}

/// An alias without its PMU's name, on every core type that has it.
pub(super) fn find(machine: &Machine, alias: &str) -> Option<Result<Recipe, Refusal>> {
    let (mut on_cores, mut elsewhere) = (Vec::new(), None);
    for name in &names_in(&machine.pmus()) {
        let pmu = Pmu { machine, name };
        match pmu.file("events", alias).map(|_| pmu.event(&[alias])) {
            Some(Ok(event)) if event.core.is_some() => on_cores.push(event),
            Some(other) => elsewhere = Some(other),
            None => {}
        }
    }
    if on_cores.is_empty() {
        return Some(elsewhere?.map(|event| Recipe::of(&lowercase(alias), &[event])));
    }
    Some(Ok(Recipe::of(&lowercase(alias), &on_cores)))
}

/// Visits each `pmu/alias/` that can count for a thread, and its terms.
pub(super) fn list(machine: &Machine, visit: &mut dyn FnMut(&str, &str)) {
    for name in &names_in(&machine.pmus()) {
        let pmu = Pmu { machine, name };
        for alias in &if pmu.is_per_thread() { names_in(&pmu.path("events")) } else { Vec::new() } {
            if let Some(terms) = pmu.file("events", alias) {
                visit(&format!("{name}/{alias}/"), &terms);
            }
        }
    }
}

/// Whether a PMU lists an event. Arm's list only what the core implements; other codes open and count nothing.
pub(super) fn lists(machine: &Machine, name: &str, alias: &str) -> bool {
    Pmu { machine, name }.file("events", alias).is_some()
}
