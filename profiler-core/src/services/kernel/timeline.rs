//! Nests one thread's records, and books the time between them.

use rtau_perf::kernel::{Activity, Class, Record, Step, TaskName};

use super::ledger::{Account, Item, Ledger};
use super::metrics::{self, Quantity};
use crate::record::meter::{Counter, NO_NODE, OWN_WORK};

/// A system call, a fault, a soft interrupt and an interrupt are as deep as the kernel goes.
const MAX_DEPTH: usize = 8;
const MAX_DEFERRED: usize = 128;
/// A snapshot waits no longer than this many nanoseconds to learn of which kind a fault is.
const LONGEST_FAULT: u64 = 100_000_000;
const END_OF_HANDLER: Activity = Activity::Syscall(libc::SYS_rt_sigreturn as u32);

/// Where time is booked.
pub(super) struct Books<'a> {
    pub(super) ledger: &'a Ledger,
    /// A node's number, [`OWN_WORK`] or [`NO_NODE`].
    pub(super) node: u64,
    /// The running total of each metric.
    pub(super) tallies: (&'a [Quantity], &'a [Counter]),
}

#[derive(Clone, Copy)]
struct Open {
    activity: Activity,
    /// `None` if it is left out of the rows.
    account: Option<&'static Account>,
    /// For a preemption: its rival and its CPU.
    repeats: [Option<&'static Account>; 2],
    /// Whether the metrics count it.
    is_the_programs: bool,
}

/// It never allocates, because a timer may run within the program's allocator.
pub(super) struct Timeline {
    open: [Open; MAX_DEPTH],
    depth: usize,
    /// Time is booked up to here.
    booked_until: u64,
    successor: Option<TaskName>,
    /// Set while the profiler takes a sample, or handles the exit.
    is_in_handler: bool,
    /// The start of a fault and all since, until its end says which account they belong in.
    deferred: Vec<Record>,
}

impl Timeline {
    pub(super) fn new() -> Self {
        let open = [Open { activity: Activity::Waiting, account: None, repeats: [None; 2], is_the_programs: false };
            MAX_DEPTH];
        Self {
            open,
            depth: 0,
            booked_until: 0,
            successor: None,
            is_in_handler: false,
            deferred: Vec::with_capacity(MAX_DEFERRED),
        }
    }

    #[inline]
    pub(super) fn take(&mut self, record: Record, books: &Books<'_>) {
        if self.deferred.is_empty() && !matches!(record.step, Step::FaultBegins | Step::FaultEnds(_)) {
            return self.apply(record, books);
        }
        match record.step {
            Step::FaultEnds(fault) => {
                match self.deferred.first_mut() {
                    Some(start) => start.step = Step::Enter(fault),
                    None => self.apply(Record { step: Step::Enter(fault), ..record }, books),
                }
                self.catch_up(books);
                self.apply(Record { step: Step::Leave(Class::Fault), ..record }, books);
            }
            // None of these can come within a fault, so the one before has failed.
            Step::FaultBegins => {
                self.catch_up(books);
                self.deferred.push(record);
            }
            Step::Enter(Activity::Syscall(_))
            | Step::Leave(Class::Syscall)
            | Step::HandlerBegins
            | Step::HandlerEnds
            | Step::Lost(_) => {
                self.catch_up(books);
                self.apply(record, books);
            }
            _ => {
                self.deferred.push(record);
                if self.deferred.len() == MAX_DEFERRED {
                    self.catch_up(books);
                }
            }
        }
    }

    /// To be called when the thread is known to be back in its own code.
    pub(super) fn leave_all(&mut self, books: &Books<'_>) {
        self.catch_up(books);
        (self.depth, self.is_in_handler) = (0, false);
    }

    /// Books what is open up to `time`.
    pub(super) fn advance(&mut self, time: u64, books: &Books<'_>) {
        if self.deferred.first().is_none_or(|fault| time.saturating_sub(fault.time) > LONGEST_FAULT) {
            self.catch_up(books);
            self.book_until(time, books);
        }
    }

    #[inline]
    fn book_until(&mut self, time: u64, books: &Books<'_>) {
        if time <= self.booked_until {
            return;
        }
        let elapsed = time - std::mem::replace(&mut self.booked_until, time);
        let Some(Open { account, repeats, is_the_programs, .. }) = self.open[..self.depth].last() else { return };
        if let Some(account) = account {
            account.nanoseconds.add(elapsed);
        }
        if repeats[1].is_some() {
            repeats.iter().flatten().for_each(|account| _ = account.nanoseconds.add(elapsed));
        }
        if !books.tallies.0.is_empty() && *is_the_programs {
            metrics::add_time(books.tallies, self.open[..self.depth].iter().map(|open| open.activity), elapsed);
        }
    }

    fn catch_up(&mut self, books: &Books<'_>) {
        let mut deferred = std::mem::take(&mut self.deferred);
        deferred.drain(..).for_each(|record| self.apply(record, books));
        self.deferred = deferred;
    }

    #[inline]
    fn apply(&mut self, record: Record, books: &Books<'_>) {
        // A thread does nothing while it is off the CPU, so the record of its return is missing.
        let is_off_cpu = self.open[..self.depth].last().is_some_and(|open| open.activity.class() == Class::Schedule);
        if is_off_cpu && !matches!(record.step, Step::Leave(Class::Schedule)) {
            self.depth = 0;
        }
        self.book_until(record.time, books);
        match record.step {
            Step::Enter(activity) => self.enter(activity, record.cpu, books),
            Step::Leave(class) => {
                let innermost = self.open[..self.depth].iter().rposition(|open| open.activity.class() == class);
                self.depth = innermost.unwrap_or(self.depth);
            }
            Step::Successor(name) => self.successor = Some(name),
            Step::Lost(records) => {
                books.ledger.lost_records.add(records);
                (self.depth, self.successor, self.is_in_handler) = (0, None, false);
            }
            Step::HandlerBegins => (self.depth, self.is_in_handler) = (0, true),
            Step::HandlerEnds => (self.depth, self.is_in_handler) = (0, false),
            Step::Sample(address) => {
                let is_leaving_handler = self.depth > 0 && !self.open[0].is_the_programs;
                if !matches!(books.node, OWN_WORK | NO_NODE) && !self.is_in_handler && !is_leaving_handler {
                    books.ledger.add_sample(books.node as u32, address);
                }
            }
            Step::FaultBegins | Step::FaultEnds(_) => {}
        }
    }

    #[inline]
    fn enter(&mut self, activity: Activity, cpu: u32, books: &Books<'_>) {
        if self.depth == MAX_DEPTH || activity.class() == Class::Syscall {
            self.depth = 0;
        }
        let (ledger, item) = (books.ledger, Item::Activity(activity));
        let is_handlers = self.is_in_handler && matches!(activity.class(), Class::Syscall | Class::Fault);
        let is_the_programs = books.node != OWN_WORK && !is_handlers;
        self.is_in_handler &= activity != END_OF_HANDLER;
        let account = match books.node {
            _ if is_handlers => None,
            OWN_WORK | NO_NODE => None,
            node => Some(ledger.account(node as u32, self.open[..self.depth].last().and_then(|o| o.account), item)),
        };
        let mut repeats = [None; 2];
        if let Some(account) = account {
            account.calls.add(1);
            if activity == Activity::Preempted {
                let rival = self.successor.take().filter(|_| ledger.has_room_for_details()).map(Item::Rival);
                let below = |item| ledger.account(account.node, Some(account), item);
                repeats = [rival.map(below), Some(below(Item::Cpu(cpu)))];
            }
        }
        if !books.tallies.0.is_empty() && is_the_programs {
            metrics::add_call(books.tallies, activity);
        }
        self.open[self.depth] = Open { activity, account, repeats, is_the_programs };
        self.depth += 1;
    }
}

#[cfg(test)]
mod tests {
    use Activity::*;
    use Step::*;

    use super::*;

    const READ: Activity = Syscall(libc::SYS_read as u32);
    const BACK: Step = Leave(Class::Schedule);

    fn booked(node: u64, tallies: (&[Quantity], &[Counter]), steps: &[(u64, Step)]) -> Vec<String> {
        booked_at(1000, node, tallies, steps)
    }

    /// Each activity's path, calls and exclusive time, after a snapshot at time `now`.
    fn booked_at(now: u64, node: u64, tallies: (&[Quantity], &[Counter]), steps: &[(u64, Step)]) -> Vec<String> {
        let (ledger, mut timeline) = (Ledger::new(), Timeline::new());
        let books = Books { ledger: &ledger, node, tallies };
        steps.iter().for_each(|&(time, step)| timeline.take(Record { step, time, cpu: 0 }, &books));
        timeline.advance(now, &books);
        let symbol = |account: &Account| if let Item::Activity(one) = account.item { Some(one.symbol()) } else { None };
        let line = |(account, calls, time): (&Account, _, _)| {
            let within = account.within.and_then(symbol).unwrap_or_else(|| account.node.to_string());
            Some(format!("{within} => {} {calls} {time}", symbol(account)?))
        };
        ledger.balances().into_iter().filter_map(line).collect()
    }

    const NESTED: [(u64, Step); 8] = [
        (10, Enter(READ)),
        (12, FaultBegins),
        (15, Enter(Waiting)),
        (115, BACK),
        (119, FaultEnds(MajorFault)),
        (120, Enter(Preempted)),
        (150, BACK),
        (160, Leave(Class::Syscall)),
    ];

    #[test]
    fn a_sleep_in_a_fault_in_a_system_call_is_nested() {
        let expected = [
            "7 => sys_read 1 13",
            "sys_read => page_fault_major 1 7",
            "page_fault_major => schedule_wait 1 100",
            "sys_read => schedule_preempt 1 30",
        ];
        assert_eq!(booked(7, (&[], &[]), &NESTED), expected);
    }

    #[test]
    fn nothing_is_kept_of_the_profilers_own_work() {
        assert_eq!(booked(OWN_WORK, (&[], &[]), &NESTED), [""; 0]);
    }

    #[test]
    fn the_calls_of_the_handler_that_takes_samples_are_left_out() {
        let end = Leave(Class::Syscall);
        let handler = [(1, HandlerBegins), (2, end), (3, Enter(READ)), (4, end), (5, Enter(END_OF_HANDLER)), (6, end)];
        let steps = [&handler[..], &[(10, Enter(READ)), (17, end)]].concat();
        assert_eq!(booked(1, (&[], &[]), &steps), ["1 => sys_read 1 7"]);
        let steps = [&handler[..4], &[(5, HandlerEnds), (6, end), (10, Enter(READ)), (17, end)]].concat();
        assert_eq!(booked(1, (&[], &[]), &steps), ["1 => sys_read 1 7"]);
    }

    #[test]
    fn metrics_are_exclusive_inclusive_or_counts() {
        let names = ["KTAU_schedule", "KTAU_sys_read", "KTAU_INCL_sys", "ktau_num_SCHEDULE", "KTAU_page_fault_minor"];
        let (quantities, totals) = (names.map(|name| Quantity::named(name).unwrap()), names.map(|_| Counter::new()));
        booked(7, (&quantities, &totals), &NESTED);
        assert_eq!(totals.map(|total| total.get()), [130, 13, 150, 2, 0]);
    }

    #[test]
    fn a_fault_that_fails_takes_no_time_and_hides_nothing() {
        let steps =
            [(1, FaultBegins), (5, Enter(Waiting)), (8, BACK), (500, FaultBegins), (502, FaultEnds(MinorFault))];
        assert_eq!(booked(1, (&[], &[]), &steps), ["1 => schedule_wait 1 3", "1 => page_fault_minor 1 2"]);
    }

    #[test]
    fn a_snapshot_counts_the_wait_in_a_fault_that_hangs_or_has_failed() {
        let steps = [(1, FaultBegins), (5, Enter(Waiting))];
        assert_eq!(booked_at(1000, 1, (&[], &[]), &steps), [""; 0]);
        assert_eq!(booked_at(3_000_000_005, 1, (&[], &[]), &steps), ["1 => schedule_wait 1 3000000000"]);
    }

    #[test]
    fn a_wait_whose_end_is_missing_ends_with_the_threads_next_step() {
        let steps = [(1, Enter(Waiting)), (500, Enter(Preempted)), (510, BACK)];
        assert_eq!(booked(1, (&[], &[]), &steps), ["1 => schedule_wait 1 0", "1 => schedule_preempt 1 10"]);
    }

    #[test]
    fn nothing_is_booked_across_a_loss_and_an_open_wait_runs_up_to_the_snapshot() {
        let steps = [(1, Enter(READ)), (0, Lost(9)), (800, Leave(Class::Syscall)), (900, Enter(Waiting))];
        assert_eq!(booked(1, (&[], &[]), &steps), ["1 => sys_read 1 0", "1 => schedule_wait 1 100"]);
    }
}
