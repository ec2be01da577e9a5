// The choice of a mode. It shows the mode that the server has, and another only while that is being asked for.

import { alertOf, clearAlert, make, messageOf } from "../dom.js";

const DRAFT = "pando.mode.new";

/** The next new conversation starts in this mode. @param {string} mode */
export const startNextIn = (mode) => sessionStorage.setItem(DRAFT, mode);

export class ModeControl {
  /** Stands in for every mode that would ask, while tools run without asking. */
  #unasked = make("option", { value: "", hidden: true, disabled: true }, "Nothing is asked");
  /** @type {Promise<boolean> | undefined} */
  #change;
  #isInUnaskedGoal = false;
  #isNew;
  #isYolo;
  #send;

  /**
   * @param {Info} info
   * @param {boolean} isNew whether the conversation has yet to start
   * @param {(mode: string) => unknown} send
   */
  constructor(info, isNew, send) {
    this.#isYolo = info.yolo;
    this.#isNew = isNew;
    this.#send = send;
    const options = info.modes.map((mode) => make("option", { value: mode.name }, mode.label));
    // The mode of one that has started is unknown until its first view.
    this.element = make("select", { ariaLabel: "Mode", hidden: !isNew }, ...options, this.#unasked);
    this.mode = (isNew && sessionStorage.getItem(DRAFT)) || this.element.value;
    this.element.onchange = () => this.#choose(this.element.value);
    this.#draw();
  }

  /** @param {View} view */
  show(view) {
    this.mode = view.mode;
    if (this.#isNew) sessionStorage.removeItem(DRAFT);
    this.#isNew = false;
    this.element.hidden = false;
    this.#isInUnaskedGoal = view.goal?.autoApprove === true;
    this.#draw();
  }

  /** Waits for a change that is under way, and says whether it held. */
  async settle() {
    return (await this.#change) ?? true;
  }

  /** @param {string} mode */
  async #choose(mode) {
    const change = this.settle().then(() => this.#ask(mode));
    [this.#change, this.element.ariaBusy] = [change, "true"];
    await change;
    if (this.#change !== change) return;
    [this.#change, this.element.ariaBusy] = [undefined, null];
    this.#draw();
  }

  /** @param {string} mode */
  async #ask(mode) {
    try {
      await this.#send(mode);
      this.mode = mode;
      if (this.#isNew) sessionStorage.setItem(DRAFT, mode);
      clearAlert("action");
      return true;
    } catch (error) {
      alertOf(`The mode was not changed. ${messageOf(error)}`);
      return false;
    }
  }

  #draw() {
    const shown = (this.#isYolo || this.#isInUnaskedGoal) && this.mode !== "plan" ? this.#unasked.value : this.mode;
    if (!this.#change && this.element.value !== shown) this.element.value = shown;
  }
}
