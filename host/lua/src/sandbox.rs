//! A VM with nothing but pure functions in it, under limits of time and memory.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use mlua::{Function, Lua, LuaOptions, StdLib, Table, Value, Variadic};
use pando_base::{Error, Result, text};
use pando_plugin::{Call, MEMORY_LIMIT};

use crate::bytecode::{compile_file, load};
use crate::interrupt::Interrupt;
use crate::library::Shared;
use crate::own_modules::OwnModules;

/// How long a call that was told to stop may take to say where it was.
const GRACE: Duration = Duration::from_millis(200);
const STACK_BYTES: usize = 32 << 20;
const IMPURE_GLOBALS: [&str; 6] = ["collectgarbage", "gcinfo", "getfenv", "loadstring", "newproxy", "setfenv"];

#[derive(Clone)]
pub(crate) struct Script {
    label: Arc<str>,
    bytecode: Arc<[u8]>,
    pub modules: Arc<OwnModules>,
    shared: Arc<Shared>,
}

impl Script {
    pub(crate) fn compile(label: &str, source: &str, shared: Arc<Shared>) -> Result<Self> {
        Ok(Self { label: label.into(), bytecode: compile_file(label, source)?, modules: Arc::default(), shared })
    }

    /// Evaluates the script in a new VM and hands `work` the table that it returns. A failure
    /// that has no line of its own is put at the start of `function`.
    pub(crate) fn run<T: Send + 'static>(
        &self,
        call: &Call,
        function: Option<&'static str>,
        work: impl FnOnce(&Lua, Table) -> mlua::Result<T> + Send + 'static,
    ) -> Result<T> {
        self.run_with(
            call,
            function,
            |_| Ok(()),
            |lua, returned| match returned {
                Value::Table(plugin) => work(lua, plugin),
                _ => Err(mlua::Error::runtime("a plugin must end with `return { kind = … }`")),
            },
        )
    }

    /// The same for a script that returns anything, with globals that `prepare` gives it.
    pub(crate) fn run_with<T: Send + 'static>(
        &self,
        call: &Call,
        function: Option<&'static str>,
        prepare: fn(&Lua) -> mlua::Result<()>,
        work: impl FnOnce(&Lua, Value) -> mlua::Result<T> + Send + 'static,
    ) -> Result<T> {
        let (stop, line) = (Interrupt::default(), Arc::new(AtomicUsize::new(0)));
        let (sender, receiver) = mpsc::channel();
        let (script, lent, stopped, start_line) = (self.clone(), call.clone(), stop.clone(), line.clone());
        let worker = move || {
            let outcome = script.new_vm(&lent).and_then(|lua| {
                let _attached = stopped.attach(&lua);
                prepare(&lua)?;
                let returned = load(&lua, &script.label, &script.bytecode)?;
                let body =
                    returned.as_table().zip(function).and_then(|(plugin, name)| plugin.raw_get::<Function>(name).ok());
                start_line.store(body.and_then(|body| body.info().line_defined).unwrap_or(0), Ordering::Relaxed);
                work(&lua, returned)
            });
            // The receiver is gone if this worker was abandoned after a timeout.
            let _ = sender.send(outcome);
        };
        let spawned = std::thread::Builder::new().name("lua".into()).stack_size(STACK_BYTES).spawn(worker);
        spawned.map_err(|cause| Error::plugin(format!("{}: cannot start a thread: {cause}", self.label)))?;
        let (cause, problem) = match receiver.recv_timeout(call.time_limit) {
            Ok(Ok(result)) => return Ok(result),
            Ok(Err(cause)) => (cause.to_string(), problem_of(&cause)),
            Err(mpsc::RecvTimeoutError::Disconnected) => (String::new(), "the Lua engine stopped".to_owned()),
            Err(mpsc::RecvTimeoutError::Timeout) => {
                stop.trigger();
                let cause = receiver.recv_timeout(GRACE).ok().and_then(|outcome| outcome.err());
                (cause.map(|cause| cause.to_string()).unwrap_or_default(), call.out_of_time())
            }
        };
        Err(self.located(&problem, &cause, line.load(Ordering::Relaxed)))
    }

    fn new_vm(&self, call: &Call) -> mlua::Result<Lua> {
        let libraries = StdLib::STRING | StdLib::TABLE | StdLib::MATH | StdLib::UTF8 | StdLib::BIT | StdLib::COROUTINE;
        let lua = Lua::new_with(libraries, LuaOptions::default())?;
        let globals = lua.globals();
        IMPURE_GLOBALS.iter().try_for_each(|name| globals.raw_remove(*name))?;
        globals.get::<Table>("math")?.get::<Function>("randomseed")?.call::<()>(0)?;
        let log = call.clone();
        let print = move |_: &Lua, parts: Variadic<Value>| {
            let parts: Vec<_> = parts
                .iter()
                .take(32)
                .map(|part| Ok(text::head(&part.to_string()?, 4000).to_owned()))
                .collect::<mlua::Result<_>>()?;
            log.log(&parts.join("\t"));
            Ok(())
        };
        globals.set("print", lua.create_function(print)?)?;
        globals
            .set("require", crate::library::require(&lua, self.shared.clone(), self.modules.clone(), call.clone())?)?;
        lua.sandbox(true)?;
        lua.set_memory_limit(MEMORY_LIMIT)?;
        Ok(lua)
    }

    /// Reports the problem at the first line of this script that the traceback names.
    fn located(&self, problem: &str, traceback: &str, fallback: usize) -> Error {
        let prefix = format!("{}:", self.label);
        if problem.starts_with(&prefix) {
            return Error::plugin(problem);
        }
        let line_after = |rest: &str| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
        match traceback.split(&prefix).skip(1).find_map(line_after).unwrap_or(fallback) {
            0 => Error::plugin(format!("{prefix} {problem}")),
            line => Error::at(&self.label, line, problem),
        }
    }
}

fn problem_of(error: &mlua::Error) -> String {
    match error {
        mlua::Error::MemoryError(_) => Call::out_of_memory(),
        mlua::Error::CallbackError { cause, .. } => problem_of(cause),
        mlua::Error::RuntimeError(message) => {
            text::brief(message.split("\nstack traceback:").next().unwrap_or(message), 600)
        }
        other => text::brief(&other.to_string(), 600),
    }
}
