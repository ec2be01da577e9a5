//! One suite for both engines. Lua takes it here, and a Rust guest in `e2e::guests`.

pub(crate) mod asking;
mod modules;
pub(crate) mod suite;

use pando::wiring::Parts;
use pando_base::Notices;
use pando_config::{Config, Places};
use pando_plugin::Kind;

use crate::support::Scratch;

/// Pando's parts in this process, for calling plugins directly.
fn parts_in(scratch: &Scratch) -> Parts {
    let [config, cache] = ["config", "cache"].map(|name| scratch.home.join(name));
    let places = Places { cwd: scratch.work.clone(), data: scratch.data.clone(), config, cache, ..Places::default() };
    let notices = Notices::default();
    Parts::new(Config::load(places, false, &notices).unwrap(), notices, Default::default())
}

#[test]
fn lua_conforms() {
    suite::run("lua", |kind: Kind| include_str!("plugin.lua").replace("KIND", kind.name()).into_bytes());
    asking::run("lua", include_bytes!("asking.lua"));
}

#[test]
fn what_only_lua_can_get_wrong_is_an_error() {
    let scratch = Scratch::new();
    let parts = parts_in(&scratch);
    for (body, problem) in [
        ("return { status = 'done' }", "unknown variant `done`"),
        ("return true", "what `evaluate` returned is wrong"),
        ("local t = {} t.t = t return t", "nest more than"),
        ("return { status = 'completed', progress = print }", "it holds a function"),
        ("return ('a'):rep(5000):find(('.-a'):rep(9) .. 'b')", "it ran for more than"),
    ] {
        scratch.write("p.lua", format!("return {{ kind = 'evaluator', evaluate = function() {body} end }}"));
        let entry = parts.plugins.load(&scratch.work.join("p.lua")).unwrap().remove(0);
        let error = entry.evaluate(&Default::default(), &entry.call(0)).unwrap_err();
        crate::support::assert_has(error.to_string(), problem);
    }
}

#[test]
fn the_contract_keeps_every_line_that_was_released() {
    let code =
        |wit: &'static str| wit.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("//"));
    let mut today = code(pando_wasm::WIT);
    for released in code(include_str!("../guests/conformance/wit/plugin.wit")) {
        assert!(today.any(|line| line == released), "`{released}` has changed, which needs a new version");
    }
}
