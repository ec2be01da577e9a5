-- What any Python program may print many times over: warnings and tracebacks.

local pando = require("pando")

local python = {}

local WARNING = pando.regex([[^( *)(\S+:[0-9]+): (([A-Za-z0-9_]*Warning): .*)$]])
local MOST_PLACES = 5

local function is_deprecation(category)
  return category:find("Deprecat") or category:find("^RemovedIn")
end

local function other_places(warning)
  local places, count = warning.places, #warning.places - 1
  local listed = table.concat(places, ", ", 2, math.min(count, MOST_PLACES) + 1)
  return warning.margin
    .. "  also at "
    .. listed
    .. (count > MOST_PLACES and " and " .. count - MOST_PLACES .. " more" or "")
end

-- In a report that indents its warnings, a message may go on for some lines before the line of code.
local function read_warning(lines, at)
  if not lines[at]:find("Warning: ", 1, true) then
    return nil
  end
  local margin, place, message, category = WARNING:match(lines[at])
  if not margin then
    return nil
  end
  local function has_margin(i, width)
    return lines[i] and lines[i]:find("^" .. width .. "%S") and not WARNING:test(lines[i])
  end
  local last = at
  while margin ~= "" and has_margin(last + 1, margin) do
    last = last + 1
  end
  -- Under a runner, another filter may have folded the warning already.
  local has_source = has_margin(last + 1, margin .. "  ")
    and not has_margin(last + 2, margin .. "  ")
    and not lines[last + 1]:find("^ +also at ")
  last = has_source and last or at
  return {
    margin = margin,
    places = { place },
    has = { [place] = true },
    message = message .. table.concat(lines, "\n", at + 1, last),
    text = table.concat(lines, "\n", at, has_source and not is_deprecation(category) and last + 1 or last),
    is_deprecation = is_deprecation(category),
    following = last + (has_source and 2 or 1),
  }
end

---Gives each warning once, with its other places. The line of code below a deprecation is dropped.
---@param lines string[]
---@param most_deprecations? integer Further ones are only counted.
---@return string[]
function python.fold_warnings(lines, most_deprecations)
  local parts, by_message, deprecations, count_at, at = {}, {}, 0, nil, 1
  while lines[at] do
    local warning = read_warning(lines, at)
    local first = warning and by_message[warning.message]
    if not warning then
      parts[#parts + 1] = lines[at]
    elseif first then
      local place = warning.places[1]
      first.places[#first.places + 1], first.has[place] = not first.has[place] and place or nil, true
    else
      by_message[warning.message], deprecations = warning, deprecations + (warning.is_deprecation and 1 or 0)
      if warning.is_deprecation and deprecations > (most_deprecations or math.huge) then
        count_at = count_at or #parts + 1
        parts[count_at] = warning.margin .. "... " .. pando.plural(deprecations - most_deprecations, "more deprecation")
      else
        parts[#parts + 1] = warning
      end
    end
    at = warning and warning.following or at + 1
  end
  local kept = {}
  for _, part in ipairs(parts) do
    for _, line in ipairs(type(part) == "table" and part.text:split("\n") or {}) do
      kept[#kept + 1] = line
    end
    kept[#kept + 1] = type(part) == "string" and part or part.places[2] and other_places(part) or nil
  end
  return kept
end

local FEWEST_SHARED_FRAMES = 2

-- The first line of each frame of the traceback that starts at `at`, and then the line of its error.
local function frame_starts(lines, at)
  local starts = {}
  while lines[at] and lines[at]:find("^  ") do
    starts[#starts + 1] = lines[at]:find("^  %S") and at or nil
    at = at + 1
  end
  starts[#starts + 1] = at
  return starts
end

---Where a traceback ends in the same frames and error as an earlier one, those frames become a line
---that says so. The error stays.
---@param lines string[]
---@return string[]
function python.fold_tracebacks(lines)
  local kept, endings, at = {}, {}, 1
  while lines[at] do
    if lines[at]:find('^  File "') then
      local starts = frame_starts(lines, at)
      local error_at, node, shared = starts[#starts], endings, #starts
      for i = #starts, 1, -1 do
        local key = i == #starts and (lines[error_at] or "") or table.concat(lines, "\n", starts[i], starts[i + 1] - 1)
        shared, node[key] = node[key] and i or shared, node[key] or {}
        node = node[key]
      end
      local is_folded = #starts - shared >= FEWEST_SHARED_FRAMES
      table.move(lines, at, (is_folded and starts[shared] or error_at) - 1, #kept + 1, kept)
      kept[#kept + 1], at = is_folded and "  ... then the same frames as for this error above" or nil, error_at
    else
      kept[#kept + 1], at = lines[at], at + 1
    end
  end
  return kept
end

return python
