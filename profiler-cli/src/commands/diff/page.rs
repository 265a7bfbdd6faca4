//! A comparison as a web page, with a differential flame graph.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use rtau_analysis::ROOT;
use rtau_analysis::compare::{Diff, DiffRow, Measure, Threads};
use rtau_writer::names::PATH_SEPARATOR as ARROW;
use rtau_writer::sort;
use serde_json::{Value, json};

use super::text::Report;
use crate::commands::comparing;
use crate::labels::WHOLE_THREAD;
use crate::page::{self, Blocks, Privacy, Room, SHORT_NAME_COLUMNS};
use crate::sheet::Sheet;
use crate::shorten::shorten;
use crate::terminal::plain;

const MAX_FRAMES: usize = 4_000;
const NAME_BYTES: usize = 400;

pub fn data(report: &Report, warnings: &[String]) -> Result<Value> {
    let [mut answer, mut changes] =
        [("answer", "Answer"), ("changes", "Changes")].map(|(id, label)| Blocks::new(id, label, Privacy::Guarded));
    report.write_answer(&mut answer)?;
    report.write_gate(&mut answer)?;
    warnings.iter().try_for_each(|warning| answer.remark(warning))?;
    [report.base, report.new].into_iter().try_for_each(|side| comparing::write_caveats(side, &mut answer))?;
    report.write_changes(&mut changes)?;

    let sides = format!("Base: {} · New: {}", comparing::names(report.base), comparing::names(report.new));
    let mut data = page::data("diff", "What changed", &sides, vec![answer, changes]);
    let [inclusive, exclusive] =
        [Measure::Inclusive, Measure::Exclusive].map(|it| Diff::between(report.base, report.new, it));
    let (inclusive, exclusive, metric) = (inclusive?, exclusive?, &report.base[0].metric);
    data["unit"] = json!({"is_time": metric.is_time(), "is_bytes": metric.is_bytes()});
    data["trees"] =
        [Threads::Main, Threads::Workers].map(|threads| tree(&inclusive, &exclusive, threads)).to_vec().into();
    Ok(data)
}

/// The widest paths that reach back to a root, each after its caller.
fn tree(inclusive: &Diff, exclusive: &Diff, threads: Threads) -> Value {
    let of_threads = |row: &&DiffRow| row.threads == threads;
    let own: HashMap<_, _> =
        exclusive.timers.iter().chain(&exclusive.paths).filter(of_threads).map(|row| (&row.name, row)).collect();
    let paths = || inclusive.paths.iter().filter(of_threads);
    let callees: HashSet<_> = paths().filter_map(|row| Some(row.name.rsplit_once(ARROW)?.1)).collect();
    let firsts: HashSet<_> = paths().filter_map(|row| Some(row.name.split_once(ARROW)?.0)).collect();
    let roots = inclusive
        .timers
        .iter()
        .filter(of_threads)
        .filter(|row| firsts.contains(&*row.name) && !callees.contains(&*row.name));
    let mut rows: Vec<_> = roots.chain(paths()).collect();
    sort::largest_first(&mut rows, |row| row.mean.base + row.mean.new);
    let all = rows.len();
    rows.truncate(MAX_FRAMES);
    sort::by_key(&mut rows, |row| row.name.len());

    let (mut places, mut frames) = (HashMap::new(), Vec::new());
    for row in rows {
        let (caller, name) =
            row.name.rsplit_once(ARROW).map_or((None, &*row.name), |(caller, name)| (Some(caller), name));
        let parent: Option<usize> = caller.and_then(|caller| places.get(caller).copied());
        let Some(own) = own.get(&row.name).filter(|_| caller.is_some() == parent.is_some()) else { continue };
        let name = plain(&Privacy::Guarded.text(if name == ROOT { WHOLE_THREAD } else { name }));
        let [name, short] = [&name, &shorten(&name, SHORT_NAME_COLUMNS)].map(|it| Room::default().fit(it, NAME_BYTES));
        places.insert(&*row.name, frames.len());
        frames.push(json!({
            "parent": parent, "name": name, "short": short, "is_notable": own.is_notable && !own.is_startup,
            "base": [row.mean.base, own.mean.base], "new": [row.mean.new, own.mean.new],
        }));
    }
    json!({"left_out": all - frames.len(), "frames": frames})
}
