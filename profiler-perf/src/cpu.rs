//! Which kind of core a CPU is, from its entry in `/proc/cpuinfo`.

use crate::text::{cut, field, number};

/// The cores that have presets of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Core {
    /// Up to Cascade Lake, Cooper Lake and Comet Lake.
    Skylake,
    /// With Tiger Lake and Rocket Lake.
    IceLake,
    /// With Emerald Rapids and Granite Rapids.
    SapphireRapids,
    /// The P-cores of Alder Lake and Raptor Lake.
    GoldenCove,
    /// Their E-cores.
    Gracemont,
    Zen2,
    Zen3,
    Zen4,
    Zen5,
    NeoverseN1,
    NeoverseV1,
    /// With N2, N3 and V3, whose vectors also have 128 bits.
    NeoverseV2,
    A64fx,
    OtherArm,
    OtherIntel,
    Other,
}

/// The lines of one processor's paragraph.
pub(crate) struct CpuInfo<'a>(Vec<&'a str>);

impl<'a> CpuInfo<'a> {
    /// A processor that is not listed gets the paragraph of the one before it.
    pub(crate) fn of(mut cpuinfo: &'a str, processor: usize) -> Self {
        let mut lines = Vec::new();
        while !cpuinfo.is_empty() {
            let (line, rest) = cut(cpuinfo, "\n").unwrap_or((cpuinfo, ""));
            match field(&[line], "processor").and_then(number) {
                Some(next) if next > processor as u64 && !lines.is_empty() => break,
                Some(_) => lines.clear(),
                None => lines.push(line),
            }
            cpuinfo = rest;
        }
        Self(lines)
    }

    fn field(&self, key: &str) -> Option<&'a str> {
        field(&self.0, key)
    }

    fn number(&self, key: &str) -> Option<u64> {
        number(self.field(key)?)
    }

    pub(crate) fn name(&self) -> String {
        match (self.field("model name"), self.field("CPU implementer"), self.field("CPU part")) {
            (Some(name), ..) => name.to_owned(),
            (_, Some(implementer), Some(part)) => format!("Arm, implementer {implementer}, part {part}"),
            _ => "unknown".to_owned(),
        }
    }

    /// A hybrid Intel CPU reports one model for all cores, so it takes the PMU's name to tell them apart.
    pub(crate) fn core(&self, pmu: &str) -> Core {
        if let (Some(implementer), Some(part)) = (self.number("CPU implementer"), self.number("CPU part")) {
            return match (implementer, part) {
                (0x41, 0xd0c) => Core::NeoverseN1,
                (0x41, 0xd40) => Core::NeoverseV1,
                (0x41, 0xd49 | 0xd4f | 0xd84 | 0xd8e) => Core::NeoverseV2,
                (0x46, 0x001) => Core::A64fx,
                // Apple's PMU has event codes of its own.
                (0x61, _) => Core::Other,
                _ => Core::OtherArm,
            };
        }
        match (self.field("vendor_id"), self.number("cpu family"), self.number("model")) {
            (Some("GenuineIntel"), Some(6), Some(model)) => match model {
                78 | 85 | 94 | 142 | 158 | 165 | 166 => Core::Skylake,
                106 | 108 | 125 | 126 | 140 | 141 | 167 => Core::IceLake,
                143 | 173 | 174 | 207 => Core::SapphireRapids,
                151 | 154 | 183 | 186 | 191 if pmu == "cpu_atom" => Core::Gracemont,
                151 | 154 | 183 | 186 | 191 => Core::GoldenCove,
                _ => Core::OtherIntel,
            },
            (Some("GenuineIntel"), ..) => Core::OtherIntel,
            (Some("AuthenticAMD"), Some(family), Some(model)) => match (family, model) {
                (0x17, 0x30..) => Core::Zen2,
                (0x19, 0x10..=0x1f | 0x60..) => Core::Zen4,
                (0x19, _) => Core::Zen3,
                (0x1a, ..=0x4f | 0x60..=0x7f) => Core::Zen5,
                _ => Core::Other,
            },
            _ => Core::Other,
        }
    }
}
