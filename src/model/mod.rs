//! Plain data types that all other modules share.
//!
//! The central type is [`MatchResult`]: a [`MatchKey`] (course, [`Lineup`] and repetition) and one
//! [`Run`] per bot. A run ends with a [`RunVerdict`], which contains a [`Fault`] if the bot failed.
//! The run's input and output are stored separately, in a [`Transcript`].

mod fault;
mod file_stamp;
mod hint;
mod limit_violation;
mod limits;
mod log_quota;
mod matches;
mod path_list;
mod reply_format;
mod run;
mod tag_list;
mod tag_reader;
mod tags;
mod text;
mod timeout;
mod truncate;
mod truncated_output;
mod verdict;

pub use self::fault::{ExitReason, Fault, IncompleteReply, ProcessTermination, VelocityAxis};
pub use self::file_stamp::FileStamp;
pub use self::hint::Hint;
pub use self::limit_violation::LimitViolation;
pub use self::limits::Limits;
pub use self::log_quota::{LOG_QUOTA_BYTES, LogQuota};
pub use self::matches::{
    CourseId, CourseMetadata, Lineup, MAX_SEATS, MatchKey, MatchResult, compute_course_identity,
    compute_match_identity,
};
pub use self::path_list::format_path_list;
pub use self::reply_format::{ReplyFormat, ReplyLength, TimedReply};
pub use self::run::{
    LogEntry, LogStream, Mode, RawIo, RefereeExchange, Reply, ResourceUsage, Run, Transcript,
    reconstruct_output,
};
pub use self::tag_list::{TagList, TagRef};
pub use self::tag_reader::TagReader;
pub use self::tags::{BotTags, MAX_TAGS, TagValue, TagValueCounts, Tags};
pub use self::text::{
    Digest, find_closest_match, format_count, format_thousands, quote_text, quote_token,
};
pub use self::timeout::{Deadline, Timeout, is_cpu_bound};
pub use self::truncate::{
    take_prefix_bytes, take_prefix_chars, take_suffix_bytes, truncate_end, truncate_middle,
};
pub use self::truncated_output::TruncatedOutput;
pub use self::verdict::{RunVerdict, Verdict};

/// A 1-based player number. It determines the player id that a bot receives and the bot's start
/// position.
pub type Seat = u8;

/// Maximum number of courses in one event.
pub const MAX_COURSES: u64 = 100_000_000;

/// Exclusive upper bound on seeds, so that JSON parsers that use `f64` represent every seed
/// exactly.
pub const SEED_LIMIT: u64 = 1 << 53;
