local diagnostics = require("pando.diagnostics")
local pando = require("pando")

local PROBLEM = pando.regex([[^ +([0-9]+):[0-9]+ +(error|warning) +(.*?)(?:  +(\S+))?$]])
local FLAGS = {
  neutral = { "--color", "--no-color", "--cache", "--fix", "-f", "--format" },
  widening = { "--max-warnings" },
  valued = { "-f", "--format", "--max-warnings", "-c", "--config", "--ext", "--rule", "--ignore-pattern" },
}

local function is_path(line)
  return line:find("^/") or line:find("^%u:\\")
end

---@type pando.Filter
return {
  kind = "filter",
  name = "eslint",
  description = "Lists errors before warnings, and a repeated message once with all its places",
  exclusive = true,
  commands = { "eslint" },
  sniff = { [[^✖ [0-9]+ problems? \([0-9]+ errors?, [0-9]+ warnings?\)$]] },
  composable = true,
  apply = function(run)
    local report, lines, file =
      diagnostics.report(run, { by_file = true, also_at = true }), pando.lines(run.output), nil
    for i, line in ipairs(lines) do
      local row, severity, message, rule = PROBLEM:match(line)
      if file and row then
        report:add({
          file = file,
          line = row,
          severity = severity,
          message = message,
          rule = rule ~= "" and rule or nil,
        })
      elseif is_path(line) and PROBLEM:test(lines[i + 1] or "") then
        file = line
      else
        -- Rows under a heading that is no path are another tool's.
        file = not (lines[i - 1] == "" and line:find("^%S") and PROBLEM:test(lines[i + 1] or "")) and file or nil
        report:keep(line)
      end
    end
    return report:text()
  end,
  check = function(run)
    if pando.has_flag(run.argv, "--init", "--print-config", "--env-info", "--inspect-config", "-v", "-h") then
      return nil
    end
    return diagnostics.check(run, {
      kind = "lint",
      failure = [[^✖ .*\([1-9]|^ +[0-9]+:[0-9]+ +error  |^ESLint found too many warnings|^Oops! ]],
      success = not run.command:find("--max-warnings", 1, true) and [[^✖ .*\(0 errors]] or nil,
      summary = "^✖ [0-9]+ problem",
      flags = FLAGS,
    })
  end,
  tests = {
    {
      name = "errors and warnings",
      command = "npx eslint lint",
      exit_code = 1,
      input = [[

/srv/app/lint/a.js
  1:1   warning  Unexpected var, use let or const instead     no-var
  1:16  error    'unused' is assigned a value but never used  no-unused-vars
  2:7   error    Expected '===' and instead saw '=='          eqeqeq
  2:15  warning  Unexpected console statement                 no-console

/srv/app/lint/b.js
  1:1  warning  Unexpected var, use let or const instead  no-var
  2:1  warning  Unexpected console statement              no-console

/srv/app/lint/broken.js
  1:7  error  Parsing error: Unexpected token =

/srv/app/lint/c.js
  1:1  warning  Unexpected var, use let or const instead  no-var
  2:1  warning  Unexpected console statement              no-console

✖ 9 problems (3 errors, 6 warnings)
  0 errors and 3 warnings potentially fixable with the `--fix` option.
]],
      expected = [[

/srv/app/lint/a.js
 1: error: 'unused' is assigned a value but never used [no-unused-vars]
 2: error: Expected '===' and instead saw '==' [eqeqeq]
/srv/app/lint/broken.js:1: error: Parsing error: Unexpected token =
/srv/app/lint/a.js:1: warning: Unexpected var, use let or const instead [no-var]
  also at /srv/app/lint/b.js:1, /srv/app/lint/c.js:1
/srv/app/lint/a.js:2: warning: Unexpected console statement [no-console]
  also at /srv/app/lint/b.js:2, /srv/app/lint/c.js:2
✖ 9 problems (3 errors, 6 warnings)
  0 errors and 3 warnings potentially fixable with the `--fix` option.
]],
      check = { kind = "lint", passed = false, summary = "✖ 9 problems (3 errors, 6 warnings)" },
    },
    {
      name = "too many warnings, behind a pipe",
      command = "npx eslint --max-warnings 0 lint 2>&1 | tail -20",
      input = [[

/srv/app/lint/b.js
  1:1  warning  Unexpected var, use let or const instead  no-var
  2:1  warning  Unexpected console statement              no-console

/srv/app/lint/c.js
  1:1  warning  Unexpected var, use let or const instead  no-var
  2:1  warning  Unexpected console statement              no-console

✖ 4 problems (0 errors, 4 warnings)
  0 errors and 2 warnings potentially fixable with the `--fix` option.

ESLint found too many warnings (maximum: 0).
]],
      expected = [[

/srv/app/lint/b.js:1: warning: Unexpected var, use let or const instead [no-var]
  also at /srv/app/lint/c.js:1
/srv/app/lint/b.js:2: warning: Unexpected console statement [no-console]
  also at /srv/app/lint/c.js:2
✖ 4 problems (0 errors, 4 warnings)
  0 errors and 2 warnings potentially fixable with the `--fix` option.

ESLint found too many warnings (maximum: 0).
]],
      check = { passed = false },
    },
    {
      name = "a crash stays",
      command = "npx eslint nothing",
      exit_code = 2,
      input = [[

Oops! Something went wrong! :(

ESLint: 9.39.5

No files matching the pattern "nothing" were found.
Please check for typing mistakes in the pattern.
]],
      check = { passed = false },
    },
  },
}
