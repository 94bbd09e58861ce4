//! An HTTP/2 server whose requests run on a pool in place of `TokioExecutor`.
//!
//! Try `curl --http2-prior-knowledge` with the address that it prints.

use std::convert::Infallible;

use hyper::server::conn::http2;
use hyper::{Response, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let server = http2::Builder::new(littlepool::Pool::builder().name("http").build()?);
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("http://{}", listener.local_addr()?);
    loop {
        let (stream, _) = listener.accept().await?;
        let hello = service_fn(async |_| {
            let thread = std::thread::current();
            Ok::<_, Infallible>(Response::new(format!(
                "hello from {}\n",
                thread.name().unwrap_or_default()
            )))
        });
        tokio::spawn(server.serve_connection(TokioIo::new(stream), hello));
    }
}
