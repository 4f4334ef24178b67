//! Determines a bot's launch profile: its mode, and whether it can start warm.

use std::io;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tracing::debug;

use super::{LaunchVariants, missing_script};
use crate::bot::Parameters;
use crate::build::probe::{DetectedMode, ModeProbe};
use crate::build::{Build, LaunchOptions, PrepareError, UnplayableReason, create_time_limits};
use crate::game::ModeChoice;
use crate::model::{Digest, Limits, Mode};
use crate::process::{HostError, ProcessExit, Program, StartRequest, Supervisor, TimeLimits};

/// Part of the key of a cached profile. Increment it when a change to the mode probe or to warm
/// starts could change a bot's profile.
const PROFILE_REVISION: u32 = 5;

/// How a bot is launched: its mode, whether it starts warm, and whether the mode was assumed rather
/// than detected.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct LaunchProfile {
    pub mode: Mode,
    pub starts_warm: bool,
    pub is_mode_assumed: bool,
}

impl LaunchProfile {
    fn log_decision(self, why: &str) {
        debug!(
            mode = self.mode.as_str(),
            warm = self.starts_warm,
            why,
            "settled the mode"
        );
    }
}

/// Returns the launch profile cached with `build`, or else detects it. Caches the result unless the
/// mode was only assumed.
pub async fn resolve_launch_profile(
    build: &Build,
    variants: &LaunchVariants,
    options: LaunchOptions<'_>,
    parameters: &Parameters,
    supervisor: &mut Supervisor,
) -> Result<LaunchProfile, PrepareError> {
    let fixed_mode = options.mode.get_fixed_mode().or(build.recipe.mode);
    let inputs_digest = hash_profile_inputs(fixed_mode, &options.limits, variants.warm.is_some());
    let metadata_name = parameters.add_to_digest(inputs_digest).to_hex();
    if !options.forces_mode_detection
        && let Some(profile) = build.read_metadata::<LaunchProfile>(&metadata_name)
    {
        profile.log_decision("an earlier event found it");
        return Ok(profile);
    }
    let mode_choice = fixed_mode.map_or(options.mode, ModeChoice::Fixed);
    let limits = create_time_limits(&options.limits);
    missing_script::reject_missing_script(build, &variants.cold, limits, supervisor).await?;
    let profile = detect_launch_profile(build, variants, mode_choice, limits, supervisor).await?;
    profile.log_decision(match mode_choice {
        ModeChoice::Fixed(_) => "the game or a setting fixes it",
        ModeChoice::Detect(_) if profile.is_mode_assumed => {
            "assumed, as it failed from every start"
        }
        ModeChoice::Detect(_) => "the probe showed it",
    });
    if !profile.is_mode_assumed {
        build.write_metadata(&metadata_name, &profile)?;
    } else if options.forces_mode_detection {
        // Overwrites the cached profile that `--redo` could not confirm with `null`, which reads as
        // a cache miss.
        build.write_metadata(&metadata_name, &())?;
    }
    Ok(profile)
}

async fn detect_launch_profile(
    build: &Build,
    variants: &LaunchVariants,
    mode_choice: ModeChoice<'_>,
    limits: TimeLimits,
    supervisor: &mut Supervisor,
) -> Result<LaunchProfile, PrepareError> {
    let cold_program = &variants.cold;
    if let Some(exit) = start_and_stop(cold_program, limits, supervisor).await?
        && exit.exec_errno.is_some()
    {
        let command = cold_program.command[0].to_string_lossy();
        if let Some(hint) = build.hints.find_miscased_argument(&command) {
            return Err(UnplayableReason::WrongCase(hint).into());
        }
        let name = Path::new(&cold_program.command[0])
            .file_name()
            .unwrap_or_default();
        let program = name.display().to_string();
        return Err(UnplayableReason::DoesNotStart { program, exit }.into());
    }
    let starts_warm = match &variants.warm {
        Some(warm_program) => match start_and_stop(warm_program, limits, supervisor).await {
            Ok(_) => true,
            Err(HostError::Io(error)) if error.kind() == io::ErrorKind::Unsupported => false,
            Err(error) => return Err(error.into()),
        },
        None => false,
    };
    let detected_mode = match mode_choice {
        ModeChoice::Detect(turn_protocol) => {
            ModeProbe::new(supervisor, cold_program, limits, turn_protocol)
                .detect_mode()
                .await?
        }
        ModeChoice::Fixed(mode) => DetectedMode::Observed(mode),
    };
    let (DetectedMode::Observed(mode) | DetectedMode::Assumed(mode)) = detected_mode;
    Ok(LaunchProfile {
        mode,
        starts_warm,
        is_mode_assumed: matches!(detected_mode, DetectedMode::Assumed(_)),
    })
}

/// Starts `program` and stops it immediately. Returns its exit information, if there is any.
async fn start_and_stop(
    program: &Arc<Program>,
    limits: TimeLimits,
    supervisor: &mut Supervisor,
) -> Result<Option<ProcessExit>, HostError> {
    supervisor.start_run(program, limits).await?;
    supervisor.start_process(StartRequest::default()).await?;
    supervisor.stop_process().await
}

/// Hashes every input that a launch profile depends on, except the build and its parameters.
fn hash_profile_inputs(
    fixed_mode: Option<Mode>,
    limits: &Limits,
    allows_warm_start: bool,
) -> Digest {
    Digest::default()
        .with_part(PROFILE_REVISION.to_le_bytes())
        .with_part(fixed_mode.map_or("probed", Mode::as_str))
        .with_part(limits.time.as_nanos().to_le_bytes())
        .with_part(limits.startup_time.as_nanos().to_le_bytes())
        .with_part(limits.memory.to_le_bytes())
        .with_part([u8::from(allows_warm_start)])
}
