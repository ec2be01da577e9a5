//! What a screen or a key asks the app to do.

use pando_config::field::Field;
use pando_protocol::{Command, Screen};

use super::Answers;

#[derive(Debug)]
pub(crate) enum Action {
    Send(Command),
    /// Closes the screen that is open first.
    CloseAndSend(Command),
    Open(Screen),
    OpenSetUp,
    Resume(String),
    UseModel(String),
    Save(Field, String),
    SetUp(Answers),
    FlipOriginal,
    ListFiles,
    ListCommands,
    Copy(String),
    OpenEditor,
    Repaint,
    Suspend,
    Bell,
}
