local pando = require("pando")

local NOISE = pando.regex({
  [[^WARNING: apt does not have a stable CLI interface]],
  [[^(?:Reading package lists|Building dependency tree|Reading state information|Calculating upgrade)\.\.\.(?: Done)?$]],
  [[^(?:Get|Hit):[0-9]+ \S+ ]],
  [[^(?:Need to get [0-9].* of archives\.|After this operation, [0-9].*\.)$]],
  [[^Use '(?:sudo )?apt autoremove' to remove (?:it|them)\.$]],
  [[^debconf: delaying package configuration]],
  [[^\(Reading database \.\.\. ]],
  [[^(?:Selecting previously unselected package \S+|Preparing to unpack \S+ \.\.\.|Preconfiguring packages \.\.\.)$]],
  [[^(?:Unpacking|Processing triggers for) \S+ \(\S+\)(?: over \(\S+\))? \.\.\.$]],
  [[^update-alternatives: using \S+ to provide ]],
})
-- The additional packages are named again among the new ones.
local ASIDE =
  pando.regex([[^(?:The following additional packages will be installed|(?:Suggested|Recommended) packages):$]])
local STEP = pando.regex([[^(?:Setting up|Removing|Purging configuration files for) ([^\s:]+)\S* \(\S+\) \.\.\.$]])

---@type pando.Filter
return {
  kind = "filter",
  name = "apt",
  description = "Keeps the plan, the versions of the packages asked for, and errors",
  exclusive = true,
  match_command = [[^apt(?:-get)? (?:install|reinstall|remove|purge|autoremove|update|upgrade|dist-upgrade|full-upgrade)\b]],
  composable = true,
  apply = function(run)
    local asked = {}
    for word in run.command:gmatch("[%w.+-]+") do
      asked[word] = true
    end
    local kept, in_aside, has_plan = {}, false, false
    for _, line in ipairs(pando.lines(run.output)) do
      in_aside = ASIDE:test(line) or in_aside and line:find("^  [%w|]") ~= nil
      has_plan = has_plan or line:find("^%d+ upgraded, ") ~= nil
      local package = STEP:match(line)
      local is_routine = package and not asked[package] or has_plan and line:find("^Fetched %d")
      if not (in_aside or is_routine or NOISE:test(line)) then
        kept[#kept + 1] = line
      end
    end
    return pando.join(kept)
  end,
  tests = {
    {
      name = "an install",
      command = "apt install -y cowsay",
      input = "\n"
        .. "WARNING: apt does not have a stable CLI interface. Use with caution in scripts.\n"
        .. "\n"
        .. "Reading package lists...\n"
        .. "Building dependency tree...\n"
        .. "Reading state information...\n"
        .. "The following additional packages will be installed:\n"
        .. "  libtext-charwidth-perl\n"
        .. "Suggested packages:\n"
        .. "  filters cowsay-off\n"
        .. "The following NEW packages will be installed:\n"
        .. "  cowsay libtext-charwidth-perl\n"
        .. "0 upgraded, 2 newly installed, 0 to remove and 159 not upgraded.\n"
        .. "Need to get 30.9 kB of archives.\n"
        .. "After this operation, 136 kB of additional disk space will be used.\n"
        .. "Get:1 http://registry.example/debian bookworm/main amd64 libtext-charwidth-perl amd64 0.04-11 [9496 B]\n"
        .. "Get:2 http://registry.example/debian bookworm/main amd64 cowsay all 3.03+dfsg2-8 [21.4 kB]\n"
        .. "debconf: delaying package configuration, since apt-utils is not installed\n"
        .. "Fetched 30.9 kB in 0s (764 kB/s)\n"
        .. "Selecting previously unselected package libtext-charwidth-perl:amd64.\n"
        .. "(Reading database ... \r(Reading database ... 119103 files and directories currently installed.)\n"
        .. "Preparing to unpack .../libtext-charwidth-perl_0.04-11_amd64.deb ...\n"
        .. "Unpacking libtext-charwidth-perl:amd64 (0.04-11) ...\n"
        .. "Selecting previously unselected package cowsay.\n"
        .. "Preparing to unpack .../cowsay_3.03+dfsg2-8_all.deb ...\n"
        .. "Unpacking cowsay (3.03+dfsg2-8) ...\n"
        .. "Setting up libtext-charwidth-perl:amd64 (0.04-11) ...\n"
        .. "Setting up cowsay (3.03+dfsg2-8) ...\n"
        .. "Processing triggers for man-db (2.11.2-2) ...\n",
      expected = [[


The following NEW packages will be installed:
  cowsay libtext-charwidth-perl
0 upgraded, 2 newly installed, 0 to remove and 159 not upgraded.
Setting up cowsay (3.03+dfsg2-8) ...
]],
    },
    {
      name = "no such version",
      command = "apt-get install -y figlet=99",
      exit_code = 100,
      input = [[
Reading package lists...
Building dependency tree...
Reading state information...
Package figlet is not available, but is referred to by another package.
This may mean that the package is missing, has been obsoleted, or
is only available from another source

E: Version '99' for 'figlet' was not found
]],
      expected = [[
Package figlet is not available, but is referred to by another package.
This may mean that the package is missing, has been obsoleted, or
is only available from another source

E: Version '99' for 'figlet' was not found
]],
    },
    {
      name = "an update",
      command = "apt-get update",
      input = [[
Get:1 http://registry.example/debian bookworm InRelease [151 kB]
Get:2 http://registry.example/debian bookworm-updates InRelease [55.4 kB]
Get:3 http://registry.example/debian-security bookworm-security InRelease [34.8 kB]
Fetched 241 kB in 0s (1066 kB/s)
Reading package lists...
]],
      expected = [[
Fetched 241 kB in 0s (1066 kB/s)
]],
    },
  },
}
