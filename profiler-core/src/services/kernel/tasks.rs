//! Books the records of a whole node to its processes.

use std::collections::{BTreeMap, HashMap};

use rtau_perf::kernel::{Activity, Change, Class, Record, Step, TaskRecord};
use rtau_writer::kernel::HELPERS;

use super::ledger::{Item, Ledger};
use super::rows::task_name;
use super::timeline::{Books, Timeline};
use crate::record::meter::Counter;
use crate::sys::memory::leak;

/// Each gets a file. Later ones count only towards the node.
pub(super) const MAX_PROCESSES: usize = 10_000;

/// A process's totals, over all of its threads.
struct Process {
    ledger: Ledger,
    /// How long its threads were followed, on the CPU or off it.
    followed: Counter,
}

impl Process {
    fn new() -> &'static Self {
        leak(Self { ledger: Ledger::new(), followed: Counter::new() })
    }

    fn books(&self) -> Books<'_> {
        Books { ledger: &self.ledger, node: 0, tallies: (&[], &[]) }
    }
}

struct Thread {
    process_id: u32,
    process: &'static Process,
    timeline: Timeline,
    /// `None` while nothing is known of what it does.
    followed_until: Option<u64>,
}

impl Thread {
    fn follow_to(&mut self, time: u64) {
        let since = self.followed_until.unwrap_or(time).min(time);
        self.process.followed.add(time - since);
        self.followed_until = self.followed_until.max(Some(time));
    }

    fn advance(&mut self, time: u64) {
        if self.followed_until.is_some() {
            self.follow_to(time);
            self.timeline.advance(time, &self.process.books());
        }
    }
}

/// The calls of an activity, and its nanoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Sum {
    pub(super) calls: u64,
    pub(super) exclusive: u64,
    pub(super) inclusive: u64,
}

/// The totals of one process, or of several.
#[derive(Default)]
pub(super) struct Sums {
    pub(super) activities: HashMap<Activity, Sum>,
    /// Nanoseconds on a CPU and in no activity.
    pub(super) own_work: u64,
}

impl Sums {
    fn add(&mut self, process: &Process) {
        let mut booked = 0;
        for (account, calls, nanoseconds) in process.ledger.balances() {
            let Item::Activity(activity) = account.item else { continue };
            let sum = self.activities.entry(activity).or_default();
            (sum.calls, sum.exclusive) = (sum.calls + calls, sum.exclusive + nanoseconds);
            booked += nanoseconds;
            for open in std::iter::successors(Some(account), |open| open.within) {
                if let Item::Activity(activity) = open.item {
                    self.activities.entry(activity).or_default().inclusive += nanoseconds;
                }
            }
        }
        self.own_work += process.followed.get().saturating_sub(booked);
    }
}

pub(super) struct Tasks {
    /// `None` for a thread that has ended, or is the profiler's.
    threads: HashMap<u32, Option<Box<Thread>>>,
    /// The idle task has the id 0 on every CPU.
    idle: HashMap<u32, Timeline>,
    /// Of the threads that live, and of those that gave a process in `processes` its id.
    names: HashMap<u32, String>,
    processes: BTreeMap<u32, &'static Process>,
    /// All past [`MAX_PROCESSES`].
    others: Option<&'static Process>,
    /// Before this, only some CPUs were recorded, so the end of what a task began may be missing.
    complete_since: u64,
    pub(super) lost_records: u64,
}

impl Tasks {
    /// Takes the id and the name of each thread that is there already.
    pub(super) fn new(names: HashMap<u32, String>, complete_since: u64) -> Self {
        let helpers = names.iter().filter(|(_, name)| HELPERS.contains(&name.as_str()));
        let threads = helpers.map(|(&thread, _)| (thread, None)).collect();
        let (idle, processes) = (HashMap::new(), BTreeMap::new());
        Self { threads, idle, names, processes, others: None, complete_since, lost_records: 0 }
    }

    pub(super) fn take(&mut self, TaskRecord { change, time, process, thread, cpu }: TaskRecord) {
        match change {
            Change::Step(Step::Lost(records)) => self.forget_what_is_open(records),
            Change::Step(_) if time < self.complete_since => {}
            _ if thread == u32::MAX || process == u32::MAX => {}
            Change::Step(step) if thread == 0 => self.take_idle(Record { step, time, cpu: 0 }, cpu),
            _ if thread == 0 => {}
            Change::Step(step) => self.take_step(Record { step, time, cpu: 0 }, process, thread),
            Change::Born(parent) => {
                self.threads.remove(&thread);
                // The id may have been that of a process whose name is still needed.
                if thread == process || !self.processes.contains_key(&thread) {
                    self.names.insert(thread, self.names.get(&parent).cloned().unwrap_or_default());
                }
            }
            Change::Renamed(name) => {
                let name = task_name(&name);
                if HELPERS.contains(&name.as_str()) {
                    self.end(thread, time);
                }
                self.names.insert(thread, name);
            }
            Change::Executed(name) => {
                // Another thread than the first has called `exec`, and goes on under the id of the first.
                if let Some(None) = self.threads.get(&thread) {
                    let is_caller = |one: &Option<Box<Thread>>| one.as_ref().is_some_and(|it| it.process_id == process);
                    let caller = self.threads.values_mut().find(|one| is_caller(one)).and_then(Option::take);
                    self.threads.remove(&thread);
                    self.threads.extend(caller.map(|caller| (thread, Some(caller))));
                }
                self.names.insert(thread, task_name(&name));
            }
            Change::Ended => {
                self.end(thread, time);
                if !self.processes.contains_key(&thread) {
                    self.names.remove(&thread);
                }
            }
        }
    }

    #[inline]
    fn take_step(&mut self, record: Record, process_id: u32, thread_id: u32) {
        match self.threads.get_mut(&thread_id) {
            Some(Some(thread)) => {
                thread.follow_to(record.time);
                thread.timeline.take(record, &thread.process.books());
            }
            Some(None) => {}
            None => {
                let process = self.process(process_id);
                let thread = Thread { process_id, process, timeline: Timeline::new(), followed_until: None };
                self.threads.insert(thread_id, Some(Box::new(thread)));
                self.take_step(record, process_id, thread_id);
            }
        }
    }

    /// The idle task does not wait for anything while others run.
    fn take_idle(&mut self, record: Record, cpu: u32) {
        let books = self.process(0).books();
        let timeline = self.idle.entry(cpu).or_insert_with(Timeline::new);
        match record.step {
            Step::Enter(Activity::Waiting | Activity::Preempted) | Step::Leave(Class::Schedule) => {
                timeline.advance(record.time, &books);
                timeline.leave_all(&books);
            }
            _ => timeline.take(record, &books),
        }
    }

    fn process(&mut self, id: u32) -> &'static Process {
        if self.processes.len() < MAX_PROCESSES {
            self.processes.entry(id).or_insert_with(Process::new)
        } else {
            self.processes.get(&id).copied().unwrap_or_else(|| self.others.get_or_insert_with(Process::new))
        }
    }

    fn end(&mut self, thread: u32, time: u64) {
        if let Some(Some(mut thread)) = self.threads.insert(thread, None) {
            thread.advance(time);
            thread.timeline.leave_all(&thread.process.books());
        }
    }

    /// Any thread may have run where the records are missing.
    fn forget_what_is_open(&mut self, records: u64) {
        self.lost_records += records;
        for thread in self.threads.values_mut().flatten() {
            thread.timeline.leave_all(&thread.process.books());
            thread.followed_until = None;
        }
        self.idle.clear();
    }

    /// Books what is open up to `now`, for a snapshot.
    pub(super) fn advance(&mut self, now: u64) {
        self.threads.values_mut().flatten().for_each(|thread| thread.advance(now));
    }

    /// Each process with its id and its latest name.
    pub(super) fn by_process(&self) -> impl Iterator<Item = (u32, &str, Sums)> {
        self.processes.iter().map(|(&id, process)| {
            let mut sums = Sums::default();
            sums.add(process);
            let name = self.names.get(&id).filter(|name| !name.is_empty()).map(String::as_str);
            (id, name.unwrap_or(if id == 0 { "(idle, or in another PID namespace)" } else { "(unknown)" }), sums)
        })
    }

    pub(super) fn of_all(&self) -> Sums {
        let mut sums = Sums::default();
        self.processes.values().chain(&self.others).for_each(|process| sums.add(process));
        sums
    }

    pub(super) fn has_too_many(&self) -> bool {
        self.others.is_some()
    }
}

#[cfg(test)]
mod tests {
    use Activity::*;

    use super::*;

    const READ: Activity = Syscall(libc::SYS_read as u32);
    const BACK: Change = leave(Class::Schedule);

    const fn enter(activity: Activity) -> Change {
        Change::Step(Step::Enter(activity))
    }

    const fn leave(class: Class) -> Change {
        Change::Step(Step::Leave(class))
    }

    fn name(text: &str) -> [u8; 16] {
        std::array::from_fn(|index| text.as_bytes().get(index).copied().unwrap_or(0))
    }

    /// Records are the time, the CPU, the process, the thread and the change. All CPUs are recorded from
    /// time 1 on, and the snapshot is at time 1000.
    fn after(records: impl IntoIterator<Item = (u64, u32, u32, u32, Change)>) -> Tasks {
        let mut tasks = Tasks::new([(7, "shell".to_owned()), (9, "rtau-saver".to_owned())].into(), 1);
        for (time, cpu, process, thread, change) in records {
            tasks.take(TaskRecord { change, time, process, thread, cpu });
        }
        tasks.advance(1000);
        tasks
    }

    /// For each process its own work, and each row's calls, exclusive and inclusive time.
    fn lines(tasks: &Tasks) -> Vec<String> {
        let line = |(id, name, sums): (u32, &str, Sums)| {
            let row = |(it, sum): (&Activity, &Sum)| {
                format!(", {} {} {} {}", it.symbol(), sum.calls, sum.exclusive, sum.inclusive)
            };
            let mut rows: Vec<_> = sums.activities.iter().map(row).collect();
            rows.sort();
            format!("{id} {name} {}{}", sums.own_work, rows.concat())
        };
        tasks.by_process().map(line).collect()
    }

    #[test]
    fn a_call_goes_on_on_another_cpu_and_threads_add_up() {
        let tasks = after([
            (10, 0, 7, 7, enter(READ)),
            (12, 1, 7, 8, enter(READ)),
            (15, 0, 7, 7, enter(Waiting)),
            (16, 1, 7, 8, leave(Class::Syscall)),
            (20, 1, 7, 8, Change::Ended),
            (21, 1, 7, 8, enter(Waiting)),
            (115, 1, 7, 7, BACK),
            (120, 1, 7, 7, leave(Class::Syscall)),
        ]);
        assert_eq!(lines(&tasks), ["7 shell 884, schedule_wait 1 100 100, sys_read 2 14 114"]);
    }

    #[test]
    fn children_have_their_parents_name_until_they_run_a_program_and_helpers_are_left_out() {
        let tasks = after([
            (1, 0, 20, 20, Change::Born(7)),
            (2, 0, 21, 21, Change::Born(7)),
            (3, 0, 7, 22, Change::Born(7)),
            (4, 0, 7, 22, Change::Renamed(name("rtau-kernel"))),
            (5, 0, 7, 22, enter(READ)),
            (6, 0, 7, 9, enter(READ)),
            (10, 0, 20, 20, BACK),
            (11, 1, 21, 21, BACK),
            (12, 1, 21, 21, Change::Executed(name("cron"))),
            (30, 1, 21, 21, Change::Ended),
        ]);
        assert_eq!(lines(&tasks), ["20 shell 990", "21 cron 19"]);
    }

    #[test]
    fn a_thread_that_calls_exec_takes_the_place_of_the_first() {
        let tasks = after([
            (10, 0, 7, 8, enter(READ)),
            (20, 1, 7, 7, Change::Ended),
            (30, 0, 7, 7, Change::Executed(name("next"))),
            (40, 0, 7, 7, leave(Class::Syscall)),
        ]);
        assert_eq!(lines(&tasks), ["7 next 960, sys_read 1 30 30"]);
    }

    #[test]
    fn idle_cpus_have_interrupts_side_by_side_and_nothing_else() {
        let tasks = after([
            (10, 0, 0, 0, enter(Irq(5))),
            (11, 1, 0, 0, enter(Irq(5))),
            (14, 0, 0, 0, leave(Class::Irq)),
            (17, 1, 0, 0, leave(Class::Irq)),
            (20, 1, 0, 0, enter(Preempted)),
        ]);
        assert_eq!(lines(&tasks), ["0 (idle, or in another PID namespace) 0, irq_5 2 10 10"]);
    }

    #[test]
    fn what_began_before_all_cpus_were_recorded_does_not_last_for_ever() {
        let tasks = after([(0, 0, 7, 7, enter(Waiting)), (0, 0, 20, 20, enter(READ)), (600, 1, 20, 20, BACK)]);
        assert_eq!(lines(&tasks), ["20 (unknown) 400"]);
    }

    #[test]
    fn nothing_is_booked_across_a_loss() {
        let lost = Change::Step(Step::Lost(3));
        let tasks = after([(10, 0, 7, 7, enter(Waiting)), (20, 1, 0, 0, lost), (900, 0, 7, 7, enter(Preempted))]);
        assert_eq!(lines(&tasks), ["7 shell 0, schedule_preempt 1 100 100, schedule_wait 1 0 0"]);
        assert_eq!(tasks.lost_records, 3);
    }

    #[test]
    fn processes_past_the_bound_still_count_for_the_node() {
        let all = MAX_PROCESSES as u32 + 5;
        let life = |id| [(1, 0, id, id, enter(READ)), (3, 0, id, id, Change::Ended)];
        let tasks = after((100..100 + all).flat_map(life));
        assert_eq!((tasks.by_process().count(), tasks.has_too_many()), (MAX_PROCESSES, true));
        let all = u64::from(all);
        assert_eq!(tasks.of_all().activities[&READ], Sum { calls: all, exclusive: 2 * all, inclusive: 2 * all });
    }
}
