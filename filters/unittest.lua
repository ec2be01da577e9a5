local frames = require("pando.frames")
local pando = require("pando")
local tests = require("pando.tests")

local FLAGS = {
  neutral = { "-v", "--verbose", "-q", "--quiet", "-b", "--buffer", "-f", "--failfast", "--locals", "--durations" },
  valued = { "-k", "-s", "--start-directory", "-p", "--pattern", "-t", "--top-level-directory", "--durations" },
  everything = { "discover" },
}
local RULERS = pando.set({ ("="):rep(70), ("-"):rep(70) })
local DJANGO = pando.regex({
  [[^(Found [0-9]+ test\(s\)\.|System check identified no issues \([0-9]+ silenced\)\.)$]],
  [[^(Creating|Destroying|Cloning|Using existing|Preserving) test database for alias .*\.\.\.$]],
  [[^  Applying [^ ]+\.\.\. OK$]],
})
local OUTCOME = pando.regex([[ \.\.\. (?:(ok|skipped ['"].*|expected failure)|FAIL|ERROR|)$]])
local VERDICT = pando.regex([[^(OK|FAILED|NO TESTS RAN)( \([a-z]+[a-z ]*=[0-9].*\))?$]])

local function tests_ran(line)
  return tonumber(line:match("^Ran (%d+) tests? in [%d.]+s$"))
end

-- How many lines from `i` on only tell that a test ran. One with a docstring takes two. A failure is
-- described again at the end, if the run gets there.
local function progress_lines(lines, i, finished)
  local line, following = lines[i], lines[i + 1] or ""
  local rest = line:match("^ *[%w_]+ %([%w_.]+%)(.*)")
  if not rest then
    return line:find("^[.sxuEF]+$") and RULERS[following] and 1 or 0
  end
  local outcome = rest == "" and following or rest
  local has_no_prints = rest == "" or rest:find("^ [%[(]") or not rest:find(" ... ", 2, true)
  if has_no_prints and OUTCOME:test(outcome) and (finished or OUTCOME:match(outcome)) then
    return rest == "" and 2 or 1
  end
  return 0
end

local function apply(run)
  local lines, kept, in_report, i = frames.fold(pando.lines(run.output)), {}, false, 1
  local finished = run.output:find("\nRan %d+ tests? in ")
  while lines[i] do
    local line, following = lines[i], lines[i + 1] or ""
    local skipped = progress_lines(lines, i, finished)
    if RULERS[line] and (following:find("^[%u ]+: ") or tests_ran(following)) then
      in_report = true
    end
    local is_layout = (line == "" and RULERS[following])
      or in_report and (line == "" or RULERS[line] or line:find("^Traceback %(") and RULERS[lines[i - 1]])
    if skipped == 0 and not is_layout and not DJANGO:test(line) then
      kept[#kept + 1] = line
    end
    in_report = in_report and not VERDICT:test(line)
    i = i + math.max(skipped, 1)
  end
  return pando.join(kept)
end

local function check(run)
  local results, ran, is_first = { flags = FLAGS, failures = {} }, nil, true
  for _, line in ipairs(pando.lines(run.output)) do
    results.failures[#results.failures + 1] = line:match("^FAIL: ([%w_]+ %([%w_.]+%))")
      or line:match("^ERROR: ([%w_]+ %([%w_.]+%))")
    -- A bare "OK" is the verdict only after the count, or where `tail` has cut the count off.
    if (ran or is_first or line:find("^FAILED %(")) and VERDICT:test(line) then
      results.summary = results.failed and results.summary or line
      results.failed = results.failed or line:find("^FAILED")
      local count = ran and math.max(ran - tests.counts(line).skipped, 0) or line:find("^NO") and 0
      results.count, ran = count and (results.count or 0) + count or results.count, nil
    end
    ran, is_first = tests_ran(line) or ran, is_first and line == ""
  end
  return tests.check(run, results)
end

---@type pando.Filter
return {
  kind = "filter",
  name = "unittest",
  description = "Keeps the failures and the summary of Python's unittest and of Django's test runner",
  exclusive = true,
  commands = { "unittest" },
  sniff = { [[^Ran [0-9]+ tests? in [0-9.]+s$]], [[^test[A-Za-z0-9_]* \([A-Za-z0-9_.]+\) \.\.\. ok$]] },
  composable = true,
  apply = apply,
  check = check,
  tests = {
    {
      name = "a verbose pass",
      command = "python -m unittest -v -k good",
      input = [[
test_good_empty (tests.test_cart.CartTest.test_good_empty)
An empty cart costs nothing. ... ok
test_good_known (tests.test_cart.CartTest.test_good_known) ... expected failure
test_good_print (tests.test_cart.CartTest.test_good_print) ... cart: []
ok
test_good_remote (tests.test_cart.CartTest.test_good_remote) ... skipped 'needs a server'
test_good_sum (tests.test_cart.CartTest.test_good_sum) ... ok

----------------------------------------------------------------------
Ran 5 tests in 0.001s

OK (skipped=1, expected failures=1)
]],
      expected = [[
test_good_print (tests.test_cart.CartTest.test_good_print) ... cart: []
ok
Ran 5 tests in 0.001s
OK (skipped=1, expected failures=1)
]],
      check = { kind = "test", passed = true, count = 4, summary = "OK (skipped=1, expected failures=1)" },
    },
    {
      name = "an error, a failing subtest and a diff",
      command = "python -m unittest -v",
      exit_code = 1,
      input = [[
test_bad_load (tests.test_cart.CartTest.test_bad_load)
Loads a saved cart. ... ERROR
test_bad_sub (tests.test_cart.CartTest.test_bad_sub) ... 
  test_bad_sub (tests.test_cart.CartTest.test_bad_sub) (n=2) ... FAIL
test_bad_sum (tests.test_cart.CartTest.test_bad_sum) ... FAIL
test_good_empty (tests.test_cart.CartTest.test_good_empty)
An empty cart costs nothing. ... ok
test_good_known (tests.test_cart.CartTest.test_good_known) ... expected failure
test_good_print (tests.test_cart.CartTest.test_good_print) ... cart: []
ok
test_good_remote (tests.test_cart.CartTest.test_good_remote) ... skipped 'needs a server'
test_good_sum (tests.test_cart.CartTest.test_good_sum) ... ok

======================================================================
ERROR: test_bad_load (tests.test_cart.CartTest.test_bad_load)
Loads a saved cart.
----------------------------------------------------------------------
Traceback (most recent call last):
  File "/srv/app/tests/test_cart.py", line 16, in test_bad_load
    json.loads("{")
  File "/home/dev/.pyenv/versions/3.11.7/lib/python3.11/json/__init__.py", line 346, in loads
    return _default_decoder.decode(s)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/home/dev/.pyenv/versions/3.11.7/lib/python3.11/json/decoder.py", line 337, in decode
    obj, end = self.raw_decode(s, idx=_w(s, 0).end())
               ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/home/dev/.pyenv/versions/3.11.7/lib/python3.11/json/decoder.py", line 353, in raw_decode
    obj, end = self.scan_once(s, idx)
               ^^^^^^^^^^^^^^^^^^^^^^
json.decoder.JSONDecodeError: Expecting property name enclosed in double quotes: line 1 column 2 (char 1)

======================================================================
FAIL: test_bad_sub (tests.test_cart.CartTest.test_bad_sub) (n=2)
----------------------------------------------------------------------
Traceback (most recent call last):
  File "/srv/app/tests/test_cart.py", line 19, in test_bad_sub
    with self.subTest(n=n): self.assertLess(n, 2)
                            ^^^^^^^^^^^^^^^^^^^^^
AssertionError: 2 not less than 2

======================================================================
FAIL: test_bad_sum (tests.test_cart.CartTest.test_bad_sum)
----------------------------------------------------------------------
Traceback (most recent call last):
  File "/srv/app/tests/test_cart.py", line 13, in test_bad_sum
    self.assertEqual([1, 2], [1, 3])
AssertionError: Lists differ: [1, 2] != [1, 3]

First differing element 1:
2
3

- [1, 2]
?     ^

+ [1, 3]
?     ^


----------------------------------------------------------------------
Ran 8 tests in 0.007s

FAILED (failures=2, errors=1, skipped=1, expected failures=1)
]],
      expected = [[
test_good_print (tests.test_cart.CartTest.test_good_print) ... cart: []
ok
ERROR: test_bad_load (tests.test_cart.CartTest.test_bad_load)
Loads a saved cart.
  File "/srv/app/tests/test_cart.py", line 16, in test_bad_load
    json.loads("{")
  ... 2 library frames
  File "/home/dev/.pyenv/versions/3.11.7/lib/python3.11/json/decoder.py", line 353, in raw_decode
    obj, end = self.scan_once(s, idx)
json.decoder.JSONDecodeError: Expecting property name enclosed in double quotes: line 1 column 2 (char 1)
FAIL: test_bad_sub (tests.test_cart.CartTest.test_bad_sub) (n=2)
  File "/srv/app/tests/test_cart.py", line 19, in test_bad_sub
    with self.subTest(n=n): self.assertLess(n, 2)
AssertionError: 2 not less than 2
FAIL: test_bad_sum (tests.test_cart.CartTest.test_bad_sum)
  File "/srv/app/tests/test_cart.py", line 13, in test_bad_sum
    self.assertEqual([1, 2], [1, 3])
AssertionError: Lists differ: [1, 2] != [1, 3]
First differing element 1:
2
3
- [1, 2]
?     ^
+ [1, 3]
?     ^
Ran 8 tests in 0.007s
FAILED (failures=2, errors=1, skipped=1, expected failures=1)
]],
      check = { passed = false, count = 7 },
    },
    {
      name = "Django's runner is recognised",
      command = "python manage.py test",
      exit_code = 1,
      input = [[
Found 2 test(s).
Creating test database for alias 'default'...
System check identified no issues (0 silenced).
F.
======================================================================
FAIL: test_home (site1.tests.T.test_home)
----------------------------------------------------------------------
Traceback (most recent call last):
  File "/srv/app/site1/tests.py", line 4, in test_home
    def test_home(self): self.assertEqual(self.client.get("/").status_code, 200)
                         ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
AssertionError: 404 != 200

----------------------------------------------------------------------
Ran 2 tests in 0.009s

FAILED (failures=1)
Destroying test database for alias 'default'...
]],
      expected = [[
FAIL: test_home (site1.tests.T.test_home)
  File "/srv/app/site1/tests.py", line 4, in test_home
    def test_home(self): self.assertEqual(self.client.get("/").status_code, 200)
AssertionError: 404 != 200
Ran 2 tests in 0.009s
FAILED (failures=1)
]],
      check = { passed = false, count = 2 },
    },
    {
      name = "no test matches",
      command = "python -m unittest -k nothing",
      input = [[

----------------------------------------------------------------------
Ran 0 tests in 0.000s

OK
]],
      check = { passed = "none", count = 0 },
    },
  },
}
