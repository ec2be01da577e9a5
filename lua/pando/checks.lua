-- For a filter's `check`: what a run covered, and whether it passed.

local pando = require("pando")

local checks = {}

---How a tool's arguments decide what it checks. A flag that is in no list is taken to narrow the
---run, which at worst asks for one run more.
---@class pando.Flags
---@field skip? integer Words before the arguments, such as 2 for `cargo test`. The default is 1.
---@field neutral? string[] Flags that leave the selection alone, such as `-v`.
---@field widening? string[] Flags that add to what is checked, such as `--workspace`.
---@field valued? string[] Flags, of any of the three sorts, whose value is the next word.
---@field everything? string[] Targets that mean the same as none, such as `./...`.
---@field implied? string The target when none is given, if that is less than everything.
---@field ignore? string A regular expression for neutral words that no list can hold, such as `-j4`.

---The `selection` of a check: its targets, `-` flags that narrow it and `+` flags that widen it.
---@param argv string[]
---@param flags pando.Flags
---@return string[]
function checks.selection(argv, flags)
  argv = flags.ignore and pando.without(argv, pando.regex(flags.ignore)) or argv
  local neutral, widening = pando.set(flags.neutral or {}), pando.set(flags.widening or {})
  local valued, everything = pando.set(flags.valued or {}), pando.set(flags.everything or { "." })
  local selection, targets, all = {}, {}, false
  local i = (flags.skip or 1) + 1
  while i <= #argv do
    local word = argv[i]
    local flag = word:match("^%-[^=]*")
    if not flag then
      local target = word:gsub("^%./+(.)", "%1"):gsub("(.)/+$", "%1")
      all = all or everything[word] or everything[target]
      targets[#targets + 1] = target
    elseif word ~= "--" then
      if valued[word] and argv[i + 1] then
        i = i + 1
        word = word .. "=" .. argv[i]
      end
      if widening[flag] then
        selection[#selection + 1] = "+" .. word
      elseif not neutral[flag] and not neutral[word] then
        selection[#selection + 1] = word
      end
    end
    i = i + 1
  end
  targets[1] = targets[1] or flags.implied
  for _, target in ipairs(all and {} or targets) do
    selection[#selection + 1] = target
  end
  return selection
end

---Whether a run passed: false if its output or its own exit code says that it failed, true if
---either says that it succeeded, and nil if neither tells.
---@param run pando.Run
---@param read_failure any The output reports a failure.
---@param read_success? any The output reports success.
---@return boolean?
function checks.passed(run, read_failure, read_success)
  if read_failure or (run.own_exit_code or 0) ~= 0 then
    return false
  elseif read_success or run.own_exit_code == 0 then
    return true
  end
  return nil
end

---Whether the shell did not find the command. Such a run is no check, and so no failed one.
---@param run pando.Run
---@return boolean
function checks.not_found(run)
  return (run.own_exit_code or run.exit_code) == 127
end

return checks
