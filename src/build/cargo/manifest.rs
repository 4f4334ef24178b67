//! Serde types for the parts of `Cargo.toml` and `Cargo.lock` that determine a package's
//! dependencies.
//!
//! Keys without a field here are dropped during deserialization, so they never reach the
//! unsandboxed cargo.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use toml::Value;

use crate::files::normalize_relative_path;

/// A dependency table, keyed by dependency name.
pub type Dependencies = BTreeMap<String, DependencySpec>;

/// The subset of a `Cargo.toml` that affects dependency resolution and binary selection.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct CargoManifest {
    #[serde(alias = "project")]
    pub package: Option<PackageSection>,
    pub workspace: Option<Workspace>,
    pub lib: LibraryTarget,
    pub bin: Vec<BinaryTarget>,
    pub features: BTreeMap<String, Vec<String>>,
    #[serde(flatten)]
    pub dependency_tables: DependencyTables,
    pub target: BTreeMap<String, DependencyTables>,
    pub patch: BTreeMap<String, Dependencies>,
    pub replace: Dependencies,
    pub profile: Profiles,
}

/// The `[package]` or `[workspace.package]` table of a manifest.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct PackageSection {
    pub name: String,
    /// `version` and `edition` are each a string, or the table `{ workspace = true }`.
    pub version: Option<Value>,
    pub edition: Option<Value>,
    pub resolver: Option<String>,
    pub default_run: Option<String>,
    pub autobins: Option<bool>,
    pub workspace: Option<PathBuf>,
}

/// A `[[bin]]` table of a manifest.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct BinaryTarget {
    pub name: Option<String>,
    pub path: Option<PathBuf>,
}

/// The `[workspace]` table of a manifest.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Workspace {
    pub members: Vec<PathBuf>,
    pub default_members: Option<Vec<PathBuf>>,
    pub exclude: Vec<PathBuf>,
    pub resolver: Option<String>,
    pub package: PackageSection,
    pub dependencies: Dependencies,
}

/// The `[lib]` table of a manifest.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct LibraryTarget {
    #[serde(alias = "proc_macro")]
    pub proc_macro: bool,
    #[serde(skip_serializing)]
    pub path: Option<PathBuf>,
}

/// The `[profile]` table of a manifest. Only the release profile is read.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Profiles {
    pub release: Option<toml::Table>,
}

/// The normal, build and dev dependencies of a package, or of one of its `[target]` tables.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct DependencyTables {
    pub dependencies: Dependencies,
    #[serde(alias = "build_dependencies")]
    pub build_dependencies: Dependencies,
    #[serde(alias = "dev_dependencies")]
    pub dev_dependencies: Dependencies,
}

/// A dependency as written in a manifest: a version string or a table.
#[derive(Clone, Deserialize, Serialize)]
#[serde(untagged, expecting = "a dependency must be a version or a table")]
pub enum DependencySpec {
    Version(String),
    Table(Dependency),
}

/// A dependency in table form. `workspace`, `git` and `registry` are read but never serialized.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Dependency {
    pub version: Option<String>,
    pub package: Option<String>,
    pub features: Vec<String>,
    #[serde(alias = "default_features")]
    pub default_features: Option<bool>,
    pub optional: bool,
    pub path: Option<PathBuf>,
    #[serde(skip_serializing)]
    pub workspace: bool,
    #[serde(skip_serializing)]
    pub git: Option<String>,
    #[serde(skip_serializing, alias = "registry-index")]
    pub registry: Option<String>,
}

/// A `Cargo.lock` of any format version. Version 1 has no `version` key, and stores its checksums
/// in `metadata`.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Lockfile {
    version: Option<u32>,
    pub package: Vec<LockedPackage>,
    metadata: Option<BTreeMap<String, String>>,
}

/// A `[[package]]` entry of a lockfile.
#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct LockedPackage {
    pub name: String,
    pub version: String,
    pub source: Option<String>,
    checksum: Option<String>,
    dependencies: Vec<String>,
}

impl CargoManifest {
    /// Returns the normal, build and dev dependencies for all target platforms, with their names.
    pub fn list_dependencies(&self) -> impl Iterator<Item = (&String, Dependency)> {
        let tables = self
            .target
            .values()
            .chain([&self.dependency_tables])
            .flat_map(|table| {
                [
                    &table.dependencies,
                    &table.build_dependencies,
                    &table.dev_dependencies,
                ]
            });
        tables
            .flatten()
            .map(|(name, spec)| (name, spec.to_dependency()))
    }

    pub fn list_patch_paths(&self) -> impl Iterator<Item = PathBuf> {
        let patches = self.patch.values().flat_map(Dependencies::values);
        patches.filter_map(|spec| spec.to_dependency().path)
    }
}

impl Workspace {
    /// Returns whether `members` contains `directory` as a literal path, which overrides `exclude`.
    pub fn has_literal_member(&self, directory: &Path) -> bool {
        self.members
            .iter()
            .filter_map(|path| normalize_relative_path(path))
            .any(|path| path == directory)
    }

    pub fn has_member(&self, directory: &Path) -> bool {
        let mut patterns = self.members.iter();
        self.has_literal_member(directory)
            || patterns.any(|pattern| self.matches_glob(pattern, directory))
    }

    /// Returns whether `pattern` matches `directory` and `exclude` does not.
    pub fn matches_glob(&self, pattern: &Path, directory: &Path) -> bool {
        let options = glob::MatchOptions {
            require_literal_separator: true,
            ..glob::MatchOptions::new()
        };
        let pattern = normalize_relative_path(pattern)
            .and_then(|path| glob::Pattern::new(&path.to_string_lossy()).ok());
        pattern.is_some_and(|pattern| pattern.matches_path_with(directory, options))
            && !self.is_excluded(directory)
    }

    pub fn is_excluded(&self, directory: &Path) -> bool {
        let mut excluded = self
            .exclude
            .iter()
            .filter_map(|path| normalize_relative_path(path));
        excluded.any(|path| directory.starts_with(path))
    }
}

impl Lockfile {
    /// Retains only the local packages in `names` and their transitive dependencies.
    pub fn retain_reachable_packages(&mut self, names: &[&str]) {
        let is_root =
            |package: &&LockedPackage| package.source.is_none() && names.contains(&&*package.name);
        let mut pending: Vec<&LockedPackage> = self.package.iter().filter(is_root).collect();
        let mut reachable_ids = HashSet::new();
        while let Some(package) = pending.pop() {
            if reachable_ids.insert(package.format_id()) {
                let is_dependency = |candidate: &&LockedPackage| {
                    package
                        .dependencies
                        .iter()
                        .any(|entry| candidate.matches_entry(entry))
                };
                pending.extend(self.package.iter().filter(is_dependency));
            }
        }
        self.package
            .retain(|package| reachable_ids.contains(&package.format_id()));
    }
}

impl LockedPackage {
    fn format_id(&self) -> String {
        format!("{} {} {:?}", self.name, self.version, self.source)
    }

    /// Returns whether `entry` identifies this package. `entry` is `NAME`, `NAME VERSION` or `NAME
    /// VERSION (SOURCE)`, where a git `SOURCE` omits the commit hash.
    fn matches_entry(&self, entry: &str) -> bool {
        let mut fields = entry.split(' ');
        let has_source = |source: &str| {
            let package_source = self.source.as_deref().unwrap_or_default();
            package_source.starts_with(source.trim_matches(['(', ')']))
        };
        fields.next() == Some(&self.name)
            && fields.next().is_none_or(|version| version == self.version)
            && fields.next().is_none_or(has_source)
    }
}

impl DependencySpec {
    pub fn to_dependency(&self) -> Dependency {
        match self {
            Self::Table(dependency) => dependency.clone(),
            Self::Version(version) => Dependency {
                version: Some(version.clone()),
                ..Dependency::default()
            },
        }
    }
}

/// Merges `member_dependency`, which has `workspace = true`, into `workspace_dependency`, its entry
/// in `[workspace.dependencies]`.
pub fn merge_workspace_dependency(
    member_dependency: Dependency,
    mut workspace_dependency: Dependency,
) -> Dependency {
    workspace_dependency
        .features
        .extend(member_dependency.features);
    workspace_dependency.optional = member_dependency.optional;
    if member_dependency.default_features == Some(true) {
        workspace_dependency.default_features = Some(true);
    }
    workspace_dependency
}

pub fn resolve_inherited_field<'a>(
    package_value: &'a Option<Value>,
    workspace_value: &'a Option<Value>,
) -> Option<&'a str> {
    package_value
        .as_ref()?
        .as_str()
        .or(workspace_value.as_ref().and_then(Value::as_str))
}

/// Returns the version of Cargo's feature resolver: the `resolver` key if it is set, otherwise the
/// default for the edition.
pub fn get_resolver_version(manifest: &CargoManifest) -> &str {
    let (package, workspace) = (manifest.package.as_ref(), manifest.workspace.as_ref());
    let workspace_edition = workspace.map_or(&None, |workspace| &workspace.package.edition);
    let edition_default = match package
        .and_then(|package| resolve_inherited_field(&package.edition, workspace_edition))
    {
        None | Some("2015" | "2018") => "1",
        Some("2021") => "2",
        Some(_) => "3",
    };
    let explicit_version = workspace.and_then(|workspace| workspace.resolver.as_deref());
    let explicit_version =
        explicit_version.or(package.and_then(|package| package.resolver.as_deref()));
    explicit_version.unwrap_or(edition_default)
}
