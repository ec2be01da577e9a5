local coverage = require("pando.coverage")
local failures = require("pando.failures")
local frames = require("pando.frames")
local pando = require("pando")
local reporters = require("pando.reporters")
local tests = require("pando.tests")

local OWN = pando.regex([[^ ?(PASS|FAIL) +\S|^(Test Suites|Tests|Snapshots|Time): |^Ran all test suites]])
local FAILURE = pando.regex([[^  ● (.+)]])
local NOISE = pando.regex({
  [[^ ?PASS +(\S+ +)?\S+\.[a-z]+( \(.*\))?$|^  ● Console$]],
  [[^Snapshots: +0 total$|^Time: +[0-9.]+ ?m?s|^Ran all test suites]],
  [[^    @@ -[0-9,]+ \+[0-9,]+ @@$|^-+(\|-+)+$]],
  [[^    (Jest failed to parse a file\.|Out of the box Jest|By default "node_modules"|Here's what you can do:)]],
  [[^    (You'll find more details|For information about custom transf|https://jestjs\.io/docs/\S+$|Details:$)]],
  [[^     • (If you (are trying to use|need a custom|simply want to mock)|To have some of your) ]],
})
local CONTEXT = pando.regex([[^ {4,}([0-9]+ \|( .*)?|\|[ \t]*\^+)$]])
local RESULT = pando.regex([[^ +[✓✕○✎√×] ]])
-- stylua: ignore
local FLAGS = {
  neutral = {
    "--verbose", "--silent", "--colors", "--no-colors", "--no-color", "--ci", "--bail", "-b", "--runInBand", "-i",
    "--maxWorkers", "-w", "--coverage", "--no-coverage", "--no-cache", "--forceExit", "--detectOpenHandles",
    "--reporters", "--noStackTrace", "--passWithNoTests", "--testTimeout", "--watchAll=false", "--watch=false",
  },
  valued = { "-t", "--testNamePattern", "-c", "--config", "--maxWorkers", "-w", "--reporters", "--testTimeout" },
}

-- The tree of results stands right below its file's name, and the failures in it are explained after it.
local function without_trees(lines)
  local kept, suites = {}, nil
  for _, line in ipairs(lines) do
    if suites and RESULT:test(line) then
      for _ = 1, suites do
        kept[#kept] = nil
      end
      suites = 0
    else
      kept[#kept + 1] = line
      if line:find("^ ?PASS ") or line:find("^ ?FAIL ") then
        suites = 0
      else
        suites = suites and line:find("^  +%S") and not FAILURE:test(line) and suites + 1 or nil
      end
    end
  end
  return kept
end

-- Of a code frame, only the line marked with `>` stays.
local function without_context(lines)
  local kept, below_mark = {}, false
  for _, line in ipairs(lines) do
    if line:find("^ +> +%d+ |") then
      while kept[1] and CONTEXT:test(kept[#kept]) do
        kept[#kept] = nil
      end
      kept[#kept + 1], below_mark = line, true
    elseif not (below_mark and CONTEXT:test(line)) then
      kept[#kept + 1], below_mark = line, false
    end
  end
  return kept
end

local function fold_failures(lines)
  return failures.fold(lines, {
    name = function(line, at)
      local name = FAILURE:match(line)
      return name == "Test suite failed to run" and (lines[at - 1] or ""):match("^ ?FAIL +(%S+)") or name
    end,
    ends = function(line)
      return line:find("^ ?%S")
    end,
  })
end

local function shorten(lines)
  lines = reporters.without_repeats(without_trees(lines), "Summary of all failing tests", FAILURE)
  return fold_failures(frames.fold(reporters.without(without_context(lines), NOISE)))
end

local function check(run)
  for _, word in ipairs(run.argv) do
    if word == "--watch" or word == "--watchAll" or word == "--listTests" or word == "--showConfig" then
      return nil
    end
  end
  local results, suites, file = { flags = FLAGS, failures = {} }, nil, nil
  for _, line in ipairs(pando.lines(run.output)) do
    local name = file and FAILURE:match(line)
    if line:find("^ ?FAIL ") or line:find("^ ?PASS ") then
      file = line:match("^ ?FAIL +(%S+)")
      results.failed = results.failed or file
    elseif name and name ~= "Console" then
      table.insert(results.failures, name == "Test suite failed to run" and file or name)
    elseif line:find("^Test Suites: ") then
      suites, file = tests.counts(line), nil
      results.failed = results.failed or suites.failed > 0
    elseif line:find("^Tests: +%d") then
      local counts = tests.counts(line)
      results.count = (results.count or 0) + counts.passed + counts.failed
      results.failed = results.failed or counts.failed > 0
      -- A file that does not load fails no test, so this line alone proves no pass.
      results.summary = (suites or results.failed) and line or nil
    elseif line:find("^No tests found") then
      results.count, results.summary = results.count or 0, line
    elseif line:find("^Jest: .*threshold") then
      results.failed = true
    end
  end
  return tests.check(run, results)
end

---@type pando.Filter
return {
  kind = "filter",
  name = "jest",
  description = "Keeps failures, prints and totals; drops passing tests, code frames and library frames",
  exclusive = true,
  commands = { "jest" },
  sniff = { [[^Test Suites: .*[0-9]+ total$]], [[^ ?(PASS|FAIL) +\S+\.(test|spec)\.[cm]?[jt]sx?( \(.*\))?$]] },
  composable = true,
  apply = function(run)
    return reporters.within(coverage.fold(pando.lines(run.output), run), OWN, shorten)
  end,
  check = check,
  tests = {
    {
      name = "a failure, a print and a skipped test",
      command = "jest --verbose cart -t total",
      exit_code = 1,
      input = [[
  console.log
    rate is 21

      at Object.log (cart.test.js:6:15)

FAIL ./cart.test.js
  cart
    ○ skipped has an owner
    total
      ✓ is zero when empty (3 ms)
      ✕ adds tax (16 ms)
      ○ skipped rounds

  ● cart › total › adds tax

    expect(received).toBe(expected) // Object.is equality

    Expected: 121
    Received: 100

       5 |     it("adds tax", () => {
       6 |       console.log("rate is 21");
    >  7 |       expect(total([{ price: 100 }])).toBe(121);
         |                                       ^
       8 |     });
       9 |     it.skip("rounds", () => {});
      10 |   });

      at Object.toBe (cart.test.js:7:39)

Test Suites: 1 failed, 1 total
Tests:       1 failed, 2 skipped, 1 passed, 4 total
Snapshots:   0 total
Time:        0.556 s, estimated 1 s
Ran all test suites matching cart with tests matching "total".
]],
      expected = [[
  console.log
    rate is 21
      at Object.log (cart.test.js:6:15)
FAIL ./cart.test.js
  ● cart › total › adds tax
    expect(received).toBe(expected) // Object.is equality
    Expected: 121
    Received: 100
    >  7 |       expect(total([{ price: 100 }])).toBe(121);
      at Object.toBe (cart.test.js:7:39)
Test Suites: 1 failed, 1 total
Tests:       1 failed, 2 skipped, 1 passed, 4 total
]],
      check = {
        passed = false,
        count = 2,
        failures = { "cart › total › adds tax" },
        selection = { "-t=total", "cart" },
      },
    },
    {
      name = "passing tests under a script",
      command = "npm test",
      input = [[
  console.log
      using cached rates

      at Object.log (tax.test.js:3:60)

PASS ./tax.test.js
  tax
    ✓ is flat (2 ms)
    abroad
      ✓ is zero (20 ms)
      ✓ is slow (404 ms)

Test Suites: 1 passed, 1 total
Tests:       3 passed, 3 total
Snapshots:   0 total
Time:        0.645 s, estimated 1 s
Ran all test suites matching tax.
]],
      expected = [[
  console.log
      using cached rates
      at Object.log (tax.test.js:3:60)
Test Suites: 1 passed, 1 total
Tests:       3 passed, 3 total
]],
      check = { passed = true, count = 3 },
    },
    {
      name = "a file that does not load",
      command = "npx jest broken | cat",
      input = [[
FAIL ./broken.test.js
  ● Test suite failed to run

    Cannot find module './missing' from 'broken.test.js'

    > 1 | require("./missing"); it("x",()=>{})
        | ^
      2 |

      at Resolver._throwModNotFoundError (node_modules/jest-resolve/build/index.js:1031:11)
      at Object.require (broken.test.js:1:1)

Test Suites: 1 failed, 1 total
Tests:       0 total
Snapshots:   0 total
Time:        0.299 s
Ran all test suites matching broken.
]],
      expected = [[
FAIL ./broken.test.js
  ● Test suite failed to run
    Cannot find module './missing' from 'broken.test.js'
    > 1 | require("./missing"); it("x",()=>{})
      ... 1 library frame
      at Object.require (broken.test.js:1:1)
Test Suites: 1 failed, 1 total
Tests:       0 total
]],
      check = { passed = false, count = 0, failures = { "./broken.test.js" } },
    },
    {
      name = "every test filtered out",
      command = "jest tax -t zzz",
      input = [[
Test Suites: 1 skipped, 0 of 1 total
Tests:       3 skipped, 3 total
Snapshots:   0 total
Time:        0.229 s, estimated 1 s
Ran all test suites matching tax with tests matching "zzz".
]],
      check = { passed = "none", count = 0 },
    },
    {
      name = "a tail without the count of files proves no pass",
      command = "jest tax 2>&1 | tail -4",
      input = [[
Tests:       3 passed, 3 total
Snapshots:   0 total
Time:        0.645 s, estimated 1 s
Ran all test suites matching tax.
]],
      check = { passed = "none" },
    },
    {
      name = "equal failures share an entry, a diff keeps its blank line, and coverage its total",
      command = "jest",
      exit_code = 1,
      input = [[
FAIL ./s.test.js
  ✕ receipt (11 ms)
  ✕ sum 1 (1 ms)
  ✕ sum 2 (5 ms)
  ✕ sum 3 (1 ms)

  ● receipt

    expect(received).toBe(expected) // Object.is equality

    - Expected  - 1
    + Received  + 1

      a

    - c
    + b

      1 | const s=require("./s");
    > 2 | test("receipt",()=>expect(s.a()).toBe("a\n\nc"));
        |                                  ^
      3 | test.each([1,2,3])("sum %i",()=>expect(1).toBe(2));
      4 |

      at Object.toBe (s.test.js:2:34)

  ● sum 1

    expect(received).toBe(expected) // Object.is equality

    Expected: 2
    Received: 1

      1 | const s=require("./s");
      2 | test("receipt",()=>expect(s.a()).toBe("a\n\nc"));
    > 3 | test.each([1,2,3])("sum %i",()=>expect(1).toBe(2));
        |                                           ^
      4 |

      at toBe (s.test.js:3:43)

  ● sum 2

    expect(received).toBe(expected) // Object.is equality

    Expected: 2
    Received: 1

      1 | const s=require("./s");
      2 | test("receipt",()=>expect(s.a()).toBe("a\n\nc"));
    > 3 | test.each([1,2,3])("sum %i",()=>expect(1).toBe(2));
        |                                           ^
      4 |

      at toBe (s.test.js:3:43)

  ● sum 3

    expect(received).toBe(expected) // Object.is equality

    Expected: 2
    Received: 1

      1 | const s=require("./s");
      2 | test("receipt",()=>expect(s.a()).toBe("a\n\nc"));
    > 3 | test.each([1,2,3])("sum %i",()=>expect(1).toBe(2));
        |                                           ^
      4 |

      at toBe (s.test.js:3:43)

----------|---------|----------|---------|---------|-------------------
File      | % Stmts | % Branch | % Funcs | % Lines | Uncovered Line #s 
----------|---------|----------|---------|---------|-------------------
All files |      75 |      100 |      50 |   66.66 |                   
 s.js     |      75 |      100 |      50 |   66.66 | 3                 
----------|---------|----------|---------|---------|-------------------
Test Suites: 1 failed, 1 total
Tests:       4 failed, 4 total
Snapshots:   0 total
Time:        0.857 s
Ran all test suites.
]],
      expected = [[
FAIL ./s.test.js
  ● receipt
    expect(received).toBe(expected) // Object.is equality
    - Expected  - 1
    + Received  + 1
      a

    - c
    + b
    > 2 | test("receipt",()=>expect(s.a()).toBe("a\n\nc"));
      at Object.toBe (s.test.js:2:34)
  ● sum 1
    expect(received).toBe(expected) // Object.is equality
    Expected: 2
    Received: 1
    > 3 | test.each([1,2,3])("sum %i",()=>expect(1).toBe(2));
      at toBe (s.test.js:3:43)
  The same failure in 2 more tests:
    sum 2
    sum 3
File | % Stmts | % Branch | % Funcs | % Lines | Uncovered Line #s
All files | 75 | 100 | 50 | 66.66
... 1 more row
Test Suites: 1 failed, 1 total
Tests:       4 failed, 4 total
]],
    },
  },
}
