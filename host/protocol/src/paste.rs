//! Long text that the person pastes into a message.

/// A text with more lines or bytes than this is folded on screen.
pub const MOST_LINES_UNFOLDED: usize = 20;
pub const MOST_BYTES_UNFOLDED: usize = 2000;

pub fn is_long(text: &str) -> bool {
    text.len() > MOST_BYTES_UNFOLDED || text.lines().nth(MOST_LINES_UNFOLDED).is_some()
}

/// In tokens.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct PasteCost {
    pub whole: usize,
    /// `None` if neither a filter nor the size cap makes it smaller.
    pub shortened: Option<usize>,
}
