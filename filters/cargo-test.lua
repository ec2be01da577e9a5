local cargo = require("pando.cargo")
local failures = require("pando.failures")
local frames = require("pando.frames")
local pando = require("pando")
local tests = require("pando.tests")

local FLAGS = cargo.flags({
  neutral = "--nocapture --no-capture --show-output --no-fail-fast --test-threads --format",
  widening = "--include-ignored",
  valued = "--test-threads --format --skip",
})
local RESULT = [[^test result: (ok|FAILED)\. [0-9]+ passed; ]]
local NOISE = pando.regex({
  [[^test .+ \.\.\. (ok( <[0-9.]+s>)?|ignored(, .*)?)$]],
  [[^([.iF]+( [0-9]+/[0-9]+)?| [0-9]+/[0-9]+|ok|failures:|stderr:|stack backtrace:|)$]],
  [[^note: (run with `RUST_BACKTRACE=1`|Some details are omitted, run with `RUST_BACKTRACE=full`)]],
})
local SUITE = pando.regex([[^ +(?:Running .*[/\\]([^ /\\]+)-[0-9a-f]{16}(?:\.exe)?\)?|(Doc-tests [^ ]+))$]])
local FAILED = pando.regex([[^(?:test )?(.+?)(?: - should panic| - compile(?: fail)?)? (?:\.\.\.|---) FAILED$]])

local function failed_test(line)
  return line:sub(-7) == " FAILED" and FAILED:match(line) or nil
end

local function short_result(line, suite)
  local short = line:gsub("; finished in .*", ""):gsub("; 0 ignored", ""):gsub("; 0 measured", "")
  return short:gsub("; 0 filtered out", "") .. (suite and " (" .. suite .. ")" or "")
end

-- A failing test is named up to four times: as it ends, above its output, by its panic and in a list.
local function append_suite(kept, lines)
  local failed, has_output, current = {}, {}, nil
  for _, line in ipairs(lines) do
    has_output[line:match("^%-%-%-%- (.+) stdout %-%-%-%-$") or ""] = true
  end
  for _, line in ipairs(lines) do
    local name, heading = failed_test(line), line:match("^%-%-%-%- (.+) stdout %-%-%-%-$")
    local thread, panic = line:match("^thread '([^']*)' [(%d) ]*(panicked at .*)")
    current = heading or current
    if name then
      failed[name] = true
      kept[#kept + 1] = not has_output[name] and line or nil
    elseif failed[heading] then
      kept[#kept + 1] = "FAILED " .. heading
    elseif panic and thread == current then
      kept[#kept + 1] = panic
    elseif not NOISE:test(line) and not failed[line:match("^    (.+)")] then
      kept[#kept + 1] = line
    end
  end
end

local LAYOUT = {
  name = function(line)
    return line:match("^FAILED (.+)")
  end,
  ends = function(line)
    return line:find("^test result: ") or line:find("^unfinished: ")
  end,
}

local function apply(run)
  local lines = frames.fold(pando.lines(cargo.shorten(run, { also_at = true })))
  local any_ran = run.output:find(" [1-9]%d* passed; ") or run.output:find(" [1-9]%d* failed; ")
  local kept, body, suite, after_own_line = {}, nil, nil, true
  for _, line in ipairs(lines) do
    local binary, doc_tests = SUITE:match(line)
    local starts, ends = line:find("^running %d+ tests?$"), line:find("^test result: %a+%. %d+ passed; ")
    local is_own = binary or doc_tests or starts or ends or line:find("^    Finished .* target%(s%) in ")
    if body and is_own then
      append_suite(kept, body)
    end
    if is_own then
      body, suite = starts and {} or nil, binary or doc_tests or suite
      local is_empty = any_ran and line:find("^test result: ok%. 0 passed; 0 failed; 0 ignored")
      kept[#kept + 1] = ends and not is_empty and short_result(line, suite) or nil
    elseif body then
      body[#body + 1] = line
    elseif line ~= "" or not after_own_line then
      kept[#kept + 1] = line
    end
    after_own_line = is_own
  end
  if body then
    kept[#kept + 1] = "unfinished: " .. (suite or "the last suite")
    append_suite(kept, body)
  end
  return pando.join(failures.fold(kept, LAYOUT))
end

local function check(run)
  if pando.has_flag(run.argv, "--no-run", "--list") then
    return nil
  end
  local results, counts, listing = { tool = "cargo test", flags = FLAGS, failures = {} }, nil, false
  local is_result, is_unfinished = pando.regex(RESULT), false
  for _, line in ipairs(pando.lines(run.output)) do
    local listed = listing and line:match("^    (%S.*)")
    results.failures[#results.failures + 1] = listed or failed_test(line)
    listing = listed or line == "failures:"
    if is_result:test(line) then
      -- The summary is that of the first suite that failed, or else of the last that ran a test.
      local replaces = not results.summary or not results.failed and not line:find("ok. 0 passed", 1, true)
      counts, results.summary, is_unfinished = tests.counts(line, counts), replaces and line or results.summary, false
      results.failed, results.count = results.failed or counts.failed > 0, counts.passed + counts.failed
    end
    is_unfinished = is_unfinished or line:find("^running %d+ tests?$") or SUITE:test(line)
    results.failed = results.failed
      or line:find("^error: could not compile")
      or line:find("^error: %a*test failed")
      or line:find("^error: %d+ targets? failed")
  end
  -- Each suite has its own summary, so the start of the output proves nothing about the rest.
  if is_unfinished then
    results.summary = nil
  end
  return tests.check(run, results)
end

---@type pando.Filter
return {
  kind = "filter",
  name = "cargo-test",
  description = "Keeps each failure with its output, compiler errors and each suite's result",
  exclusive = true,
  commands = { "cargo test", "cargo t" },
  sniff = { RESULT, [[^running [0-9]+ tests?$]] },
  composable = true,
  apply = function(run)
    return pando.has_flag(run.argv, "--no-run", "--list") and cargo.shorten(run, { also_at = true }) or apply(run)
  end,
  check = check,
  tests = {
    {
      name = "several suites pass",
      command = "cargo test good",
      input = [[
   Compiling shop v0.1.0 (/srv/app)
    Finished `test` profile [unoptimized + debuginfo] target(s) in 2.95s
     Running unittests src/lib.rs (target/debug/deps/shop-507999230d6984fa)

running 4 tests
test tests::good_panics - should panic ... ok
test tests::good_remote ... ignored, needs a server
test tests::good_sum ... ok
test tests::good_empty ... ok

test result: ok. 3 passed; 0 failed; 1 ignored; 0 measured; 4 filtered out; finished in 0.00s

     Running unittests src/main.rs (target/debug/deps/shop-17fae50b33798147)

running 0 tests

test result: ok. 0 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.00s

     Running tests/deep.rs (target/debug/deps/deep-ef4ccac4404f336e)

running 1 test
test good_shallow ... ok

test result: ok. 1 passed; 0 failed; 0 ignored; 0 measured; 1 filtered out; finished in 0.00s

]],
      expected = [[
test result: ok. 3 passed; 0 failed; 1 ignored; 4 filtered out (shop)
test result: ok. 1 passed; 0 failed; 1 filtered out (deep)
]],
      check = { kind = "test", passed = true, count = 4, selection = { "good" } },
    },
    {
      name = "panics, a returned error and prints",
      command = "cargo test --lib",
      exit_code = 101,
      input = [[
    Finished `test` profile [unoptimized + debuginfo] target(s) in 0.04s
     Running unittests src/lib.rs (target/debug/deps/shop-507999230d6984fa)

running 8 tests
test tests::bad_no_panic - should panic ... FAILED
test tests::bad_parse ... FAILED
test tests::bad_result ... FAILED
test tests::bad_sum ... FAILED
test tests::good_empty ... ok
test tests::good_remote ... ignored, needs a server
test tests::good_panics - should panic ... ok
test tests::good_sum ... ok

failures:

---- tests::bad_no_panic stdout ----
note: test did not panic as expected at src/lib.rs:41:8
---- tests::bad_parse stdout ----

thread 'tests::bad_parse' (31999) panicked at src/lib.rs:11:15:
called `Result::unwrap()` on an `Err` value: ParseIntError { kind: InvalidDigit }
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace

---- tests::bad_result stdout ----
Error: "no stock"

---- tests::bad_sum stdout ----
cart: [1, 2]

thread 'tests::bad_sum' (32001) panicked at src/lib.rs:35:9:
assertion `left == right` failed: two items
  left: 3
 right: 4


failures:
    tests::bad_no_panic
    tests::bad_parse
    tests::bad_result
    tests::bad_sum

test result: FAILED. 3 passed; 4 failed; 1 ignored; 0 measured; 0 filtered out; finished in 0.01s

error: test failed, to rerun pass `--lib`
]],
      expected = [[
FAILED tests::bad_no_panic
note: test did not panic as expected at src/lib.rs:41:8
FAILED tests::bad_parse
panicked at src/lib.rs:11:15:
called `Result::unwrap()` on an `Err` value: ParseIntError { kind: InvalidDigit }
FAILED tests::bad_result
Error: "no stock"
FAILED tests::bad_sum
cart: [1, 2]
panicked at src/lib.rs:35:9:
assertion `left == right` failed: two items
  left: 3
 right: 4
test result: FAILED. 3 passed; 4 failed; 1 ignored (shop)
error: test failed, to rerun pass `--lib`
]],
      check = { passed = false, count = 7, summary = "...3 passed; 4 failed..." },
    },
    {
      name = "a crash leaves no summary",
      command = "cargo test --test deep -- --test-threads=1",
      exit_code = 101,
      input = [[
    Finished `test` profile [unoptimized + debuginfo] target(s) in 0.06s
     Running tests/deep.rs (target/debug/deps/deep-ef4ccac4404f336e)

running 2 tests
test good_shallow ... ok
test overflows ... 
thread 'overflows' (32098) has overflowed its stack
fatal runtime error: stack overflow, aborting
error: test failed, to rerun pass `--test deep`

Caused by:
  process didn't exit successfully: `/srv/app/target/debug/deps/deep-ef4ccac4404f336e --test-threads=1` (signal: 6, SIGABRT: process abort signal)
]],
      expected = [[
unfinished: deep
test overflows ... 
thread 'overflows' (32098) has overflowed its stack
fatal runtime error: stack overflow, aborting
error: test failed, to rerun pass `--test deep`
Caused by:
  process didn't exit successfully: `/srv/app/target/debug/deps/deep-ef4ccac4404f336e --test-threads=1` (signal: 6, SIGABRT: process abort signal)
]],
      check = { passed = false, summary = "none" },
    },
    {
      name = "a failing doc test behind a pipe",
      command = "cargo test --doc 2>&1 | tail -30",
      input = [[
    Finished `test` profile [unoptimized + debuginfo] target(s) in 0.02s
   Doc-tests shop

running 2 tests
test src/lib.rs - total (line 4) ... FAILED
test src/lib.rs - total (line 1) ... ok

failures:

---- src/lib.rs - total (line 4) stdout ----
Test executable failed (exit status: 101).

stderr:

thread 'main' (32079) panicked at src/lib.rs:5:1:
assertion `left == right` failed
  left: 1
 right: 2
note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace



failures:
    src/lib.rs - total (line 4)

test result: FAILED. 1 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.93s

error: doctest failed, to rerun pass `--doc`
]],
      check = { passed = false, failures = { "src/lib.rs - total (line 4)" } },
    },
    {
      name = "no test matches",
      command = "cargo test nothing",
      input = [[
    Finished `test` profile [unoptimized + debuginfo] target(s) in 0.04s
     Running unittests src/lib.rs (target/debug/deps/shop-507999230d6984fa)

running 0 tests

test result: ok. 0 passed; 0 failed; 0 ignored; 0 measured; 8 filtered out; finished in 0.00s

     Running unittests src/main.rs (target/debug/deps/shop-17fae50b33798147)

running 0 tests

test result: ok. 0 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.00s

     Running tests/deep.rs (target/debug/deps/deep-ef4ccac4404f336e)

running 0 tests

test result: ok. 0 passed; 0 failed; 0 ignored; 0 measured; 2 filtered out; finished in 0.00s

]],
      expected = [[
test result: ok. 0 passed; 0 failed; 8 filtered out (shop)
test result: ok. 0 passed; 0 failed (shop)
test result: ok. 0 passed; 0 failed; 2 filtered out (deep)
]],
      check = { passed = "none", count = 0 },
    },
    {
      name = "equal failures share an entry",
      command = "cargo test",
      exit_code = 101,
      input = [[
running 2 tests
test reads ... FAILED
test writes ... FAILED

failures:

---- reads stdout ----

thread 'reads' panicked at src/db.rs:4:5:
no database

---- writes stdout ----

thread 'writes' panicked at src/db.rs:4:5:
no database

failures:
    reads
    writes

test result: FAILED. 0 passed; 2 failed; 0 ignored; 0 measured; 0 filtered out; finished in 0.00s
]],
      expected = [[
FAILED reads
panicked at src/db.rs:4:5:
no database
The same failure in writes
test result: FAILED. 0 passed; 2 failed
]],
    },
  },
}
