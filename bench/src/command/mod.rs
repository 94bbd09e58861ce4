//! The command line.

mod plan;

use anyhow::Result;
use clap::{Parser, Subcommand};

/// Watch, test and plan a thread pool that sizes itself.
#[derive(Debug, Parser)]
#[command(name = "littlepool", version)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Work out how many workers or nodes a load needs
    #[command(allow_negative_numbers = true)]
    Plan(plan::Args),
}

impl Cli {
    /// Does what the command line asks.
    pub fn run(self) -> Result<()> {
        match self.command {
            Command::Plan(args) => plan::run(&args),
        }
    }
}
