local fold = require("pando.fold")
local pando = require("pando")

local ROW = pando.regex([[^([0-9][0-9.,]*[A-Za-z]{0,3})\t(.*/)([^/]+)$]])
local FEWEST_LINES = 30

---@type pando.Filter
return {
  kind = "filter",
  name = "du",
  description = "In a long report, names each folder once, with the sizes of its entries on one line",
  exclusive = true,
  commands = { "du" },
  composable = true,
  apply = function(run)
    local lines = pando.lines(run.output)
    if #lines < FEWEST_LINES then
      return run.output
    end
    return pando.join(fold.runs(lines, function(line)
      local size, folder, name = ROW:match(line)
      return folder, size and size .. " " .. name
    end))
  end,
  tests = {
    {
      name = "a long report",
      command = "du -ah .git/hooks .git/refs docs",
      input = [[
4.0K	.git/hooks/pre-applypatch.sample
4.0K	.git/hooks/pre-push.sample
4.0K	.git/hooks/sendemail-validate.sample
8.0K	.git/hooks/fsmonitor-watchman.sample
4.0K	.git/hooks/commit-msg.sample
4.0K	.git/hooks/post-update.sample
4.0K	.git/hooks/update.sample
4.0K	.git/hooks/pre-commit.sample
8.0K	.git/hooks/pre-rebase.sample
4.0K	.git/hooks/prepare-commit-msg.sample
4.0K	.git/hooks/push-to-checkout.sample
4.0K	.git/hooks/pre-merge-commit.sample
4.0K	.git/hooks/pre-receive.sample
4.0K	.git/hooks/applypatch-msg.sample
68K	.git/hooks
4.0K	.git/refs/heads/main
8.0K	.git/refs/heads
4.0K	.git/refs/remotes/origin/feature/cart
8.0K	.git/refs/remotes/origin/feature
4.0K	.git/refs/remotes/origin/main
4.0K	.git/refs/remotes/origin/fix/tax
8.0K	.git/refs/remotes/origin/fix
24K	.git/refs/remotes/origin
28K	.git/refs/remotes
4.0K	.git/refs/tags/v1
8.0K	.git/refs/tags
48K	.git/refs
4.0K	docs/cli.md
4.0K	docs/setup.md
4.0K	docs/usage.md
4.0K	docs/api.md
4.0K	docs/faq.md
4.0K	docs/intro.md
28K	docs
]],
      expected = [[
.git/hooks/: 4.0K pre-applypatch.sample, 4.0K pre-push.sample, 4.0K sendemail-validate.sample, 8.0K fsmonitor-watchman.sample, 4.0K commit-msg.sample, 4.0K post-update.sample, 4.0K update.sample, 4.0K pre-commit.sample, 8.0K pre-rebase.sample, 4.0K prepare-commit-msg.sample, 4.0K push-to-checkout.sample, 4.0K pre-merge-commit.sample, 4.0K pre-receive.sample, 4.0K applypatch-msg.sample
68K	.git/hooks
4.0K	.git/refs/heads/main
8.0K	.git/refs/heads
4.0K	.git/refs/remotes/origin/feature/cart
.git/refs/remotes/origin/: 8.0K feature, 4.0K main
4.0K	.git/refs/remotes/origin/fix/tax
8.0K	.git/refs/remotes/origin/fix
24K	.git/refs/remotes/origin
28K	.git/refs/remotes
4.0K	.git/refs/tags/v1
8.0K	.git/refs/tags
48K	.git/refs
docs/: 4.0K cli.md, 4.0K setup.md, 4.0K usage.md, 4.0K api.md, 4.0K faq.md, 4.0K intro.md
28K	docs
]],
    },
    {
      name = "a short one is left alone",
      command = "du -sh mono/*/* repo-a repo-b remotes/*",
      input = [[
4.0K	mono/api/Makefile
4.0K	mono/api/README.md
4.0K	mono/api/pyproject.toml
100K	mono/api/shop
100K	mono/api/tests
4.0K	mono/web/eslint.config.js
4.0K	mono/web/package.json
84K	mono/web/src
84K	mono/web/test
2.3M	repo-a
2.1M	repo-b
800K	remotes/ledger.git
860K	remotes/shop.git
]],
      expected = [[
4.0K	mono/api/Makefile
4.0K	mono/api/README.md
4.0K	mono/api/pyproject.toml
100K	mono/api/shop
100K	mono/api/tests
4.0K	mono/web/eslint.config.js
4.0K	mono/web/package.json
84K	mono/web/src
84K	mono/web/test
2.3M	repo-a
2.1M	repo-b
800K	remotes/ledger.git
860K	remotes/shop.git
]],
    },
  },
}
