local failures = require("pando.failures")
local pando = require("pando")
local tests = require("pando.tests")

local RESULT =
  pando.regex([[^ *[0-9]+/[0-9]+ (\S.*?) +(OK|SKIP|EXPECTEDFAIL|FAIL|ERROR|TIMEOUT|UNEXPECTEDPASS) +[0-9.]+s *(.*)$]])
local FAILED = pando.set({ "FAIL", "ERROR", "TIMEOUT", "UNEXPECTEDPASS" })
local TOTAL = pando.regex([[^(Ok|Fail|Expected Fail|Unexpected Pass|Skipped|Timeout): +([0-9]+) *$]])
local NOISE = pando.regex({
  [[^(The Meson build system$|(Source|Build) dir: |Build type: native |Host machine cpu|Build targets in project: )]],
  [[^(\S+ linker for the host machine: |Found ninja-|ninja: (Entering directory |no work to do\.$))]],
  [[^(Program|Has header|Checking for|Compiler for|Library|Found pkg-config)\b.*: YES\b]],
  [[^(―)+( ✀  (―)+)?$]],
})
-- Meson sets these for every test.
local USUAL_VARIABLES =
  pando.regex([[\b(?:[A-Z]+SAN_OPTIONS=halt_on_error=1\S*|(?:MALLOC_PERTURB_|MESON_TEST_ITERATION)=[0-9]+) ]])
local FLAGS = {
  skip = 2,
  neutral = pando.words(
    "-C -j --num-processes -v --verbose -q --quiet --print-errorlogs --no-rebuild -t --timeout-multiplier"
  ),
  valued = pando.words("-C -j --num-processes -t --timeout-multiplier --suite --no-suite"),
  ignore = "^-j[0-9]+$",
}

local function apply(run)
  local kept, seen, names, is_own = {}, {}, {}, false
  for _, line in ipairs(pando.lines(run.output)) do
    local name, outcome, detail = RESULT:match(line)
    local total, count = TOTAL:match(line)
    if name then
      -- The summary at the end lists each failure again.
      if FAILED[outcome] and not seen[line] then
        kept[#kept + 1] = pando.trim(outcome .. " " .. name .. " " .. detail)
        names[#kept], seen[line] = name, true
      end
    elseif total then
      kept[#kept + 1] = count ~= "0" and total .. ": " .. count or nil
    elseif not NOISE:test(line) and line ~= "Summary of Failures:" and not (line == "" and is_own) then
      kept[#kept + 1] = line:find("^>>> ") and USUAL_VARIABLES:replace(line, "") or line
    end
    is_own = name or total or NOISE:test(line) or line == "Summary of Failures:" or line == "" and is_own
  end
  return pando.join(failures.fold(kept, {
    name = function(_, at)
      return names[at]
    end,
    ends = function(line)
      return TOTAL:test(line)
    end,
  }))
end

local function check(run)
  local results, counts = { tool = "meson test", flags = FLAGS, failures = {} }, {}
  for _, line in ipairs(pando.lines(run.output)) do
    local name, outcome = RESULT:match(line)
    local total, count = TOTAL:match(line)
    results.failures[#results.failures + 1] = FAILED[outcome] and name or nil
    if total and total ~= "Skipped" then
      counts[#counts + 1], results.count = total .. ": " .. count, (results.count or 0) + tonumber(count)
      results.failed = results.failed or count ~= "0" and total ~= "Ok" and total ~= "Expected Fail"
      results.summary = (results.failed or total == "Fail" or results.summary) and table.concat(counts, ", ") or nil
    end
  end
  local is_test = run.argv[1] == "meson" and run.argv[2] == "test" and not pando.has_flag(run.argv, "--list")
  return (is_test or run.argv[1] ~= "meson" and results.summary) and tests.check(run, results) or nil
end

---@type pando.Filter
return {
  kind = "filter",
  name = "meson",
  description = "Drops Meson's probes and passing tests, and leaves its build to the compilers' filters",
  commands = { "meson" },
  sniff = { [[^The Meson build system$|^Full log written to .*meson-logs]] },
  composable = true,
  runner = true,
  apply = apply,
  check = check,
  tests = {
    {
      name = "a failure keeps its command and output",
      command = "meson test -C b --print-errorlogs",
      exit_code = 1,
      input = [[
The Meson build system
Version: 1.13.1
Source dir: /srv/app
Build dir: /srv/app/b
Build type: native build
Project name: x
Project version: undefined
Host machine cpu family: x86_64
Host machine cpu: x86_64
Program true found: YES (/usr/bin/true)
Program true found: YES (/usr/bin/true)
Program sh found: YES (/usr/bin/sh)
Build targets in project: 0

Found ninja-1.13.2.git.kitware.jobserver-pipe-1 at /srv/app/v/bin/ninja
ninja: Entering directory `/srv/app/b'
ninja: no work to do.
1/3 x:a OK              0.01s
2/3 x:b OK              0.01s
3/3 x:c FAIL            0.00s   exit status 1
>>> ASAN_OPTIONS=halt_on_error=1:abort_on_error=1:print_summary=1 MALLOC_PERTURB_=128 UBSAN_OPTIONS=halt_on_error=1:abort_on_error=1:print_summary=1:print_stacktrace=1 MSAN_OPTIONS=halt_on_error=1:abort_on_error=1:print_summary=1:print_stacktrace=1 MESON_TEST_ITERATION=1 TSAN_OPTIONS=halt_on_error=1:abort_on_error=1:print_summary=1 /usr/bin/sh -c 'echo bad sum; exit 1'
――――――――――――――――――――――――――――――――――――― ✀  ―――――――――――――――――――――――――――――――――――――
bad sum
――――――――――――――――――――――――――――――――――――――――――――――――――――――――――――――――――――――――――――――


Summary of Failures:

3/3 x:c FAIL            0.00s   exit status 1

Ok:                2   
Fail:              1   

Full log written to /srv/app/b/meson-logs/testlog.txt
]],
      expected = [[
Version: 1.13.1
Project name: x
Project version: undefined
FAIL x:c exit status 1
>>> /usr/bin/sh -c 'echo bad sum; exit 1'
bad sum
Ok: 2
Fail: 1
Full log written to /srv/app/b/meson-logs/testlog.txt
]],
      check = { passed = false, count = 3, failures = { "x:c" }, selection = {} },
    },
    {
      name = "a pass behind a pipe",
      command = "meson test -C b | tail",
      input = [[
1/1 x:a OK              0.01s

Ok:                1   
Fail:              0   
]],
      expected = [[
Ok: 1
]],
      check = { passed = true, count = 1 },
    },
  },
}
