---@meta pando.host
-- The part of the library that the host provides. This file only describes it; use it through
-- `require("pando")`.

---A regular expression in the syntax of Rust's `regex` crate. It runs in linear time, so it has no
---look-around and no back-references.
---@class pando.Regex
local Regex = {}

---@param text string
---@return boolean
function Regex:test(text) end

---The groups of the first match, or the whole match if there are no groups, as `string.match` does.
---@param text string
---@return string? ...
function Regex:match(text) end

---For each match, a list of what `match` would return.
---@param text string
---@return string[][]
function Regex:all(text) end

---Replaces every match. `$1` or `${1}` stands for a group.
---@param text string
---@param replacement string
---@return string
function Regex:replace(text, replacement) end

local host = {}

---@param pattern string
---@return pando.Regex
function host.regex(pattern) end

---What a terminal would show: no escape codes, LF line ends, and the last state of a redrawn line.
---@param text string
---@return string
function host.plain(text) end

---The lines of `plain(text)`, without their ends.
---@param text string
---@return string[]
function host.lines(text) end

---Whether the guard takes this line for an error.
---@param line string
---@return boolean
function host.looks_like_error(line) end

---This plugin's table from `[Plugins.Settings.NAME]`. Call it in a function, not as the file loads.
---@return table<string, any>
function host.settings() end

---Parses JSON of up to 8 MiB. Gives nil for what is not JSON, and for `null`.
---@param json string
---@return any
function host.decode(json) end

---@param value any
---@return string
function host.encode(value) end

---Splits one JSON array or object without changing a digit: its values as their own source text
---and, for an object, its keys in order. Gives nil for anything else.
---@param json string
---@return string[]? values
---@return string[]? keys
function host.members(json) end

return host
