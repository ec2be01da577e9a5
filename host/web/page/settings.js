// The settings. Each change is saved at once, and what could not be saved is kept until it is corrected or discarded.

import { ask, Refusal } from "./api.js";
import { alertOf, button, clearAlert, fill, make, messageOf, scrolling, withCode } from "./dom.js";

const GROUPS = ["Token optimization", "Shell output", "General", "Tool discovery", "Goals"];

/** @param {HTMLElement} place @param {AbortSignal} left */
export async function showSettings(place, left) {
  /** @type {Settings} */
  const { settings, warnings } = await ask("settings");
  if (left.aborted) return;
  const notes = make("div", "notes");
  const showWarnings = (/** @type {string[]} */ all) =>
    fill(notes, ...all.map((warning) => make("p", "note warning", warning)));
  const section = (/** @type {string} */ group) => {
    const rows = settings.filter((it) => it.group === group).map((it) => row(it, left, showWarnings));
    return make("section", { ariaLabel: group }, make("h2", "", group), make("div", "rows", ...rows));
  };
  const about = make(
    "p",
    "faint",
    "A change is saved to the config file at once, and applies from each conversation's next prompt.",
  );
  showWarnings(warnings);
  const groups = new Set([...GROUPS, ...settings.map(({ group }) => group)]);
  fill(place, scrolling(make("div", "sheet", about, notes, ...[...groups].map(section))));
}

/** @param {SettingValue} value */
function inWords(value) {
  if (typeof value === "boolean") return value ? "on" : "off";
  return (Array.isArray(value) ? value.join(", ") : String(value)) || "none";
}

/** @param {Setting} setting @param {AbortSignal} left @param {(warnings: string[]) => void} showWarnings */
function row(setting, left, showWarnings) {
  const control = controlFor(setting);
  const isTyped = setting.kind !== "switch" && setting.kind !== "choice";
  /** The name of its draft in the tab's storage, and the cause of its alert. */
  const name = `pando.setting.${setting.key}`;
  const outcome = make("span", { id: `${setting.key}.outcome`, role: "status" });
  const link = (/** @type {string} */ label, /** @type {() => unknown} */ action) => {
    const element = button(label, () => Promise.resolve(action()).then(() => control.element.focus()), "plain");
    return Object.assign(element, { ariaLabel: `${label} ${setting.label}`, hidden: true });
  };
  const reset = link("Reset", () => save(setting.default));
  const discard = link("Discard", showSaved);
  const help = make("p", { id: `${setting.key}.help` }, ...withCode(setting.help));
  if (setting.note) help.append(" ", make("span", "notice", setting.note));
  Object.assign(control.element, { id: setting.key, disabled: setting.overriddenBy !== null });
  control.element.setAttribute("aria-describedby", `${help.id} ${outcome.id}`);
  let hasUnsentChange = false;

  function showSaved() {
    control.set(setting.value);
    reset.hidden = setting.overriddenBy !== null || inWords(setting.value) === inWords(setting.default);
    [discard.hidden, control.element.ariaInvalid, hasUnsentChange] = [true, null, false];
    fill(outcome);
    sessionStorage.removeItem(name);
    clearAlert(name);
  }

  /** The alert stays in view on any page, as the field may not be. @param {string} problem */
  function showUnsaved(problem) {
    fill(outcome, make("span", "bad", `Not saved: ${problem}`));
    alertOf(`“${setting.label}” was not saved: ${problem}`, name);
    if (isTyped) [discard.hidden, control.element.ariaInvalid] = [false, "true"];
  }

  /** @param {string} [problem] why the server refused it */
  const keepDraft = (problem) => sessionStorage.setItem(name, JSON.stringify({ value: control.get(), problem }));

  /** @param {SettingValue} value */
  async function save(value) {
    hasUnsentChange = false;
    try {
      /** @type {Settings} */
      const { settings, warnings } = await ask(`settings/${setting.key}`, "PUT", { value });
      setting = settings.find(({ key }) => key === setting.key) ?? setting;
      showWarnings(warnings);
      if (hasUnsentChange) return;
      showSaved();
      fill(outcome, make("span", "good", `Saved in ${setting.file}`));
    } catch (error) {
      // Typed text stays, so that it can be corrected. A switch or a choice goes back to the saved value.
      if (!isTyped) showSaved();
      else if (error instanceof Refusal && error.status === 400 && !hasUnsentChange) keepDraft(error.message);
      showUnsaved(messageOf(error));
    }
  }

  control.element.oninput = () => {
    hasUnsentChange = true;
    if (isTyped) keepDraft();
  };
  const saveChange = () => hasUnsentChange && save(control.get());
  control.element.onchange = saveChange;
  control.element.onblur = saveChange;
  left.addEventListener("abort", saveChange);
  addEventListener("pagehide", saveChange, { signal: left });

  /** @type {{ value: SettingValue, problem?: string } | null} */
  const draft = JSON.parse(sessionStorage.getItem(name) ?? "null");
  showSaved();
  if (draft) {
    control.set(draft.value);
    keepDraft(draft.problem);
    // With no problem on record, the page was gone before the answer came.
    if (draft.problem) showUnsaved(draft.problem);
    else save(draft.value);
  }

  const about = make("p", "about", make("span", "", `Default: ${inWords(setting.default)}`), reset, discard, outcome);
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
function controlFor({ kind, choices, keepsSpaces }) {
  if (kind === "switch") {
    const element = make("input", { type: "checkbox", role: "switch" });
    return { element, get: () => element.checked, set: (value) => (element.checked = value === true) };
  }
  if (kind === "list") {
    const element = make("textarea", { rows: 2, placeholder: "One on each line", spellcheck: false });
    const get = () =>
      element.value.split("\n").flatMap((line) => (line.trim() && keepsSpaces ? line : line.trim() || []));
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
