//! Totals of kernel time by call path. One thread at a time writes them, and any thread may read.

use std::ptr;

use rtau_perf::kernel::{Activity, TaskName};

use crate::record::meter::Counter;
use crate::record::table::{Entry, Table, address, mix};

/// Further rivals and sampled addresses are not told apart.
const MAX_ACCOUNTS_FOR_DETAILS: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Item {
    Activity(Activity),
    /// Repeats the part of a preemption's time that began with this task taking the CPU.
    Rival(TaskName),
    /// Repeats the part that began on this CPU.
    Cpu(u32),
    /// Counts the samples at an address in the kernel. `None` once there is no room for more addresses.
    Sample(Option<u64>),
}

pub(super) struct Account {
    /// The number of the node in the thread's tree.
    pub(super) node: u32,
    /// The activity that this one interrupted.
    pub(super) within: Option<&'static Account>,
    pub(super) item: Item,
    /// Counts from 0 in order of creation.
    pub(super) number: usize,
    pub(super) calls: Counter,
    /// Exclusive.
    pub(super) nanoseconds: Counter,
}

#[inline]
fn hash(node: u32, within: Option<&Account>, item: Item) -> u64 {
    use Activity::{Irq, SoftIrq, Syscall, Vector};
    let code = match item {
        Item::Activity(Syscall(number) | Irq(number) | Vector(number) | SoftIrq(number)) | Item::Cpu(number) => {
            number as usize
        }
        Item::Activity(activity) => activity.class() as usize,
        Item::Sample(address) => address.unwrap_or(0) as usize,
        Item::Rival(name) => name.iter().fold(0, |code, &byte| mix(code, byte.into()) as usize),
    };
    mix(within.map_or(node as usize, address), code)
}

impl Entry for Account {
    fn hash(&self) -> u64 {
        hash(self.node, self.within, self.item)
    }
}

pub(super) struct Ledger {
    accounts: Table<Account>,
    pub(super) lost_records: Counter,
}

impl Ledger {
    pub(super) const fn new() -> Self {
        Self { accounts: Table::new(), lost_records: Counter::new() }
    }

    pub(super) fn has_room_for_details(&self) -> bool {
        self.accounts.len() < MAX_ACCOUNTS_FOR_DETAILS
    }

    #[inline]
    fn find(&self, node: u32, within: Option<&'static Account>, item: Item) -> Option<&'static Account> {
        let place = |within: Option<&Account>| within.map_or(ptr::null(), ptr::from_ref);
        let is_wanted = |one: &Account| one.item == item && one.node == node && place(one.within) == place(within);
        self.accounts.find(hash(node, within, item), is_wanted)
    }

    pub(super) fn add_sample(&self, node: u32, address: u64) {
        let has_place = self.has_room_for_details() || self.find(node, None, Item::Sample(Some(address))).is_some();
        self.account(node, None, Item::Sample(has_place.then_some(address))).calls.add(1);
    }

    #[inline]
    pub(super) fn account(&self, node: u32, within: Option<&'static Account>, item: Item) -> &'static Account {
        self.find(node, within, item).unwrap_or_else(|| {
            let (number, calls, nanoseconds) = (self.accounts.len(), Counter::new(), Counter::new());
            self.accounts.insert(Account { node, within, item, number, calls, nanoseconds })
        })
    }

    /// Each account with its calls and nanoseconds, indexed by its number.
    pub(super) fn balances(&self) -> Vec<(&'static Account, u64, u64)> {
        let known = self.accounts.len();
        let accounts = self.accounts.iter().filter(|account| account.number < known);
        let mut balances: Vec<_> = accounts.map(|one| (one, one.calls.get(), one.nanoseconds.get())).collect();
        balances.sort_by_key(|(account, ..)| account.number);
        balances
    }
}
