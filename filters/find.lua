local fold = require("pando.fold")
local pando = require("pando")

local FEWEST_LINES = 10

---@type pando.Filter
return {
  kind = "filter",
  name = "find",
  description = "Names each folder once, with its entries on one line",
  exclusive = true,
  commands = { "find" },
  composable = true,
  apply = function(run)
    local lines = pando.lines(run.output)
    if #lines < FEWEST_LINES or pando.has_flag(run.argv, "-exec", "-execdir", "-ok", "-okdir") then
      return run.output
    end
    return pando.join(fold.paths(lines))
  end,
  tests = {
    {
      name = "files in three folders",
      command = "find . -type f -not -path './.git/*'",
      input = [[
./logo.bin
./src/tax.py
./run.sh
./notes.todo
./new.txt
./q.sql
./docs/cli.md
./docs/setup.md
./docs/usage.md
./docs/api.md
./docs/faq.md
./docs/intro.md
]],
      expected = [[
./logo.bin
./src/tax.py
./: run.sh, notes.todo, new.txt, q.sql
./docs/: cli.md, setup.md, usage.md, api.md, faq.md, intro.md
]],
    },
  },
}
