local checks = require("pando.checks")
local pando = require("pando")

local BANNER = pando.regex([[^> (\S+@\S* \S+( .+)?|\S+)$]])
local NOISE = pando.regex({
  [[^npm (error|ERR!)( A complete log of this run can be found in:.*)?$]],
  [[^yarn run v1\.|^warning \S*package\.json: No license field$|^info Visit https://yarnpkg\.com/|^Done in [0-9.]+s\.$]],
})
local FAILED = pando.regex([[(?m)^(\s?ELIFECYCLE\s|error Command failed with |npm (error|ERR!) Lifecycle script )]])
local MISSING = pando.regex([[(?m)^npm (error|ERR!) Missing script: |^error Command ".*" not found|ERR_PNPM_NO_SCRIPT]])
-- pnpm and yarn take any other word for the name of a script.
local BUILT_IN = pando.regex({
  [[^(add|audit|bin|cache|ci|config|create|dedupe|dlx|exec|fetch|i|import|info|init|install|licenses|link|list|ls)$]],
  [[^(outdated|pack|patch|prune|publish|rebuild|remove|rm|store|uninstall|unlink|up|update|upgrade|version|view|why)$]],
})
local KINDS = {
  { "test", pando.regex([[^(tests?|spec|unit|e2e|coverage|jest|vitest|mocha)([:._-]|$)]]) },
  { "build", pando.regex([[^(build|compile|tsc|type-?check|check[:-]types)([:._-]|$)]]) },
  { "lint", pando.regex([[^(lint|eslint|stylelint|check)([:._-]|$)|^(format|fmt|prettier)[:-]check$]]) },
}
local NO_CHECK = pando.regex([[[:._-](watch|serve|open|fix|write|update|setup|clean)([:._-]|$)]])
local VALUED = pando.set({ "-w", "--workspace", "-F", "--filter" })

-- The script's name, and the command line without that name and `run`.
local function read_script(argv)
  local name, is_explicit, rest = nil, false, { argv[1] }
  for i = 2, #argv do
    local word = argv[i]
    if name or word:find("^%-") or argv[1] ~= "yarn" and VALUED[argv[i - 1]] then
      rest[#rest + 1] = word
    elseif not is_explicit and (word == "run" or word == "run-script") then
      is_explicit = true
    else
      name = not is_explicit and (word == "t" or word == "tst") and "test" or word
    end
  end
  return name and (is_explicit or not BUILT_IN:test(name)) and name or nil, rest
end

local function apply(run)
  if not read_script(run.argv) then
    return nil
  end
  local lines, banners, packages = pando.lines(run.output), {}, {}
  for i, line in ipairs(lines) do
    if (lines[i - 1] or "") == "" and (lines[i + 1] or ""):find("^> ") and BANNER:test(line) then
      banners[i] = true
      packages[#packages + 1] = line:match("^> (%S+) ") or ""
    end
  end
  -- In a workspace the banner says whose output follows, and after a failure the command says what ran.
  local keeps_banner, keeps_command = packages[1] ~= packages[#packages], run.exit_code ~= 0
  local kept = {}
  for i, line in ipairs(lines) do
    local is_noise
    if banners[i] then
      is_noise = not keeps_banner
    elseif banners[i - 1] then
      is_noise = not keeps_command
    else
      is_noise = line == "" and (banners[i + 1] or banners[i - 2]) or NOISE:test(line)
    end
    kept[#kept + 1] = not is_noise and line or nil
  end
  return pando.join(kept)
end

local function kind_of(name)
  for _, kind in ipairs(KINDS) do
    if kind[2]:test(name) and not NO_CHECK:test(name) then
      return kind[1]
    end
  end
end

local function check(run)
  local name, arguments = read_script(run.argv)
  local kind, output, words = name and kind_of(name), pando.plain(run.output), pando.set(arguments)
  if not kind or words["--watch"] or words["--watchAll"] or run.own_exit_code == 127 or MISSING:test(output) then
    return nil
  end
  local passed = checks.passed(run, FAILED:test(output))
  if passed and words["--if-present"] and not output:find("%S") then
    passed = nil
  end
  return {
    kind = kind,
    tool = "npm run " .. name,
    passed = passed,
    selection = checks.selection(arguments, {
      neutral = {
        "-s",
        "--silent",
        "--if-present",
        "--verbose",
        "--color",
        "--no-color",
        "--run",
        "--reporter",
        "--ci",
      },
      widening = { "--workspaces", "-ws", "-r", "--recursive" },
      valued = { "-w", "--workspace", "-F", "--filter", "--reporter", "-t", "-g", "--grep" },
    }),
  }
end

---@type pando.Filter
return {
  kind = "filter",
  name = "npm-run",
  description = "Drops what npm, pnpm and yarn print around a script, and leaves the rest to the script's tools",
  commands = { "npm test", "npm t", "npm tst", "npm run", "npm run-script", "npm start", "pnpm", "yarn" },
  composable = true,
  runner = true,
  apply = apply,
  check = check,
  tests = {
    {
      name = "npm, with a build that fails",
      command = "npm run build",
      exit_code = 2,
      input = [[

> shop@1.0.0 build
> node -e "console.error(\"cannot bundle\");process.exit(2)"

cannot bundle
]],
      expected = [[
> node -e "console.error(\"cannot bundle\");process.exit(2)"
cannot bundle
]],
      check = { kind = "build", tool = "npm run build", passed = false },
    },
    {
      name = "yarn's shorthand",
      command = "yarn lint",
      input = [[
yarn run v1.22.22
warning package.json: No license field
warning ../package.json: No license field
$ echo clean
clean
Done in 0.04s.
]],
      expected = [[
$ echo clean
clean
]],
      check = { kind = "lint", tool = "npm run lint", passed = true },
    },
    {
      name = "pnpm reports a failure that a pipe hides",
      command = "pnpm build 2>&1 | tail",
      input = [[

> shop@1.0.0 build /srv/app
> node -e "console.error(\"cannot bundle\");process.exit(2)"

cannot bundle
 ELIFECYCLE  Command failed with exit code 2.
 WARN   Local package.json exists, but node_modules missing, did you mean to install?
]],
      check = { kind = "build", passed = false },
    },
    {
      name = "a missing script is no check",
      command = "npm run nope",
      exit_code = 1,
      input = [[
npm error Missing script: "nope"
npm error
npm error To see a list of scripts, run:
npm error   npm run
npm error A complete log of this run can be found in: /home/dev/.npm/_logs/2026-12-25T08_55_11_334Z-debug-0.log
]],
      expected = [[
npm error Missing script: "nope"
npm error To see a list of scripts, run:
npm error   npm run
]],
      check = false,
    },
    {
      name = "a watch script is no check",
      command = "pnpm run lint:watch",
      check = false,
    },
  },
}
