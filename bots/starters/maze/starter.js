// A maze bot that follows the wall on its right.
// It can loop forever around a pillar. To improve it, build a map and move to unexplored cells.

// Each move, and the row and column of its target cell in the view. UP is forward.
const MOVES = [
  { name: "RIGHT", row: 1, column: 2 },
  { name: "UP", row: 0, column: 1 },
  { name: "LEFT", row: 1, column: 0 },
  { name: "DOWN", row: 2, column: 1 },
];

/** @type {(view: string[], hasWall: boolean) => string} */
function chooseMove(view, hasWall) {
  const door = MOVES.find((move) => view[move.row][move.column] === "e");
  const open = MOVES.slice(hasWall ? 0 : 1).find((move) => view[move.row][move.column] !== "#");
  return (door ?? open ?? MOVES[0]).name;
}

/** @type {string[]} */
const lines = [];
let hasWall = false;

require("readline")
  .createInterface({ input: process.stdin })
  .on("line", (line) => {
    if (lines.push(line) < 4) return;
    const view = lines.splice(0).slice(1); // The first line is the seat, 1 or 2.
    // Turning right with no adjacent wall would loop, so move forward to a wall first.
    hasWall ||= view[1][2] === "#";
    console.log(chooseMove(view, hasWall));
    hasWall ||= view[0][1] === "#";
  });
