local pando = require("pando")
local reporters = require("pando.reporters")
local tests = require("pando.tests")

local OWN = pando.regex({
  [[^(Internal ctest changing|UpdateCTestConfiguration|Test project|Total Test time) | +Test +#[0-9]+: ]],
  [[^[0-9]+% tests passed|^Errors while running CTest$|^Use "--rerun-failed ]],
})
local NOISE = pando.regex({
  [[^(Internal ctest changing into directory:|Test project|Total Test time \(real\) =) |^Errors while running CTest$]],
  [[^(UpdateCTestConfiguration |Parse Config file:|(Done c|C)onstructing a list of tests$|test [0-9]+$)]],
  [[^(Updating test list for fixtures|Added 0 tests to meet fixture|Checking test dependency graph)]],
  [[^[0-9]+: (Working Directory|Test timeout computed to be): |^The following tests passed:$]],
})
local START = pando.regex([[^ +Start +([0-9]+): ]])
local RESULT = pando.regex([[^ *(?:[0-9]+/[0-9]+ +)?Test +#([0-9]+): (.+?) \.*(?:\*\*\*|   )(\S.*)$]])
local SUMMARY = pando.regex([[^[0-9]+% tests passed(?:, [0-9]+ tests? failed)? out of ([0-9]+)$]])
-- stylua: ignore
local FLAGS = {
  ignore = "^-j.",
  neutral = {
    "-V", "-VV", "--verbose", "--extra-verbose", "-Q", "--quiet", "--output-on-failure", "--progress", "-j",
    "--parallel", "--timeout", "--stop-on-failure", "--schedule-random", "--no-tests",
  },
  valued = { "-R", "-E", "-L", "-LE", "-I", "-C", "--test-dir", "--preset", "-j", "--parallel", "--timeout" },
}

-- The start of a test that never ended stays, since it names the one that hung. With -V, the names
-- of the tests that passed are listed again at the end.
local function shorten(lines)
  local finished, listed, kept = {}, {}, {}
  for _, line in ipairs(lines) do
    local number, name = RESULT:match(line)
    if number then
      finished[number], listed["\t" .. name] = true, true
    end
  end
  for _, line in ipairs(pando.without(lines, NOISE)) do
    local number, name, outcome = RESULT:match(line)
    if number then
      kept[#kept + 1] = not outcome:find("^Passed") and "Test #" .. number .. ": " .. name .. " ***" .. outcome or nil
    elseif not finished[START:match(line) or ""] and not listed[line] then
      kept[#kept + 1] = line
    end
  end
  return kept
end

local function check(run)
  if run.argv[1] == "ctest" and pando.has_flag(run.argv, "-N", "--show-only", "--print-labels", "--list-presets") then
    return nil
  end
  local results, in_failures = { flags = FLAGS, failures = {} }, false
  for _, line in ipairs(pando.lines(run.output)) do
    local total = SUMMARY:match(line)
    if total then
      results.count, results.summary, in_failures = (results.count or 0) + tonumber(total), line, false
      results.failed = results.failed or tests.counts(line).tests > 0
    elseif line == "No tests were found!!!" then
      results.count, results.summary = results.count or 0, line
    elseif line == "The following tests FAILED:" or line == "Errors while running CTest" then
      in_failures, results.failed = true, true
    elseif in_failures then
      results.failures[#results.failures + 1] = line:match("^\t *%d+ %- (.+) %(")
    elseif results.count and line:find("^\t *%d+ %- .* %(Skipped%)") then
      -- The total counts a skipped test as passed.
      results.count = math.max(results.count - 1, 0)
    end
  end
  return tests.check(run, results)
end

---@type pando.Filter
return {
  kind = "filter",
  name = "ctest",
  description = "Keeps the tests that did not pass, their output and the total",
  exclusive = true,
  commands = { "ctest" },
  sniff = { [[^[0-9]+% tests passed.* out of [0-9]+$|^ *[0-9]+/[0-9]+ Test +#[0-9]+: |^No tests were found!!!$]] },
  composable = true,
  apply = function(run)
    return reporters.within(pando.lines(run.output), OWN, shorten)
  end,
  check = check,
  tests = {
    {
      name = "a failure and a crash",
      command = "ctest --output-on-failure -R cart",
      exit_code = 8,
      input = [[
Test project /srv/app
    Start 1: cart_empty
1/3 Test #1: cart_empty .......................   Passed    0.01 sec
    Start 2: cart_tax
2/3 Test #2: cart_tax .........................***Failed    0.00 sec
cart.c:12: expected 121, got 100

    Start 3: cart_owner
3/3 Test #3: cart_owner .......................***Exception: SegFault  0.00 sec


33% tests passed, 2 tests failed out of 3

Total Test time (real) =   0.02 sec

The following tests FAILED:
	  2 - cart_tax (Failed)
	  3 - cart_owner (SEGFAULT)
Errors while running CTest
]],
      expected = [[
Test #2: cart_tax ***Failed    0.00 sec
cart.c:12: expected 121, got 100
Test #3: cart_owner ***Exception: SegFault  0.00 sec
33% tests passed, 2 tests failed out of 3
The following tests FAILED:
	  2 - cart_tax (Failed)
	  3 - cart_owner (SEGFAULT)
]],
      check = { passed = false, count = 3, failures = { "cart_tax", "cart_owner" } },
    },
    {
      name = "skipped and disabled tests, in parallel",
      command = "ctest -j2 -R tax_",
      input = [[
Test project /srv/app
    Start 5: tax_flat
    Start 4: tax_pdf
1/3 Test #5: tax_flat .........................   Passed    0.01 sec
    Start 6: tax_old
2/3 Test #6: tax_old ..........................***Not Run (Disabled)   0.00 sec
3/3 Test #4: tax_pdf ..........................***Skipped   0.01 sec

100% tests passed, 0 tests failed out of 2

Total Test time (real) =   0.02 sec

The following tests did not run:
	  4 - tax_pdf (Skipped)
	  6 - tax_old (Disabled)
]],
      expected = [[
Test #6: tax_old ***Not Run (Disabled)   0.00 sec
Test #4: tax_pdf ***Skipped   0.01 sec
100% tests passed, 0 tests failed out of 2
The following tests did not run:
	  4 - tax_pdf (Skipped)
	  6 - tax_old (Disabled)
]],
      check = { passed = true, count = 1, selection = { "-R=tax_" } },
    },
    {
      name = "verbose",
      command = "ctest -V -R tax_",
      input = [[
UpdateCTestConfiguration  from :/srv/app/DartConfiguration.tcl
UpdateCTestConfiguration  from :/srv/app/DartConfiguration.tcl
Test project /srv/app
Constructing a list of tests
Done constructing a list of tests
Updating test list for fixtures
Added 0 tests to meet fixture requirements
Checking test dependency graph...
Checking test dependency graph end
test 4
    Start 4: tax_pdf

4: Test command: /usr/bin/sh "-c" "exit 77"
4: Working Directory: /srv/app
4: Test timeout computed to be: 10000000
1/3 Test #4: tax_pdf ..........................***Skipped   0.01 sec
test 5
    Start 5: tax_flat

5: Test command: /usr/bin/echo "rate" "is" "21"
5: Working Directory: /srv/app
5: Test timeout computed to be: 10000000
5: rate is 21
2/3 Test #5: tax_flat .........................   Passed    0.00 sec
test 6
    Start 6: tax_old
3/3 Test #6: tax_old ..........................***Not Run (Disabled)   0.00 sec

The following tests passed:
	tax_pdf
	tax_flat

100% tests passed, 0 tests failed out of 2

Total Test time (real) =   0.01 sec

The following tests did not run:
	  4 - tax_pdf (Skipped)
	  6 - tax_old (Disabled)
]],
      expected = [[
4: Test command: /usr/bin/sh "-c" "exit 77"
Test #4: tax_pdf ***Skipped   0.01 sec
5: Test command: /usr/bin/echo "rate" "is" "21"
5: rate is 21
Test #6: tax_old ***Not Run (Disabled)   0.00 sec
100% tests passed, 0 tests failed out of 2
The following tests did not run:
	  4 - tax_pdf (Skipped)
	  6 - tax_old (Disabled)
]],
      check = { passed = true },
    },
    {
      name = "no test matches",
      command = "ctest -R zzz",
      input = [[
Test project /srv/app
No tests were found!!!
]],
      check = { passed = "none", count = 0 },
    },
  },
}
