//! The `littlepool` command.

use std::process::ExitCode;

use clap::Parser;
use littlepool_bench::command::Cli;
use littlepool_bench::output;

fn main() -> ExitCode {
    match Cli::parse().run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            output::aside(format_args!("error: {error:#}"));
            ExitCode::FAILURE
        }
    }
}
