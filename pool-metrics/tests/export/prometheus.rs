//! With a real Prometheus.

use std::fs;
use std::net::{SocketAddr, TcpListener};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::replica::{self, Replica};
use crate::support::*;

const CRATE: &str = env!("CARGO_MANIFEST_DIR");

#[test]
#[ignore = "needs promtool"]
fn the_rules_pass_their_tests() {
    let said = succeed(
        Command::new("promtool")
            .args([
                "test",
                "rules",
                "tests/rules/alerts.yml",
                "tests/rules/replicas.yml",
            ])
            .current_dir(CRATE),
    );
    assert!(said.contains("SUCCESS"), "{said}");
}

#[test]
#[ignore = "needs Prometheus"]
fn prometheus_agrees_with_two_loaded_processes_and_answers_every_shipped_query() {
    if is_child() {
        return replica::obey();
    }
    let mut replicas = [Replica::start(), Replica::start()];
    let prometheus = Prometheus::start(&replicas, "500ms");
    eventually("a scrape of each", || {
        prometheus.query("up == 1", None).len() == 2
    });

    replicas[0].order("load 400");
    replicas[1].order("load 1000");
    for replica in &mut replicas {
        let figures = replica.answer();
        compare(&prometheus, &replica.address, &figures);
    }

    // A scrape must end within its interval, and the trouble saturates the CPU.
    drop(prometheus);
    let prometheus = Prometheus::start(&replicas, "3s");
    for (number, replica) in replicas.iter_mut().enumerate() {
        replica.order(&format!("trouble {number}"));
    }
    for query in prometheus
        .rule_queries()
        .into_iter()
        .chain(dashboard_queries())
        .chain([keda_query()])
    {
        let is_number = |series: &Value| series["value"][1] != "NaN";
        eventually(&query, || {
            prometheus.query(&query, None).iter().any(is_number)
        });
    }

    let lanes = prometheus.query(
        r#"count by (lane) (littlepool_lane_queued{pool="flooded"})"#,
        None,
    );
    for name in AWKWARD_NAMES {
        assert!(
            lanes.iter().any(|series| series["metric"]["lane"] == name),
            "{name:?} in {lanes:?}"
        );
    }
}

fn compare(prometheus: &Prometheus, instance: &str, own: &Value) {
    let rate = |name: &str| {
        format!(
            r#"rate(littlepool_{name}{{instance="{instance}",pool="db"}}[{}ms])"#,
            own["milliseconds"]
        )
    };
    let check = |query: String, own_figure: &Value, tolerance: f64| {
        let answer = &prometheus.query(&query, own["end"].as_f64())[0]["value"][1];
        let error =
            answer.as_str().unwrap().parse::<f64>().unwrap() / own_figure.as_f64().unwrap() - 1.0;
        println!("{:+.1}% {query}", error * 100.0);
        assert!(
            error.abs() <= tolerance,
            "{query} is {answer}, and the pool says {own_figure}"
        );
    };
    let ratio = |above, below| format!("{} / {}", rate(above), rate(below));
    check(rate("tasks_accepted_total"), &own["arrival_rate"], 0.05);
    check(rate("task_seconds_total"), &own["mean_in_system"], 0.05);
    check(
        ratio("sojourn_seconds_sum", "sojourn_seconds_count"),
        &own["mean_sojourn"],
        0.05,
    );
    check(
        ratio("busy_seconds_total", "worker_seconds_total"),
        &own["utilization"],
        0.05,
    );
    for times in ["queue_wait", "service_time", "sojourn"] {
        for (share, own_figure) in own[times].as_object().unwrap() {
            // Stalls of a busy machine bunch waits together, and then only the bucket's width binds.
            let tolerance = if times == "service_time" {
                0.10
            } else {
                1.0 / 3.0
            };
            check(
                format!(
                    "histogram_quantile({share}, {})",
                    rate(&format!("{times}_seconds_bucket"))
                ),
                own_figure,
                tolerance,
            );
        }
    }
}

fn dashboard_queries() -> Vec<String> {
    let dashboard: Value = include_str!("../../deploy/grafana.json").parse().unwrap();
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let targets = list(&dashboard["panels"])
        .into_iter()
        .flat_map(|panel| list(&panel["targets"]));
    let mut queries: Vec<_> = targets
        .map(|target| target["expr"].as_str().unwrap().to_owned())
        .collect();
    for variable in list(&dashboard["templating"]["list"]) {
        let arguments = variable["query"]
            .as_str()
            .unwrap()
            .strip_prefix("label_values(");
        queries.extend(arguments.map(|arguments| arguments.rsplit_once(',').unwrap().0.to_owned()));
    }
    assert!(queries.len() > 20);
    let fill_in = |query: String| {
        query
            .replace("$job", "api")
            .replace("$pool", ".*")
            .replace("$__rate_interval", "1m")
    };
    queries.into_iter().map(fill_in).collect()
}

fn keda_query() -> String {
    let manifest = include_str!("../../deploy/keda.yml");
    manifest
        .lines()
        .find_map(|line| line.trim().strip_prefix("query: "))
        .unwrap()
        .to_owned()
}

struct Prometheus {
    _process: Running,
    _directory: TempDir,
    address: SocketAddr,
}

impl Prometheus {
    fn start(replicas: &[Replica], interval: &str) -> Self {
        let directory = tempfile::tempdir().unwrap();
        let targets: Vec<_> = replicas.iter().map(|replica| &replica.address).collect();
        let config = json!({
            "global": { "scrape_interval": interval, "evaluation_interval": "1s" },
            "rule_files": [format!("{CRATE}/deploy/alerts.yml"), format!("{CRATE}/deploy/replicas.yml")],
            "scrape_configs": [{ "job_name": "api", "static_configs": [{ "targets": targets, "labels": { "namespace": "shop" } }] }],
        });
        fs::write(directory.path().join("config.yml"), config.to_string()).unwrap();
        let log = directory.path().join("log");
        let address = TcpListener::bind(ANY_PORT).unwrap().local_addr().unwrap();
        let process = Running::start(
            Command::new("prometheus")
                .args(["--config.file=config.yml", "--storage.tsdb.path=data"])
                .arg(format!("--web.listen-address={address}"))
                .current_dir(directory.path())
                .stderr(fs::File::create(&log).unwrap()),
        );
        eventually("Prometheus to start", || {
            let log = fs::read_to_string(&log).unwrap();
            assert!(!log.to_lowercase().contains("level=error"), "{log}");
            log.contains("ready to receive")
        });
        Self {
            _process: process,
            _directory: directory,
            address,
        }
    }

    fn ask(&self, path: &str) -> Value {
        get(self.address, &format!("/api/v1/{path}"))
            .parse::<Value>()
            .unwrap()["data"]
            .take()
    }

    fn query(&self, query: &str, time: Option<f64>) -> Vec<Value> {
        let query: String = query.bytes().map(|byte| format!("%{byte:02X}")).collect();
        let time = time.map(|time| format!("&time={time}")).unwrap_or_default();
        self.ask(&format!("query?query={query}{time}"))["result"]
            .as_array()
            .unwrap()
            .clone()
    }

    fn rule_queries(&self) -> Vec<String> {
        let rules = self.ask("rules");
        let rules = rules["groups"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|group| group["rules"].as_array().unwrap())
            // Those rules need a whole minute of overload, and then more replicas.
            .filter(|rule| {
                let rule = rule.to_string();
                !rule.contains("replicas:baseline") && !rule.contains("replicas:at_saturation")
            });
        let queries: Vec<_> = rules
            .map(|rule| rule["query"].as_str().unwrap().to_owned())
            .collect();
        assert!(queries.len() >= 16);
        queries
    }
}
