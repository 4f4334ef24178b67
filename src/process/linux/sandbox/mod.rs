//! The sandbox: Landlock restricts which files a program may open, and seccomp which system calls
//! it may make. `ReadGrants` builds the Landlock ruleset, `install_filter` installs the seccomp
//! filter, and `BrokeredCall` decodes the calls that the filter forwards to the monitor's broker.
//!
//! The filter and the broker handle sockets and file attributes, and whatever this kernel's
//! Landlock does not support: moves between directories before ABI 2, truncation before ABI 3, and
//! signals before ABI 6. Old and new kernels therefore provide the same guarantees.

mod brokered;
mod files;
mod readable_paths;
mod syscalls;

use std::io;
use std::sync::LazyLock;

use rustix::thread::{CapabilitySet, CapabilitySets};

pub(super) use self::brokered::{
    AttributeChange, BrokeredCall, MetadataFormat, MetadataQuery, PathArgument,
};
pub use self::files::ReadGrants;
pub(super) use self::files::grant_proc_self_files;
pub(super) use self::readable_paths::ReadablePaths;
pub(super) use self::syscalls::{MONITOR_TOKEN, install_filter};

/// Returns an error if the kernel does not support Landlock.
pub(super) fn check_support() -> io::Result<()> {
    files::create_empty_ruleset()
        .map(drop)
        .map_err(|_| build_sandbox_error("this kernel has no Landlock; it takes Linux 5.14 or later, with `landlock` in the boot option `lsm=`"))
}

/// Returns whether Yama's `ptrace_scope` prevents unprivileged processes from reading another
/// process's memory.
pub fn is_memory_restricted_by_yama() -> bool {
    static IS_RESTRICTED: LazyLock<bool> = LazyLock::new(|| {
        std::fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope")
            .is_ok_and(|scope| matches!(scope.trim(), "2" | "3"))
    });
    *IS_RESTRICTED
}

fn build_sandbox_error(cause: impl std::fmt::Display) -> io::Error {
    io::Error::other(format!(
        "cannot confine bots: {cause}. If you trust every bot, pass --no-sandbox"
    ))
}

/// Drops every capability except `CAP_DAC_READ_SEARCH`, which root needs to reach a toolchain in
/// another user's directory. Landlock still restricts reads.
pub(super) fn drop_privileges() -> io::Result<()> {
    rustix::thread::set_no_new_privs(true)?;
    let retained_capabilities =
        rustix::thread::capabilities(None)?.permitted & CapabilitySet::DAC_READ_SEARCH;
    let sets = CapabilitySets {
        effective: retained_capabilities,
        permitted: retained_capabilities,
        inheritable: CapabilitySet::empty(),
    };
    Ok(rustix::thread::set_capabilities(None, sets)?)
}
