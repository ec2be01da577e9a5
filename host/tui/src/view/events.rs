//! What each event of the conversation changes.

use std::time::{Duration, Instant};

use pando_core::goal::{Goal, Status};
use pando_core::session::{Event, Outcome};

use super::{Action, Permission, View};
use crate::screens::{Overlay, Pager};
use crate::transcript::{Card, Entry};

/// After this long the person has probably turned to something else, and a bell calls them back.
const LONG_WAIT: Duration = Duration::from_secs(30);

impl View {
    pub fn apply(&mut self, event: Event) {
        match event {
            Event::Started => self.working_since = Some(Instant::now()),
            Event::Prompted(text) => {
                if !self.is_working() {
                    self.composer.remember(&text);
                }
                self.queued.drain(..self.queued.len().min(1));
                self.transcript.push(Entry::Prompt(text));
            }
            Event::Text(piece) => self.transcript.stream(Entry::Reply(piece)),
            Event::Reasoning(text) => self.transcript.stream(Entry::Reasoning { text, is_expanded: false }),
            Event::Replied { text, .. } => self.transcript.settle(text),
            Event::Retrying { reason, wait } => {
                self.transcript.settle(String::new());
                self.transcript.push(Entry::Warning(format!("{reason}; trying again in {:.1} s", wait.as_secs_f64())));
            }
            Event::ToolStarted { call_id, tool, title } => {
                self.transcript.push(Entry::Tool(Card { call_id, tool, title, ..Card::default() }.into()))
            }
            Event::Permission(question) => {
                self.ring_after_long_wait();
                self.permission = Some(Permission::new(question));
            }
            Event::ToolOutput(output) => self.transcript.show_live(output),
            Event::ToolFinished(result) => {
                self.permission = None;
                self.transcript.finish(result);
            }
            Event::Saved(_) => {}
            Event::Totals(totals) => self.totals = totals,
            Event::Goal(goal) => self.show_goal(goal),
            Event::Info(words) => self.transcript.push(Entry::Info(words)),
            Event::Warning(words) => self.transcript.push(Entry::Warning(words)),
            Event::Diff(patch) => self.overlay = Some(Overlay::Pager(Pager::diff(patch))),
            Event::Open(screen) => self.actions.push(Action::Open(screen)),
            Event::Finished(outcome) => self.finish(outcome),
        }
    }

    fn show_goal(&mut self, goal: Box<Goal>) {
        if goal.status == Status::Running {
            self.goal = Some(goal);
        } else {
            self.goal = None;
            self.transcript.push(Entry::Goal(goal));
        }
    }

    fn finish(&mut self, outcome: Outcome) {
        match outcome {
            Outcome::Goal(_) => self.actions.push(Action::Bell),
            Outcome::Done(_) => self.ring_after_long_wait(),
            Outcome::Interrupted => self.transcript.push(Entry::Info("Interrupted.".to_owned())),
            Outcome::Failed(error) => {
                self.ring_after_long_wait();
                self.transcript.push(Entry::Error(error));
            }
        }
        self.transcript.stop_streaming();
        self.queued.clear();
        (self.working_since, self.permission, self.goal, self.hint) = (None, None, None, None);
    }

    fn ring_after_long_wait(&mut self) {
        self.actions.extend(self.working_since.filter(|since| since.elapsed() > LONG_WAIT).map(|_| Action::Bell));
    }
}
