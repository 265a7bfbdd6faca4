//! Turns a ledger into rows below the timers, and into metadata.

use std::collections::{BTreeMap, HashMap};
use std::sync::Once;

use rtau_perf::kernel::{Activity, Class};
use rtau_writer::kernel::{self, Part, Split};
use rtau_writer::row_data::Datum;
use rtau_writer::{Path, Timer, Totals, Value, groups, names};

use super::KERNEL;
use super::ledger::{Account, Item};
use super::watch::Watch;
use crate::record::meter::Counter;
use crate::record::{NodeRows, Rows};
use crate::settings::Extent;
use crate::settings::warnings::{self, Metadata};

/// A thread's ledger at one moment. It is read before the meters, which therefore hold all of its time.
#[derive(Default)]
pub(crate) struct Bookings {
    /// `None` if the thread gets no rows.
    balances: Option<Vec<(&'static Account, u64, u64)>>,
    lost_records: u64,
}

/// A node's number, an address in the kernel unless there was no room for it, and how many samples fell there.
pub(crate) type KernelSamples = Vec<(u32, Option<u64>, u64)>;

/// Where an account's numbers went.
#[derive(Clone, Copy)]
struct Placed {
    timer: usize,
    path: Option<usize>,
}

impl Bookings {
    pub(crate) fn of(watch: &Watch, tallies: &[Counter]) -> Self {
        let Some(kernel) = KERNEL.get() else { return Self::default() };
        watch.catch_up(tallies);
        let balances = (kernel.extent != Extent::Off && watch.is_whole()).then(|| watch.ledger.balances());
        Self { balances, lost_records: watch.ledger.lost_records.get() }
    }

    /// Paths end after `max_depth` frames, of which the root is one. Returns the samples, whose rows come later.
    pub(crate) fn add_to(self, rows: &mut Rows, max_depth: u32, metadata: &mut Metadata) -> KernelSamples {
        let mut samples = Vec::new();
        metadata.extend(loss(self.lost_records));
        let Some(balances) = self.balances else { return samples };
        let mut builder = Builder {
            splits: vec![Split::default(); rows.timers.len()],
            rows,
            max_depth,
            placed: Vec::new(),
            timers: HashMap::new(),
            paths: HashMap::new(),
        };
        let mut repeats = BTreeMap::<String, u64>::new();
        for (account, calls, nanoseconds) in balances {
            let has_row = account.within.is_none_or(|within| builder.placed[within.number].is_some());
            let mut repeat = |key| *repeats.entry(key).or_default() += nanoseconds;
            let mut placed = None;
            match account.item {
                _ if !has_row => {}
                Item::Activity(activity) => placed = builder.add(account, activity, calls, nanoseconds),
                Item::Rival(_) | Item::Cpu(_) if builder.is_in_startup(account) => {}
                Item::Rival(name) => repeat(format!("{}{}", kernel::PREEMPTED_BY_PREFIX, task_name(&name))),
                Item::Sample(address) => samples.extend(builder.under(account).map(|_| (account.node, address, calls))),
                Item::Cpu(cpu) => repeat(format!("{}{cpu}", kernel::PREEMPTED_ON_PREFIX)),
            }
            builder.placed.push(placed);
        }
        metadata.push(level());
        builder.rows.data.extend(builder.splits.into_iter().map(Datum::Kernel).enumerate());
        metadata.extend(repeats.into_iter().map(|(key, nanoseconds)| (key, nanoseconds.to_string())));
        samples
    }
}

pub(super) fn level() -> (String, String) {
    let is_traced = KERNEL.get().is_some_and(|kernel| kernel.sources.has_tracepoints());
    (kernel::LEVEL.to_owned(), if is_traced { kernel::TRACED } else { kernel::BASIC }.to_owned())
}

pub(super) fn task_name(name: &[u8]) -> String {
    String::from_utf8_lossy(name).trim_end_matches('\0').to_owned()
}

pub(super) fn loss(records: u64) -> Metadata {
    static SAID: Once = Once::new();
    if records == 0 {
        return Vec::new();
    }
    let sentence = "some of the kernel's records were lost, so its counts and times are too low; \
                    a higher `ulimit -l` allows larger buffers";
    SAID.call_once(|| warnings::say(format_args!("{sentence} (at least {records} were lost)")));
    vec![
        (kernel::LOST_RECORDS.to_owned(), records.to_string()),
        warnings::as_metadata("Kernel records", sentence.into()),
    ]
}

/// A row with no numbers yet.
pub(super) fn timer_of(activity: Activity, columns: usize) -> Timer {
    let group = match activity.class() {
        Class::Schedule => kernel::SCHEDULE,
        Class::Fault => kernel::FAULT,
        Class::Syscall => kernel::SYSCALL,
        Class::Irq => "KTAU_IRQ",
        Class::SoftIrq => "KTAU_BH",
    };
    let (name, group) = (format!("{}()", activity.symbol()), format!("{}|{group}", kernel::GROUP));
    Timer { name, location: None, group, totals: zeros(columns) }
}

fn zeros(columns: usize) -> Totals {
    Totals { values: vec![Value::default(); columns], ..Totals::default() }
}

fn part_of(activity: Activity) -> Part {
    match activity.class() {
        Class::Schedule if activity == Activity::Waiting => Part::Waiting,
        Class::Schedule => Part::Preempted,
        Class::Fault => Part::Faults,
        Class::Syscall => Part::Syscalls,
        Class::Irq | Class::SoftIrq => Part::Interrupts,
    }
}

struct Builder<'a> {
    rows: &'a mut Rows,
    max_depth: u32,
    /// Indexed by the rows of the program's timers.
    splits: Vec<Split>,
    /// Indexed by account number.
    placed: Vec<Option<Placed>>,
    timers: HashMap<Activity, usize>,
    paths: HashMap<(Option<usize>, usize), usize>,
}

impl Builder<'_> {
    /// `None` under the row for paused time, and under a node that is younger than the snapshot.
    fn under(&self, account: &Account) -> Option<NodeRows> {
        let is_paused = |under: &NodeRows| groups::has(&self.rows.timers[under.timer].group, groups::PAUSED);
        self.rows.of_nodes.get(account.node as usize).copied().filter(|under| !is_paused(under))
    }

    fn is_in_startup(&self, account: &Account) -> bool {
        self.under(account).is_some_and(|under| names::is_mpi_startup(&self.rows.timers[under.timer].name))
    }

    fn add(&mut self, account: &Account, activity: Activity, calls: u64, nanoseconds: u64) -> Option<Placed> {
        let under = self.under(account)?;
        let (rows, node) = (&mut *self.rows, account.node as usize);
        let nanoseconds = rows.take_exclusive_time(node, nanoseconds);
        self.splits[under.timer][part_of(activity) as usize] += nanoseconds;

        let columns = rows.timers[0].totals.values.len();
        let timer = *self.timers.entry(activity).or_insert_with(|| {
            rows.timers.push(timer_of(activity, columns));
            rows.timers.len() - 1
        });
        let outer = || std::iter::successors(account.within, |outer| outer.within).flat_map(|o| self.placed[o.number]);
        let parent = outer().next().map_or(under.path, |within| within.path);
        let depth = 1 + std::iter::successors(parent, |&row| rows.paths[row].parent).count() as u32;
        // What has no row of its own stays with the last frame that has one.
        let path = (depth < self.max_depth).then(|| {
            *self.paths.entry((parent, timer)).or_insert_with(|| {
                rows.paths.push(Path { parent, timer, totals: zeros(columns) });
                rows.paths.len() - 1
            })
        });
        rows.timers[timer].totals.calls += calls;
        rows.timers[timer].totals.values[0].exclusive += nanoseconds;
        rows.timers[timer].totals.values[0].inclusive += nanoseconds;
        outer().for_each(|outer| rows.timers[outer.timer].totals.values[0].inclusive += nanoseconds);
        path.iter().for_each(|&row| rows.paths[row].totals.calls += calls);

        let last = path.or(parent);
        let mut row = last.filter(|_| last != under.path);
        if let Some(last) = row {
            rows.paths[last].totals.values[0].exclusive += nanoseconds;
            under.path.iter().for_each(|&row| rows.paths[row].totals.values[0].exclusive -= nanoseconds);
        }
        while let Some(inner) = row.filter(|_| row != under.path) {
            rows.paths[inner].totals.values[0].inclusive += nanoseconds;
            row = rows.paths[inner].parent;
        }
        Some(Placed { timer, path: last })
    }
}
