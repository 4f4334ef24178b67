//! Determines which seats the game disqualified, and why.
//!
//! The protocol has no message for a disqualification. The SDK's `deactivate(reason)` emits an
//! ordinary tooltip, and the game picks the score, so neither a tooltip nor a score proves one.
//! The evidence is the game's own [`FailureMessages`], which trial runs record, and messages that
//! state a failure explicitly.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::text;
use crate::model::Seat;

/// The reply of a trial run. No game accepts it, and it is recognizable where a message quotes it.
pub const INVALID_REPLY: &str = "ZQXJKV";
/// Maximum number of notices that are retained per seat since its last request. The SDK limits a
/// turn's summary to 800 characters.
const MAX_NOTICE_COUNT: usize = 1000;

static FAILURE_KEYWORD: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i)invalid|illegal|disqualif|unrecogni|(bad|unknown|wrong) (command|action|move|input|output)";
    Regex::new(pattern).expect("the pattern is valid")
});
static TIMEOUT_KEYWORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)time(d? )?out").expect("the pattern is valid"));
static SEAT_NAME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"seat [0-9]").expect("the pattern is valid"));

/// A tooltip or a summary line in which the game refers to one seat.
#[derive(Clone, Debug)]
struct GameMessage {
    text: String,
    kind: NoticeKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum NoticeKind {
    Tooltip,
    /// A summary line with the markup of the SDK's `formatErrorMessage`.
    ErrorLine,
    SummaryLine,
}

#[derive(Clone, Default)]
struct SeatLog {
    request_count: usize,
    /// The notices since the seat's last request.
    notices: Vec<GameMessage>,
    /// Number of requests to other seats since the first element of `notices`.
    later_request_count: usize,
    score: f64,
}

/// The requests, notices and scores of one match.
pub struct MatchLog {
    seats: Vec<SeatLog>,
    /// The normalized texts of the notices after which the same seat received another request.
    nonfatal_texts: HashSet<String>,
}

/// The normalized texts with which a game reports a failed bot.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FailureMessages {
    /// Messages for an invalid reply. A message that quotes the reply contains the normalized
    /// [`INVALID_REPLY`].
    invalid_reply: Vec<String>,
    timeout: Vec<String>,
    /// Tooltips that the game emits for any failure, each with its negative score. Used only if the
    /// game has no specific failure message.
    generic: Vec<(String, f64)>,
}

/// The cause of a disqualification, with the game's message.
#[derive(Debug, PartialEq, Eq)]
pub enum Disqualification<'a> {
    InvalidReply(&'a str),
    Timeout(&'a str),
}

impl MatchLog {
    pub fn new(seat_count: Seat) -> Self {
        Self {
            seats: vec![SeatLog::default(); seat_count.into()],
            nonfatal_texts: HashSet::new(),
        }
    }

    pub fn add_tooltip(&mut self, seat: Seat, text: String) {
        self.add_notice(seat, text, NoticeKind::Tooltip);
    }

    /// Attributes each line of `summary` to the first seat that the line names. `summary` must
    /// still contain its markup.
    pub fn add_summary(&mut self, summary: &str) {
        let seat_count = self.seats.len() as Seat;
        for line in summary.lines() {
            let Some(seat) = text::find_first_seat(line, seat_count) else {
                continue;
            };
            let kind = match text::has_error_markup(line) {
                true => NoticeKind::ErrorLine,
                false => NoticeKind::SummaryLine,
            };
            self.add_notice(seat, text::to_plain_text(line, seat_count), kind);
        }
    }

    fn add_notice(&mut self, seat: Seat, text: String, kind: NoticeKind) {
        let notices = &mut self.seats[usize::from(seat - 1)].notices;
        if notices.len() < MAX_NOTICE_COUNT {
            notices.push(GameMessage { text, kind });
        }
    }

    /// Records a request for at least one line.
    pub fn add_request(&mut self, seat: Seat) {
        for log in &mut self.seats {
            log.later_request_count += usize::from(!log.notices.is_empty());
        }
        let log = &mut self.seats[usize::from(seat - 1)];
        log.request_count += 1;
        log.later_request_count = 0;
        let texts = log
            .notices
            .drain(..)
            .map(|notice| normalize_text(&notice.text));
        self.nonfatal_texts.extend(texts);
    }

    pub fn has_requests(&self) -> bool {
        self.seats.iter().any(|log| log.request_count > 0)
    }

    pub fn set_scores(&mut self, scores: &[f64]) {
        for (log, &score) in self.seats.iter_mut().zip(scores) {
            log.score = score;
        }
    }

    /// Returns the notices in `log` that may have ended the seat's run, tooltips first.
    fn get_final_notices<'a>(&self, log: &'a SeatLog) -> Vec<&'a GameMessage> {
        let mut notices: Vec<_> = (log.notices.iter())
            .filter(|notice| {
                log.request_count > 0
                    && !self.nonfatal_texts.contains(&normalize_text(&notice.text))
            })
            .collect();
        notices.sort_by_key(|notice| notice.kind);
        notices
    }

    /// Returns the last tooltip that may have ended the run of `seat`.
    pub fn get_final_tooltip(&self, seat: Seat) -> Option<&str> {
        let notices = self.get_final_notices(&self.seats[usize::from(seat - 1)]);
        let tooltip = (notices.into_iter()).rfind(|notice| notice.kind == NoticeKind::Tooltip)?;
        Some(&tooltip.text)
    }

    /// Returns the reason why the game disqualified `seat`, if it did. `is_monitored` is whether
    /// the referee checks reply times; if not, the referee cannot detect a timeout that the arena
    /// has not reported.
    pub fn find_disqualification(
        &self,
        seat: Seat,
        messages: &FailureMessages,
        is_monitored: bool,
    ) -> Option<Disqualification<'_>> {
        let log = &self.seats[usize::from(seat - 1)];
        let notices = self.get_final_notices(log);
        let find_text = |predicate: &dyn Fn(&GameMessage) -> bool| {
            let notice = notices.iter().copied().find(|notice| predicate(notice))?;
            Some(notice.text.as_str())
        };
        if let Some(reason) = find_text(&|notice| messages.matches_failure(notice, log.score)) {
            return Some(Disqualification::InvalidReply(reason));
        }
        // A keyword alone can be a warning in the last turn. A tie-break among failed seats can
        // give each a positive score.
        let is_reported = |notice: &GameMessage| {
            notice.has_keyword(&FAILURE_KEYWORD) || messages.matches_timeout(notice)
        };
        let have_all_failed = (self.seats.iter())
            .all(|other| self.get_final_notices(other).into_iter().any(is_reported));
        let has_missed_round = log.later_request_count >= self.seats.len();
        if log.score > 0.0 && !has_missed_round && !have_all_failed {
            return None;
        }
        let timeout = find_text(&|notice| is_monitored && messages.matches_timeout(notice));
        let invalid_reply = || find_text(&|notice| notice.has_keyword(&FAILURE_KEYWORD));
        (timeout.map(Disqualification::Timeout))
            .or_else(|| invalid_reply().map(Disqualification::InvalidReply))
    }
}

impl GameMessage {
    /// Returns whether the text matches `keyword`. A summary line without error markup never
    /// matches, because games log ignored commands and chat messages there.
    fn has_keyword(&self, keyword: &Regex) -> bool {
        self.kind != NoticeKind::SummaryLine && keyword.is_match(&self.text)
    }
}

impl FailureMessages {
    /// Extracts the messages by comparing `timeout_log`, in which every request timed out, with
    /// `invalid_log`, in which every reply was [`INVALID_REPLY`]. A text that occurs in both, such
    /// as "the game is a draw", is not specific to either failure.
    pub fn from_trial_logs(timeout_log: &MatchLog, invalid_log: &MatchLog) -> Self {
        let mut messages = Self::default();
        for (timeout_seat, invalid_seat) in timeout_log.seats.iter().zip(&invalid_log.seats) {
            let timeout_notices = timeout_log.get_final_notices(timeout_seat);
            let invalid_notices = invalid_log.get_final_notices(invalid_seat);
            let contains = |notices: &[&GameMessage], text: &str| {
                notices
                    .iter()
                    .any(|notice| normalize_text(&notice.text) == text)
            };
            for notice in &timeout_notices {
                let text = normalize_text(&notice.text);
                if notice.kind == NoticeKind::Tooltip && !contains(&invalid_notices, &text) {
                    messages.timeout.push(text);
                }
            }
            // If this is `false`, the game tolerates an invalid reply, and its notices do not
            // indicate a failure.
            let is_treated_as_timeout = invalid_seat.request_count == timeout_seat.request_count
                && (invalid_seat.score == timeout_seat.score || invalid_seat.score < 0.0);
            for notice in invalid_notices.iter().filter(|_| is_treated_as_timeout) {
                let text = normalize_text(&notice.text);
                if !contains(&timeout_notices, &text) {
                    messages.invalid_reply.push(text);
                } else if notice.kind == NoticeKind::Tooltip && invalid_seat.score < 0.0 {
                    messages.generic.push((text, invalid_seat.score));
                }
            }
        }
        if !messages.invalid_reply.is_empty() || !messages.timeout.is_empty() {
            messages.generic.clear();
        }
        messages
    }

    fn matches_failure(&self, notice: &GameMessage, score: f64) -> bool {
        let text = normalize_text(&notice.text);
        let quoted_reply = normalize_text(INVALID_REPLY);
        let matches_template = |template: &String| {
            let mut parts = template.split(&quoted_reply);
            match (parts.next().unwrap_or_default(), parts.last()) {
                (whole, None) => !whole.is_empty() && text == whole,
                ("", Some("")) => false,
                (prefix, Some(suffix)) => text.starts_with(prefix) && text.ends_with(suffix),
            }
        };
        self.invalid_reply.iter().any(matches_template) || self.generic.contains(&(text, score))
    }

    fn matches_timeout(&self, notice: &GameMessage) -> bool {
        // The reason for an invalid reply quotes the reply, which can contain any keyword.
        self.timeout.contains(&normalize_text(&notice.text))
            || (notice.has_keyword(&TIMEOUT_KEYWORD) && !notice.has_keyword(&FAILURE_KEYWORD))
    }
}

/// Removes seat names and all non-letters, and converts to lower case, so that "seat 1 loses 3
/// points" equals "seat 2 loses 10 points".
fn normalize_text(text: &str) -> String {
    let text = SEAT_NAME.replace_all(text, "");
    let letters = text.chars().filter(|letter| letter.is_alphabetic());
    letters.flat_map(char::to_lowercase).collect()
}
