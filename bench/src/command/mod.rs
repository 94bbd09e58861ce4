//! The command line.

mod bench;
mod conclusion;
mod demo;
mod fixed_pool;
mod headroom;
mod kind_summary;
mod metrics;
mod mix;
mod plan;
mod policy;
mod replay;
mod results;
mod scenario;
mod simulate;
mod simulation;
mod source;
mod summary;
mod sweep;

use anyhow::Result;
use clap::{Parser, Subcommand};

/// Watch, test and plan a thread pool that sizes itself. With no command, it runs the demo.
#[derive(Debug, Parser)]
#[command(name = "littlepool", version, args_conflicts_with_subcommands = true)]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    demo: demo::Args,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Watch a pool follow a load that rises and falls, and serve its metrics
    Demo(demo::Args),
    /// Play a trace or a scenario on a live pool
    #[command(allow_negative_numbers = true)]
    Replay(replay::Args),
    /// Compare policies on a trace or a scenario, on virtual time
    #[command(allow_negative_numbers = true)]
    Simulate(simulate::Args),
    /// Work out how many workers or nodes a load needs
    #[command(allow_negative_numbers = true)]
    Plan(plan::Args),
    /// Check sizing live on the scenarios, beside tokio's spawn_blocking
    #[command(allow_negative_numbers = true)]
    Bench(bench::Args),
}

impl Cli {
    /// Does what the command line asks.
    pub fn run(self) -> Result<()> {
        match self.command.unwrap_or(Command::Demo(self.demo)) {
            Command::Demo(args) => demo::run(&args),
            Command::Replay(args) => replay::run(&args),
            Command::Simulate(args) => simulate::run(&args),
            Command::Plan(args) => plan::run(&args),
            Command::Bench(args) => bench::run(&args),
        }
    }
}
