//! The agent loop: a prompt, any tool calls, a closing reply.

mod asking;
mod attaching;
mod effort;
mod hooks;
mod resuming;
mod rewinding;
mod spawner;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use pando_base::{Error, Result};
use pando_ledger::Saving;
use pando_protocol::chart::Chart;
use pando_protocol::goal::NewGoal;
use pando_protocol::model::{Ending, Model, ModelInfo};
use pando_protocol::slash;
use pando_protocol::{Attachment, Event, Mode, Options};
use pando_shell::Jobs;
use pando_workspace::journal::{Tracker, Work};
use tokio_util::sync::CancellationToken;

pub use self::rewinding::Moment;
use self::spawner::Spawner;
use crate::blocking::{WriteQueue, off_thread};
use crate::cache::CacheWatch;
use crate::calls::CallRunner;
use crate::client::{ModelClient, check_vision};
use crate::dependencies::Position;
use crate::history::compaction::CLEARED;
use crate::history::{Epoch, Item, Section, Shown, UserMessage};
use crate::log::Log;
use crate::shared::SharedAgentState;
use crate::stored::{InputRecorder, Writer};
use crate::system_prompt::SystemPrompt;
use crate::tool::LoadedImage;
use crate::window::{ContextWindow, Keep, room_for_a_result};
use crate::{Aside, Autonomy, Dependencies, Limits, Link, Meter, Observer, Stop, charts, permission};

const PLAN_BEGINS: &str = "[Plan mode is on: read and plan, and change nothing.]";
const PLAN_ENDS: &str = "[Plan mode is off.]";
const CUT_OFF: &str = "[Your reply was cut off at the output limit, and no call in it ran. Go on in smaller steps.]";
const REPEATING: &str = "[This same call has failed in the same way three times, and more repeats end the run. \
    Try something else, or say what blocks you. To wait for something, loop in one command.]";
const LONGEST_OVERVIEW: Duration = Duration::from_secs(3);
const REPEATS_TO_WARN: usize = 3;
const REPEATS_TO_STOP: usize = 6;
const MOST_CUT_OFFS: u32 = 3;

/// What starts a turn.
pub enum Prompt {
    Person {
        text: String,
        attached: Vec<Attachment>,
        /// What the person asked for, where `text` wraps that in instructions.
        goal: Option<NewGoal>,
    },
    /// The host speaks in the person's place.
    Host(String),
}

pub struct Conversation {
    log: Log,
    meter: Meter,
    client: ModelClient,
    window: ContextWindow,
    cache: CacheWatch,
    calls: CallRunner,
    spawner: Arc<Spawner>,
    system_prompt: SystemPrompt,
    overview: Arc<dyn Fn() -> Option<String> + Send + Sync>,
    link: Arc<Link>,
    shared: Arc<SharedAgentState>,
    writes: WriteQueue,
    /// How long the history was when it was last checked for a reason to run the hooks of a start.
    start_hooks_checked: Option<usize>,
}

impl Conversation {
    /// Carries on the stored conversation with the id `resumed`, or starts a new one. Blocks.
    pub fn open(from: Dependencies, options: Options, resumed: Option<String>, link: Arc<Link>) -> Result<Self> {
        let shared = Arc::new(SharedAgentState::default());
        *shared.approved.lock() = permission::remembered(&from.config);
        let tracker = Arc::new(Tracker::new(from.journal.clone()));
        let mut conversation = Self::at(Position { depth: 0, from, options, link, shared, tracker }, resumed)?;
        conversation.restore();
        Ok(conversation)
    }

    /// For the person's conversation and for a sub-agent's alike.
    fn at(position: Position, resumed: Option<String>) -> Result<Self> {
        let Position { from, link, shared, .. } = position.clone();
        let writes =
            WriteQueue::start().map_err(|cause| Error::from(cause).context("cannot start the conversation"))?;
        let writer = Writer { is_headless: !position.options.attended, parent: shared.session_id.get().cloned() };
        let log = Log::open(from.store.written_by(writer), from.notices.clone(), resumed, writes.clone())?;
        let meter =
            Meter::new(&log.id, from.model.info(), from.ledger.clone(), writes.clone(), shared.clone(), link.clone());
        let spawner = Arc::new(Spawner::new(position.clone()));
        Ok(Self {
            client: ModelClient::new(&from, link.clone(), shared.clone()),
            window: ContextWindow::new(&from, link.clone()),
            cache: CacheWatch::new(from.config.llm_cache),
            calls: CallRunner::new(&log, position, spawner.clone()),
            spawner,
            system_prompt: SystemPrompt::new(&from),
            overview: from.overview.clone(),
            log,
            meter,
            link,
            shared,
            writes,
            start_hooks_checked: None,
        })
    }

    /// Goes on with another config or model. Sub-agents that are running end with the old ones.
    pub async fn switch(&mut self, to: Dependencies) {
        self.meter.set_ledger(to.ledger.clone());
        self.meter.set_model(to.model.info());
        self.cache = CacheWatch::new(to.config.llm_cache);
        self.shared.provider_has_answered.store(false, Ordering::Relaxed);
        self.client = ModelClient::new(&to, self.link.clone(), self.shared.clone());
        self.window = ContextWindow::new(&to, self.link.clone());
        self.system_prompt = SystemPrompt::new(&to);
        self.overview = to.overview.clone();
        let old_tools = self.calls.switch(self.spawner.switch(to));
        // The old MCP servers end before the new ones start, as two of one server may not get along.
        off_thread(move || drop(old_tools)).await;
    }

    pub fn id(&self) -> &str {
        &self.log.id
    }

    pub fn model(&self) -> ModelInfo {
        self.client.model.info()
    }

    pub fn input_recorder(&self) -> InputRecorder {
        self.log.input_recorder()
    }

    pub fn meter(&mut self) -> &mut Meter {
        &mut self.meter
    }

    /// With `model`, or else its own.
    pub fn aside(&self, model: Option<Arc<dyn Model>>) -> Aside {
        let model = model.unwrap_or_else(|| self.client.model.clone());
        let (permissions, meter) = (self.calls.permissions.clone(), self.meter.for_model(model.info()));
        Aside { permissions, meter, client: self.client.with_model(model) }
    }

    /// What the model has said since it was last spoken to, newest first.
    pub fn latest_replies(&self) -> impl Iterator<Item = &str> {
        let items = self.log.history().items().iter().rev().take_while(|item| !matches!(item, Item::User(_)));
        items.filter_map(|item| if let Item::Reply(reply) = item { Some(reply.text.as_str()) } else { None })
    }

    pub fn jobs(&self) -> Arc<tokio::sync::Mutex<Jobs>> {
        self.calls.context.jobs.clone()
    }

    pub fn link(&self) -> Arc<Link> {
        self.link.clone()
    }

    /// Records its changes to files, and those of its sub-agents. A switch replaces it.
    pub fn tracker(&self) -> Arc<Tracker> {
        self.calls.attribution.tracker.clone()
    }

    pub fn set_observer(&mut self, observer: Option<Arc<dyn Observer>>) {
        self.calls.observer = observer;
    }

    /// `None` while a person leads the work.
    pub fn set_autonomy(&mut self, autonomy: Option<Autonomy>) {
        self.cache.start_waiting(Instant::now());
        self.cache.renewal = None;
        *self.shared.autonomy.lock() = autonomy;
    }

    /// An ordinary turn, into which the person may go on typing.
    pub async fn chat(
        &mut self,
        text: &str,
        attached: Vec<Attachment>,
        stop: &CancellationToken,
    ) -> Result<String, Stop> {
        self.link.open_inbox();
        self.link.emit(Event::Prompted(self.client.secrets.redact(text)));
        let prompt = Prompt::Person { text: text.to_owned(), attached, goal: None };
        let (tracker, conversation) = (self.tracker(), self.id().to_owned());
        off_thread(move || tracker.set_work(Work { id: pando_store::new_id(), step: 1, conversation })).await;
        let ended = self.turn(prompt, &Limits::default(), stop).await;
        // The person may never come back.
        self.cache.renewal = None;
        // A server may run on for hours, and what changes between turns is far more likely the person's.
        self.calls.attribution.settle(&[], true).await;
        self.close_inbox(stop).await;
        ended
    }

    /// Takes no more messages. Those that the model has not been sent go with the next request; gives their number.
    pub async fn close_inbox(&mut self, stop: &CancellationToken) -> usize {
        let unsent = self.link.close_inbox();
        let count = unsent.len();
        self.append_typed(unsent, stop).await;
        count
    }

    /// Gives the closing reply. However it ends, every stored call has a result.
    pub async fn turn(&mut self, prompt: Prompt, limits: &Limits, stop: &CancellationToken) -> Result<String, Stop> {
        self.prepare(stop).await;
        if self.log.history().items().iter().all(|item| matches!(item, Item::Epoch(_) | Item::Shown(_))) {
            // In a very large repository it is not worth the wait.
            let overview = self.overview.clone();
            let overview = tokio::time::timeout(LONGEST_OVERVIEW, off_thread(move || overview()));
            if let Some(Ok(Some(overview))) = stop.run_until_cancelled(overview).await {
                self.append_note(&overview);
            }
        }
        self.run_start_hooks(stop).await?;
        match prompt {
            Prompt::Person { text, attached, goal } => {
                let note = self.run_prompt_hooks(goal.as_ref().map_or(&text, |goal| &goal.objective), stop).await?;
                let appended = self.append_from_person(&text, attached, goal, stop).await;
                appended.map_err(|error| Stop::rejected(&error.to_string()))?;
                if let Some(note) = note {
                    self.append_note(&note);
                }
            }
            Prompt::Host(text) => self.append_note(&text),
        }
        let mut cut_offs = 0;
        let mut times_sent_back = 0;
        for _ in 0..limits.steps.unwrap_or(u32::MAX) {
            let reply = self.next_reply(limits, stop).await?;
            cut_offs = if reply.ending == Ending::CutOff { cut_offs + 1 } else { 0 };
            match reply.ending {
                Ending::CutOff if cut_offs < MOST_CUT_OFFS => self.append_note(CUT_OFF),
                Ending::CutOff => return Err(Stop::CutOff),
                Ending::Refused => return Err(Stop::refused(&reply)),
                Ending::Finished if reply.calls.is_empty() => {
                    if !self.may_stop(&reply.text, &mut times_sent_back, stop).await? {
                        continue;
                    }
                    // Work that goes on by itself takes messages between its turns too.
                    let goes_on = self.shared.autonomy.lock().is_some();
                    let is_over = if goes_on { !self.link.has_messages() } else { self.link.close_inbox_if_empty() };
                    if is_over {
                        self.log.flush(stop).await;
                        return Ok(reply.text);
                    }
                }
                Ending::Finished => {
                    self.calls.run(reply.calls, &mut self.log, &mut self.meter, self.window.size, stop).await?;
                    match self.log.history().failing_repeats() {
                        REPEATS_TO_WARN => self.append_note(REPEATING),
                        REPEATS_TO_STOP.. => return Err(Stop::Repeating),
                        _ => {}
                    }
                    let is_closing = limits.is_closing.is_some_and(|is_closing| is_closing(&reply.text));
                    if is_closing
                        && self.log.history().last_calls_need_no_answer()
                        && self.may_stop(&reply.text, &mut times_sent_back, stop).await?
                        && !self.link.has_messages()
                    {
                        self.log.flush(stop).await;
                        return Ok(reply.text);
                    }
                }
            }
        }
        Err(Stop::Steps)
    }

    /// Replaces all but the newest tokens with a summary. False if there is nothing older.
    pub async fn compact(&mut self, keep: Keep<'_>, stop: &CancellationToken) -> Result<bool, Stop> {
        self.window.compact(keep, &mut self.log, &mut self.meter, &self.client, &self.calls.observer, stop).await
    }

    /// Later requests hold nothing of the conversation so far. It stays in the log.
    pub fn clear_context(&mut self) {
        self.log.answer_open_calls();
        let kept_from = self.log.history().items().len();
        if kept_from > 0 {
            self.log.append(Item::Compaction { summary: CLEARED.to_owned(), kept_from });
        }
        self.inform("The model starts afresh, with nothing of the conversation so far.");
    }

    /// Fixes the system prompt and the tools for this model, unless that has been done. A turn does so by itself.
    pub async fn prepare(&mut self, stop: &CancellationToken) {
        self.log.answer_open_calls();
        self.prepare_model(stop).await;
        if let Some((epoch, saving)) = self.next_epoch(stop).await {
            if let Some(saving) = saving {
                self.meter.record(saving);
            }
            let model = self.model();
            let has_reasoning = |log: &Log| log.history().has_bound_reasoning_after(0, &model);
            let had_reasoning = has_reasoning(&self.log);
            self.log.append(Item::Epoch(epoch));
            if had_reasoning && !has_reasoning(&self.log) {
                let name = &model.name;
                self.calls
                    .notices()
                    .warn(format!("the instructions or the tools have changed, so {name} loses its earlier reasoning"));
            }
        }
    }

    /// `None` if the history has one for this model. The saving is that of the tools which it holds back.
    async fn next_epoch(&self, stop: &CancellationToken) -> Option<(Epoch, Option<Saving>)> {
        let (tools, system_prompt, model) = (self.calls.tools.clone(), self.system_prompt.clone(), self.model().name);
        stop.run_until_cancelled(tools.ready()).await;
        if self.log.history().epoch().is_some_and(|epoch| epoch.model == model) {
            return None;
        }
        let ((tools, saving), (system, sections)) =
            off_thread(move || (tools.offer(), system_prompt.render(&tools.instructions()))).await;
        Some((Epoch { model, system, tools, sections }, saving))
    }

    /// What the next request would hold. Nothing is stored for it.
    pub async fn context(&mut self, stop: &CancellationToken) -> Chart {
        self.prepare_model(stop).await;
        let next = self.next_epoch(stop).await;
        charts::context(self.log.history(), next.as_ref().map(|(epoch, _)| epoch), self.window.size)
    }

    /// Runs a command that the person typed. The model sees the result with the next prompt.
    pub async fn run_for_person(&mut self, line: &str, stop: &CancellationToken) {
        let call_id = format!("typed_{}", self.log.history().items().len());
        let room = room_for_a_result(self.window.size, self.log.history().size());
        let result = self.calls.run_for_person(call_id, line, &mut self.meter, room, stop).await;
        let (note, line) = (format!("[The person ran `{line}`]\n{}", result.text), self.client.secrets.redact(line));
        self.log.answer_open_calls();
        self.log.append(Item::Shown(Shown::Command { line, result: result.into() }));
        self.append_note(&note);
    }

    /// Tells the model something in the host's own voice. It is sent with the next request.
    pub fn append_note(&mut self, text: &str) {
        self.log.answer_open_calls();
        self.log.append(Item::User(UserMessage { text: self.client.secrets.redact(text), ..UserMessage::default() }));
    }

    /// What has happened since the last step is appended, so the request's prefix stays as it is.
    async fn append_notifications(&mut self, stop: &CancellationToken) {
        self.observe_commands().await;
        self.append_instructions().await;
        let mut lines = self.calls.context.jobs.lock().await.take_notifications();
        // Those of a server that was late, or that a summary has replaced.
        lines.extend(self.calls.tools.instructions().into_iter().filter(|words| !self.log.history().has_told(words)));
        let is_planning = self.link.mode() == Mode::Plan;
        let plan_mode = (is_planning != self.log.history().is_planning()).then_some(is_planning);
        if plan_mode.is_some() {
            lines.insert(0, if is_planning { PLAN_BEGINS } else { PLAN_ENDS }.to_owned());
        }
        if !lines.is_empty() {
            let text = self.client.secrets.redact(&lines.join("\n"));
            self.log.append(Item::User(UserMessage { text, plan_mode, ..UserMessage::default() }));
        }
        self.append_typed(self.link.take_messages(), stop).await;
    }

    /// Appends the instructions for the files that the last calls worked on, unless the request holds them.
    async fn append_instructions(&mut self) {
        let (accesses, system_prompt) = (std::mem::take(&mut *self.calls.accesses.lock()), self.system_prompt.clone());
        let mut files = off_thread(move || system_prompt.sections_for(&accesses)).await;
        files.retain(|file| !self.log.history().has_told(&file.text));
        if !files.is_empty() {
            let (texts, sections): (Vec<_>, _) = files.iter().map(|file| (&*file.text, Section::from(file))).unzip();
            let note = format!("[For the files that you are working on]\n{}", texts.join("\n\n"));
            let text = self.client.secrets.redact(&note);
            self.log.append(Item::User(UserMessage { text, sections, ..UserMessage::default() }));
        }
    }

    /// Appends what the person typed during the turn.
    async fn append_typed(&mut self, messages: Vec<String>, stop: &CancellationToken) {
        for message in messages {
            // After an interrupt the message is still kept, so its hooks must still run.
            let note = match self.run_prompt_hooks(&message, &CancellationToken::new()).await {
                Ok(note) => note,
                Err(refusal) => {
                    self.calls.notices().warn(refusal.to_string());
                    continue;
                }
            };
            let text = self.client.secrets.redact(&message);
            self.link.emit(Event::Prompted(text.clone()));
            if let Some((observer, text)) = self.calls.observer.clone().zip(Some(text.clone())) {
                off_thread(move || observer.person_said(text)).await;
            }
            if let Err(error) = self.append_from_person(&message, Vec::new(), None, stop).await {
                self.calls.notices().warn(format!("{error}; the message goes without images"));
                let message = UserMessage { text, ..self.message_from_person().await };
                self.log.append(Item::User(message));
            }
            if let Some(note) = note {
                self.append_note(&note);
            }
        }
    }

    /// Appends the person's words with their images and files, or nothing if an image cannot be sent.
    async fn append_from_person(
        &mut self,
        words: &str,
        attached: Vec<Attachment>,
        goal: Option<NewGoal>,
        stop: &CancellationToken,
    ) -> Result<()> {
        let (mut text, mut command) = (words.to_owned(), goal.as_ref().map(slash::whole_goal_command));
        let objective = goal.map(|goal| goal.objective);
        for attachment in &attached {
            match attachment {
                Attachment::Expansion(prompt) => {
                    text.replace_range(..words.len(), prompt);
                    command = Some(self.client.secrets.redact(words));
                }
                Attachment::Text(more) => text.extend(["\n\n", more]),
                _ => {}
            }
        }
        let (tools, prompt) = (self.calls.tools.clone(), words.to_owned());
        let mut images = Vec::new();
        for LoadedImage { caption, image, saving } in off_thread(move || tools.load_images(&prompt, attached)).await? {
            check_vision(&self.model())?;
            text.extend(["\n", &caption]);
            images.push(image);
            if let Some(saving) = saving {
                self.meter.record(saving);
            }
        }
        let text = self.client.secrets.redact(&text);
        self.announce_if_large(&text).await;
        let message = UserMessage { text, images, objective, command, ..self.message_from_person().await };
        self.log.append(Item::User(message));
        self.attach_files(words, stop).await;
        Ok(())
    }

    /// Tells the observer of the commands and jobs that have ended.
    pub async fn observe_commands(&mut self) {
        self.calls.observe_commands().await;
    }

    pub fn report_totals(&self) {
        self.meter.report(self.log.history().size(), self.window.size);
    }

    /// Waits until all that has happened is stored, but not long after a stop.
    pub async fn flush(&self, stop: &CancellationToken) {
        self.log.flush(stop).await;
    }

    pub async fn end_sub_agents(&self) {
        self.spawner.end_all().await;
    }

    /// Ends its sub-agents and its jobs.
    pub async fn end_background(&self) {
        self.end_sub_agents().await;
        self.calls.context.jobs.lock().await.kill_all().await;
        self.calls.attribution.settle(&[], true).await;
    }

    /// Ends its background work, and waits until all is stored, however long that takes.
    pub async fn close(self) {
        self.end_background().await;
        self.writes.flush().await;
    }
}
