local pando = require("pando")
local reporters = require("pando.reporters")
local tests = require("pando.tests")

local OWN =
  pando.regex([[^PHPUnit [0-9].* by Sebastian|^Time: .*, Memory: |^OK \([0-9]+ test|^Tests: [0-9]+, Assertions: ]])
local NOISE = pando.regex({
  [[^PHPUnit [0-9].* by Sebastian|^(Runtime: +PHP|Configuration:) |^Time: .*, Memory: |^--$|^@@ @@$]],
  [[^[.FEWRSIDN]+ +[0-9]+ / [0-9]+ \( *[0-9]+%\)$|^ ✔ |^   [│┐┴] *$]],
})
-- With --testdox, a class is titled with its name split into words.
local CLASS = pando.regex([[^[A-Z][A-Za-z0-9]*( [A-Z0-9][A-Za-z0-9]*)*( \(\S+\))?$]])
local TESTDOX_FAILURE = pando.regex([[^ [✘↩☢∅⚠] ]])
-- stylua: ignore
local FLAGS = {
  everything = { ".", "tests" },
  neutral = {
    "--testdox", "--colors", "-v", "--verbose", "--debug", "--stop-on-failure", "--stop-on-error", "--stop-on-defect",
    "--no-coverage", "--coverage-text", "--no-progress", "--order-by", "--do-not-cache-result",
  },
  valued = { "--filter", "--group", "--exclude-group", "--testsuite", "-c", "--configuration", "--bootstrap" },
}

local function is_passed_class(lines, i)
  local last = i
  while (lines[last + 1] or ""):find("^ ✔ ") and (last > i or lines[i - 1] == "" and CLASS:test(lines[i])) do
    last = last + 1
  end
  return last > i and lines[last + 1] == ""
end

local function shorten(lines)
  local kept = {}
  for i, line in ipairs(lines) do
    kept[#kept + 1] = not is_passed_class(lines, i) and line or nil
  end
  return reporters.without_repeats(reporters.without(kept, NOISE), "Summary of non-successful tests:", TESTDOX_FAILURE)
end

local function check(run)
  if pando.has_flag(run.argv, "--list-tests", "--list-groups", "--list-suites", "--migrate-configuration") then
    return nil
  end
  local results, in_failures = { flags = FLAGS, failures = {} }, false
  for _, line in ipairs(pando.lines(run.output)) do
    if line:find("^OK %(%d+ tests?, ") or line:find("^Tests: %d+, Assertions: ") or line == "No tests executed!" then
      local counts = tests.counts(line)
      local ran = counts.test + counts.tests - counts.skipped - counts.incomplete
      results.count, results.summary = (results.count or 0) + math.max(ran, 0), line
      results.failed = results.failed or counts.failures + counts.errors > 0
    elseif line:find("^There w%l+ %d+ .*:$") then
      in_failures = line:find("%d failures?:$") or line:find("%d errors?:$")
    else
      results.failures[#results.failures + 1] = in_failures and line:match("^%d+%) (.+)") or line:match("^ ✘ (.+)")
    end
  end
  return tests.check(run, results)
end

---@type pando.Filter
return {
  kind = "filter",
  name = "phpunit",
  description = "Keeps each failure once, prints and totals; drops progress and passing tests",
  exclusive = true,
  commands = { "phpunit", "phpunit.phar" },
  sniff = { [[^PHPUnit [0-9.]+ by Sebastian|^OK \([0-9]+ tests?, [0-9]+ assert|^Tests: [0-9]+, Assertions: ]] },
  composable = true,
  apply = function(run)
    return reporters.within(pando.lines(run.output), OWN, shorten)
  end,
  check = check,
  tests = {
    {
      name = "an error, a failure and a print",
      command = "phpunit tests",
      exit_code = 2,
      input = [[
PHPUnit 9.6.7 by Sebastian Bergmann and contributors.

.FErate is 21
S...                                                             7 / 7 (100%)

Time: 00:00.016, Memory: 4.00 MB

There was 1 error:

1) CartTest::testHasOwner
RuntimeException: no customer

/srv/app/tests/CartTest.php:5

--

There was 1 failure:

1) CartTest::testAddsTax
Failed asserting that two arrays are identical.
--- Expected
+++ Actual
@@ @@
 Array &0 (
-    'sum' => 121
+    'sum' => 100
 )

/srv/app/tests/CartTest.php:4

ERRORS!
Tests: 7, Assertions: 5, Errors: 1, Failures: 1, Skipped: 1.
]],
      expected = [[
.FErate is 21
There was 1 error:
1) CartTest::testHasOwner
RuntimeException: no customer
/srv/app/tests/CartTest.php:5
There was 1 failure:
1) CartTest::testAddsTax
Failed asserting that two arrays are identical.
--- Expected
+++ Actual
 Array &0 (
-    'sum' => 121
+    'sum' => 100
 )
/srv/app/tests/CartTest.php:4
ERRORS!
Tests: 7, Assertions: 5, Errors: 1, Failures: 1, Skipped: 1.
]],
      check = { passed = false, count = 6, failures = { "CartTest::testHasOwner", "CartTest::testAddsTax" } },
    },
    {
      name = "testdox, in colour",
      command = "phpunit --testdox --colors=always tests/TaxTest.php",
      input = table.concat({
        "PHPUnit 9.6.7 by Sebastian Bergmann and contributors.",
        "",
        "\27[4mTax\27[0m",
        " \27[32m✔\27[0m Is flat",
        " \27[32m✔\27[0m Is zero\27[2m with data set \27[22m\27[36m0\27[0m",
        " \27[32m✔\27[0m Is zero\27[2m with data set \27[22m\27[36m1\27[0m",
        "",
        "Time: 00:00.028, Memory: 4.00 MB",
        "",
        "\27[30;42mOK (3 tests, 3 assertions)\27[0m",
        "",
      }, "\n"),
      expected = [[
OK (3 tests, 3 assertions)
]],
      check = { passed = true, count = 3 },
    },
    {
      name = "testdox gives a failure twice",
      command = "phpunit --testdox --filter 'Owner|Tax::|IsFlat|IsZero' tests",
      exit_code = 2,
      input = [[
PHPUnit 9.6.7 by Sebastian Bergmann and contributors.

rate is 21
Cart
 ✘ Has owner
   │
   │ RuntimeException: no customer
   │
   │ /srv/app/tests/CartTest.php:5
   │

Tax
 ✔ Is flat
 ✔ Is zero with data set #0
 ✔ Is zero with data set #1

Time: 00:00.027, Memory: 6.00 MB

Summary of non-successful tests:

Cart
 ✘ Has owner
   │
   │ RuntimeException: no customer
   │
   │ /srv/app/tests/CartTest.php:5
   │

ERRORS!
Tests: 4, Assertions: 3, Errors: 1.
]],
      expected = [[
rate is 21
Cart
Summary of non-successful tests:
Cart
 ✘ Has owner
   │ RuntimeException: no customer
   │ /srv/app/tests/CartTest.php:5
ERRORS!
Tests: 4, Assertions: 3, Errors: 1.
]],
      check = { passed = false, failures = { "Has owner" } },
    },
    {
      name = "only a skipped test",
      command = "phpunit -v --filter Rounds tests",
      input = [[
PHPUnit 9.6.7 by Sebastian Bergmann and contributors.

Runtime:       PHP 8.2.37

S                                                                   1 / 1 (100%)

Time: 00:00.018, Memory: 4.00 MB

There was 1 skipped test:

1) CartTest::testRounds
needs bcmath

/srv/app/tests/CartTest.php:6

OK, but incomplete, skipped, or risky tests!
Tests: 1, Assertions: 0, Skipped: 1.
]],
      expected = [[
There was 1 skipped test:
1) CartTest::testRounds
needs bcmath
/srv/app/tests/CartTest.php:6
OK, but incomplete, skipped, or risky tests!
Tests: 1, Assertions: 0, Skipped: 1.
]],
      check = { passed = "none", count = 0 },
    },
  },
}
