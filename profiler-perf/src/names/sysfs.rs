//! Events that a PMU describes in `/sys`: `pmu/alias/` and `pmu/term=value,…/`.

use std::path::PathBuf;

use super::{Recipe, number};
use crate::event::Event;
use crate::machine::{Machine, expand_ranges, names_in, read_line};
use crate::refusal::Refusal;

const WORDS: [&str; 3] = ["config", "config1", "config2"];

struct Pmu {
    name: String,
    directory: PathBuf,
}

impl Pmu {
    fn all(machine: &Machine) -> impl Iterator<Item = Self> {
        names_in(machine.pmus()).into_iter().map(|name| Self { directory: machine.pmus().join(&name), name })
    }

    /// A file such as `energy-pkg.unit` describes an event, and is none itself.
    fn aliases(&self) -> Vec<String> {
        names_in(self.directory.join("events")).into_iter().filter(|name| !name.contains('.')).collect()
    }

    /// The text of a file whose name is given in any letter case.
    fn file(&self, folder: &str, name: &str) -> Option<String> {
        let folder = self.directory.join(folder);
        read_line(folder.join(names_in(&folder).iter().find(|file| file.eq_ignore_ascii_case(name))?))
    }

    fn is_per_thread(&self) -> bool {
        !self.directory.join("cpumask").exists()
    }

    fn event(&self, machine: &Machine, terms: &str) -> Result<Event, Refusal> {
        if !self.is_per_thread() {
            return Err(Refusal::NotPerThread);
        }
        let kind = read_line(self.directory.join("type")).and_then(|kind| kind.parse().ok());
        let core = machine.core_pmus().iter().position(|pmu| pmu.name == self.name);
        let mut event = Event { kind: kind.ok_or(Refusal::Os(libc::ENODEV))?, core, ..Event::default() };
        for term in split_terms(terms) {
            let expanded = self.file("events", term);
            // `?` stands for a value that the user adds.
            for term in split_terms(expanded.as_deref().unwrap_or(term)).filter(|term| !term.ends_with("=?")) {
                self.apply(term, &mut event.config).map_err(Refusal::Malformed)?;
            }
        }
        Ok(event)
    }

    fn apply(&self, term: &str, config: &mut [u64; 3]) -> Result<(), String> {
        let (key, value) = term.split_once('=').map_or((term, "1"), |(key, value)| (key.trim(), value.trim()));
        if key.eq_ignore_ascii_case("name") {
            return Ok(());
        }
        let (word, bits) = self.field(key).ok_or_else(|| {
            let terms = [names_in(self.directory.join("format")), vec![WORDS[0].to_owned()]].concat().join(", ");
            format!("{} has no event or term {key:?}; its terms are {terms}", self.name)
        })?;
        let mut rest = number(value).ok_or_else(|| format!("{value:?} is not a number"))?;
        for &bit in &bits {
            config[word] = config[word] & !(1 << bit) | (rest & 1) << bit;
            rest >>= 1;
        }
        if rest == 0 { Ok(()) } else { Err(format!("{value} does not fit in the {} bits of {key}", bits.len())) }
    }

    /// The word and the bits, lowest first, that a term sets.
    fn field(&self, key: &str) -> Option<(usize, Vec<usize>)> {
        let format = self.file("format", key).unwrap_or_else(|| format!("{key}:0-63"));
        let (word, bits) = format.split_once(':')?;
        let word = WORDS.iter().position(|name| name.eq_ignore_ascii_case(word))?;
        Some((word, expand_ranges(bits).filter(|bits| bits.iter().all(|&bit| bit < 64))?))
    }
}

fn split_terms(terms: &str) -> impl Iterator<Item = &str> {
    terms.split(',').map(str::trim).filter(|term| !term.is_empty())
}

pub(super) fn parse(machine: &Machine, name: &str) -> Result<Recipe, Refusal> {
    let parts = name.strip_suffix('/').and_then(|name| name.split_once('/'));
    let (pmu, terms) = parts.filter(|(_, terms)| split_terms(terms).next().is_some()).ok_or_else(|| {
        Refusal::Malformed("write PMU/EVENT/ or PMU/TERM=VALUE,TERM=VALUE/, with both slashes".into())
    })?;
    let Some(pmu) = Pmu::all(machine).find(|known| known.name.eq_ignore_ascii_case(pmu)) else {
        if pmu.eq_ignore_ascii_case("cpu") && !machine.has_pmu() {
            return Err(Refusal::NoPmu);
        }
        let known = names_in(machine.pmus()).join(", ");
        return Err(Refusal::Malformed(format!("this machine has no PMU {pmu:?}; it has {known}")));
    };
    let label = split_terms(terms).find_map(|term| super::strip_prefix(term, "name=")).filter(|name| !name.is_empty());
    Ok(Recipe::single(label.map_or_else(|| name.to_ascii_lowercase(), str::to_owned), pmu.event(machine, terms)?))
}

/// An alias without its PMU's name, on every core type that has it.
pub(super) fn find(machine: &Machine, alias: &str) -> Option<Result<Recipe, Refusal>> {
    let owners = Pmu::all(machine).filter(|pmu| !alias.contains('.') && pmu.file("events", alias).is_some());
    let mut events: Vec<_> = owners.map(|pmu| pmu.event(machine, alias)).collect();
    let on_cores: Vec<_> =
        events.iter().flatten().filter(|event| event.core.is_some()).map(|&e| vec![(1, e)]).collect();
    let name = alias.to_ascii_lowercase();
    if on_cores.is_empty() {
        return Some(events.pop()?.map(|event| Recipe::single(name, event)));
    }
    Some(Ok(Recipe::new(name, on_cores)))
}

/// Each `pmu/alias/` that can count for a thread, and its terms.
pub(super) fn all(machine: &Machine) -> Vec<(String, String)> {
    let mut events = Vec::new();
    for pmu in Pmu::all(machine).filter(Pmu::is_per_thread) {
        for alias in pmu.aliases() {
            events.push((format!("{}/{alias}/", pmu.name), pmu.file("events", &alias).unwrap_or_default()));
        }
    }
    events
}

/// Whether a PMU lists an event. Arm's list only what the core implements; other codes open and count nothing.
pub(super) fn lists(machine: &Machine, pmu: &str, alias: &str) -> bool {
    machine.pmus().join(pmu).join("events").join(alias.to_ascii_lowercase()).exists()
}
