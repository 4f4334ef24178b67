// A knockout's page.
const assert = require("node:assert/strict");
const { test } = require("node:test");
const { MARKUP, VIEWPORTS, runArena, saveScreenshots, visitFile, writeFile } = require("./environment");

test("16 entrants with long names fit a projector, and are revealed round by round", async () => {
  const bots = Array.from({ length: 16 }, (_, index) => {
    const name = index ? `Maximiliane Featherstonehaugh-Okonkwo ${index}` : MARKUP;
    return `{ name = "${name}", path = "house:${["explorer", "wall-follower", "random"][index % 3]}" }`;
  });
  writeFile("class.toml", `game = "maze"\nbots = [${bots}]`);
  runArena("ladder", "class.toml", "--seed", "1", "-n", "3", "--size", "9");
  const { winner } = JSON.parse(runArena("knockout", "--top", "16", "--house", "--seed", "50", "-n", "3", "--json"));
  runArena("report");

  for (const viewport of [VIEWPORTS.phone, { width: 320, height: 568 }, { width: 740, height: 360 }]) await visitFile("report.html", viewport, async (page) => {
    await saveScreenshots(page, "bracket");
    const bracket = await page.locator(".bracket").boundingBox();
    for (const part of ["h1", "#winner"]) {
      const { x, y, width, height } = await page.locator(part).boundingBox();
      assert.ok(x >= 0 && y >= 0 && x + width <= viewport.width && y + height <= bracket.y, `${part} is above the bracket`);
      assert.ok(await page.locator(part).evaluate((node) => node.scrollWidth <= node.clientWidth), `${part} is not truncated`);
    }
  });
  for (const [width, height] of [[1280, 720], [1920, 1080]]) await visitFile("report.html", { width, height }, async (page) => {
    await saveScreenshots(page, "bracket");
    const ends = await page.locator(".name").evaluateAll((names) => names.map((name) => name.lastChild.getBoundingClientRect().right - name.getBoundingClientRect().right));
    assert.ok(Math.max(...ends) < 1, "the end of each name is visible");
    const boxes = await page.locator(".tie").evaluateAll((ties) => ties.map((tie) => tie.getBoundingClientRect().toJSON()));
    assert.equal(boxes.filter((box) => box.right <= width && box.bottom <= height).length, 15);
    const size = await page.locator(".name").first().evaluate((name) => parseFloat(getComputedStyle(name).fontSize));
    assert.ok(size >= height / 40, `names are ${size}px`);
    assert.ok(await page.getByText(MARKUP, { exact: true }).count());
    assert.equal(await page.locator("img").count(), 0);

    await page.keyboard.press("r");
    for (const [names, replays] of [[16, 0], [24, 8], [28, 12], [30, 14]]) {
      assert.equal(await page.locator(".name:visible").count(), names);
      assert.equal(await page.locator("[data-replay]:visible").count(), replays);
      assert.ok(await page.isHidden("#winner"));
      await page.keyboard.press("ArrowRight");
    }
    assert.equal(await page.innerText("#winner b"), winner);

    await page.locator("[data-replay]").last().click();
    assert.ok((await page.textContent("#panels b")).startsWith(winner));
    await page.keyboard.press("ArrowLeft");
    await saveScreenshots(page, "replay-bracket");
    await page.keyboard.press("Escape");
    assert.ok(await page.isVisible("#winner"), "the viewer's keys do not affect the bracket");
  });
});
