local failures = require("pando.failures")
local frames = require("pando.frames")
local pando = require("pando")
local reporters = require("pando.reporters")
local tests = require("pando.tests")

local OWN =
  pando.regex([[^[.F*]+$|^(Failures:$|Pending: \(|Finished in .* to load\)$|rspec \S+ # )|^[0-9]+ examples?, ]])
local NOISE = pando.regex([[^[.F*]+$|^Finished in .* to load\)$|^ +(\(compared using ==\)|\^+)$]])
local AFTER_TREE = pando.regex([[^(Failures:$|Pending: \(|Top [0-9]+ slowest |Finished in .* to load\)$)]])
local SUMMARY = pando.regex([[^([0-9]+) examples?, [0-9]+ failures?(?:, .*)?$]])
-- stylua: ignore
local FLAGS = {
  everything = { ".", "spec" },
  neutral = {
    "-f", "--format", "-fd", "-fp", "--color", "--no-color", "--force-color", "--tty", "-b", "--backtrace",
    "--fail-fast", "--order", "--seed", "-p", "--profile", "-r", "--require", "-w", "--warnings",
  },
  valued = {
    "-f", "--format", "--order", "--seed", "-r", "--require", "-e", "--example", "-t", "--tag", "-P", "--pattern",
  },
}

-- The lines of the tree that `--format documentation` prints, and how many of them are examples.
local function read_tree(lines)
  local tree, examples, depth = {}, 0, nil
  for i, line in ipairs(lines) do
    local indent = reporters.indent(line)
    if AFTER_TREE:test(line) then
      break
    elseif indent == 0 and lines[i - 1] == "" and reporters.indent(lines[i + 1]) == 2 then
      tree[i], depth = true, 0
    elseif depth and indent and indent > 0 then
      -- A line one level below the last shows that the last was a group and no example.
      examples = examples + ((depth == 0 or indent ~= depth + 2) and 1 or 0)
      tree[i], depth = true, indent
    end
  end
  return tree, examples
end

-- A passing example has no mark, so it looks like an indented line that a test printed. The tree
-- goes only if it has exactly as many examples as the summary says.
local function without_tree(lines)
  local tree, examples = read_tree(lines)
  local kept, total = {}, nil
  for i, line in ipairs(lines) do
    total = total or SUMMARY:match(line)
    kept[#kept + 1] = not tree[i] and line or nil
  end
  return total and tonumber(total) == examples and kept or lines
end

local LAYOUT = {
  name = function(line)
    return line:match("^  %d+%) (.+)")
  end,
  ends = function(line)
    return line:find("^%S")
  end,
}

local function shorten(lines)
  lines = reporters.without(lines, NOISE)
  for i, line in ipairs(lines) do
    lines[i] = line:find("^Pending: %(Failures listed here") and "Pending:" or line
  end
  return failures.fold(frames.fold(lines), LAYOUT)
end

local function check(run)
  if pando.has_flag(run.argv, "--dry-run", "--init", "--bisect") then
    return nil
  end
  local results = { flags = FLAGS, failures = {} }
  for _, line in ipairs(pando.lines(run.output)) do
    local total = SUMMARY:match(line)
    if total then
      local counts = tests.counts(line)
      results.count, results.summary = (results.count or 0) + tonumber(total) - counts.pending, line
      results.failed = results.failed or counts.failure + counts.failures + counts.error + counts.errors > 0
    else
      results.failures[#results.failures + 1] = line:match("^rspec %S+ # (.+)")
    end
  end
  return tests.check(run, results)
end

---@type pando.Filter
return {
  kind = "filter",
  name = "rspec",
  description = "Keeps failures, pending examples, prints and totals; drops progress and passing examples",
  exclusive = true,
  commands = { "rspec" },
  sniff = { [[^[0-9]+ examples?, [0-9]+ failures?(,|$)]] },
  composable = true,
  apply = function(run)
    return reporters.within(without_tree(pando.lines(run.output)), OWN, shorten)
  end,
  check = check,
  tests = {
    {
      name = "failures, prints and a pending example",
      command = "rspec",
      exit_code = 1,
      input = [[
F*.rate is 21
..F..using cached rates
..

Pending: (Failures listed here are expected and do not affect your suite's status)

  1) Cart rounds
     # Not yet implemented
     # ./spec/cart_spec.rb:11

Failures:

  1) Cart has an owner
     Failure/Error: it("has an owner") { nil.email }

     NoMethodError:
       undefined method `email' for nil:NilClass

         it("has an owner") { nil.email }
                                 ^^^^^^
     # ./spec/cart_spec.rb:10:in `block (2 levels) in <top (required)>'

  2) Cart with items adds tax
     Failure/Error: it("adds tax") { expect(100).to eq(121) }

       expected: 121
            got: 100

       (compared using ==)
     # ./spec/cart_spec.rb:8:in `block (3 levels) in <top (required)>'

Finished in 0.0522 seconds (files took 0.36227 seconds to load)
10 examples, 2 failures, 1 pending

Failed examples:

rspec ./spec/cart_spec.rb:10 # Cart has an owner
rspec ./spec/cart_spec.rb:8 # Cart with items adds tax

]],
      expected = [[
F*.rate is 21
..F..using cached rates
Pending:
  1) Cart rounds
     # Not yet implemented
     # ./spec/cart_spec.rb:11
Failures:
  1) Cart has an owner
     Failure/Error: it("has an owner") { nil.email }
     NoMethodError:
       undefined method `email' for nil:NilClass
         it("has an owner") { nil.email }
     # ./spec/cart_spec.rb:10:in `block (2 levels) in <top (required)>'
  2) Cart with items adds tax
     Failure/Error: it("adds tax") { expect(100).to eq(121) }
       expected: 121
            got: 100
     # ./spec/cart_spec.rb:8:in `block (3 levels) in <top (required)>'
10 examples, 2 failures, 1 pending
Failed examples:
rspec ./spec/cart_spec.rb:10 # Cart has an owner
rspec ./spec/cart_spec.rb:8 # Cart with items adds tax
]],
      check = { passed = false, count = 9, failures = { "Cart has an owner", "Cart with items adds tax" } },
    },
    {
      name = "the documentation format, with a print",
      command = "rspec -fd --order rand:1 spec/tax_spec.rb",
      input = [[

Randomized with seed 1

Tax
  is flat
  abroad
    is free
using cached rates
    warns
    is zero

Finished in 0.00139 seconds (files took 0.17278 seconds to load)
4 examples, 0 failures

Randomized with seed 1

]],
      expected = [[

Randomized with seed 1

using cached rates
4 examples, 0 failures
Randomized with seed 1
]],
      check = { passed = true, count = 4, selection = { "spec/tax_spec.rb" } },
    },
    {
      name = "a file that does not load",
      command = "bundle exec rspec broken_spec.rb || true",
      input = [[

An error occurred while loading ./broken_spec.rb.
Failure/Error: require "missing"

LoadError:
  cannot load such file -- missing
# ./broken_spec.rb:1:in `<top (required)>'
No examples found.


Finished in 0.00003 seconds (files took 0.28053 seconds to load)
0 examples, 0 failures, 1 error occurred outside of examples

]],
      check = { passed = false, count = 0 },
    },
    {
      name = "equal failures share an entry",
      command = "rspec",
      exit_code = 1,
      input = [[
FF

Failures:

  1) Cart reads
     Failure/Error: Db.open
       no database
     # ./spec/cart_spec.rb:3

  2) Cart writes
     Failure/Error: Db.open
       no database
     # ./spec/cart_spec.rb:3

2 examples, 2 failures
]],
      expected = [[
Failures:
  1) Cart reads
     Failure/Error: Db.open
       no database
     # ./spec/cart_spec.rb:3
  The same failure in Cart writes
2 examples, 2 failures
]],
    },
  },
}
