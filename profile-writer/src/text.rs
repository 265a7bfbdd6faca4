//! TAU's text format.
//!
//! No reader knows an escape, so what would break one is replaced. Names that become equal are numbered: `f`, `f (2)`.
//!
//! | In a name | Becomes | Because |
//! |---|---|---|
//! | Control characters, runs of spaces | One space | They end a row, or readers collapse them |
//! | `=>` | `->` | It separates frames |
//! | `[{`, `}]`, `[@]`, `[ <`, `GROUP=` | `[(`, `)]`, `(@)`, `[<`, `GROUP:` | They start a location, a call site, a parameter or the groups |
//! | Braces, if the timer has a location | Parentheses | Hatchet takes them for the location |
//! | Spaces, beside a lone `C` or in three words with a `/` | `_` | Hatchet cuts the name there |
//! | ` : ` in an event | `: ` | ParaProf takes it for a call path |

use std::io::{self, Write};

use crate::model::{Breakdown, Event, Metric, Path, Profile, Totals, Unit, Value};
use crate::names::{self, DistinctNames, PATH_SEPARATOR};
use crate::row_data::{self, Datum, RowData};
use crate::{groups, keys};

/// pprof takes what follows 64 KiB of line 2 for a row.
const MAX_ATTRIBUTE_BYTES: usize = 60_000;

/// A profile with its names prepared, ready to be written once for each metric.
pub(crate) struct Text<'a> {
    profile: &'a Profile,
    timer_names: Vec<String>,
    groups: Vec<String>,
    /// Those that get rows.
    paths: &'a [Path],
    /// The XML of every key but the metric's.
    pub(crate) attributes: String,
}

impl<'a> Text<'a> {
    pub(crate) fn new(profile: &'a Profile) -> Self {
        let mut distinct = DistinctNames::default();
        // ParaProf takes every path row for a phase row once there is a phase, so a file has rows of one kind.
        let by_phase = profile.shares.iter().any(|share| matches!(share.of, Breakdown::Phase(_)));
        let (paths, beside_phases) = profile.paths.split_at(if by_phase { 0 } else { profile.paths.len() });
        let mut text = Self {
            profile,
            timer_names: profile.timers.iter().map(|timer| distinct.timer(timer)).collect(),
            groups: profile.timers.iter().map(|timer| names::group(&timer.group)).collect(),
            paths,
            attributes: attributes(&profile.metadata),
        };
        if !profile.row_data.is_empty() || !beside_phases.is_empty() {
            text.attributes += &attribute(row_data::KEY, &text.row_data(beside_phases).text());
        }
        text
    }

    fn row_data(&self, paths: &[Path]) -> RowData {
        let Profile { metrics, row_data, .. } = self.profile;
        let mut rows: Vec<_> = self.timer_names.iter().map(|name| (name.clone(), Vec::new())).collect();
        row_data.iter().for_each(|(timer, datum)| rows[*timer].1.push(datum.clone()));
        for (number, Path { parent, timer, totals }) in (1..).zip(paths) {
            let numbers = TimerRow { name: "", groups: "", totals, is_first: false }.numbers(metrics);
            let caller = parent.map_or(0, |parent| parent + 1);
            rows[*timer].1.push(Datum::Path { number, caller, numbers: numbers.trim_start().to_owned() });
        }
        RowData { metrics: metrics.iter().map(|metric| metric.name.clone()).collect(), rows }
    }

    pub(crate) fn write(&self, metric: usize, out: &mut impl Write) -> io::Result<()> {
        let Profile { timers, shares, metrics, events, .. } = self.profile;
        let (heading, trailer) = split_attributes(self.attributes.as_bytes());
        write_heading(timers.len() + self.paths.len() + shares.len(), &metrics[metric].name, heading, out)?;
        self.for_each_row(&mut |row| {
            out.write_all(b"\"")?;
            out.write_all(row.name.as_bytes())?;
            out.write_all(b"\"")?;
            row.write_calls(out)?;
            row.write_values(metric, metrics[metric].unit, out)?;
            end_row(row.groups.as_bytes(), out)
        })?;
        end_rows(events.len(), trailer, out)?;
        let mut distinct = DistinctNames::default();
        for event in events {
            write!(out, "\"{}\"", distinct.event(&event.name))?;
            write_statistics(event, out)?;
            out.write_all(b"\n")?;
        }
        write_trailer(trailer, out)
    }

    /// The flat rows, the call paths and the shares, in the order of the file.
    pub(crate) fn for_each_row(&self, visit: &mut dyn FnMut(TimerRow) -> io::Result<()>) -> io::Result<()> {
        let (Profile { timers, shares, .. }, paths) = (self.profile, self.paths);
        for (index, timer) in timers.iter().enumerate() {
            let (name, groups) = (&self.timer_names[index], &self.groups[index]);
            visit(TimerRow { name, groups, totals: &timer.totals, is_first: index == 0 })?;
        }
        let (mut name, mut groups, mut frames) = (String::new(), String::new(), Vec::new());
        for path in paths {
            let ancestry = std::iter::successors(Some(path), |path| path.parent.map(|parent| &paths[parent]));
            for path in ancestry {
                frames.push(&self.timer_names[path.timer]);
            }
            name.clone_from(&self.timer_names[0]);
            while let Some(frame) = frames.pop() {
                name.push_str(PATH_SEPARATOR);
                name.push_str(frame);
            }
            self.set_groups(groups::CALL_PATH, path.timer, &mut groups);
            visit(TimerRow { name: &name, groups: &groups, totals: &path.totals, is_first: false })?;
        }
        for share in shares {
            let timer = &self.timer_names[share.timer];
            let (name, kind) = match &share.of {
                Breakdown::Phase(phase) => {
                    (format!("{}{PATH_SEPARATOR}{timer}", self.timer_names[*phase]), groups::CALL_PATH)
                }
                Breakdown::Parameters(parameters) => {
                    let add = |name: String, (key, value): &(String, i64)| name + &names::parameter(key, *value);
                    (parameters.iter().fold(timer.clone(), add), groups::PARAMETER)
                }
            };
            self.set_groups(kind, share.timer, &mut groups);
            visit(TimerRow { name: &name, groups: &groups, totals: &share.totals, is_first: false })?;
        }
        Ok(())
    }

    /// Those of a row that is not the timer's flat one.
    fn set_groups(&self, kind: &str, timer: usize, text: &mut String) {
        let all = &self.groups[timer];
        text.clear();
        text.extend([kind, "|", all.split('|').next().unwrap_or_default()]);
        if groups::has(all, groups::ESTIMATED) {
            text.extend(["|", groups::ESTIMATED]);
        }
    }
}

/// A row with its final name. Each number that it writes follows a space.
pub(crate) struct TimerRow<'a> {
    pub(crate) name: &'a str,
    pub(crate) groups: &'a str,
    totals: &'a Totals,
    is_first: bool,
}

impl TimerRow<'_> {
    /// The calls, and the values of all metrics.
    pub(crate) fn numbers(&self, metrics: &[Metric]) -> String {
        let mut numbers = Vec::new();
        // Writing to memory cannot fail.
        let _ = self.write_calls(&mut numbers);
        (0..metrics.len()).for_each(|metric| _ = self.write_values(metric, metrics[metric].unit, &mut numbers));
        String::from_utf8(numbers).unwrap_or_default()
    }

    fn write_calls(&self, out: &mut impl Write) -> io::Result<()> {
        write_number(self.totals.calls, Unit::Count, out)?;
        write_number(self.totals.subrs, Unit::Count, out)
    }

    fn write_values(&self, metric: usize, unit: Unit, out: &mut impl Write) -> io::Result<()> {
        let Value { mut exclusive, mut inclusive } = self.totals.values[metric];
        if self.is_first && unit == Unit::Nanoseconds {
            // Hatchet needs integers in the first row. Rounding up keeps the root above its children, and rounding
            // both alike keeps them equal where it has none.
            [exclusive, inclusive] = [exclusive, inclusive].map(|time| time.next_multiple_of(1000));
        }
        write_number(exclusive, unit, out)?;
        write_number(inclusive, unit, out)
    }
}

/// The attributes for line 2, and those for the file's end: the row data, if line 2 has no room for them.
pub(crate) fn split_attributes(attributes: &[u8]) -> (&[u8], &[u8]) {
    let start = format!("<attribute><name>{}<", row_data::KEY);
    let find = || attributes.windows(start.len()).position(|part| part == start.as_bytes());
    attributes.split_at((attributes.len() > MAX_ATTRIBUTE_BYTES).then(find).flatten().unwrap_or(attributes.len()))
}

/// TAU's readers stop at the last event.
pub(crate) fn write_trailer(attributes: &[u8], out: &mut impl Write) -> io::Result<()> {
    if attributes.is_empty() {
        return Ok(());
    }
    out.write_all(b"# <metadata>")?;
    out.write_all(attributes)?;
    out.write_all(b"</metadata>\n")
}

/// `attributes` are those after the metric's.
pub(crate) fn write_heading(rows: usize, metric: &str, attributes: &[u8], out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "{rows} templated_functions_MULTI_{metric}")?;
    write!(out, "# Name Calls Subrs Excl Incl ProfileCalls # <metadata>{}", attribute(keys::METRIC, metric))?;
    out.write_all(attributes)?;
    out.write_all(b"</metadata>\n")
}

/// What follows a timer row's numbers.
pub(crate) fn end_row(groups: &[u8], out: &mut impl Write) -> io::Result<()> {
    out.write_all(b" 0 GROUP=\"")?;
    out.write_all(groups)?;
    out.write_all(b"\" \n")
}

/// What stands between the timer rows and the event rows.
pub(crate) fn end_rows(events: usize, trailer: &[u8], out: &mut impl Write) -> io::Result<()> {
    out.write_all(b"0 aggregates\n")?;
    if events == 0 && trailer.is_empty() {
        return Ok(());
    }
    writeln!(out, "{events} userevents\n# eventname numevents max min mean sumsqr")
}

fn write_number(number: u64, unit: Unit, out: &mut impl Write) -> io::Result<()> {
    let (whole, thousandths) = match unit {
        Unit::Nanoseconds => (number / 1000, number % 1000),
        Unit::Count => (number, 0),
    };
    out.write_all(b" ")?;
    out.write_all(itoa::Buffer::new().format(whole).as_bytes())?;
    if thousandths == 0 { Ok(()) } else { write!(out, ".{thousandths:03}") }
}

/// The XML of every key but the metric's.
pub(crate) fn attributes(metadata: &[(String, String)]) -> String {
    let mut xml = String::new();
    for (key, value) in metadata {
        if key != keys::METRIC {
            xml += &attribute(key, value);
        }
    }
    xml
}

fn attribute(key: &str, value: &str) -> String {
    format!("<attribute><name>{}</name><value>{}</value></attribute>", escape(key), escape(value))
}

/// XML escaping, plus what would end the line or, for `#`, split it in Hatchet.
pub(crate) fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '&' => escaped.push_str("&amp;"),
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '#' | '\t' | '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}' => {
                escaped.push_str(&format!("&#{};", u32::from(c)));
            }
            // XML cannot hold these, not even as references.
            '\0'..='\u{1f}' | '\u{fffe}' | '\u{ffff}' => escaped.push(char::REPLACEMENT_CHARACTER),
            _ => escaped.push(c),
        }
    }
    escaped
}

/// An event row's numbers, each after a space.
pub(crate) fn write_statistics(event: &Event, out: &mut impl Write) -> io::Result<()> {
    write!(out, " {}", event.count)?;
    // Rounding in a long sum can put the mean just outside the values.
    let mean = (event.sum / event.count as f64).max(event.min).min(event.max);
    for number in [event.max, event.min, mean, event.sum_of_squares.min(f64::MAX)] {
        // pprof reads a row into a fixed buffer, so 1e300 must not be spelt out.
        let is_short = number == 0.0 || (1e-5..1e16).contains(&number.abs());
        if is_short { write!(out, " {number}")? } else { write!(out, " {number:E}")? }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Location, ROOT, Share, Timer};

    fn totals(calls: u64, subrs: u64, exclusive: u64, inclusive: u64) -> Totals {
        Totals { calls, subrs, values: vec![Value { exclusive, inclusive }] }
    }

    #[test]
    fn a_profile_is_written_byte_for_byte() {
        let location = Some(Location { file: "my src/a.rs".into(), start: (3, 1), end: (9, 2) });
        let own = totals(2, 0, 8_007, 8_007);
        let profile = Profile {
            metadata: vec![("a#".into(), "<&>\n\0".into())],
            metrics: vec![Metric { name: "TIME".into(), unit: Unit::Nanoseconds }],
            timers: vec![
                Timer {
                    name: ROOT.into(),
                    location: None,
                    group: "TAU_UTILITY".into(),
                    totals: totals(1, 2, 1_400, 9_407),
                },
                Timer { name: "f::{x} =>\ty".into(), location, group: "A|B".into(), totals: own.clone() },
            ],
            paths: vec![Path { parent: None, timer: 1, totals: own }],
            shares: vec![Share {
                timer: 1,
                of: Breakdown::Parameters(vec![("n".into(), -1)]),
                totals: totals(1, 0, 0, 20),
            }],
            events: vec![Event {
                name: "q : r".into(),
                count: 2,
                min: 1e-9,
                max: 4.5,
                sum: 4.5,
                sum_of_squares: f64::INFINITY,
            }],
            ..Profile::default()
        };
        let mut written = Vec::new();
        Text::new(&profile).write(0, &mut written).unwrap();

        let name = "f::(x) -> y [{my_src/a.rs} {3,1}-{9,2}]";
        let expected = [
            "4 templated_functions_MULTI_TIME",
            "# Name Calls Subrs Excl Incl ProfileCalls # <metadata>\
             <attribute><name>Metric Name</name><value>TIME</value></attribute>\
             <attribute><name>a&#35;</name><value>&lt;&amp;&gt;&#10;\u{fffd}</value></attribute></metadata>",
            r#"".TAU application" 1 2 2 10 0 GROUP="TAU_UTILITY" "#,
            &format!(r#""{name}" 2 0 8.007 8.007 0 GROUP="A|B" "#),
            &format!(r#"".TAU application => {name}" 2 0 8.007 8.007 0 GROUP="TAU_CALLPATH|A" "#),
            &format!(r#""{name} [ <n> = <-1> ]" 1 0 0 0.020 0 GROUP="TAU_PARAM|A" "#),
            "0 aggregates",
            "1 userevents",
            "# eventname numevents max min mean sumsqr",
            r#""q: r" 2 4.5 1E-9 2.25 1.7976931348623157E308"#,
        ];
        assert_eq!(String::from_utf8(written).unwrap(), expected.join("\n") + "\n");
    }
}
