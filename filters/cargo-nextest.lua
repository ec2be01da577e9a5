local cargo = require("pando.cargo")
local frames = require("pando.frames")
local pando = require("pando")
local tests = require("pando.tests")

local SHOWS = "--status-level --final-status-level --failure-output --success-output --test-threads --max-fail"
local FLAGS = cargo.flags({
  skip = 3,
  neutral = SHOWS .. " --no-capture --nocapture --no-fail-fast --fail-fast --hide-progress-bar",
  valued = SHOWS .. " -E --filterset -P --partition --retries --run-ignored",
})
local SUMMARY = [[^ +Summary \[ *[0-9.]+s\] ([0-9][0-9/]* tests? run: .*)$]]
local STATUS = pando.regex([[^ *([A-Z][A-Z0-9 /+-]*) \[[ >]*[0-9.]*s?\] (?:\([ 0-9/─]+\) )?(.+)$]])
local FAILURE = pando.regex([[^(FAIL|LEAK-FAIL|TIMEOUT|ABORT|SIG[A-Z]+|XFAIL)$]])
local QUIET = pando.set({ "PASS", "SKIP", "START" })
-- Each test runs in a process of its own, which prints a whole libtest report.
local NOISE = pando.regex({
  [[^(────────────|------------| *|  std(out|err) ───| Nextest run ID .*| +Starting [0-9]+ tests? across .*)$]],
  [[^ *(running 1 test|failures:|test [^ ]+( - should panic)? \.\.\. (ok|FAILED)|---- [^ ]+ stdout ----)$]],
  [[^ *(test result: (ok|FAILED)\. [01] passed; )]],
  [[^ *(note: (run with `RUST_BACKTRACE=1`|Some details are omitted))]],
})

local function apply(run)
  local is_summary = pando.regex(SUMMARY)
  local kept, shown, test, running = {}, {}, nil, false
  for _, line in ipairs(frames.fold(pando.lines(cargo.shorten(run, { also_at = true })))) do
    local status, name = STATUS:match(line)
    local summary = is_summary:match(line)
    local thread, panic = line:match("^ *thread '([^']*)' [(%d) ]*(panicked at .*)")
    running = running or line == "────────────" or line:find("^ +Starting %d+ tests? across ")
    if status then
      local entry = status .. " " .. name
      kept[#kept + 1] = not QUIET[status] and not shown[entry] and entry or nil
      shown[entry], test = true, name:match("^.* (.+)")
    elseif summary then
      kept[#kept + 1], running = summary, false
    elseif running and panic and thread == test then
      kept[#kept + 1] = "    " .. panic
    elseif not (running and (NOISE:test(line) or pando.trim(line) == test) or line:find("^    Finished `test`")) then
      kept[#kept + 1] = line
    end
  end
  return pando.join(kept)
end

local function check(run)
  if pando.has_flag(run.argv, "--no-run") then
    return nil
  end
  local results, is_summary = { tool = "cargo nextest", flags = FLAGS, failures = {} }, pando.regex(SUMMARY)
  for _, line in ipairs(pando.lines(run.output)) do
    local status, name = STATUS:match(line)
    local summary = is_summary:match(line)
    results.failures[#results.failures + 1] = status and FAILURE:test(status) and name or nil
    if summary then
      local counts = tests.counts(summary)
      results.summary, results.count = line, (results.count or 0) + tonumber(summary:match("^%d+"))
      results.failed = results.failed or counts.failed + counts.timed + counts.exec > 0 or summary:find("^%d+/")
    end
    results.failed = results.failed or line:find("^error: test run failed") or line:find("^error: could not compile")
  end
  local report = tests.check(run, results)
  if report and results.count == 0 and not results.failed then
    -- With no test to run the exit code is 4, though nothing failed.
    report.passed = nil
  end
  return report
end

---@type pando.Filter
return {
  kind = "filter",
  name = "cargo-nextest",
  description = "Keeps each failure with its output, compiler errors and the summary",
  exclusive = true,
  commands = { "cargo nextest run", "cargo nextest r" },
  sniff = { [[^ +Starting [0-9]+ tests? across [0-9]+ binar]], SUMMARY },
  composable = true,
  apply = apply,
  check = check,
  tests = {
    {
      name = "a pass",
      command = "cargo nextest run good",
      input = [[
    Finished `test` profile [unoptimized + debuginfo] target(s) in 0.02s
────────────
 Nextest run ID fa891788-93a7-4a91-b473-3f860dfa7d2a with nextest profile: default
    Starting 4 tests across 3 binaries (6 tests skipped)
        PASS [   0.020s] (1/4) shop tests::good_panics
        PASS [   0.028s] (2/4) shop tests::good_empty
        PASS [   0.021s] (3/4) shop tests::good_sum
        PASS [   0.012s] (4/4) shop::deep good_shallow
────────────
     Summary [   0.043s] 4 tests run: 4 passed, 6 skipped
]],
      expected = [[
4 tests run: 4 passed, 6 skipped
]],
      check = { passed = true, count = 4, selection = { "good" } },
    },
    {
      name = "a failure",
      command = "cargo nextest run bad_sum",
      exit_code = 100,
      input = [[
    Finished `test` profile [unoptimized + debuginfo] target(s) in 0.02s
────────────
 Nextest run ID 97a9c4da-b462-4372-b776-6bee26e6397c with nextest profile: default
    Starting 1 test across 3 binaries (9 tests skipped)
        FAIL [   0.014s] (1/1) shop tests::bad_sum
  stdout ───

    running 1 test
    cart: [1, 2]
    test tests::bad_sum ... FAILED

    failures:

    failures:
        tests::bad_sum

    test result: FAILED. 0 passed; 1 failed; 0 ignored; 0 measured; 7 filtered out; finished in 0.00s

  stderr ───

    thread 'tests::bad_sum' (12613) panicked at src/lib.rs:35:9:
    assertion `left == right` failed: two items
      left: 3
     right: 4
    note: run with `RUST_BACKTRACE=1` environment variable to display a backtrace

  Cancelling due to test failure: 
────────────
     Summary [   0.016s] 1 test run: 0 passed, 1 failed, 9 skipped
        FAIL [   0.014s] (1/1) shop tests::bad_sum
error: test run failed
]],
      expected = [[
FAIL shop tests::bad_sum
    cart: [1, 2]
    panicked at src/lib.rs:35:9:
    assertion `left == right` failed: two items
      left: 3
     right: 4
  Cancelling due to test failure: 
1 test run: 0 passed, 1 failed, 9 skipped
error: test run failed
]],
      check = { passed = false, count = 1, failures = { "shop tests::bad_sum" } },
    },
  },
}
