// A racetrack solver using depth-first search: it accelerates first, and backtracks when off the road.
// It prints the first solution within the move limit. To find the shortest, use breadth-first search.

const MOVE_NAMES = [
  ["BL", "B", "BR"],
  ["L", "X", "R"],
  ["AL", "A", "AR"],
];

const numbers = require("fs").readFileSync(0, "utf8").trim().split(/\s+/).map(Number);
const leftEdges = numbers.slice(2).filter((_, index) => index % 2 === 0);
/** For each state (row, column, velocity), the largest move budget with which the search failed.
 * @type {Map<string, number>} */
const failed = new Map();
/** @type {string[]} */
const moves = [];

/** @type {(row: number, column: number, forward: number, sideward: number, movesLeft: number) => boolean} */
function findPath(row, column, forward, sideward, movesLeft) {
  if (row >= leftEdges.length) return true;
  if (column < leftEdges[row] || column > leftEdges[row] + 3) return false;
  const state = `${row} ${column} ${forward} ${sideward}`;
  if (movesLeft <= (failed.get(state) ?? 0)) return false;
  failed.set(state, movesLeft);
  for (const acceleration of [1, 0, -1]) {
    for (const steering of [0, -1, 1]) {
      const [speed, drift] = [forward + acceleration, sideward + steering];
      if (speed >= 0 && findPath(row + speed, column + drift, speed, drift, movesLeft - 1)) {
        moves.push(MOVE_NAMES[acceleration + 1][steering + 1]);
        return true;
      }
    }
  }
  return false;
}

findPath(0, leftEdges[0] + 2, 0, 0, Math.floor(leftEdges.length / 3));
console.log(moves.reverse().join(" "));
