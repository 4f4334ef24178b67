//! The system call allow-list. An unlisted call fails with `ENOSYS`, which makes libraries fall
//! back to an older call. This also covers the x32 calls, whose numbers differ.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{FromRawFd, OwnedFd};
use std::sync::LazyLock;

use itertools::{Either, Itertools};
use landlock::AccessFs;
use libc::*;
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule,
};

use super::brokered::{NO_ACCESS_MODE, SANITIZER_OPEN_MODE};
use super::files::{can_scope_signals, has_right};
use super::{BrokeredCall, build_sandbox_error};
use crate::process::linux::self_signals::SelfSignalCounter;

#[rustfmt::skip]
const ALLOWED_SYSCALLS: &[i64] = &[
    // I/O on descriptors that are already open.
    SYS_read, SYS_write, SYS_readv, SYS_writev, SYS_pread64, SYS_pwrite64, SYS_preadv, SYS_pwritev, SYS_preadv2,
    SYS_pwritev2, SYS_lseek, SYS_close, SYS_dup, SYS_dup3, SYS_pipe2, SYS_ftruncate,
    SYS_fsync, SYS_fdatasync, SYS_flock, SYS_getdents64, SYS_sendfile, SYS_splice, SYS_copy_file_range,
    SYS_fadvise64, SYS_sendto, SYS_recvfrom, SYS_recvmsg, SYS_shutdown, SYS_getsockname, SYS_getpeername,
    SYS_getsockopt,
    // Path operations, which Landlock checks, except for metadata reads. `statfs` and `fstatfs` are
    // excluded: free space depends on the size of an answer file and on what other bots write.
    SYS_faccessat, SYS_faccessat2, SYS_readlinkat, SYS_getcwd,
    SYS_chdir, SYS_fchdir, SYS_mkdirat, SYS_mknodat, SYS_unlinkat, SYS_symlinkat, SYS_umask, SYS_execve,
    SYS_execveat, SYS_landlock_add_rule, SYS_landlock_restrict_self,
    // Memory, which the limit enforcer measures.
    SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_msync, SYS_mincore,
    SYS_membarrier, SYS_memfd_create, SYS_get_mempolicy,
    // Waiting and time.
    SYS_futex, SYS_ppoll, SYS_pselect6, SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait, SYS_epoll_pwait2,
    SYS_eventfd2, SYS_nanosleep, SYS_clock_nanosleep, SYS_clock_gettime, SYS_clock_getres, SYS_gettimeofday,
    SYS_times, SYS_getitimer, SYS_setitimer, SYS_timer_settime, SYS_timer_gettime,
    SYS_timer_getoverrun, SYS_timer_delete, SYS_timerfd_create, SYS_timerfd_settime, SYS_timerfd_gettime,
    SYS_sched_yield, SYS_restart_syscall,
    // The program's own signals, threads and children.
    SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_rt_sigsuspend, SYS_rt_sigpending,
    SYS_rt_sigtimedwait, SYS_sigaltstack, SYS_signalfd4, SYS_set_tid_address, SYS_set_robust_list, SYS_rseq,
    SYS_setsid, SYS_exit, SYS_exit_group,
    // Read-only queries.
    SYS_getpid, SYS_getppid, SYS_gettid, SYS_getpgid, SYS_getsid, SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid,
    SYS_getresuid, SYS_getresgid, SYS_getgroups, SYS_getrlimit, SYS_getrusage, SYS_getpriority, SYS_getcpu,
    SYS_getrandom, SYS_uname, SYS_sysinfo, SYS_capget, SYS_sched_getaffinity, SYS_sched_getparam,
    SYS_sched_getscheduler, SYS_sched_get_priority_min, SYS_sched_get_priority_max, SYS_sched_getattr,
    SYS_sched_rr_get_interval, SYS_ioprio_get,
];

/// Legacy variants of the allowed calls, which only x86-64 still has.
#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
const ALLOWED_LEGACY_SYSCALLS: &[i64] = &[
    SYS_creat, SYS_access, SYS_readlink, SYS_mkdir, SYS_rmdir, SYS_mknod, SYS_unlink,
    SYS_symlink, SYS_getdents, SYS_pipe, SYS_dup2, SYS_poll, SYS_select, SYS_epoll_create,
    SYS_epoll_wait, SYS_eventfd, SYS_alarm, SYS_pause, SYS_time, SYS_fork, SYS_vfork, SYS_getpgrp, SYS_arch_prctl,
];
#[cfg(not(target_arch = "x86_64"))]
const ALLOWED_LEGACY_SYSCALLS: &[i64] = &[];

/// Calls denied with `EPERM`, which is more informative to the bot's author than `ENOSYS`.
#[rustfmt::skip]
const FORBIDDEN_SYSCALLS: &[i64] = &[
    // Network and local sockets. A descriptor in transit would also be invisible to the limit
    // enforcer.
    SYS_socket, SYS_connect, SYS_bind, SYS_listen, SYS_sendmsg,
    // Other processes.
    SYS_ptrace, SYS_process_vm_readv, SYS_process_vm_writev,
    // System V memory and queues, and the keyring, are accessible to other processes and persist
    // after a run.
    SYS_shmget, SYS_shmat, SYS_msgget, SYS_semget, SYS_mq_open, SYS_add_key, SYS_keyctl,
    // Namespaces and mounts.
    SYS_unshare, SYS_setns, SYS_mount, SYS_chroot,
];

/// Calls that return success with no effect. Runtimes make them implicitly and report errors if
/// they fail, but a bot must not change its core or lower its priority, and the memory lock limit
/// depends on the user.
#[rustfmt::skip]
const IGNORED_SYSCALLS: &[i64] = &[
    SYS_sched_setaffinity, SYS_sched_setscheduler, SYS_sched_setparam, SYS_sched_setattr, SYS_ioprio_set,
    SYS_mlock, SYS_mlock2, SYS_munlock, SYS_mlockall, SYS_munlockall, SYS_sync, SYS_syncfs,
];

/// Calls that fail with `EOPNOTSUPP`, which programs that copy files expect. Landlock does not
/// restrict extended attributes, and `fallocate` can fill a disk between two polls.
#[rustfmt::skip]
const UNSUPPORTED_SYSCALLS: &[i64] = &[
    SYS_fallocate, SYS_getxattr, SYS_lgetxattr, SYS_fgetxattr, SYS_listxattr, SYS_llistxattr, SYS_flistxattr,
    SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr, SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr,
];

/// Required by Rust's coreutils at startup. The `libc` crate lacks this constant and
/// `PR_SVE_GET_VL`.
const PR_GET_AUXV: i32 = 0x4155_5856;
/// Used by older JVMs on ARM64.
const PR_SVE_GET_VL: i32 = 51;

/// A random value that no program can read. As the unused third argument of `PR_SET_PDEATHSIG`, it
/// exempts the monitor's own call from the broker.
pub static MONITOR_TOKEN: LazyLock<u64> = LazyLock::new(rand::random);

/// Rules by system call number. A call matches if its rule list is empty or any rule matches.
type SyscallRules = BTreeMap<i64, Vec<SeccompRule>>;

fn build_masked_condition(
    arg_index: u8,
    mask: i32,
    value: i32,
) -> Result<SeccompCondition, BackendError> {
    let comparison = SeccompCmpOp::MaskedEq(mask.cast_unsigned().into());
    SeccompCondition::new(
        arg_index,
        SeccompCmpArgLen::Dword,
        comparison,
        value.cast_unsigned().into(),
    )
}

fn build_equality_condition(arg_index: u8, value: i32) -> Result<SeccompCondition, BackendError> {
    build_masked_condition(arg_index, -1, value)
}

fn build_value_rules(arg_index: u8, values: &[i32]) -> Result<Vec<SeccompRule>, BackendError> {
    values
        .iter()
        .map(|&value| SeccompRule::new(vec![build_equality_condition(arg_index, value)?]))
        .collect()
}

/// Builds the rules for calls that are allowed with specific arguments, and otherwise fail with
/// `EPERM`.
fn build_allow_or_deny_rules() -> Result<SyscallRules, BackendError> {
    let unix_pair = |socket_type| {
        SeccompRule::new(vec![
            build_equality_condition(0, AF_UNIX)?,
            build_masked_condition(1, 0xf, socket_type)?,
        ])
    };
    let namespaces = CLONE_NEWNS
        | CLONE_NEWCGROUP
        | CLONE_NEWUTS
        | CLONE_NEWIPC
        | CLONE_NEWUSER
        | CLONE_NEWPID
        | CLONE_NEWNET;
    let clone_with =
        |flags, mask| SeccompRule::new(vec![build_masked_condition(0, namespaces | mask, flags)?]);
    let thread_flags = CLONE_THREAD | CLONE_FILES;
    let process_mask = CLONE_THREAD | CSIGNAL;
    #[rustfmt::skip]
    let fcntl_commands = [
        F_DUPFD, F_DUPFD_CLOEXEC, F_GETFD, F_SETFD, F_GETFL, F_SETFL, F_GETLK, F_SETLK, F_SETLKW, F_OFD_GETLK,
        F_OFD_SETLK, F_OFD_SETLKW, F_GETPIPE_SZ, F_ADD_SEALS, F_GET_SEALS,
    ];
    let ioctl_requests = [
        TCGETS,
        TCGETS2,
        TIOCGWINSZ,
        TIOCGPGRP,
        FIONREAD,
        FIONBIO,
        FIOCLEX,
        FIONCLEX,
        PIDFD_GET_INFO,
    ];
    // `make` and `posix_spawn` set ids to their current values; without privileges, any other value
    // fails.
    let set_id_syscalls = [
        SYS_setuid,
        SYS_setgid,
        SYS_setreuid,
        SYS_setregid,
        SYS_setresuid,
        SYS_setresgid,
    ];
    let rules = [
        // Deny namespaces, and threads with a private descriptor table, which the limit enforcer
        // does not scan. A child's only permitted exit signal is SIGCHLD, which the broker need not
        // see.
        (
            SYS_clone,
            vec![
                clone_with(0, process_mask)?,
                clone_with(SIGCHLD, process_mask)?,
                clone_with(thread_flags, thread_flags)?,
            ],
        ),
        (
            SYS_close_range,
            build_value_rules(2, &[0, CLOSE_RANGE_CLOEXEC.cast_signed()])?,
        ),
        // Excludes F_SETOWN, which directs signals, and leases, which block other readers.
        (SYS_fcntl, build_value_rules(1, &fcntl_commands)?),
        // Excludes requests that change a file's flags or inject terminal input.
        (
            SYS_ioctl,
            build_value_rules(1, &ioctl_requests.map(|request| request as i32))?,
        ),
        // A datagram pair could still send to an outside address.
        (
            SYS_socketpair,
            vec![unix_pair(SOCK_STREAM)?, unix_pair(SOCK_SEQPACKET)?],
        ),
        // -1 only queries the value. Some sanitizers re-execute with address randomization
        // disabled.
        (
            SYS_personality,
            build_value_rules(0, &[-1, 0, ADDR_NO_RANDOMIZE])?,
        ),
    ];
    Ok(rules
        .into_iter()
        .chain(set_id_syscalls.map(|call| (call, Vec::new())))
        .collect())
}

/// Builds the rules for calls that are allowed with specific arguments, and otherwise go to the
/// broker.
fn build_allow_or_broker_rules() -> Result<SyscallRules, BackendError> {
    let is_zero = |arg_index, length| SeccompCondition::new(arg_index, length, SeccompCmpOp::Eq, 0);
    let is_not_cpu = |arg_index| {
        SeccompCondition::new(
            arg_index,
            SeccompCmpArgLen::Dword,
            SeccompCmpOp::Ne,
            RLIMIT_CPU as u64,
        )
    };
    // Process 0 is the caller.
    let build_self_limit_rule =
        |condition| SeccompRule::new(vec![is_zero(0, SeccompCmpArgLen::Dword)?, condition]);
    let is_read_only = is_zero(2, SeccompCmpArgLen::Qword)?;
    // Excludes PR_SET_DUMPABLE, which would hide the process from the limit enforcer.
    #[rustfmt::skip]
    let mut prctl_rules = build_value_rules(0, &[
        PR_SET_NAME, PR_GET_NAME, PR_GET_DUMPABLE, PR_SET_VMA, PR_SET_NO_NEW_PRIVS, PR_SET_TIMERSLACK,
        PR_GET_TIMERSLACK, PR_GET_PDEATHSIG, PR_GET_NO_NEW_PRIVS, PR_CAPBSET_READ, PR_GET_AUXV, PR_SVE_GET_VL,
    ])?;
    let has_token =
        SeccompCondition::new(2, SeccompCmpArgLen::Qword, SeccompCmpOp::Eq, *MONITOR_TOKEN)?;
    prctl_rules.push(SeccompRule::new(vec![
        build_equality_condition(0, PR_SET_PDEATHSIG)?,
        has_token,
    ])?);
    // The monitor and a fork server request resource usage, and call `wait4` once per move.
    let requests_usage = SeccompCondition::new(3, SeccompCmpArgLen::Qword, SeccompCmpOp::Ne, 0)?;
    Ok(SyscallRules::from([
        (SYS_prctl, prctl_rules),
        (SYS_wait4, vec![SeccompRule::new(vec![requests_usage])?]),
        (
            SYS_prlimit64,
            vec![
                build_self_limit_rule(is_not_cpu(1)?)?,
                build_self_limit_rule(is_read_only)?,
            ],
        ),
        (SYS_setrlimit, vec![SeccompRule::new(vec![is_not_cpu(0)?])?]),
        // A program may create a process group but not join one, so it can signal only its own
        // groups.
        (SYS_setpgid, build_value_rules(1, &[0])?),
    ]))
}

/// Builds the rules for `open` calls that go to the broker. `flags_index` is the index of the flags
/// argument.
fn build_brokered_open_rules(flags_index: u8) -> Result<Vec<SeccompRule>, BackendError> {
    let sanitizer_conditions = vec![
        build_equality_condition(flags_index, O_RDONLY)?,
        build_equality_condition(flags_index + 1, SANITIZER_OPEN_MODE)?,
    ];
    let build_flags_rule =
        |mask, value| SeccompRule::new(vec![build_masked_condition(flags_index, mask, value)?]);
    let access_mode_mask = O_WRONLY | O_RDWR;
    let mut rules = vec![
        SeccompRule::new(sanitizer_conditions)?,
        build_flags_rule(access_mode_mask, NO_ACCESS_MODE)?,
    ];
    // `O_TRUNC` truncates even a file that is not opened for writing.
    if !has_right(AccessFs::Truncate) {
        rules.push(build_flags_rule(
            O_TRUNC | access_mode_mask,
            O_TRUNC | O_RDONLY,
        )?);
    }
    Ok(rules)
}

/// Builds the rules for calls that go to the broker with specific arguments, and are otherwise
/// checked by Landlock.
fn build_broker_or_allow_rules(redacts_metadata: bool) -> Result<SyscallRules, BackendError> {
    let mut rules = SyscallRules::from([(SYS_openat, build_brokered_open_rules(2)?)]);
    #[cfg(target_arch = "x86_64")]
    rules.insert(SYS_open, build_brokered_open_rules(1)?);
    if redacts_metadata {
        let has_action = SeccompCondition::new(1, SeccompCmpArgLen::Qword, SeccompCmpOp::Ne, 0)?;
        let conditions = vec![build_equality_condition(0, SIGCHLD)?, has_action];
        rules.insert(SYS_rt_sigaction, vec![SeccompRule::new(conditions)?]);
    }
    // A signal that arrives before the broker has received a call interrupts that call, so calls
    // that Landlock can check bypass the broker.
    if can_scope_signals() {
        // SIGCONT would let a bot keep running while the event is paused.
        let brokered_signals: Vec<i32> = (1..=SIGSYS)
            .filter(|&signal| SelfSignalCounter::is_ambiguous_signal(signal) || signal == SIGCONT)
            .collect();
        for (call, arg_index) in [
            (SYS_kill, 1),
            (SYS_tkill, 1),
            (SYS_rt_sigqueueinfo, 1),
            (SYS_tgkill, 2),
            (SYS_rt_tgsigqueueinfo, 2),
        ] {
            rules.insert(call, build_value_rules(arg_index, &brokered_signals)?);
        }
    }
    Ok(rules)
}

/// Compiles the BPF program. seccompiler supports one match action per filter and no user
/// notification, so several filters are concatenated without their final default action, and two
/// placeholder actions are replaced.
fn compile_filter(redacts_metadata: bool) -> Result<BpfProgram, BackendError> {
    let build_unconditional_rules = |calls: Vec<i64>| {
        calls
            .into_iter()
            .map(|call| (call, Vec::new()))
            .collect::<SyscallRules>()
    };
    let error = |errno: i32| SeccompAction::Errno(errno.cast_unsigned());
    let to_broker = SeccompAction::Trace(0);
    // Process 0 is the caller.
    let self_priority_rules = SyscallRules::from([(SYS_setpriority, build_value_rules(1, &[0])?)]);
    let (unbrokered_syscalls, brokered_syscalls): (Vec<_>, Vec<_>) = BrokeredCall::list_all()
        .partition_map(|(number, call)| {
            if call.can_bypass_broker(redacts_metadata) {
                Either::Left(number)
            } else {
                Either::Right(number)
            }
        });
    let mut program = BpfProgram::new();
    for (rules, action, default_action) in [
        (
            build_broker_or_allow_rules(redacts_metadata)?,
            to_broker.clone(),
            SeccompAction::Allow,
        ),
        (
            build_allow_or_deny_rules()?,
            SeccompAction::Allow,
            error(EPERM),
        ),
        (
            build_allow_or_broker_rules()?,
            SeccompAction::Allow,
            to_broker.clone(),
        ),
        (
            build_unconditional_rules(
                [
                    ALLOWED_SYSCALLS,
                    ALLOWED_LEGACY_SYSCALLS,
                    &unbrokered_syscalls,
                ]
                .concat(),
            ),
            SeccompAction::Allow,
            error(ENOSYS),
        ),
        (
            build_unconditional_rules(IGNORED_SYSCALLS.to_vec()),
            error(0),
            error(ENOSYS),
        ),
        (self_priority_rules, error(0), to_broker.clone()),
        (
            build_unconditional_rules(brokered_syscalls),
            to_broker.clone(),
            error(ENOSYS),
        ),
        (
            build_unconditional_rules(FORBIDDEN_SYSCALLS.to_vec()),
            error(EPERM),
            error(ENOSYS),
        ),
        (
            build_unconditional_rules(UNSUPPORTED_SYSCALLS.to_vec()),
            error(EOPNOTSUPP),
            error(ENOSYS),
        ),
    ] {
        program.pop();
        let filter = SeccompFilter::new(
            rules,
            default_action,
            action,
            std::env::consts::ARCH.try_into()?,
        )?;
        program.extend(BpfProgram::try_from(filter)?);
    }
    for instruction in program
        .iter_mut()
        .filter(|instruction| u32::from(instruction.code) == BPF_RET | BPF_K)
    {
        if instruction.k == u32::from(to_broker.clone()) {
            instruction.k = SECCOMP_RET_USER_NOTIF;
        } else if instruction.k == SECCOMP_RET_KILL_PROCESS {
            // seccompiler's action for a system call of another architecture.
            instruction.k = error(ENOSYS).into();
        }
    }
    Ok(program)
}

/// Installs the filter on the calling thread and its future children, and returns the broker's
/// listener descriptor. With `redacts_metadata`, the `stat` family goes to the broker too.
pub fn install_filter(redacts_metadata: bool) -> io::Result<OwnedFd> {
    let mut program = compile_filter(redacts_metadata).map_err(build_sandbox_error)?;
    let filter = sock_fprog {
        len: program.len() as u16,
        filter: program.as_mut_ptr().cast(),
    };
    let install = |flags: c_ulong| {
        // Older kernels would otherwise slow every filtered program down with a Spectre mitigation.
        let flags = flags | SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW;
        // SAFETY: seccompiler's instructions have the kernel's layout and outlive the call, which
        // copies them. What it returns is a new descriptor that nothing else owns.
        unsafe {
            match syscall(
                SYS_seccomp,
                SECCOMP_SET_MODE_FILTER,
                flags,
                &raw const filter,
            ) {
                -1 => Err(io::Error::last_os_error()),
                listener => Ok(OwnedFd::from_raw_fd(listener as i32)),
            }
        }
    };
    let installed = match install(SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV) {
        // `WAIT_KILLABLE_RECV` requires Linux 5.19. Without it, a signal can interrupt a brokered
        // call for longer.
        Err(error) if error.raw_os_error() == Some(EINVAL) => install(0),
        installed => installed,
    };
    installed.map_err(|error| match error.raw_os_error() {
        Some(EBUSY) => build_sandbox_error(
            "something above the arena already brokers system calls with seccomp, and Linux allows only one such broker. \
             On WSL2 that is mirrored networking: set `networkingMode=nat` in .wslconfig, and run `wsl --shutdown`",
        ),
        _ => build_sandbox_error(format!("seccomp refused the filter ({error})")),
    })
}
