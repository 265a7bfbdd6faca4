//! A team of threads that runs one parallel region, and the timers that each of them gets for it.
//!
//! ```text
//!          fork       take part              last arrival   join            next fork
//! leader    │ runtime │ work ......... │ barrier .......... │ serial ...... │ runtime
//! worker    │ runtime .... │ work ............... │ barrier │ idle ........ │ runtime
//! ```
//!
//! A worker is asleep or spinning at the fork and at the join, and only it may write its tree. So the leader publishes
//! both times, and the worker makes those edges afterwards, with the earlier times. Until then a snapshot moves the time
//! since the join from the barrier to idling. Workers write nothing that another thread reads meanwhile.

use std::ptr;

use crate::record::Correction;
use crate::record::meter::{Counter, Gauge, Reading};
use crate::record::recorder::{NO_TOKEN, Recorder, Start};
use crate::record::site::Site;
use crate::record::table::address;
use crate::record::tree::Node;
use crate::services::sampling::CallSite;
use crate::sys::memory::{OptionalLink, leak};

pub(crate) static BARRIER: Site = Site::named("OpenMP barrier", "TAU_OPENMP|RTAU_BARRIER");
static RUNTIME: Site = Site::named("OpenMP runtime", "TAU_OPENMP|RTAU_RUNTIME");
pub(super) static IDLE: Site = Site::named("OpenMP idle", "TAU_OPENMP|RTAU_IDLE");

const SIZES: usize = 127;

/// What a leader shares with its workers. It has one for each level of nesting, and uses that for region after region.
pub struct Team {
    /// The address of the leader's [`Teams`].
    leader: usize,
    outer: Option<&'static Team>,
    inner: OptionalLink<Team>,
    region: OptionalLink<Site>,
    /// The timers and the stack from which the region was started.
    path: OptionalLink<Node>,
    pub(crate) call_site: OptionalLink<CallSite>,
    forked_at: Counter,
    /// The leader's tokens.
    region_token: Counter,
    runtime_token: Counter,
    size: Counter,
    joins: Counter,
    /// The latest join of a team of each size. A worker can miss smaller teams, but none of its own team's size.
    joined_at: [Counter; SIZES],
}

/// A thread's part in teams.
pub(crate) struct Teams {
    outermost: OptionalLink<Team>,
    /// The innermost team that it leads now.
    led: OptionalLink<Team>,
    /// The team that it works in, or last worked in, with that team's size and its joins until then.
    member_of: OptionalLink<Team>,
    size: Counter,
    joins: Counter,
    /// The outermost timer that it has open for that team, or its idling if it is in none.
    token: Counter,
    idle_since: Counter,
    idle_node: Counter,
}

/// A worker whose team has been joined, and which does not know it yet.
pub(super) struct Idling {
    token: u64,
    from: u32,
    to: u32,
    since: u64,
}

impl Idling {
    pub(super) fn correction(&self, now: u64) -> Correction {
        Correction { from: self.from, to: self.to, ticks: now.saturating_sub(self.since) }
    }
}

impl Team {
    fn new(leader: &Teams, outer: Option<&'static Self>) -> &'static Self {
        let [forked_at, region_token, runtime_token, size, joins] = [const { Counter::new() }; _];
        leak(Self {
            leader: address(leader),
            outer,
            inner: OptionalLink::none(),
            region: OptionalLink::none(),
            path: OptionalLink::none(),
            call_site: OptionalLink::none(),
            forked_at,
            region_token,
            runtime_token,
            size,
            joins,
            joined_at: [const { Counter::new() }; _],
        })
    }

    pub(crate) fn region(&self) -> Option<&'static Site> {
        self.region.get()
    }
}

impl Teams {
    pub(super) fn new() -> Self {
        let [size, joins, token, idle_since, idle_node] = [const { Counter::new() }; _];
        let (outermost, led, member_of) = (OptionalLink::none(), OptionalLink::none(), OptionalLink::none());
        Self { outermost, led, member_of, size, joins, token, idle_since, idle_node }
    }

    /// `site` is the region's, or its copy for the present stack.
    pub(crate) fn fork(
        &self,
        recorder: &Recorder,
        region: &'static Site,
        site: &'static Site,
        now: Reading,
    ) -> &'static Team {
        let place = self.led.get().map_or(&self.outermost, |outer| &outer.inner);
        let team = place.get().unwrap_or_else(|| Team::new(self, self.led.get()));
        place.set(Some(team));
        self.led.set(Some(team));
        team.region.set(Some(region));
        team.path.set(Some(recorder.current_path()));
        team.forked_at.set(now.after);
        team.size.set(0);
        team.region_token.set(recorder.enter(site, Start::Call, &now));
        team.runtime_token.set(recorder.enter(&RUNTIME, Start::Call, &now.at(now.after)));
        team
    }

    pub(crate) fn leads(&self, team: &Team) -> bool {
        team.leader == address(self)
    }

    /// The leader starts on its share.
    pub(crate) fn lead(&self, recorder: &Recorder, team: &Team, size: u32, now: Reading) {
        team.size.set(size.into());
        recorder.exit(team.runtime_token.get(), &now);
    }

    /// A worker does. `site` is its own for the region. No edge is made earlier than `floor`.
    pub(crate) fn work(
        &self,
        recorder: &Recorder,
        (team, size): (&'static Team, u32),
        site: &'static Site,
        floor: u64,
        now: Reading,
    ) {
        // One that has missed a join, as during a pause, cannot tell when that was.
        self.leave(recorder, now.at(self.joined_at().map_or(u64::MAX, |time| time.max(floor))));
        if self.token.get() == NO_TOKEN {
            self.idle(recorder, now);
        }
        let fork = now.at(team.forked_at.get().max(self.idle_since.get()).max(floor));
        recorder.exit(self.token.get(), &fork);
        let path =
            team.path.get().filter(|&path| path.number != 0 || !ptr::eq(recorder.current_path().timer, path.timer));
        let of_path = path.map_or(NO_TOKEN, |path| recorder.enter_path(path, &fork));
        if of_path != NO_TOKEN {
            // The path's functions are on the leader's stack, so no jump on this one ends them.
            recorder.note_position(usize::MAX);
        }
        let of_region = recorder.enter(site, Start::Call, &fork);
        recorder.exit(recorder.enter(&RUNTIME, Start::Call, &fork), &now);
        self.token.set(if of_path == NO_TOKEN { of_region } else { of_path });
        self.size.set(size.into());
        self.joins.set(team.joins.get());
        self.member_of.set(Some(team));
    }

    pub(crate) fn join(&self, recorder: &Recorder, team: &Team, now: Reading) {
        recorder.exit(team.region_token.get(), &now);
        team.joined_at[team.size.get() as usize % SIZES].set(now.before);
        team.joins.add(1);
        self.led.set(team.outer);
    }

    /// When the team that this worker is in was joined, if it has been.
    #[inline]
    pub(crate) fn joined_at(&self) -> Option<u64> {
        let team = self.member_of.get().filter(|team| team.joins.get() != self.joins.get())?;
        Some(team.joined_at[self.size.get() as usize % SIZES].get())
    }

    /// Ends a worker's part in its team, if it has one, and starts its idling.
    pub(crate) fn leave(&self, recorder: &Recorder, then: Reading) {
        if self.member_of.get().is_some() {
            self.member_of.set(None);
            recorder.exit(self.token.get(), &then);
            self.idle(recorder, then);
        }
    }

    fn idle(&self, recorder: &Recorder, then: Reading) {
        self.token.set(recorder.enter(&IDLE, Start::Call, &then));
        self.idle_node.set(recorder.innermost_node().into());
        self.idle_since.set(then.after);
    }

    /// To be called as the thread ends.
    pub(super) fn end(&self, recorder: &Recorder, gauge: &impl Gauge) {
        if let Some(time) = self.joined_at() {
            gauge.read(|now| self.leave(recorder, now.at(time)));
        }
        self.member_of.set(None);
        self.led.set(None);
        self.token.set(NO_TOKEN);
    }

    /// Any thread may ask.
    pub(super) fn idling(&self, recorder: &Recorder) -> Option<Idling> {
        let (token, since) = (self.token.get(), self.joined_at()?);
        let from = recorder.token_if_innermost(&BARRIER).map(|_| recorder.innermost_node())?;
        Some(Idling { token, from, to: self.idle_node.get() as u32, since })
    }

    pub(super) fn is_still(&self, idling: &Idling) -> bool {
        self.token.get() == idling.token && self.member_of.get().is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::tree::Bounds;

    static REGION: Site = Site::named("region", "TAU_OPENMP|RTAU_REGION");

    struct Member(Recorder, Teams);

    fn at(ticks: u64) -> Reading<'static> {
        Reading::of_clock(ticks)
    }

    impl Member {
        fn new() -> &'static Self {
            let member = leak(Self(Recorder::new(Bounds::DEFAULT, 0), Teams::new()));
            member.0.begin(&at(0));
            member
        }

        fn times(&self, now: u64) -> [u64; 4] {
            let correction = || self.1.idling(&self.0).map(|idling| idling.correction(now));
            let rows = self.0.corrected_snapshot(&at(now), &correction, <[u64]>::to_vec, 9);
            let time =
                |name| rows.timers.iter().find(|it| it.name == name).map_or(0, |it| it.totals.values[0].exclusive);
            ["OpenMP runtime", "region", "OpenMP barrier", "OpenMP idle"].map(time)
        }
    }

    /// Each thread starts and ends its share at these times. The leader comes first.
    fn run(members: &[&'static Member], fork: u64, shares: &[(u64, u64)], join: u64) {
        let (Member(recorder, teams), size) = (members[0], shares.len() as u32);
        let team = teams.fork(recorder, &REGION, &REGION, at(fork));
        for (Member(recorder, teams), &(start, end)) in members.iter().zip(shares) {
            match teams.leads(team) {
                true => teams.lead(recorder, team, size, at(start)),
                false => teams.work(recorder, (team, size), &REGION, 0, at(start)),
            }
            recorder.enter(&BARRIER, Start::Call, &at(end));
        }
        teams.join(recorder, team, at(join));
    }

    #[test]
    fn a_worker_waits_until_the_join_and_idles_from_there_also_through_smaller_teams() {
        let members = [(); 3].map(|()| Member::new());
        run(&members, 100, &[(101, 150), (104, 190), (105, 120)], 200);
        assert_eq!(members[2].times(300), [0, 15, 80, 100]);
        run(&members, 400, &[(401, 480), (403, 410)], 500);
        run(&members, 600, &[(601, 610), (602, 620), (607, 690)], 700);
        let times = members.map(|member| member.times(1000));
        assert_eq!(times, [[3, 137, 160, 0], [5, 111, 180, 600], [7, 98, 90, 700]]);
        members[2].1.end(&members[2].0, &at(1000));
        assert_eq!(members[2].times(1000), times[2]);
    }
}
