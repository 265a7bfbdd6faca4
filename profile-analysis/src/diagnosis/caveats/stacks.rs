//! What keeps samples from naming the program's functions, and what to do about it.

use rtau_writer::names::{UNKNOWN_CALLERS, UNRESOLVED};
use rtau_writer::sort;

use crate::words::{self, code, percent};
use crate::{Origin, Scope, Summary, TimerName, keys};

/// The share of the sampled time from which a lack is worth a note.
const NOTABLE: f64 = 0.1;

pub(super) fn notes(summary: &Summary) -> impl Iterator<Item = String> {
    let rows = summary.timers(Scope::Main, 0).map(|(id, row)| (summary.names.timer(id), row));
    let mut functions: Vec<_> = rows.filter(|(timer, _)| timer.class.origin == Origin::Function).collect();
    sort::largest_first(&mut functions, |(_, row)| row.exclusive.sum);
    let all: f64 = functions.iter().map(|(_, row)| row.exclusive.sum).sum();
    let lacking = |object: &dyn Fn(&TimerName) -> Option<String>| {
        let (mut objects, mut time) = (Vec::new(), 0.0);
        for (object, row) in functions.iter().filter_map(|(timer, row)| Some((code(&object(timer)?), row))) {
            time += row.exclusive.sum;
            objects.extend((!objects.contains(&object)).then_some(object));
        }
        (time > NOTABLE * all && time > 20.0 * summary.sample_us)
            .then(|| (percent(time / all), words::list(objects, 2)))
    };
    let nameless =
        lacking(&|timer| Some(timer.name.strip_prefix(UNRESOLVED).filter(|it| !it.starts_with('('))?.to_owned()));
    let nameless = nameless.map(|(share, objects)| {
        format!("{share} of the sampled time is in code of {objects} that has no symbols. Keep them when you build it, or install its debugging package.")
    });
    let cut = functions.iter().find(|(timer, _)| timer.name == UNKNOWN_CALLERS).map(|(_, row)| row.inclusive.sum / all);
    let cut = cut.filter(|&share| share > NOTABLE && all > 20.0 * summary.sample_us).map(|share| {
        format!(
            "{} of the sampled time has stacks that are too deep, or lack unwinding tables. It stands under {}.",
            percent(share.min(1.0)),
            code(UNKNOWN_CALLERS)
        )
    });
    let counted = (summary.metrics.len() > 1 && summary.metadata.get(keys::SAMPLED_TIME).is_some())
        .then(|| "Counters are not sampled, so the tables show only timers. --samples lists the functions.".to_owned());
    [nameless, cut, counted].into_iter().flatten()
}
