//! Reads the sources to enforce the layer order of `docs/architecture.md`, and to keep
//! platform-specific code inside the Linux back end.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use regex::Regex;
use walkdir::WalkDir;

const LINUX_BACKEND: &str = "src/process/linux/";
/// The support module of unit tests. It is in no layer, because any module's tests may use it.
const TEST_SUPPORT_MODULE: &str = "testing";

/// A Rust file or a template that is compiled into the library.
struct SourceFile {
    /// The path relative to the package root.
    path: String,
    /// The file's text without comment lines.
    code: String,
}

impl SourceFile {
    fn new(path: &str, text: &str) -> Self {
        let lines = text
            .lines()
            .filter(|line| !line.trim_start().starts_with("//"));
        Self {
            path: path.into(),
            code: lines.collect::<Vec<_>>().join("\n"),
        }
    }

    /// Returns the file's module path, such as `["build", "cache"]`.
    fn get_module_path(&self) -> Vec<&str> {
        let (stem, _) = self.path.rsplit_once('.').unwrap();
        stem.trim_end_matches("/mod").split('/').skip(1).collect()
    }

    /// Returns the top-level modules that the file names, through `crate::` or through a chain of
    /// `super::` that reaches the crate root.
    fn list_imported_modules(&self) -> BTreeSet<&str> {
        let module_depth = self.get_module_path().len();
        let mut modules = BTreeSet::new();
        // An indented `super` may belong to an inline module, which is one level deeper.
        let prefixes = [
            "crate::".to_owned(),
            format!("\nuse {}", "super::".repeat(module_depth)),
            "super::".repeat(module_depth + 1),
        ];
        for prefix in prefixes {
            for (index, _) in self.code.match_indices(&prefix) {
                modules.extend(parse_first_segments(&self.code[index + prefix.len()..]));
            }
        }
        modules
    }
}

/// Returns the first segment of the path that starts `text`, or of each path in a `{...}` group.
fn parse_first_segments(text: &str) -> Vec<&str> {
    let Some(group) = text.strip_prefix('{') else {
        let mut tokens =
            text.split(|character: char| !character.is_alphanumeric() && character != '_');
        return tokens
            .next()
            .filter(|token| !token.is_empty())
            .into_iter()
            .collect();
    };
    let mut segments = parse_first_segments(group.trim_start());
    let mut depth = 0;
    for (index, character) in group.char_indices() {
        match character {
            '{' => depth += 1,
            '}' if depth == 0 => break,
            '}' => depth -= 1,
            ',' if depth == 0 => {
                segments.extend(parse_first_segments(group[index + 1..].trim_start()))
            }
            _ => {}
        }
    }
    segments
}

fn read_source_files() -> Vec<SourceFile> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut files = Vec::new();
    for entry in ["src", "bots/house"]
        .iter()
        .flat_map(|directory| WalkDir::new(root.join(directory)))
    {
        let path = entry.unwrap().into_path();
        if path
            .extension()
            .is_some_and(|extension| extension == "rs" || extension == "html")
        {
            let relative_path = path.strip_prefix(root).unwrap().to_str().unwrap();
            files.push(SourceFile::new(
                relative_path,
                &fs::read_to_string(&path).unwrap(),
            ));
        }
    }
    files
}

/// Returns the modules in the table of layers in `docs/architecture.md`, highest first.
fn read_layers() -> Vec<&'static str> {
    let page = include_str!("../../docs/architecture.md");
    let (_, section) = page.split_once("\n## Layers\n").unwrap();
    let lines = section.lines().take_while(|line| !line.starts_with('#'));
    lines
        .filter_map(|line| line.strip_prefix("| `")?.split('`').next())
        .collect()
}

/// Returns the modules that `file` imports and that `layers` lists above the file's own module.
fn find_upward_imports<'a>(file: &'a SourceFile, layers: &[&str]) -> Vec<&'a str> {
    let own_module = file.get_module_path()[0];
    let higher_layers: Vec<_> = layers
        .iter()
        .copied()
        .take_while(|&layer| layer != own_module)
        .collect();
    let modules = file.list_imported_modules().into_iter();
    modules
        .filter(|module| higher_layers.contains(module))
        .collect()
}

fn is_in_layer(file: &SourceFile) -> bool {
    !["lib", "main", TEST_SUPPORT_MODULE].contains(&file.get_module_path()[0])
}

#[test]
fn layer_table_lists_each_top_level_module_once() {
    let files = read_source_files();
    let modules: BTreeSet<_> = files
        .iter()
        .filter(|file| is_in_layer(file))
        .map(|file| file.get_module_path()[0])
        .collect();
    let mut layers = read_layers();
    layers.sort_unstable();
    assert_eq!(layers, Vec::from_iter(modules));
}

#[test]
fn no_module_imports_a_higher_layer() {
    let layers = read_layers();
    let mut violations = Vec::new();
    for file in read_source_files().iter().filter(|file| is_in_layer(file)) {
        for module in find_upward_imports(file, &layers) {
            violations.push(format!("{} imports {module}", file.path));
        }
    }
    assert!(violations.is_empty(), "{violations:#?}");
}

#[test]
fn upward_import_is_detected_in_each_syntax() {
    let layers = ["cli", "store", "model"];
    for (path, text, expected) in [
        ("src/store/read.rs", "use crate::cli::Cli;", vec!["cli"]),
        (
            "src/store/read.rs",
            "let status = crate::cli::main();",
            vec!["cli"],
        ),
        (
            "src/store/read.rs",
            "use crate::{model::{A, B},\n cli};",
            vec!["cli"],
        ),
        ("src/store/read.rs", "\nuse super::super::cli;", vec!["cli"]),
        ("src/store/mod.rs", "\nuse super::cli;", vec!["cli"]),
        ("src/store/page.html", "{{ crate::cli::NAME }}", vec!["cli"]),
        ("src/store/read.rs", "use crate::{model::{A, cli}};", vec![]),
        ("src/store/read.rs", "\nuse super::cli;", vec![]),
        ("src/store/read.rs", "/// See [`crate::cli`].", vec![]),
    ] {
        let file = SourceFile::new(path, text);
        assert_eq!(find_upward_imports(&file, &layers), expected, "{text}");
    }
}

#[test]
fn platform_code_is_only_in_linux_backend() {
    // A bare `"/proc/"` is a prefix that diagnostics search for in a bot's output.
    let pattern = Regex::new(
        r#"\b(libc|rustix|landlock|seccompiler)(::|;| as )|/proc(/[\w{]|")|\bunsafe\s*(\{|\(|fn|impl|extern|trait)|\bunsafe_code\b"#,
    )
    .unwrap();
    let (backend_files, other_files): (Vec<_>, Vec<_>) = read_source_files()
        .into_iter()
        .partition(|file| file.path.starts_with(LINUX_BACKEND));
    assert!(
        backend_files
            .iter()
            .any(|file| pattern.is_match(&file.code))
    );
    let violations: Vec<_> = other_files
        .iter()
        .filter_map(|file| {
            Some(format!(
                "{} uses {}",
                file.path,
                pattern.find(&file.code)?.as_str()
            ))
        })
        .collect();
    assert!(violations.is_empty(), "{violations:#?}");
}
