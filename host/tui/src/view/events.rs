//! What each event of the conversation changes.

use std::time::Duration;

use pando_protocol::{Event, Outcome};

use super::{Action, Permission, View};
use crate::screens::{Overlay, Pager, RewindPicker};

/// After this long the user is probably doing something else, so ring the bell.
const LONG_WAIT: Duration = Duration::from_secs(30);

impl View {
    pub fn apply(&mut self, event: Event) {
        let has_waited_long = self.state.working_since.is_some_and(|since| since.elapsed() > LONG_WAIT);
        match &event {
            Event::Prompted(text) if !self.is_working() => self.composer.remember_if_new(text),
            Event::Finished(Outcome::Goal(_)) => self.actions.push(Action::Bell),
            Event::Finished(Outcome::Interrupted) => {}
            Event::Permission(_) | Event::Finished(_) if has_waited_long => self.actions.push(Action::Bell),
            _ => {}
        }
        self.hint.take_if(|_| matches!(event, Event::Finished(_)));
        match event {
            Event::Diff(patch) => self.overlay = Some(Overlay::Pager(Pager::diff(patch))),
            Event::Open(screen) => self.actions.push(Action::Open(screen)),
            Event::Points(points) => self.overlay = Some(Overlay::Rewind(RewindPicker::new(points))),
            Event::Rewound { past, draft } => {
                self.scrollback.clear();
                if let Some(message) = draft.filter(|_| self.composer.is_empty()) {
                    self.composer.set_text(&message);
                }
                self.state.apply(Event::Rewound { past, draft: None });
            }
            event => self.state.apply(event),
        }
        let oldest = self.state.questions.first();
        if oldest.map(|question| question.id) != self.permission.as_ref().map(|shown| shown.question.id) {
            self.permission = oldest.cloned().map(Permission::new);
        }
    }
}
