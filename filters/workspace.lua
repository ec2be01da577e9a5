local pando = require("pando")

-- As pnpm and Turborepo label a line, for a package and a script, and as Yarn does, for a package.
local PNPM = pando.regex([[^([A-Za-z0-9@._/-]+ ([a-z][a-z0-9:_-]*))(?::(?: |$)(.*)|(\$ .*))$]])
local TURBO = pando.regex([[^([A-Za-z@][A-Za-z0-9@._/-]*:([a-z][a-z0-9:_-]*)):(?: |$)(.*)$]])
local YARN = pando.regex([[^\[([A-Za-z0-9@._/-]+)\]:(?: |$)(.*)$]])
local USUAL_SCRIPT = pando.regex([[^(test|build|lint|type-?check)(:|$)]])
local NOISE = pando.regex([[^(cache (miss|bypass), (force )?executing [0-9a-f]+|Process started|> \S+@\S* \S+ /.*)$]])
local FEWEST_LINES = 8

local function split(line, run, scripts)
  local label, script, text, command = PNPM:match(line)
  if not label then
    label, script, text = TURBO:match(line)
  end
  if label then
    scripts[script] = scripts[script] or USUAL_SCRIPT:test(script) or command ~= nil
    return scripts[script] and label, command or text or ""
  elseif run.argv[1] == "yarn" then
    local package, rest = YARN:match(line)
    return package, rest or ""
  end
end

local function apply(run)
  local kept, groups, by_label, labelled = {}, {}, {}, 0
  -- `a.c error: …` has the form of a label too, so the script must be a usual one or be named in the command.
  local scripts = pando.set(run.argv)
  local function flush()
    for _, group in ipairs(groups) do
      table.move(group, 1, #group, #kept + 1, kept)
    end
    groups, by_label = {}, {}
  end
  for _, line in ipairs(pando.lines(run.output)) do
    local label, text = split(line, run, scripts)
    if label then
      if not by_label[label] then
        by_label[label] = { "[" .. label .. "]" }
        groups[#groups + 1] = by_label[label]
      end
      local group = by_label[label]
      group[#group + 1], labelled = not NOISE:test(text) and (group[2] or text ~= "") and text or nil, labelled + 1
    else
      flush()
      kept[#kept + 1] = line
    end
  end
  flush()
  return labelled >= FEWEST_LINES and pando.join(kept) or nil
end

---@type pando.Filter
return {
  kind = "filter",
  name = "workspace",
  description = "For `pnpm -r`, Turborepo and Yarn workspaces: names each package once, above its own lines",
  sniff = {
    [[^[A-Za-z0-9@._/-]+[ :](test|build|lint|type-?check)[a-z0-9:_-]*: |^\S+ [a-z][a-z0-9:_-]*\$ ]],
    [[^\S+:\S+: cache (miss|hit|bypass), |^\[\S+\]: Process started$]],
  },
  composable = true,
  runner = true,
  apply = apply,
  tests = {
    {
      name = "pnpm, with two packages at once",
      command = "pnpm -r test",
      exit_code = 1,
      input = [[
Scope: 2 of 3 workspace projects
packages/api test$ node --test
packages/web test$ vitest run
packages/api test: TAP version 13
packages/web test:  RUN  v3.2.4
packages/api test: not ok 1 - sums
packages/web test: 
packages/web test:       Tests  2 passed (2)
packages/api test: Failed
 ELIFECYCLE  Test failed. See above for more details.
]],
      expected = [[
Scope: 2 of 3 workspace projects
[packages/api test]
$ node --test
TAP version 13
not ok 1 - sums
Failed
[packages/web test]
$ vitest run
 RUN  v3.2.4

      Tests  2 passed (2)
 ELIFECYCLE  Test failed. See above for more details.
]],
    },
    {
      name = "Turborepo",
      command = "turbo run docs",
      input = [[
@shop/api:docs: cache miss, executing 5f1c0d2e
@shop/api:docs: 
@shop/api:docs: wrote 0.html
@shop/api:docs: wrote 1.html
@shop/api:docs: wrote 2.html
@shop/api:docs: wrote 3.html
@shop/api:docs: wrote 4.html
@shop/api:docs: wrote 5.html
]],
      expected = [[
[@shop/api:docs]
wrote 0.html
wrote 1.html
wrote 2.html
wrote 3.html
wrote 4.html
wrote 5.html
]],
    },
    {
      name = "a file's name and a word are no label",
      command = "./lint",
      input = ("a.c error: no type\n"):rep(8) .. "web lint: 1 problem\n",
      expected = false,
    },
  },
}
