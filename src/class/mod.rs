//! A teacher's class of submissions.
//!
//! `import` converts a course site's download into one directory for each student, and returns an
//! [`ImportSummary`] with one [`ImportedStudent`] for each.

pub mod import;

pub use self::import::{ImportSummary, ImportedStudent, SubmissionChange};
