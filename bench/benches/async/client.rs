//! The load: connections on one thread, each with one request at a time.

use std::net::SocketAddr;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

use crate::quantile;
use crate::server::Protocol;

const WARM_UP: Duration = Duration::from_millis(400);
const MEASURED: Duration = Duration::from_millis(1_000);

#[derive(Clone, Copy)]
pub struct Load {
    pub connections: usize,
    /// If set, requests keep to a schedule, and one in 100 blocks its server's thread.
    pub rate: Option<f64>,
}

impl Load {
    pub fn closed(connections: usize) -> Self {
        Self {
            connections,
            rate: None,
        }
    }
}

/// The rate and the p99 latency of the requests that do not block.
pub fn run(address: SocketAddr, protocol: Protocol, load: Load) -> (f64, Duration) {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    builder.enable_all().build().unwrap().block_on(async {
        let mut streams = Vec::new();
        for _ in 0..load.connections {
            streams.push(TcpStream::connect(address).await.unwrap());
        }
        let (start, mut connections) = (Instant::now(), JoinSet::new());
        for (number, stream) in streams.into_iter().enumerate() {
            connections.spawn(converse(stream, number, protocol, load, start));
        }
        let conversations = connections.join_all().await;
        let latencies = conversations.concat();
        let elapsed = start.elapsed() - WARM_UP;
        (
            latencies.len() as f64 / elapsed.as_secs_f64(),
            quantile(latencies, 0.99),
        )
    })
}

async fn converse(
    mut stream: TcpStream,
    number: usize,
    protocol: Protocol,
    load: Load,
    start: Instant,
) -> Vec<Duration> {
    stream.set_nodelay(true).unwrap();
    let (mut latencies, mut buffer) = (Vec::new(), [0; 256]);
    // Blocking requests have connections of their own, so that no other queues behind one.
    let blocks = load.rate.is_some() && number.is_multiple_of(10);
    let request: &[u8] = match protocol {
        Protocol::Http if blocks => b"GET /block HTTP/1.1\r\nhost: a\r\n\r\n",
        Protocol::Http => b"GET / HTTP/1.1\r\nhost: a\r\n\r\n",
        Protocol::Echo => b"some bytes for the server to send back, hello",
    };
    for turn in 0.. {
        let mut sent_at = Instant::now();
        if let Some(rate) = load.rate {
            let share = if blocks { 0.01 / 0.1 } else { 0.99 / 0.9 };
            let place = f64::from(turn) * load.connections as f64 + number as f64;
            sent_at = start + Duration::from_secs_f64(place / (rate * share));
            sleep_until(sent_at.min(start + WARM_UP + MEASURED)).await;
        }
        if Instant::now() >= start + WARM_UP + MEASURED {
            break;
        }
        stream.write_all(request).await.unwrap();
        let mut length = 0;
        while !buffer[..length].ends_with(b"hello") {
            let read = stream.read(&mut buffer[length..]).await.unwrap();
            assert!(read > 0, "the server hung up");
            length += read;
        }
        if !blocks && Instant::now() >= start + WARM_UP {
            latencies.push(sent_at.elapsed());
        }
    }
    latencies
}
