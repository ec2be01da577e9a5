-- Writes what compilers and linters found in few words: errors before warnings, a repeated message
-- once with all its places, and the rest file by file. No file, line or message is lost.
--
--   local report = diagnostics.report(run, { also_at = true })
--   for _, line in ipairs(pando.lines(run.output)) do
--     local file, row, message = FOUND:match(line)
--     if file then
--       report:add({ file = file, line = row, severity = "error", message = message })
--     else
--       report:keep(line)
--     end
--   end
--   return report:text()

local checks = require("pando.checks")
local pando = require("pando")

local diagnostics = {}

---@class pando.Diagnostic
---@field message string In the tool's own words.
---@field file? string
---@field line? string|integer
---@field severity? string As the tool prints it. Anything with "error" in it, or none, counts as an error.
---@field rule? string Such as "E0308" or "no-var".
---@field details? string[] Notes and hints. Diagnostics are merged only if these are equal too.
---@field source? string The line of code. It is shown for an error that is not merged with another.

---@class pando.Report
---@field last? pando.Diagnostic The latest diagnostic, until a line is kept. A parser may still add to it.
---@field private lines string[]
---@field private pending pando.Diagnostic[]
---@field private root string
---@field private options pando.ReportOptions
local Report = {}
Report.__index = Report

-- With fewer places than this, naming their folder once saves nothing.
local MANY_PLACES = 4
-- From this many on, warnings that differ only in a quoted name are given as a list of those names.
local MANY_WARNINGS = 12
-- An error has to be fixed, so its places stay ready to copy for longer.
local MANY_ERROR_PLACES = 12
local NOTE_PLACE = pando.regex([[(?m)^([^\s:]+):([0-9]+): ]])
local QUOTED = pando.regex([[^(.*?)(`[^`]+`|'[^']+'|‘[^’]+’|"[^"]+")(.*)$]])

local function is_error(diagnostic)
  return not diagnostic.severity or diagnostic.severity:lower():find("error", 1, true) ~= nil
end

local function headline(diagnostic)
  local severity, rule = diagnostic.severity, diagnostic.rule
  return (severity and severity .. ": " or "") .. diagnostic.message .. (rule and " [" .. rule .. "]" or "")
end

local function place(diagnostic, folder)
  return diagnostic.file:sub(#folder + 1) .. (diagnostic.line and ":" .. diagnostic.line or "")
end

---Lists of the items that have the same key, in the order in which the keys first appear.
local function group(items, key_of)
  local groups, by_key = {}, {}
  for _, item in ipairs(items) do
    local key = key_of(item)
    if not by_key[key] then
      by_key[key] = {}
      groups[#groups + 1] = by_key[key]
    end
    table.insert(by_key[key], item)
  end
  return groups
end

local function file_of(diagnostic)
  return diagnostic.file or ""
end

local function shared_folder(list)
  local folder = file_of(list[1]):match("^.*/") or ""
  for _, diagnostic in ipairs(list) do
    while not pando.starts_with(file_of(diagnostic), folder) do
      folder = folder:sub(1, -2):match("^.*/") or ""
    end
  end
  return folder
end

---One list for each message, with one diagnostic for each place that has it.
local function merge(list)
  local merged = group(list, function(diagnostic)
    return (diagnostic.file and "@" or "") .. headline(diagnostic) .. "\n" .. pando.join(diagnostic.details)
  end)
  for i, same in ipairs(merged) do
    merged[i] = group(same, function(diagnostic)
      return diagnostic.file and place(diagnostic, "") or ""
    end)
    for j, repeats in ipairs(merged[i]) do
      merged[i][j] = repeats[1]
    end
  end
  return merged
end

local function write_details(lines, diagnostic, indent)
  for _, detail in ipairs(diagnostic.details) do
    lines[#lines + 1] = indent .. detail
  end
end

local function write_one(lines, diagnostic, prefix, indent)
  lines[#lines + 1] = prefix .. headline(diagnostic)
  if diagnostic.source and is_error(diagnostic) then
    lines[#lines + 1] = indent .. "| " .. pando.trim(diagnostic.source)
  end
  write_details(lines, diagnostic, indent)
end

local function write_file(lines, list, by_file)
  local headed = by_file and #list > 1 and list[1].file
  if headed then
    lines[#lines + 1] = list[1].file
  end
  for _, diagnostic in ipairs(list) do
    if headed then
      write_one(lines, diagnostic, diagnostic.line and " " .. diagnostic.line .. ": " or " ", "   ")
    else
      write_one(lines, diagnostic, diagnostic.file and place(diagnostic, "") .. ": " or "", "  ")
    end
  end
end

local function write_merged(lines, same, by_file)
  local files, places = group(same, file_of), {}
  local folder = #same >= MANY_PLACES and shared_folder(same) or ""
  for _, list in ipairs(files) do
    for i, diagnostic in ipairs(list) do
      local continues = i > 1 and diagnostic.line and list[i - 1].line and (by_file or #list >= MANY_PLACES)
      places[#places + 1] = continues and "," .. diagnostic.line or " " .. place(diagnostic, folder)
    end
  end
  lines[#lines + 1] = headline(same[1])
  lines[#lines + 1] = (folder == "" and "  at" or "  in " .. folder .. " at") .. table.concat(places)
  write_details(lines, same[1], "  ")
end

---Places as `a.c:3, b.c:7`. Of a great many in one file, it is named once: `a.c lines 3, 7, 9`.
local function list_places(list)
  local parts = {}
  for _, in_file in ipairs(group(list, file_of)) do
    local is_crowded, places = #in_file >= (is_error(in_file[1]) and MANY_ERROR_PLACES or MANY_PLACES), {}
    for i, diagnostic in ipairs(in_file) do
      is_crowded = is_crowded and diagnostic.line
      places[i] = diagnostic.line
    end
    for i, diagnostic in ipairs(is_crowded and {} or in_file) do
      places[i] = place(diagnostic, "")
    end
    parts[#parts + 1] = (is_crowded and in_file[1].file .. " lines " or "") .. table.concat(places, ", ")
  end
  return table.concat(parts, ", ")
end

local function write_also_at(lines, same)
  write_one(lines, same[1], place(same[1], "") .. ": ", "  ")
  lines[#lines + 1] = "  also at " .. list_places(table.move(same, 2, #same, 1, {}))
end

---One diagnostic for those in one place whose notes differ only in their own places, as with each use of a macro.
local function join_notes(list)
  local joined = group(list, function(diagnostic)
    local notes = NOTE_PLACE:replace(pando.join(diagnostic.details), "")
    return diagnostic.file and place(diagnostic, "") .. headline(diagnostic) .. "\n" .. notes or diagnostic
  end)
  for i, same in ipairs(joined) do
    for n, detail in ipairs(#same > 1 and same[1].details or {}) do
      local others, seen = {}, { [detail] = true }
      for _, other in ipairs(same) do
        local note = other.details[n] or detail
        local file, line = NOTE_PLACE:match(note)
        others[#others + 1] = file and not seen[note] and { file = file, line = line, severity = "note" } or nil
        seen[note] = true
      end
      same[1].details[n] = others[1] and detail .. " (also at " .. list_places(others) .. ")" or detail
    end
    joined[i] = same[1]
  end
  return joined
end

local function likeness(diagnostic)
  local before, _, after = QUOTED:match(diagnostic.message)
  local is_plain = before and diagnostic.file and diagnostic.line and not diagnostic.details[1]
  return is_plain and not is_error(diagnostic) and diagnostic.severity .. before .. "\n" .. after or diagnostic
end

---Of many warnings alike, the first stays and lists the places and names of the others.
local function without_alike(list, also_at)
  local is_listed, kept = {}, {}
  for _, alike in ipairs(#list >= MANY_WARNINGS and group(list, likeness) or {}) do
    local others = {}
    for i = 2, #alike >= MANY_WARNINGS and #alike or 0 do
      local line = i > 2 and alike[i].file == alike[i - 1].file and alike[i].line
      local at = line and (also_at and "line " or "") .. line or place(alike[i], "")
      others[i - 1], is_listed[alike[i]] = at .. " " .. select(2, QUOTED:match(alike[i].message)), true
    end
    if others[1] then
      alike[1].details = { "the same at " .. table.concat(others, ", ") }
    end
  end
  for _, diagnostic in ipairs(list) do
    kept[#kept + 1] = not is_listed[diagnostic] and diagnostic or nil
  end
  return kept
end

local function write(lines, list, options)
  local alone, repeated, by_file = {}, {}, options.by_file
  local write_repeated = options.also_at and write_also_at or write_merged
  list = options.also_at and join_notes(list) or list
  for _, same in ipairs(merge(list)) do
    if #same == 1 then
      alone[#alone + 1] = same[1]
    else
      repeated[#repeated + 1] = same
    end
  end
  -- The first error is often the cause of the others, so it stays first.
  local first_is_repeated = repeated[1] and repeated[1][1] == list[1]
  if first_is_repeated then
    write_repeated(lines, repeated[1], by_file)
  end
  for _, in_file in ipairs(group(without_alike(alone, options.also_at), file_of)) do
    write_file(lines, in_file, by_file)
  end
  for i = first_is_repeated and 2 or 1, #repeated do
    write_repeated(lines, repeated[i], by_file)
  end
end

---@private
function Report:flush()
  if not self.last then
    return
  end
  local errors, others = {}, {}
  for _, diagnostic in ipairs(self.pending) do
    if diagnostic.file and pando.starts_with(diagnostic.file, self.root) then
      diagnostic.file = diagnostic.file:sub(#self.root + 1)
    end
    table.insert(is_error(diagnostic) and errors or others, diagnostic)
  end
  write(self.lines, errors, self.options)
  write(self.lines, others, self.options)
  self.pending, self.last = {}, nil
end

---Adds a diagnostic, which becomes `last`. Its `details` are never nil afterwards.
---@param diagnostic pando.Diagnostic
---@return pando.Diagnostic
function Report:add(diagnostic)
  diagnostic.details = diagnostic.details or {}
  self.pending[#self.pending + 1], self.last = diagnostic, diagnostic
  return diagnostic
end

---Keeps a line where it is. No diagnostic moves across it, since it may be another command's.
---A blank line after a diagnostic only separates it from the next, and is dropped.
---@param line string
function Report:keep(line)
  if not self.last or line:find("%S") then
    self:flush()
    self.lines[#self.lines + 1] = line
  end
end

---@return string
function Report:text()
  self:flush()
  return pando.join(self.lines)
end

---@class pando.ReportOptions
---@field by_file? boolean A file with several diagnostics is named once, above their line numbers.
---@field also_at? boolean A repeated message is given in full at its first place, and then `also at` lists the others.

---Starts a report. Paths inside the run's folder become relative to it.
---@param run pando.Run
---@param options? pando.ReportOptions
---@return pando.Report
function diagnostics.report(run, options)
  return setmetatable({ lines = {}, pending = {}, root = run.cwd .. "/", options = options or {} }, Report)
end

---Whether a line only points at the code above it, as in `   ~~^~~`.
---@param line? string
---@return boolean
function diagnostics.is_caret(line)
  return line ~= nil and line:find("^[%s~]*%^[%s~^]*$") ~= nil
end

---How to read the result of a build or a linter. The patterns are regular expressions, tried on each line.
---@class pando.Outcome
---@field kind "build"|"lint"|"test"
---@field tool? string
---@field flags? pando.Flags
---@field failure string Matches a line that reports a failure.
---@field success? string Matches a line that reports success.
---@field summary? string Matches the start of the tool's closing line.

---The report of a build or a linter's run, or nil if the shell did not find the tool.
---@param run pando.Run
---@param outcome pando.Outcome
---@return pando.CheckReport?
function diagnostics.check(run, outcome)
  local text = pando.plain(run.output)
  local function last_line(pattern)
    local found = pattern and pando.regex("(?m)((?:" .. pattern .. ").*)"):all(text) or {}
    return found[1] and found[#found][1]
  end
  local failed = pando.regex("(?m)" .. outcome.failure):test(text)
  if not failed and checks.not_found(run) then
    return nil
  end
  return {
    kind = outcome.kind,
    tool = outcome.tool,
    passed = checks.passed(run, failed, last_line(outcome.success)),
    summary = last_line(outcome.summary),
    selection = checks.selection(run.argv, outcome.flags or {}),
  }
end

return diagnostics
