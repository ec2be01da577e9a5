// One conversation: its transcript, and under it whatever wants the person's attention.

import { aborted, ask, follow, Refusal } from "../api.js";
import { alertOf, attempt, clearAlert, closableNote, fill, make, scrolling } from "../dom.js";
import { quietly, refreshConversations, refreshCounter, searchConversations, setTitle } from "../frame.js";
import { Composer } from "./composer.js";
import { chooseModel, showHelp } from "./dialogs.js";
import { showEntry } from "./entries.js";
import { GoalPanel } from "./goal.js";
import { startNextIn } from "./mode.js";
import { QuestionPanel } from "./question.js";
import { Rewinder } from "./rewind.js";

const NEAR_END_PX = 60;
const COUNTER_DELAY_MS = 1000;
const NEXT_MODEL = "pando.model.new";

/**
 * @param {HTMLElement} place
 * @param {AbortSignal} left
 * @param {Info} info
 * @param {string} [id] none until the first message
 */
export async function showChat(place, left, info, id) {
  if (left.aborted) return;
  left.addEventListener("abort", () => ["stream", "goal"].forEach(clearAlert));
  /** What a 404 is about has ended meanwhile, as after a second click. @param {string} route */
  const own = (route, body = {}) =>
    ask(`sessions/${id}/${route}`, "POST", body).catch((error) => {
      if (!(error instanceof Refusal && error.status === 404)) throw error;
    });
  /** Its button goes away, so the keyboard moves on. @param {string} route */
  const end = (route) => own(route).then(() => composer.focus());
  const composer = new Composer(info, () => id ?? "new", {
    submit,
    stop: () => end("interrupt"),
    setMode: (mode) => id && ask(`sessions/${id}`, "PATCH", { mode }),
    chooseModel: () => chooseModel(setModel),
  });
  const rewinder = new Rewinder(composer.element, async (command) => id && submit(command));
  const goal = new GoalPanel(() => end("goal/cancel"), left);
  const question = new QuestionPanel(
    info.decisions,
    (answer) => own("permission", answer),
    () => composer.focus(),
  );
  const entries = make("div", { className: "entries", role: "log", ariaLabel: "Transcript" });
  const scroller = scrolling(id ? entries : welcome(info));
  const queued = make("div", "queued");
  fill(
    place,
    scroller,
    make("div", "dock", make("div", "panels", goal.element, question.element, queued), composer.element),
  );
  composer.focus();

  /** The one in use. For a new conversation, none stands for the config's. */
  let chosenModel = (!id && sessionStorage.getItem(NEXT_MODEL)) || undefined;
  if (chosenModel) composer.showModel(chosenModel);
  /** @param {string} model */
  async function setModel(model) {
    if (id) return ask(`sessions/${id}`, "PATCH", { model });
    chosenModel = model;
    composer.showModel(model);
  }

  /** @param {string} prompt */
  async function submit(prompt) {
    const answer = await ask("messages", "POST", {
      sessionId: id,
      prompt,
      ...(!id && { mode: composer.mode, model: chosenModel }),
    });
    isFollowing = true;
    dispatchEvent(new Event("sent"));
    if (answer.open === "models") await (answer.words ? setModel(answer.words) : chooseModel(setModel));
    else if (answer.open === "sessions") await searchConversations(answer.words);
    else if (answer.open === "help") showHelp(info.commands);
    else if (answer.open === "quit")
      alertOf("Close the tab to leave; the work continues. Ctrl+C in its terminal stops the server.");
    else if (answer.open === "new") startAfresh();
    else if (answer.open) location.hash = `#/${answer.open}`;
    else if (!id && !left.aborted) begin(answer.sessionId);
  }

  /** With this one's mode and model, as in the TUI. */
  function startAfresh() {
    startNextIn(composer.mode);
    if (chosenModel && chosenModel !== info.model) sessionStorage.setItem(NEXT_MODEL, chosenModel);
    location.hash = "#/";
  }

  /** Stays on this page, so that what is typed meanwhile is kept. @param {string} given */
  function begin(given) {
    id = given;
    for (const key of ["pando.draft.new", NEXT_MODEL]) sessionStorage.removeItem(key);
    history.replaceState(null, "", `#/c/${id}`);
    fill(scroller, entries);
    attempt(watchUntilGone);
  }

  let [isFollowing, wasWorking, used, counterTimer, title] = [true, false, 0, 0, ""];
  let lastTop = 0;
  /** @type {string | null} */
  let name = null;
  scroller.onscroll = () => {
    // Only scrolling up leaves the end: a window that shrinks scrolls too.
    const isAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_END_PX;
    isFollowing = isAtEnd || (isFollowing && scroller.scrollTop >= lastTop);
    lastTop = scroller.scrollTop;
  };
  const keepAtEnd = () => id && isFollowing && scroller.scrollTo({ top: scroller.scrollHeight });
  new ResizeObserver(keepAtEnd).observe(scroller);

  /** @param {View} view @param {boolean} isWhole */
  function show(view, isWhole) {
    if (isWhole) clearAlert("stream");
    // After a rewind or a restart of the server, there may be fewer entries.
    while (entries.children.length > view.entryCount) entries.lastElementChild?.remove();
    for (const entry of view.entries) {
      showEntry(entries, entry);
      if (entry.kind === "prompt" && !title) {
        title = entry.text.split("\n", 1).join().slice(0, 200);
        quietly(refreshConversations);
      }
    }
    entries.ariaBusy = String(view.working);
    goal.show(view.goal);
    question.show(view.questions[0], !composer.isInUse() && !document.activeElement?.closest("input, dialog"));
    fill(queued, ...view.queued.map((text) => make("p", "", `Queued: ${text}`)));
    composer.show(view);
    rewinder.show(view, isWhole);
    if (view.draft && !isWhole) composer.restore(view.draft);
    chosenModel = view.model;
    setTitle(view.name ?? (title || "New conversation"), view.questions.length ? "(?) " : "");
    keepAtEnd();

    // Such a note may tell of a fork.
    const hasNote = !isWhole && view.entries.some(({ kind }) => kind === "info");
    if (view.working !== wasWorking || view.name !== name || hasNote) quietly(refreshConversations);
    if (view.usedTokens !== used) {
      clearTimeout(counterTimer);
      counterTimer = setTimeout(() => quietly(refreshCounter), COUNTER_DELAY_MS);
    }
    [wasWorking, used, name] = [view.working, view.usedTokens, view.name];
  }

  async function watchUntilGone() {
    try {
      await watch(`sessions/${id}/view`, left, show);
    } catch (error) {
      clearAlert("stream");
      if (!(error instanceof Refusal && error.status === 404)) throw error;
      const words = "This conversation has been deleted, or was never stored. ";
      fill(place, make("div", "sheet", make("p", "", words, make("a", { href: "#/" }, "Start a new one"))));
    }
  }

  if (id) await watchUntilGone();
}

/**
 * Browsers allow a server six connections, so a hidden tab lets go of its own.
 * @param {string} path
 * @param {AbortSignal} left
 * @param {(view: View, isWhole: boolean) => void} show
 */
async function watch(path, left, show) {
  let [change, isConnected] = [new AbortController(), false];
  const onDrop = (/** @type {Refusal | undefined} */ refusal) => {
    isConnected = false;
    const lost = "The connection is lost; trying again. The work continues in the meantime.";
    alertOf(refusal ? `${refusal.message}\nThis page keeps trying.` : lost, "stream");
  };
  const onView = (/** @type {View} */ view, /** @type {boolean} */ isWhole) => {
    // What kept the view away also refused whatever was sent meanwhile.
    if (!isConnected) clearAlert("action");
    isConnected = true;
    show(view, isWhole);
  };
  document.addEventListener("visibilitychange", () => change.abort(), { signal: left });
  // A message was accepted, so there is no need to wait for the next try.
  addEventListener("sent", () => isConnected || change.abort(), { signal: left });
  while (!left.aborted) {
    change = new AbortController();
    const signal = AbortSignal.any([left, change.signal]);
    await (document.hidden ? aborted(signal) : follow(path, signal, onView, onDrop));
  }
}

/** @param {Info} info */
function welcome(info) {
  const tip = (/** @type {string} */ keys, /** @type {string} */ what) => [
    make("dt", "", make("code", "", keys)),
    make("dd", "", what),
  ];
  return make(
    "div",
    "welcome",
    make("h2", "", "What shall we work on?"),
    make("p", "faint", info.folder),
    make(
      "dl",
      "",
      ...tip("/goal TEXT", "works until the checks pass, also with this tab closed"),
      ...tip("@FILE", "attaches a file"),
      ...tip("!COMMAND", "runs a command"),
      ...tip("/help", "lists the commands and keys"),
    ),
    ...info.warnings.map((warning) => closableNote("warning", warning)),
    info.problem && closableNote("error", info.problem),
  );
}
