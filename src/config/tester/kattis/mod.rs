//! Applies the settings of a Kattis problem package, and rejects those that are not supported.
//!
//! The entry type is [`KattisPackage`]. It combines the [`PackageMetadata`] from `problem.yaml`
//! with the configuration of each [`TestGroup`] to produce [`PackageCases`]: the validator
//! arguments and the scoring of each case.

mod group;
mod legacy_scoring;
mod metadata;
mod scoring;
mod yaml;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use glob::Pattern;
use itertools::Itertools;

use self::group::{TestConfig, TestGroup, find_inherited};
use self::legacy_scoring::Grader;
use self::metadata::{FormatVersion, PackageMetadata};
use super::cases::has_extension;
use crate::config::pattern;
use crate::model::format_count;
use crate::rules::referee::tester::{
    Aggregation, CaseScoring, CaseSettings, CommandRole, Placeholder, TesterDescription,
};

/// The subdirectories of `data` whose cases test the validators instead of the submissions.
const VALIDATION_DIRECTORIES: [&str; 6] = [
    "invalid_input",
    "invalid_inputs",
    "invalid_output",
    "invalid_outputs",
    "invalid_answer",
    "valid_output",
];

/// A Kattis problem package, or the directory of a Kattis-style validator without a package.
pub struct KattisPackage {
    /// The absolute path of the package, or of the tester's directory if there is no
    /// `problem.yaml`.
    root: PathBuf,
    /// `None` if there is no `problem.yaml`.
    pub metadata: Option<PackageMetadata>,
}

/// The package's settings for the selected cases.
#[derive(Default)]
pub struct PackageCases {
    pub settings: BTreeMap<PathBuf, CaseSettings>,
    pub aggregation: Option<Aggregation>,
}

impl KattisPackage {
    /// Reads the package whose `data` directory contains `files`, or else the package in
    /// `tester_directory`.
    pub fn read_package(
        tester_directory: &Path,
        files: &[PathBuf],
        description: &TesterDescription,
    ) -> Result<Self> {
        let mut roots = Vec::new();
        for file in files.iter().unique_by(|file| file.parent()) {
            let directory = get_parent(file)?;
            let data_directories = directory.ancestors().filter(|path| path.ends_with("data"));
            let mut candidates = data_directories.filter_map(Path::parent);
            let root = candidates.find(|root| root.join(metadata::FILE_NAME).is_file());
            roots.extend(root.map(Path::to_owned));
        }
        let root = match &roots.into_iter().unique().collect_vec()[..] {
            [] => normalize_path(tester_directory)?,
            [root] => root.clone(),
            [first, second, ..] => bail!(
                "the cases are from two problem packages, {} and {}; name those of one",
                first.display(),
                second.display()
            ),
        };
        let has_metadata = root.join(metadata::FILE_NAME).is_file();
        let metadata = has_metadata.then(|| PackageMetadata::read_from_package(&root, description));
        Ok(Self {
            metadata: metadata.transpose()?,
            root,
        })
    }

    /// Removes from `files` those that the package does not use to judge submissions. Returns a
    /// warning if sample cases are removed.
    pub fn retain_cases(&self, files: &mut Vec<PathBuf>) -> Result<Option<String>> {
        let data_directory = self.root.join("data");
        if self.metadata.is_none() || !data_directory.is_dir() {
            return Ok(None);
        }
        let mut cases = Vec::new();
        for file in files.iter() {
            let directory = get_parent(file)?;
            let relative_path = directory.strip_prefix(&data_directory).ok();
            let is_in = |name: &str| relative_path.is_some_and(|path| path.starts_with(name));
            let is_auxiliary =
                !has_extension(file, &["in"]) || VALIDATION_DIRECTORIES.into_iter().any(is_in);
            if relative_path.is_none() || !is_auxiliary {
                cases.push((file.clone(), is_in("sample")));
            }
        }
        ensure!(
            files.is_empty() || !cases.is_empty(),
            "no case of the package is selected; name .in files in data/sample or data/secret"
        );
        let sample_count = cases.iter().filter(|(_, is_sample)| *is_sample).count();
        let data_group = TestGroup::from_directory(&data_directory)?;
        let skips_samples = (1..cases.len()).contains(&sample_count)
            && Grader::from_groups(&[&data_group])?.is_sample_ignored();
        cases.retain(|(_, is_sample)| !(skips_samples && *is_sample));
        *files = cases.into_iter().map(|(file, _)| file).collect();
        Ok(skips_samples.then(|| {
            let (location, samples) = (
                data_group.get_location(),
                format_count(sample_count, "sample case"),
            );
            format!("{location} has `ignore_sample`, which leaves out {samples}")
        }))
    }

    /// Checks a package for which no time limit is set. Kattis would infer the limit from the
    /// running time of the example submissions, which the arena does not measure. Fails if the
    /// package declares a time multiplier; returns a warning if it only has accepted submissions.
    pub fn check_missing_time_limit(&self) -> Result<Option<String>> {
        let suggestion = "set `time_limit` in referee.toml, or pass --time-limit";
        if let Some(metadata) = self
            .metadata
            .as_ref()
            .filter(|metadata| metadata.has_time_multiplier)
        {
            bail!(
                "{}: a time limit that is inferred by `time_multiplier` or `time_multipliers` is not supported; {suggestion}",
                metadata.path.display()
            );
        }
        let has_submissions =
            self.metadata.is_some() && self.root.join("submissions/accepted").is_dir();
        Ok(has_submissions.then(|| format!("the package states no time limit, so the default applies; to use the contest's, {suggestion}")))
    }

    pub fn read_case_settings(&self, cases: &[PathBuf]) -> Result<PackageCases> {
        let directories: Vec<_> = cases
            .iter()
            .map(|case| self.list_group_directories(case))
            .try_collect()?;
        let mut groups = BTreeMap::new();
        for directory in directories.iter().flatten().unique() {
            groups.insert(directory, TestGroup::from_directory(directory)?);
        }
        let get_groups =
            |directories: &Vec<PathBuf>| directories.iter().map(|path| &groups[path]).collect_vec();
        let group_chains = directories.iter().map(get_groups).collect_vec();
        let model = self.select_scoring_model(&group_chains)?;

        let mut settings = BTreeMap::new();
        for (case, groups) in cases.iter().zip(&group_chains) {
            let input_files = case.with_extension("files");
            ensure!(
                !input_files.exists(),
                "{}: input files for the solver (`.files`) are not supported; put the data in the case's input",
                input_files.display()
            );
            let case_settings = CaseSettings {
                validator_arguments: self.resolve_validator_arguments(case, groups)?,
                scoring: self.compute_case_scoring(model, groups)?,
            };
            settings.insert(case.clone(), case_settings);
        }
        let aggregation = match model {
            ScoringModel::Legacy {
                has_partial_credit: false,
            } => Some(Aggregation::SumIfAllPass),
            ScoringModel::Legacy { .. } | ScoringModel::Current(_) => Some(Aggregation::Sum),
            ScoringModel::Undeclared | ScoringModel::PassFail => None,
        };
        Ok(PackageCases {
            settings,
            aggregation,
        })
    }

    /// Returns the directories from which `case` inherits its configuration, outermost first.
    fn list_group_directories(&self, case: &Path) -> Result<Vec<PathBuf>> {
        let directory = get_parent(case)?;
        let data_directory = self.root.join("data");
        let is_within_root = |path: &&Path| path.starts_with(&self.root) && *path != self.root;
        let enclosing_directories = directory.ancestors().skip(1).take_while(is_within_root);
        let mut directories = vec![directory.clone()];
        directories.extend(enclosing_directories.map(Path::to_owned));
        // A case outside `data` inherits the configuration of `data/secret`.
        if !directory.starts_with(&data_directory) && self.metadata.is_some() {
            let inherited = [data_directory.join("secret"), data_directory];
            directories.extend(inherited.into_iter().filter(|path| path.is_dir()));
        }
        directories.reverse();
        Ok(directories)
    }

    fn resolve_validator_arguments(
        &self,
        case: &Path,
        groups: &[&TestGroup],
    ) -> Result<Vec<String>> {
        let config_path = case.with_extension("yaml");
        let config = config_path
            .is_file()
            .then(|| TestConfig::from_file(&config_path));
        let config = config.transpose()?.unwrap_or_default();
        ensure!(
            !config.has_legacy_scoring_keys() && !config.has_current_scoring_keys(),
            "{}: scoring keys are not supported for a single case; move them to its group",
            config_path.display()
        );
        let inherited = || Some(find_inherited(groups, TestConfig::get_validator_arguments)?.0);
        let mut arguments = config
            .get_validator_arguments()
            .or_else(inherited)
            .unwrap_or_default();
        if let Some(metadata) = &self.metadata {
            arguments.splice(..0, metadata.validator_arguments.iter().cloned());
            metadata.reject_constants(&arguments.join(" "), case)?;
        }
        ensure!(
            !arguments.iter().any(|argument| argument.contains('\0')),
            "{}: an argument for the validator has a NUL character; remove it",
            case.display()
        );
        Ok(arguments)
    }

    fn select_scoring_model(&self, group_chains: &[Vec<&TestGroup>]) -> Result<ScoringModel> {
        let groups = || group_chains.iter().flatten().copied();
        let legacy_group = groups().find(|group| group.config.has_legacy_scoring_keys());
        let current_group = groups().find(|group| group.config.has_current_scoring_keys());
        let tolerant_groups = group_chains
            .iter()
            .map(|groups| legacy_scoring::find_tolerant_group(groups));
        let tolerant_group = tolerant_groups.flatten_ok().next().transpose()?;
        let legacy_model = ScoringModel::Legacy {
            has_partial_credit: tolerant_group.is_some(),
        };
        let declared_format = self
            .metadata
            .as_ref()
            .map(|metadata| (metadata.is_scoring, metadata.version));
        let (model, conflicting_group) = match declared_format {
            None if legacy_group.is_some() => (legacy_model, current_group),
            None => (ScoringModel::Undeclared, current_group),
            Some((false, _)) => (ScoringModel::PassFail, current_group.or(tolerant_group)),
            Some((true, FormatVersion::Legacy)) => (legacy_model, current_group),
            // Packages of the draft format often keep the legacy keys.
            Some((true, FormatVersion::Draft)) if legacy_group.is_some() => {
                (legacy_model, current_group)
            }
            Some((true, version)) => (ScoringModel::Current(version), legacy_group),
        };
        if let Some(group) = conflicting_group {
            bail!(
                "{}: its scoring keys are not supported with the `type` and `problem_format_version` of {}; correct either file",
                group.get_location(),
                self.root.join(metadata::FILE_NAME).display()
            );
        }
        Ok(model)
    }

    fn compute_case_scoring(
        &self,
        model: ScoringModel,
        groups: &[&TestGroup],
    ) -> Result<CaseScoring> {
        let data_directory = self.root.join("data");
        match (model, groups) {
            (ScoringModel::PassFail, _) => Ok(CaseScoring {
                score_weight: None,
                multiplier_weight: None,
                ..CaseScoring::default()
            }),
            (ScoringModel::Legacy { has_partial_credit }, _) => {
                let mut scoring = legacy_scoring::compute_case_scoring(
                    groups,
                    &data_directory,
                    has_partial_credit,
                )?;
                if self
                    .metadata
                    .as_ref()
                    .is_some_and(|metadata| metadata.requires_score_file)
                {
                    scoring.default_score = None;
                }
                Ok(scoring)
            }
            (ScoringModel::Current(version), [_, group, subdirectories @ ..]) => {
                if group.directory == data_directory.join("sample") {
                    Ok(scoring::get_sample_scoring())
                } else {
                    scoring::compute_case_scoring(group, subdirectories, version)
                }
            }
            (ScoringModel::Current(version), [group]) => {
                scoring::compute_case_scoring(group, &[], version)
            }
            (ScoringModel::Undeclared | ScoringModel::Current(_), _) => Ok(CaseScoring::default()),
        }
    }
}

#[derive(Clone, Copy)]
enum ScoringModel {
    /// A validator without a package: any score that the validator writes is used.
    Undeclared,
    PassFail,
    Legacy {
        has_partial_credit: bool,
    },
    Current(FormatVersion),
}

/// Appends the placeholder for per-case validator arguments to each judge command that ends in
/// `{feedback}`, if any of `cases` has arguments.
pub fn add_arguments_placeholder(
    description: &mut TesterDescription,
    cases: &PackageCases,
) -> Result<()> {
    let all_arguments = || {
        cases
            .settings
            .values()
            .map(|settings| &settings.validator_arguments)
    };
    let Some(example) = all_arguments().find(|arguments| !arguments.is_empty()) else {
        return Ok(());
    };
    if description.has_judge_placeholder(Placeholder::Arguments) {
        return Ok(());
    }
    let (feedback, placeholder) = (
        Placeholder::Feedback.as_str(),
        Placeholder::Arguments.as_str(),
    );
    let commands = description.commands.iter_mut();
    for (role, command) in commands.filter(|(role, _)| *role != CommandRole::Generate) {
        let tokens = shlex::split(command).unwrap_or_default();
        let feedback_index = tokens.iter().rposition(|token| token == feedback);
        match feedback_index.map(|index| &tokens[index + 1..]) {
            Some([]) => *command = format!("{command} {placeholder}"),
            Some(explicit_arguments)
                if all_arguments().all(|arguments| arguments == explicit_arguments) => {}
            _ => bail!(
                "the package has arguments for its validator, such as {:?}, but `{}` does not end in {feedback}; \
                 in referee.toml, write {placeholder} where they belong",
                example.join(" "),
                role.as_str()
            ),
        }
    }
    Ok(())
}

/// Returns `path` as an absolute path without `..` components. Symbolic links are resolved only to
/// remove a `..`, since a linked group inherits its configuration by the link's path.
fn normalize_path(path: &Path) -> Result<PathBuf> {
    let mut normalized = PathBuf::new();
    for component in std::path::absolute(Path::new(".").join(path))?.components() {
        normalized.push(component);
        if component == std::path::Component::ParentDir {
            normalized = normalized.canonicalize()?;
        }
    }
    Ok(normalized)
}

fn get_parent(file: &Path) -> Result<PathBuf> {
    normalize_path(file.parent().unwrap_or(Path::new("")))
}

/// Lists the non-hidden entries of `directory`, sorted by name.
fn list_entries(directory: &Path) -> Vec<PathBuf> {
    let any_name = Pattern::new("*").expect("the pattern is valid");
    pattern::list_matching_entries(directory, &any_name)
        .into_iter()
        .sorted()
        .collect()
}
