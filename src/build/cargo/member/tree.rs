//! Reads the files of a member's enclosing workspace, from the work tree or from a git revision.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use crate::bot::Checkout;
use crate::build::cargo::source_package::read_toml_file;
use crate::build::{PrepareError, UnplayableReason};

/// A file source backed by `checkout`, or by the work tree if that is `None`. Its methods take
/// absolute work tree paths.
#[derive(Default)]
pub struct SourceTree<'a> {
    pub checkout: Option<&'a Checkout>,
    /// Every path that was passed to [`Self::locate_path`].
    pub requested_paths: RefCell<Vec<PathBuf>>,
}

impl SourceTree<'_> {
    /// Returns the path from which the content of `path` can be read, or `None` if `path` does not
    /// exist or traverses a symlink.
    pub fn locate_path(&self, path: &Path) -> Result<Option<PathBuf>, PrepareError> {
        self.requested_paths.borrow_mut().push(path.to_owned());
        match self
            .checkout
            .filter(|checkout| checkout.is_in_repository(path))
        {
            Some(checkout) => Ok(checkout.extract_path(path)?),
            None => Ok(path
                .canonicalize()
                .ok()
                .filter(|canonical| canonical == path)),
        }
    }

    pub fn read_toml<T: DeserializeOwned>(&self, path: &Path) -> Result<Option<T>, PrepareError> {
        let file = self.locate_path(path)?;
        let content = file.map(|file| read_toml_file(&file, path)).transpose();
        Ok(content.map_err(UnplayableReason::Package)?)
    }
}
