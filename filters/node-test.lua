local failures = require("pando.failures")
local pando = require("pando")
local reporters = require("pando.reporters")
local tests = require("pando.tests")

local OWN = pando.regex({
  [[^TAP version |^ *(# Subtest: |▶ |[✔✖] .*ms\))|^(#|ℹ) (duration_ms|end of coverage) ]],
  [[^ +at .*\(node:internal/]],
})
local NOISE = pando.regex({
  [[^TAP version [0-9]+$|^ *(# Subtest: |ok [0-9]+ - |1\.\.[0-9]+$)]],
  [[^ *(▶ .*[^)]$|[✔﹣] .* \([0-9.]+ms\)( # .*)?$)]],
  [[^(#|ℹ) ((suites|duration_ms) [0-9.]+|(cancelled|skipped|todo) 0|-+|(start|end) of coverage report)$]],
  [[^ +(generatedMessage: (true|false)|code: 'ERR_ASSERTION'|diff: 'simple'),?$]],
})
local DULL_FIELD = pando.regex({
  [[^ +(---|\.\.\.|duration_ms: [0-9.]+|type: '(test|suite)'|signal: ~|stack: \|-|error: '[0-9]+ subtests? failed')$]],
  [[^ +(failureType: '(testCodeFailure|subtestsFailed)'|code: 'ERR_(TEST_FAILURE|ASSERTION)')$]],
})
-- TAP leaves out the `at`, and puts `#` before what a test file printed.
local FRAME = pando.regex(
  [[^#? {4,}(?:at )?(?:(?:async |new )?\S+(?: \[as \S+\])? \(|async )?]]
    .. [[([^\s(]+:[0-9]+:[0-9]+|index [0-9]+|<anonymous>)\)?(?: \{)?$]]
)
local FAILED = pando.regex([[^ *(not ok [0-9]+ - .+|✖ .+ \([0-9.]+ms\))$]])
local SPEC_FAILURE = pando.regex([[^ *✖ .* \([0-9.]+ms\)]])
local TOTAL = pando.regex([[^(?:#|ℹ) (pass|fail|cancelled) ([0-9]+)$]])
local PASSED_FILE = pando.regex([[^(✔|ok [0-9]+ -) \S+\.[cm]?[jt]sx?( \([0-9.]+ms\))?$]])
-- stylua: ignore
local FLAGS = {
  neutral = {
    "--test", "--test-reporter", "--test-reporter-destination", "--test-concurrency", "--test-timeout",
    "--test-force-exit", "--experimental-test-coverage", "--experimental-strip-types", "--enable-source-maps",
    "--no-warnings", "--import", "--require", "-r",
  },
  valued = { "--test-reporter", "--test-name-pattern", "--test-skip-pattern", "--import", "--require", "-r" },
}

-- In TAP, each result is followed by a block of YAML. What is indented below a field is its value, and stays.
local function without_noise(lines)
  local kept, margin = {}, nil
  for _, line in ipairs(lines) do
    local indent = reporters.indent(line)
    margin = margin or line:find("^ +%-%-%-$") and indent
    if indent and indent == margin then
      kept[#kept + 1] = not DULL_FIELD:test(line) and line or nil
      margin = not line:find("^ +%.%.%.$") and margin
    elseif not indent and margin then
      kept[#kept + 1] = ""
    elseif indent and (margin and indent > margin or not NOISE:test(line)) then
      kept[#kept + 1] = line
    end
  end
  return kept
end

local LAYOUT = {
  name = function(line)
    return line:match("^ *not ok %d+ %- (.+)")
  end,
  ends = function(line)
    return line:find("^%S")
  end,
}

local function shorten(lines)
  lines = reporters.without_library_frames(without_noise(lines), "node", FRAME)
  return failures.fold(reporters.without_repeats(lines, "✖ failing tests:", SPEC_FAILURE), LAYOUT)
end

local function check(run)
  if pando.has_flag(run.argv, "--watch") then
    return nil
  end
  local results, pass_line, empty_files = { flags = FLAGS, failures = {} }, nil, 0
  -- From Node 22, a file in which no name matches is reported as one test that passed.
  local by_name = run.command:find("--test-name-pattern", 1, true)
  for _, line in ipairs(pando.lines(run.output)) do
    local outcome, count = TOTAL:match(line)
    if outcome then
      results.count = (results.count or 0) + tonumber(count)
      if outcome == "pass" then
        pass_line = line
      elseif count ~= "0" then
        results.failed, results.summary = true, line
      elseif outcome == "cancelled" and not results.failed then
        results.summary = pass_line
      end
    elseif FAILED:test(line) and not line:find(" # TODO", 1, true) then
      table.insert(results.failures, line:match("^ *not ok %d+ %- (.+)") or line:match("^ *✖ (.+) %("))
    elseif by_name and PASSED_FILE:test(line) then
      empty_files = empty_files + 1
    end
  end
  results.count = results.count and math.max(results.count - empty_files, 0)
  return tests.check(run, results)
end

---@type pando.Filter
return {
  kind = "filter",
  name = "node-test",
  description = "Keeps the failures, prints and totals of `node --test`, from its TAP and spec reporters",
  exclusive = true,
  commands = { "node --test" },
  match_command = [[^node( \S+)* --test( |$)]],
  sniff = { [[^(#|ℹ) duration_ms [0-9.]+$]] },
  composable = true,
  apply = function(run)
    return reporters.within(pando.lines(run.output), OWN, shorten)
  end,
  check = check,
  tests = {
    {
      name = "a failure in TAP",
      command = "node --test sum.test.js",
      exit_code = 1,
      input = [[
TAP version 13
# Subtest: is zero
ok 1 - is zero
  ---
  duration_ms: 1.832578
  ...
# Subtest: adds
not ok 2 - adds
  ---
  duration_ms: 2.051798
  location: '/srv/app/sum.test.js:3:1'
  failureType: 'testCodeFailure'
  error: |-
    Expected values to be strictly equal:
    
    2 !== 3
    
  code: 'ERR_ASSERTION'
  name: 'AssertionError'
  expected: 3
  actual: 2
  operator: 'strictEqual'
  stack: |-
    TestContext.<anonymous> (/srv/app/sum.test.js:3:36)
    Test.runInAsyncScope (node:async_hooks:206:9)
    Test.run (node:internal/test_runner/test:796:25)
    Test.processPendingSubtests (node:internal/test_runner/test:526:18)
    Test.postRun (node:internal/test_runner/test:889:19)
    Test.run (node:internal/test_runner/test:835:12)
    async Test.processPendingSubtests (node:internal/test_runner/test:526:7)
  ...
1..2
# tests 2
# suites 0
# pass 1
# fail 1
# cancelled 0
# skipped 0
# todo 0
# duration_ms 162.782326
]],
      expected = [[
not ok 2 - adds
  location: '/srv/app/sum.test.js:3:1'
  error: |-
    Expected values to be strictly equal:

    2 !== 3

  name: 'AssertionError'
  expected: 3
  actual: 2
  operator: 'strictEqual'
    TestContext.<anonymous> (/srv/app/sum.test.js:3:36)
# tests 2
# pass 1
# fail 1
]],
      check = { passed = false, count = 2, failures = { "adds" }, summary = "# fail 1" },
    },
    {
      name = "a failure that the spec reporter prints twice",
      command = "node --test --test-reporter=spec sum.test.js",
      exit_code = 1,
      input = [[
✔ is zero (2.151116ms)
✖ adds (2.251343ms)
  AssertionError [ERR_ASSERTION]: Expected values to be strictly equal:
  
  2 !== 3
  
      at TestContext.<anonymous> (/srv/app/sum.test.js:3:36)
      at Test.runInAsyncScope (node:async_hooks:206:9)
      at Test.run (node:internal/test_runner/test:796:25)
      at Test.processPendingSubtests (node:internal/test_runner/test:526:18)
      at Test.postRun (node:internal/test_runner/test:889:19)
      at Test.run (node:internal/test_runner/test:835:12)
      at async Test.processPendingSubtests (node:internal/test_runner/test:526:7) {
    generatedMessage: true,
    code: 'ERR_ASSERTION',
    actual: 2,
    expected: 3,
    operator: 'strictEqual'
  }

ℹ tests 2
ℹ suites 0
ℹ pass 1
ℹ fail 1
ℹ cancelled 0
ℹ skipped 0
ℹ todo 0
ℹ duration_ms 175.992817

✖ failing tests:

test at sum.test.js:3:1
✖ adds (2.251343ms)
  AssertionError [ERR_ASSERTION]: Expected values to be strictly equal:
  
  2 !== 3
  
      at TestContext.<anonymous> (/srv/app/sum.test.js:3:36)
      at Test.runInAsyncScope (node:async_hooks:206:9)
      at Test.run (node:internal/test_runner/test:796:25)
      at Test.processPendingSubtests (node:internal/test_runner/test:526:18)
      at Test.postRun (node:internal/test_runner/test:889:19)
      at Test.run (node:internal/test_runner/test:835:12)
      at async Test.processPendingSubtests (node:internal/test_runner/test:526:7) {
    generatedMessage: true,
    code: 'ERR_ASSERTION',
    actual: 2,
    expected: 3,
    operator: 'strictEqual'
  }
]],
      expected = [[
ℹ tests 2
ℹ pass 1
ℹ fail 1
✖ failing tests:
test at sum.test.js:3:1
✖ adds (2.251343ms)
  AssertionError [ERR_ASSERTION]: Expected values to be strictly equal:
  2 !== 3
      at TestContext.<anonymous> (/srv/app/sum.test.js:3:36)
    actual: 2,
    expected: 3,
    operator: 'strictEqual'
  }
]],
      check = { passed = false, failures = { "adds" } },
    },
    {
      name = "nested suites that pass",
      command = "node --test --test-reporter=spec tax.test.js",
      input = [[
  using cached rates
▶ tax
  ✔ is flat (1.440883ms)
  ▶ abroad
    ✔ is zero (5.590677ms)
    ✔ is slow (402.703896ms)
  ✔ abroad (409.104783ms)
✔ tax (412.612813ms)
ℹ tests 3
ℹ suites 2
ℹ pass 3
ℹ fail 0
ℹ cancelled 0
ℹ skipped 0
ℹ todo 0
ℹ duration_ms 812.366967
]],
      expected = [[
  using cached rates
ℹ tests 3
ℹ pass 3
ℹ fail 0
]],
      check = { passed = true, count = 3, selection = { "tax.test.js" } },
    },
    {
      name = "a file in which no name matches",
      command = "node --test --test-name-pattern=zzz tax.test.js",
      input = [[
✔ tax.test.js (127.253831ms)
ℹ tests 1
ℹ suites 0
ℹ pass 1
ℹ fail 0
ℹ cancelled 0
ℹ skipped 0
ℹ todo 0
ℹ duration_ms 152.587924
]],
      check = { passed = "none", count = 0 },
    },
    {
      name = "equal failures share an entry",
      command = "node --test",
      exit_code = 1,
      input = [[
TAP version 13
# Subtest: reads
not ok 1 - reads
  ---
  duration_ms: 1.389443
  location: '/srv/app/n.test.js:2:37'
  failureType: 'testCodeFailure'
  error: 'no database'
  code: 'ERR_TEST_FAILURE'
  stack: |-
    TestContext.<anonymous> (/srv/app/n.test.js:2:55)
    Test.runInAsyncScope (node:async_hooks:206:9)
    Test.run (node:internal/test_runner/test:796:25)
    Test.processPendingSubtests (node:internal/test_runner/test:526:18)
    node:internal/test_runner/harness:255:12
    node:internal/process/task_queues:140:7
    AsyncResource.runInAsyncScope (node:async_hooks:206:9)
    AsyncResource.runMicrotask (node:internal/process/task_queues:137:8)
  ...
# Subtest: writes
not ok 2 - writes
  ---
  duration_ms: 0.150895
  location: '/srv/app/n.test.js:2:37'
  failureType: 'testCodeFailure'
  error: 'no database'
  code: 'ERR_TEST_FAILURE'
  stack: |-
    TestContext.<anonymous> (/srv/app/n.test.js:2:55)
    Test.runInAsyncScope (node:async_hooks:206:9)
    Test.run (node:internal/test_runner/test:796:25)
    Test.processPendingSubtests (node:internal/test_runner/test:526:18)
    Test.postRun (node:internal/test_runner/test:889:19)
    Test.run (node:internal/test_runner/test:835:12)
    async Test.processPendingSubtests (node:internal/test_runner/test:526:7)
  ...
# Subtest: sums
ok 3 - sums
  ---
  duration_ms: 0.178736
  ...
1..3
# tests 3
# suites 0
# pass 1
# fail 2
# cancelled 0
# skipped 0
# todo 0
# duration_ms 264.731153
]],
      expected = [[
not ok 1 - reads
  location: '/srv/app/n.test.js:2:37'
  error: 'no database'
    TestContext.<anonymous> (/srv/app/n.test.js:2:55)
The same failure in writes
# tests 3
# pass 1
# fail 2
]],
      check = { passed = false, count = 3, failures = { "reads", "writes" } },
    },
  },
}
