//! `littlepool demo`: one pool runs three kinds of work, and one of them overloads its dependency.

mod explanation;
mod table;
mod work;

use std::net::SocketAddr;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;
use littlepool::Pool;

use self::explanation::Explanation;
use self::table::Table;
use self::work::App;
use super::metrics;
use crate::{figures, flags, output};

const LINE_EVERY: Duration = Duration::from_secs(1);

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Where to serve the metrics; port 0 is any free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0", value_parser = flags::address)]
    listen: SocketAddr,
    /// The time within which 99% of tasks should start
    #[arg(long, value_name = "TIME", default_value = "10ms", value_parser = flags::positive_time)]
    target: Duration,
    /// How long the load lasts; it repeats every 20 s
    #[arg(long, value_name = "TIME", default_value = "20s", value_parser = flags::positive_time)]
    length: Duration,
}

pub fn run(args: &Args) -> Result<()> {
    let pool = Pool::builder().wait_target(args.target).build()?;
    let serving = metrics::serve(&pool, args.listen)?;
    let app = App::new(pool.clone());
    output::line(format_args!(
        "{}\nThe pool is told only to start 99% of the tasks within {}.\n{serving}\n\n{}",
        work::describe(args.length),
        figures::time(args.target),
        Table::heading(),
    ))?;

    let mut table = Table::new(&pool);
    let mut explanation = Explanation::default();
    let began = Instant::now();
    let sleep_until = |time: Duration| sleep(time.saturating_sub(began.elapsed()));
    let mut next_line = LINE_EVERY;
    let mut print_until = |time: Duration| {
        while next_line <= time {
            sleep_until(next_line);
            let findings = pool.diagnosis();
            output::line(table.row(next_line, &findings))?;
            explanation.note(&pool, &findings);
            next_line += LINE_EVERY;
        }
        anyhow::Ok(())
    };
    for arrival in work::arrivals(args.length) {
        print_until(arrival.at)?;
        sleep_until(arrival.at);
        app.submit(arrival.work);
    }
    print_until(args.length)?;
    pool.wait_idle();
    output::line(format_args!("\n{}", table.summary()))?;
    (explanation.finish()).map_or(Ok(()), |text| output::line(format_args!("\n{text}")))
}
