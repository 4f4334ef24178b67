//! Detects Topcoder and AtCoder testers by their contents, and provides a preset `referee.toml` for
//! each.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use anyhow::Result;
use zip::ZipArchive;

use crate::build::TesterOrigin;
use crate::files::text_file::TextFile;

const TOPCODER_CLASS: &str = "com/topcoder/marathon/MarathonController.class";
const TOPCODER_PROBE: &str = include_str!("TopcoderProbe.java");

/// The preset for a Topcoder tester. Without `-no`, the solver's stderr could be mixed into the
/// tester's output.
const TOPCODER_CONFIG: &str = r#"
drive = "java -XX:TieredStopAtLevel=1 -Djava.awt.headless=true -jar tester.jar -exec {bot} -seed {seed} -novis -no"
result = "score-line"
failure_score = -1
memory_limit = "1GiB"
"#;

/// The preset for AtCoder's tools. `gen` reads a file of seeds, and names each case by its line
/// index in that file.
const ATCODER_CONFIG: &str = r#"
generate = """sh -c 'echo {seed} >seeds.txt && "$0" seeds.txt >&2 && exec cat in/0000.txt' bin/gen"""
result = "score-line"
failure_score = 0
memory_limit = "1GiB"
"#;

pub fn detect_preset(path: &Path) -> Result<Option<(TesterOrigin, String)>> {
    if path.is_dir() {
        let origin = TesterOrigin::CargoTools(path.to_owned());
        return Ok(
            detect_atcoder_judge(path)?.map(|judge| (origin, format!("{ATCODER_CONFIG}{judge}")))
        );
    }
    let archive = File::open(path).map(BufReader::new).map(ZipArchive::new);
    // An unreadable file is not a preset; its error is reported when it is loaded as another kind
    // of referee.
    let is_topcoder =
        matches!(archive, Ok(Ok(jar)) if jar.index_for_name(TOPCODER_CLASS).is_some());
    Ok(is_topcoder.then(|| {
        (
            TesterOrigin::Jar(path.to_owned()),
            format_topcoder_settings(),
        )
    }))
}

/// Returns the Topcoder preset with a `build` command that queries the tester for its objective and
/// its error score. That score replaces the default of -1.
fn format_topcoder_settings() -> String {
    let (jar, settings_file) = (TesterOrigin::JAR_FILE, TesterOrigin::JAR_SETTINGS_FILE);
    let build = format!(
        "cat >TopcoderProbe.java <<'END'\n{TOPCODER_PROBE}END\n\
         java -Xmx512m -XX:+UseSerialGC -XX:-UsePerfData -XX:TieredStopAtLevel=1 -Djava.awt.headless=true \
         -cp {jar} TopcoderProbe.java >{settings_file} || \
         {{ echo 'The objective of the tester could not be read; this needs a JDK of version 11 or later.'; exit 1; }}\n\
         rm TopcoderProbe.java"
    );
    format!("{TOPCODER_CONFIG}build = {}", toml::Value::from(build))
}

fn detect_atcoder_judge(directory: &Path) -> Result<Option<&'static str>> {
    let get_source_path = |name| directory.join(format!("src/bin/{name}.rs"));
    if !directory.join("Cargo.toml").is_file() || !get_source_path("gen").is_file() {
        return Ok(None);
    }
    if get_source_path("tester").is_file() {
        // Older testers take the case as a file argument, which their usage message shows.
        let text = TextFile::read(&get_source_path("tester"))?.text;
        return Ok(Some(if text.contains("<input> <command>") {
            r#"drive = "bin/tester {input} {bot}""#
        } else {
            r#"drive = "bin/tester {bot}""#
        }));
    }
    Ok(if get_source_path("vis").is_file() {
        Some(r#"check = "bin/vis {input} {output}""#)
    } else if get_source_path("score").is_file() {
        Some(r#"check = "bin/score {input} {output}""#)
    } else {
        None
    })
}
