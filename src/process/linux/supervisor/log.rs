//! Logs the start and exit of each process at debug level. The work directory identifies a seat's
//! log lines.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use tracing::debug;

use super::{StartRequest, Supervisor};
use crate::process::{FORK_SERVER_SCRIPT, ProcessExit, Program};

impl Supervisor {
    pub(super) fn log_launch(&self, request: StartRequest<'_>) {
        let Some(loaded) = &self.loaded else { return };
        debug!(
            directory = ?self.path,
            command = ?abbreviate_command(&loaded.command),
            variables = ?self.list_redacted_variables(&loaded.program, request.seed),
            stdin = ?request.stdin,
            sandbox = self.host.sandbox,
            time = ?self.clock.limits(),
            limits = ?loaded.limits,
            "launching"
        );
    }

    pub(super) fn log_exit(&self, exit: &ProcessExit) {
        debug!(
            directory = ?self.path,
            how = ?exit.to_string(),
            cpu = ?exit.cpu,
            peak_kib = exit.peak_bytes >> 10,
            "ended"
        );
    }

    /// Returns the program's environment for logging. The values that an unsandboxed bot inherits
    /// from the user are omitted, because they may be secrets and logs get shared.
    fn list_redacted_variables(&self, program: &Program, seed: u32) -> Vec<OsString> {
        let mut variables = Vec::new();
        for variable in &program.environment {
            let mut parts = variable
                .as_bytes()
                .splitn(2, |&byte| byte == b'=')
                .map(OsStr::from_bytes);
            let name = parts.next().unwrap_or_default();
            let is_inherited =
                !self.host.sandbox && std::env::var_os(name).as_deref() == parts.next();
            variables.push(if is_inherited {
                name.into()
            } else {
                variable.clone()
            });
        }
        variables.extend(self.build_directory_variables());
        variables.push(format!("ARENA_SEED={seed}").into());
        variables
    }
}

fn abbreviate_command(command: &[OsString]) -> Vec<&OsStr> {
    let args = command.iter().map(OsString::as_os_str);
    args.map(|arg| {
        if arg == FORK_SERVER_SCRIPT {
            "<warm start>".as_ref()
        } else {
            arg
        }
    })
    .collect()
}
