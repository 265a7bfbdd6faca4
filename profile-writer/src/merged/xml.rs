//! What stands before and after the threads: the definitions, and the statistics that ParaProf does not compute.

use std::io::{self, Write};

use super::catalogue::{Catalogue, Labels};
use super::statistics::{Column, Statistics};
use super::{extension, spelling};
use crate::keys;

/// The keys that are repeated at the top, where a run that replaces this one looks for them.
const RUN_KEYS: [&str; 4] = [keys::RUN_ID, keys::RANK_SOURCE, keys::JOB_SIZE, keys::START_TIME];

/// `metadata` is that of any thread.
pub(super) fn write_head(catalogue: &Catalogue, metadata: &[(String, String)], out: &mut impl Write) -> io::Result<()> {
    write!(out, "<profile_xml><{}>", extension::RUN)?;
    write!(out, "<name>{}</name><value>{}</value>", keys::FORMAT_VERSION, keys::CURRENT_FORMAT_VERSION)?;
    for (key, value) in metadata.iter().filter(|(key, _)| RUN_KEYS.contains(&&**key)) {
        write!(out, "<name>{key}</name><value>{}</value>", spelling::escaped(value))?;
    }
    writeln!(out, "</{}>\n<definitions thread=\"*\">", extension::RUN)?;
    write_definitions("metric", &catalogue.metrics, out)?;
    write_definitions("event", &catalogue.timers, out)?;
    write_definitions("userevent", &catalogue.events, out)?;
    out.write_all(b"</definitions></profile_xml>\n")
}

fn write_definitions(element: &str, labels: &Labels, out: &mut impl Write) -> io::Result<()> {
    for (id, label) in labels.all.iter().enumerate() {
        let (name, group) = (spelling::shown(&label.0), spelling::shown(&label.1));
        write!(out, "<{element} id=\"{id}\"")?;
        for (attribute, shown, exact) in &[(extension::NAME, &name, &label.0), (extension::GROUP, &group, &label.1)] {
            if shown.as_bytes() != *exact {
                write!(out, " {attribute}=\"{}\"", spelling::exact(exact))?;
            }
        }
        write!(out, "><name>{}</name>", spelling::escaped(&name))?;
        if element == "event" {
            write!(out, "<group>{}</group>", spelling::escaped(&group))?;
        }
        writeln!(out, "</{element}>")?;
    }
    Ok(())
}

/// A figure from a column, the number of threads that have the timer, and the number of all threads.
type Figure = fn(Column, u64, u64) -> f64;

/// TAU's entities, each with the element that it puts their rows in.
const DERIVED: [(&str, &str, Figure); 7] = [
    ("total", "derivedprofile", |column, _, _| column.sum),
    ("mean_all", "derivedprofile", |column, _, all| column.sum / all as f64),
    ("mean_no_null", "derivedprofile", |column, count, _| column.sum / count as f64),
    ("stddev_all", "derivedprofile", Column::deviation),
    ("stddev_no_null", "derivedprofile", |column, count, _| column.deviation(count, count)),
    ("min_no_null", "min_no_null_derivedprofile", |column, _, _| column.min),
    ("max_no_null", "max_no_null_derivedprofile", |column, _, _| column.max),
];

/// Events get no statistics: without any, ParaProf computes them just as it does for a directory.
pub(super) fn write_tail(catalogue: &Catalogue, out: &mut impl Write) -> io::Result<()> {
    // A timer whose groups differ between threads has several ids, but is one to ParaProf.
    let firsts = spelling::first_shown_alike(catalogue.statistics.len(), &|id| &catalogue.timers.all[id].0);
    let mut timers = vec![Statistics::default(); firsts.len()];
    for (id, statistics) in catalogue.statistics.iter().enumerate() {
        timers[firsts[id]].add(statistics.clone());
    }
    let metrics: Vec<_> = (0..catalogue.metrics.all.len()).map(|id| id.to_string()).collect();
    out.write_all(b"<profile_xml>\n")?;
    for (entity, element, figure) in &DERIVED {
        writeln!(out, "<derivedentity id=\"{entity}\"></derivedentity>\n<{element} derivedentity=\"{entity}\">")?;
        writeln!(out, "<derivedinterval_data metrics=\"{}\">", metrics.join(" "))?;
        for (id, timer) in timers.iter().enumerate().filter(|(_, timer)| timer.threads > 0) {
            write!(out, "{id}")?;
            for column in 0..2 + 2 * metrics.len() {
                write!(out, " {}", figure(timer.column(column), timer.threads, catalogue.threads))?;
            }
            out.write_all(b"\n")?;
        }
        writeln!(out, "</derivedinterval_data></{element}>")?;
    }
    out.write_all(b"</profile_xml>\n")
}
