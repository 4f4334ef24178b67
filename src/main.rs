//! The `arena` executable.

use std::process::ExitCode;

fn main() -> ExitCode {
    cfg_select! {
        all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")) => {
            bot_arena::main()
        }
        _ => {
            compile_error!("arena runs only on Linux, on x86-64 or ARM64. On Windows use WSL 2; on macOS, a Linux VM.")
        }
    }
}
