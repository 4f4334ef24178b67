//! Violations of resource limits other than time, and their messages.

use std::fmt;

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

/// A resource limit, other than a time limit, that a program exceeded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LimitViolation {
    Memory {
        limit: u64,
    },
    Processes {
        limit: usize,
    },
    Threads {
        limit: usize,
    },
    FileBytes,
    #[serde(rename = "Files")]
    FileCount,
    #[serde(rename = "FolderDepth")]
    DirectoryDepth {
        limit: usize,
    },
    SharedMemory {
        limit: usize,
    },
    #[serde(rename = "Concealed")]
    UnmeasurableMemory,
    RanWhileSuspended,
}

impl fmt::Display for LimitViolation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Memory { limit } => {
                write!(formatter, "used more than {} of memory", ByteSize(limit))
            }
            Self::Processes { limit } => write!(formatter, "ran more than {limit} processes"),
            Self::Threads { limit } => write!(formatter, "ran more than {limit} threads"),
            Self::FileBytes => write!(formatter, "wrote too many bytes to files"),
            Self::FileCount => write!(formatter, "made too many files"),
            Self::DirectoryDepth { limit } => {
                write!(formatter, "nested directories more than {limit} deep")
            }
            Self::SharedMemory { limit } => {
                write!(formatter, "held more than {limit} shared memory objects")
            }
            Self::UnmeasurableMemory => {
                write!(formatter, "ran a program whose memory cannot be measured")
            }
            Self::RanWhileSuspended => {
                write!(formatter, "kept running while suspended between its turns")
            }
        }
    }
}
