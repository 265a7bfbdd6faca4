//! The accounting, with exact numbers on a clock that the tests move.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rtau_writer::{Breakdown, ROOT, Totals};

use super::meter::{Gauge, Reading};
use super::recorder::{Recorder, Start, Stopped, Token};
use super::rows::Rows;
use super::site::{Parameter, Site};
use super::throttle::Policy;
use super::tree::Bounds;
use crate::record::run_time_names::RunTimeName;

const NAMES: [&str; 6] = ["a", "b", "c", "d", "e", "f"];

/// Two sites for each name, since those must share a timer.
static SITES: LazyLock<Vec<Site>> =
    LazyLock::new(|| NAMES.iter().chain(&NAMES).map(|name| Site::named(name, "TEST")).collect());

/// A clock, and one count that runs three times as fast.
struct Fake {
    now: Cell<u64>,
    reading_cost: u64,
}

impl Gauge for Fake {
    fn read<R>(&self, consume: impl FnOnce(Reading<'_>) -> R) -> R {
        let before = self.now.replace(self.now.get() + self.reading_cost);
        consume(Reading { before, after: self.now.get(), counts: &[3 * before], ..Reading::of_clock(0) })
    }
}

struct Run {
    recorder: Recorder,
    gauge: Fake,
    open: Vec<Token>,
}

/// Calls, child calls, exclusive and inclusive ticks.
type Row = [u64; 4];

impl Run {
    fn new(bounds: Bounds) -> Self {
        let run =
            Self { recorder: Recorder::new(bounds, 1), gauge: Fake { now: 0.into(), reading_cost: 0 }, open: vec![] };
        run.recorder.begin(&run.gauge);
        run
    }

    /// Letters enter, `)` exits, and digits let time pass.
    fn of(script: &str) -> Self {
        let mut run = Self::new(Bounds::DEFAULT);
        run.play(script);
        run
    }

    fn play(&mut self, script: &str) {
        for step in script.bytes() {
            match step {
                b'a'..=b'f' => self.enter(usize::from(step - b'a')),
                b')' => self.exit(),
                digit => self.wait(u64::from(digit - b'0')),
            }
        }
    }

    fn enter(&mut self, site: usize) {
        let predicted = self.recorder.enter_predicted(&SITES[site], &self.gauge);
        self.open.push(predicted.unwrap_or_else(|| self.recorder.enter(&SITES[site], Start::Call, &self.gauge)));
    }

    fn exit(&mut self) {
        assert_eq!(self.recorder.exit(self.open.pop().unwrap(), &self.gauge), Stopped::Innermost);
    }

    fn wait(&self, ticks: u64) {
        self.gauge.now.set(self.gauge.now.get() + ticks);
    }

    fn rows(&self, max_depth: u32) -> Rows {
        self.recorder.snapshot(&self.gauge, <[u64]>::to_vec, max_depth)
    }

    fn flat(&self) -> BTreeMap<String, Row> {
        self.rows(1).timers.iter().map(|timer| (timer.name.clone(), row(&timer.totals))).collect()
    }

    fn paths(&self, max_depth: u32) -> BTreeMap<String, Row> {
        let rows = self.rows(max_depth);
        let mut names: Vec<String> = Vec::new();
        for path in &rows.paths {
            names.push(format!("{}{}", path.parent.map_or("", |parent| &names[parent]), rows.timers[path.timer].name));
        }
        let paths: BTreeMap<_, _> = names.into_iter().zip(rows.paths.iter().map(|path| row(&path.totals))).collect();
        assert_eq!(paths.len(), rows.paths.len(), "a path has two rows");
        paths
    }
}

fn row(totals: &Totals) -> Row {
    [totals.calls, totals.subrs, totals.values[0].exclusive, totals.values[0].inclusive]
}

fn table<const N: usize>(rows: [(&str, Row); N]) -> BTreeMap<String, Row> {
    rows.into_iter().map(|(name, row)| (name.to_owned(), row)).collect()
}

#[test]
fn nested_calls_split_into_exclusive_and_inclusive() {
    let run = Run::of("1a2b3)b4c5)))c6)");
    let flat = [(ROOT, [1, 2, 1, 21]), ("a", [1, 2, 2, 14]), ("b", [2, 1, 7, 12]), ("c", [2, 0, 11, 11])];
    assert_eq!(run.flat(), table(flat));
    let paths = [("a", [1, 2, 2, 14]), ("ab", [2, 1, 7, 12]), ("abc", [1, 0, 5, 5]), ("c", [1, 0, 6, 6])];
    assert_eq!(run.paths(99), table(paths));
}

#[test]
fn a_snapshot_closes_open_timers_in_its_copy_only() {
    let mut run = Run::of("a2b3");
    assert_eq!(run.paths(99), table([("a", [1, 1, 2, 5]), ("ab", [1, 0, 3, 3])]));
    run.play("1)1)");
    assert_eq!(run.paths(99), table([("a", [1, 1, 3, 7]), ("ab", [1, 0, 4, 4])]));
}

#[test]
fn a_depth_limit_keeps_the_head_of_a_path() {
    assert_eq!(Run::of("a1b2c4)))").paths(3), table([("a", [1, 1, 1, 7]), ("ab", [1, 1, 6, 6])]));
}

#[test]
fn a_function_reached_again_through_another_counts_its_inclusive_time_once() {
    let flat = Run::of("a1b2a3c4b5)))))").flat();
    assert_eq!([flat["a"], flat["b"], flat["c"]], [[2, 2, 4, 15], [2, 1, 7, 14], [1, 1, 4, 9]]);
}

#[test]
fn direct_recursion_100_000_deep_takes_one_path() {
    let run = Run::of(&("a1".repeat(100_000) + &")".repeat(100_000)));
    assert_eq!(run.paths(99), table([("a", [100_000, 99_999, 100_000, 100_000])]));
}

#[test]
fn mutual_recursion_100_000_deep_takes_three_paths() {
    let run = Run::of(&("a1b2".repeat(50_000) + &")".repeat(100_000)));
    assert_eq!(run.paths(99).keys().collect::<Vec<_>>(), ["a", "ab", "aba"]);
    assert_eq!(run.flat()["a"], [50_000, 50_000, 50_000, 150_000]);
    assert_eq!(run.flat()["b"], [50_000, 49_999, 100_000, 149_999]);
}

#[test]
fn calls_past_a_bound_stay_with_the_last_kept_frame_and_keep_their_flat_rows() {
    let mut run = Run::new(Bounds { depth: 2, ..Bounds::DEFAULT });
    run.play("a1b2c4a8))))");
    assert_eq!(run.paths(99), table([("a", [1, 1, 15, 15])]));
    let flat = [(ROOT, [1, 1, 0, 15]), ("a", [2, 1, 9, 15]), ("b", [1, 1, 2, 14]), ("c", [1, 1, 4, 12])];
    assert_eq!(run.flat(), table(flat));
    assert_eq!(run.rows(99).spilled_calls, 3);
}

#[test]
fn stopping_an_outer_timer_stops_the_inner_ones_and_their_guards_go_stale() {
    let mut run = Run::of("a1b2");
    let [outer, inner] = run.open[..] else { panic!() };
    assert_eq!(run.recorder.exit(outer, &run.gauge), Stopped::WithOthers);
    run.play("c3d4");
    assert_eq!(run.recorder.exit(inner, &run.gauge), Stopped::Nothing);
    run.play("5))");
    let paths = [("a", [1, 1, 1, 3]), ("ab", [1, 0, 2, 2]), ("c", [1, 1, 3, 12]), ("cd", [1, 0, 9, 9])];
    assert_eq!(run.paths(99), table(paths));
}

#[test]
fn a_second_life_adds_to_the_first_without_the_time_between() {
    let mut run = Run::of("1a2");
    run.recorder.end(&run.gauge);
    run.wait(1000);
    run.recorder.begin(&run.gauge);
    run.play("a4)");
    assert_eq!(run.flat(), table([(ROOT, [2, 2, 1, 7]), ("a", [2, 0, 6, 6])]));
}

#[test]
fn the_profilers_own_time_goes_to_the_root() {
    let mut run = Run::new(Bounds::DEFAULT);
    run.gauge.reading_cost = 100;
    run.play("a1b2)b2)");
    run.recorder.uncharged(&run.gauge, || run.wait(5000));
    run.play(")");
    run.gauge.reading_cost = 0;
    assert_eq!(run.paths(99), table([("a", [1, 2, 1, 5]), ("ab", [2, 0, 4, 4])]));
    assert_eq!(run.flat()[ROOT][3], run.gauge.now.get());
}

#[test]
fn events_keep_their_statistics_and_the_matrix_sums_threads() {
    static QUEUE: [super::site::EventSite; 2] = [const { super::site::EventSite::new("queue") }; 2];
    let (first, second, mut matrix) = (Run::of(""), Run::of(""), BTreeMap::new());
    let events = &first.recorder.events;
    [(0, 4.5), (1, -1.5), (0, 3.0)].into_iter().for_each(|(site, value)| events.named(&QUEUE[site]).add(value));
    [(1, 8.0), (2, 2.0), (u32::MAX, 1.0)].into_iter().for_each(|(peer, bytes)| events.sent_to(peer).add(bytes));
    second.recorder.events.sent_to(1).add(4.0);

    let brief =
        |e: &rtau_writer::Event| format!("{} {} {} {} {} {}", e.name, e.count, e.min, e.max, e.sum, e.sum_of_squares);
    let own: Vec<_> = events.snapshot(&mut matrix).iter().map(brief).collect();
    assert_eq!(own, ["queue 3 -1.5 4.5 6 31.5", "Message size sent to all nodes 3 1 8 11 69"]);
    second.recorder.events.snapshot(&mut matrix);
    let cells: Vec<_> = matrix.values().map(brief).collect();
    assert_eq!(cells, ["Message size sent to node 1 2 4 8 12 80", "Message size sent to node 2 1 2 2 2 4"]);
}

impl Run {
    /// Plays a script as the throttle's hooks would.
    fn play_throttled(&mut self, script: &str, policy: &Policy) {
        for step in script.chars() {
            let (recorder, clock) = (&self.recorder, || self.gauge.now.get());
            match step {
                'a'..='f' => {
                    let site = &SITES[step as usize - 'a' as usize];
                    let unsampled = recorder.enter_unsampled(site, || Some(clock));
                    let throttled = unsampled.or_else(|| recorder.enter_throttled(site, &clock, || policy));
                    self.open.push(throttled.unwrap_or_else(|| recorder.enter(site, Start::Call, &clock)));
                }
                ')' => {
                    let token = self.open.pop().unwrap();
                    assert!(
                        recorder.exit_unsampled(token, || Some(clock))
                            || recorder.exit_throttled(token, &clock, || policy)
                    );
                }
                _ => self.wait(step.to_digit(10).unwrap().into()),
            }
        }
    }

    fn estimated(&self) -> Vec<String> {
        let timers = self.rows(1).timers.into_iter();
        timers.filter(|timer| timer.group.ends_with("|RTAU_ESTIMATED")).map(|timer| timer.name).collect()
    }
}

const POLICY: Policy = Policy { calls: 1000, tiny: 20, clock_cost: 0 };

#[test]
fn throttled_calls_are_all_counted_and_few_are_timed() {
    let mut run = Run::of("");
    run.play_throttled(&format!("a{})", "1b2c4))".repeat(100_000)), &POLICY);
    let paths = run.paths(99);
    // Only the calls since the last sample have not been estimated.
    let missed = 100_000 - paths["ab"][2] / 2;
    assert!(missed <= 126);
    let estimated = 100_000 - missed;
    assert_eq!(paths["a"], [1, 100_000, 100_000 + 6 * missed, 700_000]);
    assert_eq!((paths["ab"][0], paths["abc"][0]), (100_000, 100_000));
    assert!(paths["abc"][2].abs_diff(4 * estimated) <= 4 * 126);
    assert!((190_000..198_000).contains(&run.rows(1).untimed_calls));
    assert_eq!(run.estimated(), ["a", "b", "c"]);
}

#[test]
fn the_sample_does_not_fall_in_step_with_the_program() {
    let mut run = Run::of("");
    run.play_throttled(&"9a1)9a9)9a1)9a1)".repeat(100_000), &POLICY);
    assert!(run.flat()["a"][2].abs_diff(1_200_000) < 36_000);
}

#[test]
fn the_estimate_allows_for_the_clock() {
    let mut run = Run::of("");
    run.play_throttled(&"a9)".repeat(100_000), &Policy { clock_cost: 9, ..POLICY });
    assert_eq!(run.flat()["a"][2], 9 * (100_000 - run.rows(1).untimed_calls));
}

#[test]
fn long_or_rare_calls_and_direct_recursion_stay_exact() {
    let mut run = Run::of("");
    let script = "a999)".repeat(5000) + &"b1)".repeat(1000) + &"c1".repeat(5000) + &")".repeat(5000);
    run.play_throttled(&script, &POLICY);
    assert_eq!(run.paths(99), Run::of(&script).paths(99));
    assert_eq!(run.estimated(), [""; 0]);
}

#[test]
fn a_new_callee_of_an_untimed_call_is_timed() {
    let mut run = Run::of("");
    run.play_throttled(&("a1)".repeat(50_000) + "ab9))"), &POLICY);
    assert_eq!(run.paths(99)["ab"], [1, 0, 9, 9]);
    assert_eq!(run.flat()[ROOT][3], 50_009);
}

#[test]
fn a_handed_over_path_gets_time_but_no_calls_and_suspends_the_threads_own() {
    let (launcher, mut worker) = (Run::of("ab"), Run::of("c1"));
    for _ in 0..2 {
        worker.open.push(worker.recorder.enter_path(launcher.recorder.current_path(), &worker.gauge));
        worker.play("2d4))");
    }
    let paths = [("a", [0, 0, 0, 12]), ("ab", [0, 2, 4, 12]), ("abd", [2, 0, 8, 8]), ("c", [1, 0, 1, 1])];
    assert_eq!(worker.paths(99), table(paths));
}

#[test]
fn a_parameter_repeats_a_part_of_its_timer_and_is_no_frame() {
    let mut run = Run::of("");
    for (size, script) in [(1, "2b4))"), (7, "1b1))"), (1, "2)")] {
        run.play("a1");
        let parameter = Parameter { owner: SITES[0].timer(), value: size };
        let site = RunTimeName::of_parameter("size", parameter).unwrap();
        run.open.push(run.recorder.enter(site, Start::Call, &run.gauge));
        run.play(script);
        run.exit();
    }
    assert_eq!(run.paths(99), table([("a", [3, 2, 8, 13]), ("ab", [2, 0, 5, 5])]));
    assert_eq!(run.flat()["a"], [3, 2, 8, 13]);
    let shares: Vec<_> = run.rows(99).shares.iter().map(|share| row(&share.totals)).collect();
    assert_eq!(shares, [[2, 1, 4, 8], [1, 1, 1, 2]]);
}

#[test]
fn phase_rows_go_by_the_nearest_enclosing_phase() {
    let mut rows = Run::of("a1c2b3c4)))c5))").rows(99);
    rows.timers.iter_mut().filter(|timer| timer.name != "c").for_each(|timer| timer.group += "|TAU_PHASE");
    let name = |timer: usize| &rows.timers[timer].name;
    let shares = super::phases::phase_rows(&rows.timers, &rows.paths).into_iter().map(|share| {
        let Breakdown::Phase(phase) = share.of else { panic!() };
        (format!("{}:{}", name(phase), name(share.timer)), row(&share.totals))
    });
    let expected =
        [(".TAU application:a", [1, 2, 1, 15]), ("a:c", [2, 1, 7, 14]), ("a:b", [1, 1, 3, 7]), ("b:c", [1, 0, 4, 4])];
    assert_eq!(shares.collect::<BTreeMap<_, _>>(), table(expected));
}

/// TAU's rules, applied tick by tick to a plain stack of names.
#[derive(Default)]
struct Model {
    stack: Vec<&'static str>,
    flat: BTreeMap<String, Row>,
    paths: BTreeMap<String, Row>,
    has_recursed: bool,
}

impl Model {
    fn add(&mut self, column: usize, amount: u64) {
        self.flat.entry(self.stack.last().unwrap().to_string()).or_default()[column] += amount;
        self.paths.entry(self.stack[1..].concat()).or_default()[column] += amount;
    }

    fn enter(&mut self, name: &'static str) {
        if !self.stack.is_empty() {
            self.add(1, 1);
        }
        self.has_recursed |= self.stack.contains(&name);
        self.stack.push(name);
        self.add(0, 1);
    }

    fn wait(&mut self, ticks: u64) {
        self.add(2, ticks);
        for (name, row) in &mut self.flat {
            row[3] += if self.stack.contains(&name.as_str()) { ticks } else { 0 };
        }
        for depth in 1..=self.stack.len() {
            self.paths.get_mut(&self.stack[1..depth].concat()).unwrap()[3] += ticks;
        }
    }
}

fn assert_adds_up(rows: &Rows) {
    for metric in 0..2 {
        let value = |totals: &Totals| totals.values[metric];
        let below = |parent| -> u64 {
            rows.paths.iter().filter(|path| path.parent == parent).map(|path| value(&path.totals).inclusive).sum()
        };
        for (index, path) in rows.paths.iter().enumerate() {
            assert_eq!(value(&path.totals).inclusive, value(&path.totals).exclusive + below(Some(index)));
        }
        let whole: u64 = rows.timers.iter().map(|timer| value(&timer.totals).exclusive).sum();
        assert_eq!(value(&rows.timers[0].totals).inclusive, whole);
    }
    for totals in rows.timers.iter().map(|timer| &timer.totals).chain(rows.paths.iter().map(|path| &path.totals)) {
        let [time, count] = totals.values[..] else { panic!() };
        assert_eq!((count.exclusive, count.inclusive), (3 * time.exclusive, 3 * time.inclusive));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn random_calls_match_the_naive_model(
        steps in prop::collection::vec((0..22usize, 0..10u64), 0..300),
        paths in prop_oneof![0..30usize, Just(100_000)],
        depth in prop_oneof![1..8u32, Just(256)],
        may_recurse: bool,
    ) {
        let (mut run, mut model) = (Run::new(Bounds { paths, depth, ..Bounds::DEFAULT }), Model::default());
        model.enter(ROOT);
        for (step, ticks) in steps {
            let name = NAMES[step % NAMES.len()];
            if step < SITES.len() && (may_recurse || !model.stack.contains(&name)) {
                run.enter(step);
                model.enter(name);
            } else if !run.open.is_empty() {
                run.exit();
                model.stack.pop();
            }
            run.wait(ticks);
            model.wait(ticks);
        }

        prop_assert_eq!(run.flat(), model.flat);
        let rows = run.rows(256);
        assert_adds_up(&rows);
        prop_assert!(rows.paths.len() <= paths);
        model.paths.remove("");
        if rows.spilled_calls == 0 && !model.has_recursed {
            prop_assert_eq!(run.paths(256), model.paths);
        }
    }
}
