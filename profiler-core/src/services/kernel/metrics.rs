//! The kernel's activities as metrics, under KTAU's names.

use std::ffi::OsStr;
use std::sync::OnceLock;

use rtau_perf::kernel::{Activity, Class};
use rtau_writer::{Metric, Unit};

use super::KERNEL;
use crate::record::meter::Counter;

pub(crate) const MAX_QUANTITIES: usize = 14;
const PREFIX: &str = "KTAU_";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Measure {
    Exclusive,
    Inclusive,
    Number,
}

/// What one metric counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Quantity {
    measure: Measure,
    class: Class,
    /// `None` stands for the whole class.
    only: Option<Activity>,
}

/// Those of `TAU_METRICS`. Each has the tally with its index.
static CHOSEN: OnceLock<Vec<Quantity>> = OnceLock::new();

fn without_prefix<'a>(name: &'a str, prefix: &str) -> Option<&'a str> {
    name.split_at_checked(prefix.len()).filter(|(start, _)| start.eq_ignore_ascii_case(prefix)).map(|(_, rest)| rest)
}

impl Quantity {
    pub(super) fn named(name: &str) -> Option<Self> {
        let name = without_prefix(name, PREFIX)?;
        let (measure, symbol) = [(Measure::Inclusive, "INCL_"), (Measure::Number, "NUM_"), (Measure::Exclusive, "")]
            .into_iter()
            .find_map(|(measure, prefix)| Some((measure, without_prefix(name, prefix)?)))?;
        let only = Activity::named(symbol);
        Some(Self { measure, class: only.map(Activity::class).or_else(|| Class::named(symbol))?, only })
    }

    pub(crate) fn name(self) -> String {
        let measure = ["", "INCL_", "NUM_"][self.measure as usize];
        format!("{PREFIX}{measure}{}", self.only.map_or_else(|| self.class.prefix().to_owned(), Activity::symbol))
    }

    fn metric(self) -> Metric {
        Metric {
            name: self.name(),
            unit: if self.measure == Measure::Number { Unit::Count } else { Unit::Nanoseconds },
        }
    }

    fn covers(self, activity: Activity) -> bool {
        activity.class() == self.class && self.only.is_none_or(|only| only == activity)
    }
}

/// Takes note of the kernel's metrics in a list, and says whether there are any.
pub(super) fn choose(list: Option<&OsStr>) -> bool {
    let mut chosen = Vec::new();
    let names = rtau_perf::split_tau_metrics(&list.unwrap_or_default().to_string_lossy());
    for quantity in names.iter().filter_map(|name| Quantity::named(name)) {
        if !chosen.contains(&quantity) && chosen.len() < MAX_QUANTITIES {
            chosen.push(quantity);
        }
    }
    !CHOSEN.get_or_init(|| chosen).is_empty()
}

pub(crate) fn chosen() -> &'static [Quantity] {
    CHOSEN.get().map_or(&[], Vec::as_slice)
}

/// `None` if the name is not meant as the kernel's. Otherwise its index in [`chosen`] and its metric, or why it is not counted.
pub(crate) fn find(name: &str) -> Option<Result<(usize, Metric), String>> {
    without_prefix(name, PREFIX)?;
    let Some(quantity) = Quantity::named(name) else {
        let known =
            "KTAU_, KTAU_INCL_ or KTAU_NUM_, then schedule, page_fault, sys, irq, softirq or a row such as sys_read";
        return Some(Err(format!("expected {known}")));
    };
    if matches!(quantity.only, Some(Activity::Vector(_))) && !cfg!(target_arch = "x86_64") {
        return Some(Err("only x86-64 names that interrupt; give its number in /proc/interrupts".to_owned()));
    }
    let needs_tracepoints = !matches!(quantity.class, Class::Schedule | Class::Fault);
    Some(match KERNEL.get().map(|kernel| &kernel.sources.obstacle) {
        None => Err("the kernel's records cannot be read".to_owned()),
        Some(Some(remedy)) if needs_tracepoints => {
            Err(format!("system calls and interrupts are not recorded; {remedy}"))
        }
        Some(_) => (chosen().iter().position(|&one| one == quantity))
            .map(|index| (index, quantity.metric()))
            .ok_or_else(|| format!("at most {MAX_QUANTITIES} of the kernel's metrics can be counted")),
    })
}

/// `open` holds the activities that the time was spent in, the innermost last.
pub(super) fn add_time(
    (quantities, totals): (&[Quantity], &[Counter]),
    open: impl Iterator<Item = Activity> + Clone,
    nanoseconds: u64,
) {
    for (quantity, total) in quantities.iter().zip(totals) {
        let counts = match quantity.measure {
            Measure::Exclusive => open.clone().last().is_some_and(|activity| quantity.covers(activity)),
            Measure::Inclusive => open.clone().any(|activity| quantity.covers(activity)),
            Measure::Number => false,
        };
        total.add(if counts { nanoseconds } else { 0 });
    }
}

pub(super) fn add_call((quantities, totals): (&[Quantity], &[Counter]), activity: Activity) {
    for (quantity, total) in quantities.iter().zip(totals) {
        total.add((quantity.measure == Measure::Number && quantity.covers(activity)).into());
    }
}
