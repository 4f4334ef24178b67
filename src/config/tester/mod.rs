//! Detects whether `--referee` specifies a tester, and resolves the tester's cases, objective and
//! limits.
//!
//! [`detect_tester`] returns a [`DetectedTester`], whose `TesterSettings` come from a
//! `referee.toml` or from a preset. [`DetectedTester::into_choice`] merges them with the user's
//! options and any Kattis package into the engine's [`TesterChoice`].

mod answers;
mod cases;
mod file;
mod kattis;
mod presets;
mod selection;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use itertools::Itertools;

use self::answers::AnswerLocation;
use self::kattis::{KattisPackage, PackageCases};
use super::LimitFlags;
use super::courses::CoursePattern;
use crate::bot::{BotSource, BotSpec};
use crate::build::TesterOrigin;
use crate::engine::{CaseFile, TesterChoice, reject_other_objective, require_objective};
use crate::event::{Objective, RefereeOptions};
use crate::files::text_file::TextFile;
use crate::rules::referee::tester::{
    CommandRole, Placeholder, SolverConnection, TesterDescription, VerdictFormat,
};

pub(super) use self::cases::is_case_or_answer;

const FILE_NAME: &str = "referee.toml";
/// Default time limit per case, equal to the limit per road. Contests typically allow 2 to 10 s.
const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(10);

/// A tester's configuration, before the user's options are applied.
pub struct DetectedTester {
    name: String,
    source: PathBuf,
    origin: TesterOrigin,
    settings: TesterSettings,
    /// The course files that the user specified, which replace `settings.cases`.
    course_files: Vec<PathBuf>,
}

/// The parsed contents of a `referee.toml`.
struct TesterSettings {
    description: TesterDescription,
    /// The files that match the `cases` key.
    cases: Vec<PathBuf>,
    /// The files that match the `exclude_cases` key.
    excluded_files: Vec<PathBuf>,
    answers: AnswerLocation,
    objective: Option<Objective>,
    limits: LimitFlags,
}

/// Returns the tester that `spec` refers to, or `None` for any other kind of referee. If
/// `course_patterns` is not empty, the tester's own cases need not exist.
pub fn detect_tester(
    spec: &BotSpec,
    course_patterns: &[CoursePattern],
) -> Result<Option<DetectedTester>> {
    let BotSource::Path(path) = &spec.source else {
        return Ok(None);
    };
    let (directory, config_path) = match path.parent() {
        Some(directory)
            if path.is_file()
                && path
                    .extension()
                    .is_some_and(|extension| extension == "toml") =>
        {
            (directory, path.clone())
        }
        _ => (path.as_path(), path.join(FILE_NAME)),
    };
    let (origin, text) = if config_path.is_file() {
        let origin = TesterOrigin::Directory(Path::new(".").join(directory));
        (origin, TextFile::read(&config_path)?)
    } else if let Some((origin, text)) = presets::detect_preset(path)? {
        let path = config_path;
        (origin, TextFile { path, text })
    } else {
        return Ok(None);
    };
    ensure!(
        spec.parameters.is_empty(),
        "{} takes no arguments or variables; put them in the commands of a referee.toml",
        path.display()
    );
    let origin_spec = BotSpec::new(BotSource::Path(origin.get_path().to_owned()));
    let settings = file::parse_tester_settings(&text, directory, !course_patterns.is_empty())?;
    let course_files =
        find_course_files(course_patterns, &settings).map_err(|error| anyhow!(error))?;
    Ok(Some(DetectedTester {
        name: spec.name.clone().unwrap_or_else(|| origin_spec.get_name()),
        source: path.clone(),
        settings,
        course_files,
        origin,
    }))
}

fn find_course_files(
    patterns: &[CoursePattern],
    settings: &TesterSettings,
) -> Result<Vec<PathBuf>, String> {
    let files: Vec<_> = patterns
        .iter()
        .map(selection::find_files)
        .flatten_ok()
        .try_collect()?;
    for pattern in patterns {
        let alternative = "name each file";
        selection::reject_unlisted_nested_cases(
            pattern,
            &files,
            &settings.excluded_files,
            alternative,
        )?;
    }
    Ok(files)
}

impl DetectedTester {
    /// Returns the paths that no bot may read: the tester's files and all cases and answers,
    /// including those that are not played.
    pub fn list_private_files(&self) -> Vec<PathBuf> {
        let mut files = self.list_case_files();
        let answers = files.iter().flat_map(|case| {
            [
                cases::find_adjacent_answer(case),
                self.settings.answers.find_answer(case),
            ]
        });
        files.extend(answers.flatten().dedup().collect_vec());
        files.extend([self.source.clone(), self.origin.get_path().to_owned()]);
        files
    }

    fn list_case_files(&self) -> Vec<PathBuf> {
        [
            &self.settings.cases[..],
            &self.settings.excluded_files,
            &self.course_files,
        ]
        .concat()
    }

    /// Applies the user's `options` and selects the cases. Each unset limit in `limits` is set to
    /// the tester's value.
    pub fn into_choice(
        self,
        options: RefereeOptions,
        limits: &mut LimitFlags,
    ) -> Result<TesterChoice> {
        let source = self.source.display();
        ensure!(
            options.league.is_none() && options.players.is_none_or(|players| players == 1),
            "{source} judges one solver at a time, and has no leagues; leave out --players and --league"
        );
        let known_cases = self.list_case_files();
        let TesterSettings {
            mut description,
            answers: answer_location,
            ..
        } = self.settings;
        reject_other_objective(&source, self.settings.objective, options.objective)?;
        let mut objective = self.settings.objective.or(options.objective);
        ensure!(
            description.max_score.is_none() || objective != Some(Objective::Min),
            "{source} has a `max_score`, which needs the objective max; remove one of the two"
        );
        let accepts_case_files = description.get_solver_connection() == SolverConnection::Batch
            || description.has_judge_placeholder(Placeholder::Input)
            || description.get_command(CommandRole::Generate).is_some()
            || !description.has_judge_placeholder(Placeholder::Seed);
        ensure!(
            accepts_case_files || self.course_files.is_empty(),
            "{source} makes its own case from each seed; leave course files out, and choose cases with --seed and -n"
        );
        let mut files = if self.course_files.is_empty() {
            self.settings.cases
        } else {
            self.course_files
        };
        *limits = limits.with_fallback(self.settings.limits);

        let directory = self.origin.get_path();
        let mut warnings = Vec::new();
        let package = (description.verdict_format == VerdictFormat::Kattis)
            .then(|| KattisPackage::read_package(directory, &files, &description));
        let package = package.transpose()?;
        if let Some(package) = &package {
            warnings.extend(package.retain_cases(&mut files)?);
            if let Some(metadata) = &package.metadata {
                reject_other_objective(metadata.path.display(), metadata.objective, objective)?;
                objective = objective.or(metadata.objective);
                description.output_limit = metadata.output_limit;
                *limits = limits.with_fallback(metadata.limits);
            }
            if limits.time_limit.is_none() {
                warnings.extend(package.check_missing_time_limit()?);
            }
        }
        limits.time_limit.get_or_insert(DEFAULT_TIME_LIMIT);
        if !matches!(self.origin, TesterOrigin::Jar(_)) {
            objective = Some(require_objective(
                &source,
                objective,
                description.verdict_format,
            )?);
        }

        let inputs = cases::select_inputs(&files, &answer_location)?;
        let mut package_cases = match &package {
            Some(package) => package.read_case_settings(&inputs)?,
            None => PackageCases::default(),
        };
        kattis::add_arguments_placeholder(&mut description, &package_cases)?;
        let uses_answers = description.has_judge_placeholder(Placeholder::Answer);
        let answers = if uses_answers {
            cases::find_answers(&inputs, &known_cases, &answer_location, directory)?
        } else {
            vec![None; inputs.len()]
        };
        cases::reject_answers_without_input(&inputs)?;
        let has_undeclared_answers = uses_answers
            && !matches!(answer_location, AnswerLocation::Disabled)
            && answers.iter().all(Option::is_none);
        if has_undeclared_answers {
            warnings.push(
                "no case has an answer beside it (NAME.ans), so {answer} is an empty file".into(),
            );
        }
        let cases = inputs.into_iter().zip(answers).map(|(input, answer)| {
            let settings = package_cases.settings.remove(&input).unwrap_or_default();
            CaseFile::open(input, answer, settings)
        });
        Ok(TesterChoice {
            cases: cases.try_collect()?,
            name: self.name,
            source: self.source,
            origin: self.origin,
            description,
            objective,
            aggregation: package_cases.aggregation,
            has_undeclared_answers,
            warnings,
        })
    }
}
