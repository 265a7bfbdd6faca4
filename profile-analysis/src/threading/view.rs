//! Numbers by thread number, over the ranks that have such a thread.

use serde::Serialize;

use super::split::Split;
use crate::spread::Tally;
use crate::{Error, Names, Rows, Source, Spread, Thread, ThreadId, TimerId, keys};

/// The threads of one number.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct ByThread<T> {
    /// 0 is the main thread.
    pub thread: u32,
    /// What the first rank calls it.
    pub name: Option<String>,
    /// How many ranks have it.
    pub ranks: u32,
    /// The numbers.
    #[serde(flatten)]
    pub numbers: T,
}

/// A timer on the threads of one number.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Share {
    /// The mean.
    pub calls: f64,
    /// The mean without the timers below it.
    pub exclusive: f64,
    /// With them.
    pub inclusive: Spread,
    /// The mean of that without waiting, locks, the runtime and MPI. `None` unless the metric is wall time.
    pub work: Option<f64>,
}

/// The mean over the ranks of where each thread's time went.
pub fn splits(source: &mut Source, wanted: &dyn Fn(ThreadId) -> bool) -> Result<Vec<ByThread<Split>>, Error> {
    let add = |sum: &mut Split, thread: &Thread, names: &Names| sum.add(&Split::of(thread, names), 1.0);
    let mut rows = gather(source, wanted, add)?;
    for row in &mut rows {
        let sum = std::mem::take(&mut row.numbers);
        row.numbers.add(&sum, 1.0 / f64::from(row.ranks));
    }
    Ok(rows)
}

/// One timer or function. Threads that lack it are listed too.
pub fn shares(
    source: &mut Source,
    wanted: &dyn Fn(ThreadId) -> bool,
    timer: TimerId,
    metric: usize,
) -> Result<Vec<ByThread<Share>>, Error> {
    let is_timed = source.metrics()[metric].is_wall_clock() && metric == 0;
    let add = |(sum, inclusive): &mut (Share, Tally), thread: &Thread, names: &Names| {
        let row = thread.timers.iter().find(|row| row.id == timer);
        let value = row.map(|row| row.values[metric]).unwrap_or_default();
        inclusive.add(thread.id.rank, value.inclusive);
        sum.calls += row.map_or(0.0, |row| row.calls);
        sum.exclusive += value.exclusive;
        if is_timed {
            let is_below = |path| std::iter::successors(path, |&it| names.parent(it)).any(|it| names.leaf(it) == timer);
            let member = super::member::Member::of(thread, names);
            let below = member.split_where(|part| is_below(part.path));
            *sum.work.get_or_insert(0.0) += (value.inclusive - (below.sum() - below.work_us)).max(0.0);
        }
    };
    let mean = |ByThread { thread, name, ranks, numbers: (sum, inclusive) }: ByThread<(Share, Tally)>| {
        let (count, inclusive) = (f64::from(ranks), inclusive.spread(ranks as usize));
        let numbers = Share {
            calls: sum.calls / count,
            exclusive: sum.exclusive / count,
            inclusive,
            work: sum.work.map(|it| it / count),
        };
        ByThread { thread, name, ranks, numbers }
    };
    Ok(gather(source, wanted, add)?.into_iter().map(mean).collect())
}

fn gather<T: Default>(
    source: &mut Source,
    wanted: &dyn Fn(ThreadId) -> bool,
    add: impl Fn(&mut T, &Thread, &Names),
) -> Result<Vec<ByThread<T>>, Error> {
    let mut rows = Vec::<ByThread<T>>::new();
    source.read_where(Rows::Folded, wanted, |thread, names| {
        let number = thread.id.thread;
        let at = rows.binary_search_by_key(&number, |row| row.thread).unwrap_or_else(|at| {
            rows.insert(
                at,
                ByThread { thread: number, name: thread.metadata.get(keys::THREAD_NAME), ..ByThread::default() },
            );
            at
        });
        rows[at].ranks += 1;
        add(&mut rows[at].numbers, thread, names);
        Ok::<_, Error>(())
    })?;
    Ok(rows)
}
