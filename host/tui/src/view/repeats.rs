//! Keeps a key that is pressed twice, or held down, from answering a question that nobody has read.

use std::time::{Duration, Instant};

use crossterm::event::KeyCode;

/// Longer than a double press, and than the usual delay before a held key repeats.
const PAUSE: Duration = Duration::from_millis(700);

#[derive(Default)]
pub(super) struct Repeats {
    /// The last key, when it last came, and the question that was in view when it first did.
    last: Option<(KeyCode, Instant, Option<u64>)>,
}

impl Repeats {
    /// Notes a key press, and says whether it only repeats one that was meant for something else.
    pub(super) fn is_stray(&mut self, key: KeyCode, now: Instant, in_view: Option<u64>) -> bool {
        let repeated = self.last.filter(|(last, at, _)| *last == key && now - *at < PAUSE);
        let meant_for = repeated.map_or(in_view, |(.., question)| question);
        // Between two questions, only a letter would do harm: it would be typed into the message.
        let is_stray = meant_for != in_view && (in_view.is_some() || matches!(key, KeyCode::Char(_)));
        self.last = Some((key, now, meant_for));
        is_stray
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_answers_the_next_question_only_after_a_pause_or_another_key() {
        let (mut repeats, start) = (Repeats::default(), Instant::now());
        let (yes, enter) = (KeyCode::Char('y'), KeyCode::Enter);
        let presses = [
            (enter, 0, None, false),
            (enter, 100, Some(1), true),
            (yes, 200, Some(1), false),
            (yes, 300, None, true),
            (yes, 900, Some(2), true),
            (yes, 1500, Some(2), true),
            (yes, 2300, Some(2), false),
            (KeyCode::Down, 2400, Some(3), false),
            (KeyCode::Down, 2450, Some(3), false),
            (enter, 2500, Some(3), false),
        ];
        for (key, millis, in_view, is_stray) in presses {
            assert_eq!(repeats.is_stray(key, start + Duration::from_millis(millis), in_view), is_stray, "at {millis}");
        }
    }
}
