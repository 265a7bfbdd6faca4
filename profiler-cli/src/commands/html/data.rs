//! The words of a run's page.

use std::collections::{BTreeSet, HashMap};
use std::path::{self, Path};

use rtau_analysis::binning::{Binned, LayerKind, MAX_METRICS};
use rtau_analysis::{Metadata, Names, Summary, TimerName, Verdict, words};
use rtau_writer::groups;
use serde_json::{Value, json};

use super::{charts, verdict};
use crate::labels::{ESTIMATED, OUTSIDE_TIMERS};
use crate::page::{self, Blocks, Privacy, Room, SHORT_NAME_COLUMNS, allowance};
use crate::shorten::shorten;
use crate::terminal::plain;

// With the limits of the binning, these keep every page under 10 MB.
const NAME_BYTES: usize = 600_000;
const SHORT_NAME_BYTES: usize = 300_000;
const VERDICT_BYTES: usize = 200_000;
const METADATA_BYTES: usize = 150_000;
const LABEL_BYTES: usize = 1_000;
const MAX_METADATA_KEYS: usize = 2_000;

pub fn page(
    path: &Path,
    summary: &Summary,
    verdict: &Verdict,
    binned: &Binned,
    sheets: Vec<Blocks>,
    privacy: Privacy,
) -> Value {
    let mut texts = Texts { privacy, ..Texts::default() };
    if summary.metrics.len() > MAX_METRICS {
        texts.notes.push(format!("Only the first {MAX_METRICS} of {} metrics are shown.", summary.metrics.len()));
    }
    let views = Value::from_iter(binned.views.iter().map(|view| {
        let metric = &summary.metrics[view.metric];
        charts::view(view, metric, &texts.label(&metric.name), summary)
    }));

    let (one, many) = (summary.metadata.member().one(), summary.metadata.member().many());
    let first_rank = binned.views.iter().filter_map(|view| view.bins.first()).map(|bin| bin.first).min().unwrap_or(0);
    let mut metadata = vec![texts.metadata(&format!("{} {first_rank}", words::capitalised(one)), &summary.metadata)];
    if let Some(view) = binned.views.first().filter(|view| view.busiest_rank != first_rank) {
        metadata.push(texts.metadata(&format!("Busiest {one} ({})", view.busiest_rank), &binned.busiest_metadata));
    }
    let (title, subtitle) = heading(path, &summary.metadata, verdict, privacy);
    let mut data = page::data("run", &privacy.text(&title), &subtitle, sheets);
    data["member"] = json!({"one": one, "many": many});
    data["timers"] = texts.timers(&summary.names, binned);
    data["views"] = views;
    data["matrix"] = binned.matrix.as_ref().map(charts::matrix).into();
    data["metadata"] = metadata.into();
    data["verdict"] = texts.verdict(verdict, &summary.names, binned);
    data
}

fn heading(path: &Path, metadata: &Metadata, verdict: &Verdict, privacy: Privacy) -> (String, String) {
    let path = (privacy == Privacy::Open).then(|| path::absolute(path).unwrap_or_else(|_| path.to_owned()));
    let program = metadata.get("Executable").unwrap_or_default();
    let title = Path::new(&program).file_name().or_else(|| path.as_ref()?.file_name());
    let place = path.as_ref().map(|path| path.display().to_string());
    let facts =
        [Some(verdict.size(metadata.member(), " · ")), metadata.get("UTC Time").map(|time| privacy.text(&time)), place];
    let title = title.map_or("Profile".to_owned(), |title| title.display().to_string());
    (title, facts.into_iter().flatten().collect::<Vec<_>>().join(" · "))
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
        let mut spelt: Vec<_> = shown.iter().map(|&id| long_and_short(names.timer(id), self.privacy)).collect();
        let mut uses = HashMap::<String, usize>::new();
        spelt.iter().for_each(|(_, short)| *uses.entry(short.clone()).or_default() += 1);
        for (&id, (_, short)) in shown.iter().zip(&mut spelt).filter(|(_, (_, short))| uses[short] > 1) {
            short.extend(names.timer(id).short_place().map(|place| plain(&format!(" [{place}]"))));
        }
        let long_bytes = allowance(spelt.iter().map(|(long, _)| long.as_str()), NAME_BYTES);
        let short_bytes = allowance(spelt.iter().map(|(_, short)| short.as_str()), SHORT_NAME_BYTES);
        let timers = shown.iter().zip(&spelt).map(|(&id, (long, short))| {
            let timer = json!({
                "name": self.room.fit(long, long_bytes),
                "short": self.room.fit(short, short_bytes),
                "kind": LayerKind::of(names.class(id)).map_or(json!("routine"), |kind| json!(kind)),
                "is_root": names.class(id).is_root(),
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
        let sentence = |text: &str| page::sentence(&privacy.text(text));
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
                "saving": finding.saving_us.map(|time| verdict.saving(time)),
                "timer": verdict::blamed_timer(finding, names, binned),
                "rank": finding.ranks.first(),
                "sections": verdict::evidence(finding.kind),
            })
        }));
        let mut notes: Vec<_> = caveats.map(fit).chain(self.notes).collect();
        if self.room.has_cut {
            notes.push("The longest names and values are cut, and end in …, to keep this page small.".to_owned());
        }
        json!({"headline": headline, "figures": verdict::figures(verdict), "efficiencies": verdict::efficiencies(verdict), "findings": findings, "notes": notes})
    }
}

fn long_and_short(timer: &TimerName, privacy: Privacy) -> (String, String) {
    let name = if timer.class.is_root() { OUTSIDE_TIMERS.to_owned() } else { plain(&privacy.text(&timer.name)) };
    let mark = match groups::has(&timer.group, groups::ESTIMATED) {
        true if timer.class.is_uncounted() => "",
        true => ESTIMATED,
        false if timer.throttled => " [throttled]",
        false => "",
    };
    let place =
        timer.place(|file| privacy.file(file).into()).map(|place| plain(&format!(" · {place}"))).unwrap_or_default();
    (format!("{name}{mark}{place}"), shorten(&name, SHORT_NAME_COLUMNS) + mark)
}
