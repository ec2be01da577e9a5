//! A conversation as an append-only log, and the request that is a view of it.

pub(crate) mod compaction;
mod in_context;
mod item;
pub(crate) mod masking;
pub(crate) mod record;

use pando_base::tokens;
use pando_protocol::model::{Message, ModelInfo, Request, ToolCall};
use pando_shorten::Subject;

pub(crate) use self::item::{Epoch, Item, Section, SectionKind, Shown, ToolResult, UserMessage};

#[derive(Default)]
pub(crate) struct History {
    items: Vec<Item>,
    /// The step of each item: how many replies the log held up to it.
    steps: Vec<usize>,
    epoch: Option<usize>,
    compaction: Option<usize>,
    kept_from: usize,
    /// What stands for each item, once it is masked.
    stubs: Vec<Option<String>>,
    /// Where the request last changed other than by growing.
    rewritten_at: usize,
    /// For each item, whether something before it has changed since it was written.
    outdated: Vec<bool>,
    /// The model was last told that plan mode is on.
    is_planning: bool,
}

/// A result that is in the outgoing request as it was given.
#[derive(Clone, Copy)]
pub(crate) struct Visible<'a> {
    pub position: usize,
    pub step: usize,
    pub result: &'a ToolResult,
}

impl History {
    pub(crate) fn push(&mut self, item: Item) {
        let position = self.items.len();
        match &item {
            Item::Epoch(new) => {
                // Reasoning goes only to its own model, so only that model's last start counts.
                let old = self.items.iter().rev().find_map(|item| match item {
                    Item::Epoch(old) if old.model == new.model => Some(old),
                    _ => None,
                });
                if old.is_some_and(|old| (&old.system, &old.tools) != (&new.system, &new.tools)) {
                    // Another model's reasoning is bound to that model's own prefix.
                    let is_its_own = |item: &Item| matches!(item, Item::Reply(reply) if reply.reasoning.iter().any(|it| it.issuer == new.model));
                    for (item, is_outdated) in self.items.iter().zip(&mut self.outdated) {
                        *is_outdated |= is_its_own(item);
                    }
                }
                self.epoch = Some(position);
            }
            Item::User(UserMessage { plan_mode: Some(is_on), .. }) => self.is_planning = *is_on,
            Item::Mask { stubs } => {
                for (masked, stub) in stubs.iter().filter(|(masked, _)| *masked < position) {
                    self.stubs[*masked] = Some(stub.clone());
                }
                let first = stubs.iter().map(|(masked, _)| *masked).fold(position, usize::min);
                self.outdated[first..].fill(true);
            }
            Item::Compaction { kept_from, .. } => {
                self.compaction = Some(position);
                self.kept_from = position.min(*kept_from);
                self.outdated.fill(true);
            }
            _ => {}
        }
        if matches!(item, Item::Epoch(_) | Item::Mask { .. } | Item::Compaction { .. }) {
            self.rewritten_at = position;
        }
        self.steps.push(self.step() + usize::from(matches!(item, Item::Reply(_))));
        self.stubs.push(None);
        self.outdated.push(false);
        self.items.push(item);
    }

    pub(crate) fn items(&self) -> &[Item] {
        &self.items
    }

    /// Whether the last reply's calls were all edits and checks, and none failed. What any other command prints may be
    /// news, and a chain or a pipe can hide a failure.
    pub(crate) fn last_calls_need_no_answer(&self) -> bool {
        let is_routine = |subject: &Subject| match subject {
            Subject::Command { line, check } => check.is_some() && !line.contains([';', '|', '\n']),
            other => matches!(other, Subject::Edit { .. }),
        };
        self.items.iter().rev().take_while(|item| !matches!(item, Item::Reply(_))).all(|item| match item {
            Item::ToolResult(result) => !result.failed && is_routine(&result.subject),
            _ => true,
        })
    }

    /// The person's own command, if the message at this position gives the model its output.
    pub(crate) fn command_noted_at(&self, position: usize) -> Option<&str> {
        match self.items.get(position.checked_sub(1)?)? {
            Item::Shown(Shown::Command { line, .. }) => Some(line),
            _ => None,
        }
    }

    pub(crate) fn is_planning(&self) -> bool {
        self.is_planning
    }

    pub(crate) fn step(&self) -> usize {
        self.steps.last().copied().unwrap_or(0)
    }

    pub(crate) fn steps_since_compaction(&self) -> usize {
        self.step() - self.compaction.map_or(0, |position| self.steps[position])
    }

    /// What the person last typed, with its position.
    pub(crate) fn last_prompt(&self) -> Option<(usize, &str)> {
        self.items.iter().enumerate().rev().find_map(|(position, item)| match item {
            Item::User(UserMessage { text, by_person: true, .. }) => Some((position, text.as_str())),
            _ => None,
        })
    }

    /// How many of the last replies made the same calls and got the same failures, since the person last spoke.
    pub(crate) fn failing_repeats(&self) -> usize {
        let is_a_break = |item: &&Item| match item {
            Item::ToolResult(result) => !result.failed,
            Item::User(message) => message.by_person,
            _ => false,
        };
        let (mut count, mut last, mut results) = (0, None, Vec::new());
        for item in self.items.iter().rev().take_while(|item| !is_a_break(item)) {
            match item {
                Item::ToolResult(result) => results.push(&result.text),
                Item::Reply(reply) => {
                    let calls: Vec<_> = reply.calls.iter().map(|call| (&call.name, &call.arguments)).collect();
                    let step = (calls, std::mem::take(&mut results));
                    if step.1.is_empty() || *last.get_or_insert_with(|| step.clone()) != step {
                        break;
                    }
                    count += 1;
                }
                _ => {}
            }
        }
        count
    }

    pub(crate) fn epoch(&self) -> Option<&Epoch> {
        match self.items.get(self.epoch?)? {
            Item::Epoch(epoch) => Some(epoch),
            _ => None,
        }
    }

    pub(crate) fn summary(&self) -> Option<&str> {
        match self.items.get(self.compaction?)? {
            Item::Compaction { summary, .. } => Some(summary),
            _ => None,
        }
    }

    /// The messages after the summary, each with its position in the log.
    pub(crate) fn messages(&self) -> impl DoubleEndedIterator<Item = (usize, Message<'_>)> {
        self.items.iter().enumerate().skip(self.kept_from).filter_map(|(position, item)| {
            let message = match item {
                Item::User(UserMessage { text, images, .. }) => Message::User { text, images },
                Item::Reply(reply) => Message::Assistant(reply),
                Item::ToolResult(ToolResult { call_id, text, images, failed, .. }) => match &self.stubs[position] {
                    Some(stub) => Message::ToolResult { call_id, text: stub, images: &[], failed: *failed },
                    None => Message::ToolResult { call_id, text, images, failed: *failed },
                },
                _ => return None,
            };
            Some((position, message))
        })
    }

    pub(crate) fn request<'a>(&'a self, session_id: &'a str) -> Request<'a> {
        let (system, tools) = self.epoch().map_or(("", &[][..]), |epoch| (&epoch.system, &epoch.tools));
        let messages = self.summary().map(Message::user).into_iter().chain(self.messages().map(|(_, message)| message));
        let mut since_reply = self.items.iter().rev().take_while(|item| !matches!(item, Item::Reply(_)));
        let by_person = since_reply.any(|item| matches!(item, Item::User(UserMessage { by_person: true, .. })));
        let outdated = self.messages().zip(usize::from(self.summary().is_some())..).filter_map(|(message, index)| {
            matches!(message, (position, Message::Assistant(_)) if self.outdated[position]).then_some(index)
        });
        let (messages, outdated) = (messages.collect(), outdated.collect());
        Request { system, tools, messages, session_id, by_person, outdated, ..Request::default() }
    }

    /// Whether a change at `position` would cost this model reasoning that it still has.
    pub(crate) fn has_bound_reasoning_after(&self, position: usize, model: &ModelInfo) -> bool {
        let is_lost = |(at, message): (usize, Message)| {
            matches!(message, Message::Assistant(reply) if reply.reasoning.iter().any(|it| it.issuer == model.name))
                && !self.outdated[at]
        };
        model.binds_reasoning && self.messages().rev().take_while(|(at, _)| *at >= position).any(is_lost)
    }

    /// Whether the request has only grown since the log was this long.
    pub(crate) fn has_only_grown_since(&self, length: usize) -> bool {
        self.rewritten_at < length
    }

    /// Whether the request holds this text in its system prompt, or in a message to the model.
    pub(crate) fn has_told(&self, words: &str) -> bool {
        self.epoch().is_some_and(|epoch| epoch.system.contains(words))
            || self.messages().any(|(_, message)| matches!(message, Message::User { text, .. } if text.contains(words)))
    }

    pub(crate) fn visible_results(&self) -> impl DoubleEndedIterator<Item = Visible<'_>> {
        (self.kept_from..self.items.len()).filter_map(|position| self.visible(position))
    }

    pub(crate) fn visible(&self, position: usize) -> Option<Visible<'_>> {
        match self.items.get(position)? {
            Item::ToolResult(result) if position >= self.kept_from && self.stubs[position].is_none() => {
                Some(Visible { position, step: self.steps[position], result })
            }
            _ => None,
        }
    }

    /// The calls of the last reply that have no result, as after a crash.
    pub(crate) fn unanswered(&self) -> Vec<ToolCall> {
        let mut answered = 0;
        for item in self.items.iter().rev() {
            match item {
                Item::ToolResult(_) => answered += 1,
                Item::Reply(reply) => return reply.calls.iter().skip(answered).cloned().collect(),
                _ => {}
            }
        }
        Vec::new()
    }

    /// About how many tokens the next request takes: the provider's last count and what came since.
    pub(crate) fn size(&self) -> usize {
        let mut since = 0;
        for (position, message) in self.messages().rev() {
            match message {
                Message::Assistant(reply) if position > self.rewritten_at && reply.usage.input() > 0 => {
                    return since + reply.usage.total() as usize;
                }
                _ => since += size_of(&message),
            }
        }
        size_of_request(&self.request(""))
    }
}

pub(crate) fn size_of_request(request: &Request) -> usize {
    let tools: usize =
        request.tools.iter().map(|tool| tool.description.len() + tool.parameters.to_string().len()).sum();
    tokens::estimate(request.system.len() + tools) + request.messages.iter().map(size_of).sum::<usize>()
}

pub(crate) fn size_of(message: &Message) -> usize {
    match message {
        Message::User { text, images } | Message::ToolResult { text, images, .. } => {
            tokens::estimate(text.len())
                + images.iter().map(|image| tokens::of_image(image.width, image.height)).sum::<usize>()
        }
        Message::Assistant(reply) => tokens::estimate(
            reply.text.len() + reply.calls.iter().map(|call| call.name.len() + call.arguments.len()).sum::<usize>(),
        ),
    }
}
