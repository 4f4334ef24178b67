//! Reads `problem.yaml`, and validates the parts of a Kattis package that apply to all of its
//! cases.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use serde::Deserialize;
use serde_json::Value;
use walkdir::WalkDir;

use super::yaml::{OtherKeys, read_yaml, reject_other_keys, split_values};
use crate::config::{LimitFlags, values};
use crate::event::Objective;
use crate::files::text_file::TextFile;
use crate::rules::referee::tester::{MAX_CASE_BYTES, SolverConnection, TesterDescription};

pub const FILE_NAME: &str = "problem.yaml";

/// Keys that affect neither verdicts nor scores.
const IGNORED_KEYS: [&str; 13] = [
    "name",
    "uuid",
    "version",
    "author",
    "credits",
    "source",
    "source_url",
    "license",
    "rights_owner",
    "embargo_until",
    "embargo-until",
    "keywords",
    "allow_file_writing",
];
/// Keys of `limits` that constrain only the package's author, or are used only to infer the time
/// limit.
const IGNORED_LIMITS: [&str; 3] = ["time_safety_margin", "time_resolution", "validation_passes"];
/// The resource keys of `limits` that a package may set, each with the maximum amount that the
/// arena provides, in seconds or MiB.
const RESOURCE_GUARANTEES: [(&str, f64); 5] = [
    ("compilation_time", 120.0),
    ("compilation_memory", 4096.0),
    ("validation_time", 60.0),
    ("validation_memory", 2048.0),
    ("validation_output", 1024.0),
];
const VALIDATOR_DIRECTORIES: [&str; 2] = ["output_validators", "output_validator"];

/// The `problem_format_version` of a Kattis package.
#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
pub enum FormatVersion {
    #[default]
    #[serde(rename = "legacy", alias = "legacy-icpc")]
    Legacy,
    #[serde(rename = "2023-07-draft", alias = "2023-07")]
    Draft,
    #[serde(rename = "2025-09", alias = "2025-09-draft")]
    Current,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ProblemFile {
    problem_format_version: FormatVersion,
    #[serde(rename = "type")]
    problem_type: Value,
    validation: Value,
    validator_flags: Option<String>,
    #[serde(alias = "scoring")]
    grading: Option<GradingSettings>,
    limits: Option<ProblemLimits>,
    languages: Value,
    constants: Option<BTreeMap<String, Value>>,
    #[serde(flatten)]
    other_keys: OtherKeys,
}

#[derive(Default, Deserialize)]
struct GradingSettings {
    objective: Option<Objective>,
    #[serde(flatten)]
    other_keys: OtherKeys,
}

#[derive(Default, Deserialize)]
struct ProblemLimits {
    time_limit: Option<f64>,
    time_multiplier: Option<f64>,
    time_multipliers: Option<BTreeMap<String, f64>>,
    memory: Option<u32>,
    output: Option<u32>,
    #[serde(flatten)]
    other_keys: OtherKeys,
}

/// The validated settings from a package's `problem.yaml`.
#[derive(Default)]
pub struct PackageMetadata {
    pub path: PathBuf,
    pub version: FormatVersion,
    pub is_scoring: bool,
    /// Whether the `validation` key includes `score`.
    pub requires_score_file: bool,
    pub objective: Option<Objective>,
    pub validator_arguments: Vec<String>,
    pub limits: LimitFlags,
    pub output_limit: Option<u64>,
    /// Whether the time limit is declared as a multiple of the running time of the example
    /// submissions.
    pub has_time_multiplier: bool,
    pub constant_names: Vec<String>,
}

impl PackageMetadata {
    pub fn read_from_package(root: &Path, description: &TesterDescription) -> Result<Self> {
        let path = root.join(FILE_NAME);
        let file: ProblemFile = read_yaml(&path)?;
        let metadata = Self::from_file(file, description)
            .map_err(|error| anyhow!("{}: {error}", path.display()))?;
        let metadata = Self { path, ..metadata };
        metadata.reject_unsupported_directories(root, description)?;
        Ok(metadata)
    }

    fn from_file(file: ProblemFile, description: &TesterDescription) -> Result<Self> {
        reject_other_keys(&file.other_keys, "", &IGNORED_KEYS)?;
        let grading = file.grading.unwrap_or_default();
        reject_other_keys(&grading.other_keys, "grading.", &["show_test_data_groups"])?;
        let languages = split_values(&file.languages);
        ensure!(
            languages.iter().all(|language| language == "all"),
            "`languages` is not supported; remove the key, and name only solvers in {}",
            languages.join(", ")
        );

        let mut metadata = Self {
            version: file.problem_format_version,
            is_scoring: grading.objective.is_some(),
            validator_arguments: split_values(&file.validator_flags.into()),
            constant_names: file.constants.unwrap_or_default().into_keys().collect(),
            ..Self::default()
        };
        for (key, value) in [("type", file.problem_type), ("validation", file.validation)] {
            for value in split_values(&value) {
                match &*value {
                    "pass-fail" | "default" | "custom" => {}
                    "scoring" => metadata.is_scoring = true,
                    "score" => (metadata.is_scoring, metadata.requires_score_file) = (true, true),
                    "interactive" => ensure!(
                        description.get_solver_connection() != SolverConnection::Batch,
                        "`{key}` is `interactive`; in referee.toml, give the validator's command as `interact`"
                    ),
                    _ => bail!(
                        "`{key}: {value}` is not supported; only pass-fail, scoring and interactive problems of one pass are"
                    ),
                }
            }
        }
        // From 2023-07-draft on, the objective is always `max`.
        let is_maximized = metadata.is_scoring && metadata.version != FormatVersion::Legacy;
        metadata.objective = grading.objective.or(is_maximized.then_some(Objective::Max));
        metadata.apply_limits(file.limits.unwrap_or_default())?;
        Ok(metadata)
    }

    fn apply_limits(&mut self, mut limits: ProblemLimits) -> Result<()> {
        for (key, max_amount) in RESOURCE_GUARANTEES {
            if let Some(value) = limits.other_keys.remove(key) {
                ensure!(
                    value.as_f64().is_some_and(|amount| amount <= max_amount),
                    "`limits.{key}: {value}` is not supported; it must be a number up to {max_amount}"
                );
            }
        }
        reject_other_keys(&limits.other_keys, "limits.", &IGNORED_LIMITS)?;
        let time_limit = limits
            .time_limit
            .map(|seconds| values::parse_time_limit(&format!("{seconds}s")));
        let memory_limit = limits
            .memory
            .map(|size| values::parse_memory_limit(&format!("{size}MiB")));
        self.limits = LimitFlags {
            time_limit: time_limit
                .transpose()
                .map_err(|error| anyhow!("`limits.time_limit`: {error}"))?,
            memory_limit: memory_limit
                .transpose()
                .map_err(|error| anyhow!("`limits.memory`: {error}"))?,
            ..LimitFlags::default()
        };
        self.output_limit = limits.output.map(|size| u64::from(size) << 20);
        ensure!(
            self.output_limit
                .is_none_or(|limit| (1..=MAX_CASE_BYTES as u64).contains(&limit)),
            "`limits.output` is not supported unless it is from 1 to {} MiB",
            MAX_CASE_BYTES >> 20
        );
        let multipliers = limits.time_multipliers.unwrap_or_default();
        self.has_time_multiplier =
            limits.time_multiplier.is_some() || multipliers.contains_key("ac_to_time_limit");
        Ok(())
    }

    fn reject_unsupported_directories(
        &self,
        root: &Path,
        description: &TesterDescription,
    ) -> Result<()> {
        for (name, feature) in [
            ("include", "files that are added to each submission"),
            ("static_validator", "static validators"),
        ] {
            if let Some(file) = list_files(&root.join(name)).next() {
                bail!(
                    "{}: {feature} (`{name}/`) are not supported; remove the directory to judge without them",
                    file.display()
                );
            }
        }
        for directory in VALIDATOR_DIRECTORIES.map(|name| root.join(name)) {
            for path in list_files(&directory).filter(|_| !self.constant_names.is_empty()) {
                self.reject_constants(&TextFile::read(&path)?.text, &path)?;
            }
        }
        // In the legacy format, every entry is a validator that must accept the output.
        let validators = list_programs(&root.join(VALIDATOR_DIRECTORIES[0]));
        let commands = description.commands.iter().map(|(_, command)| command);
        let commands: Vec<_> = commands.chain(&description.build).collect();
        let is_used = |validator: &&PathBuf| {
            let name = validator.file_stem().unwrap_or_default().to_string_lossy();
            commands.iter().any(|command| command.contains(&*name))
        };
        match validators.iter().find(|validator| !is_used(validator)) {
            Some(validator) if validators.len() > 1 => bail!(
                "{}: the package has several output validators, and referee.toml does not name this one; run them all from one command",
                validator.display()
            ),
            _ => Ok(()),
        }
    }

    /// Fails if `text` refers to one of `constant_names`. `path` is the origin of `text`, for the
    /// error message.
    pub fn reject_constants(&self, text: &str, path: &Path) -> Result<()> {
        let is_used = |name: &&String| {
            text.contains(&format!("{{{{{name}}}}}")) || text.contains(&format!("{{{{{name}."))
        };
        match self.constant_names.iter().find(is_used) {
            Some(name) => bail!(
                "{}: the substitution of `constants` is not supported; replace {{{{{name}}}}} with its value",
                path.display()
            ),
            None => Ok(()),
        }
    }
}

/// Lists the files in `directory` recursively. Skips names that begin with a period, as the package
/// format requires.
fn list_files(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let walk = WalkDir::new(directory)
        .follow_links(true)
        .sort_by_file_name();
    let entries = walk
        .into_iter()
        .filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let files = entries
        .flatten()
        .filter(|entry| entry.file_type().is_file());
    files.map(walkdir::DirEntry::into_path)
}

/// Lists the subdirectories of `directory`. Top-level files are omitted, since they may be the
/// sources of a single program.
fn list_programs(directory: &Path) -> Vec<PathBuf> {
    let mut programs = super::list_entries(directory);
    programs.retain(|path| path.is_dir());
    programs
}
