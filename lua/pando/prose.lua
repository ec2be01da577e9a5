-- Finds phrases in what people and models write, in several languages at once.
--
-- A phrase is a regular expression for whole words of folded text: lower case, no accents, one sentence to a line,
-- " , " for any pause, " ?" after a question, `calc_py` for calc.py, and "quoted" in place of what was quoted.
-- `~` skips up to three words, and `<name>` is one of the language's `terms`.

local pando = require("pando")

local prose = {}

---Lists of phrases by name, any of which may be left out. `pando.english` has them all.
---@class pando.Language
---@field terms? table<string, string> What `<name>` stands for.
---@field letters? table<string, string> For a letter of a-z, the letters that fold to it.
---@field spellings? [string, string|table][] Lua substitutions, made before the letters fold.
---@field [string] string[]

-- Signs that mean the same in every language.
local QUOTES = {
  ["’"] = "'", ["‘"] = "'", ["“"] = '"', ["”"] = '"', ["«"] = '"', ["»"] = '"',
}
local SYMBOLS = {
  ["—"] = ",", ["–"] = ",", ["→"] = ",", ["…"] = ",",
  ["❌"] = ", pending,", ["⏳"] = ", pending,", ["🚧"] = ", pending,",
}

local WIDE_CHARACTER = "[\194-\244][\128-\191]*"
local QUOTED_SPACE = "\1"
local LONGEST_PROSE = 32 * 1024

---At most so many bytes from the start, and never part of a character.
local function head(text, bytes)
  return #text <= bytes and text or (text:sub(1, bytes + 1):gsub("[^\128-\191][\128-\191]*$", ""))
end

---At most so many bytes from the end.
---@param text string
---@param bytes integer
---@return string
function prose.tail(text, bytes)
  return (text:sub(-bytes):gsub("^[\128-\191]+", ""))
end

---Code blocks and block quotes are not the writer's own words. Of a huge text, both ends say how things stand.
local function own_words(text)
  local lines, in_code = {}, false
  for line in text:gmatch("[^\r\n]+") do
    local mark = line:match("^%s*([`~>]?)")
    if mark ~= "" and (line:find("^%s*```[^`]*$") or line:find("^%s*~~~")) then
      in_code = not in_code
    elseif not in_code and mark ~= ">" then
      lines[#lines + 1] = line
    end
  end
  local own = pando.join(lines)
  return #own <= LONGEST_PROSE and own or head(own, LONGEST_PROSE / 2) .. "\n" .. prose.tail(own, LONGEST_PROSE / 2)
end

---One sentence to a line. A quotation stays whole, whatever full stops it has.
---@param text string
---@return string
function prose.sentences(text)
  local function keep_whole(quote)
    return (quote:gsub(" ", QUOTED_SPACE))
  end
  text = ("\n" .. own_words(text)):gsub("\n *%d+[.)] ", "\n"):sub(2):gsub(WIDE_CHARACTER, QUOTES)
  text = text:gsub("%f[%w']'([^'\n]*)'%f[^%w']", '"%1"'):gsub("~~[^~\n]*~~", "")
  return (text:gsub("`[^`\n]*`", keep_whole):gsub('"[^"\n]*"', keep_whole):gsub("([.!?][*_]?[*_]?) +", "%1\n"))
end

---@param sentences string
---@return string
function prose.without_quotes(sentences)
  return (sentences:gsub("`[^`\n]*`", " quoted "):gsub('"[^"\n]*"', " quoted "))
end

---The text on one line, cut to so many bytes.
---@param text string
---@param most integer
---@return string
function prose.brief(text, most)
  text = pando.trim((text:gsub("[%s" .. QUOTED_SPACE .. "]+", " ")))
  return #text <= most and text or head(text, most) .. "..."
end

---The first letters of each word, so that "parsing" meets "parser" and `test_add` meets "add".
---@param text string
---@return table<string, boolean>
function prose.stems(text)
  local stems = {}
  for word in text:lower():gmatch("%w+") do
    stems[word:gsub("s$", ""):sub(1, 4)] = true
  end
  return stems
end

---How many of the wanted stems are there, and how many are wanted.
---@param wanted table<string, boolean>
---@param stems table<string, boolean>
---@return integer found
---@return integer total
function prose.overlap(wanted, stems)
  local found, total = 0, 0
  for stem in pairs(wanted) do
    found, total = found + (stems[stem] and 1 or 0), total + 1
  end
  return found, total
end

---The phrases of some languages, ready to be looked for.
---@class pando.Phrasebook
---@field private languages pando.Language[]
---@field private ascii table<string, string>
---@field private regexes table<string, pando.Regex>
local Phrasebook = {}
Phrasebook.__index = Phrasebook

---@param languages pando.Language[]
---@return pando.Phrasebook
function prose.phrasebook(languages)
  local ascii = setmetatable({}, { __index = function(_, character) return SYMBOLS[character] or " " end })
  for _, language in ipairs(languages) do
    for plain, accented in pairs(language.letters or {}) do
      for letter in accented:gmatch(WIDE_CHARACTER) do
        ascii[letter] = plain
      end
    end
  end
  return setmetatable({ languages = languages, ascii = ascii, regexes = {} }, Phrasebook)
end

---The form that phrases are written for. Lines stay where they are, so a match leads back to its sentence.
---@param sentences string
---@return string
function Phrasebook:fold(sentences)
  -- A TODO in code is not the Spanish word, which is in capitals only among other capitals.
  local text = sentences:gsub("TODO( %u%u)", "todo%1"):gsub("%f[%w]TODO(s?)%f[%W]", "todo_mark%1")
  text = text:lower()
  for _, language in ipairs(self.languages) do
    for _, spelling in ipairs(language.spellings or {}) do
      text = text:gsub(spelling[1], spelling[2])
    end
  end
  text = text:gsub(WIDE_CHARACTER, self.ascii):gsub("%[ %]", " pending,"):gsub("%[x%]", " ticked_box ")
  text = text:gsub("(%d)/(%d)", "%1 of %2"):gsub("%%", " percent")
  -- A path becomes one word, and _emphasis_ loses its marks.
  text = text:gsub("[./](%w)", "_%1"):gsub("%f[%w_]_+", ""):gsub("_%f[^%w_]", "")
  -- Every pause becomes one comma, and none is left at either end of a line.
  text = text:gsub(" %- ", ","):gsub("[,;:()|]", " , "):gsub("%?", " ? "):gsub("[^%w_,?\n]+", " ")
  text = ("\n" .. text .. "\n"):gsub(", [, ]*", ", "):gsub("\n[ ,]+", "\n"):gsub(" ?,? ?\n", "\n")
  return text:sub(2, -2)
end

---One pattern for the phrases of that name in every language.
---@param name string
---@return string
function Phrasebook:pattern(name)
  local phrases = {}
  for _, language in ipairs(self.languages) do
    local function term(key)
      return (language.terms or {})[key] or error("a phrase in `" .. name .. "` has <" .. key .. ">; add it to `terms`")
    end
    for _, phrase in ipairs(language[name] or {}) do
      phrases[#phrases + 1] = phrase:gsub("<(%a+)>", term)
    end
  end
  if #phrases == 0 then
    return "[^\\s\\S]" -- An empty pattern would match everywhere.
  end
  local pattern = table.concat(phrases, "|"):gsub("~", "([a-z0-9_]+ ){0,3}"):gsub("%(", "(?:")
  return "(?-u:\\b{start-half})(?:" .. pattern .. ")(?-u:\\b{end-half})"
end

---The regex for some phrases, with what must come before and after them. Each is compiled at its first use.
---@param name string
---@param before? string
---@param after? string
---@return pando.Regex
function Phrasebook:regex(name, before, after)
  before, after = before or "", after or ""
  local key = before .. name .. after
  self.regexes[key] = self.regexes[key] or pando.regex("(?m)" .. before .. self:pattern(name) .. after)
  return self.regexes[key]
end

---The first of these phrases in a folded text.
---@param name string
---@param text string
---@return string?
function Phrasebook:find(name, text)
  return self:regex(name):match(text)
end

---What follows the last of these phrases.
---@param name string
---@param text string
---@return string
function Phrasebook:after_last(name, text)
  return self:regex(name, "\\A(?s:.*)"):replace(text, "")
end

---The text with each of these phrases, and the rest of its clause, taken out.
---@param name string
---@param text string
---@return string
function Phrasebook:without_clauses(name, text)
  return self:regex(name, "", "[^,\n]*"):replace(text, "")
end

---The text with every sentence that has one of these phrases emptied.
---@param name string
---@param text string
---@return string
function Phrasebook:without_sentences(name, text)
  return self:regex(name, "^.*", ".*"):replace(text, "")
end

return prose
