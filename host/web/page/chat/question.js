// The question whether a tool call may run.

import { attempt, fill, make } from "../dom.js";
import { patch } from "./entries.js";

/** A click this soon after a question appears was aimed at what stood there before. */
const SETTLING_MS = 600;

export class QuestionPanel {
  element = make("section", {
    className: "question",
    role: "group",
    ariaLabel: "Permission",
    tabIndex: -1,
    hidden: true,
  });
  /** @type {number | undefined} */
  #shown;
  #decisions;
  #answer;
  #onGone;

  /**
   * @param {Choice[]} decisions
   * @param {(answer: { id: number, decision: string, reason: string }) => unknown} answer
   * @param {() => void} onGone called when the panel goes away with the keyboard's focus in it
   */
  constructor(decisions, answer, onGone) {
    this.#decisions = decisions;
    this.#answer = answer;
    this.#onGone = onGone;
  }

  /** @param {Question | undefined} question @param {boolean} mayTakeFocus */
  show(question, mayTakeFocus) {
    if (question?.id === this.#shown) return;
    const hadFocus = this.element.contains(document.activeElement);
    [this.#shown, this.element.hidden] = [question?.id, !question];
    if (!question) {
      fill(this.element);
      return hadFocus ? this.#onGone() : undefined;
    }
    const reason = make("input", {
      placeholder: "If no, what should it do instead?",
      ariaLabel: "Reason for refusing",
    });
    const decide = (/** @type {string} */ decision) =>
      this.#answer({ id: question.id, decision, reason: reason.value });
    const choices = this.#decisions.map(({ name, label }, at) => {
      const choice = make(
        "button",
        { type: "button", className: at === 0 ? "primary" : "", ariaDisabled: "true" },
        label,
      );
      // `detail` counts the clicks in a row. It is 0 for the keyboard, which has to be moved to the button first.
      choice.onclick = ({ detail }) =>
        void ((detail === 0 || (detail === 1 && !choice.ariaDisabled)) && attempt(() => decide(name)));
      setTimeout(() => (choice.ariaDisabled = null), SETTLING_MS);
      return choice;
    });
    this.element.onkeydown = ({ key, target, isComposing, repeat }) => {
      if (isComposing || repeat) return;
      if (key === "Escape" || (key === "Enter" && target === reason)) choices.at(-1)?.click();
    };
    fill(
      this.element,
      make("h2", "", `Allow ${question.tool}?`),
      make("pre", { tabIndex: 0 }, question.title),
      question.diff && patch(question.diff),
      make("div", "choices", ...choices, reason),
      make("p", "faint", "Rule to remember, unless allowed just once: ", make("code", "", question.rule)),
    );
    // The panel and not a button, so that a key meant for something else approves nothing.
    if (hadFocus || mayTakeFocus) this.element.focus();
  }
}
