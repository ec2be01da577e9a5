local pando = require("pando")

-- Drop what you know to be noise, and keep the rest.
local NOISE = pando.regex([[^\s*(?:Downloading|Fetching|Waiting for) \S+$]])

---@type pando.Filter
return {
  kind = "filter",
  name = "my-plugin",
  description = "Drops progress lines",
  -- The leading words of the commands to shorten, such as "deploy push".
  commands = { "my-plugin" },
  -- Return nil to decline, and the next filter is tried.
  apply = function(run)
    return pando.join(pando.without(pando.lines(run.output), NOISE))
  end,
}
