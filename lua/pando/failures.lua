-- Gives each distinct failure of a test run once, with the names of the tests that share it.

local pando = require("pando")

local failures = {}

-- A shorter ending is as easy to read again as a reference to it.
local SHORTEST_SHARED_ENDING = 100
local ADDRESS = pando.regex([[\bat 0x[0-9a-f]{6,}]])

---How a reporter lays out its failures. Each function gets a line.
---@class pando.FailureLayout
---@field name fun(line: string, at: integer): string?, integer? The test that a heading names, and the heading's last line if it has several.
---@field ends fun(line: string, at: integer): any The line is no part of the failure above it.
---@field frame? fun(line: string): any A stack frame starts here, in a trace that has its error last.
---@field output? fun(line: string): any What the test printed starts here.
---@field key? fun(line: string): string The line without what may differ between equal failures.
---@field list? fun(names: string[]): string[] Lines that list these tests. The default is one name on each.

local function append(target, lines, from, to)
  table.move(lines, from, to, #target + 1, target)
end

local function read_failure(lines, first, layout)
  local name, heading_end = layout.name(lines[first], first)
  if not name then
    return nil
  end
  local failure = { name = name, first = first, body = (heading_end or first) + 1, keys = {}, others = {} }
  local at = failure.body
  while lines[at] and not layout.name(lines[at], at) and not layout.ends(lines[at], at) do
    local line = layout.key and layout.key(lines[at]) or lines[at]
    failure.keys[#failure.keys + 1] = line:find("0x", 1, true) and ADDRESS:replace(line, "") or line
    failure.output = failure.output or layout.output and layout.output(line) and at
    at = at + 1
  end
  failure.last, failure.output = at - 1, failure.output or at
  return failure
end

---Where the trace starts to end as an earlier one does, and that one's name. `endings` is a tree of
---the earlier traces, read from their last line up, to which this one is added.
local function shared_ending(endings, lines, failure, layout)
  local node, size, start, name = endings, 0, nil, nil
  for at = failure.output - 1, failure.body, -1 do
    local key = failure.keys[at - failure.body + 1]
    size = size + #key
    if node[key] and size >= SHORTEST_SHARED_ENDING and (at == failure.body or layout.frame(lines[at])) then
      start, name = at, node[key][1]
    end
    node[key] = node[key] or { failure.name }
    node = node[key]
  end
  return start, name
end

local function write(kept, lines, failure, layout)
  local margin = lines[failure.first]:match("^ *")
  if failure.shared then
    append(kept, lines, failure.first, failure.shared - 1)
    local what = failure.shared == failure.body and "the same failure" or "then the same frames and error"
    kept[#kept + 1] = margin .. "... " .. what .. " as in " .. failure.shared_with
    append(kept, lines, failure.output, failure.last)
  else
    append(kept, lines, failure.first, failure.last)
  end
  if #failure.others == 1 then
    kept[#kept + 1] = margin .. "The same failure in " .. failure.others[1]
  elseif #failure.others > 1 then
    kept[#kept + 1] = margin .. "The same failure in " .. #failure.others .. " more tests:"
    for _, line in ipairs(layout.list and layout.list(failure.others) or failure.others) do
      kept[#kept + 1] = margin .. "  " .. line
    end
  end
end

---Of neighbouring failures that are equal line for line, the first stays and lists the others. One
---that repeats a failure further up, or the end of its trace, keeps its own lines and names that one.
---@param lines string[]
---@param layout pando.FailureLayout
---@return string[]
function failures.fold(lines, layout)
  local parts, neighbours, earlier, endings, at = {}, {}, {}, {}, 1
  while lines[at] do
    local failure = read_failure(lines, at, layout)
    local text = failure and pando.join(failure.keys)
    if not failure then
      parts[#parts + 1], neighbours = lines[at], next(neighbours) and {} or neighbours
    elseif neighbours[text] then
      table.insert(neighbours[text].others, failure.name)
    else
      parts[#parts + 1], neighbours[text] = failure, text:find("%S") and failure or nil
      if layout.frame then
        failure.shared, failure.shared_with = shared_ending(endings, lines, failure, layout)
      elseif earlier[text] and #text >= SHORTEST_SHARED_ENDING then
        failure.shared, failure.shared_with, failure.output = failure.body, earlier[text], failure.last + 1
      end
      earlier[text] = earlier[text] or failure.name
    end
    at = failure and failure.last + 1 or at + 1
  end
  local kept = {}
  for _, part in ipairs(parts) do
    if type(part) == "string" then
      kept[#kept + 1] = part
    else
      write(kept, lines, part, layout)
    end
  end
  return kept
end

return failures
