// The sidebar's conversations, and the dialog that renames, exports or deletes one.

import { ask } from "./api.js";
import { button, fill, make, messageOf, showDialog } from "./dom.js";

const STATES = { idle: "", working: "working", asking: "needs you" };
/** The browser reads a download some time after the click. */
const DOWNLOAD_MS = 60_000;
let showsHeadless = false;

/**
 * @param {Past[]} found
 * @param {boolean} isSearch
 * @param {() => Promise<unknown>} refresh
 */
export function conversationRows(found, isSearch, refresh) {
  const rows = (/** @type {boolean} */ headless) =>
    found.filter((past) => past.headless === headless).map((past) => row(past, refresh));
  const headless = rows(true);
  const summary = make("summary", "", `Headless runs (${headless.length})`);
  const apart = make("details", { open: showsHeadless || isSearch }, summary, make("ul", "", ...headless));
  summary.onclick = () => (showsHeadless = !apart.open);
  return [...rows(false), ...(headless.length ? [make("li", "headless", apart)] : [])];
}

/** @param {Past} past @param {() => Promise<unknown>} refresh */
function row(past, refresh) {
  const day = new Date(past.usedAt * 1000).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const about = make("small", past.state, STATES[past.state] || day);
  const link = make("a", { href: `#/c/${past.id}`, title: past.title }, make("span", "", past.title), about);
  const more = Object.assign(
    button("…", () => manage(past, refresh), "more"),
    { ariaLabel: `Rename, export or delete ${past.title}`, title: "Rename, export or delete" },
  );
  return make("li", "past", link, more);
}

/** @param {Past} past @param {() => Promise<unknown>} refresh */
function manage({ id, title }, refresh) {
  const problem = make("p", { className: "bad", role: "alert" });
  /** The page's own alert would be behind the dialog. @param {() => Promise<unknown>} action */
  const run = (action) =>
    action().then(
      () => fill(problem),
      (error) => fill(problem, messageOf(error)),
    );
  const finish = () => {
    dialog.close();
    return refresh();
  };

  const name = make("input", { value: title, required: true, autocomplete: "off" });
  const renaming = make("form", "choices", make("label", "field", "Name", name), make("button", "primary", "Rename"));
  renaming.onsubmit = (event) => {
    event.preventDefault();
    run(() => ask(`sessions/${id}/name`, "PUT", { name: name.value }).then(finish));
  };
  const exports = make(
    "div",
    "choices",
    button("Export as Markdown", () => run(() => download(id, "markdown", "md"))),
    button("Export as JSON", () => run(() => download(id, "json", "json"))),
  );

  async function remove() {
    await ask(`sessions/${id}`, "DELETE");
    for (const kind of ["draft", "pastes"]) sessionStorage.removeItem(`pando.${kind}.${id}`);
    if (location.hash === `#/c/${id}`) location.hash = "#/";
    await finish();
  }
  const deleting = make("div", "choices");
  const offer = button("Delete…", () => {
    const keep = button("Keep it", () => {
      fill(deleting, offer);
      offer.focus();
    });
    // The warning takes the place of the button, so that a double click cannot confirm.
    const warning = make("p", "", "This also deletes its goals and the means to undo its changes. Your files stay.");
    fill(
      deleting,
      warning,
      keep,
      button("Delete for good", () => run(remove), "bad"),
    );
    keep.focus();
  });
  fill(deleting, offer);
  const dialog = showDialog("Conversation", renaming, exports, deleting, problem);
}

/** @param {string} id @param {string} format @param {string} ending */
async function download(id, format, ending) {
  /** @type {{ text: string }} */
  const { text } = await ask(`sessions/${id}/export?format=${format}`);
  const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  make("a", { href, download: `pando-${id}.${ending}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), DOWNLOAD_MS);
}
