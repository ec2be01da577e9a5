local checks = require("pando.checks")
local diagnostics = require("pando.diagnostics")
local pando = require("pando")

local FLAGS = {
  skip = 2,
  neutral = {
    "-q",
    "--quiet",
    "--check",
    "--diff",
    "--fix",
    "--no-fix",
    "--unsafe-fixes",
    "--show-fixes",
    "--output-format",
    "--statistics",
    "--no-cache",
    "--exit-zero",
  },
  widening = { "--extend-select" },
  valued = { "--select", "--extend-select", "--ignore", "--exclude", "--config", "--output-format", "--line-length" },
}
local RULE = [[([A-Z]+[0-9]+|[a-z]+(?:-[a-z]+)+:|unformatted:|SyntaxError:) (\[\*\] )?(.+)$]]
local HEADLINE = pando.regex("^" .. RULE)
local CONCISE = pando.regex([[^([^ :][^:]*\.(?:pyi?|toml)):([0-9]+):[0-9]+: ]] .. RULE)
local PLACE = pando.regex([[^ *--> (.+\.(?:pyi?|toml|ipynb:cell [0-9]+)):([0-9]+):[0-9]+$]])
local SNIPPET = pando.regex([[^( *[0-9]+ +[|+-]( |$)| +[|-]( |$)|-{20,}$| *\.\.\.$|note: This is an? .* fix )]])

-- A finding names its place on the same line or, in newer versions, on the next.
local function read_finding(line, following)
  local file, row, rule, fixable, message = CONCISE:match(line)
  if not file and following:find("^ *%-%-> ") then
    file, row = PLACE:match(following)
    rule, fixable, message = HEADLINE:match(line)
  end
  message = fixable and "[*] " .. message or message
  return file and rule and { file = file, line = row, rule = rule:match("[^:]+"), message = message }, fixable
end

local function apply(run)
  local lines, report = pando.lines(run.output), diagnostics.report(run, { also_at = true })
  local open, is_fixable = nil, false
  for i, line in ipairs(lines) do
    local found, fixable = read_finding(line, lines[i + 1] or "")
    local help = open and (line:match("^help: .*") or line:match("^ += (help: .*)"))
    if found then
      open, is_fixable = report:add(found), fixable
    elseif help then
      open.details[#open.details + 1] = not is_fixable and help or nil
    elseif not (open and (SNIPPET:test(line) or #open.details == 0 and PLACE:test(line))) then
      report:keep(line)
      open = nil
    end
  end
  return report:text()
end

local function check(run)
  local formats = run.argv[1] == "ruff" and run.argv[2] == "format"
  local rewrites = formats and not pando.has_flag(run.argv, "--check", "--diff")
  if
    rewrites or pando.has_flag(run.argv, "--watch", "-w", "--fix-only", "--add-noqa", "--show-settings", "--show-files")
  then
    return nil
  end
  local failure, success, has_finding = nil, nil, false
  for _, line in ipairs(pando.lines(run.output)) do
    local found = line:match("^Found %d+ errors?%.$")
      or line:match("^Found %d+ errors? %(%d+ fixed, %d+ remaining%)%.$")
    if formats then
      failure = line:match("^%d+ files? would be reformatted.*") or failure
      success = line:match("^%d+ files? already formatted$") or success
    elseif found and not found:find(" 0 remaining") then
      failure = found
    else
      success = found or line:match("^All checks passed!$") or success
    end
    has_finding = has_finding or CONCISE:test(line) or line:find("^ruff failed$")
  end
  if not (failure or success or has_finding) and (run.argv[1] ~= "ruff" or checks.not_found(run)) then
    return nil
  end
  -- Under a runner the exit code may be that of a later step.
  local judged = run.argv[1] == "ruff" and run or {}
  return {
    kind = "lint",
    tool = formats and "ruff format" or "ruff check",
    passed = checks.passed(judged, failure or has_finding, success),
    summary = failure or success,
    selection = checks.selection(run.argv, FLAGS),
  }
end

---@type pando.Filter
return {
  kind = "filter",
  name = "ruff",
  description = "Lists each finding once with its places, without the snippets",
  exclusive = true,
  commands = { "ruff check", "ruff format" },
  sniff = {
    [[^ *--> .+\.pyi?:[0-9]+:[0-9]+$|^[^ ]+\.pyi?:[0-9]+:[0-9]+: [A-Z]+[0-9]+ \[\*\] ]],
    [[^All checks passed!$]],
  },
  composable = true,
  apply = apply,
  check = check,
  tests = {
    {
      name = "full output",
      command = "ruff check --select F tax.py",
      exit_code = 1,
      input = [[
F401 [*] `os` imported but unused
 --> tax.py:1:8
  |
1 | import os
  |        ^^
2 | import yaml
3 | x: int = "a"
  |
help: Remove unused import: `os`
  |
  - import os
1 | import yaml
  |

F401 [*] `yaml` imported but unused
 --> tax.py:2:8
  |
1 | import os
2 | import yaml
  |        ^^^^
3 | x: int = "a"
  |
help: Remove unused import: `yaml`
  |
1 | import os
  - import yaml
2 | x: int = "a"
  |

Found 2 errors.
[*] 2 fixable with `--fix`.
]],
      expected = [[
tax.py:1: [*] `os` imported but unused [F401]
tax.py:2: [*] `yaml` imported but unused [F401]
Found 2 errors.
[*] 2 fixable with `--fix`.
]],
      check = { kind = "lint", tool = "ruff check", passed = false, summary = "Found 2 errors." },
    },
    {
      name = "the layout of ruff 0.6",
      command = "ruff check tax.py",
      exit_code = 1,
      input = [[
tax.py:1:8: F401 [*] `os` imported but unused
  |
1 | import os
  |        ^^ F401
2 | import yaml
3 | x: int = "a"
  |
  = help: Remove unused import: `os`

tax.py:2:8: F401 [*] `yaml` imported but unused
  |
1 | import os
2 | import yaml
  |        ^^^^ F401
3 | x: int = "a"
  |
  = help: Remove unused import: `yaml`

Found 2 errors.
[*] 2 fixable with the `--fix` option.
]],
      expected = [[
tax.py:1: [*] `os` imported but unused [F401]
tax.py:2: [*] `yaml` imported but unused [F401]
Found 2 errors.
[*] 2 fixable with the `--fix` option.
]],
      check = { passed = false },
    },
    {
      name = "syntax errors",
      command = "ruff check",
      exit_code = 1,
      input = [[
invalid-syntax: Expected a parameter or the end of the parameter list
 --> /srv/app/s.py:1:7
  |
1 | def f(:
  |       ^

invalid-syntax: unexpected EOF while parsing
 --> /srv/app/s.py:1:9
  |
1 | def f(:
  |        ^

Found 2 errors.
]],
      expected = [[
/srv/app/s.py:1: Expected a parameter or the end of the parameter list [invalid-syntax]
/srv/app/s.py:1: unexpected EOF while parsing [invalid-syntax]
Found 2 errors.
]],
    },
    {
      name = "a pass behind a pipe",
      command = "ruff check . | tail -1",
      input = [[
All checks passed!
]],
      check = { passed = true },
    },
  },
}
