//! The limits on size that are the same in every engine.

/// The most memory that one call of a plugin may use.
pub const MEMORY_LIMIT: usize = 128 << 20;
/// The longest text that a plugin may return.
pub const RESULT_LIMIT: usize = 32 << 20;
