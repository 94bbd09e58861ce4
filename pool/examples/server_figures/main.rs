//! Measures an axum service under wrk, on `tokio::task::spawn_blocking` and on littlepool.
//!
//! It needs Linux and `wrk`. The arguments are the seconds of each run and the number of rounds.

mod service;

use std::io::{BufRead, BufReader};
use std::num::NonZero;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use anyhow::{Context, bail, ensure};

use self::service::SETUPS;

const SCRIPT: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/examples/server_figures/report.lua"
);

/// Each route, and its connections' pause between requests in milliseconds.
const ROUTES: [(&str, u32); 3] = [("cpu", 0), ("blocking", 0), ("health", 10)];

/// The connections to each route.
const LOADS: [(&str, [u32; 3]); 2] = [("Light load", [1, 16, 4]), ("Overload", [400, 16, 4])];

const COLUMNS: [&str; 8] = [
    "CPU req/s",
    "CPU p99 ms",
    "Blocking req/s",
    "Blocking p99 ms",
    "Health req/s",
    "Health p99 ms",
    "Peak threads",
    "Peak MiB",
];

/// A process of its own, so that its threads and memory are the setup's alone.
struct Server(Child);

impl Server {
    fn start(setup: &str) -> anyhow::Result<(Self, String)> {
        let mut server = Self(
            Command::new(env::current_exe()?)
                .args(["serve", setup])
                .stdout(Stdio::piped())
                .spawn()?,
        );
        let address = server
            .0
            .stdout
            .take()
            .and_then(|output| BufReader::new(output).lines().next());
        Ok((server, address.context("the server did not start")??))
    }

    fn status(&self, field: &str) -> anyhow::Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.0.id()))?;
        let value = status
            .lines()
            .find_map(|line| line.strip_prefix(field)?.split_whitespace().next());
        Ok(value
            .with_context(|| format!("the server has no {field}"))?
            .parse()?)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

/// One figure for each of [`COLUMNS`].
fn measure(setup: &str, connections: [u32; 3], seconds: u32) -> anyhow::Result<Vec<f64>> {
    let (server, address) = Server::start(setup)?;
    let mut clients = Vec::new();
    for ((route, pause), connections) in ROUTES.into_iter().zip(connections) {
        let mut wrk = Command::new("wrk");
        wrk.args([
            "-t1",
            &format!("-c{connections}"),
            &format!("-d{seconds}"),
            "--timeout",
            "60",
            "-s",
            SCRIPT,
        ]);
        wrk.args([format!("{address}/{route}"), pause.to_string()]);
        clients.push(
            wrk.stdout(Stdio::piped())
                .spawn()
                .context("could not run wrk")?,
        );
    }
    let mut threads = 0.0_f64;
    while clients[0].try_wait()?.is_none() {
        threads = threads.max(server.status("Threads:")?);
        thread::sleep(Duration::from_millis(50));
    }
    let mut figures = Vec::new();
    for client in clients {
        let output = String::from_utf8(client.wait_with_output()?.stdout)?;
        let report: Vec<f64> = output
            .lines()
            .last()
            .unwrap_or_default()
            .split(' ')
            .flat_map(str::parse)
            .collect();
        let [rate, p99, errors] = report[..] else {
            bail!("wrk gave no report: {output}")
        };
        ensure!(errors == 0.0, "{errors} requests failed: {output}");
        figures.extend([rate, p99]);
    }
    figures.extend([threads, server.status("VmHWM:")? / 1024.0]);
    Ok(figures)
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn compare(seconds: NonZero<u32>, rounds: NonZero<u32>) -> anyhow::Result<()> {
    for (load, connections) in LOADS {
        // The setups take turns, so that a slow spell of the machine falls on all of them.
        let mut runs = SETUPS.map(|_| Vec::new());
        for _ in 0..rounds.get() {
            for (setup, runs) in SETUPS.iter().zip(&mut runs) {
                let figures = measure(setup, connections, seconds.get())?;
                eprintln!("{load}, {setup}: {figures:.1?}");
                runs.push(figures);
            }
        }
        println!(
            "{load}\n\n| | {} |\n|---{}|",
            SETUPS.join(" | "),
            "|--:".repeat(SETUPS.len())
        );
        for (column, title) in COLUMNS.iter().enumerate() {
            let digits = usize::from(title.ends_with("ms") || title.ends_with("MiB"));
            let cells = runs
                .each_ref()
                .map(|runs| format!("{:.digits$}", median(runs.iter().map(|run| run[column]))));
            println!("| {title} | {} |", cells.join(" | "));
        }
        println!();
    }
    Ok(())
}

fn main() -> anyhow::Result<()> {
    const USAGE: &str = "usage: server_figures SECONDS ROUNDS";
    match &env::args().skip(1).collect::<Vec<_>>()[..] {
        [command, setup] if command == "serve" => service::serve(setup),
        [seconds, rounds] => compare(
            seconds.parse().context(USAGE)?,
            rounds.parse().context(USAGE)?,
        ),
        _ => bail!(USAGE),
    }
}
