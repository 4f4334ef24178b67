//! Fetches and precompiles the dependencies of a Cargo package.
//!
//! `Builder::prepare_crates` is the entry point. It reads the submitter's manifests through a
//! [`SourcePackage`] and generates a [`StubWorkspace`], which has the same dependencies but none of
//! the submitter's code. The crates are fetched and compiled for that stub, and cached under a key
//! derived from its full text. The package's own build has read-only access to them.

mod binary;
mod error;
mod fetch;
mod manifest;
mod member;
mod source_package;
mod stub_workspace;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use itertools::Itertools;
use tracing::debug;

pub use self::error::PackageError;
pub use self::member::{MemberWorkspace, list_workspace_inputs};
use self::source_package::SourcePackage;
use self::stub_workspace::StubWorkspace;
use super::cache::CacheEntry;
use super::compile::copy_build_output;
use super::recipe::Recipe;
use super::script::BuildInputs;
use super::toolchain::Toolchain;
use super::{Builder, OUTPUT_DIRECTORY, PrepareError, UnplayableReason};
use crate::diagnostics::HintContext;
use crate::model::Digest;
use crate::process::{DirectoryListing, DirectoryManifest, Supervisor};

const MANIFEST_FILE: &str = "Cargo.toml";
const LOCK_FILE: &str = "Cargo.lock";
const MAX_PACKAGES: usize = 200;
pub const SETUP_SCRIPT: &str = include_str!("crates.sh");
const COMPILE_SCRIPT: &str = r#"cargo build --quiet --release
rm -f target/release/arena-stand-in*
mv target "$OUT""#;
/// Removes Cargo's intermediate files after an in-place build, because the bot's directory is
/// copied for each run.
const CLEANUP_SCRIPT: &str = r#"readonly arena_folder="$PWD"
trap 'cd "$arena_folder" && rm -rf .arena-cargo target/*/deps target/*/build target/*/.fingerprint target/*/incremental' EXIT
"#;

impl Builder {
    /// Adds the package's fetched and compiled crates to `build_inputs`, and returns their names
    /// and versions. Does nothing unless `recipe` builds a package with cargo.
    pub(super) async fn prepare_crates(
        &self,
        recipe: &Recipe,
        sources: &DirectoryManifest,
        build_inputs: &mut BuildInputs,
        supervisor: &mut Supervisor,
    ) -> Result<Vec<String>, PrepareError> {
        let is_package = recipe
            .files
            .list_top_level_files()
            .contains(&Path::new(MANIFEST_FILE));
        let cargo = recipe.tools.iter().find(|tool| tool.name == "cargo");
        let Some(cargo) = cargo.filter(|_| is_package) else {
            return Ok(Vec::new());
        };
        let source_package = SourcePackage::new(sources);
        let member = recipe
            .workspace
            .as_ref()
            .map(|workspace| workspace.member.as_path());
        let selected = (recipe.language_name == "cargo")
            .then(|| binary::select_package(&source_package, member));
        let selected = selected.transpose().map_err(UnplayableReason::Package)?;
        if let Some(package) = &selected {
            let directory: PathBuf = Path::new(".").iter().chain(&package.directory).collect();
            build_inputs.set_path_variable("PACKAGE", &directory);
            if let Some(binary) = &package.default_run {
                build_inputs
                    .variables
                    .insert("DEFAULT_RUN".into(), binary.clone());
            }
        }
        if source_package.is_vendored() {
            return Ok(Vec::new());
        }
        let selected = selected.as_ref().map(|package| package.directory.as_path());
        let Some(stub_workspace) = StubWorkspace::from_package(&source_package, selected)
            .map_err(UnplayableReason::Package)?
        else {
            return Ok(Vec::new());
        };

        let fetched_crates = self.get_or_fetch_crates(cargo, &stub_workspace).await?;
        add_crates_to_inputs(&fetched_crates, build_inputs);
        if !recipe.builds_in_source || recipe.build.as_deref().is_some_and(is_release_build) {
            let compiled_crates = self
                .get_or_compile_crates(recipe, &fetched_crates, supervisor)
                .await?;
            if let Some(compiled_crates) = compiled_crates {
                build_inputs.set_path_variable(
                    "CRATES_BUILT",
                    &compiled_crates.output.root().join("target"),
                );
                build_inputs
                    .readable_directories
                    .push(compiled_crates.output);
            }
        }
        if recipe.builds_in_source {
            build_inputs.setup_script.push_str(CLEANUP_SCRIPT);
        }
        Ok(list_crate_names(&fetched_crates))
    }

    /// Returns the cache entry for `stub_workspace`, fetching its crates on a cache miss. The
    /// entry's `files` are the stub and its lockfile, and its `out` contains the crates' sources.
    async fn get_or_fetch_crates(
        &self,
        cargo: &Toolchain,
        stub_workspace: &StubWorkspace,
    ) -> Result<CacheEntry, PrepareError> {
        let key = Digest::default()
            .with_part("fetched crates")
            .with_part(&cargo.fingerprint)
            .with_part(stub_workspace.format_contents())
            .to_hex();
        if let Some(entry) = self.cache.find_entry(&key, &key) {
            return Ok(entry);
        }
        let staging = self.cache.create_staging_directory()?;
        fetch::fetch_crates(
            cargo,
            stub_workspace,
            &staging.get_files_path(),
            &staging.get_output_path(),
        )
        .await?;
        let listings = [
            DirectoryListing::scan_directory(&staging.get_files_path())?,
            DirectoryListing::scan_directory(&staging.get_output_path())?,
        ];
        Ok(self.cache.publish_entry(staging, listings, &key, &key)?)
    }

    /// Returns the cache entry with the compiled `fetched_crates`, compiling them on a cache miss.
    /// Returns `None` on a compile error, which the package's own build then reports.
    async fn get_or_compile_crates(
        &self,
        recipe: &Recipe,
        fetched_crates: &CacheEntry,
        supervisor: &mut Supervisor,
    ) -> Result<Option<CacheEntry>, PrepareError> {
        let mut digest = Digest::default()
            .with_part(&fetched_crates.fingerprint)
            .with_part(std::fs::read(fetched_crates.files.root().join(LOCK_FILE))?);
        for tool in &recipe.tools {
            digest.add_part(&tool.fingerprint);
        }
        let stub_recipe = Recipe {
            is_directory: true,
            tools: recipe.tools.clone(),
            build: Some(COMPILE_SCRIPT.into()),
            ..Recipe::default()
        };
        let key = self.compute_cache_key(&stub_recipe, &digest.to_hex());
        if let Some(entry) = self.cache.find_entry(&key, &key) {
            return Ok(Some(entry));
        }
        debug!("compiling crates");
        let mut build_inputs = BuildInputs::default();
        add_crates_to_inputs(fetched_crates, &mut build_inputs);
        let (sources, hints) = (Arc::clone(&fetched_crates.files), HintContext::default());
        let build_result =
            self.run_build_script(&stub_recipe, sources, &build_inputs, &hints, supervisor);
        match build_result.await {
            Err(PrepareError::Unplayable(_)) => return Ok(None),
            build_result => build_result?,
        };
        let staging = self.cache.create_staging_directory()?;
        std::fs::create_dir(staging.get_files_path())?;
        let output_listing = copy_build_output(
            &supervisor.get_work_directory().join(OUTPUT_DIRECTORY),
            &staging.get_output_path(),
        )?;
        self.host.scratch.check_exists()?;
        let listings = [DirectoryListing::default(), output_listing];
        Ok(Some(
            self.cache.publish_entry(staging, listings, &key, &key)?,
        ))
    }
}

fn add_crates_to_inputs(fetched_crates: &CacheEntry, build_inputs: &mut BuildInputs) {
    let vendor_directory = toml::Value::from(&*fetched_crates.output.root().to_string_lossy());
    let config = format!(
        "[source.crates-io]\nreplace-with = 'arena'\n[source.arena]\ndirectory = {vendor_directory}\n"
    );
    build_inputs
        .variables
        .insert("CRATES_CONFIG".into(), config);
    build_inputs.set_path_variable("CRATES_LOCK", &fetched_crates.files.root().join(LOCK_FILE));
    build_inputs.setup_script.push_str(SETUP_SCRIPT);
    let readable_directories = [&fetched_crates.files, &fetched_crates.output];
    build_inputs
        .readable_directories
        .extend(readable_directories.map(Arc::clone));
}

fn is_release_build(script: &str) -> bool {
    let mut tokens =
        script.split(|character: char| character.is_whitespace() || ";&|".contains(character));
    tokens.any(|token| ["--release", "-r", "install"].contains(&token))
}

/// Returns the sorted names of the vendored crates' directories, each of the form `NAME-VERSION`.
fn list_crate_names(fetched_crates: &CacheEntry) -> Vec<String> {
    let names = fetched_crates
        .output
        .listing()
        .iter_paths_without_symlinks();
    let names = names.map(|name| name.to_string_lossy().into_owned());
    names.filter(|name| !name.contains('/')).sorted().collect()
}
