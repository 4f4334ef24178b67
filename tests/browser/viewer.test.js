// The replays of a report.
const assert = require("node:assert/strict");
const { before, test } = require("node:test");
const { MARKUP, PROJECT_ROOT, VIEWPORTS, createReport, runArena, saveScreenshots, visitFile, visitInEachViewport, writeFile } = require("./environment");

/** Source of a wall follower that logs `width` characters per move and exits with status 1 at move 92. @type {(width: number) => string} */
const createLoggingBot = (width) => `while read -r _ && read -r a && read -r b && read -r c; do
  printf 'turn %-${width - 5}s\\n' "$((++turn))." >&2
  ((turn < 92)) || { seq -f 'frame %g' 60 >&2; echo 'the cause' >&2; exit 1; }
  if [ "\${b:2:1}" != '#' ]; then echo RIGHT; elif [ "\${a:1:1}" != '#' ]; then echo UP
  elif [ "\${b:0:1}" != '#' ]; then echo LEFT; else echo DOWN; fi
done`;

before(() => {
  writeFile("logger.sh", createLoggingBot(80));
  writeFile("maze.toml", 'game = "maze"\nbots = ["logger.sh", "house:champion", "house:explorer"]');
  createReport("maze", "ladder", "maze.toml", "-n", "4", "--size", "30");
});

const getReplayButton = (page, bot) => page.locator(`button[aria-label^="Replay ${bot} "]`).first();
const getCounterText = (page) => page.textContent("#count");
const getBoardImage = (page) => page.locator("#board").evaluate((canvas) => canvas.toDataURL());

/** Returns the fraction of the board's pixels whose colour is the CSS property `--name`. */
function getPixelFraction(page, name) {
  return page.locator("#board").evaluate((canvas, name) => {
    const expectedColour = parseInt(getComputedStyle(canvas).getPropertyValue(`--${name}`).slice(1), 16);
    const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d", { willReadFrequently: true });
    copy.drawImage(canvas, 0, 0);
    const { data } = copy.getImageData(0, 0, canvas.width, canvas.height);
    const bytes = new DataView(data.buffer);
    let matchCount = 0;
    for (let offset = 0; offset < data.length; offset += 4) matchCount += bytes.getUint32(offset) >>> 8 === expectedColour;
    return matchCount / (data.length / 4);
  }, name);
}

test("each move has its own line of the log, and the counter agrees", () =>
  visitInEachViewport("maze.html", async (page) => {
    await getReplayButton(page, "logger").click();
    await saveScreenshots(page, "replay-crash");
    assert.match(await getCounterText(page), /^Move 92 of/);
    assert.match(await page.textContent("#panels > div"), /frame 1\n[^]*frame 60\nthe cause/);
    await page.keyboard.press("Home");
    assert.equal(await getCounterText(page), "Start");
    for (let move = 1; move <= 92; move++) {
      await page.keyboard.press("ArrowRight");
      assert.match(await getCounterText(page), new RegExp(`^Move ${move} of \\d+$`));
      assert.match(await page.textContent("#panels > div"), new RegExp(`Move ${move}: [^]*turn ${move}\\.`));
    }
  }));

test("an oversized log keeps its tail and marks the truncated moves", async () => {
  writeFile("flood.sh", createLoggingBot(30_000));
  createReport("flood", "duel", "flood.sh", "house:random", "-n", "1", "--size", "30");
  await visitFile("flood.html", VIEWPORTS.desktop, async (page) => {
    await getReplayButton(page, "flood").click();
    assert.match(await page.textContent("#panels .printed"), /the cause\n$/);
    await page.keyboard.press("Home");
    const notices = new Set();
    for (let move = 1; move < 92; move++) {
      await page.keyboard.press("ArrowRight");
      const panel = page.locator("#panels > div").first();
      const gaps = await panel.locator(".gap").allTextContents();
      assert.ok(gaps.length || (await panel.textContent()).includes(`turn ${move}.`), `move ${move}`);
      gaps.forEach((gap) => notices.add(gap));
    }
    assert.ok(notices.size);
  });
});

test("keyboard shortcuts work regardless of focus", () =>
  visitInEachViewport("maze.html", async (page) => {
    await page.clock.install({ time: 0 });
    await page.clock.pauseAt(3_600_000);
    await getReplayButton(page, "logger").press("Enter");
    await page.keyboard.press("End");
    const [end, atEnd] = [await getCounterText(page), await getBoardImage(page)];
    await page.keyboard.press("Home");
    await page.keyboard.press("PageDown");
    assert.notEqual(await getBoardImage(page), atEnd);
    await page.click("#step");
    await page.keyboard.press("Space");
    assert.equal(await page.textContent("#play"), "Pause");
    assert.match(await getCounterText(page), /^Move 11 /);
    await page.clock.runFor(1000);
    assert.match(await getCounterText(page), /^Move 19 /);

    await page.focus("#speed");
    await page.selectOption("#speed", "120");
    await page.keyboard.press("ArrowLeft");
    assert.match(await getCounterText(page), /^Move 18 /);
    assert.equal(await page.inputValue("#speed"), "120");
    await page.keyboard.press("Space");
    await page.clock.runFor(60_000);
    assert.deepEqual([await getCounterText(page), await getBoardImage(page)], [end, atEnd]);
  }));

test("the page keeps its scroll position, and Back closes the replay", () =>
  visitInEachViewport("maze.html", async (page) => {
    await getReplayButton(page, "logger").scrollIntoViewIfNeeded();
    const scrollPosition = await page.evaluate(() => scrollY);
    assert.ok(scrollPosition > 0);
    await getReplayButton(page, "logger").click();
    const scroller = page.locator(page.viewportSize().width < 600 ? "#stage" : "#panels");
    assert.ok((await scroller.boundingBox()).height > 550);
    for (const key of ["Home", "PageDown", "End"]) await page.keyboard.press(key);
    await page.hover("#title");
    await page.mouse.wheel(0, -900);
    await page.hover("#board");
    await page.mouse.wheel(0, -900);
    await scroller.hover();
    await page.mouse.wheel(0, 900);
    await page.waitForFunction((part) => part.scrollTop > 0, await scroller.elementHandle());
    await page.goBack();
    await page.locator("#player").waitFor({ state: "hidden" });
    assert.equal(await page.evaluate(() => scrollY), scrollPosition);

    await getReplayButton(page, "logger").click();
    assert.equal(await scroller.evaluate((part) => part.scrollTop), 0);
    await page.click("#close");
    await page.waitForFunction(() => history.state === null);
    assert.equal(await page.evaluate(() => scrollY), scrollPosition);
  }));

test("a ladder's loss shows who won", async () => {
  await visitInEachViewport("maze.html", async (page) => {
    await getReplayButton(page, "explorer").click();
    await saveScreenshots(page, "replay-loss");
    assert.match(await page.textContent("#title"), /(champion|logger) wins$/);
    assert.match((await page.locator("#panels b").allTextContents()).join(), /^explorer, seat \d,(champion|logger), seat \d$/);
  });
  runArena("report", "maze.db", "--per-bot", "private");
  await visitInEachViewport("private/explorer.html", async (page) => {
    await saveScreenshots(page, "private");
    await getReplayButton(page, "explorer").click();
    await saveScreenshots(page, "replay-private");
    assert.match(await page.textContent("#title"), /lost to (champion|another entry) by \d+ moves$/);
  });
});

test("a bot's name and output are HTML-escaped", async () => {
  writeFile("loud.sh", `echo '${MARKUP}' >&2; echo UP`);
  createReport("duel", "duel", "house:explorer", "<script>=loud.sh", "--style", "rooms", "-n", "4");
  await visitInEachViewport("duel.html", async (page) => {
    await saveScreenshots(page, "duel");
    await getReplayButton(page, "<script>").click();
    assert.ok((await page.textContent("#panels")).includes(MARKUP));
    assert.ok(await page.locator("table").first().getByText("<script>", { exact: true }).count());
    assert.equal(await page.locator("script, img").count(), 3);
  });
});

test("a finished road opens on the road and its finish line", async () => {
  createReport("road", "ladder", `${PROJECT_ROOT}/configs/racetrack.toml`, "-n", "4");
  await visitInEachViewport("road.html", async (page) => {
    await getReplayButton(page, "cautious").click();
    await saveScreenshots(page, "replay-road");
    assert.ok((await getPixelFraction(page, "verge")) > 0.2, "the verge");
    assert.ok((await getPixelFraction(page, "ink")) > 0.005, "the finish line");
    await page.keyboard.press("Home");
    assert.equal(await getPixelFraction(page, "ink"), 0);
    await page.keyboard.press("PageDown");
    await saveScreenshots(page, "replay-road-midway");
  });
});

test("a refereed replay marks whose turn it is", async () => {
  createReport("refereed", "ladder", `${PROJECT_ROOT}/configs/connect-four.toml`, "-n", "2");
  await visitInEachViewport("refereed.html", async (page) => {
    await saveScreenshots(page, "refereed");
    await getReplayButton(page, "dice").click();
    const atEnd = await page.textContent("#frame");
    await page.keyboard.press("Home");
    for (const [turn, seat] of [[1, 1], [2, 2], [3, 1], [4, 2]]) {
      assert.match(await getCounterText(page), new RegExp(`^Turn ${turn} of`));
      assert.match(await page.textContent("#panels > div:has(mark) b"), new RegExp(`seat ${seat}$`));
      assert.equal(await page.locator("#panels mark").count(), 1);
      await page.keyboard.press("ArrowRight");
    }
    assert.notEqual(await page.textContent("#frame"), atEnd);
    await saveScreenshots(page, "replay-refereed");
  });
});
