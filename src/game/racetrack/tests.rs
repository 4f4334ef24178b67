//! Tests of the racetrack's rules, generator and exact solver.

use std::collections::HashSet;

use proptest::prelude::*;

use super::*;
use crate::model::RunVerdict;
use crate::testing::create_proptest_config;

const STATEMENT_LEFT_EDGES: [i32; 13] = [22, 20, 18, 18, 16, 15, 13, 11, 11, 12, 13, 14, 15];

fn judge_answer(left_edges: &[i32], answer: &str) -> RunVerdict {
    let course = Racetrack
        .parse_course_file(
            &Road {
                seed: 1,
                left_edges: left_edges.into(),
            }
            .to_text(),
        )
        .unwrap()
        .generate_course(0);
    course.start_run(1).apply_reply(answer).unwrap()
}

#[test]
fn statement_examples_produce_expected_verdicts() {
    let detail = "move 3: speed (3,-3) lands on row 6, column 18; the road is 13 to 16";
    assert_eq!(
        judge_answer(&STATEMENT_LEFT_EDGES, "AL AL AL"),
        RunVerdict::new(OFF_ROAD, detail)
    );
    assert_eq!(
        judge_answer(&STATEMENT_LEFT_EDGES, "AL AL L"),
        RunVerdict::new(
            UNFINISHED,
            "the answer ends after 3 moves, on row 5; the finish is row 13"
        )
    );
}

#[test]
fn each_answer_type_produces_expected_verdict() {
    for (answer, verdict) in [
        ("A A A A A A", FINISHED),
        ("A\nA\tA. -A xA X and then anything", FINISHED),
        ("A A A A A AL", FINISHED),
        ("A A A A X X", FINISHED),
        ("X A A A A A A", TOO_SLOW),
        ("a a a a a a", UNFINISHED),
        ("", UNFINISHED),
        ("B", OFF_ROAD),
        ("A AA", Verdict::BAD_REPLY),
        ("A LR", Verdict::BAD_REPLY),
        ("A XXX", Verdict::BAD_REPLY),
    ] {
        assert_eq!(judge_answer(&[0; 18], answer).verdict, verdict, "{answer}");
    }
    assert!(judge_answer(&[0; 18], "al").detail.contains("lower-case"));
}

/// Computes par with a breadth-first search over individual car states, independent of the solver's
/// implementation.
fn compute_reference_par(left_edges: &[i32]) -> Option<u32> {
    let mut layer = vec![(0, left_edges[0] + 2, 0, 0)];
    let mut visited: HashSet<_> = layer.iter().copied().collect();
    for move_count in 1.. {
        let mut next = Vec::new();
        for ((row, column, forward, sideward), forward_change, sideward_change) in
            itertools::iproduct!(layer, -1..=1, -1..=1)
        {
            let car = (
                row + forward + forward_change,
                column + sideward + sideward_change,
                forward + forward_change,
                sideward + sideward_change,
            );
            if car.0 >= left_edges.len() as i32 {
                return Some(move_count);
            }
            if car.0 >= 0
                && (0..4).contains(&(car.1 - left_edges[car.0 as usize]))
                && visited.insert(car)
            {
                next.push(car);
            }
        }
        layer = Some(next).filter(|next| !next.is_empty())?;
    }
    None
}

proptest! {
    #![proptest_config(create_proptest_config(150))]

    #[test]
    fn generated_roads_are_valid_and_passable(seed in 0..1u64 << 53, length in 18..=320i64) {
        let course = RoadOptions { length: length.try_into().unwrap() }.generate_course(seed);
        let Road { seed: header_seed, left_edges } = course.to_text().parse().unwrap();
        prop_assert_eq!((header_seed as u64, left_edges.len() as i64, left_edges[0]), (seed % 1_000_000_000, length, 22));
        prop_assert!(left_edges.iter().all(|left| (0..=46).contains(left)) && left_edges.windows(2).all(|rows| rows[0].abs_diff(rows[1]) <= 2));
        prop_assert_eq!(course.get_par(1), compute_reference_par(&left_edges));
        prop_assert!(course.get_par(1).unwrap() <= length as u32 / 3);
    }

    #[test]
    fn par_matches_reference_search_on_random_roads(max_shift in 0..9i32, shifts in prop::collection::vec(-100..=100i32, 3..90)) {
        let left_edges: Vec<i32> = shifts.iter().scan(0, |left, shift| { *left += shift * max_shift / 100; Some(*left) }).collect();
        let road = Road { seed: 0, left_edges };
        let optimal_moves = find_optimal_moves(&road);
        prop_assert_eq!(solver::compute_par(&road), compute_reference_par(&road.left_edges));
        prop_assert_eq!(optimal_moves.as_ref().map(|optimal_moves| optimal_moves.len() as u32), solver::compute_par(&road));
        if let Some(optimal_moves) = optimal_moves {
            let tokens: Vec<_> = optimal_moves.into_iter().map(Acceleration::as_str).collect();
            prop_assert!([FINISHED, TOO_SLOW].contains(&judge_answer(&road.left_edges, &tokens.join(" ")).verdict));
        }
    }
}
