//! Stops a VM from another thread.
//!
//! Luau calls its interrupt at every loop, call and step of a pattern, which costs about half of a
//! filter's time. So the interrupt is unhooked while a call has time left, and hooked in when it
//! has none. `lua.h` allows setting it from any thread.

use std::ffi::c_int;
use std::sync::Arc;

use mlua::{Lua, ffi};
use parking_lot::Mutex;

type Callback = unsafe extern "C-unwind" fn(*mut ffi::lua_State, c_int);

#[derive(Clone, Default)]
pub(crate) struct Interrupt(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    is_triggered: bool,
    /// The address of a live VM's callbacks, and the interrupt that was taken from them.
    attached: Option<(usize, Callback)>,
}

/// Keeps the VM alive for as long as the interrupt points into it.
pub(crate) struct Attached(Interrupt, #[expect(dead_code, reason = "held, not read")] Lua);

impl Drop for Attached {
    fn drop(&mut self) {
        self.0.0.lock().attached = None;
    }
}

#[expect(unsafe_code, reason = "mlua cannot set an interrupt while the VM runs")]
impl Interrupt {
    pub(crate) fn attach(&self, lua: &Lua) -> Attached {
        lua.set_interrupt(|_| Err(mlua::Error::runtime("stopped")));
        let mut state = self.0.lock();
        if !state.is_triggered {
            // SAFETY: the VM is this thread's and idle, and its callbacks live as long as it does.
            let callbacks = lua.exec_raw_lua(|raw| unsafe { &mut *ffi::lua_callbacks(raw.state()) });
            state.attached = callbacks
                .interrupt
                .take()
                .map(|interrupt| (std::ptr::from_mut(callbacks).expose_provenance(), interrupt));
        }
        Attached(self.clone(), lua.clone())
    }

    pub(crate) fn trigger(&self) {
        let mut state = self.0.lock();
        state.is_triggered = true;
        if let Some((address, interrupt)) = state.attached {
            let callbacks = std::ptr::with_exposed_provenance_mut::<ffi::lua_Callbacks>(address);
            // SAFETY: `Attached` clears the address under this lock before the VM can be closed.
            unsafe { (&raw mut (*callbacks).interrupt).write_volatile(Some(interrupt)) };
        }
    }
}
