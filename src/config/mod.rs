//! Converts command-line flags and TOML configs to a validated [`Plan`], so that invalid input is
//! rejected before any match is played.
//!
//! The entry type is [`EventRequest`], which holds the settings from a config
//! ([`read_ladder_config`]) or from a command's positional arguments. [`EventRequest::into_plan`]
//! overrides them with the shared [`EventFlags`] and applies the defaults. [`LadderSource`] and
//! [`KnockoutFlags`] build the requests of ladders and knockouts.

mod bots;
mod change_detection;
mod courses;
pub mod event_flags;
mod file;
mod flags;
mod from_event;
mod game_seed;
mod knockout;
mod ladder_args;
mod parameters;
mod pattern;
mod results_file;
mod resume;
mod tester;
pub mod tuning;
pub mod values;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};

pub use self::change_detection::LadderInputsState;
use self::courses::CoursePattern;
pub use self::file::{is_config, read_ladder_config};
pub use self::flags::{EventFlags, GameFlags, GeneratorFlags, LimitFlags};
pub use self::knockout::KnockoutFlags;
pub use self::ladder_args::LadderSource;
use crate::bot::{BotSource, BotSpec, assign_unique_names};
use crate::build::{CachedErrorPolicy, CodinGameJar};
use crate::engine::{CourseFile, GameChoice, KnockoutPlan, Plan};
use crate::event::{CompilerOptions, EventKind, LineupPolicy, RefereeOptions, Shard};
use crate::files::text_file::read_toml;
use crate::game::{self, GeneratorSettings, maze, racetrack};
use crate::model::MAX_COURSES;
use crate::rules::referee::tester::VerdictFormat;
use crate::stats::Sprt;
use crate::tools::LanguageTable;

pub const RESULTS_DIRECTORY: &str = "results";
const DEFAULT_COURSE_COUNT: u64 = 100;
const MAX_BOTS: usize = 1000;

/// The settings from a config or from a command's own arguments, before [`EventFlags`] override
/// them.
#[derive(Default)]
pub struct EventRequest {
    pub config_path: Option<PathBuf>,
    /// The bot and pattern arguments of a ladder without a config.
    pub bot_args: Vec<String>,
    pub game: Option<GameChoice>,
    pub generator_settings: GeneratorSettings,
    pub referee_options: RefereeOptions,
    pub compiler_options: CompilerOptions,
    pub seed: Option<u64>,
    pub course_count: Option<u64>,
    pub limits: LimitFlags,
    pub courses: Vec<PathBuf>,
    /// The patterns that were expanded to `courses`. A tester expands them again by its own rules.
    pub course_patterns: Vec<CoursePattern>,
    pub bots: Vec<BotSpec>,
    pub gauntlet: Vec<String>,
    pub lineups: Option<LineupPolicy>,
    pub shard: Option<Shard>,
    /// The `--redo` arguments, not yet resolved to bot names.
    pub redo_bots: Vec<String>,
    pub repeat_count: Option<u32>,
    pub sprt: Option<Sprt>,
    pub knockout: Option<KnockoutPlan>,
    /// The results file, if it is already determined.
    pub results_path: Option<PathBuf>,
    pub is_resumed: bool,
    /// Paths that no bot may read, in addition to the event's config, courses and results.
    pub private_files: Vec<PathBuf>,
    /// Files that matched a bot pattern but are not bots. They are reported to the user.
    pub skipped_files: Vec<PathBuf>,
}

impl EventRequest {
    pub fn from_bots(bot_args: &[String]) -> Result<Self> {
        Self::from_bots_and_opponents(bot_args, &[])
    }

    /// Parses each of `bot_args` as one bot. A Git tag pattern in `opponent_args` expands to
    /// several bots.
    pub fn from_bots_and_opponents(bot_args: &[String], opponent_args: &[String]) -> Result<Self> {
        let (mut bots, base_directory) = (Vec::new(), Path::new(""));
        for text in bot_args {
            bots.push(BotSpec::parse(text, base_directory).map_err(|error| anyhow!(error))?);
        }
        for text in opponent_args {
            bots.extend(BotSpec::parse_all(text, base_directory).map_err(|error| anyhow!(error))?);
        }
        ensure!(
            bots.len() <= MAX_BOTS,
            "{} bots are over the limit of {MAX_BOTS}",
            bots.len()
        );
        assign_unique_names(&mut bots);
        Ok(Self {
            bots,
            ..Self::default()
        })
    }

    pub fn into_plan(self, kind: EventKind, flags: &EventFlags) -> Result<Plan> {
        let mut game = flags
            .game
            .resolve_game()?
            .or(self.game)
            .unwrap_or_else(|| select_default_game(kind, &self.bots));
        for bot in &self.bots {
            validate_bot(bot, &game).map_err(|error| anyhow!(error))?;
        }
        let (paths, course_patterns) = if flags.course.is_empty() {
            (self.courses, self.course_patterns)
        } else {
            let patterns = flags
                .course
                .iter()
                .map(|text| CoursePattern::new(text, Path::new("")));
            (
                courses::expand_course_flags(&flags.course)?,
                patterns.collect(),
            )
        };
        let referee_options = flags
            .game
            .to_referee_options()
            .with_defaults(self.referee_options);
        let mut limits = flags.limits.with_fallback(self.limits);
        let mut private_files = paths.clone();
        if let GameChoice::Refereed(spec) = &game
            && let Some(detected_tester) = tester::detect_tester(spec, &course_patterns)?
        {
            private_files = detected_tester.list_private_files();
            game = GameChoice::Tester(Arc::new(
                detected_tester.into_choice(referee_options, &mut limits)?,
            ));
        }
        let courses = courses::read_course_files(&paths, &game)?;
        let is_codingame =
            matches!(&game, GameChoice::Refereed(spec) if CodinGameJar::is_named_by(spec));
        let (mut seed, mut requested_count) =
            (flags.seed.or(self.seed), flags.count.or(self.course_count));
        // A knockout sets its own seed and count, and repeats its ladder's one course.
        if let Some(game_seed) = referee_options.get_fixed_game_seed()
            && kind != EventKind::Knockout
        {
            game_seed::validate_game_seed_flags(kind, flags, is_codingame, self.sprt.is_some())?;
            (seed, requested_count) = (Some(game_seed::to_course_seed(game_seed)), Some(1));
        }
        ensure!(
            self.shard.is_none() || seed.is_some(),
            "shards must agree on their courses, so a shard needs a stated seed: set `seed` in the config, or pass --seed"
        );
        let generator_settings = flags
            .generator
            .override_settings(self.generator_settings, &game)?;
        ensure!(
            game.as_built_in().is_none() || referee_options == RefereeOptions::default(),
            "players, league, objective and ranking are settings of a refereed game; leave them out, or name a referee"
        );
        let course_count =
            resolve_course_count(requested_count, &game, &courses, self.sprt.is_some())?;
        let redo_bots = self
            .redo_bots
            .iter()
            .map(|name_argument| resolve_redo_name(name_argument, &self.bots))
            .collect::<Result<_>>()?;
        let results_path = match (
            flags.out.as_ref().or(self.results_path.as_ref()),
            &self.config_path,
        ) {
            (Some(out), _) => out.clone(),
            (None, Some(config)) if self.knockout.is_none() => {
                results_file::find_path_for_config(config, &self.bots, self.shard)?
            }
            (None, None) if !self.bot_args.is_empty() => {
                results_file::find_path_for_args(&self.bot_args, &self.bots, &game, self.shard)?
            }
            (None, _) => results_file::generate_unique_path(kind),
        };
        private_files.extend(self.private_files);
        private_files.extend(self.config_path.clone());
        private_files.extend([results_path.clone(), RESULTS_DIRECTORY.into()]);
        private_files.extend(
            results_path
                .parent()
                .filter(|_| flags.out.is_none())
                .map(Path::to_owned),
        );
        Ok(Plan {
            kind,
            generator_settings,
            referee_options,
            courses,
            seed,
            course_count,
            lineups: self.lineups,
            repeat_count: self.repeat_count.unwrap_or(1),
            limits: limits
                .resolve_limits(flags::get_default_limits(game.as_built_in(), is_codingame)),
            sandbox: !flags.game.no_sandbox,
            // `arena time` includes start-up time in its measurements.
            allows_warm_start: !flags.cold && kind != EventKind::Time,
            job_count: flags
                .jobs
                .or(is_speed_measurement(kind, &game).then_some(1)),
            bots: self.bots,
            gauntlet: self.gauntlet,
            redo_bots,
            cached_error_policy: CachedErrorPolicy::Reuse,
            shard: self.shard,
            sprt: self.sprt,
            knockout: self.knockout,
            tuning: None,
            is_resumed: self.is_resumed,
            languages: load_language_table()?,
            compiler_options: flags.game.override_compiler_options(self.compiler_options),
            config_path: self.config_path,
            bot_args: self.bot_args,
            private_files,
            game,
            results_path,
        })
    }
}

/// Returns the number of courses to play. Without `requested_count`, course files that do not
/// depend on the seed are played once each.
fn resolve_course_count(
    requested_count: Option<u64>,
    game: &GameChoice,
    files: &[CourseFile],
    has_sprt: bool,
) -> Result<u64> {
    let min_count = match game {
        GameChoice::Tester(tester) => tester.cases.len(),
        _ => files.len(),
    } as u64;
    let is_unbounded = min_count == 0 || files.iter().any(|file| file.source.is_seed_dependent());
    let count = match requested_count {
        Some(count) => count,
        None if !is_unbounded => min_count,
        None if has_sprt => MAX_COURSES,
        None => DEFAULT_COURSE_COUNT.max(min_count),
    };
    ensure!(
        count >= min_count,
        "a count of {count} would leave out some of the {min_count} course files; raise it to {min_count} or more \
         (-n, or `count` in a config), leave it out, or name fewer files"
    );
    Ok(count)
}

/// Returns whether the event measures speed, in which case runs default to one at a time. Contest
/// testers are exempt: their solvers use the whole time limit and are compared by score.
fn is_speed_measurement(kind: EventKind, game: &GameChoice) -> bool {
    let is_contest = matches!(game, GameChoice::Tester(tester) if tester.description.verdict_format == VerdictFormat::ScoreLine);
    kind == EventKind::Time && !is_contest
}

fn resolve_redo_name(name_argument: &str, bots: &[BotSpec]) -> Result<String> {
    let names: Vec<String> = bots.iter().map(BotSpec::get_name).collect();
    let source_match_index = bots
        .iter()
        .position(|bot| bot.format_spec() == name_argument);
    let bot_index = values::find_bot_by_substring(name_argument, &names)
        .or_else(|error| source_match_index.ok_or_else(|| anyhow!("--redo: {error}")))?;
    Ok(names[bot_index].clone())
}

/// Returns the game of the first bot if all `bots` are house bots, or else the default game for
/// `kind`.
fn select_default_game(kind: EventKind, bots: &[BotSpec]) -> GameChoice {
    let house_games: Option<Vec<&str>> = bots
        .iter()
        .map(|bot| {
            if let BotSource::House(house) = bot.source {
                Some(house.game)
            } else {
                None
            }
        })
        .collect();
    let default_name = if kind == EventKind::Time {
        racetrack::NAME
    } else {
        maze::NAME
    };
    let name = house_games
        .and_then(|games| games.first().copied())
        .unwrap_or(default_name);
    GameChoice::BuiltIn(game::find_game(name).expect("these games are built in"))
}

fn validate_bot(bot: &BotSpec, game: &GameChoice) -> Result<(), String> {
    match (&bot.source, game.as_built_in()) {
        (BotSource::House(house), Some(game)) if house.game != game.get_info().name => {
            Err(format!(
                "house:{} plays {1}, not {2}; choose the game {1} (--game {1}), or another bot",
                house.name,
                house.game,
                game.get_info().name
            ))
        }
        (BotSource::Path(path), _) if courses::is_course_file(path) => Err(format!(
            "{} is a course, not a bot; name a bot in its place, and courses with --course or `courses`",
            path.display()
        )),
        _ => Ok(()),
    }
}

fn load_language_table() -> Result<LanguageTable> {
    let default_path = dirs::config_dir()
        .map(|directory| directory.join("bot-arena/languages.toml"))
        .filter(|path| path.exists());
    let path = std::env::var_os("ARENA_LANGUAGES")
        .map(PathBuf::from)
        .or(default_path);
    Ok(LanguageTable::with_rows(
        path.as_deref()
            .map(read_toml)
            .transpose()?
            .unwrap_or_default(),
    ))
}
