//! Reads user-written text files, and formats errors that show the location in the file.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use bytesize::ByteSize;
use serde::de::DeserializeOwned;

use crate::model::find_closest_match;

/// Maximum size of an input file. It exceeds the size of the longest road file, even in UTF-16 with
/// blank lines.
pub const MAX_FILE_BYTES: u64 = 4 << 20;

/// A fully formatted error message that includes the file's path.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct InputError(String);

/// The path and the decoded contents of a text file.
pub struct TextFile {
    pub path: PathBuf,
    pub text: String,
}

/// Decodes `bytes` as UTF-8, or as UTF-16 if they start with a UTF-16 byte-order mark.
pub fn decode_text(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

pub fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<T, InputError> {
    TextFile::read(path)?.parse_toml()
}

impl TextFile {
    pub fn read(path: &Path) -> Result<Self, InputError> {
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|error| {
                InputError(format!(
                    "cannot read {}: {error}; check the path",
                    path.display()
                ))
            })?;
        if bytes.len() as u64 > MAX_FILE_BYTES {
            let limit = ByteSize(MAX_FILE_BYTES);
            return Err(InputError(format!(
                "{} is over the limit of {limit}; is it the right file?",
                path.display()
            )));
        }
        Ok(Self {
            path: path.to_owned(),
            text: decode_text(&bytes).into_owned(),
        })
    }

    pub fn parse_toml<T: DeserializeOwned>(&self) -> Result<T, InputError> {
        toml::from_str(&self.text).map_err(|error| {
            let (span, message) = (error.span().unwrap_or(0..0), error.message());
            // serde's message quotes the unknown name in backticks, followed by each valid name.
            let mut quoted_names = message.split('`').skip(1).step_by(2);
            let closest_name = quoted_names
                .next()
                .filter(|_| message.starts_with("unknown"))
                .and_then(|unknown_name| find_closest_match(unknown_name, quoted_names));
            let is_in_table = self.text[..self.text.floor_char_boundary(span.start)]
                .lines()
                .any(|line| line.trim_start().starts_with('['));
            let misplaced_key_hint =
                "a key below a [table] belongs to that table; if this one does not, move it up";
            let suggestion =
                closest_name.map(|closest_name| format!("did you mean `{closest_name}`?"));
            let suggestion = suggestion.or_else(|| {
                (is_in_table && message.starts_with("unknown field"))
                    .then(|| misplaced_key_hint.into())
            });
            self.create_error(
                span,
                &message.replace(" field `", " key `"),
                suggestion.as_deref(),
            )
        })
    }

    /// Creates an error at `span` from `full_message`, which has the form "problem; suggestion".
    pub fn create_error_from_message(&self, span: Range<usize>, full_message: &str) -> InputError {
        match full_message.rsplit_once("; ") {
            Some((message, suggestion)) => self.create_error(span, message, Some(suggestion)),
            None => self.create_error(span, full_message, None),
        }
    }

    /// Creates an error that shows the source line, with carets under `span` that are labelled with
    /// `suggestion`.
    pub fn create_error(
        &self,
        span: Range<usize>,
        message: &str,
        suggestion: Option<&str>,
    ) -> InputError {
        let start = self.text.floor_char_boundary(span.start);
        let line_end = self.text[start..]
            .find(['\r', '\n'])
            .map_or(self.text.len(), |length| start + length);
        let end = self
            .text
            .floor_char_boundary(span.end.clamp(start, line_end));
        let path = self.path.to_string_lossy();
        let annotation = AnnotationKind::Primary.span(start..end).label(suggestion);
        let report = Level::ERROR.no_name().primary_title(message).element(
            Snippet::source(&self.text)
                .path(path)
                .annotation(annotation),
        );
        InputError(Renderer::plain().render(&[report]))
    }
}

/// Returns the existing path that differs from the missing `path` only in letter case.
pub fn find_case_variant(path: &Path) -> Option<PathBuf> {
    let mut variant = PathBuf::new();
    for component in path.components() {
        if variant.join(component).exists() {
            variant.push(component);
            continue;
        }
        let entries = std::fs::read_dir(Path::new(".").join(&variant)).ok()?;
        let names = entries.flatten().map(|entry| entry.file_name());
        variant.push(
            names
                .filter(|name| name.eq_ignore_ascii_case(component))
                .min()?,
        );
    }
    (variant != path).then_some(variant)
}
