---@meta
-- The plugin contract, for the Lua language server. Start a plugin with `---@type pando.Filter`,
-- `pando.ReadStrategy` or `pando.Evaluator`.

---@class pando.Plugin
---@field name? string The default is the file's name. For a read strategy, the mode that it serves.
---@field description? string
---@field tests? pando.Test[]

---@class pando.Filter: pando.Plugin
---@field kind "filter"
---@field commands? string[] Leading words, with or without wrappers such as `npx`; `*` for any command.
---@field match_command? string A regular expression for the command.
---@field sniff? string[] Regular expressions, tried on each line of the output of other commands.
---@field composable? boolean It keeps every line that it does not recognise, so it may see other commands' output.
---@field runner? boolean Its commands run other tools, whose filters get their turn after it.
---@field exclusive? boolean Its commands run no other tool. So where it finds no check in one, no later filter is asked for one.
---@field apply? fun(run: pando.Run): string? Nil declines, and the next filter is asked.
---@field check? fun(run: pando.Run): pando.CheckReport? Nil if the run was no test, build or lint.

---@class pando.ReadStrategy: pando.Plugin
---@field kind "read"
---@field read fun(file: pando.File): pando.Reading?

---@class pando.Evaluator: pando.Plugin
---@field kind "evaluator"
---@field evaluate fun(turn: pando.Turn): pando.Verdict?

---@class pando.Run
---@field command string The whole line, as typed.
---@field argv string[] The words of the matched command, with wrappers peeled.
---@field cwd string
---@field exit_code integer Of the whole line.
---@field own_exit_code? integer Of the matched command; nil if a pipe or a chain hides it.
---@field output string Both streams, raw.

---@class pando.CheckReport
---@field kind "test"|"build"|"lint"
---@field passed? boolean Nil if the run does not tell.
---@field tool? string The default is the filter's name.
---@field selection? string[] See `pando.checks`. The default is every argument.
---@field count? integer How many tests ran, skipped ones left out. 0 is never a pass.
---@field summary? string The tool's own closing line.
---@field failures? string[] The names of what failed.

---@class pando.File
---@field path string
---@field language? string
---@field text string
---@field outline? pando.Symbol[] Nil for an unknown language or a file that does not parse.
---@field shortened integer How often `auto` shortened this file.
---@field bounces integer How often a full read followed at once.
---@field extension_shortened integer The same two for all files with its extension.
---@field extension_bounces integer
---@field bounce_risk? number The predicted chance of a bounce, with `ReadModeLearning`.

---@class pando.Symbol
---@field kind string
---@field name string
---@field signature string The declaration without its body, on one line.
---@field line integer
---@field end_line integer
---@field depth integer 0 at the top level.

---@class pando.Reading
---@field text? string What the model gets.
---@field mode? string Without `text`: the mode to ask in this one's place.

---@class pando.Turn
---@field objective string
---@field iteration integer
---@field max_iterations integer
---@field response string The model's closing reply.
---@field commands pando.CommandRun[] Of the whole goal, in order.
---@field checks pando.Check[] Of the whole goal, in order.
---@field changes pando.Change[] Of the whole goal, in order.
---@field changed_files string[] Files that now differ from the start of the goal.
---@field changed_tests string[] Those among them that held tests at the start.
---@field changes_unknown boolean The workspace is too large to track, so changes by commands may be missing.
---@field reads integer How many different things the agent has read or searched for.
---@field files table<string, string> The text of changed files, within a limit of size. Files under `Deny` are left out.

---@class pando.CommandRun
---@field command string
---@field exit_code integer
---@field output string Unfiltered, within a limit of size.
---@field step integer Orders commands, checks and changes among each other.
---@field iteration integer

---@class pando.Check
---@field kind "test"|"build"|"lint"|"verify" `verify` is the goal's `--verify` command.
---@field tool string
---@field folder string
---@field selection string[]
---@field passed? boolean Nil if the run proves neither: no test ran, or its result was hidden.
---@field count? integer
---@field summary? string
---@field failures string[]
---@field command string The whole line.
---@field exit_code integer Of the whole line.
---@field step integer
---@field iteration integer
---@field stale boolean Files have changed since.
---@field superseded boolean An equal or wider run has given a result since.
---@field failed_before_edits boolean It failed, and all that fails in it failed before the first edit.

---@class pando.Change
---@field path string
---@field kind "created"|"modified"|"deleted"
---@field step integer
---@field iteration integer

---@class pando.Verdict
---@field status "running"|"completed"|"blocked"
---@field progress? string
---@field progressed? boolean Overrules the host's own view of whether this iteration made progress.
---@field next_step? string The next prompt carries it to the model.
---@field blocked_reason? string

---In `expected` and `check`, a table lists the fields that must be equal: "none" stands for nil,
---and "...words..." asks only that a text holds the words. `false` expects no result.
---@class pando.Test
---@field name string
---@field command? string For a filter.
---@field exit_code? integer
---@field input? string What the command printed.
---@field file? table For a read strategy: `path`, `text`, and any other field of `pando.File`.
---@field turn? table For an evaluator: any fields of `pando.Turn`.
---@field settings? table
---@field expected? string|table|false
---@field check? table|false
