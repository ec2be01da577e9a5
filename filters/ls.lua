local fold = require("pando.fold")
local pando = require("pando")

-- A date is whatever ends in a time or a year, so that any language will do.
local ROW = pando.regex(
  [[^([-bcdlps][-rwxsStT]{9}[.+@]? +[0-9]+ \S+ +\S+) +([0-9][0-9.,]*[A-Za-z]?) ]]
    .. [[+((?:\S+ +){1,2}?[0-9]{2}:[0-9]{2}|\S+ +\S+  [0-9]{4}) (.+)$]]
)
local FEWEST_LINES = 8

local function squeeze(text)
  return (text:gsub("  +", " "))
end

---Neighbours with the same mode and owner go under one heading, and those of one date on one line.
local function group_rows(lines)
  local rows, kept, dated = {}, {}, {}
  for i, line in ipairs(lines) do
    local access, size, date, name = ROW:match(line)
    rows[i] = access and { access = squeeze(access), date = " " .. squeeze(date), item = size .. " " .. name } or {}
  end
  for i, row in ipairs(rows) do
    local follows = row.access and i > 1 and rows[i - 1].access == row.access
    local leads = row.access and not follows and i < #rows and rows[i + 1].access == row.access
    if leads then
      kept[#kept + 1] = row.access .. ":"
    end
    kept[#kept + 1] = (follows or leads) and row.date .. ": " .. row.item or lines[i]
    dated[kept[#kept]] = (follows or leads) and row or nil
  end
  return fold.runs(kept, function(line)
    return dated[line] and dated[line].date, dated[line] and dated[line].item
  end)
end

local function join_names(lines)
  local parts, after_name = {}, false
  for i, line in ipairs(lines) do
    local is_name = line:find("^[^%s:]+$") ~= nil
    parts[i], after_name = (i == 1 and "" or is_name and after_name and " " or "\n") .. line, is_name
  end
  return table.concat(parts)
end

---@type pando.Filter
return {
  kind = "filter",
  name = "ls",
  description = "Puts names on one line, and in a long listing says a shared mode, owner and date once",
  exclusive = true,
  commands = { "ls" },
  composable = true,
  apply = function(run)
    local lines = pando.lines(run.output)
    if #lines < FEWEST_LINES then
      return run.output
    end
    -- A bare name cannot be told from another command's line, nor from a part of a name with a space.
    local is_alone = not run.command:gsub("^cd [^;&|]+&&", ""):find("[;&\n]")
    local is_plain = not pando.has_flag(run.argv, "-1") and not run.output:find(" ", 1, true)
    return is_alone and is_plain and join_names(lines) or pando.join(group_rows(lines))
  end,
  tests = {
    {
      name = "a long listing",
      command = "ls -la . src",
      input = [[
.:
total 32
drwxr-xr-x 4 root root 4096 Dec 25 08:52 .
drwxr-xr-x 5 root root 4096 Dec 25 08:52 ..
drwxr-xr-x 8 root root 4096 Dec 25 08:52 .git
-rw-r--r-- 1 root root    2 Dec 25 08:52 logo.bin
-rw-r--r-- 1 root root    3 Dec 25 08:52 new.txt
-rw-r--r-- 1 root root    9 Dec 25 08:52 q.sql
-rwxr-xr-x 1 root root    2 Dec 25 08:52 run.sh
drwxr-xr-x 2 root root 4096 Dec 25 08:52 src

src:
total 12
drwxr-xr-x 2 root root 4096 Dec 25 08:52 .
drwxr-xr-x 4 root root 4096 Dec 25 08:52 ..
-rw-r--r-- 1 root root  230 Dec 25 08:52 tax.py
]],
      expected = [[
.:
total 32
drwxr-xr-x 4 root root 4096 Dec 25 08:52 .
drwxr-xr-x 5 root root 4096 Dec 25 08:52 ..
drwxr-xr-x 8 root root 4096 Dec 25 08:52 .git
-rw-r--r-- 1 root root:
 Dec 25 08:52: 2 logo.bin, 3 new.txt, 9 q.sql
-rwxr-xr-x 1 root root    2 Dec 25 08:52 run.sh
drwxr-xr-x 2 root root 4096 Dec 25 08:52 src

src:
total 12
drwxr-xr-x 2 root root 4096 Dec 25 08:52 .
drwxr-xr-x 4 root root 4096 Dec 25 08:52 ..
-rw-r--r-- 1 root root  230 Dec 25 08:52 tax.py
]],
    },
    {
      name = "in Polish",
      command = "ls -l",
      input = [[
razem 24
drwxr-xr-x 2 root root 4096 12-25 08:56 docs
-rw-r--r-- 1 root root    2 12-25 08:52 logo.bin
-rw-r--r-- 1 root root    3 12-25 08:52 new.txt
-rw-r--r-- 1 root root    0 12-25 08:56 notes.todo
-rw-r--r-- 1 root root    9 12-25 08:52 q.sql
-rwxr-xr-x 1 root root    4 12-25 08:56 run.sh
drwxr-xr-x 2 root root 4096 12-25 08:52 src
]],
      expected = [[
razem 24
drwxr-xr-x 2 root root 4096 12-25 08:56 docs
-rw-r--r-- 1 root root:
 12-25 08:52: 2 logo.bin, 3 new.txt
 12-25 08:56: 0 notes.todo
 12-25 08:52: 9 q.sql
-rwxr-xr-x 1 root root    4 12-25 08:56 run.sh
drwxr-xr-x 2 root root 4096 12-25 08:52 src
]],
    },
    {
      name = "names",
      command = "ls -R",
      input = [[
.:
docs
logo.bin
new.txt
notes.todo
q.sql
run.sh
src

./docs:
api.md
cli.md
faq.md
intro.md
setup.md
usage.md

./src:
tax.py
]],
      expected = [[
.:
docs logo.bin new.txt notes.todo q.sql run.sh src

./docs:
api.md cli.md faq.md intro.md setup.md usage.md

./src:
tax.py
]],
    },
  },
}
