local diagnostics = require("pando.diagnostics")
local pando = require("pando")

-- Matched against the whole text, since the advice is wrapped over several lines.
local NOISE = pando.regex("(?m)^(?:" .. table.concat({
  [[Initializing (?:the backend|provider plugins|modules)\.\.\.|- \S+ is built in to \S+]],
  [[You may now begin working with .*\nany changes that are required .*\nshould now work\.]],
  [[If you ever set or change modules .*\nrerun this command .*\ncommands will detect it .*]],
  [[\S+ used the selected providers to .*\nplan\. Resource actions are .*(?:\n(?:  [-+~]|-/\+|\+/-| <=) [a-z].*)*]],
  [[(?:Terraform|OpenTofu) will perform the following actions:]],
  [[\S+ has compared your real infrastructure .*\n.*found no differences, so no changes are needed\.]],
  [[(?:─+\n\n)?Note: You didn't use the -out option .*\nguarantee to take exactly these actions .*]],
  [[\S+: (?:Refreshing state|Reading|Creating|Modifying|Destroying|Still [a-z]+)\.\.\.(?: \[.*\])?]],
}, "|") .. [[)$\n*]])
local UNKNOWN_YET = pando.regex([[^ {6,}\+ \S+ += \(known after apply\)$]])

local function apply(run)
  local kept, in_box, action = {}, false, nil
  local lines = pando.lines(NOISE:replace(pando.plain(run.output), ""))
  for i, line in ipairs(lines) do
    action = line:match("^  # %S.* (%a+)$") or line ~= "" and action
    if line == "╷" and pando.starts_with(lines[i + 1] or "", "│") or in_box and line == "╵" then
      in_box = line == "╷"
    elseif in_box and pando.starts_with(line, "│") then
      local text = line:sub(#"│ " + 1)
      kept[#kept + 1] = text:find("%S") and not text:find("^ +├─") and text or nil
    elseif not (action == "created" and UNKNOWN_YET:test(line)) then
      kept[#kept + 1] = line
    end
  end
  return pando.join(kept)
end

---@type pando.Filter
return {
  kind = "filter",
  name = "terraform",
  description = "Keeps the plans and errors of Terraform and OpenTofu, without progress, boxes and advice",
  exclusive = true,
  commands = {
    "terraform init",
    "terraform validate",
    "terraform plan",
    "terraform apply",
    "terraform destroy",
    "tofu init",
    "tofu validate",
    "tofu plan",
    "tofu apply",
    "tofu destroy",
  },
  sniff = {
    [[^(?:Terraform|OpenTofu) (?:will perform the following actions:|has been successfully initialized!)$]],
    [[^│   on \S+\.tf line [0-9]+|^Success! The configuration is valid]],
  },
  composable = true,
  apply = apply,
  check = function(run)
    if run.argv[2] ~= "validate" and not run.output:find("The configuration is valid", 1, true) then
      return nil
    end
    return diagnostics.check(run, {
      kind = "lint",
      tool = "terraform validate",
      failure = "^(?:│ )?Error: ",
      success = "^Success! The configuration is valid",
      summary = "^Success! ",
      flags = { skip = 2, neutral = { "-no-color" } },
    })
  end,
  tests = {
    {
      name = "an invalid configuration",
      command = "terraform validate",
      exit_code = 1,
      input = [[
╷
│ Error: Call to unknown function
│ 
│   on bad.tf line 1, in output "x":
│    1: output "x" { value = lenght(var.size) }
│ 
│ There is no function named "lenght". Did you mean "length"?
╵
]],
      expected = [[
Error: Call to unknown function
  on bad.tf line 1, in output "x":
   1: output "x" { value = lenght(var.size) }
There is no function named "lenght". Did you mean "length"?
]],
      check = { kind = "lint", passed = false },
    },
    {
      name = "init",
      command = "terraform init",
      input = [[
Initializing the backend...
Initializing provider plugins...
- terraform.io/builtin/terraform is built in to Terraform

Terraform has been successfully initialized!

You may now begin working with Terraform. Try running "terraform plan" to see
any changes that are required for your infrastructure. All Terraform commands
should now work.

If you ever set or change modules or backend configuration for Terraform,
rerun this command to reinitialize your working directory. If you forget, other
commands will detect it and remind you to do so if necessary.
]],
      expected = [[
Terraform has been successfully initialized!
]],
      check = false,
    },
    {
      name = "apply",
      command = "terraform apply -auto-approve -no-color",
      input = [[

Terraform used the selected providers to generate the following execution
plan. Resource actions are indicated with the following symbols:
  + create

Terraform will perform the following actions:

  # terraform_data.db will be created
  + resource "terraform_data" "db" {
      + id               = (known after apply)
      + triggers_replace = 1
    }

  # terraform_data.web will be created
  + resource "terraform_data" "web" {
      + id     = (known after apply)
      + input  = {
          + name = "web"
          + size = 1
        }
      + output = (known after apply)
    }

Plan: 2 to add, 0 to change, 0 to destroy.

Changes to Outputs:
  + size = 1
terraform_data.db: Creating...
terraform_data.web: Creating...
terraform_data.db: Creation complete after 0s [id=1f268679-e5f5-b713-e2a0-5392113ee9fc]
terraform_data.web: Creation complete after 0s [id=8ef42db8-1fb2-3969-365b-26aa9872f6cf]

Apply complete! Resources: 2 added, 0 changed, 0 destroyed.

Outputs:

size = 1
]],
      expected = [[

  # terraform_data.db will be created
  + resource "terraform_data" "db" {
      + triggers_replace = 1
    }

  # terraform_data.web will be created
  + resource "terraform_data" "web" {
      + input  = {
          + name = "web"
          + size = 1
        }
    }

Plan: 2 to add, 0 to change, 0 to destroy.

Changes to Outputs:
  + size = 1
terraform_data.db: Creation complete after 0s [id=1f268679-e5f5-b713-e2a0-5392113ee9fc]
terraform_data.web: Creation complete after 0s [id=8ef42db8-1fb2-3969-365b-26aa9872f6cf]

Apply complete! Resources: 2 added, 0 changed, 0 destroyed.

Outputs:

size = 1
]],
      check = false,
    },
    {
      name = "a plan of OpenTofu's with a replacement",
      command = "tofu plan -var size=2",
      input = [[
terraform_data.web: Refreshing state... [id=8ef42db8-1fb2-3969-365b-26aa9872f6cf]
terraform_data.db: Refreshing state... [id=1f268679-e5f5-b713-e2a0-5392113ee9fc]

OpenTofu used the selected providers to generate the following execution
plan. Resource actions are indicated with the following symbols:
  ~ update in-place (current -> planned)
-/+ destroy and then create replacement

OpenTofu will perform the following actions:

  # terraform_data.db must be replaced
-/+ resource "terraform_data" "db" {
      ~ id               = "1f268679-e5f5-b713-e2a0-5392113ee9fc" -> (known after apply)
      ~ triggers_replace = 1 -> "2"
    }

  # terraform_data.web will be updated in-place
  ~ resource "terraform_data" "web" {
        id     = "8ef42db8-1fb2-3969-365b-26aa9872f6cf"
      ~ input  = {
            name = "web"
          ~ size = 1 -> "2"
        }
      ~ output = {
          - name = "web"
          - size = 1
        } -> (known after apply)
    }

Plan: 1 to add, 1 to change, 1 to destroy.

Changes to Outputs:
  ~ size = 1 -> "2"

─────────────────────────────────────────────────────────────────────────────

Note: You didn't use the -out option to save this plan, so OpenTofu can't
guarantee to take exactly these actions if you run "tofu apply" now.
]],
      expected = [[
  # terraform_data.db must be replaced
-/+ resource "terraform_data" "db" {
      ~ id               = "1f268679-e5f5-b713-e2a0-5392113ee9fc" -> (known after apply)
      ~ triggers_replace = 1 -> "2"
    }

  # terraform_data.web will be updated in-place
  ~ resource "terraform_data" "web" {
        id     = "8ef42db8-1fb2-3969-365b-26aa9872f6cf"
      ~ input  = {
            name = "web"
          ~ size = 1 -> "2"
        }
      ~ output = {
          - name = "web"
          - size = 1
        } -> (known after apply)
    }

Plan: 1 to add, 1 to change, 1 to destroy.

Changes to Outputs:
  ~ size = 1 -> "2"
]],
      check = false,
    },
  },
}
