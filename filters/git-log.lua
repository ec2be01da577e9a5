local diff = require("pando.diff")
local pando = require("pando")

local COMMIT = pando.regex([[^commit ([0-9a-f]{7,10})[0-9a-f]*( \(.*\))?$]])
local DATE = pando.regex([[^[A-Z][a-z]{2} ([A-Z][a-z]{2} [0-9]+) [0-9:]{8}( [0-9]{4}) [+-][0-9]{4}$]])

---The commit whose header starts at `at`, if it has the default format. `subject_at` is its last line.
local function read_commit(lines, at)
  local hash, refs = COMMIT:match(lines[at])
  local parents = hash and (lines[at + 1] or ""):match("^Merge: (.+)")
  at = at + (parents and 1 or 0)
  if not hash or lines[at + 3] ~= "" or not lines[at + 4] then
    return nil
  end
  local commit = { hash = hash, refs = refs or "", parents = parents, subject_at = at + 4 }
  commit.author, commit.date = lines[at + 1]:match("^Author: (.+)"), lines[at + 2]:match("^Date: +(.+)")
  commit.subject = lines[at + 4]:match("^    (.*)")
  return commit.author and commit.date and commit.subject and commit or nil
end

local function one_line(commit, known_authors)
  local day, year = DATE:match(commit.date)
  local author = known_authors[commit.author] or commit.author
  known_authors[commit.author] = commit.author:match("^([^<]+) <")
  local merge = commit.parents and " (merge of " .. commit.parents .. ")" or ""
  local date = day and day .. year or commit.date
  return commit.hash .. commit.refs .. merge .. " " .. date .. " " .. author .. ": " .. commit.subject
end

---@type pando.Filter
return {
  kind = "filter",
  name = "git-log",
  description = "Puts each commit's hash, day, author and subject on one line, keeps its body, and shortens patches",
  exclusive = true,
  commands = { "git log", "git show" },
  composable = true,
  apply = function(run)
    local lines = diff.shorten(run)
    if not lines then
      return run.output
    end
    local kept, known_authors, at, commits, in_message = {}, {}, 1, 0, false
    while lines[at] do
      local line = lines[at]
      local commit = line:find("^commit ") and read_commit(lines, at)
      if commit then
        kept[#kept + 1], at = one_line(commit, known_authors), commit.subject_at
        commits, in_message = commits + 1, true
      elseif not (in_message and (line == "" or line == "    ")) then
        kept[#kept + 1], in_message = line, in_message and line:find("^ ") ~= nil
      end
      at = at + 1
    end
    -- Who asks for one commit may want its whole hash and its time.
    return pando.join(commits > 1 and kept or lines)
  end,
  tests = {
    {
      name = "a merge on top, and a body",
      command = "git log --decorate",
      input = [[
commit cecb49624f5091060bae449460ebe1301c90178e (HEAD -> main)
Merge: 175eb6f a76a88a
Author: Dev One <dev1@example.com>
Date:   Fri Dec 25 08:52:14 2026 +0000

    Merge origin/main

commit 175eb6f8e0dfe0449b3e51cbb167ffeacce50709
Author: Dev One <dev1@example.com>
Date:   Fri Dec 25 08:52:14 2026 +0000

    Round a rate

commit a76a88a0d69589563e3de8741ba917cea4e373e3 (origin/main, origin/HEAD)
Author: Dev One <dev1@example.com>
Date:   Fri Dec 25 08:52:14 2026 +0000

    Raise a rate
    
    The old one was wrong.

commit 9e1527e258c93add64a8fa251e7db145820f289a
Author: Dev One <dev1@example.com>
Date:   Fri Dec 25 08:52:14 2026 +0000

    Add the shop
]],
      expected = [[
cecb49624f (HEAD -> main) (merge of 175eb6f a76a88a) Dec 25 2026 Dev One <dev1@example.com>: Merge origin/main
175eb6f8e0 Dec 25 2026 Dev One: Round a rate
a76a88a0d6 (origin/main, origin/HEAD) Dec 25 2026 Dev One: Raise a rate
    The old one was wrong.
9e1527e258 Dec 25 2026 Dev One: Add the shop
]],
    },
    {
      name = "one commit keeps its header",
      command = "git log -p -1 HEAD^",
      input = [[
commit 175eb6f8e0dfe0449b3e51cbb167ffeacce50709
Author: Dev One <dev1@example.com>
Date:   Fri Dec 25 08:52:14 2026 +0000

    Round a rate

diff --git a/src/tax.py b/src/tax.py
index dfb6686..caaeef2 100644
--- a/src/tax.py
+++ b/src/tax.py
@@ -2,7 +2,7 @@ rate_1 = 1
 rate_2 = 2
 rate_3 = 3
 rate_4 = 4
-rate_5 = 5
+rate_5 = 55
 rate_6 = 6
 rate_7 = 7
 rate_8 = 8
]],
      expected = [[
commit 175eb6f8e0dfe0449b3e51cbb167ffeacce50709
Author: Dev One <dev1@example.com>
Date:   Fri Dec 25 08:52:14 2026 +0000

    Round a rate

diff src/tax.py
@@ -4,3 +4,3 @@ rate_3 = 3
 rate_4 = 4
-rate_5 = 5
+rate_5 = 55
 rate_6 = 6
]],
    },
    {
      name = "a graph is left alone",
      command = "git log --graph -2",
      input = [[
*   commit cecb49624f5091060bae449460ebe1301c90178e
|\  Merge: 175eb6f a76a88a
| | Author: Dev One <dev1@example.com>
| | Date:   Fri Dec 25 08:52:14 2026 +0000
| | 
| |     Merge origin/main
| | 
| * commit a76a88a0d69589563e3de8741ba917cea4e373e3
| | Author: Dev One <dev1@example.com>
| | Date:   Fri Dec 25 08:52:14 2026 +0000
| | 
| |     Raise a rate
| |     
| |     The old one was wrong.
]],
      expected = [[
*   commit cecb49624f5091060bae449460ebe1301c90178e
|\  Merge: 175eb6f a76a88a
| | Author: Dev One <dev1@example.com>
| | Date:   Fri Dec 25 08:52:14 2026 +0000
| | 
| |     Merge origin/main
| | 
| * commit a76a88a0d69589563e3de8741ba917cea4e373e3
| | Author: Dev One <dev1@example.com>
| | Date:   Fri Dec 25 08:52:14 2026 +0000
| | 
| |     Raise a rate
| |     
| |     The old one was wrong.
]],
    },
  },
}
