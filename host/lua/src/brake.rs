//! Stops a VM from another thread.
//!
//! Luau calls its interrupt at every loop, call and step of a pattern, which costs about half of a
//! filter's time. So the interrupt is unhooked while a call has time left, and hooked in when it
//! has none. `lua.h` allows setting it from any thread.

use std::ffi::c_int;
use std::sync::Arc;

use mlua::{Lua, ffi};
use parking_lot::Mutex;

type Interrupt = unsafe extern "C-unwind" fn(*mut ffi::lua_State, c_int);

#[derive(Clone, Default)]
pub(crate) struct Brake(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    is_pulled: bool,
    /// The address of a live VM's callbacks, and the interrupt that was taken from them.
    fitted: Option<(usize, Interrupt)>,
}

/// Keeps the VM alive for as long as the brake points into it.
pub(crate) struct Fitted(Brake, #[expect(dead_code, reason = "held, not read")] Lua);

impl Drop for Fitted {
    fn drop(&mut self) {
        self.0.0.lock().fitted = None;
    }
}

#[expect(unsafe_code, reason = "mlua cannot set an interrupt while the VM runs")]
impl Brake {
    pub(crate) fn fit(&self, lua: &Lua) -> Fitted {
        lua.set_interrupt(|_| Err(mlua::Error::runtime("stopped")));
        let mut state = self.0.lock();
        if !state.is_pulled {
            // SAFETY: the VM is this thread's and idle, and its callbacks live as long as it does.
            let callbacks = lua.exec_raw_lua(|raw| unsafe { &mut *ffi::lua_callbacks(raw.state()) });
            state.fitted = callbacks
                .interrupt
                .take()
                .map(|interrupt| (std::ptr::from_mut(callbacks).expose_provenance(), interrupt));
        }
        Fitted(self.clone(), lua.clone())
    }

    pub(crate) fn pull(&self) {
        let mut state = self.0.lock();
        state.is_pulled = true;
        if let Some((address, interrupt)) = state.fitted {
            let callbacks = std::ptr::with_exposed_provenance_mut::<ffi::lua_Callbacks>(address);
            // SAFETY: `Fitted` clears the address under this lock before the VM can be closed.
            unsafe { (&raw mut (*callbacks).interrupt).write_volatile(Some(interrupt)) };
        }
    }
}
