// Short stories, in Chromium, of things that go wrong. Each is set up by the test in ../browser.rs that names it.

import assert from "node:assert/strict";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { button, look, open, page, play, see, seeAlert, seeNo, type, url } from "./chromium.js";
import { SIZES } from "./inspect.js";

const USERS_FILE = join(process.env.HOME, ".pando.toml");
const read = (file) => readFileSync(file, "utf8");
const field = (name) => page.getByRole("textbox", { name });
const mode = () => page.getByLabel("Mode", { exact: true });
const hasFocus = (selector) => page.locator(`${selector}:focus`).waitFor();
const showsMode = (label) =>
  page.waitForFunction((label) => document.querySelector(".controls select").selectedOptions[0].text === label, label);

async function enter(name, value) {
  await field(name).fill(value);
  await field(name).blur();
}

/** The field's own row says so. */
const isSaved = (name) =>
  page
    .locator(".setting", { has: field(name) })
    .getByText("Saved in")
    .waitFor();

async function until(holds) {
  for (let tries = 0; !holds(); tries++) {
    assert.ok(tries < 600, `never: ${holds}`);
    await sleep(50);
  }
}

const stories = {
  async doubleClick() {
    await type("Tidy up");
    // The second click comes once the next question stands in the same place. The page's clock waits for it.
    await button("Yes, once").hover();
    await page.locator(".question button:not([aria-disabled])").first().waitFor();
    await page.clock.install();
    await page.clock.pauseAt(Date.now() + 60_000);
    const answers = [];
    page.on("request", (request) => request.url().endsWith("/permission") && answers.push(request));
    await page.mouse.down();
    await page.mouse.up();
    await page.locator(".question").getByText("rm -r keep").first().waitFor();
    for (const clickCount of [2, 1]) {
      await page.mouse.down({ clickCount });
      await page.mouse.up({ clickCount });
    }
    await page.clock.resume();
    await page.locator(".question button:not([aria-disabled])").first().waitFor();
    assert.equal(answers.length, 1);
    await page.locator(".question button").last().dblclick();
    await see("Done.");
    assert.ok(existsSync("made") && existsSync("keep"));
    assert.equal(await page.getByRole("alert").count(), 0);
  },

  async heldByATerminal() {
    await page.getByRole("link", { name: "Hello" }).click();
    await seeAlert("keeps trying");
    await look("held");
    writeFileSync("../opened", "");
    await until(() => existsSync("../released"));
    await type("Make a file");
    await see("Hello there.");
    await button("Yes, once").click();
    await see("Made.");
    await seeNo("keeps trying");
  },

  async mode() {
    await type("Hello");
    await see("Hello there.");
    await page.route("**/sessions/*", (route) => route.abort(), { times: 1 });
    await mode().selectOption("plan");
    await seeAlert("The mode was not changed");
    await showsMode("Ask");
    await mode().selectOption("plan");
    await seeNo("The mode was not changed");
    await type("Make a file");
    await see("plan mode is read-only");
    await see("I would.");
    await mode().selectOption("ask");

    await type("/goal Wait");
    await showsMode("Nothing is asked");
    await type("Hurry");
    await seeAlert("A goal is running");
    await button("Cancel goal").click();
    await showsMode("Ask");
    await seeNo("A goal is running. Start");
  },

  async limitOfTheProject() {
    const before = [USERS_FILE, ".pando.toml"].map(read);
    await open("Settings");
    await enter("Most iterations", "50");
    await seeAlert(/“Most iterations” was not saved: .*pando trust/);
    assert.deepEqual([USERS_FILE, ".pando.toml"].map(read), before);
    await enter("Most iterations", "8");
    await see(`Saved in ${join(process.cwd(), ".pando.toml")}`);
    await seeNo("was not saved");
    assert.match(read(".pando.toml"), /MaxIterations = 8/);

    await see("PANDO_READ_MODE_DEFAULT overrides");
    const overridden = page.getByRole("combobox", { name: "Default read mode" });
    assert.deepEqual([await overridden.inputValue(), await overridden.isDisabled()], ["map", true]);
  },

  async noConfig() {
    rmSync(USERS_FILE);
    await open("Settings");
    await enter("Cost budget", "5");
    await see(`Saved in ${join(process.env.HOME, ".config/pando/config.toml")}`);
    await open("New conversation");
    await see("~/.config/pando/config.toml");
    await look("no-model");
    await button("Close").click();
    await seeNo("no model is set up");
    await type("Hello");
    await seeAlert("no model is set up");
    await look("no-model-alert");
    await button("Close").click();
    await seeNo("no model is set up");

    writeFileSync(USERS_FILE, "");
    for (const place of ["Settings", "New conversation"]) {
      await open(place);
      await page.getByRole("heading", { name: place }).waitFor();
      await see("~/.config/pando/config.toml is not read, as ~/.pando.toml hides it");
    }
  },

  async lists() {
    await open("Settings");
    assert.equal(await field("Dangerous patterns").inputValue(), "^git push\nx{1,2}\ndd ");
    await enter("Dangerous patterns", "^git push\ndd ");
    await isSaved("Dangerous patterns");
    await enter("Tools always shown", "b\nc");
    await isSaved("Tools always shown");
    assert.ok(read(USERS_FILE).includes("[\n  '^git push', # shared\n  'dd ', # disks\n]"), read(USERS_FILE));
    assert.ok(read(".pando.json").includes('[\n  "b", // second\n  "c" // third\n]'), read(".pando.json"));
  },

  async unsavedValues() {
    await open("Settings");
    await field("Most iterations").fill("33");
    await page.reload();
    await isSaved("Most iterations");
    assert.match(read(USERS_FILE), /MaxIterations = 33/);
    await field("Token budget").fill("7000");
    await page.goBack();
    await until(() => read(USERS_FILE).includes("MaxTokens = 7000"));

    await open("Settings");
    await field("Longest duration").fill("1 hour");
    await open("Savings");
    await seeAlert("“Longest duration” was not saved");
    await open("Settings");
    await page.reload();
    await seeAlert("“Longest duration” was not saved");
    assert.equal(await field("Longest duration").inputValue(), "1 hour");
    await button("Discard Longest duration").click();
    await seeNo("was not saved");
    assert.equal(await field("Longest duration").inputValue(), "1h");
  },

  async keyboard() {
    await type("Make two files");
    await see("Allow bash?");
    // A draft must not keep the focus from the second question.
    await page.getByLabel("Message").fill("a draft");
    await page.locator(".question").focus();
    for (const name of ["one", "two"]) {
      await page.locator(".question").getByText(`touch ${name}`).first().waitFor();
      await hasFocus(".question");
      for (const key of ["Tab", "Tab", "Enter"]) await page.keyboard.press(key);
    }
    await see("Done.");
    await hasFocus("#prompt");
    assert.ok(existsSync("one") && existsSync("two"));

    await page.setViewportSize({ width: 1280, height: 420 });
    await page.getByRole("link", { name: "Savings", exact: true }).press("Enter");
    await hasFocus(".scroller:has(.chart)");
    await page.keyboard.press("PageDown");
    await page.waitForFunction(() => document.querySelector(".scroller").scrollTop > 100);
    await page.getByLabel("Search conversations").focus();
    await page.keyboard.press("PageUp");
    await page.waitForFunction(() => document.querySelector(".scroller").scrollTop < 100);
  },

  async narrowGoal() {
    await type("/goal Fix the failing tests of the calculator, and leave its interface alone");
    await see("Next step");
    await see("sleep 600");
    for (const size of [SIZES.phone, SIZES.small]) {
      await page.setViewportSize(size);
      for (const part of await page.locator("h1, .model, .goal.running dd").all()) {
        const isCut = await part.evaluate(
          (it) => it.scrollWidth > it.clientWidth || it.scrollHeight > it.clientHeight + 1,
        );
        assert.ok(!isCut, `${await part.innerText()} is cut at ${size.width} px`);
        assert.ok((await part.boundingBox()).width > size.width / 2);
      }
      const next = await page.locator("dt:text('Next step') + dd").boundingBox();
      const panel = await page.locator(".goal.running").boundingBox();
      assert.ok(next.y + next.height <= panel.y + panel.height, `the next step is out of view at ${size.width} px`);
    }
    await look("narrow-goal");
  },

  async savings() {
    const period = page.getByLabel("Period");
    await open("Savings");
    await see("go-test");
    await period.selectOption("7");
    await see("Nothing was recorded in the last 7 days.");
    await period.selectOption("0");
    await see("go-test");
    await page.route("**/savings?days=30*", (route) => route.abort(), { times: 1 });
    await period.selectOption("30");
    await seeAlert("could not be loaded");
    await seeNo("go-test");
    await look("savings-failed");
    await button("Try again").click();
    await see("Nothing was recorded in the last 30 days.");

    // An alert about the server goes with its next answer.
    await page.route("**/sessions?q=x", (route) => route.abort(), { times: 1 });
    await page.getByLabel("Search conversations").fill("x");
    await seeAlert("The server does not answer");
    await period.selectOption("0");
    await seeNo("The server does not answer");
  },
};

await play(async () => {
  await page.goto(url);
  await see("What shall we work on?");
  await stories[process.argv[3]]();
});
