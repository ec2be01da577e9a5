-- Turns JSON arrays of like records into tables. Values stay as their source text, so no digit changes.

local pando = require("pando")

local records = {}

local FEWEST_RECORDS, DEEPEST = 10, 4
local LARGEST_DOCUMENT = 2 * 1024 * 1024 -- The table of a larger one could not be sent anyway.
local SPACING = pando.regex([[("(?:[^"\\]|\\.)*")|[ \t\r\n]+]])
local NEEDS_QUOTES = pando.regex([=[^"(?:true|false|null|-?[0-9][0-9.eE+-]*|)"$|^"[ \[{]| "$|  |[,=\\]]=])
local CLOSERS = { ["["] = "]", ["{"] = "}" }

local function cell(json)
  local first = json:sub(1, 1)
  if CLOSERS[first] then
    return SPACING:replace(json, "$1")
  end
  return first == '"' and not NEEDS_QUOTES:test(json) and json:sub(2, -2) or json
end

local function label(key)
  return key:find("^[%w_@$/-]+$") and key or pando.json.encode(key)
end

---Puts a record into one row of the columns, inner objects under dotted names. False if it does not fit.
local function add_record(columns, row, json, prefix, depth)
  local values, keys = pando.json.members(json)
  for i, key in ipairs(keys or {}) do
    local name = prefix .. label(key)
    if depth < DEEPEST and values[i]:find('^{%s*"') then
      if not add_record(columns, row, values[i], name .. ".", depth + 1) then
        return false
      end
    else
      if not columns[name] then
        columns[name] = { name = name, cells = {} }
        columns[#columns + 1] = columns[name]
      elseif columns[name].cells[row] then
        return false
      end
      columns[name].cells[row], columns.filled = cell(values[i]), columns.filled + 1
    end
  end
  return keys ~= nil
end

---The value that nine in ten rows have, if all have one.
local function usual_cell(cells, rows)
  local counts, usual = {}, nil
  for row = 1, rows do
    local value = cells[row]
    if not value then
      return nil
    end
    counts[value] = (counts[value] or 0) + 1
    usual = counts[value] >= 0.9 * rows and value or usual
  end
  return usual
end

local function table_of(list)
  local columns = { filled = 0 }
  for row, record in ipairs(list) do
    if not add_record(columns, row, record, "", 1) then
      return nil
    end
  end
  if #columns == 0 or columns.filled < 0.5 * #columns * #list then
    return nil
  end
  local names, defaults = {}, {}
  for i, column in ipairs(columns) do
    column.usual = i > 1 and usual_cell(column.cells, #list)
    table.insert(column.usual and defaults or names, column.name .. (column.usual and "=" .. column.usual or ""))
  end
  local unless = #defaults > 0 and "; unless a row says otherwise, " .. table.concat(defaults, ", ") or ""
  local rows = { "[" .. #list .. " JSON records as a table" .. unless .. "]", table.concat(names, ",") }
  for row = 1, #list do
    local cells, exceptions = {}, {}
    for _, column in ipairs(columns) do
      if not column.usual then
        cells[#cells + 1] = column.cells[row] or ""
      elseif column.cells[row] ~= column.usual then
        exceptions[#exceptions + 1] = "," .. column.name .. "=" .. column.cells[row]
      end
    end
    rows[#rows + 1] = table.concat(cells, ",") .. table.concat(exceptions)
  end
  return pando.join(rows)
end

---A document with its tables, one `path: value` a line. Nil if it holds no table.
local function tabulate(json, path, depth)
  local values, keys = pando.json.members(#json <= LARGEST_DOCUMENT and json or "")
  if not values then
    return nil
  elseif not keys then
    local rows = #values >= FEWEST_RECORDS and table_of(values)
    return rows and (path and path .. ": " or "") .. rows or nil
  end
  local parts, paths = {}, {}
  for i, key in ipairs(keys) do
    paths[i] = (path and path .. "." or "") .. label(key)
    parts[i] = depth < DEEPEST and CLOSERS[values[i]:sub(1, 1)] and tabulate(values[i], paths[i], depth + 1) or nil
  end
  if not next(parts) then
    return nil
  end
  for i, value in ipairs(values) do
    parts[i] = parts[i] or paths[i] .. ": " .. cell(value)
  end
  return pando.join(parts)
end

---A JSON document that holds a long array of like records becomes one item of the result: a table
---with every value. A document is one line, or starts and ends with a bracket on a line of its own.
---@param lines string[]
---@return string[]
function records.fold(lines)
  local kept, opened = {}, nil
  for _, line in ipairs(lines) do
    kept[#kept + 1] = line
    local from
    if CLOSERS[line] then
      opened = #kept
    elseif opened and line == CLOSERS[kept[opened]] then
      from, opened = opened, nil
    elseif #line > 100 and CLOSERS[line:sub(1, 1)] and line:find("[{", 1, true) then
      from, opened = #kept, nil
    end
    local rows = from and tabulate(table.concat(kept, "\n", from), nil, 1)
    for i = #kept, rows and from or math.huge, -1 do
      kept[i] = i == from and rows or nil
    end
  end
  return kept
end

return records
