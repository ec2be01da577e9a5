local logs = require("pando.logs")
local pando = require("pando")

local ENTRY = [[^\{(?:.*[ ,])?"(?:level|lvl|severity|levelname)": ?["0-9].*\}$]]
local IS_ENTRY = pando.regex(ENTRY)
-- These lead the line in this order, with no key.
local LEADING = {
  time = 1,
  timestamp = 1,
  ts = 1,
  asctime = 1,
  level = 2,
  lvl = 2,
  severity = 2,
  levelname = 2,
  msg = 3,
  message = 3,
}
-- As Pino and Bunyan number them.
local LEVELS =
  { ["10"] = "TRACE", ["20"] = "DEBUG", ["30"] = "INFO", ["40"] = "WARN", ["50"] = "ERROR", ["60"] = "FATAL" }
local FEWEST = 8

-- A string loses its quotes only where it cannot be taken for anything else.
local function bare(value)
  local word = value:match('^"([%a/][%w_./:-]*)"$')
  return word and word ~= "true" and word ~= "false" and word ~= "null" and word or value
end

local function write(entry, shared)
  local leading, fields = {}, {}
  for i, key in ipairs(entry.keys) do
    local value, slot = entry.values[i], LEADING[key]
    local text = slot and not leading[slot] and (value:match('^"(.*)"$') or slot == 2 and LEVELS[value])
    if text then
      leading[slot] = slot == 2 and text:upper() or text
    elseif not shared[key] then
      fields[#fields + 1] = key .. "=" .. bare(value)
    end
  end
  for slot = 3, 1, -1 do
    if leading[slot] then
      table.insert(fields, 1, leading[slot])
    end
  end
  return table.concat(fields, " ")
end

local function apply(run)
  if pando.is_huge(run) then
    return nil
  end
  local lines, entries, counts, count, first = pando.lines(run.output), {}, {}, 0, nil
  for at, line in ipairs(lines) do
    local values, keys = pando.json.members(IS_ENTRY:test(line) and line or "")
    if keys and (table.find(keys, "msg") or table.find(keys, "message")) then
      entries[at], count, first = { keys = keys, values = values }, count + 1, first or at
      for i, key in ipairs(keys) do
        counts[key .. "=" .. values[i]] = (counts[key .. "=" .. values[i]] or 0) + 1
      end
    end
  end
  if count < FEWEST then
    return nil
  end
  local shared, said = {}, {}
  for i, key in ipairs(entries[first].keys) do
    local value = entries[first].values[i]
    shared[key] = not LEADING[key] and counts[key .. "=" .. value] == count
    said[#said + 1] = shared[key] and key .. "=" .. bare(value) or nil
  end
  for at, entry in pairs(entries) do
    lines[at] = write(entry, shared)
  end
  table.insert(
    lines,
    first,
    "[JSON log lines as text" .. (said[1] and "; each has " .. table.concat(said, " ") or "") .. "]"
  )
  return pando.join(logs.fold(lines))
end

---@type pando.Filter
return {
  kind = "filter",
  name = "json-logs",
  description = "For any command: writes a log of JSON lines as text, with the fields that never change once",
  sniff = { ENTRY },
  composable = true,
  apply = apply,
  tests = {
    {
      name = "Pino",
      command = "node server.js",
      input = [[
{"level":30,"pid":7,"host":"web1","path":"/cart/0","zip":"0100","msg":"served"}
{"level":30,"pid":7,"host":"web1","path":"/cart/1","zip":"0100","msg":"served"}
{"level":30,"pid":7,"host":"web1","path":"/cart/2","zip":"0100","msg":"served"}
{"level":30,"pid":7,"host":"web1","path":"/cart/3","zip":"0100","msg":"served"}
{"level":30,"pid":7,"host":"web1","path":"/cart/4","zip":"0100","msg":"served"}
{"level":30,"pid":7,"host":"web1","path":"/cart/5","zip":"0100","msg":"served"}
{"level":30,"pid":7,"host":"web1","path":"/cart/6","zip":"0100","msg":"served"}
{"level":50,"pid":7,"host":"web1","err":{"code":"EPIPE"},"msg":"write failed"}
]],
      expected = [[
[JSON log lines as text; each has pid=7 host=web1]
INFO served path=/cart/0 zip="0100"
INFO served path=/cart/1 zip="0100"
INFO served path=/cart/2 zip="0100"
INFO served path=/cart/3 zip="0100"
INFO served path=/cart/4 zip="0100"
INFO served path=/cart/5 zip="0100"
INFO served path=/cart/6 zip="0100"
ERROR write failed err={"code":"EPIPE"}
]],
    },
    {
      name = "records with a level and no message stay",
      command = "./monsters",
      input = ('{"level":3,"name":"orc"}\n'):rep(9),
      expected = false,
    },
  },
}
