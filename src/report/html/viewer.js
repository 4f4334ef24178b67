// Plays one replay in a dialog. Positions and labels are precomputed, so it depends on neither the game rules nor the host page.
/* global board */
/* exported viewer */
"use strict";

/**
 * @typedef {[input: string | null, reply: string | null, delta: Pose | null]} Turn
 * @typedef {{name: string, seat: number, ending: string, crashed: boolean, start: Pose?, kinds: Turn[], steps: number[],
 *   printed: Record<string, string>, gaps: [first: number, last: number, notice: string][]}} Runner
 * @typedef {[frame: string | null, seat: number | null, label: string]} Exchange
 * @typedef {{title: string, outcome: string?, course: Course?, runners: Runner[], exchanges: Exchange[]}} Replay
 * @typedef {{step?: number, onMove?: (step: number) => void, onClose?: () => void}} ViewerOptions
 *   `step` defaults to the last step of the first run, which is where a failure occurs.
 */

const viewer = (() => {
  const COLOUR_NAMES = ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth"];
  /** Step offset for each key. @type {Record<string, number>} */
  const STEP_OFFSETS = { ArrowLeft: -1, ArrowRight: 1, PageUp: -10, PageDown: 10, Home: -Infinity, End: Infinity };

  /** @type {<T extends HTMLElement>(id: string, type: new () => T) => T} */
  function getElement(id, type) {
    const element = document.getElementById(id);
    if (element instanceof type) return element;
    throw new Error(`the page has no #${id}`);
  }

  /** @type {(id: string, text: string) => void} */
  function setText(id, text) {
    getElement(id, HTMLElement).textContent = text;
  }

  const dialog = getElement("player", HTMLDialogElement);
  const canvas = getElement("board", HTMLCanvasElement);
  const scrubber = getElement("scrubber", HTMLInputElement);
  const playButton = getElement("play", HTMLButtonElement);
  const speed = getElement("speed", HTMLSelectElement);

  /** @type {Replay} */
  let replay;
  /** @type {ViewerOptions} */
  let viewerOptions = {};
  /** For each runner, its start pose and the pose after each move. @type {Pose[][]} */
  let paths = [];
  let timerId = 0;

  /** @type {(newReplay: Replay, options?: ViewerOptions) => void} */
  function open(newReplay, options = {}) {
    pause();
    replay = newReplay;
    viewerOptions = options;
    paths = replay.runners.map(computePath);
    const { course, runners, exchanges } = replay;
    scrubber.max = String(Math.max(...runners.map(getLastStep)));
    canvas.hidden = !course;
    getElement("picture", HTMLElement).hidden = !course && exchanges.every(([frame]) => frame === null);
    setText("legend", course ? `The dashed line is a perfect run.${course.sight ? " Tinted cells have been seen." : ""}` : "");
    if (!dialog.open) dialog.showModal();
    scrubber.focus();
    showStep(viewerOptions.step ?? getLastStep(runners[0]));
    for (const part of dialog.querySelectorAll("#stage, #panels, #frame")) part.scrollTo(0, 0);
  }

  /** Returns the step at which the run of `runner` ends. @type {(runner: Runner) => number} */
  function getLastStep(runner) {
    return replay.course ? runner.steps.length : replay.exchanges.length - 1;
  }

  /** @type {(runner: Runner) => Pose[]} */
  function computePath(runner) {
    const path = runner.start ? [runner.start] : [];
    for (const [, , delta] of runner.steps.map((kind) => runner.kinds[kind])) {
      const from = path[path.length - 1];
      if (delta) path.push([from[0] + delta[0], from[1] + delta[1], delta[2]]);
    }
    return path;
  }

  /** On a course, step N is the state after move N. In other games it indexes `exchanges`. @type {(requestedStep: number) => void} */
  function showStep(requestedStep) {
    const last = Number(scrubber.max);
    const step = Math.max(0, Math.min(requestedStep, last));
    const pastExchanges = replay.exchanges.slice(0, step + 1);
    const count = replay.course ? (step ? `Move ${step} of ${last}` : "Start") : (pastExchanges.at(-1)?.[2] ?? "End");
    scrubber.value = String(step);
    scrubber.ariaValueText = count;
    setText("count", count);
    setText("title", replay.title + (step >= getLastStep(replay.runners[0]) && replay.outcome ? `: ${replay.outcome}` : ""));
    setText("frame", pastExchanges.findLast(([frame]) => frame !== null)?.[0] ?? "");
    getElement("panels", HTMLElement).replaceChildren(...replay.runners.map((runner, index) => createPanel(runner, index, step, pastExchanges)));
    if (replay.course) board.draw(canvas, replay.course, replay.runners.map((runner, index) => createTrail(runner, index, step)));
    if (step === last) pause();
    viewerOptions.onMove?.(step);
  }

  /** @type {(runner: Runner, index: number, step: number) => Trail} */
  function createTrail(runner, index, step) {
    const hasCrashed = runner.crashed && step + 1 >= paths[index].length;
    return { path: paths[index].slice(0, step + 1), viewCount: Math.min(step, runner.steps.length), hasCrashed, colourName: COLOUR_NAMES[index] };
  }

  /** @type {(runner: Runner, index: number, step: number, pastExchanges: Exchange[]) => HTMLElement} */
  function createPanel(runner, index, step, pastExchanges) {
    const panel = document.createElement("div");
    panel.style.setProperty("--own", `var(--${COLOUR_NAMES[index % COLOUR_NAMES.length]})`);
    /** @type {(tag: string, text: string | null | undefined, className?: string) => void} */
    function appendElement(tag, text, className = "") {
      if (text) panel.append(Object.assign(document.createElement(tag), { textContent: text, className }));
    }
    const requestCount = replay.course ? step : pastExchanges.filter(([, seat]) => seat === runner.seat).length;
    const move = Math.min(requestCount, runner.steps.length);
    const hasTurn = pastExchanges.at(-1)?.[1] === runner.seat;
    appendElement("b", `${runner.name}, seat ${runner.seat}`);
    if (hasTurn && replay.runners.length > 1) appendElement("mark", "its turn");
    if (step >= getLastStep(runner)) appendElement("p", runner.ending, "ending");
    if (move > 0) {
      const [input, reply, delta] = runner.kinds[runner.steps[move - 1]];
      const isCurrent = replay.course ? move === step : hasTurn;
      const label = isCurrent ? (replay.course ? `Move ${move}` : `Its move ${move}`) : `Its last move (${move})`;
      appendElement("p", `${label}: ${reply ?? "no reply"}`);
      appendElement("pre", input === null ? delta && `speed (${delta[0]},${delta[1]})` : `sent:\n${input}`);
    }
    for (const [first, last, notice] of runner.gaps) if (first <= move && move <= last) appendElement("p", notice, "gap");
    appendElement("pre", runner.printed[move], "printed");
    return panel;
  }

  function pause() {
    clearInterval(timerId);
    timerId = 0;
    playButton.textContent = "Play";
  }

  /** Starts playback, from step 0 if the replay is at its last step. */
  function play() {
    pause();
    if (scrubber.value === scrubber.max) showStep(0);
    const rate = Number(speed.value);
    const stride = Math.ceil(rate / 30);
    timerId = window.setInterval(() => showStep(scrubber.valueAsNumber + stride), (1000 * stride) / rate);
    playButton.textContent = "Pause";
  }

  /** @type {(steps: number) => void} */
  function stepBy(steps) {
    pause();
    showStep(scrubber.valueAsNumber + steps);
  }

  /** Handles shortcuts regardless of focus. Enter keeps its default action. @type {(event: KeyboardEvent) => void} */
  function handleKeyDown(event) {
    if (!dialog.open || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key === " ") playButton.click();
    else if (event.key in STEP_OFFSETS) stepBy(STEP_OFFSETS[event.key]);
    else return;
    event.preventDefault();
  }

  function redraw() {
    if (dialog.open) showStep(scrubber.valueAsNumber);
  }

  playButton.addEventListener("click", () => (timerId ? pause() : play()));
  speed.addEventListener("change", () => timerId && play());
  scrubber.addEventListener("input", () => stepBy(0));
  getElement("back", HTMLElement).addEventListener("click", () => stepBy(-1));
  getElement("step", HTMLElement).addEventListener("click", () => stepBy(1));
  getElement("close", HTMLElement).addEventListener("click", () => dialog.close());
  dialog.addEventListener("close", () => {
    // The event is asynchronous, so another replay may already be open.
    if (dialog.open) return;
    pause();
    viewerOptions.onClose?.();
  });
  document.addEventListener("keydown", handleKeyDown);
  // Firefox activates the focused button on the keyup of Space.
  dialog.addEventListener("keyup", (event) => event.key === " " && event.preventDefault());
  window.addEventListener("resize", redraw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);

  return { open, play, close: () => dialog.close() };
})();
