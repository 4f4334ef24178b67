//! Handles system calls that are legitimate only when they target the bot's own processes or files.
//! A seccomp filter sees only register values. Landlock covers signals only from ABI 6, does not
//! cover file modes, owners or timestamps, and in early ABIs cannot handle truncation, renames or
//! links. [`serve_requests`] decodes each notification into a `BrokeredCall` and replies with a
//! `BrokerResponse`.
//!
//! A signal's target is an integer that cannot change after validation, so the kernel continues the
//! call. A path can change, so `BrokerCaller` opens the file and applies the operation to that
//! descriptor.
//!
//! Until the broker has received a call, a signal to the caller can fail the call with `EINTR`.
//! Before Linux 5.19, that is possible until the response is sent.

mod files;
mod metadata;

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};

use rustix::io::Errno;

use self::files::BrokerCaller;
use super::MonitorState;
use crate::process::linux::inspect;
use crate::process::linux::sandbox::BrokeredCall;
use crate::process::linux::self_signals::{EXTERNAL_KILL_SIGNALS, STOP_SIGNALS, SelfSignalCounter};

/// The broker's response to a permitted system call.
enum BrokerResponse {
    /// The kernel executes the call.
    Continue,
    /// The call returns 0: the broker has performed it, or it is ignored.
    Done,
    /// The call returns a descriptor of this file.
    Descriptor(File),
}

pub fn serve_requests(listener: &OwnedFd, state: &MonitorState) {
    let mut unacknowledged_call = None;
    loop {
        // An error means that the caller was killed while it waited.
        let Ok(call) = receive_notification(listener) else {
            continue;
        };
        let caller = call.pid.cast_signed();
        let request = BrokeredCall::decode_syscall(call.data.nr.into(), call.data.args);
        let is_rename_or_link = matches!(
            request,
            Some(BrokeredCall::Rename { .. } | BrokeredCall::Link { .. })
        );
        let call_key = (caller, call.data.nr, call.data.args);
        let response = match request {
            // A signal interrupted the response and the caller is retrying. Repeating the rename or
            // link would fail.
            _ if unacknowledged_call
                .take_if(|call| *call == call_key)
                .is_some() =>
            {
                Ok(BrokerResponse::Done)
            }
            Some(request) => {
                handle_call(request, caller, state, || check_pending(listener, call.id))
            }
            None => Err(Errno::NOSYS.into()),
        };
        let has_renamed_or_linked = is_rename_or_link && response.is_ok();
        if send_response(listener, call.id, response).is_err() && has_renamed_or_linked {
            unacknowledged_call = Some(call_key);
        }
    }
}

fn handle_call(
    request: BrokeredCall,
    caller: i32,
    state: &MonitorState,
    check_pending: impl Fn() -> io::Result<()>,
) -> io::Result<BrokerResponse> {
    let calling_thread = BrokerCaller {
        thread_id: caller,
        state,
    };
    match request {
        BrokeredCall::Signal { target, signal } => {
            check_signal(caller, target, state)?;
            // The monitor sends signals while it holds the `running` lock.
            let is_monitor = caller == std::process::id().cast_signed();
            if !is_monitor && let Some(bot) = state.lock_running_program().as_mut() {
                bot.has_sent_stop_signal |= STOP_SIGNALS.contains(&signal);
                // Without a prior stop signal, `SIGCONT` could only undo the suspension between
                // turns.
                if signal == libc::SIGCONT && !bot.has_sent_stop_signal {
                    return Ok(BrokerResponse::Done);
                }
            }
            if !is_monitor && SelfSignalCounter::is_ambiguous_signal(signal) {
                state.self_signals.record_signal();
                if EXTERNAL_KILL_SIGNALS.contains(&signal) {
                    // Any other `target` is a process group.
                    state
                        .lock_exit_log()
                        .record_self_signal((target > 0).then_some(target));
                }
            }
            Ok(BrokerResponse::Continue)
        }
        BrokeredCall::Wait => {
            state.track_descendants(inspect::list_process_children(caller));
            Ok(BrokerResponse::Continue)
        }
        // A timer could undo the suspension between turns.
        BrokeredCall::DeferredSignal { timer_event, .. }
            if calling_thread.is_sigcont_event(timer_event) =>
        {
            Err(Errno::PERM.into())
        }
        BrokeredCall::DeferredSignal { is_inherited, .. } => {
            state.self_signals.record_signal();
            state
                .lock_exit_log()
                .record_self_signal((!is_inherited).then_some(caller));
            Ok(BrokerResponse::Continue)
        }
        // The call is ignored, so that a bot cannot lower its own priority.
        BrokeredCall::SetPriority(Some(target @ 1..)) => {
            check_signal(caller, target, state).map(|()| BrokerResponse::Done)
        }
        // A shell creates a process group by passing the same pid twice. The kernel allows only the
        // caller or its child.
        BrokeredCall::SetProcessGroup { process, group }
            if group == process || (process, group) == (0, caller) =>
        {
            Ok(BrokerResponse::Continue)
        }
        BrokeredCall::SetOtherProcessLimit
        | BrokeredCall::ForbiddenPrctl
        | BrokeredCall::SetPriority(_)
        | BrokeredCall::SetProcessGroup { .. } => Err(Errno::PERM.into()),
        BrokeredCall::Open { path } => match calling_thread.open_proc_self_file(path) {
            Some(file) => Ok(BrokerResponse::Descriptor(file)),
            // Landlock checks the path that the kernel reads, even if the caller has changed it.
            None => Ok(BrokerResponse::Continue),
        },
        BrokeredCall::ForbiddenOpen => Err(Errno::ACCESS.into()),
        BrokeredCall::Metadata(_) if caller == std::process::id().cast_signed() => {
            Ok(BrokerResponse::Continue)
        }
        BrokeredCall::SetChildSignalAction { action } => {
            // If `action` is an invalid address, the kernel reports it.
            let _ = calling_thread.add_restart_flag(action, check_pending);
            Ok(BrokerResponse::Continue)
        }
        BrokeredCall::Metadata(query) => calling_thread
            .write_metadata(query, check_pending)
            .map(|()| BrokerResponse::Done),
        BrokeredCall::File(target, change) => calling_thread
            .change_attribute(target, change)
            .map(|()| BrokerResponse::Done),
        BrokeredCall::Rename { from, to, flags } => calling_thread
            .rename_file(from, to, flags)
            .map(|()| BrokerResponse::Done),
        BrokeredCall::Link { from, to } => calling_thread
            .create_hard_link(from, to)
            .map(|()| BrokerResponse::Done),
    }
}

fn receive_notification(listener: &OwnedFd) -> io::Result<libc::seccomp_notif> {
    // SAFETY: the struct is plain integers and must be zeroed for the kernel; the request writes
    // one such struct.
    unsafe {
        let mut call: libc::seccomp_notif = std::mem::zeroed();
        let request = libc::SECCOMP_IOCTL_NOTIF_RECV;
        check_ioctl_result(libc::ioctl(listener.as_raw_fd(), request, &raw mut call))?;
        Ok(call)
    }
}

/// Fails if the caller of notification `id` is no longer waiting.
fn check_pending(listener: &OwnedFd, id: u64) -> io::Result<()> {
    let request = libc::SECCOMP_IOCTL_NOTIF_ID_VALID;
    // SAFETY: this request reads one u64.
    check_ioctl_result(unsafe { libc::ioctl(listener.as_raw_fd(), request, &raw const id) })
}

/// Sends `outcome` for notification `id`. Fails only if the caller is no longer waiting.
fn send_response(
    listener: &OwnedFd,
    id: u64,
    outcome: io::Result<BrokerResponse>,
) -> io::Result<()> {
    let (flags, errno) = match outcome {
        Ok(BrokerResponse::Continue) => (libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32, 0),
        Ok(BrokerResponse::Done) => (0, 0),
        Ok(BrokerResponse::Descriptor(file)) => {
            return send_descriptor(listener, id, &file)
                .or_else(|error| send_response(listener, id, Err(error)));
        }
        Err(error) => (0, error.raw_os_error().unwrap_or(libc::EPERM)),
    };
    let mut response = libc::seccomp_notif_resp {
        id,
        val: 0,
        error: -errno,
        flags,
    };
    let request = libc::SECCOMP_IOCTL_NOTIF_SEND;
    // SAFETY: this request reads one seccomp_notif_resp.
    check_ioctl_result(unsafe { libc::ioctl(listener.as_raw_fd(), request, &raw mut response) })
}

/// Completes notification `id` by installing a descriptor of `file` in the caller.
fn send_descriptor(listener: &OwnedFd, id: u64, file: &File) -> io::Result<()> {
    let add_fd_request = libc::seccomp_notif_addfd {
        id,
        flags: libc::SECCOMP_ADDFD_FLAG_SEND as u32,
        srcfd: file.as_raw_fd().cast_unsigned(),
        newfd: 0,
        newfd_flags: 0,
    };
    let request = libc::SECCOMP_IOCTL_NOTIF_ADDFD;
    // SAFETY: this request reads one seccomp_notif_addfd.
    check_ioctl_result(unsafe {
        libc::ioctl(listener.as_raw_fd(), request, &raw const add_fd_request)
    })
}

fn check_ioctl_result(result: i32) -> io::Result<()> {
    match result {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

/// Returns an error unless `caller` may signal `target`, which is as for `kill`: a pid, 0 for the
/// caller's group, or a negated group id.
fn check_signal(caller: i32, target: i32, state: &MonitorState) -> io::Result<()> {
    let monitor_pid = std::process::id().cast_signed();
    // A bot starts in its own process group, and the filter lets it create groups but not join
    // existing ones.
    if caller == monitor_pid || target == 0 {
        return Ok(());
    }
    let fork_server_pid = state
        .lock_running_program()
        .filter(|running| running.is_fork_server)
        .map(|running| running.pid);
    let is_bot_target = inspect::iter_descendants(monitor_pid)
        .filter(|process| Some(process.pid) != fork_server_pid)
        .any(|process| process.threads.contains(&target) || -process.group == target);
    if is_bot_target {
        return Ok(());
    }
    // Programs expect `ESRCH` for a child that has already exited.
    let pid = rustix::process::Pid::from_raw(target.saturating_abs()).ok_or(Errno::SRCH)?;
    rustix::process::test_kill_process(pid)?;
    Err(Errno::PERM.into())
}
