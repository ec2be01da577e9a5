//! What a resumed conversation needs besides its messages: its model, mode, effort and totals, and all that was shown.

use pando_protocol::{Event, Mode, Outcome};

use super::Conversation;
use crate::history::record::{Choices, Spent};
use crate::history::{Item, Shown};
use crate::link::Streamed;
use crate::replay::{self, PastTurn};

impl Conversation {
    /// Takes up what the log says. The model is not among that, as it is given from outside.
    pub(super) fn restore(&mut self) {
        let Choices { mode, effort, .. } = self.log.choices().cloned().unwrap_or_default();
        let mode = mode.and_then(|name| Mode::named(&name).ok());
        // Nobody could leave plan mode, and nobody has agreed to edits in this run.
        if self.is_attended() {
            self.link.set_mode(mode.or(self.log.history().is_planning().then_some(Mode::Plan)).unwrap_or_default());
        }
        *self.shared.effort.lock() = effort;
        self.meter.restore(self.log.spent().cloned().unwrap_or_else(|| self.spent_on_replies()));
    }

    /// For a conversation of a release that stored no totals. Only the prices of the model in use are at hand.
    fn spent_on_replies(&self) -> Spent {
        let (model, mut spent, mut is_same_model) = (self.model(), Spent::default(), false);
        for item in self.log.history().items() {
            match item {
                Item::Epoch(epoch) => is_same_model = epoch.model == model.name,
                Item::Reply(reply) => {
                    spent.bill.add_request(reply.usage, model.cost_of(reply).filter(|_| is_same_model), None)
                }
                _ => {}
            }
        }
        spent
    }

    fn is_attended(&self) -> bool {
        self.calls.permissions.options.attended
    }

    /// Stores the model, the mode, the effort and the totals, if they have changed.
    pub fn remember(&mut self) {
        // A sub-agent shares them with the person's conversation, and is never resumed.
        if self.shared.session_id.get() != Some(&self.log.id) {
            return;
        }
        let mode = match self.is_attended() {
            true => Some(self.link.mode().name().to_owned()),
            false => self.log.choices().and_then(|choices| choices.mode.clone()),
        };
        let choices = Choices { model: self.model().name, mode, effort: self.chosen_effort() };
        self.log.keep(choices, self.meter.snapshot());
    }

    /// Says so if the model is not the one that the conversation last had.
    pub fn report_change_of_model(&self) {
        let last = self.log.choices().map(|choices| &choices.model);
        let (last, now) = (last.or(self.log.history().epoch().map(|epoch| &epoch.model)), self.model().name);
        if let Some(last) = last.filter(|last| **last != now) {
            self.link.emit(Event::Info(format!("This conversation last used {last}, and goes on with {now}.")));
        }
    }

    /// Stores what has been streamed of a reply. Of one that `is_whole`, the text is stored with the reply itself.
    pub(super) fn keep_streamed(&mut self, is_whole: bool) {
        let Streamed { reasoning, text } = self.link.take_streamed();
        if !reasoning.is_empty() {
            self.log.append(Item::Shown(Shown::Reasoning { text: reasoning }));
        }
        if !is_whole && !text.is_empty() {
            self.log.append(Item::Shown(Shown::UnfinishedReply { text }));
        }
    }

    /// Tells the person something now, and again on a resume. The model is not told.
    pub fn inform(&mut self, words: &str) {
        let text = self.client.secrets.redact(words);
        self.link.emit(Event::Info(text.clone()));
        if self.length() > 0 {
            self.log.answer_open_calls();
            self.log.append(Item::Shown(Shown::Info { text }));
        }
    }

    /// Stores an error or an interruption, for a resume to show.
    pub fn keep_outcome(&mut self, outcome: &Outcome) {
        if let Some(error) = outcome.error() {
            self.log.append(Item::Shown(Shown::Error { text: self.client.secrets.redact(error) }));
        } else if matches!(outcome, Outcome::Interrupted) {
            self.log.append(Item::Shown(Shown::Interrupted));
        }
    }

    /// How many items its history has.
    pub fn length(&self) -> usize {
        self.log.history().items().len()
    }

    /// Its history as the events that showed it.
    pub fn past_turns(&self) -> Vec<PastTurn> {
        replay::turns(self.log.history(), &*self.calls.tools)
    }

    /// The objective of each prompt that has had one, oldest first. It is false for a prompt that a rewind has left.
    pub fn objectives(&self) -> impl Iterator<Item = (&str, bool)> {
        self.log.objectives()
    }
}
