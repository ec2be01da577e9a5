local coverage = require("pando.coverage")
local failures = require("pando.failures")
local pando = require("pando")
local reporters = require("pando.reporters")
local tests = require("pando.tests")

local OWN =
  pando.regex([[^ (RUN  v[0-9]|FAIL  \S|Test Files  )|^ [✓❯×↓] \S+\.[cm]?[jt]sx? |^   Duration  [0-9]|^⎯]])
local NOISE = pando.regex({
  [[^ RUN  v[0-9]|^ +Coverage enabled with |^   (Start at|Duration)  [0-9]|^·[·x*-]*$]],
  [[^(⎯)+(\[[0-9]+/[0-9]+\]⎯| Failed (Tests|Suites) [0-9]+ (⎯)+)?$]],
  [[^This might cause false positive tests\.]],
})
local PASSED = pando.regex([[^ +[✓↓] ]])
local PREVIEW = pando.regex([[^ +[×→] |^ ❯ .* \([0-9]+ tests?( \| .*)?\)]])
local SOURCE = pando.regex([[^ {2,}[0-9]+ *\|( |$)]])
local CARET = pando.regex([[^ +\|[ \t]+\^+$]])
local FRAME = pando.regex([[^ ❯ (?:.* )?(\S+):[0-9]+:[0-9]+$]])
local NO_RUN = pando.set({ "watch", "dev", "list", "bench", "init" })
-- stylua: ignore
local FLAGS = {
  neutral = {
    "--run", "--reporter", "--silent", "--color", "--no-color", "--bail", "--coverage", "--no-coverage", "--pool",
    "--no-file-parallelism", "--maxWorkers", "--passWithNoTests", "--testTimeout", "--no-watch", "--watch=false",
  },
  valued = {
    "-t", "--testNamePattern", "-c", "--config", "--project", "--reporter", "--bail", "--pool", "--maxWorkers",
  },
}

local LAYOUT = {
  name = function(line)
    return line:match("^ FAIL  (.+)")
  end,
  ends = function(line)
    return line:find("^ Test Files ") or line:find("^⎯")
  end,
}

local function shorten(lines)
  local explained_at = 0
  for i, line in ipairs(lines) do
    explained_at = line:find("^⎯") and line:find(" Failed ", 1, true) and i or explained_at
  end
  local kept, in_failures, in_print = {}, false, false
  for i, line in ipairs(lines) do
    in_failures = line:find("^ FAIL ") or in_failures and not line:find("^ Test Files ")
    in_print = line:find("^std%l%l%l | ") or in_print and line ~= ""
    local is_noise
    if in_failures then
      -- Of a code frame, only the line above the caret stays.
      is_noise = CARET:test(line) or SOURCE:test(line) and not CARET:test(lines[i + 1] or "")
    elseif not in_print then
      is_noise = PASSED:test(line) or i < explained_at and PREVIEW:test(line)
    end
    in_failures = in_failures or line:find("^⎯") and line:find(" Unhandled ", 1, true)
    kept[#kept + 1] = not is_noise and line or nil
  end
  return failures.fold(reporters.without_library_frames(reporters.without(kept, NOISE), "node", FRAME), LAYOUT)
end

local function check(run)
  local subcommand = run.argv[1] == "vitest" and run.argv[2]
  local words = pando.set(run.argv)
  if NO_RUN[subcommand] or words["--watch"] or words["--ui"] then
    return nil
  end
  FLAGS.skip = subcommand == "run" and 2 or 1
  local results, files = { flags = FLAGS, failures = {} }, nil
  for _, line in ipairs(pando.lines(run.output)) do
    if line:find("^ FAIL  ") then
      table.insert(results.failures, line:sub(8))
    elseif line:find("^ Test Files  ") then
      files = tests.counts(line)
      results.failed = results.failed or files.failed > 0
    elseif line:find("^      Tests  ") then
      local counts = tests.counts(line)
      results.count = (results.count or 0) + counts.passed + counts.failed
      results.failed = results.failed or counts.failed > 0
      -- A file that does not load fails no test, so this line alone proves no pass.
      results.summary = (files or results.failed) and pando.trim(line) or nil
    elseif line:find("^No test files found") then
      results.count, results.summary = results.count or 0, line
    elseif line:find("^     Errors  %d") or line:find("^ERROR: Coverage for ") then
      results.failed = true
    end
  end
  return tests.check(run, results)
end

---@type pando.Filter
return {
  kind = "filter",
  name = "vitest",
  description = "Keeps each failure once, prints and totals; drops passing tests, code frames and library frames",
  exclusive = true,
  commands = { "vitest" },
  sniff = { [[^ RUN  v[0-9]+\.[0-9]+\.[0-9]+|^ Test Files  [0-9]+ ]] },
  composable = true,
  apply = function(run)
    return reporters.within(coverage.fold(pando.lines(run.output), run), OWN, shorten)
  end,
  check = check,
  tests = {
    {
      name = "a failure and a print",
      command = "vitest run cart -t total",
      exit_code = 1,
      input = table.concat({
        "",
        " RUN  v3.2.7 /srv/app",
        "",
        "stdout | cart.test.js > cart > total > adds tax",
        "rate is 21",
        "",
        " ❯ cart.test.js (4 tests | 1 failed | 2 skipped) 11ms",
        "   ✓ cart > total > is zero when empty 1ms",
        "   × cart > total > adds tax 8ms",
        "     → expected 100 to be 121 // Object.is equality",
        "   ↓ cart > total > rounds",
        "   ↓ cart > has an owner",
        "",
        "⎯⎯⎯⎯⎯⎯⎯ Failed Tests 1 ⎯⎯⎯⎯⎯⎯⎯",
        "",
        " FAIL  cart.test.js > cart > total > adds tax",
        "AssertionError: expected 100 to be 121 // Object.is equality",
        "",
        "\27[32m- Expected\27[39m",
        "\27[31m+ Received\27[39m",
        "",
        "\27[32m- 121\27[39m",
        "\27[31m+ 100\27[39m",
        "",
        " ❯ cart.test.js:7:39",
        '      5|     it("adds tax", () => {',
        '      6|       console.log("rate is 21");',
        "      7|       expect(total([{ price: 100 }])).toBe(121);",
        "       |                                       ^",
        "      8|     });",
        '      9|     it.skip("rounds", () => {});',
        "",
        "⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯[1/1]⎯",
        "",
        "",
        " Test Files  1 failed (1)",
        "      Tests  1 failed | 1 passed | 2 skipped (4)",
        "   Start at  08:55:15",
        "   Duration  272ms (transform 24ms, setup 0ms, collect 15ms, tests 11ms, environment 0ms, prepare 73ms)",
        "",
        "",
      }, "\n"),
      expected = [[
stdout | cart.test.js > cart > total > adds tax
rate is 21
 FAIL  cart.test.js > cart > total > adds tax
AssertionError: expected 100 to be 121 // Object.is equality
- Expected
+ Received
- 121
+ 100
 ❯ cart.test.js:7:39
      7|       expect(total([{ price: 100 }])).toBe(121);
 Test Files  1 failed (1)
      Tests  1 failed | 1 passed | 2 skipped (4)
]],
      check = { passed = false, count = 2, failures = { "cart.test.js > cart > total > adds tax" } },
    },
    {
      name = "the verbose reporter",
      command = "vitest run --reporter=verbose tax",
      input = [[

 RUN  v3.2.7 /srv/app

stdout | tax.test.js > tax > abroad > is zero
  using cached rates

 ✓ tax.test.js > tax > is flat 1ms
 ✓ tax.test.js > tax > abroad > is zero 2ms
 ✓ tax.test.js > tax > abroad > is slow 403ms

 Test Files  1 passed (1)
      Tests  3 passed (3)
   Start at  08:55:17
   Duration  805ms (transform 39ms, setup 0ms, collect 12ms, tests 410ms, environment 0ms, prepare 114ms)

]],
      expected = [[
stdout | tax.test.js > tax > abroad > is zero
  using cached rates
 Test Files  1 passed (1)
      Tests  3 passed (3)
]],
      check = { passed = true, count = 3, selection = { "tax" } },
    },
    {
      name = "an unhandled rejection fails a run whose tests passed",
      command = "vitest run leak || true",
      input = [[

 RUN  v3.2.7 /srv/app

 ✓ leak.test.js (2 tests | 1 skipped) 22ms
⎯⎯⎯⎯⎯⎯ Unhandled Errors ⎯⎯⎯⎯⎯⎯

Vitest caught 1 unhandled error during the test run.
This might cause false positive tests. Resolve unhandled errors to make sure your tests are not affected.

⎯⎯⎯⎯ Unhandled Rejection ⎯⎯⎯⎯⎯
Error: lost connection
 ❯ leak.test.js:1:42
      1| it("leaks", async () => { Promise.reject(new Error("lost connection"))…
       |                                          ^
      2| 
 ❯ node_modules/@vitest/runner/dist/chunk-hooks.js:155:11
 ❯ node_modules/@vitest/runner/dist/chunk-hooks.js:752:26
 ❯ node_modules/@vitest/runner/dist/chunk-hooks.js:1897:20
 ❯ runWithTimeout node_modules/@vitest/runner/dist/chunk-hooks.js:1863:10
 ❯ runTest node_modules/@vitest/runner/dist/chunk-hooks.js:1574:12
 ❯ processTicksAndRejections node:internal/process/task_queues:95:5
 ❯ runSuite node_modules/@vitest/runner/dist/chunk-hooks.js:1729:8
 ❯ runFiles node_modules/@vitest/runner/dist/chunk-hooks.js:1787:3

This error originated in "leak.test.js" test file. It doesn't mean the error was thrown inside the file itself, but while it was running.
The latest test that might've caused the error is "leaks". It might mean one of the following:
- The error was thrown, while Vitest was running this test.
- If the error occurred after the test had been completed, this was the last documented test before it was thrown.
⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯⎯


 Test Files  1 passed (1)
      Tests  1 passed | 1 todo (2)
     Errors  1 error
   Start at  08:55:15
   Duration  273ms (transform 23ms, setup 0ms, collect 8ms, tests 22ms, environment 0ms, prepare 72ms)

]],
      expected = [[
⎯⎯⎯⎯⎯⎯ Unhandled Errors ⎯⎯⎯⎯⎯⎯
Vitest caught 1 unhandled error during the test run.
⎯⎯⎯⎯ Unhandled Rejection ⎯⎯⎯⎯⎯
Error: lost connection
 ❯ leak.test.js:1:42
      1| it("leaks", async () => { Promise.reject(new Error("lost connection"))…
This error originated in "leak.test.js" test file. It doesn't mean the error was thrown inside the file itself, but while it was running.
The latest test that might've caused the error is "leaks". It might mean one of the following:
- The error was thrown, while Vitest was running this test.
- If the error occurred after the test had been completed, this was the last documented test before it was thrown.
 Test Files  1 passed (1)
      Tests  1 passed | 1 todo (2)
     Errors  1 error
]],
      check = { passed = false, count = 1 },
    },
    {
      name = "every test filtered out",
      command = "vitest run tax -t zzz",
      input = [[

 RUN  v3.2.7 /srv/app

 ↓ tax.test.js (3 tests | 3 skipped)

 Test Files  1 skipped (1)
      Tests  3 skipped (3)
   Start at  08:55:24
   Duration  326ms (transform 28ms, setup 0ms, collect 13ms, tests 0ms, environment 0ms, prepare 114ms)

]],
      check = { passed = "none", count = 0 },
    },
    {
      name = "a print that looks like a passing test",
      command = "vitest run --reporter=verbose -t logs",
      input = [[

 RUN  v3.2.7 /srv/app

stdout | v.test.mjs > logs
rows=17
 ✓ synced cache

 ✓ v.test.mjs > logs 9ms
 ↓ v.test.mjs > obj
 ↓ v.test.mjs > late

 Test Files  1 passed (1)
      Tests  1 passed | 2 skipped (3)
   Start at  09:24:02
   Duration  2.58s (transform 286ms, setup 0ms, collect 136ms, tests 28ms, environment 0ms, prepare 676ms)

]],
      expected = [[
stdout | v.test.mjs > logs
rows=17
 ✓ synced cache
 Test Files  1 passed (1)
      Tests  1 passed | 2 skipped (3)
]],
      check = { passed = true, count = 1 },
    },
    {
      name = "equal failures share an entry, and a diff keeps its blank line",
      command = "vitest run",
      exit_code = 1,
      input = [[
 FAIL  a.test.ts > one
AssertionError: expected 'a' to be 'b'

- Expected
+ Received

  head

- b
+ a

 ❯ a.test.ts:3:9

 FAIL  a.test.ts > two
AssertionError: expected 'a' to be 'b'

- Expected
+ Received

  head

- b
+ a

 ❯ a.test.ts:3:9

 Test Files  1 failed (1)
      Tests  2 failed (2)
]],
      expected = [[
 FAIL  a.test.ts > one
AssertionError: expected 'a' to be 'b'
- Expected
+ Received
  head

- b
+ a
 ❯ a.test.ts:3:9
 The same failure in a.test.ts > two
 Test Files  1 failed (1)
      Tests  2 failed (2)
]],
    },
  },
}
