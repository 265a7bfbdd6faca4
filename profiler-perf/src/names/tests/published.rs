//! Checks the presets against libpfm4 and PAPI's table, where Debian's `libpfm4` and `libpapi` are installed.

use std::collections::BTreeMap;
use std::process::Command;
use std::{env, fs, thread};

use crate::cpu::Core;
use crate::machine::names_in;
use crate::names::presets::{Formula, PRESETS};
use crate::names::{libpfm, native_catalogue};

/// The x86 cores by their names in libpfm4, which PAPI's table uses too.
const MODELS: [(Core, &str); 10] = [
    (Core::Skylake, "skx"),
    (Core::IceLake, "icx"),
    (Core::SapphireRapids, "spr"),
    (Core::SapphireRapids, "gnr"),
    (Core::GoldenCove, "adl_glc"),
    (Core::Gracemont, "adl_grt"),
    (Core::Zen2, "amd64_fam17h_zen2"),
    (Core::Zen3, "amd64_fam19h_zen3"),
    (Core::Zen4, "amd64_fam19h_zen4"),
    (Core::Zen5, "amd64_fam1ah_zen5"),
];

/// libpfm4 encodes for other CPUs only if the environment says so when it loads, so the test runs itself again.
fn can_encode_for_any_cpu() -> bool {
    const SWITCH: &str = "LIBPFM_ENCODE_INACTIVE";
    if !cfg!(target_arch = "x86_64") || !libpfm::is_installed() {
        crate::skipping::skip("libpfm4 with its x86 tables is not installed");
        return false;
    }
    if env::var_os(SWITCH).is_some() {
        return true;
    }
    let mut again = Command::new(env::current_exe().unwrap());
    let output = again.args(["--exact", "--nocapture", thread::current().name().unwrap()]).env(SWITCH, "1").output();
    let output = output.unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && text.contains("1 passed"), "{text}");
    print!("{text}");
    false
}

fn code(model: &str, name: &str) -> Option<u64> {
    let name = match name.trim_start_matches("ix86arch::") {
        // These are the same on every Intel core, and libpfm4 offers those names only on one.
        "LLC_REFERENCES" => "skx::LONGEST_LAT_CACHE:REFERENCE".to_owned(),
        "LLC_MISSES" => "skx::LONGEST_LAT_CACHE:MISS".to_owned(),
        name => format!("{model}::{name}"),
    };
    Some(libpfm::encode(&name)?.ok()?.config[0])
}

fn known_models() -> impl Iterator<Item = (Core, &'static str)> {
    MODELS.into_iter().filter(|(_, model)| {
        let is_known = ["INST_RETIRED:ANY_P", "RETIRED_INSTRUCTIONS"].iter().any(|name| code(model, name).is_some());
        if !is_known {
            crate::skipping::skip(&format!("this libpfm4 is older than {model}"));
        }
        is_known
    })
}

#[test]
fn codes_are_those_of_libpfm() {
    if !can_encode_for_any_cpu() {
        return;
    }
    let mut checked = 0;
    for (core, model) in known_models() {
        for &(_, (ours, name)) in PRESETS.iter().filter_map(|preset| preset.formula(core)).flatten() {
            // libpfm4 takes some masks only one at a time, though Intel's lists have their unions too.
            let (event, masks) = name.split_once(':').unwrap_or((name, ""));
            let union =
                || masks.split(':').try_fold(0, |all, mask| Some(all | code(model, &format!("{event}:{mask}"))?));
            assert_eq!(code(model, name).or_else(union), Some(ours), "{name} on {model}");
            checked += 1;
        }
    }
    assert!(checked > 100, "only {checked} codes were checked");
}

/// The weight of each bit of each event's unit mask, so that sums compare however their masks are combined.
fn weights(terms: impl Iterator<Item = (i64, u64)>) -> BTreeMap<(u64, u64), i64> {
    let mut weights = BTreeMap::new();
    for (weight, code) in terms {
        for bit in (8..16).filter(|bit| code >> bit & 1 == 1).chain((code & 0xff00 == 0).then_some(0)) {
            *weights.entry((code & !0xff00, bit)).or_default() += weight;
        }
    }
    weights
}

/// A postfix formula such as `N0|N1|2|*|+|`, with event number `one` at 1 and the others at 0.
fn evaluate(postfix: &str, one: usize) -> i64 {
    let mut stack: Vec<i64> = Vec::new();
    for token in postfix.split('|').filter(|token| !token.is_empty()) {
        let value = match (token.strip_prefix('N'), token.parse()) {
            (Some(event), _) => i64::from(event.parse() == Ok(one)),
            (_, Ok(constant)) => constant,
            _ => match (token, stack.pop().unwrap(), stack.pop().unwrap()) {
                ("+", right, left) => left + right,
                ("-", right, left) => left - right,
                ("/", right, left) => left / right,
                ("*", right, left) => left * right,
                _ => panic!("unknown operator in {postfix}"),
            },
        };
        stack.push(value);
    }
    stack[0]
}

/// The weights and native names of a preset. Rows belong to the run of `CPU` lines above them.
fn published<'a>(table: &'a str, model: &str, preset: &str) -> Option<Vec<(i64, &'a str)>> {
    let (mut applies, mut in_heading, mut found) = (false, false, None);
    for line in table.lines() {
        let fields: Vec<&str> = line.split(',').map(str::trim).take_while(|field| *field != "NOTE").collect();
        match fields[..] {
            ["CPU", name, ..] => (applies, in_heading) = (in_heading && applies || name == model, true),
            ["PRESET", name, derivation, ref rest @ ..] => {
                in_heading = false;
                if applies && name == preset {
                    let (postfix, events) = rest.split_at(usize::from(derivation == "DERIVED_POSTFIX"));
                    let weight = |index| match derivation {
                        "DERIVED_POSTFIX" => evaluate(postfix[0], index),
                        "DERIVED_SUB" if index > 0 => -1,
                        _ => 1,
                    };
                    found = Some(events.iter().enumerate().map(|(index, name)| (weight(index), *name)).collect());
                }
            }
            _ => {}
        }
    }
    found
}

fn papi_table() -> Option<String> {
    let path = |version| format!("/usr/share/papi/{version}/papi_events.csv");
    let paths = env::var("PAPI_CSV_EVENT_FILE").into_iter().chain(names_in("/usr/share/papi").into_iter().map(path));
    let table = paths.filter_map(|path| fs::read_to_string(path).ok()).next();
    if table.is_none() {
        crate::skipping::skip("PAPI's table of presets is not installed");
    }
    table
}

/// By name, since an x86 build of libpfm4 has no Arm codes.
#[test]
fn a64fx_formulas_are_those_of_papi() {
    let Some(table) = papi_table() else { return };
    let mut checked = 0;
    for preset in PRESETS {
        if let (Some(ours), Some(theirs)) = (preset.formula(Core::A64fx), published(&table, "arm_a64fx", preset.name)) {
            let ours: Vec<_> = ours.iter().map(|&(weight, (_, name))| (weight, name)).collect();
            assert_eq!(ours, theirs, "{}", preset.name);
            checked += 1;
        }
    }
    assert!(checked > 10, "only {checked} formulas were checked");
}

#[test]
fn formulas_are_those_of_papi() {
    let Some(table) = papi_table() else { return };
    if !can_encode_for_any_cpu() {
        return;
    }
    let mut checked = 0;
    for (core, model) in known_models() {
        for preset in PRESETS {
            let ours: Option<Formula> = preset.formula(core);
            let (Some(ours), Some(theirs)) = (ours, published(&table, model, preset.name)) else { continue };
            // PAPI gives a generic event for this one, whose code is the kernel's choice.
            if theirs[0].1.starts_with("perf::") {
                continue;
            }
            let theirs = weights(theirs.iter().map(|&(weight, name)| (weight, code(model, name).expect(name))));
            assert_eq!(
                weights(ours.iter().map(|&(weight, (code, _))| (weight, code))),
                theirs,
                "{} on {model}",
                preset.name
            );
            checked += 1;
        }
    }
    assert!(checked > 40, "only {checked} formulas were checked");
}

#[test]
fn every_listed_native_name_has_an_encoding() {
    let Some(entries) = native_catalogue().filter(|entries| !entries.is_empty()) else {
        return crate::skipping::skip("libpfm4 is not installed, or does not know this CPU");
    };
    for entry in entries {
        assert!(libpfm::encode(&entry.name.to_lowercase()).is_some(), "{}", entry.name);
    }
}
