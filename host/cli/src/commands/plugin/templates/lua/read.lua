---@type pando.ReadStrategy
return {
  kind = "read",
  -- The mode that it serves. "signatures", "map" or "auto" would be asked before Pando's own.
  name = "my-plugin",
  description = "Lists a file's top-level declarations",
  -- Return nil to decline: the next strategy of this name is tried, or the whole file is sent.
  read = function(file)
    local lines = {}
    for _, symbol in ipairs(file.outline or {}) do
      if symbol.depth == 0 then
        lines[#lines + 1] = string.format("%d-%d %s", symbol.line, symbol.end_line, symbol.signature)
      end
    end
    return #lines > 0 and { text = table.concat(lines, "\n") } or nil
  end,
}
