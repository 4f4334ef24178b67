//! Selects the results that one entrant is allowed to see on a private page.
//!
//! [`for_each_feedback`] builds one [`Feedback`] per bot, with a `FeedbackRun` for each listed run.
//! A `Feedback` owns its data and holds no reference to the event, so a page rendered from it
//! cannot leak a seed, a path or another entrant.
//!
//! Referee output is never included. Bot and compiler output is included only after redaction by
//! `PathFilter` or `RunFilter`.

mod files;
mod redaction;

use std::collections::HashMap;
use std::iter;
use std::path::PathBuf;

use anyhow::{Context, Result};
use itertools::Itertools;

pub use self::files::assign_file_names;
use self::redaction::{PathFilter, RunFilter};
use super::html::{PageTable, select_worst_runs};
use super::labels::{format_loss_to_winner, format_name};
use super::table::Column;
use super::terminal::summary::LOWER_IS_BETTER;
use super::text::{self, sanitize_text};
use super::view::{BotRow, View, columns};
use crate::analysis::{Replay, ReplayedRun, WorstRun};
use crate::event::{Event, Objective, Participant};
use crate::house;
use crate::model::{
    Lineup, LogEntry, RefereeExchange, Run, RunVerdict, Seat, Transcript, Verdict, format_count,
    format_thousands,
};
use crate::rules::Trace;
use crate::store::{PlayedCourse, ReadMode};

/// The redacted content of one entrant's private page.
pub struct Feedback {
    pub(super) name: String,
    pub(super) title: String,
    pub(super) caveats: Vec<String>,
    /// The standings columns, reduced to this bot's row.
    pub(super) standings_columns: Vec<Column>,
    pub(super) note: Option<String>,
    pub(super) tables: Vec<PageTable>,
    pub(super) problem: Option<String>,
    pub(super) failure_summary: Option<String>,
    pub(super) runs: Vec<FeedbackRun>,
    /// Tells the reader which information is redacted.
    pub(super) redaction_notice: &'static str,
}

/// A redacted run that is listed on a private page.
pub(super) struct FeedbackRun {
    pub heading: &'static str,
    /// Course number, seat and course categories, e.g. "course 7, seat 1 (caves, large)".
    pub location: String,
    pub run: Run,
    /// Text such as "; lost to another entry by 12 moves". Empty if the run did not lose.
    pub defeat_suffix: String,
    /// Replay that contains only this run, with the seed set to 0.
    pub replay: Option<Replay>,
}

/// Determines how much of a run's input and output is redacted.
#[derive(Clone, Copy, PartialEq, Eq)]
enum RedactionLevel {
    /// A built-in game sends only the course, so inputs are shown.
    BuiltIn,
    /// A referee may send a seed or an opponent's output, so inputs are hidden.
    Refereed,
    /// A solver's output may reveal a hidden test case or its answer, so no input or output is
    /// shown.
    Tester,
}

/// Identifies a stored run that is selected for a private page.
struct SelectedRun {
    heading: &'static str,
    defeat_suffix: String,
    seed: u64,
    lineup: Lineup,
    repeat: u32,
    seat: Seat,
}

/// Calls `visit` with the row index and the `Feedback` of each bot in `view.bots`, in order. Each
/// `Feedback` is built just before its call, because its replays take much memory.
/// `known_directories` are the teacher's directories, which are redacted from paths.
pub fn for_each_feedback(
    view: &View<'_>,
    known_directories: &[PathBuf],
    mut visit: impl FnMut(usize, Feedback) -> Result<()>,
) -> Result<()> {
    let standings = columns::build_standings_columns(view);
    let house_bots = view
        .iter_ranked_bots()
        .filter(|bot| is_house_bot(&view.event.participants[bot.bot_index]));
    let house_bots = house_bots.collect_vec();
    let context = FeedbackContext {
        standings: &standings,
        note: columns::build_standings_note(view),
        house_bots: &house_bots,
        ranked_count: view.iter_ranked_bots().count(),
    };
    for (row_index, selected_runs) in select_runs(view)?.iter().enumerate() {
        let path_filter = PathFilter::new(view.bots[row_index].source, known_directories);
        let runs = selected_runs
            .iter()
            .map(|selected_run| build_feedback_run(view, selected_run, &path_filter));
        let runs = runs.try_collect()?;
        visit(
            row_index,
            Feedback::new(view, &context, row_index, runs, &path_filter),
        )?;
    }
    Ok(())
}

/// Values that are computed once and shared by all private pages.
struct FeedbackContext<'a> {
    standings: &'a [Column],
    note: Option<String>,
    house_bots: &'a [&'a BotRow<'a>],
    ranked_count: usize,
}

impl Feedback {
    fn new(
        view: &View<'_>,
        context: &FeedbackContext<'_>,
        row_index: usize,
        runs: Vec<FeedbackRun>,
        path_filter: &PathFilter,
    ) -> Self {
        let (event, bot) = (view.event, &view.bots[row_index]);
        let mut caveats = vec![format!(
            "{} played {}.",
            format_count(context.ranked_count, "bot"),
            format_count(view.courses, "course")
        )];
        caveats.extend((event.game.objective == Objective::Min).then(|| LOWER_IS_BETTER.into()));
        let tables = [
            build_house_bot_table(view, bot, context.house_bots),
            build_category_table(view, bot),
        ];
        // The lines after the first contain the judge's message, which may quote a seed, an answer
        // or another entrant.
        let problem = match event.participants[bot.bot_index].exclusion {
            Some(_) => bot.problem.and_then(|problem| problem.lines().next()),
            None => bot.problem,
        };
        Self {
            name: bot.name.into(),
            title: format!(
                "{}: {} {}",
                sanitize_text(bot.name),
                sanitize_text(&event.game.name),
                event.kind
            ),
            caveats,
            standings_columns: context
                .standings
                .iter()
                .map(|column| column.select_row(row_index))
                .collect(),
            note: context.note.clone(),
            tables: tables
                .into_iter()
                .flatten()
                .filter(|_| bot.rank.is_some())
                .collect(),
            problem: problem.map(|problem| path_filter.redact_paths(problem)),
            failure_summary: bot.failure_summary.clone(),
            runs,
            redaction_notice: RedactionLevel::from_event(event).get_notice(),
        }
    }
}

fn is_house_bot(participant: &Participant) -> bool {
    participant
        .source
        .strip_prefix("house:")
        .and_then(house::find_house_bot)
        .is_some()
}

/// Formats the "; lost to ..." suffix for `worst_run`, naming the winner only if the winner is a
/// house bot.
fn format_anonymous_defeat(event: &Event, worst_run: &WorstRun) -> String {
    let Some(winner) = &worst_run.winner else {
        return String::new();
    };
    match &event.participants[winner.bot] {
        participant if is_house_bot(participant) => {
            format_loss_to_winner(event, winner, &format_name(&participant.name))
        }
        // Omit the margin, which would reveal the other entrant's score on this case.
        _ if event.game.is_scored => "; lost to another entry".into(),
        _ => format_loss_to_winner(event, winner, "another entry"),
    }
}

fn build_house_bot_table(
    view: &View<'_>,
    bot: &BotRow<'_>,
    house_bots: &[&BotRow<'_>],
) -> Option<PageTable> {
    let head_to_head_scores = house_bots
        .iter()
        .map(|house| {
            (
                house.name,
                view.standings
                    .get_head_to_head(bot.bot_index, house.bot_index),
            )
        })
        .filter(|(_, score)| score.get_match_count() > 0)
        .collect_vec();
    (!head_to_head_scores.is_empty()).then(|| PageTable {
        title: "Against the house bots".into(),
        note: None,
        columns: vec![
            Column::from_text(
                "opponent",
                head_to_head_scores
                    .iter()
                    .map(|(house, _)| format_name(house)),
            ),
            Column::from_numbers(
                "score",
                head_to_head_scores
                    .iter()
                    .map(|&(_, score)| text::format_score_percent(score)),
            ),
            Column::from_numbers(
                "W-D-L",
                head_to_head_scores
                    .iter()
                    .map(|&(_, score)| text::format_win_draw_loss(score)),
            ),
        ],
    })
}

fn build_category_table(view: &View<'_>, bot: &BotRow<'_>) -> Option<PageTable> {
    let categories = view
        .standings
        .by_style
        .iter()
        .chain(&view.standings.by_size);
    let (categories, category_results): (Vec<_>, Vec<_>) = categories.unzip();
    let scores = category_results
        .iter()
        .map(|category_result| text::format_score_percent(category_result.scores[bot.bot_index]));
    let passed = category_results
        .iter()
        .map(|category_result| category_result.pass_counts[bot.bot_index]);
    (!categories.is_empty()).then(|| PageTable {
        title: "By style and size of course".into(),
        note: None,
        columns: vec![
            Column::from_text(
                "kind",
                categories.iter().map(|category| sanitize_text(category)),
            ),
            Column::from_numbers(
                "courses",
                category_results
                    .iter()
                    .map(|category_result| format_thousands(category_result.course_count)),
            ),
            Column::from_numbers("score", scores),
            Column::from_numbers(
                &sanitize_text(&view.event.game.success),
                passed.map(|(passed, runs)| text::format_count_of_total(passed, runs)),
            ),
        ],
    })
}

/// Returns the runs to list for each bot, in the order of `view.bots`.
fn select_runs(view: &View<'_>) -> Result<Vec<Vec<SelectedRun>>> {
    let mut runs_by_bot = Vec::new();
    // For a bot with no failure or loss, the first run is listed instead.
    let mut unbeaten_rows = HashMap::new();
    for (row_index, bot) in view.bots.iter().enumerate() {
        let worst_runs = select_worst_runs(bot.standing);
        if worst_runs.is_empty() && bot.rank.is_some() {
            unbeaten_rows.insert(bot.bot_index, row_index);
        }
        let selected_runs = worst_runs
            .into_iter()
            .map(|(heading, worst_run)| SelectedRun {
                heading,
                defeat_suffix: format_anonymous_defeat(view.event, worst_run),
                seed: worst_run.seed,
                lineup: worst_run.lineup,
                repeat: worst_run.repeat,
                seat: worst_run.seat,
            });
        runs_by_bot.push(selected_runs.collect_vec());
    }
    if unbeaten_rows.is_empty() {
        return Ok(runs_by_bot);
    }
    view.results
        .for_each_course(ReadMode::BySeed, |played_course, _| {
            for result in played_course.iter_results() {
                for (bot_index, seat, _) in result.iter_seated_runs() {
                    if let Some(row_index) = unbeaten_rows.remove(&bot_index) {
                        runs_by_bot[row_index].push(SelectedRun {
                            heading: "Its first run",
                            defeat_suffix: String::new(),
                            seed: played_course.id.seed,
                            lineup: result.key.lineup,
                            repeat: result.key.repeat,
                            seat,
                        });
                    }
                }
            }
            Ok(())
        })?;
    Ok(runs_by_bot)
}

fn build_feedback_run(
    view: &View<'_>,
    selected_run: &SelectedRun,
    path_filter: &PathFilter,
) -> Result<FeedbackRun> {
    const MISSING_RUN_MESSAGE: &str = "a run has gone from the results file while it was read";
    let (event, store) = (view.event, &view.results.store);
    let id = event
        .courses
        .find_by_seed(selected_run.seed)
        .context(MISSING_RUN_MESSAGE)?;
    let played_course = store.read_lineup_matches(event, id, iter::once(selected_run.lineup))?;
    let played_course = &played_course.context(MISSING_RUN_MESSAGE)?;
    let stored_match = played_course.matches.iter().find(|stored_match| {
        let key = stored_match.result.key;
        (key.lineup, key.repeat) == (selected_run.lineup, selected_run.repeat)
    });
    let stored_match = stored_match.context(MISSING_RUN_MESSAGE)?;
    let redaction_level = RedactionLevel::from_event(event);
    let mut feedback_run = FeedbackRun {
        heading: selected_run.heading,
        location: format_anonymous_location(event, played_course, selected_run),
        run: strip_run_text(
            &stored_match.result.runs
                [usize::from(selected_run.seat - selected_run.lineup.first_seat())],
        ),
        defeat_suffix: selected_run.defeat_suffix.clone(),
        replay: None,
    };
    if redaction_level == RedactionLevel::Tester {
        return Ok(feedback_run);
    }
    let course = view.results.rules.generate_course(played_course.id);
    let (unredacted_run, _) =
        view.results
            .replay_stored_run(&*course, stored_match, selected_run.seat)?;
    let is_refereed = redaction_level == RedactionLevel::Refereed;
    let filter = RunFilter::new(
        path_filter,
        if is_refereed {
            &unredacted_run.inputs
        } else {
            &[]
        },
    );
    if !is_refereed || has_arena_generated_detail(event, &unredacted_run.run.run_verdict.verdict) {
        feedback_run.run.run_verdict.detail =
            filter.redact_text(&unredacted_run.run.run_verdict.detail);
    }
    let log = unredacted_run.log.iter().map(|entry| LogEntry {
        text: filter.redact_text(&entry.text),
        ..*entry
    });
    let transcript = Transcript {
        replies: unredacted_run
            .replies
            .iter()
            .map(|reply| filter.redact_text(reply).into())
            .collect(),
        log: log.collect(),
        ..Transcript::default()
    };
    let mut trace = Trace {
        inputs: vec!["[hidden]".into(); unredacted_run.inputs.len()],
        path: unredacted_run.path.clone(),
    };
    let mut exchanges = Vec::new();
    if is_refereed {
        let empty_request = RefereeExchange {
            seat: Some(selected_run.seat),
            ..RefereeExchange::default()
        };
        exchanges.resize(unredacted_run.count_steps(), empty_request);
    } else {
        trace.inputs.clone_from(&unredacted_run.inputs);
    }
    let replayed_run = ReplayedRun::new(
        &unredacted_run.name,
        selected_run.seat,
        feedback_run.run.clone(),
        transcript,
        trace,
    );
    feedback_run.replay = (!is_refereed || !exchanges.is_empty()).then(|| Replay {
        seed: 0,
        course: course.get_drawable_course(),
        runs: vec![replayed_run],
        exchanges,
        winner_indices: Vec::new(),
        has_tester: false,
        case_bytes: None,
        is_output_rebuilt: false,
    });
    Ok(feedback_run)
}

/// Returns whether the arena generated the detail text of `verdict`. The referee writes the detail
/// of its own verdicts and faults, and a CodinGame referee also writes the detail of a timeout.
fn has_arena_generated_detail(event: &Event, verdict: &Verdict) -> bool {
    let is_codingame = event.rules.is_codingame();
    [Verdict::CRASH, Verdict::OUT_OF_MEMORY, Verdict::OVER_LIMIT].contains(verdict)
        || (*verdict == Verdict::TIMEOUT && !is_codingame)
}

/// Returns a copy of `run` without the verdict detail and the tags.
fn strip_run_text(run: &Run) -> Run {
    Run {
        run_verdict: RunVerdict::new(run.run_verdict.verdict.clone(), ""),
        tags: None,
        ..*run
    }
}

/// Formats the course number, seat and course categories. Courses are numbered from 1, which
/// reveals neither seeds nor file names.
fn format_anonymous_location(
    event: &Event,
    played_course: &PlayedCourse,
    selected_run: &SelectedRun,
) -> String {
    let index = event
        .courses
        .find_index(played_course.id.seed)
        .unwrap_or_default();
    let mut name = format!("course {}", format_thousands(index + 1));
    if event.game.seats > 1 {
        name += &format!(", seat {}", selected_run.seat);
    }
    let categories = [&played_course.metadata.style, &played_course.metadata.size];
    let category = categories
        .iter()
        .filter(|category| !category.is_empty())
        .join(", ");
    if !category.is_empty() {
        name += &format!(" ({})", sanitize_text(&category));
    }
    name
}

impl RedactionLevel {
    fn from_event(event: &Event) -> Self {
        match (event.game.is_scored, event.game.has_turns) {
            (false, _) => Self::BuiltIn,
            (true, true) => Self::Refereed,
            (true, false) => Self::Tester,
        }
    }

    fn get_notice(self) -> &'static str {
        match self {
            Self::BuiltIn => "In what the bot printed, directories and long numbers are hidden.",
            Self::Refereed => {
                "A replay has only what this bot printed. Directories, long numbers and all that the referee said are hidden."
            }
            Self::Tester => {
                "The cases are secret, so what the solver and the judge printed is left out."
            }
        }
    }
}
