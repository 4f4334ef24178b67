//! Parses the shebang (`#!`) line of a script.

use crate::tools::LanguageTable;

/// Programs that only set up an environment and then start the language's default interpreter.
const LAUNCHERS: [&str; 7] = [
    "uv",
    "pipx",
    "pipenv",
    "poetry",
    "conda",
    "npx",
    "nix-shell",
];

/// Returns the interpreter and its arguments from the `#!` line of `text`, without a leading `env`
/// or `-S`. The result is empty if there is no such line.
pub fn parse_tokens(text: &str) -> Vec<&str> {
    let line = text.lines().next().and_then(|line| line.strip_prefix("#!"));
    line.unwrap_or_default()
        .split_whitespace()
        .skip_while(|&token| token.ends_with("/env") || token == "-S")
        .collect()
}

/// Returns the file name of the interpreter in the `#!` line of `text`. Returns `None` if the line
/// is only a comment or names one of `LAUNCHERS`.
pub fn find_program_name(text: &str, languages: &LanguageTable) -> Option<String> {
    let is_env_argument = |token: &&str| token.starts_with('-') || token.contains('=');
    let token = parse_tokens(text)
        .into_iter()
        .find(|token| !is_env_argument(token))?;
    // Windows launchers accept `#!python3` and `#!C:\Python312\Python.exe`.
    let name = token.rsplit(['/', '\\']).next()?.to_lowercase();
    let name = name.trim_end_matches(".exe");
    let is_path = text[2..].trim_start().starts_with('/') && !name.is_empty();
    let is_interpreter = is_path || languages.find_by_interpreter(name).is_some();
    (is_interpreter && !LAUNCHERS.contains(&name)).then(|| name.to_owned())
}

/// Returns the name of the language table entry for the interpreter in the `#!` line of `text`.
pub fn detect_language<'a>(text: &str, languages: &'a LanguageTable) -> Option<&'a str> {
    languages.find_by_interpreter(&find_program_name(text, languages)?)
}
