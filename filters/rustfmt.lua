local checks = require("pando.checks")
local pando = require("pando")

local HEADING = [[^Diff in (.+?)(?::| at line )([0-9]+):$]]
local CARGO_STATUS = pando.regex([[^ +(Compiling|Checking|Finished|Running) ]])
local FLAGS = {
  neutral = { "--check", "-q", "--quiet", "-v", "--verbose", "--color", "--edition", "-l", "--files-with-diff" },
  widening = { "--all" },
  valued = { "--color", "--edition", "-p", "--package", "--manifest-path", "--config", "--config-path" },
}

-- A diff ends with at most three lines of context. Indented lines after those are another command's.
local function last_line_of_diff(lines, i)
  local last_change = i
  while lines[i + 1] and not lines[i + 1]:find("^[^ +-]") and not CARGO_STATUS:test(lines[i + 1]) do
    i = i + 1
    last_change = lines[i]:find("^[+-]") and i or last_change
  end
  return math.min(i, last_change + 3)
end

-- The formatter itself makes these changes, so where they are is all that a reader needs.
local function apply(run)
  local lines, heading, kept, rows, i = pando.lines(run.output), pando.regex(HEADING), {}, {}, 1
  while lines[i] do
    local path, row = heading:match(lines[i])
    if not path then
      kept[#kept + 1] = { lines[i] }
    elseif rows[path] then
      table.insert(rows[path], "," .. row)
    else
      local relative = pando.starts_with(path, run.cwd .. "/") and path:sub(#run.cwd + 2) or path
      rows[path] = { "Diff in " .. relative .. ":" .. row }
      kept[#kept + 1] = rows[path]
    end
    i = (path and last_line_of_diff(lines, i) or i) + 1
  end
  for at, parts in ipairs(kept) do
    kept[at] = table.concat(parts)
  end
  return pando.join(kept)
end

local function check(run)
  local differs = pando.regex("(?m)" .. HEADING):test(pando.plain(run.output))
  if not differs and (not pando.has_flag(run.argv, "--check") or checks.not_found(run)) then
    return nil
  end
  local arguments = { unpack(run.argv, run.argv[1] == "cargo" and 2 or 1) }
  return { kind = "lint", passed = checks.passed(run, differs), selection = checks.selection(arguments, FLAGS) }
end

---@type pando.Filter
return {
  kind = "filter",
  name = "rustfmt",
  description = "Names the files and lines that need formatting, without the diffs",
  exclusive = true,
  commands = { "cargo fmt", "rustfmt" },
  sniff = { [[^Diff in .+\.rs(:| at line )[0-9]+:$]] },
  composable = true,
  apply = apply,
  check = check,
  tests = {
    {
      name = "two files differ",
      command = "cargo fmt --check",
      exit_code = 1,
      input = "Diff in /srv/app/src/coupon.rs:40:\n"
        .. "     value * 9 + 8\n"
        .. " }\n"
        .. " \n"
        .. "\27[31m-pub fn stackable(a:i64,b:i64)->bool{ a+b<100 }\n"
        .. "\27(B\27[m\27[32m+pub fn stackable(a: i64, b: i64) -> bool {\n"
        .. "\27(B\27[m\27[32m+    a + b < 100\n"
        .. "\27(B\27[m\27[32m+}\n"
        .. "\27(B\27[m \n"
        .. " #[cfg(test)]\n"
        .. " mod tests {\n"
        .. "Diff in /srv/app/src/shipping.rs:40:\n"
        .. "     value * 9 + 22\n"
        .. " }\n"
        .. " \n"
        .. "\27[31m-pub fn zone_for( km : i64 ) -> i64 {\n"
        .. "\27(B\27[m\27[31m-  if km>500 {3} else {1}\n"
        .. "\27(B\27[m\27[32m+pub fn zone_for(km: i64) -> i64 {\n"
        .. "\27(B\27[m\27[32m+    if km > 500 {\n"
        .. "\27(B\27[m\27[32m+        3\n"
        .. "\27(B\27[m\27[32m+    } else {\n"
        .. "\27(B\27[m\27[32m+        1\n"
        .. "\27(B\27[m\27[32m+    }\n"
        .. "\27(B\27[m }\n"
        .. " \n"
        .. " #[cfg(test)]\n",
      expected = [[
Diff in /srv/app/src/coupon.rs:40
Diff in /srv/app/src/shipping.rs:40
]],
      check = { kind = "lint", passed = false },
    },
    {
      name = "nothing differs",
      command = "cargo fmt --all -- --check",
      input = [[
]],
      check = { passed = true, selection = { "+--all" } },
    },
  },
}
