//! The error type of the engine's match functions.

use std::io;

use crate::build::PrepareError;
use crate::process::HostError;
use crate::rules::RefereeError;

/// An error that prevents a match from being prepared or completed.
// It does not implement `Error`, so that `?` converts it with the `From` implementation below.
#[derive(Debug)]
pub enum MatchError {
    /// The referee or the tester failed.
    Referee(RefereeError),
    /// A process could not be run or supervised, or its input could not be read.
    Process(HostError),
}

impl MatchError {
    /// Converts an `error` from preparing the referee or the tester that is named `judge_name`.
    pub(super) fn from_prepare_error(judge_name: &str, error: PrepareError) -> Self {
        match error {
            PrepareError::Unplayable(reason) => {
                RefereeError::from_launch_failure(judge_name, reason).into()
            }
            PrepareError::Host(error) => Self::Process(error),
        }
    }
}

impl From<RefereeError> for MatchError {
    fn from(error: RefereeError) -> Self {
        Self::Referee(error)
    }
}

impl From<HostError> for MatchError {
    fn from(error: HostError) -> Self {
        Self::Process(error)
    }
}

impl From<io::Error> for MatchError {
    fn from(error: io::Error) -> Self {
        Self::Process(error.into())
    }
}

/// Unwraps the variant, so that callers can downcast to the type that it holds.
impl From<MatchError> for anyhow::Error {
    fn from(error: MatchError) -> Self {
        match error {
            MatchError::Referee(error) => error.into(),
            MatchError::Process(HostError::Io(error)) => error.into(),
            MatchError::Process(error) => error.into(),
        }
    }
}
