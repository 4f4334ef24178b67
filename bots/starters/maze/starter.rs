//! A maze bot that follows the wall on its right.
//! It can loop forever around a pillar. To improve it, build a map and move to unexplored cells.

/// Each move, and the row and column of its target cell in the view. UP is forward.
const MOVES: [(&str, usize, usize); 4] = [
    ("RIGHT", 1, 2),
    ("UP", 0, 1),
    ("LEFT", 1, 0),
    ("DOWN", 2, 1),
];

fn choose_move(view: &[Vec<u8>], has_wall: bool) -> &'static str {
    let cells = MOVES.map(|(name, row, column)| (name, view[row][column]));
    let door = cells.iter().find(|(_, cell)| *cell == b'e');
    let open = cells
        .iter()
        .skip(usize::from(!has_wall))
        .find(|(_, cell)| *cell != b'#');
    door.or(open).map_or("RIGHT", |(name, _)| name)
}

fn main() {
    let mut lines = std::io::stdin().lines().map_while(Result::ok);
    let mut has_wall = false;
    while let Some(_seat) = lines.next() {
        let view: Vec<Vec<u8>> = lines.by_ref().take(3).map(String::into_bytes).collect();
        // Turning right with no adjacent wall would loop, so move forward to a wall first.
        has_wall |= view[1][2] == b'#';
        println!("{}", choose_move(&view, has_wall)); // Rust flushes at each newline.
        has_wall |= view[0][1] == b'#';
    }
}
