// What stands around every page: the sidebar, the title and the savings counter.

import { ask } from "./api.js";
import { conversationRows } from "./conversations.js";
import { attempt, fill, focusPage, make, part } from "./dom.js";

const THEME = "pando.theme";
const POLL_MS = 10_000;
const [list, search, menu] = [
  part("conversations", HTMLElement),
  part("search", HTMLInputElement),
  part("menu", HTMLElement),
];
let listed = "";

export function setUpFrame() {
  const theme = part("theme", HTMLSelectElement);
  theme.value = localStorage.getItem(THEME) ?? theme.value;
  document.documentElement.style.colorScheme = theme.value;
  theme.onchange = () => {
    document.documentElement.style.colorScheme = theme.value;
    localStorage.setItem(THEME, theme.value);
  };

  search.oninput = () => attempt(refreshConversations);
  addEventListener("resize", () => menu.offsetParent || openMenu(false));
  menu.onclick = () => openMenu(true);
  part("scrim", HTMLElement).onclick = () => openMenu(false);
  part("sidebar", HTMLElement).onclick = ({ target }) =>
    target instanceof Element && target.closest("a") && openMenu(false);
  part("sidebar", HTMLElement).onkeydown = ({ key }) => void (key === "Escape" && openMenu(false));
  part("skip", HTMLElement).onclick = focusPage;
  addEventListener("keydown", turnPage);
  // Other conversations work on unseen.
  setInterval(() => document.hidden || quietly(refreshConversations), POLL_MS);
}

/** For a refresh that nobody asked for. If it fails, the page itself says why. @param {() => Promise<unknown>} refresh */
export const quietly = (refresh) => void refresh().catch(() => {});

/** PageUp and PageDown scroll the page from wherever the focus is, unless they have a use there. @param {KeyboardEvent} event */
function turnPage(event) {
  const { key, target, shiftKey, ctrlKey, metaKey, altKey } = event;
  const direction = { PageUp: -1, PageDown: 1 }[key];
  if (!direction || shiftKey || ctrlKey || metaKey || altKey || !(target instanceof Element)) return;
  if (target.closest(".scroller, dialog, select")) return;
  for (let around = /** @type {Element | null} */ (target); around; around = around.parentElement) {
    if (getComputedStyle(around).overflowY === "auto" && around.scrollHeight > around.clientHeight + 1) return;
  }
  const scroller = document.querySelector(".scroller");
  scroller?.scrollBy({ top: direction * 0.9 * scroller.clientHeight });
  event.preventDefault();
}

/** On a narrow screen the sidebar covers the page. @param {boolean} isOpen */
function openMenu(isOpen) {
  if (isOpen ? !menu.offsetParent : menu.ariaExpanded !== "true") return;
  document.body.classList.toggle("menu-open", isOpen);
  menu.ariaExpanded = String(isOpen);
  part("frame", HTMLElement).inert = isOpen;
  (isOpen ? part("sidebar", HTMLElement).querySelector("a") : menu)?.focus();
}

/** @param {string} words */
export function searchConversations(words) {
  openMenu(true);
  search.value = words;
  search.focus();
  return refreshConversations();
}

export async function refreshConversations() {
  const words = search.value;
  /** @type {{ sessions: Past[] }} */
  const { sessions } = await ask(`sessions?${new URLSearchParams({ q: words })}`);
  // Building the list again would take the keyboard's place in it away.
  const found = JSON.stringify([words, sessions]);
  if (words !== search.value || found === listed) return;
  listed = found;
  const none = make("li", "faint", words ? "Nothing found." : "No conversations yet.");
  fill(list, ...(sessions.length ? conversationRows(sessions, Boolean(words), refreshConversations) : [none]));
  markPlace();
}

export function markPlace() {
  for (const link of part("sidebar", HTMLElement).querySelectorAll("a")) {
    link.ariaCurrent = link.hash === location.hash && link.hash !== "#/" ? "page" : null;
  }
}

export async function refreshCounter() {
  /** @type {SavingsReport} */
  const report = await ask("savings");
  const percent = report.bill.saved_pct;
  Object.assign(part("counter", HTMLElement), {
    hidden: percent === null,
    textContent: `${Math.floor(percent ?? 0)}% of the cost saved`,
  });
}

/** @param {string} title @param {string} [sign] for the tab alone */
export function setTitle(title, sign = "") {
  part("title", HTMLElement).textContent = title;
  document.title = `${sign}${title} · Pando`;
}
