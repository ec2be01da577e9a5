// Pastes, the input history and the sidebar's conversations, in Chromium. The scene is set in ../sessions.rs.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { button, look, page, play, see, seeNo, type, url } from "./chromium.js";

const LOG = Array.from({ length: 4000 }, (_, at) => `12:00:00 INFO request ${at + 1} served\n`).join("");
const message = page.getByLabel("Message", { exact: true });
const sidebar = page.getByRole("list", { name: "Conversations" });

async function paste(text) {
  await page.evaluate((text) => navigator.clipboard.writeText(text), text);
  await message.press("ControlOrMeta+v");
}

await play(async () => {
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.goto(url);
  await type("Hello there");
  await see("On it.");

  await paste(LOG);
  await see("% of the window");
  await page.reload();
  await see("Pasted 4,000 lines");
  await page.getByLabel("Shorten to").waitFor();
  await look("paste");
  await page.getByLabel("Shorten to").check();
  await page.reload();
  assert.ok(await page.getByLabel("Shorten to").isChecked());
  // Neither takes the paste.
  await type("!echo typed");
  await type("/cost");
  await see("cache");
  await see("Pasted 4,000 lines");
  await seeNo("command not found");
  await type("Why?");
  await see("Seen.");
  await seeNo("Pasted 4,000 lines");
  await paste(LOG);
  await message.press("Enter");
  await see("4,000 lines in all");
  await see("Seen again.");
  await look("folded");

  await type("/rename Crème brûlée");
  await page.getByRole("heading", { name: "Crème brûlée" }).waitFor();
  await Promise.all([page.waitForResponse("**/inputs"), page.reload()]);
  await see("Seen again.");
  await message.fill("draft");
  await message.press("Home");
  await message.press("ArrowUp");
  assert.equal(await message.inputValue(), "/rename Crème brûlée");
  await message.press("ArrowDown");
  assert.equal(await message.inputValue(), "draft");

  assert.ok(await sidebar.getByText("From a script").isHidden());
  await sidebar.getByText("Headless runs (1)").click();
  await sidebar.getByText("From a script").waitFor();
  await look("conversations");
  await button("Rename, export or delete Crème brûlée").click();
  const [download] = await Promise.all([page.waitForEvent("download"), button("Export as Markdown").click()]);
  assert.match(readFileSync(await download.path(), "utf8"), /^# Crème brûlée\n.*Seen again/s);
  await button("Delete…").click();
  await look("manage");
  await button("Delete for good").click();
  await see("What shall we work on?");
  await seeNo("Crème brûlée");
});
