// A day's use of every page, in Chromium.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { look, open, origin, page, play, see, type, url, useNewTab } from "./chromium.js";
import { SIZES } from "./inspect.js";

async function unlock() {
  await page.goto(origin);
  await see("Paste that address");
  assert.equal(await page.getByRole("alert").count(), 0);
  await page.getByLabel("Paste that address").fill("a-guess");
  await page.keyboard.press("Enter");
  await see("That token is wrong");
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
  await useNewTab();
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
  await page.getByRole("textbox", { name: "Longest duration" }).fill("1 hour");
  await page.keyboard.press("Enter");
  await see("write a duration");
  await look("wrong-setting");
  await page.getByRole("button", { name: "Discard" }).click();
}

async function seeSavingsAndTryAFilter() {
  await open("Savings");
  await Promise.all(["without Pando", "Where the cost went", "By day", "By source", "By filter"].map(see));
  await look("savings");
  await open("Filter playground");
  await see("its original is stored");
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
  await look("menu");
  await page.setViewportSize(SIZES.phone);
  await page.getByRole("button", { name: "Menu" }).click();
  await open("New conversation");
  await type("/help");
  await page.getByRole("dialog").getByText("/goal-cancel").waitFor();
  await look("help");
  await page.keyboard.press("Escape");
  await type("/model");
  await page.getByRole("dialog").getByText("Its full name").waitFor();
  await look("model");
}

await play(async () => {
  await unlock();
  await runGoalWithTheTabClosed();
  await cancelGoal();
  await answerQuestionsAndShowMarkup();
  await changeSettings();
  await seeSavingsAndTryAFilter();
  await useThePhonesMenu();
});
