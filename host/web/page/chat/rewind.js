// Going back: the dialog that `/rewind` and Esc twice open.

import { attempt, button, fill, make, showDialog } from "../dom.js";

const DOUBLE_PRESS_MS = 800;

export class Rewinder {
  #field;
  #submit;
  #isWorking = false;
  #escapedAt = -Infinity;

  /** @param {HTMLElement} composer @param {(command: string) => Promise<unknown>} submit */
  constructor(composer, submit) {
    this.#field = composer.querySelector("textarea");
    this.#submit = submit;
    composer.addEventListener("keydown", (event) => this.#press(event));
  }

  /** @param {View} view @param {boolean} isWhole it has nothing that was asked for just now */
  show({ working, points }, isWhole) {
    this.#isWorking = working;
    if (isWhole) return;
    if (points && document.hasFocus()) this.#choose(points);
  }

  /** @param {KeyboardEvent} event */
  #press({ key, repeat, defaultPrevented, timeStamp }) {
    const counts = key === "Escape" && !repeat && !defaultPrevented && !this.#isWorking && !this.#field?.value;
    const isSecond = counts && timeStamp - this.#escapedAt < DOUBLE_PRESS_MS;
    this.#escapedAt = counts && !isSecond ? timeStamp : -Infinity;
    if (isSecond) attempt(() => this.#submit("/rewind"));
  }

  /** @param {RewindPoint[]} points */
  #choose(points) {
    const step = make("div", "rewind");
    const dialog = showDialog("Rewind", step);
    const send = (/** @type {string} */ command) => {
      dialog.close();
      return this.#submit(command);
    };
    /** @param {RewindPoint} point */
    const showChoices = (point) => {
      const choices = point.choices.map(({ label, help, command }) => option(label, help, () => send(command)));
      fill(
        step,
        make("p", "", `What goes back to before message ${point.number}?`),
        make("blockquote", "faint", point.text),
        options(choices),
        button("Choose another message", () => showMessages(point.number), "plain"),
      );
      choices[0]?.focus();
    };
    const showMessages = (/** @type {number} */ selected) => {
      const messages = points.map((point) =>
        option(`${point.number}. ${point.text}`, point.changes, () => showChoices(point)),
      );
      fill(step, make("p", "", "Go back to before which message?"), options(messages));
      messages[selected - 1]?.focus();
    };
    showMessages(points.length);
  }
}

/** @param {string} label @param {string} detail @param {() => unknown} choose */
function option(label, detail, choose) {
  const element = button("", choose);
  // The second click of a double-click lands on the next step.
  element.addEventListener("click", (event) => event.detail > 1 && event.stopImmediatePropagation(), { capture: true });
  fill(element, make("span", "", label), make("small", "faint", detail));
  return element;
}

/** The arrow keys move between them. @param {HTMLElement[]} buttons */
function options(buttons) {
  const list = make("div", "options", ...buttons);
  for (const [at, element] of buttons.entries()) {
    element.onkeydown = (event) => {
      if (event.key !== "ArrowUp" && event.key !== "ArrowDown") return;
      event.preventDefault();
      buttons[at + (event.key === "ArrowUp" ? -1 : 1)]?.focus();
    };
  }
  return list;
}
