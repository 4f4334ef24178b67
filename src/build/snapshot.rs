//! Stores immutable copies, in the build cache, of files that a build reads but the running bot
//! cannot.

use std::io;
use std::path::Path;

use super::Builder;
use super::cache::CacheEntry;
use crate::files::BotFiles;
use crate::model::Digest;
use crate::process::{DirectoryListing, HostError};

impl Builder {
    /// Returns a cache entry with a copy of `files`, and creates it if needed. Its fingerprint is a
    /// digest of `label` and `files`. `convert` receives a new copy and its directory, and may
    /// modify the copy.
    pub(super) fn create_snapshot(
        &self,
        label: &str,
        files: &BotFiles,
        convert: impl FnOnce(&BotFiles, &Path) -> io::Result<()>,
    ) -> Result<CacheEntry, HostError> {
        let compute_key = |files: &BotFiles| {
            let digest = files.compute_digest()?;
            io::Result::Ok(
                Digest::default()
                    .with_part(label)
                    .with_part(digest)
                    .to_hex(),
            )
        };
        let key = compute_key(files)?;
        if let Some(entry) = self.cache.find_entry(&key, &key) {
            return Ok(entry);
        }
        let staging = self.cache.create_staging_directory()?;
        let copy = files.copy_to(&staging.get_files_path())?;
        // The originals may have changed since they were hashed.
        let key = compute_key(&copy)?;
        convert(&copy, &staging.get_files_path())?;
        let listings = [
            DirectoryListing::scan_directory(&staging.get_files_path())?,
            DirectoryListing::default(),
        ];
        self.cache.publish_entry(staging, listings, &key, &key)
    }
}
