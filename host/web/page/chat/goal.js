// How a goal stands.

import { button, fill, make, withCode } from "../dom.js";
import { clock } from "../format.js";

/** @param {Goal} goal */
const heading = (goal) => [
  make("b", "state", `Goal ${goal.status}`),
  make("span", "", `Iteration ${goal.iteration}/${goal.maxIterations}`),
];

/** @param {Goal} goal */
const details = (goal) =>
  goal.details.flatMap(({ label, text, tone }) => [make("dt", "", label), make("dd", tone, ...withCode(text))]);

/** One that has ended. @param {Goal} goal */
export function goalElement(goal) {
  const top = make("div", "top", ...heading(goal), make("span", "", clock(goal.elapsedSeconds)));
  return make(
    "div",
    { className: `goal ${goal.status}`, role: "group", ariaLabel: "Goal" },
    top,
    make("dl", "", ...details(goal)),
  );
}

/** The one that is running. Its button stays in place, so that it keeps the keyboard's focus. */
export class GoalPanel {
  #heading = make("span", { className: "top", role: "status" });
  #clock = make("span", { role: "timer" });
  #details = make("dl", { tabIndex: 0 });
  #shown = "";
  #startedAt = 0;

  /** @param {() => unknown} cancel @param {AbortSignal} left */
  constructor(cancel, left) {
    const top = make("div", "top", this.#heading, this.#clock, button("Cancel goal", cancel));
    this.element = make(
      "section",
      { className: "goal running", ariaLabel: "Running goal", hidden: true },
      top,
      this.#details,
    );
    const timer = setInterval(() => this.#tick(), 1000);
    left.addEventListener("abort", () => clearInterval(timer));
  }

  /** @param {Goal | null} goal */
  show(goal) {
    this.element.hidden = !goal;
    if (!goal) return;
    // By the server's count, as a phone's clock may differ.
    this.#startedAt = performance.now() - 1000 * goal.elapsedSeconds;
    this.#tick();
    const shown = JSON.stringify([goal.iteration, goal.details]);
    if (shown === this.#shown) return;
    this.#shown = shown;
    fill(this.#heading, ...heading(goal));
    fill(this.#details, ...details(goal));
  }

  #tick() {
    this.#clock.textContent = clock((performance.now() - this.#startedAt) / 1000);
  }
}
