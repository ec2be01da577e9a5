local pando = require("pando")

local VARIABLE = pando.regex([[^[ \t]*(?:export |declare -x )?["']?([A-Za-z_][A-Za-z0-9_]*)["']?(?:=|: )]])
local ASKED_FOR = pando.regex([[(?:^|[^.a-z])(?:env|printenv|environ|inspect|declare|export -p)\b|\bset *(?:$|[;&|])]])
local MESSAGE = pando.regex([[^\s*(?:[A-Z]?[a-z]\w*|ERROR|FATAL|PANIC|WARN(?:ING)?|FAIL(?:ED|URE)?): ]])
local FEWEST = 15

-- A variable's margin and separator, which all in one dump share.
local function layout_of(line)
  if line and VARIABLE:test(line) and not MESSAGE:test(line) then
    return line:match("^%s*") .. line:match("[=:]")
  end
end

-- The last line of the dump that starts at `first`, and whether it has the variables that every environment has.
local function read_dump(lines, first)
  local last, names, layout = first - 1, {}, layout_of(lines[first])
  while layout and layout_of(lines[last + 1]) == layout do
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
      name = "an error right below a dump stays",
      command = "./deploy",
      exit_code = 1,
      input = "start\nPATH: /usr/bin\nHOME: /home/dev\n" .. ("LC_ALL: C\n"):rep(13) .. "ERROR: no key\nKeyError: 'a'\n",
      expected = "start\n... 15 environment variables\nERROR: no key\nKeyError: 'a'\n",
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
