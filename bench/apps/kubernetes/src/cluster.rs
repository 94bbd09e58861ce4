//! A Kubernetes control plane with no nodes, and one Deployment in it.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::json;

use crate::http::Client;
use crate::process::{Process, free_addresses};

/// The names that `keda.yml` uses.
pub const NAMESPACE: &str = "shop";
pub const DEPLOYMENT: &str = "api";
pub const POOL: &str = "db";

/// The default of `--horizontal-pod-autoscaler-sync-period`.
const AUTOSCALER_PERIOD: Duration = Duration::from_secs(15);
/// Keeps a rollout's extra pods long enough for the rules to see them.
const MIN_READY_SECONDS: u32 = 30;

pub struct Cluster {
    pub api: Client,
    _servers: [Process; 4],
}

impl Cluster {
    pub fn start(folder: &Path, speed: u32) -> Result<Self> {
        let [store, peers, secure, plain] = free_addresses()?;
        let etcd = format!(
            "--data-dir etcd --listen-client-urls http://{store} --advertise-client-urls http://{store}
             --listen-peer-urls http://{peers}"
        );
        let etcd = Process::server(folder, "etcd", &etcd)?;

        let token = format!("{:032x}", fastrand::u128(..));
        let admin = format!("{token},admin,admin,system:masters\n");
        std::fs::write(folder.join("tokens.csv"), admin)?;
        // No service account is used, so the key that the server makes for itself will do for them.
        let server = format!(
            "--etcd-servers http://{store} --bind-address 127.0.0.1 --secure-port {}
             --advertise-address 127.0.0.1 --endpoint-reconciler-type none --cert-dir certs
             --token-auth-file tokens.csv --disable-admission-plugins ServiceAccount
             --service-account-key-file certs/apiserver.key --service-account-issuer local
             --service-account-signing-key-file certs/apiserver.key
             --service-cluster-ip-range 10.0.0.0/24",
            secure.port()
        );
        let mut server = Process::server(folder, "kube-apiserver", &server)?;

        // It spares the other clients TLS.
        let proxy = format!(
            "proxy --port {} --server https://{secure} --token {token} --insecure-skip-tls-verify",
            plain.port()
        );
        let proxy = Process::server(folder, "kubectl", &proxy)?;
        let api = Client::new(plain);
        let namespace = json!({ "metadata": { "name": NAMESPACE } });
        server.wait_until("the API server", || {
            api.post("/api/v1/namespaces", &namespace)
        })?;

        let controllers = format!(
            "--master http://{plain} --secure-port 0 --leader-elect=false
             --controllers deployment,replicaset,horizontalpodautoscaling
             --horizontal-pod-autoscaler-sync-period {}ms",
            (AUTOSCALER_PERIOD / speed).as_millis()
        );
        let controllers = Process::server(folder, "kube-controller-manager", &controllers)?;

        let labels = json!({ "app": DEPLOYMENT });
        let deployment = json!({
            "metadata": { "name": DEPLOYMENT },
            "spec": {
                "minReadySeconds": MIN_READY_SECONDS / speed,
                "selector": { "matchLabels": labels },
                "strategy": { "rollingUpdate": { "maxUnavailable": 0 } },
                "template": {
                    "metadata": { "labels": labels },
                    "spec": { "containers": [{ "name": DEPLOYMENT, "image": "unused" }] },
                },
            },
        });
        api.post(&deployments(), &deployment)?;
        Ok(Self {
            api,
            _servers: [controllers, proxy, server, etcd],
        })
    }

    /// The count that the autoscaler has set.
    pub fn replicas(&self) -> Result<u64> {
        let deployment = self.api.get(&deployment(), &[])?;
        let replicas = deployment["spec"]["replicas"].as_u64();
        replicas.context("the Deployment has no replica count")
    }

    /// Has every pod replaced, as a new release does.
    pub fn roll_out(&self) -> Result<()> {
        let metadata = json!({ "annotations": { "release": "2" } });
        let change = json!({ "spec": { "template": { "metadata": metadata } } });
        self.api.merge(&deployment(), &change).map(drop)
    }
}

fn deployments() -> String {
    format!("/apis/apps/v1/namespaces/{NAMESPACE}/deployments")
}

fn deployment() -> String {
    format!("{}/{DEPLOYMENT}", deployments())
}
