//! Writes untrusted files under a root directory, within size and file count limits. It never
//! creates links, so no write can be redirected through a link.

use std::collections::BTreeSet;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use bytesize::ByteSize;
use walkdir::WalkDir;

use crate::files::is_system_artifact;
use crate::model::{
    Digest, format_thousands, take_prefix_bytes, take_prefix_chars, take_suffix_bytes,
};

/// The maximum total size and number of files that a [`BoundedWriter`] may write.
#[derive(Clone, Copy, Debug)]
pub struct ExtractionLimits {
    pub max_bytes: u64,
    pub max_files: u64,
}

pub const STUDENT_LIMITS: ExtractionLimits = ExtractionLimits {
    max_bytes: 512 << 20,
    max_files: 50_000,
};
pub const DOWNLOAD_LIMITS: ExtractionLimits = ExtractionLimits {
    max_bytes: 8 << 30,
    max_files: 1_000_000,
};
const MAX_PATH_DEPTH: usize = 64;
/// The Linux limit on a file name, in bytes. Windows and macOS count characters, so their names can
/// be longer.
const MAX_NAME_BYTES: usize = 255;

/// The reason why a file or archive cannot be imported. Each message is written to follow the
/// file's name.
#[derive(Debug, thiserror::Error)]
pub enum ExtractionError {
    #[error("is over the limit of {} in {} files", ByteSize(.0.max_bytes), format_thousands(.0.max_files))]
    TooLarge(ExtractionLimits),
    #[error("has directories over {MAX_PATH_DEPTH} deep")]
    TooDeep,
    #[error("is encrypted; it must be sent without a password")]
    Encrypted,
    #[error("is {0}, which cannot be unpacked; it must be a zip, tar or tar.gz")]
    Unsupported(&'static str),
    #[error("is damaged or unreadable ({0}); it must be sent again")]
    Damaged(String),
    #[error("is cut off before its end; it must be sent again")]
    Truncated,
    /// The path is too long, or is used for both a file and a directory.
    #[error("has a path that cannot be made ({0}); it must be sent under other names")]
    InvalidPath(ErrorKind),
    /// A failure of the host, such as a full disk, that the submission did not cause.
    #[error(transparent)]
    Host(io::Error),
}

impl From<io::Error> for ExtractionError {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            ErrorKind::StorageFull | ErrorKind::QuotaExceeded | ErrorKind::ReadOnlyFilesystem => {
                Self::Host(error)
            }
            kind @ (ErrorKind::InvalidFilename
            | ErrorKind::AlreadyExists
            | ErrorKind::IsADirectory
            | ErrorKind::NotADirectory) => Self::InvalidPath(kind),
            _ => Self::Damaged(error.to_string()),
        }
    }
}

/// Creates files and directories, and fails once their total exceeds its [`ExtractionLimits`].
pub struct BoundedWriter {
    limits: ExtractionLimits,
    byte_count: u64,
    file_count: u64,
    /// The skipped links, device files, and paths that point outside their archive.
    pub skipped_paths: Vec<String>,
    /// The files and directories that were renamed because Linux does not allow their original
    /// names.
    pub renamed_paths: BTreeSet<PathBuf>,
}

impl BoundedWriter {
    pub fn new(limits: ExtractionLimits) -> Self {
        Self {
            limits,
            byte_count: 0,
            file_count: 0,
            skipped_paths: Vec::new(),
            renamed_paths: BTreeSet::new(),
        }
    }

    pub fn limits(&self) -> ExtractionLimits {
        self.limits
    }

    pub fn is_limit_exceeded(&self) -> bool {
        self.byte_count > self.limits.max_bytes || self.file_count > self.limits.max_files
    }

    fn add_usage(&mut self, byte_count: u64, file_count: u64) -> Result<(), ExtractionError> {
        self.byte_count += byte_count;
        self.file_count += file_count;
        if self.is_limit_exceeded() {
            return Err(ExtractionError::TooLarge(self.limits));
        }
        Ok(())
    }

    /// Returns the path under `root` for the archive member or uploaded file `name`, or `None` if
    /// it must be skipped.
    pub fn resolve_path(
        &mut self,
        root: &Path,
        name: &str,
    ) -> Result<Option<PathBuf>, ExtractionError> {
        let name = name.replace('\\', "/");
        let mut path = root.to_owned();
        for (depth, component) in Path::new(&name).components().enumerate() {
            match component {
                _ if depth == MAX_PATH_DEPTH => return Err(ExtractionError::TooDeep),
                Component::ParentDir => return self.record_skipped_path(&name).map(|()| None),
                Component::Normal(component) if is_system_artifact(component) => return Ok(None),
                Component::Normal(component)
                    if let Some(name) = sanitize_file_name(&component.to_string_lossy()) =>
                {
                    path.push(name);
                    self.renamed_paths.insert(path.clone());
                }
                Component::Normal(component) => path.push(component),
                _ => {}
            }
        }
        Ok(Some(path).filter(|path| path != root))
    }

    pub fn record_skipped_path(&mut self, name: &str) -> Result<(), ExtractionError> {
        self.skipped_paths.push(take_prefix_chars(name, 200).into());
        self.add_usage(0, 1)
    }

    pub fn create_directory(&mut self, path: &Path) -> Result<(), ExtractionError> {
        let missing_directories = path.ancestors().take_while(|directory| !directory.exists());
        self.add_usage(0, missing_directories.count() as u64)?;
        Ok(fs::create_dir_all(path)?)
    }

    /// Writes `content` to `path`. `declared_size` comes from the untrusted source, and is used
    /// only to reject an oversized file early.
    pub fn write_file(
        &mut self,
        path: &Path,
        content: impl Read,
        declared_size: u64,
        mode: u32,
    ) -> Result<(), ExtractionError> {
        self.create_directory(path.parent().unwrap_or(path))?;
        self.add_usage(0, 1)?;
        let mut file = File::create(path)?;
        if declared_size > STUDENT_LIMITS.max_bytes {
            return Err(ExtractionError::TooLarge(STUDENT_LIMITS));
        }
        let remaining_bytes = STUDENT_LIMITS
            .max_bytes
            .min(self.limits.max_bytes - self.byte_count);
        let copy_result = io::copy(&mut content.take(remaining_bytes + 1), &mut file);
        // Bytes written before an I/O error also count towards the limit.
        self.add_usage(file.metadata()?.len(), 0)?;
        if copy_result? > remaining_bytes {
            return Err(ExtractionError::TooLarge(STUDENT_LIMITS));
        }
        let mode = if mode & 0o111 == 0 { 0o644 } else { 0o755 };
        Ok(file.set_permissions(Permissions::from_mode(mode))?)
    }

    /// Copies the file or directory `source` to the path `destination`, skipping links and special
    /// files.
    pub fn copy_recursively(
        &mut self,
        source: &Path,
        destination: &Path,
    ) -> Result<(), ExtractionError> {
        let walker = WalkDir::new(source)
            .follow_root_links(false)
            .sort_by_file_name()
            .into_iter();
        for entry in walker.filter_entry(|entry| !is_system_artifact(entry.file_name())) {
            // Discard `walkdir`'s error message, which would reveal a path on the teacher's host to
            // the student.
            let entry =
                entry.map_err(|error| error.into_io_error().unwrap_or(ErrorKind::Other.into()))?;
            let relative_path = entry
                .path()
                .strip_prefix(source)
                .map_err(io::Error::other)?;
            let target: PathBuf = destination
                .components()
                .chain(relative_path.components())
                .collect();
            let metadata = entry.path().symlink_metadata()?;
            if entry.depth() > MAX_PATH_DEPTH {
                return Err(ExtractionError::TooDeep);
            } else if metadata.is_dir() {
                self.create_directory(&target)?;
            } else if metadata.is_file() {
                let mode = metadata.permissions().mode();
                self.write_file(&target, File::open(entry.path())?, metadata.len(), mode)?;
            } else {
                self.record_skipped_path(&entry.file_name().to_string_lossy())?;
            }
        }
        Ok(())
    }
}

/// Returns a valid replacement if `name` is too long or contains NUL, and `None` otherwise.
///
/// A shortened name retains the prefix, which holds the LMS label, and the suffix, which holds the
/// extension. A hash between them keeps it unique.
fn sanitize_file_name(name: &str) -> Option<String> {
    if name.len() <= MAX_NAME_BYTES && !name.contains('\0') {
        return None;
    }
    let hash = Digest::default().with_part(name).to_hex();
    let name = name.replace('\0', "_");
    if name.len() <= MAX_NAME_BYTES {
        return Some(name);
    }
    let prefix = take_prefix_bytes(&name, 150);
    let suffix = take_suffix_bytes(&name, 60);
    Some(format!("{prefix}_{}_{suffix}", &hash[..8]))
}
