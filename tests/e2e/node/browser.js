// Drives the page in Chromium: `browser.js URL [FOLDER]`. The model's steps are in clients.rs.
// With a folder, it also saves every page at both widths and in both themes.

import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

const [url, shots] = process.argv.slice(2);
const SIZES = { laptop: { width: 1280, height: 800 }, phone: { width: 390, height: 780 } };

const onPath = (name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name));
const executablePath = ["chromium", "chromium-browser", "google-chrome"].flatMap(onPath).find(existsSync);
const browser = await chromium.launch({ executablePath });
const context = await browser.newContext({ viewport: SIZES.laptop, reducedMotion: "reduce" });
const [problems, origin] = [[], new URL(url).origin];
context.on("weberror", (error) => problems.push(error.error()));
context.on("console", (message) => /Content.Security|Trusted/.test(message.text()) && problems.push(message.text()));
context.on("request", (request) => request.url().startsWith(origin) || problems.push(request.url()));
let page = await context.newPage();

const see = (text) => page.getByRole("main").getByText(text).filter({ visible: true }).first().waitFor();
const type = (text) =>
  page
    .getByLabel("Message")
    .fill(text)
    .then(() => page.keyboard.press("Enter"));
const open = (name) => page.getByRole("link", { name, exact: true }).click();

async function look(name) {
  for (const [size, viewport] of Object.entries(SIZES).reverse()) {
    await page.setViewportSize(viewport);
    const overflows = () =>
      [...document.querySelectorAll("html, .scroller")].some((it) => it.scrollWidth > it.clientWidth);
    assert.ok(!(await page.evaluate(overflows)), `${name} is too wide for a ${size}`);
    for (const colorScheme of shots ? ["dark", "light"] : []) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: join(shots, `${name}-${size}-${colorScheme}.png`) });
    }
  }
}

async function unlock() {
  await page.goto(origin);
  await see("Paste that address");
  await look("locked");
  await page.goto(url);
  await see("What shall we work on?");
  assert.ok(!page.url().includes("token"));
  await page.getByLabel("Message").pressSequentially("/go");
  await look("welcome");
  await page.keyboard.press("Tab");
  assert.equal(await page.getByLabel("Message").inputValue(), "/goal ");
}

async function runGoalWithTheTabClosed() {
  await type("/goal Fix the failing tests");
  await see("Iteration 2/20");
  await see("Checking calc");
  await page.getByLabel("Message").fill("a draft");
  await page.reload();
  await see("Iteration 2/20");
  assert.equal(await page.getByLabel("Message").inputValue(), "a draft");
  await page.getByLabel("Message").fill("");
  await page.getByText(/[1-9]\d*% of the cost saved/).waitFor();
  await look("goal");
  await page.close();
  writeFileSync("../go", "");
  page = await context.newPage();
  await page.goto(origin);
  await page.getByRole("link", { name: "/goal Fix the failing tests" }).click();
  await see("Goal completed");
  await look("completed");
  await page.getByRole("button", { name: "Show the original" }).first().click();
  await see("test case_17 ... ok");
}

async function cancelGoal() {
  await open("New conversation");
  await see("What shall we work on?");
  await type("/goal Wait for ever");
  await see("sleep 600");
  await page.getByRole("button", { name: "Cancel goal" }).click();
  await see("Goal cancelled");
}

async function answerQuestionsAndShowMarkup() {
  await type("Make a page");
  await see("Allow write?");
  await page.reload();
  await see("Allow write?");
  await look("question");
  await page.getByRole("button", { name: "Yes, once" }).press("Enter");
  await see("Allow bash?");
  await page.getByRole("button", { name: "Yes, once" }).press("Enter");
  await see("It says <script>window.ran = 1</script>");
  assert.match(await page.locator(".card .preview").last().innerText(), /^<script>window.ran = 1<\/script><img/);
  assert.equal(await page.locator("main script, main img, main a[href^=javascript]").count(), 0);
  assert.equal(await page.evaluate(() => window.ran), undefined);
  await look("markup");
}

async function changeSettings() {
  await type("/settings");
  await page.getByRole("switch", { name: "Deduplicate unchanged re-reads" }).press("Space");
  await see("Saved in");
  const config = readFileSync(join(process.env.HOME, ".pando.toml"), "utf8");
  assert.match(config, /# My own notes\n.*\[TokenOptimization\]\nReadDedupDisabled = true/s);
  await look("settings");
  await page.getByLabel("Longest duration").fill("1 hour");
  await page.keyboard.press("Enter");
  await see("write a duration");
  await look("wrong-setting");
}

async function seeSavingsAndTryAFilter() {
  await open("Savings");
  await Promise.all(["without Pando", "Where the cost went", "By day", "By source", "By filter"].map(see));
  await look("savings");
  await open("Filter playground");
  await page.getByLabel("Command").fill("cargo test");
  await page
    .getByLabel("Output")
    .fill(`running 40 tests\n${"test a::b ... ok\n".repeat(40)}\ntest result: ok. 40 passed; 0 failed\n`);
  await page.getByRole("button", { name: "Shorten" }).click();
  await see(/cut; recall \d+/);
  await look("playground");
}

async function useThePhonesMenu() {
  await page.setViewportSize(SIZES.phone);
  await page.getByRole("button", { name: "Menu" }).click();
  if (shots) await page.screenshot({ path: join(shots, "menu-phone-light.png") });
  await open("New conversation");
  await type("/help");
  await page.getByRole("dialog").getByText("/goal-cancel").waitFor();
  await look("help");
}

try {
  await unlock();
  await runGoalWithTheTabClosed();
  await cancelGoal();
  await answerQuestionsAndShowMarkup();
  await changeSettings();
  await seeSavingsAndTryAFilter();
  await useThePhonesMenu();
  assert.deepEqual(problems, []);
} catch (error) {
  console.error(await page.locator("body").innerText(), problems);
  throw error;
} finally {
  await browser.close();
}
