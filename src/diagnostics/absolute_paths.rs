//! Finds the absolute paths that a bot uses, in its stderr or in its source.

use std::fs::File;
use std::io::Read;
use std::path::Path;

/// Directories whose paths are not reported: runtimes print them in their own messages, and a bot
/// may read most of their contents.
const SYSTEM_DIRECTORIES: [&str; 7] = [
    "/usr/", "/bin/", "/lib/", "/etc/", "/proc/", "/sys/", "/dev/",
];
/// Directories in which authors typically store files. Other string literals that start with a
/// slash are rarely paths.
const USER_DIRECTORIES: [&str; 8] = [
    "/tmp/",
    "/var/tmp/",
    "/home/",
    "/root/",
    "/Users/",
    "/mnt/",
    "/content/",
    "/workspaces/",
];
pub const QUOTES: [char; 3] = ['"', '\'', '`'];
const MAX_SOURCE_BYTES: u64 = 1 << 20;

/// Returns the absolute path that the error message `line` refers to, unless it is a system path.
pub fn find_path_in_error(line: &str) -> Option<String> {
    let line = strip_program_prefix(line);
    let quoted_tokens = line.split(QUOTES).skip(1).step_by(2);
    let unquoted_tokens = line.rsplit(' ').map(|token| token.trim_end_matches(':'));
    let mut paths = quoted_tokens.chain(unquoted_tokens).filter(|text| {
        let is_system = SYSTEM_DIRECTORIES
            .iter()
            .any(|directory| text.starts_with(directory));
        has_drive_letter(text) || (text.len() > 1 && text.starts_with('/') && !is_system)
    });
    paths.next().map(unescape_backslashes)
}

/// Strips the program's own path from the start of the error message `line`. A line with only a
/// path and an OS error, as `perror` prints it, refers to that path and is returned unchanged.
fn strip_program_prefix(line: &str) -> &str {
    match line.split_once(": ") {
        Some((_, rest))
            if line.starts_with('/') && (rest.contains(": ") || rest.contains(" -- ")) =>
        {
            rest
        }
        _ => line,
    }
}

/// Returns the string literals in the source `file`, skipping comment lines.
pub fn read_string_literals(file: &Path) -> Option<Vec<String>> {
    let mut bytes = Vec::new();
    let mut reader = File::open(file).ok()?.take(MAX_SOURCE_BYTES);
    reader.read_to_end(&mut bytes).ok()?;
    let source = crate::files::text_file::decode_text(&bytes);
    let lines = source.lines().map(str::trim_start);
    let code_lines = lines.filter(|line| !line.starts_with(['#', '/', '*']));
    let strings = code_lines.flat_map(|line| line.split(QUOTES).skip(1).step_by(2));
    Some(strings.map(str::to_owned).collect())
}

/// Returns the first of `literals` that is in one of [`USER_DIRECTORIES`] or has a Windows drive
/// letter.
pub fn find_absolute_path(literals: &[String]) -> Option<String> {
    let mut strings = literals.iter().map(String::as_str);
    let path = strings.find(|text| {
        let directory = format!("{text}/");
        has_drive_letter(text)
            || USER_DIRECTORIES
                .iter()
                .any(|user_directory| directory.starts_with(user_directory))
    });
    path.map(unescape_backslashes)
}

/// Returns whether `text` starts with a Windows drive, as in `C:\Users`. A letter and a colon
/// before a newline or tab escape count only if `text` contains a dot.
fn has_drive_letter(text: &str) -> bool {
    match text.as_bytes() {
        [b'C'..=b'H' | b'c' | b'd', b':', b'\\', b'n' | b't', ..] => text.contains('.'),
        [b'C'..=b'Z' | b'c' | b'd', b':', b'\\' | b'/', _, ..] => true,
        _ => false,
    }
}

fn unescape_backslashes(path: &str) -> String {
    path.replace(r"\\", r"\")
}

#[cfg(test)]
mod tests {
    use super::find_path_in_error;

    #[test]
    fn finds_path_in_error_message_of_each_runtime() {
        for (line, expected_path) in [
            ("OSError: [Errno 13] denied: '/tmp/a b'", Some("/tmp/a b")),
            (r"No such file: 'C:\\Users\\x'", Some(r"C:\Users\x")),
            ("java.io.IOException: /home/x (No such)", Some("/home/x")),
            ("/bin/sh: 1: cannot create /tmp/x: denied", Some("/tmp/x")),
            ("/bin/sh: 1: cannot open state: No such file", None),
            ("/opt/py/python3: can't open file 'a.py': No such", None),
            ("/opt/my ruby/ruby: No such file or directory -- a.rb", None),
            ("/opt/bin/bash: line 1: a.sh: No such file", None),
            ("/opt/bin/bash: line 1: /tmp/x: denied", Some("/tmp/x")),
            ("/tmp/x: Permission denied", Some("/tmp/x")),
            ("EACCES: permission denied, open '../x'", None),
        ] {
            assert_eq!(find_path_in_error(line).as_deref(), expected_path, "{line}");
        }
    }
}
