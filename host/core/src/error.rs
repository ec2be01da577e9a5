use std::fmt::Display;
use std::path::Path;

/// A failure in words for the person or the model: what, where, and what to do.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }

    pub fn at(file: impl Display, line: usize, message: impl Display) -> Self {
        Self(format!("{file}:{line}: {message}"))
    }

    /// `action` completes "cannot …", as in `Error::io("read", path, cause)`.
    pub fn io(action: &str, path: &Path, cause: impl Display) -> Self {
        Self(format!("cannot {action} {}: {cause}", path.display()))
    }
}

/// What made a request fail. The errors around the innermost say less, and hold the URL, which may hold a key.
pub fn root_cause(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    causes.last().map_or_else(|| "the request failed".into(), ToString::to_string)
}

impl From<rusqlite::Error> for Error {
    fn from(cause: rusqlite::Error) -> Self {
        Self(format!("database error: {cause}"))
    }
}
