local diagnostics = require("pando.diagnostics")
local pando = require("pando")

local is_caret = diagnostics.is_caret

local MESSAGE = pando.regex([[^(?:vet: )?(\S+\.go):([0-9]+)(?::[0-9]+)?: (.+)]])
local DOWNLOAD = pando.regex([[^go: downloading \S+ v\S+$]])
local NEUTRAL = { "-v", "-x", "-o", "-p", "-a", "-trimpath", "-ldflags", "--color", "--timeout", "-j" }
local VALUED = { "-o", "-p", "-ldflags", "-tags", "--color", "--timeout", "-j", "-c", "--config", "-E", "-D" }

local function apply(run)
  local report, lines = diagnostics.report(run, { by_file = true, also_at = true }), pando.lines(run.output)
  local message_at
  for i, line in ipairs(lines) do
    local file, row, message = MESSAGE:match(line)
    local is_package = line:find("^# %S+$") and MESSAGE:test(lines[i + 1] or "")
    local is_excerpt = message_at == i - 1 and is_caret(lines[i + 1]) or report.last and is_caret(line)
    if file then
      report:add({ file = file, line = row, message = message })
      message_at = i
    elseif report.last and line:find("^\t") and not is_excerpt then
      table.insert(report.last.details, line:sub(2))
    elseif not (is_package or is_excerpt or DOWNLOAD:test(line)) then
      report:keep(line)
    end
  end
  return report:text()
end

local function check(run)
  local tool = run.argv[1] == "go" and "go " .. (run.argv[2] or "")
  local has_issues = pando.regex("(?m)^[0-9]+ issues[:.]$"):test(pando.plain(run.output))
  tool = tool or (run.argv[1] == "golangci-lint" or has_issues) and "golangci-lint" or "go build"
  local kind = ({ ["go build"] = "build", ["go vet"] = "lint", ["golangci-lint"] = "lint" })[tool]
  if not kind or tool == "go build" and pando.has_flag(run.argv, "-n") then
    return nil
  end
  -- With -gcflags=-m the compiler explains itself in lines that look like errors.
  local explains = pando.has_flag(run.argv, "-gcflags")
  -- With no package named, go takes only the current one, where golangci-lint takes all.
  local implied = run.argv[1] == "go" and "." or nil
  return diagnostics.check(run, {
    kind = kind,
    tool = tool,
    failure = (explains and "" or [[^(?:vet: )?\S+\.go:[0-9]+:|]]) .. "^[1-9][0-9]* issues:$|^level=error ",
    success = [[^0 issues\.$]],
    summary = "^[0-9]+ issues[:.]$",
    flags = { skip = 2, neutral = NEUTRAL, valued = VALUED, everything = { "./..." }, implied = implied },
  })
end

---@type pando.Filter
return {
  kind = "filter",
  name = "go-build",
  description = "Groups the findings of go build, go vet and golangci-lint by file, and merges repeats",
  exclusive = true,
  commands = { "go build", "go vet", "golangci-lint run" },
  sniff = { [[^(?:vet: )?\S+\.go:[0-9]+:[0-9]+: ]], [[^0 issues\.$]] },
  composable = true,
  apply = apply,
  check = check,
  tests = {
    {
      name = "compiler errors",
      command = "go build ./b",
      exit_code = 1,
      input = [[
# example.com/shop/b
b/b.go:3:8: "os" imported and not used
b/b.go:6:10: undefined: rate
b/b.go:7:10: undefined: rate
b/b.go:8:9: not enough return values
	have (number)
	want (int, error)
]],
      expected = [[
b/b.go
 3: "os" imported and not used
 8: not enough return values
   have (number)
   want (int, error)
b/b.go:6: undefined: rate
  also at b/b.go:7
]],
      check = { kind = "build", tool = "go build", passed = false, selection = { "b" } },
    },
    {
      name = "go vet behind a pipe",
      command = "go vet ./... 2>&1 | tail",
      input = [[
a/a.go:13:14: fmt.Printf format %d has arg name of wrong type string
# example.com/shop/b
vet: b/b.go:6:10: undefined: rate
]],
      expected = [[
a/a.go:13: fmt.Printf format %d has arg name of wrong type string
b/b.go:6: undefined: rate
]],
      check = { kind = "lint", tool = "go vet", passed = false },
    },
    {
      name = "golangci-lint",
      command = "golangci-lint run ./a",
      exit_code = 1,
      input = [[
a/a.go:9:11: Error return value of `os.Remove` is not checked (errcheck)
	os.Remove("a")
	         ^
a/a.go:10:11: Error return value of `os.Remove` is not checked (errcheck)
	os.Remove("b")
	         ^
a/a.go:13:14: printf: fmt.Printf format %d has arg name of wrong type string (govet)
	fmt.Printf("%d %d\n", name, n)
	            ^
a/a.go:11:2: ineffectual assignment to n (ineffassign)
	n := 1
	^
a/a.go:16:6: func spare is unused (unused)
func spare() {}
     ^
5 issues:
* errcheck: 2
* govet: 1
* ineffassign: 1
* unused: 1
]],
      expected = [[
a/a.go:9: Error return value of `os.Remove` is not checked (errcheck)
  also at a/a.go:10
a/a.go
 13: printf: fmt.Printf format %d has arg name of wrong type string (govet)
 11: ineffectual assignment to n (ineffassign)
 16: func spare is unused (unused)
5 issues:
* errcheck: 2
* govet: 1
* ineffassign: 1
* unused: 1
]],
      check = { kind = "lint", tool = "golangci-lint", passed = false, summary = "5 issues:" },
    },
    {
      name = "golangci-lint under make",
      command = "make lint",
      input = [[
0 issues.
]],
      check = { tool = "golangci-lint", passed = true },
    },
  },
}
