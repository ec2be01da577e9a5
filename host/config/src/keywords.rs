//! The values of Pando's own schema keywords, with which `sections.rs` describes each setting.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Switch,
    /// A whole number, where 0 means the default.
    Count,
    /// A number, where 0 means the default.
    Amount,
    Text,
    /// One of these words.
    #[serde(skip)]
    Choice(&'static [&'static str]),
    Url,
    Duration,
    Path,
    Paths,
    /// Strings, which are trimmed.
    Names,
    /// Any of these words.
    #[serde(skip)]
    Choices(&'static [&'static str]),
    /// Strings, which are kept exactly as written.
    Texts,
    /// Regular expressions. A project's list is added to the user's.
    Patterns,
    /// Permission rules. A project's list is added to the user's.
    Rules,
    /// Hooks by event. They are held as one list, and a project's are added to the user's.
    Hooks,
    Table,
}

/// When a project's value needs `pando trust`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Trust {
    Never,
    Always,
    /// If a path leads outside the project.
    IfOutsideProject,
    /// If a folder is outside the project, contains a symbolic link that could lead there, or holds a database that
    /// may be someone else's.
    IfUnsafeDataFolder,
    /// If it adds an account, or turns one on or off.
    IfChangesAccounts,
    /// If it raises a limit that the user set.
    IfAboveUsers,
    /// If it overrides the user's choice for a switch with this, the less safe value.
    IfTurnedTo(bool),
    /// If it replaces the user's model with another provider's.
    IfOtherProvider,
}
