local failures = require("pando.failures")
local frames = require("pando.frames")
local pando = require("pando")
local tests = require("pando.tests")

local EVENT = pando.regex([[^\{"(Time|ImportPath|Action)":".*\}$]])
local MARKER = pando.regex([[^=== (RUN|PAUSE|CONT|NAME) ]])
local STATUS = pando.regex([[^(=== (RUN|PAUSE|CONT|NAME) | *--- (PASS|FAIL|SKIP): |(PASS|FAIL)$)]])
local PASSED_PACKAGE = pando.regex([[^ok  \t(\S+/|)([^\s/]+)\t(?:[0-9.]+s|\(cached\))(.*)$]])
local UNTESTED_PACKAGE = pando.regex([[^\?   \t\S+\t\[no test files\]$]])
-- stylua: ignore
local FLAGS = {
  skip = 2,
  everything = { "./..." },
  implied = ".",
  neutral = {
    "-v", "-json", "-count", "-cover", "-covermode", "-coverpkg", "-coverprofile", "-failfast", "-timeout", "-p",
    "-parallel", "-shuffle", "-benchmem", "-fullpath",
  },
  widening = { "-race", "-tags", "-bench" },
  valued = {
    "-run", "-skip", "-count", "-covermode", "-coverpkg", "-coverprofile", "-timeout", "-p", "-parallel", "-shuffle",
    "-tags", "-bench", "-benchtime", "-fuzz", "-fuzztime", "-cpu",
  },
}

-- Turns the events of `-json` back into what `-v` prints. A long line comes in several events.
-- Also gives the last `fail` event, which is the closing line of a run that failed.
local function text_lines(output)
  local pieces, speaker, mid_line, verdict = {}, nil, false, nil
  for _, line in ipairs(pando.lines(output)) do
    local event = EVENT:test(line) and pando.json.decode(line)
    verdict = event and event.Action == "fail" and line or verdict
    if not (event and event.Action) then
      pieces[#pieces + 1], mid_line = (mid_line and "\n" or "") .. line .. "\n", false
    elseif event.Output then
      if event.Test and event.Test ~= speaker and not mid_line then
        pieces[#pieces + 1] = "=== NAME  " .. event.Test .. "\n"
      end
      pieces[#pieces + 1], speaker, mid_line = event.Output, event.Test, event.Output:sub(-1) ~= "\n"
    end
  end
  return pando.lines(table.concat(pieces)), verdict
end

-- The race detector indents its frames, so `frames.fold` does not know them.
local function is_race_runtime_frame(call, place)
  local path = call and call:find("^  %S+%(%)$") and place and place:match("^      (%S+%.go):%d+")
  return path and frames.owner("go", path) == "runtime"
end

local function is_noise(lines, i)
  local line, following = lines[i], lines[i + 1] or ""
  if MARKER:test(line) then
    -- It stays above what its test printed, and at the end, where it names the test that hung.
    return STATUS:test(following)
  elseif line == "PASS" or line == "FAIL" then
    return following:find("^ok  \t") or following:find("^FAIL\t") or following:find("^coverage: ")
  end
  return is_race_runtime_frame(line, following) or is_race_runtime_frame(lines[i - 1], line)
end

-- Neighbours in one folder that passed alike share a line: `ok  shop/{cart,tax}`.
local function group_packages(lines)
  local kept, i = {}, 1
  while lines[i] do
    local folder, name, note = PASSED_PACKAGE:match(lines[i])
    local names = { name }
    while name and lines[i + #names] do
      local next_folder, next_name, next_note = PASSED_PACKAGE:match(lines[i + #names])
      if next_folder ~= folder or next_note ~= note then
        break
      end
      names[#names + 1] = next_name
    end
    local list = #names > 1 and "{" .. table.concat(names, ",") .. "}" or name
    kept[#kept + 1], i = name and "ok  " .. folder .. list .. note or lines[i], i + math.max(#names, 1)
  end
  return kept
end

local LAYOUT = {
  name = function(line)
    return line:match("^ *%-%-%- FAIL: (%S+) %(")
  end,
  ends = function(line)
    return not line:find("^    ")
  end,
}

local function apply(run)
  local lines, verdict = text_lines(run.output)
  local kept, passed, untested, last = {}, 0, 0, nil
  for i, line in ipairs(lines) do
    if line:find("^ *%-%-%- PASS: ") then
      passed, last = passed + 1, #kept
    elseif UNTESTED_PACKAGE:test(line) then
      untested, last = untested + 1, #kept
    elseif not is_noise(lines, i) then
      kept[#kept + 1] = line
      last = (line:find("^ok  \t") or line:find("^FAIL")) and #kept or last
    end
  end
  if not last then
    return nil
  end
  kept[#kept + 1] = verdict
  local totals = {}
  totals[#totals + 1] = passed > 0 and passed .. " passed" or nil
  totals[#totals + 1] = untested > 0 and pando.plural(untested, "package") .. " with no test files" or nil
  if #totals > 0 then
    table.insert(kept, last + 1, "(" .. table.concat(totals, ", ") .. ")")
  end
  kept = frames.relative(frames.without_addresses(frames.fold(group_packages(kept))), run.cwd)
  return pando.join(failures.fold(kept, LAYOUT))
end

-- There is no total over all packages, and with `-json` not even a closing FAIL.
local function may_hide_failures(run)
  local is_cut = run.command:find("| *head") or run.command:find("| *grep")
  return not run.own_exit_code and (is_cut or pando.has_flag(run.argv, "-json") and run.command:find("| *tail"))
end

local function check(run)
  if run.argv[1] == "go" and pando.has_flag(run.argv, "-c", "-list", "-n") then
    return nil
  end
  local results, ran, verbose, tested = { tool = "go test", flags = FLAGS, failures = {} }, 0, false, false
  for _, line in ipairs((text_lines(run.output))) do
    local outcome, name = line:match("^ *%-%-%- (%u+): (%S+)")
    if outcome then
      ran, verbose = ran + (outcome == "SKIP" and 0 or 1), verbose or outcome ~= "FAIL"
      results.failures[#results.failures + 1] = outcome == "FAIL" and name or nil
    elseif line == "FAIL" or line:find("^FAIL\t") then
      results.failed, tested = true, true
      results.summary = line == "FAIL" and results.summary and results.summary:find("^FAIL") and results.summary or line
    elseif line:find("^ok  \t") or UNTESTED_PACKAGE:test(line) then
      local has_tests = not line:find("%[no test[%a ]+%]$")
      results.summary = not results.failed and (has_tests or not tested) and line or results.summary
      tested = tested or has_tests
    end
  end
  results.count = verbose and ran or results.summary and not tested and 0 or nil
  if not results.failed and may_hide_failures(run) then
    results.summary = nil
  end
  return tests.check(run, results)
end

---@type pando.Filter
return {
  kind = "filter",
  name = "go-test",
  description = "Keeps failures, logs, panics and benchmarks, also from -json; counts passing tests",
  exclusive = true,
  commands = { "go test" },
  sniff = {
    [[^(ok  |FAIL)\t\S+(\t([0-9.]+s|\(cached\))| \[(build|setup) failed\])|^--- (PASS|FAIL): \S+ \([0-9.]+s\)$]],
    [[^\{"Time":"[^"]+","Action":"(start|run)","Package":]],
  },
  composable = true,
  apply = apply,
  check = check,
  tests = {
    {
      name = "parallel subtests, logs and a skip",
      command = "go test -v ./cart ./tax",
      exit_code = 1,
      input = [[
=== RUN   TestEmpty
    cart_test.go:3: cart is empty
--- PASS: TestEmpty (0.00s)
=== RUN   TestTotal
=== RUN   TestTotal/0
=== PAUSE TestTotal/0
=== RUN   TestTotal/100
=== PAUSE TestTotal/100
=== CONT  TestTotal/0
=== CONT  TestTotal/100
    cart_test.go:7: Total(100) = 100, want 121
--- FAIL: TestTotal (0.00s)
    --- PASS: TestTotal/0 (0.00s)
    --- FAIL: TestTotal/100 (0.00s)
=== RUN   TestPDF
    cart_test.go:10: needs a printer
--- SKIP: TestPDF (0.00s)
FAIL
FAIL	example.com/shop/cart	0.004s
=== RUN   TestRate
--- PASS: TestRate (0.00s)
PASS
ok  	example.com/shop/tax	0.005s
FAIL
]],
      expected = [[
=== RUN   TestEmpty
    cart_test.go:3: cart is empty
=== CONT  TestTotal/100
    cart_test.go:7: Total(100) = 100, want 121
--- FAIL: TestTotal (0.00s)
    --- FAIL: TestTotal/100 (0.00s)
=== RUN   TestPDF
    cart_test.go:10: needs a printer
--- SKIP: TestPDF (0.00s)
FAIL	example.com/shop/cart	0.004s
ok  example.com/shop/tax
FAIL
(3 passed)
]],
      check = { passed = false, count = 5, failures = { "TestTotal", "TestTotal/100" } },
    },
    {
      name = "a build failure beside a failing test",
      command = "go test ./... || true",
      input = [[
# example.com/shop/broken [example.com/shop/broken.test]
broken/broken_test.go:3:27: undefined: Missing
--- FAIL: TestTotal (0.00s)
    --- FAIL: TestTotal/100 (0.00s)
        cart_test.go:7: Total(100) = 100, want 121
FAIL
FAIL	example.com/shop/cart	0.003s
ok  	example.com/shop/tax	(cached)
?   	example.com/shop/cmd	[no test files]
FAIL	example.com/shop/broken [build failed]
FAIL
]],
      expected = [[
# example.com/shop/broken [example.com/shop/broken.test]
broken/broken_test.go:3:27: undefined: Missing
--- FAIL: TestTotal (0.00s)
    --- FAIL: TestTotal/100 (0.00s)
        cart_test.go:7: Total(100) = 100, want 121
FAIL	example.com/shop/cart	0.003s
ok  example.com/shop/tax
FAIL	example.com/shop/broken [build failed]
FAIL
(1 package with no test files)
]],
      check = { passed = false, count = "none", selection = {} },
    },
    {
      name = "a panic",
      command = "go test ./boom",
      exit_code = 1,
      input = [[
--- FAIL: TestTouch (0.00s)
panic: runtime error: invalid memory address or nil pointer dereference [recovered, repanicked]
[signal SIGSEGV: segmentation violation code=0x1 addr=0x0 pc=0x52e363]

goroutine 18 [running]:
testing.tRunner.func1.2({0x55a740, 0x6cae80})
	/usr/local/go/src/testing/testing.go:1974 +0x232
testing.tRunner.func1()
	/usr/local/go/src/testing/testing.go:1977 +0x349
panic({0x55a740?, 0x6cae80?})
	/usr/local/go/src/runtime/panic.go:860 +0x13a
example.com/shop/boom.touch(...)
	/srv/app/boom/boom_test.go:4
example.com/shop/boom.TestTouch(0x2d9f43656248?)
	/srv/app/boom/boom_test.go:5 +0x3
testing.tRunner(0x2d9f43656248, 0x592e20)
	/usr/local/go/src/testing/testing.go:2036 +0xea
created by testing.(*T).Run in goroutine 1
	/usr/local/go/src/testing/testing.go:2101 +0x4c5
FAIL	example.com/shop/boom	0.005s
FAIL
]],
      expected = [[
--- FAIL: TestTouch (0.00s)
panic: runtime error: invalid memory address or nil pointer dereference [recovered, repanicked]
[signal SIGSEGV: segmentation violation code=0x1 addr=0x0 pc=0x52e363]

goroutine 18 [running]:
... 3 library frames
example.com/shop/boom.touch(...)
	/srv/app/boom/boom_test.go:4
example.com/shop/boom.TestTouch(...)
	/srv/app/boom/boom_test.go:5
... 2 library frames
FAIL	example.com/shop/boom	0.005s
FAIL
]],
      check = { passed = false, failures = { "TestTouch" } },
    },
    {
      name = "events",
      command = "go test -json ./tax ./broken",
      exit_code = 1,
      input = [[
{"Time":"2026-12-25T08:57:04.780751499Z","Action":"start","Package":"example.com/shop/tax"}
{"Time":"2026-12-25T08:57:04.780876433Z","Action":"run","Package":"example.com/shop/tax","Test":"TestRate"}
{"Time":"2026-12-25T08:57:04.780882715Z","Action":"output","Package":"example.com/shop/tax","Test":"TestRate","Output":"=== RUN   TestRate\n"}
{"Time":"2026-12-25T08:57:04.780894798Z","Action":"output","Package":"example.com/shop/tax","Test":"TestRate","Output":"--- PASS: TestRate (0.00s)\n"}
{"Time":"2026-12-25T08:57:04.780899997Z","Action":"pass","Package":"example.com/shop/tax","Test":"TestRate","Elapsed":0}
{"Time":"2026-12-25T08:57:04.780905618Z","Action":"output","Package":"example.com/shop/tax","Output":"PASS\n"}
{"Time":"2026-12-25T08:57:04.780909345Z","Action":"output","Package":"example.com/shop/tax","Output":"ok  \texample.com/shop/tax\t(cached)\n"}
{"Time":"2026-12-25T08:57:04.780913873Z","Action":"pass","Package":"example.com/shop/tax","Elapsed":0}
{"ImportPath":"example.com/shop/broken [example.com/shop/broken.test]","Action":"build-output","Output":"# example.com/shop/broken [example.com/shop/broken.test]\n"}
{"ImportPath":"example.com/shop/broken [example.com/shop/broken.test]","Action":"build-output","Output":"broken/broken_test.go:3:27: undefined: Missing\n"}
{"ImportPath":"example.com/shop/broken [example.com/shop/broken.test]","Action":"build-fail"}
{"Time":"2026-12-25T08:57:04.788089935Z","Action":"start","Package":"example.com/shop/broken"}
{"Time":"2026-12-25T08:57:04.788110223Z","Action":"output","Package":"example.com/shop/broken","Output":"FAIL\texample.com/shop/broken [build failed]\n"}
{"Time":"2026-12-25T08:57:04.788117967Z","Action":"fail","Package":"example.com/shop/broken","Elapsed":0,"FailedBuild":"example.com/shop/broken [example.com/shop/broken.test]"}
]],
      expected = [[
ok  example.com/shop/tax
# example.com/shop/broken [example.com/shop/broken.test]
broken/broken_test.go:3:27: undefined: Missing
FAIL	example.com/shop/broken [build failed]
(1 passed)
{"Time":"2026-12-25T08:57:04.788117967Z","Action":"fail","Package":"example.com/shop/broken","Elapsed":0,"FailedBuild":"example.com/shop/broken [example.com/shop/broken.test]"}
]],
      check = { passed = false, count = 1, selection = { "tax", "broken" } },
    },
    {
      name = "no test matches",
      command = "go test -run zzz ./tax ./cmd",
      input = [[
ok  	example.com/shop/tax	0.003s [no tests to run]
?   	example.com/shop/cmd	[no test files]
]],
      check = { passed = "none", count = 0 },
    },
    {
      name = "equal failures share an entry",
      command = "go test",
      exit_code = 1,
      input = [[
--- FAIL: TestRead (0.00s)
    db_test.go:9: no database
--- FAIL: TestWrite (0.01s)
    db_test.go:9: no database
--- FAIL: TestSum (0.00s)
    sum_test.go:4: got 3
FAIL
FAIL	shop	0.012s
]],
      expected = [[
--- FAIL: TestRead (0.00s)
    db_test.go:9: no database
The same failure in TestWrite
--- FAIL: TestSum (0.00s)
    sum_test.go:4: got 3
FAIL	shop	0.012s
]],
    },
  },
}
