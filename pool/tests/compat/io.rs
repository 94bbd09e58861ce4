//! Sockets, files, processes and HTTP, with no tokio runtime.

use async_net::{TcpListener, TcpStream};
use axum::body::{Body, to_bytes};
use futures::{AsyncReadExt, AsyncWriteExt};
use hyper::service::service_fn;
use hyper::{Request, Response, body::Incoming, client, server};
use littlepool::compat::hyper::Io;
use littlepool::time::timeout;
use littlepool::{Pool, spawn};

use crate::support::PATIENCE;

fn run(test: impl Future<Output = anyhow::Result<()>> + Send + 'static) {
    let task = Pool::new().spawn(timeout(PATIENCE, test));
    task.join().unwrap().unwrap().unwrap();
}

async fn connected() -> anyhow::Result<(TcpStream, TcpStream)> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let near = TcpStream::connect(listener.local_addr()?).await?;
    Ok((near, listener.accept().await?.0))
}

async fn echo(request: Request<Incoming>) -> anyhow::Result<Response<Incoming>> {
    assert!(tokio::runtime::Handle::try_current().is_err());
    Ok(Response::new(request.into_body()))
}

/// Many times the size of one read.
fn text() -> String {
    (0..20_000).map(|number| format!("{number} ")).collect()
}

fn request() -> Request<String> {
    Request::post("http://localhost/").body(text()).unwrap()
}

async fn assert_echoed(response: Response<Incoming>) -> anyhow::Result<()> {
    assert!(to_bytes(Body::new(response.into_body()), usize::MAX).await? == text());
    Ok(())
}

#[test]
fn sockets_files_and_processes_work() {
    run(async {
        let (mut near, mut far) = connected().await?;
        spawn(async move { far.write_all(b"hello").await });
        let mut received = String::new();
        near.read_to_string(&mut received).await?;

        let directory = tempfile::tempdir()?;
        let path = directory.path().join("greeting");
        async_fs::write(&path, received).await?;
        assert_eq!(async_fs::read_to_string(&path).await?, "hello");

        if cfg!(unix) {
            let output = async_process::Command::new("cat")
                .arg(path)
                .output()
                .await?;
            assert_eq!(output.stdout, b"hello");
        }
        Ok(())
    });
}

#[test]
fn hyper_serves_http1() {
    run(async {
        let (near, far) = connected().await?;
        spawn(server::conn::http1::Builder::new().serve_connection(Io::new(far), service_fn(echo)));
        let (mut sender, connection) = client::conn::http1::handshake(Io::new(near)).await?;
        spawn(connection);
        for _ in 0..3 {
            sender.ready().await?;
            assert_echoed(sender.send_request(request()).await?).await?;
        }
        Ok(())
    });
}

#[test]
fn hyper_serves_http2() {
    run(async {
        let (pool, (near, far)) = (Pool::current(), connected().await?);
        let mut server = server::conn::http2::Builder::new(pool.clone());
        server.timer(pool.clone()).keep_alive_interval(PATIENCE);
        spawn(server.serve_connection(Io::new(far), service_fn(echo)));
        let (mut sender, connection) = client::conn::http2::handshake(pool, Io::new(near)).await?;
        spawn(connection);
        for _ in 0..3 {
            assert_echoed(sender.send_request(request()).await?).await?;
        }
        Ok(())
    });
}

#[test]
fn hypers_timer_drops_a_silent_client() {
    run(async {
        let (_near, far) = connected().await?;
        let mut server = server::conn::http1::Builder::new();
        server
            .timer(Pool::current())
            .header_read_timeout(std::time::Duration::from_millis(5));
        let served = server.serve_connection(Io::new(far), service_fn(echo));
        assert!(served.await.unwrap_err().is_timeout());
        Ok(())
    });
}
