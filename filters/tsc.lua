local diagnostics = require("pando.diagnostics")
local pando = require("pando")

local PLAIN = pando.regex([[^(\S.*?)\(([0-9]+),[0-9]+\): ((?:error|warning) TS[0-9]+): (.*)]])
local PRETTY = pando.regex([[^(\S.*?):([0-9]+):[0-9]+ - ((?:error|warning) TS[0-9]+): (.*)]])
local NO_CHECK = { "-w", "--watch", "-v", "-h", "--init", "--showConfig", "--listFilesOnly", "--clean", "--dry" }

local function is_underline(line)
  return line and line:find("^ [ ~]*$")
end

local function apply(run)
  local report, lines = diagnostics.report(run, { by_file = true, also_at = true }), pando.lines(run.output)
  local in_table = false
  for i, line in ipairs(lines) do
    local file, row, severity, message = (line:find(" - ", 1, true) and PRETTY:test(line) and PRETTY or PLAIN):match(
      line
    )
    local is_excerpt = is_underline(line) or line:find("^ *[%d.]+ ") and is_underline(lines[i + 1])
    in_table = line == "Errors  Files" or in_table and line:find("^ +%d+  %S")
    if file then
      report:add({ file = file, line = row, severity = severity, message = message })
    elseif report.last and not is_excerpt and line:find("^  +%S") then
      table.insert(report.last.details, line:sub(3))
    elseif not (report.last and is_excerpt or in_table) then
      report:keep(line)
    end
  end
  return report:text()
end

---@type pando.Filter
return {
  kind = "filter",
  name = "tsc",
  description = "Groups TypeScript's errors by file, merges repeats and drops code excerpts",
  exclusive = true,
  commands = { "tsc" },
  sniff = { [[^\S+(?:\([0-9]+,[0-9]+\):|:[0-9]+:[0-9]+ -) error TS[0-9]+: ]] },
  composable = true,
  apply = apply,
  check = function(run)
    if run.argv[1] == "tsc" and pando.has_flag(run.argv, unpack(NO_CHECK)) or run.output:find("in watch mode") then
      return nil
    end
    return diagnostics.check(run, {
      kind = "build",
      failure = [[(?:^| )error TS[0-9]+: |^Found [1-9][0-9]* errors?|^Errors  Files$]],
      summary = "^Found [0-9]+ errors?",
      flags = {
        ignore = [[^(?:-p|--project|true|false|(?:\./)?tsconfig\.json)$]],
        neutral = { "--noEmit", "--pretty", "--incremental", "--verbose" },
        widening = { "--strict" },
      },
    })
  end,
  tests = {
    {
      name = "plain errors",
      command = "npx tsc --noEmit",
      exit_code = 2,
      input = [[
ts/note.ts(2,14): error TS2741: Property 'title' is missing in type '{ meta: { pinned: true; }; }' but required in type 'Note'.
ts/note.ts(4,14): error TS2322: Type '{ title: string; meta: { pinned: string; }; }' is not assignable to type 'Note'.
  The types of 'meta.pinned' are incompatible between these types.
    Type 'string' is not assignable to type 'boolean'.
ts/user.ts(1,19): error TS7006: Parameter 'user' implicitly has an 'any' type.
ts/user.ts(2,19): error TS7006: Parameter 'user' implicitly has an 'any' type.
]],
      expected = [[
ts/note.ts
 2: error TS2741: Property 'title' is missing in type '{ meta: { pinned: true; }; }' but required in type 'Note'.
 4: error TS2322: Type '{ title: string; meta: { pinned: string; }; }' is not assignable to type 'Note'.
   The types of 'meta.pinned' are incompatible between these types.
     Type 'string' is not assignable to type 'boolean'.
ts/user.ts:1: error TS7006: Parameter 'user' implicitly has an 'any' type.
  also at ts/user.ts:2
]],
      check = { kind = "build", passed = false },
    },
    {
      name = "pretty errors behind a pipe",
      command = "npx tsc --noEmit --pretty | tail -50",
      input = [[
ts/note.ts:2:14 - error TS2741: Property 'title' is missing in type '{ meta: { pinned: true; }; }' but required in type 'Note'.

2 export const a: Note = { meta: { pinned: true } };
               ~

  ts/note.ts:1:25
    1 export interface Note { title: string; meta: { pinned: boolean } }
                              ~~~~~
    'title' is declared here.

ts/note.ts:4:14 - error TS2322: Type '{ title: string; meta: { pinned: string; }; }' is not assignable to type 'Note'.
  The types of 'meta.pinned' are incompatible between these types.
    Type 'string' is not assignable to type 'boolean'.

4 export const b: Note = raw;
               ~

ts/user.ts:1:19 - error TS7006: Parameter 'user' implicitly has an 'any' type.

1 export function f(user) {}
                    ~~~~

ts/user.ts:2:19 - error TS7006: Parameter 'user' implicitly has an 'any' type.

2 export function g(user) {}
                    ~~~~


Found 4 errors in 2 files.

Errors  Files
     2  ts/note.ts:2
     2  ts/user.ts:1
]],
      expected = [[
ts/note.ts
 2: error TS2741: Property 'title' is missing in type '{ meta: { pinned: true; }; }' but required in type 'Note'.
   ts/note.ts:1:25
     'title' is declared here.
 4: error TS2322: Type '{ title: string; meta: { pinned: string; }; }' is not assignable to type 'Note'.
   The types of 'meta.pinned' are incompatible between these types.
     Type 'string' is not assignable to type 'boolean'.
ts/user.ts:1: error TS7006: Parameter 'user' implicitly has an 'any' type.
  also at ts/user.ts:2
Found 4 errors in 2 files.
]],
      check = { passed = false, summary = "Found 4 errors in 2 files." },
    },
    {
      name = "a failure that it does not recognise stays one",
      command = "tsc",
      exit_code = 2,
      input = "bad install\n",
      expected = "bad install",
      check = { passed = false },
    },
  },
}
