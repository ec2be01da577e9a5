local diff = require("pando.diff")
local fold = require("pando.fold")
local pando = require("pando")

local TIME = [=[(?: +[(\[]?[0-9.]+ ?(?:ms|s|sec|seconds)[)\]]?)?$]=]
local PATTERNS = {
  [[^ *(?:[✓✔√] |PASS(?:ED)?[: ] *\S|\[ *(?:OK|PASS(?:ED)?) *\] \S+(?: \([0-9]+ ms\))?$|\[pass(?:ed)?\] \S|Passed \S+ \[)]],
  [[^\S.*(?:\.\.\. ?| {2})(?:ok|OK|Passed|PASS|PASSED)]] .. TIME,
  [[^ *[0-9]+/[0-9]+ .* OK]] .. TIME .. [[|^ *[0-9]+/[0-9]+ .* OK +[0-9.]+s +[0-9]+ subtests passed$]],
}
local PASSED = pando.regex(PATTERNS)
local DOUBTFUL = pando.regex([[^ *(?:FAIL|ERROR|✗|✘)|\b[1-9][0-9]* (?:errors?|failed|failures?|warnings?)\b]])
local STARTED = pando.regex([[^\[ RUN      \] \S+$]])
-- Fewer may be the checks of a small script, each of which its author wants to see.
local FEWEST = 12
-- A list of features has check marks too.
local TEST_COMMAND = pando.regex([[(?i)test|spec|check]])
local TOTALS = pando.regex([[(?i)\b[0-9]+ (tests?|specs?|passed|passing)\b|\b(tests?|pass|passed|ok): +[0-9]+]])

local function apply(run)
  if run.argv[1] == "tool" or pando.is_huge(run) or not (TEST_COMMAND:test(run.command) or TOTALS:test(run.output)) then
    return nil
  end
  local lines, is_cut, count, is_diff = pando.lines(run.output), {}, 0, false
  for i, line in ipairs(lines) do
    is_diff = diff.in_hunk(line, is_diff)
    if not is_diff and PASSED:test(line) and not DOUBTFUL:test(line) then
      count, is_cut[i] = count + 1, true
      is_cut[i - 1] = is_cut[i - 1] or STARTED:test(lines[i - 1] or "")
    end
  end
  if count < FEWEST then
    return nil
  end
  local kept, note = {}, "... " .. count .. " lines that report a pass"
  for i, line in ipairs(lines) do
    if is_cut[i] then
      kept[#kept + 1], note = note, nil
    else
      kept[#kept + 1] = line
    end
  end
  return pando.join(fold.rulers(kept))
end

---@type pando.Filter
return {
  kind = "filter",
  name = "unknown-test-runner",
  description = "For any test runner: counts the lines that report a pass, such as `✓ name` and `name ... ok`",
  sniff = PATTERNS,
  composable = true,
  apply = apply,
  tests = {
    {
      name = "AVA",
      command = "ava",
      exit_code = 1,
      input = [[

  ✔ adds 1
  ✔ adds 2
  ✔ adds 3
  ✔ adds 4
  ✔ adds 5
  ✔ adds 6
  ✔ adds 7
  ✔ adds 8
  ✔ adds 9
  ✔ adds 10
  ✔ adds 11
  ✔ adds 12
  ✘ [fail]: total
  ─

  total

  a.test.mjs:4

   3: test('total', t => {
   4:   t.is(5, 6);       
   5: });                 

  Difference (- actual, + expected):

  - 5
  + 6

  › file://a.test.mjs:4:5

  ─

  1 test failed
]],
      expected = [[

... 12 lines that report a pass
  ✘ [fail]: total
  ─

  total

  a.test.mjs:4

   3: test('total', t => {
   4:   t.is(5, 6);       
   5: });                 

  Difference (- actual, + expected):

  - 5
  + 6

  › file://a.test.mjs:4:5

  ─

  1 test failed
]],
    },
    {
      name = "GoogleTest, with a test that prints",
      command = "./unit_tests",
      exit_code = 1,
      input = ("[ RUN      ] Cart.Adds\n[       OK ] Cart.Adds (0 ms)\n"):rep(12)
        .. "[ RUN      ] Cart.Sums\ncart.cc:9: Failure\n[  FAILED  ] Cart.Sums (1 ms)\n",
      expected = [[
... 12 lines that report a pass
[ RUN      ] Cart.Sums
cart.cc:9: Failure
[  FAILED  ] Cart.Sums (1 ms)
]],
    },
    {
      name = "a project's own runner",
      command = "./xmltest",
      exit_code = 1,
      input = ("[pass] Open a file [true][true]\n"):rep(12) .. "[fail] Read a file [3][2]\nPass 12, Fail 1\n",
      expected = "... 12 lines that report a pass\n[fail] Read a file [3][2]\nPass 12, Fail 1\n",
    },
    {
      name = "lines that only look like a pass stay",
      command = "./run-tests",
      input = ("FAIL status: expected DONE, got  PASSED\n✓ linted a.c, 3 errors\n"):rep(12),
      expected = false,
    },
    {
      name = "a list of features stays",
      command = "./about",
      input = ("✓ works offline\n"):rep(12),
      expected = false,
    },
    {
      name = "the few checks of a script stay",
      command = "python check.py",
      input = ("✓ total is 5\n"):rep(11),
      expected = false,
    },
  },
}
