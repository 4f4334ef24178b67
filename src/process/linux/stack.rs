//! Computes a program's stack size, and detects crashes caused by a lower hard `RLIMIT_STACK`.

use rustix::process::Resource;

use super::rlimits::get_hard_limit;
use crate::process::{HostFailure, ProcessExit};

/// The maximum stack size. glibc reserves this much per thread, and the kernel rejects a
/// reservation larger than the host's memory.
pub(super) const MAX_STACK_BYTES: u64 = 512 << 20;
/// Stderr messages of runtimes that handle a stack overflow themselves or fail to raise the stack
/// limit.
const OVERFLOW_MESSAGES: [&str; 6] = [
    "has overflowed its stack",
    "stack-overflow",
    "StackOverflowException",
    "SystemStackError",
    "Segmentation fault",
    "not allowed to raise maximum limit",
];

/// Returns the stack size in bytes that is guaranteed under `memory_limit`.
pub fn compute_guaranteed_size(memory_limit: u64) -> u64 {
    memory_limit.min(MAX_STACK_BYTES)
}

pub(super) fn compute_effective_size(memory_limit: u64) -> u64 {
    compute_guaranteed_size(memory_limit).min(get_hard_limit(Resource::Stack))
}

/// Fails if the program had less than its guaranteed stack size, and `exit` or `stderr` indicates a
/// stack overflow.
pub(super) fn check_stack_limit(
    exit: &ProcessExit,
    stderr: &str,
    memory_limit: u64,
) -> Result<(), HostFailure> {
    if exit.status.is_success() {
        return Ok(());
    }
    let (granted, promised) = (
        compute_effective_size(memory_limit),
        compute_guaranteed_size(memory_limit),
    );
    let signal = exit.status.get_reported_signal();
    let may_have_overflowed = matches!(signal, Some(libc::SIGSEGV | libc::SIGBUS))
        || OVERFLOW_MESSAGES
            .iter()
            .any(|message| stderr.contains(message));
    if granted < promised && may_have_overflowed {
        return Err(HostFailure::StackLimitTooLow { granted, promised });
    }
    Ok(())
}
