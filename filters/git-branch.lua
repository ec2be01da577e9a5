local fold = require("pando.fold")
local pando = require("pando")

local PADDED = pando.regex([[^([*+ ] \S+) +([0-9a-f]{7,} |-> )]])
local REMOTE = pando.regex([[^(  remotes/[^/ ]+/)(\S+)$]])

---@type pando.Filter
return {
  kind = "filter",
  name = "git-branch",
  description = "Drops the padding, and lists a remote's branches on one line",
  exclusive = true,
  commands = { "git branch" },
  composable = true,
  apply = function(run)
    local lines = pando.lines(run.output)
    for i, line in ipairs(lines) do
      lines[i] = PADDED:replace(line, "$1 $2")
    end
    return pando.join(fold.runs(lines, function(line)
      return REMOTE:match(line)
    end))
  end,
  tests = {
    {
      name = "verbose",
      command = "git branch -avv",
      input = [[
* main                cecb496 [origin/main: ahead 2] Merge origin/main
  remotes/origin/HEAD -> origin/main
  remotes/origin/main a76a88a Raise a rate
]],
      expected = [[
* main cecb496 [origin/main: ahead 2] Merge origin/main
  remotes/origin/HEAD -> origin/main
  remotes/origin/main a76a88a Raise a rate
]],
    },
    {
      name = "remote branches",
      command = "git branch -a",
      input = [[
* main
  remotes/origin/feature/cart
  remotes/origin/fix/tax
  remotes/origin/main
]],
      expected = [[
* main
  remotes/origin/: feature/cart, fix/tax, main
]],
    },
  },
}
