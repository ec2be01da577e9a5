//! Scrolling. A place is an entry and a row in it, so nothing needs the height of the whole.

use ratatui::Frame;
use ratatui::layout::{Position, Rect};
use ratatui::text::Line;

use super::Transcript;
use crate::draw;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub entry: usize,
    pub row: usize,
}

impl Transcript {
    fn rows(&mut self, index: usize) -> &[Line<'static>] {
        let (slot, width) = (&mut self.slots[index], self.area.width);
        slot.layout.take_if(|(laid_out_at, _)| *laid_out_at != width);
        &slot.layout.get_or_insert_with(|| (width, slot.entry.rows(width.into(), &mut slot.highlights))).1
    }

    fn moved(&mut self, Place { mut entry, row }: Place, by: isize) -> Place {
        let mut row = row as isize + by;
        while row < 0 && entry > 0 {
            entry -= 1;
            row += self.rows(entry).len() as isize;
        }
        while entry < self.slots.len() && row >= self.rows(entry).len() as isize {
            row -= self.rows(entry).len() as isize;
            entry += 1;
        }
        Place { entry, row: row.max(0) as usize }
    }

    /// The first row in view. Once the end is in view, it is followed again.
    fn first(&mut self) -> Place {
        let last_page = self.moved(Place { entry: self.slots.len(), row: 0 }, -(self.area.height as isize));
        self.top = self.top.filter(|top| *top < last_page).map(|top| self.moved(top, 0));
        self.top.unwrap_or(last_page)
    }

    pub(crate) fn scroll(&mut self, by: isize) {
        let first = self.first();
        self.top = Some(self.moved(first, by));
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

    pub(super) fn keep_in_view(&mut self, entry: usize) {
        let start = Place { entry, row: 0 };
        if start < self.first() {
            self.top = Some(start);
        }
    }

    pub(crate) fn click(&mut self, at: Position) {
        let first = self.first();
        let index = self.moved(first, at.y.saturating_sub(self.area.y) as isize).entry;
        if self.area.contains(at) && self.slots.get_mut(index).is_some_and(|slot| slot.entry.expansion().is_some()) {
            (self.selected, self.top) = (Some(index), Some(first));
            self.expand();
        }
    }

    pub(crate) fn draw(&mut self, frame: &mut Frame, area: Rect) {
        self.area = area;
        let (Place { mut entry, mut row }, mut shown) = (self.first(), Vec::new());
        while entry < self.slots.len() && shown.len() < area.height.into() {
            let start = shown.len();
            shown.extend(self.rows(entry).iter().skip(row).take(area.height.into()).cloned());
            if let Some(heading) = shown.get_mut(start).filter(|_| row == 0 && self.selected == Some(entry)) {
                heading.style = heading.style.reversed();
            }
            (entry, row) = (entry + 1, 0);
        }
        draw::rows(frame, area, shown);
    }
}
