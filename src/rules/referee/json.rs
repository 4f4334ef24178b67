//! Implements the rules for a referee that uses the arena's JSON Lines protocol.

use std::sync::Arc;

use super::error::{RefereeError, RefereeErrorKind};
use super::message::{self, ArenaMessage, BotRequest, Greeting, Instruction};
use super::record::MatchRecord;
use super::seeded::{self, RefereeProtocol};
use crate::event::{GameProfile, Objective, RefereeOptions};
use crate::game::ModeChoice;
use crate::model::{
    CourseId, MAX_TAGS, Mode, ReplyFormat, Run, RunVerdict, Seat, Tags, TimedReply, format_count,
};
use crate::rules::{CourseInstance, MatchOutcome, MatchParty, MatchState, Rules, TurnRequest};

/// The rules of a game whose referee uses the JSON Lines protocol.
#[derive(Clone)]
pub struct JsonReferee {
    name: Arc<str>,
    greeting: Greeting,
    seat_count: Seat,
    objective: Objective,
}

impl JsonReferee {
    /// Creates the rules from `reply`, the first message of a referee process that was started only
    /// to read its greeting.
    pub fn from_greeting(
        name: &str,
        options: RefereeOptions,
        reply: Result<&str, RunVerdict>,
    ) -> Result<Self, RefereeError> {
        parse_reply(1, reply, message::parse_greeting)
            .and_then(|(greeting, _)| {
                Self::resolve_options(name, greeting, options)
                    .map_err(RefereeErrorKind::UnsupportedOption)
            })
            .map_err(|kind| RefereeError::new(name, None, kind, b""))
    }

    /// Validates the user's `options` against the referee's `greeting`, and applies the defaults.
    fn resolve_options(
        name: &str,
        greeting: Greeting,
        options: RefereeOptions,
    ) -> Result<Self, String> {
        if options.league.is_some() {
            return Err(
                "has no leagues; --league (`league` in a config) is only for a CodinGame jar"
                    .into(),
            );
        }
        if let (Some(declared), Some(requested)) = (greeting.objective, options.objective)
            && declared != requested
        {
            return Err(format!(
                "has the objective {}, not {}; leave out --objective (`objective` in a config)",
                declared.as_str(),
                requested.as_str()
            ));
        }
        let (min_players, max_players) = greeting.player_range.clone().into_inner();
        let default_seat_count = if greeting.player_range.contains(&2) {
            2
        } else {
            min_players
        };
        let seat_count = options.players.unwrap_or(default_seat_count);
        if !greeting.player_range.contains(&seat_count) {
            let supported_range = if min_players == max_players {
                format_count(max_players, "player")
            } else {
                format!("{min_players} to {max_players} players")
            };
            return Err(format!(
                "is for {supported_range}, not {seat_count}; change --players (`players` in a config), or leave it out"
            ));
        }
        Ok(Self {
            name: name.into(),
            seat_count,
            objective: greeting.objective.or(options.objective).unwrap_or_default(),
            greeting,
        })
    }

    /// Creates the rules from a stored profile, for reading results without starting the referee.
    pub fn from_profile(game: &GameProfile) -> Self {
        let greeting = Greeting {
            player_range: game.seats..=game.seats,
            has_range: false,
            objective: None,
            mode: game.mode.unwrap_or(Mode::Persistent),
        };
        Self {
            name: game.name.as_str().into(),
            greeting,
            seat_count: game.seats,
            objective: game.objective,
        }
    }

    pub fn create_profile(&self) -> GameProfile {
        seeded::create_profile(
            &self.name,
            self.seat_count,
            self.greeting.mode,
            self.objective,
        )
    }
}

impl Rules for JsonReferee {
    fn get_mode_choice(&self) -> ModeChoice<'static> {
        ModeChoice::Fixed(self.greeting.mode)
    }

    fn generate_course(&self, course: CourseId) -> Box<dyn CourseInstance> {
        seeded::create_course(self, course)
    }

    fn compute_sort_key(&self, run: &Run) -> f64 {
        run.score
            .map_or(f64::NEG_INFINITY, |score| self.objective.to_sort_key(score))
    }
}

impl RefereeProtocol for JsonReferee {
    fn start_match(&self, seed: u64) -> Box<dyn MatchState + '_> {
        Box::new(JsonMatch {
            referee: self,
            seed,
            record: MatchRecord::new(self.seat_count),
            phase: JsonPhase::Greeting,
            pending_input: Vec::new(),
            message_count: 0,
        })
    }
}

struct JsonMatch<'a> {
    referee: &'a JsonReferee,
    seed: u64,
    record: MatchRecord,
    phase: JsonPhase,
    /// The input for the next request to the referee.
    pending_input: Vec<u8>,
    message_count: usize,
}

#[derive(Clone, Copy)]
enum JsonPhase {
    Greeting,
    Instruction,
    Reply(Seat),
    Finished,
}

impl JsonMatch<'_> {
    fn queue_message(&mut self, message: &ArenaMessage<'_>) {
        self.pending_input.clear();
        serde_json::to_writer(&mut self.pending_input, message)
            .expect("a string or a number is valid JSON");
        self.pending_input.push(b'\n');
        self.phase = JsonPhase::Instruction;
    }

    fn handle_greeting(&mut self, line: &str) -> Result<(), String> {
        let (greeting, common_fields) = message::parse_greeting(line)?;
        if greeting != self.referee.greeting {
            return Err("it differs from its first message in an earlier match".into());
        }
        self.add_tags(common_fields.tags)?;
        if common_fields.frame.is_some() {
            self.record
                .add_frame(common_fields.frame)
                .map_err(|error| error.to_string())?;
        }
        self.queue_message(&ArenaMessage::Start {
            seed: self.seed,
            players: greeting.has_range.then_some(self.referee.seat_count),
        });
        Ok(())
    }

    fn handle_instruction(&mut self, line: &str) -> Result<(), String> {
        let (instruction, common_fields) =
            message::parse_instruction(line, self.referee.seat_count)?;
        self.add_tags(common_fields.tags)?;
        match instruction {
            Instruction::Request(request) => self.handle_request(request, common_fields.frame)?,
            Instruction::End {
                scores,
                faults,
                note,
            } => {
                self.record
                    .add_frame(common_fields.frame)
                    .map_err(|error| error.to_string())?;
                self.record.set_scores(&scores, &note.unwrap_or_default());
                for (seat, reason) in (1..).zip(faults) {
                    if let Some(reason) = reason {
                        self.record.set_declared_fault(seat, &reason);
                    }
                }
                self.phase = JsonPhase::Finished;
            }
        }
        Ok(())
    }

    fn handle_request(&mut self, request: BotRequest, frame: Option<String>) -> Result<(), String> {
        let seat = request.seat;
        self.record
            .add_request(
                seat,
                request.input,
                frame,
                request.reply_length.as_reply_length(),
                request.time_limit,
            )
            .map_err(|error| error.to_string())?;
        match self.record.get_fault_verdict(seat).cloned() {
            Some(verdict) => self.queue_message(&ArenaMessage::Fault {
                fault: verdict.as_str(),
            }),
            None => self.phase = JsonPhase::Reply(seat),
        }
        Ok(())
    }

    fn add_tags(&mut self, tags: Tags) -> Result<(), String> {
        self.record.add_tags(tags);
        if self.record.tags().len() > MAX_TAGS {
            return Err(format!("a match may have at most {MAX_TAGS} tags"));
        }
        Ok(())
    }
}

impl MatchState for JsonMatch<'_> {
    fn get_reply_format(&self) -> ReplyFormat {
        ReplyFormat::Any
    }

    fn get_next_request(&mut self) -> Option<TurnRequest<'_>> {
        match self.phase {
            JsonPhase::Greeting | JsonPhase::Instruction => Some(TurnRequest::with_default_limits(
                MatchParty::Referee,
                &self.pending_input,
            )),
            JsonPhase::Reply(_) => self.record.get_last_request(),
            JsonPhase::Finished => None,
        }
    }

    fn submit_reply(
        &mut self,
        reply: Result<TimedReply<'_>, RunVerdict>,
    ) -> Result<(), RefereeError> {
        let reply = reply.map(|answer| answer.text);
        if let JsonPhase::Reply(seat) = self.phase {
            match self.record.add_reply(seat, reply) {
                Ok(reply) => self.queue_message(&ArenaMessage::Reply { reply }),
                Err(verdict) => self.queue_message(&ArenaMessage::Fault {
                    fault: verdict.as_str(),
                }),
            }
            return Ok(());
        }
        self.message_count += 1;
        let result = parse_reply(self.message_count, reply, |line| match self.phase {
            JsonPhase::Greeting => self.handle_greeting(line),
            _ => self.handle_instruction(line),
        });
        result.map_err(|kind| {
            RefereeError::new(
                &self.referee.name,
                Some(self.seed),
                kind,
                &self.pending_input,
            )
        })
    }

    fn into_outcome(self: Box<Self>) -> MatchOutcome {
        self.record.into_outcome()
    }
}

/// Parses `reply` with `parse`. On failure, the error includes `message_number`.
fn parse_reply<T>(
    message_number: usize,
    reply: Result<&str, RunVerdict>,
    parse: impl FnOnce(&str) -> Result<T, String>,
) -> Result<T, RefereeErrorKind> {
    let line = reply.map_err(|fault| RefereeErrorKind::MissingMessage {
        message_number,
        fault,
    })?;
    parse(line).map_err(|reason| RefereeErrorKind::ProtocolViolation {
        message_number,
        reason,
        message: line.to_owned(),
    })
}
