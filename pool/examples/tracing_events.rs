//! A span that follows its tasks, and the events of a resize, a stuck task and a panic.

use std::thread;
use std::time::Duration;

use tracing::{Level, info, info_span};

fn main() -> Result<(), littlepool::SetupError> {
    tracing_subscriber::fmt()
        .with_max_level(Level::DEBUG)
        .init();
    let pool = littlepool::Pool::builder()
        .name("app")
        .stuck_after(Duration::from_millis(100))
        .build()?;

    info_span!("request", id = 7).in_scope(|| {
        pool.task()
            .name("export")
            .spawn_blocking(|| thread::sleep(Duration::from_millis(300)));
        pool.spawn_blocking(|| info!("this is inside the request's span"));
        pool.task()
            .name("import")
            .spawn_blocking(|| panic!("on purpose"));
    });
    pool.shutdown();
    Ok(())
}
