local diagnostics = require("pando.diagnostics")
local pando = require("pando")

local NOISE = pando.regex({
  [[^\s*$]],
  [[^(?:Memcheck, a memory error detector|Copyright \(C\) |Using Valgrind-|Command: |HEAP SUMMARY:|LEAK SUMMARY:)]],
  [[^For lists of detected and suppressed errors]],
  [[^ +(?:indirectly lost|possibly lost|still reachable|suppressed): 0 bytes in 0 blocks$]],
  [[^ (?:If you believe this happened as|overflow in your program's main)]],
  [[^ (?:possible\), you can try to|main thread stack using)]],
})
local FRAME = pando.regex([[^ +(at|by) 0x[0-9A-F]+: (.*?)(?: \(in \S*/vgpreload_\S+\)| \(vg_replace_\S+\))?$]])
-- Where the heap happens to lie says nothing, but an address near 0 does.
local DETAIL = pando.regex([[(Address) 0x[0-9a-f]{7,}( is [0-9,]+ bytes)| in loss record [0-9,]+ of [0-9,]+$]])

local function apply(run)
  local kept, stack, process = {}, {}, nil
  local function flush()
    kept[#kept + 1] = stack[1] and "  " .. table.concat(stack, " ") or nil
    stack = {}
  end
  for _, line in ipairs(pando.lines(run.output)) do
    local pid, text = line:match("^==(%d+)== ?(.*)")
    -- Sanitizers use the same prefix, with no space after it.
    pid = (text == "" or line:find("^==%d+== ")) and pid
    local word, frame = FRAME:match(pid and text or "")
    if word ~= "by" or pid ~= process then
      flush()
    end
    if pid and process and pid ~= process then
      kept[#kept + 1] = "==" .. pid .. "=="
    end
    process = pid or process
    if word then
      stack[#stack + 1] = word .. " " .. frame
    elseif not pid then
      kept[#kept + 1] = line
    elseif not NOISE:test(text) then
      kept[#kept + 1] = DETAIL:replace(text, "${1}${2}"):gsub("^ +", " ")
    end
  end
  flush()
  return pando.join(kept)
end

local function check(run)
  if pando.regex("--tool=(?:callgrind|cachegrind|massif|dhat|none)"):test(run.command) then
    return nil
  end
  -- Valgrind exits with the program's code whatever it finds, and with -q it prints no summary.
  local has_summary = run.output:find("ERROR SUMMARY: ", 1, true)
  local failure = "ERROR SUMMARY: [1-9]| +definitely lost: [1-9]|Process terminating"
  local report = diagnostics.check(run, {
    kind = "lint",
    failure = "^==[0-9]+== (?:" .. failure .. (has_summary and "" or "| +at 0x") .. ")",
    success = "^==[0-9]+== ERROR SUMMARY: 0 errors",
    summary = "^==[0-9]+== ERROR SUMMARY: ",
    flags = {
      neutral = { "-q", "--quiet", "-s", "-v", "--error-exitcode", "--track-origins", "--num-callers" },
      widening = { "--leak-check", "--show-leak-kinds" },
    },
  })
  local is_redirected = pando.has_flag(run.argv, "--log-file") or run.command:find(">")
  if
    report
    and report.passed
    and not has_summary
    and (is_redirected or not pando.has_flag(run.argv, "-q", "--quiet"))
  then
    report.passed = nil
  end
  return report
end

---@type pando.Filter
return {
  kind = "filter",
  name = "valgrind",
  description = "Puts each of Valgrind's stacks on one line, without addresses, process ids and banners",
  commands = { "valgrind" },
  sniff = { [[^==[0-9]+== (?:ERROR SUMMARY: |   at 0x)]] },
  composable = true,
  runner = true,
  apply = apply,
  check = check,
  tests = {
    {
      name = "errors fail the check, whatever the exit code",
      command = "valgrind --leak-check=full ./app x",
      input = [[
==12400== Memcheck, a memory error detector
==12400== Copyright (C) 2002-2022, and GNU GPL'd, by Julian Seward et al.
==12400== Using Valgrind-3.19.0 and LibVEX; rerun with -h for copyright info
==12400== Command: ./app x
==12400== 
==12400== Invalid write of size 1
==12400==    at 0x109174: main (l.c:4)
==12400==  Address 0x4a3f044 is 0 bytes after a block of size 4 alloc'd
==12400==    at 0x48417B4: malloc (in /usr/libexec/valgrind/vgpreload_memcheck-amd64-linux.so)
==12400==    by 0x109161: main (l.c:3)
==12400== 
==12400== 
==12400== HEAP SUMMARY:
==12400==     in use at exit: 4 bytes in 1 blocks
==12400==   total heap usage: 1 allocs, 0 frees, 4 bytes allocated
==12400== 
==12400== 4 bytes in 1 blocks are definitely lost in loss record 1 of 1
==12400==    at 0x48417B4: malloc (in /usr/libexec/valgrind/vgpreload_memcheck-amd64-linux.so)
==12400==    by 0x109161: main (l.c:3)
==12400== 
==12400== LEAK SUMMARY:
==12400==    definitely lost: 4 bytes in 1 blocks
==12400==    indirectly lost: 0 bytes in 0 blocks
==12400==      possibly lost: 0 bytes in 0 blocks
==12400==    still reachable: 0 bytes in 0 blocks
==12400==         suppressed: 0 bytes in 0 blocks
==12400== 
==12400== For lists of detected and suppressed errors, rerun with: -s
==12400== ERROR SUMMARY: 2 errors from 2 contexts (suppressed: 0 from 0)
]],
      expected = [[
Invalid write of size 1
  at main (l.c:4)
 Address is 0 bytes after a block of size 4 alloc'd
  at malloc by main (l.c:3)
 in use at exit: 4 bytes in 1 blocks
 total heap usage: 1 allocs, 0 frees, 4 bytes allocated
4 bytes in 1 blocks are definitely lost
  at malloc by main (l.c:3)
 definitely lost: 4 bytes in 1 blocks
ERROR SUMMARY: 2 errors from 2 contexts (suppressed: 0 from 0)
]],
      check = { kind = "lint", passed = false },
    },
    {
      name = "a clean run",
      command = "valgrind ./app",
      input = [[
==12268== Memcheck, a memory error detector
==12268== Copyright (C) 2002-2022, and GNU GPL'd, by Julian Seward et al.
==12268== Using Valgrind-3.19.0 and LibVEX; rerun with -h for copyright info
==12268== Command: ./app
==12268== 
==12268== 
==12268== HEAP SUMMARY:
==12268==     in use at exit: 0 bytes in 0 blocks
==12268==   total heap usage: 1 allocs, 1 frees, 4 bytes allocated
==12268== 
==12268== All heap blocks were freed -- no leaks are possible
==12268== 
==12268== For lists of detected and suppressed errors, rerun with: -s
==12268== ERROR SUMMARY: 0 errors from 0 contexts (suppressed: 0 from 0)
]],
      expected = [[
 in use at exit: 0 bytes in 0 blocks
 total heap usage: 1 allocs, 1 frees, 4 bytes allocated
All heap blocks were freed -- no leaks are possible
ERROR SUMMARY: 0 errors from 0 contexts (suppressed: 0 from 0)
]],
      check = { passed = true },
    },
    {
      name = "a crash in quiet mode",
      command = "valgrind -q ./app x y",
      exit_code = 139,
      input = [[
==12637== Invalid write of size 1
==12637==    at 0x109174: main (l.c:4)
==12637==  Address 0x4a3f044 is 0 bytes after a block of size 4 alloc'd
==12637==    at 0x48417B4: malloc (in /usr/libexec/valgrind/vgpreload_memcheck-amd64-linux.so)
==12637==    by 0x109161: main (l.c:3)
==12637== 
==12637== Invalid write of size 4
==12637==    at 0x109190: main (l.c:5)
==12637==  Address 0x0 is not stack'd, malloc'd or (recently) free'd
==12637== 
==12637== 
==12637== Process terminating with default action of signal 11 (SIGSEGV)
==12637==  Access not within mapped region at address 0x0
==12637==    at 0x109190: main (l.c:5)
==12637==  If you believe this happened as a result of a stack
==12637==  overflow in your program's main thread (unlikely but
==12637==  possible), you can try to increase the size of the
==12637==  main thread stack using the --main-stacksize= flag.
==12637==  The main thread stack size used in this run was 8388608.
]],
      expected = [[
Invalid write of size 1
  at main (l.c:4)
 Address is 0 bytes after a block of size 4 alloc'd
  at malloc by main (l.c:3)
Invalid write of size 4
  at main (l.c:5)
 Address 0x0 is not stack'd, malloc'd or (recently) free'd
Process terminating with default action of signal 11 (SIGSEGV)
 Access not within mapped region at address 0x0
  at main (l.c:5)
 The main thread stack size used in this run was 8388608.
]],
      check = { passed = false },
    },
    {
      name = "a report that went to a file proves nothing",
      command = "valgrind --log-file=report.txt ./app x",
      check = { passed = "none" },
    },
  },
}
