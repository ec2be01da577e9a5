local pando = require("pando")
local notebook = require("pando.notebook")
local outline = require("pando.outline")

-- What is in these still counts as top-level.
local SCOPES = pando.set({ "module", "block", "heading", "unparsed" })
-- The name says enough of these.
local NAMED = pando.set({ "variable", "macro" })

---@type pando.ReadStrategy
return {
  kind = "read",
  name = "map",
  description = "Imports and top-level declarations",
  read = function(file)
    return notebook.reading(file) or outline.reading(file, function(symbol, parent)
      if parent and (not SCOPES[parent.kind] or symbol.kind == "test") then
        return nil
      end
      if symbol.kind == "function" then
        return symbol.name .. "()"
      end
      return NAMED[symbol.kind] and symbol.name or symbol.signature
    end)
  end,
  tests = {
    {
      name = "members, values and parameters are left out",
      file = {
        path = "cart.py",
        text = [[
import decimal

LIMIT = 3

class Cart(Base):
    def total(self):
        return sum(item.price for item in self.items)

def empty(owner):
    return Cart(owner)
]],
      },
      expected = [[
1 import decimal
3 LIMIT
5 class Cart(Base)
9 empty()
]],
    },
    {
      name = "a namespace hides nothing",
      file = { path = "Cart.cs", text = "namespace Shop {\n  class Cart {\n    void Add() { count++; }\n  }\n}\n" },
      expected = "1 namespace Shop\n2  class Cart",
    },
    { name = "a file that does not parse", file = { path = "cart.py", text = "def total(:\n" }, expected = false },
  },
}
