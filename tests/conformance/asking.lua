-- Asks what its objective says. `tests/guests/conformance/worlds/asking.rs` is its twin in Rust.

local pando = require("pando")

local ASKS = {
  checks = { checks = { "lint" } },
  run = { run = "ls" },
  model = { model = "Why?" },
  nothing = { run = " " },
}

return {
  kind = "evaluator",
  evaluate = function(turn)
    if ASKS[turn.objective] then
      return { ask = ASKS[turn.objective] }
    end
    local echo = {}
    for name in ("original_files diff changed_ignored changed_harness claim suites messages"):gmatch("%S+") do
      echo[name] = turn[name]
    end
    echo.next_steps, echo.wants_review, echo.answers = turn.next_steps, turn.wants_review, turn.answers
    return { status = "running", progress = pando.json.encode(echo), show_output = { "c" } }
  end,
}
