local listing = require("pando.listing")
local pando = require("pando")

-- A date is whatever ends in a time or a year, so that any language will do.
local ROW = pando.regex(
  [[^([-bcdlps][-rwxsStT]{9}[.+@]?) +([0-9]+) (\S+ +\S+) +([0-9][0-9.,]*[A-Za-z]?) ]]
    .. [[+((?:\S+ +){1,2}?[0-9]{2}:[0-9]{2}|\S+ +\S+  [0-9]{4}) (.+)$]]
)
local FEWEST_LINES, FEWEST_ROWS = 8, 6
-- What a row may share with the others, and how the heading words it.
local FIELDS = { { "file_mode", "files " }, { "folder_mode", "folders " }, { "owner", "owner " }, { "date", "dated " } }

local function read_row(line)
  local mode, links, owner, size, date, name = ROW:match(line)
  if not mode then
    return nil
  end
  local row = { owner = owner:gsub("  +", " "), date = (date:gsub("  +", " ")) }
  if mode:find("^d") then
    row.folder_mode, row.text = mode, name:gsub("/$", "") .. "/"
  else
    row.file_mode, row.text, row.links = mode, name .. " " .. size, links ~= "1" and links .. " links" or nil
  end
  return row
end

local function most_common(rows, field)
  local counts, best = {}, nil
  for _, row in pairs(rows) do
    local value = row[field]
    if value then
      counts[value] = (counts[value] or 0) + 1
    end
  end
  for value, count in pairs(counts) do
    best = (not best or count > counts[best] or count == counts[best] and value < best) and value or best
  end
  return best
end

---A heading gives the usual mode, owner and date, and each row its name, its size and what is unusual.
local function shorten_rows(lines)
  local rows, count, usual, said = {}, 0, {}, {}
  for i, line in ipairs(lines) do
    rows[i] = read_row(line)
    count = count + (rows[i] and 1 or 0)
  end
  if count < FEWEST_ROWS then
    return lines
  end
  for _, field in ipairs(FIELDS) do
    usual[field[1]] = most_common(rows, field[1])
    said[#said + 1] = usual[field[1]] and field[2] .. usual[field[1]]
  end
  local kept, heading = {}, "Name and size. Unless a row says otherwise: " .. table.concat(said, ", ")
  for i, line in ipairs(lines) do
    local row, notes = rows[i], {}
    if row then
      for _, field in ipairs(FIELDS) do
        notes[#notes + 1] = row[field[1]] ~= usual[field[1]] and row[field[1]] or nil
      end
      notes[#notes + 1] = row.links
      kept[#kept + 1], heading = heading, nil
    end
    kept[#kept + 1] = row and row.text .. (notes[1] and " (" .. table.concat(notes, ", ") .. ")" or "") or line
  end
  return kept
end

local function roots_of(argv)
  local roots = {}
  for i = 2, #argv do
    roots[#roots + 1] = not argv[i]:find("^%-") and argv[i]:gsub("/+$", "") or nil
  end
  return roots[1] and roots or { "." }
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
  description = "Puts names on one line, says the usual mode, owner and date once, and gives the top of a large tree",
  exclusive = true,
  commands = { "ls" },
  composable = true,
  apply = function(run)
    local lines = pando.lines(run.output)
    if #lines < FEWEST_LINES then
      return run.output
    end
    -- A bare name cannot be told from another command's line, nor from a part of a name with a space.
    local is_alone = not run.command:gsub("^cd [^;&|]+&&", ""):gsub("2>&1", ""):find("[;&\n]")
    local flags = table.concat(run.argv, " ")
    local is_tree = (flags:find(" %-%a*R") or pando.has_flag(run.argv, "--recursive"))
      and not flags:find(" %-%a*[gilnos]")
    local tree = is_tree and listing.recursive(lines, roots_of(run.argv), not is_alone)
    local is_plain = not pando.has_flag(run.argv, "-1") and not run.output:find(" ", 1, true)
    return tree and pando.join(tree) or is_alone and is_plain and join_names(lines) or pando.join(shorten_rows(lines))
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
Name and size. Unless a row says otherwise: files -rw-r--r--, folders drwxr-xr-x, owner root root, dated Dec 25 08:52
./
../
.git/
logo.bin 2
new.txt 3
q.sql 9
run.sh 2 (-rwxr-xr-x)
src/

src:
total 12
./
../
tax.py 230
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
Name and size. Unless a row says otherwise: files -rw-r--r--, folders drwxr-xr-x, owner root root, dated 12-25 08:52
docs/ (12-25 08:56)
logo.bin 2
new.txt 3
notes.todo 0 (12-25 08:56)
q.sql 9
run.sh 4 (-rwxr-xr-x, 12-25 08:56)
src/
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
.: docs/ logo.bin new.txt notes.todo q.sql run.sh src/
./docs: api.md cli.md faq.md intro.md setup.md usage.md
./src: tax.py
]],
    },
    {
      name = "of a large tree, the top",
      command = "ls -R",
      input = ".:\nREADME\nsrc\n\n./src:\n__pycache__\nlocale\nmain.py\n\n./src/__pycache__:\nmain.pyc\n\n./src/locale:\nde\n"
        .. ("messages.po\n"):rep(500)
        .. "\n./src/locale/de:\nls: cannot open directory\n",
      expected = [[
.: README src/
./src: __pycache__/ locale/ main.py
./src/locale: de/ messages.po messages.po messages.po messages.po messages.po messages.po (and 494 more)
./src/locale/de:
ls: cannot open directory
... not listed: 1 name in 1 deeper folder
]],
    },
    {
      name = "in a chain, the last folder may run into other output",
      command = "ls -R && ./report",
      input = [[
.:
a.c
b.c
c.c
src

./src:
d.c
42
]],
      expected = [[
.: a.c b.c c.c src/
./src:
d.c
42
]],
    },
  },
}
