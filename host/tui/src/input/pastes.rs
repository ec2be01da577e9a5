//! Long pastes, for each of which a label stands in the message.

use pando_base::text;
use pando_protocol::paste::PasteCost;
use ratatui::text::Span;

use crate::draw::{self, Rows, count, theme};

const MOST_ROWS: usize = 3;
/// From this share of the window on, a paste's cost stands out.
const LARGE_PERCENT: usize = 10;

struct Paste {
    label: String,
    text: String,
    /// `None` until it has been counted.
    cost: Option<PasteCost>,
    is_shortened: bool,
}

/// One whose label has been deleted is kept, as an undo can bring the label back.
#[derive(Default)]
pub(super) struct Pastes {
    all: Vec<Paste>,
    /// Labels are not used twice, so that a late count cannot be taken for another's.
    made: usize,
    unweighed: Vec<(String, String)>,
}

/// What is sent: pieces of text, each with whether it is to be shortened.
#[derive(Debug)]
pub(crate) struct Message(Vec<(String, bool)>);

impl Message {
    pub(crate) fn needs_shortening(&self) -> bool {
        self.0.iter().any(|(_, is_shortened)| *is_shortened)
    }

    pub(crate) fn text(&self, shorten: impl Fn(&str) -> String) -> String {
        let pieces = self.0.iter().map(|(text, is_shortened)| if *is_shortened { shorten(text) } else { text.clone() });
        pieces.collect::<String>().trim_end().to_owned()
    }

    pub(crate) fn whole(&self) -> String {
        self.text(str::to_owned)
    }
}

impl Pastes {
    /// Gives its label.
    pub(super) fn add(&mut self, text: &str) -> String {
        self.made += 1;
        let size = match text.lines().count() {
            1 => text::plural(text.chars().count(), "character"),
            lines => text::plural(lines, "line"),
        };
        let label = format!("[paste {}: {size}]", self.made);
        self.unweighed.push((label.clone(), text.to_owned()));
        self.all.push(Paste { label: label.clone(), text: text.to_owned(), cost: None, is_shortened: false });
        label
    }

    pub(super) fn clear(&mut self) {
        self.all.clear();
        self.unweighed.clear();
    }

    /// The label and text of each whose cost nobody has been asked for yet.
    pub(super) fn take_unweighed(&mut self) -> Vec<(String, String)> {
        std::mem::take(&mut self.unweighed)
    }

    pub(super) fn set_cost(&mut self, label: &str, cost: PasteCost) {
        if let Some(paste) = self.all.iter_mut().find(|paste| paste.label == label) {
            paste.cost = Some(cost);
        }
    }

    /// The label that `text` ends with, if any.
    pub(super) fn label_ending(&self, text: &str) -> Option<&str> {
        self.all.iter().map(|paste| paste.label.as_str()).find(|label| text.ends_with(label))
    }

    /// Switches all in `draft` between whole and shortened. False if none can be shortened.
    pub(super) fn flip(&mut self, draft: &str) -> bool {
        let can_shrink = |paste: &&mut Paste| {
            draft.contains(&paste.label) && paste.cost.is_some_and(|cost| cost.shortened.is_some())
        };
        let mut pastes: Vec<_> = self.all.iter_mut().filter(can_shrink).collect();
        let shortens = pastes.iter().any(|paste| !paste.is_shortened);
        pastes.iter_mut().for_each(|paste| paste.is_shortened = shortens);
        !pastes.is_empty()
    }

    /// In one pass, as a paste may itself hold what looks like a label.
    pub(super) fn unfold(&self, mut draft: &str) -> Message {
        let mut pieces = Vec::new();
        let first = |draft: &str| {
            self.all.iter().filter_map(|paste| Some((draft.find(&paste.label)?, paste))).min_by_key(|(at, _)| *at)
        };
        while let Some((at, paste)) = first(draft) {
            pieces.extend([(draft[..at].to_owned(), false), (paste.text.clone(), paste.is_shortened)]);
            draft = &draft[at + paste.label.len()..];
        }
        pieces.push((draft.to_owned(), false));
        Message(pieces)
    }

    /// What the latest of those in `draft` cost. `window` is the context window's size.
    pub(super) fn rows(&self, draft: &str, window: usize, width: usize) -> Rows {
        let row = |paste: &Paste| {
            let name = format!(" {}: ", paste.label[1..].split(':').next().unwrap_or_default());
            let Some(PasteCost { whole, shortened }) = paste.cost else {
                return draw::cut(vec![Span::styled(name + "counting its tokens", theme::FAINT)], width);
            };
            let (tokens, offer) = match shortened {
                Some(shortened) if paste.is_shortened => {
                    (shortened, format!(" · shortened; ctrl+s restores {}", count(whole)))
                }
                Some(shortened) => (whole, format!(" · ctrl+s shortens it to {}", count(shortened))),
                None => (whole, String::new()),
            };
            let percent = (tokens * 100).checked_div(window).unwrap_or(0);
            let share = if percent > 0 { format!(", {percent}% of the window") } else { String::new() };
            let style = if percent >= LARGE_PERCENT { theme::NOTICE } else { theme::FAINT };
            let cost = Span::styled(format!("{name}{} tokens{share}", count(tokens)), style);
            draw::cut(vec![cost, Span::styled(offer, theme::FAINT)], width)
        };
        let shown: Vec<_> = self.all.iter().filter(|paste| draft.contains(&paste.label)).collect();
        shown[shown.len().saturating_sub(MOST_ROWS)..].iter().copied().map(row).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_message_holds_each_paste_as_it_was(pieces in prop::collection::vec(("[a é\n]{0,5}", r"(\[paste [12]: 2 lines\]|[b語\n]){1,4}"), 0..4)) {
            let (mut pastes, mut draft, mut expected) = (Pastes::default(), String::new(), String::new());
            for (typed, pasted) in &pieces {
                draft += &format!("{typed}{}", pastes.add(pasted));
                expected += &format!("{typed}{pasted}");
            }
            prop_assert_eq!(pastes.unfold(&draft).whole(), expected.trim_end());
        }
    }
}
