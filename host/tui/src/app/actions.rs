//! Does what the view asks for.

use pando_base::{Result, text};
use pando_config::field;
use pando_protocol::{Command, Resume, Screen};
use rustix::process::{Signal, kill_current_process_group};

use super::{App, editor, unusable};
use crate::input::project_files;
use crate::screens::Action;
use crate::screens::{Conversations, Overlay, Pager, Picker, SetUp, Settings};

impl App<'_> {
    pub(super) async fn perform(&mut self, action: Action) -> Result<()> {
        match action {
            Action::Send(command) => {
                if let Some(session) = &self.session {
                    session.send(command);
                }
            }
            Action::CloseAndSend(command) => {
                self.view.overlay = None;
                if let Some(session) = &self.session {
                    session.send(command);
                }
            }
            Action::Open(screen) => self.open(screen).await?,
            Action::OpenSetUp => self.view.overlay = Some(Overlay::SetUp(SetUp::new(self.launcher.providers()))),
            Action::Resume(id) => self.switch_to(Resume::Id(id)).await?,
            Action::SubmitShortened(message) => {
                let text = message.text(|paste| self.project.shorten_paste(paste));
                self.view.state.typed(&text);
                if let Some(session) = &self.session {
                    session.send(Command::Submit(text));
                }
            }
            Action::Delete { id, words } => {
                self.project.delete_conversation(&id)?;
                self.view.composer.set_history(self.project.input_history()?);
                self.open(Screen::Sessions(words)).await?
            }
            Action::UseModel(name) => self.use_model(name)?,
            Action::Save(field, typed) => self.save(&field, &typed)?,
            Action::SetUp(answers) => self.set_up(answers)?,
            Action::FlipOriginal => {
                let original = |id: &str| self.project.original(id).unwrap_or_else(|error| error.to_string());
                if !self.view.scrollback.flip(&self.view.state, original) {
                    self.view.hint = Some("There is no shortened result to show the original of");
                }
            }
            Action::ListFiles if self.file_listing.is_empty() => {
                let folder = self.project.config().places.cwd.clone();
                self.file_listing.spawn_blocking(move || project_files(&folder));
            }
            Action::ListFiles => {}
            Action::ListCommands => self.view.composer.set_custom_commands(self.project.custom_commands()),
            Action::Copy(reply) => {
                self.terminal.copy(&text::inert(&reply)).map_err(unusable)?;
                self.view.hint = Some("Sent the last reply to the terminal's clipboard");
            }
            Action::OpenEditor => {
                let edit = || editor::edit(&self.view.composer.unfolded(), &self.project.config().places);
                let edited = self.terminal.lend(edit).map_err(unusable)??;
                self.view.composer.set_text(&edited);
            }
            Action::Suspend => {
                let stopped = self.terminal.lend(|| kill_current_process_group(Signal::TSTP));
                stopped.and_then(|stopped| Ok(stopped?)).map_err(unusable)?
            }
            Action::Repaint => self.terminal.repaint().map_err(unusable)?,
            Action::Bell => self.terminal.ring().map_err(unusable)?,
        }
        Ok(())
    }

    pub(super) async fn open(&mut self, screen: Screen) -> Result<()> {
        self.view.overlay = Some(match screen {
            Screen::Quit => {
                self.is_leaving = true;
                return Ok(());
            }
            Screen::New => return self.switch_to(Resume::Nothing).await,
            Screen::Models(name) if !name.is_empty() => return self.use_model(name),
            Screen::Models(_) => Overlay::Picker(Picker::models(self.project.models(), &self.view.state.totals.model)),
            Screen::Sessions(words) => {
                let found = self.project.conversations(&words)?;
                let mut picker = match self.view.overlay.take() {
                    Some(Overlay::Conversations(open)) => open,
                    _ => Conversations::new(&words),
                };
                picker.show_found(found, self.id().unwrap_or_default(), jiff::Timestamp::now());
                Overlay::Conversations(picker)
            }
            Screen::Settings => {
                let mut settings = Settings::default();
                settings.show(field::fields(self.project.config()));
                Overlay::Settings(settings)
            }
            Screen::Gain => Overlay::Pager(Pager::gain(self.project.savings(None, false, None)?)),
            Screen::Help => Overlay::Pager(Pager::help(self.project.custom_commands())),
        });
        Ok(())
    }
}
