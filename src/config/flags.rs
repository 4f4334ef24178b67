//! Defines the command-line flags that several commands share, and merges them with config values.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use clap::Args;

use super::values;
use crate::bot::BotSpec;
use crate::engine::GameChoice;
use crate::event::{CompilerOptions, GameSeed, Objective, Ranking, RefereeOptions};
use crate::game::{Game, GeneratorSettings, maze, racetrack};
use crate::model::{Limits, Seat};
use crate::rules::referee::codingame;

#[derive(Args, Default)]
pub struct EventFlags {
    #[command(flatten)]
    pub game: GameFlags,
    /// The first course's seed [default: drawn at random]
    #[arg(long, value_name = "S", allow_negative_numbers = true, value_parser = values::parse_seed)]
    pub seed: Option<u64>,
    /// How many courses to play [default: 100]
    #[arg(short = 'n', long, value_name = "N", value_parser = values::parse_course_count)]
    pub count: Option<u64>,
    /// Play these instead of generated courses: files, a directory or a pattern; may be repeated
    #[arg(long, value_name = "PATH", value_parser = values::create_path_parser())]
    pub course: Vec<PathBuf>,
    /// How many runs to play at once, at most one for each core [default: what the cores and memory allow; 1 for `time`, unless a contest scores it]
    #[arg(short, long, value_name = "N", value_parser = values::parse_job_count)]
    pub jobs: Option<usize>,
    /// The results file [default: one under results/]
    #[arg(long, value_name = "FILE", value_parser = values::create_path_parser())]
    pub out: Option<PathBuf>,
    /// Print one JSON object instead of tables
    #[arg(long)]
    pub json: bool,
    /// Start a new interpreter for each run or move of a Python program, instead of forking a warm one
    #[arg(long)]
    pub cold: bool,
    #[command(flatten)]
    pub limits: LimitFlags,
    #[command(flatten)]
    pub generator: GeneratorFlags,
}

#[derive(Args, Clone, Default)]
pub struct GameFlags {
    /// maze or racetrack
    #[arg(long, value_parser = values::parse_game)]
    pub game: Option<&'static dyn Game>,
    /// Judge by this: a referee program, a CodinGame or Topcoder jar, AtCoder's tools, or a
    /// directory with a referee.toml
    #[arg(long, value_name = "PROGRAM", conflicts_with = "game")]
    pub referee: Option<String>,
    /// Players per match, where the referee allows a choice [default: its minimum, but 2 if it
    /// allows 2]
    #[arg(long, value_name = "N", value_parser = values::parse_player_count)]
    pub players: Option<Seat>,
    /// The league of a CodinGame referee, from 1 to 19 [default: the one with the full rules, where it can be detected]
    #[arg(long, value_name = "N", value_parser = values::parse_league)]
    pub league: Option<u8>,
    /// Play one course, whose CodinGame referee gets exactly this signed 64-bit seed [default: a hash of each course's seed]
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = values::parse_game_seed)]
    pub game_seed: Option<i64>,
    /// Whether the lowest or the highest score wins, where the referee does not say [default: max, but AtCoder's tools and other score-line judges have none]
    #[arg(long, value_name = "min|max", value_parser = values::parse_objective)]
    pub objective: Option<Objective>,
    /// How the scores of a game for one player are ranked [default: relative with a contest's tester, else wins]
    #[arg(long, value_name = "wins|relative|total", value_parser = values::parse_ranking)]
    pub ranking: Option<Ranking>,
    /// More flags for the compiler of each C++ bot, such as "-O3 -march=native"
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true, value_parser = values::parse_compiler_flags)]
    pub cxxflags: Option<values::CompilerFlags>,
    /// A directory of headers for C and C++ bots, such as the AtCoder library; may be repeated
    #[arg(long, value_name = "DIR", value_parser = |text: &str| values::resolve_include_directory(text, Path::new("")))]
    pub include: Vec<PathBuf>,
    /// Run bots unconfined, with your files and network: only for bots that you trust
    #[arg(long)]
    pub no_sandbox: bool,
}

impl GameFlags {
    pub(super) fn to_referee_options(&self) -> RefereeOptions {
        RefereeOptions {
            players: self.players,
            league: self.league,
            objective: self.objective,
            ranking: self.ranking,
            game_seed: self.game_seed.map(GameSeed::Fixed),
        }
    }

    /// Returns the config's `options`, overridden by `--cxxflags` and `--include` where they are
    /// set.
    pub(super) fn override_compiler_options(
        &self,
        mut options: CompilerOptions,
    ) -> CompilerOptions {
        if let Some(flags) = &self.cxxflags {
            options.cxxflags.clone_from(&flags.0);
        }
        if !self.include.is_empty() {
            options.include.clone_from(&self.include);
        }
        options
    }

    pub(super) fn resolve_game(&self) -> Result<Option<GameChoice>> {
        let Some(referee) = &self.referee else {
            return Ok(self.game.map(GameChoice::BuiltIn));
        };
        let spec = BotSpec::parse(referee, Path::new(""))
            .map_err(|error| anyhow!("--referee: {error}"))?;
        Ok(Some(GameChoice::Refereed(Box::new(spec))))
    }
}

#[derive(Args, Clone, Copy, Default)]
#[command(next_help_heading = "Limits")]
pub struct LimitFlags {
    /// For one move, one road or one case [default: 2s a move, 10s a road or a case]
    #[arg(long, value_name = "TIME", value_parser = values::parse_time_limit)]
    pub time_limit: Option<Duration>,
    /// For all the moves of one run [default: 5min]
    #[arg(long, value_name = "TIME", value_parser = values::parse_time_limit)]
    pub run_time_limit: Option<Duration>,
    /// For a persistent bot to start, on top of its first move's time [default: 3s; 0s with a CodinGame jar]
    #[arg(long, value_name = "TIME", value_parser = values::parse_startup_time)]
    pub startup_time_limit: Option<Duration>,
    /// For a bot and all that it starts [default: 512MiB; 768MiB with a CodinGame jar; 1GiB with AtCoder's or Topcoder's tools]
    #[arg(long, value_name = "SIZE", value_parser = values::parse_memory_limit)]
    pub memory_limit: Option<u64>,
}

impl LimitFlags {
    /// Returns these limits, with each unset limit taken from `fallback`.
    pub(super) fn with_fallback(self, fallback: Self) -> Self {
        Self {
            time_limit: self.time_limit.or(fallback.time_limit),
            run_time_limit: self.run_time_limit.or(fallback.run_time_limit),
            startup_time_limit: self.startup_time_limit.or(fallback.startup_time_limit),
            memory_limit: self.memory_limit.or(fallback.memory_limit),
        }
    }

    /// Returns the effective limits, with each unset limit taken from the game's `defaults`.
    pub fn resolve_limits(self, defaults: Limits) -> Limits {
        let time = self.time_limit.unwrap_or(defaults.time);
        Limits {
            time,
            // The default run time limit is raised to at least the per-move time limit.
            run_time: self.run_time_limit.unwrap_or(defaults.run_time.max(time)),
            startup_time: self.startup_time_limit.unwrap_or(defaults.startup_time),
            memory: self.memory_limit.unwrap_or(defaults.memory),
        }
    }
}

/// Returns the default limits of `game`, which is `None` for a refereed game.
pub(super) fn get_default_limits(game: Option<&dyn Game>, is_codingame: bool) -> Limits {
    match game {
        Some(game) => Limits {
            time: game.get_info().time_limit,
            ..Limits::DEFAULT
        },
        None if is_codingame => codingame::BOT_LIMITS,
        None => Limits::DEFAULT,
    }
}

#[derive(Args, Default)]
#[command(next_help_heading = "Generated courses")]
pub struct GeneratorFlags {
    /// A maze's rows and columns: a number, or a range [default: 5-30]
    #[arg(long, value_parser = values::parse_maze_size)]
    pub size: Option<maze::SizeRange>,
    /// Maze styles, separated by commas [default: corridors,loops,rooms,caves]
    #[arg(long, value_delimiter = ',', value_parser = values::parse_maze_style)]
    pub style: Vec<maze::MazeStyle>,
    /// Where bots start in a maze: anywhere, or far from the door [default: anywhere]
    #[arg(long, value_name = "WHERE", value_parser = values::parse_start_region)]
    pub starts: Option<maze::StartRegion>,
    /// A road's rows [default: 300]
    #[arg(long, value_name = "ROWS", value_parser = values::parse_road_length)]
    pub length: Option<racetrack::RoadLength>,
}

impl GeneratorFlags {
    pub fn override_settings(
        &self,
        mut settings: GeneratorSettings,
        game: &GameChoice,
    ) -> Result<GeneratorSettings> {
        let is_game = |name| {
            game.as_built_in()
                .is_some_and(|game| game.get_info().name == name)
        };
        ensure!(
            is_game(maze::NAME)
                || (self.size.is_none() && self.style.is_empty() && self.starts.is_none()),
            "--size, --style and --starts shape mazes; leave them out, or choose the game maze"
        );
        ensure!(
            is_game(racetrack::NAME) || self.length.is_none(),
            "--length shapes roads; leave it out, or choose the game racetrack"
        );
        settings.maze.size = self.size.unwrap_or(settings.maze.size);
        settings.maze.styles = self
            .style
            .clone()
            .try_into()
            .unwrap_or(settings.maze.styles);
        settings.maze.starts = self.starts.unwrap_or(settings.maze.starts);
        settings.racetrack.length = self.length.unwrap_or(settings.racetrack.length);
        Ok(settings)
    }
}
