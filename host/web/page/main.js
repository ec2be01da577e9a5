// Shows the page that the address names.

import { ask, hasToken, keepToken } from "./api.js";
import { showChat } from "./chat/chat.js";
import { attempt, button, clearAlert, fill, focusPage, make, part } from "./dom.js";
import { markPlace, quietly, refreshConversations, refreshCounter, setTitle, setUpFrame } from "./frame.js";
import { showPlayground } from "./playground.js";
import { showSavings } from "./savings.js";
import { showSettings } from "./settings.js";

const page = part("page", HTMLElement);
/** @type {Map<string, [string, (page: HTMLElement, left: AbortSignal) => unknown]>} */
const PLACES = new Map([
  ["#/savings", ["Savings", showSavings]],
  ["#/playground", ["Filter playground", showPlayground]],
  ["#/settings", ["Settings", showSettings]],
]);
let visit = new AbortController();

/** Ends what the last page was doing, and gives the new one a place that only it writes to. */
function leave() {
  visit.abort();
  visit = new AbortController();
  const place = make("div", "place");
  fill(page, place);
  clearAlert("action");
  return place;
}

async function route() {
  if (location.hash.startsWith("#token=")) {
    keepToken(location.hash);
    history.replaceState(null, "", "#/");
  }
  const [place, { signal }] = [leave(), visit];
  const [title, show] = PLACES.get(location.hash) ?? [
    location.hash.startsWith("#/c/") ? "Conversation" : "New conversation",
  ];
  setTitle(title);
  markPlace();
  [refreshConversations, refreshCounter].forEach(quietly);
  try {
    if (show) {
      const focused = document.activeElement;
      await show(place, signal);
      if (!signal.aborted && document.activeElement === focused) focusPage();
    } else await showChat(place, signal, await ask("info"), location.hash.match(/^#\/c\/(\w+)$/)?.[1]);
  } catch (error) {
    if (signal.aborted) return;
    if (!place.hasChildNodes()) fill(place, make("div", "sheet", button("Try again", route)));
    throw error;
  }
}

function askForToken() {
  if (page.querySelector("#token")) return;
  const field = make("input", { id: "token", type: "password", required: true, autocomplete: "off" });
  const onsubmit = (/** @type {Event} */ event) => {
    event.preventDefault();
    keepToken(field.value);
    attempt(route);
  };
  const advice = make(
    "p",
    "",
    "Each start of ",
    make("code", "", "pando serve"),
    " prints an address with a new token.",
  );
  const label = make("label", "field", "Paste that address", field);
  const refusal =
    hasToken() &&
    make("p", { className: "note error", role: "alert" }, "That token is wrong, or from an earlier start.");
  fill(
    leave(),
    make("form", { className: "sheet narrow", onsubmit }, refusal, advice, label, make("button", "primary", "Open")),
  );
  setTitle("Locked");
  field.focus();
}

addEventListener("locked", askForToken);
addEventListener("hashchange", () => attempt(route));
setUpFrame();
attempt(route);
