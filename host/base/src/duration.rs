//! Durations as Go writes them: `90s`, `1h30m`, `1.5h`.

use std::time::Duration;

use jiff::SignedDuration;
use jiff::fmt::friendly::{Spacing, SpanPrinter};

/// Go's units. `jiff` knows more, such as days, which Go Pando would not take in a config that both read.
const UNITS: [&str; 7] = ["ns", "us", "µs", "ms", "s", "m", "h"];
/// Far beyond any real limit, and small enough to add to a clock.
const LONGEST: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

/// Go takes its terms in any order and each with a fraction, as in `1.5h30m`, so `jiff` parses one term at a time.
pub fn parse(text: &str) -> Option<Duration> {
    let text = text.trim().to_lowercase();
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let (mut rest, mut total) = (text.as_str(), Duration::ZERO);
    loop {
        let (number, after) = rest.split_at(rest.find(|c| !is_numeric(c))?);
        let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let (number, unit) = (number.parse::<f64>().ok()?, UNITS.iter().find(|known| **known == unit.trim())?);
        let one: SignedDuration = format!("1{unit}").parse().ok()?;
        total = total.checked_add(Duration::try_from_secs_f64(number * one.as_secs_f64()).ok()?)?;
        if after.is_empty() {
            return (total <= LONGEST).then_some(total);
        }
        rest = after;
    }
}

/// Whole seconds, as in `2m5s`.
pub fn format(duration: Duration) -> String {
    SpanPrinter::new().spacing(Spacing::None).unsigned_duration_to_string(&Duration::from_secs(duration.as_secs()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn go_durations_parse_and_others_do_not() {
        for (text, millis) in [
            ("90s", 90_000),
            ("1h30m", 5_400_000),
            ("1.5h", 5_400_000),
            ("250ms", 250),
            ("1H", 3_600_000),
            ("30s.5m", 60_000),
        ] {
            assert_eq!(parse(text), Some(Duration::from_millis(millis)), "{text}");
        }
        for text in ["", "1 hour", "90", "h", "-1s", "1h30", "1.2.3s", "99999999999999999999h"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }

    proptest! {
        #[test]
        fn a_formatted_duration_parses_back(seconds in 0u64..10_000_000) {
            let duration = Duration::from_secs(seconds);
            prop_assert_eq!(parse(&format(duration)), Some(duration));
        }

        #[test]
        fn parsing_never_panics(text in "[0-9.hmsµn 語-]{0,12}") {
            prop_assert!(parse(&text).is_none_or(|duration| duration <= LONGEST));
        }
    }
}
