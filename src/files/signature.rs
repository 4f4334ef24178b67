//! Detects files that the arena wrote by their content, regardless of their names.

use std::fs::File;
use std::io::Read;
use std::path::Path;

/// The tag near the start of every HTML report.
pub const REPORT_SIGNATURE: &str = r#"<meta name="generator" content="arena">"#;
pub const PRIVATE_REPORT_SIGNATURE: &str =
    r#"<meta name="generator" content="arena, for one entrant">"#;
/// The SQLite `application_id` of a results file: "aren" in ASCII.
pub const APPLICATION_ID: i32 = 0x6172_656e;

const SQLITE_MAGIC: &[u8] = b"SQLite format 3\0";
const APPLICATION_ID_OFFSET: usize = 68;
const HEADER_BYTES: u64 = 512;

/// The type of a file that the arena wrote.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OutputKind {
    Page,
    PrivatePage,
    Results,
}

impl OutputKind {
    /// Detects the type of the regular file at `path`. Returns `None` if the arena did not write
    /// the file, or if reading fails.
    pub fn detect_from_file(path: &Path) -> Option<Self> {
        let mut header = Vec::new();
        let file = File::open(path).ok()?;
        file.take(HEADER_BYTES).read_to_end(&mut header).ok()?;
        if header.starts_with(SQLITE_MAGIC) {
            let application_id = header.get(APPLICATION_ID_OFFSET..)?.first_chunk()?;
            return (i32::from_be_bytes(*application_id) == APPLICATION_ID)
                .then_some(Self::Results);
        }
        let text = String::from_utf8_lossy(&header);
        // Requires the doctype, because a script that parses reports may contain a signature as a
        // string.
        if !text.trim_start().starts_with("<!doctype html>") {
            return None;
        }
        let signatures = [
            (REPORT_SIGNATURE, Self::Page),
            (PRIVATE_REPORT_SIGNATURE, Self::PrivatePage),
        ];
        let (_, kind) = signatures
            .into_iter()
            .find(|(signature, _)| text.contains(signature))?;
        Some(kind)
    }
}
