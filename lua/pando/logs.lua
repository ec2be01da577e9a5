-- Folds logs and progress lines of any origin.
--
-- An entry is a log line with the trace below it, if any. Its template is what remains when the
-- values (numbers, ids, path segments, `key=value`) are taken out, and each gap is a column.

local diff = require("pando.diff")
local pando = require("pando")

local logs = {}

local FEWEST_ALIKE, FEWEST_ALARMS = 40, 50 -- Smaller templates stay whole: they may be a report, read line by line.
local MOST_LISTED = 12 -- Different values that a note names for one column.
local MOST_EXAMPLES = 10 -- A rare value with more lines than this gets one example. Also limits extremes.
local MOST_NAMES = 50 -- Words that occur once are news, unless a column has more of them than this.
local SHORTEST_ENTRY, LONGEST_ENTRY = 8, 4000
local GAP = "\1"

local TIME = [[\d\d:\d\d:\d\d]]
local STAMP = [[\[?(?:[A-Z][a-z]{2} +){0,2}[\d/. T-]*]] .. TIME .. [=[[\d.,:+Z-]*(?: [+-]\d{4}| UTC)?\]?]=]
local SOURCE = [[(?:[\w.-]+ +\| +|\[[\w./:-]+\] +)?]] -- As docker compose and kubectl print it.
local METHOD = [[(?:GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS)]]
local LEVEL = [[(?:TRACE|DEBUG|INFO|NOTICE|LOG|WARN|WARNING|ERROR|SEVERE|CRITICAL|FATAL|DBG|INF|WRN|ERR)]]
local COUNTER = [[\d(?:%|/\d| of \d)]]
local function any(patterns)
  return pando.regex("(?-u)" .. table.concat(patterns, "|"))
end

-- A time alone does not make a log: tables of results have times too.
local LOG = any({
  "^" .. SOURCE .. "(?:" .. STAMP .. [[ +(?:[!-~]+ +){0,4})?[\[ ]?]] .. LEVEL .. [=[[\]: \t]]=],
  "^"
    .. SOURCE
    .. STAMP
    .. [[[ \t](?:[!-~]+ +){0,6}\[?(?:[A-Za-z][a-z]+(?::? [a-z]{2}|\]:? |=[!-~])|[\w/.-]+\[\d+\]: )]],
  "^" .. SOURCE .. [[(?:[\w.]+=[!-~]* )*(?:level|lvl|msg)=]],
  "^" .. SOURCE .. [=[\{(?:[ -~]*[ ,])?"(?:msg": ?"|(?:level|lvl|severity|levelname)": ?"(?i:]=] .. LEVEL .. ')")',
  "^" .. SOURCE .. [=[(?:[IWEF]\d{4} \d\d:|\[ *\d+\.\d{6}\] |\[?(?:debug|info|warn)[\]:] )]=],
  [[^(?:[!-~]+ +){0,8}"?]] .. METHOD .. [[ +"?/[!-~]* (?:HTTP/[\d.]+" |-> )?[1-5]\d\d\b]],
  [[^ *(?:\[[\d/ %]+\] )?(?i:(?:down|up)load|process|fetch|import|export|copy|sync|index|wait|retry|poll)(?:ing|ed) (?u:[^0-9])*\d]],
  [[^ *(?i:progress)\b(?u:[^0-9])*[\d.]*]] .. COUNTER,
  [[^[ -~]*(?:\[[#=]+>?[ .-]*\][ (]*[\d.]*]]
    .. COUNTER
    .. [[|\d% *(?:\|(?u:[ █#▏▎▍▌▋▊▉]){5}|\[[#=]+>?[ .-]*\]))]],
})
local ERROR = any({
  [=[\b(?:ERROR|ERR|SEVERE|CRITICAL|CRIT|FATAL|PANIC)\b|\bE\d{4} \d\d:|\[(?:error|crit|alert|emerg)\]]=],
  [[(?:level|lvl|severity)"?[=:] ?"?(?:err|crit|fatal|panic|[56]0\b)]],
  METHOD .. [[ +"?/[!-~]* (?:HTTP/[\d.]+" |-> )?5\d\d\b|(?:status|code)"?[=:] ?"?5\d\d\b]],
})
local WARNING = any({ [[(?i:\b(?:warn|warning|wrn)\b)|\bW\d{4} \d\d:|"level": ?40\b]] })
local ROUTINE = any({ [[(?i:\b(?:trace|debug|info|dbg|inf)\b)]] })
local NO_ERROR = any({
  [[(?i:\b(?:0|no) (?:errors?|failed|failures?)|(?:errors?|failed|failures?)"?[=:] ?(?:0\b|null|nil|none|false|""))]],
})
local TRACE = any({ [[^(?:[ \t]|Traceback |Caused by|[\w.$]*(?:Error|Exception)\b)]] })
local KEY = any({ [[(\w+)(?:=|": ?"?)$]] })
local CLOCK = any({ TIME })
local VALUES = {
  { any({ [[[\w.-]*\d(?:[\w.:+-]|,\d{3}\b)*]], [[\b]] .. METHOD .. [[\b]] }), GAP },
  { any({ [[/[A-Za-z_][\w.-]*]] }), "/" .. GAP },
  { any({ [[=[A-Za-z_][\w.-]*]] }), "=" .. GAP },
  { any({ [[[\w.-]+@]] }), GAP .. "@" },
  { any({ [[":"[A-Za-z_][\w.-]*"]] }), '":"' .. GAP .. '"' },
  { any({ [[": "[A-Za-z_][\w.-]*"]] }), '": "' .. GAP .. '"' },
  { any({ [[\[[#=]+>?[ .-]*\]|\|(?u:[ █#▏▎▍▌▋▊▉]){5,}\|]] }), GAP },
}
local PADDING = any({ "  +" })

local function severity(line)
  if ERROR:test(line) then
    return "error"
  elseif WARNING:test(line) then
    return "warning"
  elseif pando.looks_like_error(line) and pando.looks_like_error(NO_ERROR:replace(line, "")) then
    return ROUTINE:test(line) and "warning" or "error"
  end
  return "routine"
end

---The entries as three lists: where each starts, its first line, and its trace if it has one.
local function find_entries(lines)
  local starts, heads, traces, trace, is_diff = {}, {}, {}, nil, false
  for i, line in ipairs(lines) do
    is_diff = diff.in_hunk(line, is_diff)
    local may_be_entry = not is_diff and #line >= SHORTEST_ENTRY and #line <= LONGEST_ENTRY
    if may_be_entry and LOG:test(line) and not line:find("\n", 1, true) then
      starts[#starts + 1], heads[#heads + 1], trace = i, line, nil
    elseif (trace or starts[#starts] == i - 1) and TRACE:test(line) then
      trace = trace or {}
      trace[#trace + 1], traces[#starts] = line, trace
    else
      trace = nil
    end
  end
  return starts, heads, traces
end

local function find_templates(heads, traces)
  -- A few passes over the whole text are much faster than as many over each line.
  local text = PADDING:replace(pando.join(heads), " ")
  local tight = pando.lines(text)
  for _, rule in ipairs(VALUES) do
    text = rule[1]:replace(text, rule[2])
  end
  local shapes, templates, by_key = pando.lines(text), {}, {}
  for entry, shape in ipairs(shapes) do
    local level = severity(heads[entry])
    local key = level .. shape .. (traces[entry] and "\n" .. pando.join(traces[entry]) or "")
    local template = by_key[key]
    -- Until a second entry comes, a number stands for the template, which saves memory on rare lines.
    if type(template) == "number" then
      template = { shape = shape, severity = level, entries = { template }, lines = { tight[template] } }
      templates[#templates + 1], by_key[key] = template, template
    end
    if template then
      local row = #template.entries + 1
      template.entries[row], template.lines[row] = entry, tight[entry]
    else
      by_key[key] = entry
    end
  end
  return templates
end

---Calls `visit` with the values of each column of a template, and its key if it has one. Times are left out.
local function each_column(template, visit)
  local lines, cursors, shape = template.lines, {}, template.shape
  local start = shape:find(GAP, 1, true)
  local before = shape:sub(1, (start or 1) - 1)
  for after, more in shape:sub(start or #shape + 1):gmatch(GAP .. "+([^" .. GAP .. "]*)()") do
    local values, is_last = {}, start + more > #shape + 1
    for row, line in ipairs(lines) do
      local from = cursors[row] or start
      local to = is_last and #line - #after + 1 or line:find(after, from + 1, true) or #line + 1
      values[row], cursors[row] = line:sub(from, to - 1), to + #after
    end
    if not CLOCK:test(values[1]) then
      visit(values, KEY:match(before))
    end
    before = after
  end
end

local function tally(values)
  local counts, distinct = {}, {}
  for _, value in ipairs(values) do
    local count = counts[value]
    counts[value] = (count or 0) + 1
    if not count then
      distinct[#distinct + 1] = value
    end
  end
  return counts, distinct
end

local function measure(value)
  local number, unit = value:match("^(%-?%d[%d.]*)(%a?%a?%a?)$")
  return tonumber(number or ""), unit
end

---The usual unit of a column and the bounds of its usual numbers, from a sample. Nil unless it holds numbers.
local function usual_range(values)
  local by_unit, usual, sampled = {}, nil, 0
  for row = 1, #values, math.ceil(#values / 200) do
    local number, unit = measure(values[row])
    sampled = sampled + 1
    if number then
      by_unit[unit] = by_unit[unit] or {}
      table.insert(by_unit[unit], number)
      usual = usual and #by_unit[usual] >= #by_unit[unit] and usual or unit
    end
  end
  local numbers = by_unit[usual]
  if numbers and #numbers >= 0.8 * sampled then
    table.sort(numbers)
    local low, high = numbers[math.ceil(0.1 * #numbers)], numbers[math.ceil(0.9 * #numbers)]
    return usual, low - 2 * (high - low), high + 2 * (high - low)
  end
end

---Adds to `rare` the numbers that lie furthest out, and what is no such number at all. Gives the range.
local function find_extremes(distinct, rare, usual, low, high)
  local outliers, distance, least, most = {}, {}, math.huge, -math.huge
  for _, value in ipairs(distinct) do
    local number, unit = tonumber(value), ""
    if not number then
      number, unit = measure(value)
    end
    local is_usual = number and unit == usual
    if is_usual then
      least, most = math.min(least, number), math.max(most, number)
    end
    if not is_usual or not (number >= low and number <= high) then
      outliers[#outliers + 1] = value
      distance[value] = is_usual and number == number and math.max(low - number, number - high) or math.huge
    end
  end
  table.sort(outliers, function(a, b)
    return distance[a] > distance[b] or distance[a] == distance[b] and a < b
  end)
  for i = 1, math.min(#outliers, MOST_EXAMPLES) do
    rare[outliers[i]] = true
  end
  return least .. usual .. " to " .. most .. usual
end

---The rare values of a column as a set, and a few words on the others.
local function survey(values, key, counts, distinct)
  local scarce, names, listed, are_codes = {}, {}, {}, #distinct <= MOST_LISTED
  for _, value in ipairs(distinct) do
    local count = counts[value]
    if count * 4 <= #values / #distinct then
      scarce[#scarce + 1] = value
    elseif count <= 2 and #names <= MOST_NAMES and not value:find("%d") then
      names[#names + 1] = value
    end
    if #distinct <= MOST_LISTED then
      listed[#listed + 1] = value .. " ×" .. count
      are_codes = are_codes and value:find("^[1-5]%d%d$")
    end
  end
  local rare = pando.set(#names <= MOST_NAMES and names or {})
  local unit, low, high = usual_range(values)
  if #distinct <= MOST_LISTED or not unit and #scarce <= MOST_NAMES then
    for _, value in ipairs(scarce) do
      rare[value] = true
    end
  end
  if unit and #distinct > 3 and not are_codes then
    local range = find_extremes(distinct, rare, unit, low, high)
    return rare, (key or unit ~= "") and range or nil
  end
  return rare, #listed > 1 and table.concat(listed, ", ") or nil
end

---The rows that stand for a template, and what to say of the others.
local function summarise(template)
  local shown, notes = {}, {}
  each_column(template, function(values, key)
    local counts, distinct = tally(values)
    local rare, note = survey(values, key, counts, distinct)
    notes[#notes + 1] = note and key and key .. ": " .. note or note
    for row, value in ipairs(next(rare) and values or {}) do
      if rare[value] then
        shown[row], rare[value] = true, counts[value] <= MOST_EXAMPLES
      end
    end
  end)
  return shown, notes
end

---For a storm of one error: every value in which its lines differ, so that none of them is lost.
local function list_differences(template)
  local rows = {}
  each_column(template, function(values)
    local _, distinct = tally(values)
    for row, value in ipairs(#distinct > 1 and values or {}) do
      rows[row] = rows[row] and rows[row] .. " " .. value or value
    end
  end)
  local counts, distinct = tally(rows)
  for i, row in ipairs(distinct) do
    distinct[i] = counts[row] > 1 and row .. " ×" .. counts[row] or row
  end
  return #distinct > 0 and "with " .. table.concat(distinct, ", ") or nil
end

---Nil if the template stays whole. Alarms without a time may be a compiler's, and each has its own place to fix.
local function plan(template)
  local is_alarm = template.severity ~= "routine"
  if #template.entries < (is_alarm and FEWEST_ALARMS or FEWEST_ALIKE) then
    return nil
  end
  local is_timed = CLOCK:test(template.lines[1])
  if template.severity == "error" and not is_timed then
    return nil
  end
  local shown, notes = summarise(template)
  if template.severity == "error" or is_alarm and not is_timed then
    notes = { list_differences(template) }
  end
  shown[1], shown[#template.entries] = true, true
  table.insert(notes, 1, "×" .. #template.entries .. " like this")
  return shown, " [" .. table.concat(notes, "; ") .. "]"
end

---Of the log and progress lines that share a common template, keeps the first, with a count, the
---last, and those with a rare value or an extreme number. Every other line stays, in its place.
---An error is folded only in a storm of its like, and then its values are listed.
---@param lines string[]
---@return string[]
function logs.fold(lines)
  local starts, heads, traces = find_entries(lines)
  if #starts < FEWEST_ALIKE then
    return lines
  end
  local cut, notes = {}, {}
  for _, template in ipairs(find_templates(heads, traces)) do
    local shown, note = plan(template)
    notes[starts[template.entries[1]]] = note
    for row, entry in ipairs(template.entries) do
      local start, trace = starts[entry], traces[entry]
      cut[start] = shown and not shown[row] or nil
      if trace and row > 1 and (cut[start] or #trace > 2) then
        notes[start] = " [same trace as before]"
        for i = 1, #trace do
          cut[start + i] = true
        end
      end
    end
  end
  local kept = {}
  for i, line in ipairs(lines) do
    if not cut[i] then
      kept[#kept + 1] = notes[i] and line .. notes[i] or line
    end
  end
  return kept
end

return logs
