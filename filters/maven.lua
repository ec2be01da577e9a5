local diagnostics = require("pando.diagnostics")
local pando = require("pando")
local tests = require("pando.tests")

local INFO = {
  [=[-{3,}(?:[<\[] .* [>\]]-+| \S+ \(.*\) @ \S+ ---)?$]=],
  [[Scanning for projects|Reactor (?:Build Order|Summary)|Total time: |Finished at: | T E S T S$|Results:$]],
  [[Building [^:]+$|\S.*  \[(?:pom|jar|war)\]$|.* SUCCESS \[.*\]$|Download(?:ing|ed) from |Deleting /]],
  [[skip non existing |Using '\S+' encoding|Copying [0-9]+ resource|Changes detected - |Nothing to compile]],
  [[Compiling [0-9]+ source file|Running \S+$|Tests run: [0-9]+, Failures: 0, Errors: 0, Skipped: 0, Time ]],
}
local NOISE = pando.regex({
  [[^\[(?:INFO|WARNING|ERROR)\] *$]],
  [[^\[INFO\] (?:]] .. table.concat(INFO, "|") .. ")",
  [[^\[ERROR\] (?:To see the full stack trace|Re-run Maven using|For more information about the errors)]],
  [[^\[ERROR\] (?:-> \[Help 1\]$|\[Help [0-9]+\] http|Please refer to dump files)]],
  [[^Download(?:ing|ed) from \S+: |^Progress \([0-9]+\): ]],
})
local FLAGS = {
  ignore = "^clean$",
  neutral = { "-B", "--batch-mode", "-q", "--quiet", "-o", "--offline", "-e", "-X", "-U", "-ntp", "-fae", "-T" },
  widening = { "-am", "--also-make" },
  valued = { "-pl", "--projects", "-f", "--file", "-P", "-s", "-T", "-rf" },
}

local function apply(run)
  local kept, seen, repeating = {}, {}, false
  for _, line in ipairs(pando.lines(run.output)) do
    local level, text = line:match("^%[(%u+)%] (.*)")
    text = pando.trim(text or line)
    -- After the result, Maven prints the compiler's errors a second time.
    repeating = repeating and (level == "ERROR" or level == nil and line:find("^  "))
    local is_repeat = seen[text] and (repeating or level == "WARNING")
    if not is_repeat and not NOISE:test(line) then
      kept[#kept + 1] = level and line:gsub(" %-> %[Help 1%]$", "") or line
    end
    seen[text] = true
    repeating = repeating or level == "ERROR" and text:find("^Failed to execute goal .*Compilation failure")
  end
  return pando.join(kept)
end

local function read_tests(output)
  local counts, summary, failures = tests.counts(""), nil, {}
  local totals = [[(?m)^(?:\[[A-Z]+\] )?Tests run: [0-9]+(?:, (?:Failures|Errors|Skipped|Flakes): [0-9]+)+$]]
  for _, line in ipairs(pando.regex(totals):all(output)) do
    counts, summary = tests.counts(line[1], counts), line[1]
  end
  for _, name in ipairs(pando.regex([[(?m)^(?:\[ERROR\] )?(\S+) +(?:-- )?Time elapsed: .*<<< ]]):all(output)) do
    failures[#failures + 1] = name[1]
  end
  local none_ran = pando.regex([[(?m)^\[INFO\] (?:No tests to run|Tests are skipped)]]):test(output)
  return {
    summary = summary,
    count = (summary or none_ran) and counts.run - counts.skipped or nil,
    failed = counts.failures + counts.errors > 0,
    failures = failures,
  }
end

local function check(run)
  local words, output = table.concat(run.argv, " ") .. " ", pando.plain(run.output)
  local function has(goals)
    return pando.regex(" (?:" .. goals .. ") "):test(words)
  end
  local testing = has("test|verify|integration-test|surefire:test")
    and not has([[-D(?:skipTests|maven\.test\.skip)(?:=true)?]])
  local builds = has("test|verify|[a-z]+[:-]test|(?:test-)?compile|package|install")
  local linting = has("[a-z]+:check")
  if run.argv[1]:find("^mvn") and not (linting or builds) then
    return nil
  end
  local report = diagnostics.check(run, {
    kind = linting and "lint" or "build",
    tool = testing and "maven test" or linting and "maven lint" or "maven build",
    failure = [[^\[INFO\] BUILD FAILURE|^\[ERROR\] (?:Failed to execute|COMPILATION ERROR|Tests run:|Re-run Maven)]],
    success = [[^\[INFO\] BUILD SUCCESS]],
    summary = [[^\[INFO\] BUILD (?:SUCCESS|FAILURE)]],
    flags = FLAGS,
  })
  local results = read_tests(output)
  if not report or not (testing or results.summary) then
    return report
  end
  results.tool, results.failed = report.tool, results.failed or report.passed == false
  local tested = tests.check(run, results)
  -- One module's tests may pass before the next module fails, so only the end of the build tells.
  if tested.passed and not report.passed then
    tested.passed = nil
  end
  tested.selection = report.selection
  return tested
end

---@type pando.Filter
return {
  kind = "filter",
  name = "maven",
  description = "Keeps Maven's errors, test failures and result, without progress, help text and repeats",
  commands = { "mvn", "mvnw" },
  sniff = { [[^\[INFO\] (?:Scanning for projects\.\.\.|BUILD (?:SUCCESS|FAILURE))$]] },
  composable = true,
  runner = true,
  apply = apply,
  check = check,
  tests = {
    {
      name = "failing tests",
      command = "mvn -B test",
      exit_code = 1,
      input = [[
[INFO] --- maven-surefire-plugin:2.22.3:test (default-test) @ bank ---
[INFO] 
[INFO] -------------------------------------------------------
[INFO]  T E S T S
[INFO] -------------------------------------------------------
[INFO] Running AccountTest
[ERROR] Tests run: 4, Failures: 1, Errors: 1, Skipped: 1, Time elapsed: 0.16 s <<< FAILURE! - in AccountTest
[ERROR] parses(AccountTest)  Time elapsed: 0.024 s  <<< ERROR!
java.lang.NumberFormatException: For input string: "x"
	at AccountTest.parses(AccountTest.java:5)

[ERROR] rounds(AccountTest)  Time elapsed: 0.001 s  <<< FAILURE!
java.lang.AssertionError: expected:<5> but was:<4>
	at AccountTest.rounds(AccountTest.java:4)

[INFO] 
[INFO] Results:
[INFO] 
[ERROR] Failures: 
[ERROR]   AccountTest.rounds:4 expected:<5> but was:<4>
[ERROR] Errors: 
[ERROR]   AccountTest.parses:5 » NumberFormat For input string: "x"
[INFO] 
[ERROR] Tests run: 4, Failures: 1, Errors: 1, Skipped: 1
[INFO] 
[INFO] ------------------------------------------------------------------------
[INFO] BUILD FAILURE
[INFO] ------------------------------------------------------------------------
[INFO] Total time:  14.020 s
[INFO] Finished at: 2026-12-25T08:48:54Z
[INFO] ------------------------------------------------------------------------
[ERROR] Failed to execute goal org.apache.maven.plugins:maven-surefire-plugin:2.22.3:test (default-test) on project bank: There are test failures.
[ERROR] 
[ERROR] Please refer to /srv/app/target/surefire-reports for the individual test results.
[ERROR] Please refer to dump files (if any exist) [date].dump, [date]-jvmRun[N].dump and [date].dumpstream.
[ERROR] -> [Help 1]
[ERROR] 
[ERROR] To see the full stack trace of the errors, re-run Maven with the -e switch.
[ERROR] Re-run Maven using the -X switch to enable full debug logging.
[ERROR] 
[ERROR] For more information about the errors and possible solutions, please read the following articles:
[ERROR] [Help 1] http://cwiki.apache.org/confluence/display/MAVEN/MojoFailureException
]],
      expected = [[
[ERROR] Tests run: 4, Failures: 1, Errors: 1, Skipped: 1, Time elapsed: 0.16 s <<< FAILURE! - in AccountTest
[ERROR] parses(AccountTest)  Time elapsed: 0.024 s  <<< ERROR!
java.lang.NumberFormatException: For input string: "x"
	at AccountTest.parses(AccountTest.java:5)

[ERROR] rounds(AccountTest)  Time elapsed: 0.001 s  <<< FAILURE!
java.lang.AssertionError: expected:<5> but was:<4>
	at AccountTest.rounds(AccountTest.java:4)

[ERROR] Failures: 
[ERROR]   AccountTest.rounds:4 expected:<5> but was:<4>
[ERROR] Errors: 
[ERROR]   AccountTest.parses:5 » NumberFormat For input string: "x"
[ERROR] Tests run: 4, Failures: 1, Errors: 1, Skipped: 1
[INFO] BUILD FAILURE
[ERROR] Failed to execute goal org.apache.maven.plugins:maven-surefire-plugin:2.22.3:test (default-test) on project bank: There are test failures.
[ERROR] Please refer to /srv/app/target/surefire-reports for the individual test results.
]],
      check = { kind = "test", passed = false, count = 3, failures = { "parses(AccountTest)", "rounds(AccountTest)" } },
    },
    {
      name = "a package whose tests pass",
      command = "mvn -B package -Dtest=AccountTest#adds",
      input = [[
[INFO] Scanning for projects...
[INFO] 
[INFO] --------------------------< com.example:bank >--------------------------
[INFO] Building bank 1.0
[INFO] --------------------------------[ jar ]---------------------------------
[INFO] 
[INFO] --- maven-surefire-plugin:2.22.3:test (default-test) @ bank ---
[INFO] 
[INFO] -------------------------------------------------------
[INFO]  T E S T S
[INFO] -------------------------------------------------------
[INFO] Running AccountTest
[INFO] Tests run: 1, Failures: 0, Errors: 0, Skipped: 0, Time elapsed: 0.164 s - in AccountTest
[INFO] 
[INFO] Results:
[INFO] 
[INFO] Tests run: 1, Failures: 0, Errors: 0, Skipped: 0
[INFO] 
[INFO] 
[INFO] --- maven-jar-plugin:3.3.0:jar (default-jar) @ bank ---
[INFO] Building jar: /srv/app/target/bank-1.0.jar
[INFO] ------------------------------------------------------------------------
[INFO] BUILD SUCCESS
[INFO] ------------------------------------------------------------------------
[INFO] Total time:  12.680 s
[INFO] Finished at: 2026-12-25T08:49:10Z
[INFO] ------------------------------------------------------------------------
]],
      expected = [[
[INFO] Tests run: 1, Failures: 0, Errors: 0, Skipped: 0
[INFO] Building jar: /srv/app/target/bank-1.0.jar
[INFO] BUILD SUCCESS
]],
      check = { kind = "test", tool = "maven build", passed = true, count = 1 },
    },
    {
      name = "compiler errors are shown once",
      command = "mvn -B compile",
      exit_code = 1,
      input = [[
[INFO] --- maven-compiler-plugin:3.10.1:compile (default-compile) @ bank ---
[INFO] Changes detected - recompiling the module!
[WARNING] File encoding has not been set, using platform encoding UTF-8, i.e. build is platform dependent!
[INFO] Compiling 2 source files to /srv/app/target/classes
[INFO] -------------------------------------------------------------
[ERROR] COMPILATION ERROR : 
[INFO] -------------------------------------------------------------
[ERROR] /srv/app/src/main/java/Bad.java:[3,3] cannot find symbol
  symbol:   class BigDecimal
  location: class Bad
[ERROR] /srv/app/src/main/java/Bad.java:[4,33] incompatible types: int cannot be converted to java.lang.String
[INFO] 2 errors 
[INFO] -------------------------------------------------------------
[INFO] ------------------------------------------------------------------------
[INFO] BUILD FAILURE
[INFO] ------------------------------------------------------------------------
[INFO] Total time:  0.823 s
[INFO] Finished at: 2026-12-25T08:49:26Z
[INFO] ------------------------------------------------------------------------
[ERROR] Failed to execute goal org.apache.maven.plugins:maven-compiler-plugin:3.10.1:compile (default-compile) on project bank: Compilation failure: Compilation failure: 
[ERROR] /srv/app/src/main/java/Bad.java:[3,3] cannot find symbol
[ERROR]   symbol:   class BigDecimal
[ERROR]   location: class Bad
[ERROR] /srv/app/src/main/java/Bad.java:[4,33] incompatible types: int cannot be converted to java.lang.String
[ERROR] -> [Help 1]
[ERROR] 
[ERROR] To see the full stack trace of the errors, re-run Maven with the -e switch.
[ERROR] Re-run Maven using the -X switch to enable full debug logging.
[ERROR] 
[ERROR] For more information about the errors and possible solutions, please read the following articles:
[ERROR] [Help 1] http://cwiki.apache.org/confluence/display/MAVEN/MojoFailureException
]],
      expected = [[
[WARNING] File encoding has not been set, using platform encoding UTF-8, i.e. build is platform dependent!
[ERROR] COMPILATION ERROR : 
[ERROR] /srv/app/src/main/java/Bad.java:[3,3] cannot find symbol
  symbol:   class BigDecimal
  location: class Bad
[ERROR] /srv/app/src/main/java/Bad.java:[4,33] incompatible types: int cannot be converted to java.lang.String
[INFO] 2 errors 
[INFO] BUILD FAILURE
[ERROR] Failed to execute goal org.apache.maven.plugins:maven-compiler-plugin:3.10.1:compile (default-compile) on project bank: Compilation failure: Compilation failure: 
]],
      check = { kind = "build", passed = false, summary = "[INFO] BUILD FAILURE" },
    },
    {
      name = "no tests is no pass",
      command = "mvn -B clean test",
      input = [[
[INFO] --- maven-surefire-plugin:2.22.3:test (default-test) @ bank ---
[INFO] No tests to run.
[INFO] ------------------------------------------------------------------------
[INFO] BUILD SUCCESS
[INFO] ------------------------------------------------------------------------
[INFO] Total time:  4.231 s
[INFO] Finished at: 2026-12-25T08:58:20Z
[INFO] ------------------------------------------------------------------------
]],
      expected = [[
[INFO] No tests to run.
[INFO] BUILD SUCCESS
]],
      check = { kind = "test", passed = "none", count = 0 },
    },
  },
}
