local fold = require("pando.fold")
local pando = require("pando")

local MARKED = [[^ *> +[0-9]+ (?:│|\|)]]
local IS_MARKED = pando.regex(MARKED)
local ROW = pando.regex([[^ *(?:> +)?(?:[0-9]+ +){0,2}(?:│|\|)(?: |$)]])
local CONTEXT = pando.regex([[^ *[0-9]+ +[0-9]+ (?:│|\|)(?:   |\s*$)]])
local NUMBERED = pando.regex([[^ *[0-9]+ (?:│|\|)]])
local UNDERLINE = pando.regex([[^ *(?:│|\|)[ \t^~]*$]])
local ADVICE = pando.regex([[^ *(?:i|ℹ|help:|hint:) .{60,}]])

-- A snippet with a marked line needs no other. One without may be a diff, which needs its changes.
local function append_snippet(kept, rows, previous)
  local has_mark, short = false, {}
  for _, row in ipairs(rows) do
    has_mark = has_mark or IS_MARKED:test(row)
  end
  for _, row in ipairs(rows) do
    local is_dull = has_mark and (NUMBERED:test(row) or UNDERLINE:test(row)) or CONTEXT:test(row)
    -- Dots stand for spaces, which need no showing between words.
    row = row:find("│", 1, true) and row:gsub("([%w%p])·%f[%w%p]", "%1 ") or row
    short[#short + 1] = not is_dull and row or nil
  end
  local text = pando.join(short)
  kept[#kept + 1] = text ~= previous and text or nil
  return text
end

local function apply(run)
  if pando.is_huge(run) then
    return nil
  end
  local kept, rows, advised, previous, previous_at = {}, {}, {}, nil, 0
  for _, line in ipairs(fold.rulers(pando.lines(run.output))) do
    local is_row, follows_snippet = ROW:test(line), rows[1]
    if is_row then
      rows[#rows + 1] = line
    elseif follows_snippet then
      -- A note may quote again what the message right above it has.
      previous, rows = append_snippet(kept, rows, #kept <= previous_at + 1 and previous), {}
      previous_at = #kept
    end
    -- The empty lines of a report have its margin, and those of other commands have none.
    if not is_row and not line:find("^  $") and not advised[line] then
      kept[#kept + 1], advised[line] = line, ADVICE:test(line)
    end
  end
  if rows[1] then
    append_snippet(kept, rows)
  end
  return pando.join(kept)
end

---@type pando.Filter
return {
  kind = "filter",
  name = "unknown-snippets",
  description = "For any tool that quotes code around a line marked `>`: keeps that line, and gives advice once",
  sniff = { MARKED },
  composable = true,
  apply = apply,
  tests = {
    {
      name = "Biome",
      command = "biome lint",
      exit_code = 1,
      input = [[
c.js:2:3 lint/style/useConst  FIXABLE  ━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━

  ! This let declares a variable that is only assigned once.
  
    1 │ function f() {
  > 2 │   let x = 1;
      │   ^^^
    3 │   let y = 2;
    4 │   return x + y;
  
  i 'x' is never reassigned.
  
    1 │ function f() {
  > 2 │   let x = 1;
      │       ^
    3 │   let y = 2;
    4 │   return x + y;
  
  i A variable that is never reassigned is clearer as const, because it prevents the binding from being reassigned.
  
  i Safe fix: Use const instead.
  
    1 1 │   function f() {
    2   │ - ··let·x·=·1;
      2 │ + ··const·x·=·1;
    3 3 │     let y = 2;
    4 4 │     return x + y;
  

c.js:3:3 lint/style/useConst  FIXABLE  ━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━

  ! This let declares a variable that is only assigned once.
  
    1 │ function f() {
    2 │   let x = 1;
  > 3 │   let y = 2;
      │   ^^^
    4 │   return x + y;
    5 │ }
  
  i 'y' is never reassigned.
  
    1 │ function f() {
    2 │   let x = 1;
  > 3 │   let y = 2;
      │       ^
    4 │   return x + y;
    5 │ }
  
  i A variable that is never reassigned is clearer as const, because it prevents the binding from being reassigned.
  
  i Safe fix: Use const instead.
  
    1 1 │   function f() {
    2 2 │     let x = 1;
    3   │ - ··let·y·=·2;
      3 │ + ··const·y·=·2;
    4 4 │     return x + y;
    5 5 │   }
  

Checked 1 file in 36ms. No fixes applied.
Found 2 warnings.
]],
      expected = [[
c.js:2:3 lint/style/useConst  FIXABLE  ━━━

  ! This let declares a variable that is only assigned once.
  > 2 │   let x = 1;
  i 'x' is never reassigned.
  i A variable that is never reassigned is clearer as const, because it prevents the binding from being reassigned.
  i Safe fix: Use const instead.
    2   │ - ··let x = 1;
      2 │ + ··const x = 1;

c.js:3:3 lint/style/useConst  FIXABLE  ━━━

  ! This let declares a variable that is only assigned once.
  > 3 │   let y = 2;
  i 'y' is never reassigned.
  i Safe fix: Use const instead.
    3   │ - ··let y = 2;
      3 │ + ··const y = 2;

Checked 1 file in 36ms. No fixes applied.
Found 2 warnings.
]],
    },
  },
}
