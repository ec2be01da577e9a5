// The main flow in the system's Firefox: `firefox.js URL`. Playwright drives only its own patched Firefox, so this uses
// Puppeteer, over WebDriver BiDi. The model's steps are in ../browser.rs.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import puppeteer from "puppeteer-core";
import { findProgram, inspect, SIZES } from "./inspect.js";

const browser = await puppeteer.launch({
  browser: "firefox",
  executablePath: findProgram("firefox-esr", "firefox"),
  defaultViewport: SIZES.laptop,
  extraPrefsFirefox: { "ui.prefersReducedMotion": 1 },
  timeout: 120_000,
});
const page = await browser.newPage();
const errors = [];
page.on("pageerror", (error) => errors.push(error));

const see = (text) =>
  page.waitForFunction((text) => document.querySelector("main").textContent.includes(text), {}, text);
const click = (selector) => page.locator(selector).click();
const look = (name) => inspect(page, `firefox-${name}`, (size) => page.setViewport(size));

async function send(text) {
  await page.type("#prompt", text);
  await page.keyboard.press("Enter");
}

async function chat() {
  await page.goto(process.argv[2]);
  await see("What shall we work on?");
  await send("/goal Fix the failing tests");
  await see("Checking calc");
  await page.reload();
  await see("Iteration 2/20");
  await look("goal");
  writeFileSync("../go", "");
  await see("Goal completed");
  await click(".saving button");
  await see("test case_17 ... ok");

  await send("/goal Wait for ever");
  await see("sleep 600");
  await click(".goal.running button");
  await see("Goal cancelled");

  await send("Make a page");
  await see("Allow write?");
  await look("question");
  await click(".question .primary:not([aria-disabled])");
  await see("Allow bash?");
  for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
  await see("It says <script>window.ran = 1</script>");
  assert.equal(await page.evaluate(() => window.ran), undefined);
}

async function otherPages() {
  await click(".places a[href='#/settings']");
  await page.locator("[id='Goal.MaxIterations']").fill("33");
  await page.reload();
  await see("Saved in");
  assert.match(readFileSync(join(process.env.HOME, ".pando.toml"), "utf8"), /MaxIterations = 33/);
  await look("settings");

  await click(".places a[href='#/savings']");
  await see("Where the cost went");
  await page.keyboard.press("PageDown");
  await page.waitForFunction(() => document.querySelector(".scroller").scrollTop > 0);
  await look("savings");

  await click(".places a[href='#/playground']");
  await page.locator(".playground input").fill("cargo test");
  await page
    .locator(".playground textarea")
    .fill(`running 40 tests\n${"test a::b ... ok\n".repeat(40)}\ntest result: ok. 40 passed; 0 failed\n`);
  await click(".playground .primary");
  await see("cut; recall");
  await look("playground");
}

try {
  await chat();
  await otherPages();
  assert.deepEqual(errors, []);
} catch (error) {
  console.error(await page.evaluate(() => document.body.textContent), errors);
  throw error;
} finally {
  await browser.close();
}
