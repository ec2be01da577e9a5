local fold = require("pando.fold")
local pando = require("pando")

local NUMBERED = pando.regex([[^([^\s:]+):[0-9]+:]])
local UNNUMBERED = pando.regex([[^([^\s:]*[./][^\s:]*):]])
local VALUED = pando.regex([[^(?:-[A-Za-z]*[ABCefgmt]|--(?:include|exclude|exclude-dir|glob|type|regexp|sort))$]])
local BYTECODE = pando.regex([[^grep: \S+\.pyc: binary file matches$|^Binary file \S+\.pyc matches$]])
local FEWEST_LINES = 10

---What the names of the files searched start with. This tells a name from a hit that looks like one.
local function roots_of(argv)
  local roots, has_pattern = {}, false
  for i = argv[1] == "git" and 3 or 2, #argv do
    if VALUED:test(argv[i - 1]) then
      has_pattern = has_pattern or argv[i - 1]:find("^%-%a*[ef]$") ~= nil
    elseif not argv[i]:find("^%-") then
      roots[#roots + 1] = has_pattern and argv[i]:gsub("^%.$", ""):match("^[^*?[{$~]*") or nil
      has_pattern = true
    end
  end
  local reads_input = #roots == 0 and argv[1]:find("grep") and not table.concat(argv, " "):find(" %-%a*[rR]")
  return (#roots > 0 or reads_input) and roots or { "" }
end

local function is_under(path, roots)
  for _, root in ipairs(roots) do
    if pando.starts_with(path, root) then
      return true
    end
  end
  return false
end

---The file of each line. A line of context has that of the hit above or below it.
local function files_of(lines, roots)
  local files = {}
  for i, line in ipairs(lines) do
    local path = NUMBERED:match(line) or UNNUMBERED:match(line)
    files[i] = path and not path:find("%-%d+%-") and is_under(path, roots) and path or nil
  end
  for _, way in ipairs({ { 1, #lines, 1 }, { #lines, 1, -1 } }) do
    for i = way[1], way[2], way[3] do
      local near = files[i - way[3]]
      if near and pando.starts_with(lines[i], near) and lines[i]:find("^%-%d+%-", #near + 1) then
        files[i] = near
      end
    end
  end
  for i, line in ipairs(lines) do
    files[i] = line == "--" and files[i - 1] == files[i + 1] and files[i + 1] or files[i]
  end
  return files
end

---Python's cache repeats every hit in its sources.
local function without_bytecode(lines)
  local kept, count, count_at = {}, 0, nil
  for _, line in ipairs(lines) do
    if line:find("__pycache__/", 1, true) and BYTECODE:test(line) then
      count, count_at = count + 1, count_at or #kept + 1
      kept[count_at] = "(" .. pando.plural(count, "binary file") .. " in __pycache__ matched)"
    else
      kept[#kept + 1] = line
    end
  end
  return kept
end

---@type pando.Filter
return {
  kind = "filter",
  name = "grep",
  description = "Names each file once, above its hits",
  exclusive = true,
  commands = { "grep", "egrep", "fgrep", "rg", "git grep" },
  composable = true,
  apply = function(run)
    local lines, flags = pando.lines(run.output), table.concat(run.argv, " ") .. " "
    if #lines < FEWEST_LINES or flags:find(" %-%a*h%a* ") or pando.has_flag(run.argv, "--no-filename") then
      return run.output
    elseif flags:find(" %-%a*l%a* ") or pando.has_flag(run.argv, "--files", "--files-with-matches") then
      return pando.join(fold.paths(lines))
    end
    local printed = #lines
    lines = without_bytecode(lines)
    local files, kept, is_grouped = files_of(lines, roots_of(run.argv)), {}, #lines < printed
    for i, line in ipairs(lines) do
      local file = files[i]
      local above, below = file and files[i - 1] == file, file and files[i + 1] == file
      if below and not above then
        kept[#kept + 1], is_grouped = file, true
      end
      kept[#kept + 1] = (above or below) and line ~= "--" and line:sub(#file + 2) or line
      if above and not below and i < #lines then
        kept[#kept + 1] = ""
      end
    end
    return is_grouped and pando.join(kept) or run.output
  end,
  tests = {
    {
      name = "hits in many files, and an error",
      command = "grep -rn rate docs nowhere",
      exit_code = 2,
      input = [[
docs/cli.md:2:rate: see tax
docs/cli.md:3:rate again
docs/setup.md:2:rate: see tax
docs/setup.md:3:rate again
docs/usage.md:2:rate: see tax
docs/usage.md:3:rate again
docs/api.md:2:rate: see tax
docs/api.md:3:rate again
docs/faq.md:2:rate: see tax
docs/faq.md:3:rate again
docs/intro.md:2:rate: see tax
docs/intro.md:3:rate again
grep: nowhere: No such file or directory
]],
      expected = [[
docs/cli.md
2:rate: see tax
3:rate again

docs/setup.md
2:rate: see tax
3:rate again

docs/usage.md
2:rate: see tax
3:rate again

docs/api.md
2:rate: see tax
3:rate again

docs/faq.md
2:rate: see tax
3:rate again

docs/intro.md
2:rate: see tax
3:rate again

grep: nowhere: No such file or directory
]],
    },
    {
      name = "context",
      command = "rg -n -C1 'rate_1[05]|# faq|# cli' .",
      input = [[
./docs/cli.md:1:# cli
./docs/cli.md-2-rate: see tax
--
./src/tax.py-9-rate_9 = 9
./src/tax.py:10:rate_10 = 10
./src/tax.py-11-rate_12 = 12
--
./src/tax.py-13-rate_14 = 14
./src/tax.py:14:rate_15 = 15
./src/tax.py-15-rate_16 = 16
--
./docs/faq.md:1:# faq
./docs/faq.md-2-rate: see tax
]],
      expected = [[
./docs/cli.md
1:# cli
2-rate: see tax

--
./src/tax.py
9-rate_9 = 9
10:rate_10 = 10
11-rate_12 = 12
--
13-rate_14 = 14
14:rate_15 = 15
15-rate_16 = 16

--
./docs/faq.md
1:# faq
2-rate: see tax
]],
    },
    {
      name = "one file is left alone",
      command = "grep rate src/tax.py",
      input = [[
rate_1 = 1
rate_2 = 2
rate_3 = 3
rate_4 = 4
rate_5 = 50
rate_6 = 6
rate_7 = 7
rate_8 = 8
rate_9 = 9
rate_10 = 10
rate_12 = 12
rate_13 = 13
rate_14 = 14
rate_15 = 15
rate_16 = 16
rate_17 = 17
rate_18 = 18
rate_19 = 19
rate_20 = 20
]],
      expected = [[
rate_1 = 1
rate_2 = 2
rate_3 = 3
rate_4 = 4
rate_5 = 50
rate_6 = 6
rate_7 = 7
rate_8 = 8
rate_9 = 9
rate_10 = 10
rate_12 = 12
rate_13 = 13
rate_14 = 14
rate_15 = 15
rate_16 = 16
rate_17 = 17
rate_18 = 18
rate_19 = 19
rate_20 = 20
]],
    },
    {
      name = "Python's cache is counted",
      command = "grep -r rate shop",
      input = ("grep: shop/__pycache__/tax.cpython-311.pyc: binary file matches\n"):rep(9) .. "shop/tax.py:rate = 1\n",
      expected = [[
(9 binary files in __pycache__ matched)
shop/tax.py:rate = 1
]],
    },
  },
}
