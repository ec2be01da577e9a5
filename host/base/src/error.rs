//! The error type of every crate.

use std::fmt::Display;
use std::path::Path;

/// A failure. The message is for the person or the model: what failed, where, and what to do. Code decides by the kind.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// An argument, a setting or a file's content is wrong.
    Invalid,
    NotFound,
    /// A rule, the sandbox or the person does not allow it.
    Denied,
    /// It would pass a limit of size, count or time.
    Limit,
    /// Other work or another process holds what it needs.
    Busy,
    Cancelled,
    /// A plugin does not load, fails, or returns an invalid result.
    Plugin,
    /// A server, another program or a feature of the system cannot be used.
    Unavailable,
    /// The disk, a database or the system failed.
    Io,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::NotFound, message)
    }

    pub fn denied(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Denied, message)
    }

    pub fn limit(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Limit, message)
    }

    pub fn busy(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Busy, message)
    }

    pub fn cancelled(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Cancelled, message)
    }

    pub fn plugin(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Plugin, message)
    }

    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unavailable, message)
    }

    pub fn system(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Io, message)
    }

    /// Something is wrong on a line of a file.
    pub fn at(file: impl Display, line: usize, message: impl Display) -> Self {
        Self::invalid(format!("{file}:{line}: {message}"))
    }

    /// `action` completes "cannot …", as in `Error::io("read", path, cause)`.
    pub fn io(action: &str, path: &Path, cause: impl Display) -> Self {
        Self::system(format!("cannot {action} {}: {cause}", path.display()))
    }

    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Puts `context` and a colon before the message, and keeps the kind.
    pub fn context(self, context: impl Display) -> Self {
        Self::new(self.kind, format!("{context}: {}", self.message))
    }
}

impl From<std::io::Error> for Error {
    fn from(cause: std::io::Error) -> Self {
        let kind = match cause.kind() {
            std::io::ErrorKind::NotFound => ErrorKind::NotFound,
            std::io::ErrorKind::FileTooLarge => ErrorKind::Limit,
            _ => ErrorKind::Io,
        };
        Self::new(kind, cause.to_string())
    }
}

/// What made a request fail. The errors around the innermost say less, and hold the URL, which may hold a key.
pub fn root_cause(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    causes.last().map_or_else(|| "the request failed".into(), ToString::to_string)
}
