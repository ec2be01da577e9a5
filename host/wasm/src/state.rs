//! What the host holds for one call of a guest, and the limit on its memory.

use pando_plugin::Call;
use wasmtime::ResourceLimiter;
use wasmtime::component::ResourceTable;

const MOST_TABLE_ELEMENTS: usize = 1 << 20;

pub(crate) struct State {
    pub table: ResourceTable,
    pub call: Call,
    /// The bytes still available for the guest's memories and the values that the host stores for it.
    pub room: usize,
}

impl State {
    pub(crate) fn charge(&mut self, bytes: usize) -> wasmtime::Result<()> {
        self.room = self.room.checked_sub(bytes).ok_or_else(|| wasmtime::Error::msg(Call::out_of_memory()))?;
        Ok(())
    }
}

impl ResourceLimiter for State {
    /// A trap, not a refusal, which the guest would report as a panic.
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.charge(desired.saturating_sub(current)).map(|()| true)
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.charge(desired.saturating_sub(current).saturating_mul(size_of::<usize>()))
            .map(|()| desired <= MOST_TABLE_ELEMENTS)
    }
}
