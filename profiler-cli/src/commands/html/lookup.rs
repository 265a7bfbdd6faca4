//! What the page knows of single ranks and threads. There can be so many that their numbers are packed.

use rtau_analysis::binning::{Binned, MAX_METRICS, Roster};
use rtau_analysis::waiting::course::{self, Bin};
use rtau_analysis::{Summary, ThreadId};
use serde_json::{Value, json};

use crate::page::{Room, allowance};
use crate::terminal::plain;

const VALUE_BYTES: usize = 3;
const BLOCK_BYTES: usize = 32;
/// For the numbers of a roster's timers.
const TIMER_LIST_BYTES: usize = 3_000;
const HOST_BYTES: usize = 100_000;
const MAX_HOST_CHANGES: usize = 4_096;

/// Three characters for each value from 1e-6 to 1e22. They hold its first four digits, which are enough to round it
/// to three. `unpacked` in `roster.js` reverses this.
fn packed(values: impl IntoIterator<Item = f64>) -> String {
    let code = |value: f64| {
        let text = format!("{:.9e}", value.min(1e22));
        let (digits, power) = text.split_once('e').filter(|_| value >= 1e-6)?;
        Some(
            1 + (power.parse::<i32>().ok()? + 6) * 9000 + digits.get(..5)?.replace('.', "").parse::<i32>().ok()? - 1000,
        )
    };
    // From `?` on, with `!` for the backslash, no character needs an escape.
    let character = |digit: i32| Some(char::from(b'?' + (digit & 63) as u8)).filter(|&c| c != '\\').unwrap_or('!');
    values
        .into_iter()
        .map(|value| code(value).unwrap_or(0))
        .flat_map(|code| [code >> 12, code >> 6, code].map(character))
        .collect()
}

/// The first rank, how many ranks, the first thread of each, and how many threads, in the order of `threads`.
fn blocks(threads: &[ThreadId]) -> Vec<[u64; 4]> {
    let mut blocks = Vec::<[u64; 4]>::new();
    for run in threads.chunk_by(|a, b| a.rank == b.rank && b.thread.checked_sub(a.thread) == Some(1)) {
        let new = [run[0].rank.into(), 1, run[0].thread.into(), run.len() as u64];
        match blocks.last_mut() {
            Some(last) if last[0] + last[1] == new[0] && last[2..] == new[2..] => last[1] += 1,
            _ => blocks.push(new),
        }
    }
    blocks
}

/// How many values the rosters can have within `bytes`.
pub fn values_in(bytes: usize, threads: &[ThreadId], metrics: usize) -> usize {
    let fixed = metrics.min(MAX_METRICS) * (BLOCK_BYTES * blocks(threads).len() + TIMER_LIST_BYTES);
    bytes.saturating_sub(fixed) / VALUE_BYTES
}

pub fn roster(roster: &Roster) -> Value {
    json!({
        "timers": Value::from_iter(roster.timers.iter().map(|id| id.index())),
        "measures": roster.measures,
        "sums_workers": roster.sums_workers,
        "blocks": blocks(&roster.threads),
        "values": packed(roster.values.iter().copied()),
    })
}

pub fn course(summary: &Summary, binned: &Binned) -> Value {
    let pack = |bins: &[Bin]| {
        packed(bins.iter().flat_map(|it| [it.work, it.waiting, it.transfer, it.file, it.resident_bytes]))
    };
    let job = course::bins(summary);
    let ranks = binned.courses.iter().map(|(rank, bins)| (rank.to_string(), pack(bins).into()));
    let course =
        || json!({"bin_us": summary.course.bin_us(), "job": pack(&job), "ranks": Value::Object(ranks.collect())});
    (!job.is_empty() && summary.has_wall_time()).then(course).into()
}

/// Each host with the first of its neighbouring ranks.
pub fn hosts(summary: &Summary) -> Value {
    let host = |place: &rtau_analysis::Place| plain(place.host.as_deref().unwrap_or_default());
    let mut hosts: Vec<_> =
        summary.ranks.iter().zip(&summary.places).map(|(times, place)| (times.rank, host(place))).collect();
    hosts.dedup_by(|a, b| a.1 == b.1);
    let bytes = allowance(hosts.iter().map(|(_, host)| host.as_str()), HOST_BYTES);
    let kept = hosts.iter().filter(|_| hosts.len() <= MAX_HOST_CHANGES);
    kept.map(|(rank, host)| json!([rank, Room::default().fit(host, bytes)])).collect()
}
