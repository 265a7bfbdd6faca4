//! Gives the time of whatever `MPI_Init` and `MPI_Finalize` call to those two.
//!
//! Figures of a run leave start-up and shutdown out. A file that `MPI_Finalize` opens is no I/O of the run.

use foldhash::{HashMap, HashMapExt};

use crate::{Names, PathId, Row, Thread, TimerId};

/// Only call paths tell which calls those are.
pub(crate) fn fold(thread: &mut Thread, names: &Names) {
    let is_startup = |id: TimerId| names.class(id).is_startup();
    if !thread.timers.iter().any(|row| row.values[0].inclusive > row.values[0].exclusive && is_startup(row.id)) {
        return;
    }
    let is_startup_path = |path: &PathId| is_startup(names.leaf(*path));
    let startup_above =
        |path| std::iter::successors(names.parent(path), |&path| names.parent(path)).filter(is_startup_path).last();
    let flat: HashMap<TimerId, usize> = thread.timers.iter().enumerate().map(|(index, row)| (row.id, index)).collect();
    let (mut gains, mut emptied) = (HashMap::<PathId, Vec<f64>>::new(), Vec::new());
    thread.paths.retain(|row| {
        let leaf = names.leaf(row.id);
        let Some(startup) = startup_above(row.id).filter(|_| !names.class(leaf).is_repeat()) else {
            return true;
        };
        let Some((&from, &to)) = flat.get(&leaf).zip(flat.get(&names.leaf(startup))) else { return true };
        let gain = gains.entry(startup).or_insert_with(|| vec![0.0; row.values.len()]);
        for (metric, value) in row.values.iter().enumerate() {
            gain[metric] += value.exclusive;
            thread.timers[to].values[metric].exclusive += value.exclusive;
        }
        subtract(&mut thread.timers[from], row);
        emptied.extend((thread.timers[from].calls <= 0.0).then_some(leaf));
        false
    });
    for row in &mut thread.paths {
        let gain = gains.get(&row.id).into_iter().flatten();
        row.values.iter_mut().zip(gain).for_each(|(value, gain)| value.exclusive += gain);
    }
    thread.timers.retain(|row| !emptied.contains(&row.id));
}

fn subtract(timer: &mut Row<TimerId>, path: &Row<PathId>) {
    (timer.calls, timer.subrs) = (timer.calls - path.calls, (timer.subrs - path.subrs).max(0.0));
    for (value, part) in timer.values.iter_mut().zip(&path.values) {
        value.exclusive = (value.exclusive - part.exclusive).max(0.0);
        value.inclusive = (value.inclusive - part.inclusive).max(value.exclusive);
    }
}
