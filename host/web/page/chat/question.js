// The question whether a tool call may run.

import { button, fill, make } from "../dom.js";
import { patch } from "./entries.js";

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

  /** @param {Choice[]} decisions @param {(answer: { id: number, decision: string, reason: string }) => unknown} answer */
  constructor(decisions, answer) {
    this.#decisions = decisions;
    this.#answer = answer;
  }

  /** @param {Question | undefined} question @param {boolean} mayTakeFocus */
  show(question, mayTakeFocus) {
    if (question?.id === this.#shown) return;
    [this.#shown, this.element.hidden] = [question?.id, !question];
    if (!question) return fill(this.element);
    const reason = make("input", {
      placeholder: "If no, what should it do instead?",
      ariaLabel: "Reason for refusing",
    });
    const decide = (/** @type {string} */ decision) =>
      this.#answer({ id: question.id, decision, reason: reason.value });
    const choices = this.#decisions.map(({ name, label }, at) =>
      button(label, () => decide(name), at === 0 ? "primary" : ""),
    );
    this.element.onkeydown = ({ key, target, isComposing }) => {
      if (!isComposing && (key === "Escape" || (key === "Enter" && target === reason))) choices.at(-1)?.click();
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
    if (mayTakeFocus) this.element.focus();
  }
}
