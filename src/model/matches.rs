//! Types that identify a match and hold its result. A match is the unit of scheduling, storage and
//! rating.

use serde::{Deserialize, Serialize};

use super::{Digest, RefereeExchange, Run, Seat, Tags};

pub const MAX_SEATS: Seat = 8;

/// Identifies one course of an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CourseId {
    pub seed: u64,
    /// Index in `Courses::sources` of the generator, file or referee that produces the course from
    /// `seed`.
    #[serde(rename = "source")]
    pub source_index: usize,
}

/// The properties of a course that are available without loading the rules.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CourseMetadata {
    /// Hash that is equal for duplicate courses. For a refereed course, it covers only the initial
    /// input.
    pub identity: u64,
    /// The course's style. `style` and `size` are empty in a refereed game.
    pub style: String,
    pub size: String,
    pub move_limit: Option<u32>,
    /// The tags that the referee assigned to the course.
    pub tags: Tags,
}

/// The bots of a match in seat order, as indices in `Event::participants`.
///
/// A run that is played alone has a lineup of one bot, which can occupy any seat.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Lineup {
    bot_indices: [u16; MAX_SEATS as usize],
    length: u8,
    first_seat: Seat,
}

/// Identifies one match of an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MatchKey {
    pub course: CourseId,
    pub lineup: Lineup,
    /// Zero-based repetition index.
    pub repeat: u32,
}

/// The runs of one completed match.
#[derive(Clone, Debug)]
pub struct MatchResult {
    pub key: MatchKey,
    /// Hash that is equal for two refereed matches with identical inputs, replies and scores. It is
    /// 0 in a built-in game, where `CourseMetadata::identity` detects duplicates.
    pub identity: u64,
    /// One run per bot, in lineup order.
    pub runs: Vec<Run>,
    /// Number of times that the match was started. Greater than 1 if a host error invalidated an
    /// earlier attempt.
    pub attempt_count: u8,
}

impl Lineup {
    /// Creates a lineup whose seats start at `first_seat`. Panics if `bot_indices` has more than
    /// [`MAX_SEATS`] elements.
    pub fn new(first_seat: Seat, bot_indices: impl IntoIterator<Item = usize>) -> Self {
        let mut lineup = Self {
            bot_indices: [0; MAX_SEATS as usize],
            length: 0,
            first_seat,
        };
        for bot_index in bot_indices {
            lineup.bot_indices[usize::from(lineup.length)] = bot_index as u16;
            lineup.length += 1;
        }
        lineup
    }

    pub fn get_bot_count(&self) -> usize {
        self.length.into()
    }

    pub fn first_seat(&self) -> Seat {
        self.first_seat
    }

    pub fn iter_bot_indices(&self) -> impl Iterator<Item = usize> + Clone + use<> {
        self.bot_indices
            .into_iter()
            .take(self.get_bot_count())
            .map(usize::from)
    }

    pub fn get_seat_range(&self) -> std::ops::Range<Seat> {
        self.first_seat..self.first_seat + self.length
    }
}

impl MatchResult {
    /// Returns the participant index, the seat and the run of each bot.
    pub fn iter_seated_runs(&self) -> impl Iterator<Item = (usize, Seat, &Run)> + Clone {
        itertools::izip!(
            self.key.lineup.iter_bot_indices(),
            self.key.lineup.get_seat_range(),
            &self.runs
        )
    }
}

/// Returns the identity of a refereed course: a hash of the first input that the referee sent to a
/// bot, which no reply can have influenced.
pub fn compute_course_identity(exchanges: &[RefereeExchange]) -> u64 {
    let first_request = exchanges.iter().find(|exchange| exchange.seat.is_some());
    Digest::default()
        .with_part(first_request.map_or("", |request| &request.input))
        .to_u64()
}

/// Returns the identity of a refereed match: a hash of its inputs, replies and `scores`. Frames and
/// notes are excluded, because they may differ only by containing the seed.
pub fn compute_match_identity(
    exchanges: &[RefereeExchange],
    scores: impl Iterator<Item = Option<f64>>,
) -> u64 {
    let mut hasher = xxhash_rust::xxh3::Xxh3::new();
    for exchange in exchanges {
        let Some(seat) = exchange.seat else { continue };
        hasher.update(&[seat, exchange.reply.is_some().into()]);
        for text in [
            &exchange.input,
            exchange.reply.as_deref().unwrap_or_default(),
        ] {
            hasher.update(&(text.len() as u64).to_le_bytes());
            hasher.update(text.as_bytes());
        }
    }
    for score in scores {
        hasher.update(&score.unwrap_or(f64::INFINITY).to_le_bytes());
    }
    hasher.digest()
}
