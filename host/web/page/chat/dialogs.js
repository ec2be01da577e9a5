// The dialogs that `/model` and `/help` open.

import { ask } from "../api.js";
import { fill, make, messageOf, showDialog } from "../dom.js";

const KEYS = [
  ["Enter", "Send"],
  ["Shift+Enter", "Start a new line"],
  ["↑ ↓", "Bring back earlier messages"],
  ["Esc", "Stop the running turn, or refuse a tool call"],
  ["Esc twice", "Go back to an earlier message"],
  ["Tab", "Complete a command, or go to the next control"],
];

/** @param {(name: string) => Promise<unknown>} use */
export async function chooseModel(use) {
  const known = make("datalist", { id: "models" });
  const field = make("input", { required: true, placeholder: "provider.model", autocomplete: "off" });
  field.setAttribute("list", known.id);
  const problem = make("p", { className: "bad", role: "alert" });
  const form = make(
    "form",
    "sheet",
    make("label", "field", "Its full name", field),
    known,
    problem,
    make("button", "primary", "Use it"),
  );
  const dialog = showDialog("Model", form);
  form.onsubmit = (event) => {
    event.preventDefault();
    use(field.value.trim()).then(
      () => dialog.close(),
      (error) => fill(problem, messageOf(error)),
    );
  };
  /** @type {{ models: string[] }} */
  const { models } = await ask("models");
  fill(known, ...models.map((value) => make("option", { value })));
}

/** @param {SlashCommand[]} commands */
export function showHelp(commands) {
  const rows = [...commands.map(({ name, argument, help }) => [`${name} ${argument}`, help]), ...KEYS];
  showDialog(
    "Commands and keys",
    make("dl", "", ...rows.flatMap(([keys, what]) => [make("dt", "", make("code", "", keys)), make("dd", "", what)])),
  );
}
