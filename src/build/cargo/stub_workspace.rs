//! Generates a stub workspace that has the same dependencies as a submitted Cargo package.
//!
//! The stub has one empty package for each submitted package, with the same name, features and
//! dependencies. Every dependency is on crates.io or is another stub package, so cargo can safely
//! process the stub outside the sandbox.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::Serialize;
use toml::{Table, Value};

use super::manifest::{
    CargoManifest, Dependencies, Dependency, DependencySpec, DependencyTables, Workspace,
    get_resolver_version, merge_workspace_dependency, resolve_inherited_field,
};
use super::source_package::SourcePackage;
use super::{LOCK_FILE, MANIFEST_FILE, MAX_PACKAGES, PackageError};

/// The prefix of stub directory names. No real package path contains it, so cargo never reuses a
/// stub's artifacts for a real package.
const STUB_NAME: &str = "arena-stand-in";

/// A generated workspace without submitted code, as a map from relative file path to content.
#[derive(Default)]
pub struct StubWorkspace(BTreeMap<PathBuf, String>);

/// Traverses the members and path dependencies of `source_package`, and generates a stub for each
/// package.
struct StubWorkspaceBuilder<'a> {
    source_package: &'a SourcePackage<'a>,
    /// The directories of the packages found so far. The index of each is the numeric suffix of its
    /// stub's directory.
    package_directories: Vec<PathBuf>,
    needs_crates: bool,
}

impl StubWorkspace {
    /// Generates the stub for `source_package`, or returns `None` if that has no crates.io
    /// dependencies. `selected` is the directory of the package to build, if known.
    pub fn from_package(
        source_package: &SourcePackage<'_>,
        selected: Option<&Path>,
    ) -> Result<Option<Self>, PackageError> {
        let builder = StubWorkspaceBuilder {
            source_package,
            package_directories: Vec::new(),
            needs_crates: false,
        };
        builder.build_workspace(selected)
    }

    pub fn format_contents(&self) -> String {
        format!("{:?}", self.0)
    }

    pub fn write_files(&self, directory: &Path) -> io::Result<()> {
        for (name, text) in &self.0 {
            let file = directory.join(name);
            fs::create_dir_all(file.parent().unwrap_or(directory))?;
            fs::write(file, text)?;
        }
        Ok(())
    }

    fn add_toml_file(&mut self, name: impl Into<PathBuf>, content: &impl Serialize) {
        let text = toml::to_string(content).expect("what was read from TOML can be written");
        self.0.insert(name.into(), text);
    }
}

impl StubWorkspaceBuilder<'_> {
    fn build_workspace(
        mut self,
        selected: Option<&Path>,
    ) -> Result<Option<StubWorkspace>, PackageError> {
        let root_directory = Path::new("");
        let manifest = self.source_package.read_manifest(root_directory)?;
        if manifest.package.is_some() {
            self.package_directories.push(root_directory.into());
        }
        if let Some(workspace) = &manifest.workspace {
            for member in self.source_package.list_members(workspace) {
                self.register_package(root_directory, &member)?;
            }
        }
        let patches = self.convert_patches(&manifest)?;

        let mut stub_workspace = StubWorkspace::default();
        let mut members = Vec::new();
        while let Some(package_directory) = self.package_directories.get(members.len()).cloned() {
            let member = format!("{STUB_NAME}-{}", members.len());
            self.add_package(&package_directory, Path::new(&member), &mut stub_workspace)?;
            members.push(member);
        }
        if !self.needs_crates {
            return Ok(None);
        }
        let built_directory = selected.unwrap_or(root_directory);
        let default_members = match self
            .package_directories
            .iter()
            .position(|directory| directory == built_directory)
        {
            Some(index) => &members[index..=index],
            None => &members[..],
        };
        let workspace = create_table([
            ("members", to_toml_value(&members)),
            ("default-members", to_toml_value(default_members)),
            ("resolver", to_toml_value(get_resolver_version(&manifest))),
        ]);
        let root_manifest = create_table([
            ("workspace", workspace.into()),
            (
                "patch",
                create_table([("crates-io", to_toml_value(patches))]).into(),
            ),
            ("profile", to_toml_value(&manifest.profile)),
        ]);
        stub_workspace.add_toml_file(MANIFEST_FILE, &root_manifest);
        if let Some(lock) = self.source_package.read_lockfile()? {
            stub_workspace.add_toml_file(LOCK_FILE, &lock);
        }
        Ok(Some(stub_workspace))
    }

    /// Adds the package at `path`, as written in the manifest in `directory`, to
    /// `package_directories` if it is new. Returns its index.
    fn register_package(&mut self, directory: &Path, path: &Path) -> Result<usize, PackageError> {
        let package_directory = self
            .source_package
            .resolve_package_directory(directory, path)?;
        if let Some(package_index) = self
            .package_directories
            .iter()
            .position(|registered_directory| *registered_directory == package_directory)
        {
            return Ok(package_index);
        }
        if self.package_directories.len() == MAX_PACKAGES {
            return Err(PackageError::TooManyPackages);
        }
        self.package_directories.push(package_directory);
        Ok(self.package_directories.len() - 1)
    }

    fn convert_patches(&mut self, manifest: &CargoManifest) -> Result<Dependencies, PackageError> {
        if !manifest.replace.is_empty() {
            return Err(PackageError::UnsupportedReplace);
        }
        let mut patches = Dependencies::new();
        for (source, entries) in &manifest.patch {
            for (name, spec) in entries {
                let mut patch = spec.to_dependency();
                if source != "crates-io" {
                    patch.registry = Some(source.clone());
                }
                let patch = self.convert_dependency(Path::new(""), name, patch, Path::new(""))?;
                patches.insert(name.clone(), DependencySpec::Table(patch));
            }
        }
        Ok(patches)
    }

    fn add_package(
        &mut self,
        directory: &Path,
        member: &Path,
        stub_workspace: &mut StubWorkspace,
    ) -> Result<(), PackageError> {
        let manifest = self.source_package.read_manifest(directory)?;
        let workspace = self.source_package.find_workspace(directory)?;
        let package = manifest.package.unwrap_or_default();
        let version = resolve_inherited_field(&package.version, &workspace.1.package.version);
        let package_table = create_table([
            ("name", to_toml_value(&package.name)),
            ("version", to_toml_value(version.unwrap_or("0.0.0"))),
        ]);
        let mut targets = Table::new();
        for (platform, dependency_tables) in &manifest.target {
            let dependency_tables =
                self.convert_dependency_tables(directory, dependency_tables, &workspace)?;
            targets.insert(platform.clone(), to_toml_value(dependency_tables));
        }
        let dependency_tables =
            self.convert_dependency_tables(directory, &manifest.dependency_tables, &workspace)?;
        let mut stub_manifest = Table::try_from(dependency_tables).expect("it has only tables");
        stub_manifest.extend(create_table([
            ("package", package_table.into()),
            ("lib", to_toml_value(&manifest.lib)),
            ("features", to_toml_value(&manifest.features)),
            ("target", targets.into()),
        ]));
        stub_workspace.add_toml_file(member.join(MANIFEST_FILE), &stub_manifest);
        stub_workspace
            .0
            .insert(member.join("src/lib.rs"), String::new());
        // How crates are compiled depends on whether a binary or a build script uses them.
        for source_file in [&format!("src/bin/{STUB_NAME}.rs"), "build.rs"] {
            stub_workspace
                .0
                .insert(member.join(source_file), "fn main() {}".into());
        }
        Ok(())
    }

    fn convert_dependency_tables(
        &mut self,
        directory: &Path,
        dependency_tables: &DependencyTables,
        (workspace_directory, workspace): &(PathBuf, Workspace),
    ) -> Result<DependencyTables, PackageError> {
        let mut dependency_tables = dependency_tables.clone();
        let dependencies = (dependency_tables.dependencies.iter_mut())
            .chain(&mut dependency_tables.build_dependencies)
            .chain(&mut dependency_tables.dev_dependencies);
        for (name, spec) in dependencies {
            let (mut dependency, mut base_directory) = (spec.to_dependency(), directory);
            if dependency.workspace {
                let workspace_dependency = workspace.dependencies.get(name);
                let workspace_dependency =
                    workspace_dependency.ok_or_else(|| PackageError::Unreadable {
                        file: directory.join(MANIFEST_FILE),
                        cause: format!(
                            "{name} is in no [workspace.dependencies] in the bot's directory"
                        ),
                    })?;
                dependency =
                    merge_workspace_dependency(dependency, workspace_dependency.to_dependency());
                base_directory = workspace_directory;
            }
            let dependency =
                self.convert_dependency(base_directory, name, dependency, Path::new(".."))?;
            self.needs_crates |= dependency.path.is_none();
            *spec = DependencySpec::Table(dependency);
        }
        Ok(dependency_tables)
    }

    /// Converts `dependency` for use in a stub manifest, and rejects git and alternative registry
    /// sources. `stub_root` is the relative path from that manifest to the stub workspace's root.
    fn convert_dependency(
        &mut self,
        directory: &Path,
        name: &str,
        mut dependency: Dependency,
        stub_root: &Path,
    ) -> Result<Dependency, PackageError> {
        let registry = dependency
            .registry
            .take()
            .filter(|name| name != "crates-io");
        if let Some(origin) = dependency.git.take().or(registry) {
            return Err(PackageError::UnsupportedSource {
                file: directory.join(MANIFEST_FILE),
                name: name.into(),
                origin,
            });
        }
        if let Some(path) = &dependency.path {
            let package_index = self.register_package(directory, path)?;
            dependency.path = Some(stub_root.join(format!("{STUB_NAME}-{package_index}")));
        }
        Ok(dependency)
    }
}

fn create_table<const N: usize>(entries: [(&str, Value); N]) -> Table {
    let entries = entries.into_iter();
    entries.map(|(key, value)| (key.into(), value)).collect()
}

fn to_toml_value(content: impl Serialize) -> Value {
    Value::try_from(content).expect("what was read from TOML can be written")
}
