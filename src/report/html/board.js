// Draws a maze or a road, with the bots' paths.
/* exported board */
"use strict";

/**
 * @typedef {[row: number, column: number, mark: string]} Pose
 * @typedef {{rows: [first: number, cells: string][], barrier: string, scrolls: boolean, sight: number?,
 *   best: [row: number, column: number][]}} Course
 * @typedef {{path: Pose[], viewCount: number, hasCrashed: boolean, colourName: string}} Trail
 *   The bot received a view at the first `viewCount` poses of `path`.
 * @typedef {CanvasRenderingContext2D} Context
 */

const board = (() => {
  /** Size of the road viewport, in cells. */
  const ROAD_VIEWPORT = { rows: 36, columns: 24, rowsBehind: 9 };

  /** @type {(name: string) => string} */
  const getColour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

  /** The viewport follows `trails[0]`. @type {(canvas: HTMLCanvasElement, course: Course, trails: Trail[]) => void} */
  function draw(canvas, course, trails) {
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const context = canvas.getContext("2d");
    if (!context) return;
    const { path } = trails[0];
    if (course.scrolls) drawRoad(context, course, path[path.length - 1]);
    else drawMaze(context, course);

    for (const trail of trails) drawSeenCells(context, course, trail);
    context.lineJoin = context.lineCap = "round";
    context.setLineDash([0.15, 0.3]);
    drawLine(context, course.best, getColour("good"), 0.12, 0);
    context.setLineDash([]);
    trails.forEach(({ path, colourName }, index) => {
      const offset = trails.length > 1 ? index * 0.24 - 0.12 : 0;
      drawLine(context, path, getColour(colourName), 0.16, offset);
      if (course.scrolls) for (const [row, column] of path) drawDisc(context, row + offset, column + offset, 0.2);
    });
    for (const trail of trails.toReversed()) drawBot(context, trail);
  }

  /** Like `drawRoad`, sets a transform that maps (column, row) to that cell's centre. @type {(context: Context, course: Course) => void} */
  function drawMaze(context, course) {
    const { width, height } = context.canvas;
    const [rows, columns] = [course.rows.length, course.rows[0][1].length];
    const maxSize = Math.min(width / columns, height / rows);
    const size = Math.floor(maxSize) || maxSize;
    const [left, top] = [width - columns * size, height - rows * size].map((margin) => Math.round(margin / 2));
    context.setTransform(size, 0, 0, size, left + size / 2, top + size / 2);
    drawCells(context, course, 0, rows);
  }

  /** @type {(context: Context, course: Course, car: Pose) => void} */
  function drawRoad(context, course, [carRow, carColumn]) {
    const { width, height } = context.canvas;
    const size = Math.max(1, Math.floor(Math.min(width / ROAD_VIEWPORT.columns, height / ROAD_VIEWPORT.rows)));
    const finish = course.rows.length;
    const rows = height / size;
    // A fast car ends far beyond the finish, so `bottom` is clamped to keep the finish line and the last rows visible.
    const bottom = Math.floor(Math.max(-2, Math.min(carRow - ROAD_VIEWPORT.rowsBehind, finish - (rows * 2) / 3)));
    const [first, cells] = course.rows[Math.max(0, Math.min(carRow, finish - 1))];
    const middle = first + cells.length / 2;
    const column = carRow < finish ? carColumn : Math.round((Math.max(first, Math.min(carColumn, first + cells.length)) + middle) / 2);

    context.fillStyle = getColour("verge");
    context.fillRect(0, 0, width, height);
    context.setTransform(size, 0, 0, -size, Math.round(width / 2), height);
    context.translate(-column - 0.5, 0.5 - bottom);
    drawCells(context, course, bottom, bottom + rows + 1);
    drawFinish(context, finish, column);
  }

  /** Draws a chequered finish line at `row`, and floor beyond it. @type {(context: Context, row: number, middle: number) => void} */
  function drawFinish(context, row, middle) {
    const halfWidth = 60;
    context.fillStyle = getColour("floor");
    context.fillRect(middle - halfWidth, row - 0.5, 2 * halfWidth, 2 * halfWidth);
    context.fillStyle = getColour("ink");
    for (let half = -2 * halfWidth; half < 2 * halfWidth; half++) context.fillRect(middle + half / 2, row - (half % 2 ? 0.5 : 0), 0.5, 0.5);
  }

  /** @type {(context: Context, course: Course, from: number, to: number) => void} */
  function drawCells(context, course, from, to) {
    const [wall, floor, door] = ["wall", "floor", "good"].map(getColour);
    for (let row = Math.max(from, 0); row < Math.min(to, course.rows.length); row++) {
      const [first, cells] = course.rows[row];
      [...cells].forEach((cell, index) => {
        context.fillStyle = cell === course.barrier ? wall : /[a-z]/.test(cell) ? door : floor;
        context.fillRect(first + index - 0.5, row - 0.5, 1, 1);
      });
    }
  }

  /** @type {(context: Context, course: Course, trail: Trail) => void} */
  function drawSeenCells(context, { sight }, { path, viewCount, colourName }) {
    if (!sight) return;
    context.beginPath();
    for (const [row, column] of path.slice(0, viewCount)) context.rect(column - sight - 0.5, row - sight - 0.5, 2 * sight + 1, 2 * sight + 1);
    context.fillStyle = getColour(colourName);
    context.globalAlpha = 0.13;
    context.fill();
    context.globalAlpha = 1;
  }

  /** @type {(context: Context, path: (Pose | number[])[], colour: string, width: number, offset: number) => void} */
  function drawLine(context, path, colour, width, offset) {
    context.beginPath();
    for (const [row, column] of path) context.lineTo(column + offset, row + offset);
    context.strokeStyle = context.fillStyle = colour;
    context.lineWidth = width;
    context.stroke();
  }

  /** @type {(context: Context, row: number, column: number, radius: number) => void} */
  function drawDisc(context, row, column, radius) {
    context.beginPath();
    context.arc(column, row, radius, 0, 2 * Math.PI);
    context.fill();
  }

  /** @type {(context: Context, trail: Trail) => void} */
  function drawBot(context, { path, hasCrashed, colourName }) {
    const [row, column, mark] = path[path.length - 1];
    context.fillStyle = getColour(hasCrashed ? "bad" : colourName);
    drawDisc(context, row, column, 0.52);
    const quarterTurns = "^>v<".indexOf(mark);
    const cross = [[-0.2, -0.2], [0.2, 0.2], [0, 0], [0.2, -0.2], [-0.2, 0.2]];
    const arrow = quarterTurns < 0 ? [] : [[0.12, -0.24], [-0.18, 0], [0.12, 0.24]];
    context.save();
    context.translate(column, row);
    context.rotate((quarterTurns * Math.PI) / 2);
    drawLine(context, hasCrashed ? cross : arrow, getColour("paper"), 0.14, 0);
    context.restore();
  }

  return { draw };
})();
