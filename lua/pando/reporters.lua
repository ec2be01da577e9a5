-- The layouts that test reporters share: trees of results, failures that are printed twice, and
-- stack traces in a form of the reporter's own.

local frames = require("pando.frames")
local pando = require("pando")

local reporters = {}

---The width of a line's leading white space, or nil for a blank line.
---@param line? string
---@return integer?
function reporters.indent(line)
  local first = line and line:find("%S")
  return first and first - 1
end

local function append(target, lines, from, to)
  for i = from, to do
    target[#target + 1] = lines[i]
  end
  return target
end

---Shortens one tool's part of an output, and leaves what other commands printed before and after it.
---That part runs from the first line that `own` matches to the last, with the blank and indented
---lines around them. Gives nil if no line matches.
---@param lines string[]
---@param own pando.Regex
---@param shorten fun(lines: string[]): string[]
---@return string?
function reporters.within(lines, own, shorten)
  local first, last = 1, #lines
  while lines[first] and not own:test(lines[first]) do
    first = first + 1
  end
  if not lines[first] then
    return nil
  end
  while not own:test(lines[last]) do
    last = last - 1
  end
  while first > 1 and reporters.indent(lines[first - 1]) ~= 0 do
    first = first - 1
  end
  while last < #lines and reporters.indent(lines[last + 1]) ~= 0 do
    last = last + 1
  end
  local short = shorten(append({}, lines, first, last))
  local kept = append(append({}, lines, 1, first - 1), short, 1, #short)
  return pando.join(append(kept, lines, last + 1, #lines))
end

-- The last line of the block that starts at `first`, and the text below its heading without margins.
local function read_block(lines, first)
  local margin, last, body = reporters.indent(lines[first]), first, {}
  while lines[last + 1] and (reporters.indent(lines[last + 1]) or math.huge) > margin do
    last = last + 1
    body[#body + 1] = lines[last]:match("%S.*")
  end
  return last, pando.join(body)
end

---Drops each failure that a closing recap gives again, word for word. A failure is a line that
---`heading` matches, with the lines below it that are indented further.
---@param lines string[]
---@param recap string The line that starts the recap.
---@param heading pando.Regex
---@return string[]
function reporters.without_repeats(lines, recap, heading)
  local blocks, recapped, in_recap, i = {}, {}, false, 1
  while lines[i] do
    local block = { first = i, last = i }
    in_recap = in_recap or lines[i] == recap
    if lines[i]:find("%S") and heading:test(lines[i]) then
      local title, last, body = pando.trim(lines[i]) .. "\n", read_block(lines, i)
      block.last, block.text = last, not in_recap and title .. body
      recapped[title], recapped[title .. body] = in_recap, in_recap
    end
    blocks[#blocks + 1], i = block, block.last + 1
  end
  local kept = {}
  for _, block in ipairs(blocks) do
    if not (block.text and recapped[block.text]) then
      append(kept, lines, block.first, block.last)
    end
  end
  return kept
end

---Drops the frames of the runtime, and those of dependencies but for the one that raised the error.
---For traces in a language's usual form there is `frames.fold`.
---@param lines string[]
---@param language "python"|"jvm"|"node"|"rust"|"go"|"ruby"
---@param frame pando.Regex Matches a frame, and captures its place for `frames.owner`.
---@return string[]
function reporters.without_library_frames(lines, language, frame)
  local kept, has_origin = {}, false
  for _, line in ipairs(lines) do
    local place = frame:match(line)
    local owner = place and frames.owner(language, place)
    if not owner or owner == "project" or owner == "dependency" and not has_origin then
      kept[#kept + 1], has_origin = line, owner ~= nil
    end
  end
  return kept
end

local DIFF_HEADER = pando.regex([[^ *(\+ (Received|expected - actual|actual - expected)|\+\+\+ Actual|Diff:$)]])
local AFTER_DIFF = pando.regex([[^ *(at |❯ |# \S+:[0-9]|>? *[0-9]+ ?\||[0-9]+\) |● |\S+:[0-9]+$)]])
local OPEN_STRING = pando.regex([[^ *(Expected|Received)[a-z ]*: +"(.*[^"])?$]])

---The lines that are neither blank nor noise, as `pando.without` gives them, but with the blank
---lines inside a diff of expected and received values, or inside such a value.
---@param lines string[]
---@param noise? pando.Regex
---@return string[]
function reporters.without(lines, noise)
  local kept, blanks, margin, has_rows, in_string = {}, 0, nil, false, false
  for _, line in ipairs(lines) do
    local indent = reporters.indent(line)
    if not indent then
      blanks = blanks + 1
    elseif not (noise and noise:test(line)) then
      local is_row = margin and line:find("^[ +-]", margin + 1) and indent >= margin and not AFTER_DIFF:test(line)
      in_string = in_string and not AFTER_DIFF:test(line)
      for _ = 1, (is_row and has_rows or in_string) and blanks or 0 do
        kept[#kept + 1] = ""
      end
      kept[#kept + 1], blanks, has_rows = line, 0, is_row
      margin = DIFF_HEADER:test(line) and indent or is_row and margin or nil
      in_string = OPEN_STRING:test(line) or in_string and line:sub(-1) ~= '"'
    end
  end
  return kept
end

return reporters
