//! Records earlier imports into a class directory. The records are stored in its `.arena-import`
//! subdirectory, which glob patterns do not match.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::contents::ContentHashes;
use super::find_unused_name;

const MANIFEST_DIRECTORY_NAME: &str = ".arena-import";

/// The stored state of one student's current submission.
#[derive(Clone, Serialize, Deserialize)]
pub struct ImportRecord {
    pub id: String,
    #[serde(rename = "folder")]
    pub directory: String,
    /// The names of the student's files in the download.
    #[serde(rename = "from")]
    pub source_names: Vec<String>,
    #[serde(rename = "time")]
    pub timestamp: Vec<u64>,
    pub contents: ContentHashes,
    /// The content digests of the attempts that have been replaced.
    #[serde(rename = "replaced")]
    pub replaced_digests: Vec<String>,
    pub problem: Option<String>,
}

/// The import records of a class directory, keyed by student ID. Holds an exclusive file lock until
/// it is dropped.
pub struct ImportManifest {
    manifest_directory: PathBuf,
    records: BTreeMap<String, ImportRecord>,
    _lock: File,
}

impl ImportManifest {
    /// Opens or creates the manifest of `class_directory`. Blocks while another import holds the
    /// lock.
    pub fn open(class_directory: &Path) -> Result<Self> {
        let manifest_directory = class_directory.join(MANIFEST_DIRECTORY_NAME);
        fs::create_dir_all(manifest_directory.join("students"))?;
        let lock = File::create(manifest_directory.join("lock"))?;
        lock.lock()?;
        let mut records = BTreeMap::new();
        for entry in fs::read_dir(manifest_directory.join("students"))? {
            let path = entry?.path();
            let record: ImportRecord =
                serde_json::from_slice(&fs::read(&path)?).with_context(|| {
                    format!("{} is damaged; import into a new directory", path.display())
                })?;
            records.insert(record.id.clone(), record);
        }
        let manifest = Self {
            manifest_directory,
            records,
            _lock: lock,
        };
        if manifest.get_temp_directory().exists() {
            fs::remove_dir_all(manifest.get_temp_directory())?;
        }
        fs::create_dir(manifest.get_temp_directory())?;
        Ok(manifest)
    }

    /// Returns the directory for temporary files. It is on the same file system as the students'
    /// directories, so that a staged directory can be renamed atomically.
    pub fn get_temp_directory(&self) -> PathBuf {
        self.manifest_directory.join("scratch")
    }

    /// Returns an unused path to which the replaced attempt in `directory_name` can be moved.
    pub fn allocate_backup_path(&self, directory_name: &str) -> io::Result<PathBuf> {
        let backup_directory = self.manifest_directory.join("replaced");
        fs::create_dir_all(&backup_directory)?;
        Ok(
            backup_directory.join(find_unused_name(directory_name, |name| {
                backup_directory.join(name).exists()
            })),
        )
    }

    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    pub fn get(&self, id: &str) -> Option<&ImportRecord> {
        self.records.get(id)
    }

    pub fn records(&self) -> impl Iterator<Item = &ImportRecord> {
        self.records.values()
    }

    /// Returns the ID of the student whose submission had `source_name` in an earlier download.
    pub fn find_id_by_source_name(&self, source_name: &str) -> Option<&str> {
        let mut records = self.records();
        let record =
            records.find(|record| record.source_names.iter().any(|name| name == source_name))?;
        Some(&record.id)
    }

    pub fn save_record(&mut self, record: ImportRecord) -> io::Result<()> {
        let temp_path = self.get_temp_directory().join("record");
        fs::write(&temp_path, serde_json::to_vec(&record)?)?;
        fs::rename(
            temp_path,
            self.manifest_directory
                .join("students")
                .join(&record.directory),
        )?;
        self.records.insert(record.id.clone(), record);
        Ok(())
    }
}

impl Drop for ImportManifest {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(self.get_temp_directory());
    }
}
