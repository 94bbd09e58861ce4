//! The shop's clients.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use axum::body::{self, Body};
use axum::http::{Method, Request, header::CONTENT_TYPE};
use hyper_util::client::legacy::{Client, connect::HttpConnector};
use hyper_util::rt::TokioExecutor;
use tokio::runtime::{self, Runtime};
use tokio::sync::Semaphore;
use tokio::task::JoinHandle;

use super::PATIENCE;

/// It keeps both processes under the usual limit of 1,024 open files.
pub const MOST_CONNECTIONS: usize = 800;

#[derive(Clone)]
pub struct Http {
    pub address: String,
    client: Client<HttpConnector, String>,
    runtime: &'static Runtime,
}

pub struct Call(Method, String, String);

pub struct Reply {
    pub status: u16,
    pub body: String,
    pub time: Duration,
}

/// Calls that are under way.
pub struct Crowd(&'static Runtime, JoinHandle<Result<Vec<Reply>>>);

pub fn get(path: impl Into<String>) -> Call {
    Call(Method::GET, path.into(), String::new())
}

pub fn put(path: impl Into<String>, json: impl Into<String>) -> Call {
    Call(Method::PUT, path.into(), json.into())
}

pub fn count(replies: &[Reply], status: u16) -> usize {
    replies
        .iter()
        .filter(|reply| reply.status == status)
        .count()
}

impl Http {
    pub fn new(address: String) -> Result<Self> {
        let runtime = runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()?;
        let client = Client::builder(TokioExecutor::new()).build_http();
        Ok(Self {
            address,
            client,
            runtime: Box::leak(Box::new(runtime)),
        })
    }

    pub fn send(&self, call: Call) -> Result<Reply> {
        self.runtime.block_on(self.exchange(call))
    }

    /// Sends each call as soon as fewer than `at_once` are unanswered.
    pub fn send_all(
        &self,
        at_once: usize,
        calls: impl IntoIterator<Item = Call>,
    ) -> Result<Vec<Reply>> {
        self.start(at_once, Duration::ZERO, calls).join()
    }

    /// Spreads the calls evenly over `span`, with at most `at_once` unanswered.
    pub fn start(
        &self,
        at_once: usize,
        span: Duration,
        calls: impl IntoIterator<Item = Call>,
    ) -> Crowd {
        let (http, calls) = (self.clone(), Vec::from_iter(calls));
        let crowd = async move {
            let (start, gap) = (Instant::now(), span / calls.len().max(1) as u32);
            let (places, mut sent) = (Arc::new(Semaphore::new(at_once)), Vec::new());
            for (call, number) in calls.into_iter().zip(0..) {
                if start.elapsed() < gap * number {
                    tokio::time::sleep_until((start + gap * number).into()).await;
                }
                let (http, place) = (http.clone(), Arc::clone(&places).acquire_owned().await?);
                sent.push(tokio::spawn(async move {
                    let _place = place;
                    http.exchange(call).await
                }));
            }
            let mut replies = Vec::new();
            for reply in sent {
                replies.push(reply.await??);
            }
            Ok(replies)
        };
        Crowd(self.runtime, self.runtime.spawn(crowd))
    }

    async fn exchange(&self, Call(method, path, json): Call) -> Result<Reply> {
        let request = Request::builder()
            .method(method)
            .uri(format!("http://{}{path}", self.address));
        let request = request
            .header(CONTENT_TYPE, "application/json")
            .body(json)?;
        let start = Instant::now();
        let (head, content) = tokio::time::timeout(PATIENCE, self.client.request(request))
            .await??
            .into_parts();
        let body = String::from_utf8(body::to_bytes(Body::new(content), usize::MAX).await?.into())?;
        Ok(Reply {
            status: head.status.as_u16(),
            body,
            time: start.elapsed(),
        })
    }
}

impl Crowd {
    /// The replies in the calls' order, or an error if a call got none.
    pub fn join(self) -> Result<Vec<Reply>> {
        self.0.block_on(self.1)?
    }
}
