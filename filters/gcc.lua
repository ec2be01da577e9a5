local diagnostics = require("pando.diagnostics")
local pando = require("pando")

local is_caret = diagnostics.is_caret

-- The headers of the C++ library have no extension.
local FILE = [[((?:[A-Z]:)?[^\s:][^:]*(?:\.(?:[chCS]|cc|hh|[chit]pp|[ch]xx|tcc|in[cl]|def|mm?|cuh?)|/include/[^:]+))]]
local MESSAGE = pando.regex("^" .. FILE .. [[:([0-9]+):(?:[0-9]+:)? (fatal error|error|warning|note): (.*)]])
local CONTEXT = pando.regex({
  [[^(?:In file included| {16}) from \S+:[0-9]+[:,]$]],
  [[^\S+:[0-9]+:[0-9]+:   (?:recursively )?(?:required|in) ]],
  [[^\S+: In (?:instantiation|substitution) of ]],
  [[^    inlined from .* at \S+[:,]$]],
})
local NOISE = pando.regex({
  [[^(?:\S+: )?In (?:(?:static )?(?:member |lambda )?function|(?:copy )?constructor|destructor)(?: [‘'].*)?[:,]$]],
  [[^\S+: At (?:top level|global scope):$]],
  [[^compilation terminated\.$]],
})
local SYSTEM = pando.regex([[(?:^| )/usr/(?:local/)?(?:include|lib|bin)/|/include/c\+\+/|\.sdk/usr/]])
local EXCERPT = pando.regex([[^ *([0-9]*)(?:\+\+\+)? \|(?:[ +]|$)(.*)|^ *\.{3,}$]])

-- What led to a diagnostic, as far as it is in the project. Includes matter only if nothing else tells.
local function causes(context, severity)
  local uses, includes = {}, {}
  for _, line in ipairs(context) do
    if not SYSTEM:test(line) then
      local includer = line:match("^In file included from (%S+).$") or line:match("^ +from (%S+).$")
      table.insert(includer and includes or uses, includer and "included from " .. includer or pando.trim(line))
    end
  end
  return (#uses > 0 or severity == "warning") and uses or includes
end

-- A failed overload lists every candidate in the library, each followed by indented reasons.
local function add_note(diagnostic, file, row, message)
  local details, in_library = diagnostic.details, SYSTEM:test(file)
  if not message:find("^ ") then
    diagnostic.skipping = in_library and (message:find("^candidate") or message:find("^in instantiation of"))
  end
  if diagnostic.skipping then
    diagnostic.skipped = (diagnostic.skipped or 0) + 1
    diagnostic.skipped_at = diagnostic.skipped_at or #details + 1
    details[diagnostic.skipped_at] = "(" .. pando.plural(diagnostic.skipped, "note") .. " in library headers)"
  elseif not message:find("^each undeclared identifier is reported only once") then
    local is_here = file == diagnostic.file and row == diagnostic.line
    details[#details + 1] = (is_here and "" or file .. ":" .. row .. ": ") .. "note: " .. pando.trim(message)
  end
end

local function add_source(diagnostic, source)
  if not diagnostic.source and not SYSTEM:test(diagnostic.file) then
    diagnostic.source = source
  end
end

local function apply(run)
  if pando.has_flag(run.argv, "-E", "-M", "-MM") then
    return run.output
  end
  local report, lines, context = diagnostics.report(run, { also_at = true }), pando.lines(run.output), {}
  local message_at
  local function keep_context()
    for _, cause in ipairs(causes(context)) do
      report:keep(cause)
    end
    context = {}
  end
  for i, line in ipairs(lines) do
    local file, row, severity, message = MESSAGE:match(line)
    local last = report.last
    if file and severity ~= "note" then
      report:add({
        file = file,
        line = row,
        severity = severity,
        message = message,
        details = causes(context, severity),
      })
      context, message_at = {}, i
    elseif file and last then
      add_note(last, file, row, message)
      context, message_at = {}, i
    elseif CONTEXT:test(line) then
      context[#context + 1] = line
    elseif last and EXCERPT:test(line) then
      local number, source = EXCERPT:match(line)
      add_source(last, number == last.line and source or nil)
    elseif last and message_at == i - 1 and is_caret(lines[i + 1]) then
      add_source(last, line) -- Before version 17, clang prints the code with no margin,
    elseif last and is_caret(lines[i - 1]) and line:find("^  +%S") then
      table.insert(last.details, "fix: " .. pando.trim(line)) -- and its suggestion under the caret.
    elseif not (last and is_caret(line)) and not NOISE:test(line) then
      keep_context()
      report:keep(line)
    end
  end
  keep_context()
  return report:text()
end

local function check(run)
  local asks = pando.regex([[ -(?:E|MM?|###|dump\S+|-?print-\S+)(?: |$)|^\S+ -v$]])
  return not asks:test(table.concat(run.argv, " "))
      and diagnostics.check(run, {
        kind = "build",
        failure = [[^\S+ (?:fatal )?error: |: undefined reference to ]],
        summary = [[^[0-9]+ (?:warning|error).* generated\.$]],
        flags = {
          ignore = [[^-[DILOUWlmo].|^-(?:g|f[^s]|fs[^y]|std=|pthread|pedantic)]],
          neutral = { "-o", "-I", "-L", "-D", "-v" },
          valued = { "-o", "-I", "-L", "-D", "-x" },
        },
      })
    or nil
end

---@type pando.Filter
return {
  kind = "filter",
  name = "gcc",
  description = "Keeps the errors and warnings of gcc and clang, without carets, include chains and library candidates",
  exclusive = true,
  commands = { "gcc", "g++", "cc", "c++", "clang", "clang++" },
  sniff = { [[^\S+\.(?:[ch]|cc|hh|[ch]pp|[ch]xx|tcc):[0-9]+:[0-9]+: (?:fatal error|error|warning): ]] },
  composable = true,
  apply = apply,
  check = check,
  tests = {
    {
      name = "errors, notes and warnings",
      command = "gcc -Wall -c src/q.c",
      exit_code = 1,
      input = [[
src/q.c: In function ‘depth’:
src/q.c:4:13: error: ‘struct q’ has no member named ‘tial’; did you mean ‘tail’?
    4 |   return q->tial + TWICE(q);
      |             ^~~~
      |             tail
In file included from src/q.c:1:
src/q.h:3:23: error: invalid operands to binary * (have ‘struct q *’ and ‘int’)
    3 | #define TWICE(x) ((x) * 2)
      |                       ^
src/q.c:4:20: note: in expansion of macro ‘TWICE’
    4 |   return q->tial + TWICE(q);
      |                    ^~~~~
src/q.c:3:7: warning: unused variable ‘spare’ [-Wunused-variable]
    3 |   int spare;
      |       ^~~~~
src/q.c: In function ‘size’:
src/q.c:6:25: error: ‘limit’ undeclared (first use in this function)
    6 | int size(void) { return limit; }
      |                         ^~~~~
src/q.c:6:25: note: each undeclared identifier is reported only once for each function it appears in
src/q.c: At top level:
src/q.c:7:5: error: conflicting types for ‘open’; have ‘int(int)’
    7 | int open(int a) { return 0; }
      |     ^~~~
In file included from src/q.h:1:
src/base.h:1:5: note: previous declaration of ‘open’ with type ‘int(void)’
    1 | int open(void); static int idle;
      |     ^~~~
src/q.c: In function ‘depth’:
src/q.c:5:1: warning: control reaches end of non-void function [-Wreturn-type]
    5 | }
      | ^
src/q.c: In function ‘size’:
src/q.c:6:32: warning: control reaches end of non-void function [-Wreturn-type]
    6 | int size(void) { return limit; }
      |                                ^
src/base.h: At top level:
src/base.h:1:28: warning: ‘idle’ defined but not used [-Wunused-variable]
    1 | int open(void); static int idle;
      |                            ^~~~
]],
      expected = [[
src/q.c:4: error: ‘struct q’ has no member named ‘tial’; did you mean ‘tail’?
  | return q->tial + TWICE(q);
src/q.c:6: error: ‘limit’ undeclared (first use in this function)
  | int size(void) { return limit; }
src/q.c:7: error: conflicting types for ‘open’; have ‘int(int)’
  | int open(int a) { return 0; }
  src/base.h:1: note: previous declaration of ‘open’ with type ‘int(void)’
src/q.h:3: error: invalid operands to binary * (have ‘struct q *’ and ‘int’)
  | #define TWICE(x) ((x) * 2)
  included from src/q.c:1
  src/q.c:4: note: in expansion of macro ‘TWICE’
src/q.c:3: warning: unused variable ‘spare’ [-Wunused-variable]
src/base.h:1: warning: ‘idle’ defined but not used [-Wunused-variable]
src/q.c:5: warning: control reaches end of non-void function [-Wreturn-type]
  also at src/q.c:6
]],
      check = { kind = "build", passed = false, selection = { "-c", "src/q.c" } },
    },
    {
      name = "an error inside a template",
      command = "g++ -c s.cpp",
      exit_code = 1,
      input = [[
s.cpp: In function ‘int main()’:
s.cpp:7:9: error: cannot convert ‘P’ to ‘int’
    7 |   go(p[0], 2);
      |      ~~~^
      |         |
      |         P
s.cpp:3:9: note:   initializing argument 1 of ‘void go(int)’
    3 | void go(int);
      |         ^~~
In file included from /usr/include/c++/12/algorithm:60,
                 from s.cpp:1:
/usr/include/c++/12/bits/stl_algobase.h: In instantiation of ‘constexpr const _Tp& std::max(const _Tp&, const _Tp&) [with _Tp = P]’:
s.cpp:6:11:   required from here
/usr/include/c++/12/bits/stl_algobase.h:259:15: error: no match for ‘operator<’ (operand types are ‘const P’ and ‘const P’)
  259 |       if (__a < __b)
      |           ~~~~^~~~~
In file included from /usr/include/c++/12/bits/stl_algobase.h:64:
/usr/include/c++/12/bits/stl_pair.h:663:5: note: candidate: ‘template<class _T1, class _T2> constexpr bool std::operator<(const pair<_T1, _T2>&, const pair<_T1, _T2>&)’
  663 |     operator<(const pair<_T1, _T2>& __x, const pair<_T1, _T2>& __y)
      |     ^~~~~~~~
/usr/include/c++/12/bits/stl_pair.h:663:5: note:   template argument deduction/substitution failed:
/usr/include/c++/12/bits/stl_algobase.h:259:15: note:   ‘const P’ is not derived from ‘const std::pair<_T1, _T2>’
  259 |       if (__a < __b)
      |           ~~~~^~~~~
]],
      expected = [[
s.cpp:7: error: cannot convert ‘P’ to ‘int’
  | go(p[0], 2);
  s.cpp:3: note: initializing argument 1 of ‘void go(int)’
/usr/include/c++/12/bits/stl_algobase.h:259: error: no match for ‘operator<’ (operand types are ‘const P’ and ‘const P’)
  s.cpp:6:11:   required from here
  (3 notes in library headers)
]],
    },
    {
      name = "the same from clang",
      command = "clang++ -c s.cpp",
      exit_code = 1,
      input = [[
In file included from s.cpp:1:
In file included from /usr/bin/../lib/gcc/x86_64-linux-gnu/12/../../../../include/c++/12/algorithm:60:
/usr/bin/../lib/gcc/x86_64-linux-gnu/12/../../../../include/c++/12/bits/stl_algobase.h:259:15: error: invalid operands to binary expression ('const P' and 'const P')
      if (__a < __b)
          ~~~ ^ ~~~
s.cpp:6:8: note: in instantiation of function template specialization 'std::max<P>' requested here
  std::max(p[0], p[1]);
       ^
/usr/bin/../lib/gcc/x86_64-linux-gnu/12/../../../../include/c++/12/bits/stl_pair.h:663:5: note: candidate template ignored: could not match 'const pair<_T1, _T2>' against 'const P'
    operator<(const pair<_T1, _T2>& __x, const pair<_T1, _T2>& __y)
    ^
/usr/bin/../lib/gcc/x86_64-linux-gnu/12/../../../../include/c++/12/bits/stl_iterator.h:451:5: note: candidate template ignored: could not match 'const reverse_iterator<_Iterator>' against 'const P'
    operator<(const reverse_iterator<_Iterator>& __x,
    ^
s.cpp:7:3: error: no matching function for call to 'go'
  go(p[0], 2);
  ^~
s.cpp:3:6: note: candidate function not viable: requires 1 argument, but 2 were provided
void go(int);
     ^
2 errors generated.
]],
      expected = [[
/usr/bin/../lib/gcc/x86_64-linux-gnu/12/../../../../include/c++/12/bits/stl_algobase.h:259: error: invalid operands to binary expression ('const P' and 'const P')
  included from s.cpp:1
  s.cpp:6: note: in instantiation of function template specialization 'std::max<P>' requested here
  (2 notes in library headers)
s.cpp:7: error: no matching function for call to 'go'
  | go(p[0], 2);
  s.cpp:3: note: candidate function not viable: requires 1 argument, but 2 were provided
2 errors generated.
]],
      check = { passed = false, summary = "2 errors generated." },
    },
    {
      name = "a linker error behind a pipe",
      command = "gcc -Wall src/main.c 2>&1 | tail",
      input = [[
src/main.c: In function ‘main’:
src/main.c:1:38: warning: unused variable ‘spare’ [-Wunused-variable]
    1 | int gone(void); int main(void) { int spare; return gone(); }
      |                                      ^~~~~
/usr/bin/ld: /tmp/ccD6JigQ.o: in function `main':
main.c:(.text+0x5): undefined reference to `gone'
collect2: error: ld returned 1 exit status
]],
      expected = [[
src/main.c:1: warning: unused variable ‘spare’ [-Wunused-variable]
/usr/bin/ld: /tmp/ccD6JigQ.o: in function `main':
main.c:(.text+0x5): undefined reference to `gone'
collect2: error: ld returned 1 exit status
]],
      check = { passed = false },
    },
    {
      name = "many warnings that differ in a name",
      command = "gcc -Wall -fno-diagnostics-show-caret -c w.c",
      input = [[
w.c: In function ‘f’:
w.c:13:7: warning: unused variable ‘row’ [-Wunused-variable]
w.c:12:7: warning: unused variable ‘bin’ [-Wunused-variable]
w.c:11:7: warning: unused variable ‘lot’ [-Wunused-variable]
w.c:10:7: warning: unused variable ‘sku’ [-Wunused-variable]
w.c:9:7: warning: unused variable ‘unit’ [-Wunused-variable]
w.c:8:7: warning: unused variable ‘cost’ [-Wunused-variable]
w.c:7:7: warning: unused variable ‘qty’ [-Wunused-variable]
w.c:6:7: warning: unused variable ‘rate’ [-Wunused-variable]
w.c:5:7: warning: unused variable ‘fee’ [-Wunused-variable]
w.c:4:7: warning: unused variable ‘sum’ [-Wunused-variable]
w.c:3:7: warning: unused variable ‘net’ [-Wunused-variable]
w.c:2:7: warning: unused variable ‘tax’ [-Wunused-variable]
]],
      expected = [[
w.c:13: warning: unused variable ‘row’ [-Wunused-variable]
  the same at w.c:12 ‘bin’, line 11 ‘lot’, line 10 ‘sku’, line 9 ‘unit’, line 8 ‘cost’, line 7 ‘qty’, line 6 ‘rate’, line 5 ‘fee’, line 4 ‘sum’, line 3 ‘net’, line 2 ‘tax’
]],
      check = { passed = true },
    },
    {
      name = "an error in a macro is given once, with its uses",
      command = "gcc -c m.c",
      exit_code = 1,
      input = [[
m.c: In function ‘a’:
m.c:1:20: error: ‘struct n’ has no member named ‘nxt’; did you mean ‘next’?
    1 | #define NEXT(p) p->nxt
      |                    ^~~
m.c:3:29: note: in expansion of macro ‘NEXT’
    3 | int a(struct n *p) { return NEXT(p); }
      |                             ^~~~
m.c: In function ‘b’:
m.c:1:20: error: ‘struct n’ has no member named ‘nxt’; did you mean ‘next’?
    1 | #define NEXT(p) p->nxt
      |                    ^~~
m.c:4:29: note: in expansion of macro ‘NEXT’
    4 | int b(struct n *p) { return NEXT(p); }
      |                             ^~~~
m.c: In function ‘c’:
m.c:1:20: error: ‘struct n’ has no member named ‘nxt’; did you mean ‘next’?
    1 | #define NEXT(p) p->nxt
      |                    ^~~
m.c:5:29: note: in expansion of macro ‘NEXT’
    5 | int c(struct n *p) { return NEXT(p); }
      |                             ^~~~
]],
      expected = [[
m.c:1: error: ‘struct n’ has no member named ‘nxt’; did you mean ‘next’?
  | #define NEXT(p) p->nxt
  m.c:3: note: in expansion of macro ‘NEXT’ (also at m.c:4, m.c:5)
]],
    },
  },
}
