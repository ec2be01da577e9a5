// The entries of a transcript.

import { ask } from "../api.js";
import { button, fill, make, morph } from "../dom.js";
import { savingInWords } from "../format.js";
import { chartElement } from "./chart.js";
import { goalElement } from "./goal.js";
import { foldedPrompt } from "./pastes.js";

const PREVIEW_LINES = 5;
/**
 * What scrolls must take the keyboard, and a reply's headings come directly below the page's.
 * @type {Record<string, { tabIndex?: number, ariaLevel?: string }>}
 */
const ACCESSIBLE = { pre: { tabIndex: 0 }, table: { tabIndex: 0 }, h3: { ariaLevel: "2" }, h4: { ariaLevel: "2" } };

/** Shows an entry in its place in `list`. @param {Element} list @param {Entry} entry */
export function showEntry(list, entry) {
  const old = list.children[entry.index];
  const fresh = entryElement(entry, old?.querySelector("details")?.open);
  const hadFocus = old?.contains(document.activeElement);
  if (!old) list.append(fresh);
  else if (entry.kind !== "chart" && (entry.kind !== "tool" || !entry.result)) morph(old, fresh);
  else old.replaceWith(fresh);
  if (hadFocus && fresh.isConnected) fresh.querySelector("summary")?.focus();
}

/** @param {Entry} entry @param {boolean} [wasOpen] */
function entryElement(entry, wasOpen) {
  switch (entry.kind) {
    case "prompt":
      return entry.isLong ? foldedPrompt(entry.text) : make("p", "prompt", entry.text);
    case "reply":
      return markdown(entry.markdown);
    case "reasoning":
      return make(
        "div",
        "reasoning",
        make("details", { open: wasOpen }, make("summary", "", "Reasoning"), make("p", "", entry.text)),
      );
    case "tool":
      return card(entry, wasOpen);
    case "goal":
      return goalElement(entry.goal);
    case "chart":
      return chartElement(entry);
    case "diff":
      return make("div", "card", patch(entry.text));
    default:
      return make("p", `note ${entry.kind}`, entry.text);
  }
}

/** @param {Step[]} steps */
function markdown(steps) {
  const root = make("div", "reply");
  /** @type {HTMLElement} */
  let parent = root;
  for (const step of steps) {
    if (step === null) parent = parent.parentElement ?? root;
    else if (typeof step === "string") parent.append(step);
    else if (step.href)
      parent = parent.appendChild(make("a", { href: step.href, target: "_blank", rel: "noopener noreferrer" }));
    else if (step.tag === "ol") parent = parent.appendChild(make("ol", { start: step.start }));
    else parent = parent.appendChild(make(step.tag, ACCESSIBLE[step.tag]));
  }
  return root;
}

/** @param {string} text */
export function patch(text) {
  const kinds = new Map(Object.entries({ "+": "added", "-": "removed", "@": "faint" }));
  const element = make("pre", { className: "patch", tabIndex: 0 });
  for (const line of text.trimEnd().split("\n")) {
    element.append(make("span", /^(--- a|\+\+\+ b)\//.test(line) ? "file" : kinds.get(line.charAt(0)), `${line}\n`));
  }
  return element;
}

/** @param {Card} card @param {boolean} [wasOpen] */
function card({ tool, title, live, result }, wasOpen) {
  const [state, sign] = !result ? ["running", "○"] : result.failed ? ["failed", "✗"] : ["done", "✓"];
  const text = (result?.text ?? live).trimEnd();
  const body = result?.diff ? patch(result.diff) : make("pre", { tabIndex: 0 }, text);
  const mark = make("span", { className: "mark", role: "img", ariaLabel: state }, sign);
  const summary = make("summary", "", mark, make("b", "", tool), make("code", "", title));
  const details = make("details", { open: wasOpen || Boolean(result?.diff) }, summary, body);
  const isWorthALook = text && !result?.diff && (tool === "bash" || result?.failed);
  const preview =
    isWorthALook && make("pre", "preview", text.split("\n").filter(Boolean).slice(-PREVIEW_LINES).join("\n"));
  const id = result?.recallId;
  const flip =
    id &&
    flipper(id, (original) => {
      fill(body, original ?? text);
      details.open = true;
    });
  const footing =
    (result?.saving || flip) && make("div", "saving", result?.saving && savingInWords(result.saving), flip);
  return make("div", `card ${state}`, details, preview, footing);
}

/** @param {string} id @param {(original?: string) => void} show */
function flipper(id, show) {
  const [toOriginal, back] = ["Show the original", "Show what the model got"];
  const flip = button(
    toOriginal,
    async () => {
      const wantsOriginal = flip.textContent === toOriginal;
      show(wantsOriginal ? (await ask(`recall/${encodeURIComponent(id)}`)).text : undefined);
      flip.textContent = wantsOriginal ? back : toOriginal;
    },
    "plain",
  );
  return flip;
}
