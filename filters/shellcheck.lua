local diagnostics = require("pando.diagnostics")
local pando = require("pando")

local PLACE = pando.regex([[^In (.+) line ([0-9]+):$]])
local FINDING = pando.regex([[^\s*\^-*\^? (SC[0-9]+)(?: \(([a-z]+)\))?: (.*)]])
local LINK = pando.regex([[^  https://www\.shellcheck\.net/wiki/SC[0-9]+ ]])

-- Only some versions end the line with a space.
local function offers_fix(lines, i)
  return lines[i]:find("^Did you mean: ?$") and (lines[i + 2] or "") == ""
end

local function apply(run)
  local report, lines = diagnostics.report(run, { by_file = true, also_at = true }), pando.lines(run.output)
  local file, row, source
  local i = 1
  while lines[i] do
    local line = lines[i]
    local rule, severity, message = FINDING:match(line)
    if PLACE:test(line) then
      file = nil
    end
    if PLACE:test(line) and FINDING:test(lines[i + 2] or "") then
      file, row = PLACE:match(line)
      source, i = lines[i + 1], i + 1
    elseif rule and file then
      severity = severity ~= "" and severity or nil
      report:add({ file = file, line = row, severity = severity, rule = rule, message = message, source = source })
    elseif report.last and offers_fix(lines, i) then
      i = i + 1
    elseif not LINK:test(line) and not (line == "For more information:" and LINK:test(lines[i + 1] or "")) then
      report:keep(line)
    end
    i = i + 1
  end
  return report:text()
end

---@type pando.Filter
return {
  kind = "filter",
  name = "shellcheck",
  description = "Groups ShellCheck's findings, without excerpts, suggested rewrites and links",
  exclusive = true,
  commands = { "shellcheck" },
  sniff = { [[^ *\^-*\^? SC[0-9]{4}[ :]+]] },
  composable = true,
  apply = apply,
  check = function(run)
    if pando.has_flag(run.argv, "-V", "--list-optional") then
      return nil
    end
    return diagnostics.check(run, {
      kind = "lint",
      failure = [[\^-*\^? SC[0-9]+|\[SC[0-9]+\]$|shellcheck\.net/wiki/SC]],
      flags = {
        neutral = { "-f", "--format", "-C", "--color", "-x", "-s", "--shell" },
        valued = { "-f", "-s", "-e", "-i", "-S", "-P", "-o" },
        everything = {},
      },
    })
  end,
  tests = {
    {
      name = "findings of every severity",
      command = "shellcheck deploy.sh",
      exit_code = 1,
      input = [[

In deploy.sh line 2:
cd /srv
^-----^ SC2164 (warning): Use 'cd ... || exit' or 'cd ... || return' in case cd fails.

Did you mean: 
cd /srv || exit


In deploy.sh line 3:
cp $1 $2
   ^-- SC2086 (info): Double quote to prevent globbing and word splitting.
      ^-- SC2086 (info): Double quote to prevent globbing and word splitting.

Did you mean: 
cp "$1" "$2"


In deploy.sh line 4:
for f in $(ls *.gz); do
         ^--------^ SC2045 (error): Iterating over ls output is fragile. Use globs.
              ^-- SC2035 (info): Use ./*glob* or -- *glob* so names with dashes won't become options.


In deploy.sh line 5:
  rm $f
     ^-- SC2086 (info): Double quote to prevent globbing and word splitting.

Did you mean:
  rm "$f"

For more information:
  https://www.shellcheck.net/wiki/SC2045 -- Iterating over ls output is fragi...
  https://www.shellcheck.net/wiki/SC2164 -- Use 'cd ... || exit' or 'cd ... |...
  https://www.shellcheck.net/wiki/SC2035 -- Use ./*glob* or -- *glob* so name...
]],
      expected = [[

deploy.sh:4: error: Iterating over ls output is fragile. Use globs. [SC2045]
  | for f in $(ls *.gz); do
deploy.sh
 2: warning: Use 'cd ... || exit' or 'cd ... || return' in case cd fails. [SC2164]
 4: info: Use ./*glob* or -- *glob* so names with dashes won't become options. [SC2035]
deploy.sh:3: info: Double quote to prevent globbing and word splitting. [SC2086]
  also at deploy.sh:5
]],
      check = { kind = "lint", passed = false, selection = { "deploy.sh" } },
    },
    {
      name = "the gcc format, behind a pipe",
      command = "shellcheck -f gcc deploy.sh | tail",
      input = [[
deploy.sh:2:1: warning: Use 'cd ... || exit' or 'cd ... || return' in case cd fails. [SC2164]
deploy.sh:3:4: note: Double quote to prevent globbing and word splitting. [SC2086]
deploy.sh:3:7: note: Double quote to prevent globbing and word splitting. [SC2086]
deploy.sh:4:10: error: Iterating over ls output is fragile. Use globs. [SC2045]
deploy.sh:4:15: note: Use ./*glob* or -- *glob* so names with dashes won't become options. [SC2035]
deploy.sh:5:6: note: Double quote to prevent globbing and word splitting. [SC2086]
]],
      check = { passed = false },
    },
  },
}
