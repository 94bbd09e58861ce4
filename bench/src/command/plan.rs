//! `littlepool plan`: sizes from the M/M/s formulas, with nothing run.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::ArgGroup;
use littlepool::queueing::Mms;
use serde::Serialize;

use crate::figures::{self, millis, number, percent};
use crate::{flags, output};

const SHARE_IN_TIME: f64 = 0.99;
const SECONDS_IN_A_DAY: f64 = 86_400.0;
const MOST_ROWS_BEFORE_CHOICE: usize = 20;

#[derive(Debug, clap::Args)]
#[command(group(ArgGroup::new("demand").required(true).args(["rate", "daily_requests"])))]
#[command(group(ArgGroup::new("supply").required(true).multiple(true).args(["service", "node_capacity"])))]
pub struct Args {
    /// Tasks a second
    #[arg(long, value_name = "N", value_parser = flags::positive_number)]
    rate: Option<f64>,
    /// The mean length of a task, such as 20ms
    #[arg(long, value_name = "TIME", value_parser = flags::positive_time)]
    service: Option<Duration>,
    /// The time within which 99% of tasks should start
    #[arg(long, value_name = "TIME", default_value = "10ms", value_parser = flags::time)]
    target: Duration,
    /// Requests a day, in place of --rate: plans for the day's peak
    #[arg(long, value_name = "N", value_parser = flags::positive_number)]
    daily_requests: Option<f64>,
    /// Requests a second that one node can serve
    #[arg(long, value_name = "N", value_parser = flags::positive_number)]
    node_capacity: Option<f64>,
    /// The share of a day's requests that come in its peak
    #[arg(long, value_name = "SHARE", default_value = "80%", conflicts_with = "rate", value_parser = flags::share)]
    peak_traffic: f64,
    /// The share of a day that its peak lasts
    #[arg(long, value_name = "SHARE", default_value = "20%", conflicts_with = "rate", value_parser = flags::share)]
    peak_time: f64,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Debug, Serialize)]
struct Plan {
    rate: f64,
    service_ms: f64,
    target_ms: f64,
    offered_load: f64,
    /// The fewest that meet the target.
    workers: usize,
    /// The fewest whose capacity covers the rate.
    #[serde(skip_serializing_if = "Option::is_none")]
    nodes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    nodes_for_target: Option<u64>,
    sizes: Vec<Size>,
}

#[derive(Debug, Serialize)]
struct Size {
    workers: usize,
    utilization: f64,
    wait_probability: f64,
    mean_queued: f64,
    wait_mean_ms: f64,
    wait_p99_ms: f64,
    mean_in_system: f64,
}

pub fn run(args: &Args) -> Result<()> {
    let plan = Plan::new(args)?;
    if args.json {
        output::json(&plan)
    } else {
        output::line(plan.describe(args))
    }
}

impl Plan {
    fn new(args: &Args) -> Result<Self> {
        ensure!(
            args.peak_traffic >= args.peak_time,
            "--peak-traffic is below --peak-time, so the peak would be the quiet part of the day"
        );
        let peak = |daily| daily * args.peak_traffic / (SECONDS_IN_A_DAY * args.peak_time);
        let rate = args
            .rate
            .or(args.daily_requests.map(peak))
            .context("pass --rate")?;
        // Without a task length, a node is taken to serve one request at a time.
        let service_rate = args.service.map(|service| service.as_secs_f64().recip());
        let service_rate = service_rate
            .or(args.node_capacity)
            .context("pass --service")?;
        let workers =
            Mms::fewest_servers(rate, service_rate, args.target.as_secs_f64(), SHARE_IN_TIME)?;

        let offered_load = rate / service_rate;
        let fewest_stable = offered_load as usize + 1;
        let step = (workers - fewest_stable)
            .div_ceil(MOST_ROWS_BEFORE_CHOICE)
            .max(1);
        let first = workers - (workers - fewest_stable) / step * step;
        let sizes = (first..=workers + 3 * step).step_by(step);
        let nodes_for = |rate: f64| args.node_capacity.map(|each| whole_units(rate / each));
        Ok(Self {
            rate,
            service_ms: 1e3 / service_rate,
            target_ms: millis(args.target),
            offered_load,
            workers,
            nodes: nodes_for(rate),
            nodes_for_target: nodes_for(workers as f64 * service_rate),
            sizes: sizes
                .map(|size| Size::new(rate, service_rate, size))
                .collect::<Result<_>>()?,
        })
    }

    fn describe(&self, args: &Args) -> String {
        let (rate, target) = (number(self.rate), figures::time(args.target));
        let servers = if args.service.is_some() {
            "workers"
        } else {
            "nodes"
        };
        let mut lines = Vec::new();
        if let Some(daily) = args.daily_requests {
            lines.push(format!(
                "{} requests a day, {}% of them in {}% of the time: {rate}/s at peak.",
                number(daily),
                (args.peak_traffic * 1e4).round() / 100.0,
                (args.peak_time * 1e4).round() / 100.0,
            ));
        }
        lines.push(match args.service {
            Some(service) => format!(
                "{rate}/s of {} tasks keep {} workers busy.\n",
                figures::time(service),
                number(self.offered_load)
            ),
            None => {
                "Without --service, a node is taken to serve one request at a time.\n".to_owned()
            }
        });

        let header = [
            servers,
            "utilization",
            "P(wait)",
            "Lq",
            "Wq (ms)",
            "p99 wait (ms)",
            "L",
        ];
        let mut rows = vec![header.map(str::to_owned).to_vec()];
        rows.extend(
            self.sizes
                .iter()
                .map(|size| size.row(size.workers == self.workers)),
        );
        lines.push(figures::table(&rows, 0));
        lines.push(format!(
            "\nChoose {} {servers}: the fewest with which 99% of tasks start within {target}.",
            self.workers
        ));
        if let (Some(each), Some(nodes), Some(needed)) =
            (args.node_capacity, self.nodes, self.nodes_for_target)
        {
            lines.push(format!(
                "At {}/s a node, capacity alone needs {nodes} nodes and the wait target needs {needed}.",
                number(each)
            ));
        }
        lines.join("\n")
    }
}

/// Rounds up, but not for a rounding error.
fn whole_units(amount: f64) -> u64 {
    (amount * (1.0 - 1e-12)).ceil() as u64
}

impl Size {
    fn new(rate: f64, service_rate: f64, workers: usize) -> Result<Self> {
        let model = Mms::new(rate, service_rate, workers)?;
        Ok(Self {
            workers,
            utilization: model.utilization(),
            wait_probability: model.wait_probability(),
            mean_queued: model.mean_queued(),
            wait_mean_ms: model.mean_wait() * 1e3,
            wait_p99_ms: model.wait_quantile(SHARE_IN_TIME)? * 1e3,
            mean_in_system: model.mean_in_system(),
        })
    }

    fn row(&self, is_chosen: bool) -> Vec<String> {
        let figures = [
            self.wait_probability,
            self.mean_queued,
            self.wait_mean_ms,
            self.wait_p99_ms,
            self.mean_in_system,
        ];
        let mut row = vec![self.workers.to_string(), percent(self.utilization)];
        row.extend(figures.map(number));
        row.extend(is_chosen.then(|| "<- choose".to_owned()));
        row
    }
}
