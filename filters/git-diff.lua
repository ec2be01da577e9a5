local diff = require("pando.diff")
local pando = require("pando")

---@type pando.Filter
return {
  kind = "filter",
  name = "git-diff",
  description = "Keeps every changed line with its position, and one line of context on either side",
  exclusive = true,
  commands = { "git diff", "git stash show" },
  composable = true,
  apply = function(run)
    local lines = diff.shorten(run)
    return lines and pando.join(lines) or run.output
  end,
  tests = {
    {
      name = "a binary file, a rename, a mode, and a hunk that splits",
      command = "git diff HEAD",
      input = [[
diff --git a/logo.bin b/logo.bin
index bdc955b..8835708 100644
Binary files a/logo.bin and b/logo.bin differ
diff --git a/old.txt b/new.txt
similarity index 100%
rename from old.txt
rename to new.txt
diff --git a/q.sql b/q.sql
index 2cda373..a14050d 100644
--- a/q.sql
+++ b/q.sql
@@ -1,2 +1 @@
--- note
-select 1;
\ No newline at end of file
+select 2;
\ No newline at end of file
diff --git a/run.sh b/run.sh
old mode 100644
new mode 100755
diff --git a/src/tax.py b/src/tax.py
index dfb6686..57505ea 100644
--- a/src/tax.py
+++ b/src/tax.py
@@ -2,13 +2,12 @@ rate_1 = 1
 rate_2 = 2
 rate_3 = 3
 rate_4 = 4
-rate_5 = 5
+rate_5 = 50
 rate_6 = 6
 rate_7 = 7
 rate_8 = 8
 rate_9 = 9
 rate_10 = 10
-rate_11 = 11
 rate_12 = 12
 rate_13 = 13
 rate_14 = 14
]],
      expected = [[
diff logo.bin
Binary files a/logo.bin and b/logo.bin differ
diff --git a/old.txt b/new.txt
similarity index 100%
rename from old.txt
rename to new.txt
diff q.sql
@@ -1,2 +1 @@
--- note
-select 1;
\ No newline at end of file
+select 2;
\ No newline at end of file
diff run.sh
old mode 100644
new mode 100755
diff src/tax.py
@@ -4,3 +4,3 @@ rate_3 = 3
 rate_4 = 4
-rate_5 = 5
+rate_5 = 50
 rate_6 = 6
@@ -10,3 +10,2 @@ rate_9 = 9
 rate_10 = 10
-rate_11 = 11
 rate_12 = 12
]],
    },
    {
      name = "a conflict keeps its context",
      command = "git diff",
      input = [[
diff --cc src/tax.py
index 57505ea,caaeef2..0000000
--- a/src/tax.py
+++ b/src/tax.py
@@@ -2,7 -2,7 +2,11 @@@ rate_1 = 
  rate_2 = 2
  rate_3 = 3
  rate_4 = 4
++<<<<<<< HEAD
 +rate_5 = 50
++=======
+ rate_5 = 55
++>>>>>>> 175eb6f (Round a rate)
  rate_6 = 6
  rate_7 = 7
  rate_8 = 8
]],
      expected = [[
diff --cc src/tax.py
@@@ -2,7 -2,7 +2,11 @@@ rate_1 = 
  rate_2 = 2
  rate_3 = 3
  rate_4 = 4
++<<<<<<< HEAD
 +rate_5 = 50
++=======
+ rate_5 = 55
++>>>>>>> 175eb6f (Round a rate)
  rate_6 = 6
  rate_7 = 7
  rate_8 = 8
]],
    },
  },
}
