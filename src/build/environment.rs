//! Computes the read grants and the environment variables of a bot or a build.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::Builder;
use super::recipe::Recipe;
use crate::process::sandbox::ReadGrants;
use crate::process::stack;
use crate::tools::{UTILITY_DIRECTORIES, list_system_directories};

impl Builder {
    /// Returns read grants for the system, the toolchains of `recipe` and `own_paths`.
    pub(super) fn build_read_grants(&self, recipe: &Recipe, own_paths: Vec<PathBuf>) -> ReadGrants {
        let toolchain_paths = recipe
            .tools
            .iter()
            .flat_map(|tool| tool.readable_paths.clone())
            .chain(UTILITY_DIRECTORIES.iter().cloned())
            .collect_vec();
        let mut grants = ReadGrants::new(&toolchain_paths, &own_paths, &self.protected_paths);
        grants.can_read_proc_self = recipe.tools.iter().any(|tool| tool.config.reads_own_maps);
        grants
    }

    /// Returns the `NAME=value` entries for a program built from `recipe`. If a name occurs twice,
    /// the first value is used, and `extra_variables` come first.
    pub(super) fn build_environment(
        &self,
        recipe: &Recipe,
        memory_limit: u64,
        extra_variables: &BTreeMap<String, String>,
    ) -> Vec<OsString> {
        let is_system_directory = |directory: &&Path| list_system_directories().contains(directory);
        let tool_directories = recipe
            .tools
            .iter()
            .filter_map(|tool| tool.program.parent())
            .sorted_by_key(is_system_directory);
        let path = tool_directories
            .chain(list_system_directories())
            .unique()
            .map(Path::as_os_str)
            .collect_vec()
            .join(":".as_ref());
        let format_variable =
            |(name, value): (OsString, OsString)| [name, value].join("=".as_ref());
        let mut environment: Vec<OsString> = extra_variables
            .iter()
            .map(|(name, value)| format!("{name}={value}").into())
            .collect();
        environment.extend([
            format_variable(("PATH".into(), path)),
            "LANG=C.UTF-8".into(),
            "PYTHONHASHSEED=0".into(),
        ]);
        environment.extend(
            recipe
                .tools
                .iter()
                .flat_map(|tool| &tool.environment)
                .map(|template| expand_size_placeholders(template, memory_limit)),
        );
        if self.host.sandbox {
            // LeakSanitizer calls `ptrace` on its own process, which the sandbox forbids.
            environment.extend(
                ["USER=bot", "LOGNAME=bot", "LSAN_OPTIONS=detect_leaks=0"].map(OsString::from),
            );
        } else {
            let is_set_by_arena = |name: &OsString| {
                ["HOME", "TMPDIR", "ARENA_SEED", "PWD"]
                    .iter()
                    .any(|reserved_name| name == reserved_name)
            };
            environment.extend(
                std::env::vars_os()
                    .filter(|(name, _)| !is_set_by_arena(name))
                    .map(format_variable),
            );
        }
        let extract_name = |variable: &OsString| {
            variable
                .as_encoded_bytes()
                .split(|&byte| byte == b'=')
                .next()
                .map(<[u8]>::to_vec)
        };
        environment.into_iter().unique_by(extract_name).collect()
    }
}

/// Replaces placeholders such as `{heap_mib}` in `template` with sizes that fit `memory_limit`, in
/// bytes. Otherwise a runtime would size its heap from the host's total memory, and use its default
/// stack size.
pub(super) fn expand_size_placeholders(template: &str, memory_limit: u64) -> OsString {
    let limit_mib = memory_limit >> 20;
    let heap_mib = (limit_mib * 3 / 4).saturating_sub(24).max(8);
    let whole_heap_mib = (limit_mib * 15 / 16).saturating_sub(64).max(heap_mib);
    // A runtime that checks its own stack depth must reach its limit before the kernel's.
    let stack_kib = (stack::compute_guaranteed_size(memory_limit) >> 10) * 3 / 4;
    template
        .replace("{heap_mib}", &heap_mib.to_string())
        .replace("{heap_hex}", &format!("{:x}", heap_mib << 20))
        .replace("{whole_heap_mib}", &whole_heap_mib.to_string())
        .replace("{young_mib}", &(limit_mib / 16).clamp(2, 16).to_string())
        .replace("{stack_kib}", &stack_kib.to_string())
        .into()
}
