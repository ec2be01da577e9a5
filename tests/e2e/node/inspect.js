// What every screen must pass, in any browser. With `PANDO_SCREENSHOTS=FOLDER`, each is also saved there.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import axe from "axe-core";

export const SIZES = {
  small: { width: 320, height: 640 },
  phone: { width: 390, height: 780 },
  laptop: { width: 1280, height: 800 },
};

/** The first of these programs that is installed. */
export function findProgram(...names) {
  const folders = process.env.PATH.split(delimiter);
  const found = names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
  return found ?? assert.fail(`${names[0]} is not installed; run \`cargo xtask e2e\``);
}

/**
 * Checks that the screen fits each size, and passes axe-core's accessibility rules: dark on the smallest, and light on
 * the largest. It is left at the largest.
 */
export async function inspect(page, name, resize) {
  if (!(await page.evaluate("'axe' in window"))) await page.evaluate(axe.source);
  for (const [size, viewport] of Object.entries(SIZES)) {
    await resize(viewport);
    await page.evaluate(useTheme, size === "small" ? "dark" : "light");
    const folder = process.env.PANDO_SCREENSHOTS;
    if (folder) await page.screenshot({ path: join(folder, `${name}-${size}.png`) });
    assert.deepEqual(await page.evaluate(tooWide), [], `${name} is too wide at ${viewport.width} px`);
    if (size === "phone") continue;
    assert.deepEqual(await page.evaluate(violations), [], `${name} is not accessible at ${viewport.width} px`);
  }
}

// These run in the page.

function useTheme(theme) {
  document.documentElement.style.colorScheme = theme;
  return new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(() => resolve())));
}

function tooWide() {
  const all = [...document.querySelectorAll("html, .scroller, .panels, dialog")];
  return all.filter((it) => it.scrollWidth > it.clientWidth).map((it) => it.className || it.tagName);
}

async function violations() {
  const found = await window.axe.run({ resultTypes: ["violations"], rules: { "target-size": { enabled: true } } });
  return found.violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`));
}
