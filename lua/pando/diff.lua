-- Shortens the patches that git prints. Every changed line stays as it is, and every position true.

local pando = require("pando")

local diff = {}

local CONTEXT = 1
local HUNK = pando.regex([[^@@ -([0-9]+)(?:,([0-9]+))? \+([0-9]+)(?:,([0-9]+))? @@(.*)$]])
local REDUNDANT = pando.regex([[^(?:index [0-9a-f,]+\.\.[0-9a-f]+(?: [0-9]+)?$|--- |\+\+\+ )]])
local OWN_CONTEXT = pando.regex([[\s(?:-[a-z]*[UW]|--(?:unified|function-context|inter-hunk|word-diff|color-words))]])
local CHANGED_CONTROLS = pando.regex([[(?m)^[+-].*[\r\x1b].*$]])
local ALL_CRLF = pando.regex([[(?m)^diff --.*\r$]])

---The lines of the hunk whose header is at `at`, each with its position. Nil unless they add up.
local function read_hunk(lines, at)
  local old, old_left, new, new_left, heading = HUNK:match(lines[at])
  if not old then
    return nil
  end
  old, old_left, new, new_left = tonumber(old), tonumber(old_left or 1), tonumber(new), tonumber(new_left or 1)
  local rows, changes = {}, 0
  while old_left > 0 or new_left > 0 or (lines[at + #rows + 1] or ""):find("^\\ ") do
    local line = lines[at + #rows + 1]
    local sign = line and line:match("^[ +\\-]")
    if not sign then
      return nil
    end
    local row = { line = line, sign = sign, old = old, new = new, heading = heading }
    row.in_old, row.in_new = (sign == " " or sign == "-") and 1 or 0, (sign == " " or sign == "+") and 1 or 0
    old, old_left, new, new_left = old + row.in_old, old_left - row.in_old, new + row.in_new, new_left - row.in_new
    rows[#rows + 1], changes = row, changes + math.abs(row.in_old - row.in_new)
    -- Git's own rule for the function that a hunk is in.
    heading = row.in_old == 1 and line:find("^.[%a_$]") and #line <= 81 and " " .. line:sub(2) or heading
  end
  return old_left == 0 and new_left == 0 and changes > 0 and rows or nil
end

local function is_wanted(rows, i)
  for near = i - CONTEXT, i + CONTEXT do
    if rows[near] and (rows[near].sign == "+" or rows[near].sign == "-") then
      return true
    end
  end
  return rows[i].sign == "\\" and i > 1 and is_wanted(rows, i - 1)
end

local function range(start, count)
  return count == 1 and start or start .. "," .. count
end

local function write_hunks(rows, kept)
  local first, header, old, new
  for i, row in ipairs(rows) do
    -- A gap of one line costs less than a header.
    if is_wanted(rows, i) or first and rows[i + 1] and is_wanted(rows, i + 1) then
      if not first then
        first, header, old, new = row, #kept + 1, 0, 0
        kept[header] = ""
      end
      kept[#kept + 1], old, new = row.line, old + row.in_old, new + row.in_new
      if not rows[i + 1] or not is_wanted(rows, i + 1) then
        kept[header] = "@@ -" .. range(first.old, old) .. " +" .. range(first.new, new) .. " @@" .. first.heading
      end
    else
      first = nil
    end
  end
end

local function file_header(line)
  local paths = line:match("^diff %-%-git a/(.+)")
  local path = paths and paths:sub(1, math.floor((#paths - 3) / 2))
  return path and paths == path .. " b/" .. path and "diff " .. path or line
end

---The lines of a run, with one header line for each file and one line of context around each change,
---unless the command asks for its own. Nil if a change holds a carriage return or an escape code,
---which plain lines would hide.
---@param run pando.Run
---@return string[]?
function diff.shorten(run)
  if CHANGED_CONTROLS:test(run.output) and not ALL_CRLF:test(run.output) then
    return nil
  end
  local lines, trims = pando.lines(run.output), not OWN_CONTEXT:test(run.command)
  local kept, at, in_header = {}, 1, false
  while lines[at] do
    local line = lines[at]
    local rows = trims and line:find("^@@ ") and read_hunk(lines, at)
    in_header = in_header and not line:find("^@@") and line ~= ""
    if rows then
      write_hunks(rows, kept)
      at = at + #rows
    elseif line:find("^diff %-%-git ") or line:find("^diff %-%-cc ") then
      kept[#kept + 1], in_header = file_header(line), true
    elseif not (in_header and REDUNDANT:test(line)) then
      kept[#kept + 1] = line
    end
    at = at + 1
  end
  return kept
end

---Whether a line is in a hunk, given whether the line above was. There every line counts, so a
---filter that may see a patch leaves it alone.
---@param line string
---@param was_in_hunk boolean
---@return boolean
function diff.in_hunk(line, was_in_hunk)
  return line:sub(1, 2) == "@@" or was_in_hunk and line:find("^[ +\\-]") ~= nil
end

return diff
