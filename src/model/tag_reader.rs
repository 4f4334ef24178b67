//! Parses tag lines such as `[TDATA] size = 400` from a bot's stderr, which arrives in chunks of
//! any size.

use anstream::adapter::strip_str;

use super::{BotTags, MAX_TAGS, TagValue, Tags, take_prefix_bytes};

/// Maximum length of a tag line. A longer line, or a name longer than `MAX_NAME_BYTES`, is ignored.
/// A text value is truncated to `MAX_TEXT_BYTES`.
const MAX_LINE_BYTES: usize = 1000;
const MAX_NAME_BYTES: usize = 40;
const MAX_TEXT_BYTES: usize = 80;

const ESCAPE: u8 = 0x1b;

/// An incremental parser for the tags in one run's stderr.
#[derive(Default)]
pub struct TagReader {
    /// The bytes of the current line, whose terminator has not been received yet.
    partial_line: Vec<u8>,
    parsed_tags: ParsedTags,
}

#[derive(Default)]
struct ParsedTags {
    course: Tags,
    figures: Tags,
}

impl TagReader {
    /// Parses the next chunk of stderr. A carriage return also terminates a line, because progress
    /// bars use it to restart the line.
    pub fn parse_chunk(&mut self, mut bytes: &[u8]) {
        while let Some(end) = memchr::memchr2(b'\n', b'\r', bytes) {
            self.buffer_bytes(&bytes[..end]);
            self.flush_line();
            bytes = &bytes[end + 1..];
        }
        self.buffer_bytes(bytes);
    }

    /// Parses the buffered line. Also call this when the program exits, because its last line may
    /// lack a newline.
    pub fn flush_line(&mut self) {
        let line = self.partial_line.trim_ascii();
        match line {
            _ if self.partial_line.len() > MAX_LINE_BYTES => None,
            [b'[', ..] => add_line(&mut self.parsed_tags, &String::from_utf8_lossy(line)),
            // ANSI escape sequences may precede the tag, to clear a progress bar or to set a
            // colour.
            [ESCAPE, ..] => {
                let plain_text = strip_str(&String::from_utf8_lossy(line)).to_string();
                add_line(&mut self.parsed_tags, plain_text.trim_start())
            }
            _ => None,
        };
        self.partial_line.clear();
    }

    pub fn into_tags(mut self) -> Option<Box<BotTags>> {
        self.flush_line();
        let ParsedTags { course, figures } = &self.parsed_tags;
        let has_tags = !course.is_empty() || !figures.is_empty();
        has_tags.then(|| {
            Box::new(BotTags {
                course: course.into(),
                figures: figures.into(),
            })
        })
    }

    fn buffer_bytes(&mut self, bytes: &[u8]) {
        let remaining_bytes = MAX_LINE_BYTES + 1 - self.partial_line.len();
        self.partial_line
            .extend_from_slice(&bytes[..bytes.len().min(remaining_bytes)]);
    }
}

fn add_line(parsed_tags: &mut ParsedTags, line: &str) -> Option<()> {
    let (marker, rest) = line.split_once(']')?;
    let (is_figure, is_summed) = match marker {
        "[TDATA" | "[DATA" => (false, false),
        "[PDATA" => (true, false),
        "[PDATA+" => (true, true),
        _ => return None,
    };
    let (name, value) = rest.split_once('=').or_else(|| rest.split_once(" : "))?;
    let (name, value) = (name.trim(), parse_value(value.trim())?);
    if !(1..=MAX_NAME_BYTES).contains(&name.len()) {
        return None;
    }
    let ParsedTags { course, figures } = parsed_tags;
    set_tag(
        if is_figure { figures } else { course },
        name,
        value,
        is_summed,
    );
    Some(())
}

/// Parses `text` as a number, ignoring a trailing unit as in `45 ms`, or else as a text value.
fn parse_value(text: &str) -> Option<TagValue> {
    Some(match text.split_whitespace().next()?.parse::<f64>() {
        Ok(number) if number.is_finite() => TagValue::Number(number),
        _ => TagValue::Text(take_prefix_bytes(text, MAX_TEXT_BYTES).to_owned()),
    })
}

fn set_tag(tags: &mut Tags, name: &str, value: TagValue, is_summed: bool) {
    let Some(existing_value) = tags.get_mut(name) else {
        if tags.len() < MAX_TAGS {
            tags.insert(name.to_owned(), value);
        }
        return;
    };
    *existing_value = match (&*existing_value, value) {
        (TagValue::Number(sum), TagValue::Number(addend)) if is_summed => match sum + addend {
            sum if sum.is_finite() => TagValue::Number(sum),
            sum => TagValue::Text(sum.to_string()),
        },
        // A sum that includes a non-numeric value stays non-numeric.
        (TagValue::Text(_), _) if is_summed => return,
        (_, value) => value,
    };
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn parses_same_tags_for_any_chunk_size() {
        let text = format!(
            "[TDATA] n = 1\n  [DATA] n=2.5e1\r\n[TDATA] map = big cave\nsee [TDATA] x = 1\n\
             [TDATA] long = {}\n[TDATA] = 1\n[TDATA] y =\n[PDATA] t : 45 ms\n[PDATA] odd = NaN\n\
             [PDATA+] big = 1e308\n[PDATA+] big = 1e308\n[PDATA+] big = 1\n[PDATA+] s = 1\n[PDATA+] s = 2",
            "9".repeat(2000)
        );
        for chunk_size in [1, 7, text.len()] {
            let mut reader = TagReader::default();
            for chunk in text.as_bytes().chunks(chunk_size) {
                reader.parse_chunk(chunk);
            }
            assert_eq!(
                json!(reader.into_tags()),
                json!({
                    "course": {"map": "big cave", "n": 25},
                    "figures": {"big": "inf", "odd": "NaN", "s": 3, "t": 45},
                })
            );
        }
    }

    #[test]
    fn tag_count_is_limited_to_max_tags() {
        let mut reader = TagReader::default();
        for number in 0..1000 {
            reader.parse_chunk(format!("[PDATA] n{number} = 1\n").as_bytes());
        }
        assert_eq!(reader.into_tags().unwrap().figures.iter().count(), MAX_TAGS);
    }
}
