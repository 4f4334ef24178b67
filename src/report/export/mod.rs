//! Exports runs, standings, knockout placements and tuned parameters as JSON Lines or CSV.
//!
//! The entry points are the `export_*` functions, which take an [`ExportFormat`]. Each function
//! passes its rows to an `ExportWriter`, which writes JSON directly and buffers CSV in a
//! `CsvSpool`.

mod parameters;
mod placements;
mod spreadsheet;
mod tag_columns;

use std::collections::BTreeSet;
use std::io::Write;

use anyhow::Result;
use csv::{QuoteStyle, WriterBuilder};
use serde::Serialize;

pub use self::parameters::export_parameters;
pub use self::placements::export_placements;
use self::spreadsheet::{CsvSpool, escape_csv_cell};
use self::tag_columns::TagColumns;
use super::json;
use super::view::columns::{self, TableCell};
use super::view::{View, metrics};
use crate::analysis::Results;
use crate::model::{BotTags, Reply, Seat, TagList};
use crate::store::ReadMode;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum ExportFormat {
    #[value(alias = "json")]
    Jsonl,
    Csv,
}

const RUN_COLUMNS: [&str; 11] = [
    "bot", "seed", "seat", "verdict", "detail", "moves", "par", "replies", "cpu_ms", "wall_ms",
    "peak_kib",
];

#[derive(Serialize)]
struct RunRecord<'a> {
    bot: &'a str,
    seed: u64,
    seat: Seat,
    verdict: &'a str,
    detail: &'a str,
    moves: u32,
    par: Option<u32>,
    replies: &'a [Reply],
    cpu_ms: f64,
    wall_ms: f64,
    peak_kib: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    score: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    opponent: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    repeat: Option<u32>,
    /// Bot names in seat order. Present only if the match has three or more seats.
    #[serde(skip_serializing_if = "Option::is_none")]
    lineup: Option<Vec<&'a str>>,
    /// Path of the course file. Present only in a scored game.
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<&'a str>,
    /// Parameter values of the tuned bot, formatted as `A=1 B=0.5`. Empty for its opponents.
    #[serde(skip_serializing_if = "Option::is_none")]
    values: Option<String>,
    /// A string, since a JSON reader may round a 64-bit integer.
    #[serde(skip_serializing_if = "Option::is_none")]
    game_seed: Option<String>,
    /// Number of attempts. Present only if a host error invalidated an earlier attempt. Not
    /// exported to CSV.
    #[serde(skip_serializing_if = "Option::is_none")]
    attempts: Option<u8>,
    /// Course tags reported by the referee.
    #[serde(skip_serializing_if = "TagList::is_empty")]
    tags: &'a TagList,
    /// Course tags reported by the bot in this run.
    #[serde(skip_serializing_if = "TagList::is_empty")]
    bot_tags: &'a TagList,
    #[serde(skip_serializing_if = "TagList::is_empty")]
    figures: &'a TagList,
}

pub fn export_runs(out: &mut dyn Write, results: &Results, format: ExportFormat) -> Result<()> {
    let event = &results.event;
    let is_refereed = event.game.is_scored;
    let has_opponent = is_refereed && event.game.seats == 2;
    let is_multiplayer = event.get_lineup_size() > 2;
    let has_files = is_refereed && event.courses.has_file_sources();
    let optional_columns = [
        ("score", is_refereed),
        ("opponent", has_opponent),
        ("repeat", event.repeats > 1),
        ("lineup", is_multiplayer),
        ("file", has_files),
        ("values", event.tuning.is_some()),
        ("game_seed", event.rules.is_codingame()),
    ];
    let extra_columns = optional_columns
        .into_iter()
        .filter(|&(_, is_enabled)| is_enabled)
        .map(|(name, _)| name);
    let tag_columns = match format {
        ExportFormat::Csv => TagColumns::from_results(results)?,
        ExportFormat::Jsonl => TagColumns::default(),
    };
    let tag_titles = tag_columns.list_titles();
    let rounds = results.store.read_tuning_rounds(event)?;
    let empty_tags = BotTags::default();
    let mut export_writer = ExportWriter::open(
        out,
        format,
        RUN_COLUMNS
            .into_iter()
            .chain(extra_columns)
            .chain(tag_titles.iter().map(String::as_str)),
    )?;
    let get_bot_name = |bot: usize| event.participants[bot].name.as_str();
    results.for_each_course(ReadMode::WithTranscripts, |played_course, _| {
        let mut runs = Vec::new();
        for stored_match in &played_course.matches {
            let key = stored_match.result.key;
            for ((bot, seat, run), transcript) in stored_match
                .result
                .iter_seated_runs()
                .zip(&stored_match.transcripts)
            {
                // Select by seat, because the opponent may be another instance of the same bot.
                let mut seated_runs = stored_match.result.iter_seated_runs();
                let opponent = seated_runs
                    .find(|other| other.1 != seat)
                    .map(|(other, ..)| get_bot_name(other));
                runs.push((
                    (get_bot_name(bot), seat, opponent, key.repeat),
                    run,
                    transcript,
                    event.tuning.as_ref().map(|tuning| {
                        let values = tuning.get_bot_values(
                            &rounds,
                            bot,
                            key.course.seed - event.courses.seed,
                        );
                        tuning.format_values(&values.unwrap_or_default())
                    }),
                    &stored_match.result,
                ));
            }
        }
        let game_seed = event.rules.get_game_seed(played_course.id.seed);
        let referee_tags = TagList::from(&played_course.metadata.tags);
        runs.sort_by_key(|&(sort_key, ..)| sort_key);
        for ((bot, seat, opponent, repeat), run, transcript, values, result) in runs {
            let reported_tags = run.tags.as_deref().unwrap_or(&empty_tags);
            let record = RunRecord {
                bot,
                seed: played_course.id.seed,
                seat,
                verdict: run.run_verdict.verdict.as_str(),
                detail: &run.run_verdict.detail,
                moves: run.move_count,
                par: run.par,
                replies: &results.store.read_transcript(transcript)?.replies,
                cpu_ms: run.usage.cpu_time.as_micros() as f64 / 1e3,
                wall_ms: run.usage.wall_time.as_micros() as f64 / 1e3,
                peak_kib: run.usage.peak_kib,
                score: run.score,
                opponent: opponent.filter(|_| has_opponent),
                repeat: (event.repeats > 1).then_some(repeat + 1),
                lineup: is_multiplayer.then(|| {
                    result
                        .key
                        .lineup
                        .iter_bot_indices()
                        .map(get_bot_name)
                        .collect()
                }),
                file: event
                    .courses
                    .get_file_path(played_course.id.seed)
                    .filter(|_| has_files),
                values,
                game_seed: game_seed.map(|seed| seed.to_string()),
                attempts: (result.attempt_count > 1).then_some(result.attempt_count),
                tags: &referee_tags,
                bot_tags: &reported_tags.course,
                figures: &reported_tags.figures,
            };
            export_writer.write_row(&record, || {
                let tags = tag_columns.format_cells([record.tags, record.bot_tags, record.figures]);
                record.to_csv_cells(is_refereed).chain(tags)
            })?;
        }
        Ok(())
    })?;
    export_writer.finish_export()
}

impl RunRecord<'_> {
    fn to_csv_cells(&self, is_refereed: bool) -> impl Iterator<Item = String> {
        let cells = [
            escape_csv_cell(self.bot),
            self.seed.to_string(),
            self.seat.to_string(),
            escape_csv_cell(self.verdict),
            escape_csv_cell(self.detail),
            self.moves.to_string(),
            self.par.map(|par| par.to_string()).unwrap_or_default(),
            escape_csv_cell(&self.replies.join(" ")),
            self.cpu_ms.to_string(),
            self.wall_ms.to_string(),
            self.peak_kib.to_string(),
        ];
        let score = is_refereed.then(|| {
            self.score
                .map(|score| score.to_string())
                .unwrap_or_default()
        });
        cells
            .into_iter()
            .chain(score)
            .chain(self.opponent.map(escape_csv_cell))
            .chain(self.repeat.map(|repeat| repeat.to_string()))
            .chain(
                self.lineup
                    .as_ref()
                    .map(|bots| escape_csv_cell(&bots.join(" "))),
            )
            .chain(self.file.map(escape_csv_cell))
            .chain(self.values.as_deref().map(escape_csv_cell))
            .chain(self.game_seed.clone())
    }
}

pub fn export_standings(out: &mut dyn Write, view: &View<'_>, format: ExportFormat) -> Result<()> {
    let verdicts: BTreeSet<&str> = view
        .bots
        .iter()
        .flat_map(|bot| bot.verdicts.keys().copied())
        .collect();
    let titles = columns::CSV_BASE_COLUMNS.iter().map(|&(title, _)| title);
    let trailing_columns = columns::list_trailing_csv_columns(view);
    let figure_names: Vec<&str> = metrics::list_figure_names(view)
        .take(metrics::MAX_EXPORTED_COLUMNS)
        .collect();
    let figure_titles: Vec<String> = figure_names
        .iter()
        .map(|name| format!("{}{name}", tag_columns::FIGURES_PREFIX))
        .collect();
    let mut export_writer = ExportWriter::open(
        out,
        format,
        titles
            .chain(verdicts.iter().copied())
            .chain(trailing_columns.iter().map(|&(title, _)| title))
            .chain(figure_titles.iter().map(String::as_str)),
    )?;
    for bot in &view.bots {
        let leading_cells = columns::CSV_BASE_COLUMNS
            .iter()
            .map(|(_, get_cell)| get_cell(bot));
        let verdict_counts = verdicts
            .iter()
            .map(|verdict| TableCell::Count(bot.verdicts.get(verdict).copied().or(Some(0))));
        let figure_means = figure_names
            .iter()
            .map(|name| TableCell::Number(bot.figures.get(name).copied()));
        let trailing_columns = trailing_columns.iter().map(|(_, get_cell)| get_cell(bot));
        let cells = leading_cells
            .chain(verdict_counts)
            .chain(trailing_columns)
            .chain(figure_means);
        export_writer.write_row(bot, || cells.map(format_table_cell))?;
    }
    export_writer.finish_export()
}

/// Formats `value` as a CSV cell. Numbers have the same representation as in JSON.
fn format_table_cell(value: TableCell<'_>) -> String {
    match value {
        TableCell::Text(text) => text.map(escape_csv_cell),
        TableCell::Count(count) => count.map(|count| count.to_string()),
        TableCell::Number(number) => number
            .and_then(serde_json::Number::from_f64)
            .map(|number| number.to_string()),
    }
    .unwrap_or_default()
}

/// Formats a header cell, quoting and escaping `text` only if it contains special characters. A
/// header may contain a name chosen by a bot.
fn format_csv_header(text: &str) -> String {
    let can_omit_quotes = text
        .chars()
        .all(|character| character.is_alphanumeric() || "_.".contains(character));
    if can_omit_quotes {
        text.to_owned()
    } else {
        format!("\"{}\"", escape_csv_cell(text).replace('"', "\"\""))
    }
}

/// Writes rows to an output stream as JSON Lines or CSV.
enum ExportWriter<'a> {
    JsonLines(&'a mut dyn Write),
    Csv(Box<csv::Writer<CsvSpool>>, &'a mut dyn Write),
}

impl<'a> ExportWriter<'a> {
    fn open<'b>(
        out: &'a mut dyn Write,
        format: ExportFormat,
        header: impl Iterator<Item = &'b str>,
    ) -> Result<Self> {
        if format == ExportFormat::Jsonl {
            return Ok(Self::JsonLines(out));
        }
        let mut spool = CsvSpool::new();
        writeln!(
            spool,
            "{}",
            header.map(format_csv_header).collect::<Vec<_>>().join(",")
        )?;
        // Quoting keeps text in one cell in spreadsheets that also split at semicolons or spaces.
        let writer = WriterBuilder::new()
            .quote_style(QuoteStyle::NonNumeric)
            .from_writer(spool);
        Ok(Self::Csv(Box::new(writer), out))
    }

    /// Writes `row` as JSON, or the result of `cells` as a CSV record.
    fn write_row<I>(&mut self, row: &impl Serialize, cells: impl FnOnce() -> I) -> Result<()>
    where
        I: IntoIterator<Item = String>,
    {
        match self {
            Self::JsonLines(out) => json::write_json_line(out, row)?,
            Self::Csv(writer, _) => writer.write_record(cells())?,
        }
        Ok(())
    }

    fn finish_export(self) -> Result<()> {
        match self {
            Self::JsonLines(out) => out.flush()?,
            Self::Csv(writer, out) => writer
                .into_inner()
                .map_err(|error| error.into_error())?
                .copy_to(out)?,
        }
        Ok(())
    }
}
