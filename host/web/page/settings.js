// The settings. Each change is saved at once.

import { ask } from "./api.js";
import { button, fill, make, messageOf, withCode } from "./dom.js";

const GROUPS = ["Token optimization", "Shell output", "General", "Tool discovery", "Goals"];

/** @param {HTMLElement} place */
export async function showSettings(place) {
  /** @type {Settings} */
  const { settings, warnings } = await ask("settings");
  const section = (/** @type {string} */ group) =>
    make(
      "section",
      { ariaLabel: group },
      make("h2", "", group),
      make("div", "rows", ...settings.filter((it) => it.group === group).map(row)),
    );
  const about = make(
    "p",
    "faint",
    "A change is saved to the config file at once, and applies from each conversation's next prompt.",
  );
  const notes = warnings.map((warning) => make("p", "note warning", warning));
  fill(place, make("div", "scroller", make("div", "sheet", about, ...notes, ...GROUPS.map(section))));
}

/** @param {SettingValue} value */
function inWords(value) {
  if (typeof value === "boolean") return value ? "on" : "off";
  return (Array.isArray(value) ? value.join(", ") : String(value)) || "none";
}

/** @param {Setting} setting */
function row(setting) {
  const control = controlFor(setting);
  const outcome = make("span", { role: "status" });
  const reset = button("Reset", () => save(setting.default).then(() => control.element.focus()), "plain");
  const help = make("p", { id: `${setting.key}.help` }, ...withCode(setting.help));
  Object.assign(control.element, { id: setting.key, onchange: () => save(control.get()) });
  control.element.setAttribute("aria-describedby", help.id);

  /** @param {SettingValue} value */
  function show(value) {
    control.set(value);
    reset.hidden = inWords(value) === inWords(setting.default);
  }

  /** @param {SettingValue} value */
  async function save(value) {
    try {
      /** @type {Settings} */
      const { settings, warnings } = await ask(`settings/${setting.key}`, "PUT", { value });
      setting = settings.find(({ key }) => key === setting.key) ?? setting;
      show(setting.value);
      control.element.ariaInvalid = null;
      fill(
        outcome,
        make("span", "good", `Saved in ${setting.file}`),
        ...warnings.map((warning) => make("span", "notice", ` ${warning}`)),
      );
    } catch (error) {
      // Typed text stays, so that it can be corrected. A switch or a choice goes back to the saved value.
      if (setting.kind === "switch" || setting.kind === "choice") show(setting.value);
      else control.element.ariaInvalid = "true";
      fill(outcome, make("span", "bad", `Not saved: ${messageOf(error)}`));
    }
  }

  show(setting.value);
  const about = make("p", "about", make("span", "", `Default: ${inWords(setting.default)}`), reset, outcome);
  return make(
    "div",
    `setting ${setting.kind}`,
    make("label", { htmlFor: setting.key }, setting.label),
    control.element,
    help,
    about,
  );
}

/**
 * @param {Setting} setting
 * @returns {{ element: HTMLElement, get: () => SettingValue, set: (value: SettingValue) => unknown }}
 */
function controlFor({ kind, choices }) {
  if (kind === "switch") {
    const element = make("input", { type: "checkbox", role: "switch" });
    return { element, get: () => element.checked, set: (value) => (element.checked = value === true) };
  }
  if (kind === "list") {
    const element = make("textarea", { rows: 2, placeholder: "One on each line", spellcheck: false });
    const get = () => element.value.split("\n").flatMap((line) => line.trim() || []);
    return { element, get, set: (value) => (element.value = [value].flat().join("\n")) };
  }
  const element =
    kind === "choice"
      ? make("select", "", ...choices.map((choice) => make("option", "", choice)))
      : make("input", { inputMode: kind === "number" ? "decimal" : "text", spellcheck: false });
  return {
    element,
    get: () => element.value,
    set: (value) => (element.value = kind === "choice" ? String(value).toLowerCase() : String(value)),
  };
}
