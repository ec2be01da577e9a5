// What conversations used and cost, what that would have been without Pando, and what was cut.

import { ask } from "./api.js";
import { button, fill, make, messageOf, scrolling } from "./dom.js";
import { count, dollars, grouped, plural } from "./format.js";

const PROJECTS = { "All projects": false, "This project": true };
const PERIODS = { "All time": 0, "Last 7 days": 7, "Last 30 days": 30, "Last 90 days": 90 };
const MOST_DAYS = 31;

/** @param {HTMLElement} place */
export async function showSavings(place) {
  const choice = (/** @type {string} */ ariaLabel, /** @type {object} */ values) => {
    const options = Object.entries(values).map(([label, value]) => make("option", { value: String(value) }, label));
    return make("select", { ariaLabel, onchange: load }, ...options);
  };
  const project = choice("Projects", PROJECTS);
  const period = choice("Period", PERIODS);
  const charts = make("div", "charts");
  const about = make("p", "faint", "Usage is as the providers counted it. The saving is an estimate.");
  const top = make("div", "spread", about, make("div", "choices", project, period));
  fill(place, scrolling(make("div", "sheet", top, charts)));
  const query = () => `savings?days=${period.value}&project=${project.value}`;
  async function load() {
    const asked = query();
    charts.ariaBusy = "true";
    const shown = await ask(asked).then(
      (report) => sections(report) ?? [make("p", "empty", nothingIn(period.value, project.value === "true"))],
      (error) => [
        make("p", { className: "note error", role: "alert" }, `The figures could not be loaded. ${messageOf(error)}`),
        button("Try again", () => load().then(() => period.focus())),
      ],
    );
    // A slow answer must not replace a later one.
    if (asked !== query()) return;
    charts.ariaBusy = null;
    fill(charts, ...shown);
  }
  await load();
}

/** @param {string} days @param {boolean} isOnlyHere */
function nothingIn(days, isOnlyHere) {
  const scope = `${isOnlyHere ? " for this project" : ""}${days === "0" ? "" : ` in the last ${days} days`}`;
  return scope
    ? `Nothing was recorded${scope}.`
    : "Nothing is recorded yet. Usage and savings appear here after the first request.";
}

/** @param {SavingsReport} report */
function sections(report) {
  if (report.events === 0 && report.bill.requests === 0) return null;
  return [
    ...(report.bill.requests > 0 ? billSections(report.bill) : []),
    ...cutSections(report.in_conversations, "In conversations", "each counted once"),
    ...cutSections(
      report.outside_conversations,
      "Outside conversations, as by pando run",
      "in no bill that Pando sees",
    ),
  ];
}

/** @param {Bill} bill */
function billSections({ requests, used, without_pando, saved_pct, notes, by_part, by_effect }) {
  const tile = (/** @type {string} */ figure, /** @type {string} */ label) =>
    make("div", "tile", make("b", "", figure), label);
  const amount = (/** @type {Amount} */ { tokens, usd }, /** @type {string} */ label) =>
    usd === null ? tile(count(tokens), `tokens ${label}`) : tile(dollars(usd), `for ${count(tokens)} tokens ${label}`);
  const row = (/** @type {Share} */ { label, pct, usd }) => ({
    name: label,
    size: pct,
    figures: [usd === null ? "" : dollars(usd), `${pct.toFixed(1)}%`],
  });
  return [
    make(
      "div",
      "tiles",
      amount(used, `in ${plural(requests, "request")}`),
      without_pando && amount(without_pando, "without Pando"),
      saved_pct !== null &&
        tile(`${Math.abs(saved_pct).toFixed(1)}%`, saved_pct < 0 ? "added to the cost" : "of the cost saved"),
    ),
    notes.length > 0 && make("p", "faint", notes.join(" ")),
    chart("Where the cost went", by_part.map(row)),
    chart("What Pando saved, and added", by_effect.map(row)),
  ];
}

/** @param {Cuts} cuts @param {string} place @param {string} caveat */
function cutSections(cuts, place, caveat) {
  if (cuts.events === 0) return [];
  const row = (/** @type {string} */ name, /** @type {Tally} */ { saved_tokens, baseline_tokens }) => ({
    name,
    size: saved_tokens,
    figures: [grouped(saved_tokens), baseline_tokens ? `${Math.round((100 * saved_tokens) / baseline_tokens)}%` : ""],
  });
  const days = cuts.by_day.slice(-MOST_DAYS).map((tally) => row(tally.day, tally));
  const sources = cuts.by_source.map((tally) => row(tally.source, tally));
  const filters = cuts.by_filter.map((tally) => row(tally.filter, tally));
  return [
    make("p", "", `${place}: ${grouped(cuts.saved_tokens)} tokens cut in ${plural(cuts.events, "event")}, ${caveat}.`),
    chart(days.length < cuts.by_day.length ? `By day (UTC), the latest ${MOST_DAYS}` : "By day (UTC)", days.reverse()),
    chart("By source", sources),
    chart("By filter", filters),
  ];
}

/** @typedef {{ name: string, size: number, figures: string[] }} Row */

/** @param {string} title @param {Row[]} rows */
function chart(title, rows) {
  const longest = rows.reduce((most, row) => Math.max(most, Math.abs(row.size)), 1);
  const line = (/** @type {Row} */ { name, size, figures }) => {
    const bar = make("div", size < 0 ? "bar lost" : "bar");
    bar.style.width = `${(100 * Math.abs(size)) / longest}%`;
    const cells = figures.map((figure) => make("td", "figure", figure));
    return make("tr", "", make("th", { scope: "row", title: name }, name), make("td", "", bar), ...cells);
  };
  const columns = make("colgroup", "", ...["name", "", "saved", "share"].map((name) => make("col", name)));
  return (
    rows.length > 0 && make("table", "chart", make("caption", "", title), columns, make("tbody", "", ...rows.map(line)))
  );
}
