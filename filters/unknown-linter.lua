local diagnostics = require("pando.diagnostics")
local pando = require("pando")

local FILE = [[([^\s:]+\.[A-Za-z][A-Za-z0-9]*):([0-9]+)]]
local LEVEL = [[(?i:error|warning|information|info|hint|convention|style)]]
-- A level, a rule's code or a column tells a finding from a hit of a search, or a line of a log.
local PATTERNS = {
  "^" .. FILE .. "(?::[0-9]+)?: (?:(" .. LEVEL .. "): (.+)|((?:[A-Z]{1,4}[0-9]{3,4}:?|[CWEFR]:) .+))$",
  "^ *" .. FILE .. ":[0-9]+ - (" .. LEVEL .. "): (.+)$",
  "^" .. FILE .. [[:[0-9]+: ()(.+ \([a-z0-9]+\))$]],
}
local FORMS = { pando.regex(PATTERNS[1]), pando.regex(PATTERNS[2]), pando.regex(PATTERNS[3]) }
local FEWEST = 5

local function read_finding(line)
  for _, form in ipairs(line:find(":%d") and FORMS or {}) do
    local file, row, severity, message, coded = form:match(line)
    if file then
      return { file = file, line = row, severity = severity ~= "" and severity or nil, message = message or coded }
    end
  end
end

local function apply(run)
  if pando.is_huge(run) then
    return nil
  end
  local lines, report, count = pando.lines(run.output), diagnostics.report(run, { also_at = true }), 0
  for i, line in ipairs(lines) do
    local found, last = read_finding(line), report.last
    local next_file = not found and (lines[i + 1] or ""):match("^ *([^%s:]+):%d")
    local is_heading = next_file and (line == next_file or line:find("^%*+ Module %S+$"))
    if found then
      count = count + 1
      report:add(found)
    elseif last and not last.source and diagnostics.is_caret(lines[i + 1]) and not last.details[1] then
      last.source = line
    elseif last and line:find("^[ \t]") and line:find("%S") and not diagnostics.is_caret(line) then
      table.insert(last.details, pando.trim((line:gsub("\194\160", " "))))
    elseif not is_heading and not (last and diagnostics.is_caret(line)) then
      report:keep(line)
    end
  end
  local text = count >= FEWEST and report:text()
  -- Another filter may have done this already.
  return text and #text < 0.9 * #run.output and text or nil
end

---@type pando.Filter
return {
  kind = "filter",
  name = "unknown-linter",
  description = "For any linter that prints `file:line: message`: gives a repeated message once, with its places",
  sniff = PATTERNS,
  composable = true,
  apply = apply,
  tests = {
    {
      name = "Pylint",
      command = "pylint shop/tax.py",
      exit_code = 20,
      input = [[
************* Module tax
shop/tax.py:1:0: C0114: Missing module docstring (missing-module-docstring)
shop/tax.py:3:0: C0116: Missing function or method docstring (missing-function-docstring)
shop/tax.py:5:0: C0116: Missing function or method docstring (missing-function-docstring)
shop/tax.py:7:0: C0116: Missing function or method docstring (missing-function-docstring)
shop/tax.py:1:0: W0611: Unused import os (unused-import)
shop/tax.py:2:0: W0611: Unused import re (unused-import)

-----------------------------------------------------------------------------------------------------
Your code has been rated at 2.50/10 (previous run: 2.50/10, +0.00) -- below fail-under threshold (10)
]],
      expected = [[
shop/tax.py:1: C0114: Missing module docstring (missing-module-docstring)
shop/tax.py:1: W0611: Unused import os (unused-import)
shop/tax.py:2: W0611: Unused import re (unused-import)
shop/tax.py:3: C0116: Missing function or method docstring (missing-function-docstring)
  also at shop/tax.py:5, shop/tax.py:7
-----------------------------------------------------------------------------------------------------
Your code has been rated at 2.50/10 (previous run: 2.50/10, +0.00) -- below fail-under threshold (10)
]],
    },
    {
      name = "Pyright",
      command = "cd /srv/app && pyright",
      exit_code = 1,
      input = [[
/srv/app/shop/fee.py
  /srv/app/shop/fee.py:2:12 - error: Type "int" is not assignable to return type "str"
    "int" is not assignable to "str" (reportReturnType)
  /srv/app/shop/fee.py:4:12 - error: Type "int" is not assignable to return type "str"
    "int" is not assignable to "str" (reportReturnType)
  /srv/app/shop/fee.py:6:12 - error: Type "int" is not assignable to return type "str"
    "int" is not assignable to "str" (reportReturnType)
  /srv/app/shop/fee.py:8:12 - error: Type "int" is not assignable to return type "str"
    "int" is not assignable to "str" (reportReturnType)
  /srv/app/shop/fee.py:10:12 - error: Type "int" is not assignable to return type "str"
    "int" is not assignable to "str" (reportReturnType)
5 errors, 0 warnings, 0 informations
]],
      expected = [[
shop/fee.py:2: error: Type "int" is not assignable to return type "str"
  "int" is not assignable to "str" (reportReturnType)
  also at shop/fee.py:4, shop/fee.py:6, shop/fee.py:8, shop/fee.py:10
5 errors, 0 warnings, 0 informations
]],
    },
    {
      name = "hits of a search are no findings",
      command = "./lint",
      input = [[
a.py:1: import os
a.py:2: import os
a.py:3: import os
a.py:4: import os
a.py:5: import os
a.py:6: import os
a.py:9: warning: old
]],
      expected = false,
    },
  },
}
