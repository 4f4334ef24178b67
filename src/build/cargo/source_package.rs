//! Reads the manifests and the lockfile of a submitted Cargo package, without accessing any file
//! outside the package.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use super::manifest::{CargoManifest, Lockfile, Workspace};
use super::{LOCK_FILE, MANIFEST_FILE, PackageError};
use crate::files::normalize_relative_path;
use crate::process::DirectoryManifest;

const CRATES_IO_SOURCE: &str = "registry+https://github.com/rust-lang/crates.io-index";
const MAX_TOML_BYTES: u64 = 4 << 20;
const FILE_REQUIREMENT: &str = "it must be a plain file of up to 4 MiB";

/// Read-only access to the snapshot of a submitted Cargo package.
pub struct SourcePackage<'a> {
    root: &'a Path,
    /// The relative paths under `root`, excluding symlinks and paths that traverse a symlink.
    paths: BTreeSet<&'a Path>,
}

impl<'a> SourcePackage<'a> {
    pub fn new(files: &'a DirectoryManifest) -> Self {
        let names = files.listing().iter_paths_without_symlinks();
        Self {
            root: files.root(),
            paths: names.map(Path::new).collect(),
        }
    }

    pub fn is_vendored(&self) -> bool {
        let mut names = self.paths.iter();
        names.any(|name| name.ends_with(".cargo-checksum.json"))
    }

    pub fn get_root(&self) -> &Path {
        self.root
    }

    fn read_toml<T: DeserializeOwned>(&self, name: &Path) -> Result<T, PackageError> {
        if !self.paths.contains(name) {
            return Err(create_read_error(name, FILE_REQUIREMENT));
        }
        read_toml_file(&self.root.join(name), name)
    }

    pub fn read_manifest(&self, directory: &Path) -> Result<CargoManifest, PackageError> {
        self.read_toml(&directory.join(MANIFEST_FILE))
    }

    pub fn read_lockfile(&self) -> Result<Option<Lockfile>, PackageError> {
        if !self.paths.contains(Path::new(LOCK_FILE)) {
            return Ok(None);
        }
        let lock: Lockfile = self.read_toml(Path::new(LOCK_FILE))?;
        for package in &lock.package {
            if let Some(origin) = package
                .source
                .clone()
                .filter(|source| source != CRATES_IO_SOURCE)
            {
                return Err(PackageError::UnsupportedSource {
                    file: LOCK_FILE.into(),
                    name: package.name.clone(),
                    origin,
                });
            }
        }
        Ok(Some(lock))
    }

    /// Resolves `path`, as written in the manifest in `directory`, to a package directory relative
    /// to `root`. Fails if the result is outside `root` or has no manifest.
    pub fn resolve_package_directory(
        &self,
        directory: &Path,
        path: &Path,
    ) -> Result<PathBuf, PackageError> {
        normalize_relative_path(&directory.join(path))
            .filter(|package_directory| {
                self.paths.contains(&*package_directory.join(MANIFEST_FILE))
            })
            .ok_or_else(|| PackageError::OutsideBotDirectory {
                file: directory.join(MANIFEST_FILE),
                path: path.into(),
            })
    }

    /// Returns the member directories of `workspace`, with glob patterns expanded.
    pub fn list_members(&self, workspace: &Workspace) -> Vec<PathBuf> {
        self.expand_members(&workspace.members, workspace)
    }

    /// Replaces each glob in `patterns` with the package directories that it matches.
    pub fn expand_members(&self, patterns: &[PathBuf], workspace: &Workspace) -> Vec<PathBuf> {
        let mut members = Vec::new();
        for pattern in patterns {
            if normalize_relative_path(pattern).is_none()
                || !pattern.to_string_lossy().contains(['*', '?', '['])
            {
                members.push(pattern.clone());
                continue;
            }
            let manifests = self
                .paths
                .iter()
                .filter(|name| name.ends_with(MANIFEST_FILE));
            let directories = manifests.filter_map(|name| name.parent());
            let matches = directories.filter(|directory| {
                !directory.as_os_str().is_empty() && workspace.matches_glob(pattern, directory)
            });
            members.extend(matches.map(PathBuf::from));
        }
        members
    }

    /// Returns the directory and the `[workspace]` table of the nearest workspace at or above
    /// `directory`, or default values if there is none.
    pub fn find_workspace(&self, directory: &Path) -> Result<(PathBuf, Workspace), PackageError> {
        for ancestor in directory.ancestors() {
            if self.paths.contains(&*ancestor.join(MANIFEST_FILE))
                && let Some(workspace) = self.read_manifest(ancestor)?.workspace
            {
                return Ok((ancestor.into(), workspace));
            }
        }
        Ok(Default::default())
    }
}

/// Parses `file` as TOML. Error messages refer to it as `display_path`.
pub fn read_toml_file<T: DeserializeOwned>(
    file: &Path,
    display_path: &Path,
) -> Result<T, PackageError> {
    if !file
        .metadata()
        .is_ok_and(|metadata| metadata.is_file() && metadata.len() <= MAX_TOML_BYTES)
    {
        return Err(create_read_error(display_path, FILE_REQUIREMENT));
    }
    let text = fs::read_to_string(file).map_err(|error| create_read_error(display_path, error))?;
    toml::from_str(&text).map_err(|error| create_read_error(display_path, error))
}

fn create_read_error(file: &Path, cause: impl ToString) -> PackageError {
    PackageError::Unreadable {
        file: file.into(),
        cause: cause.to_string(),
    }
}
