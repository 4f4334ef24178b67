//! Extracts zip, tar and tar.gz archives. The format is detected from the file signature, because
//! extensions are often wrong.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read, Seek};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;
use tar::EntryType;
use zip::ZipArchive;
use zip::result::ZipError;

use super::writer::{BoundedWriter, ExtractionError};
use crate::files::decode_file_name;

const UNSUPPORTED_SIGNATURES: [(&[u8], &str); 5] = [
    (b"Rar!", "a rar archive"),
    (b"7z\xbc\xaf", "a 7z archive"),
    (b"BZh", "a bzip2 archive"),
    (b"\xfd7zXZ", "an xz archive"),
    (b"\x28\xb5\x2f\xfd", "a zstd archive"),
];

const TAR_BLOCK_SIZE: u64 = 512;

/// The archive members that could not be read or created, each with its error. A failed member is
/// replaced by an empty file if its path is valid.
pub type FailedMembers = Vec<(PathBuf, ExtractionError)>;

impl From<ZipError> for ExtractionError {
    fn from(error: ZipError) -> Self {
        match error {
            ZipError::CompressionMethodNotSupported(_) => {
                Self::Unsupported("a zip that is packed by another method than Deflate")
            }
            other => Self::Damaged(other.to_string()),
        }
    }
}

pub fn extract_archive(
    archive_path: &Path,
    root: &Path,
    writer: &mut BoundedWriter,
) -> Result<FailedMembers, ExtractionError> {
    let mut file = File::open(archive_path)?;
    let mut header = Vec::new();
    (&file).take(TAR_BLOCK_SIZE).read_to_end(&mut header)?;
    file.rewind()?;
    writer.create_directory(root)?;
    let file = BufReader::new(file);
    let unsupported = UNSUPPORTED_SIGNATURES
        .iter()
        .find(|(signature, _)| header.starts_with(signature));
    let is_tar = header.get(257..262) == Some(b"ustar");
    match unsupported {
        _ if header.starts_with(b"\x1f\x8b") => {
            extract_tar(MultiGzDecoder::new(file), root, writer)
        }
        _ if is_tar => extract_tar(file, root, writer),
        Some((_, format)) => Err(ExtractionError::Unsupported(format)),
        None => extract_zip(file, root, writer),
    }
}

/// Returns the member paths of the zip archive at `path`, or an empty list if it is not a readable
/// zip archive.
pub fn list_zip_paths(path: &Path) -> Vec<String> {
    let Ok(Ok(zip)) = File::open(path).map(BufReader::new).map(ZipArchive::new) else {
        return Vec::new();
    };
    zip.file_names().flatten().map(String::from).collect()
}

fn extract_zip(
    file: BufReader<File>,
    root: &Path,
    writer: &mut BoundedWriter,
) -> Result<FailedMembers, ExtractionError> {
    let mut zip = ZipArchive::new(file)?;
    let mut failed_members = FailedMembers::new();
    for index in 0..zip.len() {
        let name = zip.by_index_raw(index)?.name()?.into_owned();
        let Some(path) = writer.resolve_path(root, &name)? else {
            continue;
        };
        match extract_zip_member(&mut zip, index, &name, &path, writer) {
            Ok(()) => {}
            Err(error @ ExtractionError::Host(_)) => return Err(error),
            Err(error) if writer.is_limit_exceeded() => return Err(error),
            Err(error) => {
                // Creating the empty placeholder also fails if `path` itself caused the error.
                let _ = writer.write_file(&path, io::empty(), 0, 0);
                failed_members.push((path, error));
            }
        }
    }
    Ok(failed_members)
}

fn extract_zip_member(
    zip: &mut ZipArchive<BufReader<File>>,
    index: usize,
    name: &str,
    path: &Path,
    writer: &mut BoundedWriter,
) -> Result<(), ExtractionError> {
    if zip.by_index_raw(index)?.encrypted() {
        return Err(ExtractionError::Encrypted);
    }
    let member = zip.by_index(index)?;
    if member.is_dir() {
        return writer.create_directory(path);
    }
    if member.is_symlink() {
        return writer.record_skipped_path(name);
    }
    let (size, mode) = (member.size(), member.unix_mode().unwrap_or(0));
    writer.write_file(path, member, size, mode)
}

fn extract_tar(
    stream: impl Read,
    root: &Path,
    writer: &mut BoundedWriter,
) -> Result<FailedMembers, ExtractionError> {
    // Headers and skipped members never reach `writer`, so the byte limit is applied to the stream
    // too.
    let limits = writer.limits();
    let mut tar = tar::Archive::new(EofTrackingReader {
        stream: stream.take(limits.max_bytes),
        has_reached_eof: false,
    });
    let result = extract_tar_entries(&mut tar, root, writer);
    let EofTrackingReader {
        stream: mut remaining_stream,
        has_reached_eof,
    } = tar.into_inner();
    // A stream shorter than one tar header may be a gzip-compressed file that is not a tar archive.
    let is_truncated =
        has_reached_eof && limits.max_bytes - remaining_stream.limit() >= TAR_BLOCK_SIZE;
    // Read to the end of the stream, so that gzip's trailing checksum is verified.
    let result = result.and_then(|failed_members| {
        io::copy(&mut remaining_stream, &mut io::sink())?;
        Ok(failed_members)
    });
    match remaining_stream.limit() {
        0 => Err(ExtractionError::TooLarge(limits)),
        _ if is_truncated => Err(ExtractionError::Truncated),
        _ => result,
    }
}

/// Records whether a read reached the end of `stream`, which indicates a truncated tar archive.
///
/// A complete tar archive ends with zero-filled blocks, and the `tar` crate stops at the first such
/// block. The crate also stops without an error if the stream ends between two members.
struct EofTrackingReader<R> {
    stream: R,
    has_reached_eof: bool,
}

impl<R: Read> Read for EofTrackingReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let result = self.stream.read(buffer);
        self.has_reached_eof |= match &result {
            Ok(byte_count) => *byte_count == 0 && !buffer.is_empty(),
            Err(error) => error.kind() == ErrorKind::UnexpectedEof,
        };
        result
    }
}

fn extract_tar_entries(
    tar: &mut tar::Archive<impl Read>,
    root: &Path,
    writer: &mut BoundedWriter,
) -> Result<FailedMembers, ExtractionError> {
    let mut failed_members = FailedMembers::new();
    for entry in tar.entries()? {
        let entry = entry?;
        let name = decode_file_name(&entry.path_bytes());
        let Some(path) = writer.resolve_path(root, &name)? else {
            continue;
        };
        let write_result = match entry.header().entry_type() {
            EntryType::Directory => writer.create_directory(&path),
            EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
                let (size, mode) = (entry.size(), entry.header().mode().unwrap_or(0));
                writer.write_file(&path, entry, size, mode)
            }
            EntryType::XGlobalHeader => Ok(()),
            _ => writer.record_skipped_path(&name),
        };
        // After any error other than `InvalidPath`, the rest of the stream is unreliable.
        match write_result {
            Err(error @ ExtractionError::InvalidPath(_)) => failed_members.push((path, error)),
            other => other?,
        }
    }
    Ok(failed_members)
}
