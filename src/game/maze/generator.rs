//! Generates mazes. Any change to the sequence of RNG calls changes every seed's maze and fails the
//! golden tests.

use super::course::MazeTemplate;
use super::{MazeOptions, MazeStyle, NAME, SizeRange, StartRegion, Tile};
use crate::game::rng::StableRng;
use crate::game::{Course, CourseSource};

impl CourseSource for MazeOptions {
    fn generate_course(&self, seed: u64) -> Box<dyn Course> {
        let mut rng = StableRng::new(NAME, seed);
        let style = self.styles.0[rng.sample_index(self.styles.0.len())];
        let [row_count, column_count] =
            [(); 2].map(|()| rng.sample_range(self.size.min, self.size.max));
        loop {
            let mut grid = style.generate_grid(row_count, column_count, &mut rng);
            // Retry if no floor cell is adjacent to the border, which is possible only in the
            // `caves` style.
            let Some(door) = rng.choose_item(&grid.list_door_candidates()) else {
                continue;
            };
            grid.tiles[door] = Tile::Door;
            let template = MazeTemplate {
                reachable: grid.find_reachable_cells(door),
                grid,
                door,
                start_markers: Vec::new(),
            };
            let floor_cells = &template.reachable.cells;
            let candidate_cells = match self.starts {
                StartRegion::Anywhere => floor_cells.as_slice(),
                StartRegion::Far => {
                    &floor_cells[floor_cells.len() - (floor_cells.len() / 6).max(2)..]
                }
            };
            return Box::new(template.build_maze(style.as_str(), candidate_cells, &mut rng));
        }
    }

    fn is_seed_dependent(&self) -> bool {
        true
    }

    fn format_descriptor(&self) -> String {
        let SizeRange { min, max } = self.size;
        // Stored runs are looked up by a hash of this text. Those with far starts use text that
        // omits the start region.
        let starts = match self.starts {
            StartRegion::Anywhere => ", starts anywhere",
            StartRegion::Far => "",
        };
        format!(
            "generated mazes, size {min} to {max}, styles {}{starts}",
            MazeStyle::format_list(&self.styles.0)
        )
    }
}
