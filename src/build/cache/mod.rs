//! The on-disk cache that stores copies of bots and their build output between events.

pub mod compile_errors;

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::model::Digest;
use crate::process::{
    DirectoryListing, DirectoryManifest, HostError, HostFailure, ScratchDirectory, discard_tree,
    generate_random_name, is_exec_allowed, is_out_of_space,
};

const MAX_UNUSED_AGE: Duration = Duration::from_secs(30 * 24 * 3600);
/// The layout of an entry: the bot's files, the build output, the listings of those two
/// directories, and the [`BuildRecord`].
const FILES_DIRECTORY: &str = "files";
const OUTPUT_DIRECTORY: &str = "out";
const LISTINGS_FILE: &str = "listings";
const RECORD_FILE: &str = "record";
/// The salt is the name of an empty file in the root, so it cannot be partially written.
const SALT_PREFIX: &str = "salt-";

/// The cache directory, which has one subdirectory per cache key.
pub struct BuildCache {
    root: PathBuf,
    /// Hashed into each entry's name. Keys are digests of content, so without it a bot could compute
    /// the path of another bot's or a tester's entry, and `stat` its files.
    salt: String,
}

/// A cache entry under construction. It is published by an atomic rename, so no arena process sees
/// a partial entry.
pub struct StagingDirectory(PathBuf);

/// A verified cache entry. Runs use only this copy, so editing the original files during an event
/// cannot mix two versions of a bot.
pub struct CacheEntry {
    pub fingerprint: String,
    pub directory: PathBuf,
    pub files: Arc<DirectoryManifest>,
    pub output: Arc<DirectoryManifest>,
    /// The build command that produced `output`.
    pub command: Option<String>,
}

/// Build metadata that is known only after the build has run.
#[derive(Default, Serialize, Deserialize)]
pub struct BuildRecord {
    pub command: Option<String>,
    /// The fetched crates, with their versions. Without a lockfile, the bot's files do not
    /// determine them.
    pub crates: Vec<String>,
    #[serde(default)]
    pub has_seeded_clock: bool,
}

impl StagingDirectory {
    pub fn write_record(&self, record: &BuildRecord) -> io::Result<()> {
        fs::write(self.0.join(RECORD_FILE), serde_json::to_vec(record)?)
    }

    pub fn get_files_path(&self) -> PathBuf {
        self.0.join(FILES_DIRECTORY)
    }

    pub fn get_output_path(&self) -> PathBuf {
        self.0.join(OUTPUT_DIRECTORY)
    }
}

impl BuildCache {
    /// Opens the user's cache directory. If it is not writable or does not allow execution, creates
    /// a cache in `scratch` that lasts for this event only.
    pub fn open(scratch: &ScratchDirectory) -> io::Result<Self> {
        let create_cache = |root: PathBuf| {
            DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(&root)?;
            tempfile::tempfile_in(&root)?;
            if !is_exec_allowed(&root)? {
                return Err(io::ErrorKind::PermissionDenied.into());
            }
            Ok(Self {
                salt: load_or_create_salt(&root)?,
                root: root.canonicalize()?,
            })
        };
        let persistent_cache =
            dirs::cache_dir().and_then(|directory| create_cache(directory.join("bot-arena")).ok());
        persistent_cache.map_or_else(|| create_cache(scratch.generate_unique_path()), Ok)
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The path of the entry with this `key`, whether or not it exists.
    pub fn get_entry_path(&self, key: &str) -> PathBuf {
        let name = Digest::default()
            .with_part(&self.salt)
            .with_part(key)
            .to_hex();
        self.root.join(name)
    }

    /// Returns the entry for `key` and updates its last-use time. Returns `None` if there is no
    /// entry or if it is incomplete, in which case it is removed.
    pub fn find_entry(&self, key: &str, fingerprint: &str) -> Option<CacheEntry> {
        let entry_path = self.get_entry_path(key);
        File::open(&entry_path)
            .and_then(|directory| directory.set_modified(SystemTime::now()))
            .ok()?;
        let cache_entry = Self::load_verified_entry(&entry_path, fingerprint);
        if cache_entry.is_none() {
            self.remove_entry(&entry_path);
        }
        cache_entry
    }

    fn load_verified_entry(entry_path: &Path, fingerprint: &str) -> Option<CacheEntry> {
        let [files_listing, output_listing] =
            postcard::from_bytes(&fs::read(entry_path.join(LISTINGS_FILE)).ok()?).ok()?;
        let record: BuildRecord =
            serde_json::from_slice(&fs::read(entry_path.join(RECORD_FILE)).ok()?).ok()?;
        let mut fingerprint = if record.crates.is_empty() {
            fingerprint.to_owned()
        } else {
            let crates = record.crates.join(" ");
            Digest::default()
                .with_part(fingerprint)
                .with_part(crates)
                .to_hex()
        };
        if record.has_seeded_clock {
            fingerprint = Digest::default()
                .with_part(fingerprint)
                .with_part("seeded clock")
                .to_hex();
        }
        Some(CacheEntry {
            fingerprint,
            command: record.command,
            directory: entry_path.to_owned(),
            files: Arc::new(
                DirectoryManifest::verify(entry_path.join(FILES_DIRECTORY), files_listing).ok()?,
            ),
            output: Arc::new(
                DirectoryManifest::verify(entry_path.join(OUTPUT_DIRECTORY), output_listing)
                    .ok()?,
            ),
        })
    }

    pub fn create_staging_directory(&self) -> io::Result<StagingDirectory> {
        let name = format!("staging-{}", generate_random_name());
        let staging = StagingDirectory(self.root.join(name));
        fs::create_dir(&staging.0)?;
        fs::create_dir(staging.get_output_path())?;
        staging.write_record(&BuildRecord::default())?;
        Ok(staging)
    }

    /// Renames `staging` to the entry for `key`, and returns that entry. `listings` describe the
    /// staged files and the staged output, in that order.
    pub fn publish_entry(
        &self,
        staging: StagingDirectory,
        listings: [DirectoryListing; 2],
        key: &str,
        fingerprint: &str,
    ) -> Result<CacheEntry, HostError> {
        fs::write(
            staging.0.join(LISTINGS_FILE),
            postcard::to_vec(&listings).map_err(io::Error::other)?,
        )?;
        let entry_path = self.get_entry_path(key);
        match fs::rename(&staging.0, &entry_path) {
            Err(error) if !entry_path.is_dir() => Err(error.into()),
            _ => self
                .find_entry(key, fingerprint)
                .ok_or_else(|| HostFailure::CacheDeleted(entry_path).into()),
        }
    }

    /// Converts an out-of-space or not-found `error` from a cache operation into the matching
    /// [`HostFailure`]. Returns other errors unchanged.
    pub fn classify_error(&self, error: io::Error) -> HostError {
        if is_out_of_space(&error) {
            HostFailure::CacheFull(self.root.clone()).into()
        } else if error.kind() == io::ErrorKind::NotFound {
            HostFailure::CacheDeleted(self.root.clone()).into()
        } else {
            error.into()
        }
    }

    /// Removes the entries that have not been used for [`MAX_UNUSED_AGE`].
    pub fn prune_unused_entries(&self) {
        for entry in fs::read_dir(&self.root).into_iter().flatten().flatten() {
            let age = entry
                .metadata()
                .and_then(|metadata| metadata.modified())
                .ok()
                .and_then(|last_used| last_used.elapsed().ok());
            if age > Some(MAX_UNUSED_AGE) && entry.file_name() != *self.salt {
                self.remove_entry(&entry.path());
            }
        }
    }

    /// Removes the entry at `entry_path`. Renames it first, so that a lookup never finds a partly
    /// removed entry.
    fn remove_entry(&self, entry_path: &Path) {
        let removal_path = self
            .root
            .join(format!("removed-{}", generate_random_name()));
        if fs::rename(entry_path, &removal_path).is_ok() {
            discard_tree(&removal_path);
        }
    }
}

/// If concurrent arenas each create a salt, all later ones choose the same, the smallest.
fn load_or_create_salt(root: &Path) -> io::Result<String> {
    let entries = fs::read_dir(root)?.flatten();
    let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
    if let Some(salt) = names.filter(|name| name.starts_with(SALT_PREFIX)).min() {
        return Ok(salt);
    }
    let salt = format!("{SALT_PREFIX}{}", generate_random_name());
    File::create(root.join(&salt))?;
    Ok(salt)
}

impl Drop for StagingDirectory {
    fn drop(&mut self) {
        discard_tree(&self.0);
    }
}
