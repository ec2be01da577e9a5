local pando = require("pando")

local BRANCH = pando.regex([[^((?:[│| ][ \xA0]{2} )*)(?:├──|└──|\|--|`--) (.+)$]])
local LEVEL = pando.regex([[.{4}]])

local function entry_of(line)
  local trunk, name = BRANCH:match(line or "")
  return trunk and { indent = LEVEL:replace(trunk, "  ") .. "  ", name = name }
end

---@type pando.Filter
return {
  kind = "filter",
  name = "tree",
  description = "Indents in place of drawing, with neighbouring files on one line",
  exclusive = true,
  commands = { "tree" },
  composable = true,
  apply = function(run)
    local lines, rows, open = pando.lines(run.output), {}, nil
    local below = entry_of(lines[1])
    for i, line in ipairs(lines) do
      local entry = below
      below = entry_of(lines[i + 1])
      local is_leaf = entry and not (below and #below.indent > #entry.indent) and not entry.name:find(", ", 1, true)
      if is_leaf and open == entry.indent then
        table.insert(rows[#rows], entry.name)
      else
        rows[#rows + 1], open = { entry and entry.indent .. entry.name or line }, is_leaf and entry.indent
      end
    end
    for i, row in ipairs(rows) do
      rows[i] = table.concat(row, ", ")
    end
    return pando.join(rows)
  end,
  tests = {
    {
      name = "two levels",
      command = "tree",
      input = [[
.
├── docs
│   ├── api.md
│   ├── cli.md
│   ├── faq.md
│   ├── intro.md
│   ├── setup.md
│   └── usage.md
├── logo.bin
├── new.txt
├── notes.todo
├── q.sql
├── run.sh
└── src
    └── tax.py

3 directories, 12 files
]],
      expected = [[
.
  docs
    api.md, cli.md, faq.md, intro.md, setup.md, usage.md
  logo.bin, new.txt, notes.todo, q.sql, run.sh
  src
    tax.py

3 directories, 12 files
]],
    },
    {
      name = "ASCII lines",
      command = "LC_ALL=C tree -I .git",
      input = [[
.
|-- logo.bin
|-- new.txt
|-- q.sql
|-- run.sh
`-- src
    `-- tax.py

2 directories, 5 files
]],
      expected = [[
.
  logo.bin, new.txt, q.sql, run.sh
  src
    tax.py

2 directories, 5 files
]],
    },
  },
}
