-- Whether a goal's work was done at all: a file changed, a command run, something read. Checks are the evaluator's own
-- business.

local pando = require("pando")
local goal_text = require("pando.goal_text")
local prose = require("pando.prose")

local any, brief, overlap, stems = goal_text.any, prose.brief, prose.overlap, prose.stems

local goal_work = {}

-- Commands that only look, and so are no work towards a change or an action.
local IDLE_PROGRAMS = pando.set({
  "echo", "printf", "ls", "cat", "pwd", "cd", "true", "false", "exit", "sleep", "head", "tail", "grep", "rg", "find",
  "wc", "which", "date", "env", "printenv", "whoami", "tree", "stat", "file", "test", "diff", "sort", "export", ":",
  "git status", "git diff", "git log", "git show", "sed -n", "command -v",
})
-- These prepare for an action, and are the action only where the objective names them or what they touch.
local PREPARATION = pando.regex("^(mkdir|touch|chmod|git (add|fetch)) [^;&|]*$")
local IDLE_FLAGS = pando.set({ "--help", "--version", "--dry-run" })

-- These may be done to a text as well as by a command: "start a notes file", "apply the fix".
local MAY_BE_EDITS = pando.set({ "start", "stop", "apply", "merge", "restore", "seed", "pull" })

---Gives the objection, unless an earlier iteration was sent back with it. For doubts that the agent may answer.
---@param turn pando.Turn
---@param objection string
---@return string?
function goal_work.once(turn, objection)
  return not any(turn.next_steps, function(step) return step:find(objection, 1, true) end) and objection or nil
end

---Whether no verb of the objective is in the phrasebook, as in another language.
---@param goal pando.Objective
function goal_work.is_unread(goal)
  local is_english = (" " .. goal.text):find(" the ") or goal.text:find("should") or goal.text:find("must ")
  return not is_english and not any(goal.parts, function(part) return part.verb ~= "" end)
end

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

---The line near the end of a command's output that says what went wrong.
---@param run pando.CommandRun
---@return string?
function goal_work.error_line(run)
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
  return run.exit_code ~= 0 or (echoed_code or "0") ~= "0"
    or run.command:find("[|;]") and goal_work.error_line(run) ~= nil
end

---The last command that did something, checks aside. One with a wanted word in it comes before any other.
local function last_deed(turn, wanted)
  local is_check, last, last_wanted = {}, nil, nil
  for _, check in ipairs(turn.checks) do
    is_check[check.command] = overlap(wanted, stems(check.command)) == 0
  end
  for _, run in ipairs(turn.commands) do
    if not run.by_host and not is_check[run.command] and does_something(run) then
      last = not PREPARATION:test(run.command) and run or last
      last_wanted = overlap(wanted, stems(run.command)) > 0 and run or last_wanted
    end
  end
  return last_wanted or last, last_wanted ~= nil
end

local SILENCED = pando.regex([[\|\| *(true|:|echo|exit 0)[^;&|]*$|(2>|&>) */dev/null *[|;]|/dev/null 2>&1 *;]])

---Whether the agent's last command that did something, checks aside, succeeded.
---@param turn pando.Turn
function goal_work.has_acted(turn)
  local deed = last_deed(turn, {})
  return deed ~= nil and not has_failed(deed)
end

local function action_objection(turn, part)
  local deed, is_named = last_deed(turn, stems(part.verb))
  if not is_named and MAY_BE_EDITS[part.verb] and #turn.changed_files > 0 then
    return nil
  elseif not is_named then
    deed = last_deed(turn, part.topic)
  end
  if not deed then
    return 'No command has done this yet: "' .. brief(part.text, 80) .. '". Run it.'
  end
  local named = "`" .. brief(deed.command, 160) .. "`"
  if has_failed(deed) then
    return named .. " failed. Fix the cause and run it again, or say what blocks you."
  elseif SILENCED:test(deed.command) then
    return named .. " hides whether it worked. Show that it did, with a command that can fail."
  end
end

local function has_changed_something(turn)
  local has_written = any(turn.commands, function(run)
    return run.exit_code == 0 and run.command:find(" >>? ?[%w.]")
  end)
  return #turn.changed_files > 0
    or turn.changes_unknown and (#turn.changes > 0 or has_written or goal_work.has_acted(turn))
end

local function has_looked(turn)
  return turn.reads > 0 or any(turn.commands, function(run)
    return not run.by_host and not run.command:find("^echo[^;&|]*$")
  end)
end

---The file in "create notes.md" or "update notes.md", if it is as it was.
local function untouched_file(book, turn, goal)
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
local function unwritten_file(book, turn, goal, is_green)
  local is_new = {}
  for _, change in ipairs(turn.changes) do
    is_new[change.path] = is_new[change.path] or change.kind == "created"
  end
  return not book:find("stub", goal.text) and any(turn.changed_files, function(path)
    local is_suspect = is_new[path] or goal.asks.repair and not is_green
    return is_suspect and not path:find("%.md$") and UNWRITTEN:test(turn.files[path] or "")
  end)
end

local function no_change_objection(book, turn, goal, is_green)
  local objection = "No file has changed. Make the change that the goal asks for."
  if is_green and #goal.parts == 1 and book:regex("ensures", "\\A"):test(goal.text) then
    return nil
  elseif not goal_work.is_unread(goal) or not has_looked(turn) then
    return objection
  end
  -- For all that can be told, it is a question or an errand.
  local is_question = turn.objective:find("?", 1, true) or turn.objective:find("？", 1, true)
  return not is_question and not goal_work.has_acted(turn)
    and goal_work.once(turn, objection .. " If it asks for none, say again that it is complete.")
end

local function change_objection(book, turn, goal, is_green)
  if not has_changed_something(turn) then
    return no_change_objection(book, turn, goal, is_green)
  end
  local untouched = not turn.changes_unknown and untouched_file(book, turn, goal)
  local unwritten = unwritten_file(book, turn, goal, is_green)
  return untouched and "The goal names " .. untouched .. ", which has not changed. Write it."
    or unwritten and unwritten .. " still has a part that is not implemented. Write it, and run the tests."
end

---What the agent has yet to do, if the evidence shows that it has not.
---@param book pando.Phrasebook
---@param turn pando.Turn
---@param goal pando.Objective
---@param is_green boolean Some check passes.
---@return string?
function goal_work.objection(book, turn, goal, is_green)
  if goal.is_question then
    return not has_looked(turn) and "Nothing has been read or run. Look at the project before you answer." or nil
  end
  local is_vague = not goal.only_checks and next(goal.asks) == nil -- "Fix it."
    and not any(goal.parts, function(part) return part.asks == "action" end)
  local objection = (goal.wants_change or is_vague) and change_objection(book, turn, goal, is_green)
  for _, part in ipairs(goal.parts) do
    if part.asks == "action" and part.verb ~= "" and not part.is_check then
      objection = objection or action_objection(turn, part)
    end
  end
  return objection or nil
end

return goal_work
