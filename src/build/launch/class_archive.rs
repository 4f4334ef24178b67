//! Starts a jar from a JVM class data sharing archive, which removes most of its startup time.
//!
//! The JVM accepts an archive only for the exact jar file that it was created from, so the archive
//! cannot be created by the build. Instead, the cached jar is run in the sandbox and writes the
//! archive to its work directory. The arena then copies the archive into the cache, which only the
//! arena writes.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

use tracing::debug;

use crate::build::cache::CacheEntry;
use crate::build::recipe::JAR_FILE_NAME;
use crate::build::{Bot, Build, Builder, PrepareError};
use crate::model::Digest;
use crate::process::{DirectoryListing, Program, StdoutLimit, Supervisor};

const ARCHIVE_FILE: &str = "classes.jsa";

impl Builder {
    /// Returns `jar` set up to start from a class archive, or unchanged if no archive can be
    /// created. `warm_up_input` is the complete stdin of a run that exits successfully.
    pub async fn enable_class_archive(
        &self,
        build: &Build,
        mut jar: Bot,
        warm_up_input: &[u8],
        supervisor: &mut Supervisor,
    ) -> Result<Bot, PrepareError> {
        let find_archive = async || {
            self.find_or_create_class_archive(build, &jar, warm_up_input, supervisor)
                .await
        };
        let Some(entry) = self.retry_on_host_error(find_archive).await? else {
            return Ok(jar);
        };
        let archive_path = entry.output.root().join(ARCHIVE_FILE);
        if archive_path.is_file() {
            let mut program =
                insert_jvm_option(&jar.program, "SharedArchiveFile", archive_path.as_ref());
            let own_paths = vec![build.cache_entry.files.root().to_owned(), archive_path];
            program.grants = self.build_read_grants(&build.recipe, own_paths);
            program.required_directories.push(entry.output);
            jar.program = Arc::new(program);
        }
        Ok(jar)
    }

    /// Returns the cache entry with the class archive of `jar`, or `None` if the warm-up run
    /// failed. The entry is empty if this JVM does not create archives.
    async fn find_or_create_class_archive(
        &self,
        build: &Build,
        jar: &Bot,
        warm_up_input: &[u8],
        supervisor: &mut Supervisor,
    ) -> Result<Option<CacheEntry>, PrepareError> {
        let jar_path = build.cache_entry.files.root().join(JAR_FILE_NAME);
        let key = Digest::default()
            .with_part(ARCHIVE_FILE)
            .with_part(jar_path.as_os_str().as_encoded_bytes())
            .with_part(jar_path.metadata()?.mtime().to_le_bytes())
            .to_hex();
        if let Some(entry) = self.cache.find_entry(&key, &jar.fingerprint) {
            return Ok(Some(entry));
        }
        let program =
            insert_jvm_option(&jar.program, "ArchiveClassesAtExit", ARCHIVE_FILE.as_ref());
        let completion = supervisor
            .run_to_completion(
                &Arc::new(program),
                jar.time_limits,
                warm_up_input,
                StdoutLimit::Head(0),
            )
            .await?;
        if !completion.is_success() {
            debug!("the warm-up failed, so there is no archive of classes");
            return Ok(None);
        }
        let staging = self.cache.create_staging_directory()?;
        fs::create_dir(staging.get_files_path())?;
        let created_path = supervisor.get_work_directory().join(ARCHIVE_FILE);
        if fs::symlink_metadata(&created_path).is_ok_and(|metadata| metadata.is_file()) {
            fs::copy(created_path, staging.get_output_path().join(ARCHIVE_FILE))?;
        }
        let listings = [
            DirectoryListing::default(),
            DirectoryListing::scan_directory(&staging.get_output_path())?,
        ];
        let entry = self
            .cache
            .publish_entry(staging, listings, &key, &jar.fingerprint)?;
        Ok(Some(entry))
    }
}

fn insert_jvm_option(java: &Program, name: &str, value: &OsStr) -> Program {
    let mut option = OsString::from(format!("-XX:{name}="));
    option.push(value);
    let mut program = java.clone();
    program.command.insert(1, option);
    program
}
