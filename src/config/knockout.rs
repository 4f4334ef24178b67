//! Builds the [`Plan`] of a knockout from the results of a finished ladder.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{
    EventFlags, EventRequest, GameFlags, from_event, ladder_args, read_ladder_config, values,
};
use crate::analysis::{Results, Standings};
use crate::bot::{BotSource, BotSpec};
use crate::engine::{KnockoutPlan, Plan, generate_random_seed};
use crate::event::{Event, EventKind, Knockout, MAX_ENTRANTS, Participant, TIEBREAK_COURSE_COUNT};
use crate::model::{MAX_COURSES, format_count, format_thousands, quote_text};

const DEFAULT_ENTRANT_COUNT: usize = 8;
const DEFAULT_SERIES_COURSE_COUNT: u64 = 20;

#[derive(Args)]
pub struct KnockoutFlags {
    /// How many of the ladder's best take part, from 2 to 64 [default: 8, or all if they are fewer]
    #[arg(long, value_name = "N", value_parser = parse_entrant_count)]
    top: Option<usize>,
    /// Let house bots take part too
    #[arg(long)]
    house: bool,
    /// The first course's seed [default: drawn, so that no course is one of the ladder's]
    #[arg(long, value_name = "S", value_parser = values::parse_seed)]
    seed: Option<u64>,
    /// How many courses each series plays [default: 20, or each of the ladder's course files]
    #[arg(short = 'n', long, value_name = "N", value_parser = values::parse_course_count)]
    count: Option<u64>,
    /// How many runs to play at once, at most one for each core [default: what the cores and memory allow]
    #[arg(short, long, value_name = "N", value_parser = values::parse_job_count)]
    jobs: Option<usize>,
    /// A new file for the knockout's results [default: one under results/]
    #[arg(long, value_name = "FILE", value_parser = values::create_path_parser())]
    out: Option<PathBuf>,
    /// Start a new interpreter for each run or move of a Python program, instead of forking a warm one
    #[arg(long)]
    cold: bool,
    /// Run bots unconfined; only if the ladder did
    #[arg(long)]
    no_sandbox: bool,
}

fn parse_entrant_count(text: &str) -> Result<usize, String> {
    text.parse()
        .ok()
        .filter(|count| (2..=MAX_ENTRANTS).contains(count))
        .ok_or_else(|| format!("give a number from 2 to {MAX_ENTRANTS}"))
}

impl KnockoutFlags {
    pub fn into_plan(self, results: &Results) -> Result<Plan> {
        let ladder = &results.event;
        let standings = compute_final_standings(results)?;
        // A results file is untrusted input, so only `--no-sandbox` can disable the sandbox.
        ensure!(
            ladder.sandbox || self.no_sandbox,
            "the ladder was played with no sandbox; if you trust its bots, pass --no-sandbox here too"
        );
        ensure!(
            !ladder.sandbox || !self.no_sandbox,
            "the ladder was played in the sandbox, and so is its knockout; leave out --no-sandbox"
        );
        let (entrants, mut knockout) = self.select_entrants(ladder, &standings)?;
        let course_count = knockout.get_total_course_count();
        ensure!(
            course_count <= MAX_COURSES,
            "the rounds would take over {} courses in all; give a lower -n",
            format_thousands(MAX_COURSES)
        );
        let events = results.store.read_events()?;
        let overlaps_stored_seeds = |seed: u64| {
            let seeds = seed..=seed + course_count - 1;
            events
                .iter()
                .any(|event| has_overlapping_seeds(event, &seeds))
        };
        let mut seed = self.seed.unwrap_or_else(generate_random_seed);
        while self.seed.is_none() && overlaps_stored_seeds(seed) {
            seed = generate_random_seed();
        }
        knockout.reuses_ladder_courses =
            overlaps_stored_seeds(seed) || ladder.rules.get_fixed_game_seed().is_some();

        let mut request = build_request(results, &entrants)?;
        request.course_count = Some(course_count.max(ladder.courses.sources.len() as u64));
        request.knockout = Some(KnockoutPlan {
            knockout,
            ladder: ladder.clone(),
            is_seed_random: self.seed.is_none(),
        });
        let flags = EventFlags {
            game: GameFlags {
                no_sandbox: self.no_sandbox,
                ..GameFlags::default()
            },
            seed: Some(seed),
            jobs: self.jobs,
            out: self.out,
            cold: self.cold,
            ..EventFlags::default()
        };
        request.into_plan(EventKind::Knockout, &flags)
    }

    /// Returns the entrants in rank order, and the knockout's settings. Equal ranks are ordered by
    /// a hash of the bot's name and the ladder's seed, so that neither alphabetical order nor
    /// rerunning the command favours a bot.
    fn select_entrants<'a>(
        &self,
        ladder: &'a Event,
        standings: &Standings,
    ) -> Result<(Vec<&'a Participant>, Knockout)> {
        let ranked_participants = ladder.participants.iter().zip(&standings.bots);
        let (mut candidates, house_bots): (Vec<_>, Vec<_>) = ranked_participants
            .filter_map(|(participant, standing)| Some((standing.rank?, participant)))
            .partition(|(_, participant)| self.house || !participant.source.starts_with("house:"));
        candidates.sort_by_key(|&(rank, participant)| {
            let tiebreak_hash = xxh3_64_with_seed(participant.name.as_bytes(), ladder.courses.seed);
            (rank, tiebreak_hash)
        });
        let candidate_count = candidates.len();
        let entrant_count = self
            .top
            .unwrap_or(candidate_count.clamp(2, DEFAULT_ENTRANT_COUNT));
        let (house_bot_note, suggestion) = match (house_bots.is_empty(), candidate_count) {
            (true, ..2) => ("", "add bots to the ladder"),
            (true, _) => ("", "give a lower --top"),
            (false, ..2) => (" beside its house bots", "let those in with --house"),
            (false, _) => (
                " beside its house bots",
                "give a lower --top, or let those in with --house",
            ),
        };
        ensure!(
            entrant_count <= candidate_count,
            "the ladder has {}{house_bot_note}, too few for a knockout of {entrant_count}; {suggestion}",
            format_count(candidate_count, "playable bot")
        );
        let (entrants, eliminated_bots) = candidates.split_at(entrant_count);
        let last_rank = entrants[entrant_count - 1].0;
        let excluded_tied_bots = eliminated_bots
            .iter()
            .filter(|&&(rank, _)| rank == last_rank);
        let sources = &ladder.courses.sources;
        let file_count = sources[0].file.is_some().then_some(sources.len() as u64);
        let fixed_count = file_count.or(ladder.rules.get_fixed_game_seed().map(|_| 1));
        let knockout = Knockout {
            series_course_count: self
                .count
                .or(fixed_count)
                .unwrap_or(DEFAULT_SERIES_COURSE_COUNT),
            tiebreak_course_count: TIEBREAK_COURSE_COUNT,
            ranks: entrants.iter().map(|&(rank, _)| rank).collect(),
            excluded_tied_bots: excluded_tied_bots
                .map(|(_, participant)| participant.name.clone())
                .collect(),
            excluded_house_bot_count: house_bots.len(),
            reuses_ladder_courses: false,
        };
        Ok((
            entrants
                .iter()
                .map(|&(_, participant)| participant)
                .collect(),
            knockout,
        ))
    }
}

fn compute_final_standings(results: &Results) -> Result<Standings> {
    let (event, results_path) = (&results.event, results.store.path().display());
    ensure!(
        event.kind == EventKind::Ladder,
        "{results_path} holds a {}; name the results of a ladder",
        event.kind
    );
    ensure!(
        event.shard.is_none_or(|shard| shard.shard_count == 1),
        "{results_path} holds only one shard of the ladder; join the shards with `arena merge` first"
    );
    let standings = results.compute_standings()?;
    ensure!(
        event.is_finished_at(standings.course_count),
        "the ladder in {results_path} is unfinished; run its command again first"
    );
    Ok(standings)
}

fn has_overlapping_seeds(event: &Event, seeds: &RangeInclusive<u64>) -> bool {
    event.courses.seed <= *seeds.end() && *seeds.start() <= event.courses.get_last_seed()
}

/// Reads the ladder's config or stored arguments again. Returns the resulting request and the
/// working directory in which the ladder was started.
fn reload_ladder(results: &Results) -> Result<(EventRequest, PathBuf)> {
    let (ladder, store) = (&results.event, &results.store);
    let results_path = store.path().display();
    if let Some(ladder_arguments) = &ladder.ladder_arguments {
        let directory = store.resolve_relative_path(&ladder_arguments.working_directory).with_context(|| {
            format!("the directory where the ladder in {results_path} was played is gone; run the ladder again first")
        })?;
        let ladder_request = ladder_args::build_request(&ladder_arguments.args, &directory, &[])
            .context("the ladder's bots cannot be found; put them back, or run the ladder again")?;
        return Ok((ladder_request, directory));
    }
    let stored_config_path = ladder.config.as_ref().with_context(|| {
        format!("{results_path} does not name its config, which says how to run the bots; run the ladder again first")
    })?;
    let config = store.resolve_relative_path(stored_config_path).with_context(|| {
        format!(
            "the ladder's config, which says how to run the bots, is no longer at {} from the directory of {results_path}; \
             put it back, or run the ladder again first",
            stored_config_path.display()
        )
    })?;
    let directory =
        config.with_file_name(ladder.base_directory.as_deref().unwrap_or(Path::new(".")));
    // A referee in the flags makes the config's `game` key optional.
    let flags = GameFlags {
        referee: Some(ladder.game.name.clone()),
        ..GameFlags::default()
    };
    let ladder_request = read_ladder_config(&config, &flags).context(
        "the ladder's config cannot be followed; put back what it names, or fix it and run the ladder again",
    )?;
    Ok((ladder_request, directory))
}

/// Builds the knockout's request for `entrants`. The bot specs come from the ladder's config. All
/// other settings come from the stored event, since flags may have overridden the config.
fn build_request(results: &Results, entrants: &[&Participant]) -> Result<EventRequest> {
    let (ladder, store) = (&results.event, &results.store);
    let (ladder_request, directory) = reload_ladder(results)?;
    let source_description = ladder_request
        .config_path
        .as_ref()
        .map_or("its command".into(), |config| config.display().to_string());
    let (mut bots, mut remaining_bots) = (Vec::new(), ladder_request.bots);
    for participant in entrants {
        let bot_index = remaining_bots
            .iter()
            .position(|bot| bot.get_name() == participant.name);
        let bot_index = bot_index.with_context(|| {
            format!(
                "{} was ranked from {}, but {source_description} no longer finds it; put it back, or run the ladder again without it",
                quote_text(&participant.name),
                quote_text(&participant.source),
            )
        })?;
        bots.push(remaining_bots.swap_remove(bot_index));
    }
    let mut private_files = list_non_entrant_paths(&remaining_bots, &bots);
    private_files.push(store.path().to_owned());

    let game = from_event::restore_game(ladder, ladder_request.game, &directory)
        .context("the ladder's referee is gone; put it back, or run the ladder again")?;
    let mut request = from_event::restore_request(ladder, &directory);
    if ladder.game.seats == 1 && game.as_built_in().is_none() {
        request.referee_options.ranking = Some(ladder.game.ranking);
    }
    Ok(EventRequest {
        game: Some(game),
        config_path: ladder_request.config_path,
        bots,
        private_files,
        ..request
    })
}

/// Returns the paths of `non_entrants`, except those that contain or are inside a path of one of
/// `entrants`.
fn list_non_entrant_paths(non_entrants: &[BotSpec], entrants: &[BotSpec]) -> Vec<PathBuf> {
    let paths = entrants.iter().flat_map(|bot| bot.source.list_paths());
    let entrant_paths = paths.collect_vec();
    non_entrants
        .iter()
        .filter(|bot| !matches!(bot.source, BotSource::Command { .. }))
        .flat_map(|bot| bot.source.list_paths())
        .filter(|path| {
            !entrant_paths.iter().any(|entrant_path| {
                entrant_path.starts_with(path) || path.starts_with(entrant_path)
            })
        })
        .collect()
}
