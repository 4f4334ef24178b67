//! The solver's set of visited car states.

const ROWS_PER_BLOCK: usize = 64;

/// The state masks of all batches visited so far, indexed by source row and speed.
///
/// Each block of rows stores only the range of speeds that occurred in it. Storing all possible
/// speeds would take 29 MB on the longest road.
pub struct VisitedStates(Vec<VisitedBlock>);

#[derive(Clone, Default)]
struct VisitedBlock {
    min_speed: i32,
    masks_by_speed: Vec<[u16; ROWS_PER_BLOCK]>,
}

impl VisitedStates {
    pub fn new(length: usize) -> Self {
        Self(vec![
            VisitedBlock::default();
            length.div_ceil(ROWS_PER_BLOCK)
        ])
    }

    /// Marks as visited the states that leave `row` at `speed - 1`, `speed` and `speed + 1`.
    /// Returns the subset of each of `state_masks` that was not visited before.
    pub fn insert_states(&mut self, row: i32, speed: i32, state_masks: [u16; 3]) -> [u16; 3] {
        let (block, row) = (
            &mut self.0[row as usize / ROWS_PER_BLOCK],
            row as usize % ROWS_PER_BLOCK,
        );
        loop {
            let first_index = (speed - 1 - block.min_speed) as u32 as usize;
            let Some(visited_masks) = block.masks_by_speed.get_mut(first_index..first_index + 3)
            else {
                block.extend_speed_range(speed);
                continue;
            };
            return std::array::from_fn(|index| {
                let previous_mask = visited_masks[index][row];
                visited_masks[index][row] |= state_masks[index];
                state_masks[index] & !previous_mask
            });
        }
    }
}

impl VisitedBlock {
    #[cold]
    fn extend_speed_range(&mut self, speed: i32) {
        const SPEED_MARGIN: i32 = 12;
        if self.masks_by_speed.is_empty() {
            self.min_speed = speed;
        }
        let min_speed = self.min_speed.min(speed - SPEED_MARGIN);
        let end_speed =
            (self.min_speed + self.masks_by_speed.len() as i32).max(speed + SPEED_MARGIN);
        let mut extended_masks = vec![[0; ROWS_PER_BLOCK]; (end_speed - min_speed) as usize];
        extended_masks[(self.min_speed - min_speed) as usize..][..self.masks_by_speed.len()]
            .copy_from_slice(&self.masks_by_speed);
        *self = Self {
            min_speed,
            masks_by_speed: extended_masks,
        };
    }
}
