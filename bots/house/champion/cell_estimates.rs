//! Estimates, for each unknown cell, the probability that it is the door or leads to the door.

use std::ops::{Range, RangeInclusive};

use itertools::iproduct;

use super::border::BorderDistribution;
use super::terrain::{TerrainEstimator, TerrainWeight};
use crate::game::maze::{Facing, Tile};
use crate::house::map::{CellIndex, KnownMaze, MAP_SIZE, list_view_indices};

/// Fraction of the potential that remains after each step through an unknown cell.
const DECAY_PER_STEP: f32 = 0.545;
/// Fraction of the potential that is blocked by a line whose border probability is 1.
const BORDER_ATTENUATION: TerrainWeight = TerrainWeight {
    narrow: 0.5,
    open: 0.77,
};
/// Probability that an unknown cell on the inner side of a door is floor.
const FLOOR_PROBABILITY: f32 = 0.65;
/// Weight of a door on a line that is not adjacent to the known floor.
const DISTANT_DOOR_WEIGHT: TerrainWeight = TerrainWeight {
    narrow: 0.28,
    open: 0.61,
};

type CellValues = Vec<f32>;

/// Per-cell estimates of the door's position, indexed by `CellIndex`.
pub struct CellEstimates {
    /// Proportional to the probability that the cell is the door.
    pub door_probabilities: CellValues,
    /// Sum of the door probabilities reachable from the cell through unknown cells, weighted by a
    /// factor that decays with distance.
    pub potentials: CellValues,
    decay_factors: CellValues,
    scratch_buffer: CellValues,
    /// The range of rows and the range of columns in which floor has been observed.
    floor_ranges: [RangeInclusive<usize>; 2],
}

impl CellEstimates {
    pub fn new() -> Self {
        let [
            door_probabilities,
            potentials,
            decay_factors,
            scratch_buffer,
        ] = [(); 4].map(|()| vec![0.0; MAP_SIZE * MAP_SIZE]);
        Self {
            door_probabilities,
            potentials,
            decay_factors,
            scratch_buffer,
            floor_ranges: [(); 2].map(|()| MAP_SIZE / 2..=MAP_SIZE / 2),
        }
    }

    /// Recomputes the estimates from `map`. Must be called after each view that revealed a new
    /// cell.
    pub fn update_from_map(&mut self, map: &KnownMaze, terrain: &TerrainEstimator) {
        for cell_index in list_view_indices(map.position, Facing::North)
            .into_iter()
            .filter(|&cell_index| map.get_tile(cell_index) == Some(Tile::Floor))
        {
            for (lines, line) in self
                .floor_ranges
                .iter_mut()
                .zip([cell_index / MAP_SIZE, cell_index % MAP_SIZE])
            {
                *lines = line.min(*lines.start())..=line.max(*lines.end());
            }
        }
        let [floor_rows, floor_columns] = &self.floor_ranges;
        let rows = BorderDistribution::estimate_from_map(
            map,
            terrain,
            [floor_rows, floor_columns],
            |row, column| MAP_SIZE * row + column,
        );
        let columns = BorderDistribution::estimate_from_map(
            map,
            terrain,
            [floor_columns, floor_rows],
            |column, row| MAP_SIZE * row + column,
        );
        let (attenuation, distant_door_weight) = (
            terrain.interpolate_weight(BORDER_ATTENUATION),
            terrain.interpolate_weight(DISTANT_DOOR_WEIGHT),
        );
        // A door is reachable only if the cell on its inner side is floor.
        let compute_access_weight = |cell_index: CellIndex,
                                     line: usize,
                                     floor_lines: &RangeInclusive<usize>,
                                     stride: usize| {
            let inner_tile = map.get_tile(if line < MAP_SIZE / 2 {
                cell_index + stride
            } else {
                cell_index - stride
            });
            let distance_weight =
                if line.abs_diff(line.clamp(*floor_lines.start(), *floor_lines.end())) == 1 {
                    1.0
                } else {
                    distant_door_weight
                };
            distance_weight
                * inner_tile.map_or(FLOOR_PROBABILITY, |tile| f32::from(tile == Tile::Floor))
        };
        for (row, column) in iproduct!(rows.lines.clone(), columns.lines.clone()) {
            let (cell_index, row_probability, column_probability) = (
                MAP_SIZE * row + column,
                rows.probabilities[row],
                columns.probabilities[column],
            );
            let is_unknown = f32::from(map.get_tile(cell_index).is_none());
            let row_door_probability = row_probability
                * (1.0 - column_probability)
                * compute_access_weight(cell_index, row, floor_rows, MAP_SIZE);
            let column_door_probability = column_probability
                * (1.0 - row_probability)
                * compute_access_weight(cell_index, column, floor_columns, 1);
            self.door_probabilities[cell_index] =
                is_unknown * (row_door_probability + column_door_probability);
            self.decay_factors[cell_index] = is_unknown
                * DECAY_PER_STEP
                * (1.0 - attenuation * row_probability)
                * (1.0 - attenuation * column_probability);
        }
        self.propagate_probabilities(&rows.lines, &columns.lines);
    }

    /// Computes `potentials` by propagating each door probability along every path with at most one
    /// turn.
    fn propagate_probabilities(&mut self, rows: &Range<usize>, columns: &Range<usize>) {
        let (vertical, horizontal) = ((rows, MAP_SIZE), (columns, 1));
        self.potentials.fill(0.0);
        for [first_axis, second_axis] in [[vertical, horizontal], [horizontal, vertical]] {
            self.scratch_buffer.fill(0.0);
            propagate_along_axis(
                &self.door_probabilities,
                &self.decay_factors,
                first_axis,
                second_axis,
                &mut self.scratch_buffer,
            );
            propagate_along_axis(
                &self.scratch_buffer,
                &self.decay_factors,
                second_axis,
                first_axis,
                &mut self.potentials,
            );
        }
    }
}

/// A range of line indices, and the index distance between adjacent lines in `CellValues`.
type AxisLayout<'a> = (&'a Range<usize>, usize);

/// Adds `source` to `output`, propagated in both directions along one axis and multiplied by
/// `decay_factors` at each step.
fn propagate_along_axis(
    source: &[f32],
    decay_factors: &[f32],
    (steps, stride): AxisLayout<'_>,
    (lines, line_stride): AxisLayout<'_>,
    output: &mut [f32],
) {
    for line in lines.clone() {
        let cell_indices = steps.clone().map(|step| step * stride + line * line_stride);
        let (mut forward_sum, mut backward_sum) = (0.0, 0.0);
        for (forward_index, backward_index) in cell_indices.clone().zip(cell_indices.rev()) {
            forward_sum = source[forward_index] + decay_factors[forward_index] * forward_sum;
            output[forward_index] += forward_sum;
            output[backward_index] += decay_factors[backward_index] * backward_sum;
            backward_sum = source[backward_index] + decay_factors[backward_index] * backward_sum;
        }
    }
}
