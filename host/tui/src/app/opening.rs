//! What the command line asks the TUI to begin with.

use pando_base::Result;
use pando_protocol::{Command, Screen};

use super::App;

#[derive(Default)]
pub struct Opening {
    /// The list of conversations is shown first.
    pub picks_conversation: bool,
    pub prompt: Option<String>,
}

impl App<'_> {
    pub(super) async fn begin(&mut self, opening: Opening) -> Result<()> {
        // The conversation warns of a database that cannot be used.
        self.view.composer.set_history(self.project.input_history().unwrap_or_default());
        if opening.picks_conversation && self.session.is_some() {
            self.open(Screen::Sessions(String::new())).await?;
        }
        let Some(prompt) = opening.prompt else { return Ok(()) };
        match &self.session {
            Some(session) if self.view.overlay.is_none() => {
                self.view.composer.remember(&prompt);
                session.send(Command::Submit(prompt));
            }
            // It waits in the input until there is a conversation for it.
            _ => self.view.composer.set_text(&prompt),
        }
        Ok(())
    }
}
