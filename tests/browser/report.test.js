// The tables and plots of each kind of report.
const assert = require("node:assert/strict");
const { spawn, spawnSync } = require("node:child_process");
const { once } = require("node:events");
const { test } = require("node:test");
const { setTimeout } = require("node:timers/promises");
const { LONG_TIME_LIMIT, createReport, runArena, saveScreenshots, visitInEachViewport, workDirectory, writeFile } = require("./environment");

const LONG_NAME = "Maximiliane-Featherstonehaugh-Okonkwo-final-v";

/** Returns the cell texts of the table under `heading`, starting with the header row. */
function getTableRows(page, heading) {
  const lines = page.getByRole("region", { name: heading }).locator("tr");
  return lines.evaluateAll((lines) => lines.map((line) => [...line.cells].map((cell) => cell.textContent)));
}

/** @type {(file: string, bots: Record<string, string>) => string} */
function writeMazeConfig(file, bots) {
  const entries = Object.entries(bots).map(([name, path]) => `{ name = "${name}", path = "${path}" }`);
  writeFile(file, `game = "maze"\nbots = [${entries}]\n[maze]\nsize = [5, 14]`);
  return file;
}

/** Writes a tester whose score is the number that the solver prints, and returns its directory. */
function writeTester() {
  writeFile("tools/referee.toml", 'generate = "bash gen.sh {seed}"\ncheck = "bash judge.sh {output}"\nresult = "score-line"');
  writeFile("tools/gen.sh", 'echo "$(($1 + 10))"');
  writeFile("tools/judge.sh", 'echo "Score = $(cat "$1")"');
  return "tools";
}

const BOTS = { champion: "house:champion", explorer: "house:explorer", random: "house:random" };

test("a ladder with long names", async (context) => {
  writeFile("broken.sh", "if then");
  const bots = { ...BOTS, [`${LONG_NAME}1`]: "house:wall-follower", [`${LONG_NAME}2`]: "house:explorer", broken: "broken.sh" };
  const stdout = createReport("ladder", "ladder", writeMazeConfig("ladder.toml", bots), "-n", "105");

  await context.test("shows each name untruncated beside the numeric columns", () =>
    visitInEachViewport("ladder.html", async (page) => {
      await saveScreenshots(page, "ladder");
      for (const region of await page.locator(".scroll:has(tbody th)").all()) {
        await region.evaluate((part) => part.scrollTo(part.scrollWidth, 0));
        const names = region.locator("tbody th");
        const { x, width } = await names.first().boundingBox();
        assert.ok(x >= 0 && width < page.viewportSize().width / 2);
        assert.equal((await names.allTextContents()).filter((name) => name.includes(LONG_NAME)).length, 2);
      }
      const truncatedCount = await page.locator("tbody th > *, .plot > a").evaluateAll((names) => names.filter((name) => name.scrollWidth > name.clientWidth).length);
      assert.equal(truncatedCount, 0);
      assert.deepEqual((await page.locator("dl.note dt").allTextContents()).slice(0, 2), ["ranks", "score"]);
    }));

  await context.test("rounds as the terminal does", () =>
    visitInEachViewport("ladder.html", async (page) => {
      const lines = stdout.split("score against")[1].split("\n").slice(1, 6);
      const grid = (await getTableRows(page, "Head to head")).slice(1);
      assert.deepEqual(grid.map((row) => row.slice(1).filter(Boolean)), lines.map((line) => line.match(/\d+(?=%)/g)));
      const cells = await page.locator(".grid td[title]").evaluateAll((cells) => cells.map((cell) => [cell.textContent, cell.title]));
      for (const [shown, record] of cells) {
        assert.equal(shown === "100", record.endsWith("-0-0"), record);
        assert.equal(shown === "0", record.startsWith("0-0-"), record);
      }
    }));

  await context.test("expands the bot that a link or the URL fragment targets", async () => {
    await visitInEachViewport("ladder.html#bot-3", async (page) => {
      assert.deepEqual(await page.locator("details[open]").evaluateAll((lists) => lists.map((list) => list.id)), ["bot-3"]);
      await page.getByRole("link", { name: "broken" }).first().click();
      assert.ok(await page.isVisible("#bot-6 pre"));
    });
  });
});

test("a shard's title has its index, and merged shards are complete", async () => {
  const config = writeMazeConfig("shards.toml", BOTS);
  for (const shard of [1, 2]) createReport(`shard${shard}`, "ladder", config, "-n", "10", "--shard", `${shard}/2`);
  runArena("merge", "shard1.db", "shard2.db", "--out", "merged.db");
  runArena("report", "merged.db", "--out", "merged.html");
  for (const [name, title] of [["shard2", /shard 2\/2: 5 courses/], ["merged", /ladder: 10 courses/]]) {
    await visitInEachViewport(`${name}.html`, async (page) => {
      await saveScreenshots(page, name);
      assert.match(await page.textContent("h1"), title);
      assert.doesNotMatch(await page.textContent("main"), /Unfinished/);
      await page.locator("[data-replay]").last().click();
      assert.match(await page.textContent("#count"), /^Move \d+ of/);
    });
  }
});

test("an interrupted ladder shows its completed course count", async (context) => {
  const args = ["ladder", writeMazeConfig("endless.toml", BOTS), "-n", "1000000", "-j", "1", "--seed", "1", "--out", "endless.db", ...LONG_TIME_LIMIT];
  const ladder = spawn(process.env.ARENA, args, { cwd: workDirectory, stdio: "ignore" });
  const exited = once(ladder, "exit");
  context.after(() => ladder.kill("SIGKILL"));
  const countStoredCourses = () => {
    const { status, stdout } = spawnSync(process.env.ARENA, ["standings", "endless.db", "--json"], { cwd: workDirectory });
    return status === 0 ? JSON.parse(stdout).courses : 0;
  };
  while (ladder.exitCode === null && countStoredCourses() < 5) await setTimeout(100);
  ladder.kill("SIGINT");
  await exited;
  runArena("report", "endless.db", "--out", "endless.html");
  await visitInEachViewport("endless.html", async (page) => {
    await saveScreenshots(page, "interrupted");
    assert.match((await page.textContent(".caveat")).replaceAll(",", ""), new RegExp(`^Unfinished.* ${countStoredCourses()} of 1000000`));
    assert.equal((await getTableRows(page, "Standings")).length, 4);
    await page.locator("[data-replay]").last().click();
    assert.match(await page.textContent("#count"), /^Move \d+ of/);
  });
});

test("an event with nothing played draws no plots", async () => {
  writeFile("broken.sh", "if then");
  const config = writeMazeConfig("empty.toml", { broken: "broken.sh", worse: "broken.sh" });
  spawnSync(process.env.ARENA, ["ladder", config, "--out", "empty.db"], { cwd: workDirectory });
  runArena("report", "empty.db", "--out", "empty.html");
  await visitInEachViewport("empty.html", async (page) => {
    await saveScreenshots(page, "empty");
    assert.equal(await page.locator(".plot, .grid").count(), 0);
    assert.match(await page.textContent(".finding"), /No course has been completed/);
  });
});

test("a timing report has the same values as the terminal output", async () => {
  writeFile("rash.sh", "echo A A A A A A A");
  const stdout = createReport("timing", "time", "house:optimal", "rash.sh", "-n", "10");
  await visitInEachViewport("timing.html", async (page) => {
    await saveScreenshots(page, "timing");
    const [titles, best] = await getTableRows(page, "Standings");
    const cell = (title) => best[titles.indexOf(title)];
    assert.equal(cell("passed"), "10 of 10");
    for (const [line, measure] of [["CPU time", "CPU"], ["wall time", "wall"], ["memory", "memory"]]) {
      const expected = stdout.match(new RegExp(`${line} +(\\S+ \\S+) +(\\S+ \\S+)`)).slice(1);
      assert.deepEqual([cell(`median ${measure}`), cell(`worst ${measure}`)], expected);
    }
  });
});

test("a tester's ladder explains its times, and replays a solver's whole log", async () => {
  writeFile("exact.sh", "cat");
  writeFile("timid.sh", "seq -f 'step %g' 300 >&2; echo 7");
  writeFile("tested.toml", `referee = "${writeTester()}"\nobjective = "max"\nbots = ["exact.sh", "timid.sh"]`);
  createReport("tested", "ladder", "tested.toml", "-n", "8");
  await visitInEachViewport("tested.html", async (page) => {
    await saveScreenshots(page, "tester");
    assert.match(await page.textContent("dl.note"), /time\/runthe mean time/);
    await page.locator("[data-replay]").first().click();
    await saveScreenshots(page, "replay-tester");
    assert.equal((await page.textContent("#frame")).match(/step \d+/g).length, 300);
  });
});

test("a tuning has two charts for each parameter", async () => {
  writeFile("guess.sh", 'echo "$((GUESS + BONUS))"');
  createReport("tuning", "tune", "guess.sh", "--param", "GUESS=1:100", "--param", "BONUS=0:9", "--referee", writeTester(), "--objective", "max", "-n", "40");
  await visitInEachViewport("tuning.html", async (page) => {
    await saveScreenshots(page, "tuning");
    assert.equal(await page.locator("svg").count(), 4);
  });
});
