//! The stored encoding of a transcript.
//!
//! Version 1 is the postcard encoding of [`TranscriptEncoding`], compressed as a size-prefixed LZ4
//! block. Both formats have frozen specifications. In version 2, a [`RawIoEncoding`], the input
//! bytes and the output bytes may follow within the block. If they are absent, the output can be
//! reconstructed exactly from the replies.

use std::collections::HashMap;

use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::{StoreErrorKind, checksum};
use crate::model::{LogEntry, LogStream, RawIo, RefereeExchange, Reply, Transcript};

const STREAMS: [LogStream; 3] = [LogStream::Stdout, LogStream::Stderr, LogStream::Gap];

/// Must be incremented on any change to [`TranscriptEncoding`]. Every earlier version must remain
/// decodable.
const CURRENT_VERSION: u32 = 2;

/// A compressed transcript, with the version of its encoding.
#[derive(Clone, Debug)]
pub struct EncodedTranscript {
    pub(super) version: u32,
    pub(super) bytes: Vec<u8>,
    /// The identity of the stored case that was the run's input.
    pub(super) case_identity: Option<i64>,
}

/// The `(frame, seat, input, reply)` fields of an [`RefereeExchange`].
type StoredExchange<'a> = (Option<&'a str>, Option<u8>, &'a str, Option<&'a str>);

#[derive(Default, Serialize, Deserialize)]
struct TranscriptEncoding<'a> {
    /// The distinct reply texts. `reply_indices` refers to them, so that a move typically takes one
    /// byte.
    #[serde(borrow)]
    #[serde(rename = "words")]
    distinct_replies: Vec<&'a str>,
    #[serde(rename = "replies")]
    reply_indices: Vec<usize>,
    /// The turn, the index in `STREAMS` and the text of each log entry.
    log: Vec<(u32, usize, &'a str)>,
    exchanges: Vec<StoredExchange<'a>>,
}

#[derive(Serialize, Deserialize)]
struct RawIoEncoding {
    input_bytes: Option<usize>,
    #[serde(rename = "left_out")]
    omitted_bytes: usize,
    /// The input and output byte counts of each turn. They compress better than offsets, because
    /// they are small and repetitive.
    #[serde(rename = "turns")]
    turn_lengths: Vec<(usize, usize)>,
}

impl EncodedTranscript {
    pub fn new(transcript: &Transcript) -> Self {
        let mut encoding = TranscriptEncoding::default();
        let mut index_by_reply = HashMap::new();
        for reply in &transcript.replies {
            // A built-in game has so few distinct replies that a linear search is faster than
            // hashing.
            let linear_search_index = encoding
                .distinct_replies
                .iter()
                .take(9)
                .position(|candidate| candidate == reply);
            encoding
                .reply_indices
                .push(linear_search_index.unwrap_or_else(|| {
                    *index_by_reply.entry(reply).or_insert_with(|| {
                        encoding.distinct_replies.push(reply);
                        encoding.distinct_replies.len() - 1
                    })
                }));
        }
        for entry in &transcript.log {
            let stream = STREAMS
                .iter()
                .take_while(|&&stream| stream != entry.stream)
                .count();
            encoding.log.push((entry.turn, stream, &entry.text));
        }
        for exchange in &transcript.exchanges {
            encoding.exchanges.push((
                exchange.frame.as_deref(),
                exchange.seat,
                &exchange.input,
                exchange.reply.as_deref(),
            ));
        }
        let mut bytes = encode_postcard(&encoding);
        if let Some(raw_io) = &transcript.raw_io {
            append_raw_io(raw_io, &mut bytes);
        }
        Self {
            version: CURRENT_VERSION,
            bytes: compress_bytes(&bytes),
            case_identity: None,
        }
    }

    /// Returns `false` for a transcript from release 0.1.0, which stored only the replies.
    pub fn has_exact_output(&self) -> bool {
        self.version > 1
    }

    pub(super) fn load_by_id(connection: &Connection, id: i64) -> Result<Self, StoreErrorKind> {
        let mut query = connection.prepare_cached(
            "SELECT version, packed, case_identity FROM transcripts WHERE id = ?",
        )?;
        let (version, bytes, case_identity) = query.query_row([id], |row| row.try_into())?;
        Ok(Self {
            version,
            bytes,
            case_identity,
        })
    }

    pub(super) fn compute_checksum(&self) -> i64 {
        self.compute_checksum_with_case(self.case_identity)
    }

    pub(super) fn compute_checksum_with_case(&self, case_identity: Option<i64>) -> i64 {
        let content_checksum =
            checksum::add_checksums(checksum::hash_bytes(&self.bytes), self.version.into());
        checksum::add_checksums(
            content_checksum,
            case_identity.map_or(0, |case_identity| {
                checksum::hash_bytes(&case_identity.to_le_bytes())
            }),
        )
    }

    pub(super) fn to_transcript(&self) -> Result<Transcript, StoreErrorKind> {
        if self.version > CURRENT_VERSION {
            return Err(StoreErrorKind::NewerTranscript(self.version));
        }
        self.decode_bytes()
            .ok_or_else(|| StoreErrorKind::Corrupt("a run's moves cannot be read".into()))
    }

    fn decode_bytes(&self) -> Option<Transcript> {
        let bytes = decompress_bytes(&self.bytes)?;
        let (encoding, rest): (TranscriptEncoding<'_>, _) =
            postcard::take_from_bytes(&bytes).ok()?;
        let distinct_replies: Vec<Reply> =
            encoding.distinct_replies.iter().map(Reply::new).collect();
        let get_reply = |&index: &usize| distinct_replies.get(index).cloned();
        let decode_entry = |&(turn, stream, text): &(u32, usize, &str)| {
            Some(LogEntry {
                turn,
                stream: *STREAMS.get(stream)?,
                text: text.into(),
            })
        };
        let decode_exchange = |&(frame, seat, input, reply): &StoredExchange<'_>| RefereeExchange {
            frame: frame.map(str::to_owned),
            seat,
            input: input.to_owned(),
            reply: reply.map(str::to_owned),
        };
        Some(Transcript {
            replies: encoding
                .reply_indices
                .iter()
                .map(get_reply)
                .collect::<Option<_>>()?,
            log: encoding
                .log
                .iter()
                .map(decode_entry)
                .collect::<Option<_>>()?,
            exchanges: encoding.exchanges.iter().map(decode_exchange).collect(),
            raw_io: match rest {
                [] => None,
                _ => Some(decode_raw_io(rest)?),
            },
        })
    }
}

fn encode_postcard(encoding: &impl Serialize) -> Vec<u8> {
    postcard::to_vec(encoding).expect("lists of known length can be encoded")
}

fn append_raw_io(raw_io: &RawIo, bytes: &mut Vec<u8>) {
    let starts = [(0, 0)].iter().chain(&raw_io.turn_offsets);
    let turn_lengths = starts
        .zip(&raw_io.turn_offsets)
        .map(|(start, end)| (end.0.wrapping_sub(start.0), end.1.wrapping_sub(start.1)));
    bytes.extend(encode_postcard(&RawIoEncoding {
        input_bytes: raw_io.input.as_ref().map(Vec::len),
        omitted_bytes: raw_io.omitted_bytes,
        turn_lengths: turn_lengths.collect(),
    }));
    bytes.extend_from_slice(raw_io.input.as_deref().unwrap_or_default());
    bytes.extend_from_slice(&raw_io.output);
}

fn decode_raw_io(bytes: &[u8]) -> Option<RawIo> {
    let (encoding, rest): (RawIoEncoding, _) = postcard::take_from_bytes(bytes).ok()?;
    let (input, output) = rest.split_at_checked(encoding.input_bytes.unwrap_or(0))?;
    let mut turn_offsets = encoding.turn_lengths;
    let mut end = (0_usize, 0_usize);
    for offsets in &mut turn_offsets {
        end = (end.0.wrapping_add(offsets.0), end.1.wrapping_add(offsets.1));
        *offsets = end;
    }
    Some(RawIo {
        input: encoding.input_bytes.map(|_| input.to_vec()),
        output: output.to_vec(),
        turn_offsets,
        omitted_bytes: encoding.omitted_bytes,
    })
}

pub(super) fn compress_bytes(bytes: &[u8]) -> Vec<u8> {
    let mut compressed = lz4_flex::block::compress_prepend_size(bytes);
    // The buffer was allocated for the worst-case size, and may stay in the write queue for some
    // time.
    compressed.shrink_to_fit();
    compressed
}

pub(super) fn decompress_bytes(compressed: &[u8]) -> Option<Vec<u8>> {
    // The LZ4 compression ratio is at most 255, so a larger declared size indicates corruption.
    let (size, block) = lz4_flex::block::uncompressed_size(compressed)
        .ok()
        .filter(|(size, block)| size / 256 <= block.len())?;
    lz4_flex::block::decompress(block, size).ok()
}
