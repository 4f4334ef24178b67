//! Creates the recipe of a directory with custom `build` and `run` commands, from a `bot.toml` or a
//! config file.

use std::path::Path;

use itertools::Itertools;

use super::interpreter::is_system_program;
use super::{CommandToken, Recipe};
use crate::build::entry_point::shebang;
use crate::build::error::ToolError;
use crate::build::{Builder, PrepareError, UnplayableReason};
use crate::files::expand_home;
use crate::tools::find_on_path;

pub(super) const SCRIPTED_KIND: &str = "folder";

impl Builder {
    /// Adds the `build` and `run` commands to `recipe`. Both execute in a copy of the bot's
    /// directory. `is_user_command` is true if they come from the user instead of a submitter.
    pub(super) fn create_scripted_recipe(
        &self,
        mut recipe: Recipe,
        build: Option<String>,
        run: &str,
        is_user_command: bool,
    ) -> Result<Recipe, PrepareError> {
        let Some(mut tokens) = shlex::split(run).filter(|tokens| !tokens.is_empty()) else {
            return Err(UnplayableReason::InvalidRunCommand.into());
        };
        let scripts = [build.as_deref().unwrap_or_default(), run];
        // Any token may name a tool that the script calls. A token that names an uninstalled tool
        // may be ordinary text.
        let script_tokens = scripts
            .iter()
            .flat_map(|script| script.split(|c: char| c.is_whitespace() || ";&|()'\"".contains(c)));
        for token in script_tokens.unique() {
            match self.locate_known_tools([token]) {
                Err(PrepareError::Unplayable(UnplayableReason::Tool { tool }))
                    if recipe.files.has_regular_file(Path::new(token))
                        || !self.is_required_tool(token, &tool, run) => {}
                tools => recipe.tools.extend(tools?),
            }
        }
        let program = tokens
            .iter()
            .find(|token| !token.contains('='))
            .unwrap_or(&tokens[0]);
        recipe
            .files
            .make_executable(Path::new(program.trim_start_matches("./")));
        // The kernel processes the `#!` line, and `env` would select the system interpreter unless
        // the tool is added.
        let head = recipe
            .files
            .read_head(Path::new(program.trim_start_matches("./")));
        let head = head.unwrap_or_default();
        if let Some(&name) = shebang::parse_tokens(&head).first()
            && self.languages.find_tool_config(name).is_some()
        {
            recipe.tools.push(self.locate_interpreter(name)?);
        }
        let needs_shell =
            run.contains(['&', '|', ';', '<', '>', '$', '*', '\n']) || tokens[0].contains('=');
        let run = if needs_shell {
            // As without a shell, programs in the bot's directory take precedence over those on
            // `PATH`.
            let script = CommandToken::Script(format!("PATH=.:$PATH; {run}"));
            vec![
                CommandToken::Literal("/bin/sh".into()),
                CommandToken::Literal("-c".into()),
                script,
            ]
        } else {
            let program = self.resolve_run_program(
                &mut recipe,
                &tokens[0],
                build.is_some(),
                is_user_command,
            )?;
            [program]
                .into_iter()
                .chain(tokens.drain(1..).map(CommandToken::Literal))
                .collect()
        };
        Ok(Recipe {
            kind: SCRIPTED_KIND.into(),
            builds_in_source: build.is_some(),
            build,
            run,
            ..recipe
        })
    }

    /// Returns whether `tool_error` for the tool `name`, which the bot's scripts mention, makes the
    /// bot unplayable.
    fn is_required_tool(&self, name: &str, tool_error: &ToolError, run: &str) -> bool {
        if is_system_program(name) {
            // If the tool is installed but broken, the shell would silently run the system program
            // instead.
            return !matches!(tool_error, ToolError::Missing(_));
        }
        // A script with `||` or `if` is assumed to handle a missing interpreter itself.
        let has_fallback = run.contains("||") || run.split_whitespace().contains(&"if");
        let mut programs = run.split([';', '&', '|', '(', '\n']).filter_map(|command| {
            let mut tokens = command.split_whitespace();
            tokens.find(|token| *token != "exec" && !token.contains('='))
        });
        self.languages.find_by_interpreter(name).is_some()
            && !has_fallback
            && programs.contains(&name)
    }

    /// Converts `token`, the program of a `run` command, to a [`CommandToken`]. Adds the tool to
    /// `recipe` if `token` names one that the user specified.
    fn resolve_run_program(
        &self,
        recipe: &mut Recipe,
        token: &str,
        has_build_script: bool,
        is_user_command: bool,
    ) -> Result<CommandToken, PrepareError> {
        if recipe
            .files
            .list_top_level_files()
            .contains(&Path::new(token))
        {
            return Ok(CommandToken::File(String::new(), token.into()));
        }
        let is_bare = !token.contains('/');
        let is_user_tool = if is_bare {
            !has_build_script || find_on_path(token).is_some()
        } else {
            token.starts_with(['/', '~'])
        };
        let mut name = token.to_owned();
        if is_user_command && is_user_tool {
            let tool = self.locate_user_tool(&expand_home(token))?;
            name.clone_from(&tool.name);
            recipe.tools.insert(0, tool);
            recipe.is_program_trusted = true;
        } else {
            self.locate_known_tools([token])?;
        }
        Ok(if is_bare {
            CommandToken::Program(name)
        } else {
            CommandToken::Literal(name)
        })
    }
}
