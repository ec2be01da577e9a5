//! What the host adds to a plugin's own work, measured with plugins that do next to none.

use std::sync::Arc;

use anyhow::{Result, ensure};
use pando_plugin::{Defaults, Engine, PluginEntry, Registry, Run};
use pando_wasm::WasmEngine;

use super::{Bench, median_ms};
use crate::{cargo, parts_in, root, succeed};

pub(super) fn run(bench: &mut Bench) -> Result<()> {
    let parts = parts_in(bench.folder())?;
    let (folder, target) = (parts.config.places.cwd.join(".pando/plugins"), root().join("target/tmp/guests"));
    crate::add_guest_target()?;
    let build = ["build", "--quiet", "--release", "--example", "filter", "--target", "wasm32-unknown-unknown"];
    succeed(cargo(&build).current_dir(root().join("tests/guests/conformance")).env("CARGO_TARGET_DIR", &target))?;
    let guest = target.join("wasm32-unknown-unknown/release/examples/filter.wasm");
    std::fs::create_dir_all(&folder)?;
    let script = "return { kind = 'filter', commands = { 'x' }, apply = function(run) return run.command end }";
    std::fs::write(folder.join("short.lua"), script)?;

    let registry = || {
        let wasm = Arc::new(WasmEngine::new(parts.config.places.cache.clone(), Box::new(|_| Box::new(()))));
        let engines: Vec<Arc<dyn Engine>> = vec![Arc::new(pando_lua::LuaEngine::default()), wasm.clone()];
        (Registry::new(parts.config.registry_options(), engines, Defaults::default, &parts.notices), wasm)
    };
    let (plugins, wasm) = registry();
    let chains = plugins.current();
    for entry in chains.all() {
        bench.report("a call of a Lua filter, with 1 kB", call_ms(entry)?, "ms", None);
    }
    bench.report("starts of wasmtime without a WASM plugin", f64::from(u8::from(wasm.has_started())), "", Some(0.0));

    let started = std::time::Instant::now();
    let entry = plugins.load(&guest)?.remove(0);
    let first_load = started.elapsed().as_secs_f64() * 1e3;
    bench.report("the first load of a Rust guest, which compiles it", first_load, "ms", None);
    bench.report("a call of a Rust guest, with 1 kB", call_ms(&entry)?, "ms", None);
    let load = median_ms(51, || registry().0.load(&guest));
    bench.report("starting wasmtime and loading that guest from the cache", load, "ms", None);
    bench.report("  as a ratio to the first load", load / first_load, "×", Some(0.1));
    Ok(())
}

fn call_ms(entry: &PluginEntry) -> Result<f64> {
    let run = Run { command: "x".into(), output: "a line of output\n".repeat(60).into(), ..Run::default() };
    let mut call = entry.call(run.output.len());
    call.settings = serde_json::json!({ "act": "count" });
    ensure!(entry.apply(&run, &call)?.is_some(), "{} gave no answer", entry.source.label);
    Ok(median_ms(501, || entry.apply(&run, &call)))
}
