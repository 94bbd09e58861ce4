//! The HTTP server: one thread, with a runtime of its own.

mod error;
mod host;
mod json;
mod reply;
mod routes;
mod waits;

use std::collections::VecDeque;
use std::convert::Infallible;
use std::net::{IpAddr, SocketAddr, TcpListener, ToSocketAddrs};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::Duration;
use std::{fmt, io};

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use tokio::runtime::Runtime;
use tokio::sync::Notify;

pub use self::error::ServeError;
use crate::registry::{self, OwnRecorder};

/// One more closes the oldest, so that clients who say nothing cannot keep a scraper out.
const MOST_CONNECTIONS: usize = 64;
/// From accepting a connection to the end of its one response. The longest wait profile fits.
const CONNECTION_TIME: Duration = Duration::from_secs(45);
const LONGEST_REQUEST: usize = 64 * 1024;
const PAUSE_AFTER_ERROR: Duration = Duration::from_millis(50);

/// Serves `/metrics`, the live page at `/` and the wait profile at `/waits`. It also installs a
/// Prometheus recorder for the app's own [`metrics`] series.
///
/// The server has a thread of its own, so the app needs no async runtime. It runs until
/// [`Server::stop`] or the end of the process. It shows the global pool once that is in use, and
/// pools registered before or after this call.
///
/// Port 0 picks a free port. It has no TLS and no authentication. On a loopback address, the live
/// page answers only to `localhost` or an IP address.
///
/// ```
/// let server = littlepool_metrics::serve("127.0.0.1:0")?;
/// metrics::counter!("orders_total").increment(1);
/// assert!(littlepool_metrics::render().contains("orders_total 1"));
/// server.stop();
/// # Ok::<(), littlepool_metrics::ServeError>(())
/// ```
///
/// # Errors
///
/// If the address is invalid or in use, or the app has installed a recorder of its own. The
/// recorder from an earlier call is not an error: servers share it.
pub fn serve(address: impl ToSocketAddrs + fmt::Debug) -> Result<Server, ServeError> {
    let server = serve_without_recorder(address)?;
    let install = || Some(Box::new(PrometheusBuilder::new().install_recorder().ok()?) as _);
    let error = match registry::install_recorder(install) {
        Ok(true) => return Ok(server),
        Ok(false) => ServeError::RecorderInstalled,
        Err(cause) => ServeError::Start(cause),
    };
    server.stop();
    Err(error)
}

impl OwnRecorder for PrometheusHandle {
    fn render(&self) -> String {
        self.render()
    }

    fn run_upkeep(&self) {
        self.run_upkeep();
    }
}

/// Like [`serve`], but installs no recorder: for an app that has its own.
///
/// ```
/// metrics::set_global_recorder(metrics::NoopRecorder).expect("the app's own");
/// assert!(littlepool_metrics::serve("127.0.0.1:0").is_err());
/// littlepool_metrics::serve_without_recorder("127.0.0.1:0")?;
/// # Ok::<(), littlepool_metrics::ServeError>(())
/// ```
///
/// # Errors
///
/// If the address is invalid or in use.
pub fn serve_without_recorder(
    address: impl ToSocketAddrs + fmt::Debug,
) -> Result<Server, ServeError> {
    Server::start(bind(&address)?).map_err(ServeError::Start)
}

/// A running server, from [`serve`]. Dropping this leaves it running.
#[derive(Debug)]
pub struct Server {
    address: SocketAddr,
    stop: Arc<Notify>,
    thread: JoinHandle<()>,
}

impl Server {
    /// The address that it listens on, with the real port if 0 was asked for.
    pub fn local_addr(&self) -> SocketAddr {
        self.address
    }

    /// Closes the port and every connection, and waits for the thread to end. The recorder stays,
    /// since [`metrics`] cannot remove one.
    pub fn stop(self) {
        self.stop.notify_one();
        // Its panic has been printed already, and leaves it just as stopped.
        let _ = self.thread.join();
    }

    fn start(listener: TcpListener) -> io::Result<Self> {
        let address = listener.local_addr()?;
        let stop = Arc::new(Notify::new());
        let (stopped, (report, started)) = (Arc::clone(&stop), mpsc::channel());
        // The runtime is built there, as dropping one here would panic if the caller is async.
        let thread = thread::Builder::new()
            .name("metrics-server".to_owned())
            .spawn(move || match runtime(listener, address.ip()) {
                Ok(runtime) => {
                    let _ = report.send(Ok(()));
                    runtime.block_on(stopped.notified());
                }
                Err(error) => drop(report.send(Err(error))),
            })?;
        started.recv().map_err(io::Error::other)??;
        Ok(Self {
            address,
            stop,
            thread,
        })
    }
}

fn bind(given: &(impl ToSocketAddrs + fmt::Debug)) -> Result<TcpListener, ServeError> {
    let invalid = |cause| ServeError::Address {
        address: format!("{given:?}"),
        cause,
    };
    let addresses: Vec<_> = given.to_socket_addrs().map_err(invalid)?.collect();
    TcpListener::bind(addresses.as_slice()).map_err(|cause| match addresses.last() {
        Some(&address) => ServeError::Bind { address, cause },
        None => invalid(cause),
    })
}

fn runtime(listener: TcpListener, bound_to: IpAddr) -> io::Result<Runtime> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .enable_time()
        .build()?;
    listener.set_nonblocking(true)?;
    let context = runtime.enter();
    tokio::spawn(accept(
        tokio::net::TcpListener::from_std(listener)?,
        bound_to,
    ));
    drop(context);
    Ok(runtime)
}

async fn accept(listener: tokio::net::TcpListener, bound_to: IpAddr) {
    let mut open = VecDeque::<tokio::task::JoinHandle<()>>::new();
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Such as having no file descriptor left, which trying again at once would not cure.
            tokio::time::sleep(PAUSE_AFTER_ERROR).await;
            continue;
        };
        open.retain(|connection| !connection.is_finished());
        if open.len() >= MOST_CONNECTIONS
            && let Some(oldest) = open.pop_front()
        {
            oldest.abort();
        }
        open.push_back(tokio::spawn(answer(stream, bound_to)));
        // A burst of connections must not close one that has not had its turn.
        tokio::task::yield_now().await;
    }
}

async fn answer(stream: tokio::net::TcpStream, bound_to: IpAddr) {
    let service = service_fn(|request| async move {
        Ok::<_, Infallible>(routes::respond(request, bound_to).await)
    });
    let connection = http1::Builder::new()
        .keep_alive(false)
        .half_close(true)
        .header_read_timeout(None)
        .max_buf_size(LONGEST_REQUEST)
        .serve_connection(TokioIo::new(stream), service);
    // Whatever went wrong is the client's to report.
    let _ = tokio::time::timeout(CONNECTION_TIME, connection).await;
}
