//! The columns of numbers that the text and the XML format share.

use crate::{Statistics, Value};

/// Far above any count or time, and low enough that sums of squares stay finite.
pub(super) const LARGEST: f64 = 1e100;

/// Reads a row's numbers from left to right. An error is the cause, in words.
pub(super) struct Columns<'a>(pub &'a [u8]);

impl Columns<'_> {
    /// Any number. A program may well have sampled an infinity or a NaN.
    fn any(&mut self, column: &str) -> Result<f64, String> {
        let text = self.0.trim_ascii_start();
        match fast_float2::parse_partial(text) {
            Ok((number, length)) if text.get(length).is_none_or(u8::is_ascii_whitespace) => {
                self.0 = &text[length..];
                Ok(number)
            }
            _ if text.is_empty() => Err(format!("the row ends before its {column}")),
            _ => {
                let word = text.split(u8::is_ascii_whitespace).next().unwrap_or_default();
                Err(format!("expected a number for the {column}, found {}", excerpt(word)))
            }
        }
    }

    /// A space and at most 15 digits, perhaps with a point, as nearly every number is. Such digits and their power of
    /// ten are exact in an `f64`, so the quotient is rounded just as by the general parser.
    #[inline(always)]
    fn plain(&mut self) -> Option<f64> {
        const MOST_DIGITS: usize = 15;
        let (text, mut digits, mut at) = (self.0.strip_prefix(b" ")?, 0_i64, 0);
        let mut take_digits = |at: &mut usize| {
            let start = *at;
            while let Some(digit @ b'0'..=b'9') = text.get(*at) {
                digits = digits.wrapping_mul(10).wrapping_add(i64::from(digit - b'0'));
                *at += 1;
            }
            *at - start
        };
        let (whole, mut decimals) = (take_digits(&mut at), 0);
        if text.get(at) == Some(&b'.') {
            at += 1;
            decimals = take_digits(&mut at);
        }
        if whole == 0 || whole + decimals > MOST_DIGITS || text.get(at).is_some_and(|&next| next != b' ') {
            return None;
        }
        self.0 = &text[at..];
        Some(if decimals == 0 { digits as f64 } else { digits as f64 / 10_i64.pow(decimals as u32) as f64 })
    }

    #[inline(never)]
    fn at_least(&mut self, least: f64, column: &str) -> Result<f64, String> {
        match self.any(column)? {
            number if (least..=LARGEST).contains(&number) => Ok(number),
            number if number.abs() <= LARGEST => Err(format!("the {column} cannot be {number}")),
            number => Err(format!("the {column} cannot be {number:e}")),
        }
    }

    /// A measured value. TAU's overhead compensation can make it negative.
    #[inline(always)]
    pub fn value(&mut self, column: &str) -> Result<f64, String> {
        self.plain().map_or_else(|| self.at_least(-LARGEST, column), Ok)
    }

    #[inline(always)]
    pub fn count(&mut self, column: &str) -> Result<f64, String> {
        self.plain().map_or_else(|| self.at_least(0.0, column), Ok)
    }

    #[inline(always)]
    pub fn exclusive_and_inclusive(&mut self) -> Result<Value, String> {
        Ok(Value { exclusive: self.value("exclusive value")?, inclusive: self.value("inclusive value")? })
    }

    pub fn statistics(&mut self) -> Result<Statistics, String> {
        let statistics = Statistics {
            count: self.count("number of samples")?,
            max: self.any("maximum")?,
            min: self.any("minimum")?,
            mean: self.any("mean")?,
            sum_of_squares: self.any("sum of squares")?,
        };
        self.end().map(|()| statistics)
    }

    #[inline]
    pub fn end(&self) -> Result<(), String> {
        match self.0.trim_ascii() {
            [] => Ok(()),
            rest => Err(format!("unexpected {} after the row's numbers", excerpt(rest))),
        }
    }
}

/// The start of some input, fit for an error message.
pub(super) fn excerpt(bytes: &[u8]) -> String {
    const SHOWN: usize = 40;
    let text = String::from_utf8_lossy(&bytes[..bytes.len().min(SHOWN)]);
    let text: String = text.chars().map(|c| if c.is_control() { char::REPLACEMENT_CHARACTER } else { c }).collect();
    format!("`{text}{}`", if bytes.len() > SHOWN { "…" } else { "" })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn the_short_way_reads_what_the_general_parser_does(text in r" [0-9]{0,18}(\.[0-9]{0,9})?(| 7|e2|x|\.|\t)") {
            let (mut short, mut general) = (Columns(text.as_bytes()), Columns(text.as_bytes()));
            prop_assert_eq!((short.value("n"), short.0), (general.any("n"), general.0));
        }
    }
}
