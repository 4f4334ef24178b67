//! Diagnoses a maze bot's misinterpretation of the rules, by running the bot under each
//! [`RuleVariant`] and checking whether its result improves.

use super::BuiltInCheck;
use super::cause::LikelyCause;
use super::diagnosis::{collect_output, is_startup_timeout};
use super::rule_variants::RuleVariant;
use crate::analysis::ReplayedRun;
use crate::engine::MatchError;
use crate::game::Course;
use crate::game::maze::{ESCAPED, HIT_WALL, Move};
use crate::model::{LogStream, Mode, Verdict, find_closest_match, quote_text};

pub(super) const COMPASS_MESSAGE: &str = "it seems to take moves as compass directions. The view turns with the bot: UP is forward, \
    and after any move the bot faces the way that it went";
const LONGER_TURN_MESSAGE: &str = "it waits for more input than it is sent. A turn is exactly four lines: \
    the seat, then three rows of the view";
/// For each of [`Move::ALL`], the position of its destination cell relative to the center of the
/// view.
pub(super) const DIRECTION_LABELS: [&str; 4] = ["above", "right of", "below", "left of"];

impl BuiltInCheck<'_> {
    pub(super) async fn diagnose_maze_failure(
        &mut self,
        replayed: &ReplayedRun,
        (seed, course): (u64, &dyn Course),
        generic_cause: Option<LikelyCause>,
    ) -> Result<Option<String>, MatchError> {
        let run = &replayed.run;
        let is_certain = generic_cause.as_ref().is_some_and(LikelyCause::is_certain);
        let has_specific_cause = matches!(
            generic_cause,
            Some(LikelyCause::Hint(_) | LikelyCause::PromptBeforeMove(_))
        );
        let is_cpu_bound = matches!(generic_cause, Some(LikelyCause::CpuBoundTimeout));
        let generic_cause = generic_cause.map(|cause| cause.to_string());
        let invalid_move_cause = diagnose_invalid_move(replayed).filter(|_| !has_specific_cause);
        if let Some(cause) = invalid_move_cause.or(generic_cause.clone().filter(|_| is_certain)) {
            return Ok(Some(cause));
        }
        // Skip the rule variants if the bot timed out before reading its input. Also skip them if
        // it can move but loops forever on one view, because any change to that view would hide the
        // bug.
        if is_startup_timeout(replayed) || (is_cpu_bound && self.can_move_from_any_start().await?) {
            return Ok(generic_cause);
        }
        let start = (seed, course, replayed.seat);
        let may_print_extra_moves =
            self.bot.mode == Mode::Persistent && run.run_verdict.verdict == HIT_WALL;
        if may_print_extra_moves {
            let two_move_run = self
                .play_rule_variant(RuleVariant::TwoMovesPerTurn, start)
                .await?;
            if two_move_run.move_count > 1 {
                return Ok(Some(
                    "it prints more than one move for a turn, and each is taken for a later turn"
                        .into(),
                ));
            }
        }
        let is_silent =
            run.move_count == 0 && collect_output(replayed, LogStream::Stdout).is_empty();
        if is_silent {
            let longer_turn_run = self
                .play_rule_variant(RuleVariant::LongerTurn, start)
                .await?;
            if longer_turn_run.move_count > 0 {
                return Ok(Some(LONGER_TURN_MESSAGE.into()));
            }
        }
        let marked_center_run = self
            .play_rule_variant(RuleVariant::MarkedCenter, start)
            .await?;
        if (marked_center_run.move_count > run.move_count + 2
            || marked_center_run.run_verdict.verdict == ESCAPED)
            && self
                .play_run(seed, course, replayed.seat)
                .await?
                .run
                .move_count
                == run.move_count
        {
            return Ok(Some("it expects `b` in the centre of the view. The centre is always `-`: the bot is at row 1, column 1".into()));
        }
        if run.move_count > 1 && self.can_escape_with_compass_rules().await? {
            return Ok(Some(COMPASS_MESSAGE.into()));
        }
        Ok(generic_cause.or_else(|| describe_wall_collision(replayed)))
    }

    pub(super) async fn can_escape_with_compass_rules(&mut self) -> Result<bool, MatchError> {
        for start in self.iterate_starts() {
            let run = self.play_rule_variant(RuleVariant::Compass, start).await?;
            if run.run_verdict.verdict != ESCAPED {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// Describes the move with which the bot hit a wall. This is the fallback when no rule variant
/// explains the failure.
fn describe_wall_collision(replayed: &ReplayedRun) -> Option<String> {
    if replayed.run.run_verdict.verdict != HIT_WALL {
        return None;
    }
    let last_move = Move::from_line(replayed.replies.last()?.as_bytes())?;
    let direction_label = DIRECTION_LABELS[last_move as usize];
    Some(format!(
        "it moved into a `#` that it was shown: {} leads to the cell {direction_label} the centre of that view",
        last_move.as_str()
    ))
}

fn diagnose_invalid_move(replayed: &ReplayedRun) -> Option<String> {
    let output = collect_output(replayed, LogStream::Stdout);
    let is_move = |line: &str| Move::from_line(line.as_bytes()).is_some();
    let line = output
        .lines()
        .map(str::trim)
        .rfind(|line| !line.is_empty())?;
    if output.lines().any(is_move) || replayed.replies.len() == replayed.inputs.len() {
        return None;
    }
    let move_names = Move::ALL.map(Move::as_str);
    let is_compass = |direction: &&str| {
        direction.eq_ignore_ascii_case(line) || direction[..1].eq_ignore_ascii_case(line)
    };
    let has_line_as_prefix = |move_name: &&str| move_name.starts_with(&line.to_uppercase());
    let embedded_move = line
        .split(|character: char| !character.is_alphabetic())
        .find(|move_name| is_move(move_name));
    let quoted = quote_text(line);
    Some(
        if ["north", "east", "south", "west"].iter().any(is_compass) {
            format!("{quoted} is no move: {COMPASS_MESSAGE}")
        } else if let Some(move_name) = embedded_move {
            format!(
                "a misspelt move: {quoted} must be {} alone on its line",
                move_name.to_uppercase()
            )
        } else if let Some(move_name) = move_names
            .into_iter()
            .find(has_line_as_prefix)
            .or_else(|| find_closest_match(line, move_names))
        {
            format!("a misspelt move: by {quoted} it probably meant {move_name}")
        } else if replayed.run.run_verdict.verdict == Verdict::BAD_REPLY {
            format!("a misspelt move, or none: {quoted} is not UP, DOWN, LEFT or RIGHT")
        } else {
            return None;
        },
    )
}
