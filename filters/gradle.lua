local diagnostics = require("pando.diagnostics")
local pando = require("pando")

-- Matched against the whole text, so that blank lines go with the noise above them.
local NOISE = pando.regex("(?m)^(?:" .. table.concat({
  [[Welcome to Gradle .*|Here are the highlights of this release:(?:\n - .*)*]],
  [[For more details see \S+release-notes\.html]],
  [[To honour the JVM settings .*|Daemon will be stopped .*|Starting a Gradle Daemon.*]],
  [[Consider enabling configuration cache .*|\[Incubating\] Problems report is available .*]],
  [[> Task \S+|\S.* > .* PASSED|[0-9]+ actionable tasks?: .*]],
  [[You can use '--warning-mode all' .*|For more on this, please refer to \S+ in the Gradle documentation\.]],
  [[FAILURE: Build failed with an exception\.|\* What went wrong:|\* Try:]],
  [[> (?:Run with --(?:stacktrace|info|scan) |Get more help at |Check your code and dependencies ).*]],
}, "|") .. [[)$\n*]])
local IDLE_TASK = pando.regex([[^> Task (\S+) (?:UP-TO-DATE|NO-SOURCE|SKIPPED|FROM-CACHE)$]])
local TEST_TASK = pando.regex([[(?:^|:)(?:test|[a-zA-Z]+Test)$]])
local FLAGS = {
  ignore = "^(?:clean|cleanTest|--rerun|--rerun-tasks)$",
  neutral = {
    "-q",
    "--quiet",
    "-i",
    "--info",
    "-s",
    "--stacktrace",
    "--console",
    "--offline",
    "--no-daemon",
    "--continue",
  },
  valued = { "--tests", "-x", "--exclude-task", "-p", "--project-dir", "--console" },
}

local function apply(run)
  local kept, seen, repeating = {}, {}, false
  for _, line in ipairs(pando.lines(NOISE:replace(pando.plain(run.output), ""))) do
    local idle, text = IDLE_TASK:match(line), pando.trim(line)
    repeating = repeating and line:find("^  ")
    -- That tests did not run is news. That resources did not change is not.
    if not (idle and not TEST_TASK:test(idle)) and not (repeating and seen[text]) then
      kept[#kept + 1] = line
    end
    seen[text] = true
    repeating = repeating or line == "> Compilation failed; see the compiler output below."
  end
  return pando.join(kept)
end

local function kind_of(argv)
  local kind, valued = nil, pando.set(FLAGS.valued)
  local lint = pando.regex([[(?:^|:)(?:lint|checkstyle|detekt|pmd|spotbugs)[A-Za-z]*$|[a-z]Check$]])
  local build = pando.regex([[(?:^|:)(?:build|check|jar|classes|testClasses|(?:assemble|compile)[A-Za-z]*)$]])
  for i = 2, #argv do
    local task = valued[argv[i - 1]] and "" or argv[i]
    if TEST_TASK:test(task) and task ~= "cleanTest" then
      return "test"
    end
    kind = build:test(task) and "build" or kind or lint:test(task) and "lint"
  end
  return kind
end

-- Gradle counts tests only when some fail. Otherwise its task lines tell whether there were any.
local function add_tests(report, output)
  local ran, idle = false, false
  report.failures = {}
  for _, found in ipairs(pando.regex([[(?m)^> Task (\S+) ?(.*)]]):all(output)) do
    if TEST_TASK:test(found[1]) then
      local is_idle = found[2] == "NO-SOURCE" or found[2] == "SKIPPED"
      ran, idle = ran or not is_idle, idle or is_idle
    end
  end
  for _, found in ipairs(pando.regex([[(?m)^([^>\s].* > .*) FAILED$]]):all(output)) do
    table.insert(report.failures, found[1])
  end
  for _, found in ipairs(pando.regex([[(?m)^([0-9]+) tests? completed.*?(?:([0-9]+) skipped)?$]]):all(output)) do
    report.count = (report.count or 0) + tonumber(found[1]) - (tonumber(found[2] or "") or 0)
  end
  if ran then
    report.kind = "test"
  elseif idle and report.kind == "test" then
    report.count, report.passed = 0, report.passed and nil
  end
  return report
end

local function check(run)
  local kind = not run.argv[1]:find("^gradle") and "build" or kind_of(run.argv)
  if not kind or pando.has_flag(run.argv, "-m", "--dry-run", "-t", "--continuous") then
    return nil
  end
  local report = diagnostics.check(run, {
    kind = kind,
    tool = "gradle " .. kind,
    failure = [[^(?:BUILD FAILED|FAILURE: )|^.*> .* FAILED$|^[0-9]+ tests? completed, [0-9]+ failed]],
    success = "^BUILD SUCCESSFUL",
    summary = "^BUILD (?:SUCCESSFUL|FAILED)",
    flags = FLAGS,
  })
  return report and add_tests(report, pando.plain(run.output))
end

---@type pando.Filter
return {
  kind = "filter",
  name = "gradle",
  description = "Keeps Gradle's failures and result, without task progress, advice and repeats",
  commands = { "gradle", "gradlew" },
  sniff = { [[^BUILD (?:SUCCESSFUL|FAILED) in [0-9]+]] },
  composable = true,
  runner = true,
  apply = apply,
  check = check,
  tests = {
    {
      name = "failing tests",
      command = "gradle test",
      exit_code = 1,
      input = [[
> Task :compileJava
> Task :processResources NO-SOURCE
> Task :classes
> Task :compileTestJava
> Task :processTestResources NO-SOURCE
> Task :testClasses

> Task :test

AccountTest > parses FAILED
    java.lang.NumberFormatException at AccountTest.java:5

AccountTest > rounds FAILED
    java.lang.AssertionError at AccountTest.java:4

4 tests completed, 2 failed, 1 skipped

> Task :test FAILED

FAILURE: Build failed with an exception.

* What went wrong:
Execution failed for task ':test'.
> There were failing tests. See the report at: file:///srv/app/build/reports/tests/test/index.html

* Try:
> Run with --scan to get full insights from a Build Scan (powered by Develocity).

BUILD FAILED in 27s
3 actionable tasks: 3 executed
]],
      expected = [[
AccountTest > parses FAILED
    java.lang.NumberFormatException at AccountTest.java:5

AccountTest > rounds FAILED
    java.lang.AssertionError at AccountTest.java:4

4 tests completed, 2 failed, 1 skipped

> Task :test FAILED

Execution failed for task ':test'.
> There were failing tests. See the report at: file:///srv/app/build/reports/tests/test/index.html

BUILD FAILED in 27s
]],
      check = {
        kind = "test",
        passed = false,
        count = 3,
        failures = { "AccountTest > parses", "AccountTest > rounds" },
      },
    },
    {
      name = "compiler errors are shown once",
      command = "./gradlew build",
      exit_code = 1,
      input = [[
> Task :compileJava FAILED
/srv/app/src/main/java/Bad.java:3: error: cannot find symbol
  BigDecimal fee;
  ^
  symbol:   class BigDecimal
  location: class Bad
/srv/app/src/main/java/Bad.java:4: error: incompatible types: int cannot be converted to String
  String name(int seq) { return seq; }
                                ^
2 errors
1 warning

[Incubating] Problems report is available at: file:///srv/app/build/reports/problems/problems-report.html

FAILURE: Build failed with an exception.

* What went wrong:
Execution failed for task ':compileJava'.
> Compilation failed; see the compiler output below.
                                  ^
  Note: /srv/app/src/main/java/Bad.java uses unchecked or unsafe operations.
  /srv/app/src/main/java/Bad.java:3: error: cannot find symbol
    BigDecimal fee;
    ^
                                   ^
  2 errors
  1 warning

* Try:
> Check your code and dependencies to fix the compilation error(s)
> Run with --scan to get full insights from a Build Scan (powered by Develocity).

BUILD FAILED in 7s
1 actionable task: 1 executed
]],
      expected = [[
> Task :compileJava FAILED
/srv/app/src/main/java/Bad.java:3: error: cannot find symbol
  BigDecimal fee;
  ^
  symbol:   class BigDecimal
  location: class Bad
/srv/app/src/main/java/Bad.java:4: error: incompatible types: int cannot be converted to String
  String name(int seq) { return seq; }
                                ^
2 errors
1 warning

Execution failed for task ':compileJava'.
> Compilation failed; see the compiler output below.
  Note: /srv/app/src/main/java/Bad.java uses unchecked or unsafe operations.

BUILD FAILED in 7s
]],
      check = { kind = "build", passed = false },
    },
    {
      name = "tests that are up to date",
      command = "gradle test --tests '*adds' | tail",
      input = [[
> Task :compileJava UP-TO-DATE
> Task :processResources NO-SOURCE
> Task :classes UP-TO-DATE
> Task :compileTestJava UP-TO-DATE
> Task :processTestResources NO-SOURCE
> Task :testClasses UP-TO-DATE
> Task :test UP-TO-DATE

BUILD SUCCESSFUL in 12s
]],
      expected = [[
> Task :test UP-TO-DATE

BUILD SUCCESSFUL in 12s
]],
      check = { kind = "test", passed = true },
    },
    {
      name = "no tests is no pass",
      command = "gradle test",
      input = [[
> Task :compileJava UP-TO-DATE
> Task :processResources NO-SOURCE
> Task :classes UP-TO-DATE
> Task :compileTestJava NO-SOURCE
> Task :processTestResources NO-SOURCE
> Task :testClasses UP-TO-DATE
> Task :test NO-SOURCE

BUILD SUCCESSFUL in 19s
1 actionable task: 1 up-to-date
]],
      expected = [[
> Task :test NO-SOURCE

BUILD SUCCESSFUL in 19s
]],
      check = { kind = "test", passed = "none", count = 0 },
    },
  },
}
