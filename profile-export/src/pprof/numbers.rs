//! pprof's ways to spell a number.

/// C's `%.<digits>G`.
pub fn general(value: f64, digits: usize) -> String {
    let (mantissa, exponent) = general_parts(value, digits);
    format!("{}{exponent}", mantissa.trim_end_matches('0').trim_end_matches('.'))
}

/// C's `%#.<digits>G`, which keeps the point and trailing zeros.
pub fn general_padded(value: f64, digits: usize) -> String {
    let (mantissa, exponent) = general_parts(value, digits);
    mantissa + &exponent
}

/// The digits, always with a point, and the exponent if C would print one.
fn general_parts(value: f64, digits: usize) -> (String, String) {
    let scientific = format!("{value:.*e}", digits - 1);
    let parts = scientific.split_once('e').and_then(|(mantissa, power)| Some((mantissa, power.parse::<i32>().ok()?)));
    let Some((mantissa, power)) = parts else { return (scientific.to_uppercase(), String::new()) };
    let (mut mantissa, exponent) = if (-4..digits as i32).contains(&power) {
        (format!("{value:.*}", (digits as i32 - 1 - power) as usize), String::new())
    } else {
        (mantissa.to_owned(), format!("E{power:+03}"))
    };
    if !mantissa.contains('.') {
        mantissa.push('.');
    }
    (mantissa, exponent)
}

/// Microseconds as `0.251`, `493`, `1,554`, `2:03.004` or `1:02:03.004`. Fractions of a millisecond are cut off.
pub fn clock(microseconds: f64) -> String {
    if microseconds < 1e3 {
        return general(microseconds / 1e3, 3);
    }
    let whole = (microseconds / 1e3) as u64;
    match (whole / 3_600_000, whole / 60_000 % 60, whole / 1000 % 60, whole % 1000) {
        (0, 0, 0, milliseconds) => milliseconds.to_string(),
        (0, 0, seconds, milliseconds) => format!("{seconds},{milliseconds:03}"),
        (0, minutes, seconds, milliseconds) => format!("{minutes}:{seconds:02}.{milliseconds:03}"),
        (hours, minutes, seconds, milliseconds) => format!("{hours}:{minutes:02}:{seconds:02}.{milliseconds:03}"),
    }
}

/// Microseconds as milliseconds, with fewer decimals the larger they are.
pub fn milliseconds(microseconds: f64) -> String {
    let decimals = [1e3, 1e4, 1e5].iter().filter(|&&limit| microseconds < limit).count();
    format!("{:.decimals$}", microseconds / 1e3)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn general_format_is_that_of_c() {
        let cases = [
            (0.0, 4, "0"),
            (1000.0, 4, "1000"),
            (9999.5, 4, "1E+04"),
            (1.0 / 3.0, 6, "0.333333"),
            (0.0001, 3, "0.0001"),
            (0.000_012_34, 3, "1.23E-05"),
            (-1.5e300, 4, "-1.5E+300"),
            (0.125, 2, "0.12"),
            (f64::INFINITY, 4, "INF"),
        ];
        for (value, digits, expected) in cases {
            assert_eq!(general(value, digits), expected);
        }
        assert_eq!(general_padded(16.0, 16), "16.00000000000000");
        assert_eq!(general_padded(1e15, 16), "1000000000000000.");
    }

    #[test]
    fn times_grow_from_fractions_to_hours() {
        let times = [251.0, 999.9, 493_935.0, 1_554_999.0, 123_004_000.0, 3_723_004_000.0];
        assert_eq!(times.map(clock), ["0.251", "1", "493", "1,554", "2:03.004", "1:02:03.004"]);
        assert_eq!([251.0, 2543.0, 30_682.0, 101_853.0].map(milliseconds), ["0.251", "2.54", "30.7", "102"]);
    }
}
