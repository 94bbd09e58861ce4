//! A PostgreSQL server of our own on loopback, queried through an r2d2 pool.

use std::net::TcpListener;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use r2d2_postgres::PostgresConnectionManager;
use r2d2_postgres::postgres::NoTls;

use crate::run::Call;

/// Where Debian puts each version's programs.
const VERSIONS: &str = "/usr/lib/postgresql";
pub const CONNECTIONS: u32 = 8;

/// Stops when dropped.
pub struct Server {
    programs: PathBuf,
    folder: PathBuf,
    /// PostgreSQL refuses to run as root, so root runs it as `postgres`.
    is_root: bool,
    port: u16,
}

impl Server {
    pub fn start(folder: &Path) -> Result<Self> {
        let versions = std::fs::read_dir(VERSIONS).into_iter().flatten().flatten();
        let version = versions.map(|entry| entry.path()).max();
        let server = Self {
            programs: version
                .context("install Debian's postgresql package")?
                .join("bin"),
            folder: folder.into(),
            is_root: folder.metadata()?.uid() == 0,
            port: TcpListener::bind("127.0.0.1:0")?.local_addr()?.port(),
        };
        if server.is_root {
            run(Command::new("chown").arg("postgres").arg(folder))?;
        }
        run(server
            .command("initdb")
            .args(["-A", "trust", "-U", "bench", "--no-sync"]))?;
        let options = format!("-h 127.0.0.1 -p {} -k ''", server.port);
        run(server
            .command("pg_ctl")
            .args(["-w", "-l", "log", "-o", &options, "start"]))?;
        Ok(server)
    }

    /// An indexed read, with 5 ms of sleep in the server for a disk and a network.
    pub fn query(&self) -> Result<Call> {
        let address = format!(
            "host=127.0.0.1 port={} user=bench dbname=postgres",
            self.port
        );
        let manager = PostgresConnectionManager::new(address.parse()?, NoTls);
        let connections = r2d2::Pool::builder().max_size(CONNECTIONS).build(manager)?;
        connections.get()?.batch_execute(
            "CREATE TABLE users (id int PRIMARY KEY, name text);
             INSERT INTO users SELECT id, md5(id::text) FROM generate_series(0, 9999) id",
        )?;
        Ok(Arc::new(move || {
            let query = "SELECT name, pg_sleep(0.005) FROM users WHERE id = $1";
            connections
                .get()?
                .query_one(query, &[&fastrand::i32(0..10_000)])?;
            Ok(())
        }))
    }

    fn command(&self, program: &str) -> Command {
        let program = self.programs.join(program);
        let mut command = Command::new(if self.is_root {
            Path::new("runuser")
        } else {
            &program
        });
        if self.is_root {
            command.args(["-u", "postgres", "--"]).arg(program);
        }
        command.current_dir(&self.folder).args(["-D", "data"]);
        command
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Err(error) = run(self.command("pg_ctl").args(["-m", "immediate", "stop"])) {
            eprintln!("{error:#}");
        }
    }
}

fn run(command: &mut Command) -> Result<()> {
    let output = command
        .output()
        .with_context(|| format!("cannot run {command:?}"))?;
    ensure!(
        output.status.success(),
        "{command:?} failed: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(())
}
