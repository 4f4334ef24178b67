//! Compares the first input of a game between leagues, to find settings that default to zero.

use std::collections::BTreeSet;

/// The line index and the field index of a value in a game's first input.
pub type FieldPosition = (usize, usize);

/// Returns the positions of the fields that are nonzero in `reference` and zero or null in
/// `opening`. The comparison stops at the first line whose field count differs, because later lines
/// do not correspond.
pub fn find_zeroed_fields(reference: &str, opening: &str) -> BTreeSet<FieldPosition> {
    let mut positions = BTreeSet::new();
    for (line_index, lines) in reference.lines().zip(opening.lines()).enumerate() {
        let [reference_fields, fields] = [lines.0, lines.1].map(split_fields);
        for (field_index, pair) in reference_fields.iter().zip(&fields).enumerate() {
            if !is_zero(pair.0) && is_zero(pair.1) {
                positions.insert((line_index, field_index));
            }
        }
        if reference_fields.len() != fields.len() {
            break;
        }
    }
    positions
}

fn split_fields(line: &str) -> Vec<&str> {
    let fields = line.split([' ', '\t', ',', ';', ':', '=']);
    fields.filter(|field| !field.is_empty()).collect()
}

fn is_zero(field: &str) -> bool {
    field == "null" || field.parse() == Ok(0.0_f64)
}
