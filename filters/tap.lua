local failures = require("pando.failures")
local frames = require("pando.frames")
local pando = require("pando")
local reporters = require("pando.reporters")
local tests = require("pando.tests")

local RESULT = pando.regex([[^( *)(ok|not ok) [0-9]+(?: -)?(?: (.*))?$]])
local EXCUSED = pando.regex([[(?i)(?:^| )# *(skip|todo)\b]])
local NOISE = pando.regex({
  [[^TAP version [0-9]+$|^ *1\.\.[1-9][0-9]*$|^# (ok|(skip|todo) +0)$]],
  [[^\S+ \.\.+ ok( +[0-9]+ ms.*)?$|^Dubious, test returned |^-{19}$]],
})
local DULL_FIELD = pando.regex([[^ +(---|\.\.\.|duration_ms: [0-9.]+|type: '(test|suite)'|stack: [|>]-?)$]])
local FRAME = pando.regex([[^ {4,}(?:at )?(?:[^(]*\()?([^\s(]+:[0-9]+:[0-9]+)\)?$]])
local PROVE_TOTALS = pando.regex([[^(Files=[0-9]+, Tests=([0-9]+)), +[0-9]+ wallclock ]])
local FLAGS = {
  neutral = pando.words(
    "-v --verbose -l --lib -b --blib -t --tap --timing --formatter -j --jobs --print-output-on-failure"
  ),
  widening = { "-r", "--recursive", "--recurse" },
  valued = { "-f", "--filter", "--filter-tags", "--formatter", "-j", "--jobs" },
}

local function ends_a_failure(line)
  return not line:find("^[ #]") or line:find("^# Subtest: ") or line:find("^# tests %d")
end

-- Assertions that differ only in their place are one failure, and each is listed with its place.
local function layout(lines, has_headings)
  return {
    name = function(line, at)
      local name = line:match("^ *not ok %d+ %-? ?(.+)")
      while name and lines[at + 1] and lines[at + 1]:find("^ ") do
        at = at + 1
        local place = lines[at]:match("^ +at: .-([^%s(]+:%d+):%d+%)?$")
        if place then
          return name .. " (" .. place .. ")"
        end
      end
      return name
    end,
    ends = function(line, at)
      if line == "" and (lines[at + 1] or ""):find("^  ") then
        return false
      end
      return ends_a_failure(line) or has_headings and line:find("^# ")
    end,
    key = function(line)
      return line:find("^ +at: .*:%d+:%d+%)?$") and "" or line
    end,
  }
end

local function read_result(line)
  if line:find("ok ", 1, true) then
    return RESULT:match(line)
  end
end

local function is_excused(name)
  return name and name:find("#", 1, true) and EXCUSED:test(name)
end

-- In a failure's YAML, the stack repeats its name and the frame that `at` gives.
local function is_dull(line, result, origin)
  local margin, _, name = read_result(result)
  local place, text = origin and FRAME:match(line), pando.trim(line)
  return margin and reporters.indent(line) == #margin + 2 and DULL_FIELD:test(line)
    or origin and (text == "stack: |-" or text == "Error: " .. (name or "") or text == "at " .. origin)
    or place and frames.owner("node", place) ~= "project"
end

local function without_dull_fields(lines)
  local kept, result, origin, stage = {}, "", nil, nil
  for i, line in ipairs(lines) do
    if line:find("^ *ok %d") or line:find("^ *not ok %d") then
      result, origin, stage = line, nil, nil
    end
    local is_folded = origin and line:find("^ +%.%.%. %d+ library frames?$")
    local is_dropped = is_folded or line:find("^ ") and is_dull(line, result, origin)
    -- Below the test and its runner there is only the code that registered the test.
    if origin and pando.trim(line) == "at " .. origin then
      stage = "test"
    elseif stage and (is_folded or FRAME:test(line)) then
      stage = is_dropped and "runner" or stage
      is_dropped = stage == "runner"
    end
    local field, margin = (lines[i - 1] or ""):match("^( +%a+:) |%-$"), line:match("^ *")
    local below = lines[i + 1] == "" and lines[i + 2] or lines[i + 1] or ""
    if field and not is_dropped and kept[#kept] == lines[i - 1] and not pando.starts_with(below, margin) then
      kept[#kept] = field .. " " .. pando.trim(line)
    else
      kept[#kept + 1] = not is_dropped and line or nil
    end
    origin = line:match("^ +at: (.+)") or origin
  end
  return kept
end

-- A test that only holds others has their headings right below its own.
local function heads_a_result(lines, at)
  for below = at + 1, at + 5 do
    if not (lines[below] or ""):find("^# ") then
      return (lines[below] or ""):find("^[not ]*ok %d")
    end
  end
end

-- Tape names a test in a comment above its assertions. In Bats and Perl, a comment explains the failure above it.
local function heading_pattern(run)
  if run.output:find("# Subtest: ", 1, true) then
    return "^ *# Subtest: "
  end
  return (run.argv[1] == "tape" or run.output:find("\n# tests %d") or run.output:find("^%s*TAP version ")) and "^# "
end

local function apply(run)
  local lines, heading = without_dull_fields(pando.lines(run.output)), heading_pattern(run)
  local kept, pending, passed, skipped, last, in_failure = {}, nil, 0, 0, nil, false
  local planned, seen = 0, 0
  for i, line in ipairs(lines) do
    local margin, outcome, name = read_result(line)
    planned, seen = planned + (tonumber(line:match("^1%.%.(%d+)")) or 0), seen + (margin == "" and 1 or 0)
    local is_heading = heading
      and line:find(heading)
      and (heading ~= "^# " or heads_a_result(lines, i))
    if outcome == "ok" then
      local is_skipped = is_excused(name)
      passed, skipped, last = passed + (is_skipped and 0 or 1), skipped + (is_skipped and 1 or 0), #kept
    elseif is_heading and not (in_failure and heading == "^# ") then
      pending = heading == "^# " and line or nil
    elseif not NOISE:test(line) and not (line == "" and (lines[i + 1] or ""):find("^1%.%.%d")) then
      if line:find(heading or "^$") then
        pending = nil
      elseif line ~= "" then
        kept[#kept + 1], pending = pending, nil
      end
      kept[#kept + 1] = PROVE_TOTALS:match(line) or line
      in_failure = outcome == "not ok" or in_failure and line:find("^#")
      last = (in_failure or last == #kept - 1 and line:find("^ ")) and #kept or last
    end
    in_failure = in_failure and outcome ~= "ok"
  end
  if passed + skipped > 0 and not run.output:find("\n# pass +%d") and not run.output:find("\nFiles=%d") then
    local counts = "... "
      .. pando.plural(passed, "passing test")
      .. (skipped > 0 and ", " .. skipped .. " skipped" or "")
      .. (planned > seen and "; only " .. seen .. " of " .. planned .. " planned are here" or "")
    table.insert(kept, last + 1, counts)
  end
  kept = reporters.without_library_frames(kept, "node", FRAME)
  kept = frames.relative(kept, run.cwd)
  return pando.join(failures.fold(kept, layout(kept, heading == "^# ")))
end

-- Prove reads the TAP itself, and prints a report of its own.
local function read_prove(lines, results)
  for _, line in ipairs(lines) do
    local _, count = PROVE_TOTALS:match(line)
    results.count = count and (results.count or 0) + tonumber(count) or results.count
    results.failures[#results.failures + 1] = line:match("^ *#   Failed test '(.+)'$")
      or line:match("^(%S+) +%(Wstat: [1-9].* Failed: 0%)$")
    if line:find("^Result: %u+$") and not results.failed then
      results.summary, results.failed = line, line == "Result: FAIL"
    end
  end
end

local function read_stream(lines, results)
  local planned, seen, ran, test, says_ok = nil, 0, 0, nil, false
  for _, line in ipairs(lines) do
    local margin, outcome, name = read_result(line)
    local is_counted, plan = outcome and not is_excused(name), line:match("^1%.%.(%d+)")
    if margin == "" then
      seen, ran = seen + 1, ran + (is_counted and 1 or 0)
    end
    if is_counted and outcome == "not ok" then
      table.insert(results.failures, (test and test .. ": " or "") .. (name or line))
    end
    test = results.has_headings and line:match("^# (.+)") or test
    planned = plan and (planned or 0) + tonumber(plan) or planned
    says_ok = says_ok or planned and line == "# ok"
    results.failed = results.failed or line:find("^ *Bail out!") or line:find("^# fail +[1-9]")
  end
  -- A stream that was cut, by a crash or by `head`, falls short of its plan.
  if planned and (planned == seen or says_ok or results.failed or results.failures[1]) then
    results.count = planned - (seen - ran)
    results.summary = pando.plural(results.count, "test") .. (results.failures[1] and ", some failed" or "")
  end
end

local function check(run)
  local lines = pando.lines(run.output)
  local results = { flags = FLAGS, failures = {}, has_headings = heading_pattern(run) == "^# " }
  local is_own = pando.set({ "tape", "tap", "bats", "prove" })[run.argv[1]]
  -- Node's runner has totals of its own, which its filter reads.
  if run.output:find("\n# duration_ms ") or pando.has_flag(run.argv, "--count", "--dry", "--watch") then
    return nil
  elseif run.argv[1] == "prove" or run.output:find("\nFiles=%d") then
    read_prove(lines, results)
  else
    read_stream(lines, results)
  end
  results.tool = is_own and run.argv[1] or nil
  return (is_own or results.summary or results.failed or results.failures[1]) and tests.check(run, results) or nil
end

---@type pando.Filter
return {
  kind = "filter",
  name = "tap",
  description = "For the Test Anything Protocol: keeps each distinct failure and the totals, and counts what passed",
  commands = { "tape", "bats", "prove" },
  sniff = { [[^TAP version [0-9]+$|^1\.\.[0-9]+$|^not ok [0-9]+ |^ok [0-9]+ .*\nok [0-9]+ |^Files=[0-9]+, Tests=]] },
  composable = true,
  apply = apply,
  check = check,
  tests = {
    {
      name = "a failure under tape keeps its test, values and place",
      command = "cd /srv/app && npm test",
      exit_code = 1,
      input = [[
TAP version 13
# adds
ok 1 should be strictly equal
ok 2 throws an error
# total
ok 3 should be strictly equal
not ok 4 net price
  ---
    operator: deepEqual
    expected: |-
      { net: 6 }
    actual: |-
      { net: 5 }
    at: Test.<anonymous> (/srv/app/test/cart.js:3:39)
    stack: |-
      Error: net price
          at Test.assert [as _assert] (/srv/app/node_modules/tape/lib/test.js:586:48)
          at Test.tapeDeepEqual (/srv/app/node_modules/tape/lib/test.js:853:7)
          at Test.<anonymous> (/srv/app/test/cart.js:3:39)
          at Test.run (/srv/app/node_modules/tape/lib/test.js:158:28)
          at Immediate.next [as _onImmediate] (/srv/app/node_modules/tape/lib/results.js:190:7)
          at process.processImmediate (node:internal/timers:483:21)
  ...
# empty
cart is empty
ok 5 no items
ok 6 later # SKIP

1..6
# tests 6
# pass  5
# skip  1
# fail  1
]],
      expected = [[
# total
not ok 4 net price
    operator: deepEqual
    expected: { net: 6 }
    actual: { net: 5 }
    at: Test.<anonymous> (test/cart.js:3:39)
# empty
cart is empty
# tests 6
# pass  5
# skip  1
# fail  1
]],
      check = { passed = false, count = 5, failures = { "total: net price" } },
    },
    {
      name = "assertions that differ only in their place, in a test inside a test",
      command = "cd /srv/app && tape test/cart.js",
      exit_code = 1,
      input = [[
TAP version 13
# cart
# rejects
not ok 1 should throw
  ---
    expected: |-
      [Function: TypeError]
    at: Test.<anonymous> (/srv/app/test/cart.js:3:9)
    stack: |-
      Error: should throw
          ... 2 library frames
          at Test.<anonymous> (/srv/app/test/cart.js:3:9)
          at each (/srv/app/test/helper.js:8:5)
          ... 3 library frames
          at Test.<anonymous> (/srv/app/test/cart.js:90:7)
  ...
not ok 2 should throw
  ---
    expected: |-
      [Function: TypeError]
    at: Test.<anonymous> (/srv/app/test/cart.js:4:9)
    stack: |-
      Error: should throw
          at Test.<anonymous> (/srv/app/test/cart.js:4:9)
          at each (/srv/app/test/helper.js:8:5)
  ...

1..2
# tests 2
# pass  0
# fail  2
]],
      expected = [[
# rejects
not ok 1 should throw
    expected: [Function: TypeError]
    at: Test.<anonymous> (test/cart.js:3:9)
          at each (test/helper.js:8:5)
The same failure in should throw (test/cart.js:4)
# tests 2
# pass  0
# fail  2
]],
    },
    {
      name = "Bats prints no totals",
      command = "bats a.bats",
      exit_code = 1,
      input = [[
1..4
ok 1 starts
not ok 2 greets
# (in test file a.bats, line 5)
#   `run echo hi; [ "$output" = hello ]' failed
ok 3 later # skip soon
ok 4 stops
]],
      expected = [[
not ok 2 greets
# (in test file a.bats, line 5)
#   `run echo hi; [ "$output" = hello ]' failed
... 2 passing tests, 1 skipped
]],
      check = { passed = false, count = 3, failures = { "greets" } },
    },
    {
      name = "a whole plan is a pass behind a pipe",
      command = "bats test | tail",
      input = [[
1..2
ok 1 starts
ok 2 stops
]],
      expected = [[
... 2 passing tests
]],
      check = { passed = true, count = 2 },
    },
    {
      name = "a stream that falls short of its plan is no pass",
      command = "bats test | head -3",
      input = [[
1..9
ok 1 starts
ok 2 stops
]],
      expected = [[
... 2 passing tests; only 2 of 9 planned are here
]],
      check = { passed = "none" },
    },
    {
      name = "failures that differ below a blank line are two",
      command = "./check.sh",
      exit_code = 1,
      input = "not ok 1 - a\n  error: |-\n    differ:\n\n    1 !== 2\nnot ok 2 - b\n  error: |-\n    differ:\n\n    3 !== 4\n1..2\n",
      expected = "not ok 1 - a\n  error: |-\n    differ:\n\n    1 !== 2\nnot ok 2 - b\n  error: |-\n    differ:\n\n    3 !== 4\n",
    },
    {
      name = "equal failures share an entry, and a known one is none",
      command = "./check.sh",
      exit_code = 1,
      input = [[
1..4
not ok 1 - reads
# no such table: cart
not ok 2 - writes
# no such table: cart
not ok 3 - sums
# got 4
not ok 4 - rounds # TODO later
]],
      expected = [[
not ok 1 - reads
# no such table: cart
The same failure in writes
not ok 3 - sums
# got 4
not ok 4 - rounds # TODO later
]],
      check = { passed = false, failures = { "reads", "writes", "sums" } },
    },
    {
      name = "prove",
      command = "prove t",
      exit_code = 1,
      input = [[
t/load.t .. ok

#   Failed test 'sum'
#   at t/sum.t line 1.
#          got: '2'
#     expected: '3'
# Looks like you failed 1 test of 2.
t/sum.t ... 
Dubious, test returned 1 (wstat 256, 0x100)
Failed 1/2 subtests 

Test Summary Report
-------------------
t/sum.t (Wstat: 256 (exited 1) Tests: 2 Failed: 1)
  Failed test:  2
  Non-zero exit status: 1
Files=2, Tests=3,  0 wallclock secs ( 0.04 usr  0.01 sys +  0.08 cusr  0.06 csys =  0.19 CPU)
Result: FAIL
]],
      expected = [[

#   Failed test 'sum'
#   at t/sum.t line 1.
#          got: '2'
#     expected: '3'
# Looks like you failed 1 test of 2.
t/sum.t ... 
Failed 1/2 subtests 

Test Summary Report
t/sum.t (Wstat: 256 (exited 1) Tests: 2 Failed: 1)
  Failed test:  2
  Non-zero exit status: 1
Files=2, Tests=3
Result: FAIL
]],
      check = { passed = false, count = 3, failures = { "sum" } },
    },
    {
      name = "prove passes",
      command = "prove -v t/load.t | tail",
      input = [[
t/load.t .. 
1..1
ok 1 - a
ok
All tests successful.
Files=1, Tests=1,  1 wallclock secs ( 0.01 usr  0.01 sys +  0.05 cusr  0.01 csys =  0.08 CPU)
Result: PASS
]],
      expected = [[
t/load.t .. 
ok
All tests successful.
Files=1, Tests=1
Result: PASS
]],
      check = { passed = true, count = 1 },
    },
  },
}
