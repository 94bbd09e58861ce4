//! A network that can be slow or cut, in front of a test's server.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::server::free_port;

pub struct Proxy {
    pub port: u16,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    delay: Duration,
    is_cut: bool,
    /// Whether a reply is being held back.
    is_holding: bool,
    clients: Vec<TcpStream>,
}

impl Proxy {
    pub fn to(server_port: u16) -> anyhow::Result<Self> {
        let listener = TcpListener::bind(("127.0.0.1", free_port()?))?;
        let proxy = Self {
            port: listener.local_addr()?.port(),
            state: Arc::default(),
        };
        let state = Arc::clone(&proxy.state);
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                _ = join(client, server_port, &state);
            }
        });
        Ok(proxy)
    }

    /// Holds each reply back for this long.
    pub fn delay(&self, delay: Duration) {
        self.state.lock().delay = delay;
    }

    pub fn is_holding(&self) -> bool {
        self.state.lock().is_holding
    }

    /// Closes every connection, and each new one until it is mended.
    pub fn cut(&self) {
        let mut state = self.state.lock();
        state.is_cut = true;
        state
            .clients
            .drain(..)
            .for_each(|client| _ = client.shutdown(Shutdown::Both));
    }

    pub fn mend(&self) {
        self.state.lock().is_cut = false;
    }
}

fn join(client: TcpStream, server_port: u16, state: &Arc<Mutex<State>>) -> io::Result<()> {
    let mut locked = state.lock();
    if locked.is_cut {
        return Ok(());
    }
    let server = TcpStream::connect(("127.0.0.1", server_port))?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    locked.clients.push(client.try_clone()?);
    let (mut requests, mut upstream) = (client.try_clone()?, server.try_clone()?);
    thread::spawn(move || {
        _ = io::copy(&mut requests, &mut upstream);
        upstream.shutdown(Shutdown::Both)
    });
    let state = Arc::clone(state);
    thread::spawn(move || {
        _ = pass_replies(&server, &client, &state);
        client.shutdown(Shutdown::Both)
    });
    Ok(())
}

fn pass_replies(
    mut server: &TcpStream,
    mut client: &TcpStream,
    state: &Mutex<State>,
) -> io::Result<()> {
    let mut buffer = [0; 16_384];
    while let length @ 1.. = server.read(&mut buffer)? {
        let arrived = Instant::now();
        while arrived.elapsed() < state.lock().delay {
            state.lock().is_holding = true;
            thread::sleep(Duration::from_millis(5));
        }
        state.lock().is_holding = false;
        client.write_all(&buffer[..length])?;
    }
    Ok(())
}
