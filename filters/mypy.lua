local checks = require("pando.checks")
local diagnostics = require("pando.diagnostics")
local pando = require("pando")

local FLAGS = {
  neutral = { "--pretty", "--show-error-codes", "--show-column-numbers", "--no-color-output", "--no-error-summary" },
  widening = { "--strict", "--check-untyped-defs" },
  valued = { "-p", "--package", "-m", "--module", "--config-file", "--python-version", "--exclude", "--cache-dir" },
}
local FOUND = pando.regex([[^([^ :][^:]*\.pyi?):([0-9]+)(?::[0-9]+)*: (error|warning|note): (.*)$]])
local FAILURE = [[^Found [0-9]+ errors? in [0-9]+ files? \(.*\)$]]
local SUCCESS = [[^Success: no issues found in [0-9]+ source files?$]]

local function apply(run)
  local report = diagnostics.report(run, { also_at = true })
  for _, line in ipairs(pando.lines(run.output)) do
    local file, row, severity, message = FOUND:match(line)
    local last = report.last
    if severity == "note" and last and last.file == file and last.line == row then
      last.details[#last.details + 1] = not message:find("^See https://mypy%.") and message or nil
    elseif file then
      report:add({ file = file, line = row, severity = severity, message = message })
    else
      report:keep(line)
    end
  end
  return report:text()
end

local function check(run)
  local text, is_mypy = pando.plain(run.output), run.argv[1] == "mypy" or run.argv[1] == "dmypy"
  local failure, success = pando.regex("(?m)" .. FAILURE):match(text), pando.regex("(?m)" .. SUCCESS):match(text)
  if not (failure or success) and checks.not_found(run) then
    return nil
  end
  local has_error = pando.regex([[\.pyi?(:[0-9]+)*: error: ]]):test(text)
  return {
    kind = "lint",
    -- Under a runner the exit code may be that of a later step.
    passed = checks.passed(is_mypy and run or {}, failure or has_error, success),
    summary = failure or success,
    selection = checks.selection(run.argv, FLAGS),
  }
end

---@type pando.Filter
return {
  kind = "filter",
  name = "mypy",
  description = "Gives a repeated error once with its places, and notes without their prefix",
  exclusive = true,
  commands = { "mypy", "dmypy run", "dmypy check" },
  sniff = { FAILURE, SUCCESS },
  composable = true,
  apply = apply,
  check = check,
  tests = {
    {
      name = "errors with notes",
      command = "mypy .",
      exit_code = 1,
      input = [[
tax.py:2: error: Library stubs not installed for "yaml"  [import-untyped]
tax.py:2: note: Hint: "python3 -m pip install types-PyYAML"
tax.py:2: note: (or run "mypy --install-types" to install all missing stub packages)
tax.py:2: note: See https://mypy.readthedocs.io/en/stable/running_mypy.html#missing-imports
tax.py:3: error: Incompatible types in assignment (expression has type "str", variable has type "int")  [assignment]
cart.py:6: error: Name "send" is not defined  [name-defined]
cart.py:7: error: Incompatible return value type (got "int", expected "str")  [return-value]
cart.py:9: note: By default the bodies of untyped functions are not checked, consider using --check-untyped-defs  [annotation-unchecked]
cart.py:10: error: List item 0 has incompatible type "str"; expected "int"  [list-item]
cart.py:11: note: Revealed type is "def (items: list[int]) -> str"
cart.py:15: error: Signature of "m" incompatible with supertype "A"  [override]
cart.py:15: note:      Superclass:
cart.py:15: note:          def m(self, a: int) -> int
cart.py:15: note:      Subclass:
cart.py:15: note:          def m(self) -> int
Found 6 errors in 2 files (checked 2 source files)
]],
      expected = [[
tax.py:2: error: Library stubs not installed for "yaml"  [import-untyped]
  Hint: "python3 -m pip install types-PyYAML"
  (or run "mypy --install-types" to install all missing stub packages)
tax.py:3: error: Incompatible types in assignment (expression has type "str", variable has type "int")  [assignment]
cart.py:6: error: Name "send" is not defined  [name-defined]
cart.py:7: error: Incompatible return value type (got "int", expected "str")  [return-value]
cart.py:10: error: List item 0 has incompatible type "str"; expected "int"  [list-item]
cart.py:15: error: Signature of "m" incompatible with supertype "A"  [override]
       Superclass:
           def m(self, a: int) -> int
       Subclass:
           def m(self) -> int
cart.py:9: note: By default the bodies of untyped functions are not checked, consider using --check-untyped-defs  [annotation-unchecked]
cart.py:11: note: Revealed type is "def (items: list[int]) -> str"
Found 6 errors in 2 files (checked 2 source files)
]],
      check = { kind = "lint", passed = false, summary = "...Found 6 errors..." },
    },
  },
}
