//! Importing a class, grades and private feedback.

mod feedback;
mod grades;
mod import;
