//! One thread's text profiles, taken apart but not interpreted, so that no byte of a name or a number changes.

use std::io::{self, Write};

use crate::model::{Profile, ThreadId};
use crate::names::DistinctNames;
use crate::text::{self, Text};

/// What the files of one thread hold.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sheet {
    /// Whose files they are.
    pub id: ThreadId,
    /// The metrics that the thread has a file for.
    pub metrics: Vec<String>,
    /// The XML of the attributes after the metric's: one for all metrics, or one for each.
    pub metadata: Vec<Vec<u8>>,
    /// The first of those, well-formed, if it may not be. One fault would cost ParaProf the whole merged file.
    pub sound_metadata: Option<String>,
    /// Their numbers are the calls, the child calls, and the exclusive and inclusive value of each metric.
    pub timers: Vec<Row>,
    /// Their numbers are the count, the maximum, the minimum, the mean and the sum of squares.
    pub events: Vec<Row>,
}

/// A row of a [`Sheet`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Row {
    /// What stands between the quotes.
    pub name: Vec<u8>,
    /// Empty for an event.
    pub group: Vec<u8>,
    /// Each follows one space.
    pub numbers: String,
}

impl Sheet {
    /// What the text files of this profile would hold.
    pub fn of(profile: &Profile) -> Self {
        let row = |name: &str, group: &str, numbers| Row { name: name.into(), group: group.into(), numbers };
        let (text, mut timers, mut events) = (Text::new(profile), Vec::new(), Vec::new());
        // Writing to memory cannot fail.
        let _ = text.for_each_row(&mut |timer| {
            timers.push(row(timer.name, timer.groups, timer.numbers(&profile.metrics)));
            Ok(())
        });
        let mut distinct = DistinctNames::default();
        for event in &profile.events {
            let mut numbers = Vec::new();
            let _ = text::write_statistics(event, &mut numbers);
            events.push(row(&distinct.event(&event.name), "", String::from_utf8(numbers).unwrap_or_default()));
        }
        Self {
            id: profile.id,
            metrics: profile.metrics.iter().map(|metric| metric.name.clone()).collect(),
            metadata: vec![text.attributes.into()],
            sound_metadata: None,
            timers,
            events,
        }
    }

    /// Keys and values as well-formed XML.
    pub fn attributes(metadata: &[(String, String)]) -> String {
        text::attributes(metadata)
    }

    /// Writes the text profile of one of [`Self::metrics`].
    pub fn write_text(&self, metric: usize, out: &mut impl Write) -> io::Result<()> {
        let attributes = self.metadata.get(metric).or(self.metadata.first()).map_or(&[][..], Vec::as_slice);
        let (heading, trailer) = text::split_attributes(attributes);
        text::write_heading(self.timers.len(), &self.metrics[metric], heading, out)?;
        for row in &self.timers {
            row.write_name(out)?;
            let numbers = row.numbers.split_ascii_whitespace();
            let mut numbers = numbers.clone().take(2).chain(numbers.skip(2 + 2 * metric).take(2));
            numbers.try_for_each(|number| write!(out, " {number}"))?;
            text::end_row(&row.group, out)?;
        }
        text::end_rows(self.events.len(), trailer, out)?;
        self.events.iter().try_for_each(|row| row.write_name(out).and_then(|()| writeln!(out, "{}", row.numbers)))?;
        text::write_trailer(trailer, out)
    }
}

impl Row {
    fn write_name(&self, out: &mut impl Write) -> io::Result<()> {
        [b"\"", &self.name[..], b"\""].iter().try_for_each(|part| out.write_all(part))
    }
}
