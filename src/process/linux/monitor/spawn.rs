//! Starts a program as `vfork` does, without copying the monitor's memory.

use std::ffi::{CString, NulError, OsString, c_char, c_int, c_void};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::ptr;

use rustix::fs::Mode;
use rustix::process::{Resource, Rlimit};

use super::LoadRequest;
use crate::process::TreeLimits;
use crate::process::linux::rlimits::{self, RlimitError};
use crate::process::linux::sandbox;

/// The prepared command, environment and limits from which a program is started repeatedly.
pub struct Spawner {
    pub limits: TreeLimits,
    pub is_fork_server: bool,
    command: Vec<CString>,
    environment: Vec<CString>,
    directory: CString,
    ruleset: Option<OwnedFd>,
    can_read_proc_self: bool,
    monitor_token: u64,
    /// An error is deferred until the first start, when the arena is waiting for a report.
    resource_limits: Result<Vec<(Resource, Rlimit)>, RlimitError>,
    stack: Vec<u128>,
}

/// The child's inputs, and `errno`, the only field that the child writes.
struct SpawnContext<'a> {
    spawner: &'a Spawner,
    resource_limits: &'a [(Resource, Rlimit)],
    command: Vec<*const c_char>,
    environment: Vec<*const c_char>,
    streams: Vec<OwnedFd>,
    errno: Option<i32>,
}

impl Spawner {
    pub fn new(
        load_request: LoadRequest,
        ruleset: Option<OwnedFd>,
        directory: &Path,
    ) -> io::Result<Self> {
        let limits = load_request.limits;
        Ok(Self {
            limits,
            is_fork_server: load_request.warm,
            command: to_c_strings(load_request.command)?,
            environment: to_c_strings(load_request.environment)?,
            directory: CString::new(directory.as_os_str().as_bytes())?,
            ruleset,
            can_read_proc_self: load_request.can_read_proc_self,
            monitor_token: *sandbox::MONITOR_TOKEN,
            resource_limits: rlimits::compute_resource_limits(&limits),
            stack: Vec::with_capacity(4096),
        })
    }

    pub fn set_command(&mut self, command: Vec<OsString>) -> io::Result<()> {
        self.command = to_c_strings(command)?;
        Ok(())
    }

    /// Starts the program. Returns the child's pid, and the `errno` if its setup or `execve`
    /// failed.
    pub fn spawn(&mut self, seed: u32, streams: Vec<OwnedFd>) -> io::Result<(i32, Option<i32>)> {
        let seed = CString::new(format!("ARENA_SEED={seed}"))?;
        let stack_top = self.stack.spare_capacity_mut().as_mut_ptr_range().end;
        let mut context = SpawnContext {
            spawner: self,
            resource_limits: self
                .resource_limits
                .as_ref()
                .map_err(|&error| io::Error::other(error))?,
            command: to_pointer_array(&self.command),
            environment: to_pointer_array(self.environment.iter().chain([&seed])),
            streams,
            errno: None,
        };
        let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
        // SAFETY: CLONE_VFORK suspends this thread until the child has called execve or exited, so
        // `context` and the stack outlive the child's use of them and nothing else accesses them.
        match unsafe {
            libc::clone(
                run_child,
                stack_top.cast(),
                flags,
                (&raw mut context).cast(),
            )
        } {
            -1 => Err(io::Error::last_os_error()),
            pid => Ok((pid, context.errno)),
        }
    }
}

fn to_c_strings(args: Vec<OsString>) -> Result<Vec<CString>, NulError> {
    let bytes = args.into_iter().map(OsString::into_vec);
    bytes.map(CString::new).collect()
}

fn to_pointer_array<'a>(strings: impl IntoIterator<Item = &'a CString>) -> Vec<*const c_char> {
    strings
        .into_iter()
        .map(|string| string.as_ptr())
        .chain([ptr::null()])
        .collect()
}

/// The child's entry point. It runs in the monitor's address space, so it must not allocate, take a
/// lock or unwind.
extern "C" fn run_child(context: *mut c_void) -> c_int {
    // SAFETY: `spawn` passes its own `SpawnContext`, and is suspended while the child uses it.
    let context = unsafe { &mut *context.cast::<SpawnContext<'_>>() };
    let Err(error) = exec_program(context);
    context.errno = error.raw_os_error();
    127
}

fn exec_program(context: &SpawnContext<'_>) -> io::Result<std::convert::Infallible> {
    let check_errno = |failed: bool| {
        if failed {
            Err(io::Error::last_os_error())
        } else {
            Ok(())
        }
    };
    let spawner = context.spawner;
    rustix::process::setpgid(None, None)?;
    // SAFETY: this option reads no memory.
    check_errno(unsafe {
        let signal = libc::SIGKILL as libc::c_ulong;
        libc::prctl(libc::PR_SET_PDEATHSIG, signal, spawner.monitor_token, 0, 0) == -1
    })?;
    rustix::process::chdir(spawner.directory.as_c_str())?;
    rustix::process::umask(Mode::WGRP | Mode::WOTH);
    spawner
        .ruleset
        .iter()
        .filter(|_| spawner.can_read_proc_self)
        .try_for_each(sandbox::grant_proc_self_files)?;
    for &(resource, limit) in context.resource_limits {
        rustix::process::setrlimit(resource, limit)?;
    }
    // SAFETY: the child has its own descriptor table and signal mask, a zeroed set is an empty one,
    // and both pointer lists end in null and point at strings that `spawn` keeps alive.
    unsafe {
        for (target, stream) in (0..).zip(&context.streams) {
            check_errno(libc::dup2(stream.as_raw_fd(), target) == -1)?;
        }
        if let Some(ruleset) = &spawner.ruleset {
            check_errno(
                libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) == -1,
            )?;
        }
        libc::sigprocmask(libc::SIG_SETMASK, &std::mem::zeroed(), ptr::null_mut());
        libc::execve(
            context.command[0],
            context.command.as_ptr(),
            context.environment.as_ptr(),
        );
    }
    Err(io::Error::last_os_error())
}
