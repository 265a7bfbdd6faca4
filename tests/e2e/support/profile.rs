//! A strict reader of rtau's own files that shares no code with the product.

use std::collections::BTreeMap;
use std::path::Path;

pub const ROOT: &str = ".TAU application";

#[derive(Clone, Debug, PartialEq)]
pub struct Row {
    /// As written, with source locations.
    pub full_name: String,
    pub calls: u64,
    pub subrs: u64,
    pub exclusive: f64,
    pub inclusive: f64,
    pub group: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Event {
    pub count: u64,
    pub max: f64,
    pub min: f64,
    pub mean: f64,
    pub sum_of_squares: f64,
}

/// Rows are keyed without source locations: flat ones by name, paths as `main => solve`, without the root.
#[derive(Debug, Default)]
pub struct Profile {
    pub metadata: BTreeMap<String, String>,
    pub flat: BTreeMap<String, Row>,
    pub paths: BTreeMap<String, Row>,
    /// As `phase => timer`.
    /// The rows of samples and call sites, which repeat the others.
    pub of_stacks: Vec<Row>,
    pub in_phases: BTreeMap<String, Row>,
    pub events: BTreeMap<String, Event>,
}

fn without_location(frame: &str) -> String {
    let Some((name, rest)) = frame.split_once(" [{") else { return frame.to_owned() };
    format!("{name}{}", rest.split_once("}]").unwrap().1)
}

impl Profile {
    /// Reads a file, and checks that it is whole and adds up.
    #[track_caller]
    pub fn read(path: &Path) -> Self {
        let text = std::fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        let profile = Self::parse(&text);
        profile.assert_adds_up();
        profile
    }

    pub fn parse(text: &str) -> Self {
        let mut profile = Self::default();
        let mut lines = text.lines();
        let leading_count = |line: &str| line.split(' ').next().unwrap().parse::<usize>().unwrap();
        let rows = leading_count(lines.next().unwrap());
        for attribute in lines.next().unwrap().split("<attribute><name>").skip(1) {
            let (key, rest) = attribute.split_once("</name><value>").unwrap();
            let value = rest.split_once("</value>").unwrap().0;
            assert_eq!(profile.metadata.insert(key.into(), value.into()), None, "{key} is there twice");
        }
        for line in lines.by_ref().take(rows) {
            assert!(line.len() < 60_000);
            profile.add_row(line);
        }
        assert_eq!(lines.next(), Some("0 aggregates"));
        let events = lines.next().map_or(0, leading_count);
        for line in lines.skip(1) {
            let (name, numbers) = line[1..].rsplit_once("\" ").unwrap();
            let numbers: Vec<f64> = numbers.split(' ').map(|number| number.parse().unwrap()).collect();
            let [count, max, min, mean, sum_of_squares] = numbers[..] else { panic!("{line}") };
            profile.events.insert(name.into(), Event { count: count as u64, max, min, mean, sum_of_squares });
        }
        assert_eq!(profile.events.len(), events);
        profile
    }

    fn add_row(&mut self, line: &str) {
        let (rest, group) = line.strip_suffix("\" ").unwrap().rsplit_once(" 0 GROUP=\"").unwrap();
        let (name, numbers) = rest[1..].rsplit_once("\" ").unwrap();
        let [calls, subrs, exclusive, inclusive] = numbers.split(' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let row = Row {
            full_name: name.into(),
            calls: calls.parse().unwrap(),
            subrs: subrs.parse().unwrap(),
            exclusive: exclusive.parse().unwrap(),
            inclusive: inclusive.parse().unwrap(),
            group: group.into(),
        };
        if ["TAU_SAMPLE", "TAU_UNWIND", "TAU_CALLSITE"].iter().any(|kind| group.contains(kind)) {
            return self.of_stacks.push(row);
        }
        let frames: Vec<_> = name.split(" => ").map(without_location).collect();
        let frames: Vec<_> = frames.iter().map(String::as_str).collect();
        let has_phases = self.flat.get(ROOT).is_some_and(|root| root.group.contains("TAU_PHASE"));
        let earlier = match frames[..] {
            [timer] => self.flat.insert(timer.into(), row),
            [_, _] if has_phases => self.in_phases.insert(frames.join(" => "), row),
            [ROOT, ref below @ ..] => self.paths.insert(below.join(" => "), row),
            _ => panic!("a path does not start at the root: {line}"),
        };
        assert_eq!(earlier, None, "two rows for {name}");
    }

    fn assert_adds_up(&self) {
        let mut below: BTreeMap<&str, f64> = BTreeMap::new();
        for (path, row) in &self.paths {
            let parent = path.rsplit_once(" => ").map(|(parent, _)| parent);
            assert!(parent.is_none_or(|parent| self.paths.contains_key(parent)), "the parent of {path} has no row");
            *below.entry(parent.unwrap_or(ROOT)).or_default() += row.inclusive;
        }
        for (path, row) in &self.paths {
            let sum = row.exclusive + below.get(path.as_str()).unwrap_or(&0.0);
            assert!((row.inclusive - sum).abs() < 0.01, "{path} does not add up to {sum}: {row:?}");
        }
        assert!(self.flat[ROOT].inclusive + 0.01 >= *below.get(ROOT).unwrap_or(&0.0));
    }

    /// The calls of every path.
    pub fn path_calls(&self) -> Vec<(&str, u64)> {
        self.paths.iter().map(|(path, row)| (path.as_str(), row.calls)).collect()
    }
}
