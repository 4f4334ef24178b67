//! Finds the workspace that lists a package as a member, and the other packages that the member's
//! build may read.
//!
//! The root manifest is trusted. The member's manifest is not: it may be a student's, in a
//! workspace that also contains other students' packages.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::tree::SourceTree;
use crate::build::cargo::binary::list_binaries;
use crate::build::cargo::manifest::{CargoManifest, Workspace};
use crate::build::cargo::{MANIFEST_FILE, MAX_PACKAGES, PackageError};
use crate::build::{PrepareError, UnplayableReason};
use crate::files::normalize_relative_path;

/// A package and the workspace that lists it as a member. All paths except `root` are relative to
/// the workspace root.
pub struct WorkspaceMember<'a> {
    pub tree: &'a SourceTree<'a>,
    pub root: PathBuf,
    pub root_manifest: CargoManifest,
    pub member: PathBuf,
}

/// The inputs that determine which path dependencies a member may use.
#[derive(Default)]
pub struct AccessPolicy<'a> {
    /// The canonical paths of the event's programs.
    pub program_paths: &'a [PathBuf],
    /// True if the member was matched by a glob pattern instead of being named by the user.
    pub is_submission: bool,
}

impl<'a> WorkspaceMember<'a> {
    /// Finds the nearest ancestor workspace that lists the package in `directory`. Returns `None`
    /// if there is none, or if the package is itself a workspace root.
    pub fn find_for_package(
        tree: &'a SourceTree<'a>,
        directory: &Path,
    ) -> Result<Option<Self>, PrepareError> {
        // A malformed manifest is ignored here, because the build reports it with its relative
        // path.
        let manifest = match tree.read_toml::<CargoManifest>(&directory.join(MANIFEST_FILE)) {
            Err(PrepareError::Unplayable(_)) => None,
            result => result?,
        };
        let package = manifest.filter(|manifest| manifest.workspace.is_none());
        let Some(package) = package.and_then(|manifest| manifest.package) else {
            return Ok(None);
        };
        for (depth, root) in directory.ancestors().enumerate().skip(1) {
            let member = directory.strip_prefix(root).expect("`root` is an ancestor");
            // `package.workspace` selects among the ancestors, and cannot name another directory.
            let relative_root: PathBuf = std::iter::repeat_n("..", depth).collect();
            if (package.workspace.as_ref())
                .is_some_and(|declared_root| *declared_root != relative_root)
            {
                continue;
            }
            let Some(root_manifest) = tree.read_toml(&root.join(MANIFEST_FILE))? else {
                continue;
            };
            let membership = Self {
                tree,
                root: root.to_owned(),
                root_manifest,
                member: member.to_owned(),
            };
            if membership.is_listed(member) {
                return Ok(Some(membership));
            }
        }
        Ok(None)
    }

    /// Returns the manifests of the member, the root's path patches and their transitive path
    /// dependencies, keyed by directory.
    pub fn resolve_packages(
        &self,
        policy: &AccessPolicy<'_>,
    ) -> Result<BTreeMap<PathBuf, CargoManifest>, PrepareError> {
        let patches = self.root_manifest.list_patch_paths();
        let mut pending: Vec<_> = patches.map(|path| (PathBuf::new(), path)).collect();
        pending.push((PathBuf::new(), self.member.clone()));
        let mut packages = BTreeMap::new();
        while let Some((dependent, path)) = pending.pop() {
            let file = dependent.join(MANIFEST_FILE);
            let create_outside_error = || {
                let (file, path) = (file.clone(), path.clone());
                UnplayableReason::Package(PackageError::OutsideWorkspace { file, path })
            };
            let directory =
                normalize_relative_path(&dependent.join(&path)).ok_or_else(create_outside_error)?;
            if packages.contains_key(&directory) {
                continue;
            }
            if packages.len() == MAX_PACKAGES {
                return Err(UnplayableReason::Package(PackageError::TooManyPackages).into());
            }
            if !self.is_accessible(&directory, policy)? {
                return Err(
                    UnplayableReason::Package(PackageError::PrivatePackage { file, path }).into(),
                );
            }
            let manifest = self
                .read_manifest(&directory)?
                .ok_or_else(create_outside_error)?;
            for (name, dependency) in manifest.list_dependencies() {
                let workspace_dependency = self
                    .get_workspace()
                    .and_then(|root| root.dependencies.get(name));
                pending.extend(
                    match workspace_dependency.filter(|_| dependency.workspace) {
                        Some(workspace_dependency) => workspace_dependency
                            .to_dependency()
                            .path
                            .map(|path| (PathBuf::new(), path)),
                        None => dependency.path.map(|path| (directory.clone(), path)),
                    },
                );
            }
            packages.insert(directory, manifest);
        }
        Ok(packages)
    }

    fn get_workspace(&self) -> Option<&Workspace> {
        self.root_manifest.workspace.as_ref()
    }

    fn read_manifest(&self, directory: &Path) -> Result<Option<CargoManifest>, PrepareError> {
        self.tree
            .read_toml(&self.root.join(directory).join(MANIFEST_FILE))
    }

    /// Returns whether the root manifest makes the package in `directory` a member.
    pub fn is_listed(&self, directory: &Path) -> bool {
        let dependencies = self.root_manifest.list_dependencies();
        let is_root_dependency = self.is_shared(directory)
            || contains_directory(
                dependencies.filter_map(|(_, dependency)| dependency.path),
                directory,
            );
        self.get_workspace().is_some_and(|workspace| {
            workspace.has_member(directory)
                || (is_root_dependency && !workspace.is_excluded(directory))
        })
    }

    /// Returns whether `directory` is a path in the root's `[workspace.dependencies]` or `[patch]`,
    /// which every member may use.
    fn is_shared(&self, directory: &Path) -> bool {
        let workspace_dependencies = self
            .get_workspace()
            .into_iter()
            .flat_map(|root| root.dependencies.values());
        let paths = workspace_dependencies.filter_map(|spec| spec.to_dependency().path);
        contains_directory(
            paths.chain(self.root_manifest.list_patch_paths()),
            directory,
        )
    }

    /// Returns whether `policy` allows the member's build to read the package in `directory`.
    fn is_accessible(
        &self,
        directory: &Path,
        policy: &AccessPolicy<'_>,
    ) -> Result<bool, PrepareError> {
        if directory.starts_with(&self.member) || directory.as_os_str().is_empty() {
            return Ok(true);
        }
        let is_program = self.is_in_other_program(directory, policy);
        if self.is_shared(directory) {
            return Ok(!(is_program && policy.is_submission));
        }
        // Cargo treats any path dependency as a member. That rule applies here only if both the
        // user and the root manifest name the bot explicitly, because a glob in either may match
        // many students' submissions.
        let is_explicit_member = !policy.is_submission
            && self
                .get_workspace()
                .is_some_and(|root| root.has_literal_member(&self.member));
        if is_program || !(is_explicit_member || self.is_listed(directory)) {
            return Ok(false);
        }
        // A package with a binary may be a bot that is not in this event.
        for package in directory
            .ancestors()
            .take_while(|path| !self.member.starts_with(path))
        {
            if let Some(manifest) = self.read_manifest(package)?
                && let Some(readable_path) = self.tree.locate_path(&self.root.join(package))?
                && !list_binaries(&readable_path, &manifest).is_empty()
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn is_in_other_program(&self, directory: &Path, policy: &AccessPolicy<'_>) -> bool {
        let (directory, member) = (self.root.join(directory), self.root.join(&self.member));
        let mut programs = policy.program_paths.iter();
        programs.any(|program| directory.starts_with(program) && !member.starts_with(program))
    }
}

fn contains_directory(paths: impl Iterator<Item = PathBuf>, directory: &Path) -> bool {
    paths
        .filter_map(|path| normalize_relative_path(&path))
        .any(|path| path == directory)
}
