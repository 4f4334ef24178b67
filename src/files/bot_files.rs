//! Lists, hashes and copies the files that make up a bot.

use std::collections::HashSet;
use std::fs::{self, File, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use walkdir::WalkDir;

use super::source_encoding::decode_source;
use crate::files::{self, BuildFileKind, is_system_artifact};
use crate::model::Digest;
use crate::process::copy_file;
use crate::process::interrupt::{self, InterruptibleReader};

pub const MAX_TOTAL_BYTES: u64 = 1 << 30;
pub const MAX_FILE_COUNT: usize = 50_000;
/// The maximum bytes read from a file to detect its type, and to scan its text.
const MAX_HEAD_BYTES: u64 = 512;
const MAX_TEXT_BYTES: u64 = 4 << 20;

/// The files, directories and symlinks that make up a bot, each with its relative path in the bot's
/// copy and its source path.
#[derive(Clone, Default)]
pub struct BotFiles {
    entries: Vec<BotFile>,
    total_bytes: u64,
    /// Documentation files, which are ignored unless a build file refers to them.
    doc_files: Vec<BotFile>,
    tool_files: Vec<PathBuf>,
    /// The directories that contain reports or results files written by the arena, at any depth.
    output_directories: HashSet<PathBuf>,
    skips_generated: bool,
}

#[derive(Clone)]
struct BotFile {
    /// The path within the bot's copy.
    relative_path: PathBuf,
    source_path: PathBuf,
    file_type: BotFileType,
    size_bytes: u64,
}

/// The type of a bot's file. The discriminants are hashed into fingerprints, so they must not
/// change.
#[derive(Clone, Copy, Debug, PartialEq)]
enum BotFileType {
    Directory = 0,
    File = 1,
    Executable = 2,
    /// Copied as a symlink, so that it exposes no file that the bot could not already read.
    Symlink = 3,
}

impl BotFileType {
    fn is_regular_file(self) -> bool {
        matches!(self, Self::File | Self::Executable)
    }
}

impl BotFile {
    /// Reads the metadata of `source_path`. Returns `None` for a socket, a pipe or a device.
    fn from_path(relative_path: PathBuf, source_path: &Path) -> io::Result<Option<Self>> {
        let metadata = fs::symlink_metadata(source_path)?;
        let file_type = match metadata.file_type() {
            file_type if file_type.is_dir() => BotFileType::Directory,
            file_type if file_type.is_symlink() => BotFileType::Symlink,
            file_type if !file_type.is_file() => return Ok(None),
            _ if metadata.permissions().mode() & 0o111 != 0 => BotFileType::Executable,
            _ => BotFileType::File,
        };
        Ok(Some(Self {
            relative_path,
            source_path: source_path.to_owned(),
            file_type,
            size_bytes: metadata.len(),
        }))
    }
}

impl BotFiles {
    /// Creates an empty set that skips Python virtual environments and Cargo `target` directories.
    pub fn new_skipping_generated() -> Self {
        Self {
            skips_generated: true,
            ..Self::default()
        }
    }

    /// Adds the file or directory tree at `path` under `relative_path`. Skips `excluded_paths`,
    /// which must be canonical.
    pub fn add_path(
        &mut self,
        path: &Path,
        relative_path: &Path,
        excluded_paths: &[PathBuf],
    ) -> io::Result<()> {
        let root = path.canonicalize()?;
        let mut excluded_paths: HashSet<PathBuf> = excluded_paths.iter().cloned().collect();
        if root.join("Cargo.toml").exists() {
            excluded_paths.insert(root.join("target"));
        }
        let mut vendored_package: Option<PathBuf> = None;
        let mut walker = WalkDir::new(&root).sort_by_file_name().into_iter();
        while let Some(entry) = walker.next() {
            interrupt::check_interrupt()?;
            let entry = entry?;
            let path = entry.path();
            let is_below_root = entry.depth() > 0;
            let is_directory = entry.file_type().is_dir();
            let is_generated = self.skips_generated && files::is_generated(path);
            let is_excluded = is_below_root
                && (is_system_artifact(entry.file_name())
                    || is_generated
                    || excluded_paths.contains(path));
            let can_be_ignored = is_below_root
                && !vendored_package
                    .as_ref()
                    .is_some_and(|package| path.starts_with(package));
            let is_tool_file = can_be_ignored && files::is_tool_file(path);
            if is_directory && (is_excluded || is_tool_file) {
                walker.skip_current_dir();
                continue;
            }
            if is_excluded {
                continue;
            }
            if is_directory && files::is_vendored(path) {
                vendored_package = Some(path.to_owned());
            }
            let path_below_root = path.strip_prefix(&root).map_err(io::Error::other)?;
            let relative_path: PathBuf = relative_path
                .components()
                .chain(path_below_root.components())
                .collect();
            let is_doc_file = can_be_ignored && !is_directory && files::is_doc_file(path);
            // An editor may delete its temporary file at any time, so a tool file's metadata is
            // never read.
            if is_tool_file {
                self.tool_files.push(relative_path);
            } else if can_be_ignored && entry.file_type().is_file() && files::is_arena_output(path)
            {
                let directories = relative_path.ancestors().skip(1).take(entry.depth() - 1);
                self.output_directories
                    .extend(directories.map(PathBuf::from));
            } else if let Some(file) = BotFile::from_path(relative_path, path)? {
                if is_doc_file {
                    self.doc_files.push(file);
                } else {
                    self.add_entry(file)?;
                }
            }
        }
        self.include_docs_read_by_build()
    }

    fn add_entry(&mut self, file: BotFile) -> io::Result<()> {
        self.total_bytes += file.size_bytes;
        if self.total_bytes > MAX_TOTAL_BYTES || self.entries.len() == MAX_FILE_COUNT {
            let limit = ByteSize(MAX_TOTAL_BYTES);
            return Err(io::Error::other(format!(
                "it is over the limit of {limit} in {MAX_FILE_COUNT} files"
            )));
        }
        self.entries.push(file);
        Ok(())
    }

    /// Includes the documentation files that a build file refers to, because the build reads them.
    fn include_docs_read_by_build(&mut self) -> io::Result<()> {
        if self.doc_files.is_empty() {
            return Ok(());
        }
        let mut references = Vec::new();
        for file in self
            .entries
            .iter()
            .filter(|file| file.file_type.is_regular_file())
        {
            if let Some(build_file_kind) = BuildFileKind::from_path(&file.relative_path) {
                references.push(
                    build_file_kind.extract_file_references(&String::from_utf8_lossy(&fs::read(
                        &file.source_path,
                    )?)),
                );
            }
        }
        self.include_docs_named_in(&references.join("\n"))
    }

    pub fn include_docs_named_in(&mut self, text: &str) -> io::Result<()> {
        let named_files: Vec<_> = self
            .doc_files
            .extract_if(.., |doc_file| {
                files::is_named_in(&doc_file.relative_path, text)
            })
            .collect();
        named_files
            .into_iter()
            .try_for_each(|doc_file| self.add_entry(doc_file))
    }

    /// Returns the documentation and editor files that are omitted from the bot's copy.
    pub fn list_ignored_files(&self) -> Vec<PathBuf> {
        let doc_paths = self
            .doc_files
            .iter()
            .map(|doc_file| &doc_file.relative_path);
        doc_paths.chain(&self.tool_files).cloned().collect()
    }

    /// Returns the entries that are fingerprinted and copied. Omits empty documentation and output
    /// directories.
    fn iter_included_entries(&self) -> impl Iterator<Item = &BotFile> {
        self.entries.iter().filter(|file| {
            file.file_type != BotFileType::Directory
                || !(files::is_doc_directory(&file.relative_path)
                    || self.output_directories.contains(&file.relative_path))
                || self.has_file_in(&file.relative_path)
        })
    }

    fn has_file_in(&self, directory: &Path) -> bool {
        self.entries.iter().any(|file| {
            file.relative_path != directory
                && file.relative_path.starts_with(directory)
                && !self.output_directories.contains(&file.relative_path)
        })
    }

    /// Retains the files and symlinks whose relative path satisfies `predicate`, and removes all
    /// directories.
    pub fn retain_files(&mut self, predicate: impl Fn(&Path) -> bool) {
        self.entries.retain(|file| {
            file.file_type != BotFileType::Directory && predicate(&file.relative_path)
        });
    }

    /// Marks the file at `relative_path` as executable. Archives and email often drop that
    /// permission.
    pub fn make_executable(&mut self, relative_path: &Path) {
        for entry in self.entries.iter_mut().filter(|entry| {
            entry.relative_path == relative_path && entry.file_type == BotFileType::File
        }) {
            entry.file_type = BotFileType::Executable;
        }
    }

    /// Returns the relative paths of the regular files, which excludes symlinks.
    pub fn iter_regular_files(&self) -> impl Iterator<Item = &Path> {
        let files = self
            .entries
            .iter()
            .filter(|file| file.file_type.is_regular_file());
        files.map(|file| file.relative_path.as_path())
    }

    pub fn iter_symlinks(&self) -> impl Iterator<Item = &Path> {
        let symlinks = self
            .entries
            .iter()
            .filter(|file| file.file_type == BotFileType::Symlink);
        symlinks.map(|file| file.relative_path.as_path())
    }

    pub fn list_top_level_files(&self) -> Vec<&Path> {
        self.iter_regular_files()
            .filter(|relative_path| relative_path.components().count() == 1)
            .collect()
    }

    fn find_regular_file(&self, relative_path: &Path) -> Option<&BotFile> {
        let mut files = self.entries.iter();
        files.find(|file| {
            file.relative_path.as_os_str() == relative_path && file.file_type.is_regular_file()
        })
    }

    pub fn has_regular_file(&self, relative_path: &Path) -> bool {
        self.find_regular_file(relative_path).is_some()
    }

    /// Returns whether any entry has `relative_path`, including a directory or a symlink.
    pub fn has_entry(&self, relative_path: &Path) -> bool {
        self.entries
            .iter()
            .any(|file| file.relative_path == relative_path)
    }

    /// Reads the first [`MAX_HEAD_BYTES`] of the regular file at `relative_path` as text.
    pub fn read_head(&self, relative_path: &Path) -> io::Result<String> {
        let file = self
            .find_regular_file(relative_path)
            .ok_or(io::ErrorKind::NotFound)?;
        read_file_head(&file.source_path)
    }

    pub fn read_text(&self, relative_path: &Path) -> io::Result<String> {
        let file = self
            .find_regular_file(relative_path)
            .ok_or(io::ErrorKind::NotFound)?;
        read_file_text(&file.source_path, MAX_TEXT_BYTES)
    }

    pub fn compute_digest(&self) -> io::Result<String> {
        let mut digest = Digest::default();
        for BotFile {
            relative_path,
            source_path,
            file_type,
            ..
        } in self.iter_included_entries()
        {
            digest.add_part(relative_path.as_os_str().as_encoded_bytes());
            digest.add_part([*file_type as u8]);
            match file_type {
                BotFileType::Directory => {}
                BotFileType::Symlink => {
                    digest.add_part(fs::read_link(source_path)?.as_os_str().as_encoded_bytes())
                }
                _ => digest.add_part(
                    blake3::Hasher::new()
                        .update_reader(InterruptibleReader(File::open(source_path)?))?
                        .finalize()
                        .as_bytes(),
                ),
            }
        }
        Ok(digest.to_hex())
    }

    /// Copies the files into `directory` and returns the copied set. Its digest describes the copy,
    /// even if the original files have changed since.
    pub fn copy_to(&self, directory: &Path) -> io::Result<Self> {
        let mut copy = Self {
            entries: self.iter_included_entries().cloned().collect(),
            ..Self::default()
        };
        fs::create_dir_all(directory)?;
        for BotFile {
            relative_path,
            source_path,
            file_type,
            size_bytes,
        } in &mut copy.entries
        {
            interrupt::check_interrupt()?;
            let target = directory.join(relative_path);
            // The target already exists if a command names the same file twice.
            if !target.is_symlink() && !target.exists() {
                fs::create_dir_all(target.parent().unwrap_or(directory))?;
                match file_type {
                    BotFileType::Directory => fs::create_dir(&target)?,
                    BotFileType::Symlink => {
                        std::os::unix::fs::symlink(fs::read_link(&source_path)?, &target)?
                    }
                    _ => {
                        copy_file(source_path, &target, *size_bytes)?;
                        let mode = if *file_type == BotFileType::Executable {
                            0o755
                        } else {
                            0o644
                        };
                        fs::set_permissions(&target, Permissions::from_mode(mode))?;
                    }
                }
            }
            *source_path = target;
        }
        Ok(copy)
    }
}

pub fn read_file_head(path: &Path) -> io::Result<String> {
    read_file_text(path, MAX_HEAD_BYTES)
}

fn read_file_text(path: &Path, max_bytes: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    InterruptibleReader(File::open(path)?)
        .take(max_bytes)
        .read_to_end(&mut bytes)?;
    Ok(decode_source(&bytes))
}
