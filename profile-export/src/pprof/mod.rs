//! pprof's tables, and the dump that `tau_reduce` reads, byte for byte.
//!
//! # Differences from pprof
//!
//! | Case | pprof 2.35.2 | `rtau pprof` |
//! |---|---|---|
//! | A gap in ranks or threads | Stops there silently | Warns and reads on |
//! | A rank that is asked for but absent | Skips it, unless it is the first | Fails |
//! | A damaged file | Varies | Fails with the file, the line and the cause |
//! | `tauprofile.xml`, or only `MULTI__*` directories | Fails | Reads them |
//! | `-d` with `-x` | Crashes | Works |
//! | `-d` on a thread whose values are all 0 | Prints `-nan` for shares | Prints 0 |
//! | Two events merged, one without samples | Takes in that one's 0 as a minimum or maximum | Ignores it |
//! | An empty list of events | Prints an empty table | Prints none |
//! | Control characters in a name | Prints them | Prints `�` |
//! | The old `SumExclSqr` column | Adds a column of deviations, which `-v` sorts by | Ignores it |
//! | `-d` on the old heading `templated_functions` | Repeats it | Prints `templated_functions_MULTI_TIME` |
//! | `-f` with a file whose name does not end in `.N.C.T`, and pC++ profiles | Reads them | Fails |

mod numbers;

use std::io::{self, Write};

use rtau_analysis::Metric;
use rtau_analysis::pprof::{Catalog, EventLine, Line, Numbers, Order, SortKey, Table};
use rtau_analysis::words::plain;

use self::numbers::{clock, general, general_padded, milliseconds};

const RULE: &str = "---------------------------------------------------------------------------------------";
const DUMPED_OTHERS: &str = "-other-";
const EVENT_COLUMNS: &str = "NumSamples   MaxValue   MinValue  MeanValue  Std. Dev.  Event Name";

/// How exclusive and inclusive values are spelt.
#[derive(Clone, Copy, PartialEq)]
pub enum Values {
    /// As `hh:mm:ss.mmm`.
    Clock,
    /// As plain milliseconds.
    Milliseconds,
    /// With four digits.
    Counts,
}

/// What a table is called.
pub struct Caption {
    /// The line above the timers.
    pub timers: String,
    /// The line above the events.
    pub events: String,
    /// What stands for both in a dump.
    pub dump: String,
}

/// How all tables of a run are written.
pub struct Layout<'a> {
    /// The names of the rows.
    pub catalog: &'a Catalog,
    /// How their values are spelt.
    pub values: Values,
    /// How they are sorted.
    pub order: Order,
    /// The rows after this many are summed into one.
    pub row_limit: usize,
    /// Whether the output is for `tau_reduce`.
    pub is_dump: bool,
}

impl Layout<'_> {
    /// What comes before the first table of a dump.
    pub fn dump_heading(&self, metric: &Metric, out: &mut dyn Write) -> io::Result<()> {
        let is_counts = self.values == Values::Counts;
        let format = match metric.name.as_str() {
            "Hardware Counter" => "templated_functions_hw_counters".to_owned(),
            name => format!("templated_functions_MULTI_{}", plain(name).replace(' ', "_")),
        };
        let (unit, per_call) = if is_counts { ("counts", "count/call") } else { ("msec", "usec/call") };
        let total = format!("total {unit}");
        writeln!(out, "default.dep\n{} {format}", self.catalog.timers.len())?;
        writeln!(out, "%time {unit:>12} {total:>12}       #call      #subrs {per_call:>10} name")
    }

    /// Leaves `table` sorted: pprof breaks ties by the order in which it last printed the rows.
    pub fn table(&self, caption: &Caption, table: &mut Table, out: &mut dyn Write) -> io::Result<()> {
        // Padding is written a character at a time, which is slow through `dyn`.
        let mut text = Vec::new();
        self.timers_and_events(caption, table, &mut text)?;
        out.write_all(&text)
    }

    fn timers_and_events(&self, caption: &Caption, table: &mut Table, out: &mut impl Write) -> io::Result<()> {
        if self.is_dump {
            self.dump_timers(&caption.dump, table, SortKey::Exclusive, out)?;
            self.dump_timers(&caption.dump, table, SortKey::Inclusive, out)?;
        } else {
            self.timers(&caption.timers, table, out)?;
        }
        match &table.events {
            Some(events) if self.is_dump => self.dump_events(&caption.dump, events, out),
            Some(events) => self.events(&caption.events, events, out),
            None => Ok(()),
        }
    }

    fn timers(&self, caption: &str, table: &mut Table, out: &mut impl Write) -> io::Result<()> {
        let (upper, lower) = if self.values == Values::Counts {
            (
                "%Time   Exclusive   Inclusive       #Call      #Subrs Count/Call ",
                "           counts total counts                            ",
            )
        } else {
            (
                "%Time    Exclusive    Inclusive       #Call      #Subrs  Inclusive ",
                "              msec   total msec                          usec/call ",
            )
        };
        writeln!(out, "\n{caption}\n{RULE}\n{upper}Name\n{lower}\n{RULE}")?;

        table.sort(self.order);
        let (shown, others) = table.split(self.row_limit);
        for Line { timer, numbers } in shown {
            self.row(numbers, table.whole, &self.catalog.timers[*timer].name, out)?;
        }
        if others.calls > 0.0 {
            self.row(&others, table.whole, "-others-", out)?;
        }
        Ok(())
    }

    fn dump_timers(&self, id: &str, table: &mut Table, key: SortKey, out: &mut impl Write) -> io::Result<()> {
        table.sort(Order { key, ..self.order });
        let whole = table.whole;
        let exact = |numbers: &Numbers| {
            let (word, value) =
                if key == SortKey::Exclusive { ("excl", numbers.exclusive) } else { ("incl", numbers.inclusive) };
            format!("{word} {} {:.2}", general(value, 16), percent(value, whole))
        };
        let (shown, others) = table.split(self.row_limit);
        let has_groups = self.catalog.timers.iter().any(|timer| !timer.group.is_empty());
        let mut is_empty = true;
        for Line { timer: index, numbers } in shown {
            let timer = &self.catalog.timers[*index];
            write!(out, "{id} {index} \"{}\" {}", plain(&timer.name), exact(numbers))?;
            if has_groups {
                write!(out, " GROUP=\"{}\"", plain(&timer.group))?;
            }
            writeln!(out)?;
            self.row(numbers, whole, &timer.name, out)?;
            is_empty = false;
        }
        if others.calls > 0.0 || is_empty {
            writeln!(out, "{id}  -1 -others- {}", exact(&others))?;
            self.row(&others, whole, DUMPED_OTHERS, out)?;
        }
        Ok(())
    }

    fn row(&self, numbers: &Numbers, whole: f64, name: &str, out: &mut impl Write) -> io::Result<()> {
        let Numbers { calls, subrs, exclusive, inclusive } = *numbers;
        let is_measured = inclusive > 0.0 && calls > 0.0;
        let width = if self.values == Values::Counts && is_measured && !self.is_dump { 11 } else { 12 };
        let is_spelt = is_measured || (self.is_dump && name != DUMPED_OTHERS);
        let spell = |value: f64| match self.values {
            _ if !is_spelt => "0".to_owned(),
            Values::Clock => clock(value),
            Values::Milliseconds => milliseconds(value),
            Values::Counts => general(value, 4),
        };
        let (share, per_call) = if is_measured { (percent(inclusive, whole), inclusive / calls) } else { (0.0, 0.0) };
        write!(out, "{share:5.1} {:>width$} {:>width$} ", spell(exclusive), spell(inclusive))?;
        write!(out, "{:>11} {:>11} {per_call:10.0} ", general(calls, 6), general(subrs, 6))?;
        writeln!(out, "{}", plain(name))
    }

    fn events(&self, caption: &str, events: &[EventLine], out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "{RULE}\n\n{caption}\n{RULE}\n{EVENT_COLUMNS}\n{RULE}")?;
        events.iter().try_for_each(|event| self.event_row(event, out))?;
        writeln!(out, "{RULE}")
    }

    fn dump_events(&self, id: &str, events: &[EventLine], out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "{} userevents\n{EVENT_COLUMNS}", self.catalog.events.len())?;
        for line in events {
            let exact = line.columns().map(|value| general_padded(value, 16)).join(" ");
            writeln!(out, "userevent {id} {} \"{}\" {exact}", line.event, plain(&self.catalog.events[line.event]))?;
            self.event_row(line, out)?;
        }
        Ok(())
    }

    fn event_row(&self, line: &EventLine, out: &mut impl Write) -> io::Result<()> {
        for value in line.columns() {
            write!(out, "{:>10} ", general(value, 4))?;
        }
        writeln!(out, " {}", plain(&self.catalog.events[line.event]))
    }
}

fn percent(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole * 100.0 } else { 0.0 }
}
