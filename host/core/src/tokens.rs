//! Token counts. The tokenizer's tables load on first use.

pub const TOKENIZER: &str = "o200k_base";

pub fn count(text: &str) -> usize {
    if text.is_empty() {
        return 0;
    }
    bpe_openai::o200k_base().count(text)
}

/// A guess that needs no tokenizer, for plans and never for the ledger.
pub(crate) fn estimate(bytes: usize) -> usize {
    bytes.div_ceil(4)
}
