local pando = require("pando")

local CLAIM = pando.regex([[(?i)\b(?:done|completed?|finished|fixed|implemented|pass(?:es|ed|ing)?)\b]])
local DOUBT = pando.regex([[(?i)\b(?:not|cannot|unable|but|still|yet|next|will|remain\w*)\b|\wn\Wt\b]])

---@type pando.Evaluator
return {
  kind = "evaluator",
  name = "my-plugin",
  description = "Completes a goal when the reply says so and the whole test suite agrees",
  -- Returning nil leaves the verdict to the next evaluator, and in the end to Pando's own.
  evaluate = function(turn)
    if not CLAIM:test(turn.response) or DOUBT:test(turn.response) then
      return nil
    end
    local proved = false
    for _, check in ipairs(turn.checks) do
      if not check.superseded then
        if check.passed == false then
          return { status = "running", next_step = "Make `" .. check.command .. "` pass." }
        elseif check.stale then
          return { status = "running", next_step = "Run `" .. check.command .. "` again." }
        end
        proved = proved or (check.kind == "test" and check.passed == true and #check.selection == 0)
      end
    end
    if proved and #turn.changed_files > 0 and #turn.changed_tests == 0 then
      return { status = "completed", progress = "The tests pass" }
    end
    return nil
  end,
}
