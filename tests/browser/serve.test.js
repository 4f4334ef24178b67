// The live page.
const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { test } = require("node:test");
const { LONG_TIME_LIMIT, MARKUP, VIEWPORTS, assertNoOverflow, runArena, saveScreenshots, visitServer, workDirectory, writeFile } = require("./environment");

const BOTS = ["house:explorer", "house:random", "house:wall-follower", "<img>=loud.sh", `${"long".repeat(11)}=house:random`];

writeFile("loud.sh", `echo '${MARKUP}' >&2; exit 3`);

/** @type {(file: string, count: string, ...extraArgs: string[]) => string} */
const runLadder = (file, count, ...extraArgs) => runArena("ladder", ...extraArgs, ...BOTS, "--size", "9", "--seed", "1", "-n", count, "--out", file, ...LONG_TIME_LIMIT);

/** @type {(page: import("playwright-core").Page) => Promise<void>} */
async function assertValidPage(page) {
  await assertNoOverflow(page);
  assert.equal(await page.locator("img").count(), 0);
}

runLadder("runs.db", "6");
runLadder("joined.db", "2");
runLadder("joined.db", "1", "house:champion");

for (const [device, viewport] of Object.entries(VIEWPORTS)) {
  test(`new results preserve scroll position and focus, on a ${device}`, () => visitServer(`live-${device}.db`, viewport, async (page, stop) => {
    const file = `live-${device}.db`;
    await page.getByRole("heading", { name: "No results yet" }).waitFor();
    runLadder(file, "3");
    await page.getByRole("heading", { name: "3 courses" }).waitFor();
    await assertValidPage(page);

    const list = page.locator("details", { has: page.locator("summary b").getByText("random", { exact: true }) });
    const summary = list.locator("summary");
    await summary.evaluate((node) => node.scrollIntoView());
    await summary.press("Enter");
    const top = (await summary.boundingBox()).y;
    // The new bot moves this list down. The file is replaced atomically, because a shorter intermediate page could force a scroll.
    runLadder(`next-${file}`, "3", "house:champion");
    fs.renameSync(path.join(workDirectory, `next-${file}`), path.join(workDirectory, file));
    await page.locator("summary", { hasText: "champion" }).waitFor();
    await page.getByRole("heading", { name: "3 courses" }).waitFor();
    assert.deepEqual(await page.locator("details[open] summary b").allTextContents(), ["random"]);
    assert.ok(await summary.evaluate((node) => node === document.activeElement));
    assert.ok(Math.abs((await summary.boundingBox()).y - top) < 2, "the list's viewport position is unchanged");

    await list.locator("a.replay").first().click();
    await page.locator("dialog[open]").waitFor();
    await page.keyboard.press("Home");
    await page.keyboard.press("ArrowRight");
    runLadder(file, "5", "house:champion");
    await page.locator("h1", { hasText: "5 courses" }).waitFor();
    assert.equal(await page.locator("dialog[open] #scrubber").inputValue(), "1");

    await page.keyboard.press("Escape");
    stop();
    await page.getByText("The server does not answer").waitFor();
  }));

  test(`filters, a replay and its move are in the URL, on a ${device}`, () => visitServer("runs.db", viewport, async (page) => {
    await page.getByRole("link", { name: "Runs", exact: true }).click();
    await page.getByRole("link", { name: "Next" }).click();
    await page.getByText("Runs 51 to 60 of 60.").waitFor();
    await page.selectOption("[name=bot]", "explorer");
    await page.getByRole("button", { name: "Show" }).click();
    await page.getByText("Runs 1 to 12 of 12.").waitFor();
    const filtered = page.url();

    await page.locator("a.replay").last().click();
    await page.locator("dialog[open]").waitFor();
    await page.keyboard.press("Home");
    await page.keyboard.press("ArrowRight");
    await page.waitForURL(/bot=explorer.*replay=.*move=1$/);
    const shared = page.url();
    await page.reload();
    assert.equal(await page.locator("dialog[open] #scrubber").inputValue(), "1");
    await page.goBack();
    await page.locator("dialog").waitFor({ state: "hidden" });
    assert.equal(page.url(), filtered);
    await page.goBack();
    await page.getByText("Runs 51 to 60 of 60.").waitFor();

    await page.goto(shared);
    await page.getByRole("button", { name: "Close" }).click();
    await page.waitForURL(filtered);

    await page.goto(new URL("runs?verdict=crash", filtered).href);
    await page.locator("a.replay").first().click();
    await page.locator("#panels").getByText(MARKUP).first().waitFor();
    await assertValidPage(page);
    for (const view of ["ratings", "compare?bot=<img>", `compare?bot=${"long".repeat(11)}`]) {
      await page.goto(new URL(view, filtered).href);
      await page.locator("main").getByText(/95% interval/).first().waitFor();
      await assertValidPage(page);
    }
    await saveScreenshots(page, "compare");
  }));

  test(`an invalid replay link shows its error above the pending-bots notice, on a ${device}`, () => visitServer("joined.db", viewport, async (page) => {
    for (const [key, reason] of [["9-1-1-0-1", "the file has 2 events"], ["1-77-1-0-1", "event 1 has not played it"]]) {
      await page.goto(new URL(`runs?replay=${key}&move=3`, page.url()).href);
      const alert = await page.getByRole("alert").getByText(reason).boundingBox();
      const notice = await page.getByText("Catching up: champion.").boundingBox();
      assert.ok(alert.y < 20 && alert.y + alert.height <= notice.y);
    }
    await saveScreenshots(page, "dead-link");
  }));
}

test("a knockout that starts later brings its own page", () => visitServer("cup.db", VIEWPORTS.desktop, async (page) => {
  runLadder("seeding.db", "2");
  runArena("knockout", "seeding.db", "--house", "--top", "4", "-n", "2", "--out", "cup.db");
  await page.getByText("Winner:").waitFor();
  await page.locator(".bracket a.replay").last().click();
  await page.getByRole("button", { name: "Close" }).click();
  await page.click("#reveal");
  assert.equal(await page.locator(".round.concealed").count(), 2);
}));
