local frames = require("pando.frames")
local pando = require("pando")
local reporters = require("pando.reporters")
local tests = require("pando.tests")

local OWN = pando.regex({
  [[^JUnit version 4|^OK \([0-9]+ tests?\)$|^Tests run: [0-9]+,  Failures: ]],
  [[^Thanks for using JUnit!|^╷$|^(├─|└─|\+--|'--) JUnit |^\[ +[0-9]+ (tests|containers) ]],
})
local NOISE = pando.regex({
  [[^JUnit version 4|^\.[.EI]*$|^Time: [0-9.,]+$|^FAILURES!!!$]],
  [[^Thanks for using JUnit!|^╷$|^[ │|]*(├─|└─|\+--|'--) .* (✔|\[OK\])$]],
  [[^Test run finished after [0-9]+ ms$]],
  [[^\[ +([0-9]+ (containers (found|started|successful)|tests started)) +\]$]],
  [[^\[ +(0 (containers [a-z]+|tests (skipped|aborted))) +\]$]],
  [[^    (Method|Class)Source \[className = |^       \[\.\.\.\]$]],
})
-- The console launcher leaves out the `at`.
local FRAME = pando.regex([[^ {7}(?:[a-z.]+/)?([^\s(/]+)\([^()]*\)$]])
local TOTAL = pando.regex([[^\[ +([0-9]+) (tests successful|tests failed|containers failed) +\]$]])

local function shorten(lines)
  lines = reporters.without_library_frames(pando.without(lines, NOISE), "jvm", FRAME)
  for i, line in ipairs(lines) do
    lines[i] = line:find("^%[ +%d+ %l+ %l+ +%]$") and line:match("%d+ %l+ %l+") or line
  end
  return frames.fold(lines)
end

local function check(run)
  local results, saw_containers, in_failures = { failures = {} }, false, false
  for _, line in ipairs(pando.lines(run.output)) do
    local number, what = TOTAL:match(line)
    if what == "containers failed" then
      saw_containers, results.failed = true, results.failed or number ~= "0"
    elseif what then
      results.count = (results.count or 0) + tonumber(number)
      if what == "tests failed" and number ~= "0" then
        results.failed, results.summary = true, line
      elseif what == "tests successful" and saw_containers and not results.failed then
        -- A class whose set-up throws fails no test, so a pass takes the count of containers too.
        results.summary = line
      end
    elseif line:find("^OK %(%d+ tests?%)$") or line:find("^Tests run: %d+,  Failures: ") then
      results.count, results.summary = (results.count or 0) + tonumber(line:match("%d+")), line
      results.failed = results.failed or line:find("^Tests run")
    elseif line:find("^There %a+ %d+ failures?:$") or line:find("^Failures %(%d+%):$") then
      in_failures, results.failed = true, true
    elseif in_failures then
      results.failures[#results.failures + 1] = line:match("^%d+%) (.+%))$") or line:match("^  JUnit %a+:(.+)")
    end
  end
  return tests.check(run, results)
end

---@type pando.Filter
return {
  kind = "filter",
  name = "junit",
  description = "Keeps the failures and totals of JUnit 4's JUnitCore and JUnit 5's console launcher",
  sniff = { [[^JUnit version 4\.|^Tests run: [0-9]+,  Failures: [0-9]+$]], [[^\[ +[0-9]+ tests (found|failed) +\]$]] },
  composable = true,
  apply = function(run)
    return reporters.within(pando.lines(run.output), OWN, shorten)
  end,
  check = check,
  tests = {
    {
      name = "JUnit 4, with a print and a cause",
      command = "java -cp 'out:lib/*' org.junit.runner.JUnitCore shop.Cart4Test",
      exit_code = 1,
      input = [[
JUnit version 4.13.2
..EI.rate is 21
E
Time: 0.025
There were 2 failures:
1) addsTax(shop.Cart4Test)
java.lang.AssertionError: expected:<121> but was:<100>
	at org.junit.Assert.fail(Assert.java:89)
	at org.junit.Assert.failNotEquals(Assert.java:835)
	at org.junit.Assert.assertEquals(Assert.java:647)
	at org.junit.Assert.assertEquals(Assert.java:633)
	at shop.Cart4Test.addsTax(Cart4Test.java:5)
2) hasOwner(shop.Cart4Test)
java.lang.IllegalStateException: no customer
	at shop.Cart4Test.hasOwner(Cart4Test.java:6)
	... 32 trimmed
Caused by: java.lang.NumberFormatException: For input string: "x"
	at java.base/java.lang.NumberFormatException.forInputString(NumberFormatException.java:67)
	at java.base/java.lang.Integer.parseInt(Integer.java:668)
	at java.base/java.lang.Integer.parseInt(Integer.java:786)
	... 34 more

FAILURES!!!
Tests run: 3,  Failures: 2

]],
      expected = [[
..EI.rate is 21
E
There were 2 failures:
1) addsTax(shop.Cart4Test)
java.lang.AssertionError: expected:<121> but was:<100>
	... 4 library frames
	at shop.Cart4Test.addsTax(Cart4Test.java:5)
2) hasOwner(shop.Cart4Test)
java.lang.IllegalStateException: no customer
	at shop.Cart4Test.hasOwner(Cart4Test.java:6)
	... 32 trimmed
Caused by: java.lang.NumberFormatException: For input string: "x"
	at java.base/java.lang.NumberFormatException.forInputString(NumberFormatException.java:67)
	... 2 library frames
	... 34 more
Tests run: 3,  Failures: 2
]],
      check = { passed = false, count = 3, failures = { "addsTax(shop.Cart4Test)", "hasOwner(shop.Cart4Test)" } },
    },
    {
      name = "a failure in the console launcher",
      command = "java -cp 'out:lib/*' org.junit.platform.console.ConsoleLauncher -c shop.CartTest --disable-ansi-colors",
      exit_code = 1,
      input = [[

Thanks for using JUnit! Support its development at https://junit.org/sponsoring

╷
└─ JUnit Jupiter ✔
   └─ CartTest ✔
      ├─ isFree() ✔
      ├─ addsTax() ✘ expected: <121> but was: <100>
      └─ rounds() ↷ not yet

Failures (1):
  JUnit Jupiter:CartTest:addsTax()
    MethodSource [className = 'shop.CartTest', methodName = 'addsTax', methodParameterTypes = '']
    => org.opentest4j.AssertionFailedError: expected: <121> but was: <100>
       org.junit.jupiter.api.AssertionFailureBuilder.build(AssertionFailureBuilder.java:151)
       org.junit.jupiter.api.AssertionFailureBuilder.buildAndThrow(AssertionFailureBuilder.java:132)
       org.junit.jupiter.api.AssertEquals.failNotEqual(AssertEquals.java:197)
       org.junit.jupiter.api.AssertEquals.assertEquals(AssertEquals.java:150)
       org.junit.jupiter.api.AssertEquals.assertEquals(AssertEquals.java:145)
       org.junit.jupiter.api.Assertions.assertEquals(Assertions.java:528)
       shop.CartTest.addsTax(CartTest.java:5)
       java.base/jdk.internal.reflect.NativeMethodAccessorImpl.invoke0(Native Method)
       java.base/jdk.internal.reflect.NativeMethodAccessorImpl.invoke(NativeMethodAccessorImpl.java:77)
       java.base/jdk.internal.reflect.DelegatingMethodAccessorImpl.invoke(DelegatingMethodAccessorImpl.java:43)
       [...]

Test run finished after 520 ms
[         2 containers found      ]
[         0 containers skipped    ]
[         2 containers started    ]
[         0 containers aborted    ]
[         2 containers successful ]
[         0 containers failed     ]
[         3 tests found           ]
[         1 tests skipped         ]
[         2 tests started         ]
[         0 tests aborted         ]
[         1 tests successful      ]
[         1 tests failed          ]

]],
      expected = [[
      ├─ addsTax() ✘ expected: <121> but was: <100>
      └─ rounds() ↷ not yet
Failures (1):
  JUnit Jupiter:CartTest:addsTax()
    => org.opentest4j.AssertionFailedError: expected: <121> but was: <100>
       shop.CartTest.addsTax(CartTest.java:5)
3 tests found
1 tests skipped
1 tests successful
1 tests failed
]],
      check = { passed = false, count = 2, failures = { "CartTest:addsTax()" } },
    },
    {
      name = "the ASCII theme, in colour",
      command = "java -cp 'out:lib/*' org.junit.platform.console.ConsoleLauncher -c shop.TaxTest --details-theme=ascii",
      input = table.concat({
        "",
        "Thanks for using JUnit! Support its development at https://junit.org/sponsoring",
        "",
        "\27[36m.\27[0m",
        "\27[36m'--\27[0m \27[36mJUnit Jupiter\27[0m \27[32m[OK]\27[0m",
        "\27[36m  '--\27[0m \27[36mTaxTest\27[0m \27[32m[OK]\27[0m",
        "\27[36m    +--\27[0m \27[34misFlat()\27[0m \27[32m[OK]\27[0m",
        "\27[36m    '--\27[0m \27[34misZero()\27[0m \27[32m[OK]\27[0m",
        "",
        "Test run finished after 444 ms",
        "[         2 containers found      ]",
        "[         0 containers skipped    ]",
        "[         2 containers started    ]",
        "[         0 containers aborted    ]",
        "[         2 containers successful ]",
        "[         0 containers failed     ]",
        "[         2 tests found           ]",
        "[         0 tests skipped         ]",
        "[         2 tests started         ]",
        "[         0 tests aborted         ]",
        "[         2 tests successful      ]",
        "[         0 tests failed          ]",
        "",
        "",
      }, "\n"),
      expected = [[
2 tests found
2 tests successful
0 tests failed
]],
      check = { passed = true, count = 2 },
    },
    {
      name = "JUnit 4 passes",
      command = "java -cp 'out:lib/*' org.junit.runner.JUnitCore 'shop.Cart4Test$Ok'",
      input = [[
JUnit version 4.13.2
..
Time: 0.014

OK (2 tests)

]],
      expected = [[
OK (2 tests)
]],
      check = { passed = true, count = 2, summary = "OK (2 tests)" },
    },
  },
}
