//! Reduces a Cargo workspace to the files that one member needs: the root's settings and the
//! member's path dependencies.
//!
//! `Builder::find_member_workspace` is the entry point. It finds the package's `WorkspaceMember` through
//! a `SourceTree`, and returns a [`MemberWorkspace`], a snapshot of the reduced workspace. The
//! member is built in that snapshot, but runs with only its own files.

mod membership;
mod tree;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use toml::{Table, Value};

use self::membership::{AccessPolicy, WorkspaceMember};
use self::tree::SourceTree;
use super::manifest::{CargoManifest, Lockfile};
use super::{LOCK_FILE, MANIFEST_FILE};
use crate::bot::BotSource;
use crate::build::cache::CacheEntry;
use crate::build::recipe::Recipe;
use crate::build::transcode::transcode_sources;
use crate::build::{Builder, PrepareError, UnplayableReason};
use crate::files::{BotFiles, normalize_relative_path};
use crate::process::{HostError, TemporaryDirectory};

/// The tables of a root manifest that apply to every member.
const SHARED_TABLES: [&str; 5] = ["cargo-features", "workspace", "profile", "patch", "replace"];
/// The tables of a Cargo config that may contain credentials. An offline build does not use them.
const NETWORK_TABLES: [&str; 4] = ["registry", "registries", "http", "credential-alias"];
const CONFIG_FILES: [&str; 2] = [".cargo/config.toml", ".cargo/config"];

/// A cached snapshot of a workspace, reduced to the files that are needed to build `member`.
pub struct MemberWorkspace {
    pub snapshot: CacheEntry,
    /// The member's directory, relative to the snapshot.
    pub member: PathBuf,
}

/// The files of a reduced workspace, by their paths relative to its root.
#[derive(Default)]
struct WorkspaceFiles {
    /// Maps each path that is copied unchanged to the path from which its content is read.
    copied_paths: BTreeMap<PathBuf, PathBuf>,
    generated_tables: BTreeMap<PathBuf, Table>,
    /// Paths that are excluded from the copied directories.
    omitted_paths: Vec<PathBuf>,
}

/// Returns the work tree paths whose content affects the build of the member in `directory`.
pub fn list_workspace_inputs(directory: &Path) -> Vec<PathBuf> {
    let tree = SourceTree::default();
    if let Ok(directory) = directory.canonicalize()
        && let Ok(Some(membership)) = WorkspaceMember::find_for_package(&tree, &directory)
    {
        // An error is ignored: `requested_paths` then contains the files whose modification could
        // fix it.
        let _ = WorkspaceFiles::from_membership(&membership, &AccessPolicy::default());
    }
    tree.requested_paths.take()
}

impl Builder {
    /// Creates the snapshot of the reduced workspace. Returns `None` unless `recipe` builds a Cargo
    /// package that an ancestor workspace lists as a member.
    pub(in crate::build) fn find_member_workspace(
        &self,
        recipe: &Recipe,
        source: &BotSource,
    ) -> Result<Option<MemberWorkspace>, PrepareError> {
        let directory = match source {
            _ if recipe.language_name != "cargo" => return Ok(None),
            BotSource::Path(path) | BotSource::Submission(path) => path.canonicalize()?,
            BotSource::Revision(revision) => revision.get_canonical_path().to_owned(),
            BotSource::House(_) | BotSource::Command { .. } => return Ok(None),
        };
        let directory: PathBuf = directory.iter().chain(&recipe.root).collect();
        let tree = SourceTree {
            checkout: recipe.checkout.as_deref(),
            ..SourceTree::default()
        };
        let Some(membership) = WorkspaceMember::find_for_package(&tree, &directory)? else {
            return Ok(None);
        };
        let policy = AccessPolicy {
            program_paths: &self.program_paths,
            is_submission: matches!(source, BotSource::Submission(_)),
        };
        let workspace_files = WorkspaceFiles::from_membership(&membership, &policy)?;

        let generated_directory = TemporaryDirectory(self.host.scratch.generate_unique_path());
        fs::create_dir(&generated_directory.0)?;
        let mut source_paths = workspace_files.copied_paths;
        for (index, (name, table)) in workspace_files.generated_tables.into_iter().enumerate() {
            let file = generated_directory.0.join(index.to_string());
            fs::write(&file, table.to_string())?;
            source_paths.insert(name, file);
        }
        let other_programs = self
            .program_paths
            .iter()
            .filter(|path| !path.starts_with(&directory));
        let excluded: Vec<_> = other_programs.chain(&self.event_files).cloned().collect();
        let to_prepare_error =
            |error| PrepareError::from_file_error(UnplayableReason::CannotRead, error);
        let mut files = BotFiles::new_skipping_generated();
        for (name, source_path) in &source_paths {
            files
                .add_path(source_path, name, &excluded)
                .map_err(to_prepare_error)?;
        }
        files.retain_files(|name| {
            !workspace_files
                .omitted_paths
                .iter()
                .any(|path| name.starts_with(path))
        });
        let snapshot = self.create_snapshot("workspace", &files, |copy, directory| {
            transcode_sources(copy, directory, &self.languages).map(drop)
        });
        Ok(Some(MemberWorkspace {
            snapshot: snapshot.map_err(|error| match error {
                HostError::Io(error) => to_prepare_error(error),
                failure => failure.into(),
            })?,
            member: membership.member,
        }))
    }
}

impl WorkspaceFiles {
    fn from_membership(
        membership: &WorkspaceMember<'_>,
        policy: &AccessPolicy<'_>,
    ) -> Result<Self, PrepareError> {
        let packages = membership.resolve_packages(policy)?;
        let mut files = Self::default();
        for (directory, manifest) in &packages {
            if *directory != membership.member && membership.member.starts_with(directory) {
                files.add_enclosing_library(membership, directory, manifest)?;
            } else {
                files.add_copy(membership, directory)?;
            }
        }
        files.add_root_manifest(membership, &packages)?;
        if let Some(mut lock) = membership
            .tree
            .read_toml::<Lockfile>(&membership.root.join(LOCK_FILE))?
        {
            let packages = packages
                .values()
                .filter_map(|manifest| manifest.package.as_ref());
            let names: Vec<_> = packages.map(|package| package.name.as_str()).collect();
            lock.retain_reachable_packages(&names);
            files.generated_tables.insert(
                LOCK_FILE.into(),
                Table::try_from(lock).expect("a lock has only tables"),
            );
        }
        for directory in membership.member.ancestors().skip(1) {
            for name in CONFIG_FILES {
                files.add_config(membership, policy, directory, name)?;
            }
        }
        Ok(files)
    }

    /// Adds `path` to `copied_paths`, unless it does not exist or one of its ancestors has been
    /// added.
    fn add_copy(
        &mut self,
        membership: &WorkspaceMember<'_>,
        path: &Path,
    ) -> Result<(), PrepareError> {
        if !path
            .ancestors()
            .any(|parent| self.copied_paths.contains_key(parent))
            && let Some(source_path) = membership.tree.locate_path(&membership.root.join(path))?
        {
            self.copied_paths.insert(path.to_owned(), source_path);
        }
        Ok(())
    }

    /// Adds only the library target of the package in `directory`, because that directory is an
    /// ancestor of the member and also contains other members.
    fn add_enclosing_library(
        &mut self,
        membership: &WorkspaceMember<'_>,
        directory: &Path,
        manifest: &CargoManifest,
    ) -> Result<(), PrepareError> {
        let library = manifest
            .lib
            .path
            .as_deref()
            .and_then(normalize_relative_path);
        let library = directory.join(library.unwrap_or_else(|| "src/lib.rs".into()));
        if membership
            .tree
            .locate_path(&membership.root.join(&library))?
            .is_some()
        {
            let sources = library
                .parent()
                .filter(|parent| !membership.member.starts_with(parent));
            self.add_copy(membership, sources.unwrap_or(&library))?;
            self.add_copy(membership, &directory.join("build.rs"))?;
        }
        let declared_paths = manifest
            .bin
            .iter()
            .filter_map(|target| normalize_relative_path(target.path.as_ref()?));
        let binaries = declared_paths.chain(["src/main.rs".into(), "src/bin".into()]);
        self.omitted_paths
            .extend(binaries.map(|path| directory.join(path)));

        let path = directory.join(MANIFEST_FILE);
        let table = membership
            .tree
            .read_toml::<Table>(&membership.root.join(&path))?;
        let mut table = table.unwrap_or_default();
        table.retain(|key, _| !["bin", "example", "test", "bench"].contains(&key));
        if let Some(Value::Table(package)) = table.get_mut("package") {
            package.remove("default-run");
        }
        self.generated_tables.insert(path, table);
        Ok(())
    }

    /// Adds a root manifest that lists only `packages`, so that no other member affects the build
    /// or the fingerprint.
    fn add_root_manifest(
        &mut self,
        membership: &WorkspaceMember<'_>,
        packages: &BTreeMap<PathBuf, CargoManifest>,
    ) -> Result<(), PrepareError> {
        let mut manifest = match self.generated_tables.remove(Path::new(MANIFEST_FILE)) {
            Some(manifest) => manifest,
            None => membership
                .tree
                .read_toml(&membership.root.join(MANIFEST_FILE))?
                .unwrap_or_default(),
        };
        let is_virtual = !packages.contains_key(Path::new(""));
        if is_virtual {
            manifest.retain(|key, _| SHARED_TABLES.contains(&key));
        }
        if let Some(Value::Table(workspace)) = manifest.get_mut("workspace") {
            let members = packages
                .keys()
                .filter(|path| *path != Path::new("") && membership.is_listed(path));
            let members = members.map(|path| glob::Pattern::escape(&path.to_string_lossy()));
            workspace.insert("members".into(), members.collect::<Vec<_>>().into());
            workspace.remove("default-members");
            if is_virtual {
                // The resolver version may have been implied by the edition of the removed root
                // package.
                let resolver = super::manifest::get_resolver_version(&membership.root_manifest);
                workspace.insert("resolver".into(), resolver.into());
            }
        }
        self.generated_tables.insert(MANIFEST_FILE.into(), manifest);
        Ok(())
    }

    /// Adds the Cargo config `name` of `directory`, and the vendored crates that it refers to.
    fn add_config(
        &mut self,
        membership: &WorkspaceMember<'_>,
        policy: &AccessPolicy<'_>,
        directory: &Path,
        name: &str,
    ) -> Result<(), PrepareError> {
        let path = directory.join(name);
        let Some(mut config) = membership
            .tree
            .read_toml::<Table>(&membership.root.join(&path))?
        else {
            return Ok(());
        };
        config.retain(|key, _| !NETWORK_TABLES.contains(&key));
        let sources = config.get("source").and_then(Value::as_table);
        for source in sources.into_iter().flat_map(Table::values) {
            if let Some(vendor) = source.get("directory").and_then(Value::as_str)
                && let Some(vendor) = normalize_relative_path(&directory.join(vendor))
                && !membership.member.starts_with(&vendor)
                && !membership.is_in_other_program(&vendor, policy)
            {
                self.add_copy(membership, &vendor)?;
            }
        }
        self.generated_tables.insert(path, config);
        Ok(())
    }
}
