//! Extracts the properties of one source file with regular expressions. The results are heuristic,
//! because the file is not parsed.

use std::collections::HashSet;
use std::path::Path;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::{Captures, Regex};

use crate::files;

macro_rules! pattern {
    ($($part:expr),+) => {{
        static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(concat!("(?m)", $($part),+)).expect("the pattern is valid")
        });
        &*PATTERN
    }};
}

/// A group of languages that define entry points and reference other files in the same way.
#[derive(Clone, Copy, PartialEq)]
pub enum LanguageFamily {
    /// Has a `main` function, and references files with `#include`.
    Native,
    /// Has a `main` function, and references files by the names that they declare.
    NameBased,
    /// Has a `main` function, and references files with `mod`.
    Rust,
    /// This variant and the following ones execute top-level statements, and import files by name.
    Python,
    JavaScript,
    Shell,
    OtherScript,
}

impl LanguageFamily {
    pub fn from_language(language: &str) -> Self {
        match language {
            "c" | "cpp" => Self::Native,
            "java" | "kotlin" | "csharp" | "go" => Self::NameBased,
            "rust" => Self::Rust,
            "python" | "python2" | "notebook" => Self::Python,
            "javascript" | "typescript" => Self::JavaScript,
            "shell" => Self::Shell,
            _ => Self::OtherScript,
        }
    }

    pub fn is_main_required(self) -> bool {
        matches!(self, Self::Native | Self::NameBased | Self::Rust)
    }
}

/// The properties of a source file that are used to select the entry point.
pub struct SourceScan {
    pub family: LanguageFamily,
    /// The source text with comments removed.
    pub code: String,
    /// True if the file has a `main` function or top-level statements.
    pub has_entry_point: bool,
    /// True if the file reads stdin or passes it to another program.
    pub reads_stdin: bool,
    pub writes_stdout: bool,
    pub has_test_framework: bool,
    /// The names by which this file references other files.
    pub imported_names: HashSet<String>,
    /// The names by which other files can reference this file.
    pub exported_names: Vec<String>,
}

impl SourceScan {
    pub fn new(path: &Path, family: LanguageFamily, text: &str) -> Self {
        let code = match &*files::get_lowercase_extension(path) {
            "ipynb" => strip_comments(&extract_notebook_code(text), family),
            _ => strip_comments(text, family),
        };
        let exported_names = list_exported_names(path, family, &code);
        let mut imported_names = list_imported_names(family, &code);
        if family == LanguageFamily::NameBased {
            imported_names.retain(|name| !exported_names.contains(name));
        }
        let output_pattern =
            pattern!(r"(?i-u)print|write|put[sc]|cout|echo|console\.|stdout|\bsay\b");
        let test_framework_pattern = pattern!(
            r#"(?-u)^\s*(import|from|using|#\s*include|require|use)\b[ \t"'<(a-zA-Z./]*"#,
            r"(unittest|pytest|junit|testng|kotlin\.test|gtest|catch2?[./]|doctest\.h|Xunit|NUnit|minitest|rspec)",
            r#"|^(describe|test|it)\(\s*["'`]"#
        );
        Self {
            family,
            has_entry_point: detect_entry_point(family, &code),
            reads_stdin: get_stdin_pattern(family).is_match(&code),
            writes_stdout: output_pattern.is_match(&code),
            has_test_framework: test_framework_pattern.is_match(&code),
            imported_names,
            exported_names,
            code,
        }
    }

    /// Returns whether the file looks like an IDE's hello-world template of at most 20 non-blank
    /// lines.
    pub fn is_hello_world(&self) -> bool {
        let hello_pattern = pattern!(r#"(?i-u)print_hi|["'`]hello"#);
        let lines = self.code.lines().filter(|line| !line.trim().is_empty());
        lines.count() <= 20 && hello_pattern.is_match(&self.code)
    }

    /// Returns the names of the functions in this file that read stdin.
    pub fn list_stdin_readers(&self) -> Vec<&str> {
        let functions = list_functions(&self.code);
        let stdin_matches = get_stdin_pattern(self.family).find_iter(&self.code);
        let enclosing_functions = stdin_matches.filter_map(|stdin_match| {
            let preceding_count =
                functions.partition_point(|(start, _)| *start < stdin_match.start());
            Some(functions[..preceding_count].last()?.1)
        });
        enclosing_functions.unique().collect()
    }

    /// Returns whether the file calls `function` as a method, or references it without defining it.
    pub fn has_external_call(&self, function: &str) -> bool {
        let is_defined_locally = list_functions(&self.code)
            .iter()
            .any(|(_, name)| *name == function);
        self.code.contains(&format!(".{function}("))
            || (!is_defined_locally && split_identifiers(&self.code).contains(&function))
    }
}

/// Returns the byte offset and the name of each function defined in `code`.
fn list_functions(code: &str) -> Vec<(usize, &str)> {
    let signature_pattern = pattern!(
        r"\b(?:def|function|fun|func|fn|sub) +([0-9A-Z_a-z]+)",
        r"|^[ \t]*(?:[]0-9A-Z_a-z:<>\[*&]+ +)+([0-9A-Z_a-z]+) *\([^()]*\)[ \r\n,.A-Za-z]*\{"
    );
    let names = signature_pattern
        .captures_iter(code)
        .filter_map(|captures| captures.get(1).or(captures.get(2)));
    let names = names.filter(|name| name.as_str() != "if");
    names.map(|name| (name.start(), name.as_str())).collect()
}

fn split_identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric() && character != '_')
        .filter(|identifier| !identifier.is_empty())
}

fn extract_notebook_code(text: &str) -> String {
    let notebook: serde_json::Value = serde_json::from_str(text).unwrap_or_default();
    let cells = notebook["cells"].as_array().into_iter().flatten();
    let mut sources = cells
        .filter(|cell| cell["cell_type"] == "code")
        .map(|cell| match cell["source"].as_array() {
            Some(lines) => lines.iter().filter_map(|line| line.as_str()).collect(),
            None => cell["source"].as_str().unwrap_or_default().to_owned(),
        });
    sources.join("\n")
}

/// Removes the comments from `text`. String literals are matched and preserved, because they may
/// contain comment delimiters.
fn strip_comments(text: &str, family: LanguageFamily) -> String {
    let comment_pattern = match family {
        LanguageFamily::Python | LanguageFamily::Shell | LanguageFamily::OtherScript => pattern!(
            r#"(?s:""".*?"""|'''.*?''')|(?:^|[ \t])#.*"#,
            r#"|("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')"#
        ),
        _ => pattern!(
            r"(?s:/\*.*?\*/)|//.*|\A#!.*",
            r#"|("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')"#
        ),
    };
    comment_pattern.replace_all(text, "$1").into_owned()
}

fn detect_entry_point(family: LanguageFamily, code: &str) -> bool {
    if family.is_main_required() {
        return pattern!(r"(?-u:\b)(main|Main)[ \t\r\n]*\(").is_match(code);
    }
    let declaration_pattern = pattern!(
        r#"^([ \t\r\]})@{"'<]|$|module\.exports|exports\.|end\b|1;"#,
        r"|(async +)?(def|class|function|sub|module|import|from|export|const|let|var|type|interface|enum|declare|require|use|package)\b",
        r"|[0-9A-Z_a-z]+(, *[0-9A-Z_a-z]+)* *(:[^=]+)?=[^=])"
    );
    code.lines().any(|line| !declaration_pattern.is_match(line))
}

fn get_stdin_pattern(family: LanguageFamily) -> &'static Regex {
    match family {
        LanguageFamily::Python => pattern!(
            r"(?-u)\b(input\s*\(|raw_input|stdin|fileinput|(open|read|fdopen)\(\s*0\b|exec[lv]|runpy)",
            r"|=\s*input\b"
        ),
        LanguageFamily::Shell => pattern!(r"(?-u)\b(read|mapfile|readarray|exec)\b"),
        LanguageFamily::JavaScript => pattern!(r"(?-u)stdin|readline|prompt-sync|Sync\(\s*0\b"),
        _ => pattern!(
            r"(?-u)\b(stdin|Stdin|STDIN|STDIN_FILENO|cin|scanf|scanf_s|Scan|Scanln|Scanf|getchar|getchar_unlocked|gets",
            r"|readLine|readln|readlnOrNull|ARGF)\b|\bread\(\s*0\b|System\.`?in\b|FileDescriptor\.in",
            r"|Console\.(Read|In\b|OpenStandardInput)|= *<>|\(<>\)|io\.read"
        ),
    }
}

fn list_exported_names(path: &Path, family: LanguageFamily, code: &str) -> Vec<String> {
    let stem = files::get_file_stem(path);
    let directory_name = files::get_file_stem(super::get_parent_directory(path));
    match family {
        LanguageFamily::NameBased => {
            let declaration_pattern = pattern!(
                r"^(?:[a-z]+ +)*(?:class|interface|enum|record|object|struct|type|fun|func) +([0-9A-Z_a-z]+)"
            );
            let names = declaration_pattern
                .captures_iter(code)
                .map(get_first_capture);
            names.chain([stem]).filter(|name| name != "main").collect()
        }
        _ if ["__init__", "index", "mod"].contains(&&*stem) => vec![directory_name, stem],
        _ => vec![format!("{directory_name}/{stem}"), stem],
    }
}

fn list_imported_names(family: LanguageFamily, code: &str) -> HashSet<String> {
    match family {
        LanguageFamily::NameBased => split_identifiers(code).map(String::from).collect(),
        LanguageFamily::Native => parse_includes(code)
            .map(|name| files::get_file_stem(name.as_ref()))
            .collect(),
        LanguageFamily::Python => parse_python_imports(code)
            .flat_map(|import| import.list_candidate_names())
            .collect(),
        _ => {
            let import = pattern!(
                r"(?:(?-u:\b)(?:import|from|require|require_relative|require_once|include|include_once|source|use|mod|load)(?-u:\b)|^[ \t]*\. )(.*)"
            );
            let lines = import.captures_iter(code).map(get_first_capture).join(" ");
            let names = lines
                .split(|character: char| !character.is_alphanumeric() && !"_-".contains(character));
            names
                .filter(|name| !name.is_empty())
                .map(String::from)
                .collect()
        }
    }
}

pub fn parse_includes(code: &str) -> impl Iterator<Item = String> {
    let include_pattern = pattern!(r#"^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)"#);
    include_pattern.captures_iter(code).map(get_first_capture)
}

pub fn parse_java_package(code: &str) -> Option<String> {
    let package_pattern = pattern!(r"^[ \t]*package +([^; \r\n]+)");
    package_pattern.captures(code).map(get_first_capture)
}

/// One module reference in a Python `import` or `from ... import` statement.
pub struct PythonImport {
    /// The module path as written, including any leading dots.
    pub module: String,
    /// The names after `from MODULE import`.
    members: Vec<String>,
}

impl PythonImport {
    fn list_candidate_names(&self) -> Vec<String> {
        let mut names = split_identifiers(&self.module)
            .map(String::from)
            .collect_vec();
        // An imported member can be a file only if the module is a directory.
        let module_prefix = names.last().map(|last| format!("{last}/"));
        let module_prefix = module_prefix.unwrap_or_default();
        names.extend(
            self.members
                .iter()
                .map(|name| format!("{module_prefix}{name}")),
        );
        names
    }
}

pub fn parse_python_imports(code: &str) -> impl Iterator<Item = PythonImport> {
    let import = pattern!(r"(?:^|;)[ \t]*(?:from +([^ \n]+) +)?import +(\([^)]*|[^;\n]*)");
    import.captures_iter(code).flat_map(|captures| {
        let listed_names = captures[2].trim_start_matches('(').split(',');
        let listed_names =
            listed_names.filter_map(|part| part.split_whitespace().next().map(String::from));
        match captures.get(1) {
            Some(module) => vec![PythonImport {
                module: module.as_str().into(),
                members: listed_names.collect(),
            }],
            None => listed_names
                .map(|module| PythonImport {
                    module,
                    members: Vec::new(),
                })
                .collect(),
        }
    })
}

fn get_first_capture(captures: Captures) -> String {
    captures[1].to_owned()
}
