local notebook = require("pando.notebook")
local outline = require("pando.outline")

---@type pando.ReadStrategy
return {
  kind = "read",
  name = "signatures",
  description = "Functions, classes and their members with their signatures, and no bodies",
  read = function(file)
    return notebook.reading(file) or outline.reading(file, function(symbol, _, holds_symbols)
      -- Imports and one-line variables are for `map` to list.
      local is_plain_variable = symbol.kind == "variable" and symbol.line == symbol.end_line and not holds_symbols
      if symbol.kind == "import" or is_plain_variable then
        return nil
      end
      return symbol.kind == "field" and symbol.signature:match("^(.-) = ") or symbol.signature
    end)
  end,
  tests = {
    {
      name = "members are indented, and a long signature is joined",
      file = {
        path = "cart.py",
        text = [[
import decimal

LIMIT = 3

class Cart(Base):
    """What a customer is about to buy."""
    size: int = 0

    def total(
        self,
        rate: float = 0.2,
    ) -> int:
        return sum(item.price for item in self.items) * (1 + rate)
]],
      },
      expected = [[
5 class Cart(Base)
7  size: int
9  def total(self, rate: float = 0.2) -> int
]],
    },
    {
      name = "code in a macro is marked with its range",
      file = { path = "lib.rs", text = "cfg_if! {\n    fn hidden() {}\n}\nfn shown() { todo!() }\n" },
      expected = "1-3 cfg_if!\n4 fn shown()",
    },
    { name = "an unknown language", file = { path = "main.zig", text = "fn main() void {}\n" }, expected = false },
    { name = "a file that declares nothing", file = { path = "run.py", text = "print(1)\n" }, expected = false },
  },
}
