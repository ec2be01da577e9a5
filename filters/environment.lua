local pando = require("pando")

local VARIABLE = pando.regex([[^[ \t]*(?:export |declare -x )?["']?([A-Za-z_][A-Za-z0-9_]*)["']?(?:=|: )]])
local ASKED_FOR = pando.regex([[(?:^|[^.a-z])(?:env|printenv|environ|inspect|declare|export -p)\b|\bset *(?:$|[;&|])]])
local FEWEST = 15

-- The last line of the dump that starts at `first`, and whether it has the variables that every environment has.
local function read_dump(lines, first)
  local last, names = first - 1, {}
  while lines[last + 1] and VARIABLE:test(lines[last + 1]) and not lines[last + 1]:find("^%s*%l+: ") do
    last = last + 1
    names[VARIABLE:match(lines[last])] = true
  end
  return last, last - first + 1 >= FEWEST and names.PATH and (names.HOME or names.PWD)
end

local function apply(run)
  if pando.is_huge(run) or ASKED_FOR:test(run.command) then
    return nil
  end
  local lines, kept, first = pando.lines(run.output), {}, 1
  while lines[first] do
    local last, is_dump = read_dump(lines, first)
    last = math.max(last, first)
    -- If it is all that was printed, it is what the command is for.
    if is_dump and last - first + 3 <= #lines then
      kept[#kept + 1] = lines[first]:match("^%s*") .. "... " .. last - first + 1 .. " environment variables"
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
  name = "environment",
  description = "For any command: counts the variables in a dump of the whole environment that nobody asked for",
  sniff = { [[^[ \t]*(?:export |declare -x )?["']?PATH["']?(?:=|: )]] },
  composable = true,
  apply = apply,
  tests = {
    {
      name = "a dump in a report",
      command = ".venv/bin/runner",
      exit_code = 1,
      input = "Environment:\n  PATH=/usr/bin\n  HOME=/home/dev\n"
        .. ("  LC_ALL=C\n"):rep(13)
        .. "Command:\nsum: exit status 1\n",
      expected = [[
Environment:
  ... 15 environment variables
Command:
sum: exit status 1
]],
    },
    {
      name = "one that was asked for stays",
      command = "docker exec web env",
      input = "Environment:\n  PATH=/usr/bin\n  HOME=/home/dev\n"
        .. ("  LC_ALL=C\n"):rep(13)
        .. "Command:\nsum: exit status 1\n",
      expected = false,
    },
  },
}
