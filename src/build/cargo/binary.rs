//! Selects the package whose binary is the bot, by the rules of `cargo run`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::PackageError;
use super::manifest::CargoManifest;
use super::source_package::SourcePackage;

/// The Cargo package whose binary is run as the bot.
pub struct SelectedPackage {
    /// The package's directory, relative to the workspace root.
    pub directory: PathBuf,
    pub default_run: Option<String>,
}

/// Selects the package to build. `member` is the directory of the package that the user named, or
/// `None` if the user named the root.
pub fn select_package(
    source_package: &SourcePackage<'_>,
    member: Option<&Path>,
) -> Result<SelectedPackage, PackageError> {
    let root = Path::new("");
    let manifest = source_package.read_manifest(root)?;
    let Some(workspace) = manifest.workspace.as_ref().filter(|_| member.is_none()) else {
        let directory = member.unwrap_or(root);
        return Ok(SelectedPackage {
            directory: directory.to_owned(),
            default_run: source_package
                .read_manifest(directory)?
                .package
                .and_then(|package| package.default_run),
        });
    };
    let root_package = Vec::from_iter(manifest.package.is_some().then(PathBuf::new));
    let default_members = match &workspace.default_members {
        Some(patterns) => source_package.expand_members(patterns, workspace),
        None => root_package.clone(),
    };
    let all_members = [root_package, source_package.list_members(workspace)].concat();
    for members in [default_members, all_members] {
        if let Some(package) = select_from_members(source_package, &members)? {
            return Ok(package);
        }
    }
    Err(PackageError::NoBinary)
}

/// Selects the package in `members` that has a binary. Returns `None` if there is none, and an
/// error if there are several and `default-run` does not identify one.
fn select_from_members(
    source_package: &SourcePackage<'_>,
    members: &[PathBuf],
) -> Result<Option<SelectedPackage>, PackageError> {
    let directories = members
        .iter()
        .map(|member| source_package.resolve_package_directory(Path::new(""), member));
    let mut candidates = Vec::new();
    for directory in directories.collect::<Result<BTreeSet<_>, _>>()? {
        let manifest = source_package.read_manifest(&directory)?;
        let binaries = list_binaries(&source_package.get_root().join(&directory), &manifest);
        let default_run = manifest.package.and_then(|package| package.default_run);
        if !binaries.is_empty() {
            candidates.push((
                SelectedPackage {
                    directory,
                    default_run,
                },
                binaries,
            ));
        }
    }
    let has_default_run = |(package, _): &(SelectedPackage, _)| package.default_run.is_some();
    if candidates
        .iter()
        .filter(|candidate| has_default_run(candidate))
        .count()
        == 1
    {
        candidates.retain(has_default_run);
    }
    if candidates.len() > 1 {
        let descriptions = candidates.iter().flat_map(|(package, binaries)| {
            let directory = Path::new(".").join(&package.directory);
            binaries
                .iter()
                .map(move |name| format!("{name} in {}", directory.display()))
        });
        return Err(PackageError::MultipleBinaries(descriptions.collect()));
    }
    Ok(candidates.pop().map(|(package, _)| package))
}

/// Returns the sorted names of the declared and auto-discovered binaries of the package in
/// `directory`.
pub fn list_binaries(directory: &Path, manifest: &CargoManifest) -> Vec<String> {
    let Some(package) = &manifest.package else {
        return Vec::new();
    };
    let mut discovered = vec![(package.name.clone(), PathBuf::from("src/main.rs"))];
    for entry in fs::read_dir(directory.join("src/bin"))
        .into_iter()
        .flatten()
        .flatten()
    {
        let file_name = entry.file_name().to_string_lossy().into_owned();
        let path = Path::new("src/bin").join(&file_name);
        discovered.push(match file_name.strip_suffix(".rs") {
            Some(name) => (name.into(), path),
            None => (file_name, path.join("main.rs")),
        });
    }
    discovered.retain(|(_, path)| {
        let is_declared = manifest
            .bin
            .iter()
            .any(|target| target.path.as_ref() == Some(path));
        package.autobins != Some(false) && !is_declared && directory.join(path).is_file()
    });
    let declared_names = manifest.bin.iter().filter_map(|target| target.name.clone());
    let discovered_names = discovered.into_iter().map(|(name, _)| name);
    declared_names
        .chain(discovered_names)
        .sorted()
        .dedup()
        .collect()
}
