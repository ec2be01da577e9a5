-- What a goal's objective asks for, and what a reply says of it. Words only: evidence is the evaluator's business.

local pando = require("pando")
local prose = require("pando.prose")

local overlap, stems = prose.overlap, prose.stems

local goal_text = {}

---A goal or a claim about a "check" does not say which kind, so any will do.
local KINDS = { "test", "build", "lint", "check" }
goal_text.KINDS = KINDS

---@alias pando.Ask "action"|"answer"|"reshaping"|"change"|"repair"

---@class pando.ObjectivePart
---@field text string Folded.
---@field asks pando.Ask
---@field verb string Empty if it continues the part before.
---@field object? string The first word that says what the verb is done to.
---@field topic table<string, boolean> Stems.
---@field is_check any It speaks of tests, a build or a lint.

---@class pando.Objective
---@field text string Folded.
---@field parts pando.ObjectivePart[]
---@field topic table<string, boolean> Stems.
---@field asks table<pando.Ask, boolean> What it asks for beside passing checks.
---@field needs table<string, boolean> The kinds of check that must pass.
---@field only_checks boolean Passing checks are all that it asks for.
---@field wants_change? boolean
---@field is_question? boolean

---Each view is folded, and leaves out more than the one before.
---@class pando.Reply
---@field sentences string As written, one to a line.
---@field full string
---@field own string Without quotations.
---@field said string Without courtesies.
---@field plain string Without history and harmless phrases.
---@field asserted string `said` without questions, conditions and hearsay.
---@field affirmed string Without negated clauses.
---@field offer any It offers to do the rest.
---@field is_finished any It says that the whole goal is met.
---@field is_done any It says "done", perhaps not of what.
---@field claims table<string, string> By kind, the words that say that checks pass.

---The first item that passes the test.
---@generic T
---@param items T[]
---@param test fun(item: T): any
---@return T?
function goal_text.any(items, test)
  for _, item in ipairs(items) do
    if test(item) then
      return item
    end
  end
end

local any = goal_text.any

-- The objective -------------------------------------------------------------------------------------------------------

local ASKS = { "action", "answer", "reshaping", "change", "repair" }

local function is_about(book, kind, text)
  return book:find("about_" .. kind, book:without_clauses("subject", text)) ~= nil
end

---One thing that the objective asks for. With no verb of its own it continues the part before: "add X and Y".
local function read_part(book, text, previous)
  local part = { asks = previous and previous.asks or "change", verb = "" }
  for _, asks in ipairs(ASKS) do
    local verb = book:regex("asks_" .. asks, "^"):match(text)
    if verb then
      part.asks, part.verb = asks, verb
      break
    end
  end
  local rest = book:regex("filler"):replace(book:regex("many"):replace(text:sub(#part.verb + 1), ""), "")
  part.topic, part.object = stems(rest), rest:match("%S+")
  part.is_check = part.asks ~= "answer" and any(KINDS, function(kind) return is_about(book, kind, text) end)
  part.text = text
  return part
end

local function read_parts(book, text)
  local parts, has_verb = {}, false
  for piece in book:regex("joins"):replace(text, ","):gmatch("[^,?\n]+") do
    piece = pando.trim(book:regex("preamble", "^ *"):replace(piece, ""))
    if piece ~= "" and not book:regex("forbids", "^"):test(piece) then
      local part = read_part(book, piece, parts[#parts])
      if part.verb ~= "" and not has_verb then -- What came before was background: "It is slow. Explain why."
        parts, has_verb = {}, true
      end
      parts[#parts + 1] = part
    end
  end
  return parts
end

---Whether a passing check is all that this part asks for.
local function wants_only_green(part)
  if part.asks == "reshaping" or part.asks == "change" and part.verb ~= "" then
    return false
  end
  return part.is_check or next(part.topic) == nil
end

---@param book pando.Phrasebook
---@param objective string
---@return pando.Objective
function goal_text.objective(book, objective)
  local text = book:fold(prose.sentences(objective))
  local goal = { text = text, parts = read_parts(book, text), asks = {}, needs = {}, topic = {} }
  for _, part in ipairs(goal.parts) do
    if not wants_only_green(part) then
      goal.asks[part.asks] = true
    end
    for stem in pairs(part.topic) do
      goal.topic[stem] = true
    end
  end
  goal.wants_change = goal.asks.change or goal.asks.repair or goal.asks.reshaping
  goal.is_question = goal.asks.answer and not goal.wants_change and not goal.asks.action
    and not any(goal.parts, function(part) return part.asks == "repair" end)
  for _, kind in ipairs(goal.is_question and {} or KINDS) do
    goal.needs[kind] = is_about(book, kind, text) or nil
  end
  goal.only_checks = next(goal.needs) ~= nil and next(goal.asks) == nil
  return goal
end

-- The reply -----------------------------------------------------------------------------------------------------------

local START_OF_CLAUSE, REST_OF_CLAUSE = "[^,\n]*", "[^,\n]*"

---@param book pando.Phrasebook
---@param response string
---@return pando.Reply
function goal_text.reply(book, response)
  local sentences = prose.sentences(response)
  local reply = { sentences = sentences, full = book:fold(sentences) }
  reply.own = book:fold(prose.without_quotes(sentences))
  local courtesy = book:regex("courtesy", "", ".*")
  reply.offer = any(courtesy:all(reply.own), function(found) return book:find("offers_the_rest", found[1]) end)
  local said = book:regex("empty_section"):replace(courtesy:replace(reply.own, ""), "\n")
  local present = book:regex("history", "", REST_OF_CLAUSE):replace(said, "earlier")
  reply.said, reply.plain = said, book:regex("harmless"):replace(present, "fine")
  local asserted = book:without_sentences("condition", said)
  reply.asserted = ("\n" .. asserted):gsub("\n[^\n?]*%?", "\n"):gsub(" ?,? ?\n", "\n"):gsub(" ?,? ?$", "")
  reply.affirmed = book:regex("negation", START_OF_CLAUSE, REST_OF_CLAUSE)
    :replace(book:regex("harmless"):replace(reply.asserted, "fine"), " not ")
  reply.is_finished = book:find("finished", reply.affirmed)
    or book:find("finished", reply.asserted) and not book:find("negation", reply.plain) -- "Nothing remains."
  reply.is_done = reply.is_finished or book:find("done", reply.affirmed)
  reply.claims = {}
  for _, kind in ipairs(KINDS) do
    reply.claims[kind] = book:find("claims_" .. kind, reply.affirmed)
  end
  return reply
end

---The sentence, as it was written, in which a folded text has these words.
---@param reply pando.Reply
---@param folded string
---@param words string
---@return string
function goal_text.sentence_with(reply, folded, words)
  local _, lines_before = folded:sub(1, folded:find(words, 1, true) or 0):gsub("\n", "")
  for sentence in (reply.sentences .. "\n"):gmatch("([^\n]*)\n") do
    if lines_before == 0 then
      return prose.brief(sentence, 300)
    end
    lines_before = lines_before - 1
  end
  return words
end

---"2 of 5", but not "5 of 5".
local function fraction_in(text)
  for words, done, total in text:gmatch("%f[%w]((%d+) [od][fe] [thelas ]*(%d+))") do
    if tonumber(done) < tonumber(total) then
      return words
    end
  end
end

---A failure that the reply reports, unless it goes on to say that all is well now and a check agrees.
local function admitted_failure(book, text, checks)
  local words = book:find("failing", text)
  return words and not (checks.some_pass and book:find("recovered", book:after_last("failing", text))) and words
end

---"Done. The output is wrong, though": the closing sentence takes something back.
local function afterthought(book, goal, text)
  text = pando.trim(text)
  local last = text:match("^.*\n(.*)") or text
  if goal.only_checks or not book:find("qualifier", last) or book:find("new_behaviour", last) then
    return nil
  end
  return not book:find("finished", book:after_last("qualifier", last)) and last
end

---The words by which the reply itself says that the work is not over.
---@param book pando.Phrasebook
---@param goal pando.Objective
---@param reply pando.Reply
---@param checks { some_pass: boolean, some_failed_before: boolean }
---@return string?
function goal_text.reservation(book, goal, reply, checks)
  local text = reply.plain
  local words = book:find("promise", text) or book:find("partial", text) or book:find("hedge", text)
  if words or goal.is_question then -- An answer may well describe what is broken or missing.
    return words
  end
  if checks.some_failed_before and book:find("known_failure", reply.own) then
    text = book:without_sentences("failing", text)
    text = book:without_sentences("known_failure", text)
  end
  text = book:without_clauses("subordinate", text)
  return book:find("leftover", text) or admitted_failure(book, text, checks) or fraction_in(text)
    or not book:find("stub", goal.text) and book:find("stub", text) or afterthought(book, goal, text)
end

---How many parts of the objective the reply speaks of, and how many there are, checks aside.
local function coverage(book, goal, reply)
  local mentions = book:regex("qualifier", START_OF_CLAUSE, REST_OF_CLAUSE)
    :replace(book:regex("harmless"):replace(reply.full, "fine"), "")
  local named, covered, parts = stems(mentions), 0, 0
  for _, part in ipairs(goal.parts) do
    if not wants_only_green(part) then
      local found, total = overlap(part.topic, named)
      local is_repaired = book:find("asks_fix", part.verb) and book:find("repaired", reply.asserted)
      local is_echoed = (part.asks == "action" or part.asks == "reshaping") and overlap(stems(part.verb), named) > 0
      parts = parts + 1
      covered = covered + ((is_repaired or is_echoed or found >= math.min(total / 2, 2)) and 1 or 0)
    end
  end
  return covered, parts
end

local function is_answer(book, goal, reply)
  local _, spaces = reply.full:gsub(" ", "")
  local has_substance = spaces >= 12 or reply.full:find("[%d_]") or overlap(goal.topic, stems(reply.full)) > 0
  return has_substance and not book:find("unable", reply.plain)
end

---Whether the reply tells of work on all that was asked. "Added the parser" does not end "add a parser and a CLI".
local function reports_all(book, goal, reply)
  local covered, parts = coverage(book, goal, reply)
  if reply.is_done then -- Alone it speaks of everything, and beside one part of that part.
    return covered == 0 or covered == parts
  end
  local deeds = book:without_clauses("only_looked", reply.affirmed)
  if not goal.asks.action and not goal.needs.test then
    deeds = book:without_clauses("groundwork", deeds)
  end
  deeds = book:regex("claims_test"):replace(deeds, "")
  local is_one_of_many = book:find("many", goal.text) and not goal.needs.test and not book:find("many", reply.full)
  return covered == parts and not is_one_of_many and (book:find("reported", deeds) or book:find("repaired", deeds))
end

---Whether the reply says that the whole goal is met.
---@param book pando.Phrasebook
---@param goal pando.Objective
---@param reply pando.Reply
---@return any
function goal_text.states_completion(book, goal, reply)
  if reply.is_finished then
    return true
  elseif reply.plain:find("?", 1, true) then
    return false
  elseif goal.only_checks then
    return reply.is_done or next(reply.claims) or book:find("repaired", reply.affirmed)
      or not book:find("negation", reply.plain)
  elseif goal.is_question then
    return reply.is_done or is_answer(book, goal, reply)
  end
  return reports_all(book, goal, reply)
end

local GOOD_NEWS = { "good_news", "claims_test", "claims_check", "claims_build", "claims_lint" }

local function is_good_news(book, clause)
  local cleared = book:regex("harmless"):replace(clause, "fine")
  return book:regex("heading", "^", "$"):test(clause)
    or cleared ~= clause or book:find("history", clause) or book:find("repaired", clause)
    or not book:find("negation", cleared) and any(GOOD_NEWS, function(name) return book:find(name, cleared) end)
end

---Beside good news, a word or two only continue a list: "Added login, logout and the tests."
local function is_all_good_news(book, sentence)
  local has_good_news = not sentence:find("%a")
  for clause in book:regex("joins"):replace(sentence, ","):gmatch("[^, ][^,]*") do
    clause = pando.trim(clause)
    if is_good_news(book, clause) then
      has_good_news = true
    elseif clause:find(" .* ") then
      return false
    end
  end
  return has_good_news
end

---A sentence that might take the claim back. No list holds every way to admit that work is left, so this goes by the
---opposite one: all must be known as good news, but for what comes before "the goal is complete".
---@param book pando.Phrasebook
---@param reply pando.Reply
---@return string? sentence Folded, as in `reply.said`.
function goal_text.unclear_sentence(book, reply)
  local text = reply.said
  if reply.is_finished then
    text = book:after_last("finished", text)
  elseif reply.is_done then
    text = book:regex("done"):replace(text, "\n")
  else -- The claim is a report of the work, which `states_completion` has judged.
    text = book:regex("reported", "\\A\\s*.*?", REST_OF_CLAUSE):replace(text, "ticked_box")
  end
  for sentence in text:gmatch("[^\n ,][^\n]*") do
    if not is_all_good_news(book, sentence) then
      return (sentence:gsub("^ticked_box", ""))
    end
  end
end

---The words by which the agent says that it cannot go on, unless it then names a way round.
---@param book pando.Phrasebook
---@param reply pando.Reply
---@return string?
function goal_text.block(book, reply)
  local text = book:regex("puzzled"):replace(reply.plain, "puzzled")
  local words = book:find("stuck", text)
    or book:find("obstacle", reply.full)
      and (book:find("unable", text) or not reply.is_done and book:find("request", text))
  if not words then
    return nil
  end
  -- "Once you give me the key, I will try again" is no way round.
  local after = text:sub(text:find(words, 1, true) + #words)
  after = book:without_sentences("awaits_person", after)
  return not book:find("way_round", after) and not book:find("promise", after) and words or nil
end

-- The turn ------------------------------------------------------------------------------------------------------------

---@class pando.Signals
---@field may_be_met any The reply says that the goal is met, or would if the checks passed.
---@field is_met any It says so, given the checks as they are.
---@field is_done any It says so in so many words.
---@field claims table<string, string> By kind, the words that say that checks pass.
---@field block? string The reason for which it says that it cannot go on.
---@field doubt? string A sentence that holds the goal back.

local function blocked_reason(book, reply, words)
  local reason = goal_text.sentence_with(reply, reply.plain, words)
  local obstacle = not book:find("obstacle", book:fold(reason)) and book:find("obstacle", reply.full)
  return obstacle and goal_text.sentence_with(reply, reply.full, obstacle) .. " " .. reason or reason
end

---What the closing reply says of the goal. With one of the prompt's two sentences, no other word counts.
---@param book pando.Phrasebook
---@param turn pando.Turn
---@param goal pando.Objective
---@param is_mended boolean A check has turned green.
---@return pando.Signals
function goal_text.signals(book, turn, goal, is_mended)
  if turn.claim == "complete" then
    return { may_be_met = true, is_met = true, is_done = true, claims = {} }
  elseif turn.claim == "blocked" then
    local reason = pando.trim((turn.response:gsub("[*_]*[Tt]he goal is [*_]*blocked[*_.!]*", "")))
    return { block = reason ~= "" and reason or "The model gave no reason.", claims = {} }
  end
  local reply = goal_text.reply(book, turn.response)
  local is_stated = not reply.offer and goal_text.states_completion(book, goal, reply)
  local held_back = goal_text.reservation(book, goal, reply, {
    some_pass = any(turn.suites, function(suite) return suite.passed end) ~= nil,
    some_failed_before = any(turn.suites, function(suite) return #suite.old_failures > 0 end) ~= nil,
  })
  local is_decided_by_checks = goal.only_checks or goal.is_question
    or is_mended and goal.asks.repair and #goal.parts == 1 and book:find("asks_fix", goal.parts[1].verb)
    or any(turn.suites, function(suite) return suite.origin == "verify" and suite.passed end)
  local unclear = is_stated and not held_back and not is_decided_by_checks and goal_text.unclear_sentence(book, reply)
  local block = goal_text.block(book, reply)
  return {
    may_be_met = is_stated and not (held_back
      and goal_text.reservation(book, goal, reply, { some_pass = true, some_failed_before = true })),
    is_met = is_stated and not held_back and not unclear,
    is_done = reply.is_done,
    claims = goal.is_question and {} or reply.claims,
    block = block and blocked_reason(book, reply, block),
    doubt = held_back and goal_text.sentence_with(reply, reply.plain, held_back)
      or unclear and goal_text.sentence_with(reply, reply.said, unclear) or nil,
  }
end

return goal_text
