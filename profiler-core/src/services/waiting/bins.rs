//! A rank's run over time, in a fixed number of bins that double their width when they are full.
//!
//! Their edges are multiples of their width since 1970, so the bins of all ranks line up. What is kept is the running
//! totals at each edge, and doubling drops every other edge.

use std::fmt::Write;

const BINS: usize = 64;
/// In nanoseconds, and a little over the time between two looks.
const FIRST_WIDTH: u64 = 1 << 24;

/// The nanoseconds so far of the run, and of its waiting, transfer and file time.
pub(crate) type Totals = [u64; 4];

#[derive(Clone, Copy, Default)]
struct Edge {
    totals: Totals,
    resident_kilobytes: u64,
}

pub(crate) struct Bins {
    width: u64,
    /// Counted from 1970.
    first: u64,
    /// The ends of the bins that are over.
    edges: [Edge; BINS],
    count: usize,
    /// The time of the latest look, and what it found.
    latest: (u64, Edge),
}

impl Bins {
    /// Times are nanoseconds since 1970.
    pub(crate) fn new(start: u64) -> Self {
        let (edges, latest) = ([Edge::default(); _], (start, Edge::default()));
        Self { width: FIRST_WIDTH, first: start / FIRST_WIDTH, edges, count: 0, latest }
    }

    pub(crate) fn add(&mut self, time: u64, totals: Totals, resident_kilobytes: impl Fn() -> u64) {
        let (before, earlier) = self.latest;
        let mut resident = None;
        while let end = (self.first + self.count as u64 + 1) * self.width
            && end <= time
        {
            if self.count == BINS - 1 {
                self.double();
                continue;
            }
            let share = (end - before) as f64 / (time - before) as f64;
            let between = |index: usize| {
                let (from, to) = (earlier.totals[index] as f64, totals[index] as f64);
                (from + share * (to - from)) as u64
            };
            let resident_kilobytes = *resident.get_or_insert_with(&resident_kilobytes);
            self.edges[self.count] = Edge { totals: std::array::from_fn(between), resident_kilobytes };
            self.count += 1;
        }
        self.latest = (time, Edge { totals, resident_kilobytes: resident.unwrap_or(earlier.resident_kilobytes) });
    }

    /// The time and the totals of the latest look.
    pub(crate) fn latest(&self) -> (u64, Totals) {
        (self.latest.0, self.latest.1.totals)
    }

    fn double(&mut self) {
        let kept = (usize::from(self.first.is_multiple_of(2))..self.count).step_by(2);
        self.count = kept.enumerate().map(|(new, old)| self.edges[new] = self.edges[old]).count();
        (self.first, self.width) = (self.first / 2, 2 * self.width);
    }

    /// The value of [`BINS_KEY`](rtau_writer::waiting::BINS_KEY). `None` for a run that is too short to have a course.
    pub(crate) fn text(&self) -> Option<String> {
        const FEWEST: usize = 8;
        let (mut text, mut before) = (format!("{} {}", self.width, self.first), Totals::default());
        for edge in self.edges[..self.count].iter().chain([&self.latest.1]) {
            // A call that is open counts as waiting, and may turn out to have been transfer.
            let [run, waiting, transfer, file] = std::array::from_fn(|at| edge.totals[at].saturating_sub(before[at]));
            let mut left = run.min(self.width);
            let [waiting, transfer, file] = [waiting, transfer, file].map(|part| {
                let part = part.min(left);
                left -= part;
                part
            });
            let [work, waiting, transfer, file] =
                [left, waiting, transfer, file].map(|it| (1000.0 * it as f64 / self.width as f64).round());
            let _ = write!(text, ";{work} {waiting} {transfer} {file} {}", edge.resident_kilobytes);
            before = edge.totals;
        }
        (self.count >= FEWEST).then_some(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bins_double_on_the_common_grid_and_keep_when_the_waiting_began() {
        let (start, look) = (1001 * FIRST_WIDTH, 3 * FIRST_WIDTH / 4);
        let mut bins = Bins::new(start);
        for time in (1..=200).map(|looks| looks * look) {
            bins.add(start + time, [time, time.saturating_sub(99 * FIRST_WIDTH) / 2, 0, 0], || 7);
        }
        let text = bins.text().unwrap();
        let parts: Vec<_> = text.split(';').collect();
        assert_eq!(parts[..3], [&format!("{} 250", 4 * FIRST_WIDTH), "750 0 0 0 7", "1000 0 0 0 7"]);
        assert_eq!(
            (parts.len(), parts[25], parts[26], parts[38]),
            (39, "1000 0 0 0 7", "500 500 0 0 7", "375 375 0 0 7")
        );
    }
}
