local diagnostics = require("pando.diagnostics")
local frames = require("pando.frames")
local pando = require("pando")

local NOISE = pando.regex({
  [[^vite v\S+ building .*\.\.\.$]],
  [[^(?:transforming|rendering chunks|computing gzip size)(?: \([0-9]+\))?\.\.\.$]],
  [[^- (?:Using dynamic import\(\) to code-split|Use build\.\S+ to improve chunking|Adjust chunk size limit for)]],
})
local ASSET = pando.regex([[^\S+/\S+ +([0-9,]+\.[0-9]+) kB(?: │ (?:gzip|map): +[0-9,.]+ kB)*$]])
local LARGE_KB = 500

-- Of a table of written files, keeps the largest and any that Vite would warn about.
local function add_assets(kept, assets)
  local largest, shown = assets[1], 0
  for _, asset in ipairs(assets) do
    largest = asset.size > largest.size and asset or largest
  end
  for _, asset in ipairs(assets) do
    if asset == largest or asset.size >= LARGE_KB then
      kept[#kept + 1], shown = asset.line:gsub("  +", " "), shown + 1
    end
  end
  kept[#kept + 1] = shown < #assets and "and " .. pando.plural(#assets - shown, "smaller file") or nil
end

---@type pando.Filter
return {
  kind = "filter",
  name = "vite",
  description = "Drops the progress of vite build, and counts all written files but the largest",
  exclusive = true,
  commands = { "vite build" },
  sniff = { [[^vite v[0-9]\S* building ]] },
  composable = true,
  apply = function(run)
    local kept, assets, lines = {}, {}, pando.lines(run.output)
    for _, line in ipairs(run.output:find("error during build:", 1, true) and frames.fold(lines) or lines) do
      local size = ASSET:match(line)
      if size then
        assets[#assets + 1] = { line = line, size = tonumber((size:gsub(",", ""))) }
      elseif not NOISE:test(line) then
        add_assets(kept, assets)
        kept[#kept + 1], assets = line, {}
      end
    end
    add_assets(kept, assets)
    return pando.join(kept)
  end,
  check = function(run)
    if pando.has_flag(run.argv, "-w", "--watch") or run.output:find("watching for file changes", 1, true) then
      return nil
    end
    return diagnostics.check(run, {
      kind = "build",
      tool = "vite build",
      failure = [[^(?:error during build:|\S+ Build failed in )]],
      success = "^✓ built in ",
      summary = [[^(?:✓ built|\S+ Build failed) in ]],
      flags = {
        skip = 2,
        neutral = { "-l", "--logLevel", "--outDir" },
        valued = { "-l", "--logLevel", "--outDir", "--mode" },
      },
    })
  end,
  tests = {
    {
      name = "a build with a large chunk, under npm",
      command = "npm run build",
      input = [[
vite v8.4.5 building client environment for production...
transforming...
✓ 11 modules transformed.
rendering chunks...
computing gzip size...
dist/index.html                  0.07 kB │ gzip:   0.09 kB
dist/assets/b-2dIuJv9Q.js        0.03 kB │ gzip:   0.05 kB
dist/assets/c-BnkiIyEX.js        0.03 kB │ gzip:   0.05 kB
dist/assets/d-BoEljRc4.js        0.03 kB │ gzip:   0.05 kB
dist/assets/e-Cx7SK-2x.js        0.03 kB │ gzip:   0.05 kB
dist/assets/f-DiFjGPn8.js        0.03 kB │ gzip:   0.05 kB
dist/assets/index-Bso5zr1i.js    2.66 kB │ gzip:   1.23 kB
dist/assets/a-D_TBK2fG.js      600.01 kB │ gzip: 325.12 kB

[plugin builtin:vite-reporter] 
(!) Some chunks are larger than 500 kB after minification. Consider:
- Using dynamic import() to code-split the application
- Use build.rolldownOptions.output.codeSplitting to improve chunking: https://rolldown.rs/reference/OutputOptions.codeSplitting
- Adjust chunk size limit for this warning via build.chunkSizeWarningLimit.
✓ built in 107ms
]],
      expected = [[
✓ 11 modules transformed.
dist/assets/a-D_TBK2fG.js 600.01 kB │ gzip: 325.12 kB
and 7 smaller files

[plugin builtin:vite-reporter] 
(!) Some chunks are larger than 500 kB after minification. Consider:
✓ built in 107ms
]],
      check = { kind = "build", passed = true, summary = "✓ built in 107ms" },
    },
    {
      name = "a syntax error",
      command = "npx vite build",
      exit_code = 1,
      input = [[
vite v8.4.5 building client environment for production...
transforming...
✓ 4 modules transformed.
✗ Build failed in 49ms
error during build:
  Build failed with 1 error:
  [PARSE_ERROR] Unexpected token
     ╭─[ src/main.js:1:7 ]
     │
   1 │ const = 1
     │       ┬  
     │       ╰── 
  ───╯
      at aggregateBindingErrorsIntoJsError (file:///srv/app/node_modules/rolldown/dist/shared/error-CU4ae_tH.mjs:142:18)
      at unwrapBindingResult (file:///srv/app/node_modules/rolldown/dist/shared/error-CU4ae_tH.mjs:110:128)
      at #build (file:///srv/app/node_modules/rolldown/dist/shared/rolldown-B338efnl.mjs:120:26)
      at async buildEnvironment (file:///srv/app/node_modules/vite/dist/node/chunks/node.js:36132:66)
      at async Object.build (file:///srv/app/node_modules/vite/dist/node/chunks/node.js:36594:19)
      at async Object.buildApp (file:///srv/app/node_modules/vite/dist/node/chunks/node.js:36591:153)
      at async CAC.<anonymous> (file:///srv/app/node_modules/vite/dist/node/cli.js:1045:3) {
    errors: [Getter/Setter]
  }
]],
      expected = [[
✓ 4 modules transformed.
✗ Build failed in 49ms
error during build:
  Build failed with 1 error:
  [PARSE_ERROR] Unexpected token
     ╭─[ src/main.js:1:7 ]
     │
   1 │ const = 1
     │       ┬  
     │       ╰── 
  ───╯
      at aggregateBindingErrorsIntoJsError (file:///srv/app/node_modules/rolldown/dist/shared/error-CU4ae_tH.mjs:142:18)
      ... 5 library frames
      at async CAC.<anonymous> (file:///srv/app/node_modules/vite/dist/node/cli.js:1045:3) {
    errors: [Getter/Setter]
  }
]],
      check = { passed = false },
    },
  },
}
