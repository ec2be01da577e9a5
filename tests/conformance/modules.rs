//! WebAssembly files that are small enough to write as text: wrong ones, and the cache.

use std::fs;

use crate::support::*;

/// An evaluator named `tiny` that completes every goal.
const EVALUATOR: &str = r#"(component
  (import "pando:plugin/host@1.0.0" (instance $host
    (export "manifest" (type $manifest (sub resource)))
    (export "[constructor]manifest" (func (param "name" string) (result (own $manifest))))))
  (import "pando:plugin/evaluating@1.0.0" (instance $evaluating
    (export "turn" (type (sub resource)))
    (export "verdict" (type $verdict (sub resource)))
    (export "[static]verdict.completed" (func (result (own $verdict))))))
  (alias export $host "manifest" (type $manifest))
  (alias export $evaluating "turn" (type $turn))
  (alias export $evaluating "verdict" (type $verdict))
  (core module $data (memory (export "memory") 1) (data (i32.const 0) "tiny"))
  (core instance $data (instantiate $data))
  (alias core export $data "memory" (core memory $memory))
  (core func $describe (canon lower (func $host "[constructor]manifest") (memory $memory)))
  (core func $completed (canon lower (func $evaluating "[static]verdict.completed")))
  (core func $drop (canon resource.drop $turn))
  (core module $code
    (import "" "memory" (memory 1))
    (import "" "describe" (func $describe (param i32 i32) (result i32)))
    (import "" "completed" (func $completed (result i32)))
    (import "" "drop" (func $drop (param i32)))
    (func (export "describe") (result i32) (call $describe (i32.const 0) (i32.const 4)))
    (func (export "evaluate") (param i32) (result i32)
      (call $drop (local.get 0))
      (i32.store (i32.const 8) (i32.const 1))
      (i32.store (i32.const 12) (call $completed))
      (i32.const 8)))
  (core instance $code (instantiate $code (with "" (instance
    (export "memory" (memory $memory)) (export "describe" (func $describe))
    (export "completed" (func $completed)) (export "drop" (func $drop))))))
  (func (export "describe") (result (own $manifest)) (canon lift (core func $code "describe")))
  (func (export "evaluate") (param "turn" (borrow $turn)) (result (option (own $verdict)))
    (canon lift (core func $code "evaluate") (memory $memory))))"#;

fn with_plugin(wat: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write(".pando.toml", "[Bash]\nOutputFilterPaths = ['tiny.wasm']");
    scratch.write("tiny.wasm", wat::parse_str(wat).unwrap());
    scratch.write("tiny.tests.toml", "[[tests]]\nturn = {}\nexpected.status = 'completed'");
    scratch
}

#[test]
fn a_listed_evaluator_replaces_the_default() {
    let (ran, _) = with_plugin(EVALUATOR).play(&["--goal", "Be elegant"], [say("Thinking.")]);
    assert_eq!([&ran.json()["status"], &ran.json()["evaluator"]], ["completed", "tiny"]);
}

#[test]
fn what_is_wrong_with_a_file_is_named() {
    for (wat, problem) in [
        (r#"(component (import "wasi:cli/stdout@0.2.0" (instance)))"#, "it imports wasi:cli/stdout@0.2.0"),
        (r#"(module (import "wasi_snapshot_preview1" "fd_write" (func)))"#, "it imports wasi_snapshot_preview1"),
        (r#"(module (func (export "evaluate")))"#, "none of the worlds"),
        (&EVALUATOR.replace("@1.0.0", "@2.0.0"), "version 2.0.0, and this pando has 1.0.0"),
        (&EVALUATOR.replace(r#""evaluate""#, r#""judge""#), "it exports describe, judge, which is none of the worlds"),
        (&EVALUATOR.replace(r#""evaluate""#, r#""read-file""#), "it does not fit its world"),
        (&EVALUATOR.replace("verdict.completed", "verdict.postponed"), "may be built for a newer one"),
        (&EVALUATOR.replace("verdict.completed", "verdict.postponed"), "verdict.postponed"),
    ] {
        let listing = with_plugin(wat).pando(&["plugin", "list", "--json"]).json();
        assert_has(listing["failures"][0]["error"].as_str().unwrap_or_default(), problem);
    }
    let scratch = with_plugin(EVALUATOR);
    for (bytes, problem) in [(&b"text"[..], "not a WebAssembly file"), (b"\0asm\r\0\x01\0\x01", "does not compile")] {
        scratch.write("tiny.wasm", bytes);
        assert_has(scratch.pando(&["plugin", "test", "tiny.wasm"]).out, problem);
    }
}

#[test]
fn compiled_code_is_cached_for_the_user_and_rebuilt_if_damaged() {
    use std::os::unix::fs::MetadataExt;
    let scratch = with_plugin(EVALUATOR);
    let passes = || assert_has(scratch.pando(&["plugin", "test", "tiny"]).ok(), "1 passed");
    passes();
    let cached = fs::read_dir(scratch.home.join(".cache/pando/wasm")).unwrap().next().unwrap().unwrap().path();
    let (code, inode) = (fs::read(&cached).unwrap(), cached.metadata().unwrap().ino());
    passes();
    assert_eq!(cached.metadata().unwrap().ino(), inode, "it was compiled again");
    let mut flipped = code.clone();
    flipped[code.len() / 2] ^= 1;
    for damaged in [&flipped[..], &code[..100], b""] {
        fs::write(&cached, damaged).unwrap();
        passes();
        assert!(fs::read(&cached).unwrap() == code, "it was not rebuilt");
    }
}

#[test]
fn wasmtime_starts_with_the_first_plugin_that_needs_it() {
    use std::sync::Arc;
    let scratch = Scratch::new();
    scratch.write(".pando/plugins/a.lua", "return { kind = 'read', read = function() end }");
    let parts = super::parts_in(&scratch);
    let wasm = Arc::new(pando_wasm::WasmEngine::new(scratch.home.clone(), Box::new(|_| Box::new(()))));
    let engines = vec![Arc::new(pando_lua::LuaEngine::default()) as _, wasm.clone() as _];
    let plugins =
        pando_plugin::Registry::new(parts.config.registry_options(), engines, Default::default, &parts.notices);
    assert_eq!((plugins.current().all().count(), wasm.has_started()), (1, false));
    scratch.write(".pando/plugins/tiny.wasm", wat::parse_str(EVALUATOR).unwrap());
    assert_eq!((plugins.current().all().count(), wasm.has_started()), (2, true));
}
