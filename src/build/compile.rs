//! Copies a bot's files into the build cache and compiles the copy.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use tracing::debug;

use super::cache::{BuildRecord, CacheEntry};
use super::recipe::Recipe;
use super::script::BuildInputs;
use super::toolchain::PRELUDE;
use super::transcode::transcode_sources;
use super::{
    Builder, CachedErrorPolicy, OUTPUT_DIRECTORY, PrepareError, UnplayableReason, cargo,
    seeded_clock,
};
use crate::diagnostics::HintContext;
use crate::model::Digest;
use crate::process::{DirectoryListing, DirectoryManifest, Supervisor, remove_tree};

impl Builder {
    pub(super) async fn compile_recipe(
        &self,
        recipe: &Recipe,
        hints: &HintContext,
        cached_error_policy: CachedErrorPolicy,
        supervisor: &mut Supervisor,
    ) -> Result<CacheEntry, PrepareError> {
        let digest = recipe
            .files
            .compute_digest()
            .map_err(|error| PrepareError::from_file_error(UnplayableReason::CannotRead, error))?;
        let fingerprint = recipe.compute_fingerprint(&digest);
        let key = self.compute_cache_key(recipe, &fingerprint);
        let _compile_lock = self.acquire_compile_lock(&key).await;
        if let Some(cache_entry) = self.cache.find_entry(&key, &fingerprint) {
            debug!(entry = ?cache_entry.directory, "found the build in the cache");
            return Ok(cache_entry);
        }
        if cached_error_policy == CachedErrorPolicy::Discard {
            let _ = fs::remove_file(self.compute_error_cache_path(recipe, &key));
        } else if let Some(reason) = self.read_cached_error(recipe, &key, hints) {
            debug!("found the compiler's refusal in the cache");
            return Err(reason.into());
        }

        debug!(kind = ?recipe.kind, script = ?recipe.build, left_out = ?hints.ignored_files, "building");
        let staging = self.cache.create_staging_directory()?;
        let copy = recipe.files.copy_to(&staging.get_files_path())?;
        let mut files_listing = DirectoryListing::scan_directory(&staging.get_files_path())?;
        let mut output_listing = DirectoryListing::default();
        // The copy is hashed after it is listed. Hashing fails if a file is missing, so success
        // shows that the listing is complete.
        let fingerprint = recipe.compute_fingerprint(&copy.compute_digest()?);
        let key = self.compute_cache_key(recipe, &fingerprint);
        if transcode_sources(&copy, &staging.get_files_path(), &self.languages)? {
            files_listing = DirectoryListing::scan_directory(&staging.get_files_path())?;
            copy.compute_digest()?;
        }
        if recipe.build.is_some() {
            let sources = match &recipe.workspace {
                Some(workspace) => Arc::clone(&workspace.snapshot.files),
                None => Arc::new(DirectoryManifest::verify(
                    staging.get_files_path(),
                    files_listing.clone(),
                )?),
            };
            let mut inputs = collect_compiler_inputs(recipe);
            if recipe.uses_seeded_clock {
                self.add_seeded_clock(&mut inputs)?;
            }
            let crates = self
                .prepare_crates(recipe, &sources, &mut inputs, supervisor)
                .await?;
            // Computed before the build, so that a package installed during the build invalidates
            // the cached error.
            let error_cache_path = self.compute_error_cache_path(recipe, &key);
            let script_result = self
                .run_build_script(recipe, sources, &inputs, hints, supervisor)
                .await;
            if let Err(PrepareError::Unplayable(UnplayableReason::Build(failure))) = &script_result
            {
                self.cache_compile_error(
                    &error_cache_path,
                    failure,
                    supervisor.get_work_directory(),
                );
            }
            let mut command = script_result?;
            let has_seeded_clock = seeded_clock::remove_marker(supervisor.get_work_directory());
            if let Some(command) = command.as_mut().filter(|_| has_seeded_clock) {
                command.push_str(seeded_clock::COMMAND_COMMENT);
            }
            staging.write_record(&BuildRecord {
                command,
                crates,
                has_seeded_clock,
            })?;
            let output_path = supervisor.get_work_directory().join(OUTPUT_DIRECTORY);
            if recipe.builds_in_source {
                remove_tree(&staging.get_files_path())?;
                files_listing =
                    copy_build_output(supervisor.get_work_directory(), &staging.get_files_path())?;
            } else if fs::symlink_metadata(&output_path).is_ok_and(|metadata| metadata.is_dir()) {
                output_listing = copy_build_output(&output_path, &staging.get_output_path())?;
            }
            self.host.scratch.check_exists()?;
        }
        Ok(self.cache.publish_entry(
            staging,
            [files_listing, output_listing],
            &key,
            &fingerprint,
        )?)
    }

    /// Returns the cache key for `recipe`. Unlike `fingerprint`, the key covers the text of the
    /// build script, so an edited script triggers a rebuild. It also covers the CPU model, because
    /// any build file may use `-march=native`.
    pub(super) fn compute_cache_key(&self, recipe: &Recipe, fingerprint: &str) -> String {
        let script = recipe.build.as_deref().unwrap_or_default();
        let mut digest = Digest::default()
            .with_part(fingerprint)
            .with_part(&self.cpu_model)
            .with_part(PRELUDE)
            .with_part(cargo::SETUP_SCRIPT)
            .with_part(script)
            .with_part(recipe.layout_variables.values().join("\0"));
        if recipe.uses_seeded_clock {
            for (_, text) in seeded_clock::SOURCE_FILES {
                digest.add_part(text);
            }
        }
        let key = digest.to_hex();
        // A build outside the sandbox may have read files that a sandboxed build cannot.
        if self.host.sandbox {
            key
        } else {
            format!("{key}-unconfined")
        }
    }
}

fn collect_compiler_inputs(recipe: &Recipe) -> BuildInputs {
    let mut inputs = BuildInputs {
        variables: recipe.layout_variables.clone(),
        ..BuildInputs::default()
    };
    inputs.arguments.extend(recipe.flags.iter().map(Into::into));
    if let Some(headers) = &recipe.headers {
        for (copy_path, _) in &headers.directories {
            inputs.arguments.extend(["-I".into(), copy_path.into()]);
        }
        inputs.readable_directories.push(Arc::clone(&headers.copy));
    }
    inputs
}

/// Copies the build output in `source_directory` to `cache_directory`, and returns its listing.
pub fn copy_build_output(
    source_directory: &Path,
    cache_directory: &Path,
) -> Result<DirectoryListing, PrepareError> {
    let result = DirectoryListing::scan_directory(source_directory).and_then(|listing| {
        listing
            .copy_entries(source_directory, cache_directory)
            .map(|()| listing)
    });
    result.map_err(|error| match error.kind() {
        std::io::ErrorKind::NotFound => error.into(),
        _ => PrepareError::from_file_error(UnplayableReason::CannotCacheBuild, error),
    })
}
