local pando = require("pando")

local COUNTER = [=[[\[(] *[0-9]+(?:%|/ *[0-9]+)[\])]]=]
local ACTION = "[A-Za-z]+ing"
-- `reading sources... [ 40%] index` and `[3/9] Compiling a.c`. A line with `=` or `: ` may hold a result.
local PATTERNS = {
  "^ *(" .. ACTION .. "[ A-Za-z.]*)" .. COUNTER .. "[^=:\n]*$",
  "^ *" .. COUNTER .. " +" .. ACTION .. " [^=:\n]*$",
}
local LEADING, TRAILING = pando.regex(PATTERNS[1]), pando.regex(PATTERNS[2])
local VERDICT = pando.regex([[(?i)[ (\[](warn(ing)?|fail(ed|ure)?|error|skipped|time(d )?out|cannot|killed)($|[ )\]!])]])
local FEWEST = 5

local function step_of(line)
  return line and not VERDICT:test(line) and (LEADING:match(line) or TRAILING:test(line) and "") or nil
end

local function apply(run)
  if pando.is_huge(run) then
    return nil
  end
  local lines, kept, first = pando.lines(run.output), {}, 1
  while lines[first] do
    local step, last = step_of(lines[first]), first
    while step and step_of(lines[last + 1]) == step do
      last = last + 1
    end
    if last - first + 1 >= FEWEST then
      kept[#kept + 1] = lines[last] .. " [the last of " .. last - first + 1 .. " such lines]"
    else
      table.move(lines, first, last, #kept + 1, kept)
    end
    first = last + 1
  end
  return #kept < #lines and pando.join(kept) or nil
end

---@type pando.Filter
return {
  kind = "filter",
  name = "progress",
  description = "For any command: of a run of steps with a counter, such as `[3/9] Compiling`, keeps the last",
  sniff = PATTERNS,
  composable = true,
  apply = apply,
  tests = {
    {
      name = "steps",
      command = "./build",
      input = [[
[1/9] Compiling a.c
[2/9] Compiling b.c
[3/9] Compiling c.c
[4/9] Compiling d.c
[5/9] Compiling e.c
[6/9] Compiling f.c failed
[7/9] Compiling g.c
]],
      expected = [[
[5/9] Compiling e.c [the last of 5 such lines]
[6/9] Compiling f.c failed
[7/9] Compiling g.c
]],
    },
    {
      name = "a failure in the midst stays",
      command = "./build",
      input = ("[1/9] Checking a.c\n[2/9] Checking b.c FAILED (no such file)\n[3/9] Checking c.c FAIL\n"):rep(3),
      expected = false,
    },
    {
      name = "results stay",
      command = "./train",
      input = [[
training [1/9] loss=0.8
training [2/9] loss=0.7
training [3/9] loss=0.6
training [4/9] loss=0.5
training [5/9] loss=0.4
[1/2] Saving model
]],
      expected = false,
    },
  },
}
