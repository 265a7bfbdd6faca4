//! From names to groups of events that open and that fit the PMU.

use std::io;

use crate::counters::Counters;
use crate::event::{Event, Mode, Subject, together};
use crate::group::{Group, Options, TIMES};
use crate::machine::Machine;
use crate::metric::{Metric, Term};
use crate::names::{self, Recipe, Sum};
use crate::refusal::Refusal;
use crate::slots;
use crate::sys::{self, CpuClock};
use crate::text::append;

/// What to open on each thread, and how to make metrics of the readings.
#[derive(Clone, Debug)]
pub struct Plan {
    machine: Machine,
    options: Options,
    /// Those that take hardware slots come first.
    groups: Vec<Vec<Event>>,
    has_cpu_clock: bool,
    metrics: Vec<Metric>,
    refused: Vec<(String, Refusal)>,
}

impl Plan {
    /// Tries each name on the calling thread. What cannot be counted is left out, and listed in
    /// [`refused`](Self::refused).
    pub fn new(machine: &Machine, names: &[impl AsRef<str>], subject: Subject) -> Self {
        Self::beside_sampling(machine, &names.iter().map(AsRef::as_ref).collect::<Vec<_>>(), subject, None)
    }

    /// As [`new`](Self::new), but each group leaves a slot for the event of a [`Trigger`](crate::Trigger). That event
    /// never gives way, so a group that filled the PMU would never run.
    pub fn beside_sampling(machine: &Machine, names: &[&str], subject: Subject, sampled: Option<&str>) -> Self {
        let mut plan = Self {
            machine: machine.clone(),
            options: Options { subject, ..Options::TRIAL },
            groups: Vec::new(),
            has_cpu_clock: false,
            metrics: Vec::new(),
            refused: Vec::new(),
        };
        let mut recipes = Vec::new();
        for (name, recipe) in names::resolve_all(machine, names, subject) {
            match recipe.and_then(|recipe| plan.try_alone(recipe)) {
                Ok(recipe) => recipes.push(recipe),
                Err(refusal) => plan.refused.push((name, refusal)),
            }
        }
        let uses_pmu = recipes.iter().any(|recipe| recipe.has(&|event| event.core.is_some()));
        plan.options.user_reads = uses_pmu && subject == Subject::Thread && slots::allows_user_reads(machine);
        let reserved = sampled.filter(|_| uses_pmu).map_or(Vec::new(), |name| reserved_by(machine, name));
        // Events that open alone can still fail together, for lack of descriptors or debug registers.
        loop {
            plan.groups = plan.arrange(&recipes, &reserved, slots::fit_together);
            let Err((event, error)) = plan.open_groups(plan.options) else { break };
            while let Some(at) = recipes.iter().position(|recipe| recipe.has(&|used| used == event)) {
                plan.refused.push((recipes.remove(at).name, Refusal::of(&error, &event, machine)));
            }
        }
        plan.has_cpu_clock = recipes.iter().any(Recipe::is_cpu_clock);
        for recipe in &recipes {
            plan.metrics.push(plan.metric(recipe));
        }
        plan
    }

    /// Settles each event's mode, and drops the core types on which the recipe does not open.
    #[inline(never)]
    fn try_alone(&self, mut recipe: Recipe) -> Result<Recipe, Refusal> {
        let mut settle = |sum: &mut Sum| {
            for (_, event) in sum {
                let (mode, kernel_refused) = self.mode_that_opens(*event)?;
                event.mode = mode;
                recipe.kernel_refused |= kernel_refused;
            }
            Ok(())
        };
        for at in (0..recipe.sums.len()).rev() {
            match settle(&mut recipe.sums[at]) {
                Err(refusal) if recipe.sums.len() == 1 => return Err(refusal),
                Err(_) => _ = recipe.sums.remove(at),
                Ok(()) => {}
            }
        }
        Ok(recipe)
    }

    /// The mode, and whether it is second best.
    fn mode_that_opens(&self, event: Event) -> Result<(Mode, bool), Refusal> {
        let attempt = |mode| match Group::open(&[Event { mode, ..event }], Options::TRIAL) {
            Ok(_) => Ok(mode),
            Err((event, error)) => Err(Refusal::of(&error, &event, &self.machine)),
        };
        let first_choice = match event.mode {
            Mode::User if event.is_kernel_only() => {
                return Err(Refusal::Malformed("this happens only in the kernel, so `:u` would always read 0".into()));
            }
            Mode::Open if event.core.is_some() && self.options.subject == Subject::Thread => Mode::User,
            Mode::Open => Mode::Both,
            chosen => chosen,
        };
        match attempt(first_choice) {
            Err(denied @ (Refusal::Paranoid { .. } | Refusal::Filtered))
                if event.mode == Mode::Open && !event.is_kernel_only() =>
            {
                match attempt(Mode::User) {
                    // Some PMUs, such as `msr`, cannot leave the kernel out.
                    Err(Refusal::Os(_)) => Err(denied),
                    second_choice => second_choice.map(|mode| (mode, !event.is_clock())),
                }
            }
            result => result.map(|mode| (mode, false)),
        }
    }

    #[inline(never)]
    fn arrange(&self, recipes: &[Recipe], reserved: &[Event], fit: fn(&[Event]) -> bool) -> Vec<Vec<Event>> {
        let mut groups = Vec::new();
        for index in 0..=self.machine.cores.len() {
            let core = (index < self.machine.cores.len()).then_some(index);
            let reserved = reserved.iter().find(|event| event.core == core).copied();
            let fit = |group: &[Event], more: &[Event]| fit(&together(&together(group, more), reserved.as_slice()));
            for recipe in recipes {
                if let Some(sum) = recipe.sums.iter().find(|sum| sum[0].1.core == core) {
                    pack(&mut groups, sum, &fit);
                }
            }
        }
        // One system call can read both, where the hardware events need one anyway and keep their slots.
        if let [hardware, software] = &groups[..]
            && hardware[0].core.is_some()
            && software[0].core.is_none()
            && self.options.subject == Subject::Thread
            && !self.options.user_reads
            && !self.machine.is_hybrid()
            && let both = together(hardware, software)
            && fit(&both)
        {
            return vec![both];
        }
        groups
    }

    #[inline(never)]
    fn metric(&self, recipe: &Recipe) -> Metric {
        let mut sums = Vec::new();
        for sum in &recipe.sums {
            sums.push(self.terms(sum));
        }
        if recipe.is_cpu_clock() {
            sums.push(vec![Term { weight: 1, count: self.width() - 1, times: None }]);
        }
        Metric {
            name: recipe.name.clone(),
            is_time: recipe.is_cpu_clock() || recipe.has(&|event| event.is_clock()),
            user_only: recipe.has(&|event| event.mode == Mode::User && !event.is_clock()),
            kernel_refused: recipe.kernel_refused,
            partial: recipe.has(&|event| event.core.is_some()) && sums.len() < self.machine.cores.len(),
            stand_in: recipe.stand_in.clone(),
            sums,
        }
    }

    /// Where the events of a sum are in the readings.
    fn terms(&self, sum: &Sum) -> Vec<Term> {
        let (mut terms, mut times) = (Vec::new(), 0);
        for group in &self.groups {
            for &(weight, event) in sum {
                if let Some(member) = group.iter().position(|&member| member == event) {
                    terms.push(Term { weight, count: times + TIMES + member, times: Some(times) });
                }
            }
            times += TIMES + group.len();
        }
        terms
    }

    #[inline(never)]
    fn open_groups(&self, options: Options) -> Result<Vec<Group>, (Event, io::Error)> {
        let mut groups = Vec::new();
        for events in &self.groups {
            groups.push(Group::open(events, options)?);
        }
        Ok(groups)
    }

    /// Starts counting on the calling thread.
    pub fn open(&self) -> Result<Counters, Refusal> {
        self.open_for(sys::this_thread())
    }

    /// Starts counting on the thread of this process that has this kernel id.
    pub fn open_for(&self, thread: u32) -> Result<Counters, Refusal> {
        self.open_with(Options { thread, ..self.options })
    }

    /// Starts counting on the calling thread, for the time that it spends on one CPU. This makes time running fall
    /// behind time enabled even on a machine without a PMU.
    pub fn open_on_cpu(&self, cpu: u32) -> Result<Counters, Refusal> {
        self.open_with(Options { thread: sys::this_thread(), cpu: Some(cpu), ..self.options })
    }

    fn open_with(&self, options: Options) -> Result<Counters, Refusal> {
        let groups = self.open_groups(options).map_err(|(event, error)| Refusal::of(&error, &event, &self.machine))?;
        let clock = self.has_cpu_clock.then(|| CpuClock::of(options.thread));
        Ok(Counters::new(groups, clock, if options.user_reads { self.hardware_groups() } else { 0 }))
    }

    /// The number of readings.
    pub fn width(&self) -> usize {
        self.groups.iter().map(|group| TIMES + group.len()).sum::<usize>() + usize::from(self.has_cpu_clock)
    }

    /// The number of groups that take hardware slots.
    pub fn hardware_groups(&self) -> usize {
        self.groups.iter().filter(|group| group[0].core.is_some()).count()
    }

    /// What is counted, in the order asked for.
    pub fn metrics(&self) -> &[Metric] {
        &self.metrics
    }

    /// What is not counted, and why.
    pub fn refused(&self) -> &[(String, Refusal)] {
        &self.refused
    }

    /// A sentence for each metric that has a [`stand_in`](Metric::stand_in).
    pub fn approximations(&self) -> Vec<String> {
        let mut sentences = Vec::new();
        for Metric { name, stand_in, .. } in &self.metrics {
            if let Some(stand_in) = stand_in {
                sentences.push(format!("{name} is counted as {stand_in}"));
            }
        }
        sentences
    }

    /// One line for each reason that something is not counted.
    pub fn complaints(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (at, (_, reason)) in self.refused.iter().enumerate() {
            if self.refused[..at].iter().all(|(_, earlier)| earlier != reason) {
                let mut names = String::new();
                for (name, _) in self.refused.iter().filter(|(_, other)| other == reason) {
                    append(&mut names, ", ", &format!("{}", name.escape_debug()));
                }
                lines.push(format!("cannot count {names}: {reason}"));
            }
        }
        lines
    }
}

/// The events, one for each core type, whose slots are taken by sampling with this name.
#[inline(never)]
fn reserved_by(machine: &Machine, name: &str) -> Vec<Event> {
    let mut events = Vec::new();
    if let [(_, Ok(recipe))] = &names::resolve_all(machine, &[name], Subject::Thread)[..] {
        for sum in &recipe.sums {
            if let [(1, event @ Event { core: Some(_), .. })] = sum[..]
                && Group::open(&[Event { mode: Mode::User, ..event }], Options::TRIAL).is_ok()
            {
                events.push(Event { mode: Mode::User, ..event });
            }
        }
    }
    events
}

/// Puts the events of a sum that are in no group yet into one. They stay together where they can, so that they see
/// the same work. `fit` says whether a group can take some more events.
#[inline(never)]
fn pack(groups: &mut Vec<Vec<Event>>, sum: &Sum, fit: &dyn Fn(&[Event], &[Event]) -> bool) {
    let mut new = Vec::new();
    for (_, event) in sum {
        if !groups.iter().any(|group| group.contains(event)) {
            new.push(*event);
        }
    }
    let piece = if new.len() > 1 && fit(&[], &new) { new.len() } else { 1 };
    for events in new.chunks(piece) {
        match groups.iter_mut().find(|group| group[0].core == events[0].core && fit(group, events)) {
            Some(group) => group.extend_from_slice(events),
            None => groups.push(events.to_vec()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hardware(code: u64) -> Event {
        Event::new(4, code).on_core(0)
    }

    fn pack_in_three_slots(sums: &[&[u64]], reserved: &[Event]) -> Vec<Vec<u64>> {
        let recipe = |sum: &&[u64]| Recipe::new("", vec![sum.iter().map(|&code| (1, hardware(code))).collect()]);
        let plan = Plan::new(&Machine::detect(), &[""; 0], Subject::Thread);
        let groups = plan.arrange(&sums.iter().map(recipe).collect::<Vec<_>>(), reserved, |events| events.len() <= 3);
        groups.iter().map(|group| group.iter().map(|event| event.config[0]).collect()).collect()
    }

    #[test]
    fn the_events_of_a_sum_stay_together_and_later_ones_fill_the_gaps() {
        assert_eq!(pack_in_three_slots(&[&[1], &[2], &[3, 4], &[5]], &[]), [vec![1, 2, 5], vec![3, 4]]);
    }

    #[test]
    fn a_sum_larger_than_the_pmu_is_split() {
        assert_eq!(pack_in_three_slots(&[&[1, 2, 3, 4, 5]], &[]), [vec![1, 2, 3], vec![4, 5]]);
    }

    #[test]
    fn an_event_that_two_metrics_use_takes_one_slot() {
        assert_eq!(pack_in_three_slots(&[&[1], &[1, 2], &[2]], &[]), [vec![1, 2]]);
    }

    #[test]
    fn every_group_leaves_the_samplers_slot_even_if_it_counts_the_same_event() {
        let sums: [&[u64]; 3] = [&[1], &[2], &[3, 4, 5]];
        assert_eq!(pack_in_three_slots(&sums, &[hardware(1)]), [vec![1, 2], vec![3, 4], vec![5]]);
        assert_eq!(pack_in_three_slots(&sums, &[hardware(1).on_core(1)]), [vec![1, 2], vec![3, 4, 5]]);
    }

    #[test]
    fn a_stand_in_is_named() {
        let mut plan = Plan::new(&Machine::detect(), &["CPU_TIME"], Subject::Thread);
        let recipe = Recipe { stand_in: Some("loads".into()), ..Recipe::new("PAPI_L1_DCA", vec![Vec::new()]) };
        plan.metrics.push(plan.metric(&recipe));
        assert_eq!(plan.approximations(), ["PAPI_L1_DCA is counted as loads"]);
    }

    #[test]
    fn sampling_by_what_takes_no_slot_reserves_none() {
        for name in ["task-clock", "page-faults", "CPU_TIME", "ipc", "mem:"] {
            assert_eq!(reserved_by(&Machine::detect(), name), [], "{name}");
        }
    }
}
