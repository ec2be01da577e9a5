// The arrow keys bring back what was submitted earlier in this folder.

import { ask } from "../api.js";

export class InputHistory {
  /** @type {string[]} */
  #inputs = [];
  /** While it is browsed: the place in it, and the draft that was left. @type {{ at: number, draft: string } | undefined} */
  #browsing;
  #field;

  /** @param {HTMLTextAreaElement} field */
  constructor(field) {
    this.#field = field;
    ask("inputs").then(
      ({ inputs }) => (this.#inputs = [...inputs, ...this.#inputs]),
      // The page itself says why the server does not answer.
      () => {},
    );
  }

  /** @param {string} text */
  remember(text) {
    this.#browsing = undefined;
    if (text.trim()) this.#inputs = [...this.#inputs.filter((earlier) => earlier !== text), text];
  }

  /** False if the key is for the caret, which goes to the text's start or end first. @param {string} key */
  takes(key) {
    const { value, selectionStart, selectionEnd } = this.#field;
    const isEarlier = key === "ArrowUp" && selectionEnd === 0;
    if (
      !isEarlier &&
      !(key === "ArrowDown" && this.#browsing && (selectionStart === value.length || !value.includes("\n")))
    )
      return false;
    const { at, draft } = this.#browsing ?? { at: this.#inputs.length, draft: value };
    const next = Math.max(0, at + (isEarlier ? -1 : 1));
    this.#browsing = next < this.#inputs.length ? { at: next, draft } : undefined;
    this.#field.value = this.#inputs[next] ?? draft;
    this.#field.dispatchEvent(new Event("input"));
    if (isEarlier) this.#field.setSelectionRange(0, 0);
    return true;
  }
}
