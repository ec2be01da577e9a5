//! Runs WebAssembly plugins. Every call gets a new instance with no imports but the contract's, so
//! a plugin keeps no state and reaches nothing. Wasmtime starts with the first plugin.

#![warn(clippy::print_stdout, clippy::print_stderr)]

mod compile;
mod contract;
mod imports;
mod instance;
mod state;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use pando_base::{Error, Result};
use pando_plugin::{
    Call, CheckReport, Engine, File, Kind, Manifest, Plugin, PluginFile, RESULT_LIMIT, Reading, Run, Turn, Verdict,
};
use serde::Serialize;
use wasmtime::component::Resource;

pub use crate::compile::OnSlowCompile;
pub use crate::contract::WIT;
use crate::instance::{Guest, Runtime};

pub struct WasmEngine {
    cache: PathBuf,
    on_slow_compile: OnSlowCompile,
    runtime: OnceLock<Result<Arc<Runtime>>>,
}

impl WasmEngine {
    /// Compiled code is kept in `cache`, which must be the user's own: it is run as it is found.
    pub fn new(cache: PathBuf, on_slow_compile: OnSlowCompile) -> Self {
        Self { cache, on_slow_compile, runtime: OnceLock::new() }
    }

    pub fn has_started(&self) -> bool {
        self.runtime.get().is_some()
    }
}

impl Engine for WasmEngine {
    fn extension(&self) -> &'static str {
        "wasm"
    }

    fn kind_unloaded(&self, source: &PluginFile) -> Option<Kind> {
        contract::kind_uncompiled(&source.bytes)
    }

    fn load(&self, source: &PluginFile) -> Result<Vec<Arc<dyn Plugin>>> {
        let runtime = self.runtime.get_or_init(|| Runtime::new().map(Arc::new)).clone()?;
        let labelled = |problem: Error| Error::plugin(format!("{}: {problem}", source.label));
        let component =
            compile::component(&runtime.engine, source, &self.cache, &*self.on_slow_compile).map_err(labelled)?;
        let kind = contract::kind_of(&runtime.engine, &component).map_err(labelled)?;
        let guest = Guest::new(runtime, component, &source.label).map_err(labelled)?;
        guest.check_exports(kind).map_err(labelled)?;
        let manifest = guest.call(&Call::default(), |store, instance| {
            let (manifest,): (Resource<Manifest>,) =
                instance.get_typed_func(&mut *store, "describe")?.call(&mut *store, ())?;
            Ok(store.data_mut().table.delete(manifest)?)
        })?;
        Ok(vec![Arc::new(WasmPlugin { guest, manifest: Manifest { kind, ..manifest } })])
    }
}

struct WasmPlugin {
    guest: Guest,
    manifest: Manifest,
}

impl WasmPlugin {
    /// Lends `input` to an export that answers with one of the host's resources.
    fn ask<I: Clone + Send + 'static, O: Serialize + Send + 'static>(
        &self,
        export: &str,
        input: &I,
        call: &Call,
    ) -> Result<Option<O>> {
        self.guest.call(call, |store, instance| {
            let answer: Option<Resource<O>> = instance::lend(store, instance, export, input.clone())?;
            let answer = answer.map(|answer| store.data_mut().table.delete(answer)).transpose()?;
            if imports::weight(&answer) > RESULT_LIMIT {
                return Err(wasmtime::Error::msg(Call::too_large()));
            }
            Ok(answer)
        })
    }
}

impl Plugin for WasmPlugin {
    fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    fn apply(&self, run: &Run, call: &Call) -> Result<Option<String>> {
        self.guest.call(call, |store, instance| instance::lend(store, instance, "apply", run.clone()))
    }

    fn check(&self, run: &Run, call: &Call) -> Result<Option<CheckReport>> {
        self.ask("check", run, call)
    }

    fn read(&self, file: &File, call: &Call) -> Result<Option<Reading>> {
        self.ask("read-file", file, call)
    }

    fn evaluate(&self, turn: &Turn, call: &Call) -> Result<Option<Verdict>> {
        self.ask("evaluate", turn, call)
    }
}
