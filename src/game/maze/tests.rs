//! Tests of the maze's rules, course files and generator.

use std::collections::{HashMap, HashSet, VecDeque};

use proptest::prelude::*;

use super::*;
use crate::game::Course;
use crate::testing::create_proptest_config;

/// Returns the problem statement's maze, with seat 1 at row 1, column 5 and the given `facing`.
fn create_statement_course(facing: char) -> Box<dyn Course> {
    let text = format!("#######\n#--#-{facing}#\n#--#-^#\n#--#--#\ne-----#\n#-----#\n#######");
    MazeEscape
        .parse_course_file(&text)
        .unwrap()
        .generate_course(0)
}

#[test]
fn view_rotates_with_facing() {
    for (facing, view) in [
        ('>', "###\n#--\n#--"),
        ('^', "###\n--#\n--#"),
        ('<', "--#\n--#\n###"),
        ('v', "#--\n#--\n###"),
    ] {
        assert_eq!(
            create_statement_course(facing).start_run(1).get_input(),
            format!("1\n{view}\n").as_bytes()
        );
    }
}

#[test]
fn sample_move_produces_sample_view() {
    let course = create_statement_course('>');
    let mut run = course.start_run(1);
    assert_eq!(run.apply_reply("RIGHT"), None);
    assert_eq!(run.get_input(), b"1\n#--\n#--\n#--\n");
}

#[test]
fn run_ends_at_door_wall_or_move_limit() {
    let course = create_statement_course('>');
    let play_to_end = |moves: &str| {
        let mut run = course.start_run(1);
        let run_verdict = moves
            .split(' ')
            .cycle()
            .find_map(|step| run.apply_reply(step))
            .unwrap();
        (run_verdict.verdict, run.get_move_count())
    };
    assert_eq!(play_to_end("right Up UP RIGHT UP UP UP UP"), (ESCAPED, 8));
    assert_eq!(play_to_end("UP"), (HIT_WALL, 1));
    assert_eq!(play_to_end("DOWN"), (TRAPPED, 98));
}

#[test]
fn sort_key_orders_runs_by_verdict_and_move_count() {
    let compute_key = |verdict, moves| MazeEscape.compute_sort_key(&verdict, moves);
    let descending_keys = [
        compute_key(ESCAPED, 3),
        compute_key(ESCAPED, 1800),
        compute_key(TRAPPED, 50),
        compute_key(Verdict::CRASH, 9),
        compute_key(HIT_WALL, 9),
    ];
    assert!(descending_keys.is_sorted_by(|better, worse| better > worse));
    assert_eq!(compute_key(TRAPPED, 50), compute_key(Verdict::STOPPED, 3));
    assert_eq!(compute_key(HIT_WALL, 9), compute_key(Verdict::TIMEOUT, 8));
}

#[test]
fn seed_chooses_starts_unspecified_in_file() {
    let source = MazeEscape
        .parse_course_file("#####\n#b--#\n#---e\n#---#\n#####")
        .unwrap();
    let courses: HashSet<String> = (0..100)
        .map(|seed| source.generate_course(seed).to_text())
        .collect();
    assert!(courses.len() > 30 && courses.iter().all(|text| "^>v<".contains(&text[7..8])));
}

#[test]
fn start_region_does_not_change_grid() {
    let (anywhere, far) = (
        MazeOptions::default(),
        MazeOptions {
            starts: StartRegion::Far,
            ..MazeOptions::default()
        },
    );
    for seed in 0..100 {
        assert_eq!(
            anywhere.generate_course(seed).build_board().rows,
            far.generate_course(seed).build_board().rows
        );
    }
    assert_eq!(
        far.format_descriptor(),
        "generated mazes, size 5 to 30, styles corridors, loops, rooms, caves"
    );
    assert_ne!(anywhere.format_descriptor(), far.format_descriptor());
}

#[test]
fn starts_are_uniformly_distributed_over_floor() {
    let options = MazeOptions {
        size: SizeRange::new(20, 20).unwrap(),
        ..MazeOptions::default()
    };
    let mut tercile_counts = [0; 3];
    for seed in 0..300 {
        let course = options.generate_course(seed);
        let distances = compute_door_distances(&iter_symbols(&course.to_text()).collect());
        for seat in [1, 2] {
            let closer_count = distances
                .values()
                .filter(|&&distances| Some(distances) < course.get_par(seat))
                .count();
            tercile_counts[3 * closer_count / distances.len()] += 1;
        }
    }
    assert!(
        tercile_counts
            .iter()
            .all(|count| (150..250).contains(count)),
        "{tercile_counts:?}"
    );
}

/// Iterates over the symbols of a maze's `text`, each with its row and column.
fn iter_symbols(text: &str) -> impl Iterator<Item = ((i32, i32), char)> + Clone {
    let lines = text.lines().zip(0..);
    lines.flat_map(|(line, row)| {
        line.chars()
            .zip(0..)
            .map(move |(symbol, column)| ((row, column), symbol))
    })
}

/// Returns the distance from the door to every reachable cell, using a breadth-first search
/// independent of the game's implementation.
fn compute_door_distances(cells: &HashMap<(i32, i32), char>) -> HashMap<(i32, i32), u32> {
    let door = *cells.iter().find(|&(_, &symbol)| symbol == 'e').unwrap().0;
    let (mut distances, mut queue) = (HashMap::from([(door, 0)]), VecDeque::from([door]));
    while let Some((row, column)) = queue.pop_front() {
        for next in [
            (row + 1, column),
            (row - 1, column),
            (row, column + 1),
            (row, column - 1),
        ] {
            if cells.get(&next).is_some_and(|&symbol| symbol != '#')
                && !distances.contains_key(&next)
            {
                distances.insert(next, distances[&(row, column)] + 1);
                queue.push_back(next);
            }
        }
    }
    distances
}

proptest! {
    #![proptest_config(create_proptest_config(600))]

    #[test]
    fn generated_mazes_are_valid_and_par_is_shortest_path(seed in any::<u64>(), min_size in 5..=30i64, is_exact in any::<bool>()) {
        let max_size = if is_exact { min_size } else { 30 };
        let course = MazeOptions { size: SizeRange::new(min_size, max_size).unwrap(), ..MazeOptions::default() }.generate_course(seed);
        let text = course.to_text();
        let positioned_symbols = iter_symbols(&text);
        let cells: HashMap<(i32, i32), char> = positioned_symbols.clone().collect();
        let (last_row, last_column) = *cells.keys().max().unwrap();
        prop_assert!([last_row, last_column].iter().all(|&last| (min_size..=max_size).contains(&(i64::from(last) + 1))));
        let border = positioned_symbols.clone().filter(|&((row, column), _)| row % last_row == 0 || column % last_column == 0);
        prop_assert_eq!(border.map(|(_, symbol)| symbol).filter(|&symbol| symbol != '#').collect::<String>(), "e");

        let distances = compute_door_distances(&cells);
        let pars: Vec<_> = positioned_symbols.filter(|(_, symbol)| "^>v<".contains(*symbol)).map(|(position, _)| distances.get(&position).copied()).collect();
        prop_assert_eq!(pars, [course.get_par(1), course.get_par(2)]);
        prop_assert_eq!(distances.len(), cells.values().filter(|&&symbol| symbol != '#').count());
    }
}
