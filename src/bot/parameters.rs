//! The arguments and environment variables that distinguish the variants of one build.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::model::{Digest, quote_text};

/// The environment variables that the arena sets for each run.
const RESERVED_VARIABLES: [&str; 3] = ["HOME", "TMPDIR", "ARENA_SEED"];

/// The extra arguments and environment variables with which a build is launched.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Parameters {
    /// Appended to the bot's command, each as one argument.
    pub arguments: Vec<String>,
    pub variables: BTreeMap<String, String>,
}

impl Parameters {
    pub fn is_empty(&self) -> bool {
        self.arguments.is_empty() && self.variables.is_empty()
    }

    /// Returns an error message if `name` is not a valid variable name or is reserved by the arena.
    pub fn validate_variable_name(name: &str) -> Result<(), String> {
        if !is_variable_name(name) {
            return Err(format!(
                "{} cannot name a variable; use letters, digits and _, with no digit first",
                quote_text(name)
            ));
        }
        if RESERVED_VARIABLES.contains(&name) {
            return Err(format!(
                "the arena sets {name} for each run; choose another name"
            ));
        }
        Ok(())
    }

    /// Appends the arguments and variables of `other`. A variable in `other` replaces one of the
    /// same name.
    pub fn extend(&mut self, other: Self) {
        self.arguments.extend(other.arguments);
        self.variables.extend(other.variables);
    }

    /// Adds the arguments and variables to `digest`. Empty parameters leave `digest` unchanged.
    pub fn add_to_digest(&self, mut digest: Digest) -> Digest {
        for argument in &self.arguments {
            digest = digest.with_part("argument").with_part(argument);
        }
        for (name, value) in &self.variables {
            digest = digest
                .with_part("variable")
                .with_part(name)
                .with_part(value);
        }
        digest
    }

    /// Returns the name suffix that distinguishes this variant, such as `-K3-depth-5`.
    pub(super) fn format_name_suffix(&self) -> String {
        let variables = self.variables.iter();
        let assignments = variables.map(|(name, value)| format!("{name}{value}"));
        let arguments = self.arguments.iter().map(|token| match is_number(token) {
            true => token.clone(),
            false => token.trim_start_matches('-').to_owned(),
        });
        let mut tokens = assignments
            .chain(arguments)
            .map(|token| format!("-{token}"));
        // A name that contains `=` or a space could not be used in `NAME=BOT`.
        let is_allowed =
            |character: &char| character.is_alphanumeric() || "-+._".contains(*character);
        tokens
            .join("")
            .chars()
            .filter(is_allowed)
            .take(40)
            .collect()
    }
}

pub(super) fn is_variable_name(text: &str) -> bool {
    let is_name_character = |character: char| character.is_ascii_alphanumeric() || character == '_';
    text.starts_with(|first: char| !first.is_ascii_digit()) && text.chars().all(is_name_character)
}

pub(super) fn is_number(text: &str) -> bool {
    text.parse().is_ok_and(f64::is_finite)
}
