//! Identifies the CPU model, for which a build with `-march=native` or a similar flag is
//! specialized.

use std::collections::BTreeSet;
use std::{fs, io};

use itertools::Itertools;

/// The fields of `/proc/cpuinfo` that compilers derive `native` from, on x86-64 and ARM64.
const MODEL_FIELDS: [&str; 10] = [
    "vendor_id",
    "cpu family",
    "model",
    "model name",
    "cache size",
    "flags",
    "CPU implementer",
    "CPU variant",
    "CPU part",
    "Features",
];

/// Returns the distinct [`MODEL_FIELDS`] lines of `/proc/cpuinfo`. The result does not depend on
/// the core count or the current frequency.
pub fn read_cpu_model() -> io::Result<String> {
    let text = fs::read_to_string("/proc/cpuinfo").map_err(|error| {
        io::Error::new(error.kind(), format!("cannot read /proc/cpuinfo: {error}"))
    })?;
    let lines = text.lines().filter(|line| {
        let field = line.split(':').next().unwrap_or_default();
        MODEL_FIELDS.contains(&field.trim())
    });
    Ok(lines.collect::<BTreeSet<_>>().iter().join("\n"))
}
