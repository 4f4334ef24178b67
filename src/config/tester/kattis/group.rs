//! Reads the YAML configuration of a Kattis test data group or of a single case.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::list_entries;
use super::yaml::{OtherKeys, read_yaml, reject_other_keys, split_values};
use crate::config::courses::list_files_recursively;
use crate::config::tester::cases::has_extension;

const FILE_NAMES: [&str; 2] = ["testdata.yaml", "test_group.yaml"];
/// Keys that affect neither verdicts nor scores.
const IGNORED_KEYS: [&str; 7] = [
    "input_validator_flags",
    "input_validator_args",
    "input_visualizer_args",
    "output_visualizer_args",
    "full_feedback",
    "hint",
    "description",
];

/// The legacy `on_reject` key: whether judging of a group continues after a rejected case.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OnReject {
    Break,
    Continue,
}

/// The `score_mode` key: whether the validator reports no score, an absolute score or a multiplier.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ScoreMode {
    None,
    Absolute,
    Relative,
}

/// The configuration of a group or a case. It has the keys of all format versions.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TestConfig {
    output_validator_flags: Option<String>,
    output_validator_args: Option<Vec<String>>,
    args: Option<Vec<String>>,
    grading: Option<String>,
    require_pass: Value,

    pub on_reject: Option<OnReject>,
    pub grader_flags: Option<String>,
    pub accept_score: Option<f64>,
    pub reject_score: Option<f64>,
    pub range: Option<String>,

    pub max_score: Option<String>,
    pub score_aggregation: Option<String>,
    pub score_mode: Option<ScoreMode>,

    #[serde(flatten)]
    other_keys: OtherKeys,
}

/// A test data group: a directory of cases and its configuration.
pub struct TestGroup {
    pub directory: PathBuf,
    pub config_path: Option<PathBuf>,
    pub config: TestConfig,
    /// The number of cases and subdirectories directly in `directory`.
    pub child_count: usize,
    /// The number of cases in `directory` at any depth.
    pub case_count: usize,
}

impl TestConfig {
    pub fn from_file(path: &Path) -> Result<Self> {
        let config: Self = read_yaml(path)?;
        config
            .reject_unsupported_keys()
            .map_err(|error| anyhow!("{}: {error}", path.display()))?;
        Ok(config)
    }

    fn reject_unsupported_keys(&self) -> Result<()> {
        reject_other_keys(&self.other_keys, "", &IGNORED_KEYS)?;
        ensure!(
            self.args.as_ref().is_none_or(Vec::is_empty),
            "`args`, the solver's arguments for a case, is not supported; put them in the case's input"
        );
        ensure!(
            self.grading
                .as_ref()
                .is_none_or(|grading| grading == "default"),
            "`grading` is supported only with the value `default`; remove it to judge without a custom grader"
        );
        ensure!(
            split_values(&self.require_pass).is_empty(),
            "`require_pass` is not supported; remove it to score each case by itself"
        );
        ensure!(
            self.output_validator_flags.is_none() || self.output_validator_args.is_none(),
            "both `output_validator_flags` and `output_validator_args` are set; keep one"
        );
        Ok(())
    }

    /// Returns the output validator's arguments, or `None` if they are inherited from the enclosing
    /// group.
    pub fn get_validator_arguments(&self) -> Option<Vec<String>> {
        let flags = self.output_validator_flags.as_deref();
        let flags = flags.map(|flags| split_values(&flags.into()));
        self.output_validator_args.clone().or(flags)
    }

    pub fn has_legacy_scoring_keys(&self) -> bool {
        self.on_reject.is_some()
            || self.grader_flags.is_some()
            || self.accept_score.is_some()
            || self.reject_score.is_some()
            || self.range.is_some()
    }

    pub fn has_current_scoring_keys(&self) -> bool {
        self.max_score.is_some() || self.score_aggregation.is_some() || self.score_mode.is_some()
    }
}

impl TestGroup {
    pub fn from_directory(directory: &Path) -> Result<Self> {
        let paths = FILE_NAMES.iter().map(|name| directory.join(name));
        let mut paths = paths.filter(|path| path.is_file());
        let config_path = paths.next();
        ensure!(
            paths.next().is_none(),
            "{} has both {}; keep one",
            directory.display(),
            FILE_NAMES.join(" and ")
        );
        let config = config_path
            .as_deref()
            .map(TestConfig::from_file)
            .transpose()?;
        let is_case = |path: &&PathBuf| has_extension(path, &["in"]);
        let children = list_entries(directory);
        let files = list_files_recursively(directory).map_err(|error| anyhow!(error))?;
        Ok(Self {
            directory: directory.to_owned(),
            config_path,
            config: config.unwrap_or_default(),
            child_count: children
                .iter()
                .filter(|path| path.is_dir() || is_case(path))
                .count(),
            case_count: files.iter().filter(is_case).count(),
        })
    }

    /// Returns `config_path`, or `directory` if there is no configuration file, for use in an error
    /// message.
    pub fn get_location(&self) -> std::path::Display<'_> {
        self.config_path
            .as_ref()
            .unwrap_or(&self.directory)
            .display()
    }
}

/// Returns the first value that `get_value` finds in `groups`, searching from the innermost (last)
/// group, and the group that sets it.
pub fn find_inherited<'a, T>(
    groups: &[&'a TestGroup],
    get_value: impl Fn(&'a TestConfig) -> Option<T>,
) -> Option<(T, &'a TestGroup)> {
    let mut groups = groups.iter().rev();
    groups.find_map(|&group| Some((get_value(&group.config)?, group)))
}
