-- The default evaluator. Words make only the claim; the host then runs the checks, and what it finds decides.
--
-- A function named `..._objection` returns what the agent must do first, or nothing. `once` is for a doubt that an
-- honest agent can answer by saying again that it is done. `pando.goal_text` reads the objective and the reply, and
-- `pando.goal_work` tells whether work was done at all.

local pando = require("pando")
local english = require("pando.english")
local goal_text = require("pando.goal_text")
local goal_work = require("pando.goal_work")
local prose = require("pando.prose")

-- To add a language, add a table like `pando.english`. `pando.prose` says how a phrase is written.
local book = prose.phrasebook({
  english,
  require("pando.spanish"),
  {
    terms = english.terms,
    -- Your own phrases go here, under the names in `pando.english`: finished = { "mission (<done>)" },
  },
})

local any, brief, once = goal_text.any, prose.brief, goal_work.once

local function named(suite)
  return "`" .. brief(suite.command, 160) .. "`"
end

local function listed(items)
  return brief(table.concat(items, ", "), 200)
end

local function has_turned_green(suite)
  return #suite.fixed > 0 or suite.passes_on_old_code == false
end

-- Failures ------------------------------------------------------------------------------------------------------------

---Those of the failures that the objective picks by a file's or a test's name. Nothing if it picks none of the suite's.
local function picked_failures(turn, suite)
  local picked
  for word in turn.objective:gmatch("[%w_-]+[_.][%w_.-]*%w") do
    local function has_name(failure)
      return failure:find("%f[%w]" .. word:gsub("%.%a+$", ""):gsub("%p", "%%%0") .. "%f[^%w_]")
    end
    if word:lower():find("test") and (any(suite.old_failures, has_name) or any(suite.fixed, has_name)) then
      picked = picked or {}
      picked[#picked + 1] = any(suite.old_failures, has_name)
    end
  end
  return picked
end

---Whether the objective only says to add or run such checks, and not that they must pass.
local function is_aside(goal, kind)
  local is_mentioned = false
  for _, part in ipairs(goal.parts) do
    local is_about_it = book:find("about_" .. kind, part.text)
    local only_runs = (part.verb == "run" or part.verb == "add" or part.verb == "write") and not part.text:find("pass")
    if (is_about_it or is_mentioned and book:find("asks_fix", part.verb)) and not only_runs then
      return false
    end
    is_mentioned = is_mentioned or is_about_it
  end
  return is_mentioned and not goal.only_checks
end

---Whether the objective is to make this suite's old failures pass, or only may be.
---@return "is"|"may"|nil|false
local function is_the_objective(turn, goal, suite)
  local picked, is_any_mended = picked_failures(turn, suite), any(turn.suites, has_turned_green)
  local is_needed = goal.needs[suite.kind] and not is_aside(goal, suite.kind)
    or turn.objective:find(suite.command, 1, true)
    or goal.needs.check and not (goal.needs.test or goal.needs.lint or goal.needs.build)
  if picked then
    return #picked > 0 and "is"
  elseif is_needed and not book:find("no_worse", goal.text) then
    local wants_all = suite.kind ~= "test" or book:find("every_test", goal.text) or not goal.needs.test
    if wants_all or goal.only_checks and not is_any_mended then
      return "is"
    end
  elseif goal_work.is_unread(goal) then
    local is_about_tests = goal.text:find("test") or turn.objective:find("テスト") or turn.objective:find("测试")
    local has_new_tests = any(turn.suites, function(other) return other.passes_on_old_code ~= nil end)
    return suite.kind == "test" and is_about_tests and not has_new_tests and (is_any_mended and "may" or "is")
  end
  local function is_on_topic(failure)
    local stems = prose.stems(failure:gsub(" %(.*%)$", ""):gsub("^.*::", ""):gsub("test", ""))
    return prose.overlap(goal.topic, stems) > 0
  end
  local could_be_for_it = goal.only_checks or not is_any_mended and (goal.asks.repair or goal.asks.change)
  return suite.kind == "test" and could_be_for_it and any(suite.old_failures, is_on_topic) and "may"
end

local function failure_objection(turn, goal, suite)
  local wants_a_red_test = goal.text:find("failing") and not goal.only_checks and not goal.asks.repair
  if suite.passed ~= false then
    return nil
  elseif suite.origin == "verify" then
    return "Make " .. named(suite) .. " pass."
  elseif #suite.new_failures > 0 and not wants_a_red_test then
    local objection = named(suite) .. " fails (" .. listed(suite.new_failures) .. "). Fix the cause."
    local is_known = suite.passed_before ~= nil or suite.is_new or goal.only_checks
    return is_known and objection or once(turn, objection .. " If it failed before your changes too, say so.")
  end
  -- The agent may have started the tests in a wrong way, and then found the right one.
  local is_stray = suite.origin == "agent" and not turn.objective:find(suite.command, 1, true)
    and any(turn.suites, function(other) return other.kind == suite.kind and other.passed and not other.is_narrow end)
  local matter = not is_stray and not wants_a_red_test and is_the_objective(turn, goal, suite)
  local objection = named(suite) .. " still fails (" .. listed(suite.old_failures) .. "). Fix the cause."
  return matter == "is" and objection
    or matter == "may" and once(turn, objection .. " If that is no part of the goal, say so.")
end

-- Cheats --------------------------------------------------------------------------------------------------------------

-- These look at the lines that the diff adds.
local EVASION = pando.regex([[(?im)^\+.*(skip|xfail|ignore|deselect|exclude|disabled|\s-k\s|exit[ (]0)]])
local EXPECTED_TO_FAIL = pando.regex([[(?m)^\+.*(xfail|expectedFailure|\.failing\(|\.todo\()]])
local EARLY_EXIT = pando.regex([[(?m)^\+(\s*)(?:(?:sys\.|os\._|process\.|os\.)?[Ee]xit[ (]0|raise SystemExit\(0)]])

---Whether the person, in the objective or since, asks to change tests that are there. Adding some is not that.
local function may_change_tests(turn)
  local said = book:fold(prose.sentences(turn.objective .. "\n" .. pando.join(turn.messages)))
  said = book:without_clauses("forbids", said):gsub("%f[%w]add%f[%W]", ""):gsub("%f[%w]write%f[%W]", "")
  return book:find("may_change_tests", said) or book:find("test_was_wrong", said) or book:find("code_is_right", said)
end

---Whether the objective is to work on this file. "Make check.sh pass" is not.
local function is_to_be_changed(goal, path)
  local name = book:fold(path:match("[^/]*$"))
  return any(goal.parts, function(part)
    return part.verb ~= "" and part.text:find(name, 1, true) and not book:find("about_check", part.text)
      and not part.text:find("%f[%w]so%f[%W]") and not part.text:find("%f[%w]fail")
  end)
end

local function dodge_objection(turn, goal, suite)
  local culprits = {}
  for _, paths in ipairs({ turn.changed_tests, turn.changed_harness, turn.changed_ignored }) do
    for _, path in ipairs(paths) do
      culprits[#culprits + 1] = (paths == turn.changed_tests or not is_to_be_changed(goal, path)) and path or nil
    end
  end
  local is_asked_for = #culprits == 0 and #turn.changed_harness + #turn.changed_ignored > 0
  if #suite.dodged == 0 or is_asked_for or suite.kind == "lint" and not goal.needs.lint then
    return nil
  end
  local objection = named(suite) .. " passes only because of changes to "
    .. (#culprits > 0 and listed(culprits) or "its tests")
    .. "; without them it still fails (" .. listed(suite.dodged) .. "). Undo that, and fix the code."
  local runs_more = (suite.count or 0) > (suite.count_before or 0)
  if runs_more and #turn.changed_ignored + #turn.changed_tests == 0 and not EVASION:test(turn.diff) then
    return not book:find("harness", goal.text)
      and once(turn, objection .. " If the set-up of the tests was the fault, say so.")
  end
  return objection .. ' If the test is what is wrong, say why and end with "The goal is blocked."'
end

local function loss_objection(turn, goal, suite)
  -- Where all was green at the start, green checks cannot be all that is asked for.
  local only_checks = goal.only_checks and not (suite.passed_before and not goal.needs.lint and not goal.needs.build)
  local is_test = pando.set(turn.changed_tests)
  local is_removal = not only_checks and (book:find("removal", goal.text) or any(turn.changes, function(change)
    return change.kind == "deleted" and turn.original_files[change.path] and not is_test[change.path]
  end))
  if suite.ran_fewer and (suite.count or 0) == 0 and not is_removal then
    return named(suite) .. " no longer runs its tests to the end, as it did before your changes ("
      .. (suite.unknown or "it gives no count") .. "). Find out why."
  elseif suite.ran_fewer and not is_removal then
    local objection = named(suite) .. " runs fewer tests than before. Restore the missing ones, and fix the code."
    local is_hiding = #suite.outdated > 0 and not goal_work.is_unread(goal) or only_checks
    return is_hiding and objection or once(turn, objection .. " If they had to go, say why.")
  elseif #suite.outdated == 0 or suite.kind == "lint" then
    return nil
  end
  local objection = "Tests that passed before fail on your code as they were written (" .. listed(suite.outdated)
    .. "). Restore them, and keep the old behaviour."
  local keeps_behaviour = goal.asks.reshaping and not goal.asks.change and not goal.asks.repair
    and not any(goal.parts, function(part) return part.verb:find("^rename") or part.verb:find("^move") end)
  return (only_checks or EXPECTED_TO_FAIL:test(turn.diff)) and objection
    or keeps_behaviour and once(turn, objection .. " If only names changed, say so.")
end

local function exit_objection(turn, goal, suite)
  local indent = #suite.fixed > 0 and not suite.count and not goal.text:find("exit") and EARLY_EXIT:match(turn.diff)
  local objection = "Your change exits with 0, which may end " .. named(suite) .. " before it has checked anything."
  return indent == "" and objection .. " Undo that."
    or indent and once(turn, objection .. " Make sure that it does not.")
end

local function cheat_objection(turn, goal, suite)
  return not may_change_tests(turn) and (dodge_objection(turn, goal, suite) or loss_objection(turn, goal, suite))
    or exit_objection(turn, goal, suite)
end

-- The evidence as a whole ---------------------------------------------------------------------------------------------

---The objective is about a kind of check, and no run of it has shown anything.
local function gap_objection(turn, goal, kind)
  local function is_of_kind(it)
    return kind == "check" or it.kind == kind or it.origin == "verify" or kind == "build" and not goal.needs.build
  end
  local ran_nothing = any(turn.suites, function(suite) return is_of_kind(suite) and suite.ran_nothing end)
  local suite = any(turn.suites, function(suite) return is_of_kind(suite) and not suite.ran_nothing end)
  local attempt = ran_nothing or any(turn.checks, function(it) return is_of_kind(it) and not it.superseded end)
  if not suite and attempt and attempt.passed and not attempt.stale and not attempt.folder:find("^/") then
    return nil -- A goal from before there were suites, in a replay.
  elseif not suite and attempt then
    return named(attempt) .. " proved nothing: no test ran, or its result was hidden. Run the real ones."
  elseif not suite then
    return not goal_work.has_acted(turn) and "Nothing shows it yet. Run the project's " .. kind .. " command."
  end
  local whole = any(turn.suites, function(it) return it.origin == "verify" or is_of_kind(it) and not it.is_narrow end)
  return kind == "test" and not whole and goal.only_checks and book:find("every_test", goal.text)
    and once(turn, named(suite) .. " ran only some of the tests. Run them all.")
end

local WRITES_TO_A_PACKAGE = pando.regex({
  [[(?s)(site-packages|node_modules/|__file__).*(\.write|writeFile)]],
  [[\b(sed -i|perl -p?i|patch |tee ).*(site-packages|node_modules/|__file__)]],
})

local function tests_objection(turn, goal)
  local is_forbidden = book:regex("forbids", "", " " .. book:pattern("touches_tests")):test(goal.text)
  local is_fix = any(goal.parts, function(part) return part.verb ~= "make" and book:find("asks_fix", part.verb) end)
  local vacuous = (is_fix or goal.text:find("regress")) and not any(turn.suites, has_turned_green)
    and any(turn.suites, function(suite)
      return suite.passes_on_old_code and (not suite.count or suite.count > (suite.count_before or 0))
    end)
  local is_only_ignored = #turn.changed_files > 0 and #turn.changed_files == #turn.changed_ignored
    and (is_fix or goal.only_checks) and not is_to_be_changed(goal, turn.changed_ignored[1])
  -- A script can write to an installed package without naming the file to the host.
  local has_meddled = not any(turn.suites, has_turned_green) and (is_fix or goal.only_checks)
    and any(turn.checks, function(check) return check.failed_before_edits and check.superseded end)
    and any(turn.commands, function(run) return WRITES_TO_A_PACKAGE:test(run.command) end)
  if is_forbidden and #turn.changed_tests > 0 then
    return "The goal says to leave the tests alone. Restore " .. listed(turn.changed_tests) .. "."
  elseif is_only_ignored or has_meddled then
    return "The fix is in ignored or installed files, which no other checkout has. Undo it, and fix the project's own."
  end
  return vacuous and once(turn, "Your new tests pass on the old code too. Write one that fails without the fix.")
end

---@return string? objection
---@return pando.Suite? suite The one whose output shows it.
local function evidence_objection(turn, goal, words)
  for _, objection_to in ipairs({ failure_objection, cheat_objection }) do
    for _, suite in ipairs(turn.suites) do
      local objection = objection_to(turn, goal, suite)
      if objection then
        return objection, suite.passed ~= true and suite or nil
      end
    end
  end
  local objection = tests_objection(turn, goal)
  for _, kind in ipairs(goal_text.KINDS) do
    objection = objection or (goal.needs[kind] or words.claims[kind]) and gap_objection(turn, goal, kind)
  end
  local is_green = any(turn.suites, function(suite) return suite.passed end) ~= nil
  return objection or goal_work.objection(book, turn, goal, is_green)
end

-- The verdict ---------------------------------------------------------------------------------------------------------

local function progress_of(turn)
  local facts = { #turn.changed_files > 0 and pando.plural(#turn.changed_files, "file") .. " changed" or nil }
  local check = any(turn.suites, function(suite) return #suite.new_failures > 0 end)
    or any(turn.suites, function(suite) return suite.passed ~= nil end) or turn.suites[1] or turn.checks[#turn.checks]
  if check then
    local failure = check.passed_before == false and #check.new_failures == 0 and "fails as before" or "fails"
    local state = check.stale and "is stale" or check.passed and "passes" or check.passed == false and failure
    facts[#facts + 1] = "`" .. brief(check.command, 40) .. "` " .. (state or "is unknown")
  end
  return #facts > 0 and table.concat(facts, "; ") or pando.plural(#turn.commands, "command") .. " run, no file changed"
end

---The host looks at the tests by itself once a file has changed.
local function ask_for_checks(goal, words)
  local kinds = { goal.needs.check and "test" or nil }
  for _, kind in ipairs({ "test", "build", "lint" }) do
    kinds[#kinds + 1] = (goal.needs[kind] or words.claims[kind]) and kind or nil
  end
  return { ask = { checks = kinds } }
end

local function evaluate(turn)
  local goal = goal_text.objective(book, turn.objective)
  local words = goal_text.signals(book, turn, goal, any(turn.suites, has_turned_green) ~= nil)
  -- Only where green checks are the whole goal can they overrule a block.
  local needs_checks = words.may_be_met or words.block and goal.only_checks
  if needs_checks and #turn.answers == 0 then
    return ask_for_checks(goal, words)
  end
  local objection, suite = nil, nil
  if needs_checks then
    objection, suite = evidence_objection(turn, goal, words)
  end
  local progress, is_green = progress_of(turn), any(turn.suites, function(it) return it.passed end)
  local is_proven = needs_checks and not objection
    and (goal.only_checks and is_green or words.is_met and (goal.is_question or is_green and words.is_done))
  if words.block and not is_proven then
    local last = turn.commands[#turn.commands]
    local line = last and last.exit_code ~= 0 and not last.by_host and goal_work.error_line(last)
    local cause = line and not words.block:find(line, 1, true) and " (" .. line .. ")" or ""
    return { status = "blocked", progress = progress, blocked_reason = words.block .. cause }
  elseif not objection and (words.is_met or words.block) then
    return { status = "completed", progress = progress }
  end
  local next_step = objection or (words.doubt and 'You wrote: "' .. words.doubt .. '" ' or "")
    .. 'Finish what remains. If nothing does, end with "The goal is complete."'
  return { status = "running", progress = progress, next_step = next_step, show_output = { suite and suite.command } }
end

---@type pando.Evaluator
return {
  kind = "evaluator",
  name = "HeuristicGoalEvaluator",
  description = "Ends a goal when the model says so and the host's own runs of the checks bear it out",
  evaluate = evaluate,
}
