//! Builds the interpreter arguments for a Python entry point that imports from its enclosing
//! package.

use std::path::Path;

use itertools::Itertools;

use super::import_graph::ImportGraph;
use super::is_top_level;
use super::source_scan::parse_python_imports;
use crate::files::{self, BotFiles, get_parent_directory};

/// Runs a module as `__main__`. Its arguments are the directory that contains the package, and the
/// module's dotted name.
const RUN_MODULE_SCRIPT: &str = "import runpy, sys
root, module = sys.argv.pop(1), sys.argv.pop(1)
sys.path[:0] = [root, '/'.join([root] + module.split('.')[:-1])]
runpy.run_module(module, run_name='__main__', alter_sys=True)";

/// Returns whether a Python file in `directory` has a relative import, or an import qualified with
/// the name of `directory`.
pub fn is_package(directory: &Path, files: &BotFiles) -> bool {
    let name = files::get_file_stem(directory);
    let same_name_path = directory.join(&name);
    let has_same_name_module = files.has_regular_file(&same_name_path.with_extension("py"))
        || files
            .iter_regular_files()
            .any(|path| path.starts_with(&same_name_path));
    let mut python_files = files.iter_regular_files().filter(|path| {
        get_parent_directory(path) == directory && files::get_lowercase_extension(path) == "py"
    });
    python_files.any(|path| {
        let text = files.read_text(path).unwrap_or_default();
        parse_python_imports(&text).any(|import| {
            let top_level_name = import.module.split('.').next().unwrap_or_default();
            top_level_name.is_empty() || (top_level_name == name && !has_same_name_module)
        })
    })
}

/// Returns the interpreter arguments that run `entry` as a module, or `None` if its imports resolve
/// when it is run as a script.
pub fn build_module_arguments(entry: &Path, graph: &ImportGraph) -> Option<Vec<String>> {
    let source = graph.get_source(entry).filter(|_| !is_top_level(entry))?;
    let directory = get_parent_directory(entry);
    let program_sources = [source].into_iter().chain(graph.list_dependencies(entry));
    let imports = program_sources
        .filter(|file| get_parent_directory(&file.path) == directory)
        .flat_map(|file| parse_python_imports(&file.scan.code));
    let roots =
        imports.filter_map(|import| find_import_root(&import.module, directory, graph.files));
    let root = roots.min_by_key(|root| root.components().count())?;
    let module = entry.strip_prefix(root).ok()?.with_extension("");
    let module = module.iter().map(|part| part.to_string_lossy()).join(".");
    let root = Path::new(".").join(root).to_string_lossy().into_owned();
    Some(vec!["-c".into(), RUN_MODULE_SCRIPT.into(), root, module])
}

/// Returns the proper ancestor of `directory` that must be on `sys.path` to import `module`, if
/// there is one.
fn find_import_root<'a>(module: &str, directory: &'a Path, files: &BotFiles) -> Option<&'a Path> {
    let dot_count = module.len() - module.trim_start_matches('.').len();
    if dot_count > 0 {
        return directory.ancestors().nth(dot_count);
    }
    let top_level_name = module.split('.').next()?;
    let import_root = directory.ancestors().find(|ancestor| {
        let module_path = ancestor.join(top_level_name);
        let is_module_source = |path: &Path| {
            path.starts_with(&module_path) && files::get_lowercase_extension(path) == "py"
        };
        files.has_regular_file(&module_path.with_extension("py"))
            || files.iter_regular_files().any(is_module_source)
    });
    import_root.filter(|import_root| *import_root != directory)
}
