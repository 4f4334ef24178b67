//! Builds the Landlock ruleset that restricts which files a program may open.

use std::ffi::CStr;
use std::fs;
use std::io;
use std::os::fd::{AsRawFd, IntoRawFd, OwnedFd, RawFd};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError, Scope, make_bitflags,
};
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

use super::ReadablePaths;

/// The Landlock ABI 3 access rights that this kernel supports.
static SUPPORTED_RIGHTS: LazyLock<BitFlags<AccessFs>> = LazyLock::new(|| {
    let is_supported = |&right: &AccessFs| create_strict_ruleset().handle_access(right).is_ok();
    AccessFs::from_all(ABI::V3)
        .iter()
        .filter(is_supported)
        .collect()
});

const READ_FILE: BitFlags<AccessFs> = make_bitflags!(AccessFs::{Execute | ReadFile});
const READ_DIRECTORY: BitFlags<AccessFs> = make_bitflags!(AccessFs::{Execute | ReadFile | ReadDir});

/// System programs, libraries and their startup files. Excludes most of `/usr`, because container
/// images store projects in `/usr/src`; most of `/etc`, which contains secrets; and most of
/// `/proc`, which exposes the arena's command line.
const SYSTEM_PATH_LIST: &str = "/bin /sbin /lib /lib64 /usr/bin /usr/sbin /usr/lib /usr/lib64 /usr/libexec /usr/include \
    /usr/share /usr/local/bin /usr/local/lib /usr/local/lib64 /usr/local/libexec /usr/local/include /nix/store \
    /etc/ld.so.cache /etc/localtime /etc/timezone /etc/locale.alias /etc/ssl/openssl.cnf /etc/nsswitch.conf \
    /etc/passwd /etc/group /etc/protocols /etc/services /etc/mime.types /etc/os-release /etc/debian_version \
    /dev/zero /dev/random /dev/urandom /proc/cpuinfo /proc/meminfo /proc/stat /proc/loadavg /proc/uptime \
    /proc/version /sys/devices/system/cpu /sys/kernel/mm/transparent_hugepage";

/// The `/proc/self` files that a process may read. The others are excluded, because they expose the
/// host's mounts and connections.
const PROC_SELF_FILES: [&CStr; 4] = [
    c"/proc/self/maps",
    c"/proc/self/stat",
    c"/proc/self/statm",
    c"/proc/self/status",
];

static SYSTEM_PATHS: LazyLock<Vec<PathBuf>> =
    LazyLock::new(|| canonicalize_paths(SYSTEM_PATH_LIST.split(' ').map(PathBuf::from)));

/// The paths that a program may read in addition to its work directory.
#[derive(Clone, Debug, Default)]
pub struct ReadGrants {
    paths: Vec<(PathBuf, BitFlags<AccessFs>)>,
    /// A directory that could not be listed, and the error. A program must not start with
    /// incomplete grants.
    listing_error: Option<(PathBuf, Errno)>,
    /// Whether the root process may read its memory map and status in `/proc/self`, which requires
    /// new rules for each start.
    pub can_read_proc_self: bool,
}

impl ReadGrants {
    /// Grants the system paths and `toolchain_paths`, excluding `secrets`, and all of `bot_paths`.
    /// `secrets` must be canonical and sorted.
    pub fn new(toolchain_paths: &[PathBuf], bot_paths: &[PathBuf], secrets: &[PathBuf]) -> Self {
        let mut grants = Self::default();
        for path in canonicalize_paths(SYSTEM_PATHS.iter().chain(toolchain_paths).cloned()) {
            // A working directory of /usr/lib, or a home directory of /bin, does not make that
            // system path secret.
            let start_index = secrets.partition_point(|secret| *secret <= path);
            grants.add_path(path, &secrets[start_index..]);
        }
        for path in bot_paths {
            grants.add_path(path.canonicalize().unwrap_or_else(|_| path.clone()), &[]);
        }
        grants
    }

    /// Grants `path`, excluding `secrets`. Landlock has no deny rules, so a directory that contains
    /// a secret is granted entry by entry.
    fn add_path(&mut self, path: PathBuf, secrets: &[PathBuf]) {
        let first_nested_secret = secrets.get(secrets.partition_point(|secret| *secret < path));
        match first_nested_secret.filter(|secret| secret.starts_with(&path)) {
            None => {
                let rights = if path.is_dir() {
                    READ_DIRECTORY
                } else {
                    READ_FILE
                };
                self.paths.push((path, rights));
            }
            Some(secret) if *secret == path => {}
            Some(_) => {
                let entries = fs::read_dir(&path).and_then(Iterator::collect::<io::Result<Vec<_>>>);
                match entries.as_ref().err().and_then(Errno::from_io_error) {
                    None | Some(Errno::NOENT | Errno::ACCESS) => {}
                    Some(errno) => self.listing_error = Some((path.clone(), errno)),
                }
                for entry in entries.unwrap_or_default() {
                    if entry
                        .file_type()
                        .is_ok_and(|file_type| !file_type.is_symlink())
                    {
                        self.add_path(entry.path(), secrets);
                    }
                }
                // `ReadDir` covers all descendants, so it would expose the names in a secret directory.
                let is_secret_directory =
                    |secret: &PathBuf| secret.starts_with(&path) && secret.is_dir();
                if !secrets.iter().any(is_secret_directory) {
                    self.paths.push((path, AccessFs::ReadDir.into()));
                }
            }
        }
    }

    /// Returns a memory file for [`ReadablePaths::read_from_memfd`].
    pub(in crate::process) fn export_readable_paths(&self) -> io::Result<OwnedFd> {
        let readable_paths = self
            .paths
            .iter()
            .filter(|(_, rights)| rights.contains(AccessFs::ReadFile));
        ReadablePaths::write_to_memfd(readable_paths.map(|(path, _)| path.as_path()))
    }

    pub(in crate::process) fn build_ruleset(&self, work_directory: &Path) -> io::Result<OwnedFd> {
        if let Some((path, errno)) = &self.listing_error {
            return Err(build_open_error(path, *errno));
        }
        let non_device_rights = *SUPPORTED_RIGHTS & !(AccessFs::MakeChar | AccessFs::MakeBlock);
        let writable = [
            (work_directory, non_device_rights),
            (
                Path::new("/dev/null"),
                *SUPPORTED_RIGHTS & (AccessFs::ReadFile | AccessFs::WriteFile | AccessFs::Truncate),
            ),
        ];
        let mut ruleset = create_empty_ruleset().map_err(io::Error::other)?;
        for (path, rights) in self
            .paths
            .iter()
            .map(|(path, rights)| (path.as_path(), *rights))
            .chain(writable)
        {
            let path_fd =
                match rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty()) {
                    Ok(path_fd) => path_fd,
                    // A path that was removed after listing needs no rule.
                    Err(Errno::NOENT) => continue,
                    Err(errno) => return Err(build_open_error(path, errno)),
                };
            ruleset = ruleset
                .add_rule(PathBeneath::new(path_fd, rights))
                .map_err(io::Error::other)?;
        }
        Option::from(ruleset).ok_or_else(|| super::build_sandbox_error("Landlock made no ruleset"))
    }
}

fn build_open_error(path: &Path, errno: Errno) -> io::Error {
    io::Error::new(
        errno.kind(),
        format!("cannot open {} for the sandbox: {errno}", path.display()),
    )
}

pub fn create_empty_ruleset() -> Result<RulesetCreated, RulesetError> {
    let ruleset =
        create_strict_ruleset().handle_access(*SUPPORTED_RIGHTS | AccessFs::from_all(ABI::V1))?;
    if can_scope_signals() {
        ruleset.scope(Scope::Signal)?.create()
    } else {
        ruleset.create()
    }
}

pub fn has_right(right: AccessFs) -> bool {
    SUPPORTED_RIGHTS.contains(right)
}

/// Returns whether Landlock can restrict a program's signals to its own processes (ABI 6).
pub fn can_scope_signals() -> bool {
    create_strict_ruleset().scope(Scope::Signal).is_ok()
}

/// Returns a ruleset that fails on unsupported rights, which the `landlock` crate would otherwise
/// drop silently.
fn create_strict_ruleset() -> Ruleset {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement)
}

/// Returns the canonical forms of the existing `paths`, sorted, omitting any path nested in
/// another.
fn canonicalize_paths(paths: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = paths.filter_map(|path| path.canonicalize().ok()).collect();
    paths.sort();
    paths.dedup_by(|later, earlier| later.starts_with(earlier));
    paths
}

/// Adds the calling process's own memory map and status to a ruleset. It does not allocate.
pub fn grant_proc_self_files(ruleset: &OwnedFd) -> io::Result<()> {
    PROC_SELF_FILES
        .iter()
        .try_for_each(|path| grant_proc_self_file(ruleset, path))
}

fn grant_proc_self_file(ruleset: &OwnedFd, path: &CStr) -> io::Result<()> {
    /// `struct landlock_path_beneath_attr`.
    #[repr(C, packed)]
    struct PathBeneathAttr(u64, RawFd);
    const PATH_BENEATH: i32 = 1;
    // The descriptor stays open, so that the kernel retains the inode that the rule refers to.
    let file = rustix::fs::open(path, OFlags::PATH, Mode::empty())?.into_raw_fd();
    let rule = PathBeneathAttr(BitFlags::from(AccessFs::ReadFile).bits(), file);
    // SAFETY: the call only reads the rule, which has the kernel's layout.
    match unsafe {
        libc::syscall(
            libc::SYS_landlock_add_rule,
            ruleset.as_raw_fd(),
            PATH_BENEATH,
            &raw const rule,
            0,
        )
    } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}
