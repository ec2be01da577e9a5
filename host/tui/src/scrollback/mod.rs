//! The transcript on the screen. An entry is laid out only when it comes into view.

mod card;
mod entry;
mod viewport;

use pando_protocol::transcript::{Entry, Transcript};

use self::viewport::Place;
use crate::draw::{Highlights, Rows};

/// Slot 0 is the welcome, and slot N shows entry N - 1.
#[derive(Default)]
pub(crate) struct Scrollback {
    /// The working directory, for the welcome.
    folder: String,
    slots: Vec<Slot>,
    /// The selected card, which keys act on instead of the latest one.
    selected: Option<usize>,
    /// `None` follows the end.
    top: Option<Place>,
    area: ratatui::layout::Rect,
}

#[derive(Default)]
struct Slot {
    look: Look,
    /// The width and the revision at which it was last shown, and its rows then.
    layout: Option<((u16, u64), Rows)>,
    highlights: Highlights,
}

/// How the person wants an entry shown.
#[derive(Default)]
struct Look {
    is_expanded: bool,
    /// The original output, shown instead of what the model saw.
    original: Option<String>,
}

fn end(transcript: &Transcript) -> usize {
    transcript.entries().len() + 1
}

fn entry_in(transcript: &Transcript, slot: usize) -> Option<&(u64, Entry)> {
    transcript.entries().get(slot.checked_sub(1)?)
}

fn expands(transcript: &Transcript, slot: usize) -> bool {
    match entry_in(transcript, slot) {
        Some((_, Entry::Prompt(words))) => pando_protocol::paste::is_long(words),
        other => matches!(other, Some((_, Entry::Tool(_) | Entry::Reasoning(_)))),
    }
}

fn recall_id(transcript: &Transcript, slot: usize) -> Option<&str> {
    let (_, Entry::Tool(card)) = entry_in(transcript, slot)? else { return None };
    card.result.as_ref()?.recall_id.as_deref()
}

impl Scrollback {
    pub(crate) fn new(folder: &str) -> Self {
        Self { folder: folder.to_owned(), ..Self::default() }
    }

    pub(crate) fn clear(&mut self) {
        *self = Self::new(&self.folder);
    }

    fn slot(&mut self, index: usize) -> &mut Slot {
        self.slots.resize_with(self.slots.len().max(index + 1), Slot::default);
        &mut self.slots[index]
    }

    fn restyle(&mut self, transcript: &Transcript, index: usize, change: impl FnOnce(&mut Look)) {
        let slot = self.slot(index);
        change(&mut slot.look);
        slot.layout = None;
        self.keep_in_view(transcript, index);
    }

    pub(crate) fn select(&mut self, transcript: &Transcript, is_earlier: bool) {
        let (from, expands) = (self.selected.unwrap_or(end(transcript)), |slot: &usize| expands(transcript, *slot));
        self.selected = match is_earlier {
            true => (0..from).rfind(expands).or(self.selected),
            false => (from + 1..end(transcript)).find(expands),
        };
        self.top = self.selected.map(|slot| Place { slot, row: 0 });
    }

    pub(crate) fn expand(&mut self, transcript: &Transcript) {
        if let Some(index) = self.selected.or_else(|| (0..end(transcript)).rfind(|slot| expands(transcript, *slot))) {
            self.restyle(transcript, index, |look| look.is_expanded ^= true);
        }
    }

    /// Flips between what the model saw and the original, which `fetch` gets by its id. False if there is none.
    pub(crate) fn flip(&mut self, transcript: &Transcript, fetch: impl FnOnce(&str) -> String) -> bool {
        let index = self.selected.or_else(|| (0..end(transcript)).rfind(|slot| recall_id(transcript, *slot).is_some()));
        let Some((index, id)) = index.and_then(|index| Some((index, recall_id(transcript, index)?))) else {
            return false;
        };
        self.restyle(transcript, index, |look| {
            *look = Look { is_expanded: true, original: look.original.is_none().then(|| fetch(id)) }
        });
        true
    }
}
