//! Selects the interpreter that a source file's `#!` line names. No other interpreter is
//! substituted for it.

use std::path::Path;
use std::sync::Arc;

use super::{CommandToken, Recipe};
use crate::build::entry_point::shebang;
use crate::build::error::ToolError;
use crate::build::toolchain::Toolchain;
use crate::build::{Builder, PrepareError, UnplayableReason};
use crate::tools::{find_on_path, list_system_directories};

/// Interpreter names that select the language's default interpreter.
const GENERIC_NAMES: [&str; 3] = ["python", "sh", "nodejs"];
/// Runtimes with their own APIs, whose TypeScript programs fail if they are transpiled for Node.
const TYPESCRIPT_RUNTIMES: [&str; 2] = ["deno", "bun"];

impl Builder {
    /// Creates the recipe of the source file `name`. `language` is the language of its extension,
    /// and `head` is the start of its content.
    pub(super) fn create_source_recipe(
        &self,
        recipe: Recipe,
        language: &str,
        name: &Path,
        head: &str,
    ) -> Result<Recipe, PrepareError> {
        let Some(program) = shebang::find_program_name(head, &self.languages) else {
            return self.create_language_recipe(recipe, language);
        };
        let run = &self.languages.languages[language].run;
        let is_compiled = run.iter().any(|token| token.contains("{out}"));
        match self.languages.find_by_interpreter(&program) {
            _ if is_compiled && !TYPESCRIPT_RUNTIMES.contains(&&*program) => {
                self.create_language_recipe(recipe, language)
            }
            None => self.create_script_recipe(recipe, name, head),
            // Scripts in other languages often have a shell extension, so the `#!` line takes
            // precedence.
            Some(requested) if language == "shell" || requested.starts_with(language) => {
                self.create_interpreter_recipe(recipe, requested, &program)
            }
            Some(_) => self.create_language_recipe(recipe, language),
        }
    }

    /// Creates the recipe of `language`, with `program` replacing its default interpreter.
    fn create_interpreter_recipe(
        &self,
        recipe: Recipe,
        language: &str,
        program: &str,
    ) -> Result<Recipe, PrepareError> {
        if GENERIC_NAMES.contains(&program) {
            return self.create_language_recipe(recipe, language);
        }
        let interpreter = self.locate_interpreter(program)?;
        let is_python_2 = language == "python" && interpreter.version.starts_with("2.");
        let language = if is_python_2 { "python2" } else { language };
        let recipe = self.create_recipe_with_interpreter(recipe, language, Some(interpreter))?;
        Ok(Recipe {
            fallback_language: None,
            ..recipe
        })
    }

    /// Creates the recipe of the executable file `name`, which is run through the `#!` line in
    /// `head` if there is one.
    pub(super) fn create_script_recipe(
        &self,
        mut recipe: Recipe,
        name: &Path,
        head: &str,
    ) -> Result<Recipe, PrepareError> {
        let tokens = shebang::parse_tokens(head);
        let mut run: Vec<CommandToken> = tokens
            .iter()
            .map(|&token| CommandToken::Literal(token.into()))
            .collect();
        // The interpreter's absolute path may exist only on the author's machine. In that case, use
        // its file name.
        let bare_name = tokens
            .first()
            .and_then(|token| match token.rsplit_once('/') {
                None => Some(*token),
                Some((_, bare_name)) => {
                    (token.starts_with('/') && !Path::new(token).exists()).then_some(bare_name)
                }
            });
        match bare_name {
            None => {}
            // `python` does not specify a version, so the script's syntax determines it.
            Some("python") if find_on_path("python").is_none() => {
                let mut recipe = self.create_language_recipe(recipe, "python")?;
                recipe.run.splice(1..1, run.drain(1..));
                return Ok(recipe);
            }
            Some(program) if self.languages.find_tool_config(program).is_some() => {
                let interpreter = self.locate_interpreter(program)?;
                run[0] = CommandToken::Literal(interpreter.name.clone());
                recipe.tools = vec![interpreter];
            }
            Some(program) if is_system_program(program) => {
                run[0] = CommandToken::Literal(program.into())
            }
            Some(program) => {
                return Err(create_interpreter_error(match find_on_path(program) {
                    Some(path) => ToolError::NotInTable(path),
                    None => ToolError::Missing(program.into()),
                }));
            }
        }
        run.push(CommandToken::File(String::new(), name.to_owned()));
        recipe.files.make_executable(name);
        let language = shebang::detect_language(head, &self.languages);
        Ok(Recipe {
            kind: language.unwrap_or("executable").into(),
            run,
            ..recipe
        })
    }

    /// Locates `program`, a tool of the language table that a `#!` line names.
    pub(super) fn locate_interpreter(&self, program: &str) -> Result<Arc<Toolchain>, PrepareError> {
        let locate = |name: &str| {
            let tool_config = self.languages.find_tool_config(name).unwrap_or_default();
            self.toolchains.get_or_locate(name, tool_config)
        };
        let version = program.strip_prefix("python").unwrap_or_default();
        let has_version = |tool: &Arc<Toolchain>| {
            let prefix = format!("{}.", version.trim_end_matches('t'));
            version.is_empty() || tool.version.lines().any(|line| line.starts_with(&prefix))
        };
        // `python3` is the same program as `python3.12` if it reports that version.
        if let Some((major, _)) = version.split_once('.')
            && !version.ends_with('t')
            && find_on_path(program).is_none()
            && let Some(tool) = locate(&format!("python{major}")).ok().filter(has_version)
        {
            return Ok(tool);
        }
        let tool_error = match locate(program).map_err(PrepareError::from) {
            Ok(tool) if has_version(&tool) => return Ok(tool),
            Ok(tool) => ToolError::WrongVersion {
                name: program.into(),
                version: tool.version.split_whitespace().take(1).collect(),
            },
            Err(PrepareError::Unplayable(UnplayableReason::Tool { tool })) => tool,
            Err(error) => return Err(error),
        };
        Err(create_interpreter_error(tool_error))
    }
}

fn create_interpreter_error(tool_error: ToolError) -> PrepareError {
    let tool = ToolError::ShebangInterpreter(Box::new(tool_error));
    UnplayableReason::Tool { tool }.into()
}

/// Returns whether `name` is a program on the default `PATH` of every bot, without an added
/// toolchain.
pub(super) fn is_system_program(name: &str) -> bool {
    list_system_directories().any(|directory| directory.join(name).is_file())
}
