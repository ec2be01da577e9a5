-- What the filters of test runners share: reading a summary, and the check that follows from it.

local checks = require("pando.checks")
local pando = require("pando")

local tests = {}

local LONGEST_SUMMARY = 500

---Adds the numbers of a summary line to `counts`, each under its word in lower case. It reads
---"3 failed", "Failures: 3" and "failures=3". A word that was never seen counts 0.
---@param line string
---@param counts? table<string, integer> The result of an earlier call, to add up several summaries.
---@return table<string, integer>
function tests.counts(line, counts)
  counts = counts or setmetatable({}, {
    __index = function()
      return 0
    end,
  })
  local function add(number, word)
    counts[word] = counts[word] + tonumber(number)
    return ""
  end
  local rest = line:sub(1, LONGEST_SUMMARY):lower():gsub("%f[%w.](%d+) (%a+)", add)
  for word, number in rest:gmatch("%f[%a](%a+)[:=] *(%d+)") do
    add(number, word)
  end
  return counts
end

---What a filter read in the output of a test run.
---@class pando.TestResults
---@field tool? string
---@field flags? pando.Flags How the tool's arguments select tests.
---@field summary? string The tool's closing line; nil if there is none, or the run did not reach its end.
---@field count? integer How many tests ran, skipped ones left out.
---@field failed? any The output reports a failure. Any name in `failures` does so too.
---@field failures? string[] The names of the failing tests. Repeats are removed.

---The report of a test run, or nil if the shell did not find the tool. A pass takes a summary with
---tests that ran or, when all output was redirected, the command's own exit code.
---@param run pando.Run
---@param results pando.TestResults
---@return pando.CheckReport?
function tests.check(run, results)
  if not results.summary and checks.not_found(run) then
    return nil
  end
  local failures, seen = {}, {}
  for _, name in ipairs(results.failures or {}) do
    failures[#failures + 1] = not seen[name] and name or nil
    seen[name] = true
  end
  local passed = checks.passed(run, results.failed or #failures > 0, results.summary)
  if passed and (results.count == 0 or not results.summary and run.output:find("%S")) then
    passed = nil
  end
  return {
    kind = "test",
    tool = results.tool,
    passed = passed,
    count = results.count,
    summary = results.summary,
    failures = failures,
    selection = results.flags and checks.selection(run.argv, results.flags),
  }
end

return tests
