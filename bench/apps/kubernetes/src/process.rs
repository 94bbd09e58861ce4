//! Child processes that end with this one.

use std::fs::File;
use std::net::{SocketAddr, TcpListener};
use std::path::Path;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

const LONGEST_START: Duration = Duration::from_secs(300);

pub struct Process(pub Child);

impl Process {
    pub fn start(command: &mut Command) -> Result<Self> {
        let child = command.spawn();
        Ok(Self(child.with_context(|| cannot_run(command))?))
    }

    /// Runs in `folder`, and logs to a file there. `arguments` are separated by white space.
    pub fn server(folder: &Path, program: &str, arguments: &str) -> Result<Self> {
        let log = File::create(folder.join(format!("{program}.log")))?;
        let mut command = command(folder, program, arguments);
        Self::start(command.stdout(log.try_clone()?).stderr(log))
    }

    /// Repeats `probe` until it succeeds.
    pub fn wait_until<T>(&mut self, what: &str, probe: impl Fn() -> Result<T>) -> Result<T> {
        let began = Instant::now();
        loop {
            if let Some(status) = self.0.try_wait()? {
                bail!("while waiting for {what}, the server ended with {status}");
            }
            match probe() {
                Err(_) if began.elapsed() < LONGEST_START => {}
                result => return result.with_context(|| format!("waited in vain for {what}")),
            }
            std::thread::sleep(Duration::from_millis(500));
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

pub fn command(folder: &Path, program: &str, arguments: &str) -> Command {
    let mut command = Command::new(program);
    command.args(arguments.split_whitespace());
    // The user's own clusters must stay out of reach.
    command.env("KUBECONFIG", folder.join("no-kubeconfig"));
    command.current_dir(folder);
    command
}

pub fn cannot_run(command: &Command) -> String {
    let program = command.get_program().display();
    format!("cannot run {program}: is it on PATH?")
}

/// Distinct loopback addresses that were free a moment ago.
pub fn free_addresses<const N: usize>() -> Result<[SocketAddr; N]> {
    let listeners = [(); N].map(|()| TcpListener::bind("127.0.0.1:0"));
    let mut addresses = [SocketAddr::from(([0; 4], 0)); N];
    let listeners = listeners.into_iter().collect::<Result<Vec<_>, _>>()?;
    for (address, listener) in addresses.iter_mut().zip(&listeners) {
        *address = listener.local_addr()?;
    }
    Ok(addresses)
}
