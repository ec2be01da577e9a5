// Shows what the model would get of a pasted output.

import { ask } from "./api.js";
import { attempt, fill, keepDraft, make, scrolling } from "./dom.js";
import { grouped, savingInWords } from "./format.js";

/** @param {HTMLElement} place */
export function showPlayground(place) {
  const command = make("input", {
    required: true,
    placeholder: "cargo test",
    spellcheck: false,
    autocapitalize: "off",
  });
  const exitCode = make("input", { type: "number", value: "0", min: "0", max: "255", required: true });
  const output = make("textarea", { required: true, rows: 12, wrap: "off", spellcheck: false });
  for (const [name, field] of Object.entries({ command, exitCode, output }))
    keepDraft(field, () => `pando.playground.${name}`);
  const result = make("section", { ariaLabel: "What the model gets", ariaLive: "polite" });

  async function shorten() {
    fill(result);
    /** @type {Filtered} */
    const answer = await ask("filter", "POST", {
      command: command.value,
      exitCode: exitCode.valueAsNumber,
      output: output.value,
    });
    const figures = answer.saving
      ? make("p", "good", savingInWords(answer.saving))
      : make("p", "faint", `${grouped(answer.tokens)} tokens, unfiltered: ${answer.reason}.`);
    const notes = answer.warnings.map((warning) => make("p", "note warning", warning));
    fill(
      result,
      make("h2", "", "What the model gets"),
      figures,
      ...notes,
      make("div", "card", make("pre", { tabIndex: 0 }, answer.text)),
    );
    result.scrollIntoView({ block: "nearest" });
  }

  const form = make(
    "form",
    {
      className: "sheet playground",
      onsubmit: (event) => {
        event.preventDefault();
        attempt(shorten);
      },
    },
    make(
      "p",
      "faint",
      "Paste a command and its output. Nothing is run, and no saving is recorded. ",
      "If the output is cut, its original is stored in Pando's data folder for recall. ",
      "This tab keeps what you paste until you close it.",
    ),
    make("div", "pair", make("label", "field", "Command", command), make("label", "field", "Exit code", exitCode)),
    make("label", "field", "Output", output),
    make("button", "primary", "Shorten"),
    result,
  );
  fill(place, scrolling(form));
}
