//! `arena completions` and `arena man`: generate shell completions and the man page from the clap
//! definitions.

use anyhow::Result;
use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::{Cli, CommandStatus, print_data};

/// Print a shell's completion script
#[derive(Args)]
#[command(after_help = "\
Example:
  arena completions bash > ~/.local/share/bash-completion/completions/arena")]
pub struct CompletionsArgs {
    shell: Shell,
}

impl CompletionsArgs {
    pub fn run(self) -> Result<CommandStatus> {
        // `clap_complete` panics on a write error, so the script is generated into a buffer.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "arena", &mut script);
        print_data(|out| Ok(out.write_all(&script)?))
    }
}

/// Print the man page
#[derive(Args)]
#[command(after_help = "\
Example:
  arena man > ~/.local/share/man/man1/arena.1")]
pub struct ManArgs {}

impl ManArgs {
    pub fn run(self) -> Result<CommandStatus> {
        let mut root_command = Cli::command().disable_help_subcommand(true);
        root_command.build();
        print_data(|out| {
            let page = clap_mangen::Man::new(root_command.clone());
            page.render_title(out)?;
            page.render_name_section(out)?;
            page.render_synopsis_section(out)?;
            page.render_extra_section(out)?;
            // Appends the long help of each subcommand as a section of the single man page.
            for command in root_command.get_subcommands_mut() {
                let help = command
                    .render_long_help()
                    .to_string()
                    .replace('\\', "\\e")
                    .replace('\n', "\n\\&");
                writeln!(
                    out,
                    ".SH \"ARENA {}\"\n.nf\n{help}\n.fi",
                    command.get_name().to_uppercase()
                )?;
            }
            Ok(())
        })
    }
}
