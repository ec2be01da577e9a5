// Long pastes, which wait folded above the message field, each with its cost.

import { ask } from "../api.js";
import { attempt, button, fill, make } from "../dom.js";
import { count, plural } from "../format.js";

/** @typedef {{ text: string, isShortened: boolean, cost?: PasteCost }} Paste */

/** From this share of the window on, a paste's cost stands out. */
const LARGE_PERCENT = 10;
const PREVIEW_CHARACTERS = 20_000;

/** @param {string} text */
const linesOf = (text) => text.replace(/\n$/, "").split("\n").length;

export class Pastes {
  element = make("ul", { className: "pastes", ariaLabel: "Pasted text", hidden: true });
  /** @type {Paste[]} */
  #all;
  #window = 0;
  #field;
  #name;
  #info;

  /** @param {HTMLTextAreaElement} field @param {Info} info @param {() => string} name of its draft */
  constructor(field, info, name) {
    this.#info = info;
    this.#field = field;
    this.#name = name;
    this.#all = JSON.parse(sessionStorage.getItem(this.#key()) ?? "[]");
    field.addEventListener("paste", (event) => {
      const text = event.clipboardData?.getData("text/plain").replace(/\r\n?/g, "\n") ?? "";
      if (this.fold(text)) event.preventDefault();
    });
    for (const paste of this.#all.splice(0)) this.#add(paste);
  }

  /** Makes a card of a long text, and says whether it did. @param {string} text */
  fold(text) {
    const most = this.#info.longPaste;
    const isLong = linesOf(text) > most.lines || new Blob([text]).size > most.bytes;
    // The person must see that the message has become a command.
    if (!isLong || (!this.#field.value.trim() && /^\s*[!/]/.test(text))) return false;
    this.#add({ text, isShortened: false });
    return true;
  }

  /** Not a shell line, which would run them, nor a command that has no use for them. @param {string} typed */
  #goWith(typed) {
    const command = typed
      .trim()
      .toLowerCase()
      .match(/^\/[\w:-]+(?=\s|$)/)?.[0];
    if (!command) return !typed.trim().startsWith("!");
    const isKnown = this.#info.commands.some(({ name }) => name.toLowerCase() === command);
    return isKnown && !this.#info.longPaste.notWith.includes(command);
  }

  #key() {
    return `pando.pastes.${this.#name()}`;
  }

  isEmpty() {
    return this.#all.length === 0;
  }

  /** @param {number} tokens */
  setWindow(tokens) {
    if (tokens === this.#window) return;
    this.#window = tokens;
    this.#show();
  }

  /** Sends `typed` with the pastes after it. They stay unless that succeeds.
   * @param {string} typed @param {(message: string) => Promise<void>} submit */
  async sendWith(typed, submit) {
    const [sent, key] = [this.#goWith(typed) ? [...this.#all] : [], this.#key()];
    const texts = sent.map(async ({ text, isShortened }) =>
      isShortened ? (await ask("paste/shorten", "POST", { text })).text : text,
    );
    await submit([typed, ...(await Promise.all(texts))].filter((text) => text.trim()).join("\n\n"));
    sessionStorage.removeItem(key);
    this.#keep(this.#all.filter((paste) => !sent.includes(paste)));
  }

  /** @param {Paste} paste */
  #add(paste) {
    this.#keep([...this.#all, paste]);
    attempt(async () => {
      paste.cost = await ask("paste/weigh", "POST", { text: paste.text });
      this.#show();
    });
  }

  /** @param {Paste[]} pastes */
  #keep(pastes) {
    this.#all = pastes;
    this.#store();
    this.#show();
  }

  /** They outlast a reload, if the browser has room for them. */
  #store() {
    try {
      sessionStorage.removeItem(this.#key());
      if (!this.isEmpty()) sessionStorage.setItem(this.#key(), JSON.stringify(this.#all));
    } catch {
      // They are still in view, and can be sent.
    }
  }

  #show() {
    this.element.hidden = this.isEmpty();
    fill(this.element, ...this.#all.map((paste) => this.#row(paste)));
  }

  /** @param {Paste} paste */
  #row(paste) {
    const size = make("span", { role: "status" });
    const showSize = () => {
      const tokens = paste.isShortened ? paste.cost?.shortenedTokens : paste.cost?.tokens;
      const percent = this.#window && Math.floor((100 * (tokens ?? 0)) / this.#window);
      const cost = tokens
        ? `${count(tokens)} tokens${percent ? `, ${percent}% of the window` : ""}`
        : "counting tokens";
      size.className = percent >= LARGE_PERCENT ? "notice" : "faint";
      fill(size, cost);
    };
    showSize();
    const remove = () => {
      this.#keep(this.#all.filter((other) => other !== paste));
      this.#field.focus();
    };
    const edit = () => {
      this.#field.setRangeText(paste.text, this.#field.selectionStart, this.#field.selectionEnd, "end");
      this.#field.dispatchEvent(new Event("input"));
      remove();
    };
    const shorten = make("input", { type: "checkbox", checked: paste.isShortened });
    shorten.onchange = () => {
      paste.isShortened = shorten.checked;
      this.#store();
      showSize();
    };
    const shortened = paste.cost?.shortenedTokens;
    const start = paste.text.slice(0, PREVIEW_CHARACTERS);
    return make(
      "li",
      "card",
      make(
        "details",
        "",
        make("summary", "", make("b", "", `Pasted ${plural(linesOf(paste.text), "line")}`), size),
        make("pre", { tabIndex: 0 }, start === paste.text ? start : `${start}…`),
      ),
      make(
        "div",
        "choices",
        Boolean(shortened) && make("label", "", shorten, `Shorten to ${count(shortened ?? 0)} tokens`),
        button("Edit", edit, "plain"),
        button("Remove", remove, "plain"),
      ),
    );
  }
}

/** A long message in the transcript: both its ends, and all of it on request. @param {string} text */
export function foldedPrompt(text) {
  const [characters, lines] = [240, 3];
  const start = text.slice(0, characters).split("\n").slice(0, lines).join("\n");
  const end = text.trimEnd().slice(-characters).split("\n").slice(-lines).join("\n");
  const summary = make("summary", "", `${plural(linesOf(text), "line")} in all`);
  const whole = make("details", "", summary, make("pre", { tabIndex: 0 }, text));
  return make("div", "prompt folded", make("p", "", start), whole, make("p", "", end));
}
