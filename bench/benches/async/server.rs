//! The same two servers on each runtime.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::time::Duration;

use futures::channel::oneshot;
use hyper::server::conn::http1;
use hyper::{Request, Response, body::Incoming, service::service_fn};
use hyper_util::rt::TokioIo;
use littlepool::Pool;
use littlepool::compat::hyper::Io;
use tokio::net::TcpSocket;

#[derive(Clone, Copy, Debug)]
pub enum Protocol {
    Http,
    Echo,
}

#[derive(Clone, Copy)]
pub enum Runtime {
    Littlepool,
    Tokio,
    /// smol's executor on the same sockets as littlepool, which shows what those cost.
    Smol,
}

static SMOL: async_executor::Executor<'_> = async_executor::Executor::new();

fn spawn_on_smol(future: impl Future<Output: Send + 'static> + Send + 'static) {
    SMOL.spawn(future).detach();
}

/// It serves until it is dropped.
pub struct Server {
    pub address: SocketAddr,
    pool: Option<Pool>,
    tokio: Option<tokio::runtime::Runtime>,
    /// Dropping these ends smol's threads.
    smol: Vec<oneshot::Sender<()>>,
}

async fn hello(request: Request<Incoming>) -> Result<Response<String>, Infallible> {
    if request.uri().path() == "/block" {
        std::thread::sleep(Duration::from_millis(100));
    }
    Ok(Response::new("hello".to_owned()))
}

macro_rules! accept_loop {
    ($listener:expr, $protocol:expr, $spawn:path, $adapt:path) => {
        async move {
            let listener = $listener.unwrap();
            loop {
                let (mut stream, _) = listener.accept().await.unwrap();
                stream.set_nodelay(true).unwrap();
                match $protocol {
                    Protocol::Http => {
                        $spawn(
                            http1::Builder::new()
                                .serve_connection($adapt(stream), service_fn(hello)),
                        );
                    }
                    Protocol::Echo => {
                        $spawn(async move {
                            let mut buffer = [0; 1024];
                            while let Ok(length @ 1..) = stream.read(&mut buffer).await
                                && stream.write_all(&buffer[..length]).await.is_ok()
                            {
                            }
                        });
                    }
                }
            }
        }
    };
}

impl Server {
    /// Runs a client on the server's own runtime.
    pub fn spawn(&self, future: impl Future<Output = ()> + Send + 'static) {
        match (&self.pool, &self.tokio) {
            (Some(pool), _) => drop(pool.spawn(future)),
            (_, Some(tokio)) => drop(tokio.spawn(future)),
            _ => spawn_on_smol(future),
        }
    }

    pub fn start(runtime: Runtime, protocol: Protocol) -> Self {
        let listener = listen();
        let mut server = Self {
            address: listener.local_addr().unwrap(),
            pool: None,
            tokio: None,
            smol: Vec::new(),
        };
        match runtime {
            Runtime::Littlepool => {
                use futures::{AsyncReadExt, AsyncWriteExt};

                let listener = async_net::TcpListener::try_from(listener);
                let accept = accept_loop!(listener, protocol, littlepool::spawn, Io::new);
                server.pool.insert(Pool::new()).spawn(accept);
            }
            Runtime::Smol => {
                use futures::{AsyncReadExt, AsyncWriteExt};

                let listener = async_net::TcpListener::try_from(listener);
                spawn_on_smol(accept_loop!(listener, protocol, spawn_on_smol, Io::new));
                for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
                    let (stop, stopped) = oneshot::channel();
                    server.smol.push(stop);
                    std::thread::spawn(|| async_io::block_on(SMOL.run(stopped)));
                }
            }
            Runtime::Tokio => {
                use tokio::io::{AsyncReadExt, AsyncWriteExt};
                use tokio::net::TcpListener;

                let accept = accept_loop!(
                    TcpListener::from_std(listener),
                    protocol,
                    tokio::spawn,
                    TokioIo::new
                );
                server
                    .tokio
                    .insert(tokio::runtime::Runtime::new().unwrap())
                    .spawn(accept);
            }
        }
        server
    }
}

/// std's listener has too short a backlog for a thousand clients.
fn listen() -> std::net::TcpListener {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .build()
        .unwrap();
    let _context = runtime.enter();
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    socket.listen(4_096).unwrap().into_std().unwrap()
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some(pool) = &self.pool {
            pool.shutdown_timeout(Duration::ZERO);
        }
        if let Some(tokio) = self.tokio.take() {
            tokio.shutdown_background();
        }
    }
}
