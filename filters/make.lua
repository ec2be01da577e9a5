local diagnostics = require("pando.diagnostics")
local pando = require("pando")

local COMPILER = [[^(?:ccache )?(?:\S*[/-])?(?:gcc|g\+\+|cc|c\+\+|clang|clang\+\+)(?:-[0-9]+)? (?:.* )?-[co] ]]
local NOISE = pando.regex({
  COMPILER,
  [[^(?:\S*[/-])?(?:ar -?[a-zD]+ \S+\.a |ranlib \S+\.a$)]],
  [[^mkdir -p \S+$]],
  [[^(?:\S*/(?:ba)?sh )?\S*libtool +(?:--\S+ +)*--mode=(?:compile|link) |^libtool: (?:compile|link): +(?:\( )?\S+ +\S*[-./]\S*(?: |$)]],
  [[^mv -f \S*\.deps/\S+ \S+$|^depbase=`echo |^Making all in \S+$|^g?make  all-(?:am|recursive)$]],
  [[^  (?:CC|CXX|CCLD|CXXLD|AR|LD) {2,}\S+$]],
  [[^g?make(?:\[[0-9]+\])?: Target '[^']+' not remade because of errors\.$]],
  [[^g?make\[[0-9]+\]: (?:Nothing to be done for |\*\*\* \[CMakeFiles/Makefile2:)]],
})
local FOLDER = pando.regex([[^g?make(?:\[[0-9]+\])?: (Entering|Leaving) directory ]])
local BAD_COMMAND = pando.regex([[^(?:\S*[/-])?(?:ld|ld\.[a-z]+|gcc|g\+\+|cc|c\+\+|cc1|cc1plus|clang|clang\+\+): ]])
local DRY_RUN = { "-n", "--dry-run", "--just-print", "-p", "--print-data-base", "-q", "--question", "-t", "--touch" }
local FLAGS = {
  ignore = [[^(?:-j[0-9]*|--jobs.*|[0-9]+|\$\(nproc\)|-j\$\(nproc\)|clean|V=1|VERBOSE=1)$]],
  neutral = { "-s", "--silent", "-k", "--keep-going", "-B", "--always-make", "-w", "--no-print-directory" },
  valued = { "-C", "--directory", "-f", "--file", "-I", "-o", "-W" },
  everything = { "all" },
}

local function is_dry_run(run)
  return run.argv[1]:find("make$") and pando.has_flag(run.argv, unpack(DRY_RUN))
end

local function apply(run)
  if is_dry_run(run) or pando.set(run.argv)["V=1"] or run.command:find("VERBOSE=1", 1, true) then
    return run.output
  end
  local lines, kept, folders, named = pando.lines(run.output), {}, {}, nil
  for i, line in ipairs(lines) do
    local move = FOLDER:match(line)
    if move == "Entering" then
      table.insert(folders, line)
    elseif move then
      table.remove(folders)
    elseif not NOISE:test(line) or BAD_COMMAND:test(lines[i + 1] or "") then
      -- Paths in messages are relative to the folder, so it is named when something is said there.
      kept[#kept + 1] = folders[#folders] ~= named and folders[#folders] or nil
      kept[#kept + 1], named = line, folders[#folders]
    end
  end
  return pando.join(kept)
end

local function targets_of(argv)
  local targets, valued = {}, pando.set(FLAGS.valued)
  for i = 2, #argv do
    if not (valued[argv[i - 1]] or argv[i]:find("^%-") or argv[i]:find("=") or tonumber(argv[i])) then
      targets[#targets + 1] = argv[i]
    end
  end
  return table.concat(targets, " ")
end

local function kind_of(targets, output)
  local function has(pattern)
    return pando.regex([[(?:^|[ _:-])(?:]] .. pattern .. [[)(?:$|[ _:-])]]):test(targets)
  end
  if has("watch|serve|install|deploy") or targets == "run" or targets:find("^clean[_-]%S+$") then
    return nil
  elseif has("lint|vet|clippy|mypy|typecheck|shellcheck|(?:fmt|format|type|style)[_-]check|check[_-][a-z]+") then
    return has("tests?") and "test" or "lint"
  elseif has("tests?|unittests?|check|specs?|e2e") and not has("(?:build|compile|clean)[_-]tests?") then
    return "test"
  elseif targets == "" or has([[all|build|compile|debug|\S+\.(?:o|a|so)]]) then
    return "build"
  end
  return pando.regex("(?m)" .. COMPILER):test(output) and "build" or nil
end

local function check(run)
  local output = pando.plain(run.output)
  local kind = run.argv[1]:find("make$") and not is_dry_run(run) and kind_of(targets_of(run.argv), output)
  local no_such_target = pando.regex([[(?m)^g?make: \*\*\* No (?:rule to make target '[^']*'\.|targets )]])
  if not kind or no_such_target:test(output) then
    return nil
  end
  local failure = [[^g?make(?:\[[0-9]+\])?: \*\*\* |^\S+:[0-9]+: \*\*\* ]]
  local report = diagnostics.check(run, {
    kind = kind,
    tool = "make " .. kind,
    failure = failure,
    summary = failure,
    flags = FLAGS,
  })
  -- Make also exits with 0 when it ran nothing, or was told to ignore a failure.
  local unproven = pando.regex([[(?m)^g?make: (?:Nothing to be done|\S+ is up to date)|^g?make.* \(ignored\)$]])
  if report and report.passed and kind ~= "build" and unproven:test(output) then
    report.passed = nil
  end
  return report
end

---@type pando.Filter
return {
  kind = "filter",
  name = "make",
  description = "Drops echoed compiler commands, and folders in which nothing was said",
  commands = { "make", "gmake" },
  sniff = { [[^g?make(?:\[[0-9]+\])?: (?:Entering directory|\*\*\*) ]] },
  composable = true,
  runner = true,
  apply = apply,
  check = check,
  tests = {
    {
      name = "a failed link keeps its command and its folder",
      command = "make",
      exit_code = 2,
      input = [[
make -C src -f ../Makefile app
make[1]: Entering directory '/srv/app/src'
cc -Wall   -c -o ok.o ok.c
cc -Wall   -c -o main.o main.c
main.c: In function ‘main’:
main.c:1:38: warning: unused variable ‘spare’ [-Wunused-variable]
    1 | int gone(void); int main(void) { int spare; return gone(); }
      |                                      ^~~~~
cc -o app ok.o main.o
/usr/bin/ld: main.o: in function `main':
main.c:(.text+0x5): undefined reference to `gone'
collect2: error: ld returned 1 exit status
make[1]: *** [../Makefile:4: app] Error 1
make[1]: Leaving directory '/srv/app/src'
make: *** [Makefile:2: all] Error 2
]],
      expected = [[
make -C src -f ../Makefile app
make[1]: Entering directory '/srv/app/src'
main.c: In function ‘main’:
main.c:1:38: warning: unused variable ‘spare’ [-Wunused-variable]
    1 | int gone(void); int main(void) { int spare; return gone(); }
      |                                      ^~~~~
cc -o app ok.o main.o
/usr/bin/ld: main.o: in function `main':
main.c:(.text+0x5): undefined reference to `gone'
collect2: error: ld returned 1 exit status
make[1]: *** [../Makefile:4: app] Error 1
make: *** [Makefile:2: all] Error 2
]],
      check = { kind = "build", passed = false },
    },
    {
      name = "the target names the kind of check",
      command = "make -j 4 test",
      input = [[
cc -Wall   -c -o src/ok.o src/ok.c
3 checks ok
]],
      expected = [[
3 checks ok
]],
      check = { kind = "test", passed = true, selection = { "test" } },
    },
    {
      name = "a pipe hides the result",
      command = "make test 2>&1 | tail",
      input = [[
cc -Wall   -c -o src/ok.o src/ok.c
3 checks ok
]],
      expected = [[
3 checks ok
]],
      check = { kind = "test", passed = "none" },
    },
    {
      name = "an ignored failure is no pass",
      command = "make lint",
      input = [[
false
make: [Makefile:9: lint] Error 1 (ignored)
]],
      check = { kind = "lint", passed = "none" },
    },
    {
      name = "a dry run is left alone",
      command = "make -n test",
      input = [[
cc -Wall   -c -o src/ok.o src/ok.c
echo 3 checks ok
]],
      expected = [[
cc -Wall   -c -o src/ok.o src/ok.c
echo 3 checks ok
]],
      check = false,
    },
    {
      name = "Automake and Libtool",
      command = "make",
      exit_code = 2,
      input = [[
Making all in src
/bin/bash ../libtool  --tag=CC   --mode=compile gcc -g -MT a.lo -c -o a.lo a.c
libtool: compile:  gcc -g -MT a.lo -c a.c -o a.o
mv -f .deps/a.Tpo .deps/a.Plo
  CC       b.lo
libtool: link: warning: library was moved
libtool: link: cannot find the library libz.la
]],
      expected = [[
libtool: link: warning: library was moved
libtool: link: cannot find the library libz.la
]],
    },
  },
}
