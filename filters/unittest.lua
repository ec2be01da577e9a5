local failures = require("pando.failures")
local frames = require("pando.frames")
local pando = require("pando")
local python = require("pando.python")
local tests = require("pando.tests")

local FLAGS = {
  neutral = { "-v", "--verbose", "-q", "--quiet", "-b", "--buffer", "-f", "--failfast", "--locals", "--durations" },
  valued = { "-k", "-s", "--start-directory", "-p", "--pattern", "-t", "--top-level-directory", "--durations" },
  everything = { "discover" },
}
local DJANGO_FLAGS = {
  neutral = pando.words(
    "-v --verbosity -b --buffer --failfast --keepdb --noinput --no-input --parallel --no-color --timing --shuffle -r --reverse"
  ),
  valued = pando.words("-v --verbosity -k -p --pattern --tag --exclude-tag --settings"),
  ignore = "^(-v)?[0-9]+$|^auto$",
}
local RULERS = pando.set({ ("="):rep(70), ("-"):rep(70) })
local DJANGO = pando.regex({
  [[^(Found [0-9]+ test\(s\)\.|System check identified no issues \([0-9]+ silenced\)\.)$]],
  [[^(Creating|Destroying|Cloning|Using existing|Preserving) test database for alias .*\.\.\.$]],
  [[^  Applying [^ ]+\.\.\. OK$]],
  [[^(Operations to perform|Synchronizing apps without migrations|Running migrations):$]],
  [[^  (Synchronize unmigrated apps: |Apply all migrations: |No migrations to apply\.$|Creating tables\.\.\.$)]],
  [[^    (Creating table \S+|Running deferred SQL\.\.\.)$]],
  [[^(Testing against Django installed in '|Importing application \S+$|Skipping setup of unused database)]],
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
  local rest = line:match("^ *[%w_.]+ %([%w_.]+%)(.*)")
  if not rest then
    return line:find("^[.sxuEF]+$") and (RULERS[following] or finished and line:find("....", 1, true)) and 1 or 0
  end
  local outcome = rest == "" and following or rest
  local has_no_prints = rest == "" or rest:find("^ [%[(]") or not rest:find(" ... ", 2, true)
  if has_no_prints and OUTCOME:test(outcome) and (finished or OUTCOME:match(outcome)) then
    return rest == "" and 2 or 1
  end
  return 0
end

local function failed_test(line)
  return line:match("^FAIL: ([%w_.]+ %([%w_.]+%).*)") or line:match("^ERROR: ([%w_.]+ %([%w_.]+%).*)")
end

local LAYOUT = {
  name = failed_test,
  ends = tests_ran,
  frame = function(line)
    return line:find('^  File "')
  end,
}

-- From Python 3.11 a heading names its test twice: `test_a (shop.Cart.test_a)`.
local function without_second_name(line)
  local before, name, class, again, rest = line:match("^(%u+: )([%w_]+) %(([%w_.]+)%.([%w_]+)%)(.*)")
  return name and name == again and before .. name .. " (" .. class .. ")" .. rest or line
end

-- A warning is printed in the middle of the line of dots, which would then pass for the start of its path.
local function without_dots(line)
  return line:match("^[.sxuEF]+(/%S+%.py:%d+: [%w_]*Warning: .*)") or line
end

local function runs_pytest(run)
  return run.output:find("= test session starts =", 1, true)
end

local function apply(run)
  if run.argv[1] ~= "unittest" and runs_pytest(run) and not run.output:find("\nRan %d+ tests? in ") then
    return nil
  end
  local lines, kept, in_report, i = frames.relative(frames.fold(pando.lines(run.output)), run.cwd), {}, false, 1
  local finished = run.output:find("\nRan %d+ tests? in ")
  while lines[i] do
    local line, following = lines[i], lines[i + 1] or ""
    local skipped = progress_lines(lines, i, finished)
    if
      RULERS[line] and (following:find("^[%u ]+: ") or tests_ran(following))
      or RULERS[following] and failed_test(line)
    then
      in_report = true
    end
    local is_layout = (line == "" and RULERS[following])
      or in_report and (line == "" or RULERS[line] or line:find("^Traceback %(") and RULERS[lines[i - 1]])
    if skipped == 0 and not is_layout and not DJANGO:test(line) then
      kept[#kept + 1] = in_report and without_second_name(line) or without_dots(line)
    end
    in_report = in_report and not VERDICT:test(line)
    i = i + math.max(skipped, 1)
  end
  return pando.join(python.fold_warnings(failures.fold(kept, LAYOUT)))
end

-- Django's arguments follow the word `test`.
local function flags_of(argv)
  DJANGO_FLAGS.skip = argv[1] ~= "unittest" and table.find(argv, "test") or nil
  return DJANGO_FLAGS.skip and DJANGO_FLAGS or FLAGS
end

local function check(run)
  local results, ran, is_first = { flags = flags_of(run.argv), failures = {} }, nil, true
  for _, line in ipairs(pando.lines(run.output)) do
    results.failures[#results.failures + 1] = (failed_test(line) or ""):match("^%S+ %b()")
    -- A bare "OK" is the verdict only after the count, or where `tail` has cut the count off.
    if (ran or is_first or line:find("^FAILED %(")) and VERDICT:test(line) then
      results.summary = results.failed and results.summary or line
      results.failed = results.failed or line:find("^FAILED")
      local count = ran and math.max(ran - tests.counts(line).skipped, 0) or line:find("^NO") and 0
      results.count, ran = count and (results.count or 0) + count or results.count, nil
    end
    ran, is_first = tests_ran(line) or ran, is_first and line == ""
  end
  -- Django can be set to hand its tests to pytest.
  return (results.summary or not runs_pytest(run)) and tests.check(run, results) or nil
end

---@type pando.Filter
return {
  kind = "filter",
  name = "unittest",
  description = "Keeps each distinct failure and the summary of Python's unittest and of Django's test runner",
  commands = { "unittest", "django test", "django-admin test", "manage.py test" },
  match_command = [[^python( -\S+)* (\S*/)?manage\.py test( |$)]],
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
      name = "warnings among the dots",
      command = "python -m unittest",
      input = [[
..s/srv/app/test_cart.py:8: DeprecationWarning: load() is old
  cart = load()
./srv/app/test_cart.py:12: DeprecationWarning: load() is old
  cart = load()
.
----------------------------------------------------------------------
Ran 5 tests in 0.001s

OK (skipped=1)
]],
      expected = [[
/srv/app/test_cart.py:8: DeprecationWarning: load() is old
  also at /srv/app/test_cart.py:12
Ran 5 tests in 0.001s
OK (skipped=1)
]],
      check = { passed = true, count = 4 },
    },
    {
      name = "a warning that was folded before keeps its places",
      command = "python -m unittest",
      input = [[
/srv/app/test_cart.py:8: DeprecationWarning: load() is old
  also at /srv/app/test_cart.py:12
----------------------------------------------------------------------
Ran 5 tests in 0.001s

OK
]],
      expected = [[
/srv/app/test_cart.py:8: DeprecationWarning: load() is old
  also at /srv/app/test_cart.py:12
Ran 5 tests in 0.001s
OK
]],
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
ERROR: test_bad_load (tests.test_cart.CartTest)
Loads a saved cart.
  File "/srv/app/tests/test_cart.py", line 16, in test_bad_load
    json.loads("{")
  ... 2 library frames
  File "/home/dev/.pyenv/versions/3.11.7/lib/python3.11/json/decoder.py", line 353, in raw_decode
    obj, end = self.scan_once(s, idx)
json.decoder.JSONDecodeError: Expecting property name enclosed in double quotes: line 1 column 2 (char 1)
FAIL: test_bad_sub (tests.test_cart.CartTest) (n=2)
  File "/srv/app/tests/test_cart.py", line 19, in test_bad_sub
    with self.subTest(n=n): self.assertLess(n, 2)
AssertionError: 2 not less than 2
FAIL: test_bad_sum (tests.test_cart.CartTest)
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
FAIL: test_home (site1.tests.T)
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
    {
      name = "under Django, a shared error is given once",
      command = "cd /srv/app && python manage.py test -v 2",
      exit_code = 1,
      input = [[
Found 4 test(s).
Creating test database for alias 'default' ('file:memorydb_default?mode=memory&cache=shared')...
Operations to perform:
  Synchronize unmigrated apps: messages, staticfiles
  Apply all migrations: admin, auth, contenttypes, sessions
Synchronizing apps without migrations:
  Creating tables...
    Running deferred SQL...
Running migrations:
  Applying contenttypes.0001_initial... OK
  Applying contenttypes.0002_remove_content_type_name... OK
  Applying sessions.0001_initial... OK
System check identified no issues (0 silenced).
shop.test_bad (unittest.loader._FailedTest.shop.test_bad) ... ERROR
test_a (shop.tests.Cart.test_a) ... ERROR
test_b (shop.tests.Cart.test_b) ... ERROR
test_c (shop.tests.Cart.test_c) ... 
  test_c (shop.tests.Cart.test_c) (n=1) ... FAIL
  test_c (shop.tests.Cart.test_c) (n=2) ... FAIL

======================================================================
ERROR: shop.test_bad (unittest.loader._FailedTest.shop.test_bad)
----------------------------------------------------------------------
ImportError: Failed to import test module: shop.test_bad
Traceback (most recent call last):
  File "/home/dev/.pyenv/versions/3.11.7/lib/python3.11/unittest/loader.py", line 419, in _find_test_path
    module = self._get_module_from_name(name)
             ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  File "/home/dev/.pyenv/versions/3.11.7/lib/python3.11/unittest/loader.py", line 362, in _get_module_from_name
    __import__(name)
  File "/srv/app/shop/test_bad.py", line 1, in <module>
    import nope
ModuleNotFoundError: No module named 'nope'


======================================================================
ERROR: test_a (shop.tests.Cart.test_a)
----------------------------------------------------------------------
Traceback (most recent call last):
  File "/srv/app/shop/tests.py", line 6, in test_a
    price(1)
  File "/srv/app/shop/tests.py", line 3, in price
    raise KeyError("there is no rate for this country")
KeyError: 'there is no rate for this country'

======================================================================
ERROR: test_b (shop.tests.Cart.test_b)
----------------------------------------------------------------------
Traceback (most recent call last):
  File "/srv/app/shop/tests.py", line 8, in test_b
    price(2)
  File "/srv/app/shop/tests.py", line 3, in price
    raise KeyError("there is no rate for this country")
KeyError: 'there is no rate for this country'

======================================================================
FAIL: test_c (shop.tests.Cart.test_c) (n=1)
----------------------------------------------------------------------
Traceback (most recent call last):
  File "/srv/app/shop/tests.py", line 12, in test_c
    self.fail("not yet")
AssertionError: not yet

======================================================================
FAIL: test_c (shop.tests.Cart.test_c) (n=2)
----------------------------------------------------------------------
Traceback (most recent call last):
  File "/srv/app/shop/tests.py", line 12, in test_c
    self.fail("not yet")
AssertionError: not yet

----------------------------------------------------------------------
Ran 4 tests in 0.007s

FAILED (failures=2, errors=3)
Destroying test database for alias 'default' ('file:memorydb_default?mode=memory&cache=shared')...
]],
      expected = [[
ERROR: shop.test_bad (unittest.loader._FailedTest.shop.test_bad)
ImportError: Failed to import test module: shop.test_bad
Traceback (most recent call last):
  ... 2 library frames
  File "shop/test_bad.py", line 1, in <module>
    import nope
ModuleNotFoundError: No module named 'nope'
ERROR: test_a (shop.tests.Cart)
  File "shop/tests.py", line 6, in test_a
    price(1)
  File "shop/tests.py", line 3, in price
    raise KeyError("there is no rate for this country")
KeyError: 'there is no rate for this country'
ERROR: test_b (shop.tests.Cart)
  File "shop/tests.py", line 8, in test_b
    price(2)
... then the same frames and error as in test_a (shop.tests.Cart)
FAIL: test_c (shop.tests.Cart) (n=1)
  File "shop/tests.py", line 12, in test_c
    self.fail("not yet")
AssertionError: not yet
The same failure in test_c (shop.tests.Cart) (n=2)
Ran 4 tests in 0.007s
FAILED (failures=2, errors=3)
]],
      check = {
        passed = false,
        count = 4,
        selection = {},
        failures = {
          "shop.test_bad (unittest.loader._FailedTest.shop.test_bad)",
          "test_a (shop.tests.Cart.test_a)",
          "test_b (shop.tests.Cart.test_b)",
          "test_c (shop.tests.Cart.test_c)",
        },
      },
    },
    {
      name = "the end of a run, which starts at a heading",
      command = "python -m unittest | tail -8",
      input = [[
FAIL: test_c (shop.Cart.test_c)
----------------------------------------------------------------------
Traceback (most recent call last):
AssertionError: not yet

----------------------------------------------------------------------
Ran 3 tests in 0.008s
FAILED (failures=1)
]],
      expected = [[
FAIL: test_c (shop.Cart)
AssertionError: not yet
Ran 3 tests in 0.008s
FAILED (failures=1)
]],
    },
  },
}
