// Going back, and resuming once the server has been killed, in Chromium. The model's steps are in ../rewind.rs.

import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { button, look, page, play, see, seeNo, type, url } from "./chromium.js";

const field = page.getByLabel("Message", { exact: true });
const figures = () => page.locator(".figures").innerText();

/** Sends it, and waits until its work has ended. */
async function send(text, answer) {
  await type(text);
  await see(answer);
  await button("Stop").waitFor({ state: "hidden" });
}

async function goBack() {
  await page.goto(url);
  await page.getByLabel("Mode").selectOption("accept_edits");
  await send("Write one", "Wrote one.");
  await send("Make it <b>two</b>, and say so in a sentence that is too long for a phone", "Wrote two.");
  await page.keyboard.press("Escape");
  await page.keyboard.press("Escape");
  await page.getByRole("dialog").getByText("2. Make it <b>two</b>").waitFor();
  await look("rewind");
  await page.getByRole("dialog").getByText("1. Write one").dblclick();
  await button("Choose another message").click();
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await page.getByRole("dialog").getByText("Takes back notes.md").waitFor();
  await look("rewind-choices");
  await page.keyboard.press("Enter");
  await see("back to before message 2");
  await seeNo("Wrote two.");
  assert.equal(readFileSync("notes.md", "utf8"), "one\n");
  assert.match(await field.inputValue(), /^Make it <b>two/);
  await look("rewound");

  await type("/model openai-compatible.chosen");
  await button("openai-compatible.chosen").waitFor();
  await send("/effort high", "The reasoning effort is high.");
  await send("Hi", "Hello.");
  await send("!echo typed-$((6 * 7))", "typed-42");
  await send("/context", "AGENTS.md");
  await look("context");
  await send("/cost", "Where most of the cost went");
  await look("cost");
  await send("Fail", "no such luck");
  await type("Wait");
  while (!existsSync("../started")) await page.waitForTimeout(50);
}

async function resume() {
  await page.goto(url);
  await page.getByRole("link", { name: "Write one" }).click();
  for (const text of ["Wrote one.", "Reasoning", "typed-42", "no such luck", "Pando stopped before"]) await see(text);
  await seeNo("Wrote two.");
  await button("openai-compatible.chosen").waitFor();
  assert.equal(await page.getByLabel("Mode").inputValue(), "accept_edits");
  assert.equal(await page.getByRole("img", { name: "running" }).count(), 0);
  assert.match(await figures(), /effort high.* [\d.]+K used/);
  await look("resumed");
  await send("/rewind undo", "Wrote two.");
  await see("before the last rewind");
  assert.equal(readFileSync("notes.md", "utf8"), "two\n");

  await page.getByLabel("Mode").selectOption("plan");
  await type("/clear");
  await see("What shall we work on?");
  await button("openai-compatible.chosen").waitFor();
  assert.equal(await page.getByLabel("Mode").inputValue(), "plan");
  await page.goto(`${url.split("#")[0]}#/c/gone`);
  await see("has been deleted");
}

await play({ goBack, resume }[process.argv[3]]);
