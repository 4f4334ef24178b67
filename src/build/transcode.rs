//! Converts the encoding and line endings of source files to a form that their compiler or
//! interpreter accepts. Only the bot's copy is modified.

use std::path::Path;
use std::sync::LazyLock;
use std::{fs, io};

use encoding_rs::{Encoding, UTF_8};
use regex::bytes::Regex;

use super::entry_point::shebang;
use crate::files::source_encoding::{UTF8_BOM, decode_source, detect_utf16};
use crate::files::{self, BotFiles, MAKEFILE_NAMES, is_executable, is_header, read_file_head};
use crate::process::interrupt;
use crate::tools::LanguageTable;

/// Languages whose tools accept any byte and whose string literals are raw bytes, so that
/// transcoding would change the program.
const BYTE_LANGUAGES: [&str; 7] = ["", "c", "cpp", "perl", "php", "shell", "make"];

/// Matches the comment in the first two lines from which Python and Ruby read a file's encoding.
static CODING_DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\A((?:.*\n)??[ \t\f]*#.*?coding[:=][ \t]*)([-\w.]+)")
        .expect("the pattern is valid")
});

/// Transcodes in place the source files of `copy`, which is in `directory`. Returns whether any
/// file changed.
pub fn transcode_sources(
    copy: &BotFiles,
    directory: &Path,
    languages: &LanguageTable,
) -> io::Result<bool> {
    let mut is_changed = false;
    for relative_path in copy.iter_regular_files() {
        interrupt::check_interrupt()?;
        let path = directory.join(relative_path);
        let mut ancestors = relative_path.ancestors().skip(1);
        if ancestors.any(|ancestor| files::is_vendored(&directory.join(ancestor))) {
            continue;
        }
        let Some(language) = detect_language(&path, languages)? else {
            continue;
        };
        let bytes = fs::read(&path)?;
        let transcoded = transcode_source(&bytes, language, is_executable(&path));
        if transcoded != bytes {
            fs::write(path, transcoded)?;
            is_changed = true;
        }
    }
    Ok(is_changed)
}

/// Returns the language of the file at `path`: `None` for a data file, and an empty string for
/// source in a language that the table does not have.
fn detect_language<'a>(path: &Path, languages: &'a LanguageTable) -> io::Result<Option<&'a str>> {
    let file_name = path.file_name().unwrap_or_default().to_string_lossy();
    if MAKEFILE_NAMES.contains(&&*file_name) || file_name.ends_with(".mk") {
        return Ok(Some("make"));
    }
    let is_build_file = ["CMakeLists.txt", "package.json", "go.mod"].contains(&&*file_name);
    if is_header(path) || is_build_file {
        return Ok(Some(""));
    }
    if let Some(language) = languages.find_by_source_file(path) {
        return Ok(Some(language));
    }
    if path.extension().is_some() && !is_executable(path) {
        return Ok(None);
    }
    let head = read_file_head(path)?;
    let is_script = !shebang::parse_tokens(&head).is_empty();
    Ok(is_script.then(|| shebang::detect_language(&head, languages).unwrap_or_default()))
}

fn transcode_source(original: &[u8], language: &str, is_executable: bool) -> Vec<u8> {
    let is_utf16 = detect_utf16(original).is_some();
    if !is_utf16 && original.contains(&0) {
        return original.into();
    }
    let has_bom = original.starts_with(UTF8_BOM);
    let body = original.strip_prefix(UTF8_BOM).unwrap_or(original);
    let supports_coding_declaration = ["python", "python2", "ruby"].contains(&language);
    let preserves_bytes = BYTE_LANGUAGES.contains(&language)
        || (supports_coding_declaration && !has_bom && has_non_utf8_declaration(body));
    let mut bytes = if preserves_bytes && !is_utf16 {
        body.to_vec()
    } else {
        decode_source(original).into_bytes()
    };
    if supports_coding_declaration && (is_utf16 || has_bom) && has_non_utf8_declaration(&bytes) {
        bytes = CODING_DECLARATION
            .replace(&bytes, b"${1}utf-8")
            .into_owned();
    }
    let has_shebang = bytes.starts_with(b"#!");
    if ["shell", "make"].contains(&language) {
        bytes = convert_crlf_to_lf(&bytes, usize::MAX);
    } else if has_shebang {
        bytes = convert_crlf_to_lf(&bytes, 1);
    }
    // Python 2 treats the BOM as a UTF-8 declaration, so it is restored, except in an executable
    // script: the kernel does not recognize `#!` after a BOM.
    if has_bom && language.starts_with("python") && !(has_shebang && is_executable) {
        bytes.splice(..0, UTF8_BOM.iter().copied());
    }
    bytes
}

fn has_non_utf8_declaration(bytes: &[u8]) -> bool {
    let captures = CODING_DECLARATION.captures(bytes);
    captures.is_some_and(|captures| Encoding::for_label(&captures[2]) != Some(UTF_8))
}

/// Replaces CRLF with LF in the first `line_count` lines of `bytes`.
fn convert_crlf_to_lf(bytes: &[u8], line_count: usize) -> Vec<u8> {
    let mut result = Vec::with_capacity(bytes.len());
    for (index, line) in bytes.split_inclusive(|&byte| byte == b'\n').enumerate() {
        match line.strip_suffix(b"\r\n").filter(|_| index < line_count) {
            Some(content) => result.extend(content.iter().chain(b"\n")),
            None => result.extend(line),
        }
    }
    result
}
