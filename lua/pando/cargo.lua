-- What every cargo command prints before its own work: progress, and the compiler's diagnostics.

local diagnostics = require("pando.diagnostics")
local pando = require("pando")

local cargo = {}

local CHATTER = pando.regex({
  [[^ +(Compiling|Checking|Documenting|Downloading|Downloaded|Fresh|Dirty) [^ ]+ v[0-9]+\.]],
  [[^ +(Downloading crates \.\.\.|Downloaded [0-9]+ crates? |Building \[|Blocking waiting for file lock)]],
  [[^ +(Updating [^ ]+ index$|Locking [0-9]+ packages? |Adding [^ ]+ v[^ ]+ \((available|latest): )]],
  [[^ +Running `.* --crate-name ]],
  [[^(Some errors have detailed explanations: E|For more information about (this|an) error, try `rustc )]],
  [[^warning: build failed, waiting for other jobs to finish\.\.\.$]],
})
local BOILERPLATE = pando.regex({
  [[^note: (`#\[(warn|deny|forbid)\(|`-[DWF] |requested on the command line|this (error|warning) originates in)]],
  [[^help: (to override `-|for further information visit )]],
})

local function lint_named_in(note)
  local clippy = note:match("^help: for further information visit %S+#([%w_]+)$")
  return clippy and "clippy::" .. clippy or note:match("`#%[%l+%(([%w_:]+)%)%]`")
end

-- The words beside the underlines of a snippet, if there are any.
local function label_in(drawing)
  local start = drawing:find("[^ |/_^+~-]")
  return start and drawing:sub(#(drawing:sub(1, start):match("^.* ") or "") + 1)
end

-- Takes one line of a diagnostic's body into `found`. False if the line is no part of it.
local function read_body(found, line)
  local details = found.details
  local row, sign, code = line:match("^ *(%d+) ([|+~-])(.*)")
  local drawing = line:match("^ +|(.*)") or line:match("^%.%.%.([ |]*)$")
  local note = line:match("^ += (%l+: .*)") or line:match("^note: .*") or line:match("^help: .*")
  local place = line:match("^ *%-%-> (.*)") or line:match("^ *::: (.*)")
  if row then
    found.row = row
    if found.suggests and sign ~= "-" and code:find("%S") then
      details[#details + 1] = "  " .. pando.trim(code)
    elseif row == found.own_row and not found.source then
      found.source = code:gsub("^[ |/]* ", "")
    end
  elseif drawing then
    local label = label_in(drawing)
    details[#details + 1] = label and (found.row and found.row ~= found.own_row and found.row .. ": " or "") .. label
  elseif note and BOILERPLATE:test(note) then
    found.rule = found.rule or lint_named_in(note)
  elseif note then
    details[#details + 1], found.suggests = note, line:find("^help") ~= nil
  elseif place then
    found.suggests = false
    details[#details + 1] = not place:find("^/rustc/") and "  at " .. place or nil
  elseif line:find("^     ") and details[1] then
    details[#details + 1] = "  " .. pando.trim(line)
  else
    return false
  end
  return true
end

local function read_diagnostic(lines, i)
  local severity, rest = lines[i]:match("^(%l+)([:%[].*)")
  local file, row, column = (severity and lines[i + 1] or ""):match("^ +%-%-> (.+):(%d+):(%d+)$")
  local message = file and (severity == "error" or severity == "warning") and rest:match("^%S*: (.+)")
  if not message then
    return nil
  end
  local found = { severity = severity, message = message, file = file, own_row = row, details = {} }
  found.rule, found.line = rest:match("^%[(%w+)%]"), severity == "error" and row .. ":" .. column or row
  i = i + 2
  while lines[i] and not CHATTER:test(lines[i]) and read_body(found, lines[i]) do
    i = i + 1
  end
  return found, i
end

-- The compiler's warnings explain themselves, but clippy's often need the code that it proposes.
local function clippy_replacement(found)
  local first = found.details[1] or ""
  return (found.rule or ""):find("^clippy::") and first:match("^help: .*: `.*") or nil
end

---The output without cargo's progress. An error keeps its source line, labels, notes and suggestions.
---A warning keeps its message, place and lint, and is given once. All other lines stay.
---@param run pando.Run
---@param options? pando.ReportOptions
---@return string
function cargo.shorten(run, options)
  local lines, report = pando.lines(run.output), diagnostics.report(run, options)
  local lint_of, warned, i = {}, {}, 1
  while lines[i] do
    local found, following = read_diagnostic(lines, i)
    if found then
      -- The compiler names a lint only where it first fires.
      found.rule = found.rule or lint_of[found.message]
      lint_of[found.message] = found.rule
      local identity = lines[i] .. lines[i + 1]
      if found.severity == "error" then
        report:add(found)
      elseif not warned[identity] then
        warned[identity], found.details = true, { clippy_replacement(found) }
        report:add(found)
      end
      i = lines[following] == "" and following + 1 or following
    else
      if not CHATTER:test(lines[i]) then
        report:keep(lines[i]:match("^(warning: `%S+` %b() generated %d+ warnings?) %(") or lines[i])
      end
      i = i + 1
    end
  end
  return report:text()
end

---The flags that all cargo commands share, with one command's own added, each as words in a string.
---@param own { skip?: integer, neutral?: string, widening?: string, valued?: string }
---@return pando.Flags
function cargo.flags(own)
  return {
    skip = own.skip or 2,
    neutral = pando.words(
      "-q --quiet -v -vv --verbose --color -j --jobs --locked --frozen --offline --message-format --target-dir "
        .. "--timings --keep-going "
        .. (own.neutral or "")
    ),
    widening = pando.words("--workspace --all --all-targets --all-features -F --features " .. (own.widening or "")),
    valued = pando.words(
      "-p --package --exclude --bin --test --example --bench -F --features --target --profile --manifest-path "
        .. "--color -j --jobs --message-format --target-dir "
        .. (own.valued or "")
    ),
  }
end

return cargo
