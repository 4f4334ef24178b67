//! Reads a tester's cases from files, and detects changes to them during play.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use encoding_rs::Encoding;

use crate::files::text_file::decode_text;
use crate::rules::referee::tester::{Case, CaseSettings, MAX_CASE_BYTES};

/// The paths and settings of a case. The files are read for each run, since all cases together may
/// not fit in memory.
pub struct CaseFile {
    pub input: PathBuf,
    pub answer: Option<PathBuf>,
    pub settings: CaseSettings,
    /// The identity hash of the case at the start of the event.
    pub identity: u64,
}

impl CaseFile {
    pub fn open(
        input: PathBuf,
        answer: Option<PathBuf>,
        settings: CaseSettings,
    ) -> io::Result<Self> {
        let identity = read_case(&input, answer.as_deref())?
            .with_settings(&settings)
            .identity;
        Ok(Self {
            input,
            answer,
            settings,
            identity,
        })
    }

    pub(super) fn load_case(&self) -> io::Result<Case> {
        let case = read_case(&self.input, self.answer.as_deref())?.with_settings(&self.settings);
        if case.identity != self.identity {
            return Err(io::Error::other(format!(
                "{} or its answer was changed during play; run the command again",
                self.input.display()
            )));
        }
        Ok(case)
    }
}

fn read_case(input: &Path, answer: Option<&Path>) -> io::Result<Case> {
    let answer = answer.map(read_file_bytes).transpose()?;
    Ok(Case::new(
        read_file_bytes(input)?,
        answer.unwrap_or_default(),
    ))
}

/// Reads the file at `path` unchanged, unless it starts with a byte-order mark, as written by
/// PowerShell and some editors. Such a file is converted to UTF-8.
fn read_file_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let name = path.display();
    File::open(path)
        .and_then(|file| file.take(MAX_CASE_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| {
            io::Error::other(format!("cannot read {name}: {error}; check the path"))
        })?;
    if bytes.len() > MAX_CASE_BYTES {
        let limit = ByteSize(MAX_CASE_BYTES as u64);
        return Err(io::Error::other(format!(
            "{name} is over the limit of {limit} for a case; is it the right file?"
        )));
    }
    Ok(match Encoding::for_bom(&bytes) {
        Some(_) => decode_text(&bytes).into_owned().into_bytes(),
        None => bytes,
    })
}
