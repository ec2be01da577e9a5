local pando = require("pando")

local PROBE = pando.regex([[^checking (.+?)\.\.\.(?: \(cached\))? ?(.*)$]])
local MISSING = pando.regex([[^(no|false|not found|none|missing)\b]])
local NOISE = pando.regex([[^config\.status: executing \S+ commands$|^configure: creating \./config\.status$]])
local FEWEST_PROBES = 10

local function apply(run)
  local lines, kept, probes, count_at = pando.lines(run.output), {}, 0, nil
  for i, line in ipairs(lines) do
    local subject, answer = PROBE:match(line)
    local following = lines[i + 1] or "configure: error"
    -- What is missing may explain a feature that is off, and the last probe explains an error.
    local matters = subject and subject:find("^for ") and MISSING:test(answer) and answer ~= "none needed"
      or following:find("^configure: [eW]")
      or subject and pando.looks_like_error(answer)
    if subject and not matters then
      probes, count_at = probes + 1, count_at or #kept + 1
      kept[count_at] = "... " .. pando.plural(probes, "routine check")
    elseif not NOISE:test(line) then
      kept[#kept + 1] = line
    end
  end
  return probes >= FEWEST_PROBES and pando.join(kept) or nil
end

---@type pando.Filter
return {
  kind = "filter",
  name = "configure",
  description = "For Autoconf's scripts: keeps what was not found, warnings, errors and the files created",
  sniff = { [[^checking (for|whether) .+\.\.\. ]] },
  composable = true,
  apply = apply,
  tests = {
    {
      name = "what is missing, and the probe before an error",
      command = "./configure",
      exit_code = 1,
      input = [[
checking for gcc... gcc
checking for stdio.h... yes
checking for stdlib.h... yes
checking for string.h... yes
checking for inttypes.h... yes
checking for stdint.h... yes
checking for strings.h... yes
checking for unistd.h... yes
checking whether we are cross compiling... no
checking for size_t... (cached) yes
checking for zlib.h... no
checking whether libssl is recent... 1.0
configure: error: libssl 3 is required
]],
      expected = [[
... 10 routine checks
checking for zlib.h... no
checking whether libssl is recent... 1.0
configure: error: libssl 3 is required
]],
    },
  },
}
