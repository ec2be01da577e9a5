local fold = require("pando.fold")
local pando = require("pando")

local NOISE = pando.regex({
  [[^ *Looking in (?:indexes|links): ]],
  [[^ *(?:Downloading|Using cached) \S+(?: \([0-9.]+ (?:bytes|[kMG]B)\))$]],
  [[^ +[━╸╺ ]*[━╸╺][━╸╺ ]* [0-9.]+/[0-9.]+ (?:bytes|[kMG]B) ]],
  [[^ +Obtaining dependency information for \S+ from \S+$]],
  [[^ +(?:Installing|Getting|Preparing|Checking|Building) .*: (?:started|still running\.\.\.|finished with status 'done')$]],
  [[^ +(?:Created wheel for \S+: filename=|Stored in directory: /)]],
  [[^ *(?:Attempting uninstall: \S+|Found existing installation: \S+ \S+|Uninstalling \S+:)$]],
  [[^Building wheels for collected packages: ]],
  [[^\[notice\] (?:A new release of pip|To update, run: )]],
  [[^INFO: pip is looking at multiple versions of ]],
  [[^ *note: This error originates from a subprocess, and is likely not a problem with pip\.$]],
})
local STEP = pando.regex({
  [[^(?:Collecting \S+|Processing [./]\S*|Obtaining \S+://\S+)(?: \(from .*\))?$]],
  [[^Installing collected packages: ]],
})
local SATISFIED = pando.regex([[^(Requirement already satisfied): (\S+) in .* (\([^ ()]+\))$]])
local OWN_FRAME = pando.regex([[^( +)File "[^"]*/(?:pip/_vendor/|setuptools/build_meta\.py)[^"]*", line ]])

---@type pando.Filter
return {
  kind = "filter",
  name = "pip",
  description = "Keeps what was installed and what failed, without downloads and build steps",
  exclusive = true,
  commands = { "pip install", "pip uninstall", "pip download", "pip wheel" },
  composable = true,
  apply = function(run)
    local kept, step, frame, indirect, count_at = {}, nil, nil, 0, nil
    for _, line in ipairs(pando.lines(run.output)) do
      local in_frame = frame and pando.starts_with(line, frame .. "  ")
      frame = in_frame and frame or OWN_FRAME:match(line)
      local satisfied, name, version = SATISFIED:match(line)
      if STEP:test(line) then
        step = line
      elseif satisfied and line:find(" %(from [^-]") then
        indirect, count_at = indirect + 1, count_at or #kept + 1
        kept[count_at] = "Dependencies already satisfied: " .. indirect
      elseif satisfied then
        kept[#kept + 1] = satisfied .. ": " .. name .. " " .. version
      elseif not frame and not NOISE:test(line) then
        -- A failed build does not always name its package, but the step before it does.
        if line:find("^Successfully ") then
          step = nil
        elseif step and pando.looks_like_error(line) then
          kept[#kept + 1], step = step, nil
        end
        kept[#kept + 1] = line
      end
    end
    kept[#kept + 1] = step -- The run was cut short here.
    return pando.join(fold.runs(kept, function(line)
      return line:match("^(Requirement already satisfied): (.+)")
    end))
  end,
  tests = {
    {
      name = "an upgrade",
      command = "pip install -U jinja2",
      input = [[
Looking in links: /srv/wheels
Requirement already satisfied: jinja2 in ./e/lib/python3.11/site-packages (3.1.2)
Collecting jinja2
  Downloading jinja2-3.1.6-py3-none-any.whl (134 kB)
     ━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━ 134.9/134.9 kB 6.8 MB/s eta 0:00:00
Requirement already satisfied: MarkupSafe>=2.0 in ./e/lib/python3.11/site-packages (from jinja2) (3.0.4)
Installing collected packages: jinja2
  Attempting uninstall: jinja2
    Found existing installation: Jinja2 3.1.2
    Uninstalling Jinja2-3.1.2:
      Successfully uninstalled Jinja2-3.1.2
Successfully installed jinja2-3.1.6
]],
      expected = [[
Requirement already satisfied: jinja2 (3.1.2)
Dependencies already satisfied: 1
      Successfully uninstalled Jinja2-3.1.2
Successfully installed jinja2-3.1.6
]],
    },
    {
      name = "a conflict",
      command = "pip install jinja2==3.1.2 markupsafe==1.1.1",
      exit_code = 1,
      input = [[
Looking in links: /srv/wheels
Collecting jinja2==3.1.2
  Downloading Jinja2-3.1.2-py3-none-any.whl (133 kB)
     ━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━━ 133.1/133.1 kB 78.1 MB/s eta 0:00:00
Collecting markupsafe==1.1.1
  Downloading MarkupSafe-1.1.1.tar.gz (19 kB)
  Installing build dependencies: started
  Installing build dependencies: finished with status 'done'
  Getting requirements to build wheel: started
  Getting requirements to build wheel: finished with status 'done'
  Preparing metadata (pyproject.toml): started
  Preparing metadata (pyproject.toml): finished with status 'done'
INFO: pip is looking at multiple versions of jinja2 to determine which version is compatible with other requirements. This could take a while.
ERROR: Cannot install jinja2==3.1.2 and markupsafe==1.1.1 because these package versions have conflicting dependencies.

The conflict is caused by:
    The user requested markupsafe==1.1.1
    jinja2 3.1.2 depends on MarkupSafe>=2.0

To fix this you could try to:
1. loosen the range of package versions you've specified
2. remove package versions to allow pip attempt to solve the dependency conflict

ERROR: ResolutionImpossible: for help visit https://pip.pypa.io/en/latest/topics/dependency-resolution/#dealing-with-dependency-conflicts
]],
      expected = [[
Collecting markupsafe==1.1.1
ERROR: Cannot install jinja2==3.1.2 and markupsafe==1.1.1 because these package versions have conflicting dependencies.

The conflict is caused by:
    The user requested markupsafe==1.1.1
    jinja2 3.1.2 depends on MarkupSafe>=2.0

To fix this you could try to:
1. loosen the range of package versions you've specified
2. remove package versions to allow pip attempt to solve the dependency conflict

ERROR: ResolutionImpossible: for help visit https://pip.pypa.io/en/latest/topics/dependency-resolution/#dealing-with-dependency-conflicts
]],
    },
    {
      name = "a build fails",
      command = "pip install ./broken",
      exit_code = 1,
      input = [[
Looking in links: /srv/wheels
Processing ./broken
  Installing build dependencies: started
  Installing build dependencies: finished with status 'done'
  Getting requirements to build wheel: started
  Getting requirements to build wheel: finished with status 'error'
  error: subprocess-exited-with-error
  
  × Getting requirements to build wheel did not run successfully.
  │ exit code: 1
  ╰─> [21 lines of output]
      Traceback (most recent call last):
        File "/srv/app/e/lib/python3.11/site-packages/pip/_vendor/pyproject_hooks/_in_process/_in_process.py", line 353, in <module>
          main()
        File "/srv/app/e/lib/python3.11/site-packages/pip/_vendor/pyproject_hooks/_in_process/_in_process.py", line 335, in main
          json_out['return_val'] = hook(**hook_input['kwargs'])
                                   ^^^^^^^^^^^^^^^^^^^^^^^^^^^^
        File "/srv/app/e/lib/python3.11/site-packages/pip/_vendor/pyproject_hooks/_in_process/_in_process.py", line 118, in get_requires_for_build_wheel
          return hook(config_settings)
                 ^^^^^^^^^^^^^^^^^^^^^
        File "/tmp/pip-build-env-ev1bg3x2/overlay/lib/python3.11/site-packages/setuptools/build_meta.py", line 333, in get_requires_for_build_wheel
          return self._get_build_requires(config_settings, requirements=[])
                 ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
        File "/tmp/pip-build-env-ev1bg3x2/overlay/lib/python3.11/site-packages/setuptools/build_meta.py", line 301, in _get_build_requires
          self.run_setup()
        File "/tmp/pip-build-env-ev1bg3x2/overlay/lib/python3.11/site-packages/setuptools/build_meta.py", line 520, in run_setup
          super().run_setup(setup_script=setup_script)
        File "/tmp/pip-build-env-ev1bg3x2/overlay/lib/python3.11/site-packages/setuptools/build_meta.py", line 317, in run_setup
          exec(code, locals())  # noqa: S102 # exec is intentional here
          ^^^^^^^^^^^^^^^^^^^^
        File "<string>", line 1, in <module>
      RuntimeError: libfoo headers are missing
      [end of output]
  
  note: This error originates from a subprocess, and is likely not a problem with pip.
error: subprocess-exited-with-error

× Getting requirements to build wheel did not run successfully.
│ exit code: 1
╰─> See above for output.

note: This error originates from a subprocess, and is likely not a problem with pip.
]],
      expected = [[
Processing ./broken
  Getting requirements to build wheel: finished with status 'error'
  error: subprocess-exited-with-error
  
  × Getting requirements to build wheel did not run successfully.
  │ exit code: 1
  ╰─> [21 lines of output]
      Traceback (most recent call last):
        File "<string>", line 1, in <module>
      RuntimeError: libfoo headers are missing
      [end of output]
  
error: subprocess-exited-with-error

× Getting requirements to build wheel did not run successfully.
│ exit code: 1
╰─> See above for output.
]],
    },
  },
}
