//! The conversation so far. An entry is laid out only when it comes into view.

mod card;
mod entry;
mod viewport;

use pando_core::session::Finished;

pub(crate) use self::card::Card;
pub(crate) use self::entry::Entry;
use self::viewport::Place;
use crate::draw::{Highlights, Rows};

#[derive(Default)]
pub(crate) struct Transcript {
    slots: Vec<Slot>,
    /// The entries of the reply that is streaming.
    streaming: Vec<usize>,
    /// What the keys for cards act on, in place of the latest.
    selected: Option<usize>,
    /// `None` follows the end.
    top: Option<Place>,
    area: ratatui::layout::Rect,
}

struct Slot {
    entry: Entry,
    /// The width at which it was last shown, and its rows then.
    layout: Option<(u16, Rows)>,
    highlights: Highlights,
}

impl Transcript {
    pub(crate) fn push(&mut self, entry: Entry) {
        self.slots.push(Slot { entry, layout: None, highlights: Highlights::default() });
    }

    fn change(&mut self, index: usize) -> &mut Entry {
        self.slots[index].layout = None;
        &mut self.slots[index].entry
    }

    /// Adds a piece of a reply or of reasoning.
    pub(crate) fn stream(&mut self, piece: Entry) {
        match (self.streaming.last().copied().map(|index| self.change(index)), &piece) {
            (Some(Entry::Reply(text)), Entry::Reply(more))
            | (Some(Entry::Reasoning { text, .. }), Entry::Reasoning { text: more, .. }) => text.push_str(more),
            _ => {
                self.streaming.push(self.slots.len());
                self.push(piece);
            }
        }
    }

    /// Puts the whole reply in place of its pieces.
    pub(crate) fn settle(&mut self, reply: String) {
        for index in std::mem::take(&mut self.streaming).into_iter().rev() {
            if matches!(self.slots[index].entry, Entry::Reply(_)) {
                self.slots.remove(index);
                self.selected = self.selected.filter(|selected| *selected < index);
            }
        }
        if !reply.trim().is_empty() {
            self.push(Entry::Reply(reply));
        }
    }

    /// Leaves the pieces of a reply that was cut short as they are.
    pub(crate) fn stop_streaming(&mut self) {
        self.streaming.clear();
    }

    fn last_card(&self, is_wanted: impl Fn(&Card) -> bool) -> Option<usize> {
        self.slots.iter().rposition(|slot| matches!(&slot.entry, Entry::Tool(card) if is_wanted(card)))
    }

    fn card(&mut self, index: Option<usize>) -> Option<&mut Card> {
        if let Entry::Tool(card) = self.change(index?) { Some(card) } else { None }
    }

    pub(crate) fn show_live(&mut self, output: String) {
        if let Some(card) = self.card(self.last_card(|card| card.result.is_none())) {
            card.live = output;
        }
    }

    pub(crate) fn finish(&mut self, result: Finished) {
        if let Some(card) = self.card(self.last_card(|card| card.result.is_none() && card.call_id == result.call_id)) {
            (card.live, card.result) = (String::new(), Some(result));
        }
    }

    pub(crate) fn last_reply(&self) -> Option<&str> {
        self.slots.iter().rev().find_map(|slot| if let Entry::Reply(text) = &slot.entry { Some(&**text) } else { None })
    }

    pub(crate) fn select(&mut self, is_earlier: bool) {
        let (from, end) = (self.selected.unwrap_or(self.slots.len()), self.slots.len());
        let expands = |index: &usize| self.slots[*index].entry.expansion().is_some();
        self.selected =
            if is_earlier { (0..from).rev().find(expands).or(self.selected) } else { (from + 1..end).find(expands) };
        self.top = self.selected.map(|entry| Place { entry, row: 0 });
    }

    pub(crate) fn expand(&mut self) {
        let index = self.selected.or_else(|| self.slots.iter_mut().rposition(|slot| slot.entry.expansion().is_some()));
        if let Some(index) = index
            && let Some(is_expanded) = self.change(index).expansion()
        {
            *is_expanded ^= true;
            self.keep_in_view(index);
        }
    }

    /// Flips between what the model saw and the original, which `fetch` gets by its id. False if there is none.
    pub(crate) fn flip(&mut self, fetch: impl FnOnce(&str) -> String) -> bool {
        let index = self.selected.or_else(|| self.last_card(|card| card.recall_id().is_some()));
        let Some(card) = self.card(index).filter(|card| card.recall_id().is_some()) else { return false };
        card.original = card.recall_id().filter(|_| card.original.is_none()).map(fetch);
        card.is_expanded = true;
        index.into_iter().for_each(|index| self.keep_in_view(index));
        true
    }
}
