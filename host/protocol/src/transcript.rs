//! A conversation as a screen shows it: its events, folded into entries.

use std::mem::discriminant;
use std::time::Instant;

use super::{Event, Finished, Outcome, Question, Totals};
use crate::chart::Chart;
use crate::goal::{Goal, Status};
use crate::rewind::Point;

/// Before a queued command that an interrupt has dropped.
pub const DROPPED: &str = "Not run: ";

#[derive(Debug, Clone)]
pub enum Entry {
    Prompt(String),
    /// Empty if it was taken back. Entries keep their places, so screens can refer to them by number.
    Reply(String),
    Reasoning(String),
    Tool(Box<Card>),
    /// How one ended.
    Goal(Box<Goal>),
    Diff(String),
    Chart(Chart),
    Info(String),
    Warning(String),
    Error(String),
}

/// A tool call.
#[derive(Debug, Clone, Default)]
pub struct Card {
    call_id: String,
    pub tool: String,
    pub title: String,
    /// The latest output of a command that is running.
    pub live: String,
    pub result: Option<Finished>,
}

/// What a screen acts on once, and does not keep showing.
#[derive(Debug, Clone)]
pub enum Offer {
    Points(Vec<Point>),
    Draft(String),
}

#[derive(Default)]
pub struct Transcript {
    entries: Vec<(u64, Entry)>,
    revision: u64,
    /// The latest, with its revision.
    offer: Option<(u64, Offer)>,
    /// The entries of the reply that is streaming.
    streaming: Vec<usize>,
    /// Those that wait for an answer, oldest first.
    pub questions: Vec<Question>,
    /// The one that is running.
    pub goal: Option<Box<Goal>>,
    pub totals: Totals,
    pub working_since: Option<Instant>,
    /// Typed during a turn, and not yet in the conversation.
    pub queued: Vec<String>,
    /// Submitted, and waiting for the turn to end.
    waiting: Vec<String>,
    pub name: Option<String>,
}

impl Transcript {
    /// Each with the revision at which it last changed.
    pub fn entries(&self) -> &[(u64, Entry)] {
        &self.entries
    }

    /// Grows with every change of an entry.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn offer_since(&self, revision: u64) -> Option<&Offer> {
        self.offer.as_ref().filter(|(made_at, _)| *made_at > revision).map(|(_, offer)| offer)
    }

    fn make_offer(&mut self, offer: Option<Offer>) {
        self.revision += 1;
        self.offer = offer.map(|offer| (self.revision, offer));
    }

    /// Every entry gets a new revision, and there may be fewer than before.
    fn replace_entries(&mut self, past: Vec<Event>) {
        let mut shown = Self { revision: self.revision, ..Self::default() };
        past.into_iter().for_each(|event| shown.apply(event));
        (self.entries, self.revision) = (shown.entries, shown.revision);
    }

    pub fn push(&mut self, entry: Entry) {
        self.revision += 1;
        self.entries.push((self.revision, entry));
    }

    /// Notes what the person has submitted, if it must wait for the turn to take it.
    pub fn typed(&mut self, text: &str) {
        if self.working_since.is_some() && self.goal.is_none() && !text.starts_with(['/', '!']) {
            self.queued.push(text.to_owned());
        }
    }

    /// All that the person has submitted and that has not been taken up, in the order in which it will be.
    pub fn queue(&self) -> Vec<&str> {
        self.queued.iter().chain(&self.waiting).map(String::as_str).collect()
    }

    pub fn apply(&mut self, event: Event) {
        match event {
            Event::Queued(waiting) => {
                self.queued.retain(|text| !waiting.contains(text));
                self.waiting = waiting;
            }
            Event::Named(name) => self.name = Some(name),
            Event::Started => self.working_since = Some(Instant::now()),
            Event::Prompted(text) => {
                self.queued.drain(..self.queued.len().min(1));
                self.push(Entry::Prompt(text));
            }
            Event::Text(piece) => self.stream(Entry::Reply(piece)),
            Event::Reasoning(piece) => self.stream(Entry::Reasoning(piece)),
            Event::Replied { text, .. } => self.settle(text),
            Event::Retrying { reason, wait } => {
                self.settle(String::new());
                self.push(Entry::Warning(super::retry_notice(&reason, wait)));
            }
            Event::ToolStarted { call_id, tool, title } => {
                self.push(Entry::Tool(Card { call_id, tool, title, ..Card::default() }.into()))
            }
            Event::Permission(question) => self.questions.push(Question { change: None, ..question }),
            Event::Answered(id) => self.questions.retain(|question| question.id != id),
            Event::ToolOutput(output) => self.change_running(None, |card| card.live = output),
            Event::ToolFinished(result) => self.change_running(Some(&result.call_id.clone()), |card| {
                card.live.clear();
                card.result = Some(Finished { change: None, ..result });
            }),
            Event::Totals(totals) => self.totals = totals,
            Event::Goal(goal) if goal.status == Status::Running => self.goal = Some(goal),
            Event::Goal(goal) => {
                self.goal = None;
                self.push(Entry::Goal(goal));
            }
            Event::Diff(patch) => self.push(Entry::Diff(patch)),
            Event::Chart(chart) => self.push(Entry::Chart(chart)),
            Event::Points(points) => self.make_offer(Some(Offer::Points(points))),
            Event::Rewound { past, draft } => {
                self.replace_entries(past);
                self.make_offer(draft.map(Offer::Draft));
            }
            Event::Info(words) => self.push(Entry::Info(words)),
            Event::Warning(words) => self.push(Entry::Warning(words)),
            Event::Finished(outcome) => self.finish(outcome),
            Event::Saved(_) | Event::Open(_) | Event::Reached(..) => {}
        }
    }

    fn change(&mut self, index: usize) -> &mut Entry {
        self.revision += 1;
        self.entries[index].0 = self.revision;
        &mut self.entries[index].1
    }

    /// A reply has one entry for its reasoning and one for its text, in whatever order their pieces come.
    fn stream(&mut self, piece: Entry) {
        let is_alike = |index: &usize| discriminant(&self.entries[*index].1) == discriminant(&piece);
        match (self.streaming.iter().copied().find(is_alike).map(|index| self.change(index)), &piece) {
            (Some(Entry::Reply(text) | Entry::Reasoning(text)), Entry::Reply(more) | Entry::Reasoning(more)) => {
                text.push_str(more)
            }
            _ => {
                self.streaming.push(self.entries.len());
                self.push(piece);
            }
        }
    }

    /// Puts the whole reply in the place of its pieces.
    fn settle(&mut self, reply: String) {
        let mut reply = Some(reply).filter(|reply| !reply.trim().is_empty());
        for index in std::mem::take(&mut self.streaming).into_iter().rev() {
            if let Entry::Reply(text) = self.change(index) {
                *text = reply.take().unwrap_or_default();
            }
        }
        if let Some(reply) = reply {
            self.push(Entry::Reply(reply));
        }
    }

    fn change_running(&mut self, call_id: Option<&str>, change: impl FnOnce(&mut Card)) {
        let is_wanted = |card: &Card| card.result.is_none() && call_id.is_none_or(|id| id == card.call_id);
        let found = self.entries.iter().rposition(|(_, entry)| matches!(entry, Entry::Tool(card) if is_wanted(card)));
        if let Some(Entry::Tool(card)) = found.map(|index| self.change(index)) {
            change(card);
        }
    }

    fn finish(&mut self, outcome: Outcome) {
        match outcome {
            Outcome::Done(_) | Outcome::Goal(_) => {}
            Outcome::Interrupted if matches!(self.entries().last(), Some((_, Entry::Info(text))) if text.starts_with(DROPPED)) =>
                {}
            Outcome::Interrupted => self.push(Entry::Info("Interrupted.".to_owned())),
            Outcome::Failed(error) | Outcome::Refused(error) | Outcome::CutOff(error) => self.push(Entry::Error(error)),
        }
        // The pieces of a reply that was cut short stay as they are.
        self.streaming.clear();
        self.queued.clear();
        self.working_since = None;
        self.goal = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(events: impl IntoIterator<Item = Event>) -> Transcript {
        let mut transcript = Transcript::default();
        events.into_iter().for_each(|event| transcript.apply(event));
        transcript
    }

    #[test]
    fn a_retry_takes_back_what_was_streamed_and_marks_it_as_changed() {
        let mut transcript = of([Event::Prompted("Go".into()), Event::Text("Dra".into()), Event::Text("ft".into())]);
        let seen = transcript.revision();
        transcript.apply(Event::Retrying { reason: "busy".into(), wait: Default::default() });
        let changed: Vec<_> = transcript.entries().iter().filter(|(revision, _)| *revision > seen).collect();
        assert!(matches!(changed[..], [(_, Entry::Reply(text)), (_, Entry::Warning(_))] if text.is_empty()));
    }

    #[test]
    fn a_sub_agents_question_outlives_other_calls_and_answers() {
        let ask = |id| Event::Permission(Question { id, ..Question::default() });
        let others =
            [Event::ToolFinished(Finished::default()), Event::Answered(2), Event::Finished(Outcome::Interrupted)];
        let transcript = of([ask(1), ask(2)].into_iter().chain(others));
        assert!(matches!(transcript.questions[..], [Question { id: 1, .. }]));
    }
}
