//! Durations as Go writes them: `90s`, `1h30m`, `1.5h`.

use std::time::Duration;

const UNITS: [(&str, f64); 7] =
    [("ns", 1e-9), ("us", 1e-6), ("µs", 1e-6), ("ms", 1e-3), ("s", 1.0), ("m", 60.0), ("h", 3600.0)];

/// Far beyond any real limit, and small enough to add to a clock.
const LONGEST: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

pub fn parse(text: &str) -> Option<Duration> {
    let text = text.trim().to_lowercase();
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let (mut rest, mut seconds) = (text.as_str(), 0.0);
    loop {
        let (number, after) = rest.split_at(rest.find(|c| !is_numeric(c))?);
        let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        let (_, scale) = UNITS.iter().find(|(name, _)| *name == unit.trim())?;
        seconds += number.parse::<f64>().ok()? * scale;
        if after.is_empty() {
            return Duration::try_from_secs_f64(seconds).ok().filter(|duration| *duration <= LONGEST);
        }
        rest = after;
    }
}

/// Whole seconds, as in `2m5s`.
pub fn format(duration: Duration) -> String {
    let seconds = duration.as_secs();
    match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
        (0, 0, s) => format!("{s}s"),
        (0, m, s) => format!("{m}m{s}s"),
        (h, m, s) => format!("{h}h{m}m{s}s"),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn go_durations_parse_and_others_do_not() {
        for (text, millis) in
            [("90s", 90_000), ("1h30m", 5_400_000), ("1.5h", 5_400_000), ("250ms", 250), ("1H", 3_600_000)]
        {
            assert_eq!(parse(text), Some(Duration::from_millis(millis)), "{text}");
        }
        for text in ["", "1 hour", "90", "h", "-1s", "1h30", "1.2.3s", "99999999999999999999h"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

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
