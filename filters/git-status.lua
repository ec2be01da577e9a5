local pando = require("pando")

local NOISE = pando.regex({
  [[^  \((use|fix conflicts|commit or discard|all conflicts fixed)\b.*\)$]],
  [[^no changes added to commit \(]],
  [[^nothing added to commit but untracked files present \(]],
})
local ENTRY = pando.regex([[^\t(?:([a-z ]+): +)?(.+)$]])
local HEADINGS = {
  ["Changes to be committed:"] = "staged",
  ["Changes not staged for commit:"] = "unstaged",
  ["Unmerged paths:"] = "unmerged",
  ["Untracked files:"] = "untracked",
  ["Ignored files:"] = "ignored",
}

---@type pando.Filter
return {
  kind = "filter",
  name = "git-status",
  description = "Drops the hints, and lists files on one line for each state",
  commands = { "git status" },
  composable = true,
  apply = function(run)
    if pando.has_flag(run.argv, "-v", "-vv", "--verbose") then
      return run.output
    end
    local kept, section, group = {}, nil, nil
    for _, line in ipairs(pando.lines(run.output)) do
      local state, path = ENTRY:match(line)
      if HEADINGS[line] then
        section, group = HEADINGS[line], nil
      elseif section and path then
        local label = state and section .. " " .. state or section
        if label == group then
          kept[#kept] = kept[#kept] .. ", " .. path
        else
          kept[#kept + 1], group = label .. ": " .. path, label
        end
      elseif section and line == "" then
        section, group = nil, nil
      elseif not NOISE:test(line) then
        kept[#kept + 1], group = line, nil
      end
    end
    return pando.join(kept)
  end,
  tests = {
    {
      name = "staged, unstaged and untracked files",
      command = "git status",
      input = [[
On branch main
Changes to be committed:
  (use "git restore --staged <file>..." to unstage)
	modified:   README.md
	renamed:    shop/journal.py -> shop/daybook.py

Changes not staged for commit:
  (use "git add/rm <file>..." to update what will be committed)
  (use "git restore <file>..." to discard changes in working directory)
	modified:   shop/coupon.py
	modified:   shop/tax.py

Untracked files:
  (use "git add <file>..." to include in what will be committed)
	notes.todo
	scripts/
]],
      expected = [[
On branch main
staged modified: README.md
staged renamed: shop/journal.py -> shop/daybook.py
unstaged modified: shop/coupon.py, shop/tax.py
untracked: notes.todo, scripts/
]],
    },
  },
}
