//! Games that a referee program judges.

mod codingame;
mod exclusion;
mod json_referee;
mod protocol;
mod seating;
