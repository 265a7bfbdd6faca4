//! The setting for the size of a trace.

use std::ffi::OsStr;

use super::values::Setting;

/// The most bytes in one thread's file.
pub(crate) struct Limit(pub(crate) u64);

const UNITS: [(char, u32); 4] = [('T', 40), ('G', 30), ('M', 20), ('K', 10)];

impl Setting for Limit {
    const ACCEPTED: &'static str = "a size of at least 4K, such as 500M or 2G";

    fn parse(text: &OsStr) -> Option<Self> {
        let text = text.to_string_lossy().trim().to_uppercase();
        let text = text.strip_suffix("IB").or(text.strip_suffix('B')).unwrap_or(&text);
        let with_unit = UNITS.iter().find_map(|&(unit, shift)| Some((text.strip_suffix(unit)?, shift)));
        let (number, shift) = with_unit.unwrap_or((text, 0));
        let bytes = number.trim().parse::<f64>().ok()? * (1_u64 << shift) as f64;
        (4096.0..1e18).contains(&bytes).then_some(Self(bytes as u64))
    }

    fn show(&self) -> String {
        let whole = UNITS.iter().find(|(_, shift)| self.0.trailing_zeros() >= *shift);
        whole.map_or_else(|| self.0.to_string(), |(unit, shift)| format!("{}{unit}", self.0 >> shift))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_are_powers_of_1024() {
        let parse = |text: &str| Limit::parse(text.as_ref()).map(|limit| limit.show());
        assert_eq!([" 1.5 GiB", "500mb", "5000"].map(|text| parse(text).unwrap()), ["1536M", "500M", "5000"]);
        assert!(["0", "4095", "-1G", "inf", "nan", "G", "1X"].iter().all(|text| parse(text).is_none()));
    }
}
