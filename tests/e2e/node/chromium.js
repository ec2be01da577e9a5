// Drives the page in Chromium, for a script that is run as `SCRIPT URL [STORY]`. The model's steps are in ../browser.rs.

import assert from "node:assert/strict";
import { chromium } from "playwright-core";
import { findProgram, inspect, SIZES } from "./inspect.js";

export const url = process.argv[2];
export const origin = new URL(url).origin;

const executablePath = findProgram("chromium", "chromium-browser", "google-chrome");
const browser = await chromium.launch({ executablePath });
const context = await browser.newContext({ viewport: SIZES.laptop, reducedMotion: "reduce" });
const problems = [];
context.on("weberror", (error) => problems.push(error.error()));
context.on("console", (message) => /Content.Security|Trusted/.test(message.text()) && problems.push(message.text()));
context.on("request", (request) => request.url().startsWith(origin) || problems.push(request.url()));

export let page = await context.newPage();

export async function useNewTab() {
  page = await context.newPage();
}

const shown = (area, text) => area.getByText(text).filter({ visible: true }).first();
export const see = (text) => shown(page.getByRole("main"), text).waitFor();
export const seeNo = (text) => shown(page, text).waitFor({ state: "detached" });
export const seeAlert = (text) => shown(page.getByRole("alert"), text).waitFor();
export const open = (name) => page.getByRole("link", { name, exact: true }).click();
export const button = (name) => page.getByRole("button", { name, exact: true });
export const look = (name) => inspect(page, name, (size) => page.setViewportSize(size));

export async function type(text) {
  await page.getByLabel("Message", { exact: true }).fill(text);
  await page.keyboard.press("Enter");
}

/** Plays a story. It also fails on a script error, a breach of the security policy, or a request to another site. */
export async function play(story) {
  try {
    await story();
    assert.deepEqual(problems, []);
  } catch (error) {
    console.error(await page.locator("body").innerText(), problems);
    throw error;
  } finally {
    await browser.close();
  }
}
