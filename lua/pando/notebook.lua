-- Reads a Jupyter notebook as its cells, for read strategies.

local pando = require("pando")

local notebook = {}

local MOST_OUTPUT_LINES, LONGEST_OUTPUT_LINE = 12, 200

---The format has a text either whole or as a list of its lines.
local function text_of(value)
  return type(value) == "table" and table.concat(value) or type(value) == "string" and value or ""
end

local function output_text(output)
  local data = type(output.data) == "table" and output.data or {}
  if output.output_type == "error" then
    return text_of(output.ename) .. ": " .. text_of(output.evalue)
  end
  for kind in pairs(data) do
    if kind:find("^image/") then
      return "[a picture]"
    end
  end
  return text_of(output.text or data["text/plain"])
end

local function add_output(lines, output)
  local printed = pando.lines(pando.plain(output_text(output)))
  for index = 1, math.min(#printed, MOST_OUTPUT_LINES) do
    local line = printed[index]
    lines[#lines + 1] = "# > " .. line:sub(1, LONGEST_OUTPUT_LINE) .. (#line > LONGEST_OUTPUT_LINE and "…" or "")
  end
  if #printed > MOST_OUTPUT_LINES then
    lines[#lines + 1] = "# > [" .. pando.plural(#printed - MOST_OUTPUT_LINES, "more line") .. "]"
  end
end

local function render(text, with_outputs)
  local lines = {}
  for number, cell in ipairs(pando.json.decode(text).cells) do
    lines[#lines + 1] = "# %% cell " .. number .. (cell.cell_type == "code" and "" or " [" .. cell.cell_type .. "]")
    lines[#lines + 1] = (text_of(cell.source):gsub("\n$", ""))
    for _, output in ipairs(with_outputs and cell.outputs or {}) do
      add_output(lines, output)
    end
  end
  return #lines > 0 and { text = table.concat(lines, "\n") } or nil
end

---Nil for any other file, and for a notebook that is damaged.
---@param file pando.File
---@param with_outputs? boolean The start of what each cell printed, too.
---@return pando.Reading?
function notebook.reading(file, with_outputs)
  if file.path:lower():find("%.ipynb$") then
    local is_sound, reading = pcall(render, file.text, with_outputs)
    return is_sound and reading or nil
  end
end

return notebook
