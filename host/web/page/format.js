// Numbers for people.

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

/** @param {number} number */
export const count = (number) => COMPACT.format(number);

/** @param {number} number */
export const grouped = (number) => number.toLocaleString("en");

/** @param {number} number @param {string} noun */
export const plural = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number} amount */
export function dollars(amount) {
  return amount.toLocaleString("en", {
    style: "currency",
    currency: "USD",
    maximumFractionDigits: Math.abs(amount) < 0.1 ? 4 : 2,
  });
}

/** @param {number} seconds */
export function clock(seconds) {
  const twoDigits = (/** @type {number} */ part) => String(Math.floor(part % 60)).padStart(2, "0");
  if (seconds < 60) return `${Math.floor(seconds)}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ${twoDigits(seconds)}s`;
  return `${Math.floor(seconds / 3600)}h ${twoDigits(seconds / 60)}m`;
}

/** @param {Saving} saving */
export function savingInWords(saving) {
  return `${grouped(saving.baselineTokens)} → ${grouped(saving.actualTokens)} tokens · ${saving.by}`;
}
