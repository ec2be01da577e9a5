local coverage = require("pando.coverage")
local pando = require("pando")

---@type pando.Filter
return {
  kind = "filter",
  name = "istanbul",
  description = "For nyc and c8: keeps the total coverage, and each file's if the command or a threshold asks for it",
  sniff = { [[^File +\| % Stmts \| % Branch \|]] },
  composable = true,
  apply = function(run)
    return pando.join(coverage.fold(pando.lines(run.output), run))
  end,
  tests = {
    {
      name = "only the total",
      command = "npm test",
      input = [[
----------|---------|----------|---------|---------|-------------------
File      | % Stmts | % Branch | % Funcs | % Lines | Uncovered Line #s 
----------|---------|----------|---------|---------|-------------------
All files |      75 |      100 |      50 |   66.66 |                   
 s.js     |      75 |      100 |      50 |   66.66 | 3                 
----------|---------|----------|---------|---------|-------------------
]],
      expected = [[
File | % Stmts | % Branch | % Funcs | % Lines | Uncovered Line #s
All files | 75 | 100 | 50 | 66.66
... 1 more row
]],
    },
    {
      name = "each file, if coverage is asked for",
      command = "npm run coverage",
      input = [[
----------|---------|----------|---------|---------|-------------------
File      | % Stmts | % Branch | % Funcs | % Lines | Uncovered Line #s 
----------|---------|----------|---------|---------|-------------------
All files |      75 |      100 |      50 |   66.66 |                   
 s.js     |      75 |      100 |      50 |   66.66 | 3                 
----------|---------|----------|---------|---------|-------------------
]],
      expected = [[
File | % Stmts | % Branch | % Funcs | % Lines | Uncovered Line #s
All files | 75 | 100 | 50 | 66.66
 s.js | 75 | 100 | 50 | 66.66 | 3
]],
    },
  },
}
