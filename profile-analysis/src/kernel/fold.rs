//! Gives the kernel's time back to the timers under which it was spent.
//!
//! Whatever asks which rank works and which waits needs that view: a sleep in `MPI_Recv` is time in MPI.

use foldhash::{HashMap, HashMapExt};
use rtau_writer::kernel::Split;
use rtau_writer::row_data::Datum;

use crate::{Names, Row, Thread, TimerId};

/// What was moved out of each of the program's timers. `None` unless there is such a record, and it fits the rows.
pub(super) fn splits(thread: &Thread, names: &Names) -> Option<HashMap<TimerId, Split>> {
    let split = |(timer, datum): &(TimerId, Datum)| {
        if let Datum::Kernel(split) = datum { Some((*timer, *split)) } else { None }
    };
    let splits: HashMap<_, _> = thread.row_data.iter().filter_map(split).collect();
    let fits = |row: &Row<TimerId>| {
        let room = row.values[0].inclusive - row.values[0].exclusive + 1.0 + 1e-9 * row.values[0].inclusive;
        splits.get(&row.id).is_none_or(|split| !names.timer(row.id).is_kernel() && microseconds(split) <= room)
    };
    (!splits.is_empty() && thread.timers.iter().all(fits)).then_some(splits)
}

fn microseconds(split: &Split) -> f64 {
    split.iter().map(|&part| part as f64).sum::<f64>() / 1000.0
}

pub(crate) fn fold(thread: &mut Thread, names: &Names) {
    let Some(splits) = splits(thread, names) else { return };
    thread.timers.iter_mut().for_each(|row| row.values[0].exclusive += splits.get(&row.id).map_or(0.0, microseconds));
    thread.timers.retain(|row| !names.timer(row.id).is_kernel());

    let mut below = HashMap::new();
    thread.paths.retain(|row| {
        let is_kernel = names.timer(names.leaf(row.id)).is_kernel();
        if is_kernel {
            *below.entry(names.parent(row.id)).or_insert(0.0) += row.values[0].inclusive;
        }
        !is_kernel
    });
    thread.paths.iter_mut().for_each(|row| row.values[0].exclusive += below.get(&Some(row.id)).unwrap_or(&0.0));
}
