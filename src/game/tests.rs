//! Tests of the invariants that every built-in game must satisfy.

use proptest::prelude::*;

use super::*;
use crate::model::Digest;
use crate::testing::create_proptest_config;

/// A failure means that existing seeds produce different courses, which no release may cause.
#[test]
fn generated_courses_match_golden_digests() {
    let compute_digest = |game: &dyn Game, settings: &str| {
        let source = game.create_generator(&toml::from_str(settings).unwrap());
        let seeds = (0..300).chain([crate::model::SEED_LIMIT - 1]);
        seeds
            .fold(Digest::default(), |digest, seed| {
                digest.with_part(source.generate_course(seed).to_text())
            })
            .to_hex()
    };
    assert_eq!(
        compute_digest(&maze::MazeEscape, "maze.starts = 'far'"),
        "7bcb756bc7cf030e59c6353365f75afc"
    );
    assert_eq!(
        compute_digest(&racetrack::Racetrack, ""),
        "3944ef1518be1dfbb0b67f85a542a6ab"
    );
    assert_eq!(
        compute_digest(&maze::MazeEscape, ""),
        "a9fd3c466156a3f4412913d431559875"
    );
}

proptest! {
    #![proptest_config(create_proptest_config(300))]

    #[test]
    fn course_round_trips_through_text(seed in 0..crate::model::SEED_LIMIT) {
        for game in GAMES {
            let course = game.create_generator(&GeneratorSettings::default()).generate_course(seed);
            let source = game.parse_course_file(&course.to_text()).unwrap();
            let parsed_course = source.generate_course(seed + 1);
            prop_assert!(!source.is_seed_dependent());
            prop_assert_eq!((parsed_course.to_text(), parsed_course.compute_content_hash()), (course.to_text(), course.compute_content_hash()));
            for seat in 1..=game.get_info().seat_count {
                let par = course.get_par(seat).unwrap();
                prop_assert!(parsed_course.get_par(seat) == Some(par) && par <= course.get_move_limit());
                prop_assert_eq!(course.find_optimal_path(seat).len() as u32, par + 1);
                prop_assert_eq!(parsed_course.start_run(seat).get_input().to_vec(), course.start_run(seat).get_input().to_vec());
            }
        }
    }

    #[test]
    fn corrupted_file_parses_or_fails_with_valid_span(
        seed in 0..1000u64,
        edits in prop::collection::vec((any::<prop::sample::Index>(), 0..3usize, "[-#eEb^>v< \n\r\t0-9:é\u{feff}]{0,3}"), 1..5),
    ) {
        for game in GAMES {
            let mut symbols: Vec<char> = game.create_generator(&GeneratorSettings::default()).generate_course(seed).to_text().chars().collect();
            for (position, removed_count, inserted_text) in &edits {
                let offset = position.index(symbols.len() - 2);
                symbols.splice(offset..offset + removed_count, inserted_text.chars());
            }
            let text = String::from_iter(symbols);
            match game.parse_course_file(&text) {
                Ok(source) => prop_assert_eq!(game.parse_course_file(&source.format_descriptor()).unwrap().generate_course(seed).to_text(), source.generate_course(seed).to_text()),
                Err(error) => prop_assert!(text.get(error.span).is_some() && !error.suggestion.is_empty()),
            }
        }
    }
}
