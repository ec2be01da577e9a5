local fold = require("pando.fold")
local pando = require("pando")

local NOISE = pando.regex({
  [[^(?:remote: )?(?:Enumerating|Counting|Compressing|Writing|Receiving|Unpacking) objects: +[0-9][^a-z]*(?:(?:bytes|[KMG]iB)[^a-z]*(?:(?:bytes|[KMG]iB)/s)?)?(?:,? ?done\.)? *$]],
  [[^(?:remote: )?(?:Resolving deltas|Updating files): +[0-9]+% \([0-9/]+\)(?:, done\.|, completed with .*)? *$]],
  [[^(?:remote: )?Total [0-9]+ \(delta [0-9]+\), reused ]],
  [[^Delta compression using up to [0-9]+ threads$]],
  [[^Rebasing \([0-9]+/[0-9]+\)$]],
  [[^(?:remote|hint): *$]],
  [[^hint: (?:Disable this message with|See the 'Note about fast-forwards')]],
  [[^hint: (?:You can replace "git config" with|preference for all repositories|or --ff-only on the|invocation\.$)]],
})
local FILE = pando.regex([[^( (?:create|delete) mode [0-9]{6}) (.+)$]])

---@type pando.Filter
return {
  kind = "filter",
  name = "git-update",
  description = "For git commands that change a repository: drops transfer progress and stock hints",
  commands = { "git add", "git commit", "git push", "git pull", "git fetch", "git clone", "git merge", "git rebase" },
  composable = true,
  runner = true, -- Hooks run tests and linters.
  apply = function(run)
    local kept, lines = {}, pando.lines(run.output)
    for i, line in ipairs(lines) do
      local merged = line:match("^Auto%-merging (.+)")
      local is_repeated = merged and lines[i + 1] == "CONFLICT (content): Merge conflict in " .. merged
      if not is_repeated and not NOISE:test(line) then
        kept[#kept + 1] = line
      end
    end
    return pando.join(fold.runs(kept, function(line)
      return FILE:match(line)
    end))
  end,
  tests = {
    {
      name = "a push",
      command = "git push --progress -u origin main",
      input = "Enumerating objects: 8, done.\n"
        .. "Counting objects:  12% (1/8)\rCounting objects: 100% (8/8), done.\n"
        .. "Delta compression using up to 2 threads\n"
        .. "Compressing objects:  33% (1/3)\rCompressing objects: 100% (3/3), done.\n"
        .. "Writing objects:  12% (1/8)\rWriting objects: 100% (8/8), 534 bytes | 534.00 KiB/s, done.\n"
        .. "Total 8 (delta 0), reused 0 (delta 0), pack-reused 0 (from 0)\n"
        .. "To ../shop.git\n"
        .. " * [new branch]      main -> main\n"
        .. "branch 'main' set up to track 'origin/main'.\n",
      expected = [[
To ../shop.git
 * [new branch]      main -> main
branch 'main' set up to track 'origin/main'.
]],
    },
    {
      name = "a rejected push",
      command = "git push",
      exit_code = 1,
      input = [[
To file:///srv/app/shop.git
 ! [rejected]        main -> main (fetch first)
error: failed to push some refs to 'file:///srv/app/shop.git'
hint: Updates were rejected because the remote contains work that you do not
hint: have locally. This is usually caused by another repository pushing to
hint: the same ref. If you want to integrate the remote changes, use
hint: 'git pull' before pushing again.
hint: See the 'Note about fast-forwards' in 'git push --help' for details.
]],
      expected = [[
To file:///srv/app/shop.git
 ! [rejected]        main -> main (fetch first)
error: failed to push some refs to 'file:///srv/app/shop.git'
hint: Updates were rejected because the remote contains work that you do not
hint: have locally. This is usually caused by another repository pushing to
hint: the same ref. If you want to integrate the remote changes, use
hint: 'git pull' before pushing again.
]],
    },
    {
      name = "a clone",
      command = "git clone --progress file:///srv/app/shop.git b",
      input = "Cloning into 'b'...\n"
        .. "remote: Enumerating objects: 8, done.        \n"
        .. "remote: Counting objects:  12% (1/8)        \rremote: Counting objects: 100% (8/8), done.        \n"
        .. "remote: Compressing objects:  33% (1/3)        \rremote: Compressing objects: 100% (3/3), done.        \n"
        .. "remote: Total 8 (delta 0), reused 0 (delta 0), pack-reused 0 (from 0)        \n"
        .. "Receiving objects:  12% (1/8)\rReceiving objects: 100% (8/8), done.\n",
      expected = [[
Cloning into 'b'...
]],
    },
    {
      name = "a commit",
      command = "git commit -m 'Add the shop'",
      input = [[
[main (root-commit) 9e1527e] Add the shop
 5 files changed, 24 insertions(+)
 create mode 100644 logo.bin
 create mode 100644 old.txt
 create mode 100644 q.sql
 create mode 100644 run.sh
 create mode 100644 src/tax.py
]],
      expected = [[
[main (root-commit) 9e1527e] Add the shop
 5 files changed, 24 insertions(+)
 create mode 100644: logo.bin, old.txt, q.sql, run.sh, src/tax.py
]],
    },
    {
      name = "a conflict",
      command = "git rebase origin/main",
      exit_code = 1,
      input = "Rebasing (1/1)\rAuto-merging src/tax.py\n"
        .. "CONFLICT (content): Merge conflict in src/tax.py\n"
        .. "error: could not apply 175eb6f... Round a rate\n"
        .. "hint: Resolve all conflicts manually, mark them as resolved with\n"
        .. 'hint: "git add/rm <conflicted_files>", then run "git rebase --continue".\n'
        .. 'hint: You can instead skip this commit: run "git rebase --skip".\n'
        .. 'hint: To abort and get back to the state before "git rebase", run "git rebase --abort".\n'
        .. 'hint: Disable this message with "git config advice.mergeConflict false"\n'
        .. "Could not apply 175eb6f... Round a rate\n",
      expected = [[
CONFLICT (content): Merge conflict in src/tax.py
error: could not apply 175eb6f... Round a rate
hint: Resolve all conflicts manually, mark them as resolved with
hint: "git add/rm <conflicted_files>", then run "git rebase --continue".
hint: You can instead skip this commit: run "git rebase --skip".
hint: To abort and get back to the state before "git rebase", run "git rebase --abort".
Could not apply 175eb6f... Round a rate
]],
    },
  },
}
