-- Shortens what `ls -R` prints: every name of a small tree, and the top of a large one.

local pando = require("pando")

local listing = {}

-- A tree that nearly fits is cheaper whole than with a second request for the rest.
local BYTES_FOR_ALL, BYTES_FOR_THE_TOP = 5000, 2500
local FILES_IN_A_CROWDED_FOLDER = 6
local GENERATED =
  pando.set(pando.words("__pycache__ node_modules .git .venv .tox .mypy_cache .pytest_cache .ruff_cache"))

local function depth_below(roots, path)
  for _, root in ipairs(roots) do
    if path == root or path == root .. "/" then
      return 0
    elseif pando.starts_with(path, root .. "/") then
      return select(2, path:sub(#root + 1):gsub("/+", ""))
    end
  end
end

---The output as a list of folders and other lines, and the folders by their path. A line with a
---space or a colon may be a message, so it is never taken for a name.
local function read_folders(lines, roots, ends_unsure)
  local parts, by_path, folder = {}, {}, nil
  for i, line in ipairs(lines) do
    local path = not folder and line:match("^(.+):$")
    local depth = path and depth_below(roots, path)
    if depth then
      folder = { path = path:gsub("/+$", ""), depth = depth, names = {}, others = {}, first = i }
      parts[#parts + 1], by_path[folder.path] = folder, folder
    elseif not folder then
      parts[#parts + 1] = line
    elseif line == "" then
      folder = nil
    else
      table.insert(line:find("[%s:]") and folder.others or folder.names, line)
    end
  end
  -- In a chain, the next command's lines follow the last folder's names with nothing between them.
  if folder and ends_unsure then
    table.move(lines, folder.first, #lines, #parts, parts)
  end
  return parts, by_path
end

local function row(folder, by_path, most_files)
  local words, files = { folder.path .. ":" }, 0
  for _, name in ipairs(folder.names) do
    local is_folder = name:sub(-1) == "/" or by_path[folder.path .. "/" .. name]
    files = files + (is_folder and 0 or 1)
    words[#words + 1] = is_folder and name:gsub("/$", "") .. "/" or files <= most_files and name or nil
  end
  words[#words + 1] = files > most_files and "(and " .. files - most_files .. " more)" or nil
  return table.concat(words, " ")
end

local function is_generated(folder)
  local parts = folder.path:split("/")
  for i = math.max(#parts - folder.depth + 1, 1), #parts do
    if GENERATED[parts[i]] then
      return true
    end
  end
  return false
end

---Gives a `row` to the folders of each level in turn, while there is room. The top level is always whole.
local function choose_rows(parts, by_path)
  local levels, deepest, whole = {}, 0, 0
  for _, folder in ipairs(parts) do
    if type(folder) == "table" and not is_generated(folder) then
      levels[folder.depth], deepest = levels[folder.depth] or {}, math.max(deepest, folder.depth)
      table.insert(levels[folder.depth], folder)
      whole = whole + #row(folder, by_path, math.huge)
    end
  end
  local room = whole <= BYTES_FOR_ALL and whole or BYTES_FOR_THE_TOP
  local function fits(level, most_files, is_first)
    local rows, size = {}, 0
    for i, folder in ipairs(level) do
      rows[i] = row(folder, by_path, most_files)
      size = size + #rows[i]
    end
    if size > room and not is_first then
      return false
    end
    for i, folder in ipairs(level) do
      folder.row = rows[i]
    end
    room = room - size
    return true
  end
  local is_first = true
  for depth = 0, deepest do
    local level = levels[depth]
    if
      level
      and not (fits(level, math.huge, is_first) or fits(level, FILES_IN_A_CROWDED_FOLDER) or fits(level, 0, depth == 1))
    then
      return
    end
    is_first = is_first and not level
  end
end

---One line for each folder, as `src: a.c b.c tests/`. Deep folders that do not fit, and the insides
---of caches and installed packages, are only counted. Nil if the lines hold no folder.
---@param lines string[]
---@param roots string[] The folders that were listed, without a closing slash.
---@param ends_unsure boolean Another command's output may follow.
---@return string[]?
function listing.recursive(lines, roots, ends_unsure)
  local parts, by_path = read_folders(lines, roots, ends_unsure)
  if not next(by_path) then
    return nil
  end
  choose_rows(parts, by_path)
  local kept, folders, names, last = {}, 0, 0, 0
  for _, part in ipairs(parts) do
    if type(part) == "string" then
      kept[#kept + 1] = part
    else
      if not part.row then
        folders, names = folders + 1, names + #part.names
      end
      kept[#kept + 1] = part.row or part.others[1] and part.path .. ": ..." or nil
      table.move(part.others, 1, #part.others, #kept + 1, kept)
      last = #kept
    end
  end
  if folders > 0 then
    local counts = pando.plural(names, "name") .. " in " .. pando.plural(folders, "deeper folder")
    table.insert(kept, last + 1, "... not listed: " .. counts)
  end
  return kept
end

return listing
