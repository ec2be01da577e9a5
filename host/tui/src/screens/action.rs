//! What a screen or a key asks the app to do.

use pando_config::field::Field;
use pando_protocol::{Command, Screen};

use super::Answers;
use crate::input::Message;

#[derive(Debug)]
pub(crate) enum Action {
    Send(Command),
    /// Closes the screen that is open first.
    CloseAndSend(Command),
    Open(Screen),
    OpenSetUp,
    SubmitShortened(Message),
    Resume(String),
    /// A conversation, and the words that the list of them was searched for.
    Delete {
        id: String,
        words: String,
    },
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
