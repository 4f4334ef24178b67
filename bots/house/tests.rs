//! Tests that the house bots solve difficult mazes and that their moves change only with their
//! revision.

use std::io::{BufReader, pipe};

use proptest::prelude::*;

use super::*;
use crate::game::maze::{ESCAPED, MazeEscape};
use crate::game::rng::StableRng;
use crate::game::{Course, Game};
use crate::testing::create_proptest_config;

/// Runs the house bot `name` on `course` from `seat`, asserts that it escapes, and returns its move
/// count.
fn count_escape_moves(name: &str, course: &dyn Course, seat: u8) -> u32 {
    let ((bot_stdin, mut to_bot), (from_bot, mut bot_stdout)) = (pipe().unwrap(), pipe().unwrap());
    let run_bot = find_house_bot(name).unwrap().run;
    std::thread::spawn(move || run_bot(&mut BufReader::new(bot_stdin), &mut bot_stdout, 0));
    let (mut run, mut replies) = (course.start_run(seat), BufReader::new(from_bot).lines());
    loop {
        to_bot.write_all(run.get_input()).unwrap();
        if let Some(run_verdict) = run.apply_reply(&replies.next().unwrap().unwrap()) {
            assert_eq!(
                run_verdict.verdict,
                ESCAPED,
                "{name} from seat {seat} in\n{}",
                course.to_text()
            );
            return run.get_move_count();
        }
    }
}

const SPIRAL: &str = "
    ###############
    #-------------#
    #-###########-#
    #-#---------#-#
    #-#-#######-#-#
    #-#-#-----#-#-#
    #-#-#-#####-#-#
    #-#-#-------#-#
    #-#-#########-#
    #-#-----------#
    #e#############";
/// A maze whose long interior wall resembles the border.
const FALSE_BORDER: &str = "
    ##########################e###
    #----------------------------#
    #-############################
    #----------------------------#
    #----------------------------#
    #------#---------#-----------#
    #----------------------------#
    ##############################";
/// A maze whose thick walls hide the position of the border.
const CROSS: &str = "
    #############
    #####---#####
    #####-#-#####
    ##---------##
    ##-#--#--#--e
    ##---------##
    #####-#######
    #####-----###
    #############";

#[test]
fn mapping_bots_escape_fixed_mazes_from_random_starts() {
    for (maze_text, seed, name) in itertools::iproduct!(
        [SPIRAL, FALSE_BORDER, CROSS],
        0..40,
        ["explorer", "champion"]
    ) {
        let course = MazeEscape
            .parse_course_file(maze_text)
            .unwrap()
            .generate_course(seed);
        let seat = 1 + (seed % 2) as u8;
        assert!(Some(count_escape_moves(name, &*course, seat)) >= course.get_par(seat));
    }
}

proptest! {
    #![proptest_config(create_proptest_config(300))]

    #[test]
    fn champion_escapes_mazes_with_random_walls(rows in 5..=30usize, columns in 5..=30usize, density in 0..40usize, seed in any::<u64>()) {
        let mut rng = StableRng::new("rubble", seed);
        let door = (rng.sample_range(1, rows - 2), 0);
        let mut cell = |row, column| match (row, column) {
            position if position == door => 'e',
            _ if row == door.0 && column <= 2 => '-',
            _ if row % (rows - 1) == 0 || column % (columns - 1) == 0 || rng.sample_bool(density) => '#',
            _ => '-',
        };
        let maze_text: String = (0..rows).flat_map(|row| (0..columns).map(|column| cell(row, column)).chain(['\n']).collect::<Vec<_>>()).collect();
        let course = MazeEscape.parse_course_file(&maze_text).unwrap().generate_course(seed);
        prop_assert!(Some(count_escape_moves("champion", &*course, 1)) >= course.get_par(1));
    }
}

/// Returns all moves that `bot` makes from seat 1 of `course`.
fn record_moves(bot: &'static HouseBot, course: &dyn Course, has_turns: bool) -> String {
    let ((bot_stdin, mut to_bot), (from_bot, mut bot_stdout)) = (pipe().unwrap(), pipe().unwrap());
    std::thread::spawn(move || (bot.run)(&mut BufReader::new(bot_stdin), &mut bot_stdout, 7));
    let mut run = course.start_run(1);
    to_bot.write_all(run.get_input()).unwrap();
    if !has_turns {
        drop(to_bot);
        return io::read_to_string(from_bot).unwrap();
    }
    let mut replies = BufReader::new(from_bot).lines();
    while run.apply_reply(&replies.next().unwrap().unwrap()).is_none() {
        to_bot.write_all(run.get_input()).unwrap();
    }
    run.list_replies().join(" ")
}

/// A failure means that a bot's moves no longer match its stored runs: increment its `revision`.
#[test]
fn moves_match_golden_digest_for_each_revision() {
    let format_digest_line = |bot: &'static HouseBot| {
        let game = crate::game::find_game(bot.game).unwrap();
        let generator = game.create_generator(&crate::game::GeneratorSettings::default());
        let mut digest = crate::model::Digest::default();
        for seed in 0..20 {
            digest.add_part(record_moves(
                bot,
                &*generator.generate_course(seed),
                game.get_info().turn_protocol.is_some(),
            ));
        }
        format!("{} {} {}", bot.name, bot.revision, &digest.to_hex()[..8])
    };
    assert_eq!(
        BOTS.iter().map(format_digest_line).collect::<Vec<_>>(),
        [
            "random 1 a41f5ad1",
            "wall-follower 1 f29f905a",
            "explorer 1 04fb33aa",
            "champion 1 78f61188",
            "cautious 1 fae75e14",
            "optimal 1 3b96fc7e"
        ]
    );
}
