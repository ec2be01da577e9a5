-- What most plugins need. Larger parts are modules of their own, such as `pando.checks`.

local host = require("pando.host")

local pando = {
  plain = host.plain,
  lines = host.lines,
  looks_like_error = host.looks_like_error,
  settings = host.settings,
  json = { decode = host.decode, encode = host.encode, members = host.members },
  ---Shown by `pando plugin test` and under `--debug`.
  log = print,
}

---A linear-time regular expression. A list matches where any of its patterns does.
---@param pattern string|string[]
---@return pando.Regex
function pando.regex(pattern)
  if type(pattern) == "table" then
    pattern = "(?:" .. table.concat(pattern, ")|(?:") .. ")"
  end
  return host.regex(pattern)
end

---@param text string
---@return string
function pando.trim(text)
  local first = text:find("%S")
  return first and text:match("^.*%S", first) or ""
end

---@param text string
---@param prefix string
---@return boolean
function pando.starts_with(text, prefix)
  return text:sub(1, #prefix) == prefix
end

---The words of a text, which is a short way to write a list of flags.
---@param text string
---@return string[]
function pando.words(text)
  local words = {}
  for word in text:gmatch("%S+") do
    words[#words + 1] = word
  end
  return words
end

---@generic T
---@param items T[]
---@return table<T, boolean>
function pando.set(items)
  local set = {}
  for _, item in ipairs(items) do
    set[item] = true
  end
  return set
end

---Whether the command has one of these flags, alone or as `--flag=value`.
---@param argv string[]
---@param ... string
---@return boolean
function pando.has_flag(argv, ...)
  local flags = pando.set({ ... })
  for i = 2, #argv do
    if flags[argv[i]] or flags[argv[i]:match("^[^=]*")] then
      return true
    end
  end
  return false
end

---Whether an output is so long that a filter for any command should decline. One that runs out of
---time costs the saving of all the others.
---@param run pando.Run
---@return boolean
function pando.is_huge(run)
  return #run.output > 1000000
end

---"1 test", "2 tests".
---@param count integer
---@param noun string
---@return string
function pando.plural(count, noun)
  return count .. " " .. noun .. (count == 1 and "" or "s")
end

---The lines that are neither blank nor noise.
---@param lines string[]
---@param noise pando.Regex
---@return string[]
function pando.without(lines, noise)
  local kept = {}
  for _, line in ipairs(lines) do
    if line:find("%S") and not noise:test(line) then
      kept[#kept + 1] = line
    end
  end
  return kept
end

---@param lines string[]
---@return string
function pando.join(lines)
  return table.concat(lines, "\n")
end

return pando
