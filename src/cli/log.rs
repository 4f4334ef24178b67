//! The debug log, which `ARENA_LOG=debug` writes to stderr.
//!
//! Values that a bot or its author controls are logged with `?` (`Debug`), so that they are quoted
//! and escaped.

use anyhow::{Result, bail};
use tracing::level_filters::LevelFilter;

pub fn init_logging() -> Result<()> {
    let setting = std::env::var_os("ARENA_LOG").unwrap_or_default();
    if setting.is_empty() {
        return Ok(());
    }
    let Ok(level) = setting.to_string_lossy().parse::<LevelFilter>() else {
        bail!("ARENA_LOG is {setting:?}; set it to debug, or to off");
    };
    tracing_subscriber::fmt()
        .with_max_level(level)
        .with_writer(std::io::stderr)
        .with_target(false)
        // A failed write to stderr must not abort the command.
        .log_internal_errors(false)
        .init();
    Ok(())
}
