-- For read strategies that show a file's outline.

local outline = {}

-- What these hold has no line of its own, so they say where they end.
local SPANS = { block = true, unparsed = true }

---A symbol on one line: its line number, a space for each level of depth, and `text`.
---@param symbol pando.Symbol
---@param text? string The default is the signature.
---@return string
function outline.line(symbol, text)
  local place = tostring(symbol.line)
  if SPANS[symbol.kind] and symbol.end_line > symbol.line then
    place = place .. "-" .. symbol.end_line
  end
  local warning = symbol.kind == "unparsed" and "(not parsed) " or ""
  return place .. (" "):rep(symbol.depth + 1) .. warning .. (text or symbol.signature)
end

---The lines that `show` gives for the symbols of a file. Nil if there are none, so that the file is sent as it is.
---Where `show` gives nil, all that the symbol holds is left out with it.
---@param file pando.File
---@param show fun(symbol: pando.Symbol, parent: pando.Symbol?, holds_symbols: boolean): string?
---@return pando.Reading?
function outline.reading(file, show)
  local lines, shown = {}, {}
  local symbols = file.outline or {}
  for i, symbol in ipairs(symbols) do
    local parent = shown[symbol.depth - 1]
    local holds_symbols = i < #symbols and symbols[i + 1].depth > symbol.depth
    local text = (parent or symbol.depth == 0) and show(symbol, parent, holds_symbols) or nil
    shown[symbol.depth] = text and symbol
    if text then
      lines[#lines + 1] = outline.line(symbol, text)
    end
  end
  return #lines > 0 and { text = table.concat(lines, "\n") } or nil
end

return outline
