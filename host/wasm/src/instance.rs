//! One call of a guest, under limits of time and memory.

use std::sync::{Arc, mpsc};
use std::time::Instant;

use pando_base::{Error, Result, text};
use pando_plugin::{Call, CheckReport, File, Kind, MEMORY_LIMIT, Manifest, Reading, Run, Turn, Verdict};
use wasmtime::component::{Component, HasSelf, Instance, InstancePre, Lift, Linker, Resource, ResourceTable};
use wasmtime::{Engine, Store, Trap, UpdateDeadline};

use crate::imports;
use crate::state::State;

const MOST_RESOURCES: usize = 1 << 20;

pub(crate) struct Runtime {
    pub engine: Engine,
    linker: Linker<State>,
}

impl Runtime {
    pub(crate) fn new() -> Result<Self> {
        let start = || {
            let engine = Engine::new(wasmtime::Config::new().epoch_interruption(true))?;
            let mut linker = Linker::new(&engine);
            imports::Imports::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;
            wasmtime::Result::<_>::Ok(Self { engine, linker })
        };
        start().map_err(|cause| Error::plugin(format!("cannot start the WebAssembly engine: {cause:#}")))
    }
}

pub(crate) struct Guest {
    runtime: Arc<Runtime>,
    ready: InstancePre<State>,
    label: String,
}

impl Guest {
    pub(crate) fn new(runtime: Arc<Runtime>, component: Component, label: &str) -> Result<Self> {
        let ready = runtime.linker.instantiate_pre(&component).map_err(|cause| {
            Error::plugin(format!(
                "it needs something that this pando's contract lacks, so it may be built for a newer one: {}",
                text::brief(&format!("{cause:#}"), 400)
            ))
        })?;
        Ok(Self { runtime, ready, label: label.to_owned() })
    }

    /// Fails if an export has the name of the world's, but another type.
    pub(crate) fn check_exports(&self, kind: Kind) -> Result<()> {
        type Takes<T> = (Resource<T>,);
        type Gives<T> = (Option<Resource<T>>,);
        let checked = self.run(&Call::default(), |store, instance| {
            instance.get_typed_func::<(), (Resource<Manifest>,)>(&mut *store, "describe")?;
            match kind {
                Kind::Filter => {
                    instance.get_typed_func::<Takes<Run>, (Option<String>,)>(&mut *store, "apply")?;
                    instance.get_typed_func::<Takes<Run>, Gives<CheckReport>>(store, "check").map(drop)
                }
                Kind::Read => instance.get_typed_func::<Takes<File>, Gives<Reading>>(store, "read-file").map(drop),
                Kind::Evaluator => instance.get_typed_func::<Takes<Turn>, Gives<Verdict>>(store, "evaluate").map(drop),
                Kind::Commands | Kind::Checks => Ok(()),
            }
        });
        checked.map_err(|cause| {
            Error::plugin(format!(
                "it does not fit its world in pando:plugin: {}",
                text::brief(&format!("{cause:#}"), 400)
            ))
        })
    }

    pub(crate) fn call<T>(
        &self,
        call: &Call,
        work: impl FnOnce(&mut Store<State>, Instance) -> wasmtime::Result<T>,
    ) -> Result<T> {
        self.run(call, work).map_err(|cause| {
            let problem = match cause.downcast_ref::<Trap>() {
                Some(Trap::Interrupt) => call.out_of_time(),
                Some(Trap::StackOverflow) => "stack overflow".to_owned(),
                Some(trap) => crash(trap, call.logged().pop()),
                None => cause.root_cause().to_string(),
            };
            Error::plugin(format!("{}: {}", self.label, text::brief(&problem, 1000)))
        })
    }

    fn run<T>(
        &self,
        call: &Call,
        work: impl FnOnce(&mut Store<State>, Instance) -> wasmtime::Result<T>,
    ) -> wasmtime::Result<T> {
        let mut table = ResourceTable::new();
        table.set_max_capacity(MOST_RESOURCES);
        let state = State { table, call: call.clone(), room: MEMORY_LIMIT };
        let (mut store, deadline) = (Store::new(&self.runtime.engine, state), Instant::now() + call.time_limit);
        store.limiter(|state| state);
        store.set_hostcall_fuel(MEMORY_LIMIT);
        // The whole engine shares one epoch, so another call's timeout triggers this callback too.
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(move |_| {
            Ok(if Instant::now() < deadline { UpdateDeadline::Continue(1) } else { UpdateDeadline::Interrupt })
        });
        let ((_alarm, ended), engine, mut wait) = (mpsc::channel::<()>(), self.runtime.engine.clone(), call.time_limit);
        std::thread::Builder::new().name("wasm alarm".into()).spawn(move || {
            while ended.recv_timeout(wait) == Err(mpsc::RecvTimeoutError::Timeout) {
                engine.increment_epoch();
                wait = std::time::Duration::from_millis(10);
            }
        })?;
        let instance = self.ready.instantiate(&mut store)?;
        work(&mut store, instance)
    }
}

/// A guest's panic message is lost unless it logs it.
fn crash(trap: &Trap, last_logged: Option<String>) -> String {
    let what = if *trap == Trap::UnreachableCodeReached { "it crashed".to_owned() } else { trap.to_string() };
    let Some(last) = last_logged else { return what };
    format!("{what} after it logged: {}", last.trim().trim_start_matches("panicked at ").replace('\n', " "))
}

/// Calls an export with a borrow of `input`.
pub(crate) fn lend<I: Send + 'static, O: Lift + 'static>(
    store: &mut Store<State>,
    instance: Instance,
    export: &str,
    input: I,
) -> wasmtime::Result<O> {
    let input = Resource::<I>::new_borrow(store.data_mut().table.push(input)?.rep());
    Ok(instance.get_typed_func::<_, (O,)>(&mut *store, export)?.call(store, (input,))?.0)
}
