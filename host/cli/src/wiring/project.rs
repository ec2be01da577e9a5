//! Answers what front ends ask outside a conversation.

use std::any::Any;
use std::sync::{Arc, OnceLock};

use pando_agent::Handle;
use pando_agent::archive::Unapplied;
use pando_base::{Error, Result, Secrets, text, tokens};
use pando_config::Config;
use pando_ledger::{Report, Selection};
use pando_protocol::goal::Goal;
use pando_protocol::model::Model;
use pando_protocol::paste::PasteCost;
use pando_protocol::{CommandHelp, Controls, ExportFormat, FilterTrial, Options, Past, Project, Session};
use pando_shorten::{CommandOutput, InContext, Pipeline, Raw, Recipient, filter, read};

use super::{Parts, command_line};

/// Of conversations, and of headless runs.
const MOST_LISTED: usize = 200;

pub struct OpenProject {
    parts: Parts,
    model: OnceLock<Result<Arc<dyn Model>>>,
}

impl OpenProject {
    pub fn new(parts: Parts) -> Self {
        Self { parts, model: OnceLock::new() }
    }

    fn connect(&self) -> Result<Arc<dyn Model>> {
        self.model.get_or_init(|| pando_providers::connect(&self.parts.config)).clone()
    }
}

impl Project for OpenProject {
    fn config(&self) -> &Config {
        &self.parts.config
    }

    fn secrets(&self) -> &Secrets {
        &self.parts.secrets
    }

    fn take_warnings(&self) -> Vec<String> {
        self.parts.notices.take()
    }

    fn check_settings(&self) -> Result<()> {
        self.parts.check_read_mode()
    }

    fn model(&self) -> Result<String> {
        Ok(self.connect()?.info().name)
    }

    fn models(&self) -> Vec<String> {
        pando_providers::known_models(&self.parts.config)
    }

    fn start(&self, options: Options) -> Result<Session> {
        let model = self.parts.model_of_resumed(&options.resume)?.map_or_else(|| self.connect(), Ok)?;
        pando_agent::start(self.parts.agent(model)?, options)
    }

    fn take_over(&self, conversation: &dyn Controls) -> Result<()> {
        let handle = (conversation as &dyn Any).downcast_ref::<Handle>();
        let handle = handle.ok_or_else(|| Error::invalid("this conversation was not started by pando"))?;
        let kept = handle.model_to_keep(&self.parts.config).and_then(|name| self.parts.earlier_model(name));
        handle.switch(self.parts.agent(kept.map_or_else(|| self.connect(), Ok)?)?)
    }

    fn conversations(&self, words: &str) -> Result<Vec<Past>> {
        let found = self.parts.conversations().list(words, false)?;
        let of_kind = |is_headless| found.iter().filter(move |past| past.is_headless == is_headless).take(MOST_LISTED);
        Ok(of_kind(false).chain(of_kind(true)).cloned().collect())
    }

    fn has_conversation(&self, id: &str) -> bool {
        matches!(self.parts.conversations().describe(id), Ok(Some(past)) if past.cwd == self.parts.config.places.cwd)
    }

    fn rename_conversation(&self, id: &str, name: &str) -> Result<String> {
        self.parts.conversations().rename(id, &self.parts.secrets.redact(name))
    }

    fn export_conversation(&self, id: &str, format: ExportFormat) -> Result<String> {
        self.parts.export(id, format)
    }

    fn delete_conversation(&self, id: &str) -> Result<()> {
        let archive = self.parts.archive();
        if !archive.conversations().folders()?.iter().any(|(stored, _)| stored == id) {
            return Ok(());
        }
        let mut deletion = archive.deletion();
        deletion.add(id, Unapplied::Refuse)?;
        deletion.carry_out().map(drop)
    }

    fn input_history(&self) -> Result<Vec<String>> {
        self.parts.conversations().inputs()
    }

    fn weigh_paste(&self, text: &str) -> PasteCost {
        let (whole, shortened) = (tokens::count(text), shortened_paste(&self.parts.pipeline.dry_run(), text));
        PasteCost { whole, shortened: shortened.map(|text| tokens::count(&text)) }
    }

    fn shorten_paste(&self, text: &str) -> String {
        shortened_paste(&self.parts.pipeline, text).unwrap_or_else(|| text.to_owned())
    }

    fn latest_goal(&self, conversation_id: &str) -> Option<Goal> {
        self.parts.goals().find(Some(conversation_id)).ok()
    }

    fn savings(&self, days: Option<u32>, only_here: bool, session: Option<String>) -> Result<Report> {
        let project = only_here.then(|| self.parts.rows_of_project(self.parts.config.own_root())).transpose()?;
        self.parts.ledger.report_on(&Selection { days, project, session })
    }

    fn original(&self, recall_id: &str) -> Result<String> {
        self.parts.pipeline.recall().shown(recall_id, &self.parts.secrets)
    }

    fn try_filters(&self, command: &str, exit_code: i32, output: &str) -> FilterTrial {
        let (Parts { pipeline, plugins, secrets, .. }, line) = (&self.parts, command_line(command));
        let output = CommandOutput::without_status(line.clone(), output.into(), exit_code);
        let shortened = pipeline.process_or_report(&Raw::Command(output).into(), &Recipient::person());
        let saving = shortened.saving().cloned().ok_or_else(|| {
            let reason = pipeline.why_unfiltered(&filter::classify(&line, &plugins.current(), secrets));
            reason.unwrap_or_else(|| "no filter made it smaller".to_owned())
        });
        FilterTrial { text: shortened.text, saving }
    }

    fn custom_commands(&self) -> Vec<CommandHelp> {
        self.parts.library().commands()
    }

    fn read_modes(&self) -> Vec<String> {
        read::modes(&self.parts.plugins.current())
    }
}

/// No filter knows the command, so each goes by the text. `None` if nothing was cut, or nothing could be kept for recall.
fn shortened_paste(pipeline: &Pipeline, paste: &str) -> Option<String> {
    let exit_code = text::reports_failure(paste).into();
    let output = CommandOutput::without_status(command_line("./pasted"), paste.into(), exit_code);
    let shortened = pipeline.process_or_report(&Raw::Command(output).into(), &Recipient::Model(InContext::default()));
    shortened.recall_id.map(|_| shortened.text)
}
