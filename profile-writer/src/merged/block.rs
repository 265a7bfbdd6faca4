//! One thread's part of the merged file. Its names are in a catalogue, so it is little more than numbers.

use std::io::{self, Write};

use super::catalogue::{Catalogue, Ids, Labels};
use super::sheet::{Row, Sheet};
use super::statistics::Statistics;
use super::{extension, spelling};
use crate::model::ThreadId;
use crate::strings;

pub(super) struct Block {
    id: ThreadId,
    /// Finished XML.
    metadata: String,
    metrics: Vec<u32>,
    timers: Rows,
    events: Rows,
}

/// Each row is an id and its numbers.
struct Rows {
    shown: Vec<(u32, String)>,
    /// Empty if they are the same.
    exact: Vec<(u32, String)>,
}

impl Block {
    /// Enters the thread in the catalogue.
    pub(super) fn new(sheet: Sheet, catalogue: &mut Catalogue) -> Self {
        let block = Self {
            id: sheet.id,
            metadata: metadata(&sheet),
            metrics: sheet.metrics.iter().map(|name| catalogue.metrics.id((name.clone().into(), Vec::new()))).collect(),
            timers: Rows::new(sheet.timers, &mut catalogue.timers, add_timers),
            events: Rows::new(sheet.events, &mut catalogue.events, add_events),
        };
        catalogue.threads += 1;
        for (timer, numbers) in &block.timers.shown {
            catalogue.count(*timer, Statistics::of_one_thread(&parse(numbers)), &block.metrics);
        }
        block
    }

    /// `ids` lead from the block's catalogue to that of the file.
    pub(super) fn write(&self, ids: &Ids, out: &mut impl Write) -> io::Result<()> {
        let id @ ThreadId { rank, context, thread } = self.id;
        writeln!(out, r#"<profile_xml><thread id="{id}" node="{rank}" context="{context}" thread="{thread}">"#)?;
        writeln!(out, "{}</thread>\n<profile thread=\"{id}\"><name>final</name>", self.metadata)?;
        let metrics: Vec<_> = self.metrics.iter().map(|&metric| ids.metrics[metric as usize].to_string()).collect();
        let metrics = format!(" metrics=\"{}\"", metrics.join(" "));
        write_rows("interval_data", &metrics, &self.timers.shown, &ids.timers, out)?;
        write_rows("atomic_data", "", &self.events.shown, &ids.events, out)?;
        if !self.timers.exact.is_empty() {
            write_rows(extension::TIMERS, "", &self.timers.exact, &ids.timers, out)?;
        }
        if !self.events.exact.is_empty() {
            write_rows(extension::EVENTS, "", &self.events.exact, &ids.events, out)?;
        }
        out.write_all(b"</profile></profile_xml>\n")
    }
}

fn metadata(sheet: &Sheet) -> String {
    let first = String::from_utf8_lossy(sheet.metadata.first().map_or(&[], Vec::as_slice));
    let shown = spelling::in_ascii(sheet.sound_metadata.as_deref().unwrap_or(&first));
    let mut xml = format!("<metadata>{shown}</metadata>");
    if sheet.metadata.iter().any(|exact| exact != shown.as_bytes()) {
        for exact in &sheet.metadata {
            xml += &format!("<{0}>{1}</{0}>", extension::METADATA, spelling::exact(exact));
        }
    }
    xml
}

impl Rows {
    /// ParaProf adds up the rows of one name in a text file but keeps only the last in XML, so they are added here.
    fn new(rows: Vec<Row>, labels: &mut Labels, add: fn(&mut [f64], &[f64])) -> Self {
        let firsts = spelling::first_shown_alike(rows.len(), &|position| &rows[position].name);
        let mut exact = Vec::with_capacity(rows.len());
        for row in rows {
            exact.push((labels.id((row.name, row.group)), row.numbers));
        }
        // Java fails on C's `inf` and `nan`.
        let is_plain = |position: usize| firsts[position] == position && !exact[position].1.contains(['n', 'N']);
        if (0..exact.len()).all(is_plain) {
            return Self { shown: exact, exact: Vec::new() };
        }
        let mut sums: Vec<Vec<f64>> = Vec::new();
        for (position, (_, numbers)) in exact.iter().enumerate() {
            let numbers = parse(numbers);
            if firsts[position] < position {
                add(&mut sums[firsts[position]], &numbers);
            }
            sums.push(numbers);
        }
        let mut shown = Vec::new();
        for (position, sum) in sums.iter().enumerate() {
            if firsts[position] == position {
                shown.push((exact[position].0, spell(sum)));
            }
        }
        Self { shown, exact }
    }
}

fn parse(text: &str) -> Vec<f64> {
    let mut numbers = Vec::new();
    for number in text.split_ascii_whitespace() {
        numbers.push(number.parse().unwrap_or(f64::NAN));
    }
    numbers
}

fn spell(numbers: &[f64]) -> String {
    let text = numbers.iter().fold(String::new(), |text, number| text + &format!(" {number:?}"));
    strings::replace_each(text, &[("inf", "Infinity")])
}

fn add_timers(sum: &mut [f64], row: &[f64]) {
    sum.iter_mut().zip(row).for_each(|(sum, number)| *sum += number);
}

fn add_events(sum: &mut [f64], row: &[f64]) {
    let ([count, max, min, mean, squares], &[more, other_max, other_min, other_mean, other_squares]) = (sum, row)
    else {
        return;
    };
    if *count == 0.0 {
        (*max, *min, *mean) = (other_max, other_min, other_mean);
    } else if more > 0.0 {
        (*max, *min) = (max.max(other_max), min.min(other_min));
        *mean = (*mean * *count + other_mean * more) / (*count + more);
    }
    *count += more;
    *squares += other_squares;
}

fn write_rows(
    element: &str,
    attributes: &str,
    rows: &[(u32, String)],
    ids: &[u32],
    out: &mut impl Write,
) -> io::Result<()> {
    writeln!(out, "<{element}{attributes}>")?;
    for (id, numbers) in rows {
        writeln!(out, "{}{numbers}", ids[*id as usize])?;
    }
    writeln!(out, "</{element}>")
}
