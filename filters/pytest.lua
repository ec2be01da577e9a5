local failures = require("pando.failures")
local frames = require("pando.frames")
local pando = require("pando")
local python = require("pando.python")
local tests = require("pando.tests")

local SHOWS = "--tb --color --maxfail --durations --capture --cov-report --junitxml --junit-xml --timeout -n --dist -r "
local FLAGS = {
  neutral = pando.words(
    SHOWS
      .. "-v -vv -vvv --verbose -q -qq --quiet -x --exitfirst -s -l --showlocals -ra -rA -rs -rf -rfE -xv -xvs -xq "
      .. "-sv -vs -vx -qx -xs -svv -vvs -xvv -nauto --no-header --disable-warnings --ff --cov --no-cov"
  ),
  valued = pando.words(SHOWS .. "-k -m -p -c -o -W --ignore --deselect --rootdir"),
}
local SUMMARY = [[^(?:=+ )?((?:[0-9]+ (?:passed|failed|skipped|deselected|xfailed|xpassed|warnings?|errors?)]]
  .. [[(?:, [0-9]+ [a-z ]+)*|no tests ran) in [0-9.]+(?:s| seconds)(?: \([0-9:]+\))?)(?: =+)?$]]
local IS_SUMMARY = pando.regex(SUMMARY)
local BANNER = pando.regex([[^([=_!-])[=_!-]* (.*[^ _]|.*[^ ]_+) [=_!-]+$]])
local LISTED = pando.regex([[^(FAILED|ERROR) ([^ \[]+(?:::|\.py)[^ \[]*(?:\[.*?\])?)(?: - .*)?$]])
local PROGRESS = pando.regex({
  [[^([^ ]+ )?[.sxXFERu,]+ +\[ *[0-9/]+%?\]$|^[^ ]+\.py [.sxXFE]+$]],
  [[^[^ ]+::.* (PASSED|SKIPPED|XFAIL|XPASS|FAILED|ERROR)( \(.*\))?( +\[ *[0-9/]+%?\])?$]],
  [[^\[gw[0-9]+\] (\[ *[0-9]+%\] )?(PASSED|SKIPPED|XFAIL|XPASS|FAILED|ERROR) |^(PASSED +\[ *[0-9]+%\])$]],
})
local IN_TRACEBACK = pando.regex([[^(E   |>   |\S+\.py:[0-9]+: in )]])
local LONGEST_PROGRESS = 2000
local MOST_DEPRECATIONS = 3
local SECTIONS = {
  ["test session starts"] = "session",
  ["ERRORS"] = "failures",
  ["FAILURES"] = "failures",
  ["PASSES"] = "passes",
  ["XPASSES"] = "passes",
  ["warnings summary"] = "warnings",
  ["short test summary info"] = "list",
  ["tests coverage"] = "coverage",
}
local NOISE = {
  session = [[^(platform .* -- Python |(cachedir|rootdir|configfile|plugins|testpaths|asyncio): ]]
    .. [[|collect(ing \.\.\. collected|ed) [0-9]+ item]]
    .. [[|created: [0-9]+/|[0-9]+ workers? \[|scheduling tests via |PASSED$|$)]],
  failures = [[^([_ ]*|[ ]+[~^]+|Traceback:|[a-z_0-9]+ = <[^ ]+ (object at 0x[0-9a-f]+|testMethod=[^ ]+)>]]
    .. [[|E +(Use -v to get more diff|\+ +where <function [^ ]+ at 0x[0-9a-f]+> = [A-Za-z0-9_.]+)]]
    .. [[|\[gw[0-9]+\] [a-z0-9]+ -- Python .*|Hint: make sure your test modules.*|> +use 'pytest --fixtures .*)$]],
  warnings = [[^([^ ]+::.*|[^ ]+\.py(:[0-9]+|: [0-9]+ warnings?)|-- Docs: .*|    warnings\.warn\(.*|)$]],
  list = [[^PASSED [^ ]+::|^ +Use -v to get more diff$]],
  coverage = [[^(-*|_+ coverage: platform .*)$]],
}

-- A traceback lists each function from its `def` down to the failing statement, which ">" marks.
local function drop_listing(kept, floor)
  while #kept > floor and kept[#kept]:find("^    ") do
    kept[#kept] = nil
  end
end

local function start_traceback(kept)
  return { floor = #kept, blanks = 0, error_lines = 0 }
end

-- Adds a line of a traceback. Of a library's frames, only the one that raised the error stays.
local function append_traceback(kept, line, state)
  local path, place = line:match("^([^:]+):%d+: (.*)")
  local is_library = path and frames.owner("python", path) ~= "project"
  if state.library_frame and (path or not line:find("^    ") and not line:find("^E ")) then
    drop_listing(kept, state.library_frame)
    if #kept == state.library_frame then
      kept[#kept] = nil
    end
    state.library_frame = nil
  end
  -- A blank line of an error matters only inside its diff, and not right after the first line.
  if line:find("^E *$") then
    state.blanks = state.error_lines > 1 and state.blanks + 1 or 0
    return
  end
  local is_error = line:find("^E ")
  for _ = 1, is_error and line:find("^[ +?-]", (state.margin or 0) + 1) and state.blanks or 0 do
    kept[#kept + 1] = "E"
  end
  state.blanks, state.error_lines = 0, is_error and state.error_lines + 1 or 0
  if line:find("^> ") then
    drop_listing(kept, state.floor)
    line = "> " .. pando.trim(line:sub(2))
  elseif line:find("^E ") then
    state.margin, state.library_frame = state.margin or #line:match("^E +"), nil
    line = "E " .. line:sub(math.min(state.margin, #line:match("^E +")) + 1)
  end
  state.margin = line:find("^E ") and state.margin or nil
  -- In the long format a frame's place comes last, after its arguments and its statement.
  if is_library and place == "" and (path:find("/_pytest/", 1, true) or path:find("/pluggy/", 1, true)) then
    while #kept > state.floor do
      kept[#kept] = nil
    end
    return
  end
  kept[#kept + 1] = line
  if path then
    state.library_frame = is_library and place:find("^in ") and #kept or nil
    state.floor = place:find("^in ") and #kept + 1 or #kept
  end
end

local function failures_in(lines)
  local names = {}
  for _, line in ipairs(lines) do
    local _, name = LISTED:match(line)
    names[#names + 1] = name
  end
  return names
end

-- Progress matters only where nothing later tells the same: after a crash, or with the summary off.
local function tells_of_failure(line, listed, finished)
  local name = line:match("^(%S+::.*) FAILED") or line:match("^(%S+::.*) ERROR")
  name = name or line:match("%] FAILED (.*%S)") or line:match("%] ERROR (.*%S)")
  return name and not listed[name] or not finished and (line:match("^%S+%.py (%S+)") or ""):find("[FE]")
end

-- With -v a test is named as it starts. One that never ends is the one that hung or crashed.
local function without_starts(lines, finished)
  local ended, kept = {}, {}
  for _, line in ipairs(finished and {} or lines) do
    ended[line:match("^%[gw%d+%] %[[ %d]+%%%] %u+ (.*)") or ""] = true
  end
  local in_session = false
  for _, line in ipairs(lines) do
    in_session = line:find("^=+ test session starts ") or in_session and not line:find("^===")
    local is_start = in_session and line:sub(-1) == " " and line:find("^[^ :]+::")
    if not is_start then
      kept[#kept + 1] = line
    elseif not finished and not ended[line] then
      kept[#kept + 1] = pando.trim(line)
    end
  end
  return kept
end

-- Tests of one file share a line, and so do the cases of one test: `a.py: test_b[1] (also [2]), test_c`.
local function list_tests(names)
  local files, by_file = {}, {}
  for _, name in ipairs(names) do
    local file, id = name:match("^(%S-)::(.+)")
    file, id = file and file .. ": " or "", id or name
    if not by_file[file] then
      by_file[file] = { label = file }
      files[#files + 1] = by_file[file]
    end
    local test, case = id:match("^([^%[]+)(%[.*%])$")
    local last = by_file[file][#by_file[file]]
    if test and last and last.test == test then
      table.insert(last, case)
    else
      table.insert(by_file[file], { id = id, test = test })
    end
  end
  for i, file in ipairs(files) do
    for j, test in ipairs(file) do
      file[j] = test.id .. (test[1] and " (also " .. table.concat(test, ", ") .. ")" or "")
    end
    files[i] = file.label .. table.concat(file, ", ")
  end
  return files
end

-- What is left of the list at the end. A message that was cut within its first word tells nothing.
local function append_unexplained(kept, lines)
  local groups, by_label = {}, {}
  for _, line in ipairs(lines) do
    local outcome, name = LISTED:match(line)
    local message = line:sub(#outcome + #name + 2):gsub("^ %- %S*%.%.%.$", "")
    if not by_label[outcome .. message] then
      by_label[outcome .. message] = { outcome = outcome, message = message, line = line }
      groups[#groups + 1] = by_label[outcome .. message]
    end
    table.insert(by_label[outcome .. message], name)
  end
  for _, names in ipairs(groups) do
    kept[#kept + 1] = names[2] and names.outcome .. " " .. #names .. " tests" .. names.message .. ":" or names.line
    for _, line in ipairs(names[2] and list_tests(names) or {}) do
      kept[#kept + 1] = "  " .. line
    end
  end
end

-- `starts` tells of each line whether it is a failure's heading (true) or follows the failures (false).
local function fold_failures(kept, starts)
  local case
  return failures.fold(kept, {
    name = function(line, at)
      local name = starts[at] and (line:match("^FAILED (.+)") or line:match("^ERROR at %a+ of (.+)") or line:match("%S+$"))
      case = name and (name:match("%[(.*)%]$") or "") or case
      return name
    end,
    ends = function(_, at)
      return starts[at] == false
    end,
    frame = function(line)
      return line:find("^%S+:%d+: in ") or line:find("^> ")
    end,
    output = function(line)
      return line:find("^Captured .*:$")
    end,
    key = function(line)
      -- An argument that the test's own name gives is no difference.
      local argument, value = line:match("^([%w_]+) = '?(.-)'?$")
      return value == case and argument or line:match("^self = <") or line:match("^args = %(<") or line
    end,
    list = list_tests,
  })
end

-- The list at the end repeats each failure. Its full name goes to the failure's heading instead.
local function append_listed(kept, line, headings, unexplained)
  local outcome, name = LISTED:match(line)
  local title = name and (name:match("^.-::(.*)") or name):gsub("::", ".")
  local heading = title and headings[outcome .. " " .. title]
  if heading then
    kept[heading] = outcome == "FAILED" and "FAILED " .. name or kept[heading]:sub(1, -#title - 1) .. name
  else
    table.insert(name and unexplained or kept, line)
  end
end

local function append_heading(kept, title, headings)
  local subject = title:match("^ERROR at %a+ of (.*)") or title:match("^ERROR collecting (.*)")
  local key = subject and "ERROR " .. subject or "FAILED " .. title
  kept[#kept + 1] = subject and title or key
  -- Two files may have tests of the same name, and then the list has to stay.
  headings[key] = headings[key] == nil and #kept
end

-- Where `tail` has cut off a section's title: the first line that is surely in it, and which section it is.
local function section_after_cut(lines)
  local failure, warning
  for i, line in ipairs(lines) do
    local rule, title = BANNER:match(line)
    local following = rule == "=" and SECTIONS[title]
    if following == "session" then
      return nil
    elseif following or IS_SUMMARY:test(line) then
      while failure and (lines[failure - 1] or ""):find("^    ") do
        failure = failure - 1
      end
      return failure, "failures"
    elseif line:find("^%-%- Docs: ") then
      return warning, "warnings"
    end
    local is_heading = rule == "_" and title:find("%a") and not title:find("^coverage: ")
    failure = failure or (is_heading or IN_TRACEBACK:test(line)) and i or nil
    warning = warning or line:find("^  %S+:%d+: %w*Warning: ") and i
  end
end

local function apply(run)
  local lines = frames.relative(frames.fold(pando.lines(run.output)), run.cwd)
  local listed, noise, finished = pando.set(failures_in(lines)), {}, false
  for _, line in ipairs(lines) do
    finished = finished or IS_SUMMARY:test(line)
  end
  lines = without_starts(lines, finished)
  local kept, headings, explained, section, traceback, progress = {}, {}, {}, nil, nil, nil
  local starts, unexplained = {}, {}
  local resumed_at, resumed = section_after_cut(lines)
  for i, line in ipairs(lines) do
    local rule, title = BANNER:match(line)
    local summary = IS_SUMMARY:match(line)
    if i == resumed_at then
      section, traceback = resumed, resumed == "failures" and start_traceback(kept) or nil
    end
    if summary or rule == "=" and SECTIONS[title] or rule == "!" then
      starts[#kept + 1] = false
      append_unexplained(kept, unexplained)
      unexplained = {}
    end
    local is_in_report = section and section ~= "session"
    noise[section or ""] = noise[section or ""] or NOISE[section] and pando.regex(NOISE[section])
    local is_noise = section and noise[section] and noise[section]:test(line)
    local is_progress = not is_in_report
      and #line < LONGEST_PROGRESS
      and (PROGRESS:test(line) or line:find("^[.sxXFE]+$") and (section or BANNER:test(lines[i + 1] or "")))
    if progress and not is_progress and not finished then
      kept[#kept + 1], progress = progress, nil
    end
    if summary then
      kept[#kept + 1], section, traceback = summary, nil, nil
    elseif rule == "=" and SECTIONS[title] then
      section, traceback = SECTIONS[title], nil
      headings = section == "session" and {} or headings
    elseif rule == "_" and section == "failures" and not line:find("^[_ ]*$") then
      append_heading(kept, title, headings)
      starts[#kept] = true
      traceback = start_traceback(kept)
    elseif rule and is_in_report and not is_noise and (rule == "!" or title:find("^Captured ")) then
      kept[#kept + 1], traceback = title .. (rule == "!" and "" or ":"), nil
    elseif rule == "=" and is_in_report then
      kept[#kept + 1], traceback = "== " .. title, nil
      section = section == "failures" and section or "other"
    elseif is_progress then
      progress = not tells_of_failure(line, listed, finished) and line or nil
      kept[#kept + 1] = not progress and line or nil
    elseif traceback and not is_noise then
      append_traceback(kept, line, traceback)
      explained[line:match("^E +(.*)") or ""] = true
    elseif section == "list" and not is_noise or not section and finished and LISTED:test(line) then
      -- With -vv, and in CI, the list repeats whole messages.
      if not explained[line:match("^ *(.*)")] then
        append_listed(kept, line, headings, unexplained)
      end
    elseif not is_noise or section == "failures" and not traceback and line:find("%S") then
      kept[#kept + 1] = line
    end
  end
  append_unexplained(kept, unexplained)
  kept[#kept + 1] = not finished and progress or nil
  local asks_for_warnings = run.command:find(" %-W") or run.command:lower():find("warn")
  return pando.join(
    python.fold_warnings(fold_failures(kept, starts), not asks_for_warnings and MOST_DEPRECATIONS or nil)
  )
end

local function check(run)
  if pando.has_flag(run.argv, "--co", "--collect-only", "--fixtures", "--markers", "--setup-plan", "--looponfail") then
    return nil
  end
  local lines = pando.lines(run.output)
  local results = { flags = FLAGS, failures = failures_in(lines) }
  for _, line in ipairs(lines) do
    local summary = IS_SUMMARY:match(line)
    if summary then
      local counts = tests.counts(summary)
      results.summary = results.failed and results.summary or line
      results.count = (results.count or 0) + counts.passed + counts.failed + counts.xfailed + counts.xpassed
      results.failed = results.failed or summary:find(" failed") or summary:find(" error")
    end
    -- An interrupted run, or one with too little coverage, ends in a summary of passes.
    results.failed = results.failed or line:find("^!!+ .* !+$") or line:find("^FAIL Required test coverage")
  end
  local report = tests.check(run, results)
  -- With -qq there is no summary, and with no test to run the exit code is 5.
  if report and report.passed == nil and not results.summary and run.own_exit_code == 0 then
    local shows_a_pass = pando.regex([[(?m)^[sxX]*\.[.sxX]* +\[100%\]$|^\.+ +\[ ]]):test(pando.plain(run.output))
    report.passed = run.argv[1] == "pytest" and shows_a_pass or nil
  elseif report and results.count == 0 and not results.failed and #results.failures == 0 then
    report.passed = nil
  end
  return report
end

---@type pando.Filter
return {
  kind = "filter",
  name = "pytest",
  description = "Keeps each distinct failure with its statement, error and output, the warnings and the summary",
  exclusive = true,
  commands = { "pytest", "py.test" },
  sniff = { [[^=+ test session starts =+$]], SUMMARY },
  composable = true,
  apply = apply,
  check = check,
  tests = {
    {
      name = "an argument that the name gives is no difference",
      command = "pytest",
      exit_code = 1,
      input = [[
=== FAILURES ===
___ test_sum[a] ___
kind = 'a'
E       TypeError: no
t.py:4: TypeError
___ test_sum[b] ___
kind = 'b'
E       TypeError: no
t.py:4: TypeError
=== 2 failed in 0.1s ===
]],
      expected = [[
FAILED test_sum[a]
kind = 'a'
E TypeError: no
t.py:4: TypeError
The same failure in test_sum[b]
2 failed in 0.1s
]],
    },
    {
      name = "a verbose pass with warnings",
      command = "pytest tests -v -k good",
      input = [[
============================= test session starts ==============================
platform linux -- Python 3.11.7, pytest-9.2.0, pluggy-1.7.0 -- /srv/app/.venv/bin/python3
cachedir: .pytest_cache
rootdir: /srv/app
plugins: rerunfailures-16.7, timeout-2.4.0, xdist-3.9.0, cov-7.1.0
collecting ... collected 13 items / 7 deselected / 6 selected

tests/test_tax.py::test_good[1] PASSED                                   [ 16%]
tests/test_tax.py::test_good[2] PASSED                                   [ 33%]
tests/test_tax.py::test_good[a b] PASSED                                 [ 50%]
tests/test_tax.py::test_good_remote SKIPPED (needs a server)             [ 66%]
tests/test_tax.py::test_good_known XFAIL (known)                         [ 83%]
tests/test_tax.py::test_good_lucky XPASS                                 [100%]

=============================== warnings summary ===============================
tests/test_tax.py::test_good[1]
tests/test_tax.py::test_good[2]
tests/test_tax.py::test_good[a b]
  /srv/app/shop/tax.py:11: DeprecationWarning: old() is going away
    warnings.warn("old() is going away", DeprecationWarning)

-- Docs: https://docs.pytest.org/en/stable/how-to/capture-warnings.html
= 3 passed, 1 skipped, 7 deselected, 1 xfailed, 1 xpassed, 3 warnings in 0.05s =
]],
      expected = [[
  /srv/app/shop/tax.py:11: DeprecationWarning: old() is going away
3 passed, 1 skipped, 7 deselected, 1 xfailed, 1 xpassed, 3 warnings in 0.05s
]],
      check = { kind = "test", passed = true, count = 5, selection = { "-k=good", "tests" } },
    },
    {
      name = "parametrised failures with captured output",
      command = "pytest tests -k rate",
      exit_code = 1,
      input = [[
============================= test session starts ==============================
platform linux -- Python 3.11.7, pytest-9.2.0, pluggy-1.7.0
rootdir: /srv/app
plugins: rerunfailures-16.7, timeout-2.4.0, xdist-3.9.0, cov-7.1.0
collected 13 items / 10 deselected / 3 selected

tests/test_tax.py .FF                                                    [100%]

=================================== FAILURES ===================================
_______________________________ test_rate[EU-20] _______________________________

zone = 'EU', want = 20

    @pytest.mark.parametrize("zone,want", [("EU", 19), ("EU", 20), ("US", 7)])
    def test_rate(zone, want):
        print("zone", zone)
        logging.warning("looking up")
>       assert tax.rate(zone) == want
E       AssertionError: assert 19 == 20
E        +  where 19 = <function rate at 0x7f1408fa6840>('EU')
E        +    where <function rate at 0x7f1408fa6840> = tax.rate

tests/test_tax.py:19: AssertionError
----------------------------- Captured stdout call -----------------------------
zone EU
------------------------------ Captured log call -------------------------------
WARNING  root:test_tax.py:18 looking up
_______________________________ test_rate[US-7] ________________________________

zone = 'US', want = 7

    @pytest.mark.parametrize("zone,want", [("EU", 19), ("EU", 20), ("US", 7)])
    def test_rate(zone, want):
        print("zone", zone)
        logging.warning("looking up")
>       assert tax.rate(zone) == want
               ^^^^^^^^^^^^^^

tests/test_tax.py:19: 
_ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ 

zone = 'US'

    def rate(zone):
        rates = {"EU": 19}
>       return rates[zone]
               ^^^^^^^^^^^
E       KeyError: 'US'

shop/tax.py:4: KeyError
----------------------------- Captured stdout call -----------------------------
zone US
------------------------------ Captured log call -------------------------------
WARNING  root:test_tax.py:18 looking up
=========================== short test summary info ============================
FAILED tests/test_tax.py::test_rate[EU-20] - AssertionError: assert 19 == 20
FAILED tests/test_tax.py::test_rate[US-7] - KeyError: 'US'
================== 2 failed, 1 passed, 10 deselected in 0.04s ==================
]],
      expected = [[
FAILED tests/test_tax.py::test_rate[EU-20]
zone = 'EU', want = 20
> assert tax.rate(zone) == want
E AssertionError: assert 19 == 20
E  +  where 19 = <function rate at 0x7f1408fa6840>('EU')
tests/test_tax.py:19: AssertionError
Captured stdout call:
zone EU
Captured log call:
WARNING  root:test_tax.py:18 looking up
FAILED tests/test_tax.py::test_rate[US-7]
zone = 'US', want = 7
> assert tax.rate(zone) == want
tests/test_tax.py:19: 
zone = 'US'
> return rates[zone]
E KeyError: 'US'
shop/tax.py:4: KeyError
Captured stdout call:
zone US
Captured log call:
WARNING  root:test_tax.py:18 looking up
2 failed, 1 passed, 10 deselected in 0.04s
]],
      check = { passed = false, count = 3 },
    },
    {
      name = "short tracebacks through a library",
      command = "pytest -q --tb=short",
      exit_code = 1,
      input = [[
.FFF                                                                     [100%]
=================================== FAILURES ===================================
_______________________________ test_rate[EU-20] _______________________________
tests/test_tax.py:19: in test_rate
    assert tax.rate(zone) == want
E   AssertionError: assert 19 == 20
E    +  where 19 = <function rate at 0x7fc22ac9cf40>('EU')
E    +    where <function rate at 0x7fc22ac9cf40> = tax.rate
----------------------------- Captured stdout call -----------------------------
zone EU
------------------------------ Captured log call -------------------------------
WARNING  root:test_tax.py:18 looking up
_______________________________ test_rate[US-7] ________________________________
tests/test_tax.py:19: in test_rate
    assert tax.rate(zone) == want
           ^^^^^^^^^^^^^^
shop/tax.py:4: in rate
    return rates[zone]
           ^^^^^^^^^^^
E   KeyError: 'US'
----------------------------- Captured stdout call -----------------------------
zone US
------------------------------ Captured log call -------------------------------
WARNING  root:test_tax.py:18 looking up
__________________________________ test_load ___________________________________
shop/tax.py:7: in load
    return json.loads(text)
           ^^^^^^^^^^^^^^^^
/home/dev/.pyenv/versions/3.11.7/lib/python3.11/json/__init__.py:346: in loads
    return _default_decoder.decode(s)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^
/home/dev/.pyenv/versions/3.11.7/lib/python3.11/json/decoder.py:337: in decode
    obj, end = self.raw_decode(s, idx=_w(s, 0).end())
               ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
/home/dev/.pyenv/versions/3.11.7/lib/python3.11/json/decoder.py:353: in raw_decode
    obj, end = self.scan_once(s, idx)
               ^^^^^^^^^^^^^^^^^^^^^^
E   json.decoder.JSONDecodeError: Expecting property name enclosed in double quotes: line 1 column 2 (char 1)

The above exception was the direct cause of the following exception:
tests/test_tax.py:21: in test_load
    tax.load("{")
shop/tax.py:9: in load
    raise RuntimeError("bad table") from error
E   RuntimeError: bad table
=========================== short test summary info ============================
FAILED tests/test_tax.py::test_rate[EU-20] - AssertionError: assert 19 == 20
FAILED tests/test_tax.py::test_rate[US-7] - KeyError: 'US'
FAILED tests/test_tax.py::test_load - RuntimeError: bad table
3 failed, 1 passed, 9 deselected in 0.04s
]],
      expected = [[
FAILED tests/test_tax.py::test_rate[EU-20]
tests/test_tax.py:19: in test_rate
    assert tax.rate(zone) == want
E AssertionError: assert 19 == 20
E  +  where 19 = <function rate at 0x7fc22ac9cf40>('EU')
Captured stdout call:
zone EU
Captured log call:
WARNING  root:test_tax.py:18 looking up
FAILED tests/test_tax.py::test_rate[US-7]
tests/test_tax.py:19: in test_rate
    assert tax.rate(zone) == want
shop/tax.py:4: in rate
    return rates[zone]
E KeyError: 'US'
Captured stdout call:
zone US
Captured log call:
WARNING  root:test_tax.py:18 looking up
FAILED tests/test_tax.py::test_load
shop/tax.py:7: in load
    return json.loads(text)
/home/dev/.pyenv/versions/3.11.7/lib/python3.11/json/decoder.py:353: in raw_decode
    obj, end = self.scan_once(s, idx)
E json.decoder.JSONDecodeError: Expecting property name enclosed in double quotes: line 1 column 2 (char 1)
The above exception was the direct cause of the following exception:
tests/test_tax.py:21: in test_load
    tax.load("{")
shop/tax.py:9: in load
    raise RuntimeError("bad table") from error
E RuntimeError: bad table
3 failed, 1 passed, 9 deselected in 0.04s
]],
      check = { passed = false, count = 4 },
    },
    {
      name = "errors in collection",
      command = "pytest bad",
      exit_code = 2,
      input = [[
============================= test session starts ==============================
platform linux -- Python 3.11.7, pytest-9.2.0, pluggy-1.7.0
rootdir: /srv/app
plugins: rerunfailures-16.7, timeout-2.4.0, xdist-3.9.0, cov-7.1.0
collected 0 items / 2 errors

==================================== ERRORS ====================================
________________________ ERROR collecting bad/test_a.py ________________________
ImportError while importing test module '/srv/app/bad/test_a.py'.
Hint: make sure your test modules/packages have valid Python names.
Traceback:
/home/dev/.pyenv/versions/3.11.7/lib/python3.11/importlib/__init__.py:126: in import_module
    return _bootstrap._gcd_import(name[level:], package, level)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
bad/test_a.py:1: in <module>
    import nope_ext
E   ModuleNotFoundError: No module named 'nope_ext'
________________________ ERROR collecting bad/test_b.py ________________________
../venv/lib/python3.11/site-packages/_pytest/python.py:528: in importtestmodule
    mod = import_path(
../venv/lib/python3.11/site-packages/_pytest/pathlib.py:640: in import_path
    importlib.import_module(module_name)
/home/dev/.pyenv/versions/3.11.7/lib/python3.11/importlib/__init__.py:126: in import_module
    return _bootstrap._gcd_import(name[level:], package, level)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
<frozen importlib._bootstrap>:1204: in _gcd_import
    ???
<frozen importlib._bootstrap>:1176: in _find_and_load
    ???
<frozen importlib._bootstrap>:1147: in _find_and_load_unlocked
    ???
<frozen importlib._bootstrap>:690: in _load_unlocked
    ???
../venv/lib/python3.11/site-packages/_pytest/assertion/rewrite.py:176: in exec_module
    source_hash, co = _rewrite_test(fn, self.config)
                      ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
../venv/lib/python3.11/site-packages/_pytest/assertion/rewrite.py:339: in _rewrite_test
    tree = ast.parse(source, filename=strfn)
           ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
/home/dev/.pyenv/versions/3.11.7/lib/python3.11/ast.py:50: in parse
    return compile(source, filename, mode, flags,
E     File "/srv/app/bad/test_b.py", line 1
E       def f(:
E             ^
E   SyntaxError: invalid syntax
=========================== short test summary info ============================
ERROR bad/test_a.py
ERROR bad/test_b.py
!!!!!!!!!!!!!!!!!!! Interrupted: 2 errors during collection !!!!!!!!!!!!!!!!!!!!
============================== 2 errors in 0.20s ===============================
]],
      expected = [[
ERROR collecting bad/test_a.py
ImportError while importing test module '/srv/app/bad/test_a.py'.
bad/test_a.py:1: in <module>
    import nope_ext
E ModuleNotFoundError: No module named 'nope_ext'
ERROR collecting bad/test_b.py
/home/dev/.pyenv/versions/3.11.7/lib/python3.11/ast.py:50: in parse
    return compile(source, filename, mode, flags,
E File "/srv/app/bad/test_b.py", line 1
E   def f(:
E         ^
E SyntaxError: invalid syntax
Interrupted: 2 errors during collection
2 errors in 0.20s
]],
      check = { passed = false, count = 0, failures = { "bad/test_a.py", "bad/test_b.py" } },
    },
    {
      name = "no test matches",
      command = "pytest tests -k nothing",
      exit_code = 5,
      input = [[
============================= test session starts ==============================
platform linux -- Python 3.11.7, pytest-9.2.0, pluggy-1.7.0
rootdir: /srv/app
plugins: rerunfailures-16.7, timeout-2.4.0, xdist-3.9.0, cov-7.1.0
collected 13 items / 13 deselected / 0 selected

============================ 13 deselected in 0.02s ============================
]],
      expected = [[
13 deselected in 0.02s
]],
      check = { passed = "none", count = 0 },
    },
    {
      name = "a timeout names the test that hung",
      command = "timeout 3 pytest -v slow_test.py",
      exit_code = 124,
      input = [[
============================= test session starts ==============================
platform linux -- Python 3.11.7, pytest-9.2.0, pluggy-1.7.0 -- /srv/app/.venv/bin/python3
cachedir: .pytest_cache
rootdir: /srv/app
plugins: rerunfailures-16.7, timeout-2.4.0, xdist-3.9.0, cov-7.1.0
collecting ... collected 2 items

slow_test.py::test_a PASSED                                              [ 50%]
slow_test.py::test_hang 
]],
      expected = [[
slow_test.py::test_a PASSED                                              [ 50%]
slow_test.py::test_hang
]],
      check = { passed = false },
    },
    {
      name = "-vv gives a message once",
      command = "pytest -vv test_text.py",
      exit_code = 1,
      input = [[
============================= test session starts ==============================
platform linux -- Python 3.11.7, pytest-9.2.0, pluggy-1.7.0 -- /srv/app/.venv/bin/python3
cachedir: .pytest_cache
rootdir: /srv/app
plugins: rerunfailures-16.7, timeout-2.4.0, xdist-3.9.0, cov-7.1.0
collecting ... collected 1 item

test_text.py::test_text FAILED                                           [100%]

=================================== FAILURES ===================================
__________________________________ test_text ___________________________________

    def test_text():
        got = "a\nb"
>       assert got == "a\nc"
E       AssertionError: assert 'a\nb' == 'a\nc'
E         
E           a
E         - c
E         + b

test_text.py:3: AssertionError
=========================== short test summary info ============================
FAILED test_text.py::test_text - AssertionError: assert 'a\nb' == 'a\nc'
  
    a
  - c
  + b
============================== 1 failed in 0.05s ===============================
]],
      expected = [[
FAILED test_text.py::test_text
> assert got == "a\nc"
E AssertionError: assert 'a\nb' == 'a\nc'
E     a
E   - c
E   + b
test_text.py:3: AssertionError
1 failed in 0.05s
]],
      check = { passed = false, count = 1 },
    },
    {
      name = "a crash keeps the innermost frame, which comes first",
      command = "pytest crash_test.py",
      exit_code = 139,
      input = [[
============================= test session starts ==============================
platform linux -- Python 3.11.7, pytest-9.2.0, pluggy-1.7.0
rootdir: /srv/app
plugins: rerunfailures-16.7, timeout-2.4.0, xdist-3.9.0, cov-7.1.0
collected 2 items

crash_test.py .Fatal Python error: Segmentation fault

Current thread 0x00007fabeadbdb80 (most recent call first):
  File "/home/dev/.pyenv/versions/3.11.7/lib/python3.11/ctypes/__init__.py", line 519 in string_at
  File "/srv/app/crash_test.py", line 3 in test_segv
  File "/srv/app/.venv/lib/python3.11/site-packages/_pytest/python.py", line 187 in pytest_pyfunc_call
  File "/srv/app/.venv/lib/python3.11/site-packages/pluggy/_execution.py", line 147 in _multicall
  File "/srv/app/.venv/lib/python3.11/site-packages/pluggy/_manager.py", line 183 in _hookexec
  File "/srv/app/.venv/lib/python3.11/site-packages/pluggy/_caller.py", line 197 in __call__
]],
      expected = [[
crash_test.py .Fatal Python error: Segmentation fault
Current thread 0x00007fabeadbdb80 (most recent call first):
  File "/home/dev/.pyenv/versions/3.11.7/lib/python3.11/ctypes/__init__.py", line 519 in string_at
  File "/srv/app/crash_test.py", line 3 in test_segv
  ... 4 library frames
]],
    },
    {
      name = "each distinct failure once, with the blank line of a diff",
      command = "pytest -q --tb=short",
      exit_code = 1,
      input = [[
EEEFF                                                                    [100%]
==================================== ERRORS ====================================
_______________________ ERROR at setup of test_gross[1] ________________________
test_tax.py:4: in rate
    return rates.rate("de")
           ^^^^^^^^^^^^^^^^
rates.py:2: in rate
    return lookup(country.upper())
           ^^^^^^^^^^^^^^^^^^^^^^^
rates.py:4: in lookup
    raise LookupError("the table of rates is not loaded")
E   LookupError: the table of rates is not loaded
_______________________ ERROR at setup of test_gross[2] ________________________
test_tax.py:4: in rate
    return rates.rate("de")
           ^^^^^^^^^^^^^^^^
rates.py:2: in rate
    return lookup(country.upper())
           ^^^^^^^^^^^^^^^^^^^^^^^
rates.py:4: in lookup
    raise LookupError("the table of rates is not loaded")
E   LookupError: the table of rates is not loaded
__________________________ ERROR at setup of test_net __________________________
test_tax.py:4: in rate
    return rates.rate("de")
           ^^^^^^^^^^^^^^^^
rates.py:2: in rate
    return lookup(country.upper())
           ^^^^^^^^^^^^^^^^^^^^^^^
rates.py:4: in lookup
    raise LookupError("the table of rates is not loaded")
E   LookupError: the table of rates is not loaded
=================================== FAILURES ===================================
_________________________________ test_direct __________________________________
test_tax.py:10: in test_direct
    rates.rate("de")
rates.py:2: in rate
    return lookup(country.upper())
           ^^^^^^^^^^^^^^^^^^^^^^^
rates.py:4: in lookup
    raise LookupError("the table of rates is not loaded")
E   LookupError: the table of rates is not loaded
----------------------------- Captured stdout call -----------------------------
asking
_________________________________ test_receipt _________________________________
test_tax.py:12: in test_receipt
    assert "a\n\nb\n" == "a\n\nc\n"
E   AssertionError: assert 'a\n\nb\n' == 'a\n\nc\n'
E     
E       a
E       
E     - c
E     + b
=========================== short test summary info ============================
FAILED test_tax.py::test_direct - LookupError: the table of rates is not loaded
FAILED test_tax.py::test_receipt - AssertionError: assert 'a\n\nb\n' == 'a\n\...
ERROR test_tax.py::test_gross[1] - LookupError: the table of rates is not loaded
ERROR test_tax.py::test_gross[2] - LookupError: the table of rates is not loaded
ERROR test_tax.py::test_net - LookupError: the table of rates is not loaded
2 failed, 3 errors in 0.03s
]],
      expected = [[
ERROR at setup of test_tax.py::test_gross[1]
test_tax.py:4: in rate
    return rates.rate("de")
rates.py:2: in rate
    return lookup(country.upper())
rates.py:4: in lookup
    raise LookupError("the table of rates is not loaded")
E LookupError: the table of rates is not loaded
The same failure in 2 more tests:
  test_tax.py: test_gross[2], test_net
FAILED test_tax.py::test_direct
test_tax.py:10: in test_direct
    rates.rate("de")
... then the same frames and error as in test_tax.py::test_gross[1]
Captured stdout call:
asking
FAILED test_tax.py::test_receipt
test_tax.py:12: in test_receipt
    assert "a\n\nb\n" == "a\n\nc\n"
E AssertionError: assert 'a\n\nb\n' == 'a\n\nc\n'
E     a
E
E   - c
E   + b
2 failed, 3 errors in 0.03s
]],
    },
    {
      name = "the end of a run, whose first failures are cut off",
      command = "pytest -q --tb=short | tail -21",
      input = [[
rates.py:4: in lookup
    raise LookupError("the table of rates is not loaded")
E   LookupError: the table of rates is not loaded
----------------------------- Captured stdout call -----------------------------
asking
_________________________________ test_receipt _________________________________
test_tax.py:12: in test_receipt
    assert "a\n\nb\n" == "a\n\nc\n"
E   AssertionError: assert 'a\n\nb\n' == 'a\n\nc\n'
E     
E       a
E       
E     - c
E     + b
=========================== short test summary info ============================
FAILED test_tax.py::test_direct - LookupError: the table of rates is not loaded
FAILED test_tax.py::test_receipt - AssertionError: assert 'a\n\nb\n' == 'a\n\...
ERROR test_tax.py::test_gross[1] - LookupError: the table of rates is not loaded
ERROR test_tax.py::test_gross[2] - LookupError: the table of rates is not loaded
ERROR test_tax.py::test_net - LookupError: the table of rates is not loaded
2 failed, 3 errors in 0.03s
]],
      expected = [[
rates.py:4: in lookup
    raise LookupError("the table of rates is not loaded")
E LookupError: the table of rates is not loaded
Captured stdout call:
asking
FAILED test_tax.py::test_receipt
test_tax.py:12: in test_receipt
    assert "a\n\nb\n" == "a\n\nc\n"
E AssertionError: assert 'a\n\nb\n' == 'a\n\nc\n'
E     a
E
E   - c
E   + b
FAILED test_tax.py::test_direct - LookupError: the table of rates is not loaded
ERROR 3 tests - LookupError: the table of rates is not loaded:
  test_tax.py: test_gross[1] (also [2]), test_net
2 failed, 3 errors in 0.03s
]],
    },
    {
      name = "only the list of failures",
      command = "pytest -q | tail -6",
      input = [[
FAILED test_tax.py::test_direct - LookupError: the table of rates is not loaded
FAILED test_tax.py::test_receipt - AssertionError: assert 'a\n\nb\n' == 'a\n\...
ERROR test_tax.py::test_gross[1] - LookupError: the table of rates is not loaded
ERROR test_tax.py::test_gross[2] - LookupError: the table of rates is not loaded
ERROR test_tax.py::test_net - LookupError: the table of rates is not loaded
2 failed, 3 errors in 0.03s
]],
      expected = [[
FAILED test_tax.py::test_direct - LookupError: the table of rates is not loaded
FAILED test_tax.py::test_receipt - AssertionError: assert 'a\n\nb\n' == 'a\n\...
ERROR 3 tests - LookupError: the table of rates is not loaded:
  test_tax.py: test_gross[1] (also [2]), test_net
2 failed, 3 errors in 0.03s
]],
    },
    {
      name = "many deprecations are counted",
      command = "pytest -q",
      input = [[
.                                                                        [100%]
=============================== warnings summary ===============================
test_w.py::test_w
  /srv/app/test_w.py:3: DeprecationWarning: a is old
    warnings.warn("a is old", DeprecationWarning)

test_w.py::test_w
  /srv/app/test_w.py:4: DeprecationWarning: a is old
    warnings.warn("a is old", DeprecationWarning)

test_w.py::test_w
  /srv/app/test_w.py:5: DeprecationWarning: b is old
    warnings.warn("b is old", DeprecationWarning)

test_w.py::test_w
  /srv/app/test_w.py:6: DeprecationWarning: c is old
    warnings.warn("c is old", DeprecationWarning)

test_w.py::test_w
  /srv/app/test_w.py:7: DeprecationWarning: d is old
    warnings.warn("d is old", DeprecationWarning)

test_w.py::test_w
  /srv/app/test_w.py:8: DeprecationWarning: e is old
    warnings.warn("e is old", DeprecationWarning)

test_w.py::test_w
  /srv/app/test_w.py:9: UserWarning: rate is zero
    warnings.warn("rate is zero")

-- Docs: https://docs.pytest.org/en/stable/how-to/capture-warnings.html
1 passed, 7 warnings in 0.00s
]],
      expected = [[
  /srv/app/test_w.py:3: DeprecationWarning: a is old
    also at /srv/app/test_w.py:4
  /srv/app/test_w.py:5: DeprecationWarning: b is old
  /srv/app/test_w.py:6: DeprecationWarning: c is old
  ... 2 more deprecations
  /srv/app/test_w.py:9: UserWarning: rate is zero
1 passed, 7 warnings in 0.00s
]],
    },
    {
      name = "the end of a run, which starts among the warnings",
      command = "pytest | tail -7",
      input = [[

test_w.py::test_w
  /srv/app/test_w.py:3: DeprecationWarning: a is old
    warnings.warn("a is old", DeprecationWarning)

-- Docs: https://docs.pytest.org/en/stable/how-to/capture-warnings.html
======================== 1 passed, 7 warnings in 0.01s =========================
]],
      expected = [[

test_w.py::test_w
  /srv/app/test_w.py:3: DeprecationWarning: a is old
1 passed, 7 warnings in 0.01s
]],
    },
    {
      name = "the end of a run, which starts among the errors",
      command = "pytest -q | tail -9",
      input = [[
    def rate():
>       return 1 / 0
E       ZeroDivisionError: division by zero

conftest.py:4: ZeroDivisionError
=================================== FAILURES ===================================
___________________________________ test_sum ___________________________________
E   assert 2 == 3
1 failed, 1 error in 0.01s
]],
      expected = [[
> return 1 / 0
E ZeroDivisionError: division by zero
conftest.py:4: ZeroDivisionError
FAILED test_sum
E assert 2 == 3
1 failed, 1 error in 0.01s
]],
    },
  },
}
