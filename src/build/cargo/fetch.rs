//! Downloads the dependencies of a [`StubWorkspace`] with the user's cargo. No downloaded code is
//! executed.

use std::io::{self, Seek};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use tracing::debug;

use super::MANIFEST_FILE;
use super::stub_workspace::StubWorkspace;
use crate::build::toolchain::Toolchain;
use crate::build::{PrepareError, UnplayableReason};
use crate::diagnostics::ErrorPattern;

const FETCH_TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Debug, thiserror::Error)]
#[error(
    "cannot fetch the crates of a Cargo package:\n{0}\nCheck the network, and any mirror or proxy in \
     your own cargo settings; or vendor the crates, as docs/bots.md says"
)]
struct FetchError(String);

/// A `cargo vendor` child process that is killed on drop.
struct FetchProcess(Child);

impl Drop for FetchProcess {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Writes `stub_workspace` and its lockfile to `workspace_directory`, and vendors its dependencies
/// into `vendor_directory`. Retries with `--offline` if the registry is unreachable.
pub async fn fetch_crates(
    cargo: &Toolchain,
    stub_workspace: &StubWorkspace,
    workspace_directory: &Path,
    vendor_directory: &Path,
) -> Result<(), PrepareError> {
    stub_workspace.write_files(workspace_directory)?;
    let mut stderr = run_cargo(create_vendor_command(
        cargo,
        workspace_directory,
        vendor_directory,
    )?)
    .await?;
    // Cargo exits with its normal failure status when a child such as rustc is killed, so a failure
    // is retried once.
    if stderr
        .as_ref()
        .is_some_and(|stderr| !ErrorPattern::RegistryUnavailable.matches_text(stderr))
    {
        stderr = run_cargo(create_vendor_command(
            cargo,
            workspace_directory,
            vendor_directory,
        )?)
        .await?;
    }
    let Some(message) = stderr else {
        return Ok(());
    };
    let message = message.replace(&format!("{}/", workspace_directory.display()), "");
    if ErrorPattern::DiskFull.matches_text(&message)
        && !ErrorPattern::DiskFull.matches_text(&stub_workspace.format_contents())
    {
        return Err(io::Error::from(io::ErrorKind::StorageFull).into());
    }
    let is_host_error = |text: &str| {
        text.contains("(signal: 9, SIGKILL") || ErrorPattern::ResourceExhaustion.matches_text(text)
    };
    if is_host_error(&message) && !is_host_error(&stub_workspace.format_contents()) {
        return Err(io::Error::other(format!(
            "cannot fetch the crates of a Cargo package:\n{message}\nRun the command again when the machine has more memory and processes to spare"
        ))
        .into());
    }
    // Cargo's errors quote the manifest. A submitter must not be able to abort the event by putting
    // the text of a network error in it.
    if !ErrorPattern::RegistryUnavailable.matches_text(&message)
        || ErrorPattern::RegistryUnavailable.matches_text(&stub_workspace.format_contents())
    {
        return Err(UnplayableReason::UnresolvedDependencies(message).into());
    }
    let mut offline_command = create_vendor_command(cargo, workspace_directory, vendor_directory)?;
    offline_command.arg("--offline");
    match run_cargo(offline_command).await? {
        None => Ok(()),
        Some(_) => Err(io::Error::other(FetchError(message)).into()),
    }
}

fn create_vendor_command(
    cargo: &Toolchain,
    workspace_directory: &Path,
    vendor_directory: &Path,
) -> io::Result<Command> {
    let mut command = cargo.create_unconfined_command()?;
    command
        .args(["vendor", "--quiet", "--color=never"])
        .args(["--respect-source-config", "--versioned-dirs"])
        .arg("--manifest-path")
        .args([&workspace_directory.join(MANIFEST_FILE), vendor_directory])
        .env("RUSTC", cargo.program.with_file_name("rustc"))
        .env("CARGO_RESOLVER_INCOMPATIBLE_RUST_VERSIONS", "fallback");
    Ok(command)
}

/// Runs `command`, and returns its stderr if it exits with a nonzero status, or `None` on success.
/// Fails if it is killed by a signal or exceeds `FETCH_TIMEOUT`.
async fn run_cargo(mut command: Command) -> io::Result<Option<String>> {
    debug!(arguments = ?command.get_args(), "fetching crates");
    let mut stderr_file = tempfile::tempfile()?;
    command
        .stdout(Stdio::null())
        .stderr(stderr_file.try_clone()?);
    let mut process = FetchProcess(command.spawn()?);
    let start_time = Instant::now();
    let abort_reason = loop {
        match process.0.try_wait()? {
            Some(status) if status.success() => return Ok(None),
            Some(status) if status.code().is_none() => {
                break format!("cargo was ended by {status}");
            }
            Some(_) => {
                stderr_file.rewind()?;
                return Ok(Some(io::read_to_string(stderr_file)?.trim().to_owned()));
            }
            None if start_time.elapsed() > FETCH_TIMEOUT => {
                break format!(
                    "cargo took over {}",
                    humantime::format_duration(FETCH_TIMEOUT)
                );
            }
            None => tokio::time::sleep(Duration::from_millis(10)).await,
        }
    };
    Err(io::Error::other(FetchError(abort_reason)))
}
