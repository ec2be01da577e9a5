local pando = require("pando")
local python = require("pando.python")

---@type pando.Filter
return {
  kind = "filter",
  name = "python-warnings",
  description = "Gives each of Python's warnings once, with its places",
  sniff = { [[^\S+\.py:[0-9]+: [A-Za-z0-9_]*Warning: ]] },
  composable = true,
  apply = function(run)
    local lines = pando.is_huge(run) and {} or pando.lines(run.output)
    local folded = python.fold_warnings(lines)
    -- A single warning may be what the script was written to show.
    return #folded + 1 < #lines and pando.join(folded) or nil
  end,
  tests = {
    {
      name = "one warning in three places",
      command = "python w.py",
      input = [[
/srv/app/w.py:2: DeprecationWarning: load() is old
  warnings.warn("load() is old", DeprecationWarning)
/srv/app/w.py:3: DeprecationWarning: load() is old
  warnings.warn("load() is old", DeprecationWarning)
/srv/app/w.py:4: DeprecationWarning: load() is old
  warnings.warn("load() is old", DeprecationWarning)
/srv/app/w.py:5: UserWarning: rate is zero
  warnings.warn("rate is zero")
total 5
]],
      expected = [[
/srv/app/w.py:2: DeprecationWarning: load() is old
  also at /srv/app/w.py:3, /srv/app/w.py:4
/srv/app/w.py:5: UserWarning: rate is zero
  warnings.warn("rate is zero")
total 5
]],
    },
    {
      name = "a message of several lines, in a report",
      command = "./check",
      input = [[
  a.py:1: FutureWarning: load() will change.
  Pass strict=True.
    load()
  a.py:2: FutureWarning: load() will change.
  Pass strict=True.
    load()
b.py:3: UserWarning: rate is zero
]],
      expected = [[
  a.py:1: FutureWarning: load() will change.
  Pass strict=True.
    load()
    also at a.py:2
b.py:3: UserWarning: rate is zero
]],
    },
  },
}
