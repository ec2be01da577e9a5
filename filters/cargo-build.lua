local cargo = require("pando.cargo")
local checks = require("pando.checks")
local pando = require("pando")

local FLAGS = cargo.flags({
  neutral = "--no-deps --open --allow-dirty --allow-staged",
  widening = "-D --deny -Dwarnings -W --warn --tests --benches --examples",
  valued = "-D --deny -W --warn -A --allow",
})
local TOOLS = { b = "build", build = "build", c = "check", check = "check", doc = "doc", clippy = "clippy" }
local RUNS_TESTS = pando.regex([[(?m)^(running [0-9]+ tests?$| +Starting [0-9]+ tests? across )]])

local function check(run)
  local tool, finished, failure = run.argv[1] == "cargo" and TOOLS[run.argv[2]], nil, nil
  local text = pando.plain(run.output)
  for _, line in ipairs(pando.lines(text)) do
    finished = line:match("^    Finished .* target%(s%) in .*") or finished
    -- Once the build has finished, other errors are those of the next command.
    local other_error = tool and not finished and line:match("^error[:%[].*") or nil
    failure = line:match("^error: could not %a+ `.*") or failure or other_error
  end
  if text:find("error: no such command: ", 1, true) or text:find("error: 'cargo%-clippy' is not installed") then
    return nil
  elseif tool and not checks.not_found(run) then
    return {
      kind = tool == "clippy" and "lint" or "build",
      tool = "cargo " .. tool,
      passed = checks.passed(run, failure, finished),
      summary = failure or finished,
      selection = checks.selection(run.argv, FLAGS),
    }
  elseif (failure or finished) and not RUNS_TESTS:test(text) then
    -- Under `cargo run` or a script, the exit code is another program's.
    return { kind = "build", tool = "cargo build", passed = not failure, summary = failure or finished }
  end
end

---@type pando.Filter
return {
  kind = "filter",
  name = "cargo-build",
  description = "Drops cargo's progress, and shortens the diagnostics of rustc, rustdoc and clippy",
  exclusive = true,
  commands = { "cargo build", "cargo b", "cargo check", "cargo c", "cargo doc", "cargo clippy" },
  sniff = { [[^ +(Compiling|Checking) [^ ]+ v[0-9]+\.|^    Finished .* target\(s\) in ]], [[^ +--> .*\.rs:[0-9]+:]] },
  composable = true,
  apply = function(run)
    return cargo.shorten(run, { also_at = true })
  end,
  check = check,
  tests = {
    {
      name = "a later command's failure is not the build's",
      command = "cargo build && cargo test --test deep",
      exit_code = 101,
      input = [[
    Finished `test` profile [unoptimized + debuginfo] target(s) in 0.05s
     Running tests/deep.rs (target/debug/deps/deep-ef4ccac4404f336e)

running 2 tests

thread 'overflows' (32090) has overflowed its stack
fatal runtime error: stack overflow, aborting
error: test failed, to rerun pass `--test deep`

Caused by:
  process didn't exit successfully: `/srv/app/target/debug/deps/deep-ef4ccac4404f336e` (signal: 6, SIGABRT: process abort signal)
]],
      check = { kind = "build", passed = true },
    },
    {
      name = "errors keep their labels and suggestions",
      command = "cargo build --features broken",
      exit_code = 101,
      input = [[
   Compiling shop v0.1.0 (/srv/app)
error[E0433]: cannot find type `HashMap` in this scope
 --> src/broken.rs:5:22
  |
5 | pub fn c() { let _ = HashMap::new(); println!("{}", Item); let mut v = vec![Item]; v.sort(); }
  |                      ^^^^^^^ use of undeclared type `HashMap`
  |
help: consider importing this struct
  |
1 + use std::collections::HashMap;
  |

error[E0308]: mismatched types
 --> src/broken.rs:3:34
  |
3 | pub fn a() -> u32 { let n: u32 = "1"; take(n, 2); missing(n) }
  |                            ---   ^^^ expected `u32`, found `&str`
  |                            |
  |                            expected due to this

Some errors have detailed explanations: E0061, E0277, E0308, E0382, E0425, E0433.
For more information about an error, try `rustc --explain E0061`.
error: could not compile `shop` (lib) due to 8 previous errors
]],
      expected = [[
src/broken.rs:5:22: error: cannot find type `HashMap` in this scope [E0433]
  | pub fn c() { let _ = HashMap::new(); println!("{}", Item); let mut v = vec![Item]; v.sort(); }
  use of undeclared type `HashMap`
  help: consider importing this struct
    use std::collections::HashMap;
src/broken.rs:3:34: error: mismatched types [E0308]
  | pub fn a() -> u32 { let n: u32 = "1"; take(n, 2); missing(n) }
  expected `u32`, found `&str`
  expected due to this
error: could not compile `shop` (lib) due to 8 previous errors
]],
      check = { kind = "build", tool = "cargo build", passed = false },
    },
    {
      name = "clippy warns",
      command = "cargo clippy --features warn",
      input = [[
    Checking shop v0.1.0 (/srv/app)
warning: unused import: `std::collections::HashMap`
 --> src/warn.rs:1:5
  |
1 | use std::collections::HashMap;
  |     ^^^^^^^^^^^^^^^^^^^^^^^^^
  |
  = note: `#[warn(unused_imports)]` (part of `#[warn(unused)]`) on by default

warning: unused import: `std::fmt`
 --> src/warn.rs:2:5
  |
2 | use std::fmt;
  |     ^^^^^^^^

warning: length comparison to zero
 --> src/warn.rs:6:8
  |
6 |     if v.len() == 0 { return 0; }
  |        ^^^^^^^^^^^^ help: using `is_empty` is clearer and more explicit: `v.is_empty()`
  |
  = help: for further information visit https://rust-lang.github.io/rust-clippy/rust-1.95.0/index.html#len_zero
  = note: `#[warn(clippy::len_zero)]` on by default

warning: `shop` (lib) generated 12 warnings (run `cargo clippy --fix --lib -p shop -- ` to apply 6 suggestions)
    Finished `dev` profile [unoptimized + debuginfo] target(s) in 0.24s
]],
      expected = [[
src/warn.rs:1: warning: unused import: `std::collections::HashMap` [unused_imports]
src/warn.rs:2: warning: unused import: `std::fmt`
src/warn.rs:6: warning: length comparison to zero [clippy::len_zero]
  help: using `is_empty` is clearer and more explicit: `v.is_empty()`
warning: `shop` (lib) generated 12 warnings
    Finished `dev` profile [unoptimized + debuginfo] target(s) in 0.24s
]],
      check = { kind = "lint", tool = "cargo clippy", passed = true },
    },
    {
      name = "the exit code of `cargo run` is not the build's",
      command = "cargo run",
      exit_code = 101,
      input = [[
    Finished `dev` profile [unoptimized + debuginfo] target(s) in 0.02s
     Running `target/debug/shop`
starting

thread 'main' (32117) panicked at src/lib.rs:11:15:
called `Result::unwrap()` on an `Err` value: ParseIntError { kind: InvalidDigit }
]],
      check = { kind = "build", passed = true },
    },
  },
}
