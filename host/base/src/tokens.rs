//! Token counts, and guesses where a count is not needed or not possible.

pub use pando_tokenizer::count;

pub const TOKENIZER: &str = "o200k_base";

/// A guess that needs no tokenizer, for plans and never for the ledger.
pub fn estimate(bytes: usize) -> usize {
    bytes.div_ceil(4)
}

/// A guess by area, at Anthropic's published rate. Every provider has a rule of its own.
pub fn of_image(width: u32, height: u32) -> usize {
    const PIXELS_A_TOKEN: usize = 750;
    (width as usize * height as usize).div_ceil(PIXELS_A_TOKEN)
}
