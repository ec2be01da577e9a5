local diagnostics = require("pando.diagnostics")
local pando = require("pando")

local PROBE = pando.regex([[^-- (?:Detecting|Check for working|Check size of|Looking for|Performing Test) ]])
local NOISE = pando.regex({
  [[^-- (?:The \S+ compiler identification is [A-Z]|(?:Configuring|Generating) done|Up-to-date: )]],
  [[^\[(?: *[0-9]+%|[0-9]+/[0-9]+)\] (?:Building \S+ object|Linking \S+ (?:executable|s[a-z]+ [a-z]+)) \S+$]],
  [[^See also "\S+/CMakeOutput\.log"\.$]],
})
local COMPILER = pando.regex([[^\S+ .* -o \S+\.o(?:bj)? -c \S+$]])

local function is_noise(line, previous, run)
  if PROBE:test(line) then
    -- Probes fail in every healthy project, but may explain why this one does not configure.
    return run.own_exit_code == 0 or not pando.looks_like_error(line) and not line:find("broken$")
  end
  return NOISE:test(line) or previous:find("^FAILED: ") and COMPILER:test(line)
end

local function apply(run)
  if run.argv[2] == "-E" or run.argv[1] == "ninja" and pando.has_flag(run.argv, "-t", "-n") then
    return run.output
  end
  local lines, kept, built = pando.lines(run.output), {}, {}
  local function flush()
    kept[#kept + 1] = built[1] and "Built target " .. table.concat(built, ", ") or nil
    built = {}
  end
  for i, line in ipairs(lines) do
    local target = line:match("^%[ *%d+%%%] Built target (%S+)$")
    if target then
      built[#built + 1] = target
    elseif not is_noise(line, lines[i - 1] or "", run) or i == #lines and line:find("^%[%d+/") then
      flush()
      kept[#kept + 1] = line
    end
  end
  flush()
  return pando.join(kept)
end

local function check(run)
  local words = table.concat(run.argv, " ")
  local other_job = [[ (?:-E|-P|-N|--install)(?: |$)|^ninja.* -[tn](?: |$)]]
    .. [[|(?:^ninja.*|--target|-t) (?:clean|install|test|help)$]]
  if pando.regex(other_job):test(words) then
    return nil
  elseif run.argv[1] == "cmake" and not pando.has_flag(run.argv, "--build") then
    return diagnostics.check(run, {
      kind = "build",
      tool = "cmake configure",
      failure = "^CMake Error|^-- Configuring incomplete",
      success = "^-- Build files have been written to",
      summary = "^-- (?:Build files have been written to|Configuring incomplete)",
      flags = {
        ignore = "^-[DGW].",
        neutral = { "-G", "-D", "-S", "--fresh" },
        valued = { "-G", "-D", "-S", "-B", "--preset" },
      },
    })
  end
  return diagnostics.check(run, {
    kind = "build",
    tool = "cmake build",
    failure = [[^(?:FAILED: |CMake Error|ninja: (?:build stopped|error)|g?make(?:\[[0-9]+\])?: \*\*\* )]],
    success = [[^ninja: no work to do]],
    summary = [[^ninja: (?:build stopped|no work to do)]],
    flags = {
      ignore = [[^(?:-[jk][0-9]*|(?:-j)?\$\(nproc\)|--parallel|[0-9]+|--build|-C)$]],
      neutral = { "-v", "--verbose", "--clean-first" },
      valued = { "-t", "--target", "--config", "--preset" },
    },
  })
end

---@type pando.Filter
return {
  kind = "filter",
  name = "cmake",
  description = "Drops CMake's probes, and the progress of its builds with make or ninja",
  commands = { "cmake", "ninja" },
  sniff = {
    [[^\[(?: *[0-9]+%|[0-9]+/[0-9]+)\] (?:Building \S+ object|Built target) ]],
    [[^-- (?:Configuring (?:done|incomplete)|The \S+ compiler identification is )]],
  },
  composable = true,
  runner = true,
  apply = apply,
  check = check,
  tests = {
    {
      name = "configuring keeps the project's own messages",
      command = "cmake -S . -B b",
      input = [[
-- The C compiler identification is GNU 12.2.0
-- Detecting C compiler ABI info
-- Detecting C compiler ABI info - done
-- Check for working C compiler: /usr/bin/cc - skipped
-- Detecting C compile features
-- Detecting C compile features - done
-- Performing Test CMAKE_HAVE_LIBC_PTHREAD
-- Performing Test CMAKE_HAVE_LIBC_PTHREAD - Success
-- Found Threads: TRUE  
-- Looking for nope.h
-- Looking for nope.h - not found
-- Ring size: 64
-- Configuring done
-- Generating done
-- Build files have been written to: /srv/app/b
]],
      expected = [[
-- Found Threads: TRUE  
-- Ring size: 64
-- Build files have been written to: /srv/app/b
]],
      check = { tool = "cmake configure", passed = true },
    },
    {
      name = "a failed build with make",
      command = "cmake --build b",
      exit_code = 2,
      input = [[
[ 25%] Building C object CMakeFiles/ok.dir/src/ok.c.o
[ 50%] Linking C static library libok.a
[ 50%] Built target ok
[ 75%] Building C object CMakeFiles/app.dir/src/main.c.o
/srv/app/src/main.c: In function ‘main’:
/srv/app/src/main.c:1:38: warning: unused variable ‘spare’ [-Wunused-variable]
    1 | int gone(void); int main(void) { int spare; return gone(); }
      |                                      ^~~~~
[100%] Linking C executable app
/usr/bin/ld: CMakeFiles/app.dir/src/main.c.o: in function `main':
main.c:(.text+0x5): undefined reference to `gone'
collect2: error: ld returned 1 exit status
gmake[2]: *** [CMakeFiles/app.dir/build.make:97: app] Error 1
gmake[1]: *** [CMakeFiles/Makefile2:111: CMakeFiles/app.dir/all] Error 2
gmake: *** [Makefile:91: all] Error 2
]],
      expected = [[
Built target ok
/srv/app/src/main.c: In function ‘main’:
/srv/app/src/main.c:1:38: warning: unused variable ‘spare’ [-Wunused-variable]
    1 | int gone(void); int main(void) { int spare; return gone(); }
      |                                      ^~~~~
/usr/bin/ld: CMakeFiles/app.dir/src/main.c.o: in function `main':
main.c:(.text+0x5): undefined reference to `gone'
collect2: error: ld returned 1 exit status
gmake[2]: *** [CMakeFiles/app.dir/build.make:97: app] Error 1
gmake[1]: *** [CMakeFiles/Makefile2:111: CMakeFiles/app.dir/all] Error 2
gmake: *** [Makefile:91: all] Error 2
]],
      check = { tool = "cmake build", passed = false },
    },
    {
      name = "a failed build with ninja, behind a pipe",
      command = "ninja -j1 -k0 -C n | tail -20",
      input = [[
ninja: Entering directory `n'
[1/4] Building C object CMakeFiles/ok.dir/src/ok.c.o
[2/4] Linking C static library libok.a
[3/4] Building C object CMakeFiles/app.dir/src/main.c.o
/srv/app/src/main.c: In function ‘main’:
/srv/app/src/main.c:1:38: warning: unused variable ‘spare’ [-Wunused-variable]
    1 | int gone(void); int main(void) { int spare; return gone(); }
      |                                      ^~~~~
[4/4] Linking C executable app
FAILED: app 
: && /usr/bin/cc   CMakeFiles/app.dir/src/main.c.o -o app   && :
/usr/bin/ld: CMakeFiles/app.dir/src/main.c.o: in function `main':
main.c:(.text+0x5): undefined reference to `gone'
collect2: error: ld returned 1 exit status
ninja: build stopped: cannot make progress due to previous errors.
]],
      expected = [[
ninja: Entering directory `n'
/srv/app/src/main.c: In function ‘main’:
/srv/app/src/main.c:1:38: warning: unused variable ‘spare’ [-Wunused-variable]
    1 | int gone(void); int main(void) { int spare; return gone(); }
      |                                      ^~~~~
FAILED: app 
: && /usr/bin/cc   CMakeFiles/app.dir/src/main.c.o -o app   && :
/usr/bin/ld: CMakeFiles/app.dir/src/main.c.o: in function `main':
main.c:(.text+0x5): undefined reference to `gone'
collect2: error: ld returned 1 exit status
ninja: build stopped: cannot make progress due to previous errors.
]],
      check = { passed = false, selection = { "n" } },
    },
    {
      name = "ninja's last step stays",
      command = "cmake --build n -t ok",
      input = [[
[1/2] Building C object CMakeFiles/ok.dir/src/ok.c.o
[2/2] Linking C static library libok.a
]],
      expected = [[
[2/2] Linking C static library libok.a
]],
      check = { passed = true, selection = { "-t=ok", "n" } },
    },
  },
}
