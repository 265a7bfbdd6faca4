//! A scaling study in sentences and tables.

use std::io;

use console::Style;
use rtau_analysis::compare::{FactorCurve, Mode, Point, Scaling, Threads, TimerCurve};
use rtau_analysis::{Metric, words};
use rtau_writer::sort;

use crate::commands::comparing::{self, threads_name, value_name};
use crate::labels::ESTIMATED;
use crate::sheet::Sheet;
use crate::table::Table;

pub struct Report<'a> {
    pub scaling: &'a Scaling,
    pub metric: &'a Metric,
    pub total_name: String,
    /// Whether any run got a warning.
    pub has_caveats: bool,
    pub options: &'a comparing::Options,
}

impl Report<'_> {
    pub fn write(&self, out: &mut dyn Sheet) -> io::Result<()> {
        self.write_answer(out)?;
        self.write_tables(out)
    }

    pub fn write_answer(&self, out: &mut dyn Sheet) -> io::Result<()> {
        const MOST_NAMED: usize = 5;
        out.title(&self.headline(), "")?;
        let bottlenecks = self.scaling.timers.iter().filter(|timer| timer.is_bottleneck);
        let (calls, own): (Vec<_>, Vec<_>) = bottlenecks.partition(|timer| timer.is_mpi);
        let mut sentences = Vec::from_iter(self.doubt());
        if self.scaling.timers.iter().any(|timer| timer.estimated && !timer.is_sampled) {
            sentences.push("Timers marked [estimated] are not judged, unless they are sampled functions.".to_owned());
        } else if calls.is_empty() && own.is_empty() {
            sentences.push("No timer that matters stops scaling.".to_owned());
        }
        sentences.iter().try_for_each(|sentence| out.paragraph("", sentence, &Style::new()))?;
        let own = own.into_iter().take(MOST_NAMED).map(|timer| self.finding(timer));
        let mut findings = self.falling_factor().into_iter().chain(own).chain(self.finding_of_mpi(&calls));
        findings.try_for_each(|finding| out.paragraph("- ", &finding, &Style::new()))
    }

    pub fn write_tables(&self, out: &mut dyn Sheet) -> io::Result<()> {
        self.write_totals(out)?;
        self.write_efficiencies(out)?;
        [Threads::Main, Threads::Workers].into_iter().try_for_each(|threads| self.write_timers(threads, out))
    }

    /// A study of weak scaling looks like the worst of strong ones.
    fn doubt(&self) -> Option<String> {
        let (first, last) = (self.scaling.total.first(), self.scaling.total.last());
        let is_flat = last.size() >= 2 * first.size() && last.speedup.is_some_and(|speedup| speedup <= 1.05);
        let doubt = format!("More {}s gain nothing. If the problem grows with them, add --weak.", self.unit());
        (self.scaling.mode == Mode::Strong && is_flat && !(self.has_caveats && self.scaling.by_threads))
            .then_some(doubt)
    }

    /// The last factor is the product of the others.
    fn falling_factor(&self) -> Option<String> {
        const LEAST_FALL: f64 = 0.05;
        let ends = |factor: &FactorCurve| (factor.values[0], factor.values[factor.values.len() - 1]);
        let factors = self.scaling.efficiencies.split_last().filter(|_| self.metric.is_wall_clock())?.1;
        let factor = factors.iter().min_by(|a, b| (ends(a).1 / ends(a).0).total_cmp(&(ends(b).1 / ends(b).0)))?;
        let (first, last) = Some(ends(factor)).filter(|(first, last)| first - last >= LEAST_FALL)?;
        Some(format!(
            "{} falls the most of all factors, from {} to {}.",
            factor.label,
            words::percent(first),
            words::percent(last)
        ))
    }

    /// Time in MPI is mostly the sign of another loss, so all calls share one sentence.
    fn finding_of_mpi(&self, calls: &[&TimerCurve]) -> Option<String> {
        if let [] | [_] = calls {
            return calls.first().map(|call| self.finding(call));
        }
        let call =
            |call: &&TimerCurve| format!("{} in {}", self.amount(call.curve.lost), self.options.quoted(&call.name));
        let size = self.sized(self.scaling.total.last().size());
        Some(format!("At {size}, MPI takes more than ideal: {}.", words::list(calls.iter().map(call), 3)))
    }

    fn write_efficiencies(&self, out: &mut dyn Sheet) -> io::Result<()> {
        const MOST_SIZES: usize = 8;
        let points = &self.scaling.total.points;
        if self.scaling.efficiencies.is_empty() || !self.metric.is_wall_clock() {
            return Ok(());
        }
        writeln!(out)?;
        out.title("Within each run: the last factor is the product of the others", "")?;
        let shown = || (0..points.len()).filter(|&at| at == 0 || self.options.all || at + MOST_SIZES > points.len());
        let mut table = Table::new(shown().map(|at| self.shape(&points[at])).chain(["factor".to_owned()]));
        for factor in &self.scaling.efficiencies {
            table.row(shown().map(|at| words::percent(factor.values[at])), factor.label);
        }
        out.table(&table)
    }

    fn amount(&self, value: f64) -> String {
        words::amount(value, self.metric)
    }

    fn unit(&self) -> &'static str {
        if self.scaling.by_threads { "thread" } else { "rank" }
    }

    fn sized(&self, size: usize) -> String {
        words::counted(size, self.unit())
    }

    /// `64`, or `16×4` for ranks and threads.
    pub fn shape(&self, point: &Point) -> String {
        let threads = if self.scaling.by_threads { format!("×{}", point.threads) } else { String::new() };
        words::count(point.ranks as f64) + &threads
    }

    pub fn title(&self) -> String {
        let mode = if self.scaling.mode == Mode::Strong { "Strong" } else { "Weak" };
        let (first, last) = (self.scaling.total.first().size(), self.scaling.total.last().size());
        format!("{mode} scaling from {} to {}", words::count(first as f64), self.sized(last))
    }

    /// The places of the points of the largest size, which differ in their ranks and threads.
    fn largest(&self) -> impl Iterator<Item = usize> {
        let total = &self.scaling.total;
        (0..total.points.len()).filter(move |&at| total.points[at].size() == total.last().size())
    }

    fn headline(&self) -> String {
        let last = self.scaling.total.last();
        let shape = if self.largest().count() > 1 {
            format!(" (as {} ranks×threads)", self.shape(last))
        } else {
            String::new()
        };
        format!("{}{shape}: speed-up {}, efficiency {}.", self.title(), speedup(last), efficiency(last))
    }

    fn finding(&self, TimerCurve { name, threads, curve, .. }: &TimerCurve) -> String {
        let (first, last) = (curve.first(), curve.last());
        let ranks = |count| self.sized(count);
        let subject = self.options.quoted(name) + threads_name(*threads, false);
        let at_last = format!("{} at {}", self.amount(last.value), ranks(last.size()));
        let excess = format!("{at_last}, {} more than ideal", self.amount(curve.lost));
        match curve.stops_after {
            _ if first.value == 0.0 => format!("{subject} takes nothing at {}, but {at_last}.", ranks(first.size())),
            Some(count) if count > first.size() => format!("{subject} stops scaling after {}: {excess}.", ranks(count)),
            _ => format!("{subject} does not scale: {excess}."),
        }
    }

    fn write_totals(&self, out: &mut dyn Sheet) -> io::Result<()> {
        writeln!(out)?;
        out.title("The whole run, without MPI_Init and MPI_Finalize", "")?;
        let shape = if self.scaling.by_threads { "ranks×threads" } else { "ranks" };
        // A page has the names in its first column, and a terminal in its last.
        let turn = usize::from(!out.is_terminal());
        let mut headings = [shape, &self.total_name, "speed-up", "efficiency", "runs"];
        headings.rotate_left(turn);
        let mut table = Table::new(headings);
        for point in &self.scaling.total.points {
            let mut cells = [
                self.shape(point),
                self.amount(point.value),
                speedup(point),
                efficiency(point),
                point.runs.to_string(),
            ];
            cells.rotate_left(turn);
            let [figures @ .., name] = cells;
            table.row(figures, &name);
        }
        out.table(&table)
    }

    fn write_timers(&self, threads: Threads, out: &mut dyn Sheet) -> io::Result<()> {
        // More columns of efficiency would leave no room for the names.
        const MOST_STEPS: usize = 4;
        let timers =
            self.by_weight(|timer| timer.threads == threads && (self.options.all || self.share(timer) >= 0.001));
        if timers.is_empty() {
            return Ok(());
        }
        let has_workers = self.scaling.timers.iter().any(|timer| timer.threads == Threads::Workers);
        let is_mean = self.scaling.by_threads && threads == Threads::Workers;
        let threads = if is_mean { " of the mean worker thread" } else { threads_name(threads, has_workers) };
        let value = value_name(self.scaling.measure, self.metric);
        writeln!(out)?;
        out.title(&format!("Timers: {value}{threads}, on the rank with the most"), "")?;

        let total = &self.scaling.total;
        let valued = || [0].into_iter().chain(self.largest()).map(|at| (at, &total.points[at]));
        let ends: Vec<_> = valued()
            .map(|(_, it)| if self.scaling.by_threads { self.shape(it) } else { self.sized(it.size()) })
            .collect();
        let most_steps = if out.is_terminal() { MOST_STEPS } else { 2 * MOST_STEPS };
        let first_step = if self.options.all { 1 } else { total.points.len().saturating_sub(most_steps).max(1) };
        let steps = total.points[first_step..].iter().map(|point| format!("eff. {}", self.shape(point)));
        let mut table = Table::new(ends.into_iter().chain(["speed-up".into()]).chain(steps).chain(["timer".into()]));
        for TimerCurve { name, curve, estimated, .. } in timers.iter().take(self.options.row_limit(out)) {
            let ends = valued().map(|(at, _)| self.amount(curve.points[at].value)).chain([speedup(curve.last())]);
            let label = format!("{}{}", self.options.label(name), if *estimated { ESTIMATED } else { "" });
            table.row(ends.chain(curve.points[first_step..].iter().map(efficiency)), &label);
        }
        out.table(&table)?;
        self.options.write_left_out(timers.len(), out)
    }

    /// A timer's largest share of any run.
    pub fn share(&self, timer: &TimerCurve) -> f64 {
        timer.curve.points.iter().zip(&self.scaling.total.points).map(|(a, b)| a.value / b.value).fold(0.0, f64::max)
    }

    /// The bottlenecks by their loss, and then the others by their share.
    pub fn by_weight(&self, is_wanted: impl Fn(&&TimerCurve) -> bool) -> Vec<&TimerCurve> {
        let weight = |timer: &&TimerCurve| if timer.is_bottleneck { f64::INFINITY } else { self.share(timer) };
        let mut timers: Vec<_> = self.scaling.timers.iter().filter(is_wanted).collect();
        sort::largest_first(&mut timers, weight);
        timers
    }
}

fn speedup(point: &Point) -> String {
    point.speedup.map_or("-".to_owned(), |speedup| format!("{speedup:.2}"))
}

fn efficiency(point: &Point) -> String {
    point.efficiency.map_or("-".to_owned(), words::percent)
}
