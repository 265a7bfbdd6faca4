//! The words of the page, in the shapes of `page/scripts/data.d.ts`.

use std::collections::BTreeSet;
use std::path::{self, Path};

use rtau_analysis::binning::{Binned, LayerKind, MAX_METRICS};
use rtau_analysis::{Finding, Metadata, Names, Source, Summary, TimerName, Verdict, words};
use rtau_writer::groups;
use serde_json::{Value, json};

use super::charts;
use super::privacy::Privacy;
use super::room::{Room, allowance};
use crate::shorten::shorten;
use crate::terminal::plain;

// With the limits of the binning, these keep every page under 10 MB.
const NAME_BYTES: usize = 1_000_000;
const SHORT_NAME_BYTES: usize = 400_000;
const VERDICT_BYTES: usize = 200_000;
const METADATA_BYTES: usize = 150_000;
const LABEL_BYTES: usize = 1_000;
const MAX_METADATA_KEYS: usize = 2_000;

const SHORT_NAME_COLUMNS: usize = 42;
const NAME_COLUMNS_IN_SENTENCES: usize = 80;

pub fn page(source: &Source, summary: &Summary, verdict: &Verdict, binned: &Binned, privacy: Privacy) -> Value {
    let mut texts = Texts { privacy, ..Texts::default() };
    if summary.metrics.len() > MAX_METRICS {
        texts.notes.push(format!("Only the first {MAX_METRICS} of {} metrics are shown.", summary.metrics.len()));
    }
    let views = Value::from_iter(binned.views.iter().map(|view| {
        let metric = &summary.metrics[view.metric];
        charts::view(view, metric, &texts.label(&metric.name), &summary.names)
    }));

    let (one, many) = (summary.metadata.member().one(), summary.metadata.member().many());
    let first_rank = binned.views.iter().filter_map(|view| view.bins.first()).map(|bin| bin.first).min().unwrap_or(0);
    let mut metadata = vec![texts.metadata(&format!("{} {first_rank}", words::capitalised(one)), &summary.metadata)];
    if let Some(view) = binned.views.first().filter(|view| view.busiest_rank != first_rank) {
        metadata.push(texts.metadata(&format!("Busiest {one} ({})", view.busiest_rank), &binned.busiest_metadata));
    }
    if !summary.worker_names.is_empty() {
        let names = words::list(summary.worker_names.iter().map(|name| words::code(name)), 8);
        let note = texts.label(&format!("The worker threads are named {names}."));
        texts.notes.push(note);
    }
    let (title, subtitle) = heading(source.path(), &summary.metadata, verdict, privacy);
    json!({
        "title": texts.label(&title),
        "subtitle": texts.label(&subtitle),
        "generator": concat!("rtau ", env!("CARGO_PKG_VERSION")),
        "member": {"one": one, "many": many},
        "timers": texts.timers(&summary.names, binned),
        "views": views,
        "matrix": binned.matrix.as_ref().map(charts::matrix),
        "metadata": metadata,
        "verdict": texts.verdict(verdict, &summary.names, binned),
    })
}

fn heading(path: &Path, metadata: &Metadata, verdict: &Verdict, privacy: Privacy) -> (String, String) {
    let path = (privacy == Privacy::Open).then(|| path::absolute(path).unwrap_or_else(|_| path.to_owned()));
    let program = metadata.get("Executable").unwrap_or_default();
    let title = Path::new(&program).file_name().or_else(|| path.as_ref()?.file_name());
    let place = path.as_ref().map(|path| path.display().to_string());
    let facts = [Some(verdict.size(metadata.member(), " · ")), metadata.get("UTC Time"), place];
    let title = title.map_or("Profile".to_owned(), |title| title.display().to_string());
    (title, facts.into_iter().flatten().collect::<Vec<_>>().join(" · "))
}

fn figures(verdict: &Verdict) -> Value {
    verdict.figures().map(|it| json!({"label": it.label, "value": it.value, "meaning": it.remark})).collect()
}

/// Gathers what had to be left out, which the verdict's notes then say.
#[derive(Default)]
struct Texts {
    privacy: Privacy,
    room: Room,
    notes: Vec<String>,
}

impl Texts {
    fn label(&mut self, text: &str) -> String {
        self.room.fit(&plain(&self.privacy.text(text)), LABEL_BYTES)
    }

    fn timers(&mut self, names: &Names, binned: &Binned) -> Value {
        let mut shown = BTreeSet::new();
        for view in &binned.views {
            shown.extend(view.rows.iter().map(|&(id, _)| id));
            shown.extend(view.layers.iter().filter_map(|layer| layer.timer));
            shown.extend(view.flame.frames.iter().map(|frame| frame.timer));
        }
        let spelt: Vec<_> = shown.iter().map(|&id| long_and_short(names.timer(id), self.privacy)).collect();
        let long_bytes = allowance(spelt.iter().map(|(long, _)| long.as_str()), NAME_BYTES);
        let short_bytes = allowance(spelt.iter().map(|(_, short)| short.as_str()), SHORT_NAME_BYTES);
        let timers = shown.iter().zip(&spelt).map(|(&id, (long, short))| {
            let timer = json!({
                "name": self.room.fit(long, long_bytes),
                "short": self.room.fit(short, short_bytes),
                "kind": LayerKind::of(names.class(id)),
            });
            (id.index().to_string(), timer)
        });
        Value::Object(timers.collect())
    }

    fn metadata(&mut self, label: &str, metadata: &Metadata) -> Value {
        let mut pairs = self.privacy.metadata(metadata);
        if let count @ 1.. = metadata.readable_pairs().len() - pairs.len() {
            let text =
                format!("{count}, with arguments, directories or the user's name; `rtau html --personal` shows them");
            pairs.push(("Keys left out".to_owned(), text));
        }
        if pairs.len() > MAX_METADATA_KEYS {
            let keys = words::counted(pairs.split_off(MAX_METADATA_KEYS).len(), "metadata key");
            self.notes.push(format!("{label}: the last {keys} did not fit into this page."));
        }
        let bytes = allowance(pairs.iter().flat_map(|(key, value)| [key.as_str(), value]), METADATA_BYTES);
        let pairs = pairs.iter().map(|(key, value)| json!([self.room.fit(key, bytes), self.room.fit(value, bytes)]));
        json!({"label": label, "pairs": Value::from_iter(pairs)})
    }

    fn verdict(mut self, verdict: &Verdict, names: &Names, binned: &Binned) -> Value {
        let privacy = self.privacy;
        let sentence = |text: &str| sentence(&privacy.text(text));
        let caveats = verdict.caveats.iter().map(|caveat| &caveat.text);
        let findings = verdict.findings.iter().flat_map(|finding| finding.details.iter().chain([&finding.headline]));
        let sentences: Vec<_> =
            caveats.clone().chain(findings).chain([&verdict.headline]).map(|text| sentence(text)).collect();
        let bytes = allowance(sentences.iter().map(String::as_str), VERDICT_BYTES);
        let mut fit = |text: &String| self.room.fit(&sentence(text), bytes);

        let headline = fit(&verdict.headline);
        let findings = Value::from_iter(verdict.findings.iter().map(|finding| {
            json!({
                "headline": fit(&finding.headline),
                "details": Value::from_iter(finding.details.iter().map(&mut fit)),
                "saving": finding.saving_us.map(words::duration),
                "timer": blamed_timer(finding, names, binned),
            })
        }));
        let mut notes: Vec<_> = caveats.map(fit).chain(self.notes).collect();
        if self.room.has_cut {
            notes.push("The longest names and values are cut, and end in …, to keep this page small.".to_owned());
        }
        json!({"headline": headline, "figures": figures(verdict), "findings": findings, "notes": notes})
    }
}

/// Sentences have their names between backticks.
fn sentence(text: &str) -> String {
    let widths = [usize::MAX, NAME_COLUMNS_IN_SENTENCES].into_iter().cycle();
    plain(text).split('`').zip(widths).map(|(part, width)| shorten(part, width)).collect::<Vec<_>>().join("`")
}

fn long_and_short(timer: &TimerName, privacy: Privacy) -> (String, String) {
    let name = plain(&privacy.text(&timer.name));
    let mark = match groups::has(&timer.group, groups::ESTIMATED) {
        true => " [estimated]",
        false if timer.throttled => " [throttled]",
        false => "",
    };
    let place =
        timer.place(|file| privacy.file(file).into()).map(|place| plain(&format!(" · {place}"))).unwrap_or_default();
    (format!("{name}{mark}{place}"), shorten(&name, SHORT_NAME_COLUMNS) + mark)
}

/// Where only its name is known, this is the one of that name that matters most.
fn blamed_timer(finding: &Finding, names: &Names, binned: &Binned) -> Option<usize> {
    let name = finding.timer.as_ref()?;
    let mut timers = binned.views.iter().flat_map(|view| &view.rows).map(|&(id, _)| id);
    Some(timers.find(|&id| finding.timer_id.map_or(names.timer(id).name == *name, |blamed| blamed == id))?.index())
}
