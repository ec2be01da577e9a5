//! Counts tokens exactly as OpenAI's `o200k_base` encoding does.
//!
//! Text is split into pieces, such as a word with the space before it, and the bytes of each piece
//! are merged into tokens. The vocabulary is read in place from the binary, so there is nothing to
//! load. `data/README.md` gives its source and licence.

mod layout;
mod merge;
mod split;
mod vocabulary;

/// The number of tokens in `text`. Special tokens, such as `<|endoftext|>`, count as ordinary text.
pub fn count(text: &str) -> usize {
    let mut merger = merge::Merger::default();
    split::pieces(text).map(|piece| merger.count(piece.as_bytes())).sum()
}
