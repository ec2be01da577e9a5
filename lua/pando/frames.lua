-- Stack traces of Python, the JVM, Node, Rust, Go and Ruby: which frames are the project's own.

local diff = require("pando.diff")
local pando = require("pando")

local frames = {}

-- A longer line is no frame, which also bounds what the patterns below can cost.
local LONGEST_FRAME = 1000
-- Recursion is folded if a cycle of at most this many frames comes at least this often.
local LONGEST_CYCLE, FEWEST_TURNS = 8, 3

-- For each language, `runtime` matches the frames of the language itself and of test frameworks, and
-- `dependency` those of other people's packages. Any other frame is the project's.
local PATTERNS = {
  python = {
    runtime = [[^<frozen |[/\\](_pytest|pluggy|unittest|importlib)[/\\]|[/\\]runpy\.py$]],
    dependency = [[[/\\](site|dist)-packages[/\\]|/lib(64)?/(python|pypy)[0-9.]+t?/|\\Lib\\]],
  },
  jvm = {
    runtime = [[^(java|javax|jdk|sun|com\.sun|kotlin|kotlinx|scala|groovy|clojure|junit|worker\.org\.gradle]]
      .. [[|org\.(junit|opentest4j|testng|assertj|hamcrest|mockito|gradle|apache\.maven|codehaus))\.]],
    dependency = [[^(jakarta|reactor|okhttp3|akka|android|io\.(netty|grpc|undertow|micrometer)|com\.(fasterxml|zaxxer]]
      .. [[|mysql|google\.(common|gson|inject))|org\.(springframework|hibernate|postgresql|h2|eclipse\.jetty]]
      .. [[|apache\.(catalina|coyote|tomcat|commons|http)))\.]],
  },
  node = {
    runtime = [[^(node:|internal/|<anonymous>$|native$|index [0-9]+$)]]
      .. [[|node_modules[/\\](@?jest|@?vitest|mocha|chai|expect|tinypool)(-[a-z-]+)?[/\\].]],
    dependency = [[node_modules[/\\].]],
  },
  rust = {
    runtime = [[^/rustc/|/rustlib/src/|^\./(nptl|csu|misc)/|/sysdeps/]]
      .. [[|^<?(std|core|alloc|test|__rustc)(::|\[)|^(__rust_|__libc_|rust_begin_unwind$|_start$|<unknown>$)]],
    dependency = [[[/\\]\.?cargo[/\\](registry|git)[/\\].]],
  },
  go = {
    runtime = [[^_testmain\.go|^/usr/(local|lib)/go[0-9.-]*/src/|/golang\.org/toolchain@]]
      .. [[|(^|/go(lang)?[0-9.-]*/([0-9.]+/)?(x64/|libexec/)?src/)]]
      .. [[(runtime|testing|reflect|sync|syscall|internal/(poll|runtime|sync)|net/http|os|io|bufio|time)/]],
    dependency = [[/pkg/mod/|/vendor/]],
  },
  ruby = {
    runtime = [[^<internal:|/gems/(rspec|minitest|bundler|rake)-|/bin/(rspec|rake|bundle)$]],
    dependency = [[/gems/|/lib/ruby/]],
  },
}

local compiled = {}

local function matches(pattern, text)
  compiled[pattern] = compiled[pattern] or pando.regex(pattern)
  return compiled[pattern]:test(text)
end

---Whose code a frame is in.
---@param language "python"|"jvm"|"node"|"rust"|"go"|"ruby"
---@param place string The frame's file or, for the JVM, its class.
---@return "runtime"|"dependency"|"project"
function frames.owner(language, place)
  local patterns = PATTERNS[language]
  return matches(patterns.runtime, place) and "runtime"
    or matches(patterns.dependency, place) and "dependency"
    or "project"
end

-- Each reader gives the language, the place and the last line of a frame that starts at line `i`.

local function read_python(lines, i)
  local margin, path = lines[i]:match('^([ |]*)File "([^"]+)", line %d+,? in ')
  if not path then
    return nil
  end
  local last, source = i, margin .. "  "
  while lines[last + 1] and pando.starts_with(lines[last + 1], source) do
    last = last + 1
  end
  return "python", path, last
end

local function read_jvm_or_node(lines, i)
  local call = lines[i]:match("^%s+at (.+)")
  if not call then
    return nil
  end
  local method = call:match("^([^%s(]+)%([^()]*%)$") or call:match("^([^%s(]+)%([^()]*%) ~?%[[^%]]*%]$")
  if method then
    return "jvm", method:match("^.*/(%a.*)") or method, i
  end
  local place = call:match("^[^(]* %((.+)%)$") or call:gsub("^async ", ""):match("^%S+:%d+:%d+$")
  return place and "node", place, i
end

local function read_rust(lines, i, following)
  local symbol = lines[i]:match("^ +%d+: +0x%x+ %- (.+)") or lines[i]:match("^ +%d+: (%S.*)")
  local path = symbol and following:match("^ +at (%S+:%d+)")
  if path then
    return "rust", path, i + 1
  end
  -- With no file, only a well-known symbol tells a frame from an item of a numbered list.
  return symbol and frames.owner("rust", symbol) == "runtime" and "rust", symbol, i
end

local function read_go(lines, i, following)
  local path = following:match("^\t(%S+%.go):%d+") or following:match("^\t(%S+%.s):%d+")
  return path and (lines[i]:find("^%S+%(.*%)$") or lines[i]:find("^created by %S")) and "go", path, i + 1
end

local function read_ruby(lines, i)
  local call = lines[i]:match("^%s+from (.+)") or lines[i]:match("^%s+# (.+)") or lines[i]:match("^%s+(%S.*)")
  local path, method = (call or ""):match("^(%S+):%d+:in [`'](.*)'$")
  return path and not method:find("': ", 1, true) and "ruby", path, i
end

local READERS = { read_python, read_jvm_or_node, read_rust, read_go, read_ruby }

local function read_frame(lines, i)
  local line, following = lines[i], lines[i + 1] or ""
  if not line or #line > LONGEST_FRAME or not (line:find("^%s") or following:find("^\t")) then
    return nil
  end
  for _, read in ipairs(READERS) do
    local language, place, last = read(lines, i, following:sub(1, LONGEST_FRAME))
    if language then
      local text = table.concat(lines, "\n", i, last)
      return { language = language, owner = frames.owner(language, place), first = i, last = last, text = text }
    end
  end
end

-- A failure inside a dependency keeps the frame that raised it, and no trace is left with no frame.
local function innermost_worth_keeping(lines, trace)
  local from, to, step = 1, #trace, 1
  -- Python prints the innermost frame last, except in the dump of a crash, which has no comma before `in`.
  if trace[1].language == "python" and lines[trace[1].first]:find('", line %d+, in ') then
    from, to, step = #trace, 1, -1
  end
  for i = from, to, step do
    if trace[i].owner ~= "runtime" then
      return trace[i]
    end
  end
  return trace[from]
end

-- The length of the cycle of frames that starts at `i`, and how often it comes in a row.
local function find_cycle(trace, i)
  for length = 1, LONGEST_CYCLE do
    local same = 0
    while trace[i + length + same] and trace[i + length + same].text == trace[i + same].text do
      same = same + 1
    end
    local turns = math.floor(same / length) + 1
    if turns >= FEWEST_TURNS or turns > 1 and length == 1 and trace[i].first == trace[i].last then
      return length, turns
    end
  end
  return 1, 1
end

local function append_trace(kept, lines, trace)
  local innermost, i = innermost_worth_keeping(lines, trace), 1
  local function is_kept(frame)
    return frame.owner == "project" or frame == innermost
  end
  while trace[i] do
    local margin, length, turns = lines[trace[i].first]:match("^[%s|]*"), 1, 1
    if is_kept(trace[i]) then
      length, turns = find_cycle(trace, i)
      for at = trace[i].first, trace[i + length - 1].last do
        kept[#kept + 1] = not lines[at]:find("^[ |]+[~^]+$") and lines[at] or nil
      end
      local what = length > 1 and "these " .. length .. " frames " or ""
      kept[#kept + 1] = turns > 1 and margin .. "... " .. what .. turns .. " times" or nil
    else
      while trace[i + length] and not is_kept(trace[i + length]) do
        length = length + 1
      end
      kept[#kept + 1] = margin .. "... " .. pando.plural(length, "library frame")
    end
    i = i + length * turns
  end
end

---Replaces each run of library frames with its count, and gives a recursion once. Messages, causes,
---the project's frames, patches and every line that is no frame stay as they are.
---@param lines string[]
---@return string[]
function frames.fold(lines)
  local kept, i, is_diff = {}, 1, false
  while lines[i] do
    is_diff = diff.in_hunk(lines[i], is_diff)
    local trace, frame = nil, not is_diff and read_frame(lines, i)
    while frame do
      trace, i = trace or {}, frame.last + 1
      trace[#trace + 1] = frame
      frame = read_frame(lines, i)
    end
    if trace then
      append_trace(kept, lines, trace)
    else
      kept[#kept + 1], i = lines[i], i + 1
    end
  end
  return kept
end

---Drops the code offsets of Go's frames, and the raw arguments of all but a goroutine's first, where a nil may show.
---@param lines string[]
---@return string[]
function frames.without_addresses(lines)
  local kept, is_first = {}, true
  for i, line in ipairs(lines) do
    local call = (lines[i + 1] or ""):find("^\t%S+%.go:%d")
      and #line <= LONGEST_FRAME
      and line:match("^(%S+)%([{0][%xx{}?,. ]*%)$")
    kept[i] = call and not is_first and call .. "(...)" or line:match("^(\t%S+%.go:%d+) %+0x%x+$") or line
    is_first = line:find("^goroutine %d") or is_first and not line:find("^\t")
  end
  return kept
end

---Makes the paths in stack frames relative to the run's folder.
---@param lines string[]
---@param cwd string
---@return string[]
function frames.relative(lines, cwd)
  local root, kept = cwd .. "/", {}
  for i, line in ipairs(lines) do
    local from, to = line:find(root, 1, true)
    local before = from and #root > 2 and line:sub(1, from - 1)
    local is_frame = before
      and (before == "\t" or before:find('^[ |]*File "$') or before:find("^ +at:? ") and before:find("[ (]$"))
    kept[i] = is_frame and before .. line:sub(to + 1) or line
  end
  return kept
end

return frames
