local failures = require("pando.failures")
local frames = require("pando.frames")
local pando = require("pando")
local reporters = require("pando.reporters")
local tests = require("pando.tests")

local OWN = pando.regex([[^  [0-9]+ (passing \(|failing$)|^(  )+[✔✓] |^      at .*:[0-9]+:[0-9]+\)?$]])
local RESULT = pando.regex([[^(  )+([✔✓-]|[0-9]+\)) ]])
local NOISE = pando.regex([[^(  )+[✔✓] |^  [.,!․]+$]])
local TOTAL = pando.regex([[^  ([0-9]+) (passing|failing)(?: \([0-9]+[a-z]+\))?$]])
-- stylua: ignore
local FLAGS = {
  neutral = {
    "-R", "--reporter", "-c", "--color", "--colors", "--no-color", "--no-colors", "-b", "--bail", "--exit", "-t",
    "--timeout", "--full-trace", "-p", "--parallel", "-j", "--jobs", "-r", "--require",
  },
  widening = { "--recursive" },
  valued = { "-R", "--reporter", "-t", "--timeout", "-j", "--jobs", "-r", "--require", "-g", "--grep", "-f", "--fgrep" },
}

-- A suite's title has no mark. It stands one level out, right above a result or another title, and
-- at the top level it follows a blank line. So the tree is read from the bottom up.
local function find_titles(lines, last)
  local titles, below = {}, nil
  for i = last, 1, -1 do
    local indent = reporters.indent(lines[i])
    if RESULT:test(lines[i]) then
      below = indent
    elseif below and indent == below - 2 and (indent > 2 or indent == 2 and lines[i - 1] == "") then
      titles[i], below = not pando.looks_like_error(lines[i]), indent
    else
      below = nil
    end
  end
  return titles
end

-- A failure's name has a line for each suite, and ends with a colon.
local function failure_name(lines, i)
  local parts = { lines[i]:match("^  %d+%) (.+)") }
  while not parts[#parts]:find(":$") and (reporters.indent(lines[i + #parts]) or 0) > 5 do
    parts[#parts + 1] = pando.trim(lines[i + #parts])
  end
  return table.concat(parts, " "):gsub(":$", ""), i + #parts - 1
end

local function fold_failures(lines)
  return failures.fold(lines, {
    name = function(line, at)
      if line:find("^  %d+%) .") then
        return failure_name(lines, at)
      end
    end,
    ends = function(line)
      return line:find("^%S") or TOTAL:test(line)
    end,
  })
end

local function shorten(lines)
  local tree_end = 0
  while lines[tree_end + 1] and not lines[tree_end + 1]:find("^  %d+ failing$") do
    tree_end = tree_end + 1
  end
  local kept, titles = {}, find_titles(lines, tree_end)
  for i, line in ipairs(lines) do
    if not titles[i] and not (i <= tree_end and NOISE:test(line)) then
      kept[#kept + 1] = line
    end
  end
  return fold_failures(frames.fold(reporters.without(kept)))
end

local function check(run)
  if pando.has_flag(run.argv, "--watch", "--dry-run") or run.argv[1] == "mocha" and pando.has_flag(run.argv, "-w") then
    return nil
  end
  local results, lines = { flags = FLAGS, failures = {} }, pando.lines(run.output)
  for i, line in ipairs(lines) do
    local count, outcome = TOTAL:match(line)
    if count then
      results.count, results.summary = (results.count or 0) + tonumber(count), pando.trim(line)
      results.failed = results.failed or outcome == "failing"
    elseif results.failed and line:find("^  %d+%) .") then
      table.insert(results.failures, (failure_name(lines, i)))
    end
  end
  return tests.check(run, results)
end

---@type pando.Filter
return {
  kind = "filter",
  name = "mocha",
  description = "Keeps failures, prints and totals; drops passing tests, their suites and library frames",
  exclusive = true,
  commands = { "mocha", "_mocha" },
  sniff = { [[^  [0-9]+ passing \([0-9]+[a-z]+\)$]] },
  composable = true,
  apply = function(run)
    return reporters.within(pando.lines(run.output), OWN, shorten)
  end,
  check = check,
  tests = {
    {
      name = "a failure",
      command = "mocha cart.test.js -g 'owner|empty'",
      exit_code = 1,
      input = [[


  cart
    1) has an owner
    total
      ✔ is zero when empty


  1 passing (10ms)
  1 failing

  1) cart
       has an owner:
     TypeError: Cannot read properties of undefined (reading 'email')
      at exports.owner (cart.js:4:24)
      at Context.<anonymous> (cart.test.js:11:30)
      at process.processImmediate (node:internal/timers:483:21)



]],
      expected = [[
    1) has an owner
  1 passing (10ms)
  1 failing
  1) cart
       has an owner:
     TypeError: Cannot read properties of undefined (reading 'email')
      at exports.owner (cart.js:4:24)
      at Context.<anonymous> (cart.test.js:11:30)
      ... 1 library frame
]],
      check = { passed = false, count = 2, failures = { "cart has an owner" } },
    },
    {
      name = "an indented print is no suite",
      command = "npm test",
      input = [[


  tax
    ✔ is flat
    abroad
  using cached rates
      ✔ is zero
      ✔ is slow (403ms)


  3 passing (408ms)

]],
      expected = [[
    abroad
  using cached rates
  3 passing (408ms)
]],
      check = { passed = true, count = 3, summary = "...3 passing..." },
    },
    {
      name = "no test matches",
      command = "mocha -g zzz tax.test.js",
      input = [[


  0 passing (1ms)

]],
      check = { passed = "none", count = 0 },
    },
    {
      name = "equal failures share an entry",
      command = "mocha",
      exit_code = 2,
      input = [[
  0 passing (3ms)
  2 failing

  1) cart
       reads:
     Error: no database
      at open (db.js:4:9)

  2) cart
       writes:
     Error: no database
      at open (db.js:4:9)
]],
      expected = [[
  0 passing (3ms)
  2 failing
  1) cart
       reads:
     Error: no database
      at open (db.js:4:9)
  The same failure in cart writes
]],
    },
  },
}
