//! The replica rules in a loop with Prometheus and Kubernetes's own autoscaler, all on loopback.

mod cluster;
mod dependency;
mod http;
mod keda;
mod kubelet;
mod load;
mod phases;
mod process;
mod prometheus;
mod replica;
mod system;

use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Parser;

/// Checks that replicas rise with load, hold at a saturated dependency, and fall afterwards.
///
/// It needs etcd, kube-apiserver, kube-controller-manager, kubectl and prometheus on PATH.
#[derive(Parser)]
struct Args {
    /// Divides every interval of the rules, Prometheus and the autoscaler.
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=5))]
    speed: u32,
    /// Requests a second at the peak. A replica can serve 80.
    #[arg(long, default_value_t = 500, value_parser = clap::value_parser!(u32).range(100..=600))]
    peak: u32,
    /// The folder with replicas.yml and keda.yml.
    #[arg(long, default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../pool-metrics/deploy"))]
    deploy: PathBuf,
    /// Runs as a pod that calls the dependency at this address.
    #[arg(long, hide = true)]
    replica: Option<SocketAddr>,
}

fn main() -> Result<()> {
    let args = Args::parse();
    if let Some(dependency) = args.replica {
        return replica::serve(dependency);
    }
    let folder = tempfile::tempdir()?;
    let outcome = system::System::start(folder.path(), &args.deploy, args.speed)
        .and_then(|mut system| phases::run(&mut system, args.peak));
    outcome.with_context(|| format!("the servers' logs are in {}", folder.keep().display()))
}
