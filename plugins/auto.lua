-- Picks a read mode by a file's size and type, and sends more where shortened reads have bounced.

local notebook = require("pando.notebook")
local pando = require("pando")

local SMALL_BYTES = 12000 -- Below this, one more step costs more than an outline saves.
local LONG_OUTLINE = 400 -- Above this many symbols, only the top level is sent.
local LIKELY = 0.6
-- Prose and data are read for their words and values, which an outline leaves out.
local NOT_CODE = pando.set({ "markdown", "json", "toml", "yaml" })
local SMALL_NOT_CODE_BYTES = 40000

local function repeats(bounces, reads, at_least)
  return bounces >= at_least and bounces * 2 >= reads
end

local function would_bounce(file)
  return repeats(file.bounces, file.shortened, 1)
    or repeats(file.extension_bounces, file.extension_shortened, 3)
    or (file.bounce_risk or 0) >= LIKELY
end

local function sample(fields)
  fields.path = fields.path or "shop.py"
  fields.text = ("def price(item):\n    return item.cost * 2\n"):rep(fields.text or 350)
  return fields
end

---@type pando.ReadStrategy
return {
  kind = "read",
  name = "auto",
  description = "Chooses full, signatures or map by size and type, and learns from bounces",
  read = function(file)
    local cells = not would_bounce(file) and notebook.reading(file, true)
    if cells then
      return cells
    end
    local small = NOT_CODE[file.language or ""] and SMALL_NOT_CODE_BYTES or SMALL_BYTES
    if not file.outline or #file.text < small or would_bounce(file) then
      return { mode = "full" }
    end
    return { mode = #file.outline > LONG_OUTLINE and "map" or "signatures" }
  end,
  tests = {
    { name = "a small file", file = sample({ text = 3 }), expected = { mode = "full" } },
    { name = "a large file", file = sample({}), expected = { mode = "signatures" } },
    { name = "a long outline", file = sample({ text = 500 }), expected = { mode = "map" } },
    { name = "an unknown language", file = sample({ path = "shop.xyz" }), expected = { mode = "full" } },
    { name = "this file bounced", file = sample({ shortened = 1, bounces = 1 }), expected = { mode = "full" } },
    {
      name = "its kind bounces often",
      file = sample({ extension_shortened = 5, extension_bounces = 3 }),
      expected = { mode = "full" },
    },
    {
      name = "its kind bounces now and then",
      file = sample({ extension_shortened = 20, extension_bounces = 3 }),
      expected = { mode = "signatures" },
    },
    {
      name = "a notebook is its cells",
      file = {
        path = "Sales.IPYNB",
        text = [[{"cells": [{"cell_type": "markdown", "source": "# Sales"}, {"cell_type": "code",
          "source": ["a = 1\n", "plot(a)"], "outputs": [{"text": ["1\n"]}, {"data": {"image/png": "iVBOR"}},
          {"output_type": "error", "ename": "KeyError", "evalue": "'b'"}]}]}]],
      },
      expected = "# %% cell 1 [markdown]\n# Sales\n# %% cell 2\na = 1\nplot(a)\n# > 1\n# > [a picture]\n# > KeyError: 'b'",
    },
    { name = "a damaged notebook", file = { path = "a.ipynb", text = '{"cells": [7]}' }, expected = { mode = "full" } },
    { name = "a bounce is predicted", file = sample({ bounce_risk = 0.8 }), expected = { mode = "full" } },
  },
}
