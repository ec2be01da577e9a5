local diagnostics = require("pando.diagnostics")
local pando = require("pando")

local NOISE =
  pando.regex([[(?m)^(?:Checking formatting\.\.\.|\S+ [0-9]+ms \(unchanged\)|\[error\] +[0-9]* \|[ ^]*)$\n?]])

local function checks_only(argv)
  return pando.has_flag(argv, "-c", "--check", "-l", "--list-different") and not pando.has_flag(argv, "-w", "--write")
end

---@type pando.Filter
return {
  kind = "filter",
  name = "prettier",
  description = "Drops the files that Prettier left unchanged",
  exclusive = true,
  commands = { "prettier" },
  sniff = { [[^Checking formatting\.\.\.$]], [[^\S+ [0-9]+ms \(unchanged\)$]] },
  composable = true,
  apply = function(run)
    local prints_code = run.argv[1] == "prettier"
      and not pando.has_flag(run.argv, "-c", "--check", "-l", "--list-different", "-w", "--write")
    return prints_code and run.output or NOISE:replace(pando.plain(run.output), "")
  end,
  check = function(run)
    local is_sniffed = run.argv[1] ~= "prettier"
    if is_sniffed and not run.output:find("Checking formatting") or not is_sniffed and not checks_only(run.argv) then
      return nil
    end
    return diagnostics.check(run, {
      kind = "lint",
      failure = [[^\[warn\] Code style issues found|^\[error\] |^Error occurred when checking]],
      success = "^All matched files use Prettier code style!",
      summary = [[^(?:\[warn\] Code style issues|All matched files|Error occurred when checking)]],
      flags = {
        neutral = { "-c", "--check", "-l", "--list-different", "--cache", "--no-color", "--log-level" },
        valued = { "--config", "--ignore-path", "--log-level" },
      },
    })
  end,
  tests = {
    {
      name = "a check that fails",
      command = "npx prettier --check lint",
      exit_code = 2,
      input = [[
Checking formatting...
[warn] lint/a.js
[error] lint/broken.js: SyntaxError: Unexpected token (1:7)
[error] > 1 | const = ;
[error]     |       ^
[error]   2 |
Error occurred when checking code style in the above file.
]],
      expected = [[
[warn] lint/a.js
[error] lint/broken.js: SyntaxError: Unexpected token (1:7)
[error] > 1 | const = ;
Error occurred when checking code style in the above file.
]],
      check = { kind = "lint", passed = false, selection = { "lint" } },
    },
    {
      name = "a check that passes, under npm",
      command = "npm run format:check | tail",
      input = [[
Checking formatting...
All matched files use Prettier code style!
]],
      expected = [[
All matched files use Prettier code style!
]],
      check = { passed = true },
    },
    {
      name = "rewriting is no check",
      command = "npx prettier --write fmt",
      exit_code = 2,
      input = [[
fmt/a.js 37ms
fmt/b.js 2ms (unchanged)
[error] fmt/broken.js: SyntaxError: Unexpected token (1:7)
[error] > 1 | const = ;
[error]     |       ^
[error]   2 |
fmt/c.js 2ms (unchanged)
]],
      expected = [[
fmt/a.js 37ms
[error] fmt/broken.js: SyntaxError: Unexpected token (1:7)
[error] > 1 | const = ;
]],
      check = false,
    },
  },
}
