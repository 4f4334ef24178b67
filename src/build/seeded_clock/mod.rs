//! Links C and C++ bots with a wall clock that starts at `ARENA_SEED`.
//!
//! A per-move bot is started hundreds of times a second, so with the real clock `srand(time(0))`
//! would give all those moves one seed. `linker.sh` adds the clock at link time, which covers a
//! Makefile, CMake and a `build` command without changing their compiler or flags.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use super::Builder;
use super::recipe::Recipe;
use super::script::BuildInputs;
use crate::files::BotFiles;
use crate::process::{HostError, TemporaryDirectory};

pub const SOURCE_FILES: [(&str, &str); 2] = [
    ("seeded_clock.c", include_str!("seeded_clock.c")),
    (DEFAULT_LINKER, include_str!("linker.sh")),
];
/// Appended to the displayed build command, because that command alone would produce a program with
/// the real clock.
pub const COMMAND_COMMENT: &str = " # linked with a wall clock that starts at ARENA_SEED";

const DEFAULT_LINKER: &str = "ld";
/// The linker names that `-fuse-ld` selects.
const OTHER_LINKERS: [&str; 4] = ["ld.bfd", "ld.gold", "ld.lld", "ld.mold"];
/// `linker.sh` creates this file in the build directory when it has linked the clock.
const MARKER_FILE: &str = ".arena-seeded-clock";

/// Returns whether the build of `recipe` may link a C or C++ program. Excludes Rust and Go builds,
/// which call the same linker.
pub fn is_applicable(recipe: &Recipe) -> bool {
    let mut tool_names = recipe.tools.iter().map(|tool| tool.name.as_str());
    let uses_other_compiler = tool_names.any(|name| ["cargo", "rustc", "go"].contains(&name));
    ["c", "cpp"].contains(&recipe.kind.as_str())
        || (recipe.builds_in_source && !uses_other_compiler)
}

/// Removes the marker file from `build_directory`. Returns whether it existed, which means that the
/// build linked the clock.
pub fn remove_marker(build_directory: &Path) -> bool {
    fs::remove_file(build_directory.join(MARKER_FILE)).is_ok()
}

impl Builder {
    pub(super) fn add_seeded_clock(&self, inputs: &mut BuildInputs) -> Result<(), HostError> {
        let directory = TemporaryDirectory(self.host.scratch.generate_unique_path());
        fs::create_dir(&directory.0)?;
        for (name, text) in SOURCE_FILES {
            fs::write(directory.0.join(name), text)?;
        }
        for name in OTHER_LINKERS {
            symlink(DEFAULT_LINKER, directory.0.join(name))?;
        }
        let mut files = BotFiles::default();
        files.add_path(&directory.0, Path::new(""), &[])?;
        files.make_executable(Path::new(DEFAULT_LINKER));
        let snapshot = self.create_snapshot("seeded clock", &files, |_, _| Ok(()))?;

        inputs.set_path_variable("COMPILER_PATH", snapshot.files.root());
        inputs.readable_directories.push(snapshot.files);
        let export_command = format!("export ARENA_CLOCK_MARKER=\"$PWD/{MARKER_FILE}\"\n");
        inputs.setup_script.push_str(&export_command);
        Ok(())
    }
}
