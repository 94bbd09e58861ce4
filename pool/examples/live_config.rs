//! Follows a configuration file until Enter is pressed. Edit the file meanwhile.
//!
//! `cargo run --example live_config --features config -- pool/examples/live_config.toml`

use anyhow::Context;
use littlepool::Pool;

fn describe(pool: &Pool) {
    let stats = pool.stats();
    println!(
        "workers {:?}, wait target {:?}",
        stats.worker_range(),
        stats.wait_target()
    );
    for lane in pool.lanes() {
        println!(
            "lane {:?} is {}",
            lane.name(),
            if lane.is_switched_off() { "off" } else { "on" }
        );
    }
}

fn main() -> anyhow::Result<()> {
    let path = std::env::args_os()
        .nth(1)
        .context("usage: live_config FILE")?;
    let pool = Pool::new();
    let watched = pool.clone();
    let _watcher = pool.watch_config(path, move |result| match result {
        Ok(reload) => {
            println!("{reload}");
            describe(&watched);
        }
        Err(error) => eprintln!("{error}"),
    })?;
    describe(&pool);
    std::io::stdin().read_line(&mut String::new())?;
    Ok(())
}
