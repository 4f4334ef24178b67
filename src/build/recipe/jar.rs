//! Creates the recipe of a CodinGame referee jar.

use std::path::Path;

use super::{CommandToken, Recipe};
use crate::build::jar::{JarError, MAIN_CLASS, SILENT_LOGGING};
use crate::build::toolchain::Toolchain;
use crate::build::{Builder, CodinGameJar, PrepareError};

/// The file name of the jar's copy. The original name could contain a colon, which is the class
/// path separator.
pub(in crate::build) const JAR_FILE_NAME: &str = "referee.jar";

const JAVA_OPTIONS: [&str; 10] = [
    // Java 8 does not support `--add-opens`, and dynamic class archives require Java 13.
    "-XX:+IgnoreUnrecognizedVMOptions",
    // The SDK's Guice defines classes by reflection.
    "--add-opens=java.base/java.lang=ALL-UNNAMED",
    // A match is too short to benefit from the optimizing (C2) compiler.
    "-XX:TieredStopAtLevel=1",
    // Restore Java's default compile thresholds, which are raised for bots. With only C1 enabled,
    // early compilation is cheap.
    "-XX:Tier3InvocationThreshold=200",
    "-XX:Tier3MinInvocationThreshold=100",
    "-XX:Tier3CompileThreshold=2000",
    "-Dfile.encoding=UTF-8",
    "-Dstdout.encoding=UTF-8",
    "-Djava.awt.headless=true",
    "-Dgame.mode=multi",
];

impl Builder {
    pub(in crate::build) fn create_jar_recipe(
        &self,
        jar: &CodinGameJar,
    ) -> Result<Recipe, PrepareError> {
        let mut recipe = Recipe {
            kind: "CodinGame jar".into(),
            tools: self.locate_known_tools(["java"])?,
            ..Recipe::default()
        };
        if let Some(java) = recipe.tools.first()
            && let Some(java_release) =
                parse_java_release(java).filter(|&java_release| java_release < jar.min_java_release)
        {
            let error = JarError::JavaTooOld {
                path: jar.path.clone(),
                required_release: jar.min_java_release,
                java: java.program.clone(),
                installed_release: java_release,
            };
            return Err(error.into());
        }
        self.add_files(&mut recipe, &jar.path, Path::new(JAR_FILE_NAME))?;
        let options = JAVA_OPTIONS.map(|option| CommandToken::Literal(option.into()));
        recipe.run.push(CommandToken::Literal("java".into()));
        recipe.run.extend(options);
        // The SDK discards its log, and initializing Log4j takes about 10% of a short match.
        if jar.can_disable_logging {
            let logging_options = SILENT_LOGGING.map(|(name, class)| format!("-D{name}={class}"));
            recipe
                .run
                .extend(logging_options.map(CommandToken::Literal));
        }
        recipe.run.extend([
            CommandToken::Literal("-cp".into()),
            CommandToken::File(String::new(), JAR_FILE_NAME.into()),
            CommandToken::Literal(MAIN_CLASS.into()),
        ]);
        Ok(recipe)
    }
}

/// Returns the major version of `java`: 17 for "17.0.9+9", and 8 for "1.8.0_392".
fn parse_java_release(java: &Toolchain) -> Option<u16> {
    let (_, version) = java.version.split_once("java.runtime.version = ")?;
    let version = version.strip_prefix("1.").unwrap_or(version);
    let mut numbers = version.split(|character: char| !character.is_ascii_digit());
    numbers.next()?.parse().ok()
}
