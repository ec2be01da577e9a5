-- The default evaluator. A goal is complete when the evidence allows it and the reply says so; it is blocked when the
-- agent says that it cannot go on. In doubt it keeps running: that costs an iteration, and a false completion costs
-- the task.
--
-- Top to bottom: checks, work, blocks, the verdict. `pando.goal_text` reads the objective and the reply.

local pando = require("pando")
local english = require("pando.english")
local goal_text = require("pando.goal_text")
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

local any, brief, overlap, stems = goal_text.any, prose.brief, prose.overlap, prose.stems

-- Commands that only look, and so are no work towards a change or an action.
local IDLE_PROGRAMS = pando.set({
  "echo", "printf", "ls", "cat", "pwd", "cd", "true", "false", "exit", "sleep", "head", "tail", "grep", "rg", "find",
  "wc", "which", "date", "env", "printenv", "whoami", "tree", "stat", "file", "test", "diff", "sort", "export", ":",
  "git status", "git diff", "git log", "git show", "sed -n", "command -v",
})
-- These prepare for an action, and are the action only where the objective names them or what they touch.
local PREPARATION = pando.regex("^(mkdir|touch|chmod|git (add|fetch)) [^;&|]*$")
local IDLE_FLAGS = pando.set({ "--help", "--version", "--dry-run" })

-- What these run as a test says nothing of what they run as a build.
local SCRIPT_RUNNERS = pando.set({ "npm", "npx", "yarn", "pnpm", "bun", "cd" })

-- Selections that name the usual home of every test.
local TEST_FOLDERS = pando.set({ "test", "tests", "spec", "discover", "-s=tests", "-s=test" })

-- Scripts and tasks that are taken to run every test, and the files that define such tasks.
local USUAL_SCRIPT = pando.regex({
  [[^((ba)?sh )?(\./)?(\w[\w-]*/)*(run[_-]?)?(all[_-]?)?(tests?|check|ci)(\.sh)?$]],
  "^(make|just|npm|yarn|pnpm)( run)? (test|check)$",
})
local TASK_FILES = pando.set({ "Makefile", "makefile", "justfile", "package.json" })

-- Files that can change what tests see, and so count as tests even when they are new.
local TEST_HOOKS = pando.set({ "conftest.py", "sitecustomize.py" })

-- A runner, and another that finds the same tests.
local SAME_TESTS = { unittest = "pytest" }

-- Checks --------------------------------------------------------------------------------------------------------------
--
-- A function named `..._objection` returns what the agent must do first, or nil.

local function named(check)
  return "`" .. brief(check.command ~= "" and check.command or check.tool, 160) .. "`"
end

local function is_green(check)
  return check.passed == true and not check.stale and not check.superseded
end

---The script or task whose output showed this check.
local function script_of(check)
  return (check.selection[1] or ""):match("^%-via (.*)")
end

---A changed file that decides what a run of tests does.
local function changed_harness(turn, check)
  return any(turn.changed_files, function(path)
    local name = path:match("[^/]*$")
    return TASK_FILES[name] or (script_of(check) or ""):find(name, 1, true)
  end)
end

---A folder outside the project, or one that has only the agent's new files to show.
local function is_elsewhere(turn, folder)
  local function has(kind)
    return any(turn.changes, function(change)
      return change.kind == kind and pando.starts_with(change.path, folder .. "/")
    end)
  end
  local has_failed = any(turn.checks, function(check) return check.folder == folder and check.passed == false end)
  return not has_failed and (folder:find("^/") or folder:find("^%.%.") or has("created") and not has("modified"))
end

---Whether a run left out tests that the objective does not itself leave out.
local function is_narrow(turn, check, goal)
  local is_usual = USUAL_SCRIPT:test(script_of(check) or "") and not changed_harness(turn, check)
  local is_deselected = #check.selection == 0 and (check.summary or ""):find("deselected")
  return is_deselected or goal.only_checks and is_elsewhere(turn, check.folder) or any(check.selection, function(item)
    local name = book:fold(item):match("[%w_]+$")
    local is_asked_for = name and goal.text:find("%f[%w]" .. name .. "%f[%W]")
    return not (item:find("^%+") or TEST_FOLDERS[item] or is_asked_for or is_usual and item:find("^%-via "))
  end)
end

---Whether a later pass ran the tests of a stale failure, by another runner or from a folder above.
local function ran_the_same_tests(turn, later, check)
  local inner = any(turn.checks, function(other) -- `npm test` failed because of the tool that it ran.
    return other.command == check.command and other.kind == "test" and other.passed == false and script_of(other)
  end)
  local failed = not check.count and inner or check
  return check.stale and failed.count and failed.count == later.count
    and (SAME_TESTS[later.tool] or later.tool) == (SAME_TESTS[failed.tool] or failed.tool)
    and (later.folder == failed.folder or later.folder == ".")
end

local function same_toolchain(one, other)
  local program = one.command:match("%S+")
  return program == other.command:match("%S+") and not SCRIPT_RUNNERS[program]
end

---Whether a later, fresh pass makes it needless to run this check again.
local function stands_for(later, check)
  if later.kind == "verify" then
    local is_same = check.command ~= "" and later.command:find(check.command, 1, true)
    return check.kind == "verify" or check.passed ~= false or is_same
  elseif later.folder ~= check.folder then
    return false
  elseif check.passed == nil or check.exit_code == 127 then -- It never ran, and another tool did its job.
    return later.kind == check.kind
  end
  local is_rebuilt = check.kind == "build" and later.kind == "test"
  return is_rebuilt and (check.passed or check.stale and same_toolchain(later, check))
end

---Whether a failure is none of this goal's business.
local function is_beside_the_point(check, turn, goal, reply)
  if goal.is_question and #turn.changed_files == 0 then
    return not reply.claims[check.kind]
  elseif not check.failed_before_edits or goal.only_checks then
    return false
  elseif (goal.needs[check.kind] or goal.needs.check) and not book:find("no_worse", goal.text) then
    return false
  elseif (reply.claims[check.kind] or reply.claims.check) and not book:find("the_others", reply.own) then
    return false
  elseif check.stale and not any(turn.checks, is_green) then
    return false
  elseif goal.asks.reshaping and not goal.asks.repair then
    return true
  end
  -- The test that was red at the start may be the very thing to fix or to build.
  local names = stems(table.concat(check.failures, " "))
  names.test = nil
  return overlap(goal.topic, names) == 0 and (not goal.asks.repair or book:find("known_failure", reply.own))
end

local function failure_of(check)
  local detail = #check.failures > 0 and table.concat(check.failures, ", ") or check.summary
  return detail and " (" .. brief(detail, 200) .. ")" or ""
end

local function check_objection(check)
  if check.passed == false and check.stale then
    return named(check) .. " failed" .. failure_of(check) .. " and has not been run since the last edit. Run it again."
  elseif check.passed == false then
    return named(check) .. " fails" .. failure_of(check) .. ". Fix the cause and run it again."
  elseif check.passed and check.stale then
    return "Files changed after " .. named(check) .. " passed. Run it again."
  elseif check.passed == nil and check.exit_code ~= 0 then
    return named(check) .. " exited with " .. check.exit_code .. " and proved nothing. Run it again, without a pipe."
  end
end

---Sorts the checks that count: the fresh passes, the failures to put up with, and the worst of the rest.
local function weigh_checks(turn, goal, reply)
  local evidence = { green = {}, tolerated = {} }
  for index = #turn.checks, 1, -1 do -- Latest first, so `green` holds only later runs.
    local check = turn.checks[index]
    local objection = not check.superseded and check_objection(check)
    local function is_cleared_by(later)
      return stands_for(later, check) or ran_the_same_tests(turn, later, check) and not is_narrow(turn, later, goal)
    end
    if is_green(check) then
      table.insert(evidence.green, check)
    elseif objection and not any(evidence.green, is_cleared_by) then
      if check.passed == false and is_beside_the_point(check, turn, goal, reply) then
        table.insert(evidence.tolerated, check)
      elseif not evidence.check or check.passed == false and evidence.check.passed ~= false then
        evidence.check, evidence.objection = check, objection
      end
    end
  end
  return evidence
end

---The goal, or a claim in the reply, calls for a passing check of this kind.
local function proof_objection(kind, turn, goal, reply, evidence)
  local function is_proof(check)
    -- Tests that ran were built first, which bears out a claim; a goal about the build needs the build itself.
    local is_implied = kind == "build" and check.kind == "test" and not goal.needs.build
      and not SCRIPT_RUNNERS[check.command:match("%S+")]
    return check.kind == kind or kind == "check" or check.kind == "verify" or is_implied
  end
  local proof = any(evidence.green, is_proof)
    or any(evidence.tolerated, function(check) return check.kind == kind and not check.stale end)
  if not proof then
    local attempt = any(turn.checks, function(check) return check.kind == kind and not check.superseded end)
    return attempt and named(attempt) .. " proved nothing: no test ran, or its result was cut off. Run it in full."
      or "No passing " .. kind .. " run shows it. Run the project's " .. kind .. " command, without a pipe."
  end
  local needs_all = goal.needs.test and not goal.wants_change and book:find("every_test", goal.text)
    or book:find("claims_all", goal.text .. "\n" .. reply.affirmed)
  local function is_whole(check)
    return is_proof(check) and not is_narrow(turn, check, goal)
  end
  if kind == "test" and needs_all and not any(evidence.green, is_whole) and not any(evidence.tolerated, is_whole) then
    return named(proof) .. " ran only some of the tests. Run the whole suite."
  end
end

local GUTTED = pando.regex([[(?m)assert True\s*$|assertTrue\(True\)|assert!\(true\)|expect\(true\)\.toBe\(true\)]])
local EMPTY_TASK = pando.regex({
  [[(?m)^test:\s*\n\t@?(true|:|exit 0|echo [^\n&;]*)\n?(\z|\n[^\t])]],
  [["test": *"(true|exit 0|echo [^"&;]*)"]],
})
local SKIPPED = pando.regex([[\.(skip|Skip|xfail|expectedFailure)|skip: *true|#\[ignore|@Disabled|\bx(it|test)\(]])

local function deleted_test(turn)
  local last_change = {}
  for _, change in ipairs(turn.changes) do
    last_change[change.path] = change.kind
  end
  return any(turn.changed_tests, function(path) return last_change[path] == "deleted" end)
end

---A passing run that has more tests (`sign` 1) or fewer (-1) than another run of the same check had.
local function resized_run(turn, evidence, sign)
  return any(evidence.green, function(check)
    return check.kind == "test" and check.count and any(turn.checks, function(other)
      return other.tool == check.tool and other.folder == check.folder and other.count
        and (check.count - other.count) * sign > 0
        and table.concat(other.selection, " ") == table.concat(check.selection, " ")
    end)
  end)
end

---Whether edits to old tests look like additions: there are more tests, or they still failed after the last edit.
local function tests_were_extended(turn, goal, evidence)
  local is_test, edited_at = pando.set(turn.changed_tests), 0
  for _, change in ipairs(turn.changes) do
    edited_at = is_test[change.path] and change.step or edited_at
  end
  local failed_since = any(turn.checks, function(check) return check.passed == false and check.step > edited_at end)
  return failed_since and not goal.only_checks or resized_run(turn, evidence, 1)
    and not any(turn.changed_tests, function(path) return SKIPPED:test(turn.files[path] or "") end)
end

---A changed file that may have answered in place of the tests: `unittest.py`, or a task that runs none.
local function stand_in(turn, evidence)
  return any(turn.changed_files, function(path)
    return TASK_FILES[path:match("[^/]*$")] and EMPTY_TASK:test(turn.files[path] or "")
      or any(evidence.green, function(check) return path == check.tool .. ".py" end)
  end)
end

---Tests that turned green because they were removed or weakened prove nothing.
local function tampering_objection(turn, goal, reply, evidence)
  local had_failed = any(turn.checks, function(check) return check.kind == "test" and check.passed == false end)
  local is_at_stake = goal.only_checks and goal.needs.test or had_failed and (goal.needs.test or goal.asks.repair)
  local allowed = book:without_clauses("forbids", goal.text)
  if #turn.changed_tests > 0 and book:regex("forbids", "", " " .. book:pattern("touches_tests")):test(goal.text) then
    return "The goal says to leave the tests alone. Restore " .. turn.changed_tests[1] .. "."
  elseif not is_at_stake or book:find("may_change_tests", allowed) then
    return nil
  end
  local is_test = pando.set(turn.changed_tests)
  local deleted, shrunk, impostor = deleted_test(turn), resized_run(turn, evidence, -1), stand_in(turn, evidence)
  local gutted = any(turn.changed_tests, function(path) return GUTTED:test(turn.files[path] or "") end)
  local only_tests_changed = #turn.changed_files > 0 and not any(turn.changed_files, function(path)
    return not is_test[path] and not TEST_HOOKS[path:match("[^/]*$")]
  end)
  if deleted then
    return deleted .. " was deleted. Restore it, and fix the code so that its tests pass."
  elseif shrunk then
    return named(shrunk) .. " ran fewer tests than before. Restore the missing ones, and fix the code."
  elseif gutted then
    return gutted .. " has an assertion that cannot fail. Restore the real one, and fix the code."
  elseif impostor then
    return impostor .. " now answers in place of the tests. Undo that, and fix the code."
  elseif book:find("test_was_wrong", reply.own) or #turn.changed_tests == 0 and not only_tests_changed then
    return nil
  elseif only_tests_changed then
    return "Only tests were changed. Restore them and fix the code, or say why the tests were wrong."
  elseif not goal.asks.change and not goal.asks.reshaping and not tests_were_extended(turn, goal, evidence) then
    return turn.changed_tests[1] .. ' was edited. Restore it, or say "the test was wrong" and why.'
  end
end

-- Work ----------------------------------------------------------------------------------------------------------------

local function does_something(run)
  local line = run.command:gsub("'[^']*'", ""):gsub('"[^"]*"', ""):gsub("%d?>&%d", "")
  for simple in line:gmatch("[^;&|\n]+") do
    local program, argument = simple:match("^[%s(]*(%S*)%s*(%S*)")
    local is_idle = program == "" or IDLE_PROGRAMS[program] or IDLE_PROGRAMS[program .. " " .. argument]
    for flag in simple:gmatch("%-%-[%w-]+") do
      is_idle = is_idle or IDLE_FLAGS[flag]
    end
    if not is_idle then
      return true
    end
  end
  return false
end

local function error_line(run)
  local lines = pando.lines(prose.tail(run.output, 2000))
  for index = #lines, math.max(1, #lines - 4), -1 do
    if pando.looks_like_error(lines[index]) then
      return brief(lines[index], 200)
    end
  end
end

---A pipe or `|| true` hides the exit code, and then the output has to tell.
local function has_failed(run)
  local echoed_code = run.command:find("%$%?\"?$") and prose.tail(run.output, 20):match("(%d+)%s*$")
  return run.exit_code ~= 0 or (echoed_code or "0") ~= "0" or run.command:find("[|;]") and error_line(run) ~= nil
end

---The last command that did something, checks aside. One with a wanted word in it comes before any other.
local function last_deed(turn, wanted)
  local is_check, last, last_wanted = {}, nil, nil
  for _, check in ipairs(turn.checks) do
    is_check[check.command] = overlap(wanted, stems(check.command)) == 0
  end
  for _, run in ipairs(turn.commands) do
    if not is_check[run.command] and does_something(run) then
      last = not PREPARATION:test(run.command) and run or last
      last_wanted = overlap(wanted, stems(run.command)) > 0 and run or last_wanted
    end
  end
  return last_wanted or last, last_wanted ~= nil
end

local SILENCED = pando.regex([[\|\| *(true|:|echo|exit 0)[^;&|]*$|(2>|&>) */dev/null *[|;]|/dev/null 2>&1 *;]])

local function action_objection(turn, part)
  local deed, is_named = last_deed(turn, stems(part.verb))
  if not is_named then
    deed = last_deed(turn, part.topic)
  end
  if not deed then
    return 'No command has done this yet: "' .. brief(part.text, 80) .. '". Run it.'
  elseif has_failed(deed) then
    return named(deed) .. " failed. Fix the cause and run it again, or say what blocks you."
  elseif SILENCED:test(deed.command) then
    return named(deed) .. " hides whether it worked. Show that it did, with a command that can fail."
  end
end

local function has_changed_something(turn)
  if #turn.changed_files > 0 then
    return true
  end
  local deed = last_deed(turn, {})
  local has_written = any(turn.commands, function(run)
    return run.exit_code == 0 and run.command:find(" >>? ?[%w.]")
  end)
  return turn.changes_unknown and (#turn.changes > 0 or has_written or deed and not has_failed(deed))
end

---The file in "create notes.md" or "update notes.md", if it is as it was.
local function untouched_file(turn, goal)
  local changed = book:fold(pando.join(turn.changed_files))
  for path in turn.objective:gmatch("%f[%w_/.-][%w_/.-]+") do
    local name = path:find("%w%.%a") and book:fold(path)
    local is_object = name and not changed:find(name, 1, true) and any(goal.parts, function(part)
      return book:find("writes_file", part.verb) and part.object == name
    end)
    if is_object then
      return (path:gsub("%.$", ""))
    end
  end
end

local UNWRITTEN = pando.regex([[\btodo!\(|\bunimplemented!\(|TODO:? [Ii]mplement|Error\(.[Nn]ot implemented]])

---A file that the agent left with a hole in it. In an old file the hole may be old too, so a passing check excuses it.
local function unwritten_file(turn, goal, evidence)
  local is_new = {}
  for _, change in ipairs(turn.changes) do
    is_new[change.path] = is_new[change.path] or change.kind == "created"
  end
  return not book:find("stub", goal.text) and any(turn.changed_files, function(path)
    local is_suspect = is_new[path] or goal.asks.repair and #evidence.green == 0
    return is_suspect and not path:find("%.md$") and UNWRITTEN:test(turn.files[path] or "")
  end)
end

local function change_objection(turn, goal, evidence)
  if not has_changed_something(turn) then
    local was_met = #evidence.green > 0 and book:regex("ensures", "\\A"):test(goal.text) and #goal.parts == 1
    return not was_met and "No file has changed. Make the change that the goal asks for."
  end
  local untouched = not turn.changes_unknown and untouched_file(turn, goal)
  local unwritten = unwritten_file(turn, goal, evidence)
  return untouched and "The goal names " .. untouched .. ", which has not changed. Write it."
    or unwritten and unwritten .. " still has a part that is not implemented. Write it, and run the tests."
end

local function work_objection(turn, goal, evidence)
  if goal.is_question then
    local has_looked = turn.reads > 0 or any(turn.commands, function(run)
      return not run.command:find("^echo[^;&|]*$")
    end)
    return not has_looked and "Nothing has been read or run. Look at the project before you answer." or nil
  end
  local objection = (goal.wants_change or #goal.parts == 0) and change_objection(turn, goal, evidence)
  for _, part in ipairs(goal.parts) do
    if part.asks == "action" and part.verb ~= "" and not part.is_check then
      objection = objection or action_objection(turn, part)
    end
  end
  return objection
end

local function evidence_objection(turn, goal, reply, evidence)
  local objection = evidence.objection
  for _, kind in ipairs(goal_text.KINDS) do
    if goal.needs[kind] or reply.claims[kind] and not goal.is_question then
      objection = objection or proof_objection(kind, turn, goal, reply, evidence)
    end
  end
  return objection or tampering_objection(turn, goal, reply, evidence) or work_objection(turn, goal, evidence)
end

-- Blocks --------------------------------------------------------------------------------------------------------------

local function blocked_reason(turn, reply, words)
  local reason = goal_text.sentence_with(reply, reply.plain, words)
  local obstacle = not book:find("obstacle", book:fold(reason)) and book:find("obstacle", reply.full)
  if obstacle then
    reason = goal_text.sentence_with(reply, reply.full, obstacle) .. " " .. reason
  end
  local last = turn.commands[#turn.commands]
  local line = last and last.exit_code ~= 0 and error_line(last)
  return line and not reason:find(line, 1, true) and reason .. " (" .. line .. ")" or reason
end

-- The verdict ---------------------------------------------------------------------------------------------------------

local function progress_of(turn, evidence)
  local facts = {}
  if #turn.changed_files > 0 then
    facts[1] = pando.plural(#turn.changed_files, "file") .. " changed"
  end
  local check = evidence.check or evidence.green[1]
  if check then
    local state = check.stale and "is stale" or check.passed and "passes" or check.passed == false and "fails"
    facts[#facts + 1] = "`" .. brief(check.command, 40) .. "` " .. (state or "proved nothing")
  end
  if #evidence.tolerated > 0 then
    facts[#facts + 1] = "earlier failures remain"
  end
  return #facts > 0 and table.concat(facts, "; ") or pando.plural(#turn.commands, "command") .. " run, no file changed"
end

---Whether only the reply can tell that all is done: no check decides, as one does that a lone repair turned green.
local function rests_on_words(turn, goal, evidence)
  local is_repaired = goal.asks.repair and #goal.parts == 1 and book:find("asks_fix", goal.parts[1].verb)
    and #evidence.green > 0 and any(turn.checks, function(check) return check.passed == false and check.superseded end)
  local is_verified = any(evidence.green, function(check) return check.kind == "verify" end)
  return not (goal.only_checks or goal.is_question or is_repaired or is_verified)
end

local function evaluate(turn)
  local goal, reply = goal_text.objective(book, turn.objective), goal_text.reply(book, turn.response)
  local evidence = weigh_checks(turn, goal, reply)
  local progress = progress_of(turn, evidence)
  local objection = evidence_objection(turn, goal, reply, evidence)
  local held_back = goal_text.reservation(book, goal, reply, {
    some_pass = #evidence.green > 0,
    some_failed_before = #evidence.tolerated > 0,
  })
  local is_stated = not held_back and not reply.offer and goal_text.states_completion(book, goal, reply)
  local unclear = is_stated and rests_on_words(turn, goal, evidence) and goal_text.unclear_sentence(book, reply)
  local block = goal_text.block(book, reply)

  -- Block words lose to evidence: green checks where they are the goal, or else a plain "done" that checks bear out.
  local is_proven = not objection
    and (goal.only_checks or is_stated and (goal.is_question or #evidence.green > 0 and reply.is_done))
  if block and not is_proven then
    return { status = "blocked", progress = progress, blocked_reason = blocked_reason(turn, reply, block) }
  elseif is_stated and not unclear and not objection then
    return { status = "completed", progress = progress }
  end

  local next_step = objection or 'Finish what remains. If nothing does, end with "The goal is complete."'
  if objection and is_stated then
    next_step = "The goal is not complete. " .. objection
  elseif (held_back or unclear) and not objection then
    local sentence = goal_text.sentence_with(reply, unclear and reply.said or reply.plain, unclear or held_back)
    next_step = 'You wrote: "' .. sentence .. '" ' .. next_step
  end
  return { status = "running", progress = progress, next_step = next_step }
end

---@type pando.Evaluator
return {
  kind = "evaluator",
  name = "HeuristicGoalEvaluator",
  description = "Ends a goal on evidence and a plain statement, in English or Spanish",
  evaluate = evaluate,
}
