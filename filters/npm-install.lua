local fold = require("pando.fold")
local pando = require("pando")

local NOISE = pando.regex({
  [[^[0-9]+ packages? (?:is|are) looking for funding$]],
  [[^  run `npm fund` for details$]],
  [[^npm (?:error|ERR!|warn|WARN|notice) *$]],
  [[^npm (?:error|ERR!) A complete log of this run can be found in: \S]],
  [[^npm notice (?:New \w+ version of npm|Changelog: |To update run: )]],
  [[^npm (?:silly |timing |info (?:using|ok)\b|http (?:cache |fetch [A-Z]+ [23][0-9][0-9] ))]],
  [[^npm verbose (?:cli|title|argv|logfile|cwd|os|node|npm|exit|code) ]],
})
local LEVEL = pando.regex([[^npm (error|ERR!) (.*)$]])
local DEPRECATED = pando.regex([[^(npm (?:warn|WARN) deprecated) (\S+): ]])
local DANGER = pando.regex("(?i)vulnerab|security|CVE-|malicious|compromised")
local MOST_EXPLAINED = 3

---@type pando.Filter
return {
  kind = "filter",
  name = "npm-install",
  description = "Drops funding notes and request logs, and names deprecated packages on one line when they are many",
  exclusive = true,
  commands = {
    "npm install",
    "npm i",
    "npm add",
    "npm ci",
    "npm uninstall",
    "npm remove",
    "npm rm",
    "npm update",
    "npm up",
  },
  composable = true,
  apply = function(run)
    local kept, in_error, deprecated = {}, false, 0
    for _, line in ipairs(pando.lines(run.output)) do
      if not NOISE:test(line) then
        -- An error has its prefix on every line. Once is enough.
        local level, message = LEVEL:match(line)
        kept[#kept + 1], in_error = in_error and level and " " .. message or line, level ~= nil
        deprecated = deprecated + (DEPRECATED:test(line) and 1 or 0)
      end
    end
    return pando.join(deprecated <= MOST_EXPLAINED and kept or fold.runs(kept, function(line)
      if not DANGER:test(line) then
        return DEPRECATED:match(line)
      end
    end))
  end,
  tests = {
    {
      name = "a clean install",
      command = "npm install",
      input = [[

added 125 packages in 9s

22 packages are looking for funding
  run `npm fund` for details
]],
      expected = [[

added 125 packages in 9s
]],
    },
    {
      name = "deprecated packages",
      command = "npm ci",
      input = [[
npm warn deprecated inflight@1.0.6: This version is no longer supported
npm warn deprecated once@1.4.0: This version is no longer supported
npm warn deprecated rimraf@3.0.2: This version is no longer supported
npm warn deprecated glob@7.2.3: This version is no longer supported

added 12 packages in 3s
]],
      expected = [[
npm warn deprecated: inflight@1.0.6, once@1.4.0, rimraf@3.0.2, glob@7.2.3

added 12 packages in 3s
]],
    },
    {
      name = "a script fails",
      command = "npm install",
      exit_code = 3,
      input = [[

> app@1.0.0 postinstall
> node -e "console.error(404);process.exit(3)"

404
npm error code 3
npm error path /srv/app
npm error command failed
npm error command sh -c node -e "console.error(404);process.exit(3)"
npm error A complete log of this run can be found in: /home/dev/.npm/_logs/2026-12-25T08_50_32_854Z-debug-0.log
]],
      expected = [[

> app@1.0.0 postinstall
> node -e "console.error(404);process.exit(3)"

404
npm error code 3
 path /srv/app
 command failed
 command sh -c node -e "console.error(404);process.exit(3)"
]],
    },
    {
      name = "no such version",
      command = "npm i ms@99",
      exit_code = 1,
      input = [[
npm error code ETARGET
npm error notarget No matching version found for ms@99.
npm error notarget In most cases you or one of your dependencies are requesting a package version that doesn't exist.
npm error A complete log of this run can be found in: /home/dev/.npm/_logs/2026-12-25T08_50_31_212Z-debug-0.log
]],
      expected = [[
npm error code ETARGET
 notarget No matching version found for ms@99.
 notarget In most cases you or one of your dependencies are requesting a package version that doesn't exist.
]],
    },
    {
      name = "a deprecation that tells of a vulnerability keeps its text",
      command = "npm ci",
      input = [[
npm warn deprecated inflight@1.0.6: This module is not supported, and will get no more releases
npm warn deprecated har-validator@5.1.5: This library is no longer supported
npm warn deprecated rimraf@3.0.2: Use version 4
npm warn deprecated glob@7.2.3: This version has a security vulnerability; use version 10
npm warn deprecated uuid@3.4.0: Use version 7 or later
npm warn deprecated request@2.88.2: This module is not supported, and will get no more releases

added 59 packages in 5s
]],
      expected = [[
npm warn deprecated: inflight@1.0.6, har-validator@5.1.5, rimraf@3.0.2
npm warn deprecated glob@7.2.3: This version has a security vulnerability; use version 10
npm warn deprecated: uuid@3.4.0, request@2.88.2

added 59 packages in 5s
]],
    },
  },
}
