//! The command line.

mod bench;
mod conclusion;
mod demo;
mod diagnosis;
mod fixed_pool;
mod headroom;
mod kind_summary;
mod metrics;
mod mix;
mod plan;
mod policy;
mod replay;
mod results;
mod run;
mod scenario;
mod simulate;
mod simulation;
mod source;
mod summary;
mod sweep;

use anyhow::Result;
use clap::{Parser, Subcommand};

/// The end of `--help`, from files in `help`, with a blank line between them.
macro_rules! reference {
    ($first:literal $(, $later:literal)*) => {
        concat!(
            include_str!(concat!("help/", $first, ".txt")),
            $("\n", include_str!(concat!("help/", $later, ".txt")),)*
        )
    };
}

/// Watch, test and plan a thread pool that sizes itself. With no command, it runs the demo.
#[derive(Debug, Parser)]
#[command(name = "littlepool", version, args_conflicts_with_subcommands = true)]
#[command(after_help = reference!("general"))]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    demo: demo::Args,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Watch one pool run three kinds of work, one of which overloads its dependency
    #[command(after_help = reference!("demo"))]
    Demo(demo::Args),
    /// Play a trace or a scenario on a live pool
    #[command(allow_negative_numbers = true)]
    #[command(after_long_help = reference!("traces", "results", "replay"))]
    Replay(replay::Args),
    /// Compare policies on a trace or a scenario, on virtual time
    #[command(allow_negative_numbers = true)]
    #[command(after_long_help = reference!("traces", "results", "simulate"))]
    Simulate(simulate::Args),
    /// Work out how many workers or nodes a load needs
    #[command(allow_negative_numbers = true)]
    #[command(after_help = reference!("plan"))]
    Plan(plan::Args),
    /// Check sizing live on the scenarios, beside tokio's spawn_blocking
    #[command(allow_negative_numbers = true)]
    #[command(after_long_help = reference!("bench"))]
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
