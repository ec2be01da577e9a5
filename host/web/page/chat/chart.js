// The answers to `/context` and `/cost`.

import { make } from "../dom.js";

/** @param {Chart} chart */
export function chartElement({ title, summary, groups }) {
  const table = (/** @type {ChartGroup} */ { heading, bars }) =>
    make(
      "table",
      heading ? "" : { ariaLabel: title },
      heading && make("caption", "", heading),
      make("tbody", "", ...bars.map(row)),
    );
  return make(
    "div",
    "card figures-card",
    make("h2", "", title),
    make("p", "", summary.join(" ")),
    ...groups.map(table),
  );
}

/** @param {ChartBar} bar */
function row({ label, amount, percent, share, detail }) {
  const bar = make("div", "bar");
  bar.style.width = `${100 * share}%`;
  return make(
    "tr",
    "",
    make("th", { scope: "row" }, label, detail && make("small", "faint", detail)),
    make("td", "", amount),
    make("td", "", percent),
    make("td", "", bar),
  );
}
