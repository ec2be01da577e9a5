// Where the person types, with the list of commands and the conversation's figures.

import { alertOf, attempt, button, clearAlert, fill, hasKeyboard, keepDraft, make } from "../dom.js";
import { count, dollars } from "../format.js";
import { InputHistory } from "./history.js";
import { ModeControl } from "./mode.js";
import { Pastes } from "./pastes.js";

/**
 * @typedef {object} Actions
 * @property {(text: string) => Promise<void>} submit
 * @property {() => unknown} stop
 * @property {(mode: string) => unknown} setMode
 * @property {() => unknown} chooseModel
 */

const IDLE = "Ask anything, or set a /goal";

export class Composer {
  #field = make("textarea", {
    id: "prompt",
    rows: 1,
    placeholder: IDLE,
    ariaLabel: "Message",
    ariaAutoComplete: "list",
  });
  #offers = make("ul", { id: "offers", role: "listbox", ariaLabel: "Commands", tabIndex: 0, hidden: true });
  #figures = make("span", "figures");
  #status = make("span", { className: "status", role: "status" });
  /** @type {SlashCommand[]} */
  #offered = [];
  #selected = 0;
  #isInGoal = false;
  #isSending = false;
  #hasTypedSinceFocus = false;
  #info;
  #actions;
  #modes;
  #model;
  #stop;
  #pastes;
  #history = new InputHistory(this.#field);

  /** @param {Info} info @param {() => string} name of its draft @param {Actions} actions */
  constructor(info, name, actions) {
    this.#info = info;
    this.#actions = actions;
    this.#pastes = new Pastes(this.#field, info, name);
    this.#modes = new ModeControl(info, name() === "new", actions.setMode);
    this.#model = Object.assign(button(info.model ?? "No model", actions.chooseModel, "plain model"), {
      title: "Change the model",
    });
    this.#stop = Object.assign(button("Stop", actions.stop), { hidden: true });
    const send = button("Send", () => this.#send(), "primary");
    const yolo = info.yolo && make("span", { className: "tag bad", title: "Tools run without asking" }, "yolo");
    const box = make(
      "div",
      "box",
      this.#field,
      make("div", "controls", this.#modes.element, yolo, this.#model, this.#stop, send),
    );
    const footing = make("div", "footing", this.#status, this.#figures);
    this.element = make("div", "composer", this.#offers, this.#pastes.element, box, footing);
    keepDraft(this.#field, () => `pando.draft.${name()}`);
    this.#field.setAttribute("aria-controls", this.#offers.id);
    this.#field.addEventListener("input", () => this.#offer(this.#matching()));
    this.#field.addEventListener("input", () => (this.#hasTypedSinceFocus = true));
    this.#field.onblur = () => {
      this.#hasTypedSinceFocus = false;
      this.#offer([]);
    };
    this.#field.onkeydown = (event) => void (!event.isComposing && this.#takes(event) && event.preventDefault());
  }

  get mode() {
    return this.#modes.mode;
  }

  focus() {
    if (hasKeyboard()) this.#field.focus();
  }

  isInUse() {
    return this.#hasTypedSinceFocus && this.#field.value !== "";
  }

  /** Returns a rewound message to the field, but never replaces what the person is writing. @param {string} text */
  restore(text) {
    // The command itself may still be in the field.
    if (!/^\s*(\/(rewind|fork)\b.*)?$/i.test(this.#field.value)) return;
    this.#write("");
    if (!this.#pastes.fold(text)) this.#write(text);
  }

  /** @param {string} name */
  showModel(name) {
    this.#model.textContent = name;
  }

  /** @param {View} view */
  show(view) {
    this.#isInGoal = view.goal !== null;
    const busy = this.#isInGoal ? "A goal is running" : "Type to steer it";
    this.#field.placeholder = view.working ? busy : IDLE;
    this.#stop.hidden = !view.working || this.#isInGoal;
    if (!this.#isInGoal) clearAlert("goal");
    this.#modes.show(view);
    this.showModel(view.model);
    this.#pastes.setWindow(view.contextWindow);
    const status = view.questions.length ? "Waiting for you" : view.working ? "Working" : "";
    if (this.#status.textContent !== status) this.#status.textContent = status;
    const full = Math.floor((100 * view.contextTokens) / Math.max(1, view.contextWindow));
    const cost = view.costUsd === null ? "" : ` · ${dollars(view.costUsd)}`;
    fill(
      this.#figures,
      view.effort && `effort ${view.effort} · `,
      `context ${full}% · ${count(view.usedTokens)} used${cost} · `,
      make("b", "", `${Math.floor(view.savedPercent)}% saved`),
    );
  }

  /** @param {KeyboardEvent} event */
  #takes({ key, shiftKey }) {
    // The list closes first, so that the focus does not go to it.
    if (key === "Tab" && shiftKey) this.#offer([]);
    const offer = this.#offered[this.#selected];
    if (offer && (key === "ArrowDown" || key === "ArrowUp")) {
      const { length } = this.#offered;
      this.#offer(this.#offered, (this.#selected + (key === "ArrowDown" ? 1 : length - 1)) % length);
    } else if (offer && !shiftKey && (key === "Tab" || (key === "Enter" && offer.name !== this.#field.value)))
      this.#complete(offer);
    else if (offer && key === "Escape") this.#offer([]);
    else if (key === "Escape" && !this.#stop.hidden) this.#stop.click();
    else if (key === "Enter" && !shiftKey && hasKeyboard()) attempt(() => this.#send());
    else if (shiftKey || !this.#history.takes(key)) return false;
    // The list of commands would take the next arrow key.
    else this.#offer([]);
    return true;
  }

  #matching() {
    const typed = this.#field.value.toLowerCase();
    const found = /^\/\S*$/.test(typed) ? this.#info.commands.filter(({ name }) => name.startsWith(typed)) : [];
    // Enter takes the first, which must not be `/review-pr` when `/review` is typed.
    return found.sort((a, b) => Number(b.name === typed) - Number(a.name === typed));
  }

  /** @param {SlashCommand[]} commands */
  #offer(commands, selected = 0) {
    [this.#offered, this.#selected, this.#offers.hidden] = [commands, selected, commands.length === 0];
    const rows = commands.map((command, at) => {
      const row = make("li", { id: `offer-${at}`, role: "option", ariaSelected: String(at === selected) });
      fill(row, make("code", "", `${command.name} ${command.argument}`), make("span", "faint", command.help));
      // Before the field loses the focus, which closes the list.
      row.onmousedown = (event) => {
        event.preventDefault();
        this.#complete(command);
      };
      return row;
    });
    fill(this.#offers, ...rows);
    this.#field.setAttribute("aria-activedescendant", rows[selected]?.id ?? "");
    rows[selected]?.scrollIntoView({ block: "nearest" });
  }

  /** @param {SlashCommand} command */
  #complete(command) {
    this.#write(command.argument ? `${command.name} ` : command.name);
    this.#offer([]);
  }

  /** @param {string} text */
  #write(text) {
    this.#field.value = text;
    this.#field.dispatchEvent(new Event("input"));
  }

  /** The text stays in the field until the server has it. */
  async #send() {
    const text = this.#field.value;
    if ((!text.trim() && this.#pastes.isEmpty()) || this.#isSending) return;
    if (this.#isInGoal && !text.startsWith("/"))
      return alertOf("A goal is running. Start with /goal-say to steer it, or cancel it.", "goal");
    clearAlert("goal");
    this.#isSending = true;
    try {
      // A message that was written for one mode must not run in another.
      if (!(await this.#modes.settle())) return;
      await this.#pastes.sendWith(text, this.#actions.submit);
      this.#history.remember(text);
    } finally {
      this.#isSending = false;
    }
    if (this.#field.value.startsWith(text)) this.#write(this.#field.value.slice(text.length));
  }
}
