local diagnostics = require("pando.diagnostics")
local pando = require("pando")

local is_caret = diagnostics.is_caret

local MESSAGE = pando.regex([[^(\S.*?\.java):([0-9]+): (error|warning): (.*)]])
local PATHS = { "-d", "-cp", "-classpath", "--class-path", "-sourcepath", "-p", "--module-path", "--release" }

---@type pando.Filter
return {
  kind = "filter",
  name = "javac",
  description = "Lists errors before warnings, merges repeated messages and drops carets",
  exclusive = true,
  commands = { "javac" },
  sniff = { [[^\S+\.java:[0-9]+: (?:error|warning): ]] },
  composable = true,
  apply = function(run)
    local report, lines, message_at = diagnostics.report(run, { also_at = true }), pando.lines(run.output), nil
    for i, line in ipairs(lines) do
      local file, row, severity, message = MESSAGE:match(line)
      if file then
        report:add({ file = file, line = row, severity = severity, message = message })
        message_at = i
      elseif message_at == i - 1 and is_caret(lines[i + 1]) then
        report.last.source = line
      elseif not report.last or not line:find("^  +%S") and not is_caret(line) then
        report:keep(line)
      elseif not is_caret(line) then
        table.insert(report.last.details, line:sub(3))
      end
    end
    return report:text()
  end,
  check = function(run)
    return not pando.has_flag(run.argv, "-version", "-help")
        and diagnostics.check(run, {
          kind = "build",
          failure = [[^(?:\S+ )?error: |^[0-9]+ errors?$]],
          summary = "^[0-9]+ errors?$",
          flags = {
            ignore = "^-(?:Xlint|g|Werror|deprecation|verbose)",
            neutral = PATHS,
            valued = PATHS,
          },
        })
      or nil
  end,
  tests = {
    {
      name = "errors and warnings",
      command = "javac -Xlint:all -d out Bad.java",
      exit_code = 1,
      input = [[
Bad.java:3: error: cannot find symbol
  BigDecimal fee;
  ^
  symbol:   class BigDecimal
  location: class Bad
Bad.java:4: error: incompatible types: int cannot be converted to String
  String name(int seq) { return seq; }
                                ^
Bad.java:5: warning: [rawtypes] found raw type: List
  void add(List list) { list.add(new Integer(1)); }
           ^
  missing type arguments for generic class List<E>
  where E is a type-variable:
    E extends Object declared in interface List
Bad.java:5: warning: [removal] Integer(int) in Integer has been deprecated and marked for removal
  void add(List list) { list.add(new Integer(1)); }
                                 ^
Bad.java:5: warning: [unchecked] unchecked call to add(E) as a member of the raw type List
  void add(List list) { list.add(new Integer(1)); }
                                ^
  where E is a type-variable:
    E extends Object declared in interface List
2 errors
3 warnings
]],
      expected = [[
Bad.java:3: error: cannot find symbol
  | BigDecimal fee;
  symbol:   class BigDecimal
  location: class Bad
Bad.java:4: error: incompatible types: int cannot be converted to String
  | String name(int seq) { return seq; }
Bad.java:5: warning: [rawtypes] found raw type: List
  missing type arguments for generic class List<E>
  where E is a type-variable:
    E extends Object declared in interface List
Bad.java:5: warning: [removal] Integer(int) in Integer has been deprecated and marked for removal
Bad.java:5: warning: [unchecked] unchecked call to add(E) as a member of the raw type List
  where E is a type-variable:
    E extends Object declared in interface List
2 errors
3 warnings
]],
      check = { kind = "build", passed = false, summary = "2 errors", selection = { "Bad.java" } },
    },
    {
      name = "warnings alone pass",
      command = "javac -d out Bad.java",
      input = [[
Bad.java:3: warning: [removal] Integer(int) in Integer has been deprecated and marked for removal
  void add(List list) { list.add(new Integer(1)); }
                                 ^
Note: Bad.java uses unchecked or unsafe operations.
Note: Recompile with -Xlint:unchecked for details.
1 warning
]],
      expected = [[
Bad.java:3: warning: [removal] Integer(int) in Integer has been deprecated and marked for removal
Note: Bad.java uses unchecked or unsafe operations.
Note: Recompile with -Xlint:unchecked for details.
1 warning
]],
      check = { passed = true },
    },
  },
}
