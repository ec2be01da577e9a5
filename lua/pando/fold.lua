-- Folding for output of any origin: repeated lines, and neighbours that share a label or a folder.

local diff = require("pando.diff")
local pando = require("pando")

local fold = {}

local FEWEST_REPEATS = 4

---A run of equal lines becomes one line with a count. Lines without a word are data, and stay.
---@param lines string[]
---@return string[]
function fold.repeats(lines)
  local kept, first, is_diff = {}, 1, false
  for i, line in ipairs(lines) do
    is_diff = diff.in_hunk(line, is_diff)
    if line ~= lines[i + 1] then
      if i - first + 1 >= FEWEST_REPEATS and not is_diff and line:find("%a%a%a") then
        kept[#kept + 1] = line .. " [×" .. i - first + 1 .. "]"
      else
        for _ = first, i do
          kept[#kept + 1] = line
        end
      end
      first = i + 1
    end
  end
  return kept
end

---Neighbouring lines that share a label become one line: `label: item, item`.
---@param lines string[]
---@param split fun(line: string): string?, string? A line's label and item, or nil to leave it alone.
---@return string[]
function fold.runs(lines, split)
  local kept, items, current = {}, {}, nil
  local function close()
    if #items > 1 then
      kept[#kept] = current .. ": " .. table.concat(items, ", ")
    end
  end
  for _, line in ipairs(lines) do
    local label, item = split(line)
    if item and item:find(", ", 1, true) then
      label = nil
    end
    if label and label == current then
      items[#items + 1] = item
    else
      close()
      kept[#kept + 1], items, current = line, { label and item or nil }, label
    end
  end
  close()
  return kept
end

local PATH = pando.regex([[^((?:[^\s:+/-][^\s:]*)?/(?:[^\s:]*/)?)([^\s:/]+/?)$]])

---Neighbouring paths in one folder become one line: `src/: a.c, b.c`.
---@param lines string[]
---@return string[]
function fold.paths(lines)
  return fold.runs(lines, function(line)
    return PATH:match(line)
  end)
end

local RULER = pando.regex([[([━─―═⎯]{3})[━─―═⎯]{5,}]])

---Shortens rulers drawn with box characters, which cost many tokens.
---@param lines string[]
---@return string[]
function fold.rulers(lines)
  local kept = {}
  for i, line in ipairs(lines) do
    kept[i] = line:find("\226", 1, true) and RULER:replace(line, "$1") or line
  end
  return kept
end

return fold
