// Test environment: a temporary working directory for arena, and headless Chromium to open its pages.
// ARENA is the path of the binary. SHOTS, if set, is the output directory for screenshots.
const assert = require("node:assert/strict");
const { execFileSync, spawn, spawnSync } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const readline = require("node:readline");
const { after } = require("node:test");
const { chromium } = require("playwright-core");

/**
 * @typedef {import("playwright-core").Page} Page
 * @typedef {{width: number, height: number}} Viewport
 */

const MARKUP = "</script><img src=x onerror=alert(1)>";
const PROJECT_ROOT = path.resolve(__dirname, "../..");
const VIEWPORTS = { desktop: { width: 1280, height: 800 }, phone: { width: 390, height: 844 } };
/** A time limit that is not reached even on a busy machine. */
const LONG_TIME_LIMIT = ["--time-limit", "60s"];

const workDirectory = fs.mkdtempSync(path.join(os.tmpdir(), "arena-browser-"));
const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
const browser = chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });

after(async () => {
  await (await browser).close();
  fs.rmSync(workDirectory, { recursive: true });
});

/** @type {(file: string, text: string) => void} */
function writeFile(file, text) {
  fs.mkdirSync(path.dirname(path.join(workDirectory, file)), { recursive: true });
  fs.writeFileSync(path.join(workDirectory, file), text);
}

/** Returns stdout. `arena time` may exit with status 1, which means that a solver failed. @type {(...args: string[]) => string} */
function runArena(...args) {
  const { status, stdout, stderr } = spawnSync(process.env.ARENA, args, { cwd: workDirectory, encoding: "utf8" });
  assert.ok(status === 0 || (status === 1 && args[0] === "time"), `arena ${args.join(" ")}: ${stderr}`);
  return stdout;
}

/** Plays an event into NAME.db and writes NAME.html. @type {(name: string, ...args: string[]) => string} */
function createReport(name, ...args) {
  const stdout = runArena(...args, "--seed", "1", "--out", `${name}.db`, ...LONG_TIME_LIMIT);
  runArena("report", `${name}.db`, "--out", `${name}.html`);
  return stdout;
}

/** @type {(page: Page) => Promise<void>} */
async function assertNoOverflow(page) {
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${page.url()} fits its window`);
}

/**
 * Opens `url` and passes the page to `check`. Asserts no horizontal overflow, console output or external request.
 * @type {(url: string, viewport: Viewport, check: (page: Page) => Promise<void>) => Promise<void>}
 */
async function openPage(url, viewport, check) {
  await using page = await (await browser).newPage({ viewport });
  page.setDefaultTimeout(120_000);
  const errors = [];
  page.on("console", (message) => isFailedFetch(message) || errors.push(message.text()));
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("dialog", (dialog) => errors.push(dialog.message()) && dialog.dismiss());
  page.on("request", (request) => request.isNavigationRequest() || request.url().startsWith(url) || errors.push(request.url()));
  page.on("response", (response) => response.status() < 400 || response.request().resourceType() === "fetch" || errors.push(response.url()));
  await page.goto(url);
  await assertNoOverflow(page);
  await check(page);
  assert.deepEqual(errors, []);
}

/** The live page reports a failed fetch itself, so that console message is expected. @type {(message: import("playwright-core").ConsoleMessage) => boolean} */
function isFailedFetch(message) {
  return message.location().url.startsWith("http:") && message.text().startsWith("Failed to load resource");
}

/** @type {(file: string, viewport: Viewport, check: (page: Page) => Promise<void>) => Promise<void>} */
function visitFile(file, viewport, check) {
  return openPage(`file://${workDirectory}/${file}`, viewport, check);
}

/** Serves a results file until `check` returns or calls `stop`. @type {(file: string, viewport: Viewport, check: (page: Page, stop: () => void) => Promise<void>) => Promise<void>} */
async function visitServer(file, viewport, check) {
  using server = spawn(process.env.ARENA, ["serve", file, "--port", "0"], { cwd: workDirectory, stdio: ["ignore", "pipe", "ignore"] });
  const [url] = await once(readline.createInterface(server.stdout), "line");
  await openPage(url, viewport, (page) => check(page, () => server.kill()));
}

/** Opens `file` in each viewport of `VIEWPORTS`. @type {(file: string, check: (page: Page) => Promise<void>) => Promise<void>} */
async function visitInEachViewport(file, check) {
  for (const viewport of Object.values(VIEWPORTS)) await visitFile(file, viewport, check);
}

/** Saves one screenshot per colour scheme, if SHOTS is set. @type {(page: Page, name: string) => Promise<void>} */
async function saveScreenshots(page, name) {
  if (!process.env.SHOTS) return;
  const fullPage = await page.isHidden("#player");
  for (const colorScheme of ["dark", "light"]) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: `${process.env.SHOTS}/${name}-${page.viewportSize().width}-${colorScheme}.png`, fullPage });
  }
}

module.exports = { LONG_TIME_LIMIT, MARKUP, PROJECT_ROOT, VIEWPORTS, assertNoOverflow, createReport, runArena, saveScreenshots, visitFile, visitInEachViewport, visitServer, workDirectory, writeFile };
