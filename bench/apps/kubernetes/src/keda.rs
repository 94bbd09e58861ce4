//! Stands in for KEDA: makes an autoscaler from `keda.yml`, and serves its query as an external metric.
//!
//! The metric is a custom resource in the external metrics API's own group. The API server lists it
//! in the form that the autoscaler reads, so no second HTTPS server is needed.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::cluster::NAMESPACE;
use crate::http::Client;
use crate::process::{cannot_run, command};

const GROUP: &str = "external.metrics.k8s.io";
const METRIC: &str = "wanted";

pub struct Keda {
    pub query: String,
    served: Option<f64>,
}

impl Keda {
    pub fn start(folder: &Path, manifest: &Path, api: &Client, speed: u32) -> Result<Self> {
        let mut scaled_object = read_yaml(folder, manifest)?;
        let spec = scaled_object["spec"].take();
        let mut triggers = spec["triggers"].as_array().into_iter().flatten();
        let trigger = triggers.find(|trigger| trigger["type"] == "prometheus");
        let trigger = trigger.context("keda.yml has no Prometheus trigger")?;
        let query = trigger["metadata"]["query"].as_str();
        let query = query.context("keda.yml has no query")?.to_owned();

        let mut behavior = spec["advanced"]["horizontalPodAutoscalerConfig"]["behavior"].clone();
        for direction in ["scaleUp", "scaleDown"] {
            let window = &mut behavior[direction]["stabilizationWindowSeconds"];
            *window = json!(window.as_u64().map(|seconds| seconds / u64::from(speed)));
        }
        let autoscaler = json!({
            "metadata": scaled_object["metadata"],
            "spec": {
                "scaleTargetRef": { "apiVersion": "apps/v1", "kind": "Deployment", "name": spec["scaleTargetRef"]["name"] },
                "minReplicas": spec["minReplicaCount"],
                "maxReplicas": spec["maxReplicaCount"],
                "behavior": behavior,
                "metrics": [{ "type": "External", "external": {
                    "metric": { "name": METRIC },
                    "target": { "type": trigger["metricType"], "averageValue": trigger["metadata"]["threshold"] },
                } }],
            },
        });
        define_metric(api)?;
        let path = format!("/apis/autoscaling/v2/namespaces/{NAMESPACE}/horizontalpodautoscalers");
        api.post(&path, &autoscaler)?;
        Ok(Self {
            query,
            served: None,
        })
    }

    /// Until the first value the autoscaler gets an error, and keeps its count.
    pub fn serve(&mut self, api: &Client, value: f64) -> Result<()> {
        let metric = json!({
            "apiVersion": format!("{GROUP}/v1beta1"),
            "kind": "ExternalMetricValue",
            "metadata": { "name": METRIC },
            "metricName": METRIC,
            "value": value.to_string(),
        });
        match self.served.replace(value) {
            None => _ = api.post(&metrics(), &metric)?,
            Some(last) if last == value => {}
            Some(_) => _ = api.merge(&format!("{}/{METRIC}", metrics()), &metric)?,
        }
        Ok(())
    }
}

fn metrics() -> String {
    format!("/apis/{GROUP}/v1beta1/namespaces/{NAMESPACE}/{METRIC}")
}

fn define_metric(api: &Client) -> Result<()> {
    let schema = json!({ "type": "object", "x-kubernetes-preserve-unknown-fields": true });
    let definition = json!({
        "metadata": {
            "name": format!("{METRIC}.{GROUP}"),
            "annotations": { "api-approved.kubernetes.io": "unapproved, for a test" },
        },
        "spec": {
            "group": GROUP,
            "scope": "Namespaced",
            "names": { "plural": METRIC, "kind": "ExternalMetricValue" },
            "versions": [{ "name": "v1beta1", "served": true, "storage": true, "schema": { "openAPIV3Schema": schema } }],
        },
    });
    let path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
    api.post(path, &definition)?;
    let is_served = |_| {
        std::thread::sleep(Duration::from_millis(500));
        api.get(&metrics(), &[]).is_ok()
    };
    ensure!((0..240).any(is_served), "{} was not served", metrics());
    Ok(())
}

/// An empty local patch makes kubectl print the file as JSON, without asking any server.
fn read_yaml(folder: &Path, file: &Path) -> Result<Value> {
    let arguments = "patch --local --type merge --patch {} --output json --filename";
    let mut kubectl = command(folder, "kubectl", arguments);
    let output = kubectl.arg(std::path::absolute(file)?).output();
    let output = output.with_context(|| cannot_run(&kubectl))?;
    let error = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{}: {error}", file.display());
    Ok(serde_json::from_slice(&output.stdout)?)
}
