local fold = require("pando.fold")
local pando = require("pando")

-- The hints on how to go on with a rebase or a merge stay.
local NOISE = pando.regex({
  [[^  \(use "git (?:add|add/rm|rm|restore|push|pull)\b.*\)$]],
  [[^  \(commit or discard the untracked or modified content in submodules\)$]],
})
local ADVICE = pando.regex([[^(no changes added to commit|nothing added to commit but untracked files present) \(use ]])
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
  exclusive = true,
  commands = { "git status", "git stash" },
  sniff = { [[^(?:Changes not staged for commit|Untracked files):\n  \(use "git ]] },
  composable = true,
  apply = function(run)
    local kept, labels, section = {}, {}, nil
    for _, line in ipairs(pando.lines(run.output)) do
      local state, path = ENTRY:match(line)
      if HEADINGS[line] then
        section = HEADINGS[line]
      elseif section and path then
        local label = state and section .. " " .. state or section
        kept[#kept + 1] = label .. ": " .. path
        labels[kept[#kept]] = label
      elseif section and line == "" then
        section = nil
      elseif not NOISE:test(line) then
        kept[#kept + 1] = ADVICE:match(line) or line
      end
    end
    return pando.join(fold.runs(kept, function(line)
      return labels[line], labels[line] and line:sub(#labels[line] + 3)
    end))
  end,
  tests = {
    {
      name = "staged and unstaged files",
      command = "git stash pop",
      input = [[
On branch main
Your branch is up to date with 'origin/main'.

Changes to be committed:
  (use "git restore --staged <file>..." to unstage)
	new file:   new.txt

Changes not staged for commit:
  (use "git add/rm <file>..." to update what will be committed)
  (use "git restore <file>..." to discard changes in working directory)
	modified:   logo.bin
	deleted:    old.txt
	modified:   q.sql
	modified:   run.sh
	modified:   src/tax.py

Dropped refs/stash@{0} (169eeedc51353b74d0389f84e6813a009344e4c3)
]],
      expected = [[
On branch main
Your branch is up to date with 'origin/main'.

staged new file: new.txt
unstaged modified: logo.bin
unstaged deleted: old.txt
unstaged modified: q.sql, run.sh, src/tax.py
Dropped refs/stash@{0} (169eeedc51353b74d0389f84e6813a009344e4c3)
]],
    },
    {
      name = "a rebase keeps its ways out",
      command = "git status",
      input = [[
interactive rebase in progress; onto a76a88a
Last command done (1 command done):
   pick 175eb6f Round a rate
No commands remaining.
You are currently rebasing branch 'main' on 'a76a88a'.
  (fix conflicts and then run "git rebase --continue")
  (use "git rebase --skip" to skip this patch)
  (use "git rebase --abort" to check out the original branch)

Unmerged paths:
  (use "git restore --staged <file>..." to unstage)
  (use "git add <file>..." to mark resolution)
	both modified:   src/tax.py

no changes added to commit (use "git add" and/or "git commit -a")
]],
      expected = [[
interactive rebase in progress; onto a76a88a
Last command done (1 command done):
   pick 175eb6f Round a rate
No commands remaining.
You are currently rebasing branch 'main' on 'a76a88a'.
  (fix conflicts and then run "git rebase --continue")
  (use "git rebase --skip" to skip this patch)
  (use "git rebase --abort" to check out the original branch)

unmerged both modified: src/tax.py
no changes added to commit
]],
    },
    {
      name = "a commit with nothing staged",
      command = "git commit -m Wip",
      exit_code = 1,
      input = [[
On branch main
Your branch is up to date with 'origin/main'.

Changes not staged for commit:
  (use "git add <file>..." to update what will be committed)
  (use "git restore <file>..." to discard changes in working directory)
	modified:   run.sh

Untracked files:
  (use "git add <file>..." to include in what will be committed)
	notes.todo

no changes added to commit (use "git add" and/or "git commit -a")
]],
      expected = [[
On branch main
Your branch is up to date with 'origin/main'.

unstaged modified: run.sh
untracked: notes.todo
no changes added to commit
]],
    },
  },
}
