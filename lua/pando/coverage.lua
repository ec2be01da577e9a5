-- The table of coverage that Istanbul prints, for Jest, Vitest, nyc and c8.

local pando = require("pando")

local coverage = {}

local HEADER = pando.regex([[^File +\| % Stmts \| % Branch \|]])
local ROW = pando.regex([[^[^|]+(\| +[0-9.]+ ){4}\|[ 0-9,.-]*$]])
local RULER = pando.regex([[^-+(\|-+){5}$]])
local ASKED_FOR = pando.regex([[cov|\b(nyc|c8)\b]])

---Drops the table's padding. Its rows for single files stay only if the command mentions coverage,
---or a threshold was missed.
---@param lines string[]
---@param run pando.Run
---@return string[]
function coverage.fold(lines, run)
  if not run.output:find("% Stmts", 1, true) then
    return lines
  end
  local wants_files = ASKED_FOR:test(run.command) or run.output:find("threshold", 1, true)
  local kept, in_table, left_out, count_at = {}, false, 0, nil
  for _, line in ipairs(lines) do
    local is_header = HEADER:test(line)
    local is_row = in_table and ROW:test(line)
    if is_header then
      in_table, left_out, count_at = true, 0, nil
    end
    if is_row and not wants_files and not line:find("^All files ") then
      left_out, count_at = left_out + 1, count_at or #kept + 1
      kept[count_at] = "... " .. pando.plural(left_out, "more row")
    elseif is_header or is_row then
      kept[#kept + 1] = (line:gsub(" *| *", " | "):gsub("[ |]+$", ""))
    elseif not RULER:test(line) then
      kept[#kept + 1] = line
    end
  end
  return kept
end

return coverage
