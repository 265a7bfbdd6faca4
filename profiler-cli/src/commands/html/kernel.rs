//! The page's table of own work, kernel time and time off the CPU.

use rtau_analysis::Names;
use rtau_analysis::kernel::{Columns, KernelTimes, Sums};
use rtau_analysis::words::duration;
use serde_json::{Value, json};

use super::privacy::Privacy;
use super::room::Room;
use crate::shorten::shorten;
use crate::terminal::plain;

const MAX_ROWS: usize = 30;
const NAME_COLUMNS: usize = 60;
const NAME_BYTES: usize = 400;

pub fn section(times: &KernelTimes, names: &Names, privacy: Privacy) -> Value {
    let shown = times.columns();
    let table = |label: &str, sums: &Sums| {
        let mut rows = sums.ranked(names);
        let left_out = rows.split_off(MAX_ROWS.min(rows.len())).len();
        let rows = rows.iter().map(|(id, it)| {
            let name =
                Room::default().fit(&shorten(&plain(&privacy.text(&names.timer(*id).name)), NAME_COLUMNS), NAME_BYTES);
            let part = |time| json!([duration(time), time / it.total()]);
            json!({"name": name, "parts": Value::from_iter(it.columns(shown).map(part))})
        });
        json!({"label": label, "rows": Value::from_iter(rows), "left_out": left_out})
    };
    let tables = [("Main threads", &times.main), ("Worker threads", &times.workers)];
    let columns = ["Own work", "Faults", "System calls", "Interrupts", "Waiting", "Preempted", "Unsplit"];
    json!({
        "columns": Value::from_iter(shown.of(columns)),
        "remark": shown.has_unsplit.then_some(Columns::UNSPLIT_MEANING),
        "is_traced": !times.is_basic,
        "tables": Value::from_iter(tables.iter().filter(|it| it.1.ranks > 0).map(|(label, sums)| table(label, sums))),
    })
}
