//! Writes the terminal summary of a duel, which ends with a conclusion on which bot is stronger.

use std::io::{self, Write};

use itertools::Itertools;

use super::{has_exhausted_course_files, ladder, scores};
use crate::model::{format_count, format_thousands};
use crate::report::commands;
use crate::report::labels::{
    format_defeat_suffix, format_name, format_run_location, format_run_verdict, get_course_noun,
};
use crate::report::table::{self, Column};
use crate::report::text::{self, BOLD_STYLE, DIM_STYLE, apply_style, sanitize_text};
use crate::report::view::View;
use crate::schedule::SprtState;
use crate::stats::{DuelStats, EloModel, Sprt, SprtDecision, is_lopsided_share};

const MAX_LISTED_LOSSES: usize = 3;

pub fn write_duel_summary(out: &mut dyn Write, view: &View<'_>) -> io::Result<()> {
    let noun = get_course_noun(view.event);
    let View {
        event, standings, ..
    } = *view;
    let first = format_name(&event.participants[0].name);
    ladder::write_standings_table(out, view)?;
    let categories = [&standings.by_style, &standings.by_size]
        .into_iter()
        .filter(|categories| categories.len() > 1)
        .flatten()
        .collect_vec();
    if !categories.is_empty() {
        let columns = vec![
            Column::from_text(
                &format!("{first} on"),
                categories
                    .iter()
                    .map(|(category, _)| sanitize_text(category)),
            ),
            Column::from_numbers(
                &format!("{noun}s"),
                categories
                    .iter()
                    .map(|(_, category_result)| format_thousands(category_result.course_count)),
            ),
            Column::from_numbers(
                "score",
                categories.iter().map(|(_, category_result)| {
                    text::format_score_percent(category_result.scores[0])
                }),
            ),
            Column::from_numbers(
                "W-D-L",
                categories.iter().map(|(_, category_result)| {
                    text::format_win_draw_loss(category_result.scores[0])
                }),
            )
            .with_drop_priority(1),
        ];
        write!(out, "\n{}", table::render_table(columns))?;
    }
    for difference in &view.differences {
        scores::write_score_gaps(out, view, difference)?;
    }
    let losses = standings.bots[0]
        .worst_losses
        .iter()
        .filter(|_| view.get_scoreboard().is_none())
        .take(MAX_LISTED_LOSSES)
        .collect_vec();
    for (index, &loss) in losses.iter().enumerate() {
        if index == 0 && event.is_indirect_duel() {
            writeln!(
                out,
                "\nThe tables at which {first} was furthest from first place:"
            )?;
        } else if index == 0 {
            writeln!(out, "\nThe {noun}s that {first} lost worst:")?;
        }
        let verdict_text = if loss.run.run_verdict.verdict == crate::model::Verdict::STOPPED {
            format!(
                "still walking after {}",
                format_count(loss.run.move_count, "move")
            )
        } else {
            format_run_verdict(&loss.run)
        };
        let par = loss
            .run
            .par
            .map(|par| format!("; par is {par}"))
            .unwrap_or_default();
        writeln!(
            out,
            "  {}: {verdict_text}{par}{}",
            format_run_location(event, loss),
            format_defeat_suffix(event, loss)
        )?;
        writeln!(
            out,
            "    {}",
            apply_style(
                DIM_STYLE,
                commands::format_duel_rerun_command(view, loss.seed)
            )
        )?;
        if loss.run.run_verdict.verdict.is_fault() {
            let replay_command = commands::format_replay_command(view.results, 0, loss);
            writeln!(out, "    {}", apply_style(DIM_STYLE, replay_command))?;
        }
    }
    ladder::write_faults(out, view, &losses)?;
    writeln!(out)?;
    build_duel_conclusion(view)
        .iter()
        .try_for_each(|sentence| writeln!(out, "{}", apply_style(BOLD_STYLE, sentence)))?;
    match suggest_resume_command(view) {
        Some(command) => writeln!(out, "  {}", apply_style(DIM_STYLE, command)),
        None => Ok(()),
    }
}

/// Returns the command that plays enough additional courses to decide an inconclusive duel, or that
/// resumes an undecided SPRT.
fn suggest_resume_command(view: &View<'_>) -> Option<String> {
    let standing = view.standings.duel.as_ref()?;
    // `--game-seed` allows only one course.
    if view.game_seed.is_some() {
        return None;
    }
    if let Some(sprt_state) = standing.sprt {
        // Without `-n`, an SPRT continues until it reaches a decision.
        return commands::format_resume_command(view.results)
            .filter(|_| sprt_state.decision.is_none());
    }
    let duel = &standing.stats;
    if has_exhausted_course_files(view)
        || !view.differences.is_empty()
        || duel.estimate_elo()?.excludes_value(0.0)
    {
        return None;
    }
    let additional_count = round_up_to_two_digits(duel.estimate_courses_to_significance()?);
    let course_count = view.standings.course_count.saturating_add(additional_count);
    let command = commands::format_resume_command(view.results)?;
    Some(format!(
        "{command} -n {}",
        course_count.min(crate::model::MAX_COURSES)
    ))
}

/// Returns the sentences that state which bot is stronger. The list is empty if the event is not a
/// duel.
pub fn build_duel_conclusion(view: &View<'_>) -> Vec<String> {
    let View {
        event, standings, ..
    } = *view;
    let Some(duel) = &standings.duel else {
        return Vec::new();
    };
    let names = [0, 1].map(|bot_index| format_name(&event.participants[bot_index].name));
    if let Some((sprt, state)) = event.sprt.zip(duel.sprt) {
        // A confidence interval is invalid under sequential stopping, so only the SPRT result is
        // reported.
        return vec![
            format_sprt_headline(view, sprt, state, &names),
            format_sprt_details(view, sprt, state),
        ];
    }
    if let Some(difference) = view.differences.first() {
        return vec![scores::format_score_conclusion(view, difference)];
    }
    let has_no_difference = standings.bots[0].score.wins == standings.bots[0].score.losses
        && duel.stats.score_counts()[2] == duel.stats.get_course_count();
    Vec::from_iter(format_elo_conclusion(
        view,
        &duel.stats,
        &names,
        has_no_difference,
    ))
}

fn format_elo_conclusion(
    view: &View<'_>,
    duel: &DuelStats,
    [first, second]: &[String; 2],
    has_no_difference: bool,
) -> Option<String> {
    let noun = get_course_noun(view.event);
    let elo = duel.estimate_elo()?;
    let elo_text = format!(
        "{} Elo (95% interval {})",
        text::format_elo(elo.value),
        text::format_elo_interval(elo)
    );
    Some(if elo.excludes_value(0.0) {
        let (winner, loser) = if elo.value > 0.0 {
            (first, second)
        } else {
            (second, first)
        };
        let (min_difference, max_difference) = (
            elo.low.abs().min(elo.high.abs()),
            elo.low.abs().max(elo.high.abs()),
        );
        if duel
            .get_mean_score()
            .is_some_and(|score| score == 0.0 || score == 1.0)
        {
            format!(
                "{winner} is stronger than {loser}: it won every match, which puts it at least {min_difference:.0} Elo ahead."
            )
        } else {
            format!(
                "{winner} is stronger than {loser}, by {:.0} Elo (95% interval {min_difference:.0} to {max_difference:.0}).",
                elo.value.abs()
            )
        }
    } else if has_no_difference {
        format!("Too close to call: no {noun} differed between {first} and {second}.")
    } else {
        let suggestion = match duel.estimate_courses_to_significance() {
            Some(additional_count) if has_exhausted_course_files(view) => format!(
                "At this rate, about {} would settle it, since repeats count once.",
                format_count(
                    round_up_to_two_digits(additional_count),
                    &format!("more {noun} file")
                )
            ),
            Some(additional_count) => {
                format!(
                    "At this rate, about {} would settle it.",
                    format_count(
                        round_up_to_two_digits(additional_count),
                        &format!("more {noun}")
                    )
                )
            }
            None => format!("The score is even, so more {noun}s may not settle it."),
        };
        let decision_text = if duel.get_mean_score().is_some_and(is_lopsided_share) {
            format!("Too few {noun}s to tell")
        } else {
            "Too close to call".into()
        };
        format!("{decision_text}: {first} is at {elo_text} against {second}. {suggestion}")
    })
}

/// Rounds `number` up to two significant digits, which already exceeds the precision of the
/// estimate.
fn round_up_to_two_digits(number: u64) -> u64 {
    number
        .checked_next_multiple_of(10_u64.pow(number.max(10).ilog10() - 1))
        .unwrap_or(number)
}

/// Formats the decision of `sprt` and its confidence level.
fn format_sprt_headline(
    view: &View<'_>,
    sprt: Sprt,
    state: SprtState,
    [first, second]: &[String; 2],
) -> String {
    let (noun, unit) = (get_course_noun(view.event), get_sprt_unit(view, sprt));
    let Sprt { elo0, elo1, .. } = sprt;
    let [stronger_confidence, not_stronger_confidence] =
        [sprt.alpha, sprt.beta].map(|error_rate| {
            // Rounding down to four decimals never overstates the confidence.
            let percent = ((1.0 - error_rate) * 1e6 + 1e-6).floor().min(999_999.0) / 1e4;
            format!("with {percent}% confidence")
        });
    let format_undecided = |reason: &str| {
        format!(
            "Neither {first} nor {second} is shown to be stronger: the test was undecided{reason}."
        )
    };
    match state.decision {
        Some(SprtDecision::Stronger) if elo0 < 0.0 => format!(
            "{first} is at most {} {unit} behind {second}, and may be ahead, {stronger_confidence}.",
            -elo0
        ),
        Some(SprtDecision::Stronger) => {
            format!("{first} is stronger than {second}, {stronger_confidence}.")
        }
        Some(SprtDecision::NotStronger) if elo1 <= 0.0 || is_first_bot_weaker(view, sprt) => {
            format!(
                "{first} is weaker than {second}, {not_stronger_confidence}: {}.",
                format_loss_count(view)
            )
        }
        Some(SprtDecision::NotStronger) => format!(
            "{first} is not stronger than {second} by {elo1} {unit}, {not_stronger_confidence}. A smaller lead is possible."
        ),
        Some(SprtDecision::Undecided) if state.is_source_exhausted => format_undecided(&format!(
            ", since the {noun}s only repeat; add more of them"
        )),
        Some(SprtDecision::Undecided) => format_undecided(&format!(", since no {noun} differed")),
        None => format_undecided(" when play ended"),
    }
}

/// Returns whether the results show that the first bot is weaker. `NotStronger` alone only rejects a
/// lead of `elo1`.
fn is_first_bot_weaker(view: &View<'_>, sprt: Sprt) -> bool {
    match (view.differences.first(), &view.standings.duel) {
        (Some(row), _) if view.get_scoreboard().is_some() => {
            let mut score_counts = [row.worse_on, 0, 0, 0, row.better_on];
            if row.score_difference.bot != 0 {
                score_counts.reverse();
            }
            row.better == Some(view.event.participants[1].name.as_str())
                && sprt.is_deficit_significant(score_counts)
        }
        (_, Some(duel)) => sprt.is_deficit_significant(duel.stats.score_counts()),
        (_, None) => false,
    }
}

/// Formats the first bot's losses, e.g. "it lost 35 of 36 matches".
fn format_loss_count(view: &View<'_>) -> String {
    let score = view.standings.get_head_to_head(0, 1);
    let noun = match view.event.game.seats {
        1 => format!("{}s", get_course_noun(view.event)),
        _ => "matches".into(),
    };
    let losses = text::format_count_of_total(score.losses, score.get_match_count());
    format!("it lost {losses} {noun}")
}

fn get_sprt_unit(view: &View<'_>, sprt: Sprt) -> &'static str {
    if sprt.model == EloModel::Normalized || view.get_scoreboard().is_some() {
        "normalized Elo"
    } else {
        "Elo"
    }
}

/// Formats the hypotheses, log-likelihood ratio and bounds of `sprt`.
fn format_sprt_details(view: &View<'_>, sprt: Sprt, state: SprtState) -> String {
    let (low, high) = state.bounds;
    let basis = view
        .get_scoreboard()
        .map(|_| format!(", by {}", scores::format_score_unit(view.event)));
    format!(
        "Sequential test of {} against {} {}{}: LLR {:.2}, bounds {low:.2} and {high:.2}.",
        sprt.elo0,
        sprt.elo1,
        get_sprt_unit(view, sprt),
        basis.unwrap_or_default(),
        state.llr
    )
}
