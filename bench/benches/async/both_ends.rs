//! Echo with the clients on the server's own runtime.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use crate::server::{Protocol, Runtime, Server};
use crate::{ROUNDS, median};

const CONNECTIONS: usize = 48;
const LENGTH: Duration = Duration::from_secs(1);

pub fn compare() {
    let runtimes = [Runtime::Littlepool, Runtime::Smol, Runtime::Tokio];
    let rounds = Vec::from_iter((0..ROUNDS).map(|_| runtimes.map(rate)));
    let [ours, smol, tokio] = [0, 1, 2].map(|side| median(rounds.iter().map(|it| it[side])));
    println!(
        "Echo with both ends on one runtime, {CONNECTIONS} connections: littlepool {:.2} and smol {:.2} of tokio's {tokio:.0}/s",
        ours / tokio,
        smol / tokio,
    );
}

fn rate(runtime: Runtime) -> f64 {
    let server = Server::start(runtime, Protocol::Echo);
    let (address, start, (report, counts)) = (server.address, Instant::now(), mpsc::channel());
    macro_rules! converse {
        ($stream:ty) => {
            for report in std::iter::repeat_n(report, CONNECTIONS) {
                server.spawn(async move {
                    let mut stream = <$stream>::connect(address).await.unwrap();
                    stream.set_nodelay(true).unwrap();
                    let (mut message, mut count) = ([0; 64], 0);
                    while start.elapsed() < LENGTH {
                        stream.write_all(&message).await.unwrap();
                        stream.read_exact(&mut message).await.unwrap();
                        count += 1;
                    }
                    report.send(count).unwrap();
                });
            }
        };
    }
    if let Runtime::Tokio = runtime {
        use tokio::io::{AsyncReadExt, AsyncWriteExt};
        converse!(tokio::net::TcpStream);
    } else {
        use futures::{AsyncReadExt, AsyncWriteExt};
        converse!(async_net::TcpStream);
    }
    f64::from(counts.iter().sum::<u32>()) / start.elapsed().as_secs_f64()
}
