// The ledger's totals by day, source and filter.

import { ask } from "./api.js";
import { attempt, fill, make } from "./dom.js";
import { count, dollars, grouped } from "./format.js";

const PERIODS = Object.entries({ "All time": 0, "Last 7 days": 7, "Last 30 days": 30, "Last 90 days": 90 });
const MOST_DAYS = 31;

/** @param {HTMLElement} place */
export async function showSavings(place) {
  const options = PERIODS.map(([label, days]) => make("option", { value: String(days) }, label));
  const period = make("select", { ariaLabel: "Period", onchange: () => attempt(load) }, ...options);
  const charts = make("div", "charts");
  const about = make("p", "faint", "Tokens that were not sent. What had to be fetched back counts against them.");
  fill(place, make("div", "scroller", make("div", "sheet", make("div", "spread", about, period), charts)));
  async function load() {
    fill(charts, ...sections(await ask(`savings?days=${period.value}`)));
  }
  await load();
}

/** @param {SavingsReport} report */
function sections(report) {
  if (report.events === 0)
    return [make("p", "empty", "Nothing saved yet. Savings come from shortened command output and file reads.")];
  const tile = (/** @type {string} */ figure, /** @type {string} */ label) =>
    make("div", "tile", make("b", "", figure), label);
  const days = report.by_day.slice(-MOST_DAYS).reverse();
  return [
    make(
      "div",
      "tiles",
      tile(count(report.saved_tokens), "tokens saved"),
      tile(`${report.reduction_pct.toFixed(1)}%`, `of ${count(report.baseline_tokens)} tokens`),
      tile(grouped(report.events), report.events === 1 ? "event" : "events"),
      report.saved_usd !== null && tile(dollars(report.saved_usd), "at known prices"),
    ),
    chart(
      days.length < report.by_day.length ? `By day (UTC), the latest ${MOST_DAYS}` : "By day (UTC)",
      days,
      (row) => row.day,
    ),
    chart("By source", report.by_source, (row) => row.source),
    chart("By filter", report.by_filter, (row) => row.filter),
  ];
}

/**
 * @template {Tally} Row
 * @param {string} title
 * @param {Row[]} rows
 * @param {(row: Row) => string} nameOf
 */
function chart(title, rows, nameOf) {
  const longest = rows.reduce((most, row) => Math.max(most, Math.abs(row.saved_tokens)), 1);
  const line = (/** @type {Row} */ row) => {
    const bar = make("div", row.saved_tokens < 0 ? "bar lost" : "bar");
    bar.style.width = `${(100 * Math.abs(row.saved_tokens)) / longest}%`;
    const share = row.baseline_tokens ? `${Math.round((100 * row.saved_tokens) / row.baseline_tokens)}%` : "";
    const figures = [grouped(row.saved_tokens), share].map((figure) => make("td", "figure", figure));
    return make(
      "tr",
      "",
      make("th", { scope: "row", title: nameOf(row) }, nameOf(row)),
      make("td", "", bar),
      ...figures,
    );
  };
  const columns = make("colgroup", "", ...["name", "", "saved", "share"].map((name) => make("col", name)));
  return (
    rows.length > 0 && make("table", "chart", make("caption", "", title), columns, make("tbody", "", ...rows.map(line)))
  );
}
