//! Stands in for a database that all pods share. It serves so many calls at once, in order of arrival.

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

pub const CALL_TIME: Duration = Duration::from_millis(200);

/// When each slot is next free. With no slots, any number of calls are served at once.
type Slots = Mutex<Vec<Instant>>;

pub struct Dependency {
    pub address: SocketAddr,
    slots: Arc<Slots>,
}

impl Dependency {
    pub fn start() -> io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let (address, slots) = (listener.local_addr()?, Arc::<Slots>::default());
        let shared = Arc::clone(&slots);
        thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                let slots = Arc::clone(&shared);
                thread::spawn(move || answer(connection, &slots));
            }
        });
        Ok(Self { address, slots })
    }

    pub fn limit(&self, slots: Option<usize>) {
        *self.slots.lock() = vec![Instant::now(); slots.unwrap_or(0)];
    }
}

fn answer(mut connection: TcpStream, slots: &Slots) -> io::Result<()> {
    loop {
        connection.read_exact(&mut [0])?;
        let now = Instant::now();
        let ends_at = (slots.lock().iter_mut().min()).map_or(now + CALL_TIME, |free_at| {
            *free_at = now.max(*free_at) + CALL_TIME;
            *free_at
        });
        thread::sleep(ends_at - now);
        connection.write_all(&[0])?;
    }
}
