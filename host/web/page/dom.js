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

/** Shows a problem above the page, or with nothing takes it away. @param {string} [message] */
export function alertOf(message = "") {
  Object.assign(part("alert", HTMLElement), { textContent: message, hidden: !message });
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/** Does something that may fail, and shows why if it does. @param {() => unknown} action */
export async function attempt(action) {
  try {
    await action();
  } catch (error) {
    alertOf(messageOf(error));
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
