// Builds elements. Text only ever becomes a text node.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]> | string} [properties] or its classes
 * @param {Child[]} children
 */
export function make(tag, properties = "", ...children) {
  const element = document.createElement(tag);
  if (typeof properties !== "string") Object.assign(element, properties);
  else if (properties) element.className = properties;
  fill(element, ...children);
  return element;
}

/** @param {Element} element @param {Child[]} children */
export function fill(element, ...children) {
  element.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
}

/** Words in which `this` is code. @param {string} text */
export const withCode = (text) => text.split("`").map((words, at) => (at % 2 ? make("code", "", words) : words));

/** @param {string} label @param {() => unknown} onClick @param {string} [className] */
export function button(label, onClick, className = "") {
  return make("button", { type: "button", className, onclick: () => attempt(onClick) }, label);
}

/**
 * @template {HTMLElement} Kind
 * @param {string} id
 * @param {new () => Kind} kind
 */
export function part(id, kind) {
  const element = document.getElementById(id);
  if (!(element instanceof kind)) throw new Error(`the page has no #${id}`);
  return element;
}

/** A request that got no answer at all. */
export class Unreachable extends Error {}

/** What each alert says, by its cause. @type {Map<string, string>} */
const alerts = new Map();

/**
 * Shows a problem above the page until its cause is cleared, or it is closed. The default cause is the person's last
 * action, and their next one clears it.
 * @param {string} [message]
 */
export function alertOf(message = "", cause = "action") {
  if (message === (alerts.get(cause) ?? "")) return;
  if (message) alerts.set(cause, message);
  else alerts.delete(cause);
  const area = part("alerts", HTMLElement);
  const notes = [...new Set(alerts.values())].map((words) => {
    const note = closableNote("error", words);
    note.lastElementChild?.setAttribute("role", "alert");
    return note;
  });
  area.hidden = notes.length === 0;
  fill(area, ...notes);
}

/** @param {string} cause */
export const clearAlert = (cause) => alertOf("", cause);

/** @param {"error" | "warning"} kind @param {string} words */
export function closableNote(kind, words) {
  const close = make("button", { type: "button", className: "plain" }, "Close");
  const note = make("div", `note ${kind}`, close, make("p", "", words));
  close.onclick = () => {
    note.remove();
    for (const [cause, message] of alerts) if (message === words) clearAlert(cause);
    focusPage();
  };
  return note;
}

/** Gives the keyboard to the message field, else to what scrolls. */
export function focusPage() {
  const page = part("page", HTMLElement);
  /** @type {HTMLElement | null} */
  const target = (hasKeyboard() ? page.querySelector("#prompt") : null) ?? page.querySelector(".scroller");
  (target ?? page).focus();
}

/** A phone's Enter is the only way to a new line, and its keyboard would cover the page. */
export const hasKeyboard = () => matchMedia("(pointer: fine)").matches || !matchMedia("(pointer: coarse)").matches;

/** The part of a page that scrolls, also by keyboard. @param {Child[]} children */
export const scrolling = (...children) => make("div", { className: "scroller", tabIndex: 0 }, ...children);

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/** Does what the person asked for, and shows why if it fails. @param {() => unknown} action */
export async function attempt(action) {
  clearAlert("action");
  try {
    await action();
  } catch (error) {
    alertOf(messageOf(error), error instanceof Unreachable ? "unreachable" : "action");
  }
}

/** @param {string} title @param {Child[]} content */
export function showDialog(title, ...content) {
  const dialog = make("dialog", { ariaLabel: title, onclose: () => dialog.remove() });
  const close = button("Close", () => dialog.close());
  fill(dialog, make("h2", "", title), ...content, close);
  document.body.append(dialog);
  dialog.showModal();
  // The focus may have gone to the button at its end.
  dialog.scrollTop = 0;
  return dialog;
}

/**
 * A field's value outlasts a reload.
 * @param {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} field
 * @param {() => string} name
 */
export function keepDraft(field, name) {
  field.value = sessionStorage.getItem(name()) ?? field.value;
  field.addEventListener("input", () => {
    try {
      sessionStorage.setItem(name(), field.value);
    } catch {
      sessionStorage.removeItem(name()); // Too long for the browser's store.
    }
  });
}

/**
 * Makes `old` look like `fresh` with few changes, so that a click, the focus and a selection outlast it.
 * Only tags, classes, links and text are compared.
 * @param {ChildNode} old
 * @param {ChildNode} fresh
 */
export function morph(old, fresh) {
  const kind = (/** @type {Node} */ node) =>
    node instanceof Element ? [node.tagName, node.className, node.getAttribute("href")].join() : node.nodeName;
  if (kind(old) !== kind(fresh)) return old.replaceWith(fresh);
  if (old instanceof Text && fresh instanceof Text) {
    if (fresh.data.startsWith(old.data)) old.appendData(fresh.data.slice(old.length));
    else old.data = fresh.data;
    return;
  }
  const [before, after] = [[...old.childNodes], [...fresh.childNodes]];
  for (const [at, node] of after.entries()) {
    if (before[at]) morph(before[at], node);
    else old.appendChild(node);
  }
  for (const stale of before.slice(after.length)) stale.remove();
}
