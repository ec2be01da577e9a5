//! `/rename`, `/export` and `/mcp`, which need not wait for the conversation.

use std::io::{ErrorKind, Write};
use std::path::Path;
use std::sync::{Arc, Weak};

use pando_base::{Error, Result, files};
use pando_config::Config;
use pando_protocol::slash::QuickCommand;
use pando_protocol::{Event, ExportFormat};
use pando_session::Link;
use pando_session::tool::Tools;

use crate::{Archive, Setup};

#[derive(Clone)]
pub(crate) struct QuickCommands {
    id: String,
    archive: Archive,
    config: Arc<Config>,
    /// Holding them would keep their MCP servers running after a change of config.
    pub tools: Weak<dyn Tools>,
    link: Arc<Link>,
}

impl QuickCommands {
    pub(crate) fn new(id: &str, setup: &Setup, link: Arc<Link>) -> Self {
        let from = &setup.conversation;
        let archive = Archive {
            review: setup.goals.review(),
            recall: from.pipeline.recall().clone(),
            secrets: from.secrets.clone(),
            data_folder: from.config.data_folder.clone(),
        };
        Self { id: id.to_owned(), archive, config: from.config.clone(), tools: Arc::downgrade(&from.tools), link }
    }

    pub(crate) fn redact(&self, text: &str) -> String {
        self.archive.secrets.redact(text)
    }

    /// Tells the front end the conversation's name, if it has one. Blocks.
    pub(crate) fn report_name(&self) {
        if let Ok(Some(name)) = self.archive.conversations().name_of(&self.id) {
            self.link.emit(Event::Named(name));
        }
    }

    /// Blocks.
    pub(crate) fn answer(&self, command: QuickCommand) -> Result<String> {
        let tools = || self.tools.upgrade().ok_or_else(|| Error::busy("the config is being changed; try again"));
        match command {
            QuickCommand::Rename(name) => {
                let name = self.archive.conversations().rename(&self.id, &self.redact(&name))?;
                self.link.emit(Event::Named(name.clone()));
                Ok(format!("This conversation is now named \"{name}\"."))
            }
            QuickCommand::Export(file) => self.export(&file, &*tools()?),
            QuickCommand::Servers(name) => tools()?.describe_servers(&name),
        }
    }

    fn export(&self, typed: &str, tools: &dyn Tools) -> Result<String> {
        let places = &self.config.places;
        let chosen = files::expand(typed.trim_matches(['"', '\'']), &places.cwd, places.home.as_deref());
        let is_json = !chosen.is_dir() && chosen.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("json"));
        let text =
            self.archive.export(&self.id, tools, if is_json { ExportFormat::Json } else { ExportFormat::Markdown })?;
        let path = match chosen.is_dir() {
            true => {
                let name = |copy| {
                    if copy == 1 { format!("pando-{}.md", self.id) } else { format!("pando-{}-{copy}.md", self.id) }
                };
                (1..)
                    .map(|copy: u32| chosen.join(name(copy)))
                    .find(|path| path.symlink_metadata().is_err())
                    .unwrap_or(chosen)
            }
            false => chosen,
        };
        write_new(&path, &text)?;
        Ok(format!("The conversation is saved in {}", files::shown(&path, &places.cwd)))
    }
}

fn write_new(path: &Path, text: &str) -> Result<()> {
    std::fs::File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes())).map_err(|cause| {
        match cause.kind() {
            ErrorKind::AlreadyExists => {
                Error::invalid(format!("{} exists, and was left as it is; name another file", path.display()))
            }
            _ => Error::io("write", path, cause),
        }
    })
}
