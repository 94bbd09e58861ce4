//! The whole loop: pods, Prometheus, the rules, the metric, the autoscaler, and pods again.

use std::fmt;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::cluster::Cluster;
use crate::dependency::Dependency;
use crate::keda::Keda;
use crate::kubelet::Kubelet;
use crate::load::Load;
use crate::prometheus::Prometheus;

const SYNC_EVERY: Duration = Duration::from_secs(1);

pub struct System {
    pub load: Load,
    kubelet: Kubelet,
    pub dependency: Dependency,
    prometheus: Prometheus,
    keda: Keda,
    pub cluster: Cluster,
    speed: u32,
    began: Instant,
}

/// Rates and shares are of the last minute.
pub struct Sample {
    /// Multiplied by the speed, as the rules and the autoscaler see it.
    pub time: Duration,
    pub replicas: u64,
    pub pods: usize,
    pub wanted: f64,
    pub served: f64,
    pub refused: f64,
    pub late_share: f64,
    pub run_seconds: f64,
    pub at_maximum: f64,
    pub at_downstream: f64,
}

impl System {
    pub fn start(folder: &Path, deploy: &Path, speed: u32) -> Result<Self> {
        let prometheus = Prometheus::start(folder, &deploy.join("replicas.yml"), speed)?;
        let cluster = Cluster::start(folder, speed)?;
        let keda = Keda::start(folder, &deploy.join("keda.yml"), &cluster.api, speed)?;
        let dependency = Dependency::start()?;
        let kubelet = Kubelet::new(dependency.address);
        Ok(Self {
            load: Load::start(kubelet.service.clone()),
            kubelet,
            dependency,
            prometheus,
            keda,
            cluster,
            speed,
            began: Instant::now(),
        })
    }

    pub fn time(&self) -> Duration {
        self.began.elapsed() * self.speed
    }

    /// Keeps the stand-ins working for `length`, and then measures.
    pub fn advance(&mut self, length: Duration) -> Result<Sample> {
        let until = self.time() + length;
        while self.time() < until {
            std::thread::sleep(SYNC_EVERY);
            self.kubelet.sync(&self.cluster.api)?;
            self.prometheus.scrape(self.kubelet.targets())?;
            if let Some(wanted) = self.prometheus.query(&self.keda.query)? {
                self.keda.serve(&self.cluster.api, wanted)?;
            }
        }
        let value = |query: &str| anyhow::Ok(self.prometheus.query(query)?.unwrap_or(f64::NAN));
        let rate = |counter| value(&format!("sum(rate(littlepool_{counter}_total[1m]))"));
        let at = |limit| value(&format!("sum(littlepool_limit{{limit=\"{limit}\"}})"));
        Ok(Sample {
            time: self.time(),
            replicas: self.cluster.replicas()?,
            pods: self.kubelet.targets().len(),
            wanted: value(&self.keda.query)?,
            served: rate("tasks_completed")?,
            refused: rate("tasks_rejected")?,
            late_share: rate("runs_over_target")? / rate("runs")?,
            run_seconds: rate("busy_seconds")? / rate("runs")?,
            at_maximum: at("maximum")?,
            at_downstream: at("downstream")?,
        })
    }
}

impl Sample {
    pub const HEADER: &str = "    time  replicas  pods  wanted  served/s  refused/s    late  run time  at maximum  at downstream";

    pub fn holds_target(&self) -> bool {
        self.late_share <= 0.01 && self.refused == 0.0
    }
}

impl fmt::Display for Sample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:6} s {:9} {:5} {:7} {:9.0} {:10.0} {:6.1}% {:7.2} s {:11} {:14}",
            self.time.as_secs(),
            self.replicas,
            self.pods,
            self.wanted,
            self.served,
            self.refused,
            100.0 * self.late_share,
            self.run_seconds,
            self.at_maximum,
            self.at_downstream,
        )
    }
}
