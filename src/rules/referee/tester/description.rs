//! The validated contents of a `referee.toml`, which describes a tester's programs.

use super::VerdictFormat;

/// A tester's commands, verdict format and scoring settings.
#[derive(Clone, Debug)]
pub struct TesterDescription {
    pub build: Option<String>,
    /// The command line of each role, verbatim. At least one role is not `Generate`.
    pub commands: Vec<(CommandRole, String)>,
    pub verdict_format: VerdictFormat,
    /// See [`super::ScoreSettings`] for `failure_scores` and `max_score`.
    pub failure_scores: Option<Vec<f64>>,
    pub max_score: Option<f64>,
    /// Maximum size of the solver's stdout, in bytes.
    pub output_limit: Option<u64>,
    /// Tag names for the numbers on the first line of a case.
    pub tag_names: Vec<String>,
}

/// The purpose of one of a tester's commands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommandRole {
    /// Prints the case for a seed.
    Generate,
    /// Interacts with the solver through pipes between their stdin and stdout.
    Interact,
    /// Starts the solver itself, and receives the case on stdin.
    Drive,
    /// Judges the solver's output after the solver has exited.
    Check,
}

/// Specifies what the solver's stdin and stdout are connected to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SolverConnection {
    /// No other process: the solver reads the case and prints its output.
    Batch,
    Interactive(CommandRole),
}

/// A `{name}` placeholder in a command line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placeholder {
    Seed,
    Input,
    Output,
    Answer,
    Feedback,
    Arguments,
    Bot,
}

impl TesterDescription {
    pub fn get_command(&self, role: CommandRole) -> Option<&str> {
        let entry = self
            .commands
            .iter()
            .find(|(command_role, _)| *command_role == role);
        entry.map(|(_, command)| command.as_str())
    }

    pub fn get_solver_connection(&self) -> SolverConnection {
        let mut roles = [CommandRole::Interact, CommandRole::Drive].into_iter();
        let interactive_role = roles.find(|&role| self.get_command(role).is_some());
        interactive_role.map_or(SolverConnection::Batch, SolverConnection::Interactive)
    }

    pub fn has_placeholder(&self, role: CommandRole, placeholder: Placeholder) -> bool {
        self.get_command(role)
            .is_some_and(|command| command.contains(placeholder.as_str()))
    }

    /// Returns whether the `interact`, `drive` or `check` command contains `placeholder`.
    pub fn has_judge_placeholder(&self, placeholder: Placeholder) -> bool {
        let mut roles = [
            CommandRole::Interact,
            CommandRole::Drive,
            CommandRole::Check,
        ]
        .into_iter();
        roles.any(|role| self.has_placeholder(role, placeholder))
    }
}

impl CommandRole {
    /// Returns the role's key in `referee.toml`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Generate => "generate",
            Self::Interact => "interact",
            Self::Drive => "drive",
            Self::Check => "check",
        }
    }

    pub fn get_allowed_placeholders(self) -> &'static [Placeholder] {
        use Placeholder::*;
        match self {
            Self::Generate => &[Seed],
            Self::Interact | Self::Check => &[Input, Output, Answer, Feedback, Arguments, Seed],
            Self::Drive => &Placeholder::ALL,
        }
    }
}

impl Placeholder {
    pub const ALL: [Self; 7] = [
        Self::Bot,
        Self::Input,
        Self::Output,
        Self::Answer,
        Self::Feedback,
        Self::Arguments,
        Self::Seed,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Seed => "{seed}",
            Self::Input => "{input}",
            Self::Output => "{output}",
            Self::Answer => "{answer}",
            Self::Feedback => "{feedback}",
            Self::Arguments => "{arguments}",
            Self::Bot => "{bot}",
        }
    }
}
