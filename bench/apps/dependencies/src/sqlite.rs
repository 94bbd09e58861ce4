//! Durable writes to one SQLite file, with a connection for each thread.

use std::cell::OnceCell;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use rusqlite::Connection;

use crate::run::Call;

const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

thread_local! {
    static CONNECTION: OnceCell<Connection> = const { OnceCell::new() };
}

pub fn writer(folder: &Path) -> Result<Call> {
    let path = folder.join("events.db");
    Connection::open(&path)?
        .execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE events (body BLOB)")?;
    Ok(Arc::new(move || {
        CONNECTION.with(|cell| {
            let connection = match cell.get() {
                Some(connection) => connection,
                None => {
                    let connection = Connection::open(&path)?;
                    connection.busy_timeout(BUSY_TIMEOUT)?;
                    cell.get_or_init(|| connection)
                }
            };
            connection.execute("INSERT INTO events VALUES (randomblob(200))", [])?;
            Ok(())
        })
    }))
}
