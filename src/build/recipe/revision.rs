//! Creates the recipe of a bot at a git revision, by extracting its files and treating them like
//! files in the work tree.

use std::sync::Arc;

use super::Recipe;
use super::command::BundledProgram;
use crate::bot::{BotSpec, Checkout, Revision};
use crate::build::{Builder, PrepareError, UnplayableReason};
use crate::process::TemporaryDirectory;

impl Builder {
    pub(super) fn create_revision_recipe(
        &self,
        spec: &BotSpec,
        revision: &Revision,
    ) -> Result<Recipe, PrepareError> {
        let directory = TemporaryDirectory(self.host.scratch.generate_unique_path());
        std::fs::create_dir(&directory.0)?;
        let checkout = Checkout::new(revision.clone(), directory, self.event_files.clone());
        let extracted_path = checkout.extract_revision(revision)?;
        let recipe = if revision.arguments.is_empty() {
            self.create_path_recipe(spec, &extracted_path)
        } else {
            let program = BundledProgram {
                path: &revision.path,
                content_path: &extracted_path,
                checkout: Some(&checkout),
            };
            self.create_program_recipe(program, &revision.arguments, &spec.base_directory)
        };
        let mut recipe = recipe.map_err(|error| match error {
            // The extracted copy is deleted before the user reads the message, so replace its path
            // with `PATH@REVISION`.
            PrepareError::Unplayable(UnplayableReason::InvalidManifest(message)) => {
                let message =
                    message.replace(&*extracted_path.to_string_lossy(), &revision.format_spec());
                UnplayableReason::InvalidManifest(message).into()
            }
            error => error,
        })?;
        recipe.checkout = Some(Arc::new(checkout));
        Ok(recipe)
    }
}
