//! Reads a repository's objects with git's plumbing commands.
//!
//! These commands apply no filter or text conversion, run no hook, write nothing, and cannot be
//! overridden by an alias. A repository could still start a program through `core.fsmonitor`, or
//! through the lazy fetch of an object missing from a partial clone.
//! [`Repository::create_git_command`] disables both.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::Arc;

use super::RevisionError;
use super::version_order::compute_sort_key;
use crate::process::check_tool_status;
use crate::tools::SubmissionPaths;

/// Environment variables that are removed before git runs. A git hook that invokes the arena sets
/// them, possibly for a different repository than the bot's.
const GIT_OVERRIDE_VARIABLES: [&str; 8] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_GLOB_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
];
/// The maximum length of one record of git's output. It exceeds the length of any path that can be
/// created.
const MAX_RECORD_BYTES: u64 = 8192;

/// A git repository, accessed by running the git executable `program` in `directory`.
#[derive(Clone)]
pub struct Repository {
    program: PathBuf,
    submissions: Arc<SubmissionPaths>,
    directory: PathBuf,
}

/// The type of a git tree entry, as given by its file mode.
#[derive(Clone, Copy, PartialEq)]
pub enum TreeEntryKind {
    Directory,
    File,
    Executable,
    Symlink,
    Submodule,
}

/// One record of `git ls-tree` output.
pub struct TreeEntry {
    /// The path relative to the repository root. It has not been validated.
    pub path: PathBuf,
    pub kind: TreeEntryKind,
    pub object_id: String,
    /// The object's size, or `None` for a file whose blob is missing from the repository.
    pub size_bytes: Option<u64>,
}

impl Repository {
    /// Returns the repository that contains `directory`, a canonical path, and the path of
    /// `directory` relative to the repository root.
    pub fn discover_from_directory(directory: &Path) -> Result<(Self, PathBuf), RevisionError> {
        // The event's other bots are not known yet, so the whole working directory may hold some.
        let submissions = SubmissionPaths::new([directory.to_owned(), ".".into()]);
        let repository = Self {
            program: submissions
                .find_trusted_program("git")
                .ok_or(RevisionError::NoGit)?,
            submissions: Arc::new(submissions),
            directory: directory.to_owned(),
        };
        let mut command = repository.create_git_command(&["rev-parse", "--show-prefix"])?;
        let output = command.output()?;
        check_tool_status(output.status)?;
        if !output.status.success() {
            return Err(RevisionError::NoRepository {
                directory: directory.to_owned(),
                stderr: String::from_utf8_lossy(&output.stderr).trim().into(),
            });
        }
        let prefix = output.stdout.strip_suffix(b"\n").unwrap_or_default();
        Ok((repository, OsStr::from_bytes(prefix).into()))
    }

    fn create_git_command(&self, arguments: &[&str]) -> io::Result<Command> {
        let mut command = self.submissions.create_unconfined_command(&self.program)?;
        command.arg("-C").arg(&self.directory);
        command.args(["--no-pager", "--literal-pathspecs"]);
        command.args(["-c", "core.fsmonitor="]).args(arguments);
        // Older git versions ignore `GIT_NO_LAZY_FETCH`, so also disallow every transport protocol.
        command.env("GIT_NO_LAZY_FETCH", "1");
        command.env("GIT_ALLOW_PROTOCOL", "");
        for variable in GIT_OVERRIDE_VARIABLES {
            command.env_remove(variable);
        }
        Ok(command)
    }

    /// Returns the hash of the tree of `revision`, or `None` if there is no such revision.
    pub fn resolve_tree_hash(&self, revision: &str) -> Result<Option<String>, RevisionError> {
        if revision.starts_with('-') {
            return Ok(None);
        }
        let mut command = self.create_git_command(&["rev-parse", "--verify", "--quiet"])?;
        let output = command.arg(format!("{revision}^{{tree}}")).output()?;
        check_tool_status(output.status)?;
        let hash = String::from_utf8_lossy(&output.stdout).trim().to_owned();
        let is_hash = hash.bytes().all(|digit| digit.is_ascii_hexdigit());
        Ok((output.status.success() && is_hash).then_some(hash))
    }

    /// Returns the tag names in version order, so that `v9` precedes `v10`.
    pub fn list_tags(&self) -> Result<Vec<String>, RevisionError> {
        let format = "--format=%(refname:lstrip=2)";
        let command =
            self.create_git_command(&["for-each-ref", "--sort=refname", format, "refs/tags"])?;
        let mut process = GitProcess::spawn_command(command)?;
        let mut names = Vec::new();
        while let Some(name) = process.read_record(b'\n')? {
            names.push(String::from_utf8_lossy(&name).into_owned());
        }
        process.wait_for_success()?;
        names.sort_by_cached_key(|name| compute_sort_key(name));
        Ok(names)
    }

    /// Returns the tracked paths below `self.directory`, relative to it.
    pub fn list_index(&self) -> Result<Vec<PathBuf>, RevisionError> {
        let mut process =
            GitProcess::spawn_command(self.create_git_command(&["ls-files", "-z", "--cached"])?)?;
        let mut paths = Vec::new();
        while let Some(path) = process.read_record(0)? {
            paths.push(OsStr::from_bytes(&path).into());
        }
        process.wait_for_success()?;
        Ok(paths)
    }

    pub fn get_entry_kind(
        &self,
        tree: &str,
        path: &Path,
    ) -> Result<Option<TreeEntryKind>, RevisionError> {
        if path.as_os_str().is_empty() {
            return Ok(Some(TreeEntryKind::Directory));
        }
        let entries = self.run_ls_tree(&[tree], path, 1)?;
        Ok(entries.first().map(|entry| entry.kind))
    }

    /// Lists `path` and its descendants in `tree`, up to `max_entries`. Directories count towards
    /// the limit, because a few small trees that reference each other repeatedly can expand
    /// exponentially.
    pub fn list_tree_recursively(
        &self,
        tree: &str,
        path: &Path,
        max_entries: usize,
    ) -> Result<Vec<TreeEntry>, RevisionError> {
        let ancestor_count = path.components().count().saturating_sub(1);
        let mut entries =
            self.run_ls_tree(&["-r", "-t", tree], path, max_entries + ancestor_count)?;
        entries.retain(|entry| entry.path == path || !path.starts_with(&entry.path));
        Ok(entries)
    }

    fn run_ls_tree(
        &self,
        arguments: &[&str],
        path: &Path,
        max_entries: usize,
    ) -> Result<Vec<TreeEntry>, RevisionError> {
        let mut command = self.create_git_command(&["ls-tree", "-z", "--long", "--full-tree"])?;
        command.args(arguments).arg("--");
        command.args((!path.as_os_str().is_empty()).then_some(path));
        let mut process = GitProcess::spawn_command(command)?;
        let mut entries = Vec::new();
        while let Some(record) = process.read_record(0)? {
            entries.push(TreeEntry::parse_record(&record).ok_or(RevisionError::Incomplete)?);
            if entries.len() == max_entries {
                return Ok(entries);
            }
        }
        process.wait_for_success()?;
        Ok(entries)
    }

    pub fn open_blob_reader(&self) -> io::Result<BlobReader> {
        let mut command = self.create_git_command(&["cat-file", "--batch"])?;
        command.stdin(Stdio::piped());
        GitProcess::spawn_command(command).map(BlobReader)
    }
}

impl TreeEntry {
    /// Returns whether git would check out `path`: none of its components is empty, `.`, `..` or
    /// `.git`.
    pub fn has_valid_path(&self) -> bool {
        let mut components = self.path.as_os_str().as_bytes().split(|&byte| byte == b'/');
        components.all(|component| {
            !matches!(component, b"" | b"." | b"..") && !component.eq_ignore_ascii_case(b".git")
        })
    }

    /// Parses a `record` of the form `MODE TYPE OBJECT SIZE`, followed by a tab and the path.
    fn parse_record(record: &[u8]) -> Option<Self> {
        let tab_index = record.iter().position(|&byte| byte == b'\t')?;
        let mut fields = str::from_utf8(&record[..tab_index])
            .ok()?
            .split_whitespace();
        let kind = match fields.next()? {
            "040000" => TreeEntryKind::Directory,
            "100755" => TreeEntryKind::Executable,
            "120000" => TreeEntryKind::Symlink,
            "160000" => TreeEntryKind::Submodule,
            _ => TreeEntryKind::File,
        };
        Some(Self {
            path: OsStr::from_bytes(&record[tab_index + 1..]).into(),
            kind,
            object_id: fields.nth(1)?.to_owned(),
            size_bytes: match fields.next()? {
                "-" => Some(0),
                size => size.parse().ok(),
            },
        })
    }
}

/// Reads blobs sequentially from one `git cat-file --batch` process.
pub struct BlobReader(GitProcess);

impl BlobReader {
    pub fn copy_blob(
        &mut self,
        entry: &TreeEntry,
        writer: &mut impl Write,
    ) -> Result<(), RevisionError> {
        let size_bytes = entry.size_bytes.ok_or(RevisionError::Incomplete)?;
        let requests = self
            .0
            .child
            .stdin
            .as_mut()
            .ok_or(RevisionError::Incomplete)?;
        // Ignore a write error: if git has exited, the following read detects the cause.
        let _ = requests.write_all(format!("{}\n", entry.object_id).as_bytes());
        let expected = format!("{} blob {size_bytes}", entry.object_id);
        let is_complete = self.0.read_record(b'\n')? == Some(expected.into_bytes())
            && io::copy(&mut (&mut self.0.output).take(size_bytes), writer)? == size_bytes
            && self.0.read_record(b'\n')? == Some(Vec::new());
        if !is_complete {
            self.0.check_early_exit()?;
        }
        is_complete.then_some(()).ok_or(RevisionError::Incomplete)
    }
}

/// A git child process whose stdout is read incrementally. It is killed on drop.
struct GitProcess {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl GitProcess {
    fn spawn_command(mut command: Command) -> io::Result<Self> {
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let output = BufReader::new(child.stdout.take().expect("it was piped"));
        Ok(Self { child, output })
    }

    fn read_record(&mut self, terminator: u8) -> Result<Option<Vec<u8>>, RevisionError> {
        let mut record = Vec::new();
        (&mut self.output)
            .take(MAX_RECORD_BYTES)
            .read_until(terminator, &mut record)?;
        match record.pop() {
            None => Ok(None),
            Some(last_byte) if last_byte == terminator => Ok(Some(record)),
            Some(_) => {
                self.check_early_exit()?;
                Err(RevisionError::Incomplete)
            }
        }
    }

    /// Waits for git after unexpected output, and fails if it was killed, so that a host error is
    /// not reported as an incomplete repository.
    fn check_early_exit(&mut self) -> Result<(), RevisionError> {
        // With stdin and stdout closed, git terminates with status 0 or by `SIGPIPE`.
        drop(self.child.stdin.take());
        let null = OwnedFd::from(File::open("/dev/null")?);
        self.output = BufReader::new(null.into());
        Ok(check_tool_status(self.child.wait()?)?)
    }

    fn wait_for_success(mut self) -> Result<(), RevisionError> {
        let status = self.child.wait()?;
        check_tool_status(status)?;
        status
            .success()
            .then_some(())
            .ok_or(RevisionError::Incomplete)
    }
}

impl Drop for GitProcess {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
