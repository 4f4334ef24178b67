//! `arena serve`: binds the listening socket and starts the HTTP server for the live report.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use clap::Args;

use super::results_args::ResultsArgs;
use super::{CommandStatus, event, print_data, print_message};
use crate::config::event_flags::list_settings_flags;
use crate::model::quote_text;
use crate::process::interrupt::Interrupt;
use crate::report::terminal::events;
use crate::web::pages::Snapshot;
use crate::web::{self, AllowedHosts, FileWatcher, ResultsSource};

/// Show the report as a live page, with every run and its replay
#[derive(Args)]
#[command(after_help = "\
Examples:
  arena serve
  arena serve results/maze.db --port 9000
  arena serve --host 0.0.0.0 --allow-host teacher.example.org")]
pub struct ServeArgs {
    #[command(flatten)]
    results_args: ResultsArgs,
    /// The port to listen on; 0 picks a free one
    #[arg(long, value_name = "N", default_value_t = 8040)]
    port: u16,
    /// The address to listen on; other machines need no password
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1")]
    host: String,
    /// Also answer under this host name; may be repeated
    #[arg(long, value_name = "NAME", value_parser = web::parse_host_name)]
    allow_host: Vec<String>,
}

impl ServeArgs {
    pub fn run(self) -> Result<CommandStatus> {
        let listener = self.bind_listener()?;
        let mut address = listener.local_addr()?;
        if !address.ip().to_canonical().is_loopback() {
            print_message(
                "Warning: there is no password. Anyone who can reach this port from another machine sees every run, \
                 what the bots printed, and the seeds, from which the courses can be made.",
            );
        }
        if address.ip().is_unspecified() {
            address.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        let hosts = AllowedHosts::new(self.allow_host.into_iter().chain([self.host]));
        let watcher = FileWatcher::start(self.results_args)?;
        let interrupt = Interrupt::install_handlers()?;
        print_data(|out| Ok(writeln!(out, "http://{address}/")?))?;
        print_message(&format!(
            "{} Ctrl-C stops.",
            watcher.get_latest_state().format_status()
        ));
        web::run_server(listener, hosts, watcher, interrupt)?;
        Ok(CommandStatus::Interrupted)
    }

    fn bind_listener(&self) -> Result<TcpListener> {
        let (host, port) = (self.host.trim_matches(['[', ']']), self.port);
        TcpListener::bind((host, port)).map_err(|error| match error.kind() {
            ErrorKind::AddrInUse => anyhow!(
                "port {port} is in use; choose another with --port, or pass --port 0 for a free one"
            ),
            ErrorKind::PermissionDenied => {
                anyhow!(
                    "permission to listen on port {port} was denied; choose a --port from 1024 up"
                )
            }
            _ => anyhow!(
                "cannot listen on {}: {error}; --host takes an address of this machine",
                quote_text(host)
            ),
        })
    }
}

impl ResultsSource for ResultsArgs {
    fn find_path(&self) -> Option<PathBuf> {
        self.find_results_path()
    }

    fn read_snapshot(&self, file: &Path) -> Result<Snapshot> {
        let mut results = self.open_file(file)?;
        results.store.use_short_pages();
        let (results, pending_bot_names) = match self.event {
            None => results.select_last_complete_event()?,
            Some(_) => (results, Vec::new()),
        };
        let description = events::describe_selected_event(&results, list_settings_flags);
        let reproduction_flags = event::build_reproduction_flags(&results.event);
        Snapshot::from_results(results, description, pending_bot_names, reproduction_flags)
    }
}
