-- Does what its settings say. `tests/guests/conformance` is its twin in Rust.

local pando = require("pando")

local calls = 0

local function recurse(depth)
  return recurse(depth + 1) + 1
end

local ACTS = {
  echo = pando.json.encode,
  settings = function()
    return pando.json.encode(pando.settings())
  end,
  log = function()
    pando.log("a note")
    return "logged"
  end,
  count = function()
    calls, shared_calls = calls + 1, (shared_calls or 0) + 1
    pcall(function()
      string.calls = (string.calls or 0) + 1
    end)
    pando.calls = (pando.calls or 0) + 1
    return tostring(math.max(calls, shared_calls, string.calls or 0, pando.calls))
  end,
  ["read a file"] = function()
    local is_open = io or dofile or loadfile or loadstring or pcall(require, pando.settings().path)
    return is_open and "reached" or "unreachable"
  end,
  ["read a variable"] = function()
    return (os or getfenv or debug) and "reached" or "unreachable"
  end,
  throw = function()
    error("out of cheese")
  end,
  loop = function()
    while true do
      pcall(function() end)
    end
  end,
  hog = function()
    local kept = {}
    while true do
      kept[#kept + 1] = string.rep("x", 2 ^ 20) .. #kept
    end
  end,
  recurse = function()
    return recurse(0)
  end,
  huge = function()
    return string.rep("x", 33 * 2 ^ 20)
  end,
}

local function act(input)
  local chosen = ACTS[pando.settings().act]
  return chosen and chosen(input)
end

return {
  kind = "KIND",
  name = "conformance",
  description = "Does as it is told",
  commands = { "deploy push" },
  match_command = "^ship",
  sniff = { "^Deploying" },
  composable = true,
  runner = true,
  apply = function(run)
    local settings = pando.settings()
    if not settings.pattern then
      return act(run)
    end
    local regex, text = pando.regex(settings.pattern), pando.plain(run.output)
    return pando.json.encode({
      error = pando.looks_like_error(text),
      test = regex:test(text),
      first = regex:match(text),
      matches = #regex:all(text),
      replaced = regex:replace(text, settings.replacement),
    })
  end,
  check = function()
    local kind = pando.settings().check
    return kind
      and {
        kind = kind,
        passed = false,
        tool = "deployer",
        selection = { "web" },
        count = 3,
        summary = "1 of 3 failed",
        failures = { "login" },
      }
  end,
  read = function(file)
    local text, mode = act(file), pando.settings().mode
    return (text or mode) and { text = text, mode = mode }
  end,
  evaluate = function(turn)
    local progress, status = act(turn), pando.settings().status or "completed"
    return progress
      and {
        status = status,
        progress = progress,
        progressed = true,
        next_step = "Go on",
        blocked_reason = status == "blocked" and "No key" or nil,
      }
  end,
}
