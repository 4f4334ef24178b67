//! Configs, input files and command-line conventions.

mod config;
mod conventions;
mod debug_log;
mod input_files;
mod manual;
