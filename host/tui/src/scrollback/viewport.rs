//! Scrolling. A place is a slot and a row in it, so nothing needs the height of the whole.

use pando_protocol::transcript::Transcript;
use ratatui::Frame;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;

use super::{Scrollback, end, entry, entry_in, expands};
use crate::draw;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub slot: usize,
    pub row: usize,
}

impl Scrollback {
    fn rows(&mut self, transcript: &Transcript, index: usize) -> &[Line<'static>] {
        let (width, shown) = (self.area.width, entry_in(transcript, index));
        let version = (width, shown.map_or(0, |(revision, _)| *revision));
        self.slot(index).layout.take_if(|(laid_out_at, _)| *laid_out_at != version);
        let slot = &mut self.slots[index];
        let lay_out = || match shown {
            Some((_, shown)) => (version, entry::rows(shown, &slot.look, width.into(), &mut slot.highlights)),
            None => (version, entry::welcome(&self.folder, width.into())),
        };
        &slot.layout.get_or_insert_with(lay_out).1
    }

    fn moved(&mut self, transcript: &Transcript, Place { mut slot, row }: Place, by: isize) -> Place {
        let mut row = row as isize + by;
        while row < 0 && slot > 0 {
            slot -= 1;
            row += self.rows(transcript, slot).len() as isize;
        }
        while slot < end(transcript) && row >= self.rows(transcript, slot).len() as isize {
            row -= self.rows(transcript, slot).len() as isize;
            slot += 1;
        }
        Place { slot, row: row.max(0) as usize }
    }

    /// The first row in view. Once the end is in view, it is followed again.
    fn first(&mut self, transcript: &Transcript) -> Place {
        let last_page = self.moved(transcript, Place { slot: end(transcript), row: 0 }, -(self.area.height as isize));
        self.top = self.top.filter(|top| *top < last_page).map(|top| self.moved(transcript, top, 0));
        self.top.unwrap_or(last_page)
    }

    pub(crate) fn scroll(&mut self, transcript: &Transcript, by: isize) {
        let first = self.first(transcript);
        self.top = Some(self.moved(transcript, first, by));
    }

    pub(crate) fn page(&self) -> isize {
        (self.area.height as isize - 2).max(1)
    }

    pub(crate) fn go_to_start(&mut self) {
        self.top = Some(Place::default());
    }

    pub(crate) fn follow(&mut self) {
        (self.top, self.selected) = (None, None);
    }

    pub(crate) fn is_scrolled(&self) -> bool {
        self.top.is_some()
    }

    pub(super) fn keep_in_view(&mut self, transcript: &Transcript, slot: usize) {
        let start = Place { slot, row: 0 };
        if start < self.first(transcript) {
            self.top = Some(start);
        }
    }

    pub(crate) fn click(&mut self, transcript: &Transcript, at: Position) {
        let first = self.first(transcript);
        let index = self.moved(transcript, first, at.y.saturating_sub(self.area.y) as isize).slot;
        if self.area.contains(at) && expands(transcript, index) {
            (self.selected, self.top) = (Some(index), Some(first));
            self.expand(transcript);
        }
    }

    pub(crate) fn draw(&mut self, transcript: &Transcript, frame: &mut Frame, area: Rect) {
        self.area = area;
        let (Place { mut slot, mut row }, mut shown) = (self.first(transcript), Vec::new());
        while slot < end(transcript) && shown.len() < area.height.into() {
            let start = shown.len();
            shown.extend(self.rows(transcript, slot).iter().skip(row).take(area.height.into()).cloned());
            if let Some(heading) = shown.get_mut(start).filter(|_| row == 0 && self.selected == Some(slot)) {
                heading.style = heading.style.reversed();
            }
            (slot, row) = (slot + 1, 0);
        }
        draw::rows(frame, area, shown);
    }
}
